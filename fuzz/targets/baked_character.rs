#![no_main]

#[allow(dead_code, reason = "each target uses half")]
#[path = "../../tests/crowd/saving/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    exercise::character(file);
});
