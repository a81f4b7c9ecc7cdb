//! The components that tell the crowd what a figure does.
//!
//! Beside each is a record of the value that the crowd last took. What is applied follows from the two
//! alone, so a snapshot can put both back. Change detection only picks the entities to compare, and a
//! changed `Member` has them all compared.

mod feet;
mod gazes;
mod grips;
mod layers;
mod machines;
mod morphs;
mod mounts;
mod plays;
mod walking;

use bevy::ecs::entity::MapEntities;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::query::Allow;
use bevy::ecs::schedule::ScheduleConfigs;
use bevy::ecs::system::{ScheduleSystem, SystemParam};
use bevy::ecs::world::DeferredWorld;
use bevy::platform::collections::HashMap;
use bevy::platform::collections::hash_map::Entry;
use bevy::prelude::*;
use cavalcade::{BoneId, Character, ClipId, Gait, Gaze, Instance, Legs, Limb};

pub(crate) use feet::plant_feet;
pub use feet::{Ground, PlantsFeet};
pub use gazes::LooksAt;
pub use grips::{Grip, Grips};
pub use layers::{FigureLayer, Layers};
pub use machines::{MachineInputs, Machines};
pub use morphs::Morphs;
pub use mounts::{MountedOn, Riders};
pub use plays::Plays;
pub use walking::{FollowsRootMotion, WalksTo};

use crate::failures::{Failures, Logged};
use crate::members::{Member, in_order};
use crate::snapshot::{Restore, cloned, column};
use crate::{Figure, FigureCrowd};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
type Systems = ScheduleConfigs<ScheduleSystem>;

pub(crate) trait Setting: Component + Clone + PartialEq {
    /// Completes "the entity cannot…".
    const ACTION: &str;

    fn apply(&self, old: Option<&Applied<Self>>, on: &Target, context: &mut Context) -> Outcome;

    /// Takes back what the component did, now that it has been removed.
    fn undo(&self, on: &Target, context: &mut Context) -> Outcome;
}

/// It is not `Clone`, so that a clone of its entity has none.
#[derive(Component, PartialEq)]
#[component(map_entities)]
pub(crate) struct Applied<S: Setting> {
    value: S,
    /// The component is to be applied again even if it is equal.
    is_stale: bool,
    /// Another character may have what this one lacked.
    has_failed: bool,
}

pub(crate) struct Target {
    entity: Entity,
    instance: Instance,
    character: Character,
    /// The instance has just been spawned, so it has nothing to fade from.
    is_new: bool,
}

#[derive(SystemParam)]
pub(crate) struct Context<'w, 's> {
    crowd: ResMut<'w, FigureCrowd>,
    cache: ResMut<'w, Cache>,
    machines: ResMut<'w, Machines>,
    figures: Query<'w, 's, Option<&'static Member>, (With<Figure>, Allow<Disabled>)>,
    commands: Commands<'w, 's>,
}

/// What is costly to make, and the same for every figure of a character.
#[derive(Resource, Default)]
pub(crate) struct Cache {
    gaits: HashMap<Vec<ClipId>, Gait>,
    limbs: HashMap<BoneId, cavalcade::Result<Limb>>,
    /// These two are by the character's fingerprint.
    gazes: HashMap<(u64, Option<BoneId>), cavalcade::Result<Gaze>>,
    legs: HashMap<u64, cavalcade::Result<Legs>>,
}

/// Lists the settings once, in the order in which they are applied.
macro_rules! settings {
    ($($setting:ty),+) => {
        pub(crate) fn register(app: &mut App) {
            app.init_resource::<Cache>()
                .init_resource::<Machines>()
                .register_type::<(($($setting),+), Riders, WalksTo, MachineInputs)>()
                .add_observer(walking::resume_root_motion);
        }

        pub(crate) fn undo_removed() -> Systems {
            (($(undo::<$setting>),+).chain_ignore_deferred(), mounts::leave_former_hosts).chain()
        }

        pub(crate) fn apply_changed() -> Systems {
            ($(apply::<$setting>,)+ machines::feed).chain()
        }

        /// For an entity whose instance is new.
        pub(crate) fn forget(world: &mut World, entity: Entity) {
            world.entity_mut(entity).remove::<($(Applied<$setting>),+)>();
        }

        /// For an entity whose character may have changed.
        pub(crate) fn retry_failed(world: &mut World, entity: Entity) {
            $(if world.get::<Applied<$setting>>(entity).is_some_and(|it| it.has_failed) {
                apply_again::<$setting>(world, entity);
            })+
        }

        /// For an entity whose instance was loaded, and so is doing what its components say.
        pub(crate) fn take_as_applied(world: &mut World, entity: Entity) {
            forget(world, entity);
            let mut entity = world.entity_mut(entity);
            $(if let Some(value) = entity.get::<$setting>().cloned() {
                entity.insert(Applied { value, is_stale: false, has_failed: false });
            })+
        }

        /// For a snapshot: the components, and the records of them.
        pub(crate) fn columns(world: &mut World) -> (Vec<Box<dyn Restore>>, Vec<Box<dyn Restore>>) {
            (
                vec![$(cloned::<$setting>(world),)+ cloned::<WalksTo>(world), cloned::<MachineInputs>(world)],
                vec![$(column(world, Applied::<$setting>::copy, Applied::eq)),+],
            )
        }
    };
}

settings!(MountedOn, FollowsRootMotion, Plays, Layers, PlantsFeet, LooksAt, Grips, Morphs);

/// What is done again in every tick.
pub(crate) fn steer() -> Systems {
    (walking::walk, gazes::follow_entities).chain()
}

impl<S: Setting> Applied<S> {
    fn copy(&self) -> Self {
        Self { value: self.value.clone(), ..*self }
    }
}

impl<S: Setting> MapEntities for Applied<S> {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        S::map_entities(&mut self.value, mapper);
    }
}

impl Target {
    fn fade(&self, seconds: f64) -> f64 {
        if self.is_new { 0.0 } else { seconds }
    }
}

impl Context<'_, '_> {
    fn target(&self, entity: Entity, instance: Instance) -> Outcome<Target> {
        let character = self.crowd.character(instance)?.clone();
        let is_new = self.crowd.roster.newcomers.contains(&entity);
        Ok(Target { entity, instance, character, is_new })
    }

    /// `None` while the figure is loading or disabled.
    fn instance_of(&self, figure: Entity) -> Outcome<Option<Instance>> {
        let member = self.figures.get(figure).map_err(|_| "its host has no `Figure`")?;
        Ok(member.map(|it| it.0))
    }
}

/// Fills an entry of a cache by a step that can fail.
fn cached<'a, K: std::hash::Hash, V>(
    entry: Entry<'a, K, V>,
    make: impl FnOnce() -> cavalcade::Result<V>,
) -> cavalcade::Result<&'a V> {
    Ok(match entry {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(entry) => entry.insert(make()?),
    })
}

pub(crate) fn apply_again<S: Setting>(world: &mut World, entity: Entity) {
    mark_stale::<S>(world.into(), entity);
}

/// A hook, for a component that does something each time that it is inserted.
fn reinserted<S: Setting>(world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    mark_stale::<S>(world, entity);
}

fn mark_stale<S: Setting>(mut world: DeferredWorld, entity: Entity) {
    if let Some(mut applied) = world.get_mut::<Applied<S>>(entity) {
        applied.is_stale = true;
    }
}

fn undo<S: Setting>(
    removed: Query<(Entity, &Member, &Applied<S>), Without<S>>,
    mut context: Context,
) {
    let mut failures = Failures::to(S::ACTION);
    for (instance, entity) in in_order(removed.iter().map(|(entity, member, _)| (entity, member))) {
        let Ok((.., applied)) = removed.get(entity) else { continue };
        let target = context.target(entity, instance);
        let outcome = target.and_then(|on| applied.value.undo(&on, &mut context));
        // What could not be done cannot be undone either, and has been logged.
        failures.note(entity, if applied.has_failed { Ok(()) } else { outcome });
        context.commands.entity(entity).remove::<Applied<S>>();
    }
}

type MayHaveChanged<S> = Or<(Changed<S>, Changed<Applied<S>>, Changed<Member>)>;

fn apply<S: Setting>(
    mut figures: Query<(Entity, &Member, &S, Option<&mut Applied<S>>), MayHaveChanged<S>>,
    mut context: Context,
    mut logged: Local<Logged>,
) {
    let mut failures = Failures::to(S::ACTION).unless_in(&mut logged);
    let changed = figures.iter().map(|(entity, member, ..)| (entity, member));
    for (instance, entity) in in_order(changed) {
        let Ok((.., setting, old)) = figures.get_mut(entity) else { continue };
        if old.as_ref().is_some_and(|old| !old.is_stale && old.value == *setting) {
            continue;
        }
        let target = context.target(entity, instance);
        let outcome = target.and_then(|on| setting.apply(old.as_deref(), &on, &mut context));
        let new = Applied { value: setting.clone(), is_stale: false, has_failed: outcome.is_err() };
        match old {
            Some(mut old) => *old = new,
            None => {
                context.commands.entity(entity).insert(new);
            }
        }
        failures.note(entity, outcome);
    }
}
