//! Foot IK, and the game's ground.

use bevy::ecs::system::BoxedSystem;
use bevy::prelude::*;
use cavalcade::{Legs, Probe};

use super::{Applied, Context, Outcome, Setting, Target};
use crate::FigureCrowd;

/// Turns foot IK on for a figure, whenever it is not mounted. Its feet are planted on the [`Ground`],
/// or without that resource on a level floor at its own height.
///
/// While any figure has this, the plugin calls [`plant_feet`](cavalcade::Crowd::plant_feet) for the
/// whole crowd, so do not call it yourself.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{Figure, PlantsFeet};
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn((Figure(assets.load("pedestrian.glb")), PlantsFeet::default()));
/// }
/// # App::new().add_systems(Startup, spawn);
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq, Eq)]
#[reflect(Component, Clone, Debug, Default, PartialEq)]
pub struct PlantsFeet {
    /// Whether a foot that is down stays where it is in the world. The default is `true`. Turn it off
    /// on a moving floor.
    pub locks: bool,
}

impl Default for PlantsFeet {
    fn default() -> Self {
        Self { locks: true }
    }
}

impl Setting for PlantsFeet {
    const ACTION: &str = "plant its feet";

    fn apply(&self, _: Option<&Applied<Self>>, on: &Target, context: &mut Context) -> Outcome {
        let entry = context.cache.legs.entry(on.character.fingerprint());
        let legs = entry.or_insert_with(|| Legs::new(&on.character)).clone()?;
        let legs = if self.locks { legs } else { legs.without_locks() };
        Ok(context.crowd.set_legs(on.instance, &legs)?)
    }

    fn undo(&self, on: &Target, context: &mut Context) -> Outcome {
        Ok(context.crowd.remove_legs(on.instance)?)
    }
}

/// Your system that says what is under the feet of those that have [`PlantsFeet`]. It is given all the
/// tick's [`Probe`]s, and can take any parameters, such as a physics engine's ray caster. The
/// [`FigureCrowd`] is empty while it runs.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::Ground;
/// # use bevy_cavalcade::cavalcade::Probe;
/// #[derive(Resource)]
/// struct Slope(f32);
///
/// fn find_ground(InMut(probes): InMut<[Probe]>, slope: Res<Slope>) {
///     for probe in probes {
///         probe.set_ground(slope.0 * probe.position()[2], [0.0, 1.0, -slope.0]);
///     }
/// }
///
/// App::new().insert_resource(Slope(0.1)).insert_resource(Ground::new(find_ground));
/// ```
#[derive(Resource, Debug)]
pub struct Ground {
    system: BoxedSystem<InMut<'static, [Probe]>>,
    is_initialized: bool,
}

impl Ground {
    /// Wraps the system.
    pub fn new<M>(find_ground: impl IntoSystem<InMut<'static, [Probe]>, (), M>) -> Self {
        Self { system: Box::new(IntoSystem::into_system(find_ground)), is_initialized: false }
    }

    fn answer(&mut self, probes: &mut [Probe], world: &mut World) {
        if !std::mem::replace(&mut self.is_initialized, true) {
            self.system.initialize(world);
        }
        if let Err(cause) = self.system.run_without_applying_deferred(probes, world) {
            error_once!("the `Ground` cannot run: {cause}");
        }
    }
}

pub(crate) fn plant_feet(world: &mut World, feet: &mut QueryState<(), With<PlantsFeet>>) {
    if feet.iter(world).next().is_none() {
        return;
    }
    let planted = world.try_resource_scope(|world, mut ground: Mut<Ground>| {
        let mut crowd = std::mem::take(&mut world.resource_mut::<FigureCrowd>().crowd);
        let outcome = crowd.plant_feet(|probes| ground.answer(probes, world));
        world.resource_mut::<FigureCrowd>().crowd = crowd;
        if ground.is_initialized {
            ground.system.apply_deferred(world);
        }
        outcome
    });
    match planted {
        None => world.resource_mut::<FigureCrowd>().plant_feet_level(),
        Some(Ok(())) => {}
        Some(Err(cause)) => error_once!("feet cannot be planted: {cause}"),
    }
}
