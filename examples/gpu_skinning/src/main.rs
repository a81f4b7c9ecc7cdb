//! Skins a crowd on the GPU, offscreen, and checks the picture against `cavalcade render`'s
//! renderer.
//!
//! `cargo run --manifest-path examples/gpu_skinning/Cargo.toml [FILE.png]`

#[allow(dead_code, unused_imports, reason = "the command uses the rest")]
#[path = "../../../src/bin/cavalcade/render/draw/mod.rs"]
mod draw;
mod offscreen;
mod skinning;
mod troop;

use std::path::Path;

use anyhow::{Result, ensure};
use glam::{UVec2, Vec3};

use draw::{Figure, Film, Framing, Picture};
use offscreen::Offscreen;
use troop::Troop;

const SIZE: UVec2 = UVec2::new(768, 432);
/// Two pixels differ if a channel does by more than this, out of 255.
const NOTICEABLE: u8 = 16;
/// The share of the figures' pixels that may differ. A GPU rounds vertices to a grid.
const TOLERANCE: f64 = 0.01;

fn main() -> Result<()> {
    let film = std::env::args_os().nth(1).map(|path| Film::create(Path::new(&path))).transpose()?;
    let mut troop = Troop::muster()?;
    troop.crowd.advance(1.3)?;

    let figures = troop.figures()?;
    let framing = Framing::new(Vec3::new(-0.7, -0.35, -0.6), 24.0, SIZE);
    let camera = figures.iter().flat_map(Figure::hull).fold(framing, Framing::including).camera();
    let expected = draw::paint(&figures, &camera, None);

    let gpu = Offscreen::new(SIZE)?;
    let picture = skinning::draw(&gpu, &troop, &camera)?;
    let (instances, draws) = (troop.crowd.len(), troop.batches.len());
    println!("{instances} instances in {draws} draws on {}", gpu.name);
    if let Some(mut film) = film {
        film.add(&picture, 0.0)?;
        film.finish()?;
    }

    // The same crowd one frame later shows that the measure can tell poses apart.
    troop.crowd.advance(1.0 / 60.0)?;
    let later = draw::paint(&troop.figures()?, &camera, None);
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
