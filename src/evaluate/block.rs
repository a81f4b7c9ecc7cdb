//! Posing one block: gathering each lane's state, and running the passes while it is in cache.

use glam::DVec4;

use super::Frame;
use super::job::Output;
use super::plan::Block;
use crate::Affine;
use crate::armature::lineage;
use crate::bake::Baked;
use crate::crowd::Index;
use crate::kernel::{Float4, Format, LANES, Lanes, Locals, Matrix, Prefetch, Quad, Strength, Taps};
use crate::playback::{Animator, Mix};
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
            // Empty lanes repeat the first, so that they too compute on sound numbers.
            let lanes = &self.plan.rows[row];
            let members = lanes.map(|member| member.or(lanes[0]).expect("a block has a member"));

            let varying = self.sample(
                character,
                2 * detail.pairs,
                &members,
                &mut scratch.channels,
                &mut scratch.layer,
            );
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
                    for (palette, spare) in
                        palettes.iter_mut().zip(stage(&mut scratch.staging, len))
                    {
                        if palette.is_empty() {
                            *palette = spare;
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

    /// Fills the first of `pose` with the block's local pose, and says how many channels that is.
    fn sample(
        &self,
        character: &Baked,
        keyed: usize,
        members: &[Index; LANES],
        pose: &mut [Quad],
        layer: &mut [Quad],
    ) -> usize {
        let animators = members.map(|member| self.crowd.animator(member));
        if animators.iter().all(Option::is_none) {
            let heads = members.map(|member| &self.crowd.playbacks[member].head);
            let segments = heads.map(|head| head.after(self.ahead).sample(1.0).segment(character));
            self.kernel.sample(&Taps { segments, weights: Lanes::default() }, &mut pose[..keyed]);
            return keyed;
        }
        self.mix(
            character,
            &members.map(|member| self.crowd.base_mix(member, self.ahead)),
            &mut pose[..keyed],
        );
        self.lay_layers(character, &animators, &mut layer[..keyed], &mut pose[..keyed]);
        apply_overrides(character, &animators, keyed, pose)
    }

    fn mix(&self, character: &Baked, mixes: &[Mix; LANES], pose: &mut [Quad]) {
        let (channels, terms) =
            (&character.channels.keyed, mixes.iter().map(|mix| mix.0.len()).fold(1, usize::max));
        let mut taps = Taps::default();
        let rest = character.clip(character.rest_clip()).timeline.segment(0.0);
        for term in 0..terms {
            for (lane, Mix(samples)) in mixes.iter().enumerate() {
                let sample = samples.get(term).or(samples.first());
                taps.segments[lane] = sample.map_or(rest, |sample| sample.segment(character));
                taps.weights.0[lane] = match samples.get(term) {
                    _ if term == 0 && samples.len() <= 1 => 1.0,
                    Some(sample) => sample.weight as f32,
                    None => 0.0,
                };
            }
            match term {
                0 if terms == 1 => self.kernel.sample(&taps, pose),
                0 => self.kernel.start_mix(&taps, channels, pose),
                _ => self.kernel.add_to_mix(&taps, channels, pose),
            }
        }
    }

    /// Each lane's first layer, then each one's second, and so on, whatever their kinds.
    fn lay_layers(
        &self,
        character: &Baked,
        animators: &[Option<&Animator>; LANES],
        scratch: &mut [Quad],
        pose: &mut [Quad],
    ) {
        let most = animators.iter().flatten().map(|animator| animator.layers.len()).max();
        for depth in 0..most.unwrap_or(0) {
            let (mut mixes, mut strengths) =
                (<[Mix; LANES]>::default(), [Strength::default(); LANES]);
            for (lane, animator) in animators.iter().enumerate() {
                let Some(layer) = animator.and_then(|it| it.layers.get(depth)) else { continue };
                let (mix, weight) = layer.mix(character, self.ahead);
                mixes[lane] = mix;
                strengths[lane] = Strength {
                    weight: weight as f32,
                    mask: layer.mask.as_deref(),
                    additive: layer.additive,
                };
            }
            if strengths.iter().any(|strength| strength.weight > 0.0) {
                self.mix(character, &mixes, scratch);
                self.kernel.overlay(scratch, &strengths, &character.channels.keyed, pose);
            }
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

/// Overrides are few and may touch any channel, so they are scalar, and make every channel vary.
fn apply_overrides(
    character: &Baked,
    animators: &[Option<&Animator>; LANES],
    keyed: usize,
    pose: &mut [Quad],
) -> usize {
    if animators.iter().flatten().all(|animator| animator.overrides.is_empty()) {
        return keyed;
    }
    let rest = &character.channels.rest;
    pose[keyed..]
        .iter_mut()
        .zip(&rest[keyed..])
        .for_each(|(quad, &value)| *quad = Quad::splat(value));
    for (lane, animator) in animators.iter().enumerate() {
        for (bone, change) in animator.iter().flat_map(|animator| &animator.overrides) {
            let channels = character.channels.of_bone[*bone as usize];
            let read =
                |number: u32, _| DVec4::from(pose[number as usize].lane(lane).map(f64::from));
            let changed = change.apply(channels.pose(read));
            for (number, property) in channels.each() {
                pose[number as usize].set_lane(lane, property.of(&changed).as_vec4().into());
            }
        }
    }
    rest.len()
}
