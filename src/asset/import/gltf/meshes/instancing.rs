//! `EXT_mesh_gpu_instancing`: one node that shows its mesh many times.

use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::Reader;
use super::document::Attributes;
use crate::character::{Offsets, Surface};
use crate::support::error::ensure;
use crate::support::math::Trs;
use crate::support::math::{transform_normal, transform_normal_offset};
use crate::{Result, Transform};

/// A vertex with every attribute.
const VERTEX_BYTES: usize = 48;

impl Reader<'_, '_> {
    /// Where each copy is, in its node's space. There are none if the node has no instancing.
    pub(super) fn instances(&mut self, attributes: &Attributes) -> Result<Vec<DAffine3>> {
        let Some(first) = attributes.values().find_map(|link| link.0) else {
            return Ok(Vec::new());
        };
        let count = self.accessors.count(first)?;
        self.accessors.context.budget.spend_bytes(count.saturating_mul(size_of::<DAffine3>()))?;
        let translations = self.floats(attributes, "TRANSLATION", count)?;
        let rotations = self.floats(attributes, "ROTATION", count)?;
        let scales = self.floats(attributes, "SCALE", count)?;
        let instance = |index: usize| {
            let pose = Transform::from_translation(*translations.get(index).unwrap_or(&[0.0; 3]))
                .with_rotation(*rotations.get(index).unwrap_or(&[0.0, 0.0, 0.0, 1.0]))
                .with_scale(*scales.get(index).unwrap_or(&[1.0; 3]));
            ensure!(
                pose.is_valid(),
                Malformed,
                "instance {index} is not finite, or has a zero quaternion"
            );
            Ok(Trs::from(pose).matrix())
        };
        (0..count).map(instance).collect()
    }

    /// One surface with a copy of `rigid` at each of `instances`.
    pub(super) fn copies(
        &mut self,
        rigid: &Surface,
        instances: &[DAffine3],
    ) -> Result<Arc<Surface>> {
        let (vertices, count) = (rigid.positions.len(), instances.len());
        let offsets = rigid.morph_targets.iter().map(|it| 1 + it.vertices.len()).sum::<usize>();
        let bytes = (vertices + offsets) * VERTEX_BYTES + size_of_val(&*rigid.indices);
        self.accessors.context.budget.spend_bytes(bytes.saturating_mul(count))?;
        let fits = u32::try_from(vertices.saturating_mul(count)).is_ok();
        ensure!(fits, LimitExceeded, "{count} instances of {vertices} vertices are too many");

        let mut all = Surface {
            positions: Vec::new(),
            normals: Vec::new(),
            indices: Vec::new(),
            tex_coords: rigid.tex_coords.repeat(count),
            colors: rigid.colors.repeat(count),
            morph_targets: vec![Offsets::default(); rigid.morph_targets.len()],
            ..rigid.clone()
        };
        let wide = |vector: &[f32; 3]| DVec3::from(vector.map(f64::from));
        for instance in instances {
            let first = all.positions.len() as u32;
            let is_mirrored = instance.matrix3.determinant() < 0.0;
            let position = |it| <[f32; 3]>::from(instance.transform_point3(wide(it)).as_vec3());
            all.positions.extend(rigid.positions.iter().map(position));
            all.normals.extend(
                rigid.normals.iter().map(|it| transform_normal(instance.matrix3, wide(it))),
            );
            for (copy, own) in all.morph_targets.iter_mut().zip(&rigid.morph_targets) {
                let shift = |it| <[f32; 3]>::from((instance.matrix3 * wide(it)).as_vec3());
                let bend = |(it, &vertex): (_, &u32)| {
                    let normal = wide(&rigid.normals[vertex as usize]);
                    transform_normal_offset(instance.matrix3, normal, wide(it))
                };
                copy.vertices.extend(own.vertices.iter().map(|it| first + it));
                copy.positions.extend(own.positions.iter().map(shift));
                copy.normals.extend(own.normals.iter().zip(&own.vertices).map(bend));
            }
            for &[a, b, c] in rigid.indices.as_chunks().0 {
                all.indices
                    .extend(if is_mirrored { [a, c, b] } else { [a, b, c] }.map(|it| first + it));
            }
        }
        all.checked(self.accessors.context)
    }
}
