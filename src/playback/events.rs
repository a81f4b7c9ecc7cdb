//! What a clock passed in its last step, worked out only when asked.

use super::Playhead;
use super::clock::{Clock, Mode};
use crate::MarkerId;
use crate::bake::Baked;

/// What an [`Event`](crate::Event) reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// Playback reached a marker.
    Marker(MarkerId),
    /// A looping clip reached its end, or a ping-pong one came back to its start.
    Looped,
    /// A clip that plays once reached the end that it was heading for.
    Finished,
}

/// Each event of a clock's last step with its time in that step, in the order met.
///
/// The points of one cycle, repeated for ever, are numbered by whole numbers. Counting the points
/// up to each end of the step gives a range, so a step's size costs nothing, and consecutive steps
/// give consecutive ranges: however time is divided, no event is missed or doubled.
pub(crate) struct Crossings<'a> {
    cycle: Cycle<'a>,
    points: std::ops::Range<i128>,
    finishes: bool,
}

/// The points of one cycle in order: the markers, in ping-pong the inner ones again on the way
/// back, and the cycle's end if it repeats.
struct Cycle<'a> {
    clock: &'a Clock,
    character: u32,
    outward: &'a [(f64, u32)],
    homeward: &'a [(f64, u32)],
    /// The clock's units in a second of the clip. Only a gait's clock is not in seconds.
    scale: f64,
}

impl<'a> Crossings<'a> {
    pub fn new(head: &'a Playhead, character: &'a Baked) -> Self {
        let (clock, clip) = (&head.clock, character.clip(head.clip));
        let outward = &clip.markers[..];
        let inner = outward.partition_point(|&(time, _)| time <= 0.0)
            ..outward.partition_point(|&(time, _)| time < clip.duration);
        let ping_pong = clock.mode == Mode::PingPong;
        let homeward = outward.get(inner).filter(|_| ping_pong).unwrap_or_default();
        let pass = if ping_pong { clock.cycle / 2.0 } else { clock.cycle };
        let scale = if clip.duration > 0.0 { pass / clip.duration } else { 0.0 };
        let cycle = Cycle { clock, character: character.serial, outward, homeward, scale };

        let Clock { from, position: to, travelled, fresh, .. } = *clock;
        if travelled == 0.0 || head.clip == character.rest_clip() {
            return Self { cycle, points: 0..0, finishes: false };
        }
        let wraps = i128::from(clock.wraps() as i64) * cycle.len() as i128;
        let points = match (travelled > 0.0, fresh) {
            (true, true) => cycle.count(|at| at < from)..wraps + cycle.count(|at| at <= to),
            (true, false) => cycle.count(|at| at <= from)..wraps + cycle.count(|at| at <= to),
            (false, true) => wraps + cycle.before(to)..cycle.count(|at| at <= from),
            (false, false) => wraps + cycle.before(to)..cycle.before(from),
        };
        let end = if travelled > 0.0 { clock.cycle } else { 0.0 };
        let finishes = clock.mode == Mode::Once && to == end && (from != end || fresh);
        Self { cycle, points, finishes }
    }
}

impl Iterator for Crossings<'_> {
    type Item = (EventKind, f64);

    fn next(&mut self) -> Option<Self::Item> {
        let clock = self.cycle.clock;
        let point =
            if clock.travelled > 0.0 { self.points.next() } else { self.points.next_back() };
        let (position, kind) = match point {
            Some(point) => {
                let len = self.cycle.len() as i128;
                let (position, kind) = self.cycle.point(point.rem_euclid(len) as usize);
                (point.div_euclid(len) as f64 * clock.cycle + position, kind)
            }
            None if std::mem::take(&mut self.finishes) => (clock.position, EventKind::Finished),
            None => return None,
        };
        if kind == EventKind::Looped && clock.fresh && position == clock.from {
            // Starting backwards from the seam is not yet a loop.
            return self.next();
        }
        let fraction = (position - clock.from) / clock.travelled;
        Some((kind, fraction.clamp(0.0, 1.0) * clock.elapsed))
    }
}

impl Cycle<'_> {
    fn repeats(&self) -> bool {
        self.clock.mode != Mode::Once && self.clock.cycle > 0.0
    }

    fn len(&self) -> usize {
        self.outward.len() + self.homeward.len() + usize::from(self.repeats())
    }

    fn point(&self, index: usize) -> (f64, EventKind) {
        let marker = |index| EventKind::Marker(MarkerId { character: self.character, index });
        if let Some(&(time, name)) = self.outward.get(index) {
            return ((time * self.scale).min(self.clock.cycle), marker(name));
        }
        match self.homeward.iter().rev().nth(index - self.outward.len()) {
            Some(&(time, name)) => (self.clock.cycle - time, marker(name)),
            None => (self.clock.cycle, EventKind::Looped),
        }
    }

    /// How many points have a position that `passed` accepts, which are the first so many.
    fn count(&self, passed: impl Fn(f64) -> bool) -> i128 {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if passed(self.point(middle).0) { low = middle + 1 } else { high = middle }
        }
        low as i128
    }

    /// The number of the first point at or after `position`. The end of the cycle before is at 0.
    fn before(&self, position: f64) -> i128 {
        if position == 0.0 && self.repeats() {
            return self.count(|at| at < self.clock.cycle) - self.len() as i128;
        }
        self.count(|at| at < position)
    }
}
