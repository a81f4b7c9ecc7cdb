//! A request to play something.

use super::clock::{ClipClock, FadeOut};
use super::gait::GaitClock;
use super::span::LoopMode;
use super::{
    Clock, Gait, INSTANT, LayerKind, PlaybackContext, TrackRequest, check_duration, check_pace,
    check_speed, check_time,
};
use crate::character::Baked;
use crate::support::error::ensure;
use crate::support::store::Table;
use crate::{ClipId, Result};

/// A clip or gait to play, and how to play it. Pass it to [`Crowd::play`](crate::Crowd::play),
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
    mode: LoopMode,
    speed: f64,
    start: Option<f64>,
    fade_out: Option<f64>,
    keeps_phase: bool,
}

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Clip(ClipId),
    Gait(&'a Gait, f64),
}

impl<'a> Play<'a> {
    /// Plays `clip` once from its start, and holds its last pose.
    pub fn new(clip: ClipId) -> Self {
        Self::of(Source::Clip(clip), LoopMode::Once)
    }

    /// Loops `gait` at `pace`, the ground speed in the armature's units per second, from 0 to 10⁶.
    #[doc(alias("pace", "ground speed"))]
    pub fn gait(gait: &'a Gait, pace: f64) -> Self {
        Self::of(Source::Gait(gait, pace), LoopMode::Loop)
    }

    fn of(source: Source<'a>, mode: LoopMode) -> Self {
        Self { source, mode, speed: 1.0, start: None, fade_out: None, keeps_phase: false }
    }

    /// Repeats the clip for ever.
    pub fn looping(self) -> Self {
        Self { mode: LoopMode::Loop, ..self }
    }

    /// Plays the clip forwards and then backwards, for ever. A gait cannot ping-pong.
    pub fn ping_pong(self) -> Self {
        Self { mode: LoopMode::PingPong, ..self }
    }

    /// Sets the playback rate, from -10⁶ to 10⁶. The default is 1. At a negative rate, a clip that
    /// plays once starts from its end.
    pub fn speed(self, speed: f64) -> Self {
        Self { speed, ..self }
    }

    /// Sets the start position, in seconds for a clip and in cycles for a gait.
    pub fn start_at(self, time: f64) -> Self {
        Self { start: Some(time), ..self }
    }

    /// Starts at the phase of the layer's heaviest clip or gait, so that a walker stays in step. A
    /// time given to [`start_at`](Self::start_at) is added to that. A layer at rest has phase 0.
    pub fn in_phase(self) -> Self {
        Self { keeps_phase: true, ..self }
    }

    /// Fades to the pose beneath over the last `seconds` of the clip, in the direction in which it
    /// starts playing. The clip must play once, and on a layer above the base.
    pub fn fade_out(self, seconds: f64) -> Self {
        Self { fade_out: Some(seconds), ..self }
    }

    /// The clip, or `None` for a gait.
    pub fn get_clip(&self) -> Option<ClipId> {
        if let Source::Clip(clip) = self.source { Some(clip) } else { None }
    }

    /// The gait and its pace, or `None` for a clip.
    pub fn get_gait(&self) -> Option<(&'a Gait, f64)> {
        if let Source::Gait(gait, pace) = self.source { Some((gait, pace)) } else { None }
    }

    /// What playback does at the end of the clip.
    pub fn get_loop_mode(&self) -> LoopMode {
        self.mode
    }

    /// The playback rate that [`speed`](Self::speed) set.
    pub fn get_speed(&self) -> f64 {
        self.speed
    }

    /// The position that was given to [`start_at`](Self::start_at), if any.
    pub fn get_start(&self) -> Option<f64> {
        self.start
    }

    /// The seconds that were given to [`fade_out`](Self::fade_out), if any.
    pub fn get_fade_out(&self) -> Option<f64> {
        self.fade_out
    }

    /// Whether playback starts [`in_phase`](Self::in_phase).
    pub fn is_in_phase(&self) -> bool {
        self.keeps_phase
    }

    /// How many clips it samples at once.
    pub(crate) fn clips(&self) -> usize {
        if matches!(self.source, Source::Gait(..)) { 2 } else { 1 }
    }

    pub(crate) fn check(&self, character: &Baked, layer: LayerKind) -> Result<()> {
        check_speed(self.speed)?;
        let clip = match self.source {
            Source::Clip(id) => id.index_in(character)? as u32,
            Source::Gait(gait, pace) => {
                character.check_owns(gait.character(), "gait")?;
                check_pace(pace)?;
                ensure!(self.mode == LoopMode::Loop, InvalidArgument, "a gait cannot ping-pong");
                gait.heavier_clip(pace)
            }
        };
        if let Some(seconds) = self.fade_out {
            check_duration("time to fade out", seconds)?;
            ensure!(
                self.mode == LoopMode::Once,
                InvalidArgument,
                "only a clip that plays once can fade out at its end; stop it instead"
            );
        }
        layer.check(character, clip, self.fade_out.is_some())?;
        check_time("start time", self.start.unwrap_or(0.0))
    }

    /// The track for a play that has been checked. Adds a gait to `gaits` if it is new.
    pub(crate) fn request(
        &self,
        share: f64,
        character: &Baked,
        gaits: &mut Table<Gait>,
    ) -> TrackRequest {
        let is_backwards = self.mode == LoopMode::Once && self.speed < 0.0;
        let (mut clock, length) = match self.source {
            Source::Clip(ClipId { index, .. }) => {
                let clock = ClipClock::new(character, index, self.mode, self.speed);
                let sign = if is_backwards { -1.0 } else { 1.0 };
                let fade_out =
                    self.fade_out.map_or(FadeOut::NONE, |it| FadeOut(sign * it.max(INSTANT)));
                (Clock::Clip(clock, fade_out), character.clip(index).duration)
            }
            Source::Gait(gait, pace) => {
                let index = gait.intern(gaits);
                (Clock::Gait(GaitClock::new(index, pace, self.speed)), 1.0)
            }
        };
        let from_end = is_backwards && !self.keeps_phase;
        clock.seek(self.start.unwrap_or(if from_end { length } else { 0.0 }));
        TrackRequest { clock, share, keeps_phase: self.keeps_phase }
    }

    /// The play that would start a track in its current state, unless it is the rest pose.
    pub(crate) fn from_request(
        request: &TrackRequest,
        context: PlaybackContext<'a>,
    ) -> Option<Self> {
        let play = match request.clock {
            clock if clock.is_at_rest(context.character) => return None,
            Clock::Clip(clock, fade_out) => Self {
                start: Some(clock.position),
                fade_out: (fade_out != FadeOut::NONE).then_some(fade_out.0.abs()),
                ..Self::of(Source::Clip(context.character.clip_id(clock.clip)), clock.mode)
            },
            Clock::Gait(clock) => {
                let [_, target] = clock.paces();
                Self::gait(&context.gaits[clock.gait()], target).start_at(clock.phase())
            }
        };
        Some(Self { speed: request.clock.speed(), keeps_phase: request.keeps_phase, ..play })
    }
}
