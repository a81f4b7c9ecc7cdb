//! What every format with meshes does alike: weighing joints, checking numbers, and paying.

use std::sync::Arc;

use super::context::Context;
use crate::armature::Surface;
use crate::error::ensure;
use crate::work::Cost;
use crate::{Error, ErrorKind, Result};

/// A mesh, however small.
const MESH: Cost = Cost(4000);
/// Drawing a vertex, an influence or a triangle once, with its shadow.
const ELEMENT: Cost = Cost(200);

impl Surface {
    /// Gives the next vertex those of `influences` that have a say. There must be at least one,
    /// and the first takes the whole vertex if none has.
    pub(super) fn push_influences(&mut self, influences: &mut [(u32, f32)]) {
        let has_say = |weight: f32| weight > 0.0 && weight.is_finite();
        for (_, weight) in influences.iter_mut().filter(|(_, weight)| !has_say(*weight)) {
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

    /// The surface, if it can be drawn.
    pub(super) fn checked(mut self, context: &mut Context) -> Result<Arc<Self>> {
        let count = self.positions.len();
        let largest = self.indices.iter().max().map_or(0, |&index| index as usize);
        ensure!(largest < count, Malformed, "a triangle uses vertex {largest} of {count}");
        let finite = self.positions.as_flattened().iter().all(|x| x.is_finite());
        ensure!(finite, Malformed, "a vertex's position is not finite");

        // Exporters leave NaN as the normal of a face with no area.
        let shading = [
            self.normals.as_flattened_mut(),
            self.tex_coords.as_flattened_mut(),
            self.colors.as_flattened_mut(),
            &mut self.base_color,
        ];
        let mut mended = false;
        for number in shading.into_iter().flatten().filter(|number| !number.is_finite()) {
            *number = 0.0;
            mended = true;
        }
        if mended {
            context.warn("normals, colours or texture coordinates that are not finite are now 0");
        }
        Ok(Arc::new(self))
    }

    /// Each node that shows a surface pays for it again, since it is drawn again.
    pub(super) fn charge_for_use(&self, context: &mut Context) -> Result<()> {
        let elements = self.positions.len() + self.influences.len() + self.indices.len() / 3;
        context.budget.work.spend(1, MESH)?;
        context.budget.work.spend(elements, ELEMENT)
    }
}

/// A mesh can do without its image, so a failure to read one is a warning, unless a limit caused it.
pub(super) fn or_warn<T>(image: Result<T>, context: &mut Context) -> Result<Option<T>> {
    let is_over_limit = |error: &Error| error.kind() == ErrorKind::LimitExceeded;
    match image {
        Err(error) if !is_over_limit(&error) => {
            context.warn(format_args!("a texture is left out: {error}"));
            Ok(None)
        }
        image => image.map(Some),
    }
}
