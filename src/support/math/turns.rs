//! Rotations from directions and axes, and angles from rotations.

use std::f64::consts::TAU;

use glam::{DMat3, DQuat, DVec2, DVec3};

use super::trs::towards;
use super::{Axis, rotation_about, unit};

/// The rotation nearest to a bone's axes, whatever their lengths.
pub(crate) fn orientation(axes: DMat3) -> DQuat {
    let x = axes.x_axis.normalize_or(DVec3::X);
    let y = axes.y_axis.reject_from_normalized(x).normalize_or(x.any_orthonormal_vector());
    unit(DQuat::from_mat3(&DMat3::from_cols(x, y, x.cross(y))))
}

/// How far `rotation` turns about `up`. Nearly upside down, as in a roll, that has no meaning.
pub(crate) fn twist(rotation: DQuat, up: Axis) -> Option<f64> {
    let half = DVec2::new(rotation.w, rotation.xyz().dot(up.vector()));
    (half.length() > 0.5).then(|| libm::remainder(2.0 * libm::atan2(half.y, half.x), TAU))
}

/// The angle between two directions of any length.
pub(crate) fn vector_angle(a: DVec3, b: DVec3) -> f64 {
    libm::atan2(a.cross(b).length(), a.dot(b))
}

/// The shortest rotation from one direction to another, or the identity if either is zero.
pub(crate) fn swing(from: DVec3, to: DVec3) -> DQuat {
    let (Some(from), Some(to)) = (from.try_normalize(), to.try_normalize()) else {
        return DQuat::IDENTITY;
    };
    let axis = from.cross(to).normalize_or(from.any_orthonormal_vector());
    rotation_about(axis, vector_angle(from, to))
}

/// The rotation about `axis` alone that brings `from` nearest to `to`.
pub(crate) fn roll(axis: DVec3, from: DVec3, to: DVec3) -> DQuat {
    let Some(axis) = axis.try_normalize() else { return DQuat::IDENTITY };
    let [from, to] = [from, to].map(|it| it.reject_from_normalized(axis));
    rotation_about(axis, libm::atan2(from.cross(to).dot(axis), from.dot(to)))
}

/// `vector` at the same length, without the coordinates that are under the fraction `slight` of it.
pub(crate) fn snapped(vector: DVec3, slight: f64) -> DVec3 {
    let length = vector.length();
    let is_slight = vector.abs().cmplt(DVec3::splat(length * slight));
    DVec3::select(is_slight, DVec3::ZERO, vector).normalize_or_zero() * length
}

/// A change of space that rotations can be carried through, even if it mirrors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Basis {
    rotation: DQuat,
}

impl Basis {
    pub fn of(axes: DMat3) -> Self {
        // A mirror is a rotation and a negation, and negation leaves rotations as they are.
        let mirrors = axes.determinant() < 0.0;
        Self { rotation: orientation(if mirrors { -axes } else { axes }) }
    }

    pub fn rotation(self) -> DQuat {
        self.rotation
    }

    pub fn inverse(self) -> Self {
        Self { rotation: self.rotation.conjugate() }
    }

    /// An axis of rotation in this basis, as seen from outside it. A mirror negates it.
    pub fn turn(self, axis: DVec3) -> DVec3 {
        self.rotation * axis
    }

    /// The rotation that takes `earlier` to this.
    pub fn since(self, earlier: Self) -> DQuat {
        self.rotation * earlier.rotation.conjugate()
    }

    /// `axes · q · axes⁻¹`. It is linear in `q`, so it suits a curve's tangents too.
    pub fn carry(self, q: DQuat) -> DQuat {
        self.rotation * q * self.rotation.conjugate()
    }
}

/// The mean of some rotations that lie near each other.
pub(crate) fn mean_rotation(rotations: impl Iterator<Item = DQuat>) -> DQuat {
    let zero = DQuat::IDENTITY * 0.0;
    unit(rotations.fold(zero, |sum, it| sum + towards(sum, it)))
}
