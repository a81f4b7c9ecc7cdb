//! How progress through a segment is bent.

use std::f64::consts::{FRAC_PI_2, TAU};

use crate::asset::import::context::Context;
use crate::support::error::warning;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Easing {
    Linear,
    Hold,
    /// The coefficients of a cubic Bernstein polynomial.
    Custom([f64; 4]),
    In(Family),
    Out(Family),
    InOut(Family),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Family {
    Sine,
    Power(usize),
    Expo,
    Circ,
    Elastic { period: f64 },
    Back { overshoot: f64 },
    Bounce,
}

/// On a key this stops the bone. On a movement it leaves its keys linear.
const NO_TWEEN: i64 = 10_000;

impl Easing {
    /// The easing of a key with this `twE` and `twEP`, in a movement with the `twE` of `fallback`.
    pub fn new(code: i64, parameters: &[f64], fallback: i64, context: &mut Context) -> Self {
        let code = if code == 0 && fallback != NO_TWEEN { fallback } else { code };
        match (code, parameters) {
            (-1, &[_, a, _, b, _, c, _, d, ..]) => Self::Custom([a, b, c, d]),
            (-1 | 0, _) => Self::Linear,
            (1..=30, _) => Self::numbered(code as usize - 1, parameters),
            (NO_TWEEN, _) => Self::Hold,
            _ => {
                context.warn(warning!(
                    Malformed,
                    "there is no easing {code}; as in Cocos, a sine is used"
                ));
                Self::InOut(Family::Sine)
            }
        }
    }

    /// Each family has three numbers in a row.
    fn numbered(index: usize, parameters: &[f64]) -> Self {
        let in_out = index % 3 == 2;
        let family = match index / 3 {
            0 => Family::Sine,
            power @ 1..=4 => Family::Power(power + 1),
            5 => Family::Expo,
            6 => Family::Circ,
            7 => {
                let period = parameters.first().copied().filter(|period| period.is_normal());
                Family::Elastic { period: period.unwrap_or(0.3) }
            }
            8 => Family::Back { overshoot: 1.70158 * if in_out { 1.525 } else { 1.0 } },
            _ => Family::Bounce,
        };
        [Self::In, Self::Out, Self::InOut][index % 3](family)
    }

    /// The fraction of the change that is made by progress `p`, from 0 to 1.
    pub fn at(self, p: f64) -> f64 {
        let q = 1.0 - p;
        match self {
            Self::Custom([a, b, c, d]) => {
                q * q * (q * a + 3.0 * p * b) + p * p * (3.0 * q * c + p * d)
            }
            _ if p == 0.0 => 0.0,
            Self::Linear => p,
            Self::Hold => 0.0,
            Self::In(Family::Expo) => Family::Expo.ease_in(p) - 0.001,
            Self::In(family) => family.ease_in(p),
            Self::Out(family) => 1.0 - family.ease_in(q),
            Self::InOut(family) if p < 0.5 => family.ease_in(2.0 * p) / 2.0,
            Self::InOut(family) => 1.0 - family.ease_in(2.0 * q) / 2.0,
        }
    }
}

impl Family {
    fn ease_in(self, p: f64) -> f64 {
        let exponential = || libm::exp2(10.0 * (p - 1.0));
        match self {
            Self::Sine => 1.0 - libm::cos(FRAC_PI_2 * p),
            Self::Power(power) => std::iter::repeat_n(p, power).product(),
            Self::Expo => exponential(),
            Self::Circ => 1.0 - (1.0 - p * p).sqrt(),
            Self::Elastic { period } => exponential() * libm::cos(TAU * (p - 1.0) / period),
            Self::Back { overshoot } => p * p * ((overshoot + 1.0) * p - overshoot),
            Self::Bounce => 1.0 - bounce(1.0 - p),
        }
    }
}

/// A fall and three rebounds, each a quarter as high as the one before.
fn bounce(p: f64) -> f64 {
    let time = 2.75 * p;
    let (apex, height) = match time {
        ..1.0 => (0.0, 0.0),
        ..2.0 => (1.5, 0.75),
        ..2.5 => (2.25, 0.9375),
        _ => (2.625, 0.984375),
    };
    (time - apex) * (time - apex) + height
}
