//! Finding out beforehand whether memory will last, since running out cannot be caught.

use anyhow::{Result, ensure};
use sysinfo::System;

/// Fails unless so many more `bytes` can be had.
pub fn check(bytes: usize) -> Result<()> {
    let gigabytes = bytes as f64 / 1e9;
    // A limit on addresses refuses the request. Any other kills the process when it uses the
    // memory.
    let can_be_addressed = std::hint::black_box(Vec::<u8>::new()).try_reserve_exact(bytes).is_ok();
    ensure!(
        can_be_addressed && free_bytes().is_none_or(|free| bytes as u64 <= free),
        "the crowd needs about {gigabytes:.1} GB, which is more memory than is free; lower --count"
    );
    Ok(())
}

fn free_bytes() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    let in_container = system.cgroup_limits().map(|it| it.total_memory.saturating_sub(it.rss));
    let in_machine = Some(system.available_memory()).filter(|_| sysinfo::IS_SUPPORTED_SYSTEM);
    in_container.into_iter().chain(in_machine).min()
}
