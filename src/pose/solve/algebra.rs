//! Vectors, quaternions and matrices of any kind of number.

use std::ops::{Add, Mul, Sub};

use glam::{DAffine3, DVec3, DVec4};

use crate::support::math::{Doubles, Real};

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
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn constant(like: R, [x, y, z]: [f32; 3]) -> Self {
        Self { x: like.constant(x), y: like.constant(y), z: like.constant(z) }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn dot(self, other: Self) -> R {
        self.x.mul_add(other.x, self.y.mul_add(other.y, self.z * other.z))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: self.y.mul_add(other.z, -(self.z * other.y)),
            y: self.z.mul_add(other.x, -(self.x * other.z)),
            z: self.x.mul_add(other.y, -(self.y * other.x)),
        }
    }

    /// `self + other · factor`
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn add_scaled(self, other: Self, factor: R) -> Self {
        Self {
            x: other.x.mul_add(factor, self.x),
            y: other.y.mul_add(factor, self.y),
            z: other.z.mul_add(factor, self.z),
        }
    }

    /// Component by component.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn times(self, other: Self) -> Self {
        Self { x: self.x * other.x, y: self.y * other.y, z: self.z * other.z }
    }

    /// `self` where `condition` is above zero, and elsewhere `otherwise`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn where_else(self, condition: R, otherwise: Self) -> Self {
        Self {
            x: self.x.where_else(condition, otherwise.x),
            y: self.y.where_else(condition, otherwise.y),
            z: self.z.where_else(condition, otherwise.z),
        }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn length(self) -> R {
        self.dot(self).sqrt()
    }

    /// Zero stays zero.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn unit(self) -> Self {
        self * self.x.constant(1.0).safe_div(self.length())
    }

    /// Without its part along a unit vector.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn reject_from(self, unit: Self) -> Self {
        self.add_scaled(unit, -self.dot(unit))
    }
}

impl<R: Real> Add for Vector<R> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

impl<R: Real> Sub for Vector<R> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

impl<R: Real> Mul<R> for Vector<R> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn mul(self, factor: R) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }
}

impl<R: Real> Quat<R> {
    /// About a unit axis. It is not of unit length.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn about(axis: Vector<R>, radians: R) -> Self {
        let (sine, w) = radians.times(0.5).scaled_sine_cosine();
        Self { axis: axis * sine, w }
    }

    /// The shortest rotation from one direction to another, at unit length. For opposite directions
    /// it is about the unit vector `or_about`, and if either is zero it is the identity.
    #[cfg_attr(not(unoptimized), inline(always))]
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

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn dot(self, other: Self) -> R {
        self.w.mul_add(other.w, self.axis.dot(other.axis))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn scaled(self, factor: R) -> Self {
        Self { axis: self.axis * factor, w: self.w * factor }
    }

    /// `self + other · factor`
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn add_scaled(self, other: Self, factor: R) -> Self {
        Self { axis: self.axis.add_scaled(other.axis, factor), w: other.w.mul_add(factor, self.w) }
    }

    /// `self` where `condition` is above zero, and elsewhere `otherwise`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn where_else(self, condition: R, otherwise: Self) -> Self {
        let axis = self.axis.where_else(condition, otherwise.axis);
        Self { axis, w: self.w.where_else(condition, otherwise.w) }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn unit(self) -> Self {
        self.scaled(self.w.constant(1.0) / self.dot(self).sqrt())
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn conjugate(self) -> Self {
        let Vector { x, y, z } = self.axis;
        Self { axis: Vector { x: -x, y: -y, z: -z }, w: self.w }
    }

    /// A fraction of a unit rotation, the short way. The result is not normalised.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn partial(self, ratio: R) -> Self {
        let signed = self.w.constant(0.0).select_gt(self.w, -ratio, ratio);
        Self { axis: self.axis * signed, w: self.w.mul_add(signed, ratio.constant(1.0) - ratio) }
    }

    /// The same, but the way round that its sign says, which may be the long way.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn lerp_from_identity(self, ratio: R) -> Self {
        Self { axis: self.axis * ratio, w: self.w.mul_add(ratio, ratio.constant(1.0) - ratio) }
    }

    /// It must be of unit length.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn rotate(self, vector: Vector<R>) -> Vector<R> {
        let swing = self.axis.cross(vector + vector);
        vector.add_scaled(swing, self.w) + self.axis.cross(swing)
    }
}

impl<R: Real> Mul for Quat<R> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn mul(self, first: Self) -> Self {
        let cross = self.axis.cross(first.axis);
        Self {
            axis: cross.add_scaled(first.axis, self.w).add_scaled(self.axis, first.w),
            w: self.w.mul_add(first.w, -self.axis.dot(first.axis)),
        }
    }
}

impl<R: Real> Matrix<R> {
    /// The rotation may have any length but zero.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn from_parts(origin: Vector<R>, rotation: Quat<R>, scale: Vector<R>) -> Self {
        let Quat { axis: axis @ Vector { x, y, z }, w } = rotation;
        let (one, twice) = (w.constant(1.0), axis * (w.constant(2.0) / rotation.dot(rotation)));
        let (squares, by_w) = (axis.times(twice), twice * w);
        let (xy, yz, zx) = (x * twice.y, y * twice.z, z * twice.x);
        let axes = [
            Vector { x: one - (squares.y + squares.z), y: xy + by_w.z, z: zx - by_w.y } * scale.x,
            Vector { x: xy - by_w.z, y: one - (squares.z + squares.x), z: yz + by_w.x } * scale.y,
            Vector { x: zx + by_w.y, y: yz - by_w.x, z: one - (squares.x + squares.y) } * scale.z,
        ];
        Self { axes, origin }
    }

    /// `self` where `condition` is above zero, and elsewhere `otherwise`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn where_else(self, condition: R, otherwise: Self) -> Self {
        let ([x, y, z], [a, b, c]) = (self.axes, otherwise.axes);
        let axes =
            [x.where_else(condition, a), y.where_else(condition, b), z.where_else(condition, c)];
        Self { axes, origin: self.origin.where_else(condition, otherwise.origin) }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn vector(&self, Vector { x, y, z }: Vector<R>) -> Vector<R> {
        (self.axes[0] * x).add_scaled(self.axes[1], y).add_scaled(self.axes[2], z)
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn point(&self, Vector { x, y, z }: Vector<R>) -> Vector<R> {
        let [x_axis, y_axis, z_axis] = self.axes;
        self.origin.add_scaled(x_axis, x).add_scaled(y_axis, y).add_scaled(z_axis, z)
    }

    /// As [`max_stretch`](crate::support::math::max_stretch).
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn max_stretch(&self) -> R {
        let [x, y, z] = self.axes;
        let (xy, yz, zx) = (x.dot(y).abs(), y.dot(z).abs(), z.dot(x).abs());
        (x.dot(x) + xy + zx).max(y.dot(y) + xy + yz).max(z.dot(z) + yz + zx).sqrt()
    }

    /// An axis of rotation as it is seen from outside, at any length. A mirror reverses it.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub(super) fn axis(&self, axis: Vector<R>) -> Vector<R> {
        Self { axes: self.inverse().cofactors, ..*self }.vector(axis)
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub(super) fn inverse(&self) -> Inverse<R> {
        let [x, y, z] = self.axes;
        let cofactors = [y.cross(z), z.cross(x), x.cross(y)];
        Inverse { cofactors, determinant: x.dot(cofactors[0]), origin: self.origin }
    }
}

impl<R: Real> Mul for Matrix<R> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn mul(self, Self { axes: [x, y, z], origin }: Self) -> Self {
        Self { axes: [self.vector(x), self.vector(y), self.vector(z)], origin: self.point(origin) }
    }
}

impl<R: Real> Inverse<R> {
    #[cfg_attr(not(unoptimized), inline(always))]
    fn axis(&self, axis: Vector<R>) -> Vector<R> {
        let [x, y, z] = self.cofactors;
        Vector { x: x.dot(axis), y: y.dot(axis), z: z.dot(axis) }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn vector(&self, vector: Vector<R>) -> Vector<R> {
        self.axis(vector) * (self.determinant.constant(1.0) / self.determinant)
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn point(&self, point: Vector<R>) -> Vector<R> {
        self.vector(point - self.origin)
    }

    /// The turn by the same angle about the same line, at the same length.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn turn(&self, turn: Quat<R>) -> Quat<R> {
        let axis = self.axis(turn.axis);
        Quat { axis: axis * turn.axis.dot(turn.axis).safe_div(axis.dot(axis)).sqrt(), w: turn.w }
    }
}

impl<R: Doubles> Vector<R> {
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn from_lanes(like: R, of_lane: impl Fn(usize) -> DVec3) -> Self {
        let mut all = Self { x: like, y: like, z: like };
        for lane in 0..R::LANES {
            all.set_lane(lane, of_lane(lane));
        }
        all
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn lane(&self, lane: usize) -> DVec3 {
        DVec3::new(self.x.lanes()[lane], self.y.lanes()[lane], self.z.lanes()[lane])
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn set_lane(&mut self, lane: usize, value: DVec3) {
        self.x.lanes_mut()[lane] = value.x;
        self.y.lanes_mut()[lane] = value.y;
        self.z.lanes_mut()[lane] = value.z;
    }
}

impl<R: Doubles> Quat<R> {
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn splat(like: R, value: impl Into<DVec4>) -> Self {
        let DVec4 { x, y, z, w } = value.into();
        let axis = Vector { x: like.splat(x), y: like.splat(y), z: like.splat(z) };
        Self { axis, w: like.splat(w) }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn from_lanes(like: R, of_lane: impl Fn(usize) -> DVec4) -> Self {
        let mut all = Self::splat(like, DVec4::ZERO);
        for lane in 0..R::LANES {
            all.set_lane(lane, of_lane(lane));
        }
        all
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn lane(&self, lane: usize) -> DVec4 {
        self.axis.lane(lane).extend(self.w.lanes()[lane])
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn set_lane(&mut self, lane: usize, value: DVec4) {
        self.axis.set_lane(lane, value.truncate());
        self.w.lanes_mut()[lane] = value.w;
    }
}

impl<R: Doubles> Matrix<R> {
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn from_lanes(like: R, of_lane: impl Fn(usize) -> DAffine3) -> Self {
        let any = Vector { x: like, y: like, z: like };
        let mut all = Self { axes: [any; 3], origin: any };
        for lane in 0..R::LANES {
            let DAffine3 { matrix3, translation } = of_lane(lane);
            all.axes[0].set_lane(lane, matrix3.x_axis);
            all.axes[1].set_lane(lane, matrix3.y_axis);
            all.axes[2].set_lane(lane, matrix3.z_axis);
            all.origin.set_lane(lane, translation);
        }
        all
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn lane(&self, lane: usize) -> DAffine3 {
        let [x, y, z] = &self.axes;
        DAffine3::from_cols(x.lane(lane), y.lane(lane), z.lane(lane), self.origin.lane(lane))
    }
}
