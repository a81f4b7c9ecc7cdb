use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::error::ensure;
use crate::{Armature, Curve, Result};

impl Armature {
    /// Keeps only these seconds of a clip, which then starts at 0. Nothing is resampled, so the
    /// poses are exactly those of the original.
    ///
    /// # Errors
    /// If the clip is unknown, or the range is reversed or not within it.
    pub fn cut(&mut self, clip: &str, Range { start, end }: Range<f64>) -> Result<()> {
        let index = self.clip_index(clip)?;
        let (name, clip) = (clip, &mut self.clips[index]);
        let duration = clip.duration;
        // Files hold lengths in `f32`, so the end that a person types may be a hair past the clip's.
        ensure!(
            0.0 <= start && start <= end && start <= duration && end <= duration * (1.0 + 1e-6),
            InvalidArgument,
            "cannot cut {start} to {end} s from clip {name:?}, which runs from 0 to {duration} s"
        );
        let end = end.min(duration);
        clip.duration = end - start;

        let mut cutter = Cutter { start, end, shared: BTreeMap::new() };
        for track in clip.tracks.values_mut() {
            track.translation.iter_mut().chain(&mut track.scale).for_each(|it| cutter.cut(it));
            track.rotation.iter_mut().for_each(|curve| cutter.cut(curve));
        }
        clip.markers.retain(|marker| (start..=end).contains(&marker.time));
        clip.markers.iter_mut().for_each(|marker| marker.time -= start);
        clip.displays.values_mut().flatten().for_each(|(time, _)| *time -= start);
        if let Some(motion) = &mut clip.motion {
            let inner = motion.keys.iter().copied().filter(|&(time, _)| start < time && time < end);
            let keys =
                [(start, motion.at(start))].into_iter().chain(inner).chain([(end, motion.at(end))]);
            motion.keys = keys.map(|(time, key)| (time - start, key)).collect();
        }
        Ok(())
    }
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
        let (times, per_key) = (&curve.times, curve.values_per_key());
        let first = times.partition_point(|&time| time <= self.start).saturating_sub(1);
        let stop = (times.partition_point(|&time| time <= self.end) + 1).min(times.len());
        let [_, cut] = self.shared.entry(times.as_ptr()).or_insert_with(|| {
            [times.clone(), times[first..stop].iter().map(|time| time - self.start).collect()]
        });
        curve.times = cut.clone();
        curve.values = curve.values[first * per_key..stop * per_key].into();
    }
}
