#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|file: &[u8]| -> Corpus { cavalcade_fuzz::fuzz(file, &["FBX"]) });
