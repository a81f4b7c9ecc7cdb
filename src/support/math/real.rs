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

    fn root(self) -> Self;

    fn magnitude(self) -> Self;

    /// `then` where `self` is greater than `other`, and elsewhere `otherwise`.
    fn if_above(self, other: Self, then: Self, otherwise: Self) -> Self;

    /// `self · factor + term`
    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    #[inline(always)]
    fn at_least(self, least: Self) -> Self {
        least.if_above(self, least, self)
    }

    #[inline(always)]
    fn at_most(self, most: Self) -> Self {
        self.if_above(most, most, self)
    }

    #[inline(always)]
    fn times(self, factor: f32) -> Self {
        self * self.constant(factor)
    }

    #[inline(always)]
    fn within(self, least: f32, most: f32) -> Self {
        self.at_least(self.constant(least)).at_most(self.constant(most))
    }

    /// The quotient by something that is not negative. Zero over zero is zero.
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        self / (divisor + self.constant(TINY))
    }

    /// With the lowest power's coefficient first.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = self.constant(coefficients[N - 1]);
        for power in (0..N - 1).rev() {
            sum = sum.times_plus(self, self.constant(coefficients[power]));
        }
        sum
    }

    /// The angle of the point (`x`, `self`), by Abramowitz and Stegun's formula 4.4.49.
    #[inline(always)]
    fn angle_with(self, x: Self) -> Self {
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
        let (zero, rise, run) = (self.constant(0.0), self.magnitude(), x.magnitude());
        let slope = rise.at_most(run).over(rise.at_least(run));
        let angle = slope * (slope * slope).polynomial(ARCTANGENT);
        let angle = rise.if_above(run, self.constant(FRAC_PI_2) - angle, angle);
        let angle = zero.if_above(x, self.constant(PI) - angle, angle);
        zero.if_above(self, -angle, angle)
    }

    /// The sine and cosine of an angle up to π, both times one factor. They are the two halves of
    /// Lambert's continued fraction for the tangent.
    #[inline(always)]
    fn scaled_sine_cosine(self) -> (Self, Self) {
        const LEAD: f32 = 135_135.0;
        let square = self * self;
        (
            self * square.polynomial([1.0, -17_325.0 / LEAD, 378.0 / LEAD, -1.0 / LEAD]),
            square.polynomial([1.0, -62_370.0 / LEAD, 3150.0 / LEAD, -28.0 / LEAD]),
        )
    }
}

impl Real for f64 {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        value.into()
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn if_above(self, other: Self, then: Self, otherwise: Self) -> Self {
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
            assert!(((3.0 * sine).angle_with(3.0 * cosine) - angle).abs() < 1e-6, "{angle}");
            let (sine, cosine) = (0.9 * angle).scaled_sine_cosine();
            assert!((libm::atan2(sine, cosine) - 0.9 * angle).abs() < 1e-4, "{angle}");
        }
        assert_eq!(0.0.angle_with(0.0), 0.0);
    }
}
