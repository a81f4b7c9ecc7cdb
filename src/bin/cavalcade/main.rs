//! The `cavalcade` command. It uses only the library's public API.

mod bake;
mod bench;
mod export;
mod info;
mod memory;
mod output;
mod pose;
mod render;
mod scene;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Inspect, pose, time, draw, bake and export skeletal characters and crowds of them.
///
/// INPUT is a glTF, FBX, BVH, OGRE or Cocos file or a baked character, told by its content, or a scene (.toml).
/// To replay a trajectory file, use the Python package: python -m cavalcade replay
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the bones, clips and skins of an asset, or the figures of a scene
    Info(info::Options),
    /// Print every bone's world matrix at given times
    Pose(pose::Options),
    /// Time whole frames: advance a crowd, and write every skinning palette
    Bench(bench::Options),
    /// Draw an asset or a scene to a PNG or an animated GIF, with no GPU
    Render(render::Options),
    /// Write a baked character, which loads at once and needs no importer
    Bake(bake::Options),
    /// Write a character with its clips, or a crowd in motion, as glTF
    Export(export::Options),
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Info(options) => info::run(&options),
        Command::Pose(options) => pose::run(&options),
        Command::Bench(options) => bench::run(&options),
        Command::Render(options) => render::run(&options),
        Command::Bake(options) => bake::run(&options),
        Command::Export(options) => export::run(&options),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    output::report("error", output::describe(&error));
    ExitCode::FAILURE
}
