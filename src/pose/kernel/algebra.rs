//! Vectors, quaternions and matrices in registers, so that the passes read like their formulas.

use fearless_simd::prelude::*;
use glam::DQuat;

use super::lanes::{Float4, each};
use super::wide::{Matrix, Quad, Wide};
use crate::support::math::HALF_TURN_DOT;

/// A vector, a quaternion or a matrix row in each lane.
#[derive(Clone, Copy)]
pub(super) struct Vec4<W>(pub [W; 4]);

/// An affine transform in each lane, by rows.
#[derive(Clone, Copy)]
pub(super) struct Affine<W>(pub [Vec4<W>; 3]);

impl<W: Wide> Vec4<W> {
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn load(simd: W::Level, quad: &Quad<W>) -> Self {
        Self(each!(i in 0..4 => W::load_array_ref(simd, &quad[i])))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn splat(simd: W::Level, value: &Float4) -> Self {
        Self(each!(i in 0..4 => W::splat(simd, value[i])))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn from_quat(simd: W::Level, quat: DQuat) -> Self {
        Self::splat(simd, &quat.as_quat().to_array())
    }

    /// From each lane's own four numbers.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn gather(simd: W::Level, of_lane: impl Fn(usize) -> Float4) -> Self {
        Self(W::transpose(each!(i in 0..4 => {
            W::from_fours(simd, each!(four in 0..4 => of_lane((4 * four + i) % W::LEN)))
        })))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn store(self, quad: &mut Quad<W>) {
        *quad = each!(i in 0..4 => self.0[i].to_array());
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn dot(self, other: Self) -> W {
        let (a, b) = (self.0, other.0);
        a[0].mul_add(b[0], a[1] * b[1]) + a[2].mul_add(b[2], a[3] * b[3])
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn scaled(self, factor: W) -> Self {
        Self(each!(i in 0..4 => self.0[i] * factor))
    }

    /// `self + other · factor`
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn add_scaled(self, other: Self, factor: W) -> Self {
        Self(each!(i in 0..4 => other.0[i].mul_add(factor, self.0[i])))
    }

    /// Component by component.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn times(self, other: Self) -> Self {
        Self(each!(i in 0..4 => self.0[i] * other.0[i]))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn lerp(self, to: Self, fraction: W) -> Self {
        Self(each!(i in 0..4 => (to.0[i] - self.0[i]).mul_add(fraction, self.0[i])))
    }

    /// `self` in the lanes where `condition` holds, and `otherwise` in the rest.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn where_else(self, condition: W::Mask, otherwise: Self) -> Self {
        Self(each!(i in 0..4 => condition.select(self.0[i], otherwise.0[i])))
    }

    /// The factor that gives this quaternion the length `weight`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn gain(self, weight: W) -> W {
        weight / self.dot(self).sqrt()
    }

    /// 2 / |q|², which normalises a quaternion on its way to a matrix with no square root.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn matrix_factor(self) -> W {
        W::splat(self.0[0].token(), 2.0) / self.dot(self)
    }

    /// `self` plus `q` times `gain`, by its [`mixing_sign`](crate::support::math::mixing_sign) from `guide`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn add_rotation(self, q: Self, gain: W, guide: Self) -> Self {
        let dot = guide.dot(q);
        let threshold = guide.dot(guide) * (-HALF_TURN_DOT * HALF_TURN_DOT) as f32 * q.dot(q);
        self.add_scaled(q, (dot * dot.abs()).simd_lt(threshold).select(-gain, gain))
    }

    /// A normalised lerp the short way, from and to any length, left unnormalised.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn nlerp(self, to: Self, fraction: W) -> Self {
        let remainder = W::splat(fraction.token(), 1.0) - fraction;
        self.scaled(self.gain(remainder)).add_rotation(to, to.gain(fraction), self)
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn conjugate(self) -> Self {
        let [x, y, z, w] = self.0;
        Self([-x, -y, -z, w])
    }

    /// The quaternion product, which applies `first` first.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn rotation_after(self, first: Self) -> Self {
        let ([x, y, z, w], [a, b, c, d]) = (self.0, first.0);
        Self([
            w * a + x * d + y * c - z * b,
            w * b - x * c + y * d + z * a,
            w * c + x * b - y * a + z * d,
            w * d - x * a - y * b - z * c,
        ])
    }

    /// This row of a matrix, times `right`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn row_times(self, right: &Affine<W>) -> Self {
        let ([x, y, z, w], [a, b, c]) = (self.0, each!(row in 0..3 => right.0[row].0));
        let linear = each!(i in 0..3 => x.mul_add(a[i], y.mul_add(b[i], z * c[i])));
        let translation = x.mul_add(a[3], y.mul_add(b[3], z.mul_add(c[3], w)));
        Self([linear[0], linear[1], linear[2], translation])
    }
}

impl<W: Wide> Affine<W> {
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn load(simd: W::Level, matrix: &Matrix<W>) -> Self {
        Self(each!(row in 0..3 => Vec4::load(simd, &matrix[row])))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn splat(simd: W::Level, rows: &[Float4; 3]) -> Self {
        Self(each!(row in 0..3 => Vec4::splat(simd, &rows[row])))
    }

    /// From each lane's own transform.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn gather(simd: W::Level, lanes: &[crate::Affine]) -> Self {
        let lanes: &[[Float4; 3]] = bytemuck::cast_slice(&lanes[..W::LEN]);
        let numbers =
            each!(i in 0..3 => Vec4::<W>::gather(simd, #[inline(always)] |lane| lanes[lane][i]).0);
        // They lie by columns of three.
        let numbers = numbers.as_flattened();
        Self(each!(row in 0..3 => Vec4(each!(column in 0..4 => numbers[3 * column + row]))))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn store(self, matrix: &mut Matrix<W>) {
        each!(row in 0..3 => self.0[row].store(&mut matrix[row]));
    }

    /// The quaternion may have any length, given its [`matrix_factor`](Vec4::matrix_factor).
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn from_rotation_translation(rotation: Vec4<W>, factor: W, translation: Vec4<W>) -> Self {
        let ([x, y, z, w], t) = (rotation.0, translation.0);
        let one = W::splat(x.token(), 1.0);
        let (x2, y2, z2) = (x * factor, y * factor, z * factor);
        let (wx, wy, wz) = (w * x2, w * y2, w * z2);
        let (but_x, but_y) = ((-x).mul_add(x2, one), (-y).mul_add(y2, one));
        Self([
            Vec4([(-z).mul_add(z2, but_y), x.mul_sub(y2, wz), x.mul_add(z2, wy), t[0]]),
            Vec4([x.mul_add(y2, wz), (-z).mul_add(z2, but_x), y.mul_sub(z2, wx), t[1]]),
            Vec4([x.mul_sub(z2, wy), y.mul_add(z2, wx), (-y).mul_add(y2, but_x), t[2]]),
        ])
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn from_rotation(unit: Vec4<W>) -> Self {
        let simd = unit.0[0].token();
        Self::from_rotation_translation(unit, W::splat(simd, 2.0), Vec4::splat(simd, &[0.0; 4]))
    }

    /// `self` times a scale.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn scaled(self, Vec4([x, y, z, _]): Vec4<W>) -> Self {
        Self(each!(row in 0..3 => {
            let [a, b, c, translation] = self.0[row].0;
            Vec4([a * x, b * y, c * z, translation])
        }))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn where_else(self, condition: W::Mask, otherwise: Self) -> Self {
        Self(each!(row in 0..3 => self.0[row].where_else(condition, otherwise.0[row])))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn with_translation_of(mut self, other: Self) -> Self {
        for row in 0..3 {
            self.0[row].0[3] = other.0[row].0[3];
        }
        self
    }
}

impl<W: Wide> std::ops::Mul for Affine<W> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn mul(self, first: Self) -> Self {
        Self(each!(row in 0..3 => self.0[row].row_times(&first)))
    }
}
