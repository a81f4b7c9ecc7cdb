//! Where a ray meets capsules, on lanes that give the same bits on every platform.

use fearless_simd::Simd;
use glam::DVec3;

use super::Ray;
use super::boxes::SlabRay;
use crate::pose::kernel::{BATCH, Lanes, Row, Vectors, each};
use crate::pose::solve::Vector;
use crate::support::math::{Real, to_dvec3};
use crate::support::store::Index;

/// This covers the rounding of a hit, as a fraction of an instance's size or of a distance.
pub(super) const SLACK: f32 = 1e-5;
/// Keeps a divisor from zero, for a capsule that is seen end on or is a sphere.
const TINY: f32 = 1e-18;
/// A ray that is nearly parallel to a capsule only grazes the sphere that it enters by. So a miss by
/// no more than this rounding, as a fraction of an instance's size, is a hit.
const GRAZING: f32 = 1e-6;
/// Where all capsules that hold a ray's origin are entered, so that its direction does not choose
/// among them. It is before any origin that can be inside.
const INSIDE: f32 = -4.0;

/// Capsules by rows: the start's x, y and z, the same from there to the end, and the radius. One with no
/// radius is not there.
#[derive(Clone, Default)]
#[repr(align(32))]
pub(super) struct CapsuleBatch(pub [Row; 7]);

/// A ray that has been checked, on its way through a crowd.
pub(super) struct Sweep {
    pub slabs: SlabRay,
    origin: DVec3,
    /// Of unit length and at right angles. The last is its direction.
    axes: [DVec3; 3],
    radius: f32,
    /// That of the nearest hit, or else the ray's own end.
    max_distance: f64,
    limit: f32,
    /// A distance, an instance and one of its capsules.
    pub nearest: Option<(f64, Index, usize)>,
}

impl Sweep {
    #[inline(always)]
    pub fn new(ray: &Ray) -> Self {
        let direction = to_dvec3(ray.direction).normalize();
        let (x, y) = direction.any_orthonormal_pair();
        let reach = ray.radius * (1.0 + SLACK);
        let mut sweep = Self {
            slabs: SlabRay::new(ray.origin.into(), direction.as_vec3a(), reach),
            origin: to_dvec3(ray.origin),
            axes: [x, y, direction],
            radius: ray.radius,
            max_distance: 0.0,
            limit: 0.0,
            nearest: None,
        };
        sweep.end_at(ray.max_distance.into());
        sweep
    }

    #[inline(always)]
    fn end_at(&mut self, distance: f64) {
        self.max_distance = distance;
        self.limit = (distance as f32 * (1.0 + SLACK)).abs().min(f32::MAX);
    }

    /// A box that it enters beyond this holds no nearer hit.
    #[inline(always)]
    pub fn limit(&self) -> f32 {
        self.limit
    }

    /// Casts at one instance, whose capsules are measured from its `origin`, and are within `size` of it
    /// on each axis.
    #[inline(always)]
    pub fn cast<S: Simd>(
        &mut self,
        simd: S,
        index: Index,
        (origin, size): (DVec3, f32),
        batches: &[CapsuleBatch],
    ) {
        // Measuring from the instance, and in units of its size, keeps the numbers near 1.
        let unit = f64::from(size) + f64::from(self.radius);
        let [x, y, depth] = each!(i in 0..3 => (origin - self.origin).dot(self.axes[i]));
        let (scale, zero) = (unit.recip(), Lanes::splat(simd, 0.0));
        let axes =
            each!(i in 0..3 => Vector::constant(zero, (self.axes[i] * scale).as_vec3().into()));
        let [x, y, behind] = each!(i in 0..3 => ([x, y, -depth][i] * scale) as f32);
        let may_start_inside = behind > -2.0;

        let (mut nearest, mut nearest_batch) = (zero.constant(f32::INFINITY), zero);
        for (number, CapsuleBatch(rows)) in batches.iter().enumerate() {
            let [start, along] = each!(which in 0..2 => {
                let vector = Vectors::load(simd, &rows.as_chunks().0[which]);
                Vector { x: vector.dot(axes[0]), y: vector.dot(axes[1]), z: vector.dot(axes[2]) }
            });
            let start =
                Vector { x: start.x + zero.constant(x), y: start.y + zero.constant(y), ..start };
            let own_radius = Lanes::load(simd, &rows[6]);
            let radius = (own_radius + zero.constant(self.radius)).times(scale as f32);
            let mut enters = crossing(start, along, radius, -1.0);
            let mut is_nearer = own_radius.gt(0.0);
            if may_start_inside {
                let behind = zero.constant(behind);
                is_nearer = is_nearer & behind.le(crossing(start, along, radius, 1.0));
                enters = enters.le(behind).select(zero.constant(INSIDE), enters);
            }
            is_nearer = is_nearer & (nearest - enters).gt(0.0);
            nearest = is_nearer.select(enters, nearest);
            nearest_batch = is_nearer.select(zero.constant(number as f32), nearest_batch);
        }

        if let Some(lane) = nearest.lowest_lane() {
            let distance = (depth + f64::from(nearest.row()[lane]) * unit).max(0.0);
            let hit = (distance, index, nearest_batch.row()[lane] as usize * BATCH + lane);
            if distance <= self.max_distance && self.nearest.is_none_or(|it| hit < it) {
                self.nearest = Some(hit);
                self.end_at(distance);
            }
        }
    }
}

/// Where the z axis enters capsules, for a `side` of -1, or leaves them, for 1. A miss gives NaN.
///
/// A capsule is a sphere that slides along a segment. This finds which sphere on the whole line is
/// crossed first, or last, and then takes the nearest to that on the segment.
#[inline(always)]
fn crossing<R: Real>(start: Vector<R>, along: Vector<R>, radius: R, side: f32) -> R {
    let tiny = radius.constant(TINY);
    let across = along.x * along.x + along.y * along.y + tiny;
    let (area, square) = (start.x * along.y - start.y * along.x, radius * radius);
    let slack = (square * across - area * area) / (across + along.z * along.z);
    let lead = slack.max(radius.constant(0.0)).sqrt() * along.z.times(side);
    let part = (lead - (start.x * along.x + start.y * along.y)) / across;
    let center = start.add_scaled(along, part.clamp(0.0, 1.0));
    let depth = square - (center.x * center.x + center.y * center.y);
    let depth = depth.select_gt(radius.times(-GRAZING), depth.max(radius.constant(0.0)), depth);
    center.z + depth.sqrt().times(side)
}
