//! How many lanes a block has, and their values as they lie in memory.

use std::mem::MaybeUninit;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use crate::Affine;

pub(crate) const MAX_LANES: usize = 16;

/// An array built by unrolling. `array::from_fn` and `map` are not always inlined.
macro_rules! each {
    ($i:ident in 0..2 => $value:expr) => { each!($i in [0, 1] => $value) };
    ($i:ident in 0..3 => $value:expr) => { each!($i in [0, 1, 2] => $value) };
    ($i:ident in 0..4 => $value:expr) => { each!($i in [0, 1, 2, 3] => $value) };
    ($i:ident in 0..BATCH => $value:expr) => { each!($i in [0, 1, 2, 3, 4, 5, 6, 7] => $value) };
    ($i:ident in 0..MAX_LANES => $value:expr) => {
        each!($i in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] => $value)
    };
    ($i:ident in [$($index:literal),+] => $value:expr) => {
        [$({ let $i: usize = $index; $value }),+]
    };
}
pub(crate) use each;

/// Runs a pass as a function of its own, which has the registers to itself.
macro_rules! pass {
    ($simd:expr, $work:expr) => {
        $simd.vectorize(
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use pass;

/// A value for each lane. A narrow block uses only the first.
pub(crate) type PerLane<T> = [T; MAX_LANES];

/// Four numbers of one instance.
pub(crate) type Float4 = [f32; 4];

/// Room for some floats in the output, which can be written and never read. It is
/// `repr(transparent)` and can hold only floats, so memory that was initialised stays so.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(super) struct Uninit<const N: usize>(MaybeUninit<[f32; N]>);

impl<const N: usize> Uninit<N> {
    #[inline(always)]
    pub fn new(value: [f32; N]) -> Self {
        Self(MaybeUninit::new(value))
    }
}

/// A cache line. Working memory is kept as these, and each width reads it in its own way.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct CacheLine([f32; 16]);

/// The lanes in a block. Instruction sets with narrower registers take several for each number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Width {
    #[default]
    Eight = 8,
    Sixteen = 16,
}

impl Width {
    /// Sixteen lanes pay only where they fit one register.
    pub(super) const fn has_sixteen<S: Simd>() -> bool {
        S::f32s::LEN >= Self::Sixteen.lanes()
    }

    #[inline(always)]
    pub(super) fn natural_to<S: Simd>(_: S) -> Self {
        if Self::has_sixteen::<S>() { Self::Sixteen } else { Self::Eight }
    }

    /// The narrowest that holds `lanes`.
    #[inline]
    pub fn holding(lanes: usize) -> Self {
        if lanes <= Self::Eight.lanes() { Self::Eight } else { Self::Sixteen }
    }

    #[inline(always)]
    pub const fn lanes(self) -> usize {
        self as usize
    }

    /// The memory of a matrix for each lane.
    #[inline]
    pub const fn lines_per_matrix(self) -> usize {
        self.lanes() * size_of::<Affine>() / size_of::<CacheLine>()
    }

    /// One lane of one of the matrices in `lines`.
    #[inline]
    pub fn read(self, lines: &[CacheLine], matrix: usize, lane: usize) -> Affine {
        let lines = &lines[matrix * self.lines_per_matrix()..][..self.lines_per_matrix()];
        let by_rows: &[f32] = bytemuck::cast_slice(lines);
        let by_columns: [f32; 12] =
            std::array::from_fn(|i| by_rows[(i % 3 * 4 + i / 3) * self.lanes() + lane]);
        by_columns.into()
    }
}
