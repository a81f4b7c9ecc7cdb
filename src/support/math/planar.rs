//! Rigid motion over the ground.

use glam::{DAffine3, DMat3, DVec2, DVec3};

use super::Affine;

/// An axis of an armature's model space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Axis {
    /// The x axis.
    X,
    /// The y axis, which is up in glTF and OGRE. This is the default.
    #[default]
    Y,
    /// The z axis, which is up in much motion capture.
    Z,
}

impl Axis {
    /// The quarter turn that takes this axis to `other`, or the identity if they are the same. Use
    /// it to stand a character upright in a world that has another up axis.
    ///
    /// ```
    /// use cavalcade::Axis;
    ///
    /// assert_eq!(Axis::Y.turn_to(Axis::Z).transform_point([0.0, 1.8, 0.0]), [0.0, 0.0, 1.8]);
    /// ```
    pub fn turn_to(self, other: Self) -> Affine {
        let pivot = self.vector().cross(other.vector());
        let turned = |axis: DVec3| pivot * pivot.dot(axis) + pivot.cross(axis);
        let [x, y, z] = DVec3::AXES.map(|axis| if self == other { axis } else { turned(axis) });
        Affine::narrow(&DAffine3::from_cols(x, y, z, DVec3::ZERO))
    }

    /// Two axes of the ground and then this one, right-handed.
    #[inline]
    pub(crate) fn basis(self) -> [DVec3; 3] {
        match self {
            Self::X => [DVec3::Y, DVec3::Z, DVec3::X],
            Self::Y => [DVec3::Z, DVec3::X, DVec3::Y],
            Self::Z => [DVec3::X, DVec3::Y, DVec3::Z],
        }
    }

    /// The point on the ground under `point`, with this axis up.
    pub(crate) fn ground(self, point: DVec3) -> DVec2 {
        let [a, b, _] = self.basis();
        DVec2::new(point.dot(a), point.dot(b))
    }

    /// The point at `height` over a point of the ground.
    #[inline]
    pub(crate) fn point(self, ground: DVec2, height: f64) -> DVec3 {
        let [a, b, up] = self.basis();
        let level = a * ground.x + b * ground.y;
        // Adding nothing would turn −0 into 0, and so change the checksums that hosts have kept.
        if height == 0.0 { level } else { level + up * height }
    }

    pub(crate) fn vector(self) -> DVec3 {
        self.basis()[2]
    }

    /// The one that `direction` is nearest to, forwards or backwards.
    pub(crate) fn nearest(direction: DVec3) -> Self {
        [Self::X, Self::Y, Self::Z][direction.abs().max_position()]
    }
}

/// A yaw about the up axis, which is not wrapped, then a shift over the ground and a rise.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Planar {
    pub shift: DVec2,
    pub yaw: f64,
    pub rise: f64,
}

impl From<[f64; 4]> for Planar {
    fn from([a, b, yaw, rise]: [f64; 4]) -> Self {
        Self { shift: DVec2::new(a, b), yaw, rise }
    }
}

impl From<Planar> for [f64; 4] {
    fn from(Planar { shift, yaw, rise }: Planar) -> Self {
        [shift.x, shift.y, yaw, rise]
    }
}

impl Planar {
    pub const IDENTITY: Self = Self::shift(DVec2::ZERO);

    /// A level move with no turn.
    #[inline]
    pub const fn shift(shift: DVec2) -> Self {
        Self { shift, yaw: 0.0, rise: 0.0 }
    }

    /// The length of the straight line from the move's start to its end.
    pub fn distance(self) -> f64 {
        self.shift.extend(self.rise).length()
    }

    /// `self⁻¹ · to`: the move from here to there, in this frame.
    #[inline]
    pub fn until(self, to: Self) -> Self {
        let shift = turn(-self.yaw).rotate(to.shift - self.shift);
        Self { shift, yaw: to.yaw - self.yaw, rise: to.rise - self.rise }
    }

    /// `selfⁿ` for a whole `n` of any size or sign, in closed form.
    pub fn repeated(self, n: f64) -> Self {
        // The shifts form a geometric series in the complex plane. Whole turns do not affect it,
        // and leaving them out keeps the ratio of sines well conditioned.
        let half = libm::remainder(self.yaw, std::f64::consts::TAU) / 2.0;
        let gain = if half == 0.0 { n } else { libm::sin(n * half) / libm::sin(half) };
        let shift = turn((n - 1.0) * half).rotate(self.shift) * gain;
        Self { shift, yaw: self.yaw * n, rise: self.rise * n }
    }

    /// This move of the point `pivot`, as a move of the origin.
    #[inline]
    pub fn about(self, pivot: DVec2) -> Self {
        if pivot == DVec2::ZERO {
            return self;
        }
        Self { shift: self.shift + pivot - turn(self.yaw).rotate(pivot), ..self }
    }

    /// `self + other · weight`, which is how velocities mix and how keys interpolate.
    #[inline]
    pub fn add_scaled(self, other: Self, weight: f64) -> Self {
        Self {
            shift: self.shift + other.shift * weight,
            yaw: self.yaw + other.yaw * weight,
            rise: self.rise + other.rise * weight,
        }
    }

    /// The mean of moves that are made at once, with weights that sum to at most 1.
    ///
    /// A move's shift is the chord of an arc, and so points half way round its own turn. Pointing
    /// each half way round the mean turn leaves an error only in the cube of the time.
    #[inline]
    pub fn mean(moves: &[(Self, f64)]) -> Self {
        let yaw = moves.iter().fold(0.0, |sum, (it, weight)| sum + it.yaw * weight);
        let chord =
            |(it, weight): &(Self, f64)| turn((yaw - it.yaw) / 2.0).rotate(it.shift) * *weight;
        let rise = moves.iter().fold(0.0, |sum, (it, weight)| sum + it.rise * weight);
        Self { shift: moves.iter().map(chord).sum(), yaw, rise }
    }

    /// Makes this move from `placement`, in that placement's own space.
    #[inline(always)]
    pub fn carry(self, placement: &mut DAffine3, up: Axis) {
        let ([a, b], rise) = (self.shift.to_array(), self.rise);
        let step = match up {
            Axis::X => DVec3::new(rise, a, b),
            Axis::Y => DVec3::new(b, rise, a),
            Axis::Z => DVec3::new(a, b, rise),
        };
        placement.translation += placement.matrix3 * step;
        if self.yaw != 0.0 {
            placement.matrix3 *= self.matrix(up).matrix3;
        }
    }

    #[inline]
    pub fn matrix(self, up: Axis) -> DAffine3 {
        let [a, b, _] = up.basis();
        let (cos, sin) = turn(self.yaw).into();
        let (first, second) = (a * cos + b * sin, b * cos - a * sin);
        let matrix3 = match up {
            Axis::X => DMat3::from_cols(DVec3::X, first, second),
            Axis::Y => DMat3::from_cols(second, DVec3::Y, first),
            Axis::Z => DMat3::from_cols(first, second, DVec3::Z),
        };
        DAffine3 { matrix3, translation: up.point(self.shift, self.rise) }
    }
}

impl std::ops::Mul for Planar {
    type Output = Self;

    #[inline]
    fn mul(self, first: Self) -> Self {
        let shift = self.shift + turn(self.yaw).rotate(first.shift);
        Self { shift, yaw: self.yaw + first.yaw, rise: self.rise + first.rise }
    }
}

/// The unit complex number that turns by `radians`.
#[inline]
fn turn(radians: f64) -> DVec2 {
    if radians == 0.0 {
        return DVec2::X;
    }
    let (sin, cos) = libm::sincos(radians);
    DVec2::new(cos, sin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeating_in_closed_form_equals_multiplying_out() {
        for yaw in [0.0, 1e-12, 0.3, -2.0, std::f64::consts::TAU, 7.0] {
            let lap = Planar { shift: DVec2::new(1.0, -0.4), yaw, rise: 0.25 };
            let nine = (0..9).fold(Planar::IDENTITY, |so_far, _| so_far * lap);
            assert!(lap.repeated(9.0).shift.abs_diff_eq(nine.shift, 1e-12), "yaw {yaw}");
            assert_eq!(lap.repeated(9.0).rise, nine.rise);
            assert!((lap.repeated(-9.0) * nine).shift.length() < 1e-12, "yaw {yaw}");
        }
    }

    #[test]
    fn yaw_is_right_handed_about_every_axis() {
        for up in [Axis::X, Axis::Y, Axis::Z] {
            let matrix = Planar { yaw: 0.7, ..Planar::IDENTITY }.matrix(up).matrix3;
            assert!(matrix.abs_diff_eq(DMat3::from_axis_angle(up.basis()[2], 0.7), 1e-12));
        }
    }
}
