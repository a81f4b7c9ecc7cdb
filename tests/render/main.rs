//! `cavalcade render`, judged by the files that it writes.
#![cfg(feature = "cli")]

mod library;
mod pictures;
mod refusals;
mod studio;
