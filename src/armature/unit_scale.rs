//! The scale that an exporter puts above a skeleton to convert its units. Riders do not inherit it.

use glam::DVec3;

use super::{Armature, Bone, lineage};
use crate::math::Trs;

/// How much the three axes of a uniform scale may differ, as a fraction.
const UNIFORM: f64 = 1e-3;

/// Within a skeleton, a scale is an artist's unless it is a factor of about ten or more.
const MIN_UNIT_FACTOR: f64 = 9.9;

/// For each bone, the part of its rest scale in model space that only converts units. `joints` are
/// those of the skins, and `is_animated` says whether any clip changes a bone's scale.
pub(crate) fn unit_scales(
    bones: &[Bone],
    parents_first: &[usize],
    joints: impl Iterator<Item = usize>,
    is_animated: impl Fn(usize) -> bool,
) -> Vec<f64> {
    let mut is_joint = vec![false; bones.len()];
    joints.for_each(|bone| is_joint[bone] = true);
    let mut is_in_skeleton = is_joint.clone();
    let mut is_above_skeleton = vec![false; bones.len()];
    for &bone in parents_first {
        let has_joint_above = bones[bone].parent.is_some_and(|parent| is_in_skeleton[parent]);
        is_in_skeleton[bone] |= has_joint_above;
        if is_joint[bone] && !has_joint_above {
            for above in lineage(bones, bone).skip(1) {
                if std::mem::replace(&mut is_above_skeleton[above], true) {
                    break;
                }
            }
        }
    }

    let (mut units, mut scales) = (vec![1.0; bones.len()], vec![1.0; bones.len()]);
    for &bone in parents_first {
        let (parent, axes) = (bones[bone].parent, Trs::from(bones[bone].rest).scale.abs());
        let scale = axes.max_element();
        let is_uniform = axes.min_element() > scale * (1.0 - UNIFORM);
        // A bone that clips scale up from next to nothing is being hidden and shown.
        let is_hidden =
            scale < 1.0 && parent.is_some_and(|it| !is_above_skeleton[it]) && is_animated(bone);
        let converts = is_above_skeleton[bone] || factor(scale) >= MIN_UNIT_FACTOR && !is_hidden;
        let [unit_above, scale_above] = parent.map_or([1.0; 2], |it| [units[it], scales[it]]);
        units[bone] = if is_uniform && converts { unit_above * scale } else { unit_above };
        scales[bone] = scale_above * scale;
    }
    // A socket may undo the scale itself, and exporters leave noise in a scale of 1.
    let kept = |(unit, scale): (f64, f64)| {
        let helps = factor(unit) > 1.0 + UNIFORM && factor(scale / unit) < factor(scale);
        if helps { unit } else { 1.0 }
    };
    units.into_iter().zip(scales).map(kept).collect()
}

/// How many times larger or smaller than 1 a scale is.
fn factor(scale: f64) -> f64 {
    scale.max(scale.recip())
}

impl Armature {
    pub(crate) fn unit_scales(&self) -> Vec<f64> {
        let joints = self.skins.iter().flat_map(|skin| &skin.joints).map(|&(bone, _)| bone);
        let is_animated = |bone: usize| {
            let rest = Trs::from(self.bones[bone].rest).scale;
            let mut keys =
                self.clips.iter().filter_map(|clip| clip.scale(bone)).flat_map(|it| it.hull());
            keys.any(|key| DVec3::from(key).distance(rest) > rest.length() * UNIFORM)
        };
        unit_scales(&self.bones, &self.parents_first, joints, is_animated)
    }
}
