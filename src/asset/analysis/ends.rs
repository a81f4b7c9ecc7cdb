//! Where a clip's motion really starts, and whether the clip ends in the pose that it starts in.

use std::ops::Range;

use super::ClipAnalysis;
use super::features::{FeatureExtractor, HipsHeight, INVISIBLE_DISTANCE, ROUNDING_DISTANCE};
use crate::Clip;

/// Keys that are further apart than this many seconds are poses, and not frames.
const MAX_FRAME_TIME: f64 = 0.11;

impl ClipAnalysis<'_> {
    /// The seconds in which a clip really plays. Before them may come a wait for its first key, a
    /// first frame that is only held, or a T-pose that a converter put in front of a capture.
    pub fn active_range(&self, clip: &Clip) -> Range<f64> {
        let (start, end) = (clip.first_key(), clip.duration);
        let frame = clip.frame_time().filter(|&it| it < MAX_FRAME_TIME && start + 4.0 * it < end);
        let Some(frame) = frame else { return start..end };
        let times =
            [0.0, 1.0, 2.0, 3.0].map(|frames| clip.snapped_to_key(start + frames * frame, frame));

        let poses = times.map(|time| self.pose(clip, time));
        let is_still = |from: usize, tolerance: f64| {
            let mut pairs = poses[from].iter().zip(&poses[from + 1]);
            pairs.all(|(a, &b)| a.abs_diff_eq(b, tolerance * self.anatomy.leg_length))
        };
        let is_held =
            is_still(0, ROUNDING_DISTANCE / 10.0) && !is_still(1, ROUNDING_DISTANCE * 10.0);

        let extractor = FeatureExtractor::new(self, clip, HipsHeight::PartOfPose);
        let [first, second, third, fourth] = poses.each_ref().map(|pose| extractor.of(pose));
        let first_step = first.distance(&second);
        let usual = second.distance(&third).max(third.distance(&fourth));
        let is_added = first_step > INVISIBLE_DISTANCE.max(6.0 * usual)
            && first.distance(&extractor.at(end)) > first_step / 2.0;
        if is_held || is_added { times[1]..end } else { start..end }
    }

    /// Whether the clip ends in the pose that it starts in.
    pub fn is_loop(&self, clip: &Clip) -> bool {
        let extractor = FeatureExtractor::new(self, clip, HipsHeight::PartOfTravel);
        extractor.at(0.0).distance(&extractor.at(clip.duration)) < INVISIBLE_DISTANCE
    }
}
