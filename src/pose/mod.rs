//! What goes into an instance's pose, and everything that computes with that.
//!
//! Each module imports only those listed before it: `rig`, `solve`, `kernel`, `sample`, `model`,
//! `ik`, `inputs`, and then `query`, `batching`, `bounds` and `floats`.

pub(crate) mod batching;
pub(crate) mod bounds;
mod capsules;
mod clip_bounds;
mod floats;
pub(crate) mod ik;
pub(crate) mod inputs;
pub(crate) mod kernel;
pub(crate) mod model;
pub(crate) mod query;
mod query_layers;
pub(crate) mod reaches;
pub(crate) mod rig;
pub(crate) mod rounding;
mod sample;
pub(crate) mod solve;
