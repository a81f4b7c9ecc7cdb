//! Rolling the crowd back, with its entities.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::Allow;
use bevy::platform::collections::HashSet;
use bevy::prelude::*;
use cavalcade::{Crowd, Instance};

use crate::ahead::Edits;
use crate::crowd::Roster;
use crate::members::{self, Member};
use crate::placing::LastSynced;
use crate::{Figure, FigureCrowd, MountedOn, Tint, settings};

/// The entities that are in the crowd, or are to be.
type Involved = (Or<(With<Figure>, With<MountedOn>, With<Member>)>, Allow<Disabled>);

/// The whole state of the crowd and of its entities at one moment, to roll back to.
///
/// It holds each figure's and each rider's `Transform`, `ChildOf`, `Disabled` and components from this
/// crate. Your own components are yours to roll back. If you also roll back any of those others,
/// restore the snapshot last.
///
/// ```
/// # use bevy::app::FixedMain;
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{CavalcadePlugin, FigureCrowd, FigureSnapshot};
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, AssetPlugin::default(), CavalcadePlugin::fixed_step())).finish();
/// # let world = app.world_mut();
/// let snapshot = FigureSnapshot::take(world);
/// world.run_schedule(FixedMain);
/// let predicted = world.resource::<FigureCrowd>().checksum();
///
/// snapshot.restore(world);
/// world.run_schedule(FixedMain);
/// assert_eq!(world.resource::<FigureCrowd>().checksum(), predicted);
/// ```
pub struct FigureSnapshot {
    crowd: Crowd,
    roster: Roster,
    taken_at: Tick,
    entities: Vec<(Entity, Option<Instance>)>,
    components: Vec<Box<dyn Restore>>,
    /// What the plugin knows of those. Restoring the components changes this, so it comes after.
    records: Vec<Box<dyn Restore>>,
}

impl FigureSnapshot {
    /// Copies the present state.
    ///
    /// # Panics
    /// If the world's app lacks the plugin.
    pub fn take(world: &mut World) -> Self {
        world.flush();
        let mut entities = world.query_filtered::<(Entity, Option<&Member>), Involved>();
        let entities =
            entities.iter(world).map(|(it, member)| (it, member.map(|it| it.0))).collect();
        let (settings, mut records) = settings::columns(world);
        let mut components = vec![cloned::<Figure>(world)];
        components.extend(settings);
        components.extend([
            cloned::<Transform>(world),
            cloned::<ChildOf>(world),
            cloned::<Tint>(world),
            column(world, Disabled::clone, |_, _| true),
        ]);
        records.push(column(world, LastSynced::copy, LastSynced::eq));
        let taken_at = world.increment_change_tick();
        let FigureCrowd { crowd, roster } = world.resource();
        Self {
            crowd: crowd.clone(),
            roster: roster.clone(),
            taken_at,
            entities,
            components,
            records,
        }
    }

    /// Puts the state back, so that the same ticks give the same bits again.
    ///
    /// Figures and riders that have been spawned since are despawned. Any that have been despawned
    /// come back as new entities, with only the components that the snapshot holds. The result maps
    /// their old entities to the new.
    ///
    /// # Panics
    /// If the world's app lacks the plugin.
    pub fn restore(&self, world: &mut World) -> EntityHashMap<Entity> {
        world.flush();
        self.remove_latecomers(world);
        let mut respawned = EntityHashMap::new();
        for &(entity, _) in &self.entities {
            if world.get_entity(entity).is_err() {
                respawned.insert(entity, world.spawn_empty().id());
            }
        }
        self.components.iter().for_each(|column| column.restore(world, &mut respawned));

        // All of this also changes the crowd, which is replaced after it.
        for &(entity, instance) in &self.entities {
            let entity = respawned.get_mapped(entity);
            if world.get::<Member>(entity).map(|it| it.0) != instance {
                world.entity_mut(entity).remove::<Member>();
                instance.inspect(|&instance| members::link(world, entity, instance));
            }
        }
        self.records.iter().for_each(|column| column.restore(world, &mut respawned));
        self.restore_crowd(world, &mut respawned);
        world.get_resource_mut::<Edits>().iter_mut().for_each(|edits| edits.clear());
        catch_up_with_reloads(world);
        respawned
    }

    fn remove_latecomers(&self, world: &mut World) {
        let known = EntityHashSet::from_iter(self.entities.iter().map(|&(entity, _)| entity));
        let mut all = world.query_filtered::<Entity, Involved>();
        let now = world.change_tick();
        for latecomer in Vec::from_iter(all.iter(world).filter(|it| !known.contains(it))) {
            let Ok(mut latecomer) = world.get_entity_mut(latecomer) else { continue };
            if latecomer.spawn_tick().is_newer_than(self.taken_at, now) {
                latecomer.despawn();
            } else {
                latecomer.remove::<(Figure, MountedOn, Member)>();
            }
        }
    }

    fn restore_crowd(&self, world: &mut World, respawned: &mut EntityHashMap<Entity>) {
        let FigureCrowd { crowd, roster } = world.resource_mut::<FigureCrowd>().into_inner();
        crowd.clone_from(&self.crowd);
        roster.clone_from(&self.roster);
        let owners = roster.owners.iter_mut().flatten().map(|(_, owner)| owner);
        owners.chain(&mut roster.waiting).for_each(|it| *it = respawned.get_mapped(*it));
        let disabled = self.roster.disabled.iter();
        roster.disabled = disabled.map(|(&it, &copy)| (respawned.get_mapped(it), copy)).collect();
    }
}

/// A snapshot has the characters of its own time.
fn catch_up_with_reloads(world: &mut World) {
    let mut figures = world.query::<(Entity, &Figure, &Member)>();
    let outdated = figures.iter(world).filter(|&(entity, _, member)| {
        let now = members::asset_of(world, entity).map(|it| it.character());
        world.resource::<FigureCrowd>().character(member.0).is_ok_and(|then| Some(then) != now)
    });
    for asset in HashSet::<_>::from_iter(outdated.map(|(_, figure, _)| figure.0.id())) {
        members::swap_character(world, asset);
    }
}

impl std::fmt::Debug for FigureSnapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let entities = self.entities.len();
        f.debug_struct("FigureSnapshot").field("entities", &entities).finish_non_exhaustive()
    }
}

pub(crate) trait Restore: Send + Sync {
    fn restore(&self, world: &mut World, respawned: &mut EntityHashMap<Entity>);
}

/// One kind of component, from all the entities that had it.
struct Column<C> {
    values: Vec<(Entity, C)>,
    copy: fn(&C) -> C,
    is_same: fn(&C, &C) -> bool,
}

pub(crate) fn cloned<C: Component + Clone + PartialEq>(world: &mut World) -> Box<dyn Restore> {
    column(world, C::clone, C::eq)
}

pub(crate) fn column<C: Component>(
    world: &mut World,
    copy: fn(&C) -> C,
    is_same: fn(&C, &C) -> bool,
) -> Box<dyn Restore> {
    let mut all = world.query_filtered::<(Entity, &C), Involved>();
    let values = all.iter(world).map(|(entity, value)| (entity, copy(value))).collect();
    Box::new(Column { values, copy, is_same })
}

impl<C: Component> Restore for Column<C> {
    fn restore(&self, world: &mut World, respawned: &mut EntityHashMap<Entity>) {
        let mut all = world.query_filtered::<Entity, (With<C>, Involved)>();
        for (entity, value) in &self.values {
            let entity = respawned.get_mapped(*entity);
            let mapped = (!respawned.is_empty()).then(|| {
                let mut value = (self.copy)(value);
                C::map_entities(&mut value, respawned);
                value
            });
            let value = mapped.as_ref().unwrap_or(value);
            if !world.get(entity).is_some_and(|now| (self.is_same)(now, value)) {
                world.entity_mut(entity).insert((self.copy)(value));
            }
        }
        if all.iter(world).count() != self.values.len() {
            let had =
                EntityHashSet::from_iter(self.values.iter().map(|it| respawned.get_mapped(it.0)));
            for entity in Vec::from_iter(all.iter(world).filter(|it| !had.contains(it))) {
                world.entity_mut(entity).remove::<C>();
            }
        }
    }
}
