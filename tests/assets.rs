//! Loading files and editing armatures. They are one binary, since each binary is slow to build.

#[cfg(all(feature = "bvh", feature = "fbx", feature = "gltf"))]
mod clips;
#[cfg(all(feature = "bvh", feature = "cocos", feature = "gltf", feature = "ogre"))]
mod import;
