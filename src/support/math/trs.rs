//! A bone's local pose in `f64`, and the quaternion arithmetic on it.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::Transform;

/// Unit quaternions whose dot product is smaller than this count as half a turn apart. It is more
/// than the rounding of 16-bit keys.
pub(crate) const HALF_TURN_DOT: f64 = 1e-4;

/// A [`Transform`] in `f64`, whose rotation is of unit length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Trs {
    pub translation: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
}

impl Trs {
    pub const IDENTITY: Self =
        Self { translation: DVec3::ZERO, rotation: DQuat::IDENTITY, scale: DVec3::ONE };

    /// The pose that numbers straight from the keys stand for.
    #[inline(always)]
    pub fn normalised(&self) -> Self {
        Self { rotation: unit(self.rotation), ..*self }
    }

    #[inline]
    pub fn matrix(&self) -> DAffine3 {
        let turn = DMat3::from_quat(self.rotation);
        let (x, y, z) = self.scale.into();
        DAffine3::from_cols(turn.x_axis * x, turn.y_axis * y, turn.z_axis * z, self.translation)
    }

    /// The pose a fraction `u` of the way to `to`, as between two keys: lerp and nlerp.
    #[inline]
    pub fn lerp(&self, to: &Self, u: f64) -> Self {
        self.lerp_with_rotation(to, u, nlerp(self.rotation, to.rotation, u))
    }

    /// This pose with `weight` of `other` mixed in, by the kernel's rule.
    #[inline]
    pub fn mixed(&self, other: &Self, weight: f64) -> Self {
        self.lerp_with_rotation(other, weight, mix(self.rotation, other.rotation, weight))
    }

    #[inline]
    fn lerp_with_rotation(&self, to: &Self, u: f64, rotation: DQuat) -> Self {
        Self {
            translation: self.translation + (to.translation - self.translation) * u,
            rotation,
            scale: self.scale + (to.scale - self.scale) * u,
        }
    }

    /// This pose with `delta` on top. Its rotation acts in the bone's own space.
    #[inline]
    pub fn plus(&self, delta: &Self) -> Self {
        Self {
            translation: self.translation + delta.translation,
            rotation: self.rotation * delta.rotation,
            scale: self.scale * delta.scale,
        }
    }

    pub fn narrow(&self) -> Transform {
        Transform::from_translation(self.translation.as_vec3().into())
            .with_rotation(self.rotation.to_array().map(|x| x as f32))
            .with_scale(self.scale.as_vec3().into())
    }
}

impl From<Transform> for Trs {
    fn from(transform: Transform) -> Self {
        Self {
            translation: transform.translation().map(f64::from).into(),
            rotation: unit(DQuat::from_array(transform.rotation().map(f64::from))),
            scale: transform.scale().map(f64::from).into(),
        }
    }
}

/// `q` at unit length. A cubic curve can pass through zero, which counts as no rotation.
#[inline]
pub(crate) fn unit(q: DQuat) -> DQuat {
    let length = q.length();
    if length == 0.0 { DQuat::IDENTITY } else { q * length.recip() }
}

/// The sign with which `q` joins a mix, so as to turn it the short way from `guide`. At half a turn
/// `q` keeps its own, or rounding would send the kernel one way and a bone query the other.
#[inline(always)]
pub(crate) fn mixing_sign(guide: DQuat, q: DQuat) -> f64 {
    let dot = guide.dot(q);
    let threshold = guide.length_squared() * (HALF_TURN_DOT * HALF_TURN_DOT) * q.length_squared();
    if dot * dot.abs() < -threshold { -1.0 } else { 1.0 }
}

/// `q` with `weight` of `other` mixed in, by its [`mixing_sign`].
#[inline]
pub(crate) fn mix(q: DQuat, other: DQuat, weight: f64) -> DQuat {
    unit(q * (1.0 - weight) + other * (weight * mixing_sign(q, other)))
}

/// Of the two quaternions for the rotation `q`, the one nearer to `guide`.
#[inline]
pub(super) fn towards(guide: DQuat, q: DQuat) -> DQuat {
    if guide.dot(q) < 0.0 { -q } else { q }
}

/// The angle of the shortest turn from one unit quaternion to another.
#[inline]
pub(crate) fn angle_between(a: DQuat, b: DQuat) -> f64 {
    // The chord keeps its precision at small angles, where the dot product has none left.
    4.0 * libm::asin((towards(a, b) - a).length() / 2.0)
}

#[inline]
pub(crate) fn nlerp(a: DQuat, b: DQuat, u: f64) -> DQuat {
    unit(a + (towards(a, b) - a) * u)
}

#[inline]
pub(crate) fn slerp(a: DQuat, b: DQuat, u: f64) -> DQuat {
    let arc = angle_between(a, b) / 2.0;
    if arc < 1e-4 {
        return nlerp(a, b, u);
    }
    unit(a * libm::sin((1.0 - u) * arc) + towards(a, b) * libm::sin(u * arc))
}
