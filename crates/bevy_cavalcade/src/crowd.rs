//! The crowd behind the entities.

use std::ops::{Deref, DerefMut};

use bevy::prelude::*;
use cavalcade::{Affine, Character, Crowd, Instance};

/// The [`Crowd`] that holds every figure. Use it for the features that have no component: layers,
/// look-at, foot IK, two-bone IK, ragdolls, and walking to a simulation's positions.
///
/// Moving an instance in the crowd also moves its entity's `Transform`. Do not spawn or despawn
/// instances in the crowd: spawn and despawn their entities.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{FigureCrowd, FigureInstance};
/// # use bevy_cavalcade::cavalcade::Gaze;
/// fn look_at_the_flag(
///     mut crowd: ResMut<FigureCrowd>,
///     newcomers: Query<&FigureInstance, Added<FigureInstance>>,
/// ) -> Result {
///     for newcomer in &newcomers {
///         let gaze = Gaze::new(crowd.character(newcomer.get())?)?;
///         crowd.look_at(newcomer.get(), &gaze, [0.0, 8.0, 20.0], 0.5)?;
///     }
///     Ok(())
/// }
/// # App::new().add_systems(Update, look_at_the_flag);
/// ```
#[derive(Resource, Debug, Default)]
pub struct FigureCrowd {
    crowd: Crowd,
    /// By the instance's index.
    owners: Vec<Option<(Instance, Entity)>>,
}

impl FigureCrowd {
    /// Returns the entity that owns `instance`, which is the reverse of
    /// [`FigureInstance`](crate::FigureInstance).
    pub fn entity(&self, instance: Instance) -> Option<Entity> {
        let (owned, entity) = (*self.owners.get(instance.index())?)?;
        (owned == instance).then_some(entity)
    }

    /// A new instance at the origin, for an entity to own.
    pub(crate) fn enter(&mut self, entity: Entity, character: &Character) -> Instance {
        let instance = self.crowd.spawn(character, Affine::IDENTITY).expect("the origin is finite");
        self.owners.resize(self.owners.len().max(instance.index() + 1), None);
        self.owners[instance.index()] = Some((instance, entity));
        instance
    }

    pub(crate) fn leave(&mut self, instance: Instance) {
        // It fails only if the instance has gone already.
        let _ = self.crowd.despawn(instance);
        if self.entity(instance).is_some() {
            self.owners[instance.index()] = None;
        }
    }

    /// The unmounted instance at the bottom of this instance's chain of mounts, which may be
    /// itself.
    pub(crate) fn root_mount(&self, mut instance: Instance) -> Instance {
        while let Ok(Some((host, _))) = self.crowd.host(instance) {
            instance = host;
        }
        instance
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

pub(crate) fn advance(mut crowd: ResMut<FigureCrowd>, time: Res<Time>) {
    if let Err(cause) = crowd.advance(time.delta_secs_f64()) {
        error!("the crowd cannot advance: {cause}");
    }
}
