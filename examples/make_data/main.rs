//! Generates the sample horse, rider, pikeman, lance and pedestrian:
//! `cargo run --example make_data [FOLDER]`.
//!
//! They are in metres, with +Y up, and face +Z, which puts their left on +X. All arithmetic is
//! scalar `f64` with `libm`'s trigonometry, so every platform writes the same bytes.

mod glb;
mod horse;
mod lance;
mod mesh;
mod motion;
mod pedestrian;
mod pose;
mod rider;
mod skeleton;
mod stride;
mod surface;

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let default = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("data");
    let folder = env::args_os().nth(1).map_or_else(default, PathBuf::from);
    fs::create_dir_all(&folder)?;
    let names = ["horse", "rider", "pikeman", "lance", "pedestrian"];
    let files = [horse::glb(), rider::glb(), rider::pikeman_glb(), lance::glb(), pedestrian::glb()];
    for (name, bytes) in names.into_iter().zip(files) {
        let path = folder.join(name).with_extension("glb");
        fs::write(&path, &bytes)?;
        println!("{}: {} bytes", path.display(), bytes.len());
    }
    Ok(())
}
