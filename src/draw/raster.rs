//! Triangles to samples of depth. Each thread draws its own horizontal strips of the picture.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::{BVec4A, Mat4, UVec2, Vec3, Vec4, Vec4Swizzles};

use super::Camera;
use super::figure::{Figure, Morphed};
use crate::support::error::ensure;
use crate::{AlphaMode, CancelToken, Result};

/// A strip reports its work after this many steps, so that threads seldom contend.
const STEPS_PER_REPORT: u64 = 1 << 20;

/// Finding where a row crosses a triangle takes as long as trying this many samples.
const STEPS_PER_ROW: u32 = 24;

/// This bounds each thread's memory.
const MAX_STRIP_SAMPLES: u32 = 1 << 22;

/// Samples are tested four at a time, so a buffer has this many past its end.
const SPARE: usize = 3;

/// Which triangle is nearest at a sample.
#[derive(Clone, Copy, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Hit {
    /// An index into [`Strip::parts`].
    pub part: u32,
    pub triangle: u32,
}

/// Some rows of a camera's picture, with the nearest surface at each sample.
pub(super) struct Strip<'a> {
    camera: &'a Camera,
    pub rows: Range<u32>,
    /// The inverse depth of the nearest surface, or zero where there is none.
    pub inverse_depth: Vec<f32>,
    /// Empty for a shadow map.
    pub hits: Vec<Hit>,
    /// Each part that was drawn, as the indices of its figure and of the part in that.
    pub parts: Vec<(usize, usize)>,
    /// For each row, columns outside which it is empty.
    pub spans: Vec<Range<u32>>,
}

/// The steps that all strips of a picture have taken: one for each sample that a triangle is tested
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

    fn spend(&self, steps: u64) -> Result<()> {
        self.token.as_ref().map_or(Ok(()), CancelToken::check)?;
        ensure!(
            self.spent.fetch_add(steps, Ordering::Relaxed) + steps <= self.limit,
            LimitExceeded => RaiseOverdrawLimit,
            "the triangles cover the picture too many times over"
        );
        Ok(())
    }
}

/// How many rows of pixels a strip should have. A figure is skinned once for each strip that it is in.
pub(super) fn strip_height(size: UVec2, samples_per_pixel: u32) -> u32 {
    let strips = match rayon::current_num_threads() as u32 {
        1 => 1,
        threads => (2 * threads).min(32),
    };
    size.y.div_ceil(strips).max(16).min(MAX_STRIP_SAMPLES / (size.x * samples_per_pixel))
}

impl<'a> Strip<'a> {
    /// Draws both sides of every triangle.
    pub fn draw(
        camera: &'a Camera,
        rows: Range<u32>,
        figures: &[&Figure],
        keeps_hits: bool,
        budget: &WorkBudget,
    ) -> Result<Self> {
        // Zeroed memory costs nothing until it is touched, and most of a picture has no figure.
        let count = rows.len() * camera.size.x as usize + SPARE;
        let mut strip = Self {
            camera,
            inverse_depth: vec![0.0; count],
            hits: bytemuck::zeroed_vec(if keeps_hits { count } else { 0 }),
            parts: Vec::new(),
            spans: vec![0..0; rows.len()],
            rows,
        };
        let (mut palette, mut vertices, mut morphed) = (Vec::new(), Vec::new(), Morphed::default());
        for (number, figure) in figures.iter().enumerate() {
            if !camera.sees_in_rows(figure.bounds, strip.rows.clone()) {
                continue;
            }
            palette.clear();
            palette.extend(figure.palette.iter().map(|&joint| camera.pixel_from(joint)));
            for (index, part) in figure.model.parts.iter().enumerate() {
                figure.skin(part, &palette, &mut morphed, &mut vertices);
                strip.draw_part(figure, index, &mut vertices, budget)?;
                strip.parts.push((number, index));
            }
        }
        Ok(strip)
    }

    /// `vertices` are homogeneous pixels: a column and a row, each times the depth, and the depth.
    fn draw_part(
        &mut self,
        figure: &Figure,
        index: usize,
        vertices: &mut [Vec4],
        budget: &WorkBudget,
    ) -> Result<()> {
        let (mut low, mut high) = (Vec4::INFINITY, Vec4::NEG_INFINITY);
        for vertex in &mut *vertices {
            // This gives a column, a row, the inverse depth and the depth.
            let inverse_depth = vertex.z.recip();
            *vertex = Vec4::new(
                vertex.x * inverse_depth,
                vertex.y * inverse_depth,
                inverse_depth,
                vertex.z,
            );
            (low, high) = (low.min(*vertex), high.max(*vertex));
        }
        let whole = self.area(Vec4::NEG_INFINITY, Vec4::INFINITY);
        let covered = if low.w > 0.0 { self.area(low, high) } else { whole.clone() };
        for row in covered.start.y..covered.end.y {
            let span = &mut self.spans[(row - self.rows.start) as usize];
            let start = if span.start < span.end {
                span.start.min(covered.start.x)
            } else {
                covered.start.x
            };
            *span = start..span.end.max(covered.end.x);
        }

        let (part, mut steps) = (&figure.model.parts[index], 0);
        let is_opaque = part.mesh.alpha_mode() == AlphaMode::Opaque;
        for (number, triangle) in (0..).zip(part.mesh.lod_indices(figure.lod).as_chunks::<3>().0) {
            let [a, b, c] = [
                vertices[triangle[0] as usize],
                vertices[triangle[1] as usize],
                vertices[triangle[2] as usize],
            ];
            let (low, high) = (a.min(b).min(c), a.max(b).max(c));
            let hit = Hit { part: self.parts.len() as u32, triangle: number };
            let covers = (!is_opaque)
                .then_some(|place, barycentric| part.covers(*triangle, barycentric, place));
            if low.w > 0.0 {
                let area = self.area(low, high);
                if area.start.x < area.end.x && area.start.y < area.end.y {
                    steps += self.scan(area, &Projected::new([a, b, c]), hit, covers);
                }
            } else if high.w > 0.0 {
                steps += self.scan(whole.clone(), &Unbounded::new([a, b, c]), hit, covers);
            }
            if steps >= STEPS_PER_REPORT {
                budget.spend(std::mem::take(&mut steps))?;
            }
        }
        budget.spend(steps)
    }

    /// The strip's samples whose centres are between two corners.
    #[inline(always)]
    fn area(&self, low: Vec4, high: Vec4) -> Range<UVec2> {
        let (width, [top, bottom]) =
            (self.camera.size.x as f32, [self.rows.start, self.rows.end].map(|it| it as f32));
        let corners = Vec4::from((low.xy(), high.xy())) + 0.5;
        let corners =
            corners.max(Vec4::new(0.0, top, 0.0, top)).min(Vec4::new(width, bottom, width, bottom));
        // Adding 2²³ leaves a whole number in the low bits, which is far quicker than a checked cast.
        let rounded = corners + 8_388_608.0;
        let floor = Vec4::select((rounded - 8_388_608.0).cmpgt(corners), rounded - 1.0, rounded);
        let [left, top, right, bottom] =
            bytemuck::cast::<_, [u32; 4]>(floor.to_array()).map(|it| it & 0x7f_ffff);
        UVec2::new(left, top)..UVec2::new(right, bottom)
    }

    /// Tests the samples of `area`, and returns the steps that it took. `covers` says whether a sample
    /// that passes the depth test is not cut out.
    #[inline(always)]
    fn scan(
        &mut self,
        area: Range<UVec2>,
        triangle: &impl Triangle,
        hit: Hit,
        covers: Option<impl Fn(UVec2, Vec3) -> bool>,
    ) -> u64 {
        let (weights, mut steps) = (triangle.weights(), 0);
        for y in area.start.y..area.end.y {
            let (row, mut columns) = (y as f32 + 0.5, area.start.x..area.end.x);
            if columns.len() as u32 > STEPS_PER_ROW {
                columns = narrowed(columns, triangle, row);
                steps += STEPS_PER_ROW;
            }
            steps += columns.len() as u32;
            let first = ((y - self.rows.start) * self.camera.size.x) as usize;
            let (mut x, end) = (columns.start, Vec4::splat(columns.end as f32));
            while x < columns.end {
                let centres = x as f32 + Vec4::new(0.5, 1.5, 2.5, 3.5);
                let [a, b, c] = triangle.edges(centres, row);
                let parts = [a * weights.x, b * weights.y, c * weights.z];
                let inverse_depth = parts[0] + parts[1] + parts[2];
                let stored = &mut self.inverse_depth[first + x as usize..][..4];
                let former = Vec4::from_slice(stored);
                let is_inside = a.min(b).min(c).cmpge(Vec4::ZERO) & centres.cmplt(end);
                let mut passes =
                    is_inside & inverse_depth.cmpgt(former) & inverse_depth.cmplt(Vec4::INFINITY);
                if let Some(covers) = &covers {
                    let barycentric =
                        |lane: usize| Vec3::from(parts.map(|it| it[lane])) / inverse_depth[lane];
                    let kept = |lane| {
                        passes.test(lane)
                            && covers(UVec2::new(x + lane as u32, y), barycentric(lane))
                    };
                    passes = BVec4A::from_array([0, 1, 2, 3].map(kept));
                }
                Vec4::select(passes, inverse_depth, former).write_to_slice(stored);
                if let Some(hits) = self.hits.get_mut(first + x as usize..first + x as usize + 4) {
                    let mask = passes.bitmask();
                    for (lane, stored) in hits.iter_mut().enumerate() {
                        *stored =
                            std::hint::select_unpredictable(mask >> lane & 1 != 0, hit, *stored);
                    }
                }
                x += 4;
            }
        }
        steps.into()
    }
}

/// Three functions that are linear across the picture, and that are all positive inside a triangle.
trait Triangle {
    /// At four columns of one row.
    fn edges(&self, columns: Vec4, row: f32) -> [Vec4; 3];

    /// What turns the edges into barycentric coordinates times the inverse depth.
    fn weights(&self) -> Vec3;
}

/// A triangle that is wholly in front of the eye.
struct Projected {
    corners: [Vec4; 3],
    winding: f32,
    weights: Vec3,
}

impl Projected {
    #[inline(always)]
    fn new(corners @ [a, b, c]: [Vec4; 3]) -> Self {
        let area = (b - a).xy().perp_dot((c - a).xy());
        Self {
            corners,
            winding: 1_f32.copysign(area),
            weights: Vec3::new(a.z, b.z, c.z) * area.abs().recip(),
        }
    }
}

impl Triangle for Projected {
    /// Two triangles get exactly opposite values for the edge that they share, so there are no cracks.
    #[inline(always)]
    fn edges(&self, columns: Vec4, row: f32) -> [Vec4; 3] {
        let from_sample =
            |corner: Vec4| (corner.xxxx() - columns, (corner.yyyy() - row) * self.winding);
        let [a, b, c] = self.corners;
        let (a, b, c) = (from_sample(a), from_sample(b), from_sample(c));
        [b.0 * c.1 - b.1 * c.0, c.0 * a.1 - c.1 * a.0, a.0 * b.1 - a.1 * b.0]
    }

    #[inline(always)]
    fn weights(&self) -> Vec3 {
        self.weights
    }
}

/// One that reaches behind the eye, and so has no projection. Each ray is a mix of its corners.
struct Unbounded([Vec3; 3]);

impl Unbounded {
    fn new(corners: [Vec4; 3]) -> Self {
        let [a, b, c] = corners.map(|it| it.xy().extend(1.0) * it.w);
        Self([b.cross(c), c.cross(a), a.cross(b)].map(|it| it / a.dot(b.cross(c))))
    }
}

impl Triangle for Unbounded {
    fn edges(&self, columns: Vec4, row: f32) -> [Vec4; 3] {
        self.0.map(|edge| columns * edge.x + (row * edge.y + edge.z))
    }

    fn weights(&self) -> Vec3 {
        Vec3::ONE
    }
}

/// The part of a row in which no edge is negative, with a sample to spare for rounding.
fn narrowed(columns: Range<u32>, triangle: &impl Triangle, row: f32) -> Range<u32> {
    let [a, b, c] =
        triangle.edges(Vec4::new(columns.start as f32, columns.end as f32, 0.0, 0.0) + 0.5, row);
    let ends = Mat4::from_cols(a, b, c, Vec4::ONE).transpose();
    let (left, right) = (ends.x_axis, ends.y_axis);
    let (is_out_left, is_out_right) = (left.cmplt(Vec4::ZERO), right.cmplt(Vec4::ZERO));
    if (is_out_left & is_out_right).any() {
        return 0..0;
    }
    let crossings = columns.start as f32 + columns.len() as f32 * left / (left - right);
    let start = Vec4::select(is_out_left, crossings - 1.0, Vec4::ZERO).max_element();
    let end = Vec4::select(is_out_right, crossings + 2.0, Vec4::INFINITY).min_element();
    columns.start.max(start as u32)..columns.end.min(end as u32)
}
