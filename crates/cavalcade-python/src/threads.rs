//! Running the library with the GIL released.

use std::sync::OnceLock;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use std::{process, thread};

use cavalcade::CancelToken;
use pyo3::exceptions::PyMemoryError;
use pyo3::{PyErr, Python};
use rayon::ThreadPoolBuilder;

use crate::error::{Failure, Result};

/// How often a long call looks for Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);

/// As much as a main thread usually has.
const STACK_BYTES: usize = 8 << 20;

/// The process in which rayon's threads were started, if they have been.
static THREADS_OWNER: OnceLock<u32> = OnceLock::new();

/// Runs `work` on the calling thread, while Python's other threads go on.
pub fn compute<T: Send, E: Into<Failure> + Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, E> + Send,
) -> Result<T> {
    if is_forked() && rayon::current_thread_index().is_none() {
        // A fork has its parent's pool but none of its threads, and would wait on them for ever.
        // So this thread becomes a pool of one, for good.
        std::mem::forget(ThreadPoolBuilder::new().num_threads(1).use_current_thread().build());
    }
    py.detach(work).map_err(Into::into)
}

/// Runs `work` that can take seconds, and stops it if a signal's handler raises, as Ctrl-C's does.
/// Only this thread can run those handlers, so the work is on another. Its result is dropped if it was
/// interrupted, so it must change nothing that the caller can see.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> cavalcade::Result<T> + Send,
) -> Result<T> {
    let (token, is_forked) = (CancelToken::new(), is_forked());
    let work = || token.run(work);
    let outcome = py.detach(|| {
        thread::scope(|scope| {
            let (sender, ended) = channel::<()>();
            let worker =
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                    let _until_it_ends = sender;
                    match is_forked {
                        true => Ok(ThreadPoolBuilder::new()
                            .num_threads(1)
                            .stack_size(STACK_BYTES)
                            .build()?
                            .install(work)),
                        false => Ok::<_, rayon::ThreadPoolBuildError>(work()),
                    }
                });
            let worker = worker.map_err(no_thread)?;
            while ended.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                Python::attach(|py| py.check_signals()).inspect_err(|_| token.cancel())?;
            }
            worker
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                .map_err(no_thread)
        })
    })?;
    py.check_signals()?;
    Ok(outcome?)
}

fn is_forked() -> bool {
    *THREADS_OWNER.get_or_init(process::id) != process::id()
}

fn no_thread(cause: impl std::fmt::Display) -> PyErr {
    PyMemoryError::new_err(format!("cannot start a thread: {cause}"))
}
