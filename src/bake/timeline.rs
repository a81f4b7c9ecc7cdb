//! A clip's baked frames, and finding the two that a time falls between.

use glam::DVec4;

use super::{Chunk, Pair};

const BUCKETS_PER_FRAME: usize = 2;

/// Frames are whole and in time order, so sampling reads two contiguous runs and keeps no state.
/// A jump is two frames at one time.
#[derive(Debug)]
pub(crate) struct Timeline {
    /// At least two frames' times, then two infinities that stop every search.
    times: Box<[f64]>,
    values: Box<[Chunk]>,
    chunks_per_frame: usize,
    /// For each equal slice of time, how many frames lie in the slices before it.
    buckets: Box<[u32]>,
    buckets_per_second: f64,
}

/// Two frames, and how far a time is from the first to the second.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Segment<'a> {
    pub from: &'a [Chunk],
    pub to: &'a [Chunk],
    pub fraction: f32,
}

impl Timeline {
    pub(super) fn new(mut times: Vec<f64>, mut values: Vec<Chunk>) -> Self {
        if let [only] = times[..] {
            times.push(only);
            values.extend_from_within(..);
        }
        let (frames, duration) = (times.len(), times[times.len() - 1]);
        let buckets_per_second = (frames * BUCKETS_PER_FRAME) as f64 / duration.max(1e-9);
        let bucket_of = |time: f64| (time * buckets_per_second) as usize;
        let frames_before = |bucket| times.partition_point(|&time| bucket_of(time) < bucket) as u32;
        let buckets = (0..=bucket_of(duration)).map(frames_before).collect();
        times.extend([f64::INFINITY; 2]);
        let chunks_per_frame = values.len() / frames;
        Self {
            times: times.into(),
            values: values.into(),
            chunks_per_frame,
            buckets,
            buckets_per_second,
        }
    }

    pub(super) fn frame_bytes(chunks: usize) -> usize {
        chunks * size_of::<Chunk>() + size_of::<f64>() + BUCKETS_PER_FRAME * size_of::<u32>()
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&*self.times) + size_of_val(&*self.values) + size_of_val(&*self.buckets)
    }

    /// Each frame's time, and a segment that stays on it.
    pub(super) fn frames(&self) -> impl Iterator<Item = (f64, Segment<'_>)> {
        self.times.iter().take_while(|time| time.is_finite()).enumerate().map(|(index, &time)| {
            let frame = &self.values[index * self.chunks_per_frame..][..self.chunks_per_frame];
            (time, Segment { from: frame, to: frame, fraction: 0.0 })
        })
    }

    /// The segment that holds `time`, which is within the clip.
    #[inline(always)]
    pub fn segment(&self, time: f64) -> Segment<'_> {
        let bucket = ((time * self.buckets_per_second) as u32 as usize).min(self.buckets.len() - 1);
        // Most buckets hold one frame or none, and neither needs a branch.
        let mut next = self.buckets[bucket] as usize;
        next += usize::from(self.times[next] <= time);
        if self.times[next] <= time {
            next += self.times[next..].partition_point(|&frame| frame <= time);
        }
        let next = next.clamp(1, self.times.len() - 3);
        let (start, end) = (self.times[next - 1], self.times[next]);
        let fraction = if time < end { (time - start) / (end - start) } else { 1.0 };
        let width = self.chunks_per_frame;
        let (from, to) = self.values[(next - 1) * width..][..2 * width].split_at(width);
        Segment { from, to, fraction: fraction as f32 }
    }
}

impl Segment<'_> {
    /// One channel of a pair, in scalar `f64`.
    #[inline]
    pub(super) fn channel(&self, pair: Pair, which: usize) -> DVec4 {
        let (from, to) = (pair.read(self.from, which), pair.read(self.to, which));
        from + (to - from) * f64::from(self.fraction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_time_finds_its_frames_among_clusters_and_jumps() {
        let times = [0.0, 0.001, 0.002, 0.002, 0.003, 0.5, 0.9, 1.0, 1.0];
        let frames = (0..times.len()).map(|frame| Chunk([frame as i16; 8])).collect();
        let timeline = Timeline::new(times.into(), frames);
        let frame_at =
            |time| timeline.segment(time).channel(Pair { first_chunk: 0, narrow: true }, 0).x;
        for (time, frame) in [(0.0, 0.0), (0.0015, 1.5), (0.002, 3.0), (0.7, 5.5), (1.0, 8.0)] {
            assert!((frame_at(time) - frame).abs() < 1e-6, "at {time}: {}", frame_at(time));
        }
    }
}
