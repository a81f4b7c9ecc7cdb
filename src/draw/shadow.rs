//! A shadow map: the figures as the sun sees them.

use glam::{UVec2, Vec2, Vec3};
use rayon::prelude::*;

use super::Camera;
use super::figure::Figure;
use super::framing::Framing;
use super::raster::{Strip, WorkBudget, strip_height};
use crate::Result;

/// A lens so long that the rays are all but parallel.
const FIELD_OF_VIEW: f32 = 1.0_f32.to_radians();

pub(super) struct Shadows {
    sun: Camera,
    inverse_depth: Vec<f32>,
}

impl Shadows {
    /// The shadows of `figures`, in a square map with `side` texels each way.
    pub fn cast(figures: &[&Figure], to_sun: Vec3, side: u32, budget: &WorkBudget) -> Result<Self> {
        let framing = Framing::new(-to_sun, FIELD_OF_VIEW, UVec2::splat(side));
        let corners = figures.iter().flat_map(|figure| figure.bounds.corners());
        let sun = corners.fold(framing, Framing::including).camera();

        let mut inverse_depth = vec![0.0; (side * side) as usize];
        let height = strip_height(side);
        let strips = inverse_depth.par_chunks_mut((height * side) as usize).enumerate();
        strips.try_for_each(|(strip, inverse_depth)| {
            let top = strip as u32 * height;
            let rows = top..side.min(top + height);
            Strip { camera: &sun, rows, inverse_depth, budget }.draw(figures, |_| {})
        })?;
        Ok(Self { sun, inverse_depth })
    }

    /// How much of the sun reaches a surface, from 0 to 1.
    pub fn light(&self, point: Vec3, normal: Vec3) -> f32 {
        // Looking from a little above the surface stops it from shadowing itself.
        let texel = point.distance(self.sun.eye) / self.sun.focal_length;
        let seen = self.sun.project(point + normal * 2.0 * texel);
        let place = seen.truncate() - 0.5;
        let size = self.sun.size;
        let corner = place.floor();
        let on_map = corner.cmpge(Vec2::NEG_ONE).all() && corner.cmplt(size.as_vec2()).all();
        if !on_map || seen.z <= 0.0 {
            return 1.0;
        }
        let lit = |x, y| {
            let texel = (corner + Vec2::new(x, y)).as_uvec2().min(size - 1);
            f32::from(self.inverse_depth[(texel.y * size.x + texel.x) as usize] <= seen.z)
        };
        let part = place - corner;
        let row = |y| lit(0.0, y) + (lit(1.0, y) - lit(0.0, y)) * part.x;
        row(0.0) + (row(1.0) - row(0.0)) * part.y
    }
}
