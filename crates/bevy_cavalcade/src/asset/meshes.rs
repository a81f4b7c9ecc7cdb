//! A character's meshes at each LOD, in the form that the skinning shader takes.

use std::sync::Arc;

use bevy::asset::{RenderAssetUsages, UntypedAssetId, VisitAssetDependencies};
use bevy::mesh::{Indices, MeshVertexAttribute, PrimitiveTopology, VertexFormat};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::storage::ShaderBuffer;
use bytemuck::{Pod, Zeroable};
use cavalcade::{Affine, Character, Crowd, Evaluator, View};

use super::gltf::{Look, Looks};
use super::plain;
use super::store::Store;

// Bevy's own attributes would select its own skinning. The numbers need only be unique.
pub(crate) const JOINTS: MeshVertexAttribute =
    MeshVertexAttribute::new("Cavalcade_Joints", 0xCA7A_1CAD_E001, VertexFormat::Uint32x4);
pub(crate) const WEIGHTS: MeshVertexAttribute =
    MeshVertexAttribute::new("Cavalcade_Weights", 0xCA7A_1CAD_E002, VertexFormat::Float32x4);
pub(crate) const MORPHS: MeshVertexAttribute =
    MeshVertexAttribute::new("Cavalcade_Morphs", 0xCA7A_1CAD_E003, VertexFormat::Uint32x2);

/// Every WebGPU device can bind a buffer of this many bytes.
const MAX_MORPH_BYTES: usize = 128 << 20;

/// What each figure of a character gets a child for.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub name: Name,
    /// There is at least one. A LOD past the last has no triangles.
    pub lods: Arc<[Handle<Mesh>]>,
    pub material: Handle<StandardMaterial>,
    pub morphs: Option<Handle<ShaderBuffer>>,
}

impl VisitAssetDependencies for Part {
    fn visit_dependencies(&self, visit: &mut impl FnMut(UntypedAssetId)) {
        self.lods.iter().for_each(|lod| lod.visit_dependencies(visit));
        self.material.visit_dependencies(visit);
        self.morphs.visit_dependencies(visit);
    }
}

/// What one morph target does to one vertex.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MorphOffset {
    position: [f32; 3],
    weight_index: u32,
    normal: [f32; 3],
    default_weight: f32,
}

pub(super) fn parts(character: &Character, looks: &Looks, store: &mut impl Store) -> Vec<Part> {
    let (mirrors, mut parts) = (mirrors_at_rest(character), Vec::new());
    let (mut materials, mut images) = (HashMap::new(), plain::Images::new());
    for on_node in character.meshes().chunk_by(|a, b| a.node() == b.node()) {
        for (number, source) in on_node.iter().enumerate().filter(|(_, it)| it.is_visible()) {
            let name = format!("Figure/Mesh{}", parts.len());
            let look = looks.on_node(on_node).get(number);
            let look = look.and_then(|look| Some((look, look.vertices_of(source)?)));
            let material = match look {
                Some((Look { label, material, .. }, _)) => {
                    let put = || store.put(format!("Figure/{label}"), material.clone());
                    materials.entry(label).or_insert_with(put).clone()
                }
                None => {
                    let material = plain::material(source, &mut images, store);
                    store.put(format!("{name}/Material"), material)
                }
            };
            let (morph_ranges, morphs) = morphs_of(source).unzip();
            let morphs = morphs.map(|buffer| store.put(format!("{name}/Morphs"), buffer));

            let (joints, weights): (Vec<_>, _) = source.strongest().unzip();
            // Artists mirror one shoe to make the other, and its back faces would be the ones drawn.
            let is_mirrored = mirrors[joints[0][0] as usize];
            let vertices = Vertices { source, joints, weights, morph_ranges, look, is_mirrored };
            let lods = vertices.lods(character.detail_levels(), &name, store);
            parts.push(Part { name: Name::new(source.name().to_owned()), lods, material, morphs });
        }
    }
    parts
}

/// Whether each matrix of the palette mirrors.
fn mirrors_at_rest(character: &Character) -> Vec<bool> {
    let mut crowd = Crowd::new();
    let mut palette = vec![[[0.0; 4]; 4]; character.palette_len()];
    crowd
        .spawn(character, Affine::IDENTITY)
        .and_then(|it| Evaluator::new().plan(&crowd, View::of(&[it]))?.write_palettes(&mut palette))
        .expect("any character can be posed at rest");
    palette.iter().map(|it| Mat4::from_cols_array_2d(it).determinant() < 0.0).collect()
}

/// Each vertex's range of the offsets, and the offsets. Most vertices have none.
fn morphs_of(source: &cavalcade::Mesh) -> Option<(Vec<[u32; 2]>, ShaderBuffer)> {
    let mut by_vertex = vec![Vec::new(); source.positions().len()];
    for target in source.morph_targets() {
        for (number, &vertex) in target.vertices().iter().enumerate() {
            by_vertex[vertex as usize].push(MorphOffset {
                position: target.position_offsets()[number],
                weight_index: target.weight_index() as u32,
                normal: target.normal_offsets().map_or([0.0; 3], |it| it[number]),
                default_weight: target.default_weight(),
            });
        }
    }
    let offsets = by_vertex.concat();
    let bytes = bytemuck::cast_slice(&offsets);
    if bytes.len() > MAX_MORPH_BYTES {
        warn!("{:?} keeps its default shape, as its morphs take over 128 MiB", source.name());
        return None;
    }
    let ranges = by_vertex.iter().scan(0, |end, own| {
        let start = std::mem::replace(end, *end + own.len() as u32);
        Some([start, *end])
    });
    (!bytes.is_empty()).then(|| (ranges.collect(), ShaderBuffer::new(bytes, default())))
}

/// All of one mesh's vertices, which each LOD takes some of.
struct Vertices<'a> {
    source: &'a cavalcade::Mesh,
    joints: Vec<[u32; 4]>,
    weights: Vec<[f32; 4]>,
    morph_ranges: Option<Vec<[u32; 2]>>,
    /// With its own vertex for each of these.
    look: Option<(&'a Look, Vec<u32>)>,
    is_mirrored: bool,
}

impl Vertices<'_> {
    fn lods(&self, count: usize, name: &str, store: &mut impl Store) -> Arc<[Handle<Mesh>]> {
        let mut lods = Vec::<Handle<Mesh>>::new();
        for lod in (0..count).take_while(|&lod| !self.source.lod_indices(lod).is_empty()) {
            let indices = self.source.lod_indices(lod);
            lods.push(match lods.last().filter(|_| indices == self.source.lod_indices(lod - 1)) {
                Some(same) => same.clone(),
                None => store.put(format!("{name}/Lod{lod}"), self.mesh(indices)),
            });
        }
        lods.into()
    }

    fn mesh(&self, indices: &[u32]) -> Mesh {
        let source = self.source;
        let mut used = indices.to_vec();
        let mut corners = Vec::from_iter(0..indices.len() as u32);
        // With no normals it is flat shaded, so each corner needs a vertex of its own.
        if source.normals().is_some() {
            used.sort_unstable();
            used.dedup();
            corners =
                indices.iter().map(|index| used.partition_point(|it| it < index) as u32).collect();
        }

        let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default());
        mesh.insert_attribute(Mesh::ATTRIBUTE_POSITION, pick(source.positions(), &used));
        mesh.insert_attribute(JOINTS, pick(&self.joints, &used));
        mesh.insert_attribute(WEIGHTS, pick(&self.weights, &used));
        // A tint reaches the material as the vertices' colour, so every mesh has one.
        let colors =
            source.colors().map_or_else(|| vec![[1.0; 4]; used.len()], |it| pick(it, &used));
        mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, colors);
        if let Some(ranges) = &self.morph_ranges {
            mesh.insert_attribute(MORPHS, pick(ranges, &used));
        }
        match source.normals() {
            Some(normals) => mesh.insert_attribute(Mesh::ATTRIBUTE_NORMAL, pick(normals, &used)),
            None => mesh.compute_flat_normals(),
        }
        if self.is_mirrored {
            corners.chunks_mut(3).for_each(<[_]>::reverse);
        }
        mesh.insert_indices(Indices::U32(corners));
        self.add_textures(&mut mesh, &used);
        mesh
    }

    fn add_textures(&self, mesh: &mut Mesh, used: &[u32]) {
        let Some((look, vertices)) = &self.look else {
            if let Some(tex_coords) = self.source.tex_coords() {
                mesh.insert_attribute(Mesh::ATTRIBUTE_UV_0, pick(tex_coords, used));
            }
            return;
        };
        let used = pick(vertices, used);
        for (set, values) in
            [Mesh::ATTRIBUTE_UV_0, Mesh::ATTRIBUTE_UV_1].into_iter().zip(&look.tex_coords)
        {
            values.iter().for_each(|values| mesh.insert_attribute(set, pick(values, &used)));
        }
        // Those of a flat mesh belong to its corners, which a LOD changes.
        if let Some(tangents) = &look.tangents
            && (self.source.normals().is_some() || mesh.generate_tangents().is_err())
        {
            mesh.insert_attribute(Mesh::ATTRIBUTE_TANGENT, pick(tangents, &used));
        }
    }
}

fn pick<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
    indices.iter().map(|&index| values[index as usize]).collect()
}
