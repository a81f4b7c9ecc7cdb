//! Triangles to pixels. Threads share a picture by taking bands of its rows.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::{UVec2, Vec2, Vec3};

use super::Camera;
use super::figure::Figure;
use super::model::Part;
use crate::Result;
use crate::error::ensure;

/// A band reports what it has spent after this many steps, so that threads seldom meet.
const STEPS_A_REPORT: u64 = 1 << 20;

/// The depth buffer of some rows of a camera's picture.
pub(super) struct Band<'a> {
    pub camera: &'a Camera,
    pub rows: Range<u32>,
    /// Of the nearest surface at each pixel, or zero where there is none.
    pub nearness: &'a mut [f32],
    pub effort: &'a Effort,
}

/// The steps that all bands of a picture have taken: one for each pixel that a triangle is tried
/// at, and more where it is shaded. Their sum does not depend on how the rows are divided.
pub(super) struct Effort {
    spent: AtomicU64,
    limit: u64,
}

impl Effort {
    pub fn new(limit: u64) -> Self {
        Self { spent: AtomicU64::new(0), limit }
    }

    fn spend(&self, steps: u64) -> Result<()> {
        ensure!(
            self.spent.fetch_add(steps, Ordering::Relaxed) + steps <= self.limit,
            LimitExceeded,
            "the triangles cover the picture too many times over; \
             `Stage::with_overdraw` raises that limit"
        );
        Ok(())
    }
}

/// A vertex in the world and in the picture.
#[derive(Clone, Copy)]
pub(super) struct Corner {
    pub position: Vec3,
    pub normal: Vec3,
    projected: Vec3,
}

/// A pixel of a triangle, which is the nearest there so far.
pub(super) struct Fragment<'a> {
    /// Its index in the band.
    pub pixel: usize,
    pub part: &'a Part,
    pub triangle: [u32; 3],
    pub corners: [&'a Corner; 3],
    /// The share of each corner, corrected for perspective.
    pub shares: Vec3,
}

/// How many rows a band should have. A figure is skinned once for each band that it is in.
pub(super) fn band_height(rows: u32) -> u32 {
    rows.div_ceil((4 * rayon::current_num_threads() as u32).min(16)).clamp(16, 128)
}

impl Band<'_> {
    /// Draws both sides of every triangle, and reports the pixels that pass the depth test. Each of
    /// those counts as `shading_steps` more.
    pub fn draw(
        &mut self,
        figures: &[&Figure],
        shading_steps: u64,
        mut shade: impl FnMut(Fragment),
    ) -> Result<()> {
        let (camera, rows) = (self.camera, self.rows.clone());
        let (mut posed, mut steps) = (Vec::new(), 0);
        for figure in figures.iter().filter(|it| camera.sees_in_rows(it.bounds, rows.clone())) {
            for part in &figure.model.parts {
                posed.clear();
                posed.extend((0..part.surface.positions.len()).map(|vertex| {
                    let (position, normal) = figure.skin(part, vertex);
                    Corner { position, normal, projected: camera.project(position) }
                }));
                for &triangle in part.surface.indices.as_chunks().0 {
                    let corners = triangle.map(|corner| &posed[corner as usize]);
                    let tried =
                        self.fill(corners.map(|corner| corner.projected), |pixel, shares| {
                            steps += shading_steps;
                            shade(Fragment { pixel, part, triangle, corners, shares });
                        });
                    steps += tried;
                    if steps >= STEPS_A_REPORT {
                        self.effort.spend(std::mem::take(&mut steps))?;
                    }
                }
            }
        }
        self.effort.spend(steps)
    }

    /// Returns how many pixels it tried.
    fn fill(&mut self, corners: [Vec3; 3], mut visit: impl FnMut(usize, Vec3)) -> u64 {
        let nearnesses = Vec3::from(corners.map(|corner| corner.z));
        // Cameras keep clear of the figures, so there is no need to clip against a near plane.
        if nearnesses.min_element() <= 0.0 {
            return 0;
        }
        let [a, b, c] = corners.map(Vec3::truncate);
        let width = self.camera.size.x;
        let first = (a.min(b).min(c) + 0.5).as_uvec2().max(UVec2::new(0, self.rows.start));
        let end = (a.max(b).max(c) + 0.5).as_uvec2().min(UVec2::new(width, self.rows.end));
        let tried = end.saturating_sub(first).element_product();
        if tried == 0 {
            return 0;
        }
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
        tried.into()
    }
}
