//! Telling which way is up from how a figure stands.

use glam::{DAffine3, DVec3};

use super::humanoid::MAX_STANDING_BEND;
use super::poses::{SAMPLED_POSES, sample_poses};
use super::{Humanoid, Quadruped};
use crate::support::math::vector_angle;
use crate::{Armature, Axis};

/// How far a standing figure's ankles are from the floor at most, in leg lengths.
const MAX_ANKLE_HEIGHT: f64 = 0.45;

/// How high anyone's hips get by jumping, in leg lengths.
const MAX_HIPS_HEIGHT: f64 = 2.5;

/// The axis that a body stands along, if its feet are on the floor that goes with that axis.
pub(in crate::asset) fn floor_axis(humanoid: &Humanoid, pose: &[DAffine3]) -> Option<Axis> {
    let ankles = humanoid.ankles(pose) / humanoid.leg_length(pose);
    axis_along(humanoid.standing_direction(pose)?)
        .filter(|up| ankles.dot(up.vector()).abs() < MAX_ANKLE_HEIGHT)
}

pub(super) fn of_humanoid(armature: &Armature, humanoid: &Humanoid, rest: &[DAffine3]) -> Axis {
    let stated = armature.landmarks.file_up;
    // Any other rest pose may be a frame of a roll, or have every bone along one axis.
    let rest = Some(rest).filter(|rest| humanoid.is_t_or_a(rest) || armature.clips.is_empty());
    let at_rest = rest.and_then(|rest| floor_axis(humanoid, rest));
    if let Some(up) = at_rest.filter(|&up| stated.is_none_or(|stated| stated == up)) {
        return up;
    }
    // Motion capture often rests at the origin or on its back, and stands up only when it plays.
    let poses = Vec::from_iter(sample_poses(armature));
    let votes = Vec::from_iter(poses.iter().filter_map(|pose| floor_axis(humanoid, pose)));
    let has_majority =
        |up: &Axis| 2 * votes.iter().filter(|&vote| vote == up).count() > SAMPLED_POSES;
    let headwards = poses.iter().map(|pose| humanoid.torso(pose) + humanoid.ankles_to_thighs(pose));
    // Nobody captures with x up, so a body that lies along it is only lying down.
    let in_clips = axis_along(headwards.sum()).filter(|&up| up != Axis::X);
    ([Axis::Y, Axis::Z, Axis::X].into_iter().find(has_majority))
        .or(at_rest)
        .or(stated)
        .or_else(|| axis_along(humanoid.standing_direction(rest?)?))
        .or_else(|| in_clips.filter(|&up| is_above_ground(humanoid, &poses, up)))
        .unwrap_or_default()
}

/// Whether the hips stay at a plausible height along `up`. Those of a body that only lies along it
/// need not.
fn is_above_ground(humanoid: &Humanoid, poses: &[Vec<DAffine3>], up: Axis) -> bool {
    let height = |pose: &Vec<DAffine3>| {
        humanoid.between_thighs(pose).dot(up.vector()) / humanoid.leg_length(pose)
    };
    poses.iter().all(|pose| (0.0..MAX_HIPS_HEIGHT).contains(&height(pose)))
}

pub(super) fn of_other(
    armature: &Armature,
    quadruped: Option<&Quadruped>,
    rest: &[DAffine3],
    hips: usize,
) -> Axis {
    let by_legs = || axis_along(quadruped?.up(armature, rest)?);
    // Nobody models with x up, so hips that lie along it are only off to one side.
    let by_hips = || axis_along(rest[hips].translation).filter(|&up| up != Axis::X);
    (armature.landmarks.file_up).or_else(by_legs).or_else(by_hips).unwrap_or_default()
}

fn axis_along(direction: DVec3) -> Option<Axis> {
    let axis = Axis::nearest(direction);
    (direction != DVec3::ZERO && vector_angle(direction, axis.vector()) < MAX_STANDING_BEND)
        .then_some(axis)
}
