//! When a track reaches each of its frames.

use super::source::{Movement, Track};

/// The cycles that a track makes through its frames during one pass of its movement. There can be
/// several, since a track has its own delay and period.
pub(super) struct TrackCycles {
    pub count: usize,
    /// Where a cycle ends. Nothing interpolates from there back to the first frame.
    pub last_frame: f64,
    /// The frame that a track which does not repeat comes to rest on.
    pub stop: Option<f64>,
    /// When the first cycle starts, in periods: zero, or earlier.
    start: f64,
    /// In ticks. Zero for a track that goes straight to its stop.
    period: f64,
    ticks_per_second: f64,
}

impl TrackCycles {
    pub fn new(track: &Track, movement: &Movement) -> Self {
        let last_frame = (movement.frames - 1.0).max(0.0);
        let period = if last_frame > 0.0 && track.ticks >= 1.0 { track.ticks } else { 0.0 };
        let ticks_per_second = movement.ticks_per_second();
        let stop = Some(if movement.frames == 0.0 { f64::MIN } else { last_frame });
        let once = Self { count: 1, last_frame, stop, start: 0.0, period, ticks_per_second };
        if !movement.looping || period == 0.0 {
            return once;
        }
        let start = track.delay - track.delay.ceil();
        Self { count: (movement.ticks / period - start).ceil() as usize, stop: None, start, ..once }
    }

    /// In seconds. A frame outside the cycle is reached at its nearer end.
    pub fn time(&self, cycle: usize, frame: f64) -> f64 {
        let progress =
            if self.period > 0.0 { (frame / self.last_frame).clamp(0.0, 1.0) } else { 0.0 };
        let periods = self.start + (cycle as f64 + progress);
        // A key that a delay puts on the seam of the loop must not be rounded to either side.
        let whole = periods.round();
        let periods = if (periods - whole).abs() < 1e-9 { whole } else { periods };
        self.period * periods / self.ticks_per_second
    }

    pub fn frames_per_second(&self) -> f64 {
        if self.period > 0.0 { self.last_frame * self.ticks_per_second / self.period } else { 0.0 }
    }
}
