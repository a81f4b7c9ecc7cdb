//! Meshes, materials and images, each written once however many figures have it.

use std::collections::HashMap;
use std::io::Cursor;

use glam::Vec3;
use image::ImageFormat;
use serde_json::{Value, json};

use super::buffer::{Buffer, Usage, push};
use crate::character::Binding;
use crate::support::error::{ensure, error};
use crate::support::math::srgb_to_linear;
use crate::{AlphaMode, Mesh, Result, Texture, Wrap};

/// A character's fingerprint, and the index of one of its meshes.
type MeshId = (u64, usize);

#[derive(Default)]
pub(super) struct Meshes {
    pub meshes: Vec<Value>,
    pub materials: Vec<Value>,
    pub textures: Vec<Value>,
    pub images: Vec<Value>,
    pub samplers: Vec<Value>,
    /// Each without its material.
    primitives: HashMap<MeshId, Value>,
    /// Meshes and materials, by their text.
    known: HashMap<String, usize>,
    known_textures: HashMap<Texture, usize>,
}

impl Meshes {
    /// A glTF mesh for all the `parts` of one node. `color` replaces their base colours.
    pub fn add(
        &mut self,
        parts: &[(MeshId, &Mesh)],
        color: Option<[f32; 4]>,
        buffer: &mut Buffer,
    ) -> Result<usize> {
        let mut primitives = Vec::new();
        for &(id, mesh) in parts {
            let mut primitive = match self.primitives.get(&id) {
                Some(known) => known.clone(),
                None => primitive(mesh, buffer)?,
            };
            self.primitives.entry(id).or_insert_with(|| primitive.clone());
            primitive["material"] = self.material(mesh, color, buffer)?.into();
            primitives.push(primitive);
        }
        let (name, targets) = (parts[0].1.name(), parts[0].1.morph_targets());
        let mesh = json!({
            "name": name,
            "primitives": primitives,
            "weights": Vec::from_iter(targets.clone().map(|it| it.default_weight())),
            "extras": {"targetNames": Vec::from_iter(targets.map(|it| it.name()))},
        });
        Ok(*self.known.entry(mesh.to_string()).or_insert_with(|| push(&mut self.meshes, mesh)))
    }

    fn material(
        &mut self,
        mesh: &Mesh,
        color: Option<[f32; 4]>,
        buffer: &mut Buffer,
    ) -> Result<usize> {
        let [red, green, blue, alpha] = mesh.base_color().map(|it| it.clamp(0.0, 1.0));
        let [given @ .., amount] = color.unwrap_or_default();
        let mixed = Vec3::new(red, green, blue).lerp(given.map(srgb_to_linear).into(), amount);
        let [red, green, blue] = mixed.min(Vec3::ONE).into();
        let texture = mesh.texture().filter(|_| mesh.tex_coords().is_some());
        let texture = texture.map(|it| self.texture(it, buffer)).transpose()?;
        let (mode, cutoff) = match mesh.alpha_mode() {
            AlphaMode::Opaque => ("OPAQUE", None),
            AlphaMode::Mask(cutoff) => ("MASK", Some(cutoff.max(0.0))),
            AlphaMode::Blend => ("BLEND", None),
        };
        let material = json!({
            "name": mesh.name(),
            "pbrMetallicRoughness": {
                "baseColorFactor": [red, green, blue, alpha],
                "baseColorTexture": texture.map(|index| json!({"index": index})),
                "metallicFactor": 0,
            },
            "alphaMode": mode,
            "alphaCutoff": cutoff,
            "doubleSided": true,
        });
        Ok(*self
            .known
            .entry(material.to_string())
            .or_insert_with(|| push(&mut self.materials, material)))
    }

    fn texture(&mut self, texture: &Texture, buffer: &mut Buffer) -> Result<usize> {
        if let Some(&known) = self.known_textures.get(texture) {
            return Ok(known);
        }
        let (format, view) = match image::guess_format(texture.bytes()) {
            Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => {
                (format, buffer.view(texture.bytes(), Usage::Other))
            }
            // TGA has no signature.
            format => (
                ImageFormat::Png,
                buffer.view(&png(texture, format.unwrap_or(ImageFormat::Tga))?, Usage::Other),
            ),
        };
        let [across, down] = texture.wrap().map(|wrap| match wrap {
            Wrap::Repeat => 10497,
            Wrap::Clamp => 33071,
            Wrap::Mirror => 33648,
        });
        let source =
            push(&mut self.images, json!({"bufferView": view, "mimeType": format.to_mime_type()}));
        let sampler = push(&mut self.samplers, json!({"wrapS": across, "wrapT": down}));
        let index = push(&mut self.textures, json!({"source": source, "sampler": sampler}));
        self.known_textures.insert(texture.clone(), index);
        Ok(index)
    }
}

fn png(texture: &Texture, format: ImageFormat) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    image::load_from_memory_with_format(texture.bytes(), format)
        .and_then(|it| it.into_rgba8().write_to(&mut file, ImageFormat::Png))
        .map_err(|cause| {
            error!(
                Unsupported,
                "glTF cannot hold the image \"{}\", so save that as a PNG: {cause}",
                texture.name()
            )
        })?;
    Ok(file.into_inner())
}

fn primitive(mesh: &Mesh, buffer: &mut Buffer) -> Result<Value> {
    // Our vertices have the targets at their default weights, and glTF's have them at 0.
    let (mut positions, mut normals) =
        (mesh.surface.positions.clone(), mesh.surface.normals.clone());
    for (target, offsets) in mesh.morph_targets().zip(&mesh.surface.morph_targets) {
        offsets.add_to(&mut positions, &mut normals, -target.default_weight());
    }
    normals.iter_mut().for_each(|it| *it = Vec3::from(*it).normalize_or(Vec3::Y).into());
    let colors =
        Vec::from_iter(mesh.surface.colors.as_flattened().iter().map(|it| it.clamp(0.0, 1.0)));

    let mut attributes =
        json!({"POSITION": buffer.bounded(positions.as_flattened(), 3, Usage::Vertices)});
    let tex_coords = mesh.surface.tex_coords.as_flattened();
    for (name, numbers, width) in [
        ("NORMAL", normals.as_flattened(), 3),
        ("TEXCOORD_0", tex_coords, 2),
        ("COLOR_0", &colors, 4),
    ] {
        if !numbers.is_empty() {
            attributes[name] = buffer.accessor(numbers, width, Usage::Vertices).into();
        }
    }
    if let Binding::Skin(_) = mesh.binding {
        add_influences(mesh, &mut attributes, buffer)?;
    }
    let targets = Vec::from_iter(mesh.morph_targets().map(|target| {
        let mut dense = |offsets: &[[f32; 3]]| {
            let mut all = vec![[0.0; 3]; positions.len()];
            target.vertices().iter().zip(offsets).for_each(|(&vertex, &it)| all[vertex as usize] = it);
            buffer.bounded(all.as_flattened(), 3, Usage::Vertices)
        };
        json!({"POSITION": dense(target.position_offsets()), "NORMAL": target.normal_offsets().map(dense)})
    }));
    let indices = buffer.accessor(mesh.indices(), 1, Usage::Indices);
    Ok(json!({"attributes": attributes, "indices": indices, "targets": targets}))
}

/// Every influence, in as many sets of four as that takes.
fn add_influences(mesh: &Mesh, attributes: &mut Value, buffer: &mut Buffer) -> Result<()> {
    let vertices = 0..mesh.positions().len();
    let mut all = Vec::from_iter(vertices.map(|it| mesh.surface.influences_of(it).to_vec()));
    for own in &mut all {
        // A vertex may name a joint only once.
        for at in (1..own.len()).rev() {
            if let Some(first) = own[..at].iter().position(|it| it.0 == own[at].0) {
                own[first].1 += own.remove(at).1;
            }
        }
        own.retain(|it| it.1 > 0.0);
        let fits = own.iter().all(|it| it.0 <= u16::MAX.into());
        ensure!(
            fits,
            LimitExceeded,
            "the skin of \"{}\" has more joints than glTF's 65,536",
            mesh.name()
        );
    }
    for set in 0..all.iter().map(Vec::len).max().unwrap_or(0).div_ceil(4) {
        let four = |own| {
            (4 * set..4 * set + 4)
                .map(move |at| <[(u32, f32)]>::get(own, at).copied().unwrap_or_default())
        };
        let (joints, weights): (Vec<u16>, Vec<f32>) = all
            .iter()
            .flat_map(|own| four(own))
            .map(|(joint, weight)| (joint as u16, weight))
            .unzip();
        attributes[format!("JOINTS_{set}")] = buffer.accessor(&joints, 4, Usage::Vertices).into();
        attributes[format!("WEIGHTS_{set}")] = buffer.accessor(&weights, 4, Usage::Vertices).into();
    }
    Ok(())
}
