//! Simplifying meshes for each LOD. A LOD is a list of triangles over the mesh's own vertices.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, Vec3};
use optimesh::simplifier::{
    Attributes, SIMPLIFY_ERROR_ABSOLUTE, SIMPLIFY_PERMISSIVE, SIMPLIFY_PRUNE, SimplifyTarget,
    VertexData, simplify_with_attributes,
};

use super::Palette;
use crate::asset::work::{Cost, Work};
use crate::character::{SCREEN_LODS, Surface, corners, lod_pixels};
use crate::support::math::{max_stretch, to_dvec3};
use crate::{Mesh, Result};

/// Each LOD may move the one before by this many pixels. Those before it add up to as much again.
const ERROR_PIXELS: f64 = 0.3;
/// A limb or a lance that is thinner than the error would collapse, and a distant crowd would fade.
/// So a LOD keeps this much of the surface's area.
const MIN_AREA: f32 = 0.7;
/// How many times the error is halved to keep that area.
const RETRIES: usize = 4;
const TRIANGLE: Cost = Cost(2_000);

/// How much a vertex's normal, colour, texture coordinates and joints count beside its position.
const WEIGHTS: [f32; 11] = [0.3, 0.3, 0.3, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0];

/// The same meshes with LODs, for a figure of this `length` whose bones are at `rest`.
pub(super) fn with_lods(
    meshes: &[Mesh],
    palette: &Palette,
    rest: &[DAffine3],
    length: f64,
    work: &mut Work,
) -> Result<Vec<Mesh>> {
    // Nodes that share a surface may scale it differently, and the largest counts.
    let mut largest = BTreeMap::<*const Surface, (f64, &Mesh)>::new();
    for mesh in meshes {
        let (bone, bind) =
            palette.joints[(mesh.palette_start + mesh.surface.influences_of(0)[0].0) as usize];
        let scale = max_stretch((rest[bone] * bind.widen()).matrix3);
        let so_far = largest.entry(Arc::as_ptr(&mesh.surface)).or_insert((scale, mesh));
        so_far.0 = so_far.0.max(scale);
    }
    let mut simplified = BTreeMap::new();
    for (key, (scale, mesh)) in largest {
        let spent = work.spend(mesh.indices().len() / 3, TRIANGLE);
        spent.map_err(|e| e.about(format_args!("the LODs of mesh \"{}\"", mesh.name())))?;
        let lods = lods(&mesh.surface, &attributes(mesh, palette), length / scale);
        simplified.insert(key, Arc::new(Surface { lods, ..Surface::clone(&mesh.surface) }));
    }
    let replaced = |mesh: &Mesh| Mesh {
        surface: simplified[&Arc::as_ptr(&mesh.surface)].clone(),
        ..mesh.clone()
    };
    Ok(meshes.iter().map(replaced).collect())
}

/// `length` is in the surface's own units. The last LODs are left out if they change nothing.
fn lods(surface: &Surface, attributes: &[[f32; WEIGHTS.len()]], length: f64) -> Vec<Vec<u32>> {
    let positions = surface.positions.as_flattened();
    let vertices = VertexData { positions, count: attributes.len(), stride: size_of::<[f32; 3]>() };
    let attributes = Attributes {
        data: attributes.as_flattened(),
        stride: size_of_val(&WEIGHTS),
        weights: &WEIGHTS,
        count: WEIGHTS.len(),
    };
    let simplify = |indices: &[u32], target_error: f32| {
        let options = SIMPLIFY_ERROR_ABSOLUTE | SIMPLIFY_PERMISSIVE | SIMPLIFY_PRUNE;
        let target = SimplifyTarget { target_index_count: 0, target_error, options };
        let mut fewer = vec![0; indices.len()];
        let (len, _) =
            simplify_with_attributes(&mut fewer, indices, &vertices, &attributes, None, &target);
        fewer.truncate(len);
        fewer
    };

    let min_area = MIN_AREA * area(surface, &surface.indices);
    let mut lods = vec![surface.indices.clone()];
    // A mesh that is scaled to nothing at rest may have any size in a clip.
    for lod in (1..SCREEN_LODS).filter(|_| length.is_finite()) {
        let (before, error) = (&lods[lod - 1], (ERROR_PIXELS * length) as f32 / lod_pixels(lod));
        let mut tries =
            (0..=RETRIES).map(|halvings| simplify(before, error / (1 << halvings) as f32));
        let fewer = tries.find(|it| !it.is_empty() && area(surface, it) >= min_area);
        lods.push(fewer.filter(|it| it.len() < before.len()).unwrap_or_else(|| before.clone()));
    }
    while matches!(&lods[..], [.., before, last] if before == last) {
        lods.pop();
    }
    lods.split_off(1)
}

/// The mean of a vertex's joints' positions changes quickly where the mesh bends, and so keeps triangles there.
fn attributes(mesh: &Mesh, palette: &Palette) -> Vec<[f32; WEIGHTS.len()]> {
    let Surface { positions, normals, colors, tex_coords, texture, .. } = &*mesh.surface;
    let (low, high) = corners(positions.iter().copied().map(to_dvec3));
    let size = (high - low).max_element();
    let joints = palette.joints.iter().map(|(_, bind)| {
        let origin = to_dvec3(bind.inverse().unwrap_or_default().translation());
        ((origin.clamp(low, high) - low) / size.max(f64::MIN_POSITIVE)).as_vec3()
    });
    let joints = Vec::from_iter(joints);
    let each = mesh.influences().enumerate().map(|(vertex, influences)| {
        let [x, y, z] = normals.get(vertex).copied().unwrap_or_default();
        let [red, green, blue, _] = colors.get(vertex).copied().unwrap_or_default();
        let [u, v] = texture.as_ref().and(tex_coords.get(vertex)).copied().unwrap_or_default();
        let joint: Vec3 = influences.map(|(joint, weight)| joints[joint as usize] * weight).sum();
        [x, y, z, red, green, blue, u, v, joint.x, joint.y, joint.z]
    });
    each.collect()
}

/// Twice the area of these triangles.
fn area(surface: &Surface, indices: &[u32]) -> f32 {
    let areas = indices.as_chunks::<3>().0.iter().map(|triangle| {
        let [a, b, c] = triangle.map(|vertex| to_dvec3(surface.positions[vertex as usize]));
        (b - a).cross(c - a).length()
    });
    areas.sum::<f64>() as f32
}
