//! `cavalcade export`: a character with its clips, or a crowd in motion, as glTF.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use cavalcade::{OutputFile, Recording};

use crate::output;
use crate::scene::{Cast, LoadOptions, Looks, Scene};

const MAX_SECONDS: f64 = 3600.0;
/// Each bone is a glTF node, with an accessor for each property that moves.
const MAX_BONES: usize = 1_000_000;
/// A rotation takes 16 bytes in each frame, and a file ends at 4 GiB.
const MAX_KEYS: f64 = (1_u64 << 28) as f64;

#[derive(clap::Args)]
pub struct Options {
    /// An asset, or a scene, whose first figure is written with its edits
    input: PathBuf,
    /// The .glb file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The armature, in a file with several [default: the first]
    #[arg(long, value_name = "NAME")]
    armature: Option<String>,
    /// Write the whole crowd in motion for this long, in place of one character and its clips
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    seconds: Option<f64>,
    /// The crowd's frames a second
    #[arg(long, value_name = "N", default_value_t = 30, requires = "seconds", value_parser = clap::value_parser!(u16).range(1..=1000))]
    fps: u16,
    /// The clip that the crowd loops [default: a scene's own, or an asset's first]
    #[arg(long, value_name = "NAME", requires = "seconds")]
    clip: Option<String>,
    /// How many figures the crowd has
    #[arg(long, value_name = "N", requires = "seconds", value_parser = clap::value_parser!(u32).range(1..))]
    count: Option<u32>,
    #[command(flatten)]
    load: LoadOptions,
}

pub fn run(options: &Options) -> Result<()> {
    let is_glb = options.output.extension().is_some_and(|it| it.eq_ignore_ascii_case("glb"));
    ensure!(is_glb, "cannot write {}: its name must end in .glb", options.output.display());
    let mut scene = Scene::open(
        Some(&options.input),
        options.armature.as_deref(),
        &options.load,
        Looks::Meshes,
    )?;
    let file = OutputFile::new(&options.output, &scene.files)?;
    let Some(seconds) = options.seconds else {
        if scene.figures.len() > 1 || !scene.figures[0].mounts.is_empty() {
            output::report(
                "warning",
                "this is the first figure alone; --seconds writes the whole crowd",
            );
        }
        return Ok(file.write(&scene.figures[0].model.character.to_glb()?)?);
    };
    ensure!(
        seconds > 0.0 && seconds <= MAX_SECONDS,
        "--seconds must be more than 0 and at most {MAX_SECONDS}"
    );
    scene.choose_clips(options.clip.as_slice())?;
    scene.warn_of_faulty_loops();
    options.count.inspect(|&count| scene.set_count(count as usize));
    Ok(file.write(&record(&scene, seconds, options.fps)?.to_glb()?)?)
}

fn record(scene: &Scene, seconds: f64, fps: u16) -> Result<Recording> {
    let Cast { mut crowd, actors, grounding, .. } = Cast::all(scene, false)?;
    let steps = (seconds * f64::from(fps)).round().max(1.0);
    let bones: usize = actors.iter().map(|it| it.character.bones().len()).sum();
    ensure!(
        bones <= MAX_BONES && bones as f64 * steps <= MAX_KEYS,
        "{bones} bones for {steps} frames are too many for glTF; lower --count, --seconds or --fps"
    );
    let names = actors
        .iter()
        .enumerate()
        .map(|(number, it)| (it.instance, format!("{} {number}", it.character.name())));
    let names = HashMap::<_, _>::from_iter(names);
    let mut recording = Recording::new(scene.figures[0].up);
    for step in 0..=steps as u32 {
        recording.add(&crowd, seconds * f64::from(step) / steps, |it| names.get(&it).cloned())?;
        grounding.advance(&mut crowd, seconds / steps)?;
    }
    Ok(recording)
}
