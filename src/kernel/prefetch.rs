//! Fetching the next block's state and output into cache while this block is computed.
//!
//! A store to an uncached line waits for the line to be read, and a block stores to eight short
//! runs at once, which the hardware's own prefetcher does not follow.

use super::lanes::LANES;

const LINE: usize = 64;

/// A cursor over eight runs of memory of one length. The default fetches nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Prefetch {
    starts: [usize; LANES],
    run_bytes: usize,
    run: usize,
    offset: usize,
}

impl Prefetch {
    pub(super) fn new(starts: [usize; LANES], run_bytes: usize) -> Self {
        Self { starts, run_bytes, run: 0, offset: 0 }
    }

    /// Asks for the next `bytes`, which is a whole number of lines.
    #[inline(always)]
    pub(super) fn fetch(&mut self, bytes: usize) {
        if self.run_bytes == 0 {
            return;
        }
        for line in 0..bytes / LINE {
            hint(self.starts[self.run % LANES].wrapping_add(self.offset + line * LINE));
        }
        self.offset += bytes;
        if self.offset >= self.run_bytes {
            (self.run, self.offset) = (self.run + 1, 0);
        }
    }
}

/// Asks for every line of `value`.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    let start = std::ptr::from_ref(value).addr();
    (0..size_of::<T>()).step_by(LINE).for_each(|offset| hint(start + offset));
    hint(start + size_of::<T>() - 1);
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
