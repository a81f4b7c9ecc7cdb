//! Posing one part of a block: every pass runs on it while it is in cache.

use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f32x16};

use super::algebra::{Affine, Vec4};
use super::ik::Block;
use super::lanes::{CacheLine, Float4, Width, pass};
use super::locals::{self, Locals, LocalsMut, QUADS_PER_OVERRIDE};
use super::model_space::{ModelSpaceLayer, overlay_unsampled};
use super::wide::{Matrix, Quad, Wide};
use super::{
    BlockInput, GoalsInput, Kernel, LayerInput, MatrixForm, PinTargets, Prefetch, Scatter,
    dispatch, layer, sample, socket, sweep,
};
use crate::character::{Lod, MatrixSlot};
use crate::pose::rig::{PartSize, Rig};
use crate::support::store::grow;

const LINES_PER_OVERRIDE: usize = 4 * QUADS_PER_OVERRIDE;

/// One character of a block's rig. A block's parts are posed in order, mounts before their riders.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub rig: &'a Rig,
    pub lod: &'a Lod,
    pub number: usize,
    pub width: Width,
    /// Later parts ride on it.
    pub carries: bool,
}

pub(crate) enum Destination<'a> {
    /// A matrix for each bone.
    Poses(&'a mut [CacheLine]),
    /// A palette for each lane. Those that have nowhere to write use the `discarded` memory.
    Palettes { form: MatrixForm, palettes: Scatter<'a>, discarded: &'a mut [f32] },
}

/// One thread's working memory.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pose: Vec<CacheLine>,
    layer: Vec<CacheLine>,
    /// A number for each channel.
    spare: Vec<CacheLine>,
    /// For a layer in model space, by bone.
    is_needed: Vec<bool>,
    differences: Vec<CacheLine>,
    override_of: Vec<Option<u32>>,
    overridden: Vec<CacheLine>,
    slots: Vec<CacheLine>,
    /// For each part, its socket, once its mount has been swept.
    sockets: Vec<CacheLine>,
    pub pin_targets: PinTargets,
}

impl Workspace {
    /// Makes room for blocks of either width, with `parts` parts of at most this `size`.
    /// Overrides and goals need more, if the crowd `has_corrections`.
    pub fn fit(&mut self, size: PartSize, parts: usize, has_corrections: bool) {
        let per_matrix = Width::Sixteen.lines_per_matrix();
        grow(&mut self.pose, 4 * size.channels);
        grow(&mut self.layer, 4 * size.channels);
        grow(&mut self.spare, size.channels);
        grow(&mut self.is_needed, size.bones);
        grow(&mut self.differences, 4 * size.bones);
        grow(&mut self.override_of, size.bones);
        grow(&mut self.overridden, usize::from(has_corrections) * size.bones * LINES_PER_OVERRIDE);
        grow(&mut self.slots, size.slots * per_matrix);
        grow(&mut self.sockets, parts * per_matrix);
    }
}

impl Kernel {
    /// Poses a part, and meanwhile fetches the memory that is `upcoming`.
    pub fn pose(
        self,
        part: Part<'_>,
        input: &BlockInput,
        workspace: &mut Workspace,
        destination: Destination<'_>,
        upcoming: &Prefetch,
    ) {
        // The unit tests compare the two widths, which one instruction set is enough for.
        #[cfg(all(test, target_arch = "x86_64"))]
        dispatch!(@on self.level.as_avx2(), simd => pose_at_its_width(simd, part, input, workspace, destination, upcoming));
        #[cfg(not(all(test, target_arch = "x86_64")))]
        dispatch!(self.level, simd => pose_at_its_width(simd, part, input, workspace, destination, upcoming));
    }
}

/// Only tests run sixteen lanes where they do not pay. The condition is a constant, so that no
/// other build even compiles that code.
#[inline(always)]
fn pose_at_its_width<S: Simd>(
    simd: S,
    part: Part<'_>,
    input: &BlockInput,
    workspace: &mut Workspace,
    destination: Destination<'_>,
    upcoming: &Prefetch,
) {
    if part.width == Width::Eight {
        pose::<f32x8<S>>(simd, part, input, workspace, destination, upcoming);
    } else if const { cfg!(all(test, not(target_family = "wasm"))) || Width::has_sixteen::<S>() } {
        pose::<f32x16<S>>(simd, part, input, workspace, destination, upcoming);
    } else {
        unreachable!("a block is no wider than its kernel");
    }
}

#[inline(never)]
fn pose<W: Wide>(
    simd: W::Level,
    part: Part<'_>,
    input: &BlockInput,
    workspace: &mut Workspace,
    destination: Destination<'_>,
    upcoming: &Prefetch,
) {
    let character = &*part.rig.character.0;
    let channels = &character.channels;
    let held = mix_layers::<W>(simd, part, input, workspace);
    let pose: &mut [Quad<W>] = &mut cast_slice_mut(&mut workspace.pose)[..held];
    let spare = cast_slice_mut(&mut workspace.spare);
    let slots = cast_slice_mut(&mut workspace.slots);
    let sockets: &mut [Matrix<W>] = &mut cast_slice_mut(&mut workspace.sockets)[part.number..];

    pass!(simd, locals::find_factors::<W>(simd, pose, spare));
    pass!(simd, place::<W>(simd, input, &sockets[0], slots));

    let mut locals_mut;
    let locals = if input.overrides.is_empty() && input.goals.is_empty() {
        let rest = &channels.rest;
        Locals::<W> { simd, sampled: pose, factors: spare, rest, override_of: &[], overridden: &[] }
    } else {
        let override_of = &mut workspace.override_of[..character.bones.len()];
        grow(&mut workspace.overridden, character.bones.len() * LINES_PER_OVERRIDE);
        let overridden = cast_slice_mut(&mut workspace.overridden);
        locals_mut = LocalsMut::new(simd, (pose, spare), &channels.rest, override_of, overridden);
        for change in &input.overrides {
            pass!(simd, layer::apply_override(channels, &mut locals_mut, change));
        }
        if !input.goals.is_empty() {
            let placement = &slots[MatrixSlot::PLACEMENT.get()];
            let block = Block { character, locals: &mut locals_mut, placement };
            solve_goals(block, &input.goals, &mut workspace.pin_targets);
        }
        locals_mut.get()
    };

    let sweep = match destination {
        Destination::Poses(_) => &part.lod.poses,
        Destination::Palettes { .. } => &part.lod.palettes,
    };
    match destination {
        Destination::Poses(bones) => {
            pass!(simd, sweep::into_poses(sweep, locals, slots, cast_slice_mut(bones)))
        }
        Destination::Palettes { form: MatrixForm::Compact, palettes, discarded } => {
            let palettes = &mut palettes.lend(W::LEN, discarded, sweep.outputs.len());
            pass!(simd, sweep::into_compact::<W>(sweep, locals, slots, palettes, upcoming));
        }
        Destination::Palettes { form, palettes, discarded } => {
            let palettes = &mut palettes.lend(W::LEN, discarded, sweep.outputs.len());
            if form == MatrixForm::Rows {
                pass!(simd, sweep::into_palettes::<W, 3>(sweep, locals, slots, palettes, upcoming));
            } else {
                pass!(simd, sweep::into_palettes::<W, 4>(sweep, locals, slots, palettes, upcoming));
            }
        }
    }
    if part.carries {
        pass!(simd, socket::write_sockets(part.rig, sweep, locals, slots, sockets));
    }
}

/// Samples the base layer into the workspace's pose, and applies the others. Returns how many
/// channels the pose holds.
#[inline(always)]
fn mix_layers<W: Wide>(
    simd: W::Level,
    Part { rig, lod, .. }: Part<'_>,
    input: &BlockInput,
    workspace: &mut Workspace,
) -> usize {
    let (character, sampled) = (&*rig.character.0, 2 * lod.pairs);
    let (channels, bones) = (&character.channels, character.bones.len());
    let pose: &mut [Quad<W>] = cast_slice_mut(&mut workspace.pose);
    let over: &mut [Quad<W>] = cast_slice_mut(&mut workspace.layer);
    let spare = cast_slice_mut(&mut workspace.spare);
    sample::mix::<W>(
        simd,
        character,
        &input.samples[input.base.clone()],
        &mut pose[..sampled],
        spare,
    );

    // A layer in model space can turn a bone that no clip does, and the pose then holds every channel.
    let mut held = sampled;
    for (layer, weights) in input.layers.iter().zip(input.layer_weights.chunks(bones)) {
        let &LayerInput { ref samples, additive, model_space: lanes } = layer;
        let in_model_space = ModelSpaceLayer { character, lod, weights, lanes };
        sample::mix::<W>(
            simd,
            character,
            &input.samples[samples.clone()],
            &mut over[..sampled],
            spare,
        );
        if lanes != 0 || held > sampled {
            pass!(simd, {
                if held == sampled && in_model_space.corrects_unsampled::<W>(simd, sampled) {
                    held = channels.rest.len();
                    fill_with_rest::<W>(simd, &channels.rest[sampled..], &mut pose[sampled..held]);
                }
                fill_with_rest::<W>(simd, &channels.rest[sampled..], &mut over[sampled..held]);
                let spare =
                    (&mut workspace.is_needed[..bones], cast_slice_mut(&mut workspace.differences));
                in_model_space.correct::<W>(simd, &pose[..held], &mut over[..held], spare);
                if held > sampled {
                    overlay_unsampled::<W>(
                        simd,
                        (character, sampled),
                        over,
                        (weights, additive),
                        pose,
                    );
                }
            });
        }
        let pose = &mut pose[..sampled];
        pass!(simd, layer::overlay::<W>(simd, &channels.keyed, over, weights, additive, pose));
    }
    held
}

#[inline(always)]
fn fill_with_rest<W: Wide>(simd: W::Level, rest: &[Float4], channels: &mut [Quad<W>]) {
    for (quad, value) in channels.iter_mut().zip(rest) {
        Vec4::<W>::splat(simd, value).store(quad);
    }
}

#[inline(never)]
fn solve_goals<W: Wide>(block: Block<'_, '_, W>, goals: &GoalsInput, pin_targets: &mut PinTargets) {
    let simd = block.locals.simd;
    let mut placement = *block.placement;
    if goals.has_placements {
        pass!(simd, {
            let outer = Affine::<W>::gather(simd, &goals.placements);
            (outer * Affine::load(simd, block.placement)).store(&mut placement);
        });
    }
    let mut block = Block { placement: &placement, ..block };
    if !goals.foot_ik.legs.is_empty() {
        pass!(simd, block.plant_feet(&goals.foot_ik));
    }
    for gaze in &goals.look_ats {
        pass!(simd, block.look_at(gaze));
    }
    for reach in &goals.reaches {
        pass!(simd, block.reach(reach));
    }
    for &(bone, index) in &goals.pin_targets {
        pass!(simd, block.write_pin_target(bone, pin_targets.matrix::<W>(index)));
    }
}

/// Sets each lane's placement: its own, or for a rider, its socket times its offset.
#[inline(always)]
fn place<W: Wide>(simd: W::Level, input: &BlockInput, socket: &Matrix<W>, slots: &mut [Matrix<W>]) {
    let own = match input.is_placed {
        true => Affine::<W>::gather(simd, &input.placements),
        false => Affine::splat(simd, &crate::Affine::IDENTITY.rows()),
    };
    let placement = if input.is_mounted { Affine::load(simd, socket) * own } else { own };
    placement.store(&mut slots[MatrixSlot::PLACEMENT.get()]);
}
