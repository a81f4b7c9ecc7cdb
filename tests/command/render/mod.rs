//! `cavalcade render`, judged by the files that it writes.

mod library;
mod pictures;
mod refusals;
mod studio;
