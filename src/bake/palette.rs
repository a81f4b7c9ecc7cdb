//! The joints of a palette, and turning bones to suit them.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::{DAffine3, DMat3, DQuat};

use crate::character::Alignment;
use crate::math::unit;
use crate::{Affine, Armature};

/// The share of the tolerance by which an inverse bind matrix may differ from a rotation, in any
/// number, and count as one. Exporters leave about a hundredth.
const ROUNDING_SHARE: f64 = 0.1;

pub(super) struct Palette {
    /// Each matrix's bone and inverse bind matrix.
    joints: Vec<(usize, Affine)>,
    /// Each skin's range of the joints. Equal skins share one.
    pub skins: Vec<Range<usize>>,
    rounding: f64,
}

impl Palette {
    /// With no skin, the palette is the bones themselves.
    pub fn new(armature: &Armature, tolerance: f64) -> Self {
        let mut palette =
            Self { joints: Vec::new(), skins: Vec::new(), rounding: tolerance * ROUNDING_SHARE };
        if armature.skins().is_empty() {
            palette.joints.extend((0..armature.bones().len()).map(|bone| (bone, Affine::IDENTITY)));
        }
        let mut placed = BTreeMap::new();
        for skin in armature.skins() {
            let bits = |&(bone, matrix)| (bone, bytemuck::cast::<Affine, [u32; 12]>(matrix));
            let range =
                placed.entry(Vec::from_iter(skin.joints.iter().map(bits))).or_insert_with(|| {
                    palette.joints.extend(&skin.joints);
                    palette.joints.len() - skin.joints.len()..palette.joints.len()
                });
            palette.skins.push(range.clone());
        }
        palette
    }

    /// Turns each bone that `may_turn` by the first of its inverse bind matrices that is rigid.
    pub fn alignments(
        &self,
        armature: &Armature,
        may_turn: impl Fn(usize) -> bool,
    ) -> Vec<Alignment> {
        let mut turns = vec![DQuat::IDENTITY; armature.bones().len()];
        for &(bone, bind) in self.joints.iter().rev().filter(|&&(bone, _)| may_turn(bone)) {
            let axes = bind.widen().matrix3;
            let turn = unit(DQuat::from_mat3(&axes));
            if DMat3::from_quat(turn).abs_diff_eq(axes, self.rounding) {
                turns[bone] = turn;
            }
        }
        let parent_turn = |parent: Option<usize>| parent.map_or(DQuat::IDENTITY, |it| turns[it]);
        let bones = armature.bones().iter().zip(&turns);
        bones.map(|(bone, &own)| Alignment { own, parent: parent_turn(bone.parent) }).collect()
    }

    /// Each matrix's bone, and what to multiply the aligned bone by.
    pub fn aligned_joints(&self, alignments: &[Alignment]) -> Vec<(usize, Affine)> {
        let aligned = |&(bone, bind): &(usize, Affine)| {
            let mut left = alignments[bone].to_true_bone() * bind.widen();
            if left.matrix3.abs_diff_eq(DMat3::IDENTITY, 2.0 * self.rounding) {
                // This keeps the skin exactly in place at the bone, wherever the mesh's origin is.
                left = DAffine3::from_translation(left.matrix3.inverse() * left.translation);
            }
            (bone, Affine::narrow(&left))
        };
        self.joints.iter().map(aligned).collect()
    }
}
