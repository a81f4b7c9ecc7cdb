//! What the package's two WebAssembly modules share. Users see only the classes in `ts/`, which check
//! each argument's type, and have the docs. The modules check lengths, and call the library.
//!
//! Numbers arrive as flat slices, with one item for each instance or one for all. Results are copied
//! out, so that no view of a module's memory outlives a call.

pub mod arrays;
pub mod error;
pub mod object;
