//! Dividing a frame into disjoint jobs, and running them.

use std::fmt;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::chunks::{Sink, StagingBuffer};
use super::run::{Driver, Output, Scratch};
use crate::pose::kernel::MatrixForm;
use crate::support::parallel::{self, Divisible};

/// Computing this many lines of matrices takes about as long as waking a thread.
const LINES_PER_JOB: usize = 3600;

/// A share of a frame that any thread can run. See [`Frame::palette_jobs`](crate::Frame::palette_jobs).
#[must_use = "a job writes nothing until it is run"]
pub struct Job<'a> {
    driver: &'a Driver<'a>,
    scratch: &'a ScratchPool,
    blocks: Range<usize>,
    target: Target<'a>,
}

/// Where a job's results go.
pub(super) enum Target<'a> {
    Direct(Output<'a>),
    Chunks { form: MatrixForm, sink: Sink<'a>, max_load: usize },
}

impl<'a> Job<'a> {
    pub(super) fn whole(
        driver: &'a Driver<'a>,
        scratch: &'a ScratchPool,
        target: Target<'a>,
    ) -> Self {
        Self { driver, scratch, blocks: 0..driver.plan.blocks.len() - 1, target }
    }

    /// Poses this share on the calling thread.
    pub fn run(mut self) {
        let mut memory = self.scratch.lock().pop().unwrap_or_default();
        self.fit(&mut memory);
        let Memory { scratch, staging } = &mut *memory;
        let (driver, blocks) = (self.driver, &self.driver.plan.blocks);
        match &mut self.target {
            Target::Direct(output) => {
                blocks[self.blocks].iter().for_each(|block| driver.pose(block, scratch, output));
            }
            Target::Chunks { form, sink, .. } => {
                let with_end = &blocks[self.blocks.start..=self.blocks.end];
                staging.stream(driver, with_end, scratch, *form, *sink);
            }
        }
        self.scratch.lock().push(memory);
    }

    /// Makes room for any share of the frame.
    fn fit(&self, memory: &mut Memory) {
        self.driver.fit(&mut memory.scratch);
        if let Target::Chunks { form, max_load, .. } = self.target {
            memory.staging.fit(max_load, form);
        }
    }

    /// At most `count` jobs of about equal cost, none of them empty.
    pub(super) fn divide(mut self, count: usize) -> impl Iterator<Item = Self> {
        let shares = 1..=count.min(self.blocks.len());
        shares.rev().filter_map(move |left| {
            Some(self.split_off(1, left)).filter(|job| !job.blocks.is_empty())
        })
    }

    /// Runs on the current rayon pool, unless waking it would cost more than it saves.
    pub(super) fn run_on_all_threads(self) {
        let jobs = self.cost() / LINES_PER_JOB;
        let threads = parallel::threads_for(jobs);
        if threads > 1 {
            self.scratch.stock(threads, |memory| self.fit(memory));
        }
        parallel::run(self, jobs);
    }

    fn cost(&self) -> usize {
        let blocks = &self.driver.plan.blocks;
        blocks[self.blocks.end].first_line - blocks[self.blocks.start].first_line
    }
}

impl Divisible for Job<'_> {
    fn split_off(&mut self, shares: usize, of: usize) -> Self {
        let blocks = &self.driver.plan.blocks[self.blocks.start..=self.blocks.end];
        let goal = blocks[0].first_line + (self.cost() as u64 * shares as u64 / of as u64) as usize;
        let count = blocks.partition_point(|block| block.first_line < goal);
        let (first, next) = (blocks[0], blocks[count]);
        let target = match &mut self.target {
            Target::Direct(output) => Target::Direct(output.split_off(&first, &next)),
            &mut Target::Chunks { form, sink, max_load } => Target::Chunks { form, sink, max_load },
        };
        let start = self.blocks.start;
        self.blocks.start += count;
        Self { blocks: start..start + count, target, ..*self }
    }

    fn run(self) {
        Job::run(self);
    }
}

impl fmt::Debug for Job<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("blocks", &self.blocks).finish_non_exhaustive()
    }
}

/// What one job needs while it runs.
#[derive(Debug, Default)]
struct Memory {
    scratch: Scratch,
    staging: StagingBuffer,
}

/// Memory for as many jobs as have run at once. Boxes keep lending one cheap.
#[derive(Debug, Default)]
pub(super) struct ScratchPool(Mutex<Vec<Box<Memory>>>);

impl ScratchPool {
    fn lock(&self) -> MutexGuard<'_, Vec<Box<Memory>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Allocates now, and not in whichever later frame first has every thread busy at once.
    fn stock(&self, threads: usize, fit: impl Fn(&mut Memory)) {
        let mut pool = self.lock();
        let count = pool.len().max(threads);
        pool.resize_with(count, Box::default);
        pool.iter_mut().for_each(|memory| fit(memory));
    }
}
