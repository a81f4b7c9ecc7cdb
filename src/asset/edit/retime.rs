//! Starting a loop somewhere else, and stretching its parts.

use std::ops::Range;

use crate::character::{KeySide, Motion};
use crate::{Armature, Clip, Result};

/// A map from a loop's new phases to its old ones, which is linear between its knots.
#[derive(Clone, Debug)]
pub(super) struct Warp {
    /// New phase, then old. Both rise, and the last knot is the first one a cycle on.
    knots: Vec<[f64; 2]>,
}

impl Warp {
    /// The loop starts at this old phase.
    pub fn shift(phase: f64) -> Self {
        Self { knots: vec![[0.0, phase], [1.0, phase + 1.0]] }
    }

    /// The map through pairs of new and old phases, if they come in the same order round the cycle.
    pub fn through(mut knots: Vec<[f64; 2]>) -> Option<Self> {
        knots.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let [first_new, first_old] = *knots.first()?;
        for [_, old] in &mut knots {
            *old = first_old + (*old - first_old).rem_euclid(1.0);
        }
        knots.push([first_new + 1.0, first_old + 1.0]);
        knots
            .windows(2)
            .all(|it| it[0][0] < it[1][0] && it[0][1] < it[1][1])
            .then_some(Self { knots })
    }

    /// The most that a part of the loop is sped up or slowed down, as a factor of at least 1.
    pub fn max_stretch(&self) -> f64 {
        let rates = self.knots.windows(2).map(|it| (it[1][1] - it[0][1]) / (it[1][0] - it[0][0]));
        rates.map(|rate| rate.max(rate.recip())).fold(1.0, f64::max)
    }

    /// The old phase, with its whole cycles.
    pub fn old(&self, new: f64) -> f64 {
        self.follow(new, 0, 1)
    }

    /// The new phase, within one cycle.
    fn new_phase(&self, old: f64) -> f64 {
        let phase = self.follow(old, 1, 0).rem_euclid(1.0);
        if (1e-9..1.0 - 1e-9).contains(&phase) { phase } else { 0.0 }
    }

    fn follow(&self, phase: f64, from: usize, to: usize) -> f64 {
        let cycles = libm::floor(phase - self.knots[0][from]);
        let phase = phase - cycles;
        let next =
            self.knots.partition_point(|knot| knot[from] <= phase).clamp(1, self.knots.len() - 1);
        let (a, b) = (self.knots[next - 1], self.knots[next]);
        cycles + a[to] + (b[to] - a[to]) * (phase - a[from]) / (b[from] - a[from])
    }
}

impl Armature {
    /// The loop with its curves, markers, contacts, displays and root motion moved by `warp`. The
    /// clip's duration must be above 0, and does not change.
    pub(super) fn retimed(&self, clip: &Clip, warp: &Warp) -> Result<Clip> {
        let duration = clip.duration;
        let new_time = |old: f64| warp.new_phase(old / duration) * duration;
        let old_time = |new: f64| warp.old(new / duration).rem_euclid(1.0) * duration;
        let breaks = |old_times: Vec<f64>| {
            let knots = warp.knots.iter().map(|knot| knot[1] * duration);
            let moved = old_times.into_iter().chain(knots).map(new_time);
            let mut times = Vec::from_iter(moved.chain([0.0, duration]));
            times.sort_by(f64::total_cmp);
            times.dedup_by(|later, earlier| *later - *earlier < duration * 1e-10);
            times
        };

        let mut retimed = clip.clone();
        let fit = self.fits(clip);
        for (&bone, track) in clip.tracks.iter().filter(|(_, track)| track.moves()) {
            // The last key is the first, to the bit.
            let exact =
                |time: f64, side| clip.sample(&self.bones, bone, old_time(time % duration), side);
            retimed.tracks.insert(bone, fit(bone).track(&breaks(clip.key_times([track])), exact)?);
        }
        retimed.floats = clip.edited_floats(|curve| {
            // Rounding could put a key's new time on the wrong side of a step there.
            let exact = |time: f64, side| {
                let nudge = duration * if side == KeySide::After { 1e-9 } else { -1e-9 };
                curve.sample(old_time(time + nudge), side)
            };
            curve.refitted(&breaks(clip.float_times([curve])), exact)
        })?;
        for marker in &mut retimed.markers {
            marker.time = new_time(marker.time);
        }
        retimed.markers.sort_by(|a, b| a.time.total_cmp(&b.time));
        for spans in retimed.contacts.values_mut() {
            *spans = moved_spans(spans, duration, new_time);
        }
        for keys in retimed.displays.values_mut().filter(|keys| !keys.is_empty()) {
            let shown = |old: f64| keys[keys.partition_point(|key| key.0 <= old).max(1) - 1].1;
            let times = breaks(keys.iter().map(|key| key.0.clamp(0.0, duration)).collect());
            *keys = times
                .windows(2)
                .map(|it| (it[0], shown(old_time(it[0].midpoint(it[1])))))
                .collect();
        }
        retimed.motion = clip.motion.as_ref().map(|motion| {
            if motion.steady_shift().is_some() && warp.knots.len() == 2 {
                return motion.clone();
            }
            let key = |time: f64| {
                let phase = warp.old(time / duration);
                let cycles = libm::floor(phase);
                (
                    time,
                    motion.lap().repeated(cycles)
                        * motion.sided((phase - cycles) * duration, KeySide::After),
                )
            };
            let times = breaks(motion.keys().iter().map(|key| key.0).collect());
            Motion::new(motion.up, motion.pivot, times.into_iter().map(key).collect())
        });
        Ok(retimed)
    }
}

/// Spans of a loop at their new times: split at its new end, and joined across its old one.
fn moved_spans(
    spans: &[Range<f64>],
    duration: f64,
    new_time: impl Fn(f64) -> f64,
) -> Vec<Range<f64>> {
    let mut pieces = Vec::new();
    for span in spans.iter().filter(|span| !span.is_empty()) {
        let (start, end) = (new_time(span.start), new_time(span.end));
        if start < end && *span != (0.0..duration) {
            pieces.push(start..end);
        } else {
            pieces.extend([start..duration, 0.0..end]);
        }
    }
    pieces.retain(|piece| !piece.is_empty());
    pieces.sort_by(|a, b| a.start.total_cmp(&b.start));
    pieces.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end + duration * 1e-9;
        if touches {
            earlier.end = later.end;
        }
        touches
    });
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warp_is_linear_between_strikes() {
        // One loop strikes at 0, 0.6 and 1 s, and the other at 0.1, 0.5 and 0.9 s.
        let warp = Warp::through(vec![[0.0, 0.1 / 0.8], [0.6, 0.5 / 0.8]]).unwrap();
        assert!((warp.old(0.8) * 0.8 - 0.7).abs() < 1e-12);
        assert!((warp.new_phase(0.7 / 0.8) - 0.8).abs() < 1e-12);
    }

    #[test]
    fn feet_that_fall_in_another_order_have_no_warp() {
        assert!(Warp::through(vec![[0.0, 0.0], [0.3, 0.6], [0.6, 0.3]]).is_none());
    }
}
