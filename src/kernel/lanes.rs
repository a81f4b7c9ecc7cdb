//! Values for a block of instances as they lie in memory, and transposing to and from them.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x4, f32x8, prelude::*};

use crate::Affine;

/// An array built by unrolling. `array::from_fn` and `map` are not always inlined.
macro_rules! each {
    ($i:ident in 0..3 => $value:expr) => { each!($i in [0, 1, 2] => $value) };
    ($i:ident in 0..4 => $value:expr) => { each!($i in [0, 1, 2, 3] => $value) };
    ($i:ident in 0..LANES => $value:expr) => { each!($i in [0, 1, 2, 3, 4, 5, 6, 7] => $value) };
    ($i:ident in [$($index:literal),+] => $value:expr) => {
        [$({ let $i: usize = $index; $value }),+]
    };
}
pub(super) use each;

/// The instances in a block. Narrower instruction sets take two registers for it.
pub(crate) const LANES: usize = 8;

/// One number for each instance of a block.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(32))]
pub(crate) struct Lanes(pub [f32; LANES]);

/// Four numbers of one instance.
pub(crate) type Float4 = [f32; 4];

/// Four numbers for each instance: a channel, or a row of a matrix.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Quad(pub [Lanes; 4]);

/// An affine transform for each instance, by rows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Matrix(pub [Quad; 3]);

impl Quad {
    #[inline]
    pub fn splat(value: Float4) -> Self {
        Self(value.map(|x| Lanes([x; LANES])))
    }

    #[inline]
    pub fn lane(&self, lane: usize) -> Float4 {
        std::array::from_fn(|component| self.0[component].0[lane])
    }

    #[inline]
    pub fn set_lane(&mut self, lane: usize, value: Float4) {
        self.0.iter_mut().zip(value).for_each(|(lanes, x)| lanes.0[lane] = x);
    }
}

impl Matrix {
    #[inline]
    pub fn splat(affine: &Affine) -> Self {
        Self(affine.rows().map(Quad::splat))
    }

    #[inline]
    pub fn lane(&self, lane: usize) -> Affine {
        let numbers: [f32; 12] = std::array::from_fn(|i| self.0[i % 3].0[i / 3].0[lane]);
        numbers.into()
    }

    #[inline]
    pub fn set_lane(&mut self, lane: usize, affine: &Affine) {
        self.0.iter_mut().zip(affine.rows()).for_each(|(quad, row)| quad.set_lane(lane, row));
    }
}

/// Transposes the 4×4 matrix in the low halves, and the one in the high halves. Given
/// `[lane i | lane i + 4]` at each `i`, it gives x, y, z and w for all lanes, and the reverse.
#[inline(always)]
pub(super) fn transpose<S: Simd>(rows: [f32x8<S>; 4]) -> [f32x8<S>; 4] {
    let simd = rows[0].simd;
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let Some(avx2) = simd.level().as_avx2() {
        let columns = avx2::transpose(avx2, each!(row in 0..4 => rows[row].to_array()));
        return each!(column in 0..4 => columns[column].simd_into(simd));
    }
    let [a, b, c, d] = each!(row in 0..4 => rows[row].split());
    let (low, high) = (transpose4([a.0, b.0, c.0, d.0]), transpose4([a.1, b.1, c.1, d.1]));
    each!(i in 0..4 => simd.combine_f32x4(low[i], high[i]))
}

#[inline(always)]
fn transpose4<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let ((ac_low, ac_high), (bd_low, bd_high)) = (a.interleave(c), b.interleave(d));
    let ((x, y), (z, w)) = (ac_low.interleave(bd_low), ac_high.interleave(bd_high));
    [x, y, z, w]
}

/// The portable shuffles span the whole register, which on AVX2 takes two instructions each.
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod avx2 {
    #[cfg(target_arch = "x86")]
    use std::arch::x86::{__m256, _mm256_shuffle_ps};
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64::{__m256, _mm256_shuffle_ps};

    use fearless_simd::{f32x8, prelude::*};

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn transpose(avx2: Avx2, rows: [[f32; 8]; 4]) -> [[f32; 8]; 4] {
            let [a, b, c, d]: [__m256; 4] =
                each!(row in 0..4 => f32x8::load_array(avx2, rows[row]).into());
            let (ab_xy, ab_zw) = (_mm256_shuffle_ps::<0x44>(a, b), _mm256_shuffle_ps::<0xee>(a, b));
            let (cd_xy, cd_zw) = (_mm256_shuffle_ps::<0x44>(c, d), _mm256_shuffle_ps::<0xee>(c, d));
            let columns = [
                _mm256_shuffle_ps::<0x88>(ab_xy, cd_xy),
                _mm256_shuffle_ps::<0xdd>(ab_xy, cd_xy),
                _mm256_shuffle_ps::<0x88>(ab_zw, cd_zw),
                _mm256_shuffle_ps::<0xdd>(ab_zw, cd_zw),
            ];
            each!(column in 0..4 => f32x8::simd_from(avx2, columns[column]).to_array())
        }
    );
}
