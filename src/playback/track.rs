//! One clock, and the clip or gait that it runs through.

use super::Sample;
use super::clock::{Clock, Mode};
use super::gait::{Gait, Pace, Stride};
use crate::bake::Baked;
use crate::math::Planar;

/// A clock in a clip: all the playback state that a plain instance has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Playhead {
    pub clock: Clock,
    pub clip: u32,
}

impl Playhead {
    pub fn at_rest(character: &Baked) -> Self {
        Self { clock: Clock::new(0.0, Mode::Once, 0.0), clip: character.rest_clip() }
    }

    #[inline]
    pub fn after(mut self, seconds: f64) -> Self {
        self.clock.run(seconds, 1.0);
        self
    }

    /// Runs through a gait for `seconds`. Gives the pace after them, and the stride over them.
    #[inline]
    fn stride_on(&mut self, gait: &Gait, pace: Pace, seconds: f64) -> (Pace, Stride) {
        let (pace, mean) = pace.after(seconds);
        let stride = gait.stride(mean);
        self.clip = gait.firing_clip(self.clip, &stride, self.clock.position);
        self.clock.run(seconds, stride.cycles_per_second);
        (pace, stride)
    }

    /// The sample `seconds` from now, at full weight.
    #[inline]
    pub fn sample_ahead(&self, seconds: f64) -> Sample {
        if seconds == 0.0 { self.sample(1.0) } else { self.after(seconds).sample(1.0) }
    }

    #[inline]
    pub fn sample(&self, weight: f64) -> Sample {
        Sample { clip: self.clip, time: self.clock.time_at(self.clock.position), weight }
    }

    /// The root motion of the last step.
    #[inline]
    pub fn travel(&self, character: &Baked) -> Planar {
        let Some(motion) = &character.clip(self.clip).motion else { return Planar::IDENTITY };
        travel(&self.clock, motion.lap(), |time| motion.at(time)).about(motion.pivot)
    }
}

/// The move along a path over `clock`'s last step: `M(from)⁻¹ · lapⁿ · M(to)`.
#[inline]
fn travel(clock: &Clock, lap: Planar, path: impl Fn(f64) -> Planar) -> Planar {
    let (from, to) = (path(clock.time_at(clock.from)), path(clock.time_at(clock.position)));
    // In ping-pong, coming back undoes going there.
    let wraps = if clock.mode == Mode::PingPong { 0.0 } else { clock.wraps() };
    from.until(if wraps == 0.0 { to } else { lap.repeated(wraps) * to })
}

#[derive(Clone, Debug)]
pub(crate) struct Track {
    /// For a gait, the clock counts cycles, and the clip is the one whose markers fire.
    pub head: Playhead,
    pub(super) gait: Option<(Gait, Pace)>,
}

/// A track at some moment. It borrows the gait, so looking ahead touches no reference count.
#[derive(Clone, Copy)]
pub(super) struct Moment<'a> {
    head: Playhead,
    gait: Option<(&'a Gait, Pace)>,
    /// The gait's stride over the step that led here.
    stride: Option<Stride>,
}

impl From<Playhead> for Track {
    fn from(head: Playhead) -> Self {
        Self { head, gait: None }
    }
}

impl Track {
    /// How many clips it samples at once.
    pub(super) fn clips(&self) -> usize {
        if self.gait.is_some() { 2 } else { 1 }
    }

    pub fn has_gait(&self) -> bool {
        self.gait.is_some()
    }

    pub fn set_pace(&mut self, goal: f64, seconds: f64) {
        if let Some((_, pace)) = &mut self.gait {
            *pace = pace.towards(goal, seconds);
        }
    }

    #[inline]
    pub(super) fn now(&self) -> Moment<'_> {
        let gait = self.gait.as_ref().map(|(gait, pace)| (gait, *pace));
        Moment { head: self.head, gait, stride: None }
    }

    #[inline]
    pub(super) fn advance(&mut self, seconds: f64) {
        let Some((gait, pace)) = &mut self.gait else { return self.head.clock.run(seconds, 1.0) };
        (*pace, _) = self.head.stride_on(gait, *pace, seconds);
    }
}

impl Moment<'_> {
    #[inline]
    pub fn after(mut self, seconds: f64) -> Self {
        match &mut self.gait {
            None => self.head.clock.run(seconds, 1.0),
            Some((gait, pace)) => {
                let (after, stride) = self.head.stride_on(gait, *pace, seconds);
                (*pace, self.stride) = (after, Some(stride));
            }
        }
        self
    }

    /// The root motion of the step that led here.
    pub fn travel(&self, character: &Baked) -> Planar {
        let Some(stride) = self.stride else { return self.head.travel(character) };
        // The clips share a phase, so their mean path is one loop, as exact as any other.
        let moving = stride.clips.iter().filter_map(|&(clip, weight)| {
            let clip = character.clip(clip);
            Some((clip.motion.as_ref()?, clip.duration, weight))
        });
        let path = |phase: f64| {
            moving.clone().fold(Planar::IDENTITY, |sum, (motion, duration, weight)| {
                sum.add_scaled(motion.at(phase * duration), weight)
            })
        };
        let pivot = moving.clone().next_back().map(|(motion, ..)| motion.pivot);
        travel(&self.head.clock, path(1.0), path).about(pivot.unwrap_or_default())
    }

    #[inline]
    pub fn samples(&self, character: &Baked, weight: f64, mut each: impl FnMut(Sample)) {
        let Some((gait, pace)) = self.gait else { return each(self.head.sample(weight)) };
        for (clip, share) in gait.stride(pace.now()).clips {
            let time = self.head.clock.position * character.clip(clip).duration;
            each(Sample { clip, time, weight: weight * share });
        }
    }
}
