//! Sampling model-space poses from an armature's clips, and measuring between bones in a pose.

use glam::{DAffine3, DVec3};

use crate::Armature;
use crate::character::KeySide;

/// How many poses stand for all of an armature's clips.
pub(super) const SAMPLED_POSES: usize = 96;

/// Poses from all over an armature's clips, away from their ends.
pub(in crate::asset) fn sample_poses(armature: &Armature) -> impl Iterator<Item = Vec<DAffine3>> {
    let clips = Vec::from_iter(armature.clips.iter().filter(|clip| !clip.additive));
    let count = if clips.is_empty() { 0 } else { SAMPLED_POSES };
    (0..count).map(move |index| {
        let place = (index as f64 + 0.5) * clips.len() as f64 / SAMPLED_POSES as f64;
        let clip = clips[place as usize];
        armature.pose_at(clip, place.fract() * clip.duration, KeySide::After)
    })
}

/// From one bone to another.
pub(in crate::asset) fn line(pose: &[DAffine3], [from, to]: [usize; 2]) -> DVec3 {
    pose[to].translation - pose[from].translation
}

pub(super) fn middle(pose: &[DAffine3], [a, b]: [usize; 2]) -> DVec3 {
    pose[a].translation.midpoint(pose[b].translation)
}

/// Along a chain of bones.
pub(in crate::asset) fn length(chain: &[usize], pose: &[DAffine3]) -> f64 {
    chain.windows(2).map(|pair| line(pose, [pair[0], pair[1]]).length()).sum()
}
