//! The baked frames of all clips: how they are packed, and finding the two either side of a time.

use bytemuck::{Pod, Zeroable};
use glam::{DVec4, Vec4};

const BUCKETS_PER_FRAME: usize = 2;
/// These follow each clip's times, so that no search runs into the next clip's.
const SENTINELS: [f64; 3] = [f64::INFINITY; 3];

/// Frames are whole and in time order, so sampling reads two neighbouring runs of memory and keeps
/// no state. A jump is two frames at one time.
#[derive(Debug)]
pub(crate) struct Frames {
    keys: Vec<Chunk>,
    chunks_per_frame: usize,
    times: Vec<f64>,
    /// For each equal slice of a clip's time, how many of its frames lie in the slices before.
    buckets: Vec<u32>,
}

/// One clip's part of the [`Frames`], which is at least two frames.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timeline {
    frames: usize,
    first_chunk: usize,
    first_time: usize,
    first_bucket: usize,
    last_bucket: u32,
    buckets_per_second: f64,
    pub moving: MovingChunks,
}

/// The chunks of a frame that change during some clips. Most clips hold fingers and faces still.
///
/// Chunks that are 64 apart share a bit, which is set if either moves.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MovingChunks(u64);

impl MovingChunks {
    fn of(keys: &[Chunk], chunks_per_frame: usize) -> Self {
        let pairs = keys.iter().zip(&keys[chunks_per_frame..]).zip((0..chunks_per_frame).cycle());
        let changes = pairs.filter(|((key, next), _)| key.0 != next.0);
        Self(changes.fold(0, |bits, (_, chunk)| bits | 1 << (chunk % 64)))
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    #[inline(always)]
    pub fn may_have(self, chunk: usize) -> bool {
        self.0 >> (chunk % 64) & 1 == 1
    }
}

/// Two neighbouring frames, and how far a time is from the first to the second. The default is
/// the start of a character's first clip.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Segment {
    pub first_chunk: usize,
    pub fraction: f32,
}

impl Frames {
    pub fn new(chunks_per_frame: usize) -> Self {
        Self { keys: Vec::new(), chunks_per_frame, times: Vec::new(), buckets: Vec::new() }
    }

    /// Adds a clip of one frame or more.
    pub fn push(&mut self, mut times: Vec<f64>, mut keys: Vec<Chunk>) -> Timeline {
        if let [only] = times[..] {
            times.push(only);
            keys.extend_from_within(..);
        }
        let duration = times[times.len() - 1];
        let buckets_per_second = (times.len() * BUCKETS_PER_FRAME) as f64 / duration.max(1e-9);
        let bucket_of = |time: f64| (time * buckets_per_second) as u32;
        let timeline = Timeline {
            frames: times.len(),
            first_chunk: self.keys.len(),
            first_time: self.times.len(),
            first_bucket: self.buckets.len(),
            last_bucket: bucket_of(duration),
            buckets_per_second,
            moving: MovingChunks::of(&keys, self.chunks_per_frame),
        };
        let frames_before = |bucket| times.partition_point(|&time| bucket_of(time) < bucket) as u32;
        self.buckets.extend((0..=timeline.last_bucket).map(frames_before));
        self.times.extend(times.into_iter().chain(SENTINELS));
        self.keys.append(&mut keys);
        timeline
    }

    pub fn shrink_to_fit(&mut self) {
        self.keys.shrink_to_fit();
        self.times.shrink_to_fit();
        self.buckets.shrink_to_fit();
    }

    /// What one more frame of this many chunks costs.
    pub fn bytes_per_frame(chunks: usize) -> usize {
        chunks * size_of::<Chunk>() + size_of::<f64>() + BUCKETS_PER_FRAME * size_of::<u32>()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.times) + size_of_val(&*self.keys) + size_of_val(&*self.buckets)
    }

    /// One clip's times and keys, as they were [pushed](Self::push).
    pub fn of(&self, timeline: &Timeline) -> (&[f64], &[Chunk]) {
        let Timeline { frames, first_chunk, first_time, .. } = *timeline;
        let keys = &self.keys[first_chunk..][..frames * self.chunks_per_frame];
        (&self.times[first_time..][..frames], keys)
    }

    /// Each frame's time, and a segment that is on that frame.
    pub fn each(&self, timeline: &Timeline) -> impl Iterator<Item = (f64, Segment)> {
        let Timeline { frames, first_chunk, first_time, .. } = *timeline;
        self.times[first_time..][..frames].iter().enumerate().map(move |(frame, &time)| {
            let from = frame.min(frames - 2);
            let first_chunk = first_chunk + from * self.chunks_per_frame;
            (time, Segment { first_chunk, fraction: (frame - from) as f32 })
        })
    }

    /// The segment that holds `time`, which is within the clip.
    #[inline(always)]
    pub fn segment(&self, timeline: &Timeline, time: f64) -> Segment {
        let times = &self.times[timeline.first_time..][..timeline.frames + SENTINELS.len()];
        let bucket = ((time * timeline.buckets_per_second) as u32).min(timeline.last_bucket);
        // Few buckets hold more than two frames, and those take no branch.
        let mut next = self.buckets[timeline.first_bucket + bucket as usize] as usize;
        let near = &times[next..next + SENTINELS.len()];
        next += usize::from(near[0] <= time) + usize::from(near[1] <= time);
        if near[2] <= time {
            next += times[next..].partition_point(|&frame| frame <= time);
        }
        let from = next.saturating_sub(1).min(timeline.frames - 2);
        let (start, end) = (times[from], times[from + 1]);
        let fraction = if time < end { (time - start) / (end - start) } else { 1.0 };
        let first_chunk = timeline.first_chunk + from * self.chunks_per_frame;
        Segment { first_chunk, fraction: fraction as f32 }
    }

    /// One chunk of the first or the second frame of the segment that starts at `first_chunk`.
    #[inline(always)]
    pub fn chunk(&self, first_chunk: usize, frame: usize, chunk: usize) -> &Chunk {
        &self.keys[first_chunk + frame * self.chunks_per_frame + chunk]
    }

    /// The keys of a segment's two frames.
    #[inline(always)]
    pub fn keys(&self, segment: Segment) -> [&[Chunk]; 2] {
        let both = &self.keys[segment.first_chunk..][..2 * self.chunks_per_frame];
        both.split_at(self.chunks_per_frame).into()
    }
}

/// Half of a pair in `f32`, or a whole one in `i16`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub(crate) struct Chunk(pub [i16; 8]);

/// Where two channels are in every frame of a character. A quaternion counts only by its direction,
/// so a 16-bit one is used with no scale.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub first_chunk: u32,
    /// Both are rotations, in 16 bits.
    pub narrow: bool,
}

impl Pair {
    pub fn end(self) -> u32 {
        self.first_chunk + if self.narrow { 1 } else { 2 }
    }

    /// A channel's value after storage in this pair, ignoring the rounding of `f32`.
    #[inline]
    pub fn stored(self, value: DVec4) -> DVec4 {
        if self.narrow { quantised(value).map(f64::from).into() } else { value }
    }

    pub fn write(self, values: [DVec4; 2], frame: &mut Vec<Chunk>) {
        // Adding zero turns -0 into 0, so that mixing in a clip of no weight changes no bit.
        let wide = |value: DVec4| bytemuck::cast::<_, Chunk>((value.as_vec4() + 0.0).to_array());
        match self.narrow {
            true => frame.push(bytemuck::cast(values.map(quantised))),
            false => frame.extend(values.map(wide)),
        }
    }

    /// The first channel of the pair for 0, and the second for 1.
    #[inline(always)]
    pub fn read(self, frame: &[Chunk], which: usize) -> DVec4 {
        let first = self.first_chunk as usize;
        if self.narrow {
            let [x, y, z, w] = bytemuck::cast_ref::<_, [[i16; 4]; 2]>(&frame[first])[which];
            return DVec4::new(x.into(), y.into(), z.into(), w.into());
        }
        Vec4::from_array(bytemuck::cast(frame[first + which])).as_dvec4()
    }
}

#[inline]
fn quantised(unit: DVec4) -> [i16; 4] {
    unit.to_array().map(|x| (x * f64::from(i16::MAX) + 0.5_f64.copysign(x)) as i16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_time_finds_its_frames_among_clusters_jumps_and_other_clips() {
        let times = [0.0, 0.001, 0.002, 0.002, 0.003, 0.5, 0.9, 1.0, 1.0];
        let numbered = (0..times.len()).map(|frame| Chunk([frame as i16; 8])).collect();
        let mut frames = Frames::new(1);
        frames.push(vec![0.0], vec![Chunk([-1; 8])]);
        let timeline = frames.push(times.into(), numbered);
        frames.push(vec![0.0, 0.5], vec![Chunk([-1; 8]); 2]);

        for (time, want) in [(0.0, 0.0), (0.0015, 1.5), (0.002, 3.0), (0.7, 5.5), (1.0, 8.0)] {
            let segment = frames.segment(&timeline, time);
            let [from, to] = frames.keys(segment).map(|keys| f32::from(keys[0].0[0]));
            let got = from + (to - from) * segment.fraction;
            assert!((got - want).abs() < 1e-6, "at {time}: {got}");
        }
    }
}
