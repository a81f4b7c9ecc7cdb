//! A character, ready to draw.

use std::sync::Arc;

use glam::{UVec2, Vec2, Vec3, Vec4};

use super::bounds::Bounds;
use super::sticks::{self, Piece};
use super::texels::{Decoder, Texels};
use crate::character::Surface;
use crate::{AlphaMode, Character, Result};

pub(super) struct Model {
    pub parts: Vec<Part>,
    /// What each matrix of the palette is, if the model shows bones. Otherwise the palette is the
    /// character's own.
    pub pieces: Option<Vec<Piece>>,
    /// For each matrix, a box round the vertices that it moves. Skinning only mixes the matrices'
    /// results, so the posed boxes bound the posed meshes.
    pub joint_bounds: Vec<Bounds>,
}

pub(super) struct Part {
    pub surface: Arc<Surface>,
    pub palette_start: usize,
    pub texels: Option<Texels>,
}

impl Part {
    /// Linear RGBA at a point of a triangle, given in barycentric coordinates.
    pub fn color(&self, triangle: [u32; 3], barycentric: Vec3) -> Vec4 {
        let mesh = &self.surface;
        let vertices = triangle.map(|vertex| vertex as usize);
        let mut color = Vec4::from(mesh.base_color);
        if !mesh.colors.is_empty() {
            let [a, b, c] = vertices.map(|vertex| Vec4::from(mesh.colors[vertex]));
            color *= a * barycentric.x + b * barycentric.y + c * barycentric.z;
        }
        if let Some(texels) = &self.texels {
            let [a, b, c] =
                vertices.map(|it| Vec2::from(*mesh.tex_coords.get(it).unwrap_or(&[0.0; 2])));
            color *= texels.at(a * barycentric.x + b * barycentric.y + c * barycentric.z);
        }
        color
    }

    /// Whether that point covers the sample at `place`, or is cut out. A blended surface covers a
    /// fraction of each pixel's nine samples equal to its alpha, which needs no sorting.
    #[inline]
    pub fn covers(&self, triangle: [u32; 3], barycentric: Vec3, place: UVec2) -> bool {
        const DITHER: [[f32; 3]; 3] = [[0.5, 7.5, 3.5], [6.5, 5.5, 2.5], [4.5, 1.5, 8.5]];

        let cutoff = match self.surface.alpha_mode {
            AlphaMode::Opaque => return true,
            AlphaMode::Mask(cutoff) => cutoff,
            AlphaMode::Blend => DITHER[place.y as usize % 3][place.x as usize % 3] / 9.0,
        };
        self.color(triangle, barycentric).w >= cutoff
    }
}

impl Model {
    /// The character's visible meshes, unless it has none.
    pub fn of_meshes<'a>(
        character: &'a Character,
        decoder: &mut Decoder<'a>,
    ) -> Result<Option<Self>> {
        let mut parts = Vec::new();
        for mesh in character.meshes().iter().filter(|mesh| mesh.is_visible()) {
            parts.push(Part {
                surface: mesh.surface.clone(),
                palette_start: mesh.palette_start as usize,
                texels: mesh.texture().map_or(Ok(None), |texture| decoder.texels(texture))?,
            });
        }
        Ok((!parts.is_empty()).then(|| Self::new(parts, None, character.palette_len())))
    }

    pub fn of_bones(character: &Character) -> Self {
        let (surface, pieces) = sticks::build(character);
        let part = Part { surface: Arc::new(surface), palette_start: 0, texels: None };
        let palette_len = pieces.len();
        Self::new(vec![part], Some(pieces), palette_len)
    }

    fn new(parts: Vec<Part>, pieces: Option<Vec<Piece>>, palette_len: usize) -> Self {
        let mut joint_bounds = vec![Bounds::EMPTY; palette_len];
        for Part { surface, palette_start, .. } in &parts {
            for (vertex, &position) in surface.positions.iter().enumerate() {
                for &(joint, _) in surface.influences_of(vertex) {
                    let joint_box = &mut joint_bounds[palette_start + joint as usize];
                    *joint_box = joint_box.including(position.into());
                }
            }
        }
        Self { parts, pieces, joint_bounds }
    }
}
