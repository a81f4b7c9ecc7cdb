//! Fetching the next block's state and output into cache while this block is computed.
//!
//! A store to an uncached line waits for the line to be read, and a block stores to many short
//! runs at once, which the hardware's own prefetcher does not follow.

use super::lanes::{Line, MOST_LANES, PerLane};

const LINE: usize = size_of::<Line>();

/// A cursor over a run of memory for each lane, all of one length. The default fetches nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Prefetch {
    starts: PerLane<usize>,
    runs: usize,
    run_bytes: usize,
    run: usize,
    offset: usize,
}

impl Prefetch {
    #[inline]
    pub(super) fn new(starts: impl Iterator<Item = usize>, run_bytes: usize) -> Self {
        let mut new = Self { run_bytes, ..Self::default() };
        for (slot, start) in new.starts.iter_mut().zip(starts) {
            *slot = start;
            new.runs += 1;
        }
        new
    }

    /// Asks for the next `bytes`, which is a whole number of lines.
    #[inline(always)]
    pub(super) fn fetch(&mut self, bytes: usize) {
        if self.run >= self.runs {
            return;
        }
        for line in 0..bytes / LINE {
            hint(self.starts[self.run % MOST_LANES].wrapping_add(self.offset + line * LINE));
        }
        self.offset += bytes;
        if self.offset >= self.run_bytes {
            self.run += 1;
            self.offset = 0;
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
