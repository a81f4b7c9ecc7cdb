//! The second half of a tick: settling an instance's feet and hips on the ground that was found.
//!
//! Heights are from the placement's origin, and vectors are in the [survey](super::survey)'s axes.

use glam::{DVec3, Quat, Vec2, Vec3, Vec3Swizzles, Vec4, Vec4Swizzles};

use super::legs::Shared;
use super::lock::Lock;
use super::spring::{Pull, Spring};
use super::stance::Moving;
use super::support::{STEEPEST, Support};
use super::survey::SurveyedFoot;
use super::{PROBES_PER_FOOT, Probe, Stance, Survey};
use crate::solve::MOST_LEGS;

/// How fast a foot's height, the hips' and the body's pitch follow the ground. See [`Pull::new`].
const FOOT_FREQUENCY: f32 = 34.0;
const HIPS_FREQUENCY: f32 = 16.0;
const PITCH_FREQUENCY: f32 = 8.0;

/// A foot is drawn no harder by ground that is further above it, or its knee would snap: so many
/// legs, and as far as the body goes in so many seconds.
const LONGEST_LEAD: f32 = 0.12;
const LEAD_SECONDS: f32 = 0.08;

/// In legs, the most that a foot or the hips lag under their ground, however fast it rises.
const LONGEST_LAG: f32 = 0.22;

/// The seconds in which a foot's tilt goes most of the way to the ground's.
const TILTING: f32 = 0.05;

/// After so many seconds, feet start afresh.
const LONGEST_TICK: f64 = 0.5;

/// The hips drop so that no leg need reach further than this share of its length.
const STRAIGHTEST: f32 = 0.96;

/// What is the same for everyone in one tick.
pub(crate) struct Tick {
    pub(super) seconds: f32,
    /// It is 0 for a tick of no length.
    per_second: f32,
    /// Time has run on for too long, or backwards.
    pub(super) is_a_jump: bool,
    foot: Pull,
    hips: Pull,
    pitch: Pull,
    tilt: f32,
}

impl Tick {
    pub fn new(seconds: f64) -> Self {
        let is_a_jump = !(0.0..=LONGEST_TICK).contains(&seconds);
        let seconds = if is_a_jump { 0.0 } else { seconds as f32 };
        Self {
            seconds,
            per_second: if seconds > 1e-6 { seconds.recip() } else { 0.0 },
            is_a_jump,
            foot: Pull::new(FOOT_FREQUENCY, seconds),
            hips: Pull::new(HIPS_FREQUENCY, seconds),
            pitch: Pull::new(PITCH_FREQUENCY, seconds),
            tilt: seconds / (seconds + TILTING),
        }
    }
}

/// What an instance's feet remember from tick to tick.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Footing {
    /// Where the placement was in the last tick. There is none until the first.
    pub(super) origin: Option<DVec3>,
    hips: Spring,
    slope: Spring,
    pub(super) feet: [Foot; MOST_LEGS],
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Foot {
    pub lock: Lock,
    pub has_ground: bool,
    /// That of the ground that it is on or is being lifted for.
    height: Spring,
    slope: Vec2,
}

impl Footing {
    /// Takes the host's answers, and says how the pose is to be corrected.
    #[inline(always)]
    pub fn settle(
        &mut self,
        legs: &Shared,
        survey: &Survey,
        probes: &[Probe],
        tick: &Tick,
        stance: &mut Stance,
    ) {
        let (count, leg_length) = (legs.bones.len(), legs.leg_length * survey.scale);
        let speed = survey.moved.length() * tick.per_second;
        let lead = LONGEST_LEAD * leg_length + LEAD_SECONDS * speed;
        let (mut raises, mut floors) = ([0.0; MOST_LEGS], [0.0; MOST_LEGS]);
        let probes = probes.as_chunks::<PROBES_PER_FOOT>().0;
        for (number, (foot, probes)) in self.feet[..count].iter_mut().zip(probes).enumerate() {
            let (surveyed, former_offset) = (&survey.feet[number], foot.lock.offset);
            let support = Support::under(surveyed, probes, survey, leg_length);
            foot.follow(surveyed, support.as_ref(), survey, tick, [lead, LONGEST_LAG * leg_length]);
            // Going down, the hips must be on their way before the foot is.
            floors[number] = foot.height.value.min(support.map_or(0.0, |it| it.height_to_come));

            // On a slope, the ankle of a flat foot is further above the ground under it.
            let secant = (1.0 + foot.slope.length_squared()).sqrt();
            let ankle_height = legs.measures[number].ankle_height * survey.scale;
            raises[number] =
                foot.height.value + ankle_height * (secant - 1.0) + foot.lock.lift() * leg_length;

            let per_second = if survey.is_fresh { 0.0 } else { tick.per_second };
            let rate = ((foot.lock.offset - former_offset) * per_second).extend(foot.height.rate);
            let tilt = Vec4::new(foot.slope.y, -foot.slope.x, 0.0, 1.0 + secant);
            let shift = survey.moving(foot.lock.offset.extend(raises[number]), rate);
            stance.feet[number] = (shift, Quat::from_vec4(survey.axes.leave(tilt)));
        }

        let pitch = (count > 2).then(|| self.pitch(legs, survey, tick));
        let (mut lowest, mut highest_in_reach) = (f32::INFINITY, f32::INFINITY);
        for (number, foot) in survey.feet[..count].iter().enumerate() {
            let root =
                pitch.map_or(foot.root, |it| survey.pivot + rotated(it, foot.root - survey.pivot));
            lowest = lowest.min(floors[number] - (root.z - foot.root.z));

            let length = legs.measures[number].length * survey.scale * STRAIGHTEST;
            let reach_squared = (foot.root - foot.ankle).length_squared().max(length * length);
            let ankle = foot.ankle + foot.lock.offset.extend(raises[number]);
            let depth = (reach_squared - (root - ankle).xy().length_squared()).max(0.0).sqrt();
            highest_in_reach = highest_in_reach.min(ankle.z + depth - root.z);
        }
        let has_ground = self.feet[..count].iter().any(|foot| foot.has_ground);
        let hips = self.hips.rebased(if has_ground { survey.moved.z } else { 0.0 });
        self.hips =
            survey.follow(hips, lowest, tick.hips).at_least(lowest - LONGEST_LAG * leg_length);
        let height = self.hips.value.min(highest_in_reach).max(-leg_length);
        stance.shift = survey.moving(Vec3::Z * height, Vec3::Z * self.hips.rate);
        stance.pitch = Quat::from_vec4(survey.axes.leave(pitch.unwrap_or(Vec4::W)));
        self.origin = Some(survey.origin);

        // A placement can be too large for `f32`, and must not spoil the ticks after it.
        if !(self.hips.value + self.hips.rate + self.slope.value + highest_in_reach).is_finite() {
            *self = Self::default();
            *stance = Stance::default();
        }
    }

    /// The unit quaternion that lays the body along the ground under its feet.
    #[inline(never)]
    fn pitch(&mut self, legs: &Shared, survey: &Survey, tick: &Tick) -> Vec4 {
        let moments =
            self.feet.iter().zip(&legs.measures).map(|(foot, it)| foot.height.value * it.leverage);
        let slope = (moments.sum::<f32>() / survey.scale).clamp(-STEEPEST, STEEPEST);
        self.slope = survey.follow(self.slope, slope, tick.pitch);
        let slope = self.slope.value;
        let tangent_of_half = slope / (1.0 + (1.0 + slope * slope).sqrt());
        let axis = -survey.forward.perp() * tangent_of_half;
        Vec4::new(axis.x, axis.y, 0.0, 1.0) / (1.0 + axis.length_squared()).sqrt()
    }
}

impl Foot {
    /// With no support, it goes with the placement and comes back to its animation.
    #[inline(always)]
    fn follow(
        &mut self,
        surveyed: &SurveyedFoot,
        support: Option<&Support>,
        survey: &Survey,
        tick: &Tick,
        [lead, lag]: [f32; 2],
    ) {
        self.lock = surveyed.lock;
        self.has_ground = support.is_some();
        let slope = support.map_or(Vec2::ZERO, |it| it.slope);
        self.slope =
            if survey.is_fresh { slope } else { self.slope + (slope - self.slope) * tick.tilt };
        let Some(&Support { height, height_to_come, .. }) = support else {
            self.height = survey.follow(self.height, 0.0, tick.foot);
            return;
        };
        let former = self.height.rebased(survey.moved.z);
        let wanted = if surveyed.is_swinging { height.max(height_to_come) } else { height };
        self.height = match survey.is_fresh {
            true => Spring::at(wanted),
            false => {
                former.towards(wanted.min(former.value + lead), tick.foot).at_least(height - lag)
            }
        };
    }
}

impl Survey {
    #[inline(always)]
    fn follow(&self, spring: Spring, target: f32, pull: Pull) -> Spring {
        if self.is_fresh { Spring::at(target) } else { spring.towards(target, pull) }
    }

    #[inline(always)]
    fn moving(&self, value: Vec3, rate: Vec3) -> Moving {
        Moving {
            value: self.axes.leave(value.extend(0.0)),
            rate: self.axes.leave(rate.extend(0.0)),
        }
    }
}

#[inline(always)]
fn rotated(unit: Vec4, vector: Vec3) -> Vec3 {
    let swing = unit.xyz().cross(vector * 2.0);
    vector + swing * unit.w + unit.xyz().cross(swing)
}
