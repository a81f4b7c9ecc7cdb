//! A character, ready to draw.

use std::sync::Arc;

use glam::{UVec2, Vec2, Vec3, Vec4};

use super::bounds::Bounds;
use super::sticks::{self, Piece};
use super::texels::{Decoder, Texels};
use crate::character::Binding;
use crate::{AlphaMode, Character, Mesh, Result};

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
    pub mesh: Mesh,
    pub texels: Option<Texels>,
}

impl Part {
    /// Grows the box of each matrix round those of the part's vertices that it moves.
    pub fn include(&self, positions: &[[f32; 3]], joint_bounds: &mut [Bounds]) {
        for (&position, influences) in positions.iter().zip(self.mesh.influences()) {
            for (joint, _) in influences {
                let joint_box = &mut joint_bounds[joint as usize];
                *joint_box = joint_box.including(position.into());
            }
        }
    }

    /// Linear RGBA at a point of a triangle, given in barycentric coordinates.
    pub fn color(&self, triangle: [u32; 3], barycentric: Vec3) -> Vec4 {
        let mesh = &self.mesh.surface;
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

        let cutoff = match self.mesh.alpha_mode() {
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
            let texels = mesh.texture().map_or(Ok(None), |texture| decoder.texels(texture))?;
            parts.push(Part { mesh: mesh.clone(), texels });
        }
        Ok((!parts.is_empty()).then(|| Self::new(parts, None, character.palette_len())))
    }

    pub fn of_bones(character: &Character) -> Self {
        let (surface, pieces) = sticks::build(character);
        let mesh = Mesh {
            name: "".into(),
            node: 0,
            is_visible: true,
            binding: Binding::Skin(0),
            palette_start: 0,
            surface: Arc::new(surface),
            morph_slots: Arc::new([]),
        };
        let palette_len = pieces.len();
        Self::new(vec![Part { mesh, texels: None }], Some(pieces), palette_len)
    }

    fn new(parts: Vec<Part>, pieces: Option<Vec<Piece>>, palette_len: usize) -> Self {
        let mut joint_bounds = vec![Bounds::EMPTY; palette_len];
        for part in &parts {
            part.include(part.mesh.positions(), &mut joint_bounds);
        }
        Self { parts, pieces, joint_bounds }
    }
}
