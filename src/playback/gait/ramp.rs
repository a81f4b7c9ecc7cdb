//! A velocity that goes in a straight line to a target.

use glam::DVec2;

/// Along a gait's forward direction, and to its left.
///
/// Every instance has two of these, so the leftward part is narrow. It is kept as a slope, which no
/// step rounds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ramp {
    pub pace: f64,
    pub target_pace: f64,
    /// The seconds until it reaches the target.
    pub remaining: f64,
    pub target_left: f32,
    /// How far the leftward part is from its target, for each second that remains.
    pub left_slope: f32,
}

impl Ramp {
    #[inline(always)]
    pub fn steady(velocity: DVec2) -> Self {
        let (pace, target_left) = (velocity.x, velocity.y as f32);
        Self { pace, target_pace: pace, remaining: 0.0, target_left, left_slope: 0.0 }
    }

    #[inline(always)]
    pub fn now(self) -> DVec2 {
        let left = f64::from(self.target_left) + f64::from(self.left_slope) * self.remaining;
        DVec2::new(self.pace, left)
    }

    pub fn target(self) -> DVec2 {
        DVec2::new(self.target_pace, self.target_left.into())
    }

    #[inline(always)]
    pub fn towards(self, target: DVec2, seconds: f64) -> Self {
        let steady = Self::steady(target);
        if seconds <= 0.0 {
            return steady;
        }
        let gap = self.now().y - f64::from(steady.target_left);
        let slope = if gap == 0.0 { 0.0 } else { (gap / seconds) as f32 };
        let left_slope = if slope.is_finite() { slope } else { 0.0 };
        Self { pace: self.pace, remaining: seconds, left_slope, ..steady }
    }

    /// The ramp `seconds` on. It does not change going backwards.
    #[inline(always)]
    pub fn after(self, seconds: f64) -> Self {
        if seconds >= self.remaining {
            return Self::steady(self.target());
        }
        if seconds <= 0.0 {
            return self;
        }
        let remaining = self.remaining - seconds;
        let pace = self.target_pace + (self.pace - self.target_pace) * (remaining / self.remaining);
        Self { pace, remaining, ..self }
    }
}
