//! Stopping a long call from another thread.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Result;
use crate::support::error::ensure;

thread_local! {
    /// Thread-local, so that the many calls which can take seconds need no argument for it.
    static CURRENT: RefCell<Option<CancelToken>> = const { RefCell::new(None) };
}

/// Lets another thread stop a load, an edit, a bake or a render. Clones share one token.
///
/// A call that is stopped returns [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) and, as
/// after any error, has changed nothing.
///
/// ```
/// use cavalcade::{CancelToken, ErrorKind};
///
/// let mut rider = cavalcade::load("data/rider.glb")?;
/// let token = CancelToken::new();
/// token.cancel(); // As a button would, on another thread.
/// let stopped = token.run(|| rider.make_loop("Walk")).unwrap_err();
/// assert_eq!(stopped.kind(), ErrorKind::Cancelled);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("cancellation token", "abort"))]
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// Creates a token that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops the calls that [run](Self::run) under this token, now and in future. A token cannot be
    /// reset.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Runs `work` on this thread, and returns its result. The library calls that `work` makes on
    /// this thread stop if the token is cancelled.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<CancelToken>);

        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }

        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }

    /// This thread's token, to hand to the threads that help it.
    #[cfg(feature = "draw")]
    pub(crate) fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    pub(crate) fn check(&self) -> Result<()> {
        ensure!(!self.0.load(Ordering::Relaxed), Cancelled, "the call was cancelled");
        Ok(())
    }
}

/// Fails if this thread's token has been cancelled.
pub(crate) fn checkpoint() -> Result<()> {
    CURRENT.with_borrow(|token| token.as_ref().map_or(Ok(()), CancelToken::check))
}
