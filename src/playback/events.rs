//! What a clock passed in its last step, worked out only when asked.

use super::span::{LoopMode, Span, Substep, time_fraction};
use super::{Clock, Happening, LayerPlayback, PlaybackContext};
use crate::MarkerId;
use crate::character::{Baked, Marker};

/// What an [`Event`](crate::Event) reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// Playback reached this marker.
    Marker(MarkerId),
    /// A looping clip reached its end, or a ping-pong clip came back to its start.
    Looped,
    /// A clip that plays once reached its end, or its start if it was playing backwards.
    Finished,
    /// The layer's [`StateMachine`](crate::StateMachine) entered the state with this index.
    Entered(usize),
    /// It left the state with this index.
    Left(usize),
}

/// An event, as far as a layer knows of it.
pub(crate) struct LayerEvent {
    pub clip: u32,
    pub kind: EventKind,
    pub time: f64,
    pub weight: f64,
}

/// One track's part in the last step: all that its events are worked out from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TrackRun {
    pub clock: Clock,
    /// How far into the step it started, and for how long it ran.
    pub(super) began: f64,
    pub(super) seconds: f64,
    pub(super) weight: f64,
}

impl<'a> LayerPlayback<'a> {
    /// The runs of its tracks in the last step, which took `step` seconds, oldest first.
    pub fn runs(self, step: f64) -> impl Iterator<Item = TrackRun> + use<'a> {
        self.weighted().map(move |(track, weight)| TrackRun {
            clock: track.clock,
            began: track.began,
            seconds: track.seconds_run(step),
            weight,
        })
    }
}

impl Happening {
    /// Its events in time order, in a step of `step` seconds.
    pub fn events(
        self,
        context: PlaybackContext<'_>,
        step: f64,
    ) -> impl Iterator<Item = LayerEvent> {
        let (mut of_run, mut change) = (None, None);
        match self {
            Self::Run(run) => of_run = Some(run.events(context, step)),
            Self::Change { state, is_entry, clip, time } => {
                let kind = if is_entry { EventKind::Entered } else { EventKind::Left };
                change = Some(LayerEvent { clip, kind: kind(state.into()), time, weight: 1.0 });
            }
        }
        std::iter::from_fn(move || change.take().or_else(|| of_run.as_mut()?.next()))
    }
}

impl TrackRun {
    /// What a clock will do in the next `seconds`.
    pub(super) fn ahead(clock: &Clock, context: PlaybackContext<'_>, seconds: f64) -> Self {
        Self { clock: clock.after(context, seconds), began: 0.0, seconds, weight: 1.0 }
    }

    /// The same run in a step that started `seconds` earlier.
    pub(super) fn delayed(self, seconds: f64) -> Self {
        Self { began: self.began + seconds, ..self }
    }

    /// Its events in time order, in a step of `step` seconds.
    pub fn events(
        self,
        context: PlaybackContext<'_>,
        step: f64,
    ) -> impl Iterator<Item = LayerEvent> {
        last_substeps(&self.clock, context, self.seconds).flat_map(move |(start, substep)| {
            let Substep { span, clip, markers, seconds, rates } = substep;
            Crossings::new(span, markers, context.character).map(move |(kind, fraction)| {
                let time = self.began + start + seconds * time_fraction(fraction, rates);
                // A track that left may have overrun the step.
                let time = time.min(step.max(0.0));
                LayerEvent { clip, kind, time, weight: self.clock.faded(self.weight, fraction) }
            })
        })
    }
}

/// The substeps of a clock's last step, each with its start time. A clip has only one.
fn last_substeps<'a>(
    clock: &Clock,
    PlaybackContext { character, gaits, .. }: PlaybackContext<'a>,
    seconds: f64,
) -> impl Iterator<Item = (f64, Substep<'a>)> + use<'a> {
    let (mut of_clip, mut of_gait) = (None, None);
    match clock {
        Clock::Clip(clock, _) if clock.clip == character.rest_clip() => {}
        Clock::Clip(clock, _) => {
            let (span, clip) = (clock.last_span(), clock.clip);
            let markers = character.markers_of(clip);
            of_clip = Some((0.0, Substep { span, clip, markers, seconds, rates: [1.0; 2] }));
        }
        Clock::Gait(clock) => of_gait = Some(clock.last_substeps(&gaits[clock.gait()], seconds)),
    }
    std::iter::from_fn(move || of_clip.take().or_else(|| of_gait.as_mut()?.next()))
}

/// Each event of a span, in order, with the fraction of the span that lies before it.
///
/// The points of one cycle, repeated for ever, are numbered by whole numbers. Counting the points
/// up to each end of the span gives a range, so a step's size costs nothing, and consecutive spans
/// give consecutive ranges: however time is divided, no event is missed or doubled.
struct Crossings<'a> {
    cycle: Cycle<'a>,
    points: std::ops::Range<i128>,
    finishes: bool,
}

/// The points of one cycle in order: the markers, in ping-pong the inner ones again on the way
/// back, and the cycle's end if it repeats.
struct Cycle<'a> {
    span: Span,
    character: u64,
    forward: &'a [Marker],
    backward: &'a [Marker],
}

impl<'a> Crossings<'a> {
    fn new(span: Span, forward: &'a [Marker], character: &Baked) -> Self {
        let Span { from, to, travelled, unmoved, mode, .. } = span;
        let backward =
            if mode == LoopMode::PingPong { inner(forward, span.cycle / 2.0) } else { &[] };
        let cycle = Cycle { span, character: character.fingerprint, forward, backward };
        if travelled == 0.0 {
            return Self { cycle, points: 0..0, finishes: false };
        }
        let wraps = i128::from(span.wraps() as i64) * cycle.len() as i128;
        let points = match (travelled > 0.0, unmoved) {
            (true, true) => cycle.count(|at| at < from)..wraps + cycle.count(|at| at <= to),
            (true, false) => cycle.count(|at| at <= from)..wraps + cycle.count(|at| at <= to),
            (false, true) => wraps + cycle.before(to)..cycle.count(|at| at <= from),
            (false, false) => wraps + cycle.before(to)..cycle.before(from),
        };
        let end = if travelled > 0.0 { span.cycle } else { 0.0 };
        let finishes = mode == LoopMode::Once && to == end && (from != end || unmoved);
        Self { cycle, points, finishes }
    }
}

/// The markers that are at neither end of a clip.
fn inner(markers: &[Marker], duration: f64) -> &[Marker] {
    let before_end = &markers[..markers.partition_point(|marker| marker.position < duration)];
    &before_end[before_end.partition_point(|marker| marker.position <= 0.0)..]
}

impl Iterator for Crossings<'_> {
    type Item = (EventKind, f64);

    fn next(&mut self) -> Option<Self::Item> {
        let span = &self.cycle.span;
        let point = if span.travelled > 0.0 { self.points.next() } else { self.points.next_back() };
        let (position, kind) = match point {
            Some(point) => self.cycle.nth(point),
            None if std::mem::take(&mut self.finishes) => (span.to, EventKind::Finished),
            None => return None,
        };
        if kind == EventKind::Looped && span.unmoved && position == span.from {
            // Starting backwards from the seam is not yet a loop.
            return self.next();
        }
        Some((kind, ((position - span.from) / span.travelled).clamp(0.0, 1.0)))
    }
}

impl Cycle<'_> {
    fn repeats(&self) -> bool {
        self.span.mode != LoopMode::Once && self.span.cycle > 0.0
    }

    fn len(&self) -> usize {
        self.forward.len() + self.backward.len() + usize::from(self.repeats())
    }

    fn point(&self, index: usize) -> (f64, EventKind) {
        let kind = |index| EventKind::Marker(MarkerId { character: self.character, index });
        if let Some(marker) = self.forward.get(index) {
            return (marker.position.min(self.span.cycle), kind(marker.name));
        }
        match self.backward.iter().rev().nth(index - self.forward.len()) {
            Some(marker) => (self.span.cycle - marker.position, kind(marker.name)),
            None => (self.span.cycle, EventKind::Looped),
        }
    }

    /// A point of any cycle, with its position from the start of this one.
    fn nth(&self, point: i128) -> (f64, EventKind) {
        // Most are in this cycle, and dividing an `i128` is slow.
        if let Some(index) = usize::try_from(point).ok().filter(|&index| index < self.len()) {
            return self.point(index);
        }
        let len = self.len() as i128;
        let (position, kind) = self.point(point.rem_euclid(len) as usize);
        (point.div_euclid(len) as f64 * self.span.cycle + position, kind)
    }

    /// How many points have a position that `passed` accepts, which must be a prefix.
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
            return self.count(|at| at < self.span.cycle) - self.len() as i128;
        }
        self.count(|at| at < position)
    }
}
