//! Posing one block: every pass runs on it while it is in cache.

use super::Frame;
use super::job::Output;
use super::plan::Block;
use crate::Affine;
use crate::armature::lineage;
use crate::bake::Baked;
use crate::crowd::Index;
use crate::kernel::{Float4, Format, LANES, Locals, Matrix, Prefetch, Quad, prefetch};
use crate::reuse::grow;
use crate::rig::{Part, Rig};

/// One thread's working memory.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    channels: Vec<Quad>,
    layer: Vec<Quad>,
    bones: Vec<Matrix>,
    /// For each part, the bone that it sits on, once its host has been swept.
    seats: Vec<Matrix>,
    /// Palettes that go to a sink, or to nobody.
    staging: Vec<Float4>,
}

/// The most that any block of a frame needs of each kind of scratch.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Needs {
    channels: usize,
    bones: usize,
    parts: usize,
    joints: usize,
}

impl Needs {
    pub fn including(self, rig: &Rig) -> Self {
        let parts = self.parts.max(rig.parts.len());
        rig.parts.iter().map(|part| &part.character.0).fold(self, |needs, character| Self {
            channels: needs.channels.max(character.channels.rest.len()),
            bones: needs.bones.max(character.bones.len() + 1),
            joints: needs.joints.max(character.joints.len()),
            parts,
        })
    }
}

impl Scratch {
    pub fn fit(&mut self, needs: Needs) {
        grow(&mut self.channels, needs.channels);
        grow(&mut self.layer, needs.channels);
        grow(&mut self.bones, needs.bones);
        grow(&mut self.seats, needs.parts);
        grow(&mut self.staging, needs.joints * LANES * Format::Columns.len());
    }
}

impl Frame<'_> {
    /// One linear sweep of the block's rig, a part at a time.
    pub(super) fn pose_block(&self, block: &Block, scratch: &mut Scratch, output: &mut Output<'_>) {
        let rig = &self.crowd.rigs[block.rig];
        for (number, part) in rig.parts.iter().enumerate() {
            let (character, detail) = (&*part.character.0, part.detail(block.level));
            let row = block.first_row + number;
            self.prefetch_state(row + rig.parts.len());
            // Empty lanes repeat the first, so that they too compute on sound numbers.
            let lanes = &self.plan.rows[row];
            let first = lanes[0].expect("a block has a member");
            let members = lanes.map(|member| member.unwrap_or(first));

            let (channels, layer) = (&mut scratch.channels, &mut scratch.layer);
            let varying = self.sample(character, 2 * detail.pairs, &members, channels, layer);
            let locals =
                Locals { varying: &scratch.channels[..varying], rest: &character.channels.rest };
            let bones = output.bones(character.bones.len() + 1, &mut scratch.bones);
            let seat = (number > 0).then_some(&scratch.seats[number]);
            self.place(&members, seat, &mut bones[character.bones.len()]);

            let mut skin = |format: Format, palettes: [&mut [Float4]; LANES], upcoming| {
                self.kernel.sweep_into_palettes(detail, locals, bones, format, palettes, upcoming);
            };
            match output {
                Output::Poses(_) => self.kernel.sweep(detail, locals, bones),
                Output::Palettes(format, scatter) => {
                    let mut palettes = scatter.next_row();
                    let len = detail.joints.len() * format.len();
                    for (lane, spare) in
                        palettes.iter_mut().zip(scratch.staging.chunks_mut(len.max(1)))
                    {
                        if lane.is_empty() {
                            *lane = spare;
                        }
                    }
                    skin(*format, palettes, scatter.upcoming(rig.parts.len() - 1));
                }
                Output::Sink(format, sink) => {
                    let len = detail.joints.len() * format.len();
                    skin(*format, stage(&mut scratch.staging, len), Prefetch::default());
                    self.deliver(row, &scratch.staging, len, *sink);
                }
            }

            for rider in rig.riders(number) {
                scratch.seats[rider] = self.seat(character, &rig.parts[rider], locals, bones);
            }
        }
    }

    /// Asks for the state of a row to come. After the sort, its members may be anywhere.
    #[inline]
    fn prefetch_state(&self, row: usize) {
        for &member in self.plan.rows.get(row).into_iter().flatten().flatten() {
            prefetch(&self.crowd.playbacks[member]);
            prefetch(&self.crowd.placements[member]);
        }
    }

    /// Each lane's placement: its own, or for a rider, its seat times its offset.
    fn place(&self, members: &[Index; LANES], seat: Option<&Matrix>, placement: &mut Matrix) {
        if self.model_space {
            *placement = Matrix::splat(&Affine::IDENTITY);
            return;
        }
        for (lane, &member) in members.iter().enumerate() {
            placement
                .set_lane(lane, &Affine::narrow(&self.crowd.placement_ahead(member, self.ahead)));
        }
        if let Some(seat) = seat {
            self.kernel.mount(seat, placement);
        }
    }

    /// The bone of `host` that `rider` sits on.
    fn seat(&self, host: &Baked, rider: &Part, locals: Locals<'_>, bones: &[Matrix]) -> Matrix {
        let bone = rider.seat.bone as usize;
        if rider.seat.inherit_scale {
            return bones[bone];
        }
        let chain = lineage(&host.bones, bone).map(|bone| host.channels.of_bone[bone]);
        self.kernel.unscaled(&bones[bone], &bones[host.bones.len()], locals, chain)
    }

    /// Hands a row's staged palettes to the sink, joining those that are neighbours in the output.
    fn deliver(&self, row: usize, staged: &[Float4], len: usize, sink: &dyn Fn(usize, &[Float4])) {
        let mut lane = 0;
        for run in
            self.plan.layout.row(row).chunk_by(|a, b| a.len == b.len && a.start + a.len == b.start)
        {
            if run[0].len > 0 {
                sink(run[0].start, &staged[lane * len..][..run.len() * len]);
            }
            lane += run.len();
        }
    }
}

fn stage(staging: &mut [Float4], len: usize) -> [&mut [Float4]; LANES] {
    let mut rest = staging;
    std::array::from_fn(|_| rest.split_off_mut(..len).expect("scratch fits the frame"))
}
