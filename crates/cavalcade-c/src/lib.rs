//! Cavalcade's C library. It checks pointers, converts arguments and calls the Rust library.
//!
//! Doc comments on what is exported are the header's, so they speak C.

mod armature;
mod bytes;
mod character;
mod crowd;
mod frame;
mod geometry;
#[cfg(test)]
mod header;
mod jobs;
mod loops;
mod mesh;
mod parts;
mod pointers;
mod result;
mod scratch;
mod version;
