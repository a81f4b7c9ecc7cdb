//! A request to play something.

use glam::DVec2;

use super::clock::{ClipClock, FadeOut};
use super::gait::GaitClock;
use super::span::LoopMode;
use super::{
    Clock, EventKind, Gait, GaitTarget, INSTANT, LayerKind, MAX_SPEED, PlaybackContext,
    TrackRequest, check_duration, check_pace, check_range, check_speed, check_time,
};
use crate::character::Baked;
use crate::support::error::ensure;
use crate::support::store::Index;
use crate::support::wire::crowd as record;
use crate::{Character, ClipId, MarkerId, Result};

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
    has_random_phase: bool,
}

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Clip(ClipId),
    Gait(&'a Gait, GaitTarget),
}

/// A play that keeps its gait alive.
#[derive(Debug)]
pub(super) struct OwnedPlay {
    /// With a gait, its source is unused.
    play: Play<'static>,
    gait: Option<(Gait, GaitTarget)>,
}

/// What an instance brings to all that it plays.
#[derive(Clone, Copy)]
pub(crate) struct PlayerTraits {
    pub stride: f32,
    /// From 0 up to 1.
    pub random_phase: f64,
}

impl PlayerTraits {
    pub const PLAIN: Self = Self { stride: 1.0, random_phase: 0.0 };
}

impl GaitTarget {
    #[inline(always)]
    pub fn check(self) -> Result<()> {
        let check_part = |part: f32| check_range("velocity", part.into(), -MAX_SPEED, MAX_SPEED);
        match self {
            Self::Pace(pace) => check_pace(pace),
            Self::Velocity(velocity) => velocity.into_iter().try_for_each(check_part),
        }
    }

    /// Along the gait's forward direction, and to its left.
    #[inline(always)]
    pub(super) fn resolve<'a>(self, gait: impl FnOnce() -> &'a Gait) -> DVec2 {
        match self {
            Self::Pace(pace) => DVec2::new(pace, 0.0),
            Self::Velocity(velocity) => gait().resolve(velocity),
        }
    }
}

impl<'a> Play<'a> {
    /// Plays `clip` once from its start, and holds its last pose.
    pub fn new(clip: ClipId) -> Self {
        Self::of(Source::Clip(clip), LoopMode::Once)
    }

    /// Loops `gait` at `pace`, the ground speed in the armature's units per second, from 0 to 10⁶.
    #[doc(alias("pace", "ground speed"))]
    pub fn gait(gait: &'a Gait, pace: f64) -> Self {
        Self::of(Source::Gait(gait, GaitTarget::Pace(pace)), LoopMode::Loop)
    }

    /// Loops `gait` at a velocity in any direction. See [`Crowd::set_velocity`](crate::Crowd::set_velocity).
    #[doc(alias = "strafe")]
    pub fn gait_with_velocity(gait: &'a Gait, velocity: [f32; 3]) -> Self {
        Self::of(Source::Gait(gait, GaitTarget::Velocity(velocity)), LoopMode::Loop)
    }

    fn of(source: Source<'a>, mode: LoopMode) -> Self {
        Self {
            source,
            mode,
            speed: 1.0,
            start: None,
            fade_out: None,
            keeps_phase: false,
            has_random_phase: false,
        }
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

    /// Starts at a phase that comes from the instance's [seed](crate::Crowd::set_seed), so that a
    /// crowd which is given one loop does not move as one. A time given to
    /// [`start_at`](Self::start_at) is added to that.
    #[doc(alias("desynchronize", "offset"))]
    pub fn random_phase(self) -> Self {
        Self { has_random_phase: true, ..self }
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

    /// The gait and its pace, which is the forward part of its velocity, or `None` for a clip.
    pub fn get_gait(&self) -> Option<(&'a Gait, f64)> {
        let Source::Gait(gait, target) = self.source else { return None };
        Some((gait, target.resolve(|| gait).x))
    }

    /// A gait's velocity in model space, or `None` for a clip.
    pub fn get_velocity(&self) -> Option<[f32; 3]> {
        let Source::Gait(gait, target) = self.source else { return None };
        Some(gait.in_model_space(target.resolve(|| gait)))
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

    /// Whether playback starts at a [`random_phase`](Self::random_phase).
    pub fn has_random_phase(&self) -> bool {
        self.has_random_phase
    }

    /// How many of a layer's clips it counts as.
    pub(crate) fn clips(&self) -> usize {
        if matches!(self.source, Source::Gait(..)) { 2 } else { 1 }
    }

    pub(crate) fn check(&self, character: &Baked, layer: LayerKind) -> Result<()> {
        check_speed(self.speed)?;
        let clip = match self.source {
            Source::Clip(id) => id.index_in(character)? as u32,
            Source::Gait(gait, target) => {
                character.check_owns(gait.character(), "gait")?;
                target.check()?;
                ensure!(self.mode == LoopMode::Loop, InvalidArgument, "a gait cannot ping-pong");
                gait.clips()[0]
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

    /// The track for a play that has been checked. `index_of` finds a gait in the players' table.
    pub(crate) fn request(
        &self,
        share: f64,
        character: &Baked,
        traits: PlayerTraits,
        index_of: impl FnOnce(&Gait) -> Index,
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
            Source::Gait(gait, target) => {
                let (index, velocity) = (index_of(gait), target.resolve(|| gait));
                (Clock::Gait(GaitClock::new(index, velocity, self.speed, traits.stride)), 1.0)
            }
        };
        let from_end = is_backwards && !self.keeps_phase && !self.has_random_phase;
        let start = self.start.unwrap_or(if from_end { length } else { 0.0 });
        let skipped = traits.random_phase * length * self.mode.passes();
        clock.seek(if self.has_random_phase { start + skipped } else { start });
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
                let (gait, [_, target]) = (&context.gaits[clock.gait()], clock.velocities());
                let play = match target.x >= 0.0 && target.y == 0.0 {
                    true => Self::gait(gait, target.x),
                    false => Self::gait_with_velocity(gait, gait.in_model_space(target)),
                };
                play.start_at(clock.phase())
            }
        };
        Some(Self { speed: request.clock.speed(), keeps_phase: request.keeps_phase, ..play })
    }
}

impl Play<'_> {
    pub(super) fn to_record(self, character: &Baked) -> Result<record::Play> {
        let Self { source, mode, speed, start, fade_out, keeps_phase, has_random_phase } = self;
        let (clips, target) = match source {
            Source::Clip(clip) => (vec![clip.index_in(character)? as u32], None),
            Source::Gait(gait, target) => {
                character.check_owns(gait.character(), "gait")?;
                (gait.clip_ids().map(|it| it.index).collect(), Some(target))
            }
        };
        let mode = mode.into();
        Ok(record::Play {
            clips,
            target,
            mode,
            speed,
            start,
            fade_out,
            keeps_phase,
            has_random_phase,
        })
    }
}

impl OwnedPlay {
    /// It is checked for the kind of layer that suits it.
    pub fn from_record(record: &record::Play, character: &Character) -> Result<Self> {
        let &record::Play { target, speed, start, fade_out, keeps_phase, has_random_phase, .. } =
            record;
        let (baked, mode) = (&*character.0, record.mode.into());
        let clips = record.clips.iter().map(|&it| baked.clip_id(it));
        let gait = target.map(|target| Ok((Gait::new(character, clips.clone())?, target)));
        let first = baked.clip_id(record.clips.first().copied().unwrap_or(u32::MAX));
        let kind = LayerKind::above_base(baked.clips[first.index_in(baked)?].additive);
        let source = Source::Clip(first);
        let play = Play { source, mode, speed, start, fade_out, keeps_phase, has_random_phase };
        let owned = Self { play, gait: gait.transpose()? };
        owned.get().check(baked, kind).map(|()| owned)
    }

    #[inline]
    pub fn get(&self) -> Play<'_> {
        let source = self.gait.as_ref().map(|(gait, target)| Source::Gait(gait, *target));
        Play { source: source.unwrap_or(self.play.source), ..self.play }
    }

    /// Whether any of its clips has a marker.
    pub fn reaches(&self, marker: EventKind, character: &Baked) -> bool {
        let kind = |index| EventKind::Marker(MarkerId { character: character.fingerprint, index });
        let has = |&clip: &u32| character.markers_of(clip).iter().any(|it| kind(it.name) == marker);
        match self.get().source {
            Source::Clip(clip) => has(&clip.index),
            Source::Gait(gait, _) => gait.clips().iter().any(has),
        }
    }
}
