//! Smoothing that is stable at any length of tick, and needs no exponential.

use fearless_simd::Simd;

use crate::pose::kernel::{LaneMask, Lanes, Row};
use crate::support::math::Real;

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

    /// It is at rest on `value` where it `is_fresh`.
    #[inline(always)]
    pub fn starting_at(self, value: Lanes<S>, is_fresh: LaneMask<S>) -> Self {
        Self { value: is_fresh.select(value, self.value), rate: self.rate.or_zero(!is_fresh) }
    }

    #[inline(always)]
    pub fn max(self, least: Lanes<S>) -> Self {
        Self { value: self.value.max(least), ..self }
    }

    /// The same, measured from an origin that is `rise` higher.
    #[inline(always)]
    pub fn rebased(self, rise: Lanes<S>) -> Self {
        Self { value: self.value - rise, ..self }
    }
}
