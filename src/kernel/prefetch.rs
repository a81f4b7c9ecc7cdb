//! Fetching the next block's state and output into cache while this block is computed.
//!
//! A store to an uncached line waits for the line to be read, and a block stores to many short
//! runs at once, which the hardware's own prefetcher does not follow.

use super::lanes::{Line, PerLane};

const LINE: usize = size_of::<Line>();

/// A batch is one line of each of this many runs.
const BATCH: usize = 4;

/// A run of memory for each lane, all of one length, and how much of them has been fetched. The
/// default fetches nothing.
///
/// Memory delivers only so fast, so every pass fetches a little in each turn of its loop.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Prefetch {
    starts: PerLane<usize>,
    lines_per_run: usize,
    batches_done: usize,
}

impl Prefetch {
    /// Lanes past the last of `starts` repeat it, since fetching nowhere costs a page walk.
    #[inline]
    pub(super) fn aim(&mut self, mut starts: impl Iterator<Item = usize>, run_bytes: usize) {
        let mut last = 0;
        for start in &mut self.starts {
            last = starts.next().unwrap_or(last);
            *start = last;
        }
        // A run seldom starts on a line.
        self.lines_per_run = run_bytes.div_ceil(LINE) + 1;
    }

    /// How many batches to fetch in each of so many turns, to have all `lanes` by the end.
    #[inline(always)]
    pub(super) fn batches_for(&self, lanes: usize, turns: usize) -> usize {
        let left = (self.lines_per_run * (lanes / BATCH)).saturating_sub(self.batches_done);
        left.div_ceil(turns.max(1))
    }

    #[inline(always)]
    pub(super) fn fetch_batch(&mut self, lanes: usize) {
        let (line, which) =
            (self.batches_done / (lanes / BATCH), self.batches_done % (lanes / BATCH));
        if line < self.lines_per_run {
            for start in self.starts.as_chunks::<BATCH>().0[which] {
                hint(start.wrapping_add(line * LINE));
            }
            self.batches_done += 1;
        }
    }
}

/// Asks for every line of `bytes` from `start`.
#[inline(always)]
pub(crate) fn prefetch(start: *const u8, bytes: usize) {
    (0..bytes).step_by(LINE).for_each(|offset| hint(start.addr() + offset));
    hint(start.addr() + bytes - 1);
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unsafe_code)]
fn hint(address: usize) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    // SAFETY: every x86-64 CPU has SSE, and a prefetch of any address neither reads nor faults.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address)) };
}

/// Stable Rust has no prefetch for other architectures.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn hint(_address: usize) {}
