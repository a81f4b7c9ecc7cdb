//! Bones with their axes turned to those of the skin.
//!
//! A palette matrix is a bone times its inverse bind matrix, which is nearly always a rotation and
//! a translation. Baking turns each bone's axes by that rotation, and its children back again, in
//! the keys themselves. All that is left to do in a frame is the translation: 9 multiplications in
//! place of 36, out of 93 for the whole bone.
//!
//! The turns are linear and keep angles, so aligned poses sample, mix and layer just as true ones
//! do. Whatever leaves the crate as a bone is first restored.

use glam::{DAffine3, DQuat};

use crate::support::math::Trs;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Alignment {
    /// The aligned bone is the true one times this.
    pub own: DQuat,
    pub parent: DQuat,
}

impl Alignment {
    /// A local pose, or an `additive` difference, between the aligned bones. Its scale is still
    /// along the true axes, so only bones whose clips scale them evenly are ever turned.
    #[inline]
    pub fn align(&self, local: &Trs, additive: bool) -> Trs {
        let above = if additive { self.own } else { self.parent };
        Trs {
            translation: self.parent.conjugate() * local.translation,
            rotation: above.conjugate() * local.rotation * self.own,
            scale: local.scale,
        }
    }

    /// Undoes [`align`](Self::align).
    #[inline]
    pub fn restore(&self, aligned: &Trs, additive: bool) -> Trs {
        Self { own: self.own.conjugate(), parent: self.parent.conjugate() }.align(aligned, additive)
    }

    /// The true bone is the aligned one times this.
    #[inline]
    pub fn to_true_bone(self) -> DAffine3 {
        DAffine3::from_quat(self.own.conjugate())
    }

    #[inline(always)]
    pub fn is_turned(&self) -> bool {
        self.own != DQuat::IDENTITY
    }
}
