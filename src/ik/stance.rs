//! What planting an instance's feet comes to: how far to move its hips and each foot.

use glam::{Quat, Vec4, Vec4Swizzles};

use crate::solve::MOST_LEGS;

/// A stance is carried on at its last rate for so many seconds at most.
const LONGEST_GUESS: f64 = 0.1;

/// All of it is along the world's axes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stance {
    pub(super) shift: Moving,
    pub pitch: Quat,
    pub(super) feet: [(Moving, Quat); MOST_LEGS],
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moving {
    pub value: Vec4,
    pub rate: Vec4,
}

impl Stance {
    /// How far to move the hips, `seconds` after the tick.
    #[inline(always)]
    pub fn shift(&self, seconds: f64) -> Vec4 {
        self.shift.after(seconds)
    }

    /// How far to move a foot `seconds` after the tick, and its tilt at any length.
    #[inline(always)]
    pub fn foot(&self, foot: usize, seconds: f64) -> (Vec4, Quat) {
        (self.feet[foot].0.after(seconds), self.feet[foot].1)
    }

    /// The furthest that the hips are moved before the next tick.
    pub fn most_shift(&self) -> f64 {
        let [value, rate] =
            [self.shift.value, self.shift.rate].map(|it| f64::from(it.xyz().length()));
        value + rate * LONGEST_GUESS
    }
}

impl Moving {
    #[inline(always)]
    fn after(&self, seconds: f64) -> Vec4 {
        self.value + self.rate * seconds.clamp(-LONGEST_GUESS, LONGEST_GUESS) as f32
    }
}
