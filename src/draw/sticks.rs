//! A stand-in model that shows the bones themselves.

use glam::{Affine3A, Mat3, Vec3};
use rustc_hash::FxHashSet;

use super::bounds::Bounds;
use crate::Character;
use crate::character::{Surface, self_and_ancestors};

const IVORY: [f32; 4] = [0.85, 0.78, 0.62, 1.0];
const CRIMSON: [f32; 4] = [0.55, 0.03, 0.03, 1.0];

/// The corners of two octahedra, each as +X, +Y, -X, -Y, +Z and -Z.
#[rustfmt::skip]
const STICK: [[f32; 3]; 6] =
    [[1.0, 0.0, 0.15], [0.0, 1.0, 0.15], [-1.0, 0.0, 0.15], [0.0, -1.0, 0.15], [0.0, 0.0, 1.0], [0.0; 3]];
/// Longer along +X, so that a bone with no children still shows how it turns.
#[rustfmt::skip]
const KNOB: [[f32; 3]; 6] =
    [[2.0, 0.0, 0.0], [0.0, 1.0, 0.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0], [0.0, 0.0, -1.0]];

/// One octahedron, with a matrix of its own. Bones are given by index.
#[derive(Clone, Copy)]
pub(super) enum Piece {
    /// Stretches the unit length along Z from one bone to another.
    Stick { from: usize, to: usize },
    /// Sits on a bone and turns with it, at a size that suits the figure.
    Knob { bone: usize },
}

/// A knob on each bone, and a stick from its parent. Helper bones, which an importer added and the
/// file does not have, are passed over, and so are strays such as cameras.
pub(super) fn build(character: &Character) -> (Surface, Vec<Piece>) {
    let bones = character.bones();
    let is_stray = character.0.strays();
    let is_from_file = bones.iter().any(|bone| bone.node().is_some());
    let is_shown =
        |&bone: &usize| !is_stray[bone] && (!is_from_file || bones[bone].node().is_some());
    let mut pieces = Vec::new();
    for bone in (0..bones.len()).filter(is_shown) {
        pieces.push(Piece::Knob { bone });
        let parent = self_and_ancestors(bones, bone).skip(1).find(is_shown);
        pieces.extend(parent.map(|from| Piece::Stick { from, to: bone }));
    }

    let mut surface = Surface { base_color: [1.0; 4], ..Surface::default() };
    for (joint, piece) in (0..).zip(&pieces) {
        let (corners, color) = match piece {
            Piece::Stick { .. } => (STICK, IVORY),
            Piece::Knob { .. } => (KNOB, CRIMSON),
        };
        let first = surface.positions.len() as u32;
        for (side, next) in [(0, 1), (1, 2), (2, 3), (3, 0)] {
            surface.indices.extend([side, next, 4, next, side, 5].map(|corner| first + corner));
        }
        for corner in corners {
            surface.positions.push(corner);
            surface.colors.push(color);
            surface.influences.push((joint, 1.0));
            surface.influence_ends.push(surface.influences.len());
        }
    }
    (surface, pieces)
}

/// The matrix of each piece, on these bones.
pub(super) fn palette(pieces: &[Piece], bones: &[Affine3A]) -> Vec<Affine3A> {
    let knobs = pieces.iter().filter_map(|piece| match *piece {
        Piece::Knob { bone } => Some(bones[bone]),
        Piece::Stick { .. } => None,
    });
    let knob_radius = knob_radius(&Vec::from_iter(knobs));
    let origin = |bone: usize| Vec3::from(bones[bone].translation);
    let mut drawn = FxHashSet::default();
    let matrices = pieces.iter().map(|piece| {
        let matrix = match *piece {
            Piece::Stick { from, to } => stick(origin(from), origin(to), knob_radius),
            Piece::Knob { bone } => knob(bones[bone], knob_radius),
        };
        // A file can have hundreds of nodes in one place. All but the first shrink to a point.
        let is_new = drawn.insert(matrix.to_cols_array().map(f32::to_bits));
        if is_new { matrix } else { matrix * Affine3A::ZERO }
    });
    matrices.collect()
}

/// The radius of the knobs that suit a pose. The fewer they are, the larger.
fn knob_radius(bones: &[Affine3A]) -> f32 {
    let size = Bounds::of(bones.iter().map(|bone| bone.translation.into())).size().length();
    let knobs_across = (15.0 * (bones.len() as f32).sqrt()).min(150.0);
    if size > 0.0 { size / knobs_across } else { 1.0 }
}

fn stick(from: Vec3, to: Vec3, knob_radius: f32) -> Affine3A {
    let along = to - from;
    let (x, y) = along.normalize_or(Vec3::Z).any_orthonormal_pair();
    let radius = (along.length() / 8.0).min(2.0 * knob_radius);
    Affine3A::from_mat3_translation(Mat3::from_cols(x * radius, y * radius, along), from)
}

fn knob(bone: Affine3A, knob_radius: f32) -> Affine3A {
    let [x, y, z] = [0, 1, 2].map(|axis| bone.matrix3.col(axis).normalize_or_zero() * knob_radius);
    Affine3A::from_cols(x, y, z, bone.translation)
}
