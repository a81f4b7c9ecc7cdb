//! What runs, and in which order.

use bevy::camera::visibility::VisibilitySystems;
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::prelude::*;

use crate::{FarFigures, FigureCrowd, FigureEvent, FigurePalettes};
use crate::{asset, bounds, crowd, draw, events, figure, mounts, placing, plays, pose};

/// Animates and draws every [`Figure`](crate::Figure). Add it after Bevy's own plugins.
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

/// The plugin's system sets. They run in `PostUpdate`, in the order listed.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{CavalcadeSystems, FigureCrowd};
/// fn plant_feet(mut crowd: ResMut<FigureCrowd>) -> Result {
///     Ok(crowd.plant_feet(|probes| {
///         for probe in probes {
///             probe.set_ground(0.0, [0.0, 1.0, 0.0]);
///         }
///     })?)
/// }
///
/// App::new().add_systems(PostUpdate, plant_feet.in_set(CavalcadeSystems::Adjust));
/// ```
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CavalcadeSystems {
    /// Applies changes in the components to the crowd.
    Read,
    /// Advances the crowd by `Time`'s delta, and sends a [`FigureEvent`] for each animation event.
    Advance,
    /// An empty set for your own systems that change the crowd after it has advanced, such as foot
    /// IK.
    Adjust,
    /// Writes the crowd's placements to the `Transform`s, before Bevy propagates transforms.
    Follow,
    /// Computes the skinning palettes of the figures that passed Bevy's visibility checks.
    Pose,
}

impl Plugin for CavalcadePlugin {
    fn build(&self, app: &mut App) {
        use CavalcadeSystems::{Adjust, Advance, Follow, Pose, Read};

        asset::register(app);
        app.init_resource::<FigureCrowd>()
            .init_resource::<FigurePalettes>()
            .init_resource::<FarFigures>()
            .init_resource::<bounds::Distances>()
            .add_message::<FigureEvent>()
            .add_observer(figure::forget_disabled);

        let bound = (bounds::measure, bounds::copy_to_parts).run_if(any_with_component::<Camera>);
        app.configure_sets(
            PostUpdate,
            (
                (Read, Advance, Adjust, Follow).chain().before(TransformSystems::Propagate),
                Pose.after(Follow).after(VisibilitySystems::MarkNewlyHiddenEntitiesInvisible),
            ),
        )
        .add_systems(
            PostUpdate,
            (
                read_components().in_set(Read),
                crowd::advance.pipe(events::send).in_set(Advance),
                // An observer of an event may have moved someone since they were read.
                placing::place.pipe(placing::follow).in_set(Follow),
                bound.chain().in_set(VisibilitySystems::CalculateBounds).after(Follow).before(Pose),
                pose::pose.in_set(Pose),
            ),
        );
        draw::register(app);
    }

    fn finish(&self, app: &mut App) {
        asset::finish(app);
    }
}

/// Each of these waits for the commands of those before it, and mostly has nothing to do. As systems of
/// `PostUpdate`, they would stop all its threads several times over.
fn read_components() -> impl FnMut(&mut World) {
    let mut steps = Schedule::default();
    steps.set_executor(SingleThreadedExecutor::new()).add_systems(
        (
            figure::forget_reloaded,
            figure::spawn,
            mounts::dismount,
            mounts::anchor,
            placing::place,
            placing::choose_who_follows,
            plays::start,
            mounts::mount,
        )
            .chain(),
    );
    move |world| steps.run(world)
}
