//! Fitting one armature's clips to another.
//!
//! Everything is worked out in model space, where bones' own axes cancel. A target bone is turned
//! from rest onto the source's reference pose, and then by as much as its source bone has turned
//! from that pose.

mod alignment;
mod lifts;
mod links;
mod performer;
mod report;
mod settings;
mod soles;
mod stance;

use links::Links;
use performer::Performer;
pub use report::RetargetReport;
pub use settings::Retarget;

use crate::armature::anatomy::Anatomy;
use crate::error::ensure;
use crate::{Armature, Result};

/// One of the two armatures.
struct Body<'a> {
    armature: &'a Armature,
    anatomy: Anatomy,
}

impl<'a> Body<'a> {
    fn of(armature: &'a Armature) -> Self {
        Self { armature, anatomy: Anatomy::of(armature) }
    }
}

impl Armature {
    /// Adds every clip of `source`, fitted to this armature, and says what matched what.
    ///
    /// The two may differ in names, rest pose, bone axes, units, up axis, proportions and number of
    /// spine bones. [Humanoids](Self::is_humanoid) are matched part by part, and other rigs by
    /// name, whatever its prefix. Bones keep their own lengths, travel is scaled to the body's
    /// size, and a humanoid's feet are kept on the floor. Markers, contacts and root
    /// motion come along. A clip whose name is taken gets its armature's name in front.
    ///
    /// # Errors
    /// If `source` has no clips or an additive one, the rigs have too little in common, or a new
    /// clip's name is taken even so.
    pub fn retarget(&mut self, source: &Armature) -> Result<RetargetReport> {
        self.retarget_with(source, &Retarget::new())
    }

    /// [`retarget`](Self::retarget), with corrections.
    ///
    /// # Errors
    /// As for `retarget`, or if `settings` names a bone, a clip or a time that does not exist.
    pub fn retarget_with(
        &mut self,
        source: &Armature,
        settings: &Retarget,
    ) -> Result<RetargetReport> {
        ensure!(
            !source.clips.is_empty(),
            InvalidArgument,
            "{} has no clips to retarget",
            source.name
        );
        let (mut from, mut to) = (Body::of(source), Body::of(self));
        let links = Links::find(&from, &to, settings)?;
        links.reconcile(&mut from, &mut to);
        let performer = Performer::new(&from, &to, &links, settings)?;

        let mut work = self.work.plus(source.work);
        let mut clips = Vec::new();
        for clip in &source.clips {
            clip.check_absolute("retarget")?;
            let name = match &settings.prefix {
                Some(prefix) => format!("{prefix}|{}", clip.name),
                None => self.free_clip_name(source, &clip.name),
            };
            self.check_clip_name_is_free(&name)?;
            let fitted = performer.clip(clip, name, &mut work);
            clips.push(fitted.map_err(|e| e.about(format_args!("clip \"{}\"", clip.name)))?);
        }
        let report = RetargetReport::new(&from, &to, &links, &clips, performer.scale());
        self.take_clips_of(source, clips);
        Ok(report)
    }
}
