//! Writing output that cannot be borrowed as a slice, through the host's writers.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use smallvec::SmallVec;

/// Enough that threads seldom want the same one at once.
const RUNS: usize = 32;
/// Shorter runs would cost the host more in allocations than they save in waiting.
const MIN_RUN_BYTES: usize = 256 << 10;

/// The host's writers, in order. A lock on each is what lets memory that cannot be borrowed as a
/// slice be filled from several threads, with no `unsafe` on either side.
pub(super) struct Runs<W>(SmallVec<[(Range<usize>, Mutex<W>); RUNS]>);

/// Something to write, and whether a run may span the gap before it.
pub(super) struct Piece {
    pub range: Range<usize>,
    pub gap_is_free: bool,
}

fn run_len<T>(output_len: usize) -> usize {
    output_len.div_ceil(RUNS).max(MIN_RUN_BYTES / size_of::<T>())
}

impl<W> Runs<W> {
    /// Opens an output of `len` items with no gaps.
    pub fn whole<T>(len: usize, open: impl FnMut(Range<usize>) -> W) -> Self {
        let run_len = run_len::<T>(len);
        Self::open((0..len).step_by(run_len).map(|at| at..at + run_len.min(len - at)), open)
    }

    /// Opens runs around `pieces`, which are in order and end by `end`.
    pub fn around<T>(
        pieces: impl Iterator<Item = Piece>,
        end: usize,
        open: impl FnMut(Range<usize>) -> W,
    ) -> Self {
        let (mut pieces, run_len) = (pieces.peekable(), run_len::<T>(end));
        let next_run = || {
            let Range { start, mut end } = pieces.next()?.range;
            let joins = |piece: &Piece| piece.gap_is_free && piece.range.start - start < run_len;
            while let Some(piece) = pieces.next_if(joins) {
                end = piece.range.end;
            }
            Some(start..end)
        };
        Self::open(std::iter::from_fn(next_run), open)
    }

    fn open(
        runs: impl Iterator<Item = Range<usize>>,
        mut open: impl FnMut(Range<usize>) -> W,
    ) -> Self {
        let runs = runs.filter(|run| !run.is_empty());
        Self(runs.map(|run| (run.clone(), Mutex::new(open(run)))).collect())
    }

    /// Writes `items` from index `start` in the whole output.
    pub fn write<T>(&self, mut start: usize, mut items: &[T])
    where
        W: FnMut(usize, &[T]),
    {
        while !items.is_empty() {
            let (run, writer) = &self.0[self.0.partition_point(|(run, _)| run.end <= start)];
            let (piece, rest) = items.split_at(items.len().min(run.end - start));
            writer.lock().unwrap_or_else(PoisonError::into_inner)(start - run.start, piece);
            start += piece.len();
            items = rest;
        }
    }
}
