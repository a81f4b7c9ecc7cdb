//! Retargeting one armature's clips to another.
//!
//! Everything is worked out in model space, where bones' own axes cancel. Each body has a [neutral
//! pose](neutral). A target bone is rotated from its own neutral pose onto the source's, and then
//! by as much as its source bone has rotated from there.

mod alignment;
mod bone_map;
mod calibration;
mod check;
mod foot_heights;
mod keying;
mod lifts;
mod names;
mod neutral;
mod parent_constraints;
mod quadruped_ik;
mod report;
mod retargeter;
mod settings;
mod t_pose;

use bone_map::BoneMap;
use calibration::Calibration;
pub use report::RetargetReport;
use retargeter::Retargeter;
pub use settings::Retarget;

use crate::asset::anatomy::Anatomy;
use crate::support::error::ensure;
use crate::{Armature, Result};

/// In radians, how far above and below the horizon the toes of a flat foot may be from its ankle.
const FLAT_FOOT_SLOPE: std::ops::Range<f64> = -0.2..1.15;
/// In leg lengths. A figure takes steps if the gap between its ankles varies by more than this.
const MIN_STEP: f64 = 0.3;
/// In leg lengths, the ankle height to assume when neither a pose nor a clip shows it.
const DEFAULT_ANKLE_HEIGHT: f64 = 0.1;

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
    /// Retargets every clip of `source` to this armature, adds the results, and reports which bones
    /// were matched.
    ///
    /// The two rigs may differ in bone names, rest pose, bone axes, units, up axis, proportions and
    /// number of spine bones, and the source may have any rest pose. [Humanoids](Self::is_humanoid)
    /// are matched by body part, and quadrupeds by limb. Other rigs are matched by bone name,
    /// ignoring any common prefix.
    ///
    /// Bones keep their own lengths, travel is scaled to the size of this body, and feet are kept
    /// on the floor. Markers, foot contacts and root motion are transferred too, and float curves
    /// as [`adopt_clips`](Self::adopt_clips) does it. If a clip's name
    /// is already taken, the name of `source` and a `|` are put in front of it.
    ///
    /// # Errors
    /// - `UnknownName` if the rigs have too little in common. Rigs that are matched by name need a
    ///   match for a third of the animated bones, and must not each have an unmatched limb.
    /// - `InvalidArgument` if `source` has no clips or has an additive clip, or a new clip's name
    ///   is taken even with the prefix.
    /// - `InvalidArgument` if a result fails its check against the source at 12 sampled poses: a
    ///   limb is 0.26 radians (15°) or more from the source's direction, or the feet are 0.4 leg
    ///   lengths or more from the floor that the source stood on.
    /// - `LimitExceeded` if retargeting needs more work than the loader's limits for the two
    ///   armatures have left.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    pub fn retarget(&mut self, source: &Armature) -> Result<RetargetReport> {
        self.retarget_with(source, &Retarget::new())
    }

    /// Does what [`retarget`](Self::retarget) does, with the corrections in `settings`.
    ///
    /// # Errors
    /// - `UnknownName` if `settings` names a bone or a clip that does not exist, or the rigs have
    ///   too little in common.
    /// - `InvalidArgument` if the reference time is outside its clip, `source` has no clips or has
    ///   an additive clip, a new clip's name is taken, or a result fails the check that
    ///   [`retarget`](Self::retarget) describes.
    /// - `LimitExceeded` if retargeting needs more work than the loader's limits for the two
    ///   armatures have left.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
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
        let bone_map = BoneMap::find(&mut from, &mut to, settings)?;
        let calibration = Calibration::new(&from, &to, &bone_map, settings)?;
        let retargeter = Retargeter::new(&from, &to, &bone_map, &calibration);

        let mut work = self.work.plus(source.work);
        let mut clips = Vec::new();
        for clip in source.own_clips() {
            clip.check_not_additive("retarget")?;
            let name = match &settings.prefix {
                Some(prefix) => format!("{prefix}|{}", clip.name),
                None => self.free_clip_name(source, &clip.name),
            };
            self.check_clip_name_is_free(&name)?;
            let retargeted = retargeter.clip(clip, name, &mut work);
            let retargeted =
                retargeted.and_then(|it| retargeter.check(clip, &it, settings).map(|()| it));
            clips.push(retargeted.map_err(|e| e.about(format_args!("clip \"{}\"", clip.name)))?);
        }
        let report = RetargetReport::new(&from, &to, &bone_map, &clips, calibration.scale);
        self.add_clips_from(source, clips);
        Ok(report)
    }
}
