//! Files to armatures and their meshes: one module per format. No format's rule leaks past its
//! module.

#![cfg_attr(
    not(all(
        feature = "gltf",
        feature = "bvh",
        feature = "ogre",
        feature = "cocos",
        feature = "fbx"
    )),
    allow(dead_code, reason = "each format uses its own part of what they share")
)]

mod asset;
mod budget;
#[cfg(feature = "bvh")]
mod bvh;
#[cfg(feature = "cocos")]
mod cocos;
mod context;
#[cfg(feature = "fbx")]
mod fbx;
#[cfg(any(feature = "gltf", feature = "fbx"))]
mod floats;
mod folder;
mod format;
#[cfg(feature = "gltf")]
mod gltf;
#[cfg(any(feature = "gltf", feature = "cocos"))]
mod json;
mod limits;
mod loader;
#[cfg(any(feature = "gltf", feature = "fbx"))]
mod meshes;
#[cfg(feature = "ogre")]
mod ogre;
mod resample;
#[cfg(any(feature = "gltf", feature = "fbx"))]
mod shear;
mod side_files;
mod text;
#[cfg(any(feature = "ogre", feature = "cocos"))]
mod xml;

pub use asset::Asset;
pub use format::{BvhPositions, Format};
pub use limits::Limits;
pub use loader::{Loader, load};
