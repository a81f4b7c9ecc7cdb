//! A position in one clip.

use super::span::{Mode, Span};
use super::{INSTANT, Tap};
use crate::character::Baked;
use crate::math::Planar;

/// It remembers its last step, from which events and root motion are worked out when asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClipClock {
    position: f64,
    cycle: f64,
    pub(super) speed: f64,
    from: f64,
    travelled: f64,
    pub(super) clip: u32,
    mode: Mode,
    fresh: bool,
    /// Most clips have none, and running those need not look at the character.
    has_markers: bool,
}

impl ClipClock {
    pub(super) fn new(character: &Baked, clip: u32, mode: Mode, speed: f64) -> Self {
        let duration = character.clip(clip).duration;
        let passes = if mode == Mode::PingPong { 2.0 } else { 1.0 };
        // A clip of next to no length would wrap without number in a step.
        let cycle = if duration < INSTANT { 0.0 } else { duration * passes };
        let has_markers = !character.markers_of(clip).is_empty();
        Self {
            position: 0.0,
            cycle,
            speed,
            from: 0.0,
            travelled: 0.0,
            clip,
            mode,
            fresh: true,
            has_markers,
        }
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
    pub(super) fn tap(&self, weight: f64) -> Tap {
        Tap { clip: self.clip, time: self.mode.time_at(self.position, self.cycle), weight }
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
        (self.mode == Mode::Once && seconds > INSTANT).then_some(seconds)
    }
}
