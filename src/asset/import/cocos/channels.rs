//! The six numbers of a Cocos pose, and how they become translations, rotations and scales.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, TAU};

use glam::{DAffine2, DVec2, DVec3};

use crate::support::math::{Trs, rotation_about};

/// Under a parent that is flatter than this, rebasing would lose too much precision.
const MIN_ASPECT: f64 = 1e-2;

/// A pose in the plane. The x axis is turned anticlockwise by `skew.y`, and the y axis clockwise
/// by `skew.x`, so they stay at a right angle while the two cancel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Channels {
    pub position: DVec2,
    pub skew: DVec2,
    pub scale: DVec2,
}

impl Channels {
    pub const IDENTITY: Self = Self { position: DVec2::ZERO, skew: DVec2::ZERO, scale: DVec2::ONE };

    pub fn from_matrix(matrix: DAffine2) -> Self {
        let (x, y) = (matrix.matrix2.x_axis, matrix.matrix2.y_axis);
        Self {
            position: matrix.translation,
            skew: DVec2::new(FRAC_PI_2 - libm::atan2(y.y, y.x), libm::atan2(x.y, x.x)),
            scale: DVec2::new(x.length(), y.length()),
        }
    }

    pub fn matrix(&self) -> DAffine2 {
        let (x, y) =
            (DVec2::from(libm::sincos(self.skew.y)), DVec2::from(libm::sincos(self.skew.x)));
        DAffine2::from_cols(DVec2::new(x.y, x.x) * self.scale.x, y * self.scale.y, self.position)
    }

    pub fn lerp(&self, to: &Self, u: f64) -> Self {
        let mix = |from: DVec2, to: DVec2| from + (to - from) * u;
        Self {
            position: mix(self.position, to.position),
            skew: mix(self.skew, to.skew),
            scale: mix(self.scale, to.scale),
        }
    }

    /// How far the axes are from a right angle. Half a turn is a mirror.
    pub fn shear(&self) -> f64 {
        self.skew.x + self.skew.y
    }

    /// This local pose in model space, by Cocos's rule.
    pub fn under(&self, parent: &Self) -> Self {
        Self {
            position: parent.matrix().transform_point2(self.position),
            skew: parent.skew + self.skew,
            scale: parent.scale * self.scale,
        }
    }

    /// Whether this model pose is too flat to rebase a child on, or was on its way from `earlier`.
    pub fn flattened_since(&self, earlier: &Self) -> bool {
        let upright = libm::cos(self.shear()) * libm::cos(earlier.shear()).signum();
        let even = (MIN_ASPECT..=MIN_ASPECT.recip()).contains(&self.aspect().abs());
        // Both axes may pass through zero, if they do it together.
        let crossed = (self.scale * earlier.scale).min_element() < 0.0;
        let together = self.scale.x * earlier.scale.y == self.scale.y * earlier.scale.x;
        upright < MIN_ASPECT || !even || (crossed && !together)
    }

    /// The local pose whose matrix, multiplied by `parent`'s, is that of [`under`](Self::under).
    ///
    /// The parent's turn and size cancel out, so it may shrink to a point. Only its shear and
    /// aspect are left, and these are kept from flattening, so that the result is finite.
    pub fn rebased(&self, parent: &Self) -> Self {
        let clamp_magnitude =
            |x: f64| x.abs().clamp(MIN_ASPECT / 100.0, 100.0 / MIN_ASPECT).copysign(x);
        let shear = parent.shear();
        let aspect = clamp_magnitude(parent.aspect());
        let upright = clamp_magnitude(libm::cos(shear));
        // An axis that is `skew` from the parent's: its new skew, and the factor on its length.
        let axis = |skew: f64, sideways: f64| {
            let along = libm::cos(shear + skew) / upright;
            let across = libm::sin(skew) * sideways / upright;
            // Linear maps keep half turns, so this is near enough to count the whole ones by.
            let guide = skew * (aspect * upright).signum();
            let skew = guide + libm::remainder(libm::atan2(across, along) - guide, TAU);
            (skew, DVec2::new(along, across).length())
        };
        let ((skew_y, length_x), (skew_x, length_y)) =
            (axis(self.skew.y, aspect.recip()), axis(self.skew.x, aspect));
        let scale = self.scale * DVec2::new(length_x, length_y);
        Self { position: self.position, skew: DVec2::new(skew_x, skew_y), scale }
    }

    /// This pose as one joint, which leaves out any shear.
    pub fn one_joint(&self) -> Trs {
        let scale = self.scale * DVec2::new(1.0, libm::cos(self.shear()));
        joint(self.position, self.skew.y, scale)
    }

    /// This pose as a joint and its child. A shear is a stretch along the diagonals, so the first
    /// turns to those and stretches, and the second turns back. Both are continuous in the
    /// channels.
    pub fn two_joints(&self) -> [Trs; 2] {
        let (sin, cos) = libm::sincos(self.shear() / 2.0);
        let turn = (self.skew.y - self.skew.x) / 2.0;
        [
            joint(self.position, turn + FRAC_PI_4, DVec2::new(cos + sin, cos - sin)),
            joint(DVec2::ZERO, -FRAC_PI_4, self.scale),
        ]
    }

    fn aspect(&self) -> f64 {
        if self.scale.x == self.scale.y { 1.0 } else { self.scale.y / self.scale.x }
    }
}

fn joint(position: DVec2, turn: f64, scale: DVec2) -> Trs {
    let rotation = rotation_about(DVec3::Z, turn);
    Trs { translation: position.extend(0.0), rotation, scale: scale.extend(1.0) }
}
