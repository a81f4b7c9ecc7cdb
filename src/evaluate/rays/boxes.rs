//! Which boxes a ray enters. These tests only rule things out, with room to spare, so their
//! rounding may differ between platforms.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};
use glam::Vec3A;
use obvhs::aabb::Aabb;

use crate::pose::kernel::each;

/// How many boxes are tested at once.
pub(super) const BOXES: usize = 16;
/// This covers the rounding of `f32` in a ray that has gone as far as a box is from the origin.
pub(super) const ROUNDING: f32 = 1e-6;

/// A direction's part counts as at least this, so that its inverse is finite.
const MIN_COMPONENT: f32 = 1e-18;
const LANE_BITS: i32 = BOXES as i32 - 1;

/// Boxes in world space by columns: the low corner's x, y and z, and the high one's.
#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Boxes([[[f32; BOXES]; 3]; 2]);

impl Boxes {
    /// No ray enters these, whatever its radius.
    pub const EMPTY: Self = Self([[[f32::INFINITY; BOXES]; 3], [[f32::NEG_INFINITY; BOXES]; 3]]);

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

/// A ray, arranged for the slab test.
pub(super) struct SlabRay {
    inverse: Vec3A,
    /// By axis, the corner of a box that it meets first: 0 for the low one, and 1 for the high one.
    first_corners: [usize; 3],
    /// Its origin, moved so as to grow a box by its radius, at the first corner and at the last.
    origins: [Vec3A; 2],
}

impl SlabRay {
    #[inline(always)]
    pub fn new(origin: Vec3A, direction: Vec3A, radius: f32) -> Self {
        let reach = radius + origin.abs().max_element() * ROUNDING;
        let forwards = Vec3A::splat(reach.min(f32::MAX)).copysign(direction);
        let origins = [origin + forwards, origin - forwards];
        Self {
            inverse: direction.abs().max(Vec3A::splat(MIN_COMPONENT)).copysign(direction).recip(),
            first_corners: each!(axis in 0..3 => direction[axis].is_sign_negative().into()),
            origins: each!(side in 0..2 => origins[side].clamp(Vec3A::MIN, Vec3A::MAX)),
        }
    }

    #[inline(always)]
    pub fn enter<S: Simd>(&self, simd: S, Boxes(corners): &Boxes) -> Entered<S> {
        let [[a, b, c], [x, y, z]] = each!(side in 0..2 => each!(axis in 0..3 => {
            let planes = &corners[(self.first_corners[axis] ^ side) & 1][axis];
            (f32x16::load_array_ref(simd, planes) - self.origins[side][axis]) * self.inverse[axis]
        }));
        let (enters, leaves) = (a.max(b).max(c.max(0.0)), x.min(y).min(z));
        let lanes = i32x16::from_fn(simd, |lane| lane as i32);
        let keys = enters.bitcast::<i32x16<S>>() & !LANE_BITS | lanes;
        Entered(enters.simd_le(leaves).select(keys, i32x16::splat(simd, i32::MAX)))
    }
}

/// For each box that a ray enters, the bits of its distance with its lane in the lowest. These sort
/// as the distances do.
#[derive(Clone, Copy)]
pub(super) struct Entered<S: Simd>(i32x16<S>);

impl<S: Simd> Entered<S> {
    /// Removes the nearest box and gives its lane, if the ray enters it within a finite `limit`.
    #[inline(always)]
    pub fn take_nearest(&mut self, limit: f32) -> Option<usize> {
        // This is known sooner than the minimum, which matters when the branch is mispredicted.
        if self.0.simd_le(limit.to_bits().cast_signed() | LANE_BITS).any_true() {
            let key = self.0.reduce_min();
            self.0 = self.0.simd_eq(key).select(i32x16::splat(self.0.simd, i32::MAX), self.0);
            return Some((key & LANE_BITS) as usize);
        }
        None
    }
}
