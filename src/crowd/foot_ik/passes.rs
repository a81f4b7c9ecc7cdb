//! Running the passes of foot IK over every batch, on all threads.
//!
//! Each pass writes only its own batches' records, so any number of threads gives the same bits.
//! Nothing from the first is kept until the host's answers have been checked.

use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::Simd;
use glam::Vec4;

use super::probe::FootProbes;
use super::probe_pass::{BatchInput, FootCounts, ProbePass};
use super::settle_pass::{PREFETCH_PARTS, ProbeResults};
use super::state::{FootIkState, Tick};
use crate::pose::ik::BatchOffsets;
use crate::pose::kernel::{BATCH, ExactPass, Kernel, prefetch, prefetch_part};
use crate::support::error::error;
use crate::support::math::all_finite;
use crate::support::parallel::{self, Columns, Divisible};
use crate::support::store::{ScratchVec, clone_reusing_memory};
use crate::{Crowd, Result};

pub(super) const BATCHES_PER_JOB: usize = 64;
const FEET_CHECKED_PER_JOB: usize = 16_384;

/// What the first pass hands on to the second.
#[derive(Debug, Default)]
pub(super) struct FootIkScratch {
    /// For each batch, and one more that says where the last one's probes end.
    ranges: ScratchVec<ProbeRange>,
    pub passes: ScratchVec<ProbePass>,
    /// Each foot's own, and then those of the feet that are scanning for stairs.
    pub probes: ScratchVec<FootProbes>,
}

clone_reusing_memory!(FootIkScratch { ranges, passes, probes });

/// One batch's range of the probes.
#[derive(Clone, Copy, Default)]
struct ProbeRange {
    start: usize,
    counts: FootCounts,
}

impl Crowd {
    /// Finds the feet as they will be `ahead` seconds from now.
    pub(super) fn make_probes(&mut self, kernel: Kernel, tick: &Tick, ahead: f64) {
        let mut scratch = take(&mut self.features.foot_ik.scratch);
        let FootIkScratch { ranges, passes, probes } = &mut scratch;
        let (ranges, passes, probes) = (&mut ranges.0, &mut passes.0, &mut probes.0);
        probes.resize(self.assign_probes(ranges), FootProbes::default());
        passes.resize_with(self.features.foot_ik.batches.len(), ProbePass::default);
        let jobs = passes.len() / BATCHES_PER_JOB;
        let job = ProbeJob { crowd: self, kernel, tick, ahead, ranges, first: 0, passes, probes };
        parallel::run(job, jobs);
        self.features.foot_ik.scratch = scratch;
    }

    /// Returns how many feet there are to plant.
    fn assign_probes(&self, ranges: &mut Vec<ProbeRange>) -> usize {
        let mut start = 0;
        ranges.clear();
        for owners in self.features.foot_ik.owners.chunks(BATCH) {
            let mut counts = FootCounts::default();
            for (count, owner) in counts.0.iter_mut().zip(owners) {
                *count = if self.mounts.host_of(owner.instance).is_none() { owner.feet } else { 0 };
            }
            ranges.push(ProbeRange { start, counts });
            start += counts.total();
        }
        ranges.push(ProbeRange { start, counts: FootCounts::default() });
        start
    }

    pub(super) fn settle_feet(&mut self, kernel: Kernel, tick: &Tick) {
        self.read_scan_probes();
        let foot_ik = &mut self.features.foot_ik;
        let (mut batches, mut offsets) = (take(&mut foot_ik.batches), take(&mut foot_ik.offsets));
        let has_climbs = self.settle_batches(kernel, tick, 0.0, &mut batches, &mut offsets);
        let foot_ik = &mut self.features.foot_ik;
        foot_ik.has_climbs = has_climbs;
        (foot_ik.batches, foot_ik.offsets) = (batches, offsets);
        (foot_ik.seconds, foot_ik.tick) = (0.0, tick.seconds);
        self.apply_climbing_strides();
        self.predict_feet(kernel, tick);
    }

    /// The last two passes, on probes that were made for `ahead` seconds from now. It returns whether
    /// any batch has had a climb.
    pub(super) fn settle_batches(
        &self,
        kernel: Kernel,
        tick: &Tick,
        ahead: f64,
        batches: &mut [FootIkState],
        offsets: &mut [BatchOffsets],
    ) -> bool {
        let (scratch, jobs) = (&self.features.foot_ik.scratch, batches.len() / BATCHES_PER_JOB);
        parallel::run(SettleJob { scratch, kernel, tick, first: 0, batches, offsets }, jobs);
        self.climb(tick, ahead, batches, offsets)
    }
}

impl FootIkScratch {
    pub fn probes_of(&self, batch: usize, lane: usize) -> &[FootProbes] {
        let ProbeRange { start, counts } = self.ranges.0[batch];
        let before: usize = counts.0[..lane].iter().map(|&count| usize::from(count)).sum();
        &self.probes.0[start + before..][..counts.0[lane].into()]
    }

    pub fn scan_probes(&self) -> &[FootProbes] {
        &self.probes.0[self.ranges.0.last().map_or(0, |it| it.start)..]
    }
}

pub(super) fn check_ground(feet: &[FootProbes]) -> Result<()> {
    let is_suspect = AtomicBool::new(false);
    parallel::for_each_range(feet.len(), FEET_CHECKED_PER_JOB, |range| {
        // Only what is not finite gives anything but 0 times 0. The last answers are still in cache.
        let probes = feet[range].as_flattened().iter().rev();
        let sum: Vec4 = probes.map(|probe| Vec4::from(probe.ground) * 0.0).sum();
        is_suspect.fetch_or(sum.is_nan(), Ordering::Relaxed);
    });
    let suspects = if is_suspect.into_inner() { feet.as_flattened() } else { &[] };
    let Some(probe) = suspects.iter().find(|probe| !all_finite(&probe.ground)) else {
        return Ok(());
    };
    let [normal @ .., height] = probe.ground;
    Err(error!(
        InvalidArgument,
        "the ground under {:?}, for instance {}, is not finite: its height is {height} and its \
         normal {normal:?}",
        probe.position(),
        probe.instance_index()
    ))
}

/// A run of batches, from the `first`.
struct ProbeJob<'a> {
    crowd: &'a Crowd,
    kernel: Kernel,
    tick: &'a Tick,
    ahead: f64,
    ranges: &'a [ProbeRange],
    first: usize,
    passes: &'a mut [ProbePass],
    probes: &'a mut [FootProbes],
}

impl Divisible for ProbeJob<'_> {
    fn split_off(&mut self, parts: usize, of: usize) -> Self {
        let (first, count) = (self.first, self.passes.len() / of * parts);
        self.first += count;
        let feet = self.ranges[first + count].start - self.ranges[first].start;
        let (passes, probes) = (self.passes.take_first(count), self.probes.take_first(feet));
        Self { first, passes, probes, ..*self }
    }

    fn run(self) {
        self.kernel.run(self);
    }
}

impl ExactPass for ProbeJob<'_> {
    #[inline(always)]
    fn run_on<S: Simd>(mut self, simd: S) {
        let (crowd, foot_ik) = (self.crowd, &self.crowd.features.foot_ik);
        let (mut input, mut number) = (BatchInput::new(), self.first);
        while let Some(pass) = self.passes.split_off_first_mut() {
            let counts = self.ranges[number].counts;
            let probes = self.probes.take_first(counts.total());
            input.counts = counts;
            for (lane, owner) in foot_ik.owners[number * BATCH..].iter().take(BATCH).enumerate() {
                self.prefetch(number + 1, lane);
                if counts.0[lane] > 0 {
                    input.set(simd, lane, crowd, owner, self.ahead, pass);
                }
            }
            pass.make(simd, &input, &foot_ik.batches[number], self.tick, probes);
            number += 1;
        }
    }
}

impl ProbeJob<'_> {
    /// Prefetches a lane's part of the next batch, which has this `number`.
    #[inline(always)]
    fn prefetch(&self, number: usize, lane: usize) {
        let foot_ik = &self.crowd.features.foot_ik;
        prefetch_part::<BATCH, _>(foot_ik.batches.get(number), lane);
        prefetch_part::<BATCH, _>(self.passes.first(), lane);
        prefetch(self.probes.as_chunks::<2>().0.get(lane));
        if let Some(owner) = foot_ik.owners.get(number * BATCH + lane + BATCH) {
            self.crowd.prefetch_playback(owner.instance);
            self.crowd.prefetch_placement(owner.instance);
        }
    }
}

/// A run of batches, from the `first`.
struct SettleJob<'a> {
    scratch: &'a FootIkScratch,
    kernel: Kernel,
    tick: &'a Tick,
    first: usize,
    batches: &'a mut [FootIkState],
    offsets: &'a mut [BatchOffsets],
}

impl Divisible for SettleJob<'_> {
    fn split_off(&mut self, parts: usize, of: usize) -> Self {
        let (first, count) = (self.first, self.batches.len() / of * parts);
        self.first += count;
        let (batches, offsets) = (self.batches.take_first(count), self.offsets.take_first(count));
        Self { first, batches, offsets, ..*self }
    }

    fn run(self) {
        self.kernel.run(self);
    }
}

impl ExactPass for SettleJob<'_> {
    #[inline(always)]
    fn run_on<S: Simd>(mut self, simd: S) {
        let FootIkScratch { ranges, passes, probes } = self.scratch;
        let mut number = self.first;
        while let Some(state) = self.batches.split_off_first_mut()
            && let Some(offsets) = self.offsets.split_off_first_mut()
        {
            let ProbeRange { start, counts } = ranges.0[number];
            if counts.total() > 0 {
                let batch =
                    ProbeResults { counts, pass: &passes.0[number], probes: &probes.0[start..] };
                state.settle(
                    simd,
                    batch,
                    self.tick,
                    offsets,
                    #[inline(always)]
                    |part| self.prefetch(number + 1, part),
                );
            }
            number += 1;
        }
    }
}

impl SettleJob<'_> {
    /// Prefetches a part of the next batch, which has this `number`.
    #[inline(always)]
    fn prefetch(&self, number: usize, part: usize) {
        let FootIkScratch { ranges, passes, probes } = self.scratch;
        let probes = probes.0[ranges.0[number].start..].first_chunk::<{ 2 * BATCH }>();
        prefetch_part::<PREFETCH_PARTS, _>(probes, part);
        prefetch_part::<PREFETCH_PARTS, _>(passes.0.get(number), part);
        prefetch_part::<PREFETCH_PARTS, _>(self.batches.first(), part);
        prefetch_part::<PREFETCH_PARTS, _>(self.offsets.first(), part);
    }
}
