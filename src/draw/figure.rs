//! A model in a pose: morphing and skinning.

use std::sync::Arc;

use glam::{Affine3A, Vec3, Vec3A, Vec4};

use super::bounds::Bounds;
use super::model::{Model, Part};

pub(super) struct Figure {
    pub model: Arc<Model>,
    pub lod: usize,
    palette: Vec<Affine3A>,
    morph_weights: Vec<f32>,
    /// The model's, grown to hold its morphed vertices. `None` if it is in its default shape.
    joint_bounds: Option<Vec<Bounds>>,
    pub bounds: Bounds,
    /// For each part, a linear colour and how much of the part's own it replaces. It may be empty.
    pub colors: Vec<Vec4>,
}

/// Memory for the vertices of one part, between morphing and skinning.
#[derive(Default)]
pub(super) struct Morphed {
    positions: Vec<[f32; 3]>,
    normals: Vec<[f32; 3]>,
}

impl Figure {
    /// The palette is in world space.
    pub fn new(model: Arc<Model>, lod: usize, palette: Vec<Affine3A>, weights: &[f32]) -> Self {
        let (mut joint_bounds, mut morphed) = (None, Morphed::default());
        for part in &model.parts {
            if morphed.fill(part, weights) {
                let joint_bounds = joint_bounds.get_or_insert_with(|| model.joint_bounds.clone());
                part.include(&morphed.positions, joint_bounds);
            }
        }
        let (morph_weights, bounds, colors) = (weights.into(), Bounds::EMPTY, Vec::new());
        let figure = Self { model, lod, palette, morph_weights, joint_bounds, bounds, colors };
        Self { bounds: Bounds::of(figure.hull()), ..figure }
    }

    /// Points whose convex hull holds the figure, and fits it more closely than its bounds.
    pub fn hull(&self) -> impl Iterator<Item = Vec3> {
        let boxes =
            self.palette.iter().zip(self.joint_bounds.as_ref().unwrap_or(&self.model.joint_bounds));
        boxes
            .flat_map(|(joint, joint_box)| joint_box.corners().map(|at| joint.transform_point3(at)))
    }

    /// Each vertex's position and normal in world space. The normal is not of unit length, and is zero
    /// for flat shading.
    pub fn skin<'a>(
        &'a self,
        part: &'a Part,
        morphed: &'a mut Morphed,
    ) -> impl Iterator<Item = (Vec3, Vec3)> {
        let (surface, palette) =
            (&*part.mesh.surface, &self.palette[part.mesh.palette_start as usize..]);
        let (positions, normals) = match morphed.fill(part, &self.morph_weights) {
            true => (&morphed.positions, &morphed.normals),
            false => (&surface.positions, &surface.normals),
        };
        positions.iter().enumerate().map(move |(vertex, &own_position)| {
            let own_normal = normals.get(vertex).map_or(Vec3A::ZERO, |&normal| normal.into());
            let (mut position, mut normal) = (Vec3A::ZERO, Vec3A::ZERO);
            for &(joint, weight) in surface.influences_of(vertex) {
                let matrix = &palette[joint as usize];
                position += matrix.transform_point3a(own_position.into()) * weight;
                normal += matrix.transform_vector3a(own_normal) * weight;
            }
            (position.into(), normal.into())
        })
    }
}

impl Morphed {
    /// Returns false, and does nothing, if the weights leave the part in its default shape.
    fn fill(&mut self, part: &Part, weights: &[f32]) -> bool {
        let mut changes = part.mesh.morph_changes(weights).peekable();
        if changes.peek().is_none() {
            return false;
        }
        self.positions.clone_from(&part.mesh.surface.positions);
        self.normals.clone_from(&part.mesh.surface.normals);
        changes.for_each(|(offsets, weight)| {
            offsets.add_to(&mut self.positions, &mut self.normals, weight)
        });
        true
    }
}
