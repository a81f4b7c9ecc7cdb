//! From local channels to world matrices and skinning palettes.

use fearless_simd::prelude::*;

use super::Prefetch;
use super::algebra::{Affine, Vec4};
use super::lanes::{Float4, PerLane, each};
use super::locals::Locals;
use super::wide::{Matrix, Wide};
use crate::character::{Output, Slot, Sweep};

/// How a palette's matrices are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatrixForm {
    /// Three rows of four.
    Rows,
    /// Four columns of four.
    Columns,
}

impl MatrixForm {
    /// How many `Float4`s a matrix takes.
    pub const fn len(self) -> usize {
        match self {
            Self::Rows => 3,
            Self::Columns => 4,
        }
    }
}

/// Sets every one of `bones`.
#[inline(always)]
pub(super) fn into_poses<W: Wide>(
    sweep: &Sweep,
    locals: Locals<'_, W>,
    slots: &mut [Matrix<W>],
    bones: &mut [Matrix<W>],
) {
    walk(
        sweep,
        locals,
        slots,
        #[inline(always)]
        |bone, matrix| matrix.store(&mut bones[bone]),
    );
}

/// Writes each lane's palette, in matrices of `LEN` rows or columns. A large crowd is limited by
/// its stores, and writing along the way spreads them among the arithmetic.
#[inline(always)]
pub(super) fn into_palettes<W: Wide, const LEN: usize>(
    sweep: &Sweep,
    locals: Locals<'_, W>,
    slots: &mut [Matrix<W>],
    palettes: &mut PerLane<&mut [Float4]>,
    upcoming: &mut Prefetch,
) {
    // Cut to one length, the palettes share one bounds check.
    let mut palettes = palettes.iter_mut().map(std::mem::take);
    let mut palettes = each!(lane in 0..MOST_LANES => {
        let len = if lane < W::LEN { sweep.outputs.len() } else { 0 };
        &mut palettes.next().unwrap_or_default().as_chunks_mut::<LEN>().0[..len]
    });
    let batches = upcoming.batches_for(sweep.outputs.len());
    walk(
        sweep,
        locals,
        slots,
        #[inline(always)]
        |joint, matrix| {
            upcoming.fetch(batches);
            write(matrix, &mut palettes, joint);
        },
    );
}

/// Resolves each bone from its parent, and gives `put` each output with its place. Parents come
/// first, so one pass is enough.
///
/// Each bone is a long chain of dependent steps. Its division runs a turn ahead and its outputs a
/// turn behind, so that the CPU has other work while it waits.
#[inline(always)]
fn walk<W: Wide>(
    sweep: &Sweep,
    locals: Locals<'_, W>,
    slots: &mut [Matrix<W>],
    mut put: impl FnMut(usize, Affine<W>),
) {
    let (simd, mut steps, mut outputs) = (locals.simd, sweep.steps.iter(), &sweep.outputs[..]);
    let (mut behind, mut due) = (Slot::PLACEMENT, sweep.outputs_on_placement);
    let mut factor = match sweep.steps.first() {
        Some(first) => locals.matrix_factor(first),
        None => W::splat(simd, 0.0),
    };
    loop {
        let step = steps.next();
        if let Some(step) = step {
            let local = locals.matrix(step, factor);
            factor = locals.matrix_factor(steps.as_slice().first().unwrap_or(step));
            let (parent, slot) = (step.parent.get(), step.slot.get());
            each!(row in 0..3 => Vec4::load(simd, &slots[parent][row]).row_times(&local).store(&mut slots[slot][row]));
        }
        for Output { place, rows, is_translation } in outputs.split_off(..due).unwrap_or_default() {
            let (bone, fixed) =
                (Affine::<W>::load(simd, &slots[behind.get()]), Affine::splat(simd, rows));
            put(
                *place as usize,
                if *is_translation { bone.times_translation_of(fixed) } else { bone * fixed },
            );
        }
        let Some(step) = step else { return };
        behind = step.slot;
        due = step.outputs as usize;
    }
}

/// Writes one matrix in each lane's palette. Stores are the limit, so they take two fours at once.
#[inline(always)]
fn write<W: Wide, const LEN: usize>(
    matrix: Affine<W>,
    palettes: &mut PerLane<&mut [[Float4; LEN]]>,
    joint: usize,
) {
    let [x, y, z] = each!(row in 0..3 => matrix.0[row].0);
    let last_row = Vec4::<W>::splat(x[0].token(), &[0.0, 0.0, 0.0, 1.0]).0;
    let has_rows = LEN == MatrixForm::Rows.len();
    let [first, second, third, fourth] = each!(i in 0..4 => W::transpose(match has_rows {
        true => [x, y, z, last_row][i],
        false => [x[i], y[i], z[i], last_row[i]],
    }));
    each!(i in 0..4 => {
        let (heads, tails) = (first[i].zip_fours(second[i]), third[i].zip_fours(fourth[i]));
        let third = third[i].whole();
        each!(four in 0..4 => if 4 * four < W::LEN {
            let (head, tail) = palettes[4 * four + i][joint].as_flattened_mut().split_at_mut(8);
            heads[four].store_slice(head);
            if has_rows { tail.copy_from_slice(&third.four(four)) } else { tails[four].store_slice(tail) }
        })
    });
}
