//! Skins a crowd on the GPU, offscreen, and checks the picture against `cavalcade::draw`'s.
//!
//! `cargo run --manifest-path examples/gpu_skinning/Cargo.toml -- --help`

mod meshes;
mod offscreen;
mod pages;
mod skinning;
mod troop;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cavalcade::draw::{Camera, Film, Picture, Stage};
use cavalcade::{Evaluator, View};
use clap::Parser;
use glam::{Mat4, UVec2, Vec3, Vec4};

use offscreen::Offscreen;
use pages::Pager;
use troop::{Soldier, Troop};

const SIZE: UVec2 = UVec2::new(768, 432);
const EYE: Vec3 = Vec3::new(7.0, 6.0, 10.0);
const AHEAD: Vec3 = Vec3::new(-0.42, -0.2, -1.0);
const FIELD_OF_VIEW: f32 = 30_f32.to_radians();
/// Two pixels count as different if any channel differs by more than this, out of 255.
const NOTICEABLE: u8 = 16;
/// The share of the figures' pixels that may differ. A GPU rounds vertices to a grid.
const TOLERANCE: f64 = 0.01;

/// Far soldiers share poses that are this many seconds apart.
const STEP: f64 = 1.0 / 30.0;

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
    /// How many soldiers
    #[arg(long, default_value_t = 400, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    count: u32,
    /// How many of the nearest soldiers get exact poses, not shared ones
    #[arg(long, default_value_t = 40)]
    near: usize,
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
    troop.crowd.advance(1.3)?;

    let camera = Camera::new(EYE.into(), AHEAD.into(), FIELD_OF_VIEW, SIZE.into())?;
    let seen = troop.seen_by(&camera)?;
    let (near, far) = seen.split_at(options.near.min(seen.len()));

    let gpu = Offscreen::new(SIZE, options.binding_kib.map(|kib| u64::from(kib) << 10))?;
    let mut pager = Pager::new(&gpu);
    pager.add(&troop.crowd, near, None)?;
    pager.add(&troop.crowd, far, Some(STEP))?;
    let picture = skinning::draw(&gpu, &troop.kinds, &pager.pages, clip_from_world())?;

    let (pages, culled) = (pager.pages.len(), troop.soldiers.len() - seen.len());
    let kib = pager.pages.iter().map(|page| page.palettes.size()).sum::<u64>() >> 10;
    println!(
        "{} soldiers near, {} far and {culled} culled, on {}",
        near.len(),
        far.len(),
        gpu.name
    );
    println!("{kib} KiB of palettes in {pages} bindings");
    if let Some(mut film) = film {
        film.add(&picture, 0.0)?;
        film.finish()?;
    }
    if options.unchecked {
        return Ok(());
    }

    let expected = paint_on_cpu(&troop, near, &camera)?;
    // The same crowd one frame later shows that the measure can tell poses apart.
    troop.crowd.advance(1.0 / 60.0)?;
    let later = paint_on_cpu(&troop, near, &camera)?;
    let [same, other] = [&expected, &later].map(|cpu| difference(&picture, cpu));
    println!("{:.2}% of the figures' pixels differ from the CPU's", 100.0 * same);
    println!("{:.2}% differ from the CPU's next frame", 100.0 * other);
    ensure!(same <= TOLERANCE, "the pictures disagree: the limit is {}%", 100.0 * TOLERANCE);
    let may_be_still = options.file.is_some();
    ensure!(may_be_still || other > TOLERANCE, "the measure does not notice a wrong pose");
    Ok(())
}

/// The camera's projection, with depth running from 1 at 10 cm to 0 at infinity.
fn clip_from_world() -> Mat4 {
    let ahead = AHEAD.normalize();
    let right = ahead.cross(Vec3::Y).normalize();
    let focal_length = (FIELD_OF_VIEW / 2.0).tan().recip();
    let across = right * focal_length * SIZE.y as f32 / SIZE.x as f32;
    let up = right.cross(ahead) * focal_length;
    let rows =
        Mat4::from_cols(across.extend(0.0), up.extend(0.0), Vec4::W * 0.1, ahead.extend(0.0));
    rows.transpose() * Mat4::from_translation(-EYE)
}

/// Draws every soldier on the CPU, with no culling and no pages. All but the `near` share poses.
fn paint_on_cpu(troop: &Troop, near: &[Soldier], camera: &Camera) -> Result<Picture> {
    let far = troop.soldiers.iter().filter(|soldier| !near.contains(soldier));
    let (near, far) = (near.concat(), Vec::from_iter(far.flatten().copied()));
    let mut stage = Stage::new();
    stage.set(&[
        Evaluator::new().plan(&troop.crowd, View::of(&near))?,
        Evaluator::new().plan(&troop.crowd, View::of(&far).share(STEP))?,
    ])?;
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
