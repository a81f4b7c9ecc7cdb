//! Fetching the next block's state and output into cache while this block is computed.
//!
//! A store to an uncached line waits for the line to be read, and a block stores to many short
//! runs at once, which the hardware's own prefetcher does not follow.

use super::lanes::{CacheLine, PerLane};

const LINE: usize = size_of::<CacheLine>();

/// A batch is one line of each of this many runs.
const BATCH: usize = 4;
/// A pass over a large crowd asks for state this many instances ahead. The hardware's own
/// prefetcher stops at every page.
pub(crate) const LOOK_AHEAD: usize = 24;

/// A run of memory for each lane, all of one length. The default fetches nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Prefetch {
    starts: PerLane<usize>,
    lines_per_run: usize,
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

    /// A function that fetches the runs of `lanes` over `calls` calls. Memory bandwidth is limited,
    /// and asking for more at once would only stall.
    #[inline(always)]
    pub(super) fn spread_over(&self, lanes: usize, calls: usize) -> impl FnMut() {
        let per_line = lanes / BATCH;
        let batches = self.lines_per_run * per_line;
        let (per_call, mut done) = (batches.div_ceil(calls.max(1)), 0);
        #[inline(always)]
        move || {
            let end = batches.min(done + per_call);
            for batch in done..end {
                for start in self.starts.as_chunks::<BATCH>().0[batch % per_line] {
                    hint(start.wrapping_add(batch / per_line * LINE));
                }
            }
            done = end;
        }
    }
}

/// Prefetches every line of an item, if there is one.
#[inline(always)]
pub(crate) fn prefetch<T>(item: Option<&T>) {
    let Some(item) = item else { return };
    let start = std::ptr::from_ref(item).addr();
    (0..size_of::<T>()).step_by(LINE).for_each(|offset| hint(start + offset));
    hint(start + size_of::<T>() - 1);
}

/// Prefetches one of `PARTS` parts of an item, so that a large one can be spread among other work.
#[inline(always)]
pub(crate) fn prefetch_part<const PARTS: usize, T>(item: Option<&T>, part: usize) {
    let Some(item) = item else { return };
    let len = size_of::<T>().div_ceil(PARTS);
    let start = std::ptr::from_ref(item).addr() + part * len;
    (0..len).step_by(LINE).for_each(|offset| hint(start + offset));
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
