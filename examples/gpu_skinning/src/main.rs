//! Skins a crowd on the GPU, offscreen, and checks the picture against `cavalcade::draw`'s.
//!
//! `cargo run --manifest-path examples/gpu_skinning/Cargo.toml -- --help`

mod meshes;
mod morphs;
mod offscreen;
mod pages;
mod skinning;
mod troop;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cavalcade::draw::{Camera, Film, Picture, Stage};
use cavalcade::{Crowd, Evaluator, Frustum, View};
use clap::Parser;
use glam::UVec2;

use offscreen::Offscreen;
use pages::Pager;
use troop::Troop;

const SIZE: UVec2 = UVec2::new(768, 432);
const EYE: [f32; 3] = [7.0, 6.0, 10.0];
const AHEAD: [f32; 3] = [-0.42, -0.2, -1.0];
const NEAR: f32 = 0.1;
const FIELD_OF_VIEW: f32 = 30_f32.to_radians();
/// Two pixels count as different if any channel differs by more than this, out of 255.
const NOTICEABLE: u8 = 16;
/// The share of the figures' pixels that may differ. A GPU rounds vertices to a grid.
const TOLERANCE: f64 = 0.01;

#[derive(Parser)]
struct Options {
    /// Where to save the picture
    #[arg(value_name = "FILE.png")]
    picture: Option<PathBuf>,
    /// A character to draw, in place of the lancers on their horses
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// The clip that it plays [default: its first]
    #[arg(long, value_name = "NAME", requires = "file")]
    clip: Option<String>,
    /// Its nodes whose meshes are left out, such as spare weapons
    #[arg(long, value_name = "NODE", value_delimiter = ',', requires = "file")]
    hide: Vec<String>,
    /// One of its morphs, for every other soldier to hold at --weight
    #[arg(long, value_name = "NAME", requires = "file")]
    morph: Option<String>,
    /// That morph's weight
    #[arg(long, default_value_t = 1.0, requires = "morph")]
    weight: f32,
    /// How many soldiers
    #[arg(long, default_value_t = 400, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    count: u32,
    /// Draw every soldier in full detail, with a pose of its own
    #[arg(long)]
    no_lods: bool,
    /// The most that a binding may hold [default: wgpu's 128 MiB]
    #[arg(long, value_name = "KIB")]
    binding_kib: Option<u32>,
    /// Do not draw the crowd again on the CPU, to compare
    #[arg(long)]
    unchecked: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let film = options.picture.as_deref().map(Film::create).transpose()?;
    let mut troop = match &options.file {
        Some(file) => Troop::on_foot(file, options.clip.as_deref(), &options.hide, options.count)?,
        None => Troop::of_lancers(options.count)?,
    };
    options.morph.iter().try_for_each(|name| troop.set_morph(name, options.weight))?;
    troop.crowd.advance(1.3)?;

    let camera = Camera::new(EYE, AHEAD, FIELD_OF_VIEW, SIZE.into())?;
    let clip_from_world = camera.clip_from_world(NEAR);
    let frustum = Frustum::new(clip_from_world, SIZE.y)?;

    let gpu = Offscreen::new(SIZE, options.binding_kib.map(|kib| u64::from(kib) << 10))?;
    let mut pager = Pager::new(&gpu, &frustum, !options.no_lods);
    pager.add(&troop.crowd, &Vec::from_iter(troop.crowd.instances()))?;
    let picture = skinning::draw(&gpu, &troop.kinds, &pager.pages, clip_from_world)?;

    let batches = || pager.pages.iter().flat_map(|page| &page.batches);
    let seen: usize = batches().map(|batch| batch.instances.len()).sum();
    let kib = pager.pages.iter().map(|page| page.palettes.size()).sum::<u64>() >> 10;
    println!(
        "{seen} of {} instances in {} batches, on {}",
        troop.crowd.len(),
        batches().count(),
        gpu.name
    );
    println!("{kib} KiB of palettes in {} bindings", pager.pages.len());
    if let Some(mut film) = film {
        film.add(&picture, 0.0)?;
        film.finish()?;
    }
    if options.unchecked {
        return Ok(());
    }

    let expected = paint_on_cpu(&troop.crowd, &camera, &frustum, !options.no_lods)?;
    // The same crowd one frame later shows that the measure can tell poses apart.
    troop.crowd.advance(1.0 / 60.0)?;
    let later = paint_on_cpu(&troop.crowd, &camera, &frustum, !options.no_lods)?;
    let [same, other] = [&expected, &later].map(|cpu| difference(&picture, cpu));
    println!("{:.2}% of the figures' pixels differ from the CPU's", 100.0 * same);
    println!("{:.2}% differ from the CPU's next frame", 100.0 * other);
    ensure!(same <= TOLERANCE, "the pictures disagree: the limit is {}%", 100.0 * TOLERANCE);
    let may_be_still = options.file.is_some();
    ensure!(may_be_still || other > TOLERANCE, "the measure does not notice a wrong pose");
    Ok(())
}

/// Draws every soldier on the CPU at the same LOD, with no culling, no pages and no compact palettes.
fn paint_on_cpu(
    crowd: &Crowd,
    camera: &Camera,
    frustum: &Frustum,
    has_lods: bool,
) -> Result<Picture> {
    let everything = frustum.with_margin(f32::MAX)?;
    let view = View::all().camera(&everything);
    let mut stage = Stage::new();
    stage
        .set(&[Evaluator::new().plan(crowd, if has_lods { view } else { view.detail(&|_| 0) })?])?;
    stage.recolor(0, |instance, _| troop::team_colour(instance))?;
    Ok(stage.paint(camera, None)?)
}

/// The share of pixels that differ, among those where either picture shows more than sky.
fn difference(a: &Picture, b: &Picture) -> f64 {
    let differ = |a: [u8; 3], b: [u8; 3]| (0..3).any(|i| a[i].abs_diff(b[i]) > NOTICEABLE);
    let sky = b.pixels()[0];
    let pairs = || a.pixels().iter().copied().zip(b.pixels().iter().copied());
    let covered = pairs().filter(|&(a, b)| differ(a, sky) || differ(b, sky)).count();
    pairs().filter(|&(a, b)| differ(a, b)).count() as f64 / covered as f64
}
