use crate::asset::armature::Track;
use crate::character::KeySide;
use crate::support::error::ensure;
use crate::support::math::{Trs, slerp};
use crate::{Armature, Clip, Result};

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
        let closed = self.closing_tracks(clip, window)?;
        self.clips[index].tracks.extend(closed);
        Ok(())
    }

    /// New curves for the bones that do not end as they start.
    pub(super) fn closing_tracks(&self, clip: &Clip, window: f64) -> Result<Vec<(usize, Track)>> {
        let end = clip.duration;
        let start = (end - window).max(0.0);
        let fit = self.fits(clip);

        let mut closed = Vec::new();
        for (&bone, track) in &clip.tracks {
            let source = |time, side| clip.sample(&self.bones, bone, time, side);
            let (first, last) = (source(0.0, KeySide::After), source(end, KeySide::Before));
            if first == last && first == source(end, KeySide::After) {
                continue;
            }
            let mut breaks = clip.key_times([track]);
            if let Err(at) = breaks.binary_search_by(|time| time.total_cmp(&start)) {
                breaks.insert(at, start);
            }
            let turn = last.rotation.conjugate() * first.rotation;
            let eased = |time: f64, side| {
                if time == end {
                    return first;
                }
                let u = ((time - start) / (end - start)).max(0.0);
                let pose = source(time, side);
                let fraction = u * u * (3.0 - 2.0 * u);
                Trs {
                    translation: pose.translation
                        + (first.translation - last.translation) * fraction,
                    rotation: pose.rotation * slerp(Trs::IDENTITY.rotation, turn, fraction),
                    scale: pose.scale + (first.scale - last.scale) * fraction,
                }
            };
            closed.push((bone, fit(bone).track(&breaks, eased)?));
        }
        Ok(closed)
    }
}
