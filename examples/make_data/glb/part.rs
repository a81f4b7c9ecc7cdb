//! A glTF mesh with its material and its morph targets.

use glam::DVec3;
use serde_json::{Value, json};

use super::buffer::Buffer;
use crate::mesh::{Colour, Mesh};
use crate::surface::{Morph, Surface};

const VERTICES: u32 = 34962;
const INDICES: u32 = 34963;

pub struct Part {
    pub mesh: Value,
    pub material: Value,
    /// The names of the mesh's morph targets, in order.
    pub morphs: Vec<&'static str>,
}

impl Part {
    /// There are no normals, which in glTF asks for flat shading.
    pub fn faceted(buffer: &mut Buffer, name: &str, mesh: &Mesh) -> Self {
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
        let attributes = [
            ("POSITION", positions),
            ("COLOR_0", colours),
            ("JOINTS_0", joints),
            ("WEIGHTS_0", weights),
        ];
        let primitive = primitive(buffer, &attributes, &mesh.triangles, 0);
        Self {
            mesh: json!({ "name": name, "primitives": [primitive] }),
            material: json!({ "doubleSided": true, "pbrMetallicRoughness": { "metallicFactor": 0 } }),
            morphs: Vec::new(),
        }
    }

    /// The surface at `index`, with a target for each morph that moves it.
    pub fn smooth(
        buffer: &mut Buffer,
        surfaces: &[Surface],
        morphs: &[Morph],
        index: usize,
    ) -> Self {
        let surface = &surfaces[index];
        let vertices = || surface.vertices.iter();
        let mut attributes = vec![
            ("POSITION", buffer.bounded("VEC3", vertices().map(|v| v.position.to_array()))),
            ("NORMAL", buffer.floats("VEC3", surface.normals().iter().map(DVec3::to_array))),
            ("JOINTS_0", buffer.bytes(vertices().map(|v| v.influences().map(|(bone, _)| bone)))),
            (
                "WEIGHTS_0",
                buffer.bytes(vertices().map(|v| v.influences().map(|(_, weight)| weight))),
            ),
        ];
        let mut colour = surface.vertices[0].colour;
        if vertices().any(|v| v.colour != colour) {
            attributes
                .push(("COLOR_0", buffer.shorts("VEC4", vertices().map(|v| linear(v.colour)))));
            colour = 0xffffff;
        }
        let primitive = primitive(buffer, &attributes, &surface.triangles, index);
        let mut mesh = json!({ "name": surface.name, "primitives": [primitive] });

        let targets = morphs.iter().filter_map(|morph| {
            Some((morph.name, target(buffer, surface, &morph.surfaces[index])?))
        });
        let (morphs, targets): (Vec<_>, Vec<_>) = targets.unzip();
        if !morphs.is_empty() {
            mesh["primitives"][0]["targets"] = targets.into();
            mesh["weights"] = vec![0; morphs.len()].into();
            mesh["extras"] = json!({ "targetNames": morphs });
        }
        let factor = linear(colour).map(|channel| (f64::from(channel) / 6.5535).round() / 1e4);
        let shading = json!({ "baseColorFactor": factor, "metallicFactor": 0 });
        let material =
            json!({ "name": surface.name, "doubleSided": true, "pbrMetallicRoughness": shading });
        Self { mesh, material, morphs }
    }
}

fn primitive(
    buffer: &mut Buffer,
    attributes: &[(&str, usize)],
    triangles: &[[usize; 3]],
    material: usize,
) -> Value {
    let corners = triangles.as_flattened().iter();
    let indices = buffer.shorts("SCALAR", corners.map(|&corner| [corner as u16]));
    buffer.set_target(indices, INDICES);
    for &(name, accessor) in attributes {
        buffer.set_target(accessor, VERTICES);
        if matches!(name, "COLOR_0" | "WEIGHTS_0") {
            buffer.accessors[accessor]["normalized"] = true.into();
        }
    }
    let attributes = Value::from_iter(attributes.iter().copied());
    json!({ "attributes": attributes, "indices": indices, "material": material })
}

/// The morph target that turns `rest` into `morphed`, or `None` if they are the same.
fn target(buffer: &mut Buffer, rest: &Surface, morphed: &Surface) -> Option<Value> {
    assert!(rest.triangles == morphed.triangles, "a morph changes the topology of {}", rest.name);
    let pairs = morphed.vertices.iter().zip(&rest.vertices);
    let positions = Vec::from_iter(pairs.map(|(to, from)| to.position - from.position));
    let pairs = morphed.normals().into_iter().zip(rest.normals());
    let normals = Vec::from_iter(pairs.map(|(to, from)| to - from));
    let changes =
        |&vertex: &usize| positions[vertex].length() > 1e-6 || normals[vertex].length() > 1e-3;
    let changed = Vec::from_iter((0..positions.len()).filter(changes));
    (!changed.is_empty()).then(|| {
        let [positions, normals] =
            [&positions, &normals].map(|offsets| buffer.sparse(offsets, &changed));
        json!({ "POSITION": positions, "NORMAL": normals })
    })
}

fn linear(colour: Colour) -> [u16; 4] {
    let [_, red, green, blue] = colour.to_be_bytes();
    [red, green, blue, 255].map(|byte| (libm::pow(f64::from(byte) / 255.0, 2.2) * 65535.0) as u16)
}
