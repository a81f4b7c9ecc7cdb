//! The part of a cycle that a clock has run through.

use crate::character::Marker;
use crate::support::math::Planar;

/// The clip seconds in a slice of root motion. At 20 Hz or more, each step is taken whole.
pub(super) const SLICE: f64 = 0.05;
/// Slices grow longer past this many, which bounds the cost of a huge step.
const MAX_SLICES: usize = 512;

/// What a clip does at its end. See [`Play::get_loop_mode`](crate::Play::get_loop_mode).
///
/// ```
/// # let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// use cavalcade::{LoopMode, Play};
///
/// assert_eq!(Play::new(horse.clip("Walk")?).looping().get_loop_mode(), LoopMode::Loop);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LoopMode {
    /// The clip stops, and holds its last pose.
    Once,
    /// The clip starts again.
    Loop,
    /// The clip reverses direction at each end.
    PingPong,
}

/// Positions lie in one cycle, so they stay precise however long a clip has played. A cycle is
/// the clip, in ping-pong the clip there and back, and in a gait 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub from: f64,
    pub to: f64,
    /// How far the clock ran, before any wrapping or clamping.
    pub travelled: f64,
    pub cycle: f64,
    pub mode: LoopMode,
    /// The span starts where the clock was set, so an event exactly there has yet to fire.
    pub unmoved: bool,
}

/// A part of a step in which one clip fires and the clock's rate changes evenly, if at all.
#[derive(Clone, Copy, Debug)]
pub(super) struct Substep<'a> {
    pub span: Span,
    pub clip: u32,
    pub markers: &'a [Marker],
    pub seconds: f64,
    /// At its start and at its end. Only their ratio matters.
    pub rates: [f64; 2],
}

impl LoopMode {
    /// Wraps or clamps `position` into one cycle.
    #[inline(always)]
    pub(super) fn confine(self, position: f64, cycle: f64) -> f64 {
        if (0.0..cycle).contains(&position) { position } else { self.wrap(position, cycle) }
    }

    #[cold]
    fn wrap(self, position: f64, cycle: f64) -> f64 {
        if self == Self::Once || cycle == 0.0 {
            return position.clamp(0.0, cycle);
        }
        // Just below zero, the remainder rounds up to the whole cycle.
        let inside = position.rem_euclid(cycle);
        if inside < cycle { inside } else { 0.0 }
    }

    /// How many times a cycle goes through the clip.
    pub(super) fn passes(self) -> f64 {
        if self == Self::PingPong { 2.0 } else { 1.0 }
    }

    /// The time in the clip at a position in a cycle.
    #[inline(always)]
    pub(super) fn time_at(self, position: f64, cycle: f64) -> f64 {
        if self == Self::PingPong { position.min(cycle - position) } else { position }
    }
}

impl Span {
    /// How many ends of the cycle it crosses, negative going backwards.
    #[inline]
    pub fn wraps(&self) -> f64 {
        let lost = self.from + self.travelled - self.to;
        if lost == 0.0 || self.mode == LoopMode::Once || self.cycle == 0.0 {
            return 0.0;
        }
        libm::round(lost / self.cycle)
    }

    /// A quick test that is true of every span with an event, and of few others.
    #[inline(always)]
    pub fn may_have_events(&self, markers: &[Marker]) -> bool {
        if self.travelled == 0.0 {
            return false;
        }
        let end = self.from + self.travelled;
        if end <= 0.0 || end >= self.cycle {
            let holds_its_end =
                self.mode == LoopMode::Once && self.from == self.to && !self.unmoved;
            return !holds_its_end;
        }
        if markers.is_empty() {
            return false;
        }
        let (low, high) = (self.from.min(end), self.from.max(end));
        let next = markers.get(markers.partition_point(|marker| marker.position < low));
        let is_returning = self.mode == LoopMode::PingPong && high >= self.cycle / 2.0;
        is_returning || next.is_some_and(|marker| marker.position <= high)
    }

    /// The move along a `path` by time in the clip: `M(from)⁻¹ · lapⁿ · M(to)`.
    #[inline(always)]
    pub fn travel(&self, lap: impl FnOnce() -> Planar, path: impl Fn(f64) -> Planar) -> Planar {
        let from = path(self.mode.time_at(self.from, self.cycle));
        let to = path(self.mode.time_at(self.to, self.cycle));
        // In ping-pong, coming back undoes going there.
        let wraps = if self.mode == LoopMode::PingPong { 0.0 } else { self.wraps() };
        from.until(if wraps == 0.0 { to } else { lap().repeated(wraps) * to })
    }
}

/// The fraction of the time that it takes to go `fraction` of the way, at a rate that is linear.
pub(super) fn time_fraction(fraction: f64, [first, last]: [f64; 2]) -> f64 {
    if first == last || fraction == 0.0 {
        return fraction;
    }
    // The square of the rate is linear in the distance.
    let rate_there = (first * first + (last * last - first * first) * fraction).max(0.0).sqrt();
    (fraction * (first + last) / (first + rate_there)).clamp(0.0, 1.0)
}

/// How many slices a step takes, which is `wanted` times as long as one that is taken whole.
/// Errors add up over a long step, so its slices are half as long as that.
#[inline]
pub(super) fn slices(wanted: f64) -> usize {
    if wanted <= 1.0 { 1 } else { (libm::ceil(2.0 * wanted) as usize).min(MAX_SLICES) }
}
