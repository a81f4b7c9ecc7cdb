//! Triangles to pixels. Threads share a picture by taking bands of its rows.

use std::ops::Range;

use glam::{UVec2, Vec2, Vec3};

use super::model::Mesh;
use super::{Camera, Figure};

/// The depth buffer of some rows of a camera's picture.
pub struct Band<'a> {
    pub camera: &'a Camera,
    pub rows: Range<u32>,
    /// Of the nearest surface at each pixel, or zero where there is none.
    pub nearness: &'a mut [f32],
}

/// A vertex in the world and in the picture.
#[derive(Clone, Copy)]
pub struct Corner {
    pub position: Vec3,
    pub normal: Vec3,
    projected: Vec3,
}

/// A pixel of a triangle, which is the nearest there so far.
pub struct Fragment<'a> {
    /// Its index in the band.
    pub pixel: usize,
    pub mesh: &'a Mesh,
    pub triangle: [u32; 3],
    pub corners: [&'a Corner; 3],
    /// The share of each corner, corrected for perspective.
    pub shares: Vec3,
}

/// How many rows a band should have. A figure is skinned once for each band that it is in.
pub fn band_height(rows: u32) -> u32 {
    rows.div_ceil(4 * rayon::current_num_threads() as u32).clamp(16, 128)
}

impl Band<'_> {
    /// Draws both sides of every triangle, and reports the pixels that pass the depth test.
    pub fn draw(&mut self, figures: &[&Figure], mut shade: impl FnMut(Fragment)) {
        let (camera, rows) = (self.camera, self.rows.clone());
        let mut posed = Vec::new();
        for figure in figures.iter().filter(|figure| camera.sees(figure.bounds, rows.clone())) {
            for mesh in &figure.model.meshes {
                posed.clear();
                posed.extend(mesh.vertices.iter().map(|vertex| {
                    let (position, normal) = figure.skin(vertex);
                    Corner { position, normal, projected: camera.project(position) }
                }));
                for &triangle in &mesh.triangles {
                    let corners = triangle.map(|corner| &posed[corner as usize]);
                    self.fill(corners.map(|corner| corner.projected), |pixel, shares| {
                        shade(Fragment { pixel, mesh, triangle, corners, shares });
                    });
                }
            }
        }
    }

    fn fill(&mut self, corners: [Vec3; 3], mut visit: impl FnMut(usize, Vec3)) {
        let nearnesses = Vec3::from(corners.map(|corner| corner.z));
        // Cameras keep clear of the figures, so there is no need to clip against a near plane.
        if nearnesses.min_element() <= 0.0 {
            return;
        }
        let [a, b, c] = corners.map(Vec3::truncate);
        let width = self.camera.size.x;
        let first = (a.min(b).min(c) + 0.5).as_uvec2().max(UVec2::new(0, self.rows.start));
        let end = (a.max(b).max(c) + 0.5).as_uvec2().min(UVec2::new(width, self.rows.end));
        for y in first.y..end.y {
            for x in first.x..end.x {
                let centre = Vec2::new(x as f32, y as f32) + 0.5;
                // Two triangles get exactly opposite areas for the edge they share: no cracks.
                let (a, b, c) = (a - centre, b - centre, c - centre);
                let areas = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
                if areas.min_element() < 0.0 && areas.max_element() > 0.0 {
                    continue;
                }
                let shares = areas * nearnesses / areas.element_sum();
                let nearness = shares.element_sum();
                let pixel = ((y - self.rows.start) * width + x) as usize;
                if nearness > self.nearness[pixel] {
                    self.nearness[pixel] = nearness;
                    visit(pixel, shares / nearness);
                }
            }
        }
    }
}
