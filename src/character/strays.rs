//! Nodes that are in a file with a figure and are no part of it, such as cameras.

use glam::DVec3;

use super::{Bone, rest_matrices};

/// A stray is further from the figure than this many times the figure's size.
const MIN_DISTANCE: f64 = 3.0;

/// For each bone, whether it is far from the figure and has nothing to do with it. The figure is
/// the skins' `joints`, or with no skin the bones that are `moving`, with all above and below them.
pub(crate) fn strays(
    bones: &[Bone],
    parents_first: &[usize],
    joints: impl Iterator<Item = usize>,
    moving: impl Iterator<Item = usize>,
) -> Vec<bool> {
    let mut is_part = vec![false; bones.len()];
    joints.for_each(|bone| is_part[bone] = true);
    if !is_part.contains(&true) {
        moving.for_each(|bone| is_part[bone] = true);
    }
    let rest = rest_matrices(bones, parents_first);
    for &bone in parents_first {
        is_part[bone] |= bones[bone].parent.is_some_and(|parent| is_part[parent]);
    }
    for &bone in parents_first.iter().rev() {
        if let Some(parent) = bones[bone].parent {
            is_part[parent] |= is_part[bone];
        }
    }

    let parts = rest.iter().zip(&is_part).filter(|it| *it.1).map(|it| it.0.translation);
    let (low, high) = corners(parts);
    let size = (high - low).max(DVec3::ZERO).length();
    let is_far = |at: DVec3| size > 0.0 && at.distance(at.max(low).min(high)) > size * MIN_DISTANCE;
    rest.iter().map(|bone| is_far(bone.translation)).collect()
}

/// The lowest and highest corners of the bounding box of `points`.
pub(crate) fn corners(points: impl Iterator<Item = DVec3>) -> (DVec3, DVec3) {
    let empty = (DVec3::INFINITY, DVec3::NEG_INFINITY);
    points.fold(empty, |(low, high), at| (low.min(at), high.max(at)))
}
