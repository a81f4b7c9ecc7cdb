//! Triangles to pixels. Each thread draws its own horizontal strips of the picture.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::{Mat3, UVec2, Vec2, Vec3};

use super::Camera;
use super::figure::{Figure, Morphed};
use crate::support::error::ensure;
use crate::{CancelToken, Result};

/// A strip reports its work after this many steps, so that threads seldom contend.
const STEPS_PER_REPORT: u64 = 1 << 20;

/// Finding where a row crosses a triangle takes as long as trying this many pixels.
const STEPS_PER_ROW: u32 = 8;

/// The depth buffer of some rows of a camera's picture.
pub(super) struct Strip<'a> {
    pub camera: &'a Camera,
    pub rows: Range<u32>,
    /// The inverse depth of the nearest surface at each pixel, or zero where there is none.
    pub inverse_depth: &'a mut [f32],
    pub budget: &'a WorkBudget,
}

/// The steps that all strips of a picture have taken: one for each pixel that a triangle is tested
/// at. Their sum does not depend on how the rows are divided.
pub(super) struct WorkBudget {
    spent: AtomicU64,
    limit: u64,
    /// The token of the thread that asked for the picture.
    token: Option<CancelToken>,
}

impl WorkBudget {
    pub fn new(limit: u64) -> Self {
        Self { spent: AtomicU64::new(0), limit, token: CancelToken::current() }
    }

    fn checkpoint(&self) -> Result<()> {
        self.token.as_ref().map_or(Ok(()), CancelToken::check)
    }

    fn spend(&self, steps: u64) -> Result<()> {
        self.checkpoint()?;
        ensure!(
            self.spent.fetch_add(steps, Ordering::Relaxed) + steps <= self.limit,
            LimitExceeded => RaiseOverdrawLimit,
            "the triangles cover the picture too many times over"
        );
        Ok(())
    }
}

/// A vertex in the world and in the picture.
#[derive(Clone, Copy)]
pub(super) struct PosedVertex {
    pub position: Vec3,
    pub normal: Vec3,
    projected: Vec3,
}

/// A pixel of a triangle, which is the nearest there so far.
pub(super) struct Fragment<'a, 'c> {
    /// Its index in the strip.
    pub pixel: usize,
    pub figure: &'a Figure,
    /// An index into the figure's parts.
    pub part: usize,
    pub triangle: &'a [u32; 3],
    pub corners: [&'c PosedVertex; 3],
    /// Barycentric coordinates, corrected for perspective.
    pub barycentric: Vec3,
}

/// How many rows a strip should have. A figure is skinned once for each strip that it is in.
pub(super) fn strip_height(rows: u32) -> u32 {
    rows.div_ceil((4 * rayon::current_num_threads() as u32).min(16)).clamp(16, 128)
}

impl Strip<'_> {
    /// Draws both sides of every triangle, and reports the pixels that pass the depth test.
    pub fn draw<'a>(
        &mut self,
        figures: &[&'a Figure],
        mut report: impl FnMut(Fragment<'a, '_>),
    ) -> Result<()> {
        let camera = self.camera;
        let rows = self.rows.clone();
        let (mut posed, mut morphed) = (Vec::new(), Morphed::default());
        let mut steps = 0;
        for &figure in figures.iter().filter(|it| camera.sees_in_rows(it.bounds, rows.clone())) {
            for (index, part) in figure.model.parts.iter().enumerate() {
                self.budget.checkpoint()?;
                posed.clear();
                posed.extend(figure.skin(part, &mut morphed).map(|(position, normal)| {
                    PosedVertex { position, normal, projected: camera.project(position) }
                }));
                for triangle in part.mesh.lod_indices(figure.lod).as_chunks().0 {
                    let corners = triangle.map(|vertex| &posed[vertex as usize]);
                    steps += self.fill(corners, |pixel, place, barycentric| {
                        let covers = part.covers(*triangle, barycentric, place);
                        if covers {
                            report(Fragment {
                                pixel,
                                figure,
                                part: index,
                                triangle,
                                corners,
                                barycentric,
                            });
                        }
                        covers
                    });
                    if steps >= STEPS_PER_REPORT {
                        self.budget.spend(std::mem::take(&mut steps))?;
                    }
                }
            }
        }
        self.budget.spend(steps)
    }

    /// Returns the steps that it took. `visit` is offered each pixel that passes the depth test,
    /// and says whether the triangle covers it.
    fn fill(
        &mut self,
        corners: [&PosedVertex; 3],
        visit: impl FnMut(usize, UVec2, Vec3) -> bool,
    ) -> u64 {
        let strip = UVec2::new(0, self.rows.start)..UVec2::new(self.camera.size.x, self.rows.end);
        let inverse_depths = Vec3::from(corners.map(|corner| corner.projected.z));
        if inverse_depths.max_element() <= 0.0 {
            return 0;
        }
        if inverse_depths.min_element() <= 0.0 || !inverse_depths.is_finite() {
            // It reaches behind the eye, and has no projection. Each ray is a mix of its corners.
            let camera = self.camera;
            let [a, b, c] = corners.map(|corner| corner.position - camera.eye);
            let inverse = Mat3::from_cols(b.cross(c), c.cross(a), a.cross(b)).transpose();
            let inverse = inverse / a.dot(b.cross(c));
            return self.scan(strip, |centre| inverse * camera.ray(centre), |mix| mix, visit);
        }

        let [a, b, c] = corners.map(|corner| corner.projected.truncate());
        let first = (a.min(b).min(c) + 0.5).as_uvec2().max(strip.start);
        let end = (a.max(b).max(c) + 0.5).as_uvec2().min(strip.end);
        if first.cmpge(end).any() {
            return 0;
        }
        let winding = (b - a).perp_dot(c - a).signum();
        // Two triangles get exactly opposite areas for the edge they share: no cracks.
        let areas = |centre: Vec2| {
            let (a, b, c) = (a - centre, b - centre, c - centre);
            Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b)) * winding
        };
        self.scan(first..end, areas, |areas| areas * inverse_depths / areas.element_sum(), visit)
    }

    /// Tests the pixels of `area` at which none of three linear `edges` is negative. `weigh` turns
    /// the edges into barycentric coordinates times the inverse depth.
    fn scan(
        &mut self,
        area: Range<UVec2>,
        edges: impl Fn(Vec2) -> Vec3,
        weigh: impl Fn(Vec3) -> Vec3,
        mut visit: impl FnMut(usize, UVec2, Vec3) -> bool,
    ) -> u64 {
        let mut steps = 0;
        for y in area.start.y..area.end.y {
            let edges_at = |x: u32| edges(Vec2::new(x as f32, y as f32) + 0.5);
            let mut columns = area.start.x..area.end.x;
            if columns.len() as u32 > STEPS_PER_ROW {
                columns = narrowed(columns, edges_at);
                steps += STEPS_PER_ROW;
            }
            steps += columns.len() as u32;
            for x in columns {
                let edges = edges_at(x);
                if edges.min_element() < 0.0 {
                    continue;
                }
                let barycentric = weigh(edges);
                let inverse_depth = barycentric.element_sum();
                let pixel = ((y - self.rows.start) * self.camera.size.x + x) as usize;
                let is_nearest =
                    inverse_depth > self.inverse_depth[pixel] && inverse_depth.is_finite();
                if is_nearest && visit(pixel, UVec2::new(x, y), barycentric / inverse_depth) {
                    self.inverse_depth[pixel] = inverse_depth;
                }
            }
        }
        steps.into()
    }
}

/// The part of a row in which no edge is negative, with a pixel to spare for rounding.
fn narrowed(columns: Range<u32>, edges_at: impl Fn(u32) -> Vec3) -> Range<u32> {
    let (left, right) = (edges_at(columns.start), edges_at(columns.end));
    let (is_out_left, is_out_right) = (left.cmplt(Vec3::ZERO), right.cmplt(Vec3::ZERO));
    if (is_out_left & is_out_right).any() {
        return 0..0;
    }
    let crossings = columns.start as f32 + columns.len() as f32 * left / (left - right);
    let start = Vec3::select(is_out_left, crossings - 1.0, Vec3::ZERO).max_element();
    let end = Vec3::select(is_out_right, crossings + 2.0, Vec3::INFINITY).min_element();
    columns.start.max(start as u32)..columns.end.min(end as u32)
}
