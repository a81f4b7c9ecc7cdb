//! Checking a retargeted clip against its source.

use glam::DAffine3;

use super::Retarget;
use super::retargeter::Retargeter;
use crate::asset::anatomy::line;
use crate::character::{KeySide, self_and_ancestors};
use crate::support::error::ensure;
use crate::support::math::{quantile, vector_angle};
use crate::{Clip, Result};

/// How many of a clip's poses are checked.
const SAMPLES: usize = 12;

/// The most radians that a limb may be from the source's.
const MAX_LIMB_ERROR: f64 = 0.26;

/// In leg lengths. A source whose lowest foot is this near to a height of 0 is on the floor.
const ON_THE_FLOOR: f64 = 0.15;

/// In leg lengths, how far the target's lowest foot may then be from its standing height.
const MAX_FLOOR_ERROR: f64 = 0.4;

impl Retargeter<'_> {
    /// Compares a `retargeted` clip with the source's own.
    pub fn check(&self, clip: &Clip, retargeted: &Clip, settings: &Retarget) -> Result<()> {
        if !clip.poses_bones() {
            return Ok(());
        }
        let (source, target) = (self.source, self.target);
        let keys = clip.key_times(clip.tracks.values());
        let times = (0..SAMPLES).map(|sample| keys[(keys.len() - 1) * sample / (SAMPLES - 1)]);
        let poses = |time| {
            [
                source.armature.pose_at(clip, time, KeySide::After),
                target.armature.pose_at(retargeted, time, KeySide::After),
            ]
        };
        let poses = Vec::from_iter(times.map(poses));
        self.check_limbs(&poses)?;
        // A leg that was skipped is meant to stay as it is, so its foot may be off the floor.
        let mut legs = target
            .anatomy
            .feet
            .iter()
            .flat_map(|foot| self_and_ancestors(&target.armature.bones, foot.bone));
        if settings.has_whole_map || legs.any(|bone| self.bone_map.is_skipped(bone)) {
            Ok(())
        } else {
            self.check_floor(&poses)
        }
    }

    fn check_limbs(&self, poses: &[[Vec<DAffine3>; 2]]) -> Result<()> {
        let limbs = self.target.anatomy.humanoid.iter().flat_map(|it| it.limbs());
        for [ours, theirs] in limbs.filter_map(|[bone, _]| self.bone_map.aim(bone)) {
            let miss = |[source, target]: &[Vec<DAffine3>; 2]| {
                vector_angle(self.calibration.turn * line(source, theirs), line(target, ours))
            };
            let miss = quantile(poses.iter().map(miss), 0.75).unwrap_or(0.0);
            ensure!(
                miss < MAX_LIMB_ERROR,
                InvalidArgument => PairBones,
                "\"{}\" of {} ends up {:.0}° from \"{}\", which it was to follow",
                self.target.armature.bones[ours[0]].name,
                self.target.armature.name,
                miss.to_degrees(),
                self.source.armature.bones[theirs[0]].name
            );
        }
        Ok(())
    }

    fn check_floor(&self, poses: &[[Vec<DAffine3>; 2]]) -> Result<()> {
        let (source, target) = (self.source, self.target);
        let feet = Vec::from_iter(
            target
                .anatomy
                .feet
                .iter()
                .filter_map(|foot| Some([self.bone_map.source(foot.bone)?, foot.bone])),
        );
        let lowest = |pose: &[DAffine3], side: usize| {
            let up = [source, target][side].anatomy.up.vector();
            feet.iter()
                .map(|foot| pose[foot[side]].translation.dot(up))
                .fold(f64::INFINITY, f64::min)
        };
        let leg_length = target.anatomy.leg_length;
        let standing = lowest(&self.calibration.target.pose, 1);
        let is_down = |poses: &&[Vec<DAffine3>; 2]| {
            (lowest(&poses[0], 0) * self.calibration.scale).abs() < leg_length * ON_THE_FLOOR
        };
        let down = Vec::from_iter(poses.iter().filter(is_down));
        // A foot that only passes through that height, as in a fall, proves nothing.
        if 2 * down.len() < poses.len() || standing.abs() > leg_length * MAX_FLOOR_ERROR {
            return Ok(());
        }
        let height =
            quantile(down.iter().map(|it| lowest(&it[1], 1) - standing), 0.5).unwrap_or(0.0);
        ensure!(
            height.abs() < leg_length * MAX_FLOOR_ERROR,
            InvalidArgument => PairBones,
            "the feet of {} end up {:.2} {} the floor that {} stands on, with \"{}\" following \"{}\" as the hips",
            target.armature.name,
            height.abs(),
            if height > 0.0 { "above" } else { "below" },
            source.armature.name,
            target.armature.bones[target.anatomy.hips].name,
            source.armature.bones[source.anatomy.hips].name
        );
        Ok(())
    }
}
