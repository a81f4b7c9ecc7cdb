//! Multiplying out a chain of bones, from its tip up.

use glam::{DAffine3, DQuat, DVec3};

use crate::character::Alignment;
use crate::math::Trs;

/// The product so far. Nearly all bones scale evenly, if at all, and those multiply as quaternions
/// for less than half the work of matrices.
pub(super) struct Chain {
    /// Its scale is the same along every axis.
    outer: Trs,
    /// The bones from the last uneven scale down, if there was one.
    inner: Option<DAffine3>,
}

impl Chain {
    /// A chain that ends in the true bone with this alignment.
    #[inline(always)]
    pub fn to(tip: &Alignment) -> Self {
        Self { outer: Trs { rotation: tip.own.conjugate(), ..Trs::IDENTITY }, inner: None }
    }

    /// Puts an aligned local pose on top.
    #[inline(always)]
    pub fn hang_on(&mut self, parent: &Trs, alignment: &Alignment) {
        let Trs { translation, rotation, scale } = *parent;
        if scale.x != scale.y || scale.x != scale.z {
            let along_true_axes = alignment.to_true_bone()
                * DAffine3::from_scale(scale)
                * DAffine3::from_quat(alignment.own);
            self.inner = Some(along_true_axes * self.matrix());
            self.outer = Trs { scale: DVec3::ONE, ..*parent };
            return;
        }
        self.outer = Trs {
            translation: translation + rotated(rotation, self.outer.translation * scale.x),
            rotation: rotation * self.outer.rotation,
            scale: self.outer.scale * scale.x,
        };
    }

    #[inline]
    pub fn matrix(&self) -> DAffine3 {
        let outer = self.outer.matrix();
        self.inner.map_or(outer, |inner| outer * inner)
    }
}

#[inline(always)]
fn rotated(unit: DQuat, point: DVec3) -> DVec3 {
    let swing = unit.xyz().cross(point) * 2.0;
    point + swing * unit.w + unit.xyz().cross(swing)
}

/// A rotation as it looks through the mirrors in `scale`.
pub(super) fn mirrored(rotation: DQuat, scale: DVec3) -> DQuat {
    let [x, y, z] = scale.to_array().map(|factor| if factor < 0.0 { -1.0 } else { 1.0 });
    DQuat::from_xyzw(rotation.x * y * z, rotation.y * z * x, rotation.z * x * y, rotation.w)
}
