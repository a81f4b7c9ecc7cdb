//! Running the crowd's work on Bevy's threads.

use bevy::tasks::ComputeTaskPool;

pub(crate) struct BevyPool;

impl cavalcade::ThreadPool for BevyPool {
    fn threads(&self) -> usize {
        ComputeTaskPool::try_get().map_or(1, |pool| pool.thread_num())
    }

    fn broadcast(&self, count: usize, work: &(dyn Fn() + Sync)) {
        match ComputeTaskPool::try_get().filter(|_| count > 1) {
            Some(pool) => drop(pool.scope(|scope| {
                (1..count).for_each(|_| scope.spawn(async { work() }));
                work();
            })),
            None => work(),
        }
    }
}
