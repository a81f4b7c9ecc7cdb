//! Where a ray meets boxes and capsules.
//!
//! The tests in `f32` only rule things out, with room to spare. Each hit comes from plain `f64`
//! arithmetic on one capsule, and so has the same bits everywhere.

use glam::{DVec3, Vec3, Vec3A};
use obvhs::aabb::Aabb;

use super::Ray;
use crate::support::math::to_dvec3;
use crate::support::store::Index;

pub(super) const CAPSULES_PER_BATCH: usize = 8;

/// The room to spare, as a fraction of an instance's size or of a distance.
const SLACK: f32 = 1e-5;
/// A direction's part counts as at least this, so that its inverse is finite.
const MIN_COMPONENT: f32 = 1e-18;

/// Capsules by columns: the start's x, y and z, the same from there to the end, and the radius. One
/// with no radius is not there.
#[derive(Clone, Default)]
#[repr(align(32))]
pub(super) struct CapsuleBatch(pub [[f32; CAPSULES_PER_BATCH]; 7]);

/// A ray that has been checked, on its way through a crowd.
pub(super) struct Sweep {
    pub origin: DVec3,
    /// Of unit length.
    direction: DVec3,
    inverse: Vec3A,
    /// Two unit vectors at right angles to it and to each other.
    across: [Vec3; 2],
    radius: f32,
    /// That of the nearest hit, or else the ray's own end.
    max_distance: f64,
    limit: f32,
    /// A distance, an instance and one of its capsules.
    pub nearest: Option<(f64, Index, usize)>,
}

/// A ray, ready for tests against boxes that are grown by its radius.
pub(super) struct Slabs {
    origins: [Vec3A; 2],
    inverse: Vec3A,
}

impl Slabs {
    /// How far along it enters a box, but no less than `start`. It is infinite for a miss.
    #[inline(always)]
    pub fn entry(&self, bounds: &Aabb, start: f32) -> f32 {
        let low = (bounds.min - self.origins[0]) * self.inverse;
        let high = (bounds.max - self.origins[1]) * self.inverse;
        let entry = low.min(high).max(Vec3A::splat(start)).max_element();
        std::hint::select_unpredictable(entry <= low.max(high).min_element(), entry, f32::INFINITY)
    }
}

impl Sweep {
    #[inline(always)]
    pub fn new(ray: &Ray) -> Self {
        let direction = to_dvec3(ray.direction).normalize();
        let narrow = direction.as_vec3a();
        let mut sweep = Self {
            origin: to_dvec3(ray.origin),
            direction,
            inverse: narrow.abs().max(Vec3A::splat(MIN_COMPONENT)).copysign(narrow).recip(),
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
    pub fn slabs(&self, origin: Vec3A, slack: f32) -> Slabs {
        let reach = self.radius * (1.0 + SLACK) + slack;
        Slabs { origins: [origin + reach, origin - reach], inverse: self.inverse }
    }

    /// Casts at one instance, whose box and capsules are measured from its `origin`.
    #[inline(always)]
    pub fn cast(&mut self, index: Index, origin: DVec3, bounds: &Aabb, batches: &[CapsuleBatch]) {
        // Starting from the nearest point on the ray keeps the numbers small.
        let skipped = (origin - self.origin).dot(self.direction);
        let start = self.origin - origin + self.direction * skipped;
        let slack = (bounds.max.max(-bounds.min).max_element() + self.radius) * SLACK;
        let entry = self.slabs(start.as_vec3a(), slack).entry(bounds, -skipped as f32);
        if entry == f32::INFINITY || f64::from(entry - slack) + skipped > self.max_distance {
            return;
        }
        for (number, batch) in batches.iter().enumerate() {
            let mut near = self.near_capsules(start.as_vec3(), slack, batch);
            while near != 0 {
                let lane = near.trailing_zeros() as usize;
                near &= near - 1;
                let [x, y, z, dx, dy, dz, radius] =
                    batch.0.each_ref().map(|it| f64::from(it[lane]));
                let (from, along) = (start - DVec3::new(x, y, z), DVec3::new(dx, dy, dz));
                let [enters, leaves] =
                    crossing(from, self.direction, along, radius + f64::from(self.radius));
                let hit = ((skipped + enters).max(0.0), index, number * CAPSULES_PER_BATCH + lane);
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
        let ([u, v], [x, y, z, dx, dy, dz, radii]) = (self.across, batch);
        let (start_u, start_v, extra) = (start.dot(u), start.dot(v), self.radius + slack);
        let mut near = 0;
        for lane in 0..CAPSULES_PER_BATCH {
            let (end, along) =
                (Vec3::new(x[lane], y[lane], z[lane]), Vec3::new(dx[lane], dy[lane], dz[lane]));
            let (to_u, to_v, along_u, along_v) =
                (start_u - end.dot(u), start_v - end.dot(v), along.dot(u), along.dot(v));
            let part = (to_u * along_u + to_v * along_v) / (along_u * along_u + along_v * along_v);
            // A capsule that is seen end on gives NaN, and then 0.
            let part = if part > 0.0 { part } else { 0.0 };
            let part = if part < 1.0 { part } else { 1.0 };
            let (gap_u, gap_v, reach) =
                (to_u - along_u * part, to_v - along_v * part, radii[lane] + extra);
            near |=
                u32::from((gap_u * gap_u + gap_v * gap_v <= reach * reach) & (radii[lane] > 0.0))
                    << lane;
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
    let mut include = |at: f64| span = [span[0].min(at), span[1].max(at)];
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
