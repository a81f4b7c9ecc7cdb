//! Interval arithmetic on poses: a middle, and how far from it the truth can be.

use glam::DAffine3;

use crate::support::math::{DSphere, HALF_TURN_DOT, Trs, max_stretch};

/// Quaternions this far apart may be any rotation apart.
const ANY_TURN: f64 = std::f64::consts::SQRT_2;

/// A set of one bone's local poses.
#[derive(Clone, Copy)]
pub(super) struct PoseInterval {
    pub middle: Trs,
    pub shift: f64,
    /// The distance between unit quaternions, of which a point's chord is at most twice.
    pub turn: f64,
    pub stretch: f64,
}

/// A set of one bone's matrices in model space.
#[derive(Clone, Copy)]
pub(super) struct MatrixInterval {
    middle: DAffine3,
    shift: f64,
    /// How far the difference from the middle can move a unit vector.
    skew: f64,
    /// How long any matrix of the set can make a unit vector.
    scale: f64,
}

impl PoseInterval {
    pub fn exactly(middle: Trs) -> Self {
        Self { middle, shift: 0.0, turn: 0.0, stretch: 0.0 }
    }

    /// Takes in `pose`, and so every lerp between it and the others.
    pub fn include(&mut self, pose: &Trs) {
        let Trs { translation, rotation, scale } = self.middle;
        self.shift = self.shift.max(translation.distance(pose.translation));
        self.turn = self.turn.max((rotation - pose.rotation).length()).min(ANY_TURN);
        self.stretch = self.stretch.max((scale - pose.scale).abs().max_element());
    }

    /// As [`include`](Self::include), for a pose from elsewhere, whose quaternion may have either sign.
    pub fn include_either_sign(&mut self, pose: &Trs) {
        let sign = self.middle.rotation.dot(pose.rotation).signum();
        self.include(&Trs { rotation: pose.rotation * sign, ..*pose });
    }

    /// Every mix of a pose from each, with a weight on `other` within `spread` of `weight`.
    pub fn mixed(&self, other: &Self, weight: f64, spread: f64) -> Self {
        let (from, to) = (self.middle, other.middle);
        let dot = from.rotation.dot(to.rotation).abs().min(1.0);
        let sign_is_sure = dot > self.turn + other.turn + HALF_TURN_DOT;
        let off = self.turn.max(other.turn) + spread * (2.0 - 2.0 * dot).sqrt();
        // Normalising magnifies that by one over the length of the sum, which is least half way.
        let least_length = ((1.0 + dot - self.turn - other.turn) / 2.0).sqrt();
        let scales_apart = (from.scale - to.scale).abs().max_element();
        Self {
            middle: from.mixed(&to, weight),
            shift: self.shift.max(other.shift) + spread * from.translation.distance(to.translation),
            turn: if sign_is_sure { ANY_TURN.min(off / least_length) } else { ANY_TURN },
            stretch: self.stretch.max(other.stretch) + spread * scales_apart,
        }
    }
}

impl MatrixInterval {
    pub const ORIGIN: Self = Self { middle: DAffine3::IDENTITY, shift: 0.0, skew: 0.0, scale: 1.0 };

    pub fn child(&self, local: &PoseInterval) -> Self {
        let middle = self.middle * local.middle.matrix();
        let own_scale = local.middle.scale.abs().max_element();
        let own_skew = (2.0 * local.turn).min(2.0) * own_scale + local.stretch;
        let scale = self.scale * (own_scale + local.stretch);
        let skew = self.skew * own_scale + self.scale * own_skew;
        let lever = local.middle.translation.length();
        Self {
            middle,
            shift: self.shift + self.skew * lever + self.scale * local.shift,
            skew: skew.min(scale + max_stretch(middle.matrix3)),
            scale,
        }
    }

    /// Where a ball in the bone's own space can be.
    pub fn carry(&self, DSphere { center, radius }: DSphere) -> DSphere {
        let radius = self.shift + self.skew * center.length() + self.scale * radius;
        DSphere { center: self.middle.transform_point3(center), radius }
    }

    /// Where the bone's origin can be.
    pub fn sphere(&self) -> DSphere {
        DSphere { center: self.middle.translation, radius: self.shift }
    }
}
