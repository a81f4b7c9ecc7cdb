//! A model in a pose: morphing and skinning.

use std::sync::Arc;

use glam::{Affine3A, Vec3, Vec3A, Vec4};

use super::bounds::Bounds;
use super::model::{Model, Part};

pub(super) struct Figure {
    pub model: Arc<Model>,
    pub lod: usize,
    pub palette: Vec<Affine3A>,
    morph_weights: Vec<f32>,
    /// The model's, grown to hold its morphed vertices. `None` if it is in its default shape.
    joint_bounds: Option<Vec<Bounds>>,
    pub bounds: Bounds,
    /// For each part, a linear colour and how much of the part's own it replaces. It may be empty.
    pub colors: Vec<Vec4>,
}

/// Memory for the positions of one part, between morphing and skinning.
#[derive(Default)]
pub(super) struct Morphed(Vec<[f32; 3]>);

impl Figure {
    /// The palette is in world space.
    pub fn new(model: Arc<Model>, lod: usize, palette: Vec<Affine3A>, weights: &[f32]) -> Self {
        let (mut joint_bounds, mut morphed) = (None, Morphed::default());
        for part in &model.parts {
            if morphed.fill(part, weights) {
                let joint_bounds = joint_bounds.get_or_insert_with(|| model.joint_bounds.clone());
                part.include(&morphed.0, joint_bounds);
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

    /// Fills `output` with a part's vertices, as `palette` moves them in place of the figure's own.
    pub fn skin(
        &self,
        part: &Part,
        palette: &[Affine3A],
        morphed: &mut Morphed,
        output: &mut Vec<Vec4>,
    ) {
        let (surface, palette) =
            (&*part.mesh.surface, &palette[part.mesh.palette_start as usize..]);
        let positions =
            if morphed.fill(part, &self.morph_weights) { &morphed.0 } else { &surface.positions };
        output.clear();
        output.extend(positions.iter().enumerate().map(|(vertex, &position)| {
            let moved = |&(joint, weight): &(u32, f32)| {
                palette[joint as usize].transform_point3a(position.into()) * weight
            };
            surface.influences_of(vertex).iter().map(moved).sum::<Vec3A>().extend(0.0)
        }));
    }

    /// One vertex's position and normal in world space. The normal is not of unit length, and is zero
    /// for flat shading.
    #[inline(always)]
    pub fn vertex(&self, part: &Part, vertex: u32) -> [Vec3A; 2] {
        let (surface, palette) =
            (&*part.mesh.surface, &self.palette[part.mesh.palette_start as usize..]);
        let own = |all: &[[f32; 3]], at: usize| all.get(at).map_or(Vec3A::ZERO, |&it| it.into());
        let mut position = own(&surface.positions, vertex as usize);
        let mut normal = own(&surface.normals, vertex as usize);
        if self.joint_bounds.is_some() {
            for (offsets, weight) in part.mesh.morph_changes(&self.morph_weights) {
                if let Ok(entry) = offsets.vertices.binary_search(&vertex) {
                    position += own(&offsets.positions, entry) * weight;
                    normal += own(&offsets.normals, entry) * weight;
                }
            }
        }
        surface.influences_of(vertex as usize).iter().fold(
            [Vec3A::ZERO; 2],
            |sum, &(joint, weight)| {
                let matrix = &palette[joint as usize];
                [
                    sum[0] + matrix.transform_point3a(position) * weight,
                    sum[1] + matrix.transform_vector3a(normal) * weight,
                ]
            },
        )
    }
}

impl Morphed {
    /// Returns false, and does nothing, if the weights leave the part in its default shape.
    fn fill(&mut self, part: &Part, weights: &[f32]) -> bool {
        let mut changes = part.mesh.morph_changes(weights).peekable();
        if changes.peek().is_none() {
            return false;
        }
        self.0.clone_from(&part.mesh.surface.positions);
        changes.for_each(|(offsets, weight)| offsets.add_to(&mut self.0, &mut [], weight));
        true
    }
}
