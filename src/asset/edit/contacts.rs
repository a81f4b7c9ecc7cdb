//! Keeping foot contacts with a clip, and making markers of them.

use crate::asset::analysis::{ClipAnalysis, strikes};
use crate::support::error::ensure;
use crate::{Armature, Clip, Result};

impl Armature {
    /// Finds when each of the [`feet`](Self::feet) is on the ground, and keeps that as the clip's
    /// [`contacts`](Clip::contacts). The clip may travel, have root motion, or be in place.
    ///
    /// # Errors
    /// If the clip is unknown or additive, or the figure has no feet.
    pub fn find_contacts(&mut self, clip: &str) -> Result<()> {
        let index = self.clip_index(clip)?;
        let mut clip = self.clips[index].clone();
        clip.contacts.clear();
        ClipAnalysis::of(self).give_contacts(&mut clip)?;
        self.clips[index] = clip;
        Ok(())
    }

    /// Adds a marker wherever a foot comes down, named `footstep` and the foot's bone, in place of
    /// any of that name. It finds the clip's contacts first if it has none.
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
    /// As for [`find_contacts`](Self::find_contacts).
    pub fn mark_footsteps(&mut self, clip: &str) -> Result<()> {
        let index = self.clip_index(clip)?;
        let mut clip = self.clips[index].clone();
        let study = ClipAnalysis::of(self);
        study.give_contacts(&mut clip)?;
        let is_loop = study.is_loop(&clip);
        for (foot, spans) in clip.contacts.clone() {
            let name = format!("footstep {}", self.bones[foot].name);
            clip.markers.retain(|marker| marker.name != name);
            for time in strikes(&spans, clip.duration, is_loop) {
                clip.insert_marker(name.clone(), time);
            }
        }
        self.clips[index] = clip;
        Ok(())
    }
}

impl ClipAnalysis<'_> {
    /// Finds the clip's contacts if it has none.
    pub(super) fn give_contacts(&self, clip: &mut Clip) -> Result<()> {
        clip.check_absolute("find the contacts of")?;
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
