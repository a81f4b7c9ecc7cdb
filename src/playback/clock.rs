//! One clock, in a clip or in a gait.

use super::clip_clock::{ClipClock, FadeOut};
use super::gait::GaitClock;
use super::span::LoopMode;
use super::{ClipSample, Gait, GaitBlend, PlaybackContext};
use crate::character::Baked;
use crate::support::math::Planar;
use crate::support::store::{Index, Table};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Clock {
    Clip(ClipClock, FadeOut),
    Gait(GaitClock),
}

impl Clock {
    /// That of a free slot, which is advanced with the rest but has no character.
    pub const UNUSED: Self = Self::Clip(ClipClock::STILL, FadeOut::NONE);

    pub fn at_rest(character: &Baked) -> Self {
        Self::Clip(
            ClipClock::new(character, character.rest_clip(), LoopMode::Once, 0.0),
            FadeOut::NONE,
        )
    }

    #[inline]
    pub fn is_at_rest(&self, character: &Baked) -> bool {
        matches!(self, Self::Clip(clock, _) if clock.clip == character.rest_clip())
    }

    /// How many clips it samples at once.
    #[inline(always)]
    pub fn clips(&self) -> usize {
        match self {
            Self::Clip(..) => 1,
            Self::Gait(_) => 2,
        }
    }

    /// Its gait's place in the crowd's table.
    pub fn gait(&self) -> Option<Index> {
        match self {
            Self::Clip(..) => None,
            Self::Gait(clock) => Some(clock.gait()),
        }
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

    /// Jumps on by another clock's [`phase`](Self::phase). Only ping-pong has a way back.
    pub(super) fn skip(&mut self, phase: f64) {
        let outward = LoopMode::PingPong.time_at(phase, 2.0);
        match self {
            Self::Clip(clock, _) => {
                let phase = if clock.mode == LoopMode::PingPong { phase } else { outward };
                clock.seek(clock.position + phase * clock.cycle / clock.mode.passes());
            }
            Self::Gait(clock) => clock.seek(clock.phase() + outward),
        }
    }

    /// What was left of `weight` a `share` of the way through its last step, if it fades out by itself.
    pub(super) fn faded(&self, weight: f64, share: f64) -> f64 {
        let Self::Clip(clock, fade_out) = self else { return weight };
        let position = (clock.from + share * clock.travelled).clamp(0.0, clock.cycle);
        fade_out.fade(clock, position, weight)
    }

    /// A gait's pace now.
    pub fn pace(&self) -> Option<f64> {
        let Self::Gait(clock) = self else { return None };
        Some(clock.paces()[0])
    }

    pub(super) fn speed(&self) -> f64 {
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

    /// Sets a gait's pace. A clip's clock has none, and gives `false`.
    #[inline(always)]
    pub fn set_pace(&mut self, pace: f64, seconds: f64) -> bool {
        let Self::Gait(clock) = self else { return false };
        clock.set_pace(pace, seconds);
        true
    }

    /// Runs for `seconds`, and says whether it may have met an event. Few clocks need their
    /// character for that, so it is found only on demand.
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

    pub(super) fn after(mut self, context: PlaybackContext<'_>, seconds: f64) -> Self {
        self.run(seconds, context.gaits, || context.character);
        self
    }

    /// The root motion of the last step, which took `seconds`.
    #[inline]
    pub fn last_travel(
        &self,
        PlaybackContext { character, gaits }: PlaybackContext<'_>,
        seconds: f64,
    ) -> Planar {
        match self {
            Self::Clip(clock, _) => clock.last_travel(character),
            Self::Gait(clock) => clock.last_travel(character, &gaits[clock.gait()], seconds),
        }
    }

    #[inline(always)]
    pub(super) fn gait_blend<'a>(
        &self,
        gaits: &'a Table<Gait>,
        weight: f64,
    ) -> Option<GaitBlend<'a>> {
        let Self::Gait(clock) = self else { return None };
        Some(clock.gait_blend(&gaits[clock.gait()], weight))
    }

    /// Gives `emit` its taps, when the clock has `weight`. Only one that has faded out by itself weighs nothing.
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
