//! Cases with known answers, through the public API.

mod baking;
mod batches;
mod binds;
mod blend_spaces;
mod blending;
mod bounds;
mod bulk;
mod camera;
mod control;
mod edits;
mod events;
mod floats;
#[cfg(all(feature = "gltf", feature = "rayon"))]
mod goals;
mod layering;
#[cfg(feature = "gltf")]
mod lods;
mod machines;
mod model_space;
#[cfg(feature = "gltf")]
mod morphs;
mod mounts;
mod ragdolls;
mod rays;
mod read_back;
mod refusals;
mod replay;
mod requests;
mod root_motion;
mod saving;
mod sharing;
mod slots;
#[cfg(feature = "gltf")]
mod small_stack;
mod stage;
mod step_sizes;
mod swapping;
mod together;
#[cfg(feature = "gltf")]
mod trajectories;
mod uploads;
