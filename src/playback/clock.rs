//! One clock, in a clip or in a gait.

use super::gait::GaitClock;
use super::span::{LoopMode, Span};
use super::{ClipSample, Gait, GaitBlend, GaitTarget, INSTANT, PlaybackContext};
use crate::character::Baked;
use crate::support::math::Planar;
use crate::support::store::{Index, Table};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Clock {
    Clip(ClipClock, FadeOut),
    Gait(GaitClock),
}

impl Clock {
    /// The clock of a free slot, which is advanced with the rest but has no character.
    pub const UNUSED: Self = Self::Clip(ClipClock::STILL, FadeOut::NONE);

    pub fn at_rest(character: &Baked) -> Self {
        let clock = ClipClock::new(character, character.rest_clip(), LoopMode::Once, 0.0);
        Self::Clip(clock, FadeOut::NONE)
    }

    #[inline]
    pub fn is_at_rest(&self, character: &Baked) -> bool {
        matches!(self, Self::Clip(clock, _) if clock.clip == character.rest_clip())
    }

    /// How many of a layer's clips it counts as.
    #[inline(always)]
    pub fn clips(&self) -> usize {
        match self {
            Self::Clip(..) => 1,
            Self::Gait(_) => 2,
        }
    }

    /// The index of its gait in the crowd's table.
    pub fn gait(&self) -> Option<Index> {
        match self {
            Self::Clip(..) => None,
            Self::Gait(clock) => Some(clock.gait()),
        }
    }

    /// The same clock, with its gait moved from one table to another.
    pub fn moved(mut self, from: &Table<Gait>, to: &mut Table<Gait>) -> Self {
        if let Self::Gait(clock) = &mut self {
            clock.set_gait(from[clock.gait()].intern(to));
        }
        self
    }

    /// Every clip that it can sample, at any pace.
    pub fn reachable_clips<'a>(&'a self, gaits: &'a Table<Gait>) -> &'a [u32] {
        match self {
            Self::Clip(clock, _) => std::slice::from_ref(&clock.clip),
            Self::Gait(clock) => gaits[clock.gait()].clips(),
        }
    }

    /// Jumps to `position`: seconds in a clip, and cycles in a gait.
    pub fn seek(&mut self, position: f64) {
        match self {
            Self::Clip(clock, _) => clock.seek(position),
            Self::Gait(clock) => clock.seek(position),
        }
    }

    /// How far through its clip or its cycle it is, from 0 to 1, or to 2 in ping-pong.
    pub(super) fn phase(&self) -> f64 {
        match self {
            Self::Clip(clock, _) => clock.phase(),
            Self::Gait(clock) => clock.phase(),
        }
    }

    /// Skips forward by another clock's [`phase`](Self::phase). Only ping-pong has a return half.
    pub(super) fn skip(&mut self, phase: f64) {
        let forward = LoopMode::PingPong.time_at(phase, 2.0);
        match self {
            Self::Clip(clock, _) => {
                let phase = if clock.mode == LoopMode::PingPong { phase } else { forward };
                clock.seek(clock.position + phase * clock.cycle / clock.mode.passes());
            }
            Self::Gait(clock) => clock.seek(clock.phase() + forward),
        }
    }

    /// `weight` after the clip's own fade-out, at a `fraction` of the way through the last step.
    pub(super) fn faded(&self, weight: f64, fraction: f64) -> f64 {
        let Self::Clip(clock, fade_out) = self else { return weight };
        let position = (clock.from + fraction * clock.travelled).clamp(0.0, clock.cycle);
        fade_out.fade(clock, position, weight)
    }

    pub fn pace(&self) -> Option<f64> {
        let Self::Gait(clock) = self else { return None };
        Some(clock.velocities()[0].x)
    }

    pub fn stride(&self) -> Option<f32> {
        let Self::Gait(clock) = self else { return None };
        Some(clock.stride())
    }

    /// A gait's, in model space.
    pub fn velocity(&self, gaits: &Table<Gait>) -> Option<[f32; 3]> {
        let Self::Gait(clock) = self else { return None };
        Some(gaits[clock.gait()].in_model_space(clock.velocities()[0]))
    }

    /// A gait's cycles a second, with a stride factor of 1 and with its own.
    pub fn rates(&self, gaits: &Table<Gait>) -> Option<[f64; 2]> {
        let Self::Gait(clock) = self else { return None };
        Some(clock.rates(&gaits[clock.gait()]))
    }

    pub fn speed(&self) -> f64 {
        match self {
            Self::Clip(clock, _) => clock.speed,
            Self::Gait(clock) => clock.speed(),
        }
    }

    pub fn set_speed(&mut self, speed: f64) {
        match self {
            Self::Clip(clock, _) => clock.speed = speed,
            Self::Gait(clock) => clock.set_speed(speed),
        }
    }

    /// Sets a gait's velocity. A clip's clock has none, and gives `false`.
    #[inline(always)]
    pub fn set_target(&mut self, target: GaitTarget, seconds: f64, gaits: &Table<Gait>) -> bool {
        let Self::Gait(clock) = self else { return false };
        let index = clock.gait();
        clock.set_velocity(target.resolve(|| &gaits[index]), seconds, || &gaits[index]);
        true
    }

    /// Runs for `seconds`, and returns whether it may have passed an event. Few clocks need their
    /// character for that, so it is looked up only on demand.
    #[inline(always)]
    pub fn run<'a>(
        &mut self,
        seconds: f64,
        gaits: &Table<Gait>,
        character: impl FnOnce() -> &'a Baked,
    ) -> bool {
        match self {
            Self::Clip(clock, _) => clock.run(seconds, character),
            Self::Gait(clock) => clock.run(&gaits[clock.gait()], seconds),
        }
    }

    /// True if it reaches a marker or its end in the next `seconds`, or is at its end, and seldom otherwise.
    #[inline(always)]
    pub(super) fn may_reach_event<'a>(
        &self,
        seconds: f64,
        gaits: &Table<Gait>,
        character: impl FnOnce() -> &'a Baked,
    ) -> bool {
        match *self {
            Self::Clip(ref clock, _) => clock.may_reach_event(seconds + INSTANT, character),
            Self::Gait(mut clock) => clock.run(&gaits[clock.gait()], seconds + INSTANT),
        }
    }

    /// The seconds until a clip that plays once is at its end, which a paused one never is.
    pub(super) fn seconds_to_end(&self, character: &Baked) -> Option<f64> {
        match self {
            _ if self.is_at_rest(character) => Some(0.0),
            Self::Clip(clock, _) if clock.mode == LoopMode::Once || clock.cycle == 0.0 => {
                let end = if clock.speed > 0.0 { clock.cycle } else { 0.0 };
                let seconds = ((end - clock.position) / clock.speed).abs();
                Some(if clock.speed == 0.0 { f64::INFINITY } else { seconds })
            }
            _ => None,
        }
    }

    /// After a step in which it stood still, returns whether it will in every step forwards. If so, it
    /// takes the one form that all those steps would leave it in, so that they can be skipped.
    #[inline(always)]
    pub(super) fn settle(&mut self) -> bool {
        let Self::Clip(clock, _) = self else { return false };
        if clock.from != clock.position {
            return false;
        }
        let end = if clock.speed > 0.0 { clock.cycle } else { 0.0 };
        let has_ended = clock.mode == LoopMode::Once && clock.position == end && !clock.unmoved;
        let is_still = clock.speed == 0.0 || has_ended;
        if is_still {
            clock.travelled = 0.0;
        }
        is_still
    }

    pub(super) fn after(mut self, context: PlaybackContext<'_>, seconds: f64) -> Self {
        self.run(seconds, context.gaits, || context.character);
        self
    }

    /// The root motion of the last step, which took `seconds`.
    #[inline(always)]
    pub fn last_travel(&self, context: PlaybackContext<'_>, seconds: f64) -> Planar {
        let PlaybackContext { character, gaits, .. } = context;
        match self {
            Self::Clip(clock, _) => clock.last_travel(character),
            Self::Gait(clock) => clock.last_travel(character, &gaits[clock.gait()], seconds),
        }
    }

    #[inline(always)]
    pub fn gait_blend<'a>(&self, gaits: &'a Table<Gait>, weight: f64) -> Option<GaitBlend<'a>> {
        let Self::Gait(clock) = self else { return None };
        Some(clock.gait_blend(&gaits[clock.gait()], weight))
    }

    /// Emits the clock's samples. A sample has no weight only if its clip has faded out by itself.
    #[inline(always)]
    pub(super) fn samples(
        &self,
        context: PlaybackContext<'_>,
        weight: f64,
        emit: &mut impl FnMut(ClipSample),
    ) {
        match self {
            Self::Clip(clock, fade_out) if weight > 0.0 => {
                emit(clock.sample(fade_out.fade(clock, clock.position, weight)))
            }
            Self::Clip(..) => {}
            Self::Gait(clock) => {
                for sample in clock.gait_blend(&context.gaits[clock.gait()], weight).samples {
                    if sample.weight > 0.0 {
                        emit(sample);
                    }
                }
            }
        }
    }
}

/// Remembers its last step, from which events and root motion are computed on demand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClipClock {
    pub(super) position: f64,
    pub(super) cycle: f64,
    pub(super) speed: f64,
    pub(super) from: f64,
    pub(super) travelled: f64,
    pub(super) clip: u32,
    pub(super) mode: LoopMode,
    pub(super) unmoved: bool,
    /// Most clips have no markers, and running those need not read the character.
    has_markers: bool,
}

/// The seconds over which a clip fades out before its end, or if negative before its start. It is
/// not in [`ClipClock`], because only a primary clock has room for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FadeOut(pub(super) f64);

impl FadeOut {
    pub(super) const NONE: Self = Self(0.0);

    /// `weight` after the fade-out. It depends only on `position`, so it survives a seek.
    #[inline(always)]
    pub(super) fn fade(self, clock: &ClipClock, position: f64, weight: f64) -> f64 {
        if self == Self::NONE {
            return weight;
        }
        let end = if self.0 > 0.0 { clock.cycle } else { 0.0 };
        weight * ((end - position) / self.0).abs().min(1.0)
    }
}

impl ClipClock {
    const STILL: Self = Self {
        position: 0.0,
        cycle: 0.0,
        speed: 0.0,
        from: 0.0,
        travelled: 0.0,
        clip: 0,
        mode: LoopMode::Once,
        unmoved: true,
        has_markers: false,
    };

    pub(super) fn new(character: &Baked, clip: u32, mode: LoopMode, speed: f64) -> Self {
        let duration = character.clip(clip).duration;
        // A clip of almost no length would wrap an unbounded number of times in a step.
        let cycle = if duration < INSTANT { 0.0 } else { duration * mode.passes() };
        let has_markers = !character.markers_of(clip).is_empty();
        Self { cycle, speed, clip, mode, has_markers, ..Self::STILL }
    }

    /// Jumps without firing the events in between.
    pub(super) fn seek(&mut self, position: f64) {
        self.position = self.mode.confine(position, self.cycle);
        self.from = self.position;
        self.travelled = 0.0;
        self.unmoved = true;
    }

    #[inline(always)]
    pub(super) fn run<'a>(&mut self, seconds: f64, character: impl FnOnce() -> &'a Baked) -> bool {
        self.unmoved &= self.travelled == 0.0;
        self.from = self.position;
        self.travelled = seconds * self.speed;
        self.position = self.mode.confine(self.from + self.travelled, self.cycle);
        let markers = if self.has_markers { character().markers_of(self.clip) } else { &[] };
        self.last_span().may_have_events(markers)
    }

    #[inline(always)]
    fn may_reach_event<'a>(&self, seconds: f64, character: impl FnOnce() -> &'a Baked) -> bool {
        let (from, to) = (self.position, self.position + seconds * self.speed);
        let is_inside = to > 0.0 && to < self.cycle;
        let Self { cycle, mode, .. } = *self;
        let span = Span { from, to, travelled: to - from, cycle, mode, unmoved: true };
        !is_inside || self.has_markers && span.may_have_events(character().markers_of(self.clip))
    }

    #[inline(always)]
    pub(super) fn last_span(&self) -> Span {
        let Self { from, position: to, travelled, cycle, mode, unmoved, .. } = *self;
        Span { from, to, travelled, cycle, mode, unmoved }
    }

    #[inline(always)]
    pub(super) fn sample(&self, weight: f64) -> ClipSample {
        ClipSample { clip: self.clip, time: self.mode.time_at(self.position, self.cycle), weight }
    }

    /// How far through its clip it is, from 0 to 1, and in ping-pong on to 2 on the way back.
    pub(super) fn phase(&self) -> f64 {
        if self.cycle > 0.0 { self.position / self.cycle * self.mode.passes() } else { 0.0 }
    }

    #[inline]
    pub(super) fn last_travel(&self, character: &Baked) -> Planar {
        let Some(motion) = &character.clip(self.clip).motion else { return Planar::IDENTITY };
        self.last_span().travel(|| motion.lap(), |time| motion.at(time)).about(motion.pivot)
    }

    /// The seconds until a clip that plays once comes to a stop, if it has yet to.
    pub(super) fn seconds_left(&self) -> Option<f64> {
        let end = if self.speed > 0.0 { self.cycle } else { 0.0 };
        let seconds = (end - self.position) / self.speed;
        (self.mode == LoopMode::Once && seconds > INSTANT).then_some(seconds)
    }
}
