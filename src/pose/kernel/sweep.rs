//! From local channels to world matrices and skinning palettes.

use super::Prefetch;
use super::algebra::{Affine, Vec4};
use super::lanes::{Float4, PerLane, Uninit, each};
use super::locals::Locals;
use super::wide::{Matrix, Wide};
use crate::character::{MatrixSlot, Sweep, SweepOutput};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatrixForm {
    /// Three rows of four half floats.
    Compact,
    /// Three rows of four.
    Rows,
    /// Four columns of four.
    Columns,
}

impl MatrixForm {
    /// How many floats would take a matrix's memory.
    pub const fn floats(self) -> usize {
        match self {
            Self::Compact => 6,
            Self::Rows => 12,
            Self::Columns => 16,
        }
    }

    pub const fn bytes(self) -> usize {
        self.floats() * size_of::<f32>()
    }
}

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
        |bone, product| {
            each!(row in 0..3 => product.row(row).store(&mut bones[bone][row]));
        },
    );
}

/// Writes each lane's palette, in matrices of `LEN` rows or columns. A large crowd is limited by
/// its stores, and writing along the way spreads them among the arithmetic.
#[inline(always)]
pub(super) fn into_palettes<W: Wide, const LEN: usize>(
    sweep: &Sweep,
    locals: Locals<'_, W>,
    slots: &mut [Matrix<W>],
    palettes: &mut PerLane<&mut [Uninit<4>]>,
    upcoming: &Prefetch,
) {
    let mut palettes = cut::<W, LEN, 4>(palettes, sweep.outputs.len());
    let mut prefetch = upcoming.spread_over(W::LEN, sweep.outputs.len());
    walk(
        sweep,
        locals,
        slots,
        #[inline(always)]
        |joint, product| {
            prefetch();
            if 4 * LEN == MatrixForm::Rows.floats() {
                write_two(product.row(0), product.row(1), &mut palettes, joint, 0);
                write_one(product.row(2), &mut palettes, joint, 2);
            } else {
                let [x, y, z] = each!(row in 0..3 => product.row(row).0);
                let w = Vec4::<W>::splat(locals.simd, &[0.0, 0.0, 0.0, 1.0]).0;
                let columns = each!(i in 0..4 => Vec4([x[i], y[i], z[i], w[i]]));
                write_two(columns[0], columns[1], &mut palettes, joint, 0);
                write_two(columns[2], columns[3], &mut palettes, joint, 2);
            }
        },
    );
}

/// The same in half floats, two to the bits of each float.
#[inline(always)]
pub(super) fn into_compact<W: Wide>(
    sweep: &Sweep,
    locals: Locals<'_, W>,
    slots: &mut [Matrix<W>],
    palettes: &mut PerLane<&mut [Uninit<2>]>,
    upcoming: &Prefetch,
) {
    let palettes = cut::<W, 3, 2>(palettes, sweep.outputs.len());
    let mut prefetch = upcoming.spread_over(W::LEN, sweep.outputs.len());
    walk(
        sweep,
        locals,
        slots,
        #[inline(always)]
        |joint, product| {
            prefetch();
            let [[a, b], [c, d], [e, f]] = each!(row in 0..3 => {
                let Vec4([x, y, z, w]) = product.row(row);
                [x.pack_halves(y), z.pack_halves(w)]
            });
            let (first_rows, (low, high)) = (W::transpose([a, b, c, d]), e.interleave(f));
            let last_rows = [low.opaque(), high.opaque()];
            each!(i in 0..4 => {
                let fours = first_rows[i].opaque();
                each!(four in 0..4 => if 4 * four < W::LEN {
                    let lane = 4 * four + i;
                    let [first, second]: [[f32; 2]; 2] = bytemuck::cast(fours.four(four));
                    let pairs = last_rows[2 * lane / W::LEN].four(2 * lane % W::LEN / 4);
                    let third = bytemuck::cast::<_, [[f32; 2]; 2]>(pairs)[lane % 2];
                    palettes[lane][joint] = [Uninit::new(first), Uninit::new(second), Uninit::new(third)];
                })
            });
        },
    );
}

/// Cut to one length, the palettes share one bounds check.
#[inline(always)]
fn cut<'a, W: Wide, const LEN: usize, const N: usize>(
    palettes: &'a mut PerLane<&mut [Uninit<N>]>,
    joints: usize,
) -> PerLane<&'a mut [[Uninit<N>; LEN]]> {
    let mut palettes = palettes.iter_mut().map(
        #[inline(always)]
        |palette| &mut **palette,
    );
    each!(lane in 0..MAX_LANES => {
        let len = if lane < W::LEN { joints } else { 0 };
        &mut palettes.next().unwrap_or_default().as_chunks_mut::<LEN>().0[..len]
    })
}

/// Resolves each bone from its parent, and gives `put` each output with its index. Parents come
/// first, so one pass is enough.
///
/// A bone's outputs are written a step late, so that they overlap the next bone's arithmetic.
#[inline(always)]
fn walk<W: Wide>(
    sweep: &Sweep,
    locals: Locals<'_, W>,
    slots: &mut [Matrix<W>],
    mut put: impl FnMut(usize, Product<'_, W>),
) {
    let simd = locals.simd;
    let mut steps = sweep.steps.iter();
    let mut outputs = &sweep.outputs[..];
    let (mut behind, mut due) = (MatrixSlot::PLACEMENT, sweep.outputs_on_placement);
    loop {
        let step = steps.next();
        if let Some(step) = step {
            let local = locals.matrix_from(step.bone, step.channels, step.scales);
            let (parent, slot) = (step.parent.get(), step.slot.get());
            each!(row in 0..3 => Vec4::load(simd, &slots[parent][row]).row_times(&local).store(&mut slots[slot][row]));
        }
        let due_now = outputs.split_off(..due).unwrap_or_default();
        for SweepOutput { index, rows, is_translation } in due_now {
            let (index, bone) = (*index as usize, &slots[behind.get()]);
            // Each kind has its own copy of `put`, with no branch inside.
            match is_translation {
                true => put(index, Product { simd, bone, fixed: rows, is_translation: true }),
                false => put(index, Product { simd, bone, fixed: rows, is_translation: false }),
            }
        }
        let Some(step) = step else { return };
        behind = step.slot;
        due = step.outputs as usize;
    }
}

/// A bone times a fixed matrix. It is worked out a row at a time, to fit in sixteen registers.
struct Product<'a, W: Wide> {
    simd: W::Level,
    bone: &'a Matrix<W>,
    fixed: &'a [Float4; 3],
    is_translation: bool,
}

impl<W: Wide> Product<'_, W> {
    #[inline(always)]
    fn row(&self, row: usize) -> Vec4<W> {
        let own = Vec4::<W>::load(self.simd, &self.bone[row]);
        let product = own.row_times(&Affine::splat(self.simd, self.fixed));
        let (Vec4([x, y, z, _]), Vec4([.., translation])) = (own, product);
        if self.is_translation { Vec4([x, y, z, translation]) } else { product }
    }
}

type Palettes<'a, const LEN: usize> = PerLane<&'a mut [[Uninit<4>; LEN]]>;

/// Writes one row or column of a matrix in each lane's palette.
#[inline(always)]
fn write_one<W: Wide, const LEN: usize>(
    value: Vec4<W>,
    palettes: &mut Palettes<'_, LEN>,
    joint: usize,
    index: usize,
) {
    let by_lane = W::transpose(value.0);
    each!(i in 0..4 => {
        let fours = by_lane[i].opaque();
        each!(four in 0..4 => if 4 * four < W::LEN {
            palettes[4 * four + i][joint][index] = Uninit::new(fours.four(four));
        })
    });
}

/// Writes two that are neighbours, in half as many stores as it would take apart.
#[inline(always)]
fn write_two<W: Wide, const LEN: usize>(
    first: Vec4<W>,
    second: Vec4<W>,
    palettes: &mut Palettes<'_, LEN>,
    joint: usize,
    index: usize,
) {
    let (first, second) = (W::transpose(first.0), W::transpose(second.0));
    each!(i in 0..4 => {
        let eights = first[i].zip_fours(second[i]);
        each!(four in 0..4 => if 4 * four < W::LEN {
            let [first, second]: [Float4; 2] = bytemuck::cast(<[f32; 8]>::from(eights[four]));
            palettes[4 * four + i][joint][index..index + 2].copy_from_slice(&[Uninit::new(first), Uninit::new(second)]);
        })
    });
}
