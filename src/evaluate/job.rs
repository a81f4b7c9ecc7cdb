//! Dividing a frame into disjoint jobs, and driving the kernel over each job's blocks.

use std::fmt;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::gather::Gatherer;
use super::gather_mounts::DeepMounts;
use super::plan::{Block, Plan};
use crate::pose::kernel::{
    BlockInput, CacheLine, Destination, Layout, MAX_LANES, MatrixForm, Part, Prefetch, Scatter,
    Workspace,
};
use crate::pose::rig::Rigs;
use crate::support::parallel::{self, Columns, Divisible};
use crate::support::store::grow;

/// Computing this many lines of matrices takes about as long as waking a thread.
const LINES_PER_JOB: usize = 3600;
/// Blocks are staged until they have this many matrices. That is about 200 KB, which leaves room
/// for keys in any second-level cache.
const STAGED_MATRICES: usize = 4096;

/// A part of a frame that any thread can run. See [`palette_jobs`](crate::Frame::palette_jobs).
#[must_use = "a job writes nothing until it is run"]
pub struct Job<'a> {
    driver: &'a Driver<'a>,
    blocks: Range<usize>,
    target: Target<'a>,
}

pub(super) enum Target<'a> {
    Direct(Output<'a>),
    Chunks { form: MatrixForm, sink: Sink<'a>, max_load: usize },
}

impl Job<'_> {
    /// Poses the job's instances and writes their palettes, on the calling thread.
    pub fn run(mut self) {
        let mut memory = self.driver.scratch.lock().pop().unwrap_or_default();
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
        driver.scratch.lock().push(memory);
    }

    /// Makes room for any job of the frame.
    fn fit(&self, memory: &mut Memory) {
        let Driver { plan, gatherer, .. } = self.driver;
        let Scratch { input, workspace, discarded, deep } = &mut memory.scratch;
        deep.clear();
        let (size, parts) = (plan.largest_part, plan.max_parts);
        let marks = gatherer.crowd.high_water_marks();
        gatherer.fit(input, size.bones);
        workspace.fit(size, parts, marks.has_overrides || marks.goals > 0);
        workspace.pin_targets.fit(if parts > 1 { marks.goals * MAX_LANES } else { 0 });
        grow(discarded, size.joints * MAX_LANES * MatrixForm::Columns.floats());
        if let Target::Chunks { form, max_load, .. } = self.target {
            memory.staging.fit(max_load, form);
        }
    }

    /// At most `count` jobs of about equal cost, none of them empty.
    pub(super) fn divide(mut self, count: usize) -> impl Iterator<Item = Self> {
        let parts = 1..=count.min(self.blocks.len());
        parts.rev().map(move |left| self.split_off(1, left)).filter(|job| !job.blocks.is_empty())
    }

    /// Runs on the current rayon pool, unless waking it would cost more than it saves.
    pub(super) fn run_on_all_threads(self) {
        let jobs = self.cost() / LINES_PER_JOB;
        let threads = parallel::threads_for(jobs);
        if threads > 1 {
            // Allocate now, and not in whichever later frame first has every thread busy at once.
            let mut pool = self.driver.scratch.lock();
            let count = pool.len().max(threads);
            pool.resize_with(count, Box::default);
            pool.iter_mut().for_each(|memory| self.fit(memory));
        }
        parallel::run(self, jobs);
    }

    fn cost(&self) -> usize {
        let blocks = &self.driver.plan.blocks;
        blocks[self.blocks.end].first_line - blocks[self.blocks.start].first_line
    }
}

impl Divisible for Job<'_> {
    fn split_off(&mut self, parts: usize, of: usize) -> Self {
        let blocks = &self.driver.plan.blocks[self.blocks.start..=self.blocks.end];
        let target_line =
            blocks[0].first_line + (self.cost() as u64 * parts as u64 / of as u64) as usize;
        let count = blocks.partition_point(|block| block.first_line < target_line);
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
}

/// All that it takes to pose any block of a frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct Driver<'a> {
    pub plan: &'a Plan,
    pub rigs: &'a Rigs,
    pub gatherer: Gatherer<'a>,
    pub scratch: &'a ScratchPool,
}

/// What is left of a job's output.
pub(super) enum Output<'a> {
    Palettes(MatrixForm, Scatter<'a>),
    /// The same, in memory that is in cache already.
    Staged(MatrixForm, Scatter<'a>),
    Poses(&'a mut [CacheLine]),
}

impl Output<'_> {
    /// Takes away what belongs to the blocks from `first` up to `next`.
    fn split_off(&mut self, first: &Block, next: &Block) -> Self {
        let members = next.first_member - first.first_member;
        match self {
            Self::Palettes(form, all) => Self::Palettes(*form, all.split_off(members)),
            Self::Staged(form, all) => Self::Staged(*form, all.split_off(members)),
            Self::Poses(all) => Self::Poses(all.take_first(next.first_line - first.first_line)),
        }
    }
}

#[derive(Debug, Default)]
struct Scratch {
    input: BlockInput,
    workspace: Workspace,
    /// The palettes of lanes that are empty, or are not in the view.
    discarded: Vec<f32>,
    deep: DeepMounts,
}

impl Driver<'_> {
    /// The whole frame as one job.
    pub fn job<'j>(&'j self, target: Target<'j>) -> Job<'j> {
        Job { driver: self, blocks: 0..self.plan.blocks.len() - 1, target }
    }

    /// One linear sweep of the block's rig.
    fn pose(&self, block: &Block, scratch: &mut Scratch, output: &mut Output<'_>) {
        let Scratch { input, workspace, discarded, deep } = scratch;
        let width = block.width();
        let block_len = block.parts * block.lanes;
        let roots = &self.plan.members[block.first_member..][..block.lanes];
        workspace.pin_targets.clear(width);
        for (number, (rig, positions)) in self.plan.parts_of(block).enumerate() {
            let rig = &self.rigs[rig];
            let carries = block.parts > 1 && !rig.riders.is_empty();
            let part = Part { rig, lod: rig.lod(block.lod), number, width, carries };
            let members = &self.plan.members[positions.clone()];
            self.gatherer.fill(
                [roots, members],
                block.lod,
                &mut workspace.pin_targets,
                deep,
                input,
            );
            let upcoming = self.plan.members.get(positions.start + block_len..).unwrap_or_default();
            self.gatherer.crowd.prefetch_state(&upcoming[..block.lanes.min(upcoming.len())]);

            let mut upcoming = Prefetch::default();
            if let Output::Palettes(_, scatter) = output {
                scatter.upcoming(block_len, block.lanes, &mut upcoming);
            }
            let destination = match output {
                Output::Poses(lines) => {
                    let len = rig.character.bones().len() * width.lines_per_matrix();
                    Destination::Poses(lines.take_first(len))
                }
                Output::Palettes(form, scatter) | Output::Staged(form, scatter) => {
                    let (palettes, form) = (scatter.split_off(block.lanes), *form);
                    Destination::Palettes { form, palettes, discarded }
                }
            };
            self.gatherer.kernel.pose(part, input, workspace, destination, &upcoming);
        }
    }
}

/// Takes the index of a chunk's first matrix in the output, and the chunk.
pub(super) type Sink<'a> = &'a (dyn Fn(usize, &[f32]) + Sync);

#[derive(Debug, Default)]
pub(super) struct StagingBuffer {
    /// Where each staged palette goes in the output, and its member's index among those staged.
    order: Vec<(usize, usize)>,
    /// The palettes in that order, with no gaps.
    layout: Layout,
    matrices: Vec<f32>,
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

    fn fit(&mut self, load: usize, form: MatrixForm) {
        self.order.clear();
        self.order.reserve(load);
        self.layout.reserve(load);
        grow(&mut self.matrices, load * form.floats());
    }

    /// Poses all of `blocks` but the last, which only says where they end.
    fn stream(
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

            let scatter = self.layout.scatter(&mut self.matrices, form.floats());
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
            sink(start, &self.matrices[from * form.floats()..to * form.floats()]);
        }
    }
}
