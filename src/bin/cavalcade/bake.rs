//! `cavalcade bake`

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use cavalcade::OutputFile;

use crate::output;
use crate::scene::{LoadOptions, Looks, Scene};

/// A baked character under one of these would be taken for something that it is not.
const OTHER_FORMATS: [&str; 26] = [
    "blend",
    "bmp",
    "bvh",
    "dae",
    "exportjson",
    "fbx",
    "gif",
    "glb",
    "gltf",
    "jpeg",
    "jpg",
    "json",
    "mesh",
    "obj",
    "png",
    "skeleton",
    "tga",
    "toml",
    "usd",
    "usda",
    "usdc",
    "usdz",
    "vrm",
    "vrma",
    "webp",
    "xml",
];

#[derive(clap::Args)]
pub struct Options {
    /// An asset, or a scene, whose first figure is baked with its edits
    input: PathBuf,
    /// The file to write, such as body.baked
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The armature, in a file with several [default: the first]
    #[arg(long, value_name = "NAME")]
    armature: Option<String>,
    /// Leave out the meshes
    #[arg(long)]
    bones: bool,
    #[command(flatten)]
    load: LoadOptions,
}

pub fn run(options: &Options) -> Result<()> {
    let extension = options.output.extension().unwrap_or_default();
    if let Some(format) = OTHER_FORMATS.iter().find(|it| extension.eq_ignore_ascii_case(it)) {
        let name = options.output.display();
        bail!(
            "cannot write {name}: a baked character is no .{format} file; end its name in .baked"
        );
    }
    let looks = if options.bones { Looks::Bones } else { Looks::AsMade };
    let scene =
        Scene::open(Some(&options.input), options.armature.as_deref(), &options.load, looks)?;
    let figure = &scene.figures[0];
    if scene.figures.len() > 1 || !figure.mounts.is_empty() {
        output::report(
            "warning",
            "a baked file holds one character: the first figure, without what is mounted on it",
        );
    }
    let character = &figure.model.character;
    ensure!(
        !options.bones || character.meshes().is_empty(),
        "{} is baked already, so --bones cannot take its meshes out",
        character.name()
    );
    ensure!(
        !options.load.lods || figure.model.armature.is_some(),
        "{} is baked already, so --lods cannot give it LODs",
        character.name()
    );
    Ok(OutputFile::new(&options.output, &scene.files)?.write(&character.to_bytes())?)
}
