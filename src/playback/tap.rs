//! What a layer samples at one instant.

use arrayvec::ArrayVec;

use super::Mixer;
use crate::character::Baked;

/// A mix has more than [`Mixer::MAX_CLIPS`] only in a fade between two requests that cannot fit
/// together.
pub(crate) const MAX_SAMPLES: usize = 2 * Mixer::MAX_CLIPS;

/// A clip at a time, with its weight in a mix.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClipSample {
    pub clip: u32,
    pub time: f64,
    pub weight: f64,
}

impl ClipSample {
    /// The whole of the rest pose.
    pub fn at_rest(character: &Baked) -> Self {
        Self { clip: character.rest_clip(), time: 0.0, weight: 1.0 }
    }
}

/// Taps with weights above zero that sum to 1, oldest first.
pub(crate) type Mix = ArrayVec<ClipSample, MAX_SAMPLES>;
