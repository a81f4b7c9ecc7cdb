//! Where portable code falls short on AVX2 and AVX-512.

#[cfg(target_arch = "x86")]
use std::arch::x86::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use super::lanes::each;

/// The portable shuffles span the whole register, which is slower than staying within fours.
macro_rules! transpose {
    ($rows:ident, $shuffle:ident) => {{
        let [a, b, c, d] = each!(row in 0..4 => bytemuck::cast($rows[row]));
        let (ab_xy, ab_zw) = ($shuffle::<0x44>(a, b), $shuffle::<0xee>(a, b));
        let (cd_xy, cd_zw) = ($shuffle::<0x44>(c, d), $shuffle::<0xee>(c, d));
        let (x, y) = ($shuffle::<0x88>(ab_xy, cd_xy), $shuffle::<0xdd>(ab_xy, cd_xy));
        let (z, w) = ($shuffle::<0x88>(ab_zw, cd_zw), $shuffle::<0xdd>(ab_zw, cd_zw));
        bytemuck::cast([x, y, z, w])
    }};
}

/// Passes numbers through a register where the compiler cannot see them. Unlike `black_box`, that
/// takes no trip through memory.
macro_rules! opaque {
    ($numbers:ident, $type:ty, $class:ident) => {{
        let mut register: $type = bytemuck::cast($numbers);
        // SAFETY: the template is a comment, so no instruction runs and nothing changes.
        #[allow(unsafe_code)]
        unsafe {
            std::arch::asm!("/* {} */", inout($class) register, options(pure, nomem, nostack, preserves_flags));
        }
        bytemuck::cast(register)
    }};
}

fearless_simd::kernel!(
    #[inline(always)]
    pub fn transpose8(_avx2: Avx2, rows: [[f32; 8]; 4]) -> [[f32; 8]; 4] {
        transpose!(rows, _mm256_shuffle_ps)
    }
);

fearless_simd::kernel!(
    #[inline(always)]
    pub fn transpose16(_avx512: Avx512, rows: [[f32; 16]; 4]) -> [[f32; 16]; 4] {
        transpose!(rows, _mm512_shuffle_ps)
    }
);

fearless_simd::kernel!(
    #[inline(always)]
    pub fn opaque8(_avx2: Avx2, numbers: [f32; 8]) -> [f32; 8] {
        opaque!(numbers, __m256, ymm_reg)
    }
);

fearless_simd::kernel!(
    #[inline(always)]
    pub fn opaque16(_avx512: Avx512, numbers: [f32; 16]) -> [f32; 16] {
        opaque!(numbers, __m512, zmm_reg)
    }
);

fearless_simd::kernel!(
    #[inline(always)]
    pub fn pack_halves8(_avx2: Avx2, first: [f32; 8], next: [f32; 8]) -> [f32; 8] {
        let first = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(bytemuck::cast(first));
        let next = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(bytemuck::cast(next));
        bytemuck::cast(_mm256_set_m128i(
            _mm_unpackhi_epi16(first, next),
            _mm_unpacklo_epi16(first, next),
        ))
    }
);

fearless_simd::kernel!(
    #[inline(always)]
    pub fn pack_halves16(_avx512: Avx512, first: [f32; 16], next: [f32; 16]) -> [f32; 16] {
        let [first, next] = each!(i in 0..2 => {
            _mm512_castsi256_si512(_mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(bytemuck::cast([first, next][i])))
        });
        let zip = each!(lane in 0..MAX_LANES => [lane as u16, 32 + lane as u16]);
        bytemuck::cast(_mm512_permutex2var_epi16(first, bytemuck::cast(zip), next))
    }
);
