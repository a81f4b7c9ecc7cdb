//! `cavalcade render`, judged by the files that it writes.
#![cfg(feature = "cli")]

#[path = "../common/mod.rs"]
mod common;
mod pictures;
mod refusals;
mod studio;
