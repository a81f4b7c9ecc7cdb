//! Mesh import that all formats share: normalising weights, validating, and charging the budget.

use std::sync::Arc;

use super::context::Context;
use crate::asset::work::Cost;
use crate::character::{Offsets, Surface};
use crate::support::error::{ensure, warning};
use crate::{ErrorKind, Result, Warning};

/// A mesh, however small.
const MESH: Cost = Cost(4000);
/// No GPU takes a texture with a longer side. Text that is read as a size comes to far more.
const MAX_IMAGE_SIDE: i32 = 1 << 16;
/// Drawing a vertex, an influence or a triangle once, with its shadow.
const ELEMENT: Cost = Cost(200);
/// Applying one offset of a morph target, for each joint that moves its vertex.
const OFFSET: Cost = Cost(10);

impl Surface {
    /// Gives the next vertex those of `influences` that have a positive weight. There must be at
    /// least one influence, and the first gets the whole weight if none has any.
    pub(super) fn push_influences(&mut self, influences: &mut [(u32, f32)]) {
        let is_positive = |weight: f32| weight > 0.0 && weight.is_finite();
        for (_, weight) in influences.iter_mut().filter(|(_, weight)| !is_positive(*weight)) {
            *weight = 0.0;
        }
        influences.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        let total: f64 = influences.iter().map(|&(_, weight)| f64::from(weight)).sum();
        if total == 0.0 {
            self.influences.push((influences[0].0, 1.0));
        }
        // Weights that do not sum to 1 would pull a vertex towards the world's origin.
        let strong = influences.iter().filter(|&&(_, weight)| weight > 0.0);
        let scaled = strong.map(|&(joint, weight)| (joint, (f64::from(weight) / total) as f32));
        self.influences.extend(scaled);
        self.influence_ends.push(self.influences.len());
    }

    /// Puts the vertices in the shape that the morph targets give at these weights.
    pub(super) fn apply_default_weights(&mut self, weights: impl Iterator<Item = f32>) {
        let mut is_changed = false;
        for (target, weight) in self.morph_targets.iter().zip(weights).filter(|it| it.1 != 0.0) {
            target.add_to(&mut self.positions, &mut self.normals, weight);
            is_changed = true;
        }
        if is_changed {
            self.normalise_normals();
        }
    }

    /// The surface, if it can be drawn.
    pub(super) fn checked(mut self, context: &mut Context) -> Result<Arc<Self>> {
        let count = self.positions.len();
        let largest = self.indices.iter().max().map_or(0, |&index| index as usize);
        ensure!(largest < count, Malformed, "a triangle uses vertex {largest} of {count}");
        let finite = self.positions.as_flattened().iter().all(|x| x.is_finite());
        ensure!(finite, Malformed, "a vertex's position is not finite");

        let mut offsets = self.morph_targets.iter().flat_map(|it| it.positions.as_flattened());
        ensure!(offsets.all(|x| x.is_finite()), Malformed, "a morph target's offset is not finite");

        // Exporters leave NaN as the normal of a face with no area.
        let shading = [
            self.normals.as_flattened_mut(),
            self.tex_coords.as_flattened_mut(),
            self.colors.as_flattened_mut(),
            &mut self.base_color,
        ];
        let bends = self.morph_targets.iter_mut().map(|it| it.normals.as_flattened_mut());
        let mut mended = false;
        for number in
            shading.into_iter().chain(bends).flatten().filter(|number| !number.is_finite())
        {
            *number = 0.0;
            mended = true;
        }
        if mended {
            context.warn(warning!(
                Malformed,
                "normals, colours or texture coordinates that are not finite are now 0"
            ));
        }
        Ok(Arc::new(self))
    }

    /// Each node that shows a surface pays for it again, since it is drawn again.
    pub(super) fn charge_for_use(&self, context: &mut Context) -> Result<()> {
        let elements = self.positions.len() + self.influences.len() + self.indices.len() / 3;
        let offsets = self.morph_targets.iter().map(|it| 1 + it.vertices.len()).sum::<usize>();
        let influences = self.influence_ends.windows(2).map(|it| it[1] - it[0]).fold(1, usize::max);
        context.budget.work.spend(1, MESH)?;
        context.budget.work.spend(offsets.saturating_mul(influences), OFFSET)?;
        context.budget.work.spend(elements, ELEMENT)
    }
}

impl Offsets {
    /// Adds the offsets to a vertex's position and normal, unless both are zero.
    pub(super) fn push(&mut self, vertex: u32, both @ [position, normal]: [[f32; 3]; 2]) {
        if both != [[0.0; 3]; 2] {
            self.vertices.push(vertex);
            self.positions.push(position);
            self.normals.push(normal);
        }
    }

    /// Without its normals, if they are all zero.
    pub(super) fn trimmed(mut self) -> Self {
        if self.normals.iter().all(|&normal| normal == [0.0; 3]) {
            self.normals = Vec::new();
        }
        self
    }
}

/// An asset can name any file as an image, and whatever is kept ends up in files that people ship.
pub(super) fn check_is_image(bytes: &[u8]) -> Result<()> {
    // A BMP that is stored from the top has a negative height.
    let is_plausible = |side: usize| (1..=MAX_IMAGE_SIDE).contains(&(side as i32).saturating_abs());
    let size = imagesize::blob_size(bytes);
    let is_image = size.is_ok_and(|size| is_plausible(size.width) && is_plausible(size.height));
    // Plain text can pass for a GIF's header, but hardly for its end too.
    let is_whole = !bytes.starts_with(b"GIF") || bytes.ends_with(b"\0;");
    // `imagesize` misses a TGA of grey and alpha that has no footer.
    let is_grey_tga =
        matches!(bytes, [_, 0, 3 | 11, 0, 0, 0, 0, 0, _, _, _, _, _, _, _, _, 16, 8 | 40, ..]);
    ensure!(is_image && is_whole || is_grey_tga, Malformed, "it is not an image in a known format");
    Ok(())
}

/// A mesh can do without its image, so one that cannot be read is only a warning.
pub(super) fn or_warn<T>(image: Result<T>, context: &mut Context) -> Result<Option<T>> {
    match image {
        Err(error) if !matches!(error.kind(), ErrorKind::LimitExceeded | ErrorKind::Cancelled) => {
            let cause = error.to_string_with(|_| None);
            let warning = warning!(MissingTexture, "a texture is left out: {cause}");
            context.warn(Warning { remedy: error.remedy(), ..warning });
            Ok(None)
        }
        image => image.map(Some),
    }
}
