//! Vectors, quaternions and matrices in registers, so that the passes read like their formulas.

use fearless_simd::{f32x8, mask32x8, prelude::*};

use super::lanes::{Float4, Lanes, Matrix, Quad, each};

/// One number in each lane.
pub(super) type Wide<S> = f32x8<S>;

/// A vector, a quaternion or a matrix row in each lane.
#[derive(Clone, Copy)]
pub(super) struct Vec4<S: Simd>(pub [Wide<S>; 4]);

/// An affine transform in each lane, by rows.
#[derive(Clone, Copy)]
pub(super) struct Affine<S: Simd>(pub [Vec4<S>; 3]);

impl Lanes {
    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> Wide<S> {
        Wide::load_array_ref(simd, &self.0)
    }
}

impl<S: Simd> Vec4<S> {
    #[inline(always)]
    pub fn load(simd: S, quad: &Quad) -> Self {
        Self(each!(i in 0..4 => quad.0[i].load(simd)))
    }

    #[inline(always)]
    pub fn splat(simd: S, value: &Float4) -> Self {
        Self(each!(i in 0..4 => Wide::splat(simd, value[i])))
    }

    #[inline(always)]
    pub fn store(self, quad: &mut Quad) {
        *quad = Quad(each!(i in 0..4 => Lanes(self.0[i].to_array())));
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Wide<S> {
        let (a, b) = (self.0, other.0);
        a[0].mul_add(b[0], a[1] * b[1]) + a[2].mul_add(b[2], a[3] * b[3])
    }

    #[inline(always)]
    pub fn scaled(self, factor: Wide<S>) -> Self {
        Self(each!(i in 0..4 => self.0[i] * factor))
    }

    /// `self + other · factor`
    #[inline(always)]
    pub fn add_scaled(self, other: Self, factor: Wide<S>) -> Self {
        Self(each!(i in 0..4 => other.0[i].mul_add(factor, self.0[i])))
    }

    /// Component by component.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self(each!(i in 0..4 => self.0[i] * other.0[i]))
    }

    #[inline(always)]
    pub fn lerp(self, to: Self, fraction: Wide<S>) -> Self {
        Self(each!(i in 0..4 => (to.0[i] - self.0[i]).mul_add(fraction, self.0[i])))
    }

    /// `self` in the lanes where `condition` holds, and `otherwise` in the rest.
    #[inline(always)]
    pub fn where_else(self, condition: mask32x8<S>, otherwise: Self) -> Self {
        Self(each!(i in 0..4 => condition.select(self.0[i], otherwise.0[i])))
    }

    /// The factor that gives this quaternion the length `weight`.
    #[inline(always)]
    pub fn gain(self, weight: Wide<S>) -> Wide<S> {
        weight / self.dot(self).sqrt()
    }

    /// 2 / |q|², which normalises a quaternion on its way to a matrix with no square root.
    #[inline(always)]
    pub fn matrix_factor(self) -> Wide<S> {
        Wide::splat(self.0[0].simd, 2.0) / self.dot(self)
    }

    /// `self` plus the rotation `q` at length `weight`, by whichever of its signs is nearer.
    #[inline(always)]
    pub fn add_rotation(self, q: Self, weight: Wide<S>) -> Self {
        let gain = q.gain(weight);
        self.add_scaled(q, self.dot(q).simd_lt(0.0).select(-gain, gain))
    }

    /// A normalised lerp the short way, from and to any length, left unnormalised.
    #[inline(always)]
    pub fn nlerp(self, to: Self, fraction: Wide<S>) -> Self {
        let share = Wide::splat(fraction.simd, 1.0) - fraction;
        // The least share keeps a direction to take the nearer sign from.
        self.scaled(self.gain(share.max(1e-12))).add_rotation(to, fraction)
    }

    /// The quaternion product, which applies `first` first.
    #[inline(always)]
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
    #[inline(always)]
    pub fn row_times(self, right: &Affine<S>) -> Self {
        let ([x, y, z, w], [a, b, c]) = (self.0, each!(row in 0..3 => right.0[row].0));
        let linear = each!(i in 0..3 => x.mul_add(a[i], y.mul_add(b[i], z * c[i])));
        let translation = x.mul_add(a[3], y.mul_add(b[3], z.mul_add(c[3], w)));
        Self([linear[0], linear[1], linear[2], translation])
    }
}

impl<S: Simd> Affine<S> {
    #[inline(always)]
    pub fn load(simd: S, matrix: &Matrix) -> Self {
        Self(each!(row in 0..3 => Vec4::load(simd, &matrix.0[row])))
    }

    #[inline(always)]
    pub fn splat(simd: S, rows: &[Float4; 3]) -> Self {
        Self(each!(row in 0..3 => Vec4::splat(simd, &rows[row])))
    }

    #[inline(always)]
    pub fn store(self, matrix: &mut Matrix) {
        for row in 0..3 {
            self.0[row].store(&mut matrix.0[row]);
        }
    }

    /// The quaternion may have any length, given its [`matrix_factor`](Vec4::matrix_factor).
    #[inline(always)]
    pub fn from_rotation_translation(
        rotation: Vec4<S>,
        factor: Wide<S>,
        translation: Vec4<S>,
    ) -> Self {
        let ([x, y, z, w], t) = (rotation.0, translation.0);
        let one = Wide::splat(x.simd, 1.0);
        let (x2, y2, z2) = (x * factor, y * factor, z * factor);
        let (wx, wy, wz) = (w * x2, w * y2, w * z2);
        let (but_x, but_y) = ((-x).mul_add(x2, one), (-y).mul_add(y2, one));
        Self([
            Vec4([(-z).mul_add(z2, but_y), x.mul_sub(y2, wz), x.mul_add(z2, wy), t[0]]),
            Vec4([x.mul_add(y2, wz), (-z).mul_add(z2, but_x), y.mul_sub(z2, wx), t[1]]),
            Vec4([x.mul_sub(z2, wy), y.mul_add(z2, wx), (-y).mul_add(y2, but_x), t[2]]),
        ])
    }

    /// `self` times a scale.
    #[inline(always)]
    pub fn scaled(self, Vec4([x, y, z, _]): Vec4<S>) -> Self {
        Self(each!(row in 0..3 => {
            let [a, b, c, translation] = self.0[row].0;
            Vec4([a * x, b * y, c * z, translation])
        }))
    }

    #[inline(always)]
    pub fn with_translation_of(mut self, other: Self) -> Self {
        for row in 0..3 {
            self.0[row].0[3] = other.0[row].0[3];
        }
        self
    }
}

impl<S: Simd> std::ops::Mul for Affine<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, first: Self) -> Self {
        Self(each!(row in 0..3 => self.0[row].row_times(&first)))
    }
}
