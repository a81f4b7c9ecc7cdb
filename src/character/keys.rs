//! Reading one clip's baked frames, a bone at a time.

use super::{Baked, Chunk, Segment};
use crate::support::math::Trs;
use crate::{Character, ClipId, Result, Transform};

/// One clip at one time.
pub(crate) struct Keys<'a> {
    frames: [&'a [Chunk]; 2],
    fraction: f64,
    additive: bool,
}

impl<'a> Keys<'a> {
    #[inline(always)]
    pub fn new(character: &'a Baked, clip: u32, segment: Segment) -> Self {
        let (frames, additive) = (character.frames.keys(segment), character.clip(clip).additive);
        Self { frames, fraction: segment.fraction.into(), additive }
    }

    /// A bone's aligned local pose.
    #[inline(always)]
    pub fn pose(&self, character: &Baked, bone: usize) -> Trs {
        let pose = character.channels.raw_pose(bone, self.additive, |number| {
            let (pair, which) = (character.channels.pair_of(number), number as usize % 2);
            let [from, to] = self.frames.map(|frame| pair.read(frame, which));
            from + (to - from) * self.fraction
        });
        pose.normalised()
    }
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
