//! A model in a pose: skinning.

use std::sync::Arc;

use glam::{Affine3A, Vec3, Vec3A};

use super::bounds::Bounds;
use super::model::{Model, Part};

pub(super) struct Figure {
    pub model: Arc<Model>,
    pub lod: usize,
    palette: Vec<Affine3A>,
    pub bounds: Bounds,
}

impl Figure {
    /// The palette is in world space.
    pub fn new(model: Arc<Model>, lod: usize, palette: Vec<Affine3A>) -> Self {
        let figure = Self { model, lod, palette, bounds: Bounds::EMPTY };
        Self { bounds: Bounds::of(figure.hull()), ..figure }
    }

    /// Points whose convex hull holds the figure, and fits it more closely than its bounds.
    pub fn hull(&self) -> impl Iterator<Item = Vec3> {
        let boxes = self.palette.iter().zip(&self.model.joint_bounds);
        boxes
            .flat_map(|(joint, joint_box)| joint_box.corners().map(|at| joint.transform_point3(at)))
    }

    /// A vertex's position and normal in world space. The normal is not of unit length, and is zero
    /// for flat shading.
    pub fn skin(&self, part: &Part, vertex: usize) -> (Vec3, Vec3) {
        let surface = &*part.surface;
        let own_position = Vec3A::from(surface.positions[vertex]);
        let own_normal = surface.normals.get(vertex).map_or(Vec3A::ZERO, |&normal| normal.into());
        let (mut position, mut normal) = (Vec3A::ZERO, Vec3A::ZERO);
        for &(joint, weight) in surface.influences_of(vertex) {
            let matrix = &self.palette[part.palette_start + joint as usize];
            position += matrix.transform_point3a(own_position) * weight;
            normal += matrix.transform_vector3a(own_normal) * weight;
        }
        (position.into(), normal.into())
    }
}
