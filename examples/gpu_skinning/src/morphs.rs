//! A mesh's morph targets, sorted by vertex so that a vertex shader can find its own.

use bytemuck::{Pod, Zeroable};
use cavalcade::Mesh;

/// What one morph target adds to one vertex.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct MorphOffset {
    position: [f32; 3],
    weight_index: u32,
    normal: [f32; 3],
    default_weight: f32,
}

/// All the offsets, and where each vertex's start and end.
pub fn by_vertex(mesh: &Mesh) -> (Vec<MorphOffset>, Vec<[u32; 2]>) {
    let mut of_vertex = vec![Vec::new(); mesh.positions().len()];
    for target in mesh.morph_targets() {
        for (entry, &vertex) in target.vertices().iter().enumerate() {
            of_vertex[vertex as usize].push(MorphOffset {
                position: target.position_offsets()[entry],
                weight_index: target.weight_index() as u32,
                normal: target.normal_offsets().map_or([0.0; 3], |normals| normals[entry]),
                default_weight: target.default_weight(),
            });
        }
    }
    // A binding cannot be empty.
    let mut all = vec![MorphOffset::default()];
    let ranges = Vec::from_iter(of_vertex.into_iter().map(|own| {
        let start = all.len() as u32;
        all.extend(own);
        [start, all.len() as u32]
    }));
    (all, ranges)
}
