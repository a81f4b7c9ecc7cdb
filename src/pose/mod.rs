//! What goes into an instance's pose, and everything that computes with that.

pub(crate) mod ik;
pub(crate) mod kernel;
pub(crate) mod rig;
pub(crate) mod scalar;
pub(crate) mod solve;
