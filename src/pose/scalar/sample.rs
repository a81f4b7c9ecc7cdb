//! Sampling and mixing one bone.

use arrayvec::ArrayVec;
use glam::{DQuat, DVec3};

use crate::character::{Baked, Chunk, Segment};
use crate::playback::{ClipSample, MAX_SAMPLES};
use crate::support::math::{Trs, mixing_sign};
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
    #[inline(always)]
    pub fn new(character: &'a Baked) -> Self {
        Self { character, terms: ArrayVec::new() }
    }

    #[inline]
    pub fn add(&mut self, ClipSample { clip, time, weight }: ClipSample) {
        let segment = self.character.segment(clip, time);
        self.terms.push((Keys::new(self.character, clip, segment), weight));
    }

    #[inline(always)]
    pub fn pose(&self, bone: usize) -> Trs {
        match &self.terms[..] {
            [(only, _)] => only.pose(self.character, bone),
            _ => self.mixed_pose(bone).normalised(),
        }
    }

    /// As [`pose`](Self::pose) on each of `bones`, but with rotations of any length.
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

    #[inline(always)]
    fn mixed_pose(&self, bone: usize) -> Trs {
        let (mut translation, mut scale) = (DVec3::ZERO, DVec3::ZERO);
        let mut rotation = DQuat::from_array([0.0; 4]);
        for &(ref keys, weight) in &self.terms {
            let pose = keys.pose(self.character, bone);
            translation += pose.translation * weight;
            rotation += pose.rotation * (weight * mixing_sign(rotation, pose.rotation));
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
                let (from, to) =
                    (pair.read(self.frames[0], which), pair.read(self.frames[1], which));
                from + (to - from) * self.fraction
            },
        )
    }
}

impl Character {
    /// A clip as it was baked, for hosts that sample it themselves: each frame's time, and each
    /// bone's local pose. Playback lerps between frames and normalises the rotations. A jump is two
    /// frames at one time. Values match the source only to within the rounding of their storage.
    ///
    /// # Errors
    /// If the clip is another character's.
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
