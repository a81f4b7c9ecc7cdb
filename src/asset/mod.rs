//! Everything before baking: armatures, importers, edits and the baker. Run-time code imports none
//! of it.

pub(crate) mod analysis;
mod anatomy;
pub(crate) mod armature;
pub(crate) mod bake;
pub(crate) mod edit;
#[cfg(feature = "export")]
pub(crate) mod export;
#[cfg(feature = "import")]
pub(crate) mod import;
mod work;
