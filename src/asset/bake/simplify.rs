//! Simplifying meshes for each LOD. A LOD is a list of triangles over the mesh's own vertices.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DVec3, Vec3};
use optimesh::indexgenerator::generate_position_remap;
use optimesh::simplifier::{
    Attributes, SIMPLIFY_ERROR_ABSOLUTE, SIMPLIFY_PERMISSIVE, SimplifyTarget, VertexData,
    simplify_with_attributes,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Palette;
use crate::asset::work::{Cost, Work};
use crate::character::{Extent, SCREEN_LODS, Surface, corners, lod_pixels};
use crate::support::math::to_dvec3;
use crate::{Affine, Mesh, Result};

/// Each LOD may move the one before by this many pixels. Those before it add up to as much again.
const ERROR_PIXELS: f64 = 0.3;
/// A limb, a lance or an emblem that is thinner than the error would collapse, and a distant crowd
/// would fade or change colour. So each connected component keeps this much of its area.
const MIN_AREA: f64 = 0.7;
/// Components with less than a pixel of area are dropped, up to this much of the whole mesh's.
const MAX_DROPPED_AREA: f64 = 0.1;
/// How many times the error is halved to keep that area.
const RETRIES: usize = 4;
const TRIANGLE: Cost = Cost(2_000);

/// How much a vertex's normal, colour, texture coordinates and joints count beside its position.
const WEIGHTS: [f32; 11] = [0.3, 0.3, 0.3, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0];

type VertexAttributes = [f32; WEIGHTS.len()];

/// The same meshes with LODs, for a figure of this `length`.
pub(super) fn with_lods(
    meshes: &[Mesh],
    palette: &Palette,
    extent: &Extent,
    length: f64,
    work: &mut Work,
) -> Result<Vec<Mesh>> {
    let origin =
        |(_, bind): &(usize, Affine)| to_dvec3(bind.inverse().unwrap_or_default().translation());
    let scales = palette.stretches(extent);
    let origins = Vec::from_iter(palette.joints.iter().map(origin));

    // Clips, and the nodes that share a surface, may scale it differently. The largest counts.
    let mut largest = BTreeMap::<*const Surface, (f64, &Mesh)>::new();
    for mesh in meshes {
        let joints = mesh.influences().flatten().map(|(joint, _)| scales[joint as usize]);
        let scale = joints.fold(0.0, f64::max);
        let so_far = largest.entry(Arc::as_ptr(&mesh.surface)).or_insert((scale, mesh));
        so_far.0 = so_far.0.max(scale);
    }
    let mut simplified = BTreeMap::new();
    for (key, (scale, mesh)) in largest {
        let spent = work.spend(mesh.indices().len() / 3, TRIANGLE);
        spent.map_err(|e| e.about(format_args!("the LODs of mesh \"{}\"", mesh.name())))?;
        let lods = lods(&mesh.surface, &attributes(mesh, &origins), length / scale);
        simplified.insert(key, Arc::new(Surface { lods, ..Surface::clone(&mesh.surface) }));
    }
    let replaced = |mesh: &Mesh| Mesh {
        surface: simplified[&Arc::as_ptr(&mesh.surface)].clone(),
        ..mesh.clone()
    };
    Ok(meshes.iter().map(replaced).collect())
}

/// `length` is in the surface's own units. The last LODs are left out if they change nothing.
fn lods(surface: &Surface, attributes: &[VertexAttributes], length: f64) -> Vec<Vec<u32>> {
    let mut components = Component::all(surface, attributes);
    components.sort_by(|a, b| b.area.total_cmp(&a.area));
    let mut droppable = MAX_DROPPED_AREA * components.iter().map(|it| it.area).sum::<f64>();
    let mut lods = vec![surface.indices.clone()];
    // A mesh that is always scaled to nothing is there for an override to scale.
    for lod in (1..SCREEN_LODS).filter(|_| length.is_finite()) {
        let pixel = length / f64::from(lod_pixels(lod));
        while let Some(last) = components.pop_if(|it| it.area < droppable.min(pixel * pixel)) {
            droppable -= last.area;
        }
        components.iter_mut().for_each(|it| it.simplify(ERROR_PIXELS * pixel));
        lods.push(components.iter().flat_map(Component::indices_in_mesh).collect());
    }
    while matches!(&lods[..], [.., before, last] if before.len() == last.len()) {
        lods.pop();
    }
    lods.split_off(1)
}

/// Triangles that are joined by the positions of their corners, on vertices of their own.
#[derive(Default)]
struct Component {
    vertices_in_mesh: Vec<u32>,
    positions: Vec<[f32; 3]>,
    attributes: Vec<VertexAttributes>,
    indices: Vec<u32>,
    /// Before it was simplified.
    area: f64,
}

impl Component {
    fn all(surface: &Surface, attributes: &[VertexAttributes]) -> Vec<Self> {
        let (positions, triangles) = (&surface.positions, surface.indices.as_chunks::<3>().0);
        let mut parents = vec![0; positions.len()];
        let stride = size_of::<[f32; 3]>();
        generate_position_remap(&mut parents, positions.as_flattened(), positions.len(), stride);
        // Copies of a triangle show nothing more, and the simplifier is quadratic in them.
        let mut seen = FxHashSet::default();
        let is_new = |triangle: &[u32; 3]| seen.insert(triangle.map(|it| parents[it as usize]));
        let triangles = Vec::from_iter(triangles.iter().copied().filter(is_new));
        for triangle in &triangles {
            let [a, b, c] = triangle.map(|vertex| find_root(&mut parents, vertex));
            parents[b as usize] = a;
            parents[c as usize] = a;
        }

        let (mut components, mut own_index) = (BTreeMap::<u32, Self>::new(), FxHashMap::default());
        for &vertex in triangles.as_flattened() {
            let component = components.entry(find_root(&mut parents, vertex)).or_default();
            component.indices.push(*own_index.entry(vertex).or_insert_with(|| {
                component.vertices_in_mesh.push(vertex);
                component.positions.push(positions[vertex as usize]);
                component.attributes.push(attributes[vertex as usize]);
                component.positions.len() as u32 - 1
            }));
        }
        components.into_values().map(|it| Self { area: it.area_of(&it.indices), ..it }).collect()
    }

    fn simplify(&mut self, error: f64) {
        let mut tries =
            (0..=RETRIES).map(|retry| self.simplified(error as f32 / (1 << retry) as f32));
        let fewer = tries.find(|it| !it.is_empty() && self.area_of(it) >= MIN_AREA * self.area);
        if let Some(fewer) = fewer {
            self.indices = fewer;
        }
    }

    fn simplified(&self, target_error: f32) -> Vec<u32> {
        let (positions, count) = (self.positions.as_flattened(), self.positions.len());
        let vertices = VertexData { positions, count, stride: size_of::<[f32; 3]>() };
        let attributes = Attributes {
            data: self.attributes.as_flattened(),
            stride: size_of::<VertexAttributes>(),
            weights: &WEIGHTS,
            count: WEIGHTS.len(),
        };
        let options = SIMPLIFY_ERROR_ABSOLUTE | SIMPLIFY_PERMISSIVE;
        let target = SimplifyTarget { target_index_count: 0, target_error, options };
        let (all, mut fewer) = (&self.indices, vec![0; self.indices.len()]);
        let (len, _) =
            simplify_with_attributes(&mut fewer, all, &vertices, &attributes, None, &target);
        fewer.truncate(len);
        fewer
    }

    fn area_of(&self, indices: &[u32]) -> f64 {
        let areas = indices.as_chunks::<3>().0.iter().map(|triangle| {
            let [a, b, c] = triangle.map(|vertex| to_dvec3(self.positions[vertex as usize]));
            (b - a).cross(c - a).length() / 2.0
        });
        areas.sum()
    }

    fn indices_in_mesh(&self) -> impl Iterator<Item = u32> {
        self.indices.iter().map(|&vertex| self.vertices_in_mesh[vertex as usize])
    }
}

/// The root of a vertex's tree in a union-find forest. The path to it is halved on the way.
fn find_root(parents: &mut [u32], mut vertex: u32) -> u32 {
    while parents[vertex as usize] != vertex {
        parents[vertex as usize] = parents[parents[vertex as usize] as usize];
        vertex = parents[vertex as usize];
    }
    vertex
}

/// The mean of a vertex's joints' positions changes quickly where the mesh bends, and so keeps triangles there.
/// Adding how far morphs move the vertex keeps them where those bend it too.
fn attributes(mesh: &Mesh, origins: &[DVec3]) -> Vec<VertexAttributes> {
    let Surface { positions, normals, colors, tex_coords, texture, .. } = &*mesh.surface;
    let (low, high) = corners(positions.iter().copied().map(to_dvec3));
    let size = (high - low).max_element();
    let place = |joint: u32| {
        ((origins[joint as usize].clamp(low, high) - low) / size.max(f64::MIN_POSITIVE)).as_vec3()
    };
    let mut morphed = vec![Vec3::ZERO; positions.len()];
    for target in mesh.morph_targets().filter(|_| size > 0.0) {
        for (&vertex, &offset) in target.vertices().iter().zip(target.position_offsets()) {
            morphed[vertex as usize] += (to_dvec3(offset).abs() / size).min(DVec3::ONE).as_vec3();
        }
    }
    let each = mesh.influences().enumerate().map(|(vertex, influences)| {
        let [x, y, z] = normals.get(vertex).copied().unwrap_or_default();
        let [red, green, blue, _] = colors.get(vertex).copied().unwrap_or_default();
        let [u, v] = texture.as_ref().and(tex_coords.get(vertex)).copied().unwrap_or_default();
        let joint: Vec3 = influences.map(|(joint, weight)| place(joint) * weight).sum();
        let joint = joint + morphed[vertex];
        [x, y, z, red, green, blue, u, v, joint.x, joint.y, joint.z]
    });
    each.collect()
}
