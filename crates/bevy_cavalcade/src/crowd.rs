//! The crowd behind the entities.

use std::ops::{Deref, DerefMut};

use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::prelude::*;
use cavalcade::{Affine, Character, Crowd, Instance};

use crate::ahead::Clock;

/// The [`Crowd`] that holds every figure. Use it for queries, such as of bones and rays, and for the
/// features that have no component, such as overrides and ragdolls.
///
/// Moving an instance in the crowd also moves its entity's `Transform`. Do not spawn or despawn
/// instances in the crowd: spawn and despawn their entities.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{FigureCrowd, FigureInstance};
/// fn take_short_steps(
///     mut crowd: ResMut<FigureCrowd>,
///     newcomers: Query<&FigureInstance, Added<FigureInstance>>,
/// ) -> Result {
///     for newcomer in &newcomers {
///         crowd.set_stride(newcomer.get(), 0.7)?;
///     }
///     Ok(())
/// }
/// # App::new().add_systems(Update, take_short_steps);
/// ```
#[derive(Resource, Debug, Default)]
pub struct FigureCrowd {
    pub(crate) crowd: Crowd,
    pub(crate) roster: Roster,
}

/// Which entity is which instance, and who is outside the crowd.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roster {
    /// By the instance's index.
    pub owners: Vec<Option<(Instance, Entity)>>,
    /// Those that may need an instance. Their order sets the handles, so it is not a query's.
    pub waiting: Vec<Entity>,
    /// Those that got new instances as the components were last read.
    pub newcomers: EntityHashSet,
    /// Disabled figures wait in a crowd that is never advanced.
    pub disabled_crowd: Crowd,
    pub disabled: EntityHashMap<Instance>,
}

impl Roster {
    pub fn set_owner(&mut self, instance: Instance, entity: Entity) {
        self.owners.resize(self.owners.len().max(instance.index() + 1), None);
        self.owners[instance.index()] = Some((instance, entity));
    }

    pub fn forget_disabled(&mut self, entity: Entity) {
        if let Some(copy) = self.disabled.remove(&entity) {
            self.disabled_crowd.despawn(copy).expect("only this despawns it");
        }
    }
}

impl FigureCrowd {
    /// Returns the entity that owns `instance`, which is the reverse of
    /// [`FigureInstance`](crate::FigureInstance).
    pub fn entity(&self, instance: Instance) -> Option<Entity> {
        let (owned, entity) = (*self.roster.owners.get(instance.index())?)?;
        (owned == instance).then_some(entity)
    }

    /// An instance at the origin for an entity to own. It is new unless the entity was disabled.
    pub(crate) fn enter(&mut self, entity: Entity, character: &Character) -> Instance {
        let Self { crowd, roster } = self;
        let kept = roster.disabled.get(&entity).and_then(|&copy| {
            // Its file may have been reloaded meanwhile.
            roster.disabled_crowd.set_character(copy, character).ok()?;
            crowd.spawn_copy(&roster.disabled_crowd, copy, Affine::IDENTITY).ok()
        });
        roster.forget_disabled(entity);
        let instance = kept.unwrap_or_else(|| {
            roster.newcomers.insert(entity);
            crowd.spawn(character, Affine::IDENTITY).expect("the origin is finite")
        });
        roster.set_owner(instance, entity);
        instance
    }

    pub(crate) fn keep_while_disabled(&mut self, entity: Entity, instance: Instance) {
        let copy = self.roster.disabled_crowd.spawn_copy(&self.crowd, instance, Affine::IDENTITY);
        self.roster.disabled.extend(copy.map(|copy| (entity, copy)));
    }

    pub(crate) fn leave(&mut self, instance: Instance) {
        // It fails only if the instance has gone already.
        let _ = self.crowd.despawn(instance);
        if self.entity(instance).is_some() {
            self.roster.owners[instance.index()] = None;
        }
    }

    /// An instance, its mount, and so on down to the ground.
    pub(crate) fn down_from(&self, instance: Instance) -> impl Iterator<Item = Instance> {
        std::iter::successors(Some(instance), |&it| Some(self.crowd.host(it).ok()??.0))
    }

    pub(crate) fn is_mounted(&self, instance: Instance) -> bool {
        matches!(self.crowd.host(instance), Ok(Some(_)))
    }
}

impl Deref for FigureCrowd {
    type Target = Crowd;

    fn deref(&self) -> &Crowd {
        &self.crowd
    }
}

impl DerefMut for FigureCrowd {
    fn deref_mut(&mut self) -> &mut Crowd {
        &mut self.crowd
    }
}

pub(crate) fn advance(mut crowd: ResMut<FigureCrowd>, clock: Clock) {
    if let Err(cause) = crowd.advance(clock.step()) {
        error!("the crowd cannot advance: {cause}");
    }
}
