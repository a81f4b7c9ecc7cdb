//! Multiplying out a chain of bones, from its tip up.

use glam::{DAffine3, DQuat, DVec3};

use crate::character::Alignment;
use crate::support::math::{Trs, unit};

/// The product so far. Nearly all bones scale evenly, if at all, and those multiply as quaternions
/// for less than half the work of matrices, and with no square root.
pub(super) struct Chain {
    translation: DVec3,
    rotation: DQuat,
    squared_length: f64,
    scale: f64,
    /// The bones from the last uneven scale down, if there was one.
    inner: Option<DAffine3>,
}

impl Chain {
    /// A chain that ends in the true bone with this alignment.
    #[inline(always)]
    pub fn to(tip: &Alignment) -> Self {
        Self::from_rotation(tip.own.conjugate(), None)
    }

    /// A chain that ends in an aligned bone.
    #[inline(always)]
    pub fn aligned() -> Self {
        Self::from_rotation(DQuat::IDENTITY, None)
    }

    #[inline(always)]
    fn from_rotation(unit: DQuat, inner: Option<DAffine3>) -> Self {
        Self { translation: DVec3::ZERO, rotation: unit, squared_length: 1.0, scale: 1.0, inner }
    }

    /// Puts an aligned local pose on top. Its rotation may have any length but zero.
    #[inline(always)]
    pub fn hang_on(&mut self, parent: &Trs, alignment: &Alignment) {
        let Trs { translation, rotation, mut scale } = *parent;
        if scale.x != scale.y || scale.x != scale.z {
            let along_true_axes = alignment.to_true_bone()
                * DAffine3::from_scale(scale)
                * DAffine3::from_quat(alignment.own);
            *self = Self::from_rotation(DQuat::IDENTITY, Some(along_true_axes * self.matrix()));
            scale = DVec3::ONE;
        }
        let (axis, squared_length) = (rotation.xyz(), rotation.length_squared());
        let below = self.translation * scale.x;
        let swing = axis.cross(below);
        self.translation = (translation + below)
            + (swing * rotation.w + axis.cross(swing)) * (2.0 / squared_length);
        self.rotation = rotation * self.rotation;
        self.scale *= scale.x;
        self.squared_length *= squared_length;
        if !(1e-200..1e200).contains(&self.squared_length) {
            self.rotation = unit(self.rotation);
            self.squared_length = 1.0;
        }
    }

    #[inline(always)]
    pub fn matrix(&self) -> DAffine3 {
        let (rotation, scale) = (unit(self.rotation), DVec3::splat(self.scale));
        let outer = Trs { translation: self.translation, rotation, scale }.matrix();
        self.inner.map_or(outer, |inner| outer * inner)
    }
}

/// A rotation as it looks through the mirrors in `scale`.
pub(super) fn mirrored(rotation: DQuat, scale: DVec3) -> DQuat {
    let [x, y, z] = scale.to_array().map(|factor| if factor < 0.0 { -1.0 } else { 1.0 });
    DQuat::from_xyzw(rotation.x * y * z, rotation.y * z * x, rotation.z * x * y, rotation.w)
}
