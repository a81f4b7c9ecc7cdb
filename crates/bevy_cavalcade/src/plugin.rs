//! What runs, and in which order.

use bevy::asset::{AssetEventSystems, AssetTrackingSystems};
use bevy::camera::visibility::VisibilitySystems;
use bevy::ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy::ecs::system::ScheduleSystem;
use bevy::light::SimulationLightSystems;
use bevy::prelude::*;

use crate::task_pool::BevyPool;
use crate::{FarFigures, Figure, FigureCrowd, FigureEvent, FigurePalettes, SavedCrowd};
use crate::{ahead, asset, crowd, draw, events, members, parts, picking, placing, pose};
use crate::{saved, settings};

/// Animates and draws every [`Figure`]. Add it after Bevy's own plugins. The crowd advances once a
/// frame, unless you add [`fixed_step`](Self::fixed_step) instead.
///
/// The plugin does not need a renderer, so it also runs on a headless server:
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::CavalcadePlugin;
/// App::new().add_plugins((MinimalPlugins, AssetPlugin::default(), CavalcadePlugin));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct CavalcadePlugin;

impl CavalcadePlugin {
    /// The plugin for a game that simulates in `FixedUpdate`, as lockstep and rollback need.
    ///
    /// Components take effect in `FixedPostUpdate`, and the crowd advances there by `Time<Fixed>`'s
    /// timestep. Each frame is drawn ahead of the last tick, by the overstep. A figure's `Transform`
    /// is where the simulation has it, and its `GlobalTransform` is where it is drawn.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_cavalcade::CavalcadePlugin;
    /// App::new()
    ///     .add_plugins((MinimalPlugins, AssetPlugin::default(), CavalcadePlugin::fixed_step()))
    ///     .insert_resource(Time::<Fixed>::from_hz(20.0));
    /// ```
    pub fn fixed_step() -> impl Plugin {
        FixedStepPlugin
    }
}

/// The plugin's system sets. They run in `PostUpdate`, in the order listed. With a
/// [fixed step](CavalcadePlugin::fixed_step), all but `Pose` run in `FixedPostUpdate`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{CavalcadeSystems, FigureCrowd, FigureInstance};
/// fn lie_flat(mut crowd: ResMut<FigureCrowd>, fallen: Query<&FigureInstance, Added<FigureInstance>>) -> Result {
///     for figure in &fallen {
///         crowd.tilt_to(figure.get(), [0.0, 1.0, 0.2], 0.5)?;
///     }
///     Ok(())
/// }
///
/// App::new().add_systems(PostUpdate, lie_flat.in_set(CavalcadeSystems::Adjust));
/// ```
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CavalcadeSystems {
    /// Applies changes in the components to the crowd.
    Read,
    /// Walks figures to their positions, advances the crowd, and sends a [`FigureEvent`] for each
    /// animation event.
    Advance,
    /// An empty set for your own systems that change the crowd after it has advanced.
    Adjust,
    /// Plants feet, and writes the crowd's placements to the `Transform`s.
    Follow,
    /// Culls the figures for each camera and light, and poses those that are left.
    Pose,
}

/// Chains of short systems, which mostly have nothing to do, and wait for each other's commands. As
/// systems of `PostUpdate`, they would stop all its threads many times over.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Steps {
    Read,
    Advance,
    Follow,
    /// Brings the parts up to date, in every frame.
    Parts,
}

impl Steps {
    fn set<M>(self, app: &mut App, systems: impl IntoScheduleConfigs<ScheduleSystem, M>) {
        let mut schedule = Schedule::new(self);
        schedule.set_executor(SingleThreadedExecutor::new()).add_systems(systems.chain());
        app.add_schedule(schedule);
    }

    fn run(self) -> impl Fn(&mut World) {
        move |world| world.run_schedule(self)
    }
}

struct FixedStepPlugin;

impl Plugin for CavalcadePlugin {
    fn build(&self, app: &mut App) {
        // An observer of an event may have moved someone since they were read.
        build(app, PostUpdate, placing::place);
    }

    fn finish(&self, app: &mut App) {
        asset::finish(app);
    }
}

impl Plugin for FixedStepPlugin {
    fn build(&self, app: &mut App) {
        // A tick takes in what its observers did, so that a save between two ticks misses nothing.
        build(app, FixedPostUpdate, Steps::Read.run());
        ahead::register(app);
    }

    fn finish(&self, app: &mut App) {
        asset::finish(app);
    }

    /// An app can have only one of the two.
    fn name(&self) -> &str {
        CavalcadePlugin.name()
    }
}

fn build<M>(
    app: &mut App,
    tick: impl ScheduleLabel + Clone,
    read_again: impl IntoScheduleConfigs<ScheduleSystem, M>,
) {
    use CavalcadeSystems::{Adjust, Advance, Follow, Pose, Read};

    // It fails if the game, or another app in this process, has set a pool.
    let _ = cavalcade::set_thread_pool(&BevyPool);
    app.init_resource::<FigureCrowd>()
        .init_resource::<FigurePalettes>()
        .init_resource::<FarFigures>()
        .register_type::<(Figure, FarFigures, SavedCrowd)>()
        .add_message::<FigureEvent>();

    // A crowd is loaded before the game's own systems can change its entities, and while it is paused.
    let is_loading = resource_exists::<SavedCrowd>;
    app.add_systems(PreUpdate, saved::load.run_if(is_loading).after(AssetTrackingSystems))
        .add_systems(FixedFirst, saved::load.run_if(is_loading));
    Steps::Read.set(
        app,
        (
            members::reload,
            members::admit.run_if(not(is_loading)),
            settings::undo_removed(),
            placing::place,
            settings::apply_changed(),
        ),
    );
    Steps::Advance.set(app, (settings::steer(), crowd::advance, events::send));
    Steps::Follow.set(app, (read_again, settings::plant_feet, placing::follow));
    Steps::Parts.set(app, parts::update());
    let steps = (
        Steps::Read.run().in_set(Read),
        Steps::Advance.run().in_set(Advance),
        Steps::Follow.run().in_set(Follow),
    );
    app.configure_sets(tick.clone(), (Read, Advance, Adjust, Follow).chain())
        .add_systems(tick, steps);

    let pose = Pose
        .after(VisibilitySystems::CheckVisibility)
        .after(SimulationLightSystems::CheckLightVisibility)
        .before(VisibilitySystems::MarkNewlyHiddenEntitiesInvisible);
    let parts = Steps::Parts.run().after(Read).before(Follow).before(AssetEventSystems);
    app.configure_sets(PostUpdate, ((Follow, TransformSystems::Propagate, Pose).chain(), pose))
        .add_systems(PostUpdate, (parts, pose::pose.in_set(Pose)))
        .add_plugins((asset::register, members::register, settings::register, parts::register))
        .add_plugins((picking::register, draw::register));
}
