//! Loading files: on small samples of our own, and on the corpus where it is present.

mod bits;
mod bvh;
mod cocos;
mod cocos_timing;
mod corpus;
mod exercise;
#[cfg(feature = "fbx")]
mod fbx;
mod fbx_binary;
#[cfg(feature = "fbx")]
mod fbx_defaults;
mod gltf;
mod gltf_damage;
mod gltf_exporters;
mod limits;
mod meshes;
mod morphs;
mod mutation;
mod ogre;
mod playing;
mod side_files;
mod support;
mod text;
mod vrm;
mod write;
