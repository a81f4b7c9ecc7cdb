//! General helpers, which know nothing of characters or crowds.

pub(crate) mod cancel;
pub(crate) mod digest;
pub(crate) mod error;
pub(crate) mod math;
pub(crate) mod names;
#[cfg(feature = "draw")]
pub(crate) mod output;
pub(crate) mod parallel;
pub(crate) mod store;
pub(crate) mod wire;
