//! The part of a material that is drawn: its base colour.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use glam::{Affine2, Vec3, Vec4};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::super::texture::Texture;
use super::file::{File, item};

pub struct Material {
    pub colour: Vec3,
    pub texture: Option<Arc<Texture>>,
    /// Which of a mesh's sets of texture coordinates it uses, and what it does to them.
    pub uv_set: u32,
    pub uv_transform: Affine2,
}

/// A file's images, each decoded when it is first wanted.
#[derive(Default)]
pub struct Images(BTreeMap<usize, Result<Arc<Texture>>>);

impl Material {
    pub fn read(file: &File, index: Option<usize>, images: &mut Images) -> Result<Self> {
        let material = index.map(|index| item(&file.document.materials, "material", index));
        let base = &material.transpose()?.unwrap_or(&Value::Null)["pbrMetallicRoughness"];
        let reference = &base["baseColorTexture"];
        let texture = get(&reference["index"]).and_then(|i: usize| file.document.textures.get(i));
        let image = texture.and_then(|texture| get(&texture["source"]));
        // Quantised meshes rely on this extension to scale their coordinates back.
        let transform = &reference["extensions"]["KHR_texture_transform"];
        Ok(Self {
            colour: Vec4::from(get(&base["baseColorFactor"]).unwrap_or([1.0; 4])).truncate(),
            texture: image.and_then(|image| images.get(file, image)),
            uv_set: get(&reference["texCoord"]).unwrap_or(0),
            uv_transform: Affine2::from_scale_angle_translation(
                get(&transform["scale"]).unwrap_or([1.0; 2]).into(),
                -get(&transform["rotation"]).unwrap_or(0.0_f32),
                get(&transform["offset"]).unwrap_or([0.0; 2]).into(),
            ),
        })
    }
}

impl Images {
    /// Why each image that could not be used was left out.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        let failed =
            self.0.iter().filter_map(|(index, image)| Some((index, image.as_ref().err()?)));
        failed.map(|(index, error)| format!("image {index} is not drawn: {error:#}"))
    }

    fn get(&mut self, file: &File, index: usize) -> Option<Arc<Texture>> {
        let decode = || {
            let image = item(&file.document.images, "image", index)?;
            match image.buffer_view {
                Some(view) => Texture::decode(file.view(view.value())?),
                None => {
                    Texture::decode(&file.fetch(image.uri.as_ref().context("it has no data")?)?)
                }
            }
        };
        self.0.entry(index).or_insert_with(|| decode().map(Arc::new)).as_ref().ok().cloned()
    }
}

fn get<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}
