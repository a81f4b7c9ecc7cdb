//! A primitive's vertices and triangles.

use std::sync::Arc;

use super::Reader;
use super::document::Primitive;
use crate::Result;
use crate::armature::Surface;
use crate::error::ensure;
use crate::import::gltf::document::{required, unknown};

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
    ) -> Result<Option<Arc<Surface>>> {
        let Some(positions) = primitive.attribute("POSITION") else { return Ok(None) };
        let mode = primitive.mode.map_or(TRIANGLES, |mode| mode.0);
        if mode < TRIANGLES {
            self.accessors.context.warn("points and lines are left out of the meshes");
            return Ok(None);
        }
        // A file that does not insist on Draco has plain vertices as well.
        let is_stored = self.accessors.get(positions)?.run.view.0.is_some();
        if primitive.extensions.draco.is_some() && !is_stored {
            self.accessors.context.warn(
                "meshes that need KHR_draco_mesh_compression are left out; export without Draco",
            );
            return Ok(None);
        }

        let positions = self.accessors.floats(positions)?;
        let count = positions.len();
        let indices = self.triangles(primitive, mode, count)?;
        if indices.is_empty() {
            return Ok(None);
        }
        let material = self.material(primitive.material.0)?;
        let mut tex_coords =
            self.floats(primitive, &format!("TEXCOORD_{}", material.set), count)?;
        material.transform(&mut tex_coords);
        let mut surface = Surface {
            positions,
            normals: self.floats(primitive, "NORMAL", count)?,
            tex_coords,
            colors: self.colors(primitive, count)?,
            indices,
            base_color: material.color,
            texture: material.texture,
            ..Surface::default()
        };
        if is_skinned {
            self.bind(primitive, &mut surface)?;
        }
        surface.checked(self.accessors.context).map(Some)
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

    fn colors(&mut self, primitive: &Primitive, count: usize) -> Result<Vec<[f32; 4]>> {
        match primitive.attribute("COLOR_0") {
            Some(accessor) if self.accessors.get(accessor)?.width()? == 3 => {
                let opaque = |[red, green, blue]: [f32; 3]| [red, green, blue, 1.0];
                Ok(self.floats(primitive, "COLOR_0", count)?.into_iter().map(opaque).collect())
            }
            _ => self.floats(primitive, "COLOR_0", count),
        }
    }

    /// Adds the influences of every set of joints. With no set, the surface stays rigid.
    fn bind(&mut self, primitive: &Primitive, surface: &mut Surface) -> Result<()> {
        let count = surface.positions.len();
        let mut sets = Vec::new();
        while let Some(joints) =
            self.accessor(primitive, &format!("JOINTS_{}", sets.len()), count)?
        {
            let name = format!("WEIGHTS_{}", sets.len());
            let weights = required(self.accessor(primitive, &name, count)?, &name)?;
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

    /// An attribute's value for each of `count` vertices, or nothing if the primitive lacks it.
    fn floats<const N: usize>(
        &mut self,
        primitive: &Primitive,
        name: &str,
        count: usize,
    ) -> Result<Vec<[f32; N]>> {
        let accessor = self.accessor(primitive, name, count)?;
        accessor.map_or(Ok(Vec::new()), |accessor| self.accessors.floats(accessor))
    }

    fn accessor(&self, primitive: &Primitive, name: &str, count: usize) -> Result<Option<usize>> {
        let Some(accessor) = primitive.attribute(name) else { return Ok(None) };
        let given = self.accessors.count(accessor)?;
        ensure!(given == count, Malformed, "{name} has {given} values for {count} vertices");
        Ok(Some(accessor))
    }
}

impl Primitive {
    fn attribute(&self, name: &str) -> Option<usize> {
        self.attributes.get(name)?.0
    }
}
