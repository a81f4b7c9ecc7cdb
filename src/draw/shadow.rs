//! A shadow map: the figures as the sun sees them.

use glam::{Affine3A, UVec2, Vec3, Vec3A};
use rayon::prelude::*;

use super::Camera;
use super::bounds::Bounds;
use super::figure::Figure;
use super::framing::Framing;
use super::raster::{Strip, WorkBudget, strip_height};
use crate::Result;

/// A lens so long that the rays are all but parallel.
const FIELD_OF_VIEW: f32 = 1.0_f32.to_radians();
/// The shadow map's resolution: texels for each pixel that the figures span in the picture.
const TEXELS_PER_PIXEL: f32 = 1.25;

pub(super) struct Shadows {
    eye: Vec3A,
    /// From world space about the eye, which keeps its precision.
    texel_from_eye: Affine3A,
    /// The width of a texel at the figures, in world units.
    texel: f32,
    side: u32,
    /// Each row's inverse depths start at `.1` in strip `.0`.
    rows: Vec<(usize, usize)>,
    strips: Vec<Vec<f32>>,
}

impl Shadows {
    /// The shadows of `figures`, about as sharp as `camera` can show them.
    pub fn cast(
        figures: &[&Figure],
        to_sun: Vec3,
        camera: &Camera,
        budget: &WorkBudget,
    ) -> Result<Self> {
        let corners = figures.iter().flat_map(|figure| figure.bounds.corners());
        let seen = Bounds::of(corners.clone().map(|it| camera.project(it)));
        let span = if seen.low.z > 0.0 { seen.size().max_element() } else { f32::INFINITY };
        let side =
            ((TEXELS_PER_PIXEL * span) as u32).min(2 * camera.size.max_element()).clamp(640, 4096);
        let framing = Framing::new(-to_sun, FIELD_OF_VIEW, UVec2::splat(side));
        let sun = corners.clone().fold(framing, Framing::including).camera();

        let height = strip_height(sun.size, 1);
        let strips = (0..side.div_ceil(height)).into_par_iter().map(|strip| {
            let rows = strip * height..side.min((strip + 1) * height);
            Ok(Strip::draw(&sun, rows, figures, false, budget)?.inverse_depth)
        });
        let distance = corners.map(|it| it.distance(sun.eye)).fold(0.0, f32::max);
        Ok(Self {
            eye: sun.eye.into(),
            texel_from_eye: sun.pixel_from(Affine3A::from_translation(sun.eye)),
            texel: distance / sun.focal_length,
            side,
            rows: (0..side)
                .map(|row| ((row / height) as usize, (row % height * side) as usize))
                .collect(),
            strips: strips.collect::<Result<_>>()?,
        })
    }

    /// How much of the sun reaches a surface, from 0 to 1. Where a pixel's `sides` on that surface span
    /// several texels, it is the mean of four places in the pixel.
    #[inline(always)]
    pub fn light(&self, point: Vec3A, normal: Vec3A, [right, down]: [Vec3A; 2]) -> f32 {
        if down.length_squared() < 4.0 * self.texel * self.texel {
            return self.light_at(point, normal);
        }
        let places = [(3.0 * right + down) / 8.0, (3.0 * down - right) / 8.0];
        places
            .iter()
            .map(|&it| self.light_at(point + it, normal) + self.light_at(point - it, normal))
            .sum::<f32>()
            / 4.0
    }

    #[inline(always)]
    fn light_at(&self, point: Vec3A, normal: Vec3A) -> f32 {
        // Looking from a little above the surface stops it from shadowing itself.
        let seen =
            self.texel_from_eye.transform_vector3a(point - self.eye + normal * (2.0 * self.texel));
        let inverse_depth = seen.z.recip();
        let (x, y, last) =
            (seen.x * inverse_depth - 0.5, seen.y * inverse_depth - 0.5, (self.side - 1) as f32);
        if !(x > 0.0 && y > 0.0 && x < last && y < last && inverse_depth > 0.0) {
            return 1.0;
        }
        let (left, top) = (x as u32, y as u32);
        let row = |row: u32| {
            let (strip, first) = self.rows[row as usize];
            let texels = &self.strips[strip][first + left as usize..][..2];
            let [here, next] = [texels[0], texels[1]].map(|it| f32::from(it <= inverse_depth));
            here + (next - here) * (x - left as f32)
        };
        let (upper, lower) = (row(top), row(top + 1));
        upper + (lower - upper) * (y - top as f32)
    }
}
