//! Cases with known answers, through the public API.

mod baking;
mod batches;
mod binds;
mod blending;
mod bounds;
mod bulk;
mod edits;
mod events;
mod mounts;
mod refusals;
mod replay;
mod root_motion;
mod sharing;
mod slots;
mod stage;
mod step_sizes;
mod uploads;
