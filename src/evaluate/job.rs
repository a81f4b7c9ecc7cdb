//! Dividing a frame into disjoint jobs, and running them.

use std::fmt;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::run::{Driver, Output, Scratch};
use crate::parallel::{self, Divisible, take_first};

/// Computing this many lines of matrices takes about as long as waking a thread.
const LINES_PER_JOB: usize = 3600;

/// A share of a frame that any thread can run. See [`Frame::palette_jobs`](crate::Frame::palette_jobs).
#[must_use = "a job writes nothing until it is run"]
pub struct Job<'a> {
    driver: &'a Driver<'a>,
    scratch: &'a ScratchPool,
    blocks: Range<usize>,
    output: Output<'a>,
}

impl<'a> Job<'a> {
    pub(super) fn whole(
        driver: &'a Driver<'a>,
        scratch: &'a ScratchPool,
        output: Output<'a>,
    ) -> Self {
        Self { driver, scratch, blocks: 0..driver.plan.blocks.len() - 1, output }
    }

    /// Poses this share on the calling thread.
    pub fn run(mut self) {
        let mut scratch = self.scratch.lock().pop().unwrap_or_default();
        self.driver.fit(&mut scratch);
        for block in &self.driver.plan.blocks[self.blocks] {
            self.driver.pose(block, &mut scratch, &mut self.output);
        }
        self.scratch.lock().push(scratch);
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
            self.scratch.stock(threads, self.driver);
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
        let output = match &mut self.output {
            Output::Palettes(form, all) => {
                Output::Palettes(*form, all.split_off(next.first_member - first.first_member))
            }
            Output::Sink(form, sink) => Output::Sink(*form, *sink),
            Output::Poses(all) => {
                Output::Poses(take_first(all, next.first_line - first.first_line))
            }
        };
        let start = self.blocks.start;
        self.blocks.start += count;
        Self { blocks: start..start + count, output, ..*self }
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

/// Scratch memory for as many jobs as have run at once. Boxes keep lending one cheap.
#[derive(Debug, Default)]
#[expect(clippy::vec_box)]
pub(super) struct ScratchPool(Mutex<Vec<Box<Scratch>>>);

impl ScratchPool {
    #[expect(clippy::vec_box)]
    fn lock(&self) -> MutexGuard<'_, Vec<Box<Scratch>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Allocates now, and not in whichever later frame first has every thread busy at once.
    fn stock(&self, threads: usize, driver: &Driver<'_>) {
        let mut pool = self.lock();
        let count = pool.len().max(threads);
        pool.resize_with(count, Box::default);
        pool.iter_mut().for_each(|scratch| driver.fit(scratch));
    }
}
