//! A request to play something.

use super::clip_clock::ClipClock;
use super::gait::GaitClock;
use super::span::Mode;
use super::{Clock, Gait, check_pace, check_speed, check_time};
use crate::character::Baked;
use crate::error::ensure;
use crate::store::Table;
use crate::{ClipId, Result};

/// What to play, and how. Hand it to [`Crowd::play`](crate::Crowd::play),
/// [`fade_to`](crate::Crowd::fade_to) or [`blend`](crate::Crowd::blend).
///
/// ```
/// # let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// use cavalcade::Play;
///
/// let gallop = Play::new(horse.clip("Gallop")?).looping().speed(1.1).start_at(0.25);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Play<'a> {
    source: Source<'a>,
    mode: Mode,
    speed: f64,
    start: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Clip(ClipId),
    Gait(&'a Gait, f64),
}

impl<'a> Play<'a> {
    /// Plays `clip` once from its start, and holds its last pose.
    pub fn new(clip: ClipId) -> Self {
        Self { source: Source::Clip(clip), mode: Mode::Once, speed: 1.0, start: None }
    }

    /// Loops `gait` at `pace`: the speed over the ground, in the armature's units a second.
    pub fn gait(gait: &'a Gait, pace: f64) -> Self {
        Self { source: Source::Gait(gait, pace), mode: Mode::Loop, speed: 1.0, start: None }
    }

    /// Repeats for ever.
    pub fn looping(self) -> Self {
        Self { mode: Mode::Loop, ..self }
    }

    /// Goes there and back for ever. A gait cannot.
    pub fn ping_pong(self) -> Self {
        Self { mode: Mode::PingPong, ..self }
    }

    /// Sets the rate of playback. At a negative one, a clip played once starts from its end.
    pub fn speed(self, speed: f64) -> Self {
        Self { speed, ..self }
    }

    /// Starts this far in: seconds for a clip, and cycles for a gait.
    pub fn start_at(self, time: f64) -> Self {
        Self { start: Some(time), ..self }
    }

    /// How many clips it samples at once.
    pub(crate) fn clips(&self) -> usize {
        if matches!(self.source, Source::Gait(..)) { 2 } else { 1 }
    }

    /// Whether the request suits the character and the kind of layer.
    pub(crate) fn check(&self, character: &Baked, additive_layer: bool) -> Result<()> {
        check_speed(self.speed)?;
        let clip = match self.source {
            Source::Clip(id) => id.within(character)? as u32,
            Source::Gait(gait, pace) => {
                character.check_owns(gait.character(), "gait")?;
                check_pace(pace)?;
                ensure!(self.mode == Mode::Loop, InvalidArgument, "a gait cannot ping-pong");
                gait.heavier_clip(pace)
            }
        };
        let (name, additive) = (&character.clip(clip).name, character.clip(clip).additive);
        let (is, layer) = if additive { ("is", "is not") } else { ("is not", "is") };
        ensure!(
            additive == additive_layer,
            InvalidArgument,
            "clip \"{name}\" {is} additive, but the layer {layer}"
        );
        check_time("start time", self.start.unwrap_or(0.0))
    }

    /// The clock for a request that has been checked. A gait joins `gaits` if it is new.
    pub(crate) fn clock(&self, character: &Baked, gaits: &mut Table<Gait>) -> Clock {
        let (mut clock, length) = match self.source {
            Source::Clip(ClipId { index, .. }) => {
                let clock = ClipClock::new(character, index, self.mode, self.speed);
                (Clock::Clip(clock), character.clip(index).duration)
            }
            Source::Gait(gait, pace) => {
                let index = gaits.intern(gait.spelling(), gait);
                (Clock::Gait(GaitClock::new(index, pace, self.speed)), 1.0)
            }
        };
        let from_end = self.mode == Mode::Once && self.speed < 0.0;
        clock.seek(self.start.unwrap_or(if from_end { length } else { 0.0 }));
        clock
    }
}
