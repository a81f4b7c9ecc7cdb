//! Lending out scattered parts of one output slice, to several threads at once.
//!
//! Palettes lie in the order that the host asked for, and are computed in the order that suits the
//! kernel, so no `split_at_mut` can divide them between jobs. [`Layout`] guarantees that its runs
//! are disjoint, and [`Scatter`] lends each at most once.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use bytemuck::Pod;

use super::Prefetch;
use super::lanes::{MAX_LANES, PerLane, Uninit};

/// Where each member of a plan writes, in matrices.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// Invariant: the runs are disjoint, and none goes past `end`.
    runs: Vec<Run>,
    end: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Run {
    pub start: usize,
    pub len: usize,
}

impl Layout {
    /// Starts again, with this many empty runs.
    pub fn reset(&mut self, members: usize) {
        self.runs.clear();
        self.runs.resize(members, Run::default());
        self.end = 0;
    }

    /// Starts again, with room for this many runs.
    pub fn reserve(&mut self, members: usize) {
        self.reset(0);
        self.runs.reserve(members);
    }

    /// Gives a run to the member at `position`. Runs come in order.
    #[inline]
    pub fn assign(&mut self, position: usize, start: usize, len: usize) {
        assert!(start >= self.end, "palettes are placed in order");
        self.end = start.checked_add(len).expect("the output's length fits in usize");
        self.runs[position] = Run { start, len };
    }

    #[inline]
    pub fn end(&self) -> usize {
        self.end
    }

    #[inline]
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// Divides `output`, which must hold every run at `per_matrix` floats to a matrix.
    pub fn scatter<'a>(&'a self, output: &'a mut [f32], per_matrix: usize) -> Scatter<'a> {
        self.scatter_over(output, per_matrix)
    }

    /// The same, for matrices that need not be initialised.
    pub fn scatter_uninit<'a, M: Pod>(&'a self, output: &'a mut [MaybeUninit<M>]) -> Scatter<'a> {
        self.scatter_over(output, size_of::<M>() / size_of::<f32>())
    }

    /// Any floats must be a valid `T`.
    fn scatter_over<'a, T>(&'a self, output: &'a mut [T], per_matrix: usize) -> Scatter<'a> {
        const { assert!(align_of::<T>() >= align_of::<f32>()) };
        let matrices = size_of_val(output) / size_of::<f32>() / per_matrix;
        assert!(self.end <= matrices, "the output holds every palette");
        let base = NonNull::from(output).cast();
        Scatter { base, per_matrix, runs: &self.runs, output: PhantomData }
    }
}

/// The sole right to write some of the runs of a [`Layout`].
#[derive(Debug)]
pub(crate) struct Scatter<'a> {
    base: NonNull<f32>,
    per_matrix: usize,
    runs: &'a [Run],
    output: PhantomData<&'a mut [f32]>,
}

// SAFETY: it stands for a set of disjoint `&mut [f32]`, and those are `Send`.
#[allow(unsafe_code)]
unsafe impl Send for Scatter<'_> {}

impl<'a> Scatter<'a> {
    /// Takes away the first `count` runs.
    pub fn split_off(&mut self, count: usize) -> Self {
        let (taken, left) = self.runs.split_at(count);
        self.runs = left;
        Self { runs: taken, ..*self }
    }

    /// Gives each of `lanes` a run as a slice. A lane whose run is empty, or that has none, gets its
    /// own `matrices` of `spare`.
    #[inline]
    #[allow(unsafe_code)]
    pub(super) fn lend<const N: usize>(
        self,
        lanes: usize,
        spare: &'a mut [f32],
        matrices: usize,
    ) -> PerLane<&'a mut [Uninit<N>]> {
        let (mut lent, spare_len) = (PerLane::default(), matrices * self.per_matrix);
        assert!(MAX_LANES * spare_len <= spare.len(), "there is a spare palette for every lane");
        let spare = NonNull::from(spare).cast::<f32>();
        for (lane, lent) in lent.iter_mut().enumerate().take(lanes) {
            let (base, start, len) = match self.runs.get(lane).filter(|run| run.len > 0) {
                Some(run) => (self.base, run.start * self.per_matrix, run.len * self.per_matrix),
                None => (spare, lane * spare_len, spare_len),
            };
            // SAFETY: `Layout::scatter` checked that every run lies in the output, which is
            // borrowed exclusively for `'a`. The layout is borrowed as long, so its runs stay
            // disjoint, and this call consumes the only `Scatter` that had them. The parts of
            // `spare` are disjoint, within it, and borrowed as long. An `Uninit` is `N` floats.
            *lent =
                unsafe { std::slice::from_raw_parts_mut(base.add(start).cast().as_ptr(), len / N) };
        }
        lent
    }

    /// Has `prefetch` fetch the `count` runs after the first `skipped`.
    #[inline]
    pub fn upcoming(&self, skipped: usize, count: usize, prefetch: &mut Prefetch) {
        let Some(runs @ [first, ..]) = self.runs.get(skipped..) else { return };
        let matrix_bytes = self.per_matrix * size_of::<f32>();
        let start = |run: &Run| self.base.addr().get() + run.start * matrix_bytes;
        prefetch.aim(runs.iter().take(count).map(start), first.len * matrix_bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interleaved() -> Layout {
        let mut layout = Layout::default();
        layout.reset(8);
        layout.assign(4, 0, 1);
        layout.assign(3, 1, 2);
        layout.assign(5, 4, 1);
        layout
    }

    #[test]
    #[cfg_attr(target_family = "wasm", ignore = "needs threads")]
    fn two_threads_fill_interleaved_runs_and_leave_the_gaps() {
        let (layout, mut output) = (interleaved(), [0.0; 10]);
        let mut second = layout.scatter(&mut output, 2);
        let first = second.split_off(4);
        std::thread::scope(|scope| {
            for (scatter, value) in [(first, 1.0), (second, 2.0)] {
                scope.spawn(move || {
                    let mut spare = [0.0; 4 * MAX_LANES];
                    let lanes = scatter.lend(4, &mut spare, 2);
                    lanes.into_iter().for_each(|lane| lane.fill(Uninit::new([value])));
                });
            }
        });
        assert_eq!(output.map(|x| x as u8), [2, 2, 1, 1, 1, 1, 0, 0, 2, 2]);
    }

    #[test]
    #[should_panic = "placed in order"]
    fn overlapping_runs_are_refused() {
        interleaved().assign(0, 4, 1);
    }

    #[test]
    #[should_panic = "holds every palette"]
    fn a_short_output_is_refused() {
        interleaved().scatter(&mut [0.0; 9], 2);
    }
}
