//! Keeping foot contacts with a clip, and making markers of them.

use crate::asset::analysis::{ClipAnalysis, foot_strikes};
use crate::support::error::ensure;
use crate::{Armature, Clip, Result};

impl Armature {
    /// Detects when each of the [`feet`](Self::feet) is on the ground, and stores the result as the
    /// clip's [`contacts`](Clip::contacts). The clip may travel, have root motion, or be animated
    /// in place.
    ///
    /// A foot is on the ground while it is both low and slow. Low is within 0.12 leg lengths of the
    /// foot's lowest height, and is not required on stairs. Slow is at most 0.17 leg lengths per
    /// second plus a quarter of the hips' speed. Gaps shorter than 0.12 s are closed, and contacts
    /// shorter than 0.03 s are dropped.
    ///
    /// # Errors
    /// - `UnknownName` if no clip has that name.
    /// - `InvalidArgument` if the clip is additive, or the figure has no feet.
    /// - `LimitExceeded` if analysing the motion needs more work than the loader's limit has left.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    #[doc(alias = "foot contact detection")]
    pub fn find_contacts(&mut self, clip: &str) -> Result<()> {
        let index = self.clip_index(clip)?;
        let mut clip = self.clips[index].clone();
        clip.contacts.clear();
        ClipAnalysis::of(self).ensure_contacts(&mut clip)?;
        self.clips[index] = clip;
        Ok(())
    }

    /// Adds a marker at each time that a foot lands. The marker's name is `footstep`, a space, and
    /// the name of the foot's bone. Existing markers with that name are replaced.
    ///
    /// If the clip has no contacts yet, they are detected first, as
    /// [`find_contacts`](Self::find_contacts) does.
    ///
    /// ```
    /// let mut rider = cavalcade::load("data/rider.glb")?;
    /// rider.mark_footsteps("Walk")?;
    /// let steps = rider.clip("Walk")?.markers().filter(|(name, _)| name.starts_with("footstep "));
    /// assert_eq!(steps.count(), 2);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// - `UnknownName` if no clip has that name.
    /// - `InvalidArgument` if the clip is additive, or the figure has no feet.
    /// - `LimitExceeded` if analysing the motion needs more work than the loader's limit has left.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    #[doc(alias = "footstep events")]
    pub fn mark_footsteps(&mut self, clip: &str) -> Result<()> {
        let index = self.clip_index(clip)?;
        let mut clip = self.clips[index].clone();
        let analysis = ClipAnalysis::of(self);
        analysis.ensure_contacts(&mut clip)?;
        let is_loop = analysis.is_loop(&clip);
        for (foot, spans) in clip.contacts.clone() {
            let name = format!("footstep {}", self.bones[foot].name);
            clip.markers.retain(|marker| marker.name != name);
            for time in foot_strikes(&spans, clip.duration, is_loop) {
                clip.insert_marker(name.clone(), time);
            }
        }
        self.clips[index] = clip;
        Ok(())
    }
}

impl ClipAnalysis<'_> {
    /// Finds the clip's contacts if it has none.
    pub(super) fn ensure_contacts(&self, clip: &mut Clip) -> Result<()> {
        clip.check_not_additive("find the contacts of")?;
        if clip.contacts.is_empty() {
            ensure!(
                !self.anatomy.feet.is_empty(),
                InvalidArgument => NameFeet,
                "{} has no limbs that stand on the floor",
                self.armature.name
            );
            clip.contacts = self.contacts(clip)?;
        }
        Ok(())
    }
}
