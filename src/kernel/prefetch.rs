//! Fetching the next block's state and output into cache while this block is computed.
//!
//! A store to an uncached line waits for the line to be read, and a block stores to many short
//! runs at once, which the hardware's own prefetcher does not follow.

use super::lanes::{Line, MOST_LANES, PerLane};

const LINE: usize = size_of::<Line>();

/// Lines are fetched this many at a time.
const BATCH: usize = 4;

/// A cursor over a run of memory for each lane, all of one length. The default fetches nothing.
///
/// Memory delivers only so fast, so every pass fetches a little in each turn of its loop.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Prefetch {
    starts: PerLane<usize>,
    batches_per_run: usize,
    batches_left: usize,
    run: usize,
    batch: usize,
}

impl Prefetch {
    #[inline]
    pub(super) fn aim(&mut self, starts: impl Iterator<Item = usize>, run_bytes: usize) {
        self.batches_per_run = run_bytes.div_ceil(BATCH * LINE);
        for (slot, start) in self.starts.iter_mut().zip(starts) {
            *slot = start;
            self.batches_left += self.batches_per_run;
        }
    }

    /// How many batches to fetch in each of so many turns, to have them all by the end.
    #[inline(always)]
    pub(super) fn batches_for(&self, turns: usize) -> usize {
        self.batches_left.div_ceil(turns.max(1))
    }

    #[inline(always)]
    pub(super) fn fetch(&mut self, batches: usize) {
        for _ in 0..batches.min(self.batches_left) {
            let first = self.starts[self.run % MOST_LANES].wrapping_add(self.batch * BATCH * LINE);
            for line in 0..BATCH {
                hint(first.wrapping_add(line * LINE));
            }
            self.batches_left -= 1;
            self.batch += 1;
            let run_is_done = self.batch == self.batches_per_run;
            self.run += usize::from(run_is_done);
            self.batch = if run_is_done { 0 } else { self.batch };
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
