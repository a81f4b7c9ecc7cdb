//! Running the library with the GIL released.

use std::process;
use std::sync::OnceLock;

use pyo3::Python;
use rayon::ThreadPoolBuilder;

use crate::error::{Failure, Result};

/// The process in which rayon's threads were started, if they have been.
static THREADS_OWNER: OnceLock<u32> = OnceLock::new();

/// Runs `work` on the calling thread, while Python's other threads go on.
pub fn compute<T: Send, E: Into<Failure> + Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, E> + Send,
) -> Result<T> {
    let is_forked = *THREADS_OWNER.get_or_init(process::id) != process::id();
    if is_forked && rayon::current_thread_index().is_none() {
        // A fork has its parent's pool but none of its threads, and would wait on them for ever.
        // So this thread becomes a pool of one, for good.
        std::mem::forget(ThreadPoolBuilder::new().num_threads(1).use_current_thread().build());
    }
    py.detach(work).map_err(Into::into)
}
