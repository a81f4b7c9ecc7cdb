//! Smoothing that is stable at any length of tick, and needs no exponential.

/// A value that follows its target as a critically damped spring does.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spring {
    pub value: f32,
    pub rate: f32,
}

/// One implicit step of every spring of one stiffness.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pull {
    seconds: f32,
    keep: f32,
    gain: f32,
}

impl Pull {
    /// A spring lags a steady target by 2 / `frequency` seconds.
    pub fn new(frequency: f32, seconds: f32) -> Self {
        let damping = 1.0 + frequency * seconds;
        let keep = (damping * damping).recip();
        Self { seconds, keep, gain: frequency * frequency * seconds * keep }
    }
}

impl Spring {
    #[inline(always)]
    pub fn at(value: f32) -> Self {
        Self { value, rate: 0.0 }
    }

    #[inline(always)]
    pub fn towards(self, target: f32, pull: Pull) -> Self {
        let rate = self.rate * pull.keep + (target - self.value) * pull.gain;
        Self { value: self.value + rate * pull.seconds, rate }
    }

    #[inline(always)]
    pub fn at_least(self, least: f32) -> Self {
        Self { value: self.value.max(least), ..self }
    }

    /// The same, measured from an origin that is `rise` higher.
    #[inline(always)]
    pub fn rebased(self, rise: f32) -> Self {
        Self { value: self.value - rise, ..self }
    }
}

/// From 0 to 1, starting and ending at rest.
#[inline(always)]
pub(crate) fn ease(progress: f32) -> f32 {
    progress * progress * (3.0 - 2.0 * progress)
}
