//! Lending out scattered parts of one output slice, to several threads at once.
//!
//! Palettes lie in the order that the host asked for, and are computed in the order that suits the
//! kernel, so no `split_at_mut` can divide them between jobs. [`Layout`] guarantees that its spans
//! are disjoint, and [`Scatter`] lends each at most once.

use std::marker::PhantomData;
use std::ptr::NonNull;

use super::Prefetch;
use super::lanes::{Float4, LANES};

/// Where each lane of each row of work writes, in matrices.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// Invariant: the spans are disjoint, and none goes past `end`.
    rows: Vec<[Span; LANES]>,
    end: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub start: usize,
    pub len: usize,
}

impl Layout {
    /// Starts again, with this many rows of empty spans.
    pub fn reset(&mut self, rows: usize) {
        self.rows.clear();
        self.rows.resize(rows, Default::default());
        self.end = 0;
    }

    /// Gives a span to the lane at `position`, counted through all rows. Spans come in order.
    #[inline]
    pub fn place(&mut self, position: usize, start: usize, len: usize) {
        assert!(start >= self.end, "palettes are placed in order");
        self.end = start.checked_add(len).expect("the output's length fits in usize");
        self.rows.as_flattened_mut()[position] = Span { start, len };
    }

    #[inline]
    pub fn end(&self) -> usize {
        self.end
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[Span; LANES] {
        &self.rows[row]
    }

    /// Divides `output`, which must hold every span at `per_matrix` elements to a matrix.
    pub fn scatter<'a>(&'a self, output: &'a mut [Float4], per_matrix: usize) -> Scatter<'a> {
        assert!(self.end <= output.len() / per_matrix, "the output holds every palette");
        let base = NonNull::from(output).cast();
        Scatter { base, per_matrix, rows: &self.rows, output: PhantomData }
    }
}

/// The sole right to write the spans of some rows of a [`Layout`].
#[derive(Debug)]
pub(crate) struct Scatter<'a> {
    base: NonNull<Float4>,
    per_matrix: usize,
    rows: &'a [[Span; LANES]],
    output: PhantomData<&'a mut [Float4]>,
}

// SAFETY: it stands for a set of disjoint `&mut [Float4]`, and those are `Send`.
#[allow(unsafe_code)]
unsafe impl Send for Scatter<'_> {}

impl<'a> Scatter<'a> {
    /// Takes away the first `rows` rows.
    pub fn split_off(&mut self, rows: usize) -> Self {
        let (taken, left) = self.rows.split_at(rows);
        self.rows = left;
        Self { rows: taken, ..*self }
    }

    /// Takes away the first row, as a slice for each lane.
    #[inline]
    #[allow(unsafe_code)]
    pub fn next_row(&mut self) -> [&'a mut [Float4]; LANES] {
        self.split_off(1).rows[0].map(|Span { start, len }| {
            // SAFETY: `Layout::scatter` checked that every span lies in the output, which is
            // borrowed exclusively for `'a`. The layout is borrowed as long, so its spans stay
            // disjoint, and this row has just left the only `Scatter` that had it.
            unsafe {
                let first = self.base.add(start * self.per_matrix);
                std::slice::from_raw_parts_mut(first.as_ptr(), len * self.per_matrix)
            }
        })
    }

    /// The memory of the row that is `ahead` rows from the first.
    #[inline]
    pub fn upcoming(&self, ahead: usize) -> Prefetch {
        let Some(row) = self.rows.get(ahead) else { return Prefetch::default() };
        let matrix_bytes = self.per_matrix * size_of::<Float4>();
        let starts = row.map(|span| self.base.addr().get() + span.start * matrix_bytes);
        Prefetch::new(starts, row[0].len * matrix_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interleaved() -> Layout {
        let mut layout = Layout::default();
        layout.reset(2);
        layout.place(LANES, 0, 1);
        layout.place(3, 1, 2);
        layout.place(LANES + 1, 4, 1);
        layout
    }

    #[test]
    #[cfg_attr(target_family = "wasm", ignore = "needs threads")]
    fn two_threads_fill_interleaved_spans_and_leave_the_gaps() {
        let (layout, mut output) = (interleaved(), [[0.0; 4]; 10]);
        let mut second = layout.scatter(&mut output, 2);
        let first = second.split_off(1);
        std::thread::scope(|scope| {
            for (mut scatter, value) in [(first, 1.0), (second, 2.0)] {
                scope.spawn(move || {
                    scatter.next_row().into_iter().for_each(|lane| lane.fill([value; 4]))
                });
            }
        });
        assert_eq!(output.map(|x| x[0] as u8), [2, 2, 1, 1, 1, 1, 0, 0, 2, 2]);
    }

    #[test]
    #[should_panic = "placed in order"]
    fn overlapping_spans_are_refused() {
        interleaved().place(0, 4, 1);
    }

    #[test]
    #[should_panic = "holds every palette"]
    fn a_short_output_is_refused() {
        interleaved().scatter(&mut [[0.0; 4]; 9], 2);
    }
}
