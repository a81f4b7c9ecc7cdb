//! Sharing work out over the current rayon pool, when that is worth waking it for.

use std::ops::Range;

use crate::support::store::Index;

/// Work that comes apart into disjoint pieces.
pub(crate) trait Divisible: Send + Sized {
    /// Splits off about the first `parts` out of `of`.
    #[cfg_attr(not(feature = "rayon"), allow(dead_code))]
    fn split_off(&mut self, parts: usize, of: usize) -> Self;

    fn run(self);
}

/// How many threads should share work that is worth `jobs`, each of some 25 µs.
#[cfg(feature = "rayon")]
pub(crate) fn threads_for(jobs: usize) -> usize {
    // A worker goes on working while the others wake. A thread outside the pool only waits.
    let min_jobs = if rayon::current_thread_index().is_some() { 2 } else { 8 };
    if jobs >= min_jobs { rayon::current_num_threads() } else { 1 }
}

#[cfg(not(feature = "rayon"))]
pub(crate) fn threads_for(_jobs: usize) -> usize {
    1
}

/// Runs work that is worth `jobs`, on as many threads as that calls for.
#[inline]
pub(crate) fn run(work: impl Divisible, jobs: usize) {
    /// Enough that a thread which starts late, or runs slow, holds up little.
    const JOBS_PER_THREAD: usize = 16;

    let threads = if jobs < 2 { 1 } else { threads_for(jobs) };
    fork(work, if threads > 1 { jobs.min(threads * JOBS_PER_THREAD) } else { 1 });
}

#[cfg(feature = "rayon")]
fn fork(mut work: impl Divisible, jobs: usize) {
    if jobs < 2 {
        return work.run();
    }
    let first = work.split_off(jobs / 2, jobs);
    rayon::join(|| fork(first, jobs / 2), || fork(work, jobs - jobs / 2));
}

#[cfg(not(feature = "rayon"))]
fn fork(work: impl Divisible, _jobs: usize) {
    work.run();
}

/// A slice, or a tuple of slices that are split at the same indices. The first sets the length.
pub(crate) trait Columns: Send + Sized {
    fn count(&self) -> usize;

    /// Takes away the first `count` items, or all if there are fewer.
    fn take_first(&mut self, count: usize) -> Self;
}

impl<T: Send> Columns for &mut [T] {
    fn count(&self) -> usize {
        self.len()
    }

    fn take_first(&mut self, count: usize) -> Self {
        let count = count.min(self.len());
        self.split_off_mut(..count).unwrap_or_default()
    }
}

impl<A: Columns, B: Columns> Columns for (A, B) {
    fn count(&self) -> usize {
        self.0.count()
    }

    fn take_first(&mut self, count: usize) -> Self {
        (self.0.take_first(count), self.1.take_first(count))
    }
}

/// A slice that is split only between rows of `width` items.
pub(crate) struct Rows<'a, T> {
    pub items: &'a mut [T],
    pub width: usize,
}

impl<T: Send> Columns for Rows<'_, T> {
    fn count(&self) -> usize {
        self.items.len() / self.width.max(1)
    }

    fn take_first(&mut self, count: usize) -> Self {
        Self { items: self.items.take_first(count * self.width), width: self.width }
    }
}

/// Divides `items`, of which `per_job` make a job, and gives `action` the index of each chunk's
/// first item, and the chunk.
#[inline]
pub(crate) fn for_each_chunk<C: Columns>(
    items: C,
    per_job: usize,
    action: impl Fn(usize, C) + Sync,
) {
    let jobs = items.count() / per_job;
    run(SliceJob { first: 0, items, action: &action }, jobs);
}

/// As [`for_each_chunk`], for work that has no slice to write.
#[inline]
pub(crate) fn for_each_range(len: usize, per_job: usize, action: impl Fn(Range<usize>) + Sync) {
    // A vector of `()` allocates nothing.
    for_each_chunk(&mut vec![(); len][..], per_job, |first, it| action(first..first + it.len()));
}

/// Gives `action` each task and its number, as jobs of their own.
pub(crate) fn for_each_task<T: Send>(tasks: &mut [T], action: impl Fn(usize, &mut T) + Sync) {
    let each = |first: usize, tasks: &mut [T]| {
        (first..).zip(tasks).for_each(|(number, task)| action(number, task));
    };
    let jobs = tasks.len();
    fork(SliceJob { first: 0, items: tasks, action: &each }, jobs);
}

/// For each of `targets` that names an item, gives `action` a chunk that holds the item, the item's
/// index in that chunk, and the target's index in the list.
///
/// Targets may come in any order, and twice. So each thread owns one chunk of the items, and reads
/// the whole list in order for the targets in its chunk.
pub(crate) fn for_each_target<C: Columns>(
    items: C,
    targets: &[Option<Index>],
    per_job: usize,
    action: impl Fn(&mut C, usize, usize) + Sync,
) {
    let own = |first: usize, mut chunk: C| {
        for (entry, target) in targets.iter().enumerate() {
            let within = target.map_or(usize::MAX, |it| it.get().wrapping_sub(first));
            if within < chunk.count() {
                action(&mut chunk, within, entry);
            }
        }
    };
    let jobs = targets.len() / per_job;
    fork(SliceJob { first: 0, items, action: &own }, threads_for(jobs).min(jobs));
}

struct SliceJob<'a, C, F> {
    first: usize,
    items: C,
    action: &'a F,
}

impl<C: Columns, F: Fn(usize, C) + Sync> Divisible for SliceJob<'_, C, F> {
    fn split_off(&mut self, parts: usize, of: usize) -> Self {
        let (first, count) = (self.first, self.items.count() / of * parts);
        self.first += count;
        Self { first, items: self.items.take_first(count), action: self.action }
    }

    fn run(self) {
        (self.action)(self.first, self.items);
    }
}
