//! A primitive's vertices and triangles.

use std::sync::Arc;

use super::Reader;
use super::document::{Attributes, Primitive};
use crate::Result;
use crate::asset::import::gltf::document::{required, unknown};
use crate::character::{Offsets, Surface};
use crate::support::error::{ensure, warning};

// The modes before these are points and lines.
const TRIANGLES: usize = 4;
const STRIP: usize = 5;
const FAN: usize = 6;

impl Reader<'_, '_> {
    /// `None` if the primitive has no triangles that can be read.
    pub(super) fn surface(
        &mut self,
        primitive: &Primitive,
        is_skinned: bool,
        weights: &[f32],
    ) -> Result<Option<Arc<Surface>>> {
        let Some(positions) = attribute(&primitive.attributes, "POSITION") else { return Ok(None) };
        let mode = primitive.mode.map_or(TRIANGLES, |mode| mode.0);
        if mode < TRIANGLES {
            self.accessors
                .context
                .warn(warning!(Unsupported, "points and lines are left out of the meshes"));
            return Ok(None);
        }
        // A file that does not insist on Draco has plain vertices as well.
        let is_stored = self.accessors.get(positions)?.run.view.0.is_some();
        if primitive.extensions.draco.is_some() && !is_stored {
            self.accessors.context.warn(warning!(
                Unsupported,
                "meshes that need KHR_draco_mesh_compression are left out; export without Draco"
            ));
            return Ok(None);
        }

        let positions = self.accessors.floats(positions)?;
        let count = positions.len();
        let indices = self.triangles(primitive, mode, count)?;
        if indices.is_empty() {
            return Ok(None);
        }
        let material = self.material(primitive.material.0)?;
        let attributes = &primitive.attributes;
        let set = format!("TEXCOORD_{}", material.set);
        let mut surface = Surface {
            positions,
            normals: self.floats(attributes, "NORMAL", count)?,
            tex_coords: self.floats(attributes, &set, count)?,
            colors: self.colors(attributes, count, 1.0)?,
            indices,
            base_color: material.color,
            texture: material.texture.clone(),
            alpha_mode: material.alpha_mode,
            ..Surface::default()
        };
        for (index, target) in primitive.targets.iter().enumerate() {
            let offsets = self.offsets(target, &surface);
            let offsets = offsets.map_err(|e| e.about(format_args!("morph target {index}")))?;
            surface.morph_targets.push(offsets);
            if let Some(&weight) = weights.get(index).filter(|it| **it != 0.0) {
                add_scaled(&mut surface.tex_coords, self.floats(target, &set, count)?, weight);
                add_scaled(&mut surface.colors, self.colors(target, count, 0.0)?, weight);
            }
            if target.contains_key(&set) || target.contains_key("COLOR_0") {
                self.accessors.context.warn(warning!(
                    Unsupported,
                    "morphs of colours and texture coordinates stay at their default weights"
                ));
            }
        }
        surface.apply_default_weights(weights.iter().copied());
        material.transform(&mut surface.tex_coords);
        if is_skinned {
            self.bind(attributes, &mut surface)?;
        }
        surface.checked(self.accessors.context).map(Some)
    }

    /// What a morph target adds to the vertices that it moves.
    fn offsets(&mut self, target: &Attributes, surface: &Surface) -> Result<Offsets> {
        let names = &["POSITION", "NORMAL"][..if surface.normals.is_empty() { 1 } else { 2 }];
        let mut entries = Vec::new();
        for (which, name) in names.iter().enumerate() {
            if let Some(accessor) = self.accessor(target, name, surface.positions.len())? {
                let offsets = self.accessors.sparse_floats(accessor)?;
                entries.extend(offsets.into_iter().map(|(vertex, it)| (vertex, which, it)));
            }
        }
        entries.sort_by_key(|&(vertex, ..)| vertex);
        let mut offsets = Offsets::default();
        for of_vertex in entries.chunk_by(|a, b| a.0 == b.0) {
            let mut both = [[0.0; 3]; 2];
            of_vertex.iter().for_each(|&(_, which, offset)| both[which] = offset);
            offsets.push(of_vertex[0].0, both);
        }
        Ok(offsets.trimmed())
    }

    /// Three vertices for each triangle, whatever the mode.
    fn triangles(&mut self, primitive: &Primitive, mode: usize, count: usize) -> Result<Vec<u32>> {
        let mut indices = match primitive.indices.0 {
            Some(accessor) => self.accessors.integers::<1>(accessor)?.into_flattened(),
            None => (0..count as u32).collect(),
        };
        if mode == TRIANGLES {
            indices.truncate(indices.len() / 3 * 3);
            return Ok(indices);
        }
        if mode > FAN {
            return Err(unknown("mode"));
        }
        self.accessors.context.budget.spend_bytes(3 * size_of_val(&indices[..]))?;
        let triangle = |(place, run): (usize, &[u32])| match mode {
            STRIP if place % 2 == 0 => [run[0], run[1], run[2]],
            STRIP => [run[0], run[2], run[1]],
            _ => [run[1], run[2], indices[0]],
        };
        Ok(indices.windows(3).enumerate().flat_map(triangle).collect())
    }

    /// `alpha` is for colours that have none.
    fn colors(
        &mut self,
        attributes: &Attributes,
        count: usize,
        alpha: f32,
    ) -> Result<Vec<[f32; 4]>> {
        match attribute(attributes, "COLOR_0") {
            Some(accessor) if self.accessors.get(accessor)?.width()? == 3 => {
                let with_alpha = |[red, green, blue]: [f32; 3]| [red, green, blue, alpha];
                Ok(self.floats(attributes, "COLOR_0", count)?.into_iter().map(with_alpha).collect())
            }
            _ => self.floats(attributes, "COLOR_0", count),
        }
    }

    /// Adds the influences of every set of joints. With no set, the surface stays rigid.
    fn bind(&mut self, attributes: &Attributes, surface: &mut Surface) -> Result<()> {
        let count = surface.positions.len();
        let mut sets = Vec::new();
        while let Some(joints) =
            self.accessor(attributes, &format!("JOINTS_{}", sets.len()), count)?
        {
            let name = format!("WEIGHTS_{}", sets.len());
            let weights = required(self.accessor(attributes, &name, count)?, &name)?;
            sets.push((
                self.accessors.integers::<4>(joints)?,
                self.accessors.floats::<4>(weights)?,
            ));
        }
        if sets.is_empty() {
            return Ok(());
        }
        let mut influences = Vec::new();
        for vertex in 0..count {
            influences.clear();
            for (joints, weights) in &sets {
                influences.extend(joints[vertex].into_iter().zip(weights[vertex]));
            }
            surface.push_influences(&mut influences);
        }
        Ok(())
    }

    /// An attribute's value for each of `count` vertices, or nothing if there is no such attribute.
    pub(super) fn floats<const N: usize>(
        &mut self,
        attributes: &Attributes,
        name: &str,
        count: usize,
    ) -> Result<Vec<[f32; N]>> {
        let accessor = self.accessor(attributes, name, count)?;
        accessor.map_or(Ok(Vec::new()), |accessor| self.accessors.floats(accessor))
    }

    fn accessor(&self, attributes: &Attributes, name: &str, count: usize) -> Result<Option<usize>> {
        let Some(accessor) = attribute(attributes, name) else { return Ok(None) };
        let given = self.accessors.count(accessor)?;
        ensure!(given == count, Malformed, "{name} has {given} values for {count} vertices");
        Ok(Some(accessor))
    }
}

fn attribute(attributes: &Attributes, name: &str) -> Option<usize> {
    attributes.get(name)?.0
}

/// Adds a morph target's `offsets`, if it has any.
fn add_scaled<const N: usize>(values: &mut [[f32; N]], offsets: Vec<[f32; N]>, weight: f32) {
    for (value, offset) in values.as_flattened_mut().iter_mut().zip(offsets.as_flattened()) {
        *value += offset * weight;
    }
}
