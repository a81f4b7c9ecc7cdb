//! Holding a planted foot still, and stepping when the body has left it behind.
//!
//! Points are on the level, from the placement's origin.

use bytemuck::{Pod, Zeroable};
use fearless_simd::Simd;

use super::saved::{read_lane, write_lane};
use crate::pose::kernel::{LaneMask, Lanes, Row, Vectors};
use crate::support::math::{Real, eased};
use crate::support::wire::crowd as record;

/// In legs: how far a held foot gets from its animation before it steps, how far it will wait for
/// another foot's step to end, and the most that it is ever off.
const STRAY: f32 = 0.22;
const LONGEST_WAIT: f32 = 0.35;
const FURTHEST: f32 = 0.5;

/// A held foot also steps once its leg would have to be this much longer than its reach, since the
/// hips would sink to make that up.
const STRETCH: f32 = 1.02;

/// In legs, how high a step is.
const STEP_HEIGHT: f32 = 0.06;

/// The seconds in which a foot that is let go catches up with its animation.
const CATCHING_UP: f32 = 0.3;

/// The states of a lock. A foot that is let go is `STEPPING` if the lock lifts it, and `FREE` if the
/// animation does. One that is held rolls from heel to toes, so it is held by whichever bears the weight.
const FREE: f32 = 0.0;
const STEPPING: f32 = 1.0;
const HELD_BY_HEEL: f32 = 2.0;
const HELD_BY_TOES: f32 = 3.0;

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
    pub is_fresh: LaneMask<S>,
    pub moved: Vectors<S>,
    pub leg_length: Lanes<S>,
    pub another_is_stepping: LaneMask<S>,
}

impl Lock {
    #[inline(always)]
    pub fn is_stepping<S: Simd>(&self, simd: S) -> LaneMask<S> {
        Lanes::load(simd, &self.state).is(STEPPING)
    }

    /// The same where it `may_hold`, and elsewhere a foot that goes with its animation.
    #[inline(always)]
    pub fn or_zero<S: Simd>(&self, simd: S, may_hold: LaneMask<S>) -> Self {
        Self {
            state: Lanes::load(simd, &self.state).or_zero(may_hold).row(),
            point: Vectors::load(simd, &self.point).or_zero(may_hold).rows(),
            ..*self
        }
    }

    /// How far a step has lifted the foot, in legs.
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
        let state = Lanes::load(simd, &self.state).or_zero(!body.is_fresh);
        let point = Vectors::load(simd, &self.point).or_zero(!body.is_fresh);
        let was_held = state.gt(STEPPING);

        let strayed = point - body.moved - animated.ground(state.is(HELD_BY_TOES));
        let patience = body.another_is_stepping.select(one.times(LONGEST_WAIT), one.times(STRAY));
        let stretched = animated.leg - strayed;
        let is_in_reach =
            stretched.dot(stretched).le(animated.reach_squared.times(STRETCH * STRETCH));
        let holds_on = strayed.length().le(body.leg_length * patience)
            & (is_in_reach | body.another_is_stepping);

        let later = Lanes::load(simd, &self.progress) + one.times(body.seconds / CATCHING_UP);
        let progress = later.min(one).or_zero(!(was_held | body.is_fresh));
        let from = was_held
            .select_vector(strayed.clamp_length_max(body.leg_length.times(FURTHEST)), point);
        let offset = from * (one - eased(progress));

        let starts_a_step = was_held & animated.is_down & !holds_on;
        let is_stepping = starts_a_step | state.is(STEPPING) & progress.lt(1.0);
        let is_held = animated.is_down & !is_stepping;
        let if_held = animated.is_on_toes.select(one.times(HELD_BY_TOES), one.times(HELD_BY_HEEL));
        let if_not = is_stepping.select(one.times(STEPPING), one.times(FREE));
        let lock = Self {
            state: is_held.select(if_held, if_not).row(),
            point: is_held
                .select_vector(animated.ground(animated.is_on_toes) + offset, from)
                .rows(),
            progress: progress.row(),
        };
        (lock, offset)
    }
}

impl Lock {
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
    fn ground(&self, is_on_toes: LaneMask<S>) -> Vectors<S> {
        is_on_toes.select_vector(self.toes, self.ankle)
    }
}
