//! Driving the kernel over one block, a part at a time.

use super::gather::Gatherer;
use super::plan::{Block, Plan};
use crate::pose::kernel::{
    BlockInput, CacheLine, Destination, Kernel, MAX_LANES, MatrixForm, Part, PerLane, Prefetch,
    Scatter, UninitFloat4, Workspace,
};
use crate::pose::rig::Rigs;
use crate::support::parallel::take_first;
use crate::support::store::grow;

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
    /// The same, in memory that is in cache already.
    Staged(MatrixForm, Scatter<'a>),
    Poses(&'a mut [CacheLine]),
}

impl Output<'_> {
    /// Takes away what belongs to the blocks from `first` up to `next`.
    pub fn split_off(&mut self, first: &Block, next: &Block) -> Self {
        let members = next.first_member - first.first_member;
        match self {
            Self::Palettes(form, all) => Self::Palettes(*form, all.split_off(members)),
            Self::Staged(form, all) => Self::Staged(*form, all.split_off(members)),
            Self::Poses(all) => Self::Poses(take_first(all, next.first_line - first.first_line)),
        }
    }
}

/// One thread's memory.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    input: BlockInput,
    workspace: Workspace,
    /// Palettes that go to nobody.
    discarded: Vec<UninitFloat4>,
}

impl Driver<'_> {
    /// Makes room in `scratch` for any block of the frame.
    pub fn fit(&self, scratch: &mut Scratch) {
        let (size, parts) = (self.plan.largest_part, self.plan.max_parts);
        self.gatherer.fit(&mut scratch.input, size.bones);
        scratch.workspace.fit(size, parts, self.gatherer.most_amended(size.bones));
        scratch.workspace.pin_targets.fit(if parts > 1 { self.gatherer.max_goals() } else { 0 });
        grow(&mut scratch.discarded, size.joints * MAX_LANES * MatrixForm::Columns.len());
    }

    /// One linear sweep of the block's rig.
    pub fn pose(&self, block: &Block, scratch: &mut Scratch, output: &mut Output<'_>) {
        let Scratch { input, workspace, discarded } = scratch;
        let width = block.width();
        let block_len = block.parts * block.lanes;
        workspace.pin_targets.clear(width);
        for (number, (rig, positions)) in self.plan.parts_of(block).enumerate() {
            let rig = &self.rigs[rig];
            let carries = block.parts > 1 && !rig.riders.is_empty();
            let part = Part { rig, lod: rig.lod(block.level), number, width, carries };
            let members = &self.plan.members[positions.clone()];
            self.gatherer.fill(members, number > 0, block.level, &mut workspace.pin_targets, input);
            let upcoming = self.plan.members.get(positions.start + block_len..).unwrap_or_default();
            self.gatherer.prefetch(&upcoming[..block.lanes.min(upcoming.len())]);

            let joints = rig.character.palette_len();
            let mut palettes = PerLane::default();
            let mut upcoming = Prefetch::default();
            if let Output::Palettes(_, scatter) = output {
                scatter.upcoming(block_len, block.lanes, &mut upcoming);
            }
            let destination = match output {
                Output::Poses(lines) => {
                    let len = rig.character.bones().len() * width.lines_per_matrix();
                    Destination::Poses(take_first(lines, len))
                }
                Output::Palettes(form, scatter) | Output::Staged(form, scatter) => {
                    scatter.lend(&mut palettes[..block.lanes]);
                    fill_the_empty(&mut palettes[..width.lanes()], discarded, joints * form.len());
                    Destination::Palettes(*form, &mut palettes)
                }
            };
            self.kernel.pose(part, input, workspace, destination, &upcoming);
        }
    }
}

/// Gives each lane that has nowhere to write its own `len` of `spare`.
#[inline]
fn fill_the_empty<'a>(
    palettes: &mut [&'a mut [UninitFloat4]],
    spare: &'a mut [UninitFloat4],
    len: usize,
) {
    for (palette, spare) in palettes.iter_mut().zip(spare.chunks_mut(len.max(1))) {
        if palette.is_empty() {
            *palette = spare;
        }
    }
}
