//! Giving entities their instances, and taking those away.

use std::sync::LazyLock;

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;
use cavalcade::{Armature, Bone, Character, Instance};

use crate::failures::Failures;
use crate::placing::LastSynced;
use crate::{CharacterAsset, Figure, FigureCrowd, FigureInstance, Machines, MountedOn, Riders};
use crate::{parts, settings};

/// The one-bone character that represents an entity with no `Figure` in the crowd, so that the
/// entity is attached by the same rules as a figure.
pub(crate) static ANCHOR: LazyLock<Character> = LazyLock::new(|| {
    let armature = Armature::new("an entity that is no Figure", [Bone::new("Anchor")]);
    armature.and_then(|it| it.bake()).expect("one bone at rest always bakes")
});

/// The instance of a figure, or the one that stands in for an ordinary entity while it is mounted.
#[derive(Component)]
#[component(on_discard = leave_crowd)]
#[require(LastSynced)]
pub(crate) struct Member(pub Instance);

pub(crate) fn register(app: &mut App) {
    type Crowd<'w> = ResMut<'w, FigureCrowd>;
    app.add_observer(disable)
        .add_observer(|it: On<Remove, Disabled>, mut crowd: Crowd| {
            crowd.roster.waiting.push(it.entity)
        })
        .add_observer(|it: On<Insert, MountedOn>, mut crowd: Crowd| {
            crowd.roster.waiting.push(it.entity)
        });
}

pub(crate) fn start_again(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(mut crowd) = world.get_resource_mut::<FigureCrowd>() {
        crowd.roster.forget_disabled(entity);
        crowd.roster.waiting.push(entity);
    }
    if world.entity(entity).contains::<Member>() {
        world.commands().entity(entity).try_remove::<Member>();
    }
}

fn leave_crowd(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let instance = world.get::<Member>(entity).map(|member| member.0);
    if let Some((instance, mut crowd)) = instance.zip(world.get_resource_mut::<FigureCrowd>()) {
        crowd.leave(instance);
    }
    world.commands().queue(move |world: &mut World| {
        parts::despawn(world, entity);
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.remove::<(FigureInstance, LastSynced)>();
        }
    });
}

/// A disabled figure must not move on, or stop a ray, so it leaves the crowd.
fn disable(disabled: On<Add, Disabled>, mut world: DeferredWorld) {
    let entity = disabled.entity;
    let Some(&Member(instance)) = world.get(entity) else { return };
    if world.entity(entity).contains::<Figure>() {
        world.resource_mut::<FigureCrowd>().keep_while_disabled(entity, instance);
    }
    world.commands().entity(entity).try_remove::<Member>();
}

pub(crate) fn asset_of(world: &World, entity: Entity) -> Option<&CharacterAsset> {
    world.resource::<Assets<CharacterAsset>>().get(&world.get::<Figure>(entity)?.0)
}

/// Gives an instance to each waiting entity whose character is here.
pub(crate) fn admit(world: &mut World) {
    let roster = &mut world.resource_mut::<FigureCrowd>().into_inner().roster;
    roster.newcomers.clear();
    for entity in std::mem::take(&mut roster.waiting) {
        let is_outside = |it: &EntityRef| !it.contains::<Member>() && !it.contains::<Disabled>();
        let Some(outsider) = world.get_entity(entity).ok().filter(is_outside) else { continue };
        let character = match asset_of(world, entity) {
            Some(asset) => asset.character().clone(),
            None if outsider.contains::<Figure>() => {
                world.resource_mut::<FigureCrowd>().roster.waiting.push(entity);
                continue;
            }
            None if outsider.contains::<MountedOn>() => ANCHOR.clone(),
            None => continue,
        };
        let mut crowd = world.resource_mut::<FigureCrowd>();
        let instance = crowd.enter(entity, &character);
        if crowd.roster.newcomers.contains(&entity) {
            settings::forget(world, entity);
        }
        settings::retry_failed(world, entity);
        link(world, entity, instance);
        for rider in riders(world, entity).chain([entity]) {
            settings::apply_again::<MountedOn>(world, rider);
        }
    }
}

/// Sorts by instance. The order of some calls is part of the crowd's state, and a query's order changes
/// with a rollback.
pub(crate) fn in_order<'a>(
    members: impl Iterator<Item = (Entity, &'a Member)>,
) -> Vec<(Instance, Entity)> {
    let mut members = Vec::from_iter(members.map(|(entity, member)| (member.0, entity)));
    members.sort_unstable();
    members
}

fn riders(world: &World, entity: Entity) -> impl Iterator<Item = Entity> + use<> {
    Vec::from_iter(world.get::<Riders>(entity).into_iter().flat_map(Riders::iter)).into_iter()
}

/// Makes an entity that has no instance the owner of one that is in the crowd.
pub(crate) fn link(world: &mut World, entity: Entity, instance: Instance) {
    let mut member = world.entity_mut(entity);
    if member.contains::<Figure>() {
        member.insert((Member(instance), FigureInstance(instance)));
        parts::respawn(world, entity, instance);
    } else {
        member.insert(Member(instance));
    }
}

pub(crate) fn reload(
    mut commands: Commands,
    mut changes: MessageReader<AssetEvent<CharacterAsset>>,
    mut machines: ResMut<Machines>,
) {
    for change in changes.read() {
        if let AssetEvent::Modified { id } = *change {
            commands.queue(move |world: &mut World| swap_character(world, id));
        }
        if let AssetEvent::Modified { .. } | AssetEvent::Unused { .. } = change {
            commands.insert_resource(settings::Cache::default());
            machines.forget_built();
        }
    }
}

/// Gives the figures of an asset the character that it has now.
pub(crate) fn swap_character(world: &mut World, id: AssetId<CharacterAsset>) {
    let Some(asset) = world.resource::<Assets<CharacterAsset>>().get(id) else { return };
    let character = asset.character().clone();
    let mut figures = world.query::<(Entity, &Figure, &Member)>();
    let figures = figures.iter(world).filter(|(_, figure, _)| figure.0.id() == id);
    let figures = in_order(figures.map(|(entity, _, member)| (entity, member)));

    // A bulk call rebuilds each gait and limb only once. If it fails, the single calls below find which
    // figures are at fault, and otherwise they do nothing.
    let instances = Vec::from_iter(figures.iter().map(|&(instance, _)| instance));
    let _ = world.resource_mut::<FigureCrowd>().set_character_bulk(&instances, &character);
    let mut failures = Failures::to("keep its state through a reload");
    for (instance, entity) in figures {
        let outcome = world.resource_mut::<FigureCrowd>().set_character(instance, &character);
        if outcome.is_ok() {
            world.entity_mut(entity).insert(FigureInstance(instance));
            parts::respawn(world, entity, instance);
            for entity in riders(world, entity).chain([entity]) {
                settings::retry_failed(world, entity);
            }
        } else {
            world.entity_mut(entity).remove::<Member>();
            world.resource_mut::<FigureCrowd>().roster.waiting.push(entity);
        }
        failures.note(entity, outcome);
    }
}
