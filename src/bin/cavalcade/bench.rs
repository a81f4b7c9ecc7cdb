//! `cavalcade bench`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use cavalcade::draw::{Camera, Stage};
use cavalcade::{
    Axis, Batch, CompactMatrix, Crowd, Evaluator, Frustum, InstanceData, PaletteMatrix, View,
};
use clap::builder::RangedU64ValueParser;
use glam::Vec3;
use serde::Serialize;

use crate::scene::{self, Cast, CrowdSize, Grounding, LoadOptions, Looks, Scene};
use crate::{memory, output};

type Matrix = [[f32; 4]; 3];

const STEP: f64 = 1.0 / 60.0;
const ASSET_COUNT: usize = 1000;
const WARM_UP_FRAMES: usize = 2;
const MIN_FRAMES: usize = 7;
const MIN_TIME: Duration = Duration::from_secs(1);
/// An instance's state, its part of the plan, and what this command keeps, with room for vectors to
/// grow.
const BYTES_PER_INSTANCE: usize = 640;
/// What a camera's draw list adds to that.
const BYTES_PER_DRAWN_INSTANCE: usize = 128;
/// A pose's entries in the sharing tables, at their lowest load factor.
const BYTES_PER_SHARED_POSE: usize = 640;
const SAMPLE_INSTANCES: usize = 16_000;

const CAMERA_HEIGHT: f32 = 15.0;
/// The horizon is just below the top of the picture.
const CAMERA_DIRECTION: [f32; 3] = [0.0, -0.47, -1.0];
const FIELD_OF_VIEW: f32 = 60_f32.to_radians();
const SCREEN: [u32; 2] = [1920, 1080];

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
    /// Write compact palettes, with each instance's placement
    #[arg(long)]
    compact: bool,
    /// Cull, choose LODs and share poses, for a camera 15 m above the crowd's edge
    #[arg(long)]
    camera: bool,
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
    #[serde(flatten)]
    drawn: Option<Drawn>,
}

/// What a camera's last frame would send to a GPU.
#[derive(Serialize)]
struct Drawn {
    visible: usize,
    upload_bytes: usize,
    triangles: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let input = options.input.as_deref();
    let mut load = options.load.clone();
    load.lods |= options.camera;
    let looks = if options.camera { Looks::AsMade } else { Looks::Bones };
    let mut scene = Scene::open(input, options.armature.as_deref(), &load, looks)?;
    if input.is_some_and(|input| !scene::is_scene(input)) {
        let figure = &mut scene.figures[0];
        figure.clips = figure.model.clips().collect();
        figure.count = ASSET_COUNT;
    }
    scene.choose_clips(&options.clip)?;
    options.count.into_iter().for_each(|count| scene.set_count(count));
    let view = options.share.map_or(View::all(), |seconds| View::all().share(seconds));
    let view = if options.compact { view.instanced() } else { view };
    // A bad step is refused before the crowd is built.
    Evaluator::new().plan(&Crowd::new(), view)?;

    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads.unwrap_or(0)).build()?;
    // The allocator takes address space for each thread when that first allocates, so have it do so
    // now.
    pool.broadcast(|_| drop(std::hint::black_box(Box::new(0))));
    memory::check(bytes_needed(&mut scene, options, view)?)?;

    let Cast { mut crowd, grounding, .. } = Cast::all(&scene, options.blend)?;
    let up = scene.figures[0].up;
    let measure = if options.compact { measure::<CompactMatrix> } else { measure::<Matrix> };
    let report = pool.install(|| measure(&mut crowd, &grounding, view, up, options))?;
    if options.json {
        return output::print_json(&report);
    }
    let Report { instances, bones, threads, simd, frames, frame_ms, .. } = report;
    output::print(|out| {
        writeln!(out, "instances  {instances}\nbones      {bones}")?;
        writeln!(out, "threads    {threads}\nsimd       {simd}")?;
        writeln!(out, "frame      {frame_ms:.3} ms (median of {frames})")?;
        writeln!(out, "per bone   {:.2} ns", report.ns_per_bone)?;
        writeln!(out, "each       {:.1} ns an instance", report.ns_per_instance)?;
        report.drawn.iter().try_for_each(|Drawn { visible, upload_bytes, triangles }| {
            writeln!(
                out,
                "visible    {visible}\nupload     {upload_bytes} bytes\ntriangles  {triangles}"
            )
        })
    })
}

/// A camera above the middle of the front rank, which looks over the crowd.
fn camera_over(crowd: &Crowd, up: Axis) -> Result<Frustum> {
    let (stage, mut low, mut high) = (Stage::new().with_up(up), Vec3::INFINITY, Vec3::NEG_INFINITY);
    for instance in crowd.instances().filter(|&it| crowd.host(it) == Ok(None)) {
        let at =
            Vec3::from(stage.upright().transform_point(crowd.placement(instance)?.translation()));
        (low, high) = (low.min(at), high.max(at));
    }
    let eye = [low.x.midpoint(high.x), low.y + CAMERA_HEIGHT, high.z];
    Ok(stage.frustum(&Camera::new(eye, CAMERA_DIRECTION, FIELD_OF_VIEW, SCREEN)?)?)
}

fn triangles(batch: Batch<'_>) -> usize {
    let meshes = batch.character().meshes().iter().filter(|mesh| mesh.is_visible());
    meshes.map(|mesh| mesh.lod_indices(batch.lod()).len() / 3).sum::<usize>()
        * batch.instances().len()
}

fn bytes_needed(scene: &mut Scene, options: &Options, view: View<'_>) -> Result<usize> {
    let CrowdSize { instances, matrices } = CrowdSize::of(scene)?;
    let state = instances as f64 * BYTES_PER_INSTANCE as f64;
    let matrix = if options.compact { size_of::<CompactMatrix>() } else { size_of::<Matrix>() };
    let palettes = matrices as f64 * matrix as f64;
    // Only as many as fit on the screen have palettes of their own.
    if options.camera {
        return Ok((state + instances as f64 * BYTES_PER_DRAWN_INSTANCE as f64) as usize);
    }
    if options.share.is_none() {
        return Ok((state + palettes) as usize);
    }
    let tables = instances as f64 * BYTES_PER_SHARED_POSE as f64;
    Ok((state + (tables + palettes) * distinct_fraction(scene, options.blend, view)?) as usize)
}

/// The fraction of a sample crowd's palettes that remain after sharing. A larger crowd shares no
/// less.
fn distinct_fraction(scene: &mut Scene, blend: bool, view: View<'_>) -> Result<f64> {
    let counts = Vec::from_iter(scene.figures.iter().map(|figure| figure.count));
    let instances = CrowdSize::of(scene)?.instances;
    for figure in &mut scene.figures {
        figure.count = figure.count.div_ceil(instances.div_ceil(SAMPLE_INSTANCES));
    }
    let sample = Cast::all(scene, blend)?.crowd;
    let all = CrowdSize::of(scene)?.matrices;
    for (figure, count) in scene.figures.iter_mut().zip(counts) {
        figure.count = count;
    }
    Ok(Evaluator::new().plan(&sample, view)?.output_len() as f64 / all.max(1) as f64)
}

fn measure<M: PaletteMatrix + Default>(
    crowd: &mut Crowd,
    grounding: &Grounding,
    view: View<'_>,
    up: Axis,
    options: &Options,
) -> Result<Report> {
    let mut evaluator = Evaluator::new();
    let has_placements = options.share.is_some() || options.compact || options.camera;
    let (mut palettes, mut weights) = (Vec::<M>::new(), Vec::new());
    let mut instances = vec![InstanceData::default(); if has_placements { crowd.len() } else { 0 }];

    let started = Instant::now();
    let (mut times, mut drawn) = (Vec::new(), None);
    while times.len() < WARM_UP_FRAMES + MIN_FRAMES || started.elapsed() < MIN_TIME {
        // A crowd that follows its root motion would soon leave a camera that stood still.
        let camera = options.camera.then(|| camera_over(crowd, up)).transpose()?;
        let view = camera.as_ref().map_or(view, |camera| view.camera(camera));
        let start = Instant::now();
        grounding.advance(crowd, STEP)?;
        let frame = evaluator.plan(crowd, view)?;
        // Doubling could take more memory than was checked for.
        palettes.try_reserve_exact(frame.output_len().saturating_sub(palettes.len()))?;
        palettes.resize(frame.output_len(), M::default());
        frame.write_palettes(&mut palettes)?;
        weights.try_reserve_exact(frame.morph_weight_count().saturating_sub(weights.len()))?;
        weights.resize(frame.morph_weight_count(), 0.0);
        frame.write_morph_weights(&mut weights)?;
        if has_placements {
            frame.write_instances(&mut instances)?;
        }
        drawn = options.camera.then(|| Drawn {
            visible: frame.instance_count(),
            upload_bytes: size_of_val(&*palettes)
                + size_of_val(&*weights)
                + size_of_val(&instances[..frame.instance_count()]),
            triangles: frame.batches().map(triangles).sum(),
        });
        std::hint::black_box((&mut palettes, &mut weights, &mut instances));
        times.push(start.elapsed());
    }
    let bones = palettes.len();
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
        drawn,
    })
}
