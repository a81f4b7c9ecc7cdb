//! The channels of a character's bones: where their values are stored, and in which axes.

use glam::{DAffine3, DQuat, DVec4};

use super::Pair;
use crate::support::math::Trs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Property {
    Translation,
    Rotation,
    Scale,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Channel {
    pub bone: u32,
    pub property: Property,
}

/// The numbers of one bone's three channels.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BoneChannels {
    pub translation: u32,
    pub rotation: u32,
    pub scale: u32,
}

/// Every channel has a number and four floats. Keyed channels come first, ordered from the coarsest
/// LOD to the finest, so that both a frame and a LOD are a prefix of the numbers.
#[derive(Debug)]
pub(crate) struct Channels {
    /// What each keyed channel is. The last is repeated if need be, to make whole pairs.
    pub keyed: Vec<Channel>,
    pub pairs: Vec<Pair>,
    pub of_bone: Vec<BoneChannels>,
    /// Every channel's rest value, by number.
    pub rest: Vec<[f32; 4]>,
    /// By bone. Every value, keyed or at rest, is between bones that are rotated by these.
    pub alignments: Vec<Alignment>,
}

impl Property {
    /// The value in the pose that changes nothing.
    #[inline]
    pub fn identity(self) -> [f32; 4] {
        self.of(&Trs::IDENTITY).as_vec4().into()
    }

    #[inline]
    pub fn of(self, pose: &Trs) -> DVec4 {
        match self {
            Self::Translation => pose.translation.extend(0.0),
            Self::Rotation => pose.rotation.into(),
            Self::Scale => pose.scale.extend(0.0),
        }
    }
}

impl Channels {
    /// Lays out a frame, with rotations in 16 bits or in 32.
    pub fn pack(&mut self, narrow: bool) {
        self.pairs.clear();
        for channels in self.keyed.chunks(2) {
            let narrow = narrow && channels.iter().all(|it| it.property == Property::Rotation);
            self.pairs.push(Pair { first_chunk: self.frame_chunks() as u32, narrow });
        }
    }

    pub fn frame_chunks(&self) -> usize {
        self.pairs.last().map_or(0, |pair| pair.end() as usize)
    }

    #[inline]
    pub fn pair_of(&self, number: u32) -> Pair {
        self.pairs[number as usize / 2]
    }

    #[inline]
    pub fn is_keyed(&self, number: u32) -> bool {
        (number as usize) < self.keyed.len()
    }

    /// Whether a bone's scale is ever other than 1.
    pub fn scales(&self, bone: usize) -> bool {
        let number = self.of_bone[bone].scale;
        self.is_keyed(number) || self.rest[number as usize][..3] != [1.0; 3]
    }

    /// A bone's aligned pose as playback gives it, from the values of its keyed channels. Its
    /// rotation has yet to be normalised.
    #[inline(always)]
    pub fn raw_pose(&self, bone: usize, additive: bool, keyed: impl Fn(u32) -> DVec4) -> Trs {
        let BoneChannels { translation, rotation, scale } = self.of_bone[bone];
        let translation = self.value(translation, Property::Translation, additive, &keyed);
        Trs {
            translation: translation.truncate(),
            rotation: DQuat::from_vec4(self.value(rotation, Property::Rotation, additive, &keyed)),
            scale: self.value(scale, Property::Scale, additive, &keyed).truncate(),
        }
    }

    #[inline(always)]
    fn value(
        &self,
        number: u32,
        property: Property,
        additive: bool,
        keyed: &impl Fn(u32) -> DVec4,
    ) -> DVec4 {
        match self.is_keyed(number) {
            true => keyed(number),
            false if additive => property.of(&Trs::IDENTITY),
            false => self.rest[number as usize].map(f64::from).into(),
        }
    }
}

impl BoneChannels {
    pub fn number_mut(&mut self, property: Property) -> &mut u32 {
        match property {
            Property::Translation => &mut self.translation,
            Property::Rotation => &mut self.rotation,
            Property::Scale => &mut self.scale,
        }
    }

    #[inline(always)]
    pub fn each(self) -> [(u32, Property); 3] {
        [
            (self.translation, Property::Translation),
            (self.rotation, Property::Rotation),
            (self.scale, Property::Scale),
        ]
    }
}

/// The rotation that baking applies to a bone's axes, to match those of the skin.
///
/// A palette matrix is a bone times its inverse bind matrix, which is nearly always a rotation and
/// a translation. Baking folds that rotation into the keys, so a frame only applies the
/// translation: 9 multiplications in place of 36, out of 93 for the whole bone.
///
/// Aligned poses are sampled, mixed and layered just as true poses are. Every bone that leaves the
/// crate is restored to its true axes first.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Alignment {
    /// The aligned bone is the true one times this.
    pub own: DQuat,
    pub parent: DQuat,
}

impl Alignment {
    /// A local pose, or an `additive` difference, between the aligned bones. Its scale is still
    /// along the true axes, so baking only rotates bones whose clips scale them uniformly.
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
    pub fn is_rotated(&self) -> bool {
        self.own != DQuat::IDENTITY
    }
}
