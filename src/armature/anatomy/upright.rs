//! Telling which way is up from how a figure stands.

use glam::{DAffine3, DVec3};

use super::Humanoid;
use crate::armature::Side;
use crate::math::spread;
use crate::{Armature, Axis};

/// How many poses stand for all of an armature's clips.
const GLIMPSES: usize = 96;

/// How far from straight a standing body may be, in radians.
const STOOP: f64 = 0.6;

/// How far a standing figure's ankles are from the floor at most, in legs.
const ANKLE_HEIGHT: f64 = 0.45;

/// Poses from all over an armature's clips, away from their ends.
pub(in crate::armature) fn glimpses(armature: &Armature) -> impl Iterator<Item = Vec<DAffine3>> {
    let clips = Vec::from_iter(armature.clips.iter().filter(|clip| !clip.additive));
    let count = if clips.is_empty() { 0 } else { GLIMPSES };
    (0..count).map(move |glimpse| {
        let place = (glimpse as f64 + 0.5) * clips.len() as f64 / GLIMPSES as f64;
        let clip = clips[place as usize];
        armature.pose_at(clip, place.fract() * clip.duration, Side::After)
    })
}

/// The direction from the feet to the shoulders, if the body is stretched out as it is to stand.
pub(in crate::armature) fn stands(humanoid: &Humanoid, pose: &[DAffine3]) -> Option<DVec3> {
    let (torso, stilts) = (humanoid.torso(pose), humanoid.stilts(pose));
    let is_straight = stilts.length() > 0.7 * humanoid.leg_length(pose);
    (torso + stilts).try_normalize().filter(|_| is_straight && spread(torso, stilts) < STOOP)
}

/// The axis that a body stands along, if its feet are on the floor that goes with that axis.
pub(in crate::armature) fn floor_axis(humanoid: &Humanoid, pose: &[DAffine3]) -> Option<Axis> {
    let ankles = humanoid.ankles(pose) / humanoid.leg_length(pose);
    axis_along(stands(humanoid, pose)?).filter(|up| ankles.dot(up.vector()).abs() < ANKLE_HEIGHT)
}

pub(super) fn find_up(
    armature: &Armature,
    humanoid: Option<&Humanoid>,
    rest: &[DAffine3],
    hips: usize,
) -> Axis {
    let stated = armature.landmarks.files_up;
    let Some(humanoid) = humanoid else {
        // Nobody models with x up, so hips that lie along it are only off to one side.
        let by_hips = || axis_along(rest[hips].translation).filter(|&up| up != Axis::X);
        return stated.or_else(by_hips).unwrap_or_default();
    };
    let on_the_floor = |pose: &[DAffine3]| floor_axis(humanoid, pose);
    // Motion capture often rests at the origin or on its back, and stands up only when it plays.
    let in_clips = || {
        let votes = Vec::from_iter(glimpses(armature).filter_map(|pose| on_the_floor(&pose)));
        let has_most = |up: &Axis| 2 * votes.iter().filter(|&vote| vote == up).count() > GLIMPSES;
        [Axis::Y, Axis::Z, Axis::X].into_iter().find(has_most)
    };
    (on_the_floor(rest).filter(|&up| stated.is_none_or(|stated| stated == up)))
        .or_else(in_clips)
        .or_else(|| on_the_floor(rest))
        .or(stated)
        .or_else(|| axis_along(stands(humanoid, rest)?))
        .unwrap_or_default()
}

fn axis_along(direction: DVec3) -> Option<Axis> {
    let axis = Axis::nearest(direction);
    (direction != DVec3::ZERO && spread(direction, axis.vector()) < STOOP).then_some(axis)
}
