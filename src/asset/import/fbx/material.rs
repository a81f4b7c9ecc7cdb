//! A material's base colour, and the image of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use ufbx::{MaterialMap, WrapMode};

use super::convert;
use crate::asset::import::context::Context;
use crate::asset::import::folder::file_name;
use crate::asset::import::meshes::{check_is_image, or_warn};
use crate::support::error::warning;
use crate::{AlphaMode, Result, Texture, Wrap};

/// What the tools show on a mesh that has no material.
const GREY: [f32; 4] = [0.8, 0.8, 0.8, 1.0];

/// A colour that is darker than this, under a texture, was never meant to be seen.
const NEARLY_BLACK: f32 = 0.1;

pub(super) struct Material<'a> {
    pub color: [f32; 4],
    pub texture: Option<Texture>,
    pub alpha_mode: AlphaMode,
    set: &'a ufbx::VertexVec2,
    transform: DAffine3,
}

#[derive(Default)]
pub(super) struct Images {
    /// By a texture's number. `None` for one that could not be read.
    textures: BTreeMap<u32, Option<Texture>>,
    /// By address: `ufbx` gives textures of one embedded image the same bytes.
    embedded: BTreeMap<*const u8, Arc<[u8]>>,
}

impl<'a> Material<'a> {
    pub fn read(
        material: Option<&ufbx::Material>,
        mesh: &'a ufbx::Mesh,
        images: &mut Images,
        context: &mut Context,
    ) -> Result<Self> {
        let plain = Self {
            color: GREY,
            texture: None,
            alpha_mode: AlphaMode::Opaque,
            set: &mesh.vertex_uv,
            transform: DAffine3::IDENTITY,
        };
        let Some(material) = material else { return Ok(plain) };
        let ufbx::MaterialPbrMaps { base_color, base_factor, opacity, .. } = &material.pbr;
        let own = if base_color.has_value { convert::color(base_color.value_vec4) } else { GREY };
        let factor = if base_factor.has_value { base_factor.value_vec4.x as f32 } else { 1.0 };
        // Exporters agree only on `Opacity`, and some write 0 there for a solid material.
        let opacity_factor =
            material.element.props.find_prop("Opacity").map(|it| it.value_vec4.x as f32);
        let alpha = opacity_factor.filter(|&it| 0.0 < it && it < 1.0).unwrap_or(1.0);
        let alpha_mode = if alpha < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque };
        let dimmed = |[r, g, b, _]: [f32; 4], alpha| [r * factor, g * factor, b * factor, alpha];
        let Some(file) = file_of(base_color) else {
            return Ok(Self { color: dimmed(own, alpha), alpha_mode, ..plain });
        };

        context.budget.spend_bytes(size_of_val(&*mesh.uv_sets))?;
        let set = mesh.uv_sets.iter().find(|set| *set.name == *file.uv_set);
        let texture = images.get(file, context)?;
        let fbx = &material.fbx;
        let mask = [opacity, &fbx.transparency_color, &fbx.transparency_factor]
            .into_iter()
            .find_map(file_of);
        let is_own_mask = mask.map(|mask| name_of(mask) == name_of(file));
        if is_own_mask == Some(false) {
            context.warn(warning!(
                Unsupported,
                "an opacity map is left out; to cut a mesh out, use the colour's own image as that map"
            ));
        }
        // A map takes the place of the material's opacity.
        let alpha = if mask.is_some() { 1.0 } else { alpha };
        Ok(Self {
            // A texture takes the place of the colour.
            color: match texture {
                Some(_) => dimmed([1.0; 4], alpha),
                None if dimmed(own, alpha)[..3].iter().all(|&it| it < NEARLY_BLACK) => GREY,
                None => dimmed(own, alpha),
            },
            texture,
            alpha_mode: match is_own_mask {
                Some(true) => AlphaMode::Mask(0.5),
                Some(false) => AlphaMode::Opaque,
                None => alpha_mode,
            },
            set: set.map_or(plain.set, |set| &set.vertex_uv),
            transform: convert::matrix(&file.uv_to_texture),
        })
    }

    /// FBX measures up from the bottom of an image, and we down from the top.
    pub fn tex_coord(&self, corner: usize) -> Option<[f32; 2]> {
        let ufbx::Vec2 { x, y } = self.set.exists.then(|| self.set[corner])?;
        let place = self.transform.transform_point3(DVec3::new(x, y, 0.0));
        Some([place.x as f32, (1.0 - place.y) as f32])
    }
}

impl Images {
    fn get(&mut self, file: &ufbx::Texture, context: &mut Context) -> Result<Option<Texture>> {
        let number = file.element.typed_id;
        if let Some(known) = self.textures.get(&number) {
            return Ok(known.clone());
        }
        let texture = or_warn(self.texture(file, context), context)?;
        self.textures.insert(number, texture.clone());
        Ok(texture)
    }

    fn texture(&mut self, file: &ufbx::Texture, context: &mut Context) -> Result<Texture> {
        let name = name_of(file);
        let bytes: Arc<[u8]> = if file.content.is_empty() {
            context.read_image(path(&file.relative_filename, &file.absolute_filename))?
        } else {
            self.embedded(&file.content, context)?
        };
        check_is_image(&bytes).map_err(|e| e.about(format_args!("\"{name}\"")))?;
        let wrap = [file.wrap_u, file.wrap_v].map(|mode| match mode {
            WrapMode::Repeat => Wrap::Repeat,
            WrapMode::Clamp => Wrap::Clamp,
        });
        Ok(Texture { name: name.into(), bytes, wrap })
    }

    fn embedded(&mut self, content: &[u8], context: &mut Context) -> Result<Arc<[u8]>> {
        if let Some(known) = self.embedded.get(&content.as_ptr()) {
            return Ok(known.clone());
        }
        context.budget.spend_bytes(content.len())?;
        Ok(self.embedded.entry(content.as_ptr()).or_insert(content.into()).clone())
    }
}

/// A map's texture may be a stack of layers, or a shader, over the files that it uses.
fn file_of(map: &MaterialMap) -> Option<&ufbx::Texture> {
    let texture = map.texture.as_ref().filter(|_| map.texture_enabled)?;
    texture.file_textures.iter().next().map(|file| &**file)
}

fn name_of(file: &ufbx::Texture) -> &str {
    file_name(path(&file.relative_filename, &file.absolute_filename))
}

/// Which of the two paths that FBX gives for an image to try.
pub(super) fn path<'a>(relative: &'a str, absolute: &'a str) -> &'a str {
    if relative.is_empty() { absolute } else { relative }
}
