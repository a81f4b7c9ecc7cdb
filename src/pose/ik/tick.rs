//! What is the same for everyone's feet in one tick.

use super::spring::SpringStep;

/// How fast a foot's height, the hips' and the body's pitch follow the ground. See [`SpringStep::new`].
const FOOT_FREQUENCY: f32 = 34.0;
const HIPS_FREQUENCY: f32 = 16.0;
const PITCH_FREQUENCY: f32 = 8.0;

/// The seconds in which a foot goes most of the way to lying on the ground.
const SETTLING: f32 = 0.05;

/// Rates are taken over at least so many seconds, or a sliver of a tick would make them huge.
const SHORTEST_TICK: f32 = 1.0 / 240.0;

/// After so many seconds, feet start afresh.
const LONGEST_TICK: f64 = 0.5;

pub(crate) struct Tick {
    pub(super) seconds: f32,
    /// It is 0 for a tick of no length.
    pub(super) per_second: f32,
    /// Time has run on for too long, or backwards.
    pub(super) is_a_jump: bool,
    pub(super) foot: SpringStep,
    pub(super) hips: SpringStep,
    pub(super) pitch: SpringStep,
    /// The share of the way that a foot tilts to the ground, or is pressed to it.
    pub(super) settling: f32,
}

impl Tick {
    pub fn new(seconds: f64) -> Self {
        let is_a_jump = !(0.0..=LONGEST_TICK).contains(&seconds);
        let seconds = if is_a_jump { 0.0 } else { seconds as f32 };
        Self {
            seconds,
            per_second: if seconds > 0.0 { seconds.max(SHORTEST_TICK).recip() } else { 0.0 },
            is_a_jump,
            foot: SpringStep::new(FOOT_FREQUENCY, seconds),
            hips: SpringStep::new(HIPS_FREQUENCY, seconds),
            pitch: SpringStep::new(PITCH_FREQUENCY, seconds),
            settling: seconds / (seconds + SETTLING),
        }
    }
}
