//! What a character looks like: meshes, and the joints that move them.

use std::sync::Arc;

use glam::{Affine3A, Vec2, Vec3};

use super::Bounds;
use super::texture::Texture;

pub struct Model {
    pub joints: Vec<Joint>,
    pub meshes: Vec<Mesh>,
    /// For each joint, a box round the vertices that it moves. Skinning only mixes the joints'
    /// results, so the posed boxes bound the posed meshes.
    pub(super) reaches: Vec<Bounds>,
}

/// Where one matrix of a model's palette comes from. Bones are given by index.
#[derive(Clone, Copy)]
pub enum Joint {
    /// A joint of a skin, or the bone under a rigid mesh.
    Bound { bone: usize, inverse_bind: Affine3A },
    /// Stretches the unit length along Z from one bone to another.
    Stick { from: usize, to: usize },
    /// Sits on a bone and turns with it, at a size that suits the figure.
    Knob { bone: usize },
}

pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[u32; 3]>,
    pub texture: Option<Arc<Texture>>,
}

#[derive(Clone, Copy, Default)]
pub struct Vertex {
    pub position: Vec3,
    /// Zero asks for flat shading.
    pub normal: Vec3,
    /// Linear RGB.
    pub colour: Vec3,
    pub uv: Vec2,
    pub joints: [u32; 4],
    /// They sum to 1.
    pub weights: [f32; 4],
}

impl Model {
    pub(super) fn new(joints: Vec<Joint>, meshes: Vec<Mesh>) -> Self {
        let mut reaches = vec![Bounds::EMPTY; joints.len()];
        for vertex in meshes.iter().flat_map(|mesh| &mesh.vertices) {
            for (joint, _) in vertex.influences() {
                reaches[joint] = reaches[joint].including(vertex.position);
            }
        }
        Self { joints, meshes, reaches }
    }
}

impl Vertex {
    pub(super) fn on_joint(joint: usize) -> Self {
        Self { joints: [joint as u32; 4], weights: [1.0, 0.0, 0.0, 0.0], ..Self::default() }
    }

    /// Each joint that has a say, with its weight.
    pub(super) fn influences(&self) -> impl Iterator<Item = (usize, f32)> {
        let all = self.joints.into_iter().map(|joint| joint as usize).zip(self.weights);
        all.filter(|&(_, weight)| weight > 0.0)
    }
}
