//! One instance's clocks, fades, layers, events and root motion. Scalar, `f64` and deterministic.

mod animator;
mod clock;
mod events;
mod gait;
mod layer;
mod mix;
mod mixer;
mod overrides;
mod play;
mod track;

pub(crate) use animator::Animator;
pub(crate) use events::Crossings;
pub use events::EventKind;
pub use gait::Gait;
pub(crate) use layer::LayerState;
pub use layer::{Layer, Mask};
pub(crate) use mix::{Mix, Sample};
pub(crate) use mixer::Mixer;
pub use overrides::Override;
pub use play::Play;
pub(crate) use track::{Playhead, Track};

use crate::Result;
use crate::error::ensure;

// These two are far above real use, and keep every product of them finite.
const MOST_SECONDS: f64 = 1e12;
const MOST_SPEED: f64 = 1e6;

/// A time or a step, which may be negative.
pub(crate) fn check_time(what: &str, seconds: f64) -> Result<()> {
    check_range(what, seconds, -MOST_SECONDS, MOST_SECONDS)
}

pub(crate) fn check_duration(what: &str, seconds: f64) -> Result<()> {
    check_range(what, seconds, 0.0, MOST_SECONDS)
}

pub(crate) fn check_speed(speed: f64) -> Result<()> {
    check_range("speed", speed, -MOST_SPEED, MOST_SPEED)
}

pub(crate) fn check_pace(pace: f64) -> Result<()> {
    check_range("pace", pace, 0.0, MOST_SPEED)
}

/// A weight in a blend, which counts only in proportion to the others.
pub(crate) fn check_share(weight: f64) -> Result<()> {
    check_range("weight", weight, 0.0, f32::MAX.into())
}

/// The weight of something laid over a pose.
fn check_weight(weight: f64) -> Result<()> {
    check_range("weight", weight, 0.0, 1.0)
}

#[inline]
fn check_range(what: &str, value: f64, low: f64, high: f64) -> Result<()> {
    ensure!(
        (low..=high).contains(&value),
        InvalidArgument,
        "the {what} is {value:?}; it must be from {low:?} to {high:?}"
    );
    Ok(())
}
