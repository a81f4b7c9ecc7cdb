use crate::character::KeySide;
use crate::support::error::ensure;
use crate::support::math::{Trs, eased, slerp};
use crate::{Armature, Clip, Interpolation, Result};

impl Armature {
    /// Makes a clip end in the pose that it starts in, so that it loops without a pop.
    ///
    /// The difference between the two poses is eased in over the last `window` seconds, on top of
    /// the clip's own movement, so the figure keeps its speed across the end of the loop. If the
    /// clip travels, call [`extract_root_motion`](Self::extract_root_motion) first.
    ///
    /// # Errors
    /// - `UnknownName` if no clip has that name.
    /// - `InvalidArgument` unless `window` is above 0 and at most the clip's duration.
    /// - `LimitExceeded` if resampling a curve would add more than 2²² keys.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    pub fn close_loop(&mut self, clip: &str, window: f64) -> Result<()> {
        let index = self.clip_index(clip)?;
        let name = clip;
        let clip = &self.clips[index];
        let end = clip.duration;
        ensure!(
            0.0 < window && window <= end * (1.0 + 1e-6) && end - window < end,
            InvalidArgument,
            "cannot close clip \"{name}\" over {window} s: the window must be above 0 and at most {end} s"
        );
        self.clips[index] = self.closed(clip, window)?;
        Ok(())
    }

    /// The clip with new curves for the bones and float channels that do not end as they start.
    pub(super) fn closed(&self, clip: &Clip, window: f64) -> Result<Clip> {
        let end = clip.duration;
        let start = (end - window).max(0.0);
        let fit = self.fits(clip);
        let with_start = |mut breaks: Vec<f64>| {
            if let Err(at) = breaks.binary_search_by(|time| time.total_cmp(&start)) {
                breaks.insert(at, start);
            }
            breaks
        };
        let fraction_at = |time: f64| eased(((time - start) / (end - start)).max(0.0));

        let mut closed = clip.clone();
        for (&bone, track) in &clip.tracks {
            let source = |time, side| clip.sample(&self.bones, bone, time, side);
            let (first, last) = (source(0.0, KeySide::After), source(end, KeySide::Before));
            if first == last && first == source(end, KeySide::After) {
                continue;
            }
            let turn = last.rotation.conjugate() * first.rotation;
            let eased = |time: f64, side| {
                if time == end {
                    return first;
                }
                let (pose, fraction) = (source(time, side), fraction_at(time));
                Trs {
                    translation: pose.translation
                        + (first.translation - last.translation) * fraction,
                    rotation: pose.rotation * slerp(Trs::IDENTITY.rotation, turn, fraction),
                    scale: pose.scale + (first.scale - last.scale) * fraction,
                }
            };
            closed
                .tracks
                .insert(bone, fit(bone).track(&with_start(clip.key_times([track])), eased)?);
        }
        closed.floats = clip.edited_floats(|curve| {
            let (first, last) =
                (curve.sample(0.0, KeySide::After), curve.sample(end, KeySide::Before));
            // A stepped curve is meant to jump, and easing would move it off its values.
            if first == last || curve.interpolation == Interpolation::Step {
                return Ok(curve.clone());
            }
            curve.refitted(&with_start(clip.float_times([curve])), |time, side| match time == end {
                true => first,
                false => curve.sample(time, side) + (first - last) * fraction_at(time),
            })
        })?;
        Ok(closed)
    }
}
