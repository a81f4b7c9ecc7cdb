//! The arithmetic of code that runs on one number or on lanes, and trigonometry that is built from it.

use std::f32::consts::{FRAC_PI_2, PI};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// Keeps a divisor from zero, and is lost beside any that matters.
const TINY: f32 = 1e-30;

/// One number, or one for each lane. What is provided gives the same bits on every platform.
pub(crate) trait Real:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// A constant of the same kind as `self`.
    fn constant(self, value: f32) -> Self;

    fn sqrt(self) -> Self;

    fn abs(self) -> Self;

    /// `then` where `self` is greater than `other`, and elsewhere `otherwise`.
    fn select_gt(self, other: Self, then: Self, otherwise: Self) -> Self;

    /// `self · factor + term`. Only the kernel fuses it. Code that feeds state rounds twice.
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    #[inline(always)]
    fn max(self, min: Self) -> Self {
        min.select_gt(self, min, self)
    }

    #[inline(always)]
    fn min(self, max: Self) -> Self {
        self.select_gt(max, max, self)
    }

    /// `self` where `condition` is above zero, and elsewhere `otherwise`.
    #[inline(always)]
    fn where_else(self, condition: Self, otherwise: Self) -> Self {
        condition.select_gt(self.constant(0.0), self, otherwise)
    }

    #[inline(always)]
    fn times(self, factor: f32) -> Self {
        self * self.constant(factor)
    }

    #[inline(always)]
    fn clamp(self, min: f32, max: f32) -> Self {
        self.max(self.constant(min)).min(self.constant(max))
    }

    /// The quotient by something that is not negative. Zero over zero is zero.
    #[inline(always)]
    fn safe_div(self, divisor: Self) -> Self {
        self / (divisor + self.constant(TINY))
    }

    /// With the lowest power's coefficient first.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = self.constant(coefficients[N - 1]);
        for power in (0..N - 1).rev() {
            sum = sum.mul_add(self, self.constant(coefficients[power]));
        }
        sum
    }

    /// The angle of the point (`x`, `self`), by Abramowitz and Stegun's formula 4.4.49.
    #[inline(always)]
    fn atan2(self, x: Self) -> Self {
        const ARCTANGENT: [f32; 9] = [
            1.0,
            -0.333_331_45,
            0.199_935_51,
            -0.142_089,
            0.106_562_64,
            -0.075_289_64,
            0.042_909_615,
            -0.016_165_737,
            0.002_866_225_7,
        ];
        let (zero, rise, run) = (self.constant(0.0), self.abs(), x.abs());
        let slope = rise.min(run).safe_div(rise.max(run));
        let angle = slope * (slope * slope).polynomial(ARCTANGENT);
        let angle = rise.select_gt(run, self.constant(FRAC_PI_2) - angle, angle);
        let angle = zero.select_gt(x, self.constant(PI) - angle, angle);
        zero.select_gt(self, -angle, angle)
    }

    /// The sine and cosine of an angle up to π, both times one factor. They are the two halves of
    /// Lambert's continued fraction for the tangent.
    #[inline(always)]
    fn scaled_sine_cosine(self) -> (Self, Self) {
        const SCALE: f32 = 135_135.0;
        let square = self * self;
        (
            self * square.polynomial([1.0, -17_325.0 / SCALE, 378.0 / SCALE, -1.0 / SCALE]),
            square.polynomial([1.0, -62_370.0 / SCALE, 3150.0 / SCALE, -28.0 / SCALE]),
        )
    }
}

/// The most lanes that any [`Doubles`] has.
pub(crate) const MAX_DOUBLES: usize = 8;

/// An `f64` for each of one or more instances. Each lane gets the bits that a plain `f64` would.
///
/// A method that makes a value takes `self` only to know what kind to make.
pub(crate) trait Doubles: Real {
    const LANES: usize;

    fn splat(self, value: f64) -> Self;

    fn gather(self, of_lane: impl FnMut(usize) -> f64) -> Self;

    fn gather_floats(self, of_lane: impl Fn(usize) -> [f32; 2]) -> [Self; 2];

    fn gather_shorts(self, of_lane: impl Fn(usize) -> [i16; 4]) -> [Self; 4];

    fn lanes(&self) -> &[f64];

    fn lanes_mut(&mut self) -> &mut [f64];

    fn any_gt(self, other: Self) -> bool;

    /// Runs `work`, which must be `#[inline(always)]`, with the instructions that the lanes need.
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T;
}

impl Doubles for f64 {
    const LANES: usize = 1;

    #[inline(always)]
    fn splat(self, value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn gather(self, mut of_lane: impl FnMut(usize) -> f64) -> Self {
        of_lane(0)
    }

    #[inline(always)]
    fn gather_floats(self, of_lane: impl Fn(usize) -> [f32; 2]) -> [Self; 2] {
        of_lane(0).map(Self::from)
    }

    #[inline(always)]
    fn gather_shorts(self, of_lane: impl Fn(usize) -> [i16; 4]) -> [Self; 4] {
        of_lane(0).map(Self::from)
    }

    #[inline(always)]
    fn lanes(&self) -> &[f64] {
        std::slice::from_ref(self)
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [f64] {
        std::slice::from_mut(self)
    }

    #[inline(always)]
    fn any_gt(self, other: Self) -> bool {
        self > other
    }

    #[inline(always)]
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }
}

impl Real for f64 {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        value.into()
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn select_gt(self, other: Self, then: Self, otherwise: Self) -> Self {
        if self > other { then } else { otherwise }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn angles_agree_with_the_librarys_all_the_way_round() {
        for angle in (-314..=314).map(|step| f64::from(step) / 100.0) {
            let (sine, cosine) = libm::sincos(angle);
            assert!((Real::atan2(3.0 * sine, 3.0 * cosine) - angle).abs() < 1e-6, "{angle}");
            let (sine, cosine) = (0.9 * angle).scaled_sine_cosine();
            assert!((libm::atan2(sine, cosine) - 0.9 * angle).abs() < 1e-4, "{angle}");
        }
        assert_eq!(Real::atan2(0.0, 0.0), 0.0);
    }
}
