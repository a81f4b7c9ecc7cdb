//! The root motion of several tracks at once.
//!
//! One clock's root motion has a closed form, and so has a steady blend that goes straight. While
//! weights change, or a blend turns, there is none, and a long step is taken in slices.

use arrayvec::ArrayVec;

use super::mixer::{MAX_TRACKS, left_after};
use super::span::{SLICE, slices};
use super::{Clock, MAX_SAMPLES, Mixer, PlaybackContext};
use crate::character::Motion;
use crate::support::math::Planar;

/// The most weight that changes hands in one slice.
const WEIGHT_PER_SLICE: f64 = 0.25;
/// In one step, each clip can end, and so can two fades.
const MAX_CHANGES: usize = MAX_TRACKS + 2;

impl Mixer {
    pub fn travel(&self, context: PlaybackContext<'_>, seconds: f64) -> Planar {
        if !self.tracks.iter().any(|track| motions(context, &track.clock).next().is_some()) {
            return Planar::IDENTITY;
        }
        if self.until_change(seconds) == seconds && self.slices(context, seconds) == 1 {
            return self.mean_travel(context, seconds);
        }
        let (mut mixer, mut left, mut total) = (self.clone(), seconds, Planar::IDENTITY);
        let mut changes = 0;
        while left != 0.0 {
            // Rounding can keep a change just out of reach, so their number is limited.
            let interval = if changes < MAX_CHANGES { mixer.until_change(left) } else { left };
            changes += 1;
            let count = mixer.slices(context, interval);
            let slice = interval / count as f64;
            for _ in 0..count {
                total = total * mixer.mean_travel(context, slice);
                mixer.advance(context, slice);
            }
            left -= interval;
        }
        total
    }

    fn fades_over(&self, seconds: f64) -> bool {
        self.fading > 0.0 && seconds > 0.0
    }

    /// How much of `seconds` passes before the fade ends, or a clip that is fading does.
    fn until_change(&self, seconds: f64) -> f64 {
        if !self.fades_over(seconds) {
            return seconds;
        }
        let clip_ends = self.weighted(1.0).filter_map(|(track, _)| match &track.clock {
            Clock::Clip(clock, _) => clock.seconds_left(),
            Clock::Gait(_) => None,
        });
        clip_ends.fold(seconds.min(self.fading), f64::min)
    }

    fn slices(&self, context: PlaybackContext<'_>, seconds: f64) -> usize {
        let speeds = self.weighted(1.0).map(|(track, _)| track.clock.speed().abs());
        let for_time = seconds.abs() * speeds.fold(1.0, f64::max) / SLICE;
        if self.fades_over(seconds) {
            let weight_moved = (1.0 - self.current_weight(1.0)) * (seconds / self.fading);
            return slices(for_time.max(weight_moved / WEIGHT_PER_SLICE));
        }
        let mut blended = self.weighted(1.0).filter(|&(_, weight)| 0.0 < weight && weight < 1.0);
        let turns = |clock| motions(context, clock).any(Motion::turns);
        let is_sliced = for_time > 1.0 && blended.any(|(track, _)| turns(&track.clock));
        if is_sliced { slices(for_time) } else { 1 }
    }

    /// The tracks' moves over the next `seconds`, mixed by their weights half way.
    fn mean_travel(&self, context: PlaybackContext<'_>, seconds: f64) -> Planar {
        let mut moves = ArrayVec::<_, MAX_SAMPLES>::new();
        for (track, weight) in self.weighted(left_after(self.fading, seconds / 2.0)) {
            if weight > 0.0 {
                let clock = track.clock.after(context, seconds);
                moves.push((clock.last_travel(context, seconds), weight));
            }
        }
        Planar::mean(&moves)
    }
}

fn motions<'a>(context: PlaybackContext<'a>, clock: &'a Clock) -> impl Iterator<Item = &'a Motion> {
    let clips = clock.reachable_clips(context.gaits).iter();
    clips.filter_map(move |&clip| context.character.clip(clip).motion.as_ref())
}
