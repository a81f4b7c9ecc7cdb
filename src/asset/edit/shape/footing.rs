//! Keeping a reshaped body's feet on the floor.
//!
//! Longer legs at the old angles take a longer stride, but the pelvis and the feet have not grown
//! with them. So a planted foot would creep as the pelvis swings, and sink as the heel rises. The
//! hips' height takes up most of that, and two-bone IK the last centimetre or two.

use glam::{DQuat, DVec3};

use super::body::{Body, Leg};
use super::footprints::Footprints;
use super::limb::Limb;
use super::pose::Pose;
use super::proportions::Proportions;
use super::ramp;
use super::series::{self, Window};
use crate::Result;
use crate::asset::analysis::TimeGrid;
use crate::support::cancel;

/// In leg lengths above the lowest foot, the range in which a foot stops bearing weight.
const LIFT_OFF: [f64; 2] = [0.06, 0.25];
/// In step sizes, where it stops keeping its old height, and swings as the leg's angles have it.
const SWING_FREE: [f64; 2] = [0.3, 0.9];

/// In leg lengths, how far below its hip an ankle must be for the leg to bear the body in full.
const BEARING_DROP: f64 = 0.2;

/// In leg lengths. Feet that are always this far under the floor hang from a seat at the origin.
const HANGING_DEPTH: f64 = 0.25;

/// The hips' height is smoothed over this many seconds either way, as the feet take turns.
const SMOOTHING_RADIUS: f64 = 0.07;
/// In leg lengths. A clip whose ends need lifts that are this close is smoothed as a loop.
const LOOP_GAP: f64 = 1e-3;

/// The fraction of its length by which a straight leg is taken to give, when legs share the hips.
const MIN_SLACK: f64 = 0.02;

pub(super) struct Footing<'a> {
    body: &'a Body,
    proportions: &'a Proportions,
    /// By leg, how high its heel and ball are when it stands.
    standing: Vec<[f64; 2]>,
}

/// Where a clip's feet go on the floor.
pub(super) struct Stance {
    footprints: Option<Footprints>,
    /// By leg, the level offset of its whole path. Strides scale with the legs, but the distance
    /// between the feet must follow the trunk. A constant offset makes no foot slide.
    spread: Vec<DVec3>,
    grid: TimeGrid,
    /// At each time of the grid, what must be added to the hips' height to make it smooth.
    smoothing: Vec<f64>,
}

/// What one foot needs in one pose.
struct Foothold {
    /// From where the new body has the foot to its scaled path.
    error: DVec3,
    /// From 1 for a foot that may be bearing the body, to 0 for one that is in the air.
    weight: f64,
    /// The fraction of the error that is corrected.
    hold: f64,
    limb: Limb,
}

impl<'a> Footing<'a> {
    pub fn new(body: &'a Body, proportions: &'a Proportions) -> Self {
        let heights =
            |leg: &Leg| [leg.heel, leg.ball].map(|it| body.height(it.in_pose(&body.rest)));
        let mut standing = Vec::from_iter(body.legs.iter().map(heights));
        // A biped's feet are alike, and it may rest with one of them in the air.
        if let [left, right] = standing[..] {
            standing.fill(if left[0] < right[0] { left } else { right });
        }
        Self { body, proportions, standing }
    }

    /// A clip's stance, from its poses on a grid. It is `None` if the body does not stand in it.
    pub fn stance<'p>(
        &self,
        grid: TimeGrid,
        pose_at: impl Fn(f64) -> Pose<'p>,
        footprints: Option<Footprints>,
        is_continuous: bool,
    ) -> Result<Option<Stance>> {
        let spread = vec![DVec3::ZERO; self.body.legs.len()];
        let mut stance = Stance { footprints, spread, grid, smoothing: vec![0.0; grid.len()] };
        let mut frames = Vec::new();
        let mut stands = false;
        for time in grid.times() {
            cancel::checkpoint()?;
            let pose = pose_at(time);
            stands |= !self.is_hanging(&pose);
            frames.push(self.footholds_in(&pose, &stance, time));
        }
        for (leg, spread) in stance.spread.iter_mut().enumerate() {
            let feet = frames.iter().map(|feet| &feet[leg]).filter(|it| it.error.is_finite());
            let total: f64 = feet.clone().map(|foot| foot.weight).sum();
            let sum: DVec3 = feet.map(|foot| self.body.level(foot.error) * foot.weight).sum();
            *spread = sum / total.max(f64::MIN_POSITIVE);
            frames.iter_mut().for_each(|feet| feet[leg].error -= *spread);
        }
        if is_continuous {
            stance.smoothing = self.smoothing(grid, &frames);
        }
        Ok(stands.then_some(stance))
    }

    /// How far the hips must rise for the feet to be as high as they were.
    pub fn lift(&self, pose: &Pose<'_>) -> f64 {
        self.shared_lift(&self.footholds(pose))
    }

    /// The ankles of the feet that may be on the floor.
    pub fn low_ankles(&self, pose: &Pose<'_>) -> Vec<usize> {
        let feet = self.body.legs.iter().zip(self.footholds(pose));
        feet.filter(|(_, foot)| foot.weight > 0.0).map(|(leg, _)| leg.ankle).collect()
    }

    /// Moves the hips and bends the legs, so that each foot that is down is where it belongs.
    pub fn plant(&self, pose: &mut Pose<'_>, stance: &Stance, time: f64) {
        let feet = self.footholds_in(pose, stance, time);
        let lift =
            self.reachable_lift(&feet) + series::sample(&stance.smoothing, stance.grid, time);
        let lift = self.body.up.vector() * lift;
        let mut turns = Vec::with_capacity(3 * feet.len());
        for (leg, foot) in self.body.legs.iter().zip(&feet) {
            let pole = (pose.old[leg.hip].matrix3 * leg.pole).normalize_or_zero();
            let [thigh, shin] =
                foot.limb.turns_to_move_ankle((foot.error - lift) * foot.hold, pole);
            turns.extend([(leg.hip, thigh), (leg.knee, shin), (leg.ankle, DQuat::IDENTITY)]);
        }
        pose.adjust(self.travel(pose) + lift, &turns);
    }

    fn is_hanging(&self, pose: &Pose<'_>) -> bool {
        let Body { legs, leg_length, .. } = self.body;
        let floor = self.standing.iter().map(|&[heel, _]| heel).fold(0.0, f64::min);
        let mut heights = legs.iter().map(|leg| self.body.height(leg.heel.in_pose(&pose.old)));
        heights.any(|height| height < floor - HANGING_DEPTH * leg_length)
    }

    /// For each frame, from its own lift to one that is smooth and still lets every leg reach.
    fn smoothing(&self, grid: TimeGrid, frames: &[Vec<Foothold>]) -> Vec<f64> {
        let lifts = Vec::from_iter(frames.iter().map(|feet| self.shared_lift(feet)));
        let wraps = (lifts[0] - lifts[lifts.len() - 1]).abs() < LOOP_GAP * self.body.leg_length;
        let window = Window { radius: grid.steps_in(SMOOTHING_RADIUS), wraps };
        let mut lifts = window.mean(&lifts);
        let excesses = frames.iter().zip(&lifts).map(|(feet, &lift)| self.excess(feet, lift));
        let rises = window.envelope(&Vec::from_iter(excesses));
        lifts.iter_mut().zip(rises).for_each(|(lift, rise)| *lift += rise);
        let shortfalls = frames.iter().zip(&lifts).map(|(feet, &lift)| self.shortfall(feet, lift));
        let dips = window.envelope(&Vec::from_iter(shortfalls));
        let change =
            |frame: usize| lifts[frame] - dips[frame] - self.reachable_lift(&frames[frame]);
        (0..frames.len()).map(change).map(|it| if it.is_finite() { it } else { 0.0 }).collect()
    }

    fn reachable_lift(&self, feet: &[Foothold]) -> f64 {
        let lift = self.shared_lift(feet);
        lift - self.shortfall(feet, lift)
    }

    /// How far the hips must come down from `lift` for every leg that bears them to reach its foot.
    fn shortfall(&self, feet: &[Foothold], lift: f64) -> f64 {
        let up = self.body.up.vector();
        let shortfall = |it: &Foothold| it.limb.shortfall(it.error - up * lift, up) * it.weight;
        feet.iter().map(shortfall).fold(0.0, f64::max)
    }

    /// How far the hips must go up from `lift` to leave room for every leg to fold above its foot.
    fn excess(&self, feet: &[Foothold], lift: f64) -> f64 {
        let up = self.body.up.vector();
        let excess = |it: &Foothold| it.limb.excess(it.error - up * lift, up) * it.hold;
        feet.iter().map(excess).fold(0.0, f64::max)
    }

    /// The level move of the hips that makes the tops of the legs travel as far as the strides do.
    fn travel(&self, pose: &Pose<'_>) -> DVec3 {
        let error = |leg: &Leg| {
            self.proportions.travel * pose.old[leg.hip].translation - pose.positions[leg.hip]
        };
        self.body
            .level(self.body.legs.iter().map(error).sum::<DVec3>() / self.body.legs.len() as f64)
    }

    /// The straightest leg has the most say, since a bent one can take up the difference unseen.
    fn shared_lift(&self, feet: &[Foothold]) -> f64 {
        let (mut sum, mut total, mut support) = (0.0, 0.0, 0.0_f64);
        for foot in feet {
            let slack = foot.limb.slack() + MIN_SLACK;
            let say = foot.weight / (slack * slack);
            sum += self.body.height(foot.error) * say;
            total += say;
            support = support.max(foot.weight);
        }
        if total > 0.0 { support * sum / total } else { 0.0 }
    }

    /// The [`footholds`](Self::footholds) at a time in a clip, once the hips have travelled.
    fn footholds_in(&self, pose: &Pose<'_>, stance: &Stance, time: f64) -> Vec<Foothold> {
        let Proportions { height, stride, .. } = self.proportions;
        let travel = self.travel(pose);
        let mut feet = self.footholds(pose);
        for (leg, foot) in feet.iter_mut().enumerate() {
            let offset = stance.footprints.as_ref().map_or(DVec3::ZERO, |it| it.offset(leg, time));
            foot.error += offset * (height - stride) - stance.spread[leg] - travel;
        }
        feet
    }

    fn footholds(&self, pose: &Pose<'_>) -> Vec<Foothold> {
        let Self { body, proportions, standing, .. } = self;
        // By leg, how high the lower of its heel and ball is: on the old body, and on the new.
        let clearances = Vec::from_iter(body.legs.iter().zip(standing).map(|(leg, standing)| {
            let above = |[heel, ball]: [DVec3; 2], scale: f64| {
                (body.height(heel) - standing[0] * scale)
                    .min(body.height(ball) - standing[1] * scale)
            };
            let old = above([leg.heel, leg.ball].map(|it| it.in_pose(&pose.old)), 1.0);
            (old, above([leg.heel, leg.ball].map(|it| pose.new_point(it)), proportions.height))
        }));
        let lowest = clearances.iter().map(|&(old, _)| old).fold(f64::INFINITY, f64::min);
        let foothold = |(leg, &(old, new)): (&Leg, &(f64, f64))| {
            let [hip, ankle] = [leg.hip, leg.ankle].map(|bone| pose.old[bone].translation);
            let error = body.level(proportions.travel * ankle - pose.positions[leg.ankle])
                + body.up.vector() * (old * proportions.height - new);
            let bearing = ramp(body.height(hip - ankle) / body.leg_length, 0.0, BEARING_DROP);
            let below =
                |[from, to]: [f64; 2], unit: f64| 1.0 - ramp((old - lowest) / unit, from, to);
            Foothold {
                error,
                limb: Limb::of(leg, pose),
                weight: bearing * below(LIFT_OFF, body.leg_length),
                hold: bearing * below(SWING_FREE, body.step_size),
            }
        };
        body.legs.iter().zip(&clearances).map(foothold).collect()
    }
}
