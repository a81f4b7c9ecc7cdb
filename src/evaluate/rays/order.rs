//! Sorting rays so that those which go through the same instances are cast one after another.
//!
//! A large crowd's capsules do not fit in the cache, and rays in any order wait for memory.

use glam::Vec3A;
use obvhs::aabb::Aabb;
use obvhs::ploc::morton::morton_encode_u32;

use super::Ray;

/// A ray is sorted by a point this fraction of the crowd's size along it, so that rays from one
/// origin are sorted by direction.
const LEAD: f32 = 0.03;
const CELLS: f32 = 255.0;
const ENTRY_BITS: u32 = 40;

/// A ray's key and then its entry, in one number, which sorts quickly.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Queued(u64);

impl Queued {
    pub fn entry(self) -> usize {
        (self.0 & ((1 << ENTRY_BITS) - 1)) as usize
    }
}

/// Puts the rays in the Morton order of a point just after each enters the crowd's `bounds`.
pub(super) fn fill(queue: &mut Vec<Queued>, rays: &[Ray], bounds: &Aabb) {
    let size = bounds.diagonal().max_element();
    queue.clear();
    queue.extend(rays.iter().enumerate().map(|(entry, ray)| {
        let origin = Vec3A::from(ray.origin) - bounds.min;
        let direction = Vec3A::from(ray.direction).normalize_or_zero();
        let [low, high] = [Vec3A::ZERO, bounds.diagonal()].map(|it| (it - origin) / direction);
        let point = origin + direction * (low.min(high).max_element().max(0.0) + LEAD * size);
        // The order affects no hit, so a number that is out of range does no harm.
        let [x, y, z] = (point * (CELLS / size)).to_array().map(|it| (it as u16).min(CELLS as u16));
        Queued(u64::from(morton_encode_u32(x, y, z)) << ENTRY_BITS | entry as u64)
    }));
    queue.sort_unstable();
}
