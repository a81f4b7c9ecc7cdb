//! Dividing a frame into disjoint jobs, and running them.

use std::fmt;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Frame;
use super::block::{Needs, Scratch};
use crate::kernel::{Float4, Format, Matrix, Scatter};

/// A share of a frame that any thread can run. See [`Frame::palette_jobs`].
#[must_use = "a job writes nothing until it is run"]
pub struct Job<'a> {
    frame: &'a Frame<'a>,
    blocks: Range<usize>,
    output: Output<'a>,
}

/// What is left of a job's output.
pub(super) enum Output<'a> {
    Palettes(Format, Scatter<'a>),
    Sink(Format, &'a (dyn Fn(usize, &[Float4]) + Sync)),
    Poses(&'a mut [Matrix]),
}

impl<'a> Output<'a> {
    /// Where the next part's bones go: into the pose buffer, or else into `scratch`.
    #[inline]
    pub fn bones<'s>(&mut self, len: usize, scratch: &'s mut [Matrix]) -> &'s mut [Matrix]
    where
        'a: 's,
    {
        match self {
            Self::Poses(poses) => poses.split_off_mut(..len).expect("the buffer fits the frame"),
            Self::Palettes(..) | Self::Sink(..) => &mut scratch[..len],
        }
    }
}

impl<'a> Job<'a> {
    pub(super) fn whole(frame: &'a Frame<'a>, output: Output<'a>) -> Self {
        Self { frame, blocks: 0..frame.plan.blocks.len() - 1, output }
    }

    /// Poses this share on the calling thread.
    pub fn run(mut self) {
        let frame = self.frame;
        let mut scratch = frame.scratch.take(frame.needs);
        for block in &frame.plan.blocks[self.blocks] {
            frame.pose_block(block, &mut scratch, &mut self.output);
        }
        frame.scratch.lock().push(scratch);
    }

    /// At most `count` jobs of about equal cost, none of them empty.
    pub(super) fn divide(mut self, count: usize) -> impl Iterator<Item = Self> {
        let shares = 1..=count.min(self.blocks.len());
        shares.rev().filter_map(move |left| {
            Some(self.split_off(1, left)).filter(|job| !job.blocks.is_empty())
        })
    }

    /// How many matrices each lane computes.
    fn cost(&self) -> usize {
        let blocks = &self.frame.plan.blocks;
        blocks[self.blocks.end].first_matrix - blocks[self.blocks.start].first_matrix
    }

    /// Takes away the first `shares` out of `of`.
    fn split_off(&mut self, shares: usize, of: usize) -> Self {
        let blocks = &self.frame.plan.blocks[self.blocks.start..=self.blocks.end];
        let goal =
            blocks[0].first_matrix + (self.cost() as u64 * shares as u64 / of as u64) as usize;
        let count = blocks.partition_point(|block| block.first_matrix < goal);
        let (first, next) = (blocks[0], blocks[count]);
        let output = match &mut self.output {
            Output::Palettes(format, all) => {
                Output::Palettes(*format, all.split_off(next.first_row - first.first_row))
            }
            Output::Sink(format, sink) => Output::Sink(*format, *sink),
            poses @ Output::Poses(_) => {
                Output::Poses(poses.bones(next.first_matrix - first.first_matrix, &mut []))
            }
        };
        let start = self.blocks.start;
        self.blocks.start += count;
        Self { frame: self.frame, blocks: start..start + count, output }
    }

    /// Runs on the current rayon pool, unless waking it would cost more than it saves.
    pub(super) fn run_on_all_threads(self) {
        #[cfg(feature = "rayon")]
        if self.is_worth_sharing() {
            let threads = rayon::current_num_threads();
            self.frame.scratch.stock(threads, self.frame.needs);
            let jobs = (self.cost() / Self::LEAST_COST).min(threads * Self::JOBS_PER_THREAD);
            return self.fork(jobs);
        }
        self.run();
    }
}

#[cfg(feature = "rayon")]
impl Job<'_> {
    /// About 25 µs of work.
    const LEAST_COST: usize = 600;
    /// Enough that a thread which starts late, or runs slow, holds up little.
    const JOBS_PER_THREAD: usize = 16;

    fn is_worth_sharing(&self) -> bool {
        // A worker goes on working while the others wake. A thread outside the pool only waits.
        let least_jobs = if rayon::current_thread_index().is_some() { 2 } else { 8 };
        self.cost() >= least_jobs * Self::LEAST_COST && rayon::current_num_threads() > 1
    }

    fn fork(mut self, jobs: usize) {
        if jobs < 2 {
            return self.run();
        }
        let first = self.split_off(jobs / 2, jobs);
        rayon::join(|| first.fork(jobs / 2), || self.fork(jobs - jobs / 2));
    }
}

impl fmt::Debug for Job<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("blocks", &self.blocks).finish_non_exhaustive()
    }
}

/// Scratch memory for as many jobs as have run at once.
#[derive(Debug, Default)]
pub(super) struct ScratchPool(Mutex<Vec<Scratch>>);

impl ScratchPool {
    fn lock(&self) -> MutexGuard<'_, Vec<Scratch>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, needs: Needs) -> Scratch {
        let mut scratch = self.lock().pop().unwrap_or_default();
        scratch.fit(needs);
        scratch
    }

    /// Allocates now, and not in whichever later frame first has every thread busy at once.
    #[cfg(feature = "rayon")]
    fn stock(&self, threads: usize, needs: Needs) {
        let mut pool = self.lock();
        let count = pool.len().max(threads);
        pool.resize_with(count, Scratch::default);
        pool.iter_mut().for_each(|scratch| scratch.fit(needs));
    }
}
