//! Parts from a character's own meshes, which have only a base colour and its texture.

use bevy::asset::RenderAssetUsages;
use bevy::image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor};
use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use cavalcade::{Character, Texture, Wrap};

use super::parts::{Influences, Part, PartsBuilder, Store};

pub(super) fn parts(character: &Character, store: &mut impl Store) -> Vec<Part> {
    let mut builder = PartsBuilder::new(character);
    let mut images = HashMap::new();
    for (number, source) in character.meshes().iter().enumerate().filter(|it| it.1.is_visible()) {
        let base_color_texture = source.texture().and_then(|texture| {
            let label = format!("Figure/Texture{number}");
            let upload = || decode(texture).map(|image| store.put(label, image));
            images.entry(texture).or_insert_with(upload).clone()
        });
        let material = StandardMaterial {
            base_color: LinearRgba::from_f32_array(source.base_color()).into(),
            base_color_texture,
            alpha_mode: match source.alpha_mode() {
                cavalcade::AlphaMode::Opaque => AlphaMode::Opaque,
                cavalcade::AlphaMode::Mask(cutoff) => AlphaMode::Mask(cutoff),
                cavalcade::AlphaMode::Blend => AlphaMode::Blend,
            },
            // Nothing says whether it shines, or whether a cloak is to be seen from behind.
            perceptual_roughness: 1.0,
            double_sided: true,
            cull_mode: None,
            ..default()
        };
        let material = store.put(format!("Figure/Material{number}"), material);

        let (mesh, influences) = geometry(source);
        builder.add(source.name(), mesh, influences, material, store);
    }
    builder.finish()
}

pub(super) fn geometry(source: &cavalcade::Mesh) -> (Mesh, Influences) {
    let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default());
    mesh.insert_indices(Indices::U32(source.indices().to_vec()));
    mesh.insert_attribute(Mesh::ATTRIBUTE_POSITION, source.positions().to_vec());
    if let Some(normals) = source.normals() {
        mesh.insert_attribute(Mesh::ATTRIBUTE_NORMAL, normals.to_vec());
    }
    if let Some(tex_coords) = source.tex_coords() {
        mesh.insert_attribute(Mesh::ATTRIBUTE_UV_0, tex_coords.to_vec());
    }
    if let Some(colors) = source.colors() {
        mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, colors.to_vec());
    }
    let mut influences: Vec<_> = source.strongest::<4>().collect();
    if source.normals().is_none() {
        mesh.duplicate_vertices();
        mesh.compute_flat_normals();
        influences = source.indices().iter().map(|&it| influences[it as usize]).collect();
    }
    (mesh, influences.into_iter().unzip())
}

fn decode(texture: &Texture) -> Option<Image> {
    let pixels = image::load_from_memory(texture.bytes());
    let pixels = pixels.inspect_err(|cause| warn!("{:?} is left out: {cause}", texture.name()));
    let [address_mode_u, address_mode_v] = texture.wrap().map(|wrap| match wrap {
        Wrap::Clamp => ImageAddressMode::ClampToEdge,
        Wrap::Mirror => ImageAddressMode::MirrorRepeat,
        _ => ImageAddressMode::Repeat,
    });
    let linear = ImageSamplerDescriptor::linear();
    let sampler = ImageSamplerDescriptor { address_mode_u, address_mode_v, ..linear };
    let image =
        Image::from_dynamic(pixels.ok()?.into_rgba8().into(), true, RenderAssetUsages::default());
    Some(Image { sampler: ImageSampler::Descriptor(sampler), ..image })
}
