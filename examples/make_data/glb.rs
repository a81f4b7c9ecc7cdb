//! Writes one skinned mesh and its clips as binary glTF.

use glam::{DMat4, DQuat};
use serde_json::{Value, json};

use crate::mesh::{Colour, Mesh};
use crate::motion::Loop;
use crate::skeleton::Skeleton;

const UNSIGNED_BYTE: u32 = 5121;
const UNSIGNED_SHORT: u32 = 5123;
const FLOAT: u32 = 5126;
const VERTICES: u32 = 34962;
const INDICES: u32 = 34963;

/// The file's bytes. Each bone is the node, and the joint, with its own index.
pub fn encode(name: &str, mesh: &Mesh, clips: &[Loop]) -> Vec<u8> {
    let skeleton = mesh.skeleton;
    let count = skeleton.bones.len();
    let mut buffer = Buffer::default();
    let primitive = primitive(&mut buffer, mesh);
    let unbind = skeleton.bones.iter().map(|bone| DMat4::from_translation(-bone.origin));
    let inverse_binds = buffer.floats("MAT4", unbind.map(|matrix| matrix.to_cols_array()));
    let animations = Vec::from_iter(clips.iter().map(|c| animation(&mut buffer, skeleton, c)));

    let mut nodes = Vec::from_iter((0..count).map(|bone| node(skeleton, bone)));
    nodes.push(json!({ "name": name, "mesh": 0, "skin": 0 }));
    let joints = Vec::from_iter(0..count);
    let mut document = json!({
        "asset": { "version": "2.0", "generator": "Cavalcade's make_data example" },
        "scene": 0,
        "scenes": [{ "nodes": [0, count] }],
        "nodes": nodes,
        "skins": [{ "name": name, "joints": joints, "inverseBindMatrices": inverse_binds }],
        "meshes": [{ "name": name, "primitives": [primitive] }],
        "materials": [{ "doubleSided": true, "pbrMetallicRoughness": { "metallicFactor": 0 } }],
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

/// There are no normals, which in glTF asks for flat shading.
fn primitive(buffer: &mut Buffer, mesh: &Mesh) -> Value {
    let vertices = || mesh.vertices.iter();
    let positions = buffer.bounded("VEC3", vertices().map(|v| v.position.to_array()));
    let colours = buffer.shorts("VEC4", vertices().map(|v| linear(v.colour)));
    let joints = buffer.bytes(vertices().map(|v| match v.bones.map(|bone| bone as u8) {
        [a, b] if a == b => [a, 0, 0, 0],
        [a, b] => [a, b, 0, 0],
    }));
    let weights = buffer.bytes(vertices().map(|v| match v.bones {
        [a, b] if a == b => [255, 0, 0, 0],
        _ => [128, 127, 0, 0],
    }));
    let corners = mesh.triangles.as_flattened().iter();
    let indices = buffer.shorts("SCALAR", corners.map(|&corner| [corner as u16]));

    for accessor in [colours, weights] {
        buffer.accessors[accessor]["normalized"] = true.into();
    }
    for view in [positions, colours, joints, weights] {
        buffer.views[view]["target"] = VERTICES.into();
    }
    buffer.views[indices]["target"] = INDICES.into();
    let attributes = json!({
        "POSITION": positions, "COLOR_0": colours, "JOINTS_0": joints, "WEIGHTS_0": weights,
    });
    json!({ "attributes": attributes, "indices": indices, "material": 0 })
}

fn linear(colour: Colour) -> [u16; 4] {
    let [_, red, green, blue] = colour.to_be_bytes();
    [red, green, blue, 255].map(|byte| (libm::pow(f64::from(byte) / 255.0, 2.2) * 65535.0) as u16)
}

fn animation(buffer: &mut Buffer, skeleton: &Skeleton, clip: &Loop) -> Value {
    let keys = clip.keys(skeleton);
    let times = buffer.bounded("SCALAR", keys.iter().map(|&(time, _)| [time]));
    let travel = buffer.floats("VEC3", keys.iter().map(|(_, pose)| pose.root.to_array()));
    let mut curves = vec![(0, "translation", travel)];
    for bone in 0..skeleton.bones.len() {
        let rotations = || keys.iter().map(|(_, pose)| pose.rotations[bone].normalize());
        if rotations().any(|rotation| rotation != DQuat::IDENTITY) {
            let values = buffer.floats("VEC4", rotations().map(|rotation| rotation.to_array()));
            curves.push((bone, "rotation", values));
        }
    }
    let curves = curves.into_iter().enumerate().map(|(sampler, (node, path, values))| {
        let channel = json!({ "sampler": sampler, "target": { "node": node, "path": path } });
        (channel, json!({ "input": times, "output": values }))
    });
    let (channels, samplers): (Vec<_>, Vec<_>) = curves.unzip();
    json!({ "name": clip.name, "channels": channels, "samplers": samplers })
}

/// The binary chunk. Each accessor has a view of its own, with the same index.
#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl Buffer {
    fn bytes(&mut self, rows: impl Iterator<Item = [u8; 4]>) -> usize {
        self.push("VEC4", UNSIGNED_BYTE, rows.map(|row| row.map(u8::to_le_bytes)))
    }

    fn shorts<const N: usize>(
        &mut self,
        shape: &str,
        rows: impl Iterator<Item = [u16; N]>,
    ) -> usize {
        self.push(shape, UNSIGNED_SHORT, rows.map(|row| row.map(u16::to_le_bytes)))
    }

    fn floats<const N: usize>(
        &mut self,
        shape: &str,
        rows: impl Iterator<Item = [f64; N]>,
    ) -> usize {
        self.push(shape, FLOAT, rows.map(|row| row.map(|x| (x as f32).to_le_bytes())))
    }

    /// Floats with their bounds, which glTF demands of positions and times.
    fn bounded<const N: usize>(
        &mut self,
        shape: &str,
        rows: impl Iterator<Item = [f64; N]> + Clone,
    ) -> usize {
        let accessor = self.floats(shape, rows.clone());
        for (key, pick) in [("min", f32::min as fn(f32, f32) -> f32), ("max", f32::max)] {
            let bound = |axis| rows.clone().map(|row| row[axis] as f32).reduce(pick);
            self.accessors[accessor][key] = (0..N).map(bound).collect();
        }
        accessor
    }

    fn push<const N: usize, const SIZE: usize>(
        &mut self,
        shape: &str,
        component: u32,
        rows: impl Iterator<Item = [[u8; SIZE]; N]>,
    ) -> usize {
        let (index, start) = (self.accessors.len(), self.bytes.len());
        self.bytes.extend(rows.flatten().flatten());
        let length = self.bytes.len() - start;
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.views.push(json!({ "buffer": 0, "byteOffset": start, "byteLength": length }));
        let count = length / (N * SIZE);
        self.accessors.push(
            json!({ "bufferView": index, "componentType": component, "count": count, "type": shape }),
        );
        index
    }
}
