//! Lengthening a cycle whose last frame is not a repeat of its first.

use glam::DVec3;

use crate::character::{KeySide, Motion};
use crate::support::error::error;
use crate::support::math::{Planar, Trs, angle_between, slerp, unit, vector_angle};
use crate::{Armature, Clip, Interpolation, Result};

/// A channel travels if it ends further from its start than this many of its largest steps.
const MIN_TRAVEL_STEPS: f64 = 2.0;

/// Steps that are more radians apart than this are on a curve, and have no useful mean.
const MAX_STRAIGHT_ANGLE: f64 = 0.3;

impl Armature {
    /// Appends one frame to a clip, in the pose that the clip starts in. This is for a cycle that
    /// was exported without a repeat of its first frame. Every existing frame is kept.
    ///
    /// A translation or rotation that progresses through the clip continues for that frame, and
    /// does not return to its start. So does root motion. A frame's length is the median time
    /// between the keys of the curve that has the most keys.
    ///
    /// # Errors
    /// - `UnknownName` if no clip has that name.
    /// - `InvalidArgument` if no curve has two keys to measure the length of a frame from, or that
    ///   length is more than the clip's duration.
    /// - `LimitExceeded` if resampling a curve would add more than 2²² keys.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    pub fn add_closing_frame(&mut self, clip: &str) -> Result<()> {
        let index = self.clip_index(clip)?;
        self.clips[index] = self.with_closing_frame(&self.clips[index])?;
        Ok(())
    }

    pub(super) fn with_closing_frame(&self, clip: &Clip) -> Result<Clip> {
        let name = &clip.name;
        let end = clip.duration;
        let frame = clip.frame_time().filter(|&frame| frame <= end && end + frame > end);
        let frame = frame.ok_or_else(|| {
            error!(InvalidArgument, "clip \"{name}\" has no frames to add one to")
        })?;
        let mut longer = Clip { duration: end + frame, ..clip.clone() };

        let fit = self.fits(clip);
        let start = clip.first_key();
        for (&bone, track) in clip.tracks.iter().filter(|(_, track)| track.moves()) {
            let source = |time, side| clip.sample(&self.bones, bone, time, side);
            let mut breaks = clip.key_times([track]);
            breaks.retain(|&time| time >= start);
            let keys =
                Vec::from_iter(breaks.iter().map(|&time| (time, source(time, KeySide::After))));
            let ends =
                [start, start + frame, end - frame, end].map(|time| source(time, KeySide::After));
            let (last, next) = (ends[3], next_pose(ends, &keys, frame));
            let exact = |time: f64, side| {
                if time <= end {
                    return source(time, side);
                }
                let fraction = (time - end) / (longer.duration - end);
                Trs {
                    rotation: slerp(last.rotation, next.rotation, fraction),
                    ..last.lerp(&next, fraction)
                }
            };
            breaks.push(longer.duration);
            let track = fit(bone).track(&breaks, exact)?;
            longer.tracks.insert(bone, track);
        }
        longer.floats = clip.edited_floats(|curve| {
            let [first, last] = [start, end].map(|time| curve.sample(time, KeySide::After));
            if first == last || curve.interpolation == Interpolation::Step {
                return Ok(curve.clone());
            }
            let mut breaks = clip.float_times([curve]);
            breaks.push(end + frame);
            curve.refitted(&breaks, |time, side| match time <= end {
                true => curve.sample(time, side),
                false => last + (first - last) * (time - end) / frame,
            })
        })?;
        longer.motion = clip.motion.as_ref().map(|motion| extended(motion, end, frame));
        for span in longer.contacts.values_mut().flatten().filter(|span| span.end == end) {
            span.end = end + frame;
        }
        longer.check(&self.bones)?;
        Ok(longer)
    }
}

/// A bone's pose one frame after its last, given its first two frames and its last two.
fn next_pose([first, second, before, last]: [Trs; 4], keys: &[(f64, Trs)], frame: f64) -> Trs {
    let travels = |distance: fn(&Trs, &Trs) -> f64| {
        let steps = keys.windows(2).map(|pair| {
            distance(&pair[0].1, &pair[1].1) * (frame / (pair[1].0 - pair[0].0)).min(1.0)
        });
        distance(&first, &last) > MIN_TRAVEL_STEPS * steps.fold(0.0, f64::max)
    };
    let mut next = first;
    if travels(|a, b| a.translation.distance(b.translation)) {
        let (opening, closing) =
            (second.translation - first.translation, last.translation - before.translation);
        let step = if vector_angle(opening, closing) < MAX_STRAIGHT_ANGLE {
            DVec3::midpoint(opening, closing)
        } else {
            closing
        };
        next.translation = last.translation + step;
    }
    if travels(|a, b| angle_between(a.rotation, b.rotation)) {
        let step = |from: Trs, to: Trs| from.rotation.conjugate() * to.rotation;
        next.rotation = unit(last.rotation * slerp(step(first, second), step(before, last), 0.5));
    }
    next
}

fn extended(motion: &Motion, end: f64, frame: f64) -> Motion {
    if let Some(shift) = motion.steady_shift() {
        let lap = Planar::shift(shift * ((end + frame) / end));
        return Motion::steady(motion.up, motion.pivot, end + frame, lap);
    }
    let step = motion.at(end - frame).until(motion.lap());
    let mut keys = motion.keys().to_vec();
    keys.push((end + frame, motion.lap() * step));
    Motion::new(motion.up, motion.pivot, keys)
}
