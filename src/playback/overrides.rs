//! The host's own changes to a bone.

use super::check_weight;
use crate::character::{Baked, BoundsPadding};
use crate::support::error::ensure;
use crate::support::math::Trs;
use crate::support::wire::crowd as record;
use crate::{Result, Transform};

/// A change to one bone's local pose. It applies after all layers and before the hierarchy is
/// resolved, so children and riders follow. See [`set_override`](crate::Crowd::set_override).
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Override {
    kind: Kind,
    transform: Transform,
    weight: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Pose,
    Rotation,
    Offset,
}

impl Override {
    /// Replaces the bone's translation, rotation and scale.
    pub fn pose(pose: Transform) -> Self {
        Self { kind: Kind::Pose, transform: pose, weight: 1.0 }
    }

    /// Replaces only the bone's rotation, with a quaternion given as x, y, z, w.
    pub fn rotation(rotation: [f32; 4]) -> Self {
        Self { kind: Kind::Rotation, ..Self::pose(Transform::IDENTITY.with_rotation(rotation)) }
    }

    /// Adds to the animated pose. The translation is in the parent's space, the rotation is in the
    /// bone's own space, and the scale is a factor.
    pub fn offset(offset: Transform) -> Self {
        Self { kind: Kind::Offset, ..Self::pose(offset) }
    }

    /// Sets the override's weight, from 0 to 1. The default is 1.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// The pose or the offset. For a [`rotation`](Self::rotation), the other parts are identity.
    #[inline]
    pub fn get_transform(&self) -> Transform {
        self.transform
    }

    /// The override's [`weight`](Self::weight).
    pub fn get_weight(&self) -> f64 {
        self.weight
    }

    /// Whether the override is an [`offset`](Self::offset), which adds to the animated pose.
    #[inline]
    pub fn is_offset(&self) -> bool {
        self.kind == Kind::Offset
    }

    /// Whether the override replaces only the [`rotation`](Self::rotation).
    pub fn is_rotation(&self) -> bool {
        self.kind == Kind::Rotation
    }

    #[inline(always)]
    pub(crate) fn check(&self) -> Result<()> {
        let transform = &self.transform;
        ensure!(
            (transform.is_finite() & self.is_nearly_unit()) || transform.is_valid(),
            InvalidArgument,
            "the override is not finite, or has a zero quaternion: {transform:?}"
        );
        check_weight(self.weight)
    }

    /// Normalises the quaternion if it is too far from unit length to be squared in `f32`.
    #[inline(always)]
    pub(crate) fn normalised(&self) -> Self {
        let mut normalised = *self;
        if !self.is_nearly_unit() {
            normalised.transform = Trs::from(self.transform).narrow();
        }
        normalised
    }

    #[inline(always)]
    fn is_nearly_unit(&self) -> bool {
        let squared_length: f32 = self.transform.rotation().iter().map(|x| x * x).sum();
        (0.25..4.0).contains(&squared_length)
    }

    pub(crate) fn to_record(self, bone: u32) -> record::Override {
        let kind = match self.kind {
            Kind::Pose => record::OverrideKind::Pose,
            Kind::Rotation => record::OverrideKind::Rotation,
            Kind::Offset => record::OverrideKind::Offset,
        };
        let transform = bytemuck::cast(self.transform);
        record::Override { bone, kind, transform, weight: self.weight }
    }

    pub(crate) fn from_record(record: &record::Override) -> Result<Self> {
        let kind = match record.kind {
            record::OverrideKind::Pose => Kind::Pose,
            record::OverrideKind::Rotation => Kind::Rotation,
            record::OverrideKind::Offset => Kind::Offset,
        };
        let change =
            Self { kind, transform: bytemuck::cast(record.transform), weight: record.weight };
        change.check().map(|()| change.normalised())
    }

    /// Its strength in the translation, the rotation and the scale.
    #[inline]
    pub(crate) fn weights(&self) -> [f64; 3] {
        let beyond_rotation = if self.kind == Kind::Rotation { 0.0 } else { self.weight };
        [beyond_rotation, self.weight, beyond_rotation]
    }

    pub(crate) fn apply(&self, pose: Trs) -> Trs {
        let given = Trs::from(self.transform);
        match self.kind {
            Kind::Pose => pose.mixed(&given, self.weight),
            Kind::Rotation => pose.mixed(&Trs { rotation: given.rotation, ..pose }, self.weight),
            Kind::Offset => pose.plus(&Trs::IDENTITY.mixed(&given, self.weight)),
        }
    }

    /// What this can add to the character's reach.
    pub(crate) fn padding(&self, character: &Baked, bone: usize) -> BoundsPadding {
        let (given, extent) = (Trs::from(self.transform), &character.extent);
        let scale = given.scale.abs().max_element();
        let growth = match self.kind {
            Kind::Pose => scale / extent.own_scale(bone),
            Kind::Rotation | Kind::Offset => scale,
        };
        let above = extent.scale_at(character.bones[bone].parent);
        // A pose takes the place of the bone's own translation, which the reach already counts.
        let replaced = match self.kind {
            Kind::Pose => Trs::from(character.bones[bone].rest).translation.length(),
            Kind::Rotation | Kind::Offset => 0.0,
        };
        let shift = (given.translation.length() - replaced).max(0.0) * above;
        BoundsPadding { shift, growth: growth.max(1.0) }
    }
}
