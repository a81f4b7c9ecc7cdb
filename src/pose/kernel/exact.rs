//! Lanes for passes that feed a crowd's state.
//!
//! They have only the operations that IEEE 754 defines to the bit. So none is fused, and `min` and
//! `max` are comparisons, since instruction sets disagree about NaN and about the sign of zero.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};

use super::algebra::{Affine, Vec4};
use super::lanes::{Float4, each};
use super::wide::Wide;
use super::{Kernel, dispatch};
use crate::pose::solve::{Matrix, Vector};
use crate::support::math::Real;

/// The number of instances in a batch, on every CPU.
pub(crate) const BATCH: usize = 8;

/// A number for each instance of a batch, in memory.
pub(crate) type Row = [f32; BATCH];

/// A number for each instance of a batch, in registers.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<S: Simd>(f32x8<S>);

/// A boolean for each instance of a batch.
#[derive(Clone, Copy)]
pub(crate) struct LaneMask<S: Simd>(mask32x8<S>);

pub(crate) type Vectors<S> = Vector<Lanes<S>>;

/// [`Vectors::gather`], with its closure inlined.
macro_rules! gather {
    ($simd:expr, |$lane:ident| $numbers:expr) => {
        $crate::pose::kernel::Vectors::gather(
            $simd,
            #[inline(always)]
            |$lane| $numbers,
        )
    };
}
pub(crate) use gather;

/// Work on batches. Like any pass, it must be `#[inline(always)]` all the way down.
pub(crate) trait ExactPass {
    fn run_on<S: Simd>(self, simd: S);
}

impl Kernel {
    pub fn run(self, pass: impl ExactPass) {
        dispatch!(self.level, simd => pass.run_on(simd));
    }
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(f32x8::splat(simd, value))
    }

    #[inline(always)]
    pub fn load(simd: S, row: &Row) -> Self {
        Self(f32x8::load_array_ref(simd, row))
    }

    #[inline(always)]
    pub fn row(self) -> Row {
        self.0.to_array()
    }

    #[inline(always)]
    pub fn zero(self) -> Self {
        self.constant(0.0)
    }

    #[inline(always)]
    pub fn is(self, value: f32) -> LaneMask<S> {
        LaneMask(self.0.simd_eq(value))
    }

    #[inline(always)]
    pub fn gt(self, value: f32) -> LaneMask<S> {
        LaneMask(self.0.simd_gt(value))
    }

    #[inline(always)]
    pub fn lt(self, value: f32) -> LaneMask<S> {
        LaneMask(self.0.simd_lt(value))
    }

    #[inline(always)]
    pub fn le(self, max: Self) -> LaneMask<S> {
        LaneMask(self.0.simd_le(max.0))
    }

    #[inline(always)]
    pub fn is_finite(self) -> LaneMask<S> {
        self.abs().lt(f32::INFINITY)
    }

    /// The first lane that has the lowest number, if that is not infinite. None may be NaN.
    #[inline(always)]
    pub fn lowest_lane(self) -> Option<usize> {
        let lowest = self.0.reduce_min();
        let lanes = self.0.simd_eq(lowest).to_bitmask();
        (lowest < f32::INFINITY).then_some(lanes.trailing_zeros() as usize % BATCH)
    }

    /// Zeroes the lanes outside `flags`.
    #[inline(always)]
    pub fn or_zero(self, flags: LaneMask<S>) -> Self {
        flags.select(self, self.zero())
    }

    /// Rounds off what is under 10⁻¹⁵. Whatever dies away would otherwise end up subnormal, which
    /// some CPUs take a hundred times as long over.
    #[inline(always)]
    pub fn flushed(self) -> Self {
        self + self.constant(1e-8) - self.constant(1e-8)
    }
}

impl<S: Simd> Vectors<S> {
    #[inline(always)]
    pub fn load(simd: S, rows: &[Row; 3]) -> Self {
        let [x, y, z] = each!(i in 0..3 => Lanes::load(simd, &rows[i]));
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn rows(self) -> [Row; 3] {
        [self.x.row(), self.y.row(), self.z.row()]
    }

    /// The first three of each lane's own numbers, and its fourth.
    #[inline(always)]
    pub fn gather(simd: S, of_lane: impl Fn(usize) -> Float4) -> (Self, Lanes<S>) {
        let Vec4([x, y, z, w]) = Vec4::gather(simd, of_lane);
        (Self { x: Lanes(x), y: Lanes(y), z: Lanes(z) }, Lanes(w))
    }

    /// The reverse of [`gather`](Self::gather): gives `put` each lane, and its own four numbers.
    #[inline(always)]
    pub fn scatter(self, fourth: Lanes<S>, mut put: impl FnMut(usize, Float4)) {
        let by_lane = Wide::transpose([self.x.0, self.y.0, self.z.0, fourth.0]);
        let by_lane = each!(i in 0..4 => by_lane[i].opaque());
        each!(lane in 0..BATCH => put(lane, by_lane[lane % 4].four(lane / 4)));
    }

    /// Zeroes the lanes outside `flags`.
    #[inline(always)]
    pub fn or_zero(self, flags: LaneMask<S>) -> Self {
        Self { x: self.x.or_zero(flags), y: self.y.or_zero(flags), z: self.z.or_zero(flags) }
    }

    #[inline(always)]
    pub fn flushed(self) -> Self {
        Self { x: self.x.flushed(), y: self.y.flushed(), z: self.z.flushed() }
    }

    #[inline(always)]
    pub fn clamp_length_max(self, max: Lanes<S>) -> Self {
        self * max.safe_div(self.length().max(max))
    }
}

impl<S: Simd> Matrix<Lanes<S>> {
    /// From each lane's own transform.
    #[inline(always)]
    pub fn gather(simd: S, lanes: &[crate::Affine; BATCH]) -> Self {
        let Affine([x, y, z]) = Affine::gather(simd, lanes);
        let [a, b, c, origin] =
            each!(i in 0..4 => Vector { x: Lanes(x.0[i]), y: Lanes(y.0[i]), z: Lanes(z.0[i]) });
        Self { axes: [a, b, c], origin }
    }
}

impl<S: Simd> LaneMask<S> {
    /// The indices of the lanes that are true.
    #[inline(always)]
    pub fn lanes(self) -> impl Iterator<Item = usize> {
        let bits = self.0.to_bitmask();
        (0..(u64::BITS - bits.leading_zeros()) as usize).filter(move |lane| bits >> lane & 1 == 1)
    }

    #[inline(always)]
    pub fn splat(simd: S, value: bool) -> Self {
        Self(mask32x8::splat(simd, value))
    }

    #[inline(always)]
    pub fn load(simd: S, row: &Row) -> Self {
        Lanes::load(simd, row).gt(0.0)
    }

    /// 1 in the lanes that are true, and 0 in the others.
    #[inline(always)]
    pub fn number(self) -> Lanes<S> {
        Lanes::splat(self.0.token(), 1.0).or_zero(self)
    }

    #[inline(always)]
    pub fn row(self) -> Row {
        self.number().row()
    }

    #[inline(always)]
    pub fn select(self, then: Lanes<S>, otherwise: Lanes<S>) -> Lanes<S> {
        Lanes(self.0.select(then.0, otherwise.0))
    }

    #[inline(always)]
    pub fn select_vector(self, then: Vectors<S>, otherwise: Vectors<S>) -> Vectors<S> {
        Vector {
            x: self.select(then.x, otherwise.x),
            y: self.select(then.y, otherwise.y),
            z: self.select(then.z, otherwise.z),
        }
    }
}

impl<S: Simd> Real for Lanes<S> {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        Self::splat(self.0.simd, value)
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
        LaneMask(self.0.simd_gt(other.0)).select(then, otherwise)
    }
}

/// Gives a wrapper the operators of what it wraps.
macro_rules! operators {
    ($type:ident: $unary:ident $apply:ident; $($binary:ident $method:ident),+) => {
        impl<S: Simd> $unary for $type<S> {
            type Output = Self;

            #[inline(always)]
            fn $apply(self) -> Self {
                Self(self.0.$apply())
            }
        }

        $(impl<S: Simd> $binary for $type<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        })+
    };
}

pub(super) use operators;

operators!(Lanes: Neg neg; Add add, Sub sub, Mul mul, Div div);
operators!(LaneMask: Not not; BitAnd bitand, BitOr bitor);
