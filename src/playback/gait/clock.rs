//! A phase in a gait, and the pace that drives it.

use super::{Band, Gait, Guess, Member, Stride};
use crate::character::Baked;
use crate::playback::span::{Leg, LoopMode, Span, share_of_time};
use crate::playback::{Tap, travel};
use crate::support::math::Planar;
use crate::support::store::Index;

/// It remembers how it stood before its last step. Events and root motion are worked out by taking
/// that step again, when they are asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GaitClock {
    pub(super) now: Moment,
    pub(super) before: Moment,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub(super) phase: f64,
    pub(super) speed: f64,
    pub(super) pace: Pace,
    /// In the crowd's table.
    pub(super) gait: Index,
    /// The member whose markers fire.
    pub(super) firing: u16,
    /// It has not moved since it was set.
    pub(super) fresh: bool,
    pub(super) guess: Guess,
}

/// A pace on its way in a straight line to the one asked for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    pub(super) now: f64,
    pub(super) goal: f64,
    /// The seconds until it is there.
    pub(super) remaining: f64,
}

impl GaitClock {
    pub(in crate::playback) fn new(gait: Index, pace: f64, speed: f64) -> Self {
        let pace = Pace { now: pace, goal: pace, remaining: 0.0 };
        let now = Moment {
            phase: 0.0,
            speed,
            pace,
            gait,
            firing: 0,
            fresh: true,
            guess: Guess::default(),
        };
        Self { now, before: Moment { speed: 0.0, ..now } }
    }

    #[inline(always)]
    pub fn gait(&self) -> Index {
        self.now.gait
    }

    /// Jumps, and crosses nothing on the way.
    pub(in crate::playback) fn seek(&mut self, phase: f64) {
        self.now.phase = LoopMode::Loop.confine(phase, 1.0);
        self.now.fresh = true;
        self.before.speed = 0.0;
    }

    pub(in crate::playback) fn phase(&self) -> f64 {
        self.now.phase
    }

    /// Its pace now, and the one that it is on its way to.
    pub(in crate::playback) fn paces(&self) -> [f64; 2] {
        [self.now.pace.now, self.now.pace.goal]
    }

    pub(in crate::playback) fn speed(&self) -> f64 {
        self.now.speed
    }

    pub(in crate::playback) fn set_speed(&mut self, speed: f64) {
        self.now.speed = speed;
    }

    #[inline(always)]
    pub fn set_pace(&mut self, goal: f64, seconds: f64) {
        let now = if seconds > 0.0 { self.now.pace.now } else { goal };
        self.now.pace = Pace { now, goal, remaining: seconds };
    }

    /// Runs for `seconds`, and says whether it may have met an event.
    #[inline(always)]
    pub(in crate::playback) fn run(&mut self, gait: &Gait, seconds: f64) -> bool {
        self.before = self.now;
        if let Some(eventful) = self.now.cruise(gait, seconds) {
            return eventful;
        }
        let (mut left, mut eventful) = (seconds, false);
        while left != 0.0 {
            let leg = self.now.take_leg(gait, left);
            eventful |= leg.span.may_have_events(leg.markers);
            left -= leg.seconds;
        }
        eventful
    }

    /// The legs of the last step, which took `seconds`, each with the time at which it starts.
    pub(in crate::playback) fn last_legs<'a>(
        &self,
        gait: &'a Gait,
        seconds: f64,
    ) -> impl Iterator<Item = (f64, Leg<'a>)> + use<'a> {
        let (mut moment, mut left) = (self.before, seconds);
        std::iter::from_fn(move || {
            let (start, leg) =
                (seconds - left, (left != 0.0).then(|| moment.take_leg(gait, left))?);
            left -= leg.seconds;
            Some((start, leg))
        })
    }

    /// The root motion of the last step, which took `seconds`.
    #[inline]
    pub(in crate::playback) fn last_travel(
        &self,
        character: &Baked,
        gait: &Gait,
        seconds: f64,
    ) -> Planar {
        // A leg takes the clips' weights at its mean pace, so a long ramp goes a slice at a time.
        let ramp = self.before.pace.remaining.min(seconds);
        let played = ramp * self.before.speed.abs().max(1.0);
        let slice = if played > travel::SLICE {
            ramp / travel::slices(played / travel::SLICE) as f64
        } else {
            ramp
        };
        let (mut moment, mut left, mut total) = (self.before, seconds, Planar::IDENTITY);
        while left != 0.0 {
            let easing = left > 0.0 && moment.pace.remaining > 0.0 && slice > 0.0;
            let first_pace = moment.pace.now;
            let leg = moment.take_leg(gait, if easing { slice.min(left) } else { left });
            let mean_pace = (first_pace + moment.pace.now) / 2.0;
            total = total * travel_over(&leg.span, gait.blend(mean_pace, moment.guess), character);
            left -= leg.seconds;
        }
        total
    }

    #[inline(always)]
    pub(in crate::playback) fn stride<'a>(&self, gait: &'a Gait, weight: f64) -> Stride<'a> {
        let tap = |(member, share): (&Member, f64)| Tap {
            clip: member.clip,
            time: self.now.phase * member.duration,
            weight: weight * share,
        };
        let [slow, fast] = gait.blend(self.now.pace.now, self.now.guess);
        Stride {
            taps: [tap(slow), tap(fast)],
            phase: self.now.phase,
            evenness: 4.0 * slow.1 * fast.1 * weight,
            sag: &slow.0.sag,
        }
    }
}

impl Moment {
    /// A whole step, if the pace is steady and the same clip goes on firing, as for most of a crowd.
    /// It gives what [`take_leg`](Self::take_leg) would, and says whether it may have met an event.
    #[inline(always)]
    fn cruise(&mut self, gait: &Gait, seconds: f64) -> Option<bool> {
        if self.pace.remaining != 0.0 {
            return None;
        }
        let band = gait.band_from(self.pace.now, self.guess);
        if self.firing != band.heavier {
            return None;
        }
        self.guess = band.guess;
        let span = self.travel(seconds * band.rate(self.pace.now) * self.speed);
        Some(span.may_have_events(&gait.0.members[usize::from(self.firing)].markers))
    }

    /// Moves the phase on by so many cycles.
    #[inline(always)]
    fn travel(&mut self, travelled: f64) -> Span {
        let (from, fresh) = (self.phase, self.fresh);
        self.phase = LoopMode::Loop.confine(from + travelled, 1.0);
        self.fresh &= travelled == 0.0;
        Span { from, to: self.phase, travelled, cycle: 1.0, mode: LoopMode::Loop, fresh }
    }

    /// Runs for `seconds`, or only until the ramp ends, the band changes or another clip is to fire.
    #[inline(always)]
    fn take_leg<'a>(&mut self, gait: &'a Gait, seconds: f64) -> Leg<'a> {
        let (band, mut seconds, mut pace) = self.pace.within_one_band(gait, self.guess, seconds);
        self.guess = band.guess;
        let mut rates = [band.rate(self.pace.now), band.rate(pace.now)];
        let mut travelled = seconds * ((rates[0] + rates[1]) / 2.0) * self.speed;

        let mut firing = self.firing;
        if firing != band.heavier {
            let wait =
                if self.fresh { 0.0 } else { gait.0.handovers.wait(self.phase, travelled > 0.0) };
            if wait == 0.0 {
                firing = band.heavier;
                self.firing = band.heavier;
            } else if wait.abs() <= travelled.abs() {
                seconds *= share_of_time(wait / travelled, rates);
                pace = self.pace.after(seconds);
                rates[1] = band.rate(pace.now);
                travelled = wait;
                self.firing = band.heavier;
            }
        }

        self.pace = pace;
        let span = self.travel(travelled);
        let member = &gait.0.members[usize::from(firing)];
        Leg { span, clip: member.clip, markers: &member.markers, seconds, rates }
    }
}

impl Pace {
    /// The pace `seconds` on. It does not change going backwards.
    #[inline(always)]
    fn after(self, seconds: f64) -> Self {
        if seconds >= self.remaining {
            return Self { now: self.goal, remaining: 0.0, ..self };
        }
        if seconds <= 0.0 {
            return self;
        }
        let remaining = self.remaining - seconds;
        let now = self.goal + (self.now - self.goal) * (remaining / self.remaining);
        Self { now, remaining, ..self }
    }

    /// Its band, for how much of `seconds` it changes evenly within that, and the pace then.
    #[inline(always)]
    fn within_one_band(self, gait: &Gait, guess: Guess, seconds: f64) -> (&Band, f64, Self) {
        if self.remaining == 0.0 || seconds <= 0.0 {
            return (gait.band_from(self.now, guess), seconds, self);
        }
        let rising = self.goal >= self.now;
        let band =
            if rising { gait.band_from(self.now, guess) } else { gait.band_to(self.now, guess) };
        let seconds = if seconds < self.remaining { seconds } else { self.remaining };
        let after = self.after(seconds);
        let edge = if rising { band.high } else { band.low };
        if (rising && after.now <= edge) || (!rising && after.now >= edge) {
            return (band, seconds, after);
        }
        let seconds = seconds * ((edge - self.now) / (after.now - self.now)).min(1.0);
        let remaining = self.remaining - seconds;
        let now = if remaining > 0.0 { edge } else { self.goal };
        (band, seconds, Self { now, remaining, ..self })
    }
}

/// The root motion of a leg, blended for its mean pace. The clips share a phase, so their mean path is one
/// loop, as exact as any other.
#[inline(always)]
fn travel_over(span: &Span, [slow, fast]: [(&Member, f64); 2], character: &Baked) -> Planar {
    if let (Some(slow_shift), Some(fast_shift)) = (slow.0.steady_shift, fast.0.steady_shift) {
        let shift = (slow_shift * slow.1 + fast_shift * fast.1) * span.travelled;
        return Planar::shift(shift);
    }
    let moving = |(member, weight): (&Member, f64)| {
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
