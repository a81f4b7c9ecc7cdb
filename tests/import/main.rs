//! Loading files: on small samples of our own, and on the corpus where it is present.
#![cfg(all(feature = "gltf", feature = "bvh", feature = "ogre", feature = "cocos"))]

mod bits;
mod bvh;
mod cocos;
mod cocos_timing;
#[path = "../common/mod.rs"]
mod common;
mod corpus;
mod exercise;
mod gltf;
mod gltf_damage;
mod limits;
mod mutation;
mod ogre;
mod playing;
mod side_files;
mod support;
mod text;
mod write;
