//! A movement laid out in seconds, with its tracks' delays and periods unrolled.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use glam::DVec2;

use super::channels::Channels;
use super::source::{Key, Movement, Track};
use crate::armature::{Marker, Side};
use crate::error::ensure;
use crate::import::limits::Budget;
use crate::{Bone, Result};

const TICKS_PER_SECOND: f64 = 60.0;

pub(super) struct Timeline<'a> {
    pub duration: f64,
    /// Both ends, and every time between them at which a span starts.
    pub breaks: Vec<f64>,
    pub markers: Vec<Marker>,
    /// By bone, in time order. The first starts at or before 0.
    spans: BTreeMap<usize, Vec<Span<'a>>>,
}

/// A stretch of time in which a track stays between the same two keys.
struct Span<'a> {
    start: f64,
    /// The frame at `start`.
    frame: f64,
    frames_per_second: f64,
    from: &'a Key,
    to: Option<&'a Key>,
}

impl<'a> Timeline<'a> {
    pub fn new(movement: &'a Movement, bones: usize, budget: &mut Budget) -> Result<Self> {
        let Movement { frames, ticks, speed, .. } = *movement;
        let duration = ticks / (TICKS_PER_SECOND * speed);
        ensure!(
            frames >= 0.0 && ticks >= 0.0 && speed > 0.0 && (duration as f32).is_finite(),
            InvalidKeys,
            "it cannot play {frames} frames in {ticks} ticks at a speed of {speed}"
        );
        let (breaks, markers, spans) = (vec![0.0, duration], Vec::new(), BTreeMap::new());
        let mut timeline = Self { duration, breaks, markers, spans };
        for (&bone, track) in &movement.tracks {
            let ordered = track.keys.is_sorted_by_key(|key| key.frame);
            ensure!(ordered, InvalidKeys, "the keys of bone {bone} are out of order");
            let spans = timeline.unroll(track, movement, budget)?;
            let starts = spans.iter().map(|span| span.start);
            timeline.breaks.extend(starts.filter(|&start| 0.0 < start && start < duration));
            timeline.spans.insert(bone, spans);
        }
        timeline.markers.sort_by(|a, b| a.time.total_cmp(&b.time));
        timeline.breaks.sort_by(f64::total_cmp);
        timeline.breaks.dedup();
        budget.resampled_keys.spend(bones.saturating_mul(timeline.breaks.len()))?;
        Ok(timeline)
    }

    /// A track's spans, for each period of it that the movement overlaps. Its events are recorded.
    fn unroll(
        &mut self,
        track: &'a Track,
        movement: &Movement,
        budget: &mut Budget,
    ) -> Result<Vec<Span<'a>>> {
        let Track { keys, ticks: period, .. } = track;
        // A period runs to the last frame's start, and nothing leads from there back to the first.
        let last_frame = (movement.frames - 1.0).max(0.0);
        let ticks_per_second = TICKS_PER_SECOND * movement.speed;
        let moves = last_frame > 0.0 && *period >= 1.0;
        let repeats = moves && movement.looping;
        let (first, laps) = match track.delay.rem_euclid(1.0) {
            _ if !repeats => (0.0, 1.0),
            0.0 => (0.0, (movement.ticks / period).ceil()),
            delay => (delay - 1.0, (movement.ticks / period - delay).ceil() + 1.0),
        };
        budget.resampled_keys.spend((laps as usize).saturating_mul(keys.len() + 1))?;

        let (period, frames_per_second) =
            if moves { (*period, last_frame * ticks_per_second / period) } else { (0.0, 0.0) };
        let time = |lap: f64, frame: f64| {
            let progress = if moves { (frame / last_frame).clamp(0.0, 1.0) } else { 0.0 };
            period * (first + (lap + progress)) / ticks_per_second
        };
        let mut spans = Vec::new();
        for lap in (0..laps as usize).map(|lap| lap as f64) {
            let inner = keys.iter().map(|key| key.frame).filter(|&f| 0.0 < f && f < last_frame);
            let frames = [0.0].into_iter().chain(inner);
            spans.extend(frames.map(|f| Span::new(keys, time(lap, f), f, frames_per_second)));

            // Wrapping round passes the keys that lie beyond the last frame.
            let passed = keys.iter().filter(|key| repeats || key.frame <= last_frame);
            for key in passed.filter(|key| !key.event.is_empty()) {
                let time = time(lap, key.frame);
                // An event on the seam of a loop belongs to one end, or it would fire twice.
                let seam = if key.frame < last_frame { self.duration } else { 0.0 };
                if (0.0..=self.duration).contains(&time) && !(repeats && time == seam) {
                    budget.keys.spend(key.event.len().div_ceil(size_of::<[f32; 4]>()))?;
                    self.markers.push(Marker { name: key.event.clone(), time });
                }
            }
        }
        if repeats {
            spans.retain(|span| span.start < self.duration);
        } else {
            let stop = if movement.frames == 0.0 { f64::MIN } else { last_frame };
            spans.push(Span::new(keys, time(0.0, last_frame), stop, 0.0));
        }
        Ok(spans)
    }

    /// A bone's local pose, if it has keys here.
    pub fn sample(&self, bone: usize, time: f64, side: Side) -> Option<Channels> {
        let spans = self.spans.get(&bone)?;
        let next = match side {
            Side::Before => spans.partition_point(|span| span.start < time),
            Side::After => spans.partition_point(|span| span.start <= time),
        };
        Some(spans.get(next.saturating_sub(1))?.sample(time))
    }

    /// When each bone's display changes, unless it stays as at rest. A bone with no keys is hidden.
    pub fn displays(&self, bones: &[Bone]) -> BTreeMap<usize, Vec<(f64, Option<u32>)>> {
        let changes = |(index, bone): (usize, &Bone)| {
            let spans = self.spans.get(&index).map_or(&[][..], Vec::as_slice);
            let begun = spans.partition_point(|span| span.start <= 0.0);
            let later = spans[begun..].iter().filter(|span| span.start <= self.duration);
            let mut keys = vec![(0.0, spans[..begun].last().and_then(|span| span.from.display))];
            keys.extend(later.map(|span| (span.start, span.from.display)));
            keys.dedup_by_key(|&mut (_, display)| display);
            (keys != [(0.0, bone.display)]).then_some((index, keys))
        };
        bones.iter().enumerate().filter_map(changes).collect()
    }
}

impl<'a> Span<'a> {
    fn new(keys: &'a [Key], start: f64, frame: f64, frames_per_second: f64) -> Self {
        let next = keys.partition_point(|key| key.frame <= frame);
        let to = keys.get(next).filter(|_| next > 0);
        Self { start, frame, frames_per_second, from: &keys[next.saturating_sub(1)], to }
    }

    fn sample(&self, time: f64) -> Channels {
        let Self { from, to: Some(to), .. } = *self else { return self.from.channels };
        match (from.display, to.display) {
            // A bone makes its jumps while it is hidden.
            (None, Some(_)) => to.channels,
            (Some(_), None) => from.channels,
            _ => {
                let frame = self.frame + (time - self.start) * self.frames_per_second;
                let progress = ((frame - from.frame) / (to.frame - from.frame)).clamp(0.0, 1.0);
                let skew = to.channels.skew + DVec2::new(TAU, -TAU) * to.turns;
                from.channels.lerp(&Channels { skew, ..to.channels }, from.easing.at(progress))
            }
        }
    }
}
