//! Vectors, quaternions and matrices of any kind of number.

use std::ops::{Add, Mul, Sub};

use glam::{DAffine3, DVec3};

use crate::support::math::Real;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Vector<R> {
    pub x: R,
    pub y: R,
    pub z: R,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Quat<R> {
    pub axis: Vector<R>,
    pub w: R,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrix<R> {
    pub axes: [Vector<R>; 3],
    pub origin: Vector<R>,
}

/// What takes things into a matrix's space from outside it.
#[derive(Clone, Copy)]
pub(super) struct Inverse<R> {
    /// The rows of the inverse, times the determinant.
    cofactors: [Vector<R>; 3],
    determinant: R,
    origin: Vector<R>,
}

impl<R: Real> Vector<R> {
    /// Of the same kind of number as `like`.
    #[inline(always)]
    pub fn constant(like: R, [x, y, z]: [f32; 3]) -> Self {
        Self { x: like.constant(x), y: like.constant(y), z: like.constant(z) }
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> R {
        self.x.mul_add(other.x, self.y.mul_add(other.y, self.z * other.z))
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: self.y.mul_add(other.z, -(self.z * other.y)),
            y: self.z.mul_add(other.x, -(self.x * other.z)),
            z: self.x.mul_add(other.y, -(self.y * other.x)),
        }
    }

    /// `self + other · factor`
    #[inline(always)]
    pub fn add_scaled(self, other: Self, factor: R) -> Self {
        Self {
            x: other.x.mul_add(factor, self.x),
            y: other.y.mul_add(factor, self.y),
            z: other.z.mul_add(factor, self.z),
        }
    }

    #[inline(always)]
    pub fn length(self) -> R {
        self.dot(self).sqrt()
    }

    /// Zero stays zero.
    #[inline(always)]
    pub fn unit(self) -> Self {
        self * self.x.constant(1.0).safe_div(self.length())
    }

    /// Without its part along a unit vector.
    #[inline(always)]
    pub fn reject_from(self, unit: Self) -> Self {
        self.add_scaled(unit, -self.dot(unit))
    }
}

impl<R: Real> Add for Vector<R> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

impl<R: Real> Sub for Vector<R> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

impl<R: Real> Mul<R> for Vector<R> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: R) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }
}

impl<R: Real> Quat<R> {
    /// About a unit axis. It is not of unit length.
    #[inline(always)]
    pub fn about(axis: Vector<R>, radians: R) -> Self {
        let (sine, w) = radians.times(0.5).scaled_sine_cosine();
        Self { axis: axis * sine, w }
    }

    /// The shortest rotation from one direction to another, at unit length. For opposite directions
    /// it is about the unit vector `or_about`, and if either is zero it is the identity.
    #[inline(always)]
    pub fn swing(from: Vector<R>, to: Vector<R>, or_about: Vector<R>) -> Self {
        let lengths = (from.dot(from) * to.dot(to)).sqrt();
        let (zero, one) = (lengths.constant(0.0), lengths.constant(1.0));
        let inverse = one.safe_div(lengths);
        let (cosine, axis) = (from.dot(to) * inverse, from.cross(to) * inverse);
        // Both are 1 + cosine. The first keeps its precision between directions that are nearly opposite.
        let w = zero.select_gt(cosine, axis.dot(axis) / (one - cosine), one + cosine);
        // Within 1.4e-4 radians of opposite, rounding would choose the axis, and another in every frame.
        let nudge = (one.times(1e-8) - w).max(zero).times(1e6);
        Self { axis: axis.add_scaled(or_about, nudge), w }.unit()
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> R {
        self.w.mul_add(other.w, self.axis.dot(other.axis))
    }

    #[inline(always)]
    pub fn unit(self) -> Self {
        let factor = self.w.constant(1.0) / self.dot(self).sqrt();
        Self { axis: self.axis * factor, w: self.w * factor }
    }

    #[inline(always)]
    pub fn conjugate(self) -> Self {
        let Vector { x, y, z } = self.axis;
        Self { axis: Vector { x: -x, y: -y, z: -z }, w: self.w }
    }

    /// A fraction of a unit rotation, the short way. The result is not normalised.
    #[inline(always)]
    pub fn partial(self, ratio: R) -> Self {
        let signed = self.w.constant(0.0).select_gt(self.w, -ratio, ratio);
        Self { axis: self.axis * signed, w: self.w.mul_add(signed, ratio.constant(1.0) - ratio) }
    }

    /// The same, but the way round that its sign says, which may be the long way.
    #[inline(always)]
    pub fn lerp_from_identity(self, ratio: R) -> Self {
        Self { axis: self.axis * ratio, w: self.w.mul_add(ratio, ratio.constant(1.0) - ratio) }
    }

    /// It must be of unit length.
    #[inline(always)]
    pub fn rotate(self, vector: Vector<R>) -> Vector<R> {
        let swing = self.axis.cross(vector + vector);
        vector.add_scaled(swing, self.w) + self.axis.cross(swing)
    }
}

impl<R: Real> Mul for Quat<R> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, first: Self) -> Self {
        let cross = self.axis.cross(first.axis);
        Self {
            axis: cross.add_scaled(first.axis, self.w).add_scaled(self.axis, first.w),
            w: self.w.mul_add(first.w, -self.axis.dot(first.axis)),
        }
    }
}

impl<R: Real> Matrix<R> {
    #[inline(always)]
    pub fn vector(&self, Vector { x, y, z }: Vector<R>) -> Vector<R> {
        (self.axes[0] * x).add_scaled(self.axes[1], y).add_scaled(self.axes[2], z)
    }

    #[inline(always)]
    pub fn point(&self, Vector { x, y, z }: Vector<R>) -> Vector<R> {
        let [x_axis, y_axis, z_axis] = self.axes;
        self.origin.add_scaled(x_axis, x).add_scaled(y_axis, y).add_scaled(z_axis, z)
    }

    /// An axis of rotation as it is seen from outside, at any length. A mirror reverses it.
    #[inline(always)]
    pub(super) fn axis(&self, axis: Vector<R>) -> Vector<R> {
        Self { axes: self.inverse().cofactors, ..*self }.vector(axis)
    }

    #[inline(always)]
    pub(super) fn inverse(&self) -> Inverse<R> {
        let [x, y, z] = self.axes;
        let cofactors = [y.cross(z), z.cross(x), x.cross(y)];
        Inverse { cofactors, determinant: x.dot(cofactors[0]), origin: self.origin }
    }
}

impl<R: Real> Mul for Matrix<R> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, Self { axes: [x, y, z], origin }: Self) -> Self {
        Self { axes: [self.vector(x), self.vector(y), self.vector(z)], origin: self.point(origin) }
    }
}

impl<R: Real> Inverse<R> {
    #[inline(always)]
    fn axis(&self, axis: Vector<R>) -> Vector<R> {
        let [x, y, z] = self.cofactors;
        Vector { x: x.dot(axis), y: y.dot(axis), z: z.dot(axis) }
    }

    #[inline(always)]
    pub fn vector(&self, vector: Vector<R>) -> Vector<R> {
        self.axis(vector) * (self.determinant.constant(1.0) / self.determinant)
    }

    #[inline(always)]
    pub fn point(&self, point: Vector<R>) -> Vector<R> {
        self.vector(point - self.origin)
    }

    /// The turn by the same angle about the same line, at the same length.
    #[inline(always)]
    pub fn turn(&self, turn: Quat<R>) -> Quat<R> {
        let axis = self.axis(turn.axis);
        Quat { axis: axis * turn.axis.dot(turn.axis).safe_div(axis.dot(axis)).sqrt(), w: turn.w }
    }
}

impl From<DVec3> for Vector<f64> {
    fn from(DVec3 { x, y, z }: DVec3) -> Self {
        Self { x, y, z }
    }
}

impl From<DAffine3> for Matrix<f64> {
    fn from(DAffine3 { matrix3: axes, translation }: DAffine3) -> Self {
        let axes = [axes.x_axis, axes.y_axis, axes.z_axis].map(Vector::from);
        Self { axes, origin: translation.into() }
    }
}
