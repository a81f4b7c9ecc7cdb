//! What the test programs share.
#![allow(dead_code, reason = "each test program uses its own part")]

use std::path::PathBuf;

/// A file of the asset corpus. Mark its tests
/// `#[cfg_attr(not(corpus), ignore = "needs the corpus")]`.
pub fn corpus(file: &str) -> PathBuf {
    let folder = std::env::var_os("CAVALCADE_CORPUS").expect("CAVALCADE_CORPUS is not set");
    PathBuf::from(folder).join(file)
}

pub fn corpus_json(file: &str) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(corpus(file)).unwrap()).unwrap()
}
