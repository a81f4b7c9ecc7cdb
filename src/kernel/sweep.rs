//! From local channels to world matrices and skinning palettes.

use super::Prefetch;
use super::algebra::{Affine, Vec4};
use super::lanes::{Float4, PerLane, each};
use super::locals::Locals;
use super::wide::{Matrix, Wide};
use crate::character::{Attachment, Slot, Sweep};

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

/// Sets every bone's slot from the placement's.
#[inline(always)]
pub(super) fn into_poses<W: Wide>(sweep: &Sweep, locals: &Locals<'_, W>, slots: &mut [Matrix<W>]) {
    walk(
        sweep,
        locals,
        slots,
        #[inline(always)]
        |dropped, matrix, slots| {
            matrix.store(&mut slots[Slot::of_bone(dropped.output as usize).get()]);
        },
    );
}

/// Writes each lane's palette, in matrices of `LEN` rows or columns. A large crowd is limited by
/// its stores, and writing along the way spreads them among the arithmetic.
#[inline(always)]
pub(super) fn into_palettes<W: Wide, const LEN: usize>(
    sweep: &Sweep,
    locals: &Locals<'_, W>,
    slots: &mut [Matrix<W>],
    palettes: PerLane<&mut [Float4]>,
    mut upcoming: Prefetch,
) {
    // Cut to one length, the palettes share one bounds check.
    let mut palettes = palettes.into_iter();
    let mut palettes = each!(lane in 0..MOST_LANES => {
        let len = if lane < W::LEN { sweep.attachments.len() } else { 0 };
        &mut palettes.next().unwrap_or_default().as_chunks_mut::<LEN>().0[..len]
    });
    walk(
        sweep,
        locals,
        slots,
        #[inline(always)]
        |joint, matrix, _| {
            upcoming.fetch(W::LEN * size_of::<[Float4; LEN]>());
            write(matrix, &mut palettes, joint.output as usize);
        },
    );
}

/// Resolves each bone from its parent, and gives `output` whatever is attached to it. Parents come
/// first, so one pass is enough.
#[inline(always)]
fn walk<W: Wide>(
    sweep: &Sweep,
    locals: &Locals<'_, W>,
    slots: &mut [Matrix<W>],
    mut output: impl FnMut(&Attachment, Affine<W>, &mut [Matrix<W>]),
) {
    let simd = locals.simd;
    let (on_placement, mut attachments) = sweep.attachments.split_at(sweep.on_placement);
    for attachment in on_placement {
        let placement = Affine::load(simd, &slots[Slot::PLACEMENT.get()]);
        output(attachment, placement * Affine::splat(simd, &attachment.rows), slots);
    }

    let Some(first) = sweep.steps.first() else { return };
    let mut factor = locals.matrix_factor(first);
    for (turn, step) in sweep.steps.iter().enumerate() {
        let local = locals.matrix(step, factor);
        // The division is slow, so it runs a turn ahead, while the CPU has other work.
        factor = locals.matrix_factor(sweep.steps.get(turn + 1).unwrap_or(step));
        let (parent, slot) = (step.parent.get(), step.slot.get());
        each!(row in 0..3 => Vec4::load(simd, &slots[parent][row]).row_times(&local).store(&mut slots[slot][row]));

        for attachment in attachments.split_off(..step.attachments as usize).unwrap_or_default() {
            let bone = Affine::load(simd, &slots[slot]);
            output(attachment, bone * Affine::splat(simd, &attachment.rows), slots);
        }
    }
}

/// Writes one matrix in each lane's palette.
#[inline(always)]
fn write<W: Wide, const LEN: usize>(
    matrix: Affine<W>,
    palettes: &mut PerLane<&mut [[Float4; LEN]]>,
    joint: usize,
) {
    let [x, y, z] = each!(row in 0..3 => matrix.0[row].0);
    let last_row = Vec4::<W>::splat(x[0].token(), &[0.0, 0.0, 0.0, 1.0]).0;
    let by_lane = each!(i in 0..4 => W::transpose(match LEN == MatrixForm::Rows.len() {
        true => [x, y, z, last_row][i],
        false => [x[i], y[i], z[i], last_row[i]],
    }));
    each!(lane in 0..MOST_LANES => if lane < W::LEN {
        let numbers = each!(i in 0..4 => by_lane[i][lane % 4].four(lane / 4));
        palettes[lane][joint].copy_from_slice(&numbers[..LEN]);
    });
}
