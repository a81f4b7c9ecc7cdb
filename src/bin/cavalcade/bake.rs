//! `cavalcade bake`

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::output;
use crate::scene::{LoadOptions, Looks, Scene};

#[derive(clap::Args)]
pub struct Options {
    /// An asset, or a scene, whose first figure is baked with its edits
    input: PathBuf,
    /// The file to write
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
    let looks = if options.bones { Looks::Bones } else { Looks::AsMade };
    let scene =
        Scene::open(Some(&options.input), options.armature.as_deref(), &options.load, looks)?;
    let figure = &scene.figures[0];
    if scene.figures.len() > 1 || !figure.mounts.is_empty() {
        output::report("warning", "only the first figure is baked, without what is mounted on it");
    }
    let character = &figure.model.character;
    ensure!(
        !options.bones || character.meshes().is_empty(),
        "{} is baked already, so --bones cannot take its meshes out",
        character.name()
    );
    let sources = scene.files.iter().chain([&options.input]);
    let written = write_whole(&options.output, &character.to_bytes(), sources);
    written.with_context(|| format!("cannot write {}", options.output.display()))
}

/// Whatever was there stays until the new file is complete.
fn write_whole<'a>(
    path: &Path,
    bytes: &[u8],
    sources: impl Iterator<Item = &'a PathBuf>,
) -> Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    ensure!(path.is_file() || !path.exists(), "it is not a plain file");
    let is_a_source = sources.flat_map(fs::canonicalize).any(|source| source == path);
    ensure!(!is_a_source, "it is one of the files that are being baked");

    let folder = path.parent().unwrap_or(Path::new(""));
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(path).map_err(|refusal| refusal.error)?;
    Ok(())
}
