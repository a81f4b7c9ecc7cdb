//! A phase in a gait, and the pace that drives it.

use glam::DVec2;
use smallvec::SmallVec;

use super::{BlendInterval, Gait, GaitBlend, GaitClip, IntervalHint};
use crate::character::Baked;
use crate::playback::span::{LoopMode, SLICE, Span, Substep, slices, time_fraction};
use crate::playback::{
    ClipSample, MAX_SPEED, check_duration, check_pace, check_range, check_speed,
};
use crate::support::error::error;
use crate::support::math::Planar;
use crate::support::store::{Index, Table, fingerprint_key};
use crate::support::wire::crowd as record;
use crate::{Character, Result};

/// Remembers its state before the last step. Events and root motion are computed on demand, by
/// replaying that step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GaitClock {
    now: GaitState,
    before: GaitState,
}

#[derive(Clone, Copy, Debug)]
struct GaitState {
    phase: f64,
    speed: f64,
    pace: Pace,
    /// In the crowd's table.
    gait: Index,
    /// The member whose markers fire.
    source: u16,
    /// The clock has not moved since it was started or sought.
    unmoved: bool,
    hint: IntervalHint,
}

/// A pace that ramps linearly to a target.
#[derive(Clone, Copy, Debug)]
struct Pace {
    now: f64,
    target: f64,
    /// The seconds until it reaches the target.
    remaining: f64,
}

impl GaitClock {
    pub(in crate::playback) fn new(gait: Index, pace: f64, speed: f64) -> Self {
        let pace = Pace { now: pace, target: pace, remaining: 0.0 };
        let hint = IntervalHint::default();
        let now = GaitState { phase: 0.0, speed, pace, gait, source: 0, unmoved: true, hint };
        Self { now, before: GaitState { speed: 0.0, ..now } }
    }

    #[inline(always)]
    pub fn gait(&self) -> Index {
        self.now.gait
    }

    pub fn set_gait(&mut self, gait: Index) {
        self.now.gait = gait;
        self.before.gait = gait;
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

    /// The current pace and the target.
    pub(in crate::playback) fn paces(&self) -> [f64; 2] {
        [self.now.pace.now, self.now.pace.target]
    }

    pub(in crate::playback) fn speed(&self) -> f64 {
        self.now.speed
    }

    pub(in crate::playback) fn set_speed(&mut self, speed: f64) {
        self.now.speed = speed;
    }

    #[inline(always)]
    pub fn set_pace(&mut self, target: f64, seconds: f64) {
        let now = if seconds > 0.0 { self.now.pace.now } else { target };
        self.now.pace = Pace { now, target, remaining: seconds };
    }

    /// Runs for `seconds`, and returns whether it may have passed an event.
    #[inline(always)]
    pub(in crate::playback) fn run(&mut self, gait: &Gait, seconds: f64) -> bool {
        self.before = self.now;
        if let Some(eventful) = self.now.take_steady_step(gait, seconds) {
            return eventful;
        }
        let (mut left, mut eventful) = (seconds, false);
        while left != 0.0 {
            let substep = self.now.take_substep(gait, left);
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
        let (mut state, mut left) = (self.before, seconds);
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
        let GaitState { pace, speed, hint, .. } = self.before;
        match steady_shift(gait.blend(pace.now, hint)).filter(|_| pace.remaining == 0.0) {
            Some(shift) => {
                let rate = gait.interval_from(pace.now, hint).rate(pace.now);
                Planar::shift(shift * (seconds * rate * speed))
            }
            None => self.travel_in_substeps(character, gait, seconds),
        }
    }

    #[inline(never)]
    fn travel_in_substeps(&self, character: &Baked, gait: &Gait, seconds: f64) -> Planar {
        // A substep weights the clips at its mean pace, so a long ramp is taken in slices.
        let ramp = self.before.pace.remaining.min(seconds);
        let played = ramp * self.before.speed.abs().max(1.0);
        let slice = if played > SLICE { ramp / slices(played / SLICE) as f64 } else { ramp };
        let (mut state, mut left, mut total) = (self.before, seconds, Planar::IDENTITY);
        while left != 0.0 {
            let easing = left > 0.0 && state.pace.remaining > 0.0 && slice > 0.0;
            let first_pace = state.pace.now;
            let substep = state.take_substep(gait, if easing { slice.min(left) } else { left });
            let mean_pace = (first_pace + state.pace.now) / 2.0;
            total =
                total * travel_over(&substep.span, gait.blend(mean_pace, state.hint), character);
            left -= substep.seconds;
        }
        total
    }

    #[inline(always)]
    pub(in crate::playback) fn gait_blend<'a>(&self, gait: &'a Gait, weight: f64) -> GaitBlend<'a> {
        let sample = |(member, fraction): (&GaitClip, f64)| ClipSample {
            clip: member.clip,
            time: self.now.phase * member.duration,
            weight: weight * fraction,
        };
        let [slow, fast] = gait.blend(self.now.pace.now, self.now.hint);
        GaitBlend {
            samples: [sample(slow), sample(fast)],
            phase: self.now.phase,
            evenness: 4.0 * slow.1 * fast.1 * weight,
            blend_error: &slow.0.blend_error,
        }
    }
}

impl GaitState {
    /// The fast path, for a steady pace and an unchanged marker source. It moves as
    /// [`take_substep`](Self::take_substep) would, and returns whether it may have passed an event.
    #[inline(always)]
    fn take_steady_step(&mut self, gait: &Gait, seconds: f64) -> Option<bool> {
        if self.pace.remaining != 0.0 {
            return None;
        }
        let interval = gait.interval_from(self.pace.now, self.hint);
        if self.source != interval.heavier {
            return None;
        }
        self.hint = interval.hint;
        let span = self.travel(seconds * interval.rate(self.pace.now) * self.speed);
        Some(span.may_have_events(&gait.0.members[usize::from(self.source)].markers))
    }

    #[inline(always)]
    fn travel(&mut self, travelled: f64) -> Span {
        let (from, unmoved) = (self.phase, self.unmoved);
        self.phase = LoopMode::Loop.confine(from + travelled, 1.0);
        self.unmoved &= travelled == 0.0;
        Span { from, to: self.phase, travelled, cycle: 1.0, mode: LoopMode::Loop, unmoved }
    }

    /// Runs for `seconds`, or until the ramp ends or the blend interval or marker source changes.
    #[inline(always)]
    fn take_substep<'a>(&mut self, gait: &'a Gait, seconds: f64) -> Substep<'a> {
        let (interval, mut seconds, mut pace) =
            self.pace.within_one_interval(gait, self.hint, seconds);
        self.hint = interval.hint;
        let mut rates = [interval.rate(self.pace.now), interval.rate(pace.now)];
        let mut travelled = seconds * ((rates[0] + rates[1]) / 2.0) * self.speed;

        let mut source = self.source;
        if source != interval.heavier {
            let switches = &gait.0.marker_switches;
            let wait = if self.unmoved { 0.0 } else { switches.wait(self.phase, travelled > 0.0) };
            if wait == 0.0 {
                source = interval.heavier;
                self.source = interval.heavier;
            } else if wait.abs() <= travelled.abs() {
                seconds *= time_fraction(wait / travelled, rates);
                pace = self.pace.after(seconds);
                rates[1] = interval.rate(pace.now);
                travelled = wait;
                self.source = interval.heavier;
            }
        }

        self.pace = pace;
        let span = self.travel(travelled);
        let member = &gait.0.members[usize::from(source)];
        Substep { span, clip: member.clip, markers: &member.markers, seconds, rates }
    }
}

impl Pace {
    /// The pace `seconds` on. It does not change going backwards.
    #[inline(always)]
    fn after(self, seconds: f64) -> Self {
        if seconds >= self.remaining {
            return Self { now: self.target, remaining: 0.0, ..self };
        }
        if seconds <= 0.0 {
            return self;
        }
        let remaining = self.remaining - seconds;
        let now = self.target + (self.now - self.target) * (remaining / self.remaining);
        Self { now, remaining, ..self }
    }

    /// The blend interval, how much of `seconds` the pace ramps within it, and the pace then.
    #[inline(always)]
    fn within_one_interval(
        self,
        gait: &Gait,
        hint: IntervalHint,
        seconds: f64,
    ) -> (&BlendInterval, f64, Self) {
        if self.remaining == 0.0 || seconds <= 0.0 {
            return (gait.interval_from(self.now, hint), seconds, self);
        }
        let rising = self.target >= self.now;
        let interval = match rising {
            true => gait.interval_from(self.now, hint),
            false => gait.interval_to(self.now, hint),
        };
        let seconds = if seconds < self.remaining { seconds } else { self.remaining };
        let after = self.after(seconds);
        let edge = if rising { interval.high } else { interval.low };
        if (rising && after.now <= edge) || (!rising && after.now >= edge) {
            return (interval, seconds, after);
        }
        let seconds = seconds * ((edge - self.now) / (after.now - self.now)).min(1.0);
        let remaining = self.remaining - seconds;
        let now = if remaining > 0.0 { edge } else { self.target };
        (interval, seconds, Self { now, remaining, ..self })
    }
}

/// How far a blend goes in a cycle, if both its clips go straight at a steady speed.
#[inline(always)]
fn steady_shift([slow, fast]: [(&GaitClip, f64); 2]) -> Option<DVec2> {
    Some(slow.0.steady_shift? * slow.1 + fast.0.steady_shift? * fast.1)
}

/// The root motion of a substep, blended for its mean pace. The clips share a phase, so their mean
/// path is itself a loop, and has the same closed form.
#[inline(always)]
fn travel_over(span: &Span, [slow, fast]: [(&GaitClip, f64); 2], character: &Baked) -> Planar {
    if let Some(shift) = steady_shift([slow, fast]) {
        return Planar::shift(shift * span.travelled);
    }
    let moving = |(member, weight): (&GaitClip, f64)| {
        Some((character.clip(member.clip).motion.as_ref()?, member.duration, weight))
    };
    let (slow, fast) = (moving(slow), moving(fast));
    let path = |phase: f64| {
        let mut mean = Planar::IDENTITY;
        for (motion, duration, weight) in [slow, fast].into_iter().flatten() {
            mean = mean.add_scaled(motion.at(phase * duration), weight);
        }
        mean
    };
    let pivot = fast.or(slow).map(|(motion, ..)| motion.pivot);
    span.travel(|| path(1.0), path).about(pivot.unwrap_or_default())
}

impl GaitClock {
    pub(in crate::playback) fn to_record(self, gaits: &Table<Gait>) -> record::GaitClock {
        let clips = gaits[self.gait()].clips();
        let [now, before] = [self.now, self.before].map(|state| {
            let GaitState { phase, speed, pace, source, unmoved: is_unmoved, .. } = state;
            let Pace { now: pace, target, remaining } = pace;
            let source = clips[usize::from(source)];
            record::GaitMoment { phase, speed, pace, target, remaining, source, is_unmoved }
        });
        record::GaitClock { clips: clips.into(), now, before }
    }

    /// Adds the gait to `gaits` if it is new.
    pub(in crate::playback) fn from_record(
        record: &record::GaitClock,
        character: &Character,
        gaits: &mut Table<Gait>,
    ) -> Result<Self> {
        let mut key = SmallVec::<[u32; 16]>::from_slice(&fingerprint_key(character.fingerprint()));
        key.extend_from_slice(&record.clips);
        let index = match gaits.find(&key) {
            Some(index) => index,
            None => {
                let clips = record.clips.iter().map(|&clip| character.0.clip_id(clip));
                Gait::new(character, clips)?.intern(gaits)
            }
        };
        let state = |record| GaitState::from_record(record, index, &gaits[index]);
        Ok(Self { now: state(record.now)?, before: state(record.before)? })
    }
}

impl GaitState {
    fn from_record(record: record::GaitMoment, index: Index, gait: &Gait) -> Result<Self> {
        let record::GaitMoment { phase, speed, pace, target, remaining, source, .. } = record;
        check_range("phase", phase, 0.0, 1.0_f64.next_down())?;
        check_speed(speed)?;
        // During a ramp, a pace can round to more than either end.
        check_range("pace", pace, 0.0, 2.0 * MAX_SPEED)?;
        check_pace(target)?;
        check_duration("time to change pace", remaining)?;
        let member = gait.clips().iter().position(|&clip| clip == source);
        let source = member.ok_or_else(|| error!(Malformed, "a gait lacks clip {source}"))? as u16;
        let pace = Pace { now: pace, target, remaining };
        let hint = IntervalHint::default();
        Ok(Self { phase, speed, pace, gait: index, source, unmoved: record.is_unmoved, hint })
    }
}
