//! A position in one clip.

use super::span::{LoopMode, Span};
use super::{ClipSample, INSTANT};
use crate::character::Baked;
use crate::support::math::Planar;

/// It remembers its last step, from which events and root motion are worked out when asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClipClock {
    pub(super) position: f64,
    pub(super) cycle: f64,
    pub(super) speed: f64,
    pub(super) from: f64,
    pub(super) travelled: f64,
    pub(super) clip: u32,
    pub(super) mode: LoopMode,
    pub(super) fresh: bool,
    /// Most clips have none, and running those need not look at the character.
    has_markers: bool,
}

/// The seconds before its end over which a clip fades out by itself, or if negative before its start.
///
/// It lies beside a clock and not in it, since only a lead has the room to spare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FadeOut(pub(super) f64);

impl FadeOut {
    pub(super) const NONE: Self = Self(0.0);

    /// What is left of a clock's `weight` at a `position`. Nothing else counts, so it is right after
    /// any step or seek.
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
    pub(super) const STILL: Self = Self {
        position: 0.0,
        cycle: 0.0,
        speed: 0.0,
        from: 0.0,
        travelled: 0.0,
        clip: 0,
        mode: LoopMode::Once,
        fresh: true,
        has_markers: false,
    };

    pub(super) fn new(character: &Baked, clip: u32, mode: LoopMode, speed: f64) -> Self {
        let duration = character.clip(clip).duration;
        // A clip of next to no length would wrap without number in a step.
        let cycle = if duration < INSTANT { 0.0 } else { duration * mode.passes() };
        let has_markers = !character.markers_of(clip).is_empty();
        Self { cycle, speed, clip, mode, has_markers, ..Self::STILL }
    }

    /// Jumps, and crosses nothing on the way.
    pub(super) fn seek(&mut self, position: f64) {
        self.position = self.mode.confine(position, self.cycle);
        self.from = self.position;
        self.travelled = 0.0;
        self.fresh = true;
    }

    /// Runs for `seconds`, and says whether it may have met an event.
    #[inline(always)]
    pub(super) fn run<'a>(&mut self, seconds: f64, character: impl FnOnce() -> &'a Baked) -> bool {
        self.fresh &= self.travelled == 0.0;
        self.from = self.position;
        self.travelled = seconds * self.speed;
        self.position = self.mode.confine(self.from + self.travelled, self.cycle);
        let markers = if self.has_markers { character().markers_of(self.clip) } else { &[] };
        self.last_span().may_have_events(markers)
    }

    #[inline(always)]
    pub(super) fn last_span(&self) -> Span {
        let Self { from, position: to, travelled, cycle, mode, fresh, .. } = *self;
        Span { from, to, travelled, cycle, mode, fresh }
    }

    #[inline(always)]
    pub(super) fn sample(&self, weight: f64) -> ClipSample {
        ClipSample { clip: self.clip, time: self.mode.time_at(self.position, self.cycle), weight }
    }

    /// How far through its clip it is, from 0 to 1, and in ping-pong on to 2 on the way back.
    pub(super) fn phase(&self) -> f64 {
        if self.cycle > 0.0 { self.position / self.cycle * self.mode.passes() } else { 0.0 }
    }

    /// The root motion of the last step.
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
