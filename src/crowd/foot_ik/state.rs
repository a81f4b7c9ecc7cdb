//! What foot IK keeps from tick to tick, for a batch of instances: foot locks and springs.
//!
//! Vectors are along the world's axes, and heights are measured from the placement's origin.

use bytemuck::{Pod, Zeroable, cast_slice_mut};
use fearless_simd::Simd;

use crate::pose::ik::{BatchOffsets, PerFoot};
use crate::pose::kernel::{BATCH, LaneMask, Lanes, Row, Vectors};
use crate::support::math::{Real, eased};
use crate::support::store::clone_reusing_memory;
use crate::support::wire::crowd as record;

/// In leg lengths: how far a held foot gets from its animation before it steps, how far it will
/// wait for another foot's step to end, and the most that it is ever off.
const STEP_DISTANCE: f32 = 0.22;
const WAITING_DISTANCE: f32 = 0.35;
const MAX_OFFSET: f32 = 0.5;
/// A held foot also steps once its leg would have to be this much longer than its reach, since the
/// hips would sink to make that up.
const MAX_STRETCH: f32 = 1.02;
/// In leg lengths, how high a step is.
const STEP_HEIGHT: f32 = 0.06;
/// The seconds in which a foot that is let go catches up with its animation.
const RELEASE_TIME: f32 = 0.3;
/// The states of a lock. A foot that is let go is `STEPPING` if the lock lifts it, and `FREE` if the
/// animation does. One that is held rolls from heel to toes, so it is held by whichever bears the weight.
const FREE: f32 = 0.0;
const STEPPING: f32 = 1.0;
const HELD_BY_HEEL: f32 = 2.0;
const HELD_BY_TOES: f32 = 3.0;
/// How fast a foot's height, the hips' and the body's pitch follow the ground. See [`SpringStep::new`].
const FOOT_FREQUENCY: f32 = 34.0;
const HIPS_FREQUENCY: f32 = 16.0;
const PITCH_FREQUENCY: f32 = 8.0;
/// The seconds in which a foot goes most of the way to lying on the ground.
const SETTLE_TIME: f32 = 0.05;
/// Rates are taken over at least this many seconds, or a very short tick would make them huge.
const MIN_TICK: f32 = 1.0 / 240.0;
/// Feet are reset after a tick that is longer than this.
pub(super) const MAX_TICK: f64 = 0.5;

/// A lane that is all zeros starts afresh. What is there for feet that a lane lacks means nothing.
#[derive(Debug, Default)]
pub(super) struct FootIkState {
    pub(super) body: Body,
    pub(super) feet: PerFoot<Foot>,
    /// It is there once the batch has had a biped on stairs or a steep slope.
    pub(super) climbs: Option<Box<[Option<record::Climb>; BATCH]>>,
}

clone_reusing_memory!(FootIkState { body, feet, climbs });

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(32))]
pub(super) struct Body {
    /// There has been a tick.
    pub is_settled: Row,
    /// Where the placement was then: the nearest in `f32`, and what that leaves over.
    pub origin: [[Row; 3]; 2],
    pub hips: [Row; 2],
    /// That of a body that pitches.
    pub slope: [Row; 2],
    /// The last settling found a step or a steep slope. It is only for the pass that follows.
    pub is_uneven: Row,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(32))]
pub(super) struct Foot {
    pub lock: Lock,
    /// How far it was moved in the last tick, the ground's height aside.
    pub shift: [Row; 3],
    /// Where it was probed, in the world.
    pub position: [Row; 3],
    pub has_ground: Row,
    /// That of the ground that it is on or is being lifted for.
    pub height: [Row; 2],
    /// How far it is pressed down to the floor.
    pub press: Row,
    /// Uphill, and as long as the tangent of its tilt.
    pub slope: [Row; 3],
}

impl FootIkState {
    /// Has a lane start afresh.
    pub fn reset(&mut self, lane: usize, offsets: &mut BatchOffsets) {
        self.numbers_of(lane).chain(offsets.numbers_of(lane)).for_each(|number| *number = 0.0);
        self.take_climb(lane);
    }

    pub fn take_climb(&mut self, lane: usize) -> Option<record::Climb> {
        self.climbs.as_mut()?[lane].take()
    }

    pub fn put_climb(&mut self, lane: usize, climb: Option<record::Climb>) {
        if climb.is_some() {
            self.climbs.get_or_insert_default()[lane] = climb;
        }
    }

    /// All that belongs to one lane, with its feet last.
    pub fn numbers_of(&mut self, lane: usize) -> impl Iterator<Item = &mut f32> {
        let rows = rows(&mut self.body).iter_mut().chain(self.feet.iter_mut().flat_map(rows));
        rows.map(move |row| &mut row[lane])
    }
}

fn rows<T: Pod>(nothing_but_rows: &mut T) -> &mut [Row] {
    cast_slice_mut(std::slice::from_mut(nothing_but_rows))
}

/// All zeros is a foot that goes with its animation.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Lock {
    state: Row,
    /// Where a foot is held, or its offset when it was let go.
    point: [Row; 3],
    /// From 0 to 1, since it was let go.
    progress: Row,
}

/// A foot as it is animated.
pub(super) struct AnimatedFoot<S: Simd> {
    pub ankle: Vectors<S>,
    pub toes: Vectors<S>,
    /// From the ankle to the top of the leg, and the square of how far that may be.
    pub leg: Vectors<S>,
    pub reach_squared: Lanes<S>,
    pub is_down: LaneMask<S>,
    pub is_on_toes: LaneMask<S>,
}

/// What has happened to the body since the last tick.
pub(super) struct BodyMotion<S: Simd> {
    pub seconds: f32,
    pub is_reset: LaneMask<S>,
    pub moved: Vectors<S>,
    pub leg_length: Lanes<S>,
    pub another_is_stepping: LaneMask<S>,
}

impl Lock {
    #[inline(always)]
    pub fn is_stepping<S: Simd>(&self, simd: S) -> LaneMask<S> {
        Lanes::load(simd, &self.state).is(STEPPING)
    }

    /// Frees the foot in the lanes outside `may_hold`.
    #[inline(always)]
    pub fn released_unless<S: Simd>(&self, simd: S, may_hold: LaneMask<S>) -> Self {
        Self {
            state: Lanes::load(simd, &self.state).or_zero(may_hold).row(),
            point: Vectors::load(simd, &self.point).or_zero(may_hold).rows(),
            ..*self
        }
    }

    /// How far a step has lifted the foot, in leg lengths.
    #[inline(always)]
    pub fn lift<S: Simd>(&self, simd: S) -> Lanes<S> {
        let progress = Lanes::load(simd, &self.progress);
        let arc = progress.times(4.0) * (progress.constant(1.0) - progress);
        (arc * arc).times(STEP_HEIGHT).or_zero(self.is_stepping(simd))
    }

    /// The lock a tick later, and how far it then has the foot from its animation.
    #[inline(always)]
    pub fn after<S: Simd>(
        &self,
        simd: S,
        animated: &AnimatedFoot<S>,
        body: &BodyMotion<S>,
    ) -> (Self, Vectors<S>) {
        let one = Lanes::splat(simd, 1.0);
        let state = Lanes::load(simd, &self.state).or_zero(!body.is_reset);
        let point = Vectors::load(simd, &self.point).or_zero(!body.is_reset);
        let was_held = state.gt(STEPPING);

        let drift = point - body.moved - animated.contact_point(state.is(HELD_BY_TOES));
        let max_drift =
            body.another_is_stepping.select(one.times(WAITING_DISTANCE), one.times(STEP_DISTANCE));
        let stretched = animated.leg - drift;
        let is_in_reach =
            stretched.dot(stretched).le(animated.reach_squared.times(MAX_STRETCH * MAX_STRETCH));
        let holds_on = drift.length().le(body.leg_length * max_drift)
            & (is_in_reach | body.another_is_stepping);

        let later = Lanes::load(simd, &self.progress) + one.times(body.seconds / RELEASE_TIME);
        let progress = later.min(one).or_zero(!(was_held | body.is_reset));
        let from = was_held
            .select_vector(drift.clamp_length_max(body.leg_length.times(MAX_OFFSET)), point);
        let offset = from * (one - eased(progress));

        let starts_a_step = was_held & animated.is_down & !holds_on;
        let is_stepping = starts_a_step | state.is(STEPPING) & progress.lt(1.0);
        let is_held = animated.is_down & !is_stepping;
        let if_held = animated.is_on_toes.select(one.times(HELD_BY_TOES), one.times(HELD_BY_HEEL));
        let if_not = is_stepping.select(one.times(STEPPING), one.times(FREE));
        let held_at = animated.contact_point(animated.is_on_toes) + offset;
        let state = is_held.select(if_held, if_not).row();
        let point = is_held.select_vector(held_at, from).rows();
        (Self { state, point, progress: progress.row() }, offset)
    }

    /// A lane's state, point and progress.
    pub fn of_lane(&self, lane: usize) -> (record::Lock, [f32; 3], f32) {
        let state = match self.state[lane] {
            STEPPING => record::Lock::Stepping,
            HELD_BY_HEEL => record::Lock::HeldByHeel,
            HELD_BY_TOES => record::Lock::HeldByToes,
            _ => record::Lock::Free,
        };
        (state, read_lane(&self.point, lane), self.progress[lane])
    }

    pub fn restore(&mut self, lane: usize, foot: &record::Foot) {
        self.state[lane] = match foot.lock {
            record::Lock::Free => FREE,
            record::Lock::Stepping => STEPPING,
            record::Lock::HeldByHeel => HELD_BY_HEEL,
            record::Lock::HeldByToes => HELD_BY_TOES,
        };
        write_lane(&mut self.point, lane, foot.lock_point);
        self.progress[lane] = foot.lock_progress;
    }
}

impl<S: Simd> AnimatedFoot<S> {
    #[inline(always)]
    fn contact_point(&self, is_on_toes: LaneMask<S>) -> Vectors<S> {
        is_on_toes.select_vector(self.toes, self.ankle)
    }
}

/// A value that follows its target as a critically damped spring does.
#[derive(Clone, Copy)]
pub(super) struct Spring<S: Simd> {
    pub value: Lanes<S>,
    pub rate: Lanes<S>,
}

/// One implicit step of every spring of one stiffness.
#[derive(Clone, Copy, Debug)]
pub(super) struct SpringStep {
    seconds: f32,
    keep: f32,
    gain: f32,
}

impl SpringStep {
    /// A spring lags a steady target by 2 / `frequency` seconds.
    pub fn new(frequency: f32, seconds: f32) -> Self {
        let damping = 1.0 + frequency * seconds;
        let keep = (damping * damping).recip();
        Self { seconds, keep, gain: frequency * frequency * seconds * keep }
    }
}

impl<S: Simd> Spring<S> {
    #[inline(always)]
    pub fn load(simd: S, [value, rate]: &[Row; 2]) -> Self {
        Self { value: Lanes::load(simd, value), rate: Lanes::load(simd, rate) }
    }

    #[inline(always)]
    pub fn rows(self) -> [Row; 2] {
        [self.value.flushed().row(), self.rate.flushed().row()]
    }

    #[inline(always)]
    pub fn towards(self, target: Lanes<S>, pull: SpringStep) -> Self {
        let rate = self.rate.times(pull.keep) + (target - self.value).times(pull.gain);
        Self { value: self.value + rate.times(pull.seconds), rate }
    }

    /// It is at rest on `value` where it `is_reset`.
    #[inline(always)]
    pub fn starting_at(self, value: Lanes<S>, is_reset: LaneMask<S>) -> Self {
        Self { value: is_reset.select(value, self.value), rate: self.rate.or_zero(!is_reset) }
    }

    #[inline(always)]
    pub fn with_min(self, min: Lanes<S>) -> Self {
        Self { value: self.value.max(min), ..self }
    }

    /// The same, measured from an origin that is `rise` higher.
    #[inline(always)]
    pub fn rebased(self, rise: Lanes<S>) -> Self {
        Self { value: self.value - rise, ..self }
    }
}

pub(super) struct Tick {
    pub(super) seconds: f32,
    /// It is 0 for a tick of no length.
    pub(super) per_second: f32,
    /// Time has run on for too long, or backwards.
    pub(super) is_a_jump: bool,
    pub(super) foot: SpringStep,
    pub(super) hips: SpringStep,
    pub(super) pitch: SpringStep,
    /// The share of the way that a foot tilts to the ground, or is pressed to it.
    pub(super) settling: f32,
}

impl Tick {
    pub fn new(seconds: f64) -> Self {
        let is_a_jump = !(0.0..=MAX_TICK).contains(&seconds);
        let seconds = if is_a_jump { 0.0 } else { seconds as f32 };
        Self {
            seconds,
            per_second: if seconds > 0.0 { seconds.max(MIN_TICK).recip() } else { 0.0 },
            is_a_jump,
            foot: SpringStep::new(FOOT_FREQUENCY, seconds),
            hips: SpringStep::new(HIPS_FREQUENCY, seconds),
            pitch: SpringStep::new(PITCH_FREQUENCY, seconds),
            settling: seconds / (seconds + SETTLE_TIME),
        }
    }
}

pub(super) fn read_lane<const N: usize>(rows: &[Row; N], lane: usize) -> [f32; N] {
    rows.each_ref().map(|row| row[lane])
}

pub(super) fn write_lane<const N: usize>(rows: &mut [Row; N], lane: usize, numbers: [f32; N]) {
    for (row, number) in rows.iter_mut().zip(numbers) {
        row[lane] = number;
    }
}
