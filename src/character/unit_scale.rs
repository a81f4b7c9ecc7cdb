//! The scale that an exporter puts above a skeleton to convert its units. Riders do not inherit it.

use super::Bone;
use super::bone::leading_to;
use crate::support::math::Trs;

/// How much the three axes of a uniform scale may differ, as a fraction.
const TOLERANCE: f64 = 1e-3;

/// Within a skeleton, a scale is an artist's unless it is a factor of about ten or more.
const MIN_UNIT_FACTOR: f64 = 9.9;

/// A clip that scales a bone up to this much has brought it to its true size.
const FULL_SIZE: f64 = 0.9;

/// For each bone, the part of its rest scale in model space that only converts units. `joints` are
/// those of the skins, and `largest_key` gives the largest scale that any clip gives a bone.
pub(crate) fn unit_scales(
    bones: &[Bone],
    parents_first: &[usize],
    joints: impl Iterator<Item = usize>,
    largest_key: impl Fn(usize) -> f64,
) -> Vec<f64> {
    let mut is_in_skeleton = vec![false; bones.len()];
    joints.for_each(|bone| is_in_skeleton[bone] = true);
    for &bone in parents_first {
        is_in_skeleton[bone] |= bones[bone].parent.is_some_and(|parent| is_in_skeleton[parent]);
    }
    let skeleton = (0..bones.len()).filter(|&bone| is_in_skeleton[bone]);
    let parents = skeleton.filter_map(|bone| bones[bone].parent);
    let is_above_skeleton = leading_to(bones, parents.filter(|&parent| !is_in_skeleton[parent]));

    let mut branch_sizes = vec![1; bones.len()];
    for &bone in parents_first.iter().rev() {
        if let Some(parent) = bones[bone].parent {
            branch_sizes[parent] += branch_sizes[bone];
        }
    }

    let (mut units, mut scales) = (vec![1.0; bones.len()], vec![1.0; bones.len()]);
    for &bone in parents_first {
        let (parent, axes) = (bones[bone].parent, Trs::from(bones[bone].rest).scale.abs());
        let scale = axes.max_element();
        let is_uniform = axes.min_element() > scale * (1.0 - TOLERANCE);
        // A bone may rest small to be hidden: a prop, or a body that its clips grow to full size.
        let is_prop =
            parent.is_some_and(|it| is_in_skeleton[it]) && 2 * branch_sizes[bone] < bones.len();
        let grown = (scale * MIN_UNIT_FACTOR).min(FULL_SIZE).max(scale * (1.0 + TOLERANCE));
        let is_hidden = || scale < 1.0 && (is_prop || largest_key(bone) > grown);
        let converts =
            (is_above_skeleton[bone] || factor(scale) >= MIN_UNIT_FACTOR) && !is_hidden();
        let [unit_above, scale_above] = parent.map_or([1.0; 2], |it| [units[it], scales[it]]);
        units[bone] = if is_uniform && converts { unit_above * scale } else { unit_above };
        scales[bone] = scale_above * scale;
    }
    // A socket may undo the scale itself, and exporters leave noise in a scale of 1.
    let kept = |(unit, scale): (f64, f64)| {
        let helps = factor(unit) > 1.0 + TOLERANCE && factor(scale / unit) < factor(scale);
        if helps { unit } else { 1.0 }
    };
    units.into_iter().zip(scales).map(kept).collect()
}

/// How many times larger or smaller than 1 a scale is.
fn factor(scale: f64) -> f64 {
    scale.max(scale.recip())
}
