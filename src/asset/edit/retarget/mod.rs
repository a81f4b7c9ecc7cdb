//! Fitting one armature's clips to another.
//!
//! Everything is worked out in model space, where bones' own axes cancel. Each body has a
//! [neutral pose](neutral). A target bone is turned from its own onto the source's, and then by as much
//! as its source bone has turned from there.

mod alignment;
mod carriers;
mod check;
mod keying;
mod lifts;
mod links;
mod names;
mod neutral;
mod performer;
mod quadruped_ik;
mod report;
mod settings;
mod soles;
mod stance;
mod t_pose;

use links::Links;
use performer::Retargeter;
pub use report::RetargetReport;
pub use settings::Retarget;
use stance::Stance;

use crate::asset::anatomy::Anatomy;
use crate::support::error::ensure;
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
    /// spine bones, and the source may rest in any pose. [Humanoids](Self::is_humanoid) are matched
    /// part by part, animals on four legs limb by limb, and other rigs by name, whatever its prefix.
    /// Bones keep their own lengths, travel is scaled to the body's size, and feet are kept on the
    /// floor. Markers, contacts and root motion come along. A clip whose name is taken gets its
    /// armature's name in front.
    ///
    /// # Errors
    /// If `source` has no clips or an additive one, the rigs have too little in common, or a new
    /// clip's name is taken even so. Each result is checked, and it is an error if a limb did not
    /// follow, or the body is off the floor that the source stood on.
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
        let links = Links::find(&mut from, &mut to, settings)?;
        let stance = Stance::new(&from, &to, &links, settings)?;
        let performer = Retargeter::new(&from, &to, &links, &stance);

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
            let fitted = fitted.and_then(|it| performer.check(clip, &it, settings).map(|()| it));
            clips.push(fitted.map_err(|e| e.about(format_args!("clip \"{}\"", clip.name)))?);
        }
        let report = RetargetReport::new(&from, &to, &links, &clips, stance.scale);
        self.take_clips_of(source, clips);
        Ok(report)
    }
}
