//! The neutral poses of two figures, and the rotation and scale from the source's space to the
//! target's.

use std::f64::consts::FRAC_PI_2;

use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3};

use super::neutral::{NeutralPose, Role};
use super::quadruped_ik::QuadrupedIk;
use super::{Body, BoneMap, Retarget};
use crate::Result;
use crate::asset::anatomy::{Humanoid, floor_axis, line, sample_poses};
use crate::character::KeySide;
use crate::support::error::ensure;
use crate::support::math::{quantile, rotation_about, swing};

/// Legs are straight if they reach this fraction of their length.
const STRAIGHT: f64 = 0.97;

/// Travel should scale with leg length, or the feet slide by the difference. So the scale follows
/// the hips' height only to within this fraction of the legs' ratio.
const MAX_SLIDE: f64 = 0.04;

/// Hips that are lower than this fraction of a figure's size say nothing of its height.
const MIN_HIPS_HEIGHT: f64 = 0.1;

pub(super) struct Calibration {
    pub source: NeutralPose,
    pub target: NeutralPose,
    /// From the source's space to the target's.
    pub turn: DQuat,
    pub scale: f64,
    /// Whether both figures' heights are measured from a floor.
    pub has_floor: bool,
}

impl Calibration {
    pub fn new(
        source: &Body<'_>,
        target: &Body<'_>,
        bone_map: &BoneMap,
        settings: &Retarget,
    ) -> Result<Self> {
        let chosen = settings.reference.as_ref().map(|(name, time)| {
            let clip = source.armature.clip(name)?;
            let end = clip.duration;
            ensure!(
                (0.0..=end).contains(time),
                InvalidArgument,
                "the reference pose is at {time} s, but clip \"{name}\" lasts {end} s"
            );
            Ok(source.armature.pose_at(clip, *time, KeySide::After))
        });
        let from = NeutralPose::of(source, Role::Source, chosen.transpose()?);
        let to = NeutralPose::of(target, Role::Target, None);
        let turn = to.frame * from.frame.conjugate();
        let mut calibration = Self { source: from, target: to, turn, scale: 1.0, has_floor: true };
        let (theirs, ours) = (&source.anatomy, &target.anatomy);
        if let Some((theirs, ours)) = theirs.humanoid.as_ref().zip(ours.humanoid.as_ref()) {
            calibration.scale = calibration.scale_of_humanoids([source, target], [theirs, ours]);
        } else if let Some([theirs, ours]) =
            QuadrupedIk::of_both(source, target, calibration.neutrals())
        {
            calibration.scale = ours.height / theirs.height;
        } else {
            calibration.fit_others(source, target, bone_map);
        }
        if !(calibration.scale.is_normal() && calibration.scale > 0.0) {
            calibration.scale = 1.0;
        }
        Ok(calibration)
    }

    /// The source's neutral pose, then the target's.
    pub fn neutrals(&self) -> [&NeutralPose; 2] {
        [&self.source, &self.target]
    }

    /// From a point of the source's clips to one of the target's.
    pub fn linear(&self) -> DMat3 {
        DMat3::from_quat(self.turn) * self.scale
    }

    fn scale_of_humanoids(&self, bodies: [&Body<'_>; 2], humanoids: [&Humanoid; 2]) -> f64 {
        let poses = [&self.source.pose, &self.target.pose];
        let legs = [0, 1].map(|side| humanoids[side].leg_length(poses[side]));
        let [theirs, ours] = [0, 1].map(|side| {
            let humanoid = humanoids[side];
            let pose = poses[side];
            let up = bodies[side].anatomy.up;
            let is_straight = humanoid.ankles_to_thighs(pose).length() > legs[side] * STRAIGHT;
            let is_standing = is_straight && floor_axis(humanoid, pose) == Some(up);
            is_standing.then(|| pose[humanoid.hips()].translation.dot(up.vector()))
        });
        let legs = legs[1] / legs[0];
        let hips = ours.zip(theirs).map_or(legs, |(ours, theirs)| ours / theirs);
        hips.max(legs * (1.0 - MAX_SLIDE)).min(legs * (1.0 + MAX_SLIDE))
    }

    fn fit_others(&mut self, source: &Body<'_>, target: &Body<'_>, bone_map: &BoneMap) {
        let (theirs, ours) = (&source.anatomy, &target.anatomy);
        let from_hips = |(from, to): (usize, usize)| {
            [line(&self.source.pose, [theirs.hips, from]), line(&self.target.pose, [ours.hips, to])]
        };
        let offsets = Vec::from_iter(bone_map.pairs().map(from_hips));

        // The quarter turn that best lines up the two skeletons, as seen from above.
        let righted = swing(theirs.up.vector(), ours.up.vector());
        let agreement = |&[from, to]: &[DVec3; 2]| {
            let [from, to] = [righted * from, to].map(|it| ours.up.ground(it));
            DVec2::new(from.dot(to), from.perp_dot(to))
        };
        let agreement: DVec2 = offsets.iter().map(agreement).sum();
        let bulk: f64 = offsets.iter().map(|[from, to]| from.length() * to.length()).sum();
        let yaw = if agreement.length() > 0.05 * bulk {
            libm::atan2(agreement.y, agreement.x)
        } else {
            0.0
        };
        self.turn =
            rotation_about(ours.up.vector(), libm::round(yaw / FRAC_PI_2) * FRAC_PI_2) * righted;

        let height = |body: &Body<'_>, pose: &[DAffine3]| {
            pose[body.anatomy.hips].translation.dot(body.anatomy.up.vector())
        };
        let above_floor = |body: &Body<'_>, height: f64| {
            (height > body.armature.size() * MIN_HIPS_HEIGHT).then_some(height)
        };
        let our_height = above_floor(target, height(target, &self.target.pose));
        let heights = our_height.zip(above_floor(source, height(source, &self.source.pose)));
        let reach = |side: usize| offsets.iter().map(|pair| pair[side].length()).sum();
        let (ours, theirs) = heights.unwrap_or_else(|| (reach(1), reach(0)));
        self.scale = ours / theirs;
        // A capture rests at the origin, and plays above its floor.
        let in_clips = || {
            above_floor(
                source,
                quantile(sample_poses(source.armature).map(|it| height(source, &it)), 0.5)?,
            )
        };
        self.has_floor = heights.is_some() || our_height.and_then(|_| in_clips()).is_some();
    }
}
