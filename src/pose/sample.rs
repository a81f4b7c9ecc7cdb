//! Sampling one bone, and multiplying out a chain of bones, in scalar `f64`.

use arrayvec::ArrayVec;
use glam::{DAffine3, DQuat, DVec3};

use crate::character::{Alignment, Baked, Chunk, Segment, self_and_ancestors};
use crate::playback::{ClipSample, MAX_SAMPLES};
use crate::support::math::{Trs, mixing_sign, unit};
use crate::{Character, ClipId, Result, Transform};

/// A mix whose frames have been found, ready to pose any bone.
pub(super) struct Sampler<'a> {
    character: &'a Baked,
    terms: ArrayVec<(Keys<'a>, f64), MAX_SAMPLES>,
}

/// One clip at one time.
pub(super) struct Keys<'a> {
    frames: [&'a [Chunk]; 2],
    fraction: f64,
    additive: bool,
}

impl<'a> Sampler<'a> {
    /// Returning the sampler would copy it.
    #[inline(always)]
    pub fn with<T>(character: &'a Baked, mix: &[ClipSample], read: impl FnOnce(&Self) -> T) -> T {
        let mut sampler = Self { character, terms: ArrayVec::new() };
        for &ClipSample { clip, time, weight } in mix {
            sampler.terms.push((Keys::new(character, clip, character.segment(clip, time)), weight));
        }
        read(&sampler)
    }

    /// A bone's aligned local pose, whose rotation may have any length.
    #[inline(always)]
    pub fn raw_pose(&self, bone: usize) -> Trs {
        match &self.terms[..] {
            [(only, _)] => only.raw_pose(self.character, bone),
            _ => self.mixed_pose(bone),
        }
    }

    /// The same for each of `bones`.
    #[inline(always)]
    pub fn each_pose(&self, bones: impl Iterator<Item = usize>, mut each: impl FnMut(usize, &Trs)) {
        if let [(only, _)] = &self.terms[..] {
            for bone in bones {
                each(bone, &only.raw_pose(self.character, bone));
            }
        } else {
            for bone in bones {
                each(bone, &self.mixed_pose(bone));
            }
        }
    }

    /// As in the kernel, rotations are scaled to the first one's length, which saves normalising it.
    #[inline(always)]
    fn mixed_pose(&self, bone: usize) -> Trs {
        let [(keys, weight), others @ ..] = &self.terms[..] else { return Trs::IDENTITY };
        let first = keys.raw_pose(self.character, bone);
        let squared_length = first.rotation.length_squared();
        let (mut translation, mut scale) = (first.translation * *weight, first.scale * *weight);
        let mut rotation = first.rotation * *weight;
        for &(ref keys, weight) in others {
            let pose = keys.raw_pose(self.character, bone);
            let gain = (squared_length / pose.rotation.length_squared()).sqrt() * weight;
            translation += pose.translation * weight;
            rotation += pose.rotation * (gain * mixing_sign(rotation, pose.rotation));
            scale += pose.scale * weight;
        }
        Trs { translation, rotation, scale }
    }
}

impl<'a> Keys<'a> {
    #[inline(always)]
    pub fn new(character: &'a Baked, clip: u32, segment: Segment) -> Self {
        let (frames, additive) = (character.frames.keys(segment), character.clip(clip).additive);
        Self { frames, fraction: segment.fraction.into(), additive }
    }

    #[inline(always)]
    pub fn pose(&self, character: &Baked, bone: usize) -> Trs {
        self.raw_pose(character, bone).normalised()
    }

    #[inline(always)]
    fn raw_pose(&self, character: &Baked, bone: usize) -> Trs {
        character.channels.raw_pose(
            bone,
            self.additive,
            #[inline(always)]
            |number| {
                let (pair, which) = (character.channels.pair_of(number), number as usize % 2);
                let from = pair.read(self.frames[0], which);
                let to = pair.read(self.frames[1], which);
                from + (to - from) * self.fraction
            },
        )
    }
}

/// A bone in model space with the axes that baking gave it, in a mix with nothing over it.
pub(crate) fn aligned_bone(character: &Baked, mix: &[ClipSample], bone: usize) -> DAffine3 {
    let (mut chain, alignments) = (Chain::aligned(), &character.channels.alignments);
    let bones = self_and_ancestors(&character.bones, bone);
    Sampler::with(character, mix, |it| {
        it.each_pose(bones, |bone, local| chain.prepend(local, &alignments[bone]))
    });
    chain.matrix()
}

/// The same, in the rest pose.
pub(super) fn aligned_bone_at_rest(character: &Baked, bone: usize) -> DAffine3 {
    aligned_bone(character, &[ClipSample::at_rest(character)], bone)
}

impl Character {
    /// A clip's baked frames, for hosts that sample clips themselves. Each is a time in seconds and
    /// every bone's local pose. Playback interpolates linearly and normalises the rotations. A jump
    /// is two frames at one time. Values match the source to within the rounding of their storage.
    pub fn baked_frames(
        &self,
        clip: ClipId,
    ) -> Result<impl Iterator<Item = (f64, Vec<Transform>)>> {
        let baked = &*self.0;
        let timeline = &baked.clips[clip.index_in(baked)?].timeline;
        Ok(baked.frames.each(timeline).map(move |(time, segment)| {
            let mut keys = Keys::new(baked, clip.index, segment);
            // A lerp all the way to a frame could round away from it.
            keys.frames = [keys.frames[segment.fraction as usize]; 2];
            let alignments = baked.channels.alignments.iter().enumerate();
            let pose = alignments
                .map(|(bone, it)| it.restore(&keys.pose(baked, bone), keys.additive).narrow());
            (time, pose.collect())
        }))
    }
}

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

    /// Multiplies by a parent's aligned local pose, whose rotation may have any length but zero.
    #[inline(always)]
    pub fn prepend(&mut self, parent: &Trs, alignment: &Alignment) {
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
