//! Moving a figure by its root motion, or to a simulation's positions.

use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;
use cavalcade::Instance;

use super::{Applied, Context, Outcome, Setting, Target, mark_stale};
use crate::FigureCrowd;
use crate::ahead::Clock;
use crate::failures::Failures;
use crate::members::Member;

/// Applies a figure's root motion to its `Transform`. The clips must have root motion, which you
/// can extract in [`CharacterAsset::load_with`](crate::CharacterAsset::load_with).
///
/// You can still change the `Transform` yourself, for example to steer:
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::FollowsRootMotion;
/// fn wheel(mut horses: Query<&mut Transform, With<FollowsRootMotion>>, time: Res<Time>) {
///     for mut horse in &mut horses {
///         horse.rotate_y(0.2 * time.delta_secs());
///     }
/// }
/// # App::new().add_systems(Update, wheel);
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Component, Clone, Debug, Default, PartialEq)]
pub struct FollowsRootMotion;

impl Setting for FollowsRootMotion {
    const ACTION: &str = "follow root motion";

    fn apply(&self, _: Option<&Applied<Self>>, on: &Target, context: &mut Context) -> Outcome {
        Ok(context.crowd.set_follows_root_motion(on.instance, true)?)
    }

    fn undo(&self, on: &Target, context: &mut Context) -> Outcome {
        Ok(context.crowd.set_follows_root_motion(on.instance, false)?)
    }
}

/// Where your simulation has a figure. In each tick the figure goes there, turns, and sets the
/// velocity of its gait to match, and its `Transform` follows. This is the component form of
/// [`walk_to`](cavalcade::Crowd::walk_to). It does nothing while the figure is mounted.
///
/// Change the position in every tick. If your simulation runs in `FixedUpdate`, use the
/// [fixed step](crate::CavalcadePlugin::fixed_step).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::WalksTo;
/// fn drift(mut walkers: Query<&mut WalksTo>, time: Res<Time>) {
///     for mut walker in &mut walkers {
///         walker.position.x += 1.4 * time.delta_secs();
///     }
/// }
/// # App::new().add_systems(Update, drift);
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Clone, Debug, Default, PartialEq)]
pub struct WalksTo {
    /// In the world.
    pub position: Vec3,
    /// The direction to face, in the world. With `None`, the figure faces the way that it goes.
    pub heading: Option<Vec3>,
}

impl WalksTo {
    /// Has a figure at `position`, with no heading.
    pub fn new(position: Vec3) -> Self {
        Self { position, heading: None }
    }
}

/// `walk_to` turns root motion off.
pub(super) fn resume_root_motion(removed: On<Remove, WalksTo>, world: DeferredWorld) {
    mark_stale::<FollowsRootMotion>(world, removed.entity);
}

#[derive(Default)]
pub(super) struct Columns {
    instances: Vec<Instance>,
    positions: Vec<[f32; 3]>,
    headings: Vec<[f32; 3]>,
}

pub(super) fn walk(
    mut crowd: ResMut<FigureCrowd>,
    clock: Clock,
    walkers: Query<(&Member, &WalksTo)>,
    mut columns: Local<Columns>,
    mut has_failed: Local<bool>,
) {
    let (Columns { instances, positions, headings }, tick) = (&mut *columns, clock.step());
    instances.clear();
    positions.clear();
    headings.clear();
    for (member, walker) in walkers.iter().filter(|(it, _)| tick > 0.0 && !crowd.is_mounted(it.0)) {
        instances.push(member.0);
        positions.push(walker.position.into());
        headings.push(walker.heading.unwrap_or_default().into());
    }
    if instances.is_empty() || crowd.walk_to(instances, positions, Some(headings), tick).is_ok() {
        *has_failed = false;
        return;
    }

    // One bad position must not stop the others, nor fill the log for as long as it lasts.
    let mut failures = Failures::to("walk");
    for ((&instance, &position), &heading) in instances.iter().zip(&*positions).zip(&*headings) {
        let outcome = crowd.walk_to(&[instance], &[position], Some(&[heading]), tick);
        if let Some(entity) = crowd.entity(instance).filter(|_| !*has_failed) {
            failures.note(entity, outcome);
        }
    }
    *has_failed = true;
}
