//! A stand-in model that shows the bones themselves.

use cavalcade::Bone;
use glam::{Affine3A, Mat3, Vec3};

use super::Bounds;
use super::model::{Joint, Mesh, Model, Vertex};

const IVORY: Vec3 = Vec3::new(0.85, 0.78, 0.62);
const CRIMSON: Vec3 = Vec3::new(0.55, 0.03, 0.03);

/// The corners of two octahedra, each as +X, +Y, -X, -Y, +Z and -Z.
#[rustfmt::skip]
const STICK: [[f32; 3]; 6] =
    [[1.0, 0.0, 0.15], [0.0, 1.0, 0.15], [-1.0, 0.0, 0.15], [0.0, -1.0, 0.15], [0.0, 0.0, 1.0], [0.0; 3]];
/// Longer along +X, so that a bone with no children still shows how it turns.
#[rustfmt::skip]
const KNOB: [[f32; 3]; 6] =
    [[2.0, 0.0, 0.0], [0.0, 1.0, 0.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0], [0.0, 0.0, -1.0]];

impl Model {
    /// A knob on each bone, and a stick from its parent. Helper bones, which an importer added and
    /// the file does not have, are passed over.
    pub fn of_bones(bones: &[Bone]) -> Self {
        let in_file = |&bone: &usize| bones[bone].node().is_some();
        let mut joints = Vec::new();
        let mut mesh = Mesh { vertices: Vec::new(), triangles: Vec::new(), texture: None };
        let mut add = |joint, corners: [[f32; 3]; 6], colour| {
            let (first, base) = (mesh.vertices.len() as u32, Vertex::on_joint(joints.len()));
            mesh.vertices.extend(corners.map(|at| Vertex { position: at.into(), colour, ..base }));
            for (side, next) in [(0, 1), (1, 2), (2, 3), (3, 0)] {
                let faces = [[side, next, 4], [next, side, 5]];
                mesh.triangles.extend(faces.map(|face| face.map(|corner| first + corner)));
            }
            joints.push(joint);
        };
        for bone in (0..bones.len()).filter(in_file) {
            add(Joint::Knob { bone }, KNOB, CRIMSON);
            let mut ancestors = std::iter::successors(bones[bone].parent(), |&b| bones[b].parent());
            if let Some(from) = ancestors.find(in_file) {
                add(Joint::Stick { from, to: bone }, STICK, IVORY);
            }
        }
        Self::new(joints, vec![mesh])
    }
}

/// The radius of the knobs that suit a pose. The fewer they are, the larger.
pub(super) fn gauge(bones: &[Affine3A]) -> f32 {
    let size = Bounds::of(bones.iter().map(|bone| bone.translation.into())).size().length();
    let knobs_across = (15.0 * (bones.len() as f32).sqrt()).min(150.0);
    if size > 0.0 { size / knobs_across } else { 1.0 }
}

pub(super) fn stick(from: Vec3, to: Vec3, gauge: f32) -> Affine3A {
    let along = to - from;
    let (x, y) = along.normalize_or(Vec3::Z).any_orthonormal_pair();
    let radius = (along.length() / 8.0).min(2.0 * gauge);
    Affine3A::from_mat3_translation(Mat3::from_cols(x * radius, y * radius, along), from)
}

pub(super) fn knob(bone: Affine3A, gauge: f32) -> Affine3A {
    let [x, y, z] = [0, 1, 2].map(|axis| bone.matrix3.col(axis).normalize_or_zero() * gauge);
    Affine3A::from_cols(x, y, z, bone.translation)
}
