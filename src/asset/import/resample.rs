//! Keying a whole armature from an exact function of time, for formats whose own rules of
//! interpolation or composition are not ours.
//!
//! All bones share one timeline, as they will once baked, and are interpolated as the kernel does
//! it, so that baking has nothing to add. The error is measured in model space, where it shows.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::DAffine3;

use super::budget::Budget;
use crate::asset::armature::{Track, subdivide};
use crate::character::KeySide;
use crate::support::error::ensure;
use crate::support::math::Trs;
use crate::{Armature, Bone, Clip, Curve, Interpolation, Result, Transform};

/// How far a bone's origin may be off, as a fraction of the figure's reach from its own origin.
const POSITION_TOLERANCE: f64 = 4e-5;

/// How far the tip of an axis may be off, as a fraction of its bone's longest.
const AXIS_TOLERANCE: f64 = 5e-4;

/// Hundreds of turns between two keys fit in this many frames. What does not is noise, and is
/// refused before it has used up a limit that was meant for a whole file.
const MAX_FRAMES_PER_BREAK: usize = 1 << 13;

/// `source` and its clips on other `bones`, whose local poses `convert` gives from those of its
/// own.
pub(super) fn restated(
    source: &Armature,
    bones: Vec<Bone>,
    convert: impl Fn(&dyn Fn(usize) -> Trs) -> Vec<Trs>,
    budget: &mut Budget,
) -> Result<Armature> {
    let mut armature = Armature::new(source.name(), bones)?;
    armature.floats.clone_from(&source.floats);
    for clip in source.clips() {
        if !clip.poses_bones() {
            armature.add_clip(clip.clone())?;
            continue;
        }
        let pose = |time, side| convert(&|bone| clip.sample(source.bones(), bone, time, side));
        let breaks = clip.key_times(clip.tracks.values());
        let tracks = tracks(&armature, &breaks, pose, budget)?;
        let floats = clip.floats.clone();
        armature.add_clip(Clip { tracks, floats, ..Clip::new(&clip.name, clip.duration) })?;
    }
    Ok(armature)
}

/// Tracks that follow `pose`, which gives every bone's local pose and is smooth between `breaks`.
pub(super) fn tracks(
    armature: &Armature,
    breaks: &[f64],
    pose: impl Fn(f64, KeySide) -> Vec<Trs>,
    budget: &mut Budget,
) -> Result<BTreeMap<usize, Track>> {
    let bones = armature.bones();
    budget.covers_resampled_keys(bones.len().saturating_mul(breaks.len()))?;
    let model = |pose: &[Trs]| armature.model_pose(|bone| pose[bone]);
    let origins = breaks.iter().flat_map(|&time| model(&pose(time, KeySide::After)));
    let reach = origins.map(|bone| bone.translation.length()).fold(0.0, f64::max);

    let fits = |from: &Vec<Trs>, to: &Vec<Trs>, u, truth: &Vec<Trs>| {
        let keyed = armature.model_pose(|bone| from[bone].lerp(&to[bone], u));
        !keyed.iter().zip(&model(truth)).any(|(keyed, truth)| misses(keyed, truth, reach))
    };
    let mut times = Vec::new();
    let mut columns = vec![Vec::new(); bones.len()];
    subdivide(breaks, &pose, fits, |time, pose| {
        let is_within_limit = times.len() / breaks.len() < MAX_FRAMES_PER_BREAK;
        ensure!(
            is_within_limit,
            LimitExceeded,
            "the curves swing too fast to be keyed, at {time:.3} s"
        );
        budget.spend_resampled_keys(pose.len())?;
        times.push(time);
        columns.iter_mut().zip(pose).for_each(|(column, bone)| column.push(bone.narrow()));
        Ok(())
    })?;

    let times = Arc::from(times);
    let tracks = columns.into_iter().zip(bones).map(|(keys, bone)| Track {
        translation: channel(&times, &keys, &bone.rest, Transform::translation),
        rotation: channel(&times, &keys, &bone.rest, Transform::rotation),
        scale: channel(&times, &keys, &bone.rest, Transform::scale),
    });
    Ok(tracks.enumerate().filter(|(_, track)| *track != Track::default()).collect())
}

/// NaN does not count as a miss: no halving would cure it, and the clip's own check reports it.
fn misses(keyed: &DAffine3, truth: &DAffine3, reach: f64) -> bool {
    let longest_axis = |matrix: glam::DMat3| {
        (0..3).map(|axis| matrix.col(axis).length_squared()).fold(0.0, f64::max).sqrt()
    };
    let reach = reach.max(truth.translation.length());
    keyed.translation.distance(truth.translation) > POSITION_TOLERANCE * reach
        || longest_axis(keyed.matrix3 - truth.matrix3)
            > AXIS_TOLERANCE * longest_axis(truth.matrix3)
}

/// One channel of `keys` as a curve, unless it stays at `rest`.
fn channel<const N: usize>(
    times: &Arc<[f64]>,
    keys: &[Transform],
    rest: &Transform,
    value: fn(&Transform) -> [f32; N],
) -> Option<Curve<N>> {
    let moves = keys.iter().any(|key| value(key) != value(rest));
    moves.then(|| Curve::shortest(Interpolation::Nlerp, times, keys.iter().map(value).collect()))
}
