//! A character, ready to draw.

use std::sync::Arc;

use super::bounds::Bounds;
use super::sticks::{self, Piece};
use super::texels::{Decoder, Texels};
use crate::Character;
use crate::armature::Surface;

pub(super) struct Model {
    pub parts: Vec<Part>,
    /// What each matrix of the palette is, if the model shows bones. Otherwise the palette is the
    /// character's own.
    pub pieces: Option<Vec<Piece>>,
    /// For each matrix, a box round the vertices that it moves. Skinning only mixes the matrices'
    /// results, so the posed boxes bound the posed meshes.
    pub reaches: Vec<Bounds>,
}

pub(super) struct Part {
    pub surface: Arc<Surface>,
    pub palette_start: usize,
    pub texels: Option<Texels>,
}

impl Model {
    /// The character's visible meshes, unless it has none, and why any texture is left out.
    pub fn of_meshes(character: &Character, texture_bytes: usize) -> Option<(Self, Vec<String>)> {
        let mut decoder = Decoder::new(texture_bytes);
        let visible = character.meshes().iter().filter(|mesh| mesh.is_visible());
        let parts = Vec::from_iter(visible.map(|mesh| Part {
            surface: mesh.surface.clone(),
            palette_start: mesh.palette_start as usize,
            texels: mesh.texture().and_then(|texture| decoder.texels(texture)),
        }));
        let has_parts = !parts.is_empty();
        has_parts.then(|| (Self::new(parts, None, character.palette_len()), decoder.failures))
    }

    pub fn of_bones(character: &Character) -> Self {
        let (surface, pieces) = sticks::build(character.bones());
        let part = Part { surface: Arc::new(surface), palette_start: 0, texels: None };
        let palette_len = pieces.len();
        Self::new(vec![part], Some(pieces), palette_len)
    }

    fn new(parts: Vec<Part>, pieces: Option<Vec<Piece>>, palette_len: usize) -> Self {
        let mut reaches = vec![Bounds::EMPTY; palette_len];
        for Part { surface, palette_start, .. } in &parts {
            for (vertex, &position) in surface.positions.iter().enumerate() {
                for &(joint, _) in surface.influences_of(vertex) {
                    let reach = &mut reaches[palette_start + joint as usize];
                    *reach = reach.including(position.into());
                }
            }
        }
        Self { parts, pieces, reaches }
    }
}
