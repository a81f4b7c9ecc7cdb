//! Files to armatures: one module per format. No format's rule leaks past its module.

#![cfg_attr(
    not(all(feature = "gltf", feature = "bvh", feature = "ogre", feature = "cocos")),
    allow(dead_code, reason = "each format uses its own part of what they share")
)]

mod asset;
mod context;
mod format;
#[cfg(feature = "gltf")]
mod gltf;
#[cfg(any(feature = "gltf", feature = "cocos"))]
mod json;
mod keys;
mod limits;
mod loader;
mod side_files;
mod text;

pub use asset::Asset;
pub use format::Format;
pub use limits::Limits;
pub use loader::{BvhPositions, Loader, load};
