//! Driving the kernel over one block, a part at a time.

use std::ops::Range;

use super::gather::Gatherer;
use super::plan::{Block, Plan};
use crate::kernel::{
    BlockInput, Destination, Float4, Kernel, Line, MOST_LANES, MatrixForm, Part, PerLane, Prefetch,
    Scatter, Workspace,
};
use crate::parallel::take_first;
use crate::rig::Rigs;
use crate::store::grow;

/// All that it takes to pose any block of a frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct Driver<'a> {
    pub kernel: Kernel,
    pub plan: &'a Plan,
    pub rigs: &'a Rigs,
    pub gatherer: Gatherer<'a>,
}

/// What is left of a job's output.
pub(super) enum Output<'a> {
    Palettes(MatrixForm, Scatter<'a>),
    Sink(MatrixForm, &'a (dyn Fn(usize, &[Float4]) + Sync)),
    Poses(&'a mut [Line]),
}

/// One thread's memory.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    input: BlockInput,
    workspace: Workspace,
    /// Palettes that go to a sink, or to nobody.
    staging: Vec<Float4>,
}

impl Driver<'_> {
    /// Makes room in `scratch` for any block of the frame.
    pub fn fit(&self, scratch: &mut Scratch) {
        let (size, parts) = (self.plan.largest_part, self.plan.most_parts);
        self.gatherer.fit(&mut scratch.input, size.bones);
        scratch.workspace.fit(size, parts, self.gatherer.most_overrides(size.bones));
        grow(&mut scratch.staging, size.joints * MOST_LANES * MatrixForm::Columns.len());
    }

    /// One linear sweep of the block's rig.
    pub fn pose(&self, block: &Block, scratch: &mut Scratch, output: &mut Output<'_>) {
        let Scratch { input, workspace, staging } = scratch;
        let width = block.width();
        let block_len = block.parts * block.lanes;
        for (number, (rig, positions)) in self.plan.parts_of(block).enumerate() {
            let rig = &self.rigs[rig];
            let part = Part { rig, detail: rig.detail(block.level), number, width };
            self.gatherer.fill(&self.plan.members[positions.clone()], number > 0, input);
            let upcoming = self.plan.members.get(positions.start + block_len..).unwrap_or_default();
            self.gatherer.prefetch(&upcoming[..block.lanes.min(upcoming.len())]);

            let joints = rig.character.palette_len();
            let mut palettes = PerLane::default();
            let mut upcoming = Prefetch::default();
            let destination = match output {
                Output::Poses(lines) => {
                    let len = rig.character.bones().len() * width.lines_per_matrix();
                    Destination::Poses(take_first(lines, len))
                }
                Output::Palettes(form, scatter) => {
                    scatter.upcoming(block_len, block.lanes, &mut upcoming);
                    scatter.lend(&mut palettes[..block.lanes]);
                    stage_the_empty(&mut palettes[..width.lanes()], staging, joints * form.len());
                    Destination::Palettes(*form, &mut palettes)
                }
                Output::Sink(form, _) => {
                    stage_the_empty(&mut palettes[..width.lanes()], staging, joints * form.len());
                    Destination::Palettes(*form, &mut palettes)
                }
            };
            self.kernel.pose(part, input, workspace, destination, &upcoming);
            if let Output::Sink(form, sink) = output {
                self.deliver(positions, staging, joints * form.len(), *sink);
            }
        }
    }

    /// Hands a part's staged palettes to the sink, joining those that are neighbours in the output.
    fn deliver(
        &self,
        positions: Range<usize>,
        staged: &[Float4],
        len: usize,
        sink: &dyn Fn(usize, &[Float4]),
    ) {
        let runs = &self.plan.layout.runs()[positions];
        let mut lane = 0;
        for joined in runs.chunk_by(|a, b| a.len == b.len && a.start + a.len == b.start) {
            if joined[0].len > 0 {
                sink(joined[0].start, &staged[lane * len..][..joined.len() * len]);
            }
            lane += joined.len();
        }
    }
}

/// Gives each lane that has nowhere to write its own `len` of `staging`.
#[inline]
fn stage_the_empty<'a>(palettes: &mut [&'a mut [Float4]], staging: &'a mut [Float4], len: usize) {
    for (palette, spare) in palettes.iter_mut().zip(staging.chunks_mut(len.max(1))) {
        if palette.is_empty() {
            *palette = spare;
        }
    }
}
