//! `cavalcade bench`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use cavalcade::{Crowd, Evaluator, InstanceData, View};
use clap::builder::RangedU64ValueParser;
use serde::Serialize;

use crate::scene::{self, Cast, Headcount, LoadOptions, Scene};
use crate::{memory, output};

type Matrix = [[f32; 4]; 3];

const STEP: f64 = 1.0 / 60.0;
const ASSET_COUNT: usize = 1000;
const WARM_UP_FRAMES: usize = 2;
const LEAST_FRAMES: usize = 7;
const LEAST_TIME: Duration = Duration::from_secs(1);
/// Its state, its part of the plan, and what this command keeps, with room for vectors to grow.
const BYTES_PER_INSTANCE: usize = 640;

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
    /// Share poses that are within this time of each other
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    share: Option<f64>,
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
    ns_per_instance: f64,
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
    let view = options.share.map_or(View::all(), |seconds| View::all().share(seconds));
    // A bad step is refused before the crowd is built.
    Evaluator::new().plan(&Crowd::new(), view)?;

    // Threads take address space too, so they start before it is counted.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads.unwrap_or(0)).build()?;
    pool.broadcast(|_| drop(std::hint::black_box(Box::new(0))));
    let Headcount { instances, matrices } = Headcount::of(&scene)?;
    let palettes = if options.share.is_some() { 0 } else { matrices };
    let state_bytes = instances.saturating_mul(BYTES_PER_INSTANCE);
    memory::check(state_bytes.saturating_add(palettes.saturating_mul(size_of::<Matrix>())))?;

    let mut crowd = Cast::all(&scene, options.blend)?.crowd;
    let report = pool.install(|| measure(&mut crowd, view, options.share.is_some()))?;
    if options.json {
        return output::print_json(&report);
    }
    let Report { instances, bones, threads, simd, frames, frame_ms, .. } = report;
    output::print(|out| {
        writeln!(out, "instances  {instances}\nbones      {bones}")?;
        writeln!(out, "threads    {threads}\nsimd       {simd}")?;
        writeln!(out, "frame      {frame_ms:.3} ms (median of {frames})")?;
        writeln!(out, "per bone   {:.2} ns", report.ns_per_bone)?;
        writeln!(out, "each       {:.1} ns an instance", report.ns_per_instance)
    })
}

fn measure(crowd: &mut Crowd, view: View<'_>, is_shared: bool) -> Result<Report> {
    let (mut evaluator, mut palettes, mut bones) = (Evaluator::new(), Vec::<Matrix>::new(), 0);
    let mut instances = vec![InstanceData::default(); if is_shared { crowd.len() } else { 0 }];

    let (started, mut times) = (Instant::now(), Vec::new());
    while times.len() < WARM_UP_FRAMES + LEAST_FRAMES || started.elapsed() < LEAST_TIME {
        let start = Instant::now();
        crowd.advance(STEP)?;
        let frame = evaluator.plan(crowd, view)?;
        bones = frame.output_len();
        if palettes.len() < bones {
            // How much a crowd shares is not known until now.
            drop(std::mem::take(&mut palettes));
            memory::check(bones.saturating_mul(size_of::<Matrix>()))?;
            palettes = vec![Matrix::default(); bones];
        }
        frame.write_palettes(&mut palettes)?;
        if is_shared {
            frame.write_instances(&mut instances)?;
        }
        std::hint::black_box((&mut palettes, &mut instances));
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
        ns_per_instance: median * 1e9 / crowd.len() as f64,
    })
}
