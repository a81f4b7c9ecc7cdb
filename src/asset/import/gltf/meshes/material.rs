//! A material's base colour, and the image of it.

use std::sync::Arc;

use glam::{DAffine2, DVec2};
use serde_json::Value;

use super::Reader;
use crate::asset::import::gltf::buffers::Uri;
use crate::asset::import::gltf::document::item;
use crate::asset::import::gltf::narrow;
use crate::asset::import::meshes::{check_is_image, or_warn};
use crate::asset::import::text::{name_or_number, whole};
use crate::support::error::{error, warning};
use crate::{AlphaMode, Result, Texture, Wrap};

/// Extensions that give a texture its image in another format, for when it has no PNG or JPEG.
const OTHER_SOURCES: [&str; 4] =
    ["EXT_texture_webp", "EXT_texture_avif", "KHR_texture_basisu", "MSFT_texture_dds"];

pub(super) struct Material {
    pub color: [f32; 4],
    pub texture: Option<Texture>,
    pub alpha_mode: AlphaMode,
    /// Which of a mesh's sets of texture coordinates it uses.
    pub set: usize,
    /// Quantised meshes rely on this to scale their coordinates back.
    transform: Option<DAffine2>,
}

#[derive(Clone)]
pub(super) struct Image {
    name: Arc<str>,
    bytes: Arc<[u8]>,
}

impl Reader<'_, '_> {
    pub(super) fn material(&mut self, index: Option<usize>) -> Result<Material> {
        let material = index.map(|index| item(&self.document.materials, "material", index));
        let material = material.transpose()?.unwrap_or(&Value::Null);
        let (color, reference) = match &material["extensions"]["KHR_materials_pbrSpecularGlossiness"]
        {
            Value::Null => {
                let metallic = &material["pbrMetallicRoughness"];
                (&metallic["baseColorFactor"], &metallic["baseColorTexture"])
            }
            glossy => (&glossy["diffuseFactor"], &glossy["diffuseTexture"]),
        };
        let transform = &reference["extensions"]["KHR_texture_transform"];
        let texture = link(&reference["index"]).map(|index| self.texture(index));
        let cutoff = (material["alphaCutoff"].as_f64()).map_or(0.5, |it| it.clamp(0.0, 2.0) as f32);
        Ok(Material {
            alpha_mode: match material["alphaMode"].as_str() {
                Some("MASK") => AlphaMode::Mask(cutoff),
                Some("BLEND") => AlphaMode::Blend,
                _ => AlphaMode::Opaque,
            },
            color: narrow(numbers(color).unwrap_or([1.0; 4])),
            texture: texture.transpose()?.flatten(),
            set: link(&transform["texCoord"]).or(link(&reference["texCoord"])).unwrap_or(0),
            transform: transform.is_object().then(|| matrix(transform)),
        })
    }

    fn texture(&mut self, index: usize) -> Result<Option<Texture>> {
        let texture = self.document.textures.get(index).unwrap_or(&Value::Null);
        let others = OTHER_SOURCES.iter().map(|&name| &texture["extensions"][name]);
        let Some(source) = [texture].into_iter().chain(others).find_map(|it| link(&it["source"]))
        else {
            self.accessors
                .context
                .warn(warning!(MissingTexture, "texture {index} is left out: it has no image"));
            return Ok(None);
        };
        if !self.images.contains_key(&source) {
            let image = self.image(source).map_err(|e| e.about(format_args!("image {source}")));
            self.images.insert(source, or_warn(image, self.accessors.context)?);
        }
        let sampler = link(&texture["sampler"]).and_then(|index| self.document.samplers.get(index));
        let wrap = ["wrapS", "wrapT"].map(|axis| match sampler.and_then(|it| link(&it[axis])) {
            Some(33071) => Wrap::Clamp,
            Some(33648) => Wrap::Mirror,
            _ => Wrap::Repeat,
        });
        Ok(self.images[&source].clone().map(|Image { name, bytes }| Texture { name, bytes, wrap }))
    }

    fn image(&mut self, index: usize) -> Result<Image> {
        let image = item(&self.document.images, "image", index)?;
        let context = &mut *self.accessors.context;
        let mut name = name_or_number(&image.name, "image", index);
        let bytes: Arc<[u8]> = match (image.view.0, &image.uri) {
            (Some(view), _) => {
                let (bytes, _) = self.accessors.buffers.view(view, context)?;
                context.budget.spend_bytes(bytes.len())?;
                bytes.into()
            }
            (None, Some(uri)) => match Uri::parse(uri)? {
                Uri::File(file) => {
                    name = file.to_string();
                    context.read_image(&file)?
                }
                inline => inline.read(context)?.into(),
            },
            (None, None) => return Err(error!(Malformed, "it has no data")),
        };
        check_is_image(&bytes).map_err(|e| e.about(format_args!("\"{name}\"")))?;
        Ok(Image { name: name.into(), bytes })
    }
}

impl Material {
    pub fn transform(&self, tex_coords: &mut [[f32; 2]]) {
        let Some(transform) = self.transform else { return };
        for place in tex_coords {
            *place = narrow(transform.transform_point2(place.map(f64::from).into()).into());
        }
    }
}

/// Scale, then a turn that is anticlockwise with v down, then an offset.
fn matrix(transform: &Value) -> DAffine2 {
    let [across, down] = numbers(&transform["scale"]).unwrap_or([1.0; 2]);
    let (sin, cos) = libm::sincos(transform["rotation"].as_f64().unwrap_or(0.0));
    let offset = numbers(&transform["offset"]).unwrap_or([0.0; 2]);
    DAffine2::from_cols(DVec2::new(cos, -sin) * across, DVec2::new(sin, cos) * down, offset.into())
}

fn link(value: &Value) -> Option<usize> {
    value.as_f64().and_then(whole)
}

fn numbers<const N: usize>(value: &Value) -> Option<[f64; N]> {
    let items = value.as_array().filter(|items| items.len() == N)?;
    items.iter().map(Value::as_f64).collect::<Option<Vec<_>>>()?.try_into().ok()
}
