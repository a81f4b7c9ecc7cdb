//! Steadying how far a body is raised to keep its feet on the floor.
//!
//! The lift follows the lower foot, so a capture's jitter there would shake the whole body.

/// Each lift becomes a mean of those within this many seconds.
const SMOOTHING_RADIUS: f64 = 0.04;

/// Frames that are further apart than this many seconds are an animator's, and have no jitter.
pub(super) const MAX_MOCAP_FRAME_TIME: f64 = 0.0125;

/// A lift at each of some times, in order.
pub(super) struct Lifts(Vec<(f64, f64)>);

impl Lifts {
    pub fn smoothed(raw: &[(f64, f64)], frame: f64) -> Self {
        let max_radius = ((SMOOTHING_RADIUS / frame) as usize).min(64);
        let mean_about = |index: usize| {
            // The ends stay as they are, so that a loop still closes.
            let radius = max_radius.min(index).min(raw.len() - 1 - index);
            let weight = |other: usize| (radius + 1 - other.abs_diff(index)) as f64;
            let sum: f64 = (index - radius..=index + radius).map(|it| raw[it].1 * weight(it)).sum();
            (raw[index].0, sum / ((radius + 1) * (radius + 1)) as f64)
        };
        Self((0..raw.len()).map(mean_about).collect())
    }

    /// The lift of the last frame up to `time`.
    pub fn at(&self, time: f64) -> Option<f64> {
        let passed = self.0.partition_point(|&(frame, _)| frame <= time);
        self.0.get(passed.saturating_sub(1)).map(|&(_, lift)| lift)
    }
}
