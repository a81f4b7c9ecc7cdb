//! Filling a few long runs of write-only memory, from chunks that come in any order.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use arrayvec::ArrayVec;

/// Enough that threads seldom want the same one at once.
const MOST_RUNS: usize = 32;
/// Shorter runs would cost the host more in allocations than they save in waiting.
const LEAST_RUN_BYTES: usize = 256 << 10;

/// The host's writers for equal runs of an output. A lock on each is what lets memory that cannot be
/// borrowed as a slice be filled from several threads, with no `unsafe` on either side.
pub(super) struct Runs<W> {
    writers: ArrayVec<Mutex<W>, MOST_RUNS>,
    run_len: usize,
}

impl<W> Runs<W> {
    /// Opens all the runs of an output of `len` items.
    pub fn open<T>(len: usize, open: impl Fn(Range<usize>) -> W) -> Self {
        let run_len = len.div_ceil(MOST_RUNS).max(LEAST_RUN_BYTES / size_of::<T>());
        let writer = |start: usize| Mutex::new(open(start..start + run_len.min(len - start)));
        Self { writers: (0..len).step_by(run_len).map(writer).collect(), run_len }
    }

    /// Writes `items` from the place `start` in the whole output.
    pub fn write<T>(&self, mut start: usize, mut items: &[T])
    where
        W: FnMut(usize, &[T]),
    {
        while !items.is_empty() {
            let (run, within) = (start / self.run_len, start % self.run_len);
            let (piece, rest) = items.split_at(items.len().min(self.run_len - within));
            self.writers[run].lock().unwrap_or_else(PoisonError::into_inner)(within, piece);
            start += piece.len();
            items = rest;
        }
    }
}
