//! The committed header against the source.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_header_is_what_cbindgen_makes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs"));
    let mut made = Vec::new();
    builder.generate().unwrap().write(&mut made);

    let header = folder.join("include/cavalcade.h");
    if env::var_os("CAVALCADE_WRITE_HEADER").is_some() {
        fs::write(&header, &made).unwrap();
    }
    assert!(fs::read(header).unwrap() == made, "it is stale; run with CAVALCADE_WRITE_HEADER=1");
}
