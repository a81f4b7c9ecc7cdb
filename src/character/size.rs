//! How large a figure is, and at what sizes on screen its LODs are used.

use glam::DAffine3;

use super::{Baked, Bone, corners};
use crate::support::math::{Affine, Trs, max_stretch};

/// How many LODs a camera chooses from.
pub(crate) const SCREEN_LODS: usize = 7;

/// A camera chooses `lod`, or a coarser one, for a figure of fewer pixels than this.
pub(crate) const fn lod_pixels(lod: usize) -> f32 {
    (512 >> lod) as f32
}

/// In the character's own units.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    /// One over its [`figure_length`].
    pub inverse_length: f32,
    /// How far any clip can take any part of it from its origin.
    pub reach: f32,
}

impl Size {
    pub(super) fn of(character: &Baked) -> Self {
        let Baked { bones, parents_first, extent, mesh_margin, .. } = character;
        let rest = rest_matrices(bones, parents_first);
        Self {
            inverse_length: figure_length(&rest, &character.strays(), *mesh_margin).recip() as f32,
            reach: character.max_padding.on(extent.radius) as f32 + mesh_margin,
        }
    }

    /// The size in another space, and from its origin, given the rows of the transform to it.
    pub fn through(self, rows: &[[f32; 4]; 3]) -> Self {
        let transform = Affine::from_rows(*rows).widen();
        let scale = max_stretch(transform.matrix3) as f32;
        let reach = self.reach * scale + transform.translation.length() as f32;
        Self { inverse_length: self.inverse_length / scale, reach }
    }
}

/// The least scale of any of a character's palette matrices but 0, and a bound on their numbers, in model space.
pub(super) fn palette_range(character: &Baked) -> [f32; 2] {
    let (mut least, mut most) = (f64::INFINITY, 0.0_f64);
    for &(bone, fixed) in &character.joints {
        let (fixed, above) = (fixed.widen(), character.extent.scale_at(Some(bone)));
        let scale = above * max_stretch(fixed.matrix3);
        least = if scale > 0.0 { least.min(scale) } else { least };
        most =
            most.max(scale).max(character.extent.reach(bone) + above * fixed.translation.length());
    }
    [least as f32, character.max_padding.on(most) as f32]
}

/// The longest side of the box around a figure's bones at rest, plus how far its meshes go beyond them.
pub(crate) fn figure_length(rest: &[DAffine3], is_stray: &[bool], mesh_margin: f32) -> f64 {
    let origins = rest.iter().zip(is_stray).filter(|it| !it.1).map(|it| it.0.translation);
    let (low, high) = corners(origins);
    (high - low).max_element().max(0.0) + f64::from(mesh_margin)
}

/// Each bone in model space, in the rest pose.
pub(crate) fn rest_matrices(bones: &[Bone], parents_first: &[usize]) -> Vec<DAffine3> {
    let mut rest = vec![DAffine3::IDENTITY; bones.len()];
    for &bone in parents_first {
        let local = Trs::from(bones[bone].rest).matrix();
        rest[bone] = bones[bone].parent.map_or(local, |parent| rest[parent] * local);
    }
    rest
}

/// A leg's length in metres. One of an unlikely length is taken to be an adult's, in another unit.
pub(crate) fn leg_metres(length: f64) -> f64 {
    if (0.2..3.0).contains(&length) { length } else { 0.85 }
}
