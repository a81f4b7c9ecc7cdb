//! Upper bounds on how far bones reach and how much they scale.

use crate::support::math::DSphere;

/// Bounds that hold for any rotations. A scale in one clip counts for all, to cover any mix.
#[derive(Debug)]
pub(crate) struct Extent {
    pub bones: Vec<BoneExtent>,
    /// The largest [`reach`](Self::reach).
    pub radius: f64,
    /// A bound on every number in a pose, nested armatures included.
    pub magnitude: f64,
    /// The bone that carries the body and turns it, such as the hips. It and its
    /// ancestors are the *trunk*, and all other bones are *limbs*.
    pub hub: Option<usize>,
    /// The largest reach of a bone that is not the hub or beneath it, if there is one.
    pub reach_beside_hub: Option<f64>,
}

/// Where the bones go in model space on one clip, or on one gait.
pub(crate) struct ClipBounds {
    /// Around every bone, at any LOD.
    pub whole: DSphere,
    /// Around each bone, at the LODs that keep it.
    pub bones: Vec<DSphere>,
    /// The hub's, if the bones above it keep their rest rotations and scales.
    pub hub: Option<DSphere>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BoneExtent {
    pub own_shift: f64,
    pub own_scale: f64,
    pub scale: f64,
    pub reach: f64,
    /// The largest reach of this bone and its descendants.
    pub furthest: f64,
    pub on_trunk: bool,
}

/// What playing a clip adds to a reach: it becomes `(reach + shift) · growth`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BoundsPadding {
    pub shift: f64,
    pub growth: f64,
}

impl BoundsPadding {
    pub const NONE: Self = Self { shift: 0.0, growth: 1.0 };

    #[inline]
    pub fn on(self, reach: f64) -> f64 {
        (reach + self.shift) * self.growth
    }

    /// A bound for any weighted mean of the two.
    pub fn or(self, other: Self) -> Self {
        Self { shift: self.shift.max(other.shift), growth: self.growth.max(other.growth) }
    }

    /// A bound for one on top of the other.
    pub fn and(self, other: Self) -> Self {
        Self { shift: self.shift + other.shift, growth: self.growth * other.growth }
    }
}

impl Extent {
    /// The largest scale of a bone, with its ancestors'. Above a root it is 1.
    #[inline]
    pub fn scale_at(&self, bone: Option<usize>) -> f64 {
        bone.map_or(1.0, |bone| self.bones[bone].scale)
    }

    /// The furthest that a bone gets from the origin while translations are at rest.
    #[inline]
    pub fn reach(&self, bone: usize) -> f64 {
        self.bones[bone].reach
    }

    /// The largest local scale of a bone.
    pub fn own_scale(&self, bone: usize) -> f64 {
        self.bones[bone].own_scale
    }
}
