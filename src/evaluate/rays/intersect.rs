//! Where a ray meets boxes and capsules.
//!
//! The tests in `f32` only rule things out, with room to spare. Each hit comes from plain `f64`
//! arithmetic on one capsule, and so has the same bits everywhere.

use std::array::from_fn;

use glam::{DVec3, Vec3, Vec3A, Vec4};
use obvhs::aabb::Aabb;

use super::Ray;
use crate::support::math::to_dvec3;
use crate::support::store::Index;

/// How many boxes or capsules are tested at once.
pub(super) const WIDTH: usize = 8;
/// This covers the rounding of `f32` in a ray that has gone as far as a box is from the origin.
pub(super) const ROUNDING: f32 = 1e-6;

/// The room to spare, as a fraction of an instance's size or of a distance.
const SLACK: f32 = 1e-5;
/// A direction's part counts as at least this, so that its inverse is finite.
const MIN_COMPONENT: f32 = 1e-18;

type Column = [f32; WIDTH];

/// Capsules by columns: the start's x, y and z, the same from there to the end, and the radius. One
/// with no radius is not there.
#[derive(Clone, Default)]
#[repr(align(32))]
pub(super) struct CapsuleBatch(pub [Column; 7]);

/// Boxes in world space by columns: the low corner's x, y and z, and the high one's.
#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Boxes([[Column; 3]; 2]);

/// The distance and lane of each box that a ray enters before its nearest hit.
pub(super) struct Entered {
    mask: u32,
    distances: Column,
}

/// A ray that has been checked, on its way through a crowd.
pub(super) struct Sweep {
    pub origin: DVec3,
    /// Of unit length.
    direction: DVec3,
    inverse: Vec3A,
    /// By axis, the corner of a box that it meets first: 0 for the low one, and 1 for the high one.
    first_corners: [usize; 3],
    /// Its origin, moved so as to grow a box by its radius, at the first corner and at the last.
    origins: [Vec3A; 2],
    /// Two unit vectors at right angles to it and to each other.
    across: [Vec3; 2],
    radius: f32,
    /// That of the nearest hit, or else the ray's own end.
    max_distance: f64,
    limit: f32,
    /// A distance, an instance and one of its capsules.
    pub nearest: Option<(f64, Index, usize)>,
}

impl Boxes {
    /// No ray enters these, whatever its radius.
    pub const EMPTY: Self = Self([[[f32::INFINITY; WIDTH]; 3], [[f32::NEG_INFINITY; WIDTH]; 3]]);

    pub fn set(&mut self, lane: usize, Aabb { min, max }: Aabb) {
        for (columns, corner) in self.0.iter_mut().zip([min, max]) {
            columns.iter_mut().zip(corner.to_array()).for_each(|(it, value)| it[lane] = value);
        }
    }

    pub fn union(&self) -> Aabb {
        let low = self.0[0].map(|it| it.into_iter().fold(f32::INFINITY, f32::min));
        let high = self.0[1].map(|it| it.into_iter().fold(f32::NEG_INFINITY, f32::max));
        Aabb::new(low.into(), high.into())
    }
}

impl Iterator for Entered {
    type Item = (f32, usize);

    #[inline(always)]
    fn next(&mut self) -> Option<(f32, usize)> {
        let lane = (self.mask != 0).then(|| self.mask.trailing_zeros() as usize % WIDTH)?;
        self.mask &= self.mask - 1;
        Some((self.distances[lane], lane))
    }
}

#[inline(always)]
fn half(column: &Column, which: usize) -> Vec4 {
    Vec4::from_array(column.as_chunks().0[which])
}

impl Sweep {
    #[inline(always)]
    pub fn new(ray: &Ray) -> Self {
        let direction = to_dvec3(ray.direction).normalize();
        let (narrow, origin) = (direction.as_vec3a(), Vec3A::from(ray.origin));
        let reach = ray.radius * (1.0 + SLACK) + origin.abs().max_element() * ROUNDING;
        let forwards = Vec3A::splat(reach.min(f32::MAX)).copysign(narrow);
        let mut sweep = Self {
            origin: to_dvec3(ray.origin),
            direction,
            inverse: narrow.abs().max(Vec3A::splat(MIN_COMPONENT)).copysign(narrow).recip(),
            first_corners: narrow.to_array().map(|it| it.is_sign_negative().into()),
            origins: [origin + forwards, origin - forwards]
                .map(|it| it.clamp(Vec3A::MIN, Vec3A::MAX)),
            across: <[DVec3; 2]>::from(direction.any_orthonormal_pair()).map(|it| it.as_vec3()),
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
        self.limit = (distance as f32 * (1.0 + SLACK)).min(f32::MAX);
    }

    /// A box that it enters beyond this holds no nearer hit.
    #[inline(always)]
    pub fn limit(&self) -> f32 {
        self.limit
    }

    #[inline(always)]
    pub fn enter(&self, Boxes(corners): &Boxes) -> Entered {
        let (mut mask, mut distances) = (0, [0.0; WIDTH]);
        for (which, distances) in distances.as_chunks_mut().0.iter_mut().enumerate() {
            let (mut enters, mut leaves) = (Vec4::ZERO, Vec4::splat(self.limit));
            for axis in 0..3 {
                let [first, last] = from_fn(|side| {
                    let planes = half(&corners[(self.first_corners[axis] ^ side) & 1][axis], which);
                    (planes - self.origins[side][axis]) * self.inverse[axis]
                });
                (enters, leaves) = (first.max(enters), last.min(leaves));
            }
            *distances = enters.into();
            mask |= enters.cmple(leaves).bitmask() << (4 * which);
        }
        Entered { mask, distances }
    }

    /// Casts at one instance, whose capsules are measured from its `origin`, and are within `size` of it.
    #[inline(always)]
    pub fn cast(&mut self, index: Index, origin: DVec3, size: f32, batches: &[CapsuleBatch]) {
        // Starting from the nearest point on the ray keeps the numbers small.
        let skipped = (origin - self.origin).dot(self.direction);
        let start = self.origin - origin + self.direction * skipped;
        let slack = (size + self.radius) * SLACK;
        // With no branch among many batches, their loads overlap.
        for (batches, first) in batches.chunks(64 / WIDTH).zip((0..).step_by(64)) {
            let mut near = batches.iter().rfold(0, |near, batch| {
                near << WIDTH | u64::from(self.near_capsules(start.as_vec3(), slack, batch))
            });
            while near != 0 {
                let number = near.trailing_zeros() as usize;
                near &= near - 1;
                let [x, y, z, dx, dy, dz, radius] =
                    from_fn(|column| f64::from(batches[number / WIDTH].0[column][number % WIDTH]));
                let (from, along) = (start - DVec3::new(x, y, z), DVec3::new(dx, dy, dz));
                let [enters, leaves] =
                    crossing(from, self.direction, along, radius + f64::from(self.radius));
                let hit = ((skipped + enters).max(0.0), index, first + number);
                let is_nearest =
                    hit.0 <= self.max_distance && self.nearest.is_none_or(|it| hit < it);
                if skipped + leaves >= 0.0 && is_nearest {
                    self.nearest = Some(hit);
                    self.end_at(hit.0);
                }
            }
        }
    }

    /// A bit for each capsule that the whole line through `start` may touch, as seen along it.
    #[inline(always)]
    fn near_capsules(&self, start: Vec3, slack: f32, CapsuleBatch(batch): &CapsuleBatch) -> u32 {
        let ([u, v], mut near) = (self.across, 0);
        for which in 0..2 {
            let [x, y, z, dx, dy, dz, radii] = from_fn(|column| half(&batch[column], which));
            let to = |axis: Vec3| start.dot(axis) - (x * axis.x + y * axis.y + z * axis.z);
            let along = |axis: Vec3| dx * axis.x + dy * axis.y + dz * axis.z;
            let (to_u, to_v, along_u, along_v) = (to(u), to(v), along(u), along(v));
            // A capsule may be seen end on.
            let squared_length = along_u * along_u + along_v * along_v + f32::MIN_POSITIVE;
            let part = (to_u * along_u + to_v * along_v) / squared_length;
            let part = Vec4::select(part.cmpgt(Vec4::ZERO), part, Vec4::ZERO).min(Vec4::ONE);
            let (gap_u, gap_v) = (to_u - along_u * part, to_v - along_v * part);
            let reach = radii + (self.radius + slack);
            let touches = (gap_u * gap_u + gap_v * gap_v).cmple(reach * reach);
            near |= (touches & radii.cmpgt(Vec4::ZERO)).bitmask() << (4 * which);
        }
        near
    }
}

/// Where a line through `from` enters and leaves a capsule that goes `along` from the origin. For a
/// miss, they are infinite and in the wrong order.
#[inline(always)]
fn crossing(from: DVec3, direction: DVec3, along: DVec3, radius: f64) -> [f64; 2] {
    let mut span = [f64::INFINITY, f64::NEG_INFINITY];
    // Each root that is NaN, as for a line that misses, is left out.
    let mut include = |at: f64| {
        span = [if at < span[0] { at } else { span[0] }, if at > span[1] { at } else { span[1] }];
    };
    for from in [from, from - along] {
        let middle = -from.dot(direction);
        let half = (radius * radius - (from + direction * middle).length_squared()).sqrt();
        include(middle - half);
        include(middle + half);
    }
    let (sideways, offset, squared_length) =
        (direction.cross(along), from.cross(along), along.length_squared());
    let inverse = sideways.length_squared().recip();
    let middle = -offset.dot(sideways) * inverse;
    let half = ((radius * radius * squared_length - (offset + sideways * middle).length_squared())
        * inverse)
        .sqrt();
    for at in [middle - half, middle + half] {
        if (0.0..=squared_length).contains(&(from + direction * at).dot(along)) {
            include(at);
        }
    }
    span
}
