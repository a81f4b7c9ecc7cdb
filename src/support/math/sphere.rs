//! Spheres in `f64`, and bounds on what a matrix does to them.

use glam::{DAffine3, DMat3, DVec3};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DSphere {
    pub center: DVec3,
    pub radius: f64,
}

impl DSphere {
    pub const ORIGIN: Self = Self { center: DVec3::ZERO, radius: 0.0 };

    #[inline]
    pub fn grown(self, by: f64) -> Self {
        Self { radius: self.radius + by, ..self }
    }

    /// How far it reaches from `point`.
    #[inline]
    pub fn reach_from(self, point: DVec3) -> f64 {
        self.center.distance(point) + self.radius
    }

    /// Grows about its own centre to hold `other`.
    #[inline]
    pub fn grow_to_contain(&mut self, other: Self) {
        self.radius = self.radius.max(other.reach_from(self.center));
    }

    /// The smallest sphere that holds both.
    #[inline]
    pub fn with(self, other: Self) -> Self {
        let apart = self.center.distance(other.center);
        if apart + other.radius <= self.radius {
            return self;
        }
        if apart + self.radius <= other.radius {
            return other;
        }
        let radius = (apart + self.radius + other.radius) / 2.0;
        Self { center: self.center.lerp(other.center, (radius - self.radius) / apart), radius }
    }

    /// A sphere that holds this one after `transform`.
    #[inline]
    pub fn through(self, transform: &DAffine3) -> Self {
        let radius = self.radius * max_stretch(transform.matrix3);
        Self { center: transform.transform_point3(self.center), radius }
    }
}

/// A bound on how much `matrix` lengthens a vector, which is exact if its axes are perpendicular.
#[inline]
pub(crate) fn max_stretch(matrix: DMat3) -> f64 {
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = matrix;
    let (xy, yz, zx) = (x.dot(y).abs(), y.dot(z).abs(), z.dot(x).abs());
    DVec3::new(x.dot(x) + xy + zx, xy + y.dot(y) + yz, zx + yz + z.dot(z)).max_element().sqrt()
}
