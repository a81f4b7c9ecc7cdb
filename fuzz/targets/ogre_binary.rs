#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| cavalcade_fuzz::fuzz(file, &["[Serializer"]));
