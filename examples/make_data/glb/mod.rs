//! Writes skinned meshes and their clips as binary glTF.

mod animation;
mod buffer;
mod part;

use glam::DMat4;
use serde_json::{Value, json};

use crate::mesh::Mesh;
use crate::motion::Loop;
use crate::skeleton::Skeleton;
use crate::surface::{Morph, Surface};
use animation::animation;
use buffer::Buffer;
use part::Part;

/// The file of a figure that is one faceted mesh.
pub fn encode(name: &str, mesh: &Mesh, clips: &[Loop]) -> Vec<u8> {
    let mut buffer = Buffer::default();
    let part = Part::faceted(&mut buffer, name, mesh);
    file(name, mesh.skeleton, buffer, &[part], clips)
}

/// The file of a figure that is several smooth surfaces, each on a node with its own name.
pub fn encode_smooth(
    name: &str,
    surfaces: &[Surface],
    morphs: &[Morph],
    clips: &[Loop],
) -> Vec<u8> {
    let mut buffer = Buffer::default();
    let parts = (0..surfaces.len()).map(|index| Part::smooth(&mut buffer, surfaces, morphs, index));
    let parts = Vec::from_iter(parts);
    file(name, surfaces[0].skeleton, buffer, &parts, clips)
}

/// Each bone is the node, and the joint, with its own index. The parts' nodes follow the bones.
fn file(
    name: &str,
    skeleton: &Skeleton,
    mut buffer: Buffer,
    parts: &[Part],
    clips: &[Loop],
) -> Vec<u8> {
    let count = skeleton.bones.len();
    let unbind = skeleton.bones.iter().map(|bone| DMat4::from_translation(-bone.origin));
    let inverse_binds = buffer.floats("MAT4", unbind.map(|matrix| matrix.to_cols_array()));
    let animations =
        Vec::from_iter(clips.iter().map(|clip| animation(&mut buffer, skeleton, parts, clip)));

    let mut nodes = Vec::from_iter((0..count).map(|bone| node(skeleton, bone)));
    for (index, part) in parts.iter().enumerate() {
        nodes.push(json!({ "name": part.mesh["name"], "mesh": index, "skin": 0 }));
    }
    let roots = Vec::from_iter([0].into_iter().chain(count..nodes.len()));
    let joints = Vec::from_iter(0..count);
    let mut document = json!({
        "asset": { "version": "2.0", "generator": "Cavalcade's make_data example" },
        "scene": 0,
        "scenes": [{ "nodes": roots }],
        "nodes": nodes,
        "skins": [{ "name": name, "joints": joints, "inverseBindMatrices": inverse_binds }],
        "meshes": Vec::from_iter(parts.iter().map(|part| &part.mesh)),
        "materials": Vec::from_iter(parts.iter().map(|part| &part.material)),
        "animations": animations,
        "accessors": buffer.accessors,
        "bufferViews": buffer.views,
        "buffers": [{ "byteLength": buffer.bytes.len() }],
    });
    // Otherwise the order would depend on which of serde_json's features other crates turn on.
    document.sort_all_objects();

    let chunks =
        [chunk(b"JSON", document.to_string().into(), b' '), chunk(b"BIN\0", buffer.bytes, 0)];
    let body = chunks.concat();
    [b"glTF", &2_u32.to_le_bytes(), &(12 + body.len() as u32).to_le_bytes(), &body[..]].concat()
}

fn chunk(kind: &[u8; 4], mut bytes: Vec<u8>, padding: u8) -> Vec<u8> {
    bytes.resize(bytes.len().next_multiple_of(4), padding);
    [&(bytes.len() as u32).to_le_bytes(), kind, &bytes[..]].concat()
}

fn node(skeleton: &Skeleton, bone: usize) -> Value {
    let bones = &skeleton.bones;
    // Tenths of a millimetre print short, and are finer than any position in the tables.
    let translation = ((skeleton.offset(bone) * 1e4).round() / 1e4).to_array();
    let mut node = json!({ "name": bones[bone].name, "translation": translation });
    let children = Vec::from_iter((0..bones.len()).filter(|&b| bones[b].parent == Some(bone)));
    if !children.is_empty() {
        node["children"] = children.into();
    }
    node
}
