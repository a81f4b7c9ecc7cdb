//! The times at which a clip is sampled.

use std::ops::Range;

use crate::support::error::ensure;
use crate::{Clip, Result};

/// The range of samples per second. Both ends leave room for key times that were rounded.
const MIN_RATE: f64 = 59.0;
const MAX_RATE: f64 = 125.0;

/// Evenly spaced times, with both ends.
#[derive(Clone, Copy, Debug)]
pub(in crate::asset) struct TimeGrid {
    start: f64,
    end: f64,
    /// At least 1.
    steps: usize,
}

impl TimeGrid {
    pub fn even(Range { start, end }: Range<f64>, steps: usize) -> Self {
        Self { start, end, steps: steps.max(1) }
    }

    /// A grid that is fine enough for foot contacts, and lines up with the clip's own frames.
    pub fn fine(clip: &Clip, span: Range<f64>) -> Self {
        let frame = clip.frame_time().unwrap_or(1.0);
        let parts = libm::ceil(frame * MIN_RATE);
        let frames_per_step = libm::ceil((frame * MAX_RATE).recip());
        let step = frame * frames_per_step / parts;
        let steps = libm::round((span.end - span.start) / step);
        Self::even(span, steps.min(f64::from(u32::MAX - 1)) as usize)
    }

    /// [`fine`](Self::fine), for a search that is too slow or too large beyond this many minutes.
    pub fn within_minutes(
        clip: &Clip,
        span: Range<f64>,
        minutes: f64,
        sought: &str,
    ) -> Result<Self> {
        ensure!(
            span.end - span.start <= minutes * 60.0,
            LimitExceeded,
            "clip \"{}\" is too long to search for {sought}; cut it to {minutes} minutes or less",
            clip.name
        );
        Ok(Self::fine(clip, span))
    }

    pub fn with_max_steps(self, steps: usize) -> Self {
        Self { steps: self.steps.min(steps), ..self }
    }

    pub fn len(self) -> usize {
        self.steps + 1
    }

    pub fn step(self) -> f64 {
        (self.end - self.start) / self.steps as f64
    }

    /// The whole number of steps that is nearest to `seconds`.
    pub fn steps_in(self, seconds: f64) -> usize {
        (libm::round(seconds / self.step()) as usize).min(self.len())
    }

    pub fn time(self, index: usize) -> f64 {
        if index >= self.steps { self.end } else { self.start + index as f64 * self.step() }
    }

    pub fn times(self) -> impl Iterator<Item = f64> {
        (0..self.len()).map(move |index| self.time(index))
    }
}
