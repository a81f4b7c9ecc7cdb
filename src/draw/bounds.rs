use glam::{BVec3, Vec3};

/// An axis-aligned box.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub low: Vec3,
    pub high: Vec3,
}

impl Bounds {
    pub const EMPTY: Self = Self { low: Vec3::INFINITY, high: Vec3::NEG_INFINITY };

    pub fn of(points: impl IntoIterator<Item = Vec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, Self::including)
    }

    pub fn including(self, point: Vec3) -> Self {
        Self { low: self.low.min(point), high: self.high.max(point) }
    }

    pub fn grown(self, margin: f32) -> Self {
        Self { low: self.low - margin, high: self.high + margin }
    }

    pub fn size(self) -> Vec3 {
        (self.high - self.low).max(Vec3::ZERO)
    }

    /// All eight, or none if the box is empty.
    pub fn corners(self) -> impl Iterator<Item = Vec3> + Clone {
        let count = if self.low.cmple(self.high).all() { 8 } else { 0 };
        let sides = (0..count).map(|bits| BVec3::from([1, 2, 4].map(|bit| bits & bit != 0)));
        sides.map(move |side| Vec3::select(side, self.high, self.low))
    }
}
