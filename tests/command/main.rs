//! The command, run as a user would run it.

mod acting;
mod bake;
mod clips;
mod export;
mod goals;
mod layers;
mod outputs;
mod render;
mod scenes;
mod shapes;
mod sneak;
mod unit_scale;
mod usage;

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

const HORSE: &str = "tests/scenes/horse.gltf";

fn corpus(file: &str) -> std::path::PathBuf {
    std::path::Path::new(&std::env::var_os("CAVALCADE_CORPUS").unwrap()).join(file)
}

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cavalcade"));
    command.args(arguments);
    command
}

fn run(arguments: &[&str]) -> Output {
    command(arguments).output().unwrap()
}

#[track_caller]
fn json(arguments: &[&str]) -> Value {
    let output = run(&[arguments, &["--json"]].concat());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn assert_fails(arguments: &[&str], code: i32, naming: &str) {
    let output = run(arguments);
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(code), "{message}");
    assert!(
        message.contains(naming) && output.stdout.is_empty(),
        "{message} does not name {naming:?}"
    );
}

/// Writes a scene into a new folder, beside a copy of the test horse.
fn with_scene<T>(name: &str, bytes: impl AsRef<[u8]>, test: impl FnOnce(&str) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::copy(Path::new(HORSE), folder.path().join("horse.gltf")).unwrap();
    std::fs::write(&path, bytes).unwrap();
    test(path.to_str().unwrap())
}

/// `[time][bone]` for one part of what `pose` printed.
fn poses(report: &Value, part: usize) -> Vec<Vec<glam::DAffine3>> {
    let poses: Vec<Vec<[f64; 12]>> =
        serde_json::from_value(report["parts"][part]["poses"].clone()).unwrap();
    poses.iter().map(|pose| pose.iter().map(glam::DAffine3::from_cols_array).collect()).collect()
}

#[track_caller]
fn assert_at(bone: glam::DAffine3, want: [f64; 3]) {
    assert!(
        bone.translation.abs_diff_eq(want.into(), 1e-3),
        "{} is not {want:?}",
        bone.translation
    );
}
