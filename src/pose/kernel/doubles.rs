//! Lanes of `f64` for bone queries: as many as one register holds.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;

use super::exact::operators;
use crate::support::math::{Doubles, Real};

/// Like [`Lanes`](super::Lanes), it has only the operations that IEEE 754 defines to the bit.
#[derive(Clone, Copy)]
pub(crate) struct DoubleLanes<S: Simd>(S::f64s);

impl<S: Simd> DoubleLanes<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self(S::f64s::splat(simd, 0.0))
    }

    /// The first of each lane's two numbers, and the second.
    #[inline(always)]
    fn unzip(pairs: S::f32s) -> [Self; 2] {
        let (low, high) = pairs.widen();
        let (firsts, seconds) = low.deinterleave(high);
        [Self(firsts), Self(seconds)]
    }

    #[inline(always)]
    fn words<T: bytemuck::Pod>(self, of_lane: impl Fn(usize) -> T) -> S::u64s {
        S::u64s::from_fn(
            self.0.token(),
            #[inline(always)]
            |lane| bytemuck::cast(of_lane(lane)),
        )
    }
}

impl<S: Simd> Real for DoubleLanes<S> {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        self.splat(value.into())
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(SimdFloat::sqrt(self.0))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(SimdBase::abs(self.0))
    }

    #[inline(always)]
    fn select_gt(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(self.0.simd_gt(other.0).select(then.0, otherwise.0))
    }
}

impl<S: Simd> Doubles for DoubleLanes<S> {
    const LANES: usize = S::f64s::LEN;

    #[inline(always)]
    fn splat(self, value: f64) -> Self {
        Self(S::f64s::splat(self.0.token(), value))
    }

    #[inline(always)]
    fn gather(self, of_lane: impl FnMut(usize) -> f64) -> Self {
        Self(S::f64s::from_fn(self.0.token(), of_lane))
    }

    #[inline(always)]
    fn gather_floats(self, of_lane: impl Fn(usize) -> [f32; 2]) -> [Self; 2] {
        Self::unzip(self.words(of_lane).bitcast())
    }

    #[inline(always)]
    fn gather_shorts(self, of_lane: impl Fn(usize) -> [i16; 4]) -> [Self; 4] {
        let pairs: S::i32s = self.words(of_lane).bitcast();
        let (low, high) = (((pairs << 16) >> 16).to_float(), (pairs >> 16).to_float());
        let (even, odd) = if cfg!(target_endian = "little") { (low, high) } else { (high, low) };
        let ([x, z], [y, w]) = (Self::unzip(even), Self::unzip(odd));
        [x, y, z, w]
    }

    #[inline(always)]
    fn lanes(&self) -> &[f64] {
        self.0.as_slice()
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [f64] {
        self.0.as_mut_slice()
    }

    #[inline(always)]
    fn any_gt(self, other: Self) -> bool {
        self.0.simd_gt(other.0).any_true()
    }

    #[inline(always)]
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        self.0.token().vectorize(work)
    }
}

operators!(DoubleLanes: Neg neg; Add add, Sub sub, Mul mul, Div div);
