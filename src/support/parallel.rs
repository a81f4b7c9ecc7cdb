//! Sharing work out over the host's thread pool or rayon's, when that is worth waking it for.

use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::Result;
use crate::support::error::error;
use crate::support::store::Index;

/// An engine's own worker threads, for the crate to use in place of rayon's.
///
/// ```
/// struct Scoped;
///
/// impl cavalcade::ThreadPool for Scoped {
///     fn threads(&self) -> usize {
///         4
///     }
///
///     fn broadcast(&self, count: usize, work: &(dyn Fn() + Sync)) {
///         std::thread::scope(|scope| {
///             (1..count).for_each(|_| drop(scope.spawn(work)));
///             work();
///         });
///     }
/// }
///
/// # use cavalcade::{Affine, Crowd, Evaluator, Play, View};
/// # let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// # let frame = || -> cavalcade::Result<_> {
/// #     let (mut crowd, mut evaluator) = (Crowd::new(), Evaluator::new());
/// #     for it in crowd.spawn_bulk(&horse, &vec![Affine::IDENTITY; 20_000])? {
/// #         crowd.play(it, Play::new(horse.clip("Walk")?).looping().random_phase())?;
/// #     }
/// #     crowd.advance(0.1)?;
/// #     let frame = evaluator.plan(&crowd, View::all().share(1e-4))?;
/// #     let mut palettes = vec![[[0.0; 4]; 3]; frame.output_len()];
/// #     frame.write_palettes(&mut palettes).map(|()| (crowd.checksum(), palettes))
/// # };
/// let on_rayon = frame()?;
/// cavalcade::set_thread_pool(&Scoped)?;
/// assert!(frame()? == on_rayon);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("job system", "task pool", "scheduler"))]
pub trait ThreadPool: Sync {
    /// How many threads can work at once, including the one that calls.
    fn threads(&self) -> usize;

    /// Calls `work` up to `count` times at once, and at least once on the calling thread. It must not
    /// return until all those calls have. Each takes jobs until there are none left, and may call
    /// this again.
    fn broadcast(&self, count: usize, work: &(dyn Fn() + Sync));
}

static HOST_POOL: OnceLock<&dyn ThreadPool> = OnceLock::new();

/// Has every call in this process that would use rayon use `pool`, except for the `draw` module. It
/// needs no Cargo feature.
///
/// # Errors
/// `InvalidArgument` if a pool has been set already.
pub fn set_thread_pool(pool: &'static dyn ThreadPool) -> Result<()> {
    HOST_POOL.set(pool).map_err(|_| error!(InvalidArgument, "a thread pool has been set already"))
}

/// Work that comes apart into disjoint pieces.
pub(crate) trait Divisible: Send + Sized {
    /// Splits off about the first `parts` out of `of`.
    fn split_off(&mut self, parts: usize, of: usize) -> Self;

    fn run(self);
}

/// How many threads should share work that is worth `jobs`, each of some 25 µs.
pub(crate) fn threads_for(jobs: usize) -> usize {
    match HOST_POOL.get() {
        Some(pool) if jobs >= 4 => pool.threads().max(1),
        // A worker goes on working while the others wake. A thread outside the pool only waits.
        #[cfg(feature = "rayon")]
        None if jobs >= if rayon::current_thread_index().is_some() { 2 } else { 8 } => {
            rayon::current_num_threads()
        }
        _ => 1,
    }
}

/// Runs work that is worth `jobs`, on as many threads as that calls for.
#[inline]
pub(crate) fn run(work: impl Divisible, jobs: usize) {
    /// Enough that a thread which starts late, or runs slow, holds up little.
    const JOBS_PER_THREAD: usize = 16;

    let threads = if jobs < 2 { 1 } else { threads_for(jobs) };
    fork(work, if threads > 1 { jobs.min(threads * JOBS_PER_THREAD) } else { 1 });
}

#[cfg_attr(not(feature = "rayon"), expect(unused_mut))]
fn fork(mut work: impl Divisible, jobs: usize) {
    match HOST_POOL.get() {
        Some(&pool) if jobs > 1 => broadcast(pool, work, jobs),
        #[cfg(feature = "rayon")]
        None if jobs > 1 => {
            let first = work.split_off(jobs / 2, jobs);
            rayon::join(|| fork(first, jobs / 2), || fork(work, jobs - jobs / 2));
        }
        _ => work.run(),
    }
}

fn broadcast(pool: &dyn ThreadPool, work: impl Divisible, jobs: usize) {
    let remaining = Mutex::new((Some(work), jobs));
    let next = || {
        let (work, left) = &mut *remaining.lock().unwrap_or_else(PoisonError::into_inner);
        *left = left.checked_sub(1)?;
        if *left == 0 { work.take() } else { Some(work.as_mut()?.split_off(1, *left + 1)) }
    };
    let drain = || std::iter::from_fn(next).for_each(|job| fork(job, 1));
    pool.broadcast(pool.threads().clamp(1, jobs), &drain);
    // Output that was never written must not be taken for written, whatever the pool did.
    drain();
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
