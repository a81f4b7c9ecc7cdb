//! `cavalcade bench`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use cavalcade::{Crowd, Evaluator, View};
use clap::builder::RangedU64ValueParser;
use serde::Serialize;

use crate::output;
use crate::scene::{self, Cast, LoadOptions, Scene};

const STEP: f64 = 1.0 / 60.0;
const ASSET_COUNT: usize = 1000;
const WARM_UP_FRAMES: usize = 2;
const LEAST_FRAMES: usize = 7;
const LEAST_TIME: Duration = Duration::from_secs(1);
const MOST_OUTPUT_BYTES: usize = (u32::MAX as usize).saturating_mul(2);

#[derive(clap::Args)]
pub struct Options {
    /// An asset or a scene [default: the built-in cavalry]
    input: Option<PathBuf>,
    /// The armature, in a file with several [default: the first]
    #[arg(long, value_name = "NAME")]
    armature: Option<String>,
    /// The clips to spread the figures over [default: all of an asset's]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    clip: Vec<String>,
    /// How many figures, each with its mounts [default: a scene's own, or 1000]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    count: Option<usize>,
    /// How many threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024))]
    threads: Option<usize>,
    /// Have everyone blend two clips
    #[arg(long)]
    blend: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    load: LoadOptions,
}

#[derive(Serialize)]
struct Report {
    instances: usize,
    bones: usize,
    threads: usize,
    simd: &'static str,
    frames: usize,
    frame_ms: f64,
    ns_per_bone: f64,
}

pub fn run(options: &Options) -> Result<()> {
    let input = options.input.as_deref();
    let mut scene = Scene::open(input, options.armature.as_deref(), &options.load)?;
    if input.is_some_and(|input| !scene::is_scene(input)) {
        let figure = &mut scene.figures[0];
        (figure.clips, figure.count) = (figure.model.character.clip_ids().collect(), ASSET_COUNT);
    }
    scene.choose_clips(&options.clip)?;
    options.count.into_iter().for_each(|count| scene.set_count(count));
    let mut crowd = Cast::all(&scene, options.blend)?.crowd;

    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads.unwrap_or(0)).build()?;
    let report = pool.install(|| measure(&mut crowd))?;
    if options.json {
        return output::print_json(&report);
    }
    let Report { instances, bones, threads, simd, frames, frame_ms, ns_per_bone } = report;
    output::print(|out| {
        writeln!(out, "instances  {instances}\nbones      {bones}")?;
        writeln!(out, "threads    {threads}\nsimd       {simd}")?;
        writeln!(
            out,
            "frame      {frame_ms:.3} ms (median of {frames})\nper bone   {ns_per_bone:.2} ns"
        )
    })
}

fn measure(crowd: &mut Crowd) -> Result<Report> {
    let mut evaluator = Evaluator::new();
    let bones = evaluator.plan(crowd, View::all())?.output_len();
    let mut palettes: Vec<[[f32; 4]; 3]> = Vec::new();
    if bones > MOST_OUTPUT_BYTES / 48 || palettes.try_reserve_exact(bones).is_err() {
        bail!("the palettes of {bones} bones need too much memory; lower --count");
    }
    palettes.resize(bones, Default::default());

    let (started, mut times) = (Instant::now(), Vec::new());
    while times.len() < WARM_UP_FRAMES + LEAST_FRAMES || started.elapsed() < LEAST_TIME {
        let start = Instant::now();
        crowd.advance(STEP)?;
        evaluator.plan(crowd, View::all())?.write_palettes(&mut palettes)?;
        std::hint::black_box(&mut palettes);
        times.push(start.elapsed());
    }
    let times = &mut times[WARM_UP_FRAMES..];
    times.sort_unstable();
    let median = times[times.len() / 2].as_secs_f64();
    Ok(Report {
        instances: crowd.len(),
        bones,
        threads: rayon::current_num_threads(),
        simd: evaluator.simd(),
        frames: times.len(),
        frame_ms: median * 1e3,
        ns_per_bone: median * 1e9 / bones.max(1) as f64,
    })
}
