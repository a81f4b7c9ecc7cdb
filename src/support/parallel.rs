//! Sharing work out over the current rayon pool, when that is worth waking it for.

use std::ops::Range;

use crate::support::store::Index;

/// Work that comes apart into disjoint pieces.
pub(crate) trait Divisible: Send + Sized {
    /// Takes away about the first `shares` out of `of`.
    #[cfg_attr(not(feature = "rayon"), allow(dead_code))]
    fn split_off(&mut self, shares: usize, of: usize) -> Self;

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

/// Calls `action` on every item, given that `per_job` of them make a job.
#[inline]
pub(crate) fn for_each<T: Send>(items: &mut [T], per_job: usize, action: impl Fn(&mut T) + Sync) {
    for_each_chunk(items, per_job, |_, stretch| stretch.iter_mut().for_each(&action));
}

/// Divides `items`, of which `per_job` make a job, and gives `action` each stretch with the place
/// of its first item.
#[inline]
pub(crate) fn for_each_chunk<T: Send>(
    items: &mut [T],
    per_job: usize,
    action: impl Fn(usize, &mut [T]) + Sync,
) {
    let jobs = items.len() / per_job;
    run(SliceJob { first: 0, items, action: &action }, jobs);
}

/// As [`for_each_chunk`], for work that has no slice to write.
#[inline]
pub(crate) fn for_each_range(len: usize, per_job: usize, action: impl Fn(Range<usize>) + Sync) {
    // A vector of nothings allocates nothing.
    for_each_chunk(&mut vec![(); len], per_job, |first, it| action(first..first + it.len()));
}

/// Gives `action` each task and its number, as jobs of their own.
pub(crate) fn for_each_task<T: Send>(tasks: &mut [T], action: impl Fn(usize, &mut T) + Sync) {
    let each = |first: usize, tasks: &mut [T]| {
        (first..).zip(tasks).for_each(|(number, task)| action(number, task));
    };
    let jobs = tasks.len();
    fork(SliceJob { first: 0, items: tasks, action: &each }, jobs);
}

/// Gives `action` the item that each of `targets` names, and the target's place in the list.
///
/// Targets may come in any order, and twice. So each thread owns a stretch of the items, and reads
/// the whole list in order for those that are its own.
pub(crate) fn for_each_target<T: Send>(
    items: &mut [T],
    targets: &[Option<Index>],
    per_job: usize,
    action: impl Fn(&mut T, usize) + Sync,
) {
    let own = |first: usize, items: &mut [T]| {
        for (place, item) in targets_within(targets, first..first + items.len()) {
            action(&mut items[item], place);
        }
    };
    run_on_targets(SliceJob { first: 0, items, action: &own }, targets.len() / per_job);
}

/// Runs work in which each piece reads a whole list of targets, and so in one piece for each thread.
pub(crate) fn run_on_targets(work: impl Divisible, jobs: usize) {
    fork(work, threads_for(jobs).min(jobs));
}

/// Each target that lies in `own`: its place in the list, and its place in `own`.
#[inline(always)]
pub(crate) fn targets_within(
    targets: &[Option<Index>],
    own: Range<usize>,
) -> impl Iterator<Item = (usize, usize)> {
    let places = targets.iter().enumerate();
    let named =
        places.filter_map(move |(place, it)| Some((place, (*it)?.get().wrapping_sub(own.start))));
    named.filter(move |&(_, item)| item < own.end - own.start)
}

struct SliceJob<'a, T, F> {
    first: usize,
    items: &'a mut [T],
    action: &'a F,
}

impl<T: Send, F: Fn(usize, &mut [T]) + Sync> Divisible for SliceJob<'_, T, F> {
    fn split_off(&mut self, shares: usize, of: usize) -> Self {
        let (first, count) = (self.first, self.items.len() / of * shares);
        self.first += count;
        Self { first, items: take_first(&mut self.items, count), action: self.action }
    }

    fn run(self) {
        (self.action)(self.first, self.items);
    }
}

/// Takes away the first `count` items, or all if there are fewer.
pub(crate) fn take_first<'a, T>(items: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    let count = count.min(items.len());
    items.split_off_mut(..count).unwrap_or_default()
}
