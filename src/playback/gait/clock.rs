//! A phase in a gait, and the velocity that drives it.

use glam::DVec2;
use smallvec::SmallVec;

use super::members::Member;
use super::ramp::Ramp;
use super::space::{Cell, Plane};
use super::{Gait, GaitBlend};
use crate::character::Baked;
use crate::playback::span::{LoopMode, SLICE, Span, Substep, slices, time_fraction};
use crate::playback::{
    ClipSample, MAX_SPEED, check_duration, check_range, check_speed, check_stride,
};
use crate::support::error::error;
use crate::support::math::Planar;
use crate::support::store::{Index, Table, fingerprint_key};
use crate::support::wire::crowd as record;
use crate::{Character, Result};

/// A ramp goes this fraction of its speeds past the edge of a cell, so that rounding cannot hold it there.
const OVERSHOOT: f64 = 1e-13;
/// A clock that has no cell cached has this in its place.
const UNKNOWN_CELL: u8 = u8::MAX;

/// Remembers its state before the last step. Events and root motion are computed on demand, by
/// replaying that step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GaitClock {
    now: GaitState,
    before: GaitState,
    /// In the crowd's table.
    gait: Index,
    /// The factor on the length of its steps.
    stride: f32,
}

/// Packing it saves every instance of a crowd eight bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
struct GaitState {
    phase: f64,
    speed: f64,
    velocity: Ramp,
    /// The gait's source of markers that fires.
    source: u16,
    /// The cell of its velocity, if that is known, and no change of `source` is due.
    cell: u8,
    /// The clock has not moved since it was started or sought.
    unmoved: bool,
}

/// A gait, with the stride that a clock plays it at.
#[derive(Clone, Copy)]
struct Strided<'a> {
    gait: &'a Gait,
    stride: f64,
}

impl GaitClock {
    pub(in crate::playback) fn new(gait: Index, velocity: DVec2, speed: f64, stride: f32) -> Self {
        let (velocity, cell) = (Ramp::steady(velocity), UNKNOWN_CELL);
        let now = GaitState { phase: 0.0, speed, velocity, source: 0, cell, unmoved: true };
        Self { now, before: GaitState { speed: 0.0, ..now }, gait, stride }
    }

    #[inline(always)]
    pub fn gait(&self) -> Index {
        self.gait
    }

    pub fn set_gait(&mut self, gait: Index) {
        self.gait = gait;
    }

    /// Jumps without firing the events in between.
    pub(in crate::playback) fn seek(&mut self, phase: f64) {
        self.now.phase = LoopMode::Loop.confine(phase, 1.0);
        self.now.unmoved = true;
        self.before.speed = 0.0;
    }

    pub(in crate::playback) fn phase(&self) -> f64 {
        self.now.phase
    }

    /// The current velocity and the target, along the gait's forward direction and to its left.
    pub(in crate::playback) fn velocities(&self) -> [DVec2; 2] {
        [self.now.velocity.now(), self.now.velocity.target()]
    }

    pub(in crate::playback) fn speed(&self) -> f64 {
        self.now.speed
    }

    pub(in crate::playback) fn set_speed(&mut self, speed: f64) {
        self.now.speed = speed;
    }

    #[inline(always)]
    pub fn set_velocity<'a>(
        &mut self,
        target: DVec2,
        seconds: f64,
        gait: impl FnOnce() -> &'a Gait,
    ) {
        self.now.velocity = self.now.velocity.towards(target, seconds);
        if seconds <= 0.0 && self.now.cached_cell_at(gait(), self.now.velocity.now()).is_none() {
            self.now.cell = UNKNOWN_CELL;
        }
    }

    pub fn stride(&self) -> f32 {
        self.stride
    }

    /// The last step is forgotten, since it could not be replayed.
    pub(in crate::playback) fn set_stride(&mut self, stride: f32) {
        self.stride = stride;
        self.before.speed = 0.0;
    }

    #[inline(always)]
    fn strided<'a>(&self, gait: &'a Gait) -> Strided<'a> {
        Strided { gait, stride: self.stride.into() }
    }

    /// Runs for `seconds`, and returns whether it may have passed an event.
    #[inline(always)]
    pub(in crate::playback) fn run(&mut self, gait: &Gait, seconds: f64) -> bool {
        self.before = self.now;
        let strided = self.strided(gait);
        if let Some(rate) = self.now.simple_rate(strided, seconds) {
            let span = self.now.travel(seconds * rate * self.now.speed);
            return span
                .may_have_events(&gait.0.members.sources[usize::from(self.now.source)].markers);
        }
        let (mut left, mut eventful) = (seconds, false);
        while left != 0.0 {
            let substep = self.now.take_substep(strided, left);
            eventful |= substep.span.may_have_events(substep.markers);
            left -= substep.seconds;
        }
        eventful
    }

    /// The substeps of the last step, which took `seconds`, each with its start time.
    pub(in crate::playback) fn last_substeps<'a>(
        &self,
        gait: &'a Gait,
        seconds: f64,
    ) -> impl Iterator<Item = (f64, Substep<'a>)> + use<'a> {
        let (mut state, mut left, gait) = (self.before, seconds, self.strided(gait));
        std::iter::from_fn(move || {
            let start = seconds - left;
            let substep = (left != 0.0).then(|| state.take_substep(gait, left))?;
            left -= substep.seconds;
            Some((start, substep))
        })
    }

    /// The root motion of the last step, which took `seconds`.
    #[inline(always)]
    pub fn last_travel(&self, character: &Baked, gait: &Gait, seconds: f64) -> Planar {
        let (gait, GaitState { velocity, speed, .. }) = (self.strided(gait), self.before);
        if velocity.remaining == 0.0 {
            let (number, velocity) = (self.before.cell(gait.gait), velocity.now());
            if let Some(shift) = steady_shift(gait.blend(number, velocity)) {
                let rate = gait.rate(&gait.cells()[number], velocity);
                return Planar::shift(shift * (seconds * rate * speed));
            }
        }
        self.travel_in_substeps(character, gait, seconds)
    }

    #[inline(never)]
    fn travel_in_substeps(&self, character: &Baked, gait: Strided<'_>, seconds: f64) -> Planar {
        // A substep weights the clips at its mean velocity, so a long ramp is taken in slices.
        let ramp = self.before.velocity.remaining.min(seconds);
        let played = ramp * self.before.speed.abs().max(1.0);
        let slice = if played > SLICE { ramp / slices(played / SLICE) as f64 } else { ramp };
        let (mut state, mut left, mut total) = (self.before, seconds, Planar::IDENTITY);
        while left != 0.0 {
            let easing = left > 0.0 && state.velocity.remaining > 0.0 && slice > 0.0;
            let (first, number) = (state.velocity.now(), state.cell(gait.gait));
            let substep = state.take_substep(gait, if easing { slice.min(left) } else { left });
            let mean = first.midpoint(state.velocity.now());
            total = total * travel_over(&substep.span, gait.blend(number, mean), character);
            left -= substep.seconds;
        }
        total
    }

    #[inline(always)]
    pub(in crate::playback) fn gait_blend<'a>(&self, gait: &'a Gait, weight: f64) -> GaitBlend<'a> {
        let (cell, weights) =
            self.strided(gait).blend(self.now.cell(gait), self.now.velocity.now());
        let phase = self.now.phase;
        let samples = std::array::from_fn(|which| {
            let Member { clip, duration, .. } = cell.members[which];
            ClipSample { clip, time: phase * duration, weight: weight * weights[which] }
        });
        GaitBlend { samples, phase, weight, blend_errors: &cell.blend_errors }
    }

    /// The cycles a second at its velocity, with a stride factor of 1 and with its own.
    pub fn rates(&self, gait: &Gait) -> [f64; 2] {
        let (cell, velocity) = (&gait.0.space.cells[self.now.cell(gait)], self.now.velocity.now());
        [Strided { gait, stride: 1.0 }, self.strided(gait)].map(|it| it.rate(cell, velocity))
    }
}

impl<'a> Strided<'a> {
    #[inline(always)]
    fn cells(self) -> &'a [Cell] {
        &self.gait.0.space.cells
    }

    /// The cell whose members are blended for a velocity in cell `number`, and their weights.
    #[inline(always)]
    fn blend(self, number: usize, velocity: DVec2) -> (&'a Cell, [f64; 3]) {
        let (number, velocity) = match self.stride == 1.0 {
            true => (number, velocity),
            false => self.gait.0.space.strided(number, velocity, self.stride),
        };
        (&self.cells()[number], self.cells()[number].weights(velocity))
    }

    /// In cycles a second.
    #[inline(always)]
    fn rate(self, cell: &Cell, velocity: DVec2) -> f64 {
        let rate = match self.stride == 1.0 {
            true => cell.rate.at(velocity),
            false => self.gait.0.space.strided_rate(cell, velocity, self.stride).0.at(velocity),
        };
        if rate > 0.0 { rate } else { 0.0 }
    }

    /// What fraction of the way from one velocity to another the rate stays linear, and the heaviest
    /// member stays so.
    #[inline(never)]
    fn fraction_within(self, cell: &Cell, [from, to]: [DVec2; 2], margin: f64) -> f64 {
        let (space, heaviest) = (&self.gait.0.space, cell.contributions[cell.heaviest(from)]);
        let leads = cell.contributions.map(|other| heaviest.add_scaled(&other, -1.0));
        let slack = (self.stride != 1.0).then(|| space.strided_rate(cell, from, self.stride).1);
        let exit = |bound: Plane| {
            let margin = margin * bound.gradient.length();
            let [first, last] = [from, to].map(|it| bound.at(it));
            // Rounding can put a start just outside, and it must still make some way.
            if last < -2.0 * margin && last < first {
                (first.max(0.0) + margin) / (first - last)
            } else {
                1.0
            }
        };
        space
            .bounds(cell)
            .into_iter()
            .chain(leads)
            .chain(slack.into_iter().flatten())
            .map(exit)
            .fold(1.0, f64::min)
    }
}

impl GaitState {
    #[inline(always)]
    fn cell(&self, gait: &Gait) -> usize {
        if self.cell == UNKNOWN_CELL {
            gait.0.space.find(self.velocity.now())
        } else {
            self.cell.into()
        }
    }

    /// The cell that is cached, if that and the source of markers also hold at another velocity.
    #[inline(always)]
    fn cached_cell_at<'a>(&self, gait: &'a Gait, velocity: DVec2) -> Option<&'a Cell> {
        let space = &gait.0.space;
        let cell = space.cells.get(usize::from(self.cell)).filter(|_| self.cell != UNKNOWN_CELL)?;
        if velocity.y == 0.0 && cell.has_pace(velocity.x, self.source) {
            return Some(cell);
        }
        let has_source = cell.members[cell.heaviest(velocity)].source == self.source;
        (space.is_well_inside(cell, velocity, OVERSHOOT * cell.members[1].pace) & has_source)
            .then_some(cell)
    }

    /// The mean rate of a step that needs no substeps, by which it also moves its ramp on. This is the
    /// fast path, and moves as [`take_substep`](Self::take_substep) would.
    #[inline(always)]
    fn simple_rate(&mut self, gait: Strided<'_>, seconds: f64) -> Option<f64> {
        let start = self.velocity;
        if start.remaining == 0.0 && self.cell != UNKNOWN_CELL {
            return Some(gait.rate(&gait.cells()[usize::from(self.cell)], start.now()));
        }
        if !(0.0 < seconds && seconds < start.remaining && gait.stride == 1.0) {
            return None;
        }
        let end = start.after(seconds);
        let cell = self.cached_cell_at(gait.gait, end.now()).filter(|it| !it.has_a_split_source)?;
        self.velocity = end;
        Some((gait.rate(cell, start.now()) + gait.rate(cell, end.now())) / 2.0)
    }

    #[inline(always)]
    fn travel(&mut self, travelled: f64) -> Span {
        let (from, unmoved) = (self.phase, self.unmoved);
        self.phase = LoopMode::Loop.confine(from + travelled, 1.0);
        self.unmoved &= travelled == 0.0;
        Span { from, to: self.phase, travelled, cycle: 1.0, mode: LoopMode::Loop, unmoved }
    }

    /// Runs for `seconds`, or until the ramp ends or the cell or the source of markers changes.
    #[inline(always)]
    fn take_substep<'a>(&mut self, gait: Strided<'a>, mut seconds: f64) -> Substep<'a> {
        let (shared, number, start) = (&*gait.gait.0, self.cell(gait.gait), self.velocity);
        let (cell, from) = (&gait.cells()[number], start.now());
        let heaviest = cell.heaviest(from);
        let (mut velocity, mut stays) = (start, true);
        if start.remaining > 0.0 && seconds > 0.0 {
            seconds = if seconds < start.remaining { seconds } else { start.remaining };
            velocity = start.after(seconds);
            let to = velocity.now();
            let margin = OVERSHOOT * ((from.abs() + to.abs()).element_sum() + cell.members[1].pace);
            stays = shared.space.is_well_inside(cell, to, margin) && cell.heaviest(to) == heaviest;
            if !stays || gait.stride != 1.0 {
                let fraction = gait.fraction_within(cell, [from, to], margin);
                // A ramp of years cannot count so short a time.
                seconds = (seconds * fraction)
                    .max((start.remaining * 1e-15).max(f64::MIN_POSITIVE))
                    .min(seconds);
                velocity = start.after(seconds);
            }
        }
        let mut rates = [gait.rate(cell, from), gait.rate(cell, velocity.now())];
        let mut travelled = seconds * ((rates[0] + rates[1]) / 2.0) * self.speed;

        let (mut source, wanted) = (self.source, cell.members[heaviest].source);
        if source != wanted {
            let switches = &shared.marker_switches;
            let wait = if self.unmoved { 0.0 } else { switches.wait(self.phase, travelled > 0.0) };
            if wait == 0.0 {
                source = wanted;
                self.source = wanted;
            } else if wait.abs() <= travelled.abs() {
                seconds *= time_fraction(wait / travelled, rates);
                velocity = if start.remaining > 0.0 { start.after(seconds) } else { start };
                rates[1] = gait.rate(cell, velocity.now());
                travelled = wait;
                self.source = wanted;
                stays = false;
            }
        }

        let is_settled = stays && self.source == wanted;
        self.cell = u8::try_from(number).ok().filter(|_| is_settled).unwrap_or(UNKNOWN_CELL);
        self.velocity = velocity;
        let span = self.travel(travelled);
        let source = &shared.members.sources[usize::from(source)];
        Substep { span, clip: source.clip, markers: &source.markers, seconds, rates }
    }
}

/// How far a blend goes in a cycle, if all its clips go straight at a steady speed.
#[inline(always)]
fn steady_shift((cell, weights): (&Cell, [f64; 3])) -> Option<DVec2> {
    let [a, b, c] = &cell.members;
    Some(a.steady_shift? * weights[0] + b.steady_shift? * weights[1] + c.steady_shift? * weights[2])
}

/// The root motion of a substep, blended for its mean velocity. The clips share a phase, so their
/// mean path is itself a loop, and has the same closed form.
#[inline(always)]
fn travel_over(span: &Span, (cell, weights): (&Cell, [f64; 3]), character: &Baked) -> Planar {
    if let Some(shift) = steady_shift((cell, weights)) {
        return Planar::shift(shift * span.travelled);
    }
    let moving = || {
        let members = cell.members.iter().zip(weights).filter(|it| it.1 > 0.0);
        members.filter_map(|(member, weight)| {
            Some((character.clip(member.clip).motion.as_ref()?, member.duration, weight))
        })
    };
    let path = |phase: f64| {
        moving().fold(Planar::IDENTITY, |mean, (motion, duration, weight)| {
            mean.add_scaled(motion.at(phase * duration), weight)
        })
    };
    let pivot = moving().next_back().map(|(motion, ..)| motion.pivot);
    span.travel(|| path(1.0), path).about(pivot.unwrap_or_default())
}

impl GaitClock {
    pub(in crate::playback) fn to_record(self, gaits: &Table<Gait>) -> record::Clock {
        let gait = &gaits[self.gait];
        let [now, before] = [self.now, self.before].map(|state| {
            let GaitState { phase, speed, velocity, source, unmoved: is_unmoved, cell: _ } = state;
            let Ramp { pace, target_pace: target, remaining, .. } = velocity;
            let source = gait.0.members.sources[usize::from(source)].clip;
            record::GaitMoment { phase, speed, pace, target, remaining, source, is_unmoved }
        });
        let clock = record::GaitClock { clips: gait.given_clips().into(), now, before };
        let left =
            [self.now, self.before].map(|it| [it.velocity.target_left, it.velocity.left_slope]);
        match (record::Stepping { left, stride: self.stride }) {
            record::Stepping::FORWARDS => record::Clock::Gait(clock),
            stepping => record::Clock::SteppingGait(clock, stepping),
        }
    }

    /// Adds the gait to `gaits` if it is new.
    pub(in crate::playback) fn from_record(
        record: &record::GaitClock,
        &record::Stepping { left: [left_now, left_before], stride }: &record::Stepping,
        character: &Character,
        gaits: &mut Table<Gait>,
    ) -> Result<Self> {
        check_stride(stride.into())?;
        let mut key = SmallVec::<[u32; 16]>::from_slice(&fingerprint_key(character.fingerprint()));
        key.extend_from_slice(&record.clips);
        let gait = match gaits.find(&key) {
            Some(index) => index,
            None => {
                let clips = record.clips.iter().map(|&clip| character.0.clip_id(clip));
                Gait::new(character, clips)?.intern(gaits)
            }
        };
        let now = GaitState::from_record(record.now, left_now, &gaits[gait])?;
        let before = GaitState::from_record(record.before, left_before, &gaits[gait])?;
        Ok(Self { now, before, gait, stride })
    }
}

impl GaitState {
    fn from_record(record: record::GaitMoment, left: [f32; 2], gait: &Gait) -> Result<Self> {
        let record::GaitMoment { phase, speed, pace, target, remaining, source, .. } = record;
        check_range("phase", phase, 0.0, 1.0_f64.next_down())?;
        check_speed(speed)?;
        check_duration("time to change pace", remaining)?;
        let [target_left, left_slope] = left;
        let velocity = Ramp { pace, target_pace: target, remaining, target_left, left_slope };
        // A velocity's parts can be longer than any of its coordinates, and a ramp's can round.
        for part in [velocity.now(), velocity.target()].into_iter().flat_map(<[f64; 2]>::from) {
            check_range("velocity", part, -2.0 * MAX_SPEED, 2.0 * MAX_SPEED)?;
        }
        let found = gait.0.members.sources.iter().position(|it| it.clip == source);
        let source = found.ok_or_else(|| error!(Malformed, "a gait lacks clip {source}"))? as u16;
        Ok(Self { phase, speed, velocity, source, cell: UNKNOWN_CELL, unmoved: record.is_unmoved })
    }
}
