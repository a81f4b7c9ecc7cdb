//! Clocks, fades, layers, events and root motion. Scalar, `f64`, deterministic, and plain data.

mod clock;
mod events;
mod gait;
mod layer;
mod layer_playback;
mod machine;
mod mixer;
mod overrides;
mod play;
mod players;
mod root_motion;
mod saved;
mod span;

use arrayvec::ArrayVec;

use crate::Result;
use crate::character::Baked;
use crate::support::error::ensure;
use crate::support::math::all_finite;
use crate::support::store::{Index, Table};
pub(crate) use crate::support::wire::crowd::GaitTarget;

pub(crate) use clock::Clock;
pub use events::EventKind;
pub(crate) use events::{LayerEvent, TrackRun};
pub use gait::Gait;
pub(crate) use gait::{BlendFootError, GaitBlend, MAX_WALK_RATIO, SAME_DIRECTION};
pub use layer::{Layer, Mask};
pub(crate) use layer::{LayerKind, UpperLayer};
pub(crate) use layer_playback::LayerPlayback;
pub(crate) use machine::{Happening, Machines, Parameter, Runner};
pub use machine::{State, StateMachine, Transition};
pub(crate) use mixer::Mixer;
use mixer::TrackRequest;
pub use overrides::Override;
pub use play::Play;
pub(crate) use play::PlayerTraits;
pub(crate) use players::Players;
pub use span::LoopMode;

/// Less time than this is only the rounding of a sum of steps.
pub(crate) const INSTANT: f64 = 1e-9;
// These two are far above real use, and keep every product of them finite.
const MAX_SECONDS: f64 = 1e12;
pub(crate) const MAX_SPEED: f64 = 1e6;
pub(crate) const MIN_STRIDE: f32 = 0.125;
pub(crate) const MAX_STRIDE: f32 = 4.0;
/// A fade can be between two requests of two gaits, each of which samples three clips.
pub(crate) const MAX_SAMPLES: usize = 3 * Mixer::MAX_CLIPS;

/// What the indices in an instance's clocks refer to.
#[derive(Clone, Copy)]
pub(crate) struct PlaybackContext<'a> {
    pub character: &'a Baked,
    pub gaits: &'a Table<Gait>,
    /// Where to look for the layer's state machine.
    player: Option<(&'a Machines, Index)>,
}

impl<'a> PlaybackContext<'a> {
    /// For clocks that no machine drives.
    #[inline(always)]
    pub fn new(character: &'a Baked, gaits: &'a Table<Gait>) -> Self {
        Self { character, gaits, player: None }
    }

    #[inline(always)]
    pub fn runner(self) -> Option<(&'a Machines, &'a Runner)> {
        let (machines, player) = self.player?;
        Some((machines, machines.get(player)?))
    }

    /// A clock for each state of the layer's machine, if it has one.
    #[inline(always)]
    pub fn machine_clocks(self) -> &'a [Clock] {
        self.runner().map_or(&[], |(machines, runner)| machines.clocks_of(runner))
    }
}

/// From 0 up to 1, given random bits. An `f64` holds 53 of them.
pub(crate) fn random_fraction(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1_u64 << 53) as f64
}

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

pub(crate) fn check_stride(stride: f64) -> Result<()> {
    check_range("stride factor", stride, MIN_STRIDE.into(), MAX_STRIDE.into())
}

/// A weight in a blend, which counts only in proportion to the others.
pub(crate) fn check_blend_weight(weight: f64) -> Result<()> {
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

/// A clip at a time, with its weight in a mix.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClipSample {
    pub clip: u32,
    pub time: f64,
    pub weight: f64,
}

impl ClipSample {
    /// The rest pose, at full weight.
    pub fn at_rest(character: &Baked) -> Self {
        Self { clip: character.rest_clip(), time: 0.0, weight: 1.0 }
    }
}

/// Samples with weights above zero that sum to 1, oldest first.
pub(crate) type Mix = ArrayVec<ClipSample, MAX_SAMPLES>;

#[inline]
pub(crate) fn check_point(what: &str, point: [f32; 3]) -> Result<()> {
    ensure!(all_finite(&point), InvalidArgument, "the {what} is not finite: {point:?}");
    Ok(())
}
