//! What the fuzz targets share.

#[path = "../tests/import/exercise.rs"]
mod exercise;

use libfuzzer_sys::Corpus;

/// Exercises `file` if it has one of a parser's `marks`. Formats are told by content, so a target
/// that took any file would spend its time in the others' parsers.
pub fn fuzz(file: &[u8], marks: &[&str]) -> Corpus {
    let has = |mark: &&str| file.windows(mark.len()).any(|window| window == mark.as_bytes());
    if !marks.iter().any(has) {
        return Corpus::Reject;
    }
    exercise::exercise(file);
    Corpus::Keep
}
