//! Clocks, fades, layers, events and root motion. Scalar, `f64`, deterministic, and plain data.

mod clip_clock;
mod clock;
mod deck;
mod duet;
mod events;
mod gait;
mod layer;
mod mixer;
mod overrides;
mod play;
mod saved;
mod span;
mod tap;
mod travel;

pub(crate) use clock::Clock;
pub(crate) use deck::{LayerPlayback, Packed};
pub(crate) use duet::Pair;
pub use events::EventKind;
pub(crate) use events::LayerEvent;
pub use gait::Gait;
pub(crate) use gait::{BlendFootError, GaitBlend};
pub use layer::{Layer, Mask};
pub(crate) use layer::{LayerKind, UpperLayer};
pub(crate) use mixer::{Mixer, TrackRequest};
pub use overrides::Override;
pub use play::Play;
pub use span::LoopMode;
pub(crate) use tap::{ClipSample, MAX_SAMPLES, Mix};

use crate::Result;
use crate::character::Baked;
use crate::support::error::ensure;
use crate::support::store::Table;

/// What the indices in an instance's clocks refer to.
#[derive(Clone, Copy)]
pub(crate) struct PlaybackContext<'a> {
    pub character: &'a Baked,
    pub gaits: &'a Table<Gait>,
}

/// Less time than this is only the rounding of a sum of steps.
pub(crate) const INSTANT: f64 = 1e-9;

// These two are far above real use, and keep every product of them finite.
const MAX_SECONDS: f64 = 1e12;
pub(crate) const MAX_SPEED: f64 = 1e6;

/// A time or a step, which may be negative.
#[inline]
pub(crate) fn check_time(what: &str, seconds: f64) -> Result<()> {
    check_range(what, seconds, -MAX_SECONDS, MAX_SECONDS)
}

#[inline]
pub(crate) fn check_duration(what: &str, seconds: f64) -> Result<()> {
    check_range(what, seconds, 0.0, MAX_SECONDS)
}

#[inline]
pub(crate) fn check_speed(speed: f64) -> Result<()> {
    check_range("speed", speed, -MAX_SPEED, MAX_SPEED)
}

#[inline]
pub(crate) fn check_pace(pace: f64) -> Result<()> {
    check_range("pace", pace, 0.0, MAX_SPEED)
}

/// A weight in a blend, which counts only in proportion to the others.
pub(crate) fn check_share(weight: f64) -> Result<()> {
    check_range("weight", weight, 0.0, f32::MAX.into())
}

/// The weight of something laid over a pose.
#[inline]
pub(crate) fn check_weight(weight: f64) -> Result<()> {
    check_range("weight", weight, 0.0, 1.0)
}

#[inline]
pub(crate) fn check_range(what: &str, value: f64, low: f64, high: f64) -> Result<()> {
    ensure!(
        (low..=high).contains(&value),
        InvalidArgument,
        "the {what} is {value:?}; it must be from {low:?} to {high:?}"
    );
    Ok(())
}
