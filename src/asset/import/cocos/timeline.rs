//! A movement laid out in seconds, with its tracks' delays and periods unrolled.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use glam::DVec2;

use super::channels::Channels;
use super::cycles::TrackCycles;
use super::source::{Key, Movement, SourceBone};
use crate::asset::armature::Marker;
use crate::asset::import::budget::Budget;
use crate::character::KeySide;
use crate::support::error::ensure;
use crate::{Bone, Result};

pub(super) struct Timeline<'a> {
    pub duration: f64,
    /// Both ends, and every time between them at which a span starts.
    pub breaks: Vec<f64>,
    pub markers: Vec<Marker>,
    /// By bone, in time order. The first starts at or before 0.
    spans: BTreeMap<usize, Vec<Span<'a>>>,
}

/// A period in which a track stays between the same two keys.
struct Span<'a> {
    start: f64,
    /// The frame at `start`.
    frame: f64,
    frames_per_second: f64,
    from: &'a Key,
    to: Option<&'a Key>,
}

impl<'a> Timeline<'a> {
    pub fn new(movement: &'a Movement, bones: &[SourceBone], budget: &mut Budget) -> Result<Self> {
        let Movement { frames, ticks, speed, .. } = *movement;
        let duration = ticks / movement.ticks_per_second();
        ensure!(
            frames >= 0.0 && ticks >= 0.0 && speed > 0.0 && (duration as f32).is_finite(),
            InvalidKeys,
            "it cannot play {frames} frames in {ticks} ticks at a speed of {speed}"
        );
        let breaks = vec![0.0, duration];
        let markers = Vec::new();
        let spans = BTreeMap::new();
        let mut timeline = Self { duration, breaks, markers, spans };
        for (&bone, track) in &movement.tracks {
            let ordered = track.keys.is_sorted_by_key(|key| key.frame);
            let name = &bones[bone].name;
            ensure!(ordered, InvalidKeys, "the keys of bone \"{name}\" are out of order");
            let cycles = TrackCycles::new(track, movement);
            budget.spend_resampled_keys(cycles.count.saturating_mul(track.keys.len() + 1))?;
            timeline.add_spans(bone, &track.keys, &cycles);
            timeline.add_markers(&track.keys, &cycles, budget)?;
        }
        timeline.markers.sort_by(|a, b| a.time.total_cmp(&b.time));
        timeline.breaks.sort_by(f64::total_cmp);
        timeline.breaks.dedup();
        budget.spend_resampled_keys(bones.len().saturating_mul(timeline.breaks.len()))?;
        Ok(timeline)
    }

    fn add_spans(&mut self, bone: usize, keys: &'a [Key], cycles: &TrackCycles) {
        let frames = keys.iter().map(|key| key.frame);
        let inner = frames.filter(|&frame| 0.0 < frame && frame < cycles.last_frame);
        let mut spans = Vec::new();
        for cycle in 0..cycles.count {
            let span = |frame| {
                Span::new(keys, cycles.time(cycle, frame), frame, cycles.frames_per_second())
            };
            spans.extend([0.0].into_iter().chain(inner.clone()).map(span));
        }
        match cycles.stop {
            Some(frame) => spans.push(Span::new(keys, cycles.time(0, frame), frame, 0.0)),
            None => spans.retain(|span| span.start < self.duration),
        }
        let starts = spans.iter().map(|span| span.start);
        self.breaks.extend(starts.filter(|&start| 0.0 < start && start < self.duration));
        self.spans.insert(bone, spans);
    }

    fn add_markers(
        &mut self,
        keys: &[Key],
        cycles: &TrackCycles,
        budget: &mut Budget,
    ) -> Result<()> {
        let repeats = cycles.stop.is_none();
        // Wrapping round passes the keys that lie beyond the last frame.
        let passed = keys.iter().filter(|key| repeats || key.frame <= cycles.last_frame);
        for cycle in 0..cycles.count {
            for key in passed.clone().filter(|key| !key.event.is_empty()) {
                let time = cycles.time(cycle, key.frame);
                // An event on the seam of a loop belongs to one end, or it would fire twice.
                let other_end = if key.frame < cycles.last_frame { self.duration } else { 0.0 };
                if (0.0..=self.duration).contains(&time) && !(repeats && time == other_end) {
                    // Each cycle copies the name, so charge for as many keys as would fill that
                    // memory.
                    budget.spend_keys(key.event.len().div_ceil(size_of::<[f32; 4]>()))?;
                    self.markers.push(Marker { name: key.event.clone(), time });
                }
            }
        }
        Ok(())
    }

    /// A bone's local pose, if it has keys here.
    pub fn sample(&self, bone: usize, time: f64, side: KeySide) -> Option<Channels> {
        let spans = self.spans.get(&bone)?;
        let next = match side {
            KeySide::Before => spans.partition_point(|span| span.start < time),
            KeySide::After => spans.partition_point(|span| span.start <= time),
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
