//! Cavalcade's C library. It checks pointers, converts arguments and calls the Rust library.
//!
//! cbindgen copies the doc comments of exported items into the header, so they use C's names.

mod armature;
mod bytes;
mod character;
mod crowd;
mod edits;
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
mod shapes;
mod version;
