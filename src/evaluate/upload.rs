//! Writing output that cannot be borrowed as a slice, through a staging buffer and host writers.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use smallvec::SmallVec;

use super::job::{Driver, Output, Scratch};
use super::plan::{Block, Plan};
use crate::pose::kernel::{Float4, Layout, MatrixForm};
use crate::support::store::grow;

/// Enough that threads seldom want the same one at once.
const RUNS: usize = 32;
/// Shorter runs would cost the host more in allocations than they save in waiting.
const MIN_RUN_BYTES: usize = 256 << 10;
/// Blocks are staged until they have this many matrices. That is about 200 KB, which leaves room
/// for keys in any second-level cache.
const STAGED_MATRICES: usize = 4096;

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

/// Takes the index of a chunk's first matrix in the output, and the chunk.
pub(super) type Sink<'a> = &'a (dyn Fn(usize, &[Float4]) + Sync);

#[derive(Debug, Default)]
pub(super) struct StagingBuffer {
    /// Where each staged palette goes in the output, and its member's index among those staged.
    order: Vec<(usize, usize)>,
    /// The palettes in that order, with no gaps.
    layout: Layout,
    matrices: Vec<Float4>,
}

/// How much is staged for the blocks before this. A member counts too, since it may have no matrix.
fn load_before(block: &Block) -> usize {
    block.first_matrix + block.first_member
}

impl StagingBuffer {
    /// The most that is ever staged at once for this plan.
    pub fn max_load(plan: &Plan) -> usize {
        let loads = plan.blocks.windows(2).map(|it| load_before(&it[1]) - load_before(&it[0]));
        let (largest, all) = loads.fold((0, 0), |(max, sum), load| (load.max(max), sum + load));
        all.min(STAGED_MATRICES + largest)
    }

    pub fn fit(&mut self, load: usize, form: MatrixForm) {
        self.order.clear();
        self.order.reserve(load);
        self.layout.reserve(load);
        grow(&mut self.matrices, load * form.len());
    }

    /// Poses all of `blocks` but the last, which only says where they end.
    pub fn stream(
        &mut self,
        driver: &Driver<'_>,
        mut blocks: &[Block],
        scratch: &mut Scratch,
        form: MatrixForm,
        sink: Sink<'_>,
    ) {
        while let [first, .., _] = blocks {
            let full = load_before(first) + STAGED_MATRICES;
            let count = blocks[..blocks.len() - 1].partition_point(|it| load_before(it) < full);
            let runs = &driver.plan.layout.runs()[first.first_member..blocks[count].first_member];

            self.order.clear();
            self.order.extend(runs.iter().map(|run| run.start).zip(0..));
            self.order.retain(|&(_, member)| runs[member].len > 0);
            self.order.sort_unstable_by_key(|&(start, _)| start);
            self.layout.reset(runs.len());
            for &(_, member) in &self.order {
                self.layout.assign(member, self.layout.end(), runs[member].len);
            }

            let scatter = self.layout.scatter(&mut self.matrices, form.len());
            let mut output = Output::Staged(form, scatter);
            for block in &blocks[..count] {
                driver.pose(block, scratch, &mut output);
            }
            self.deliver(form, sink);
            blocks = &blocks[count..];
        }
    }

    /// Palettes that are neighbours in the output go as one chunk.
    fn deliver(&self, form: MatrixForm, sink: Sink<'_>) {
        let staged = self.layout.runs();
        let touch = |a: &(usize, usize), b: &(usize, usize)| a.0 + staged[a.1].len == b.0;
        for joined in self.order.chunk_by(touch) {
            let ((start, first), (_, last)) = (joined[0], joined[joined.len() - 1]);
            let (from, to) = (staged[first].start, staged[last].start + staged[last].len);
            sink(start, &self.matrices[from * form.len()..to * form.len()]);
        }
    }
}
