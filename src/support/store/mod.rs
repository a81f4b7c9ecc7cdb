//! Flat containers for a crowd's state. An instance owns no allocation in any of them, so a
//! snapshot is a few copies.

mod columns;
mod index;
mod lists;
mod reuse;
mod rows;
mod table;

pub(crate) use columns::{Paged, Sparse};
pub(crate) use index::Index;
pub(crate) use lists::{List, Lists};
pub(crate) use reuse::{Memo, ScratchVec, clone_reusing_memory, grow};
pub(crate) use rows::RowPool;
pub(crate) use table::{Table, TableKey, fingerprint_key};
