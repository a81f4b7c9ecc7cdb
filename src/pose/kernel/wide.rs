//! A number for each lane, in registers: all that the passes know of a block's width.

use bytemuck::Pod;
use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16, i32x8, i32x16, u32x8};

use super::lanes::{Float4, PerLane, each};
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
use super::x86;

/// Four numbers for each lane, in memory: a channel, or a row of a matrix.
pub(super) type Quad<W> = [<W as SimdBase<<W as OnLevel>::Level>>::Array; 4];

/// An affine transform for each lane, in memory, by rows.
pub(super) type Matrix<W> = [Quad<W>; 3];

/// Names a vector's instruction set, so that a pass needs only one type parameter.
pub(super) trait OnLevel {
    type Level: Simd;
}

impl<S: Simd> OnLevel for f32x8<S> {
    type Level = S;
}

impl<S: Simd> OnLevel for f32x16<S> {
    type Level = S;
}

/// Its lanes come in fours, within which shuffles are cheap on every instruction set.
pub(super) trait Wide: OnLevel + SimdFloat<Self::Level, Element = f32, Array: Pod> {
    /// From as many of `fours` as it holds.
    fn from_fours(simd: Self::Level, fours: [Float4; 4]) -> Self;

    fn four(self, which: usize) -> Float4;

    /// Each four of `self`, followed by the same four of `other`, as far as there are any.
    fn zip_fours(self, other: Self) -> [f32x8<Self::Level>; 4];

    /// An optimisation barrier. Without it, the compiler splits a shuffle's inputs instead of its
    /// result, and so shuffles every four on its own.
    fn opaque(self) -> Self;

    /// Transposes the 4×4 matrix in each four. Given lane `4k + i`'s own numbers in four `k` of row
    /// `i`, it gives x, y, z and w for all lanes, and the reverse.
    fn transpose(rows: [Self; 4]) -> [Self; 4];

    /// Each lane's bits as two `i16`, in their order in memory, and each times 2¹⁶.
    fn halves(self) -> [Self; 2];

    /// Each lane's bits are those of two half floats in memory: `self`, and then `next`.
    fn pack_halves(self, next: Self) -> Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn from_lanes(simd: Self::Level, lanes: &PerLane<f32>) -> Self {
        Self::from_slice(simd, &lanes[..Self::LEN])
    }
}

macro_rules! halves {
    ($bits:expr) => {{
        let (low, high) = (($bits << 16).to_float(), ($bits & !0xffff).to_float());
        if cfg!(target_endian = "little") { [low, high] } else { [high, low] }
    }};
}

/// The bits of the nearest half floats, with ties to even, as x86's own instruction gives them.
#[inline(always)]
fn half_bits<S: Simd>(value: f32x8<S>) -> u32x8<S> {
    const MIN_NORMAL: f32 = 1.0 / 16_384.0;
    let size = value.abs().min(65_536.0);
    // Adding a power of two that is 2¹³ times as large rounds off all but a half's bits.
    let power = (size.max(MIN_NORMAL).bitcast::<u32x8<S>>() & 0x7f80_0000) + (13 << 23);
    let mantissa = (size + power.bitcast::<f32x8<S>>()).bitcast::<u32x8<S>>() - power;
    let sign = (value.bitcast::<u32x8<S>>() >> 16) & 0x8000;
    ((power >> 13) - ((MIN_NORMAL.to_bits() >> 13) + (13 << 10)) + mantissa) | sign
}

impl<S: Simd> Wide for f32x8<S> {
    #[cfg_attr(not(unoptimized), inline(always))]
    fn from_fours(simd: S, fours: [Float4; 4]) -> Self {
        f32x4::load_array(simd, fours[0]).combine(f32x4::load_array(simd, fours[1]))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn four(self, which: usize) -> Float4 {
        let (low, high) = self.split();
        if which == 0 { low.to_array() } else { high.to_array() }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn zip_fours(self, other: Self) -> [Self; 4] {
        let (own, other) = (self.opaque().split(), other.opaque().split());
        let (low, high) = (own.0.combine(other.0).opaque(), own.1.combine(other.1).opaque());
        [low, high, low, high]
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn opaque(self) -> Self {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(avx2) = self.simd.level().as_avx2() {
            return x86::opaque8(avx2, self.to_array()).simd_into(self.simd);
        }
        self
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn transpose(rows: [Self; 4]) -> [Self; 4] {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(avx2) = rows[0].simd.level().as_avx2() {
            let columns = x86::transpose8(avx2, each!(row in 0..4 => rows[row].to_array()));
            return each!(column in 0..4 => columns[column].simd_into(rows[0].simd));
        }
        let [a, b, c, d] = each!(row in 0..4 => rows[row].split());
        let (low, high) = (transpose4([a.0, b.0, c.0, d.0]), transpose4([a.1, b.1, c.1, d.1]));
        each!(i in 0..4 => low[i].combine(high[i]))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn halves(self) -> [Self; 2] {
        halves!(self.bitcast::<i32x8<S>>())
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn pack_halves(self, next: Self) -> Self {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(avx2) = self.simd.level().as_avx2() {
            return x86::pack_halves8(avx2, self.to_array(), next.to_array()).simd_into(self.simd);
        }
        let (low, high) = if cfg!(target_endian = "little") { (self, next) } else { (next, self) };
        (half_bits(low) | half_bits(high) << 16).bitcast()
    }
}

impl<S: Simd> Wide for f32x16<S> {
    #[cfg_attr(not(unoptimized), inline(always))]
    fn from_fours(simd: S, fours: [Float4; 4]) -> Self {
        let [a, b, c, d] = each!(which in 0..4 => f32x4::load_array(simd, fours[which]));
        a.combine(b).combine(c.combine(d))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn four(self, which: usize) -> Float4 {
        let (low, high) = self.split();
        if which < 2 { low.four(which) } else { high.four(which - 2) }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn zip_fours(self, other: Self) -> [f32x8<S>; 4] {
        let (own, other) = (self.opaque(), other.opaque());
        let [low, high] = each!(half in 0..2 => {
            let fours = each!(i in 0..4 => [own, other][i % 2].four(2 * half + i / 2));
            Self::from_fours(self.simd, fours).opaque().split()
        });
        [low.0, low.1, high.0, high.1]
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn opaque(self) -> Self {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(avx512) = self.simd.level().as_avx512() {
            return x86::opaque16(avx512, self.to_array()).simd_into(self.simd);
        }
        self
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn transpose(rows: [Self; 4]) -> [Self; 4] {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(avx512) = rows[0].simd.level().as_avx512() {
            let columns = x86::transpose16(avx512, each!(row in 0..4 => rows[row].to_array()));
            return each!(column in 0..4 => columns[column].simd_into(rows[0].simd));
        }
        let [a, b, c, d] = each!(row in 0..4 => rows[row].split());
        let (low, high) =
            (f32x8::transpose([a.0, b.0, c.0, d.0]), f32x8::transpose([a.1, b.1, c.1, d.1]));
        each!(i in 0..4 => low[i].combine(high[i]))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn halves(self) -> [Self; 2] {
        halves!(self.bitcast::<i32x16<S>>())
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn pack_halves(self, next: Self) -> Self {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(avx512) = self.simd.level().as_avx512() {
            return x86::pack_halves16(avx512, self.to_array(), next.to_array())
                .simd_into(self.simd);
        }
        let (own, next) = (self.split(), next.split());
        own.0.pack_halves(next.0).combine(own.1.pack_halves(next.1))
    }
}

#[inline(always)]
fn transpose4<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let ((ac_low, ac_high), (bd_low, bd_high)) = (a.interleave(c), b.interleave(d));
    let ((x, y), (z, w)) = (ac_low.interleave(bd_low), ac_high.interleave(bd_high));
    [x, y, z, w]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pose::kernel::{ExactPass, Kernel};

    /// Every half float, and the numbers at and either side of the tie with the next.
    struct RoundEveryHalf;

    impl ExactPass for RoundEveryHalf {
        #[inline(always)]
        fn run_on<S: Simd>(self, simd: S) {
            let value = |half: u16| f32::from_bits(u32::from(half) << 13) * 2_f32.powi(112);
            for half in 0..0x7c00 {
                let (exact, tie) = (value(half), value(half).midpoint(value(half + 1)));
                let numbers = [exact, tie.next_down(), tie, tie.next_up(), 1e-30, 1e9, 0.0, 0.0];
                let wanted = [half, half, half + half % 2, half + 1, 0, 0x7c00, 0, 0];
                let numbers = f32x8::load_array(simd, numbers);
                let packed: [[u16; 2]; 8] =
                    bytemuck::cast(numbers.pack_halves(-numbers).to_array());
                assert_eq!(packed, wanted.map(|it| [it, it | 0x8000]));
            }
        }
    }

    #[test]
    fn every_instruction_set_rounds_to_the_nearest_half_float() {
        Kernel::available().into_iter().for_each(|kernel| kernel.run(RoundEveryHalf));
    }
}
