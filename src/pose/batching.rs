//! Sorting queries into SIMD lanes by their shape.

use arrayvec::ArrayVec;
use fearless_simd::Simd;

use super::kernel::{DoubleLanes, ExactPass, Kernel};
use super::query::Lanes;
use crate::support::digest::Digest;
use crate::support::math::Doubles;

/// So many shapes can wait at once for enough entries to fill the lanes.
const MAX_WAITING: usize = 8;

/// The same question about each of some entries.
pub(crate) trait BatchedQuery: Sized {
    /// Entries can share lanes if this is equal. One that has none is answered alone.
    fn shape(&self, entry: usize) -> Option<Digest>;

    /// `entries` has one for each lane, and may repeat one.
    fn answer<R: Doubles>(&mut self, zero: R, entries: &[usize]);

    fn answer_alone(&mut self, entry: usize) {
        self.answer(0.0, &[entry]);
    }

    /// Answers the entries from 0 up to `count`, in any order.
    #[inline]
    fn run(self, kernel: Kernel, count: usize) {
        if count > 0 {
            kernel.run(Batcher { query: self, count });
        }
    }
}

struct Batcher<Q> {
    query: Q,
    count: usize,
}

impl<Q: BatchedQuery> ExactPass for Batcher<Q> {
    #[inline(always)]
    fn run_on<S: Simd>(mut self, simd: S) {
        self.run(DoubleLanes::zero(simd));
    }
}

impl<Q: BatchedQuery> Batcher<Q> {
    #[inline(never)]
    fn run<R: Doubles>(&mut self, zero: R) {
        let mut waiting = ArrayVec::<(Digest, Lanes<usize>), MAX_WAITING>::new();
        for entry in 0..self.count {
            let Some(shape) = self.query.shape(entry) else {
                self.query.answer_alone(entry);
                continue;
            };
            let place = waiting.iter().position(|it| it.0 == shape).unwrap_or_else(|| {
                if waiting.is_full() {
                    self.answer_few(zero, waiting.remove(0).1);
                }
                waiting.push((shape, Lanes::new()));
                waiting.len() - 1
            });
            waiting[place].1.push(entry);
            if waiting[place].1.len() == R::LANES {
                self.query.answer(zero, &waiting[place].1);
                waiting[place].1.clear();
            }
        }
        waiting.into_iter().for_each(|(_, entries)| self.answer_few(zero, entries));
    }

    /// Lanes cost the same however few are filled.
    fn answer_few<R: Doubles>(&mut self, zero: R, mut entries: Lanes<usize>) {
        if entries.len() * 3 > R::LANES {
            entries.extend(std::iter::repeat_n(entries[0], R::LANES - entries.len()));
            self.query.answer(zero, &entries);
        } else {
            entries.into_iter().for_each(|entry| self.query.answer(0.0, &[entry]));
        }
    }
}
