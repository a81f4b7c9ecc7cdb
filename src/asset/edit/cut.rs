use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::character::Motion;
use crate::support::error::ensure;
use crate::{Armature, Clip, Curve, Result};

impl Armature {
    /// Trims a clip to the given range of seconds, and shifts it to start at 0. Nothing is
    /// resampled, so the poses are exactly those of the original.
    ///
    /// # Errors
    /// - `UnknownName` if no clip has that name.
    /// - `InvalidArgument` if the range is reversed, or does not lie within the clip.
    #[doc(alias("trim", "crop"))]
    pub fn cut(&mut self, clip: &str, Range { start, end }: Range<f64>) -> Result<()> {
        let index = self.clip_index(clip)?;
        let name = clip;
        let clip = &mut self.clips[index];
        let duration = clip.duration;
        let mut exact = clip.key_times(clip.tracks.values());
        exact.extend(clip.markers().map(|(_, time)| time));
        let (start, end) = (snapped(start, &exact), snapped(end, &exact));
        ensure!(
            0.0 <= start && start <= end && end <= duration,
            InvalidArgument,
            "cannot cut {start} to {end} s from clip \"{name}\", which runs from 0 to {duration} s"
        );

        clip.cut(start, end);
        // It is now out of step with what `make_gait` made from it, or made it from.
        clip.made_from = None;
        let name = Some(clip.name.clone());
        self.clips.retain(|it| it.made_from != name);
        Ok(())
    }
}

impl Clip {
    pub(super) fn cut(&mut self, start: f64, end: f64) {
        self.duration = end - start;

        let mut cutter = Cutter { start, end, shared: BTreeMap::new() };
        for track in self.tracks.values_mut() {
            track.translation.iter_mut().chain(&mut track.scale).for_each(|it| cutter.cut(it));
            track.rotation.iter_mut().for_each(|curve| cutter.cut(curve));
        }
        self.floats.values_mut().for_each(|curve| cutter.cut(curve));
        self.markers.retain(|marker| (start..=end).contains(&marker.time));
        self.markers.iter_mut().for_each(|marker| marker.time -= start);
        self.displays.values_mut().flatten().for_each(|(time, _)| *time -= start);
        for contacts in self.contacts.values_mut() {
            contacts.retain(|contact| start < contact.end && contact.start < end);
            for contact in contacts {
                *contact = contact.start.max(start) - start..contact.end.min(end) - start;
            }
        }
        if let Some(motion) = &mut self.motion {
            let inner =
                motion.keys().iter().copied().filter(|&(time, _)| start < time && time < end);
            let [first, last] = [start, end].map(|time| (time, motion.at(time)));
            let path = [first]
                .into_iter()
                .chain(inner)
                .chain([last])
                .map(|(time, key)| (time - start, key));
            *motion = Motion::new(motion.up, motion.pivot, path.collect());
        }
    }
}

/// Snaps a typed time to a key. Files store times as `f32`, so the two differ slightly.
fn snapped(typed: f64, exact: &[f64]) -> f64 {
    let near = exact.iter().copied().filter(|time| (time - typed).abs() <= time * 1e-6);
    near.reduce(f64::max).unwrap_or(typed)
}

struct Cutter {
    start: f64,
    end: f64,
    /// Curves that shared their times still do. Holding the old ones keeps their addresses unique.
    shared: BTreeMap<*const f64, [Arc<[f64]>; 2]>,
}

impl Cutter {
    /// Keeps the key on the far side of each end, so that the segment there keeps its shape.
    fn cut<const N: usize>(&mut self, curve: &mut Curve<N>) {
        let times = &curve.times;
        let per_key = curve.values_per_key();
        let first = times.partition_point(|&time| time <= self.start).saturating_sub(1);
        let stop = (times.partition_point(|&time| time <= self.end) + 1).min(times.len());
        let [_, cut] = self.shared.entry(times.as_ptr()).or_insert_with(|| {
            [times.clone(), times[first..stop].iter().map(|time| time - self.start).collect()]
        });
        curve.times = cut.clone();
        curve.values = curve.values[first * per_key..stop * per_key].into();
    }
}
