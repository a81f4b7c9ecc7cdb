//! Loading files: on small samples of our own, and on the corpus where it is present.
#![cfg(all(feature = "gltf", feature = "bvh", feature = "ogre", feature = "cocos"))]

mod bvh;
mod cocos;
mod cocos_timing;
mod gltf;
mod gltf_damage;
mod limits;
mod ogre;
mod side_files;
mod support;
mod text;
mod write;
