//! Posing one part of a block: every pass runs on it while it is in cache.

use bytemuck::cast_slice_mut;
use fearless_simd::{dispatch, f32x8, f32x16, prelude::*};

use super::algebra::Affine;
use super::lanes::{Float4, Line, PerLane, Width};
use super::locals::Locals;
use super::wide::{Matrix, Quad, Wide};
use super::{BlockInput, Kernel, MatrixForm, Prefetch, layer, sample, seat, sweep};
use crate::armature::lineage;
use crate::character::{Detail, Slot, Sweep};
use crate::rig::{PartSize, Rig};
use crate::store::grow;

/// One character of a block's rig. A block's parts are posed in order, hosts before their riders.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub rig: &'a Rig,
    pub detail: &'a Detail,
    pub number: usize,
    pub width: Width,
}

#[expect(clippy::large_enum_variant, reason = "it is only ever an argument")]
pub(crate) enum Destination<'a> {
    /// The placement, then every bone.
    Poses(&'a mut [Line]),
    /// A palette for each of the width's lanes, and memory to fetch meanwhile.
    Palettes(MatrixForm, PerLane<&'a mut [Float4]>, Prefetch),
}

/// One thread's working memory.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pose: Vec<Line>,
    layer: Vec<Line>,
    lengths: Vec<Line>,
    /// All false between parts.
    overridden: Vec<bool>,
    slots: Vec<Line>,
    /// For each part, the bone that it sits on, once its host has been swept.
    seats: Vec<Line>,
}

impl Workspace {
    /// Makes room for blocks of either width, with so many `parts` of at most this `size`.
    pub fn fit(&mut self, size: PartSize, parts: usize) {
        let per_matrix = Width::Sixteen.lines_per_matrix();
        grow(&mut self.pose, 4 * size.channels);
        grow(&mut self.layer, 4 * size.channels);
        grow(&mut self.lengths, size.channels);
        grow(&mut self.overridden, size.bones);
        grow(&mut self.slots, size.slots * per_matrix);
        grow(&mut self.seats, parts * per_matrix);
    }
}

impl Kernel {
    pub fn pose(
        self,
        part: Part<'_>,
        input: &BlockInput,
        workspace: &mut Workspace,
        destination: Destination<'_>,
    ) {
        dispatch!(self.level, simd => {
            // Only tests run sixteen lanes where they do not pay, so no other build holds the code.
            let has_sixteen = cfg!(test) || Width::natural_to(simd) == Width::Sixteen;
            match part.width {
                Width::Sixteen if has_sixteen => pose::<f32x16<_>>(simd, part, input, workspace, destination),
                Width::Sixteen => unreachable!("a block is no wider than its kernel"),
                Width::Eight => pose::<f32x8<_>>(simd, part, input, workspace, destination),
            }
        });
    }
}

/// Runs a pass as a function of its own, which has the registers to itself.
macro_rules! pass {
    ($simd:ident, $work:expr) => {
        $simd.vectorize(
            #[inline(always)]
            || $work,
        )
    };
}

#[inline(never)]
fn pose<W: Wide>(
    simd: W::Level,
    part: Part<'_>,
    input: &BlockInput,
    workspace: &mut Workspace,
    destination: Destination<'_>,
) {
    let character = &*part.rig.character.0;
    let channels = &character.channels;
    let sampled = 2 * part.detail.pairs;
    let pose: &mut [Quad<W>] = cast_slice_mut(&mut workspace.pose);
    let over: &mut [Quad<W>] = &mut cast_slice_mut(&mut workspace.layer)[..sampled];
    let lengths = cast_slice_mut(&mut workspace.lengths);
    let seats: &mut [Matrix<W>] = &mut cast_slice_mut(&mut workspace.seats)[part.number..];

    sample::mix::<W>(
        simd,
        character,
        &input.taps[input.base.clone()],
        &mut pose[..sampled],
        lengths,
    );
    for (layer, weights) in
        input.layers.iter().zip(input.layer_weights.chunks(character.bones.len()))
    {
        sample::mix::<W>(simd, character, &input.taps[layer.taps.clone()], over, lengths);
        pass!(
            simd,
            layer::overlay::<W>(simd, &channels.keyed, over, weights, layer.additive, pose)
        );
    }
    let mut locals =
        Locals::<W> { simd, channels, pose, sampled, overridden: &mut workspace.overridden };
    for change in &input.overrides {
        pass!(simd, locals.apply(change));
    }

    match destination {
        Destination::Poses(lines) => {
            let (sweep, slots) = (&part.detail.poses, cast_slice_mut(lines));
            pass!(simd, place::<W>(simd, input, &seats[0], slots));
            pass!(simd, sweep::into_poses(sweep, &locals, slots));
            pass!(simd, seat_riders(part.rig, sweep, &locals, slots, seats));
        }
        Destination::Palettes(form, palettes, upcoming) => {
            let (sweep, slots) = (&part.detail.palettes, cast_slice_mut(&mut workspace.slots));
            pass!(simd, place::<W>(simd, input, &seats[0], slots));
            match form {
                MatrixForm::Rows => pass!(
                    simd,
                    sweep::into_palettes::<W, 3>(sweep, &locals, slots, palettes, upcoming)
                ),
                MatrixForm::Columns => pass!(
                    simd,
                    sweep::into_palettes::<W, 4>(sweep, &locals, slots, palettes, upcoming)
                ),
            }
            pass!(simd, seat_riders(part.rig, sweep, &locals, slots, seats));
        }
    }
    for change in &input.overrides {
        locals.overridden[change.bone as usize] = false;
    }
}

/// Sets each lane's placement: its own, or for a rider, its seat times its offset.
#[inline(always)]
fn place<W: Wide>(simd: W::Level, input: &BlockInput, seat: &Matrix<W>, slots: &mut [Matrix<W>]) {
    let own = Affine::<W>::gather(simd, &input.placements);
    let placement = if input.seated { Affine::load(simd, seat) * own } else { own };
    placement.store(&mut slots[Slot::PLACEMENT.get()]);
}

/// Leaves each rider the bone that it sits on. `seats` starts at the host's own.
#[inline(always)]
fn seat_riders<W: Wide>(
    rig: &Rig,
    sweep: &Sweep,
    locals: &Locals<'_, W>,
    slots: &[Matrix<W>],
    seats: &mut [Matrix<W>],
) {
    for rider in &rig.riders {
        let mut seat = Affine::<W>::load(locals.simd, &slots[sweep.seats[rider.seat_number].get()]);
        if !rider.seat.inherit_scale {
            let placement = Affine::load(locals.simd, &slots[Slot::PLACEMENT.get()]);
            let chain = lineage(rig.character.bones(), rider.seat.bone as usize);
            seat = (placement * seat::rotation_alone(locals, chain)).with_translation_of(seat);
        }
        seat.store(&mut seats[rider.distance]);
    }
}
