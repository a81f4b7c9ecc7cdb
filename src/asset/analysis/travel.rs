//! How fast a clip goes, and how far it turns.

use std::f64::consts::TAU;
use std::ops::Range;

use glam::{DAffine3, DVec2, DVec3};

use super::{ClipAnalysis, TimeGrid};
use crate::asset::anatomy::Anatomy;
use crate::support::error::ensure;
use crate::support::math::{Basis, Planar, quantile, snapped, twist};
use crate::{Armature, Axis, Clip, Result};

/// Enough to count the turns of an hour's walk.
const MAX_TURN_STEPS: usize = 4096;

/// The feet of a clip in place are watched for this many seconds at most.
const MAX_SAMPLED_SECONDS: f64 = 20.0;

/// In leg lengths: hips that end this near their start are in place, a foot this near its lowest
/// height bears weight, and a foot that stays this far from the floor never does.
const MAX_IN_PLACE_SHIFT: f64 = 0.1;
const MAX_PLANTED_HEIGHT: f64 = 0.025;
const MAX_FLOOR_DISTANCE: f64 = 0.3;

/// Hips that end this many leg lengths above or below their start are on stairs.
const MIN_STAIRS_RISE: f64 = 0.15;

/// A clip that is slower than this many leg lengths per second does not travel.
const MIN_TRAVEL_SPEED: f64 = 1e-3;

/// Feet that are slower than this many leg lengths per second only shuffle.
const MAX_SHUFFLE_SPEED: f64 = 0.08;

/// As fractions of the planted feet's median speed: what a foot must reach to agree with it, and
/// the range that refines the estimate.
const MIN_SPEED_FRACTION: f64 = 0.3;
const NEAR_MEDIAN: Range<f64> = 0.75..1.25;

/// Feet that pass within this many radians of an axis were meant to go along it.
const AXIS_SNAP_ANGLE: f64 = 0.09;

/// The velocity and turn that a clip gives its figure, as measured by [`Armature::clip_travels`].
///
/// ```
/// let rider = cavalcade::load("data/rider.glb")?;
/// for (clip, travel) in rider.clips().iter().zip(rider.clip_travels()?) {
///     println!("{} goes at {:.1} m/s", clip.name(), travel.speed());
/// #   assert_eq!(clip.name() == "Walk", (travel.speed() - 1.4).abs() < 0.01);
/// }
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias = "root motion speed")]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ClipTravel {
    pub(in crate::asset) velocity: DVec3,
    pub(in crate::asset) turn: f64,
    pub(in crate::asset) is_in_place: bool,
}

impl ClipTravel {
    /// The displacement from the clip's start to its end, divided by the time that the clip takes,
    /// in the armature's units per second. The velocity has a vertical part only if the clip's root
    /// motion has one.
    pub fn velocity(&self) -> [f32; 3] {
        self.velocity.as_vec3().into()
    }

    /// The length of [`velocity`](Self::velocity), in the armature's units per second.
    pub fn speed(&self) -> f64 {
        self.velocity.length()
    }

    /// The total turn about the up axis over the clip, in radians. A turn to the left is positive.
    #[doc(alias = "yaw")]
    pub fn turn(&self) -> f64 {
        self.turn
    }

    /// Whether the clip is animated in place. If so, [`velocity`](Self::velocity) is the velocity
    /// at which the figure must move for its planted feet to stay still.
    pub fn is_in_place(&self) -> bool {
        self.is_in_place
    }
}

impl Armature {
    /// Measures how each clip travels, in the order of [`clips`](Self::clips).
    ///
    /// A clip with root motion reports that motion. Any other clip reports the path of the
    /// [`hips`](Self::hips). If the hips end within 0.1 leg lengths of their start and the planted
    /// [`feet`](Self::feet) slide faster than 0.08 leg lengths per second, the clip is animated in
    /// place, and its velocity is measured from the feet. An additive clip reports no travel.
    ///
    /// # Errors
    /// - `LimitExceeded` if analysing the motion needs more work than the loader's limit has left.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    pub fn clip_travels(&self) -> Result<Vec<ClipTravel>> {
        let analysis = ClipAnalysis::of(self);
        self.clips.iter().map(|clip| analysis.travel(clip)).collect()
    }
}

impl ClipAnalysis<'_> {
    pub fn travel(&self, clip: &Clip) -> Result<ClipTravel> {
        let up = self.anatomy.up;
        if clip.additive || clip.duration == 0.0 {
            return Ok(ClipTravel::default());
        }
        if let Some(motion) = &clip.motion {
            let Planar { shift, yaw: turn, rise } = motion.lap();
            let velocity = motion.up.point(shift, rise) / clip.duration;
            return Ok(ClipTravel { velocity, turn, is_in_place: false });
        }
        let active = self.active_range(clip);
        let seconds = active.end - active.start;
        if seconds == 0.0 {
            return Ok(ClipTravel::default());
        }
        let path = self.hips_path(clip, active)?;
        let from_feet = self.velocity_in_place(clip, path.shift)?.filter(|&it| it != DVec2::ZERO);
        let velocity = up.point(from_feet.unwrap_or(path.shift / seconds), 0.0);
        Ok(ClipTravel { velocity, turn: path.yaw, is_in_place: from_feet.is_some() })
    }

    pub fn travels(&self, clip: &Clip) -> Result<bool> {
        Ok(self.travel(clip)?.speed() > self.anatomy.leg_length * MIN_TRAVEL_SPEED)
    }

    pub fn check_travelling_loop(&self, clip: &Clip) -> Result<()> {
        ensure!(
            clip.motion.is_some() && self.is_loop(clip) && self.travels(clip)?,
            InvalidArgument => MakeLoop,
            "clip \"{}\" is no loop that travels by root motion",
            clip.name
        );
        Ok(())
    }

    /// Whether height is part of the clip's travel, so that it has no one floor.
    pub fn is_on_stairs(&self, clip: &Clip) -> Result<bool> {
        let climbs = clip.motion.as_ref().is_some_and(|motion| motion.lap().rise != 0.0);
        let rise = self.hips_path(clip, self.active_range(clip))?.rise;
        Ok(climbs || rise.abs() > self.anatomy.leg_length * MIN_STAIRS_RISE)
    }

    /// The hips' move over `span`, in model space, with whole turns counted.
    pub fn hips_path(&self, clip: &Clip, span: Range<f64>) -> Result<Planar> {
        let up = self.anatomy.up;
        let grid = TimeGrid::fine(clip, span).with_max_steps(MAX_TURN_STEPS);
        let hips = self
            .map_partial_poses([self.anatomy.hips], clip, grid, |pose| pose[self.anatomy.hips])?;
        let yaw = yaws(&hips, up).last().unwrap_or(0.0);
        let moved = hips[hips.len() - 1].translation - hips[0].translation;
        Ok(Planar { shift: up.ground(moved), yaw, rise: self.height(moved) })
    }

    /// How far the hips have turned at each time of `grid`, with whole turns counted.
    pub fn hips_yaws(&self, clip: &Clip, grid: TimeGrid) -> Result<Vec<f64>> {
        let Anatomy { hips, up, .. } = self.anatomy;
        Ok(yaws(&self.map_partial_poses([hips], clip, grid, |pose| pose[hips])?, up).collect())
    }

    /// The velocity that keeps planted feet still, if the figure has feet and stays in place while
    /// its hips shift by `shift`.
    pub fn velocity_in_place(&self, clip: &Clip, shift: DVec2) -> Result<Option<DVec2>> {
        let leg_length = self.anatomy.leg_length;
        let Range { start, end } = self.active_range(clip);
        if self.anatomy.feet.is_empty()
            || shift.length() > leg_length * MAX_IN_PLACE_SHIFT
            || start == end
        {
            return Ok(None);
        }
        let grid = TimeGrid::fine(clip, start..end.min(start + MAX_SAMPLED_SECONDS));
        let slip = self.slip(&self.foot_paths(clip, grid)?, grid.step());
        let followed =
            clip.motion.as_ref().map_or(DVec2::ZERO, |it| it.lap().shift / clip.duration);
        let up = self.anatomy.up;
        let velocity = up.ground(snapped(up.point(followed - slip, 0.0), AXIS_SNAP_ANGLE));
        Ok(Some(if velocity.length() > leg_length * MAX_SHUFFLE_SPEED {
            velocity
        } else {
            DVec2::ZERO
        }))
    }

    /// The usual velocity of feet that are at their lowest, if all of them go that way.
    fn slip(&self, paths: &[Vec<DVec3>], step: f64) -> DVec2 {
        let slips = self.slips_on_the_floor(paths, step);
        let all = || slips.iter().flatten();
        let median = |axis| quantile(all().map(|slip| slip[axis]), 0.5).unwrap_or(0.0);
        let rough = DVec2::new(median(0), median(1));
        let fractions = |slips: &[DVec2]| {
            Vec::from_iter(slips.iter().map(|slip| slip.dot(rough) / rough.length_squared()))
        };
        // In a lunge or a stagger, one foot slides and the other stays.
        let goes_along =
            |slips: &&Vec<DVec2>| quantile(fractions(slips), 0.75) > Some(MIN_SPEED_FRACTION);
        if 4 * slips.iter().filter(goes_along).count() < 3 * slips.len() {
            return DVec2::ZERO;
        }
        // In a dance, feet slide back along the floor as far as they slid forth.
        let fractions = fractions(&slips.concat());
        if fractions.iter().sum::<f64>() < MIN_SPEED_FRACTION * fractions.len() as f64 {
            return DVec2::ZERO;
        }
        // Feet that are landing or leaving all err one way, which drags a median.
        let near = fractions.into_iter().filter(|fraction| NEAR_MEDIAN.contains(fraction));
        rough * densest_half_median(near.collect()).unwrap_or(1.0)
    }

    /// For each foot that comes down to the floor, its velocities while it is there.
    fn slips_on_the_floor(&self, paths: &[Vec<DVec3>], step: f64) -> Vec<Vec<DVec2>> {
        let Anatomy { rest, up, leg_length, .. } = &self.anatomy;
        let seen = paths.iter().map(|path| self.lowest(path)).fold(f64::INFINITY, f64::min);
        let at_rest = self.anatomy.foot_points().map(|point| self.height(point.in_pose(rest)));
        // A skinned figure's rest pose shows where the floor is. A swimmer's feet never reach it.
        let is_skinned = !self.armature.skins.is_empty();
        let floor = at_rest
            .reduce(f64::min)
            .filter(|it| is_skinned && it.abs() < leg_length * MAX_FLOOR_DISTANCE);
        let floor = floor.unwrap_or(seen);

        let slips = |path: &Vec<DVec3>| {
            let lowest = self.lowest(path);
            let is_down =
                |&point: &DVec3| self.height(point) < lowest + leg_length * MAX_PLANTED_HEIGHT;
            let steps = path.windows(2).filter(|pair| pair.iter().all(is_down));
            let slips = Vec::from_iter(steps.map(|pair| up.ground(pair[1] - pair[0]) / step));
            ((lowest - floor).abs() < leg_length * MAX_FLOOR_DISTANCE && !slips.is_empty())
                .then_some(slips)
        };
        paths.iter().filter_map(slips).collect()
    }

    /// How low a path gets, leaving out a stray frame or two.
    pub fn lowest(&self, path: &[DVec3]) -> f64 {
        quantile(path.iter().map(|&point| self.height(point)), 0.04).unwrap_or(0.0)
    }
}

fn yaws(bone: &[DAffine3], up: Axis) -> impl Iterator<Item = f64> {
    let start = Basis::of(bone[0].matrix3);
    bone.iter().scan(0.0, move |so_far, it| {
        let yaw = twist(Basis::of(it.matrix3).since(start), up);
        *so_far += yaw.map_or(0.0, |yaw| libm::remainder(yaw - *so_far, TAU));
        Some(*so_far)
    })
}

/// The median of the half of `values` that lie closest together.
fn densest_half_median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let width = |half: &[f64]| half[half.len() - 1] - half[0];
    let closest = values.windows(values.len() / 2 + 1).min_by(|a, b| width(a).total_cmp(&width(b)));
    closest.map(|half| half[half.len() / 2])
}
