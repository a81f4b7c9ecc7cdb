//! Skins a crowd on the GPU, offscreen, and checks the picture against `cavalcade render`'s
//! renderer.
//!
//! `cargo run --manifest-path examples/gpu_skinning/Cargo.toml -- --help`

#[allow(dead_code, unused_imports, reason = "the command uses the rest")]
#[path = "../../../src/bin/cavalcade/render/draw/mod.rs"]
mod draw;
mod offscreen;
mod pages;
mod skinning;
mod troop;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use glam::{UVec2, Vec3};

use draw::{Camera, Film, Picture};
use offscreen::Offscreen;
use pages::Pager;
use troop::Troop;

const SIZE: UVec2 = UVec2::new(768, 432);
/// Two pixels differ if a channel does by more than this, out of 255.
const NOTICEABLE: u8 = 16;
/// The share of the figures' pixels that may differ. A GPU rounds vertices to a grid.
const TOLERANCE: f64 = 0.01;

/// Far lancers share poses that are this many seconds apart.
const STEP: f64 = 1.0 / 30.0;

#[derive(Parser)]
struct Options {
    /// Where to save the picture
    #[arg(value_name = "FILE.png")]
    picture: Option<PathBuf>,
    /// How many horses, each with a rider and a lance
    #[arg(long, default_value_t = 400, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    count: u32,
    /// How many of the nearest are posed alone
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
    let mut troop = Troop::muster(options.count)?;
    troop.crowd.advance(1.3)?;

    let camera = Camera::new(Vec3::new(7.0, 6.0, 10.0), Vec3::new(-0.42, -0.2, -1.0), 30.0, SIZE);
    let seen = troop.seen_by(&camera)?;
    let (near, far) = seen.split_at(options.near.min(seen.len()));

    let gpu = Offscreen::new(SIZE, options.binding_kib.map(|kib| u64::from(kib) << 10))?;
    let mut pager = Pager::new(&gpu);
    pager.add(&troop.crowd, near, None)?;
    pager.add(&troop.crowd, far, Some(STEP))?;
    let picture = skinning::draw(&gpu, &troop.models, &pager.pages, &camera)?;

    let (pages, culled) = (pager.pages.len(), troop.lancers.len() - seen.len());
    let kib = pager.pages.iter().map(|page| page.palettes.size()).sum::<u64>() >> 10;
    println!("{} lancers near, {} far and {culled} culled, on {}", near.len(), far.len(), gpu.name);
    println!("{kib} KiB of palettes in {pages} bindings");
    if let Some(mut film) = film {
        film.add(&picture, 0.0)?;
        film.finish()?;
    }
    if options.unchecked {
        return Ok(());
    }

    let expected = draw::paint(&troop.figures(near, STEP)?, &camera, None);
    // The same crowd one frame later shows that the measure can tell poses apart.
    troop.crowd.advance(1.0 / 60.0)?;
    let later = draw::paint(&troop.figures(near, STEP)?, &camera, None);
    let [same, other] = [&expected, &later].map(|cpu| difference(&picture, cpu));
    println!("{:.2}% of the figures' pixels differ from the CPU's", 100.0 * same);
    println!("{:.2}% differ from the CPU's next frame", 100.0 * other);
    ensure!(same <= TOLERANCE, "the pictures disagree: the limit is {}%", 100.0 * TOLERANCE);
    ensure!(other > TOLERANCE, "the measure does not notice a wrong pose");
    Ok(())
}

/// The share of pixels that differ, among those where either picture shows more than sky.
fn difference(a: &Picture, b: &Picture) -> f64 {
    let differ = |a: [u8; 3], b: [u8; 3]| (0..3).any(|i| a[i].abs_diff(b[i]) > NOTICEABLE);
    let sky = b.pixels[0];
    let pairs = || a.pixels.iter().copied().zip(b.pixels.iter().copied());
    let covered = pairs().filter(|&(a, b)| differ(a, sky) || differ(b, sky)).count();
    pairs().filter(|&(a, b)| differ(a, b)).count() as f64 / covered as f64
}
