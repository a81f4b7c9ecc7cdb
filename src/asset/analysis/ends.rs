//! Where a clip's motion really starts, and whether the clip ends in the pose that it starts in.

use std::ops::Range;

use super::ClipAnalysis;
use super::shape::{Height, NOTHING, SLIGHT, Shaper};
use crate::Clip;

/// Keys that are further apart than this many seconds are poses, and not frames.
const POSES_APART: f64 = 0.11;

impl ClipAnalysis<'_> {
    /// The seconds in which a clip really plays. Before them may come a wait for its first key, a
    /// first frame that is only held, or a T-pose that a converter put in front of a capture.
    pub fn action(&self, clip: &Clip) -> Range<f64> {
        let (start, end) = (clip.first_key(), clip.duration);
        let frame = clip.frame_time().filter(|&it| it < POSES_APART && start + 4.0 * it < end);
        let Some(frame) = frame else { return start..end };
        let times = [0.0, 1.0, 2.0, 3.0].map(|frames| clip.on_a_key(start + frames * frame, frame));

        let poses = times.map(|time| self.pose(clip, time));
        let is_still = |from: usize, tolerance: f64| {
            let mut pairs = poses[from].iter().zip(&poses[from + 1]);
            pairs.all(|(a, &b)| a.abs_diff_eq(b, tolerance * self.anatomy.leg_length))
        };
        let is_held = is_still(0, NOTHING / 10.0) && !is_still(1, NOTHING * 10.0);

        let shaper = Shaper::new(self, clip, Height::Counts);
        let [first, second, third, fourth] = poses.each_ref().map(|pose| shaper.of(pose));
        let leap = first.distance(&second);
        let usual = second.distance(&third).max(third.distance(&fourth));
        let is_added =
            leap > SLIGHT.max(6.0 * usual) && first.distance(&shaper.at(end)) > leap / 2.0;
        if is_held || is_added { times[1]..end } else { start..end }
    }

    /// Whether the clip ends in the pose that it starts in.
    pub fn is_loop(&self, clip: &Clip) -> bool {
        let shaper = Shaper::new(self, clip, Height::IsTravel);
        shaper.at(0.0).distance(&shaper.at(clip.duration)) < SLIGHT
    }
}
