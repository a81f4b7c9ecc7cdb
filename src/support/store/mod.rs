//! Flat containers for a crowd's state. An instance owns no allocation in any of them, so a
//! snapshot is a few copies.

mod index;
mod lists;
mod memo;
mod paged;
mod reuse;
mod sparse;
mod table;

pub(crate) use index::Index;
pub(crate) use lists::Lists;
pub(crate) use memo::Memo;
pub(crate) use paged::Paged;
pub(crate) use reuse::{ScratchVec, clone_reusing_memory, grow};
pub(crate) use sparse::Sparse;
pub(crate) use table::{Table, TableKey, fingerprint_key};
