//! The joints of a skinning palette, and rotating bones' axes to cancel their inverse bind
//! rotations.

use std::ops::Range;

use glam::{DAffine3, DMat3, DQuat};

use super::floats::{offset_boxes, weight_ranges};
use crate::asset::armature::PaletteLayout;
use crate::character::{Alignment, Extent, Floats};
use crate::support::math::{Invert, max_stretch, to_dvec3, unit};
use crate::{Affine, Armature, Mesh};

/// The fraction of the tolerance by which an inverse bind matrix may differ from a rotation, in any
/// number, and count as one. Exporters leave about a hundredth.
const ROUNDING_FRACTION: f64 = 0.1;
/// An exporter's rounding does not grow with the tolerance.
const MAX_ROUNDING: f64 = 1e-5;
/// The fraction of the tolerance that rounding turned rest poses to `f32` may use, down any chain.
const TURNING_FRACTION: f64 = 0.25;

pub(super) struct Palette {
    /// Each matrix's bone and inverse bind matrix.
    pub joints: Vec<(usize, Affine)>,
    /// Each skin's range of the joints. Equal skins share one.
    pub skins: Vec<Range<usize>>,
    rounding: f64,
    /// No bone with more ancestors than this is turned.
    max_depth: usize,
}

impl Palette {
    pub fn new(armature: &Armature, tolerance: f64) -> Self {
        let PaletteLayout { joints, skins, .. } = PaletteLayout::of(armature);
        Self {
            joints,
            skins,
            rounding: MAX_ROUNDING.min(tolerance * ROUNDING_FRACTION),
            max_depth: (tolerance * TURNING_FRACTION / f64::from(f32::EPSILON)) as usize,
        }
    }

    /// For each bone, the furthest that a vertex which it moves can be from it. Skinning mixes such points, so
    /// the result is no further from any sphere that holds the bones.
    pub fn mesh_reaches(&self, meshes: &[Mesh], extent: &Extent, floats: &Floats) -> Vec<f64> {
        let (stretches, weight_ranges) = (self.stretches(extent), weight_ranges(floats));
        let mut furthest = vec![0.0_f64; extent.bones.len()];
        for mesh in meshes {
            let boxes = offset_boxes(mesh, &weight_ranges);
            for (vertex, influences) in mesh.influences().enumerate() {
                let [low, high] = boxes.get(vertex).copied().unwrap_or_default();
                let center = to_dvec3(mesh.positions()[vertex]) + low.midpoint(high);
                for (joint, _) in influences {
                    let (bone, inverse_bind) = self.joints[joint as usize];
                    let offset = inverse_bind.widen().transform_point3(center);
                    let morphed = low.distance(high) / 2.0 * stretches[joint as usize];
                    let reach = offset.length() * extent.bones[bone].scale + morphed;
                    furthest[bone] = furthest[bone].max(reach);
                }
            }
        }
        furthest
    }

    /// The most that each matrix stretches a mesh, in any clip.
    pub fn stretches(&self, extent: &Extent) -> Vec<f64> {
        let stretch = |&(bone, bind): &(usize, Affine)| {
            extent.bones[bone].scale * max_stretch(bind.widen().matrix3)
        };
        self.joints.iter().map(stretch).collect()
    }

    /// Rotates each bone for which `may_turn` holds by the first of its inverse bind matrices that
    /// is rigid.
    pub fn alignments(
        &self,
        armature: &Armature,
        may_turn: impl Fn(usize) -> bool,
    ) -> Vec<Alignment> {
        let mut depths = vec![0; armature.bones().len()];
        for &bone in armature.parents_first() {
            depths[bone] = armature.bones()[bone].parent.map_or(0, |parent| depths[parent] + 1);
        }
        let mut turns = vec![DQuat::IDENTITY; armature.bones().len()];
        for &(bone, bind) in self.joints.iter().rev() {
            if may_turn(bone) && depths[bone] <= self.max_depth {
                turns[bone] = self.rotation_of(bind.widen().matrix3).unwrap_or(turns[bone]);
            }
        }
        let parent_turn = |parent: Option<usize>| parent.map_or(DQuat::IDENTITY, |it| turns[it]);
        let bones = armature.bones().iter().zip(&turns);
        bones.map(|(bone, &own)| Alignment { own, parent: parent_turn(bone.parent) }).collect()
    }

    /// The rotation that `axes` are, but for rounding.
    fn rotation_of(&self, axes: DMat3) -> Option<DQuat> {
        // A host can turn on glam's assertions, and one of them is that these have unit length.
        if ![axes.x_axis, axes.y_axis, axes.z_axis].iter().all(|axis| axis.is_normalized()) {
            return None;
        }
        let turn = unit(DQuat::from_mat3(&axes));
        DMat3::from_quat(turn).abs_diff_eq(axes, self.rounding).then_some(turn)
    }

    /// Each matrix's bone, and what to multiply the aligned bone by.
    pub fn aligned_joints(&self, alignments: &[Alignment]) -> Vec<(usize, Affine)> {
        let aligned = |&(bone, bind): &(usize, Affine)| {
            let mut left = alignments[bone].to_true_bone() * bind.widen();
            if left.matrix3.abs_diff_eq(DMat3::IDENTITY, 2.0 * self.rounding) {
                // This keeps the skin exactly in place at the bone, wherever the mesh's origin is.
                left = DAffine3::from_translation(left.matrix3.inverse_or_nan() * left.translation);
            }
            (bone, Affine::narrow(&left))
        };
        self.joints.iter().map(aligned).collect()
    }
}
