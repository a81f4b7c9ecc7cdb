//! Materials for a character's own meshes, which have only a base colour and its texture.

use bevy::asset::RenderAssetUsages;
use bevy::image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use cavalcade::{Texture, Wrap};

use super::store::Store;

pub(super) type Images<'a> = HashMap<&'a Texture, Option<Handle<Image>>>;

pub(super) fn material<'a>(
    source: &'a cavalcade::Mesh,
    images: &mut Images<'a>,
    store: &mut impl Store,
) -> StandardMaterial {
    let base_color_texture = source.texture().and_then(|texture| {
        let label = format!("Figure/Texture{}", images.len());
        let upload = || decode(texture).map(|image| store.put(label, image));
        images.entry(texture).or_insert_with(upload).clone()
    });
    StandardMaterial {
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
    }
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
