//! The public translation, rotation and scale.

use bytemuck::{Pod, Zeroable};
use glam::DVec3;

use super::{all_finite, rotation_about};

/// A bone's pose in its parent's space: a scale, then a rotation, and then a translation.
///
/// ```
/// use cavalcade::{Affine, Transform};
///
/// let pose = Transform::from_translation([0.0, 1.0, 0.0]).with_scale([2.0; 3]);
/// assert_eq!(Affine::from(pose).transform_point([1.0, 0.0, 0.0]), [2.0, 1.0, 0.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Transform {
    translation: [f32; 3],
    rotation: [f32; 4],
    scale: [f32; 3],
}

impl Transform {
    /// The identity transform.
    pub const IDENTITY: Self = Self::from_translation([0.0; 3]);

    /// Creates a pure translation.
    pub const fn from_translation(translation: [f32; 3]) -> Self {
        Self { translation, rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] }
    }

    /// Sets the rotation to a quaternion, as x, y, z, w. It is normalised where it is used.
    #[must_use]
    pub const fn with_rotation(self, rotation: [f32; 4]) -> Self {
        Self { rotation, ..self }
    }

    /// Sets the rotation to a right-handed turn of `radians` about `axis`, of any non-zero length.
    #[must_use]
    pub fn with_axis_angle(self, axis: [f32; 3], radians: f32) -> Self {
        let axis = DVec3::from(axis.map(f64::from)).normalize_or(DVec3::NAN);
        self.with_rotation(rotation_about(axis, radians.into()).to_array().map(|x| x as f32))
    }

    /// Sets the scale, which may be non-uniform, negative or zero.
    #[must_use]
    pub const fn with_scale(self, scale: [f32; 3]) -> Self {
        Self { scale, ..self }
    }

    /// The translation.
    pub const fn translation(&self) -> [f32; 3] {
        self.translation
    }

    /// The rotation, as a quaternion in the order x, y, z, w.
    pub const fn rotation(&self) -> [f32; 4] {
        self.rotation
    }

    /// The scale along each axis.
    pub const fn scale(&self) -> [f32; 3] {
        self.scale
    }

    #[inline(always)]
    pub(crate) fn is_finite(&self) -> bool {
        all_finite(bytemuck::cast_ref::<_, [f32; 10]>(self))
    }

    /// Whether every number is finite and the quaternion is not zero.
    pub(crate) fn is_valid(&self) -> bool {
        self.is_finite() && self.rotation != [0.0; 4]
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}
