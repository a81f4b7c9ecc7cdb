//! A material's base colour, and the image of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use ufbx::WrapMode;

use super::convert;
use crate::import::context::Context;
use crate::import::meshes::or_warn;
use crate::{ErrorKind, Result, Texture, Wrap};

/// What the tools show on a mesh that has no material.
const GREY: [f32; 4] = [0.8, 0.8, 0.8, 1.0];

pub(super) struct Material<'a> {
    pub color: [f32; 4],
    pub texture: Option<Texture>,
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
            set: &mesh.vertex_uv,
            transform: DAffine3::IDENTITY,
        };
        let Some(base) = material.map(|material| &material.pbr.base_color) else {
            return Ok(plain);
        };
        let [red, green, blue, _] =
            if base.has_value { convert::color(base.value_vec4) } else { GREY };
        let plain = Self { color: [red, green, blue, 1.0], ..plain };
        // A texture may be a stack of layers, or a shader, over the files that it uses.
        let file = base.texture.as_ref().and_then(|texture| texture.file_textures.iter().next());
        let Some(file) = file else { return Ok(plain) };

        context.budget.spend_bytes(size_of_val(&*mesh.uv_sets))?;
        let set = mesh.uv_sets.iter().find(|set| *set.name == *file.uv_set);
        let texture = images.get(file, context)?;
        Ok(Self {
            // A texture takes the place of the colour.
            color: if texture.is_some() { [1.0; 4] } else { plain.color },
            texture,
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
        let path: &str = if file.relative_filename.is_empty() {
            &file.absolute_filename
        } else {
            &file.relative_filename
        };
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let bytes: Arc<[u8]> = if file.content.is_empty() {
            // The path is often one on the artist's machine, and the image then lies beside the file.
            match context.read_image(path) {
                Err(error) if error.kind() != ErrorKind::LimitExceeded && name != path => {
                    context.read_image(name)
                }
                bytes => bytes,
            }?
        } else {
            self.embedded(&file.content, context)?
        };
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
