//! Cavalcade inside a crowd simulation:
//! `cargo run --release --example crowd_sim -- --gif fair.gif`.
//!
//! People stroll, run, wave and watch passing horses at a fair on uneven ground, and knights walk to
//! their horses, mount, ride and dismount.
//! `dodgy_2d` steers them. The simulation owns every position, and tells the crowd; the crowd answers
//! with footsteps, and with palettes for those in view. The far ones share theirs.

mod agents;
mod cast;
mod knights;
mod meadow;
mod observer;
mod steering;
mod stopwatch;

use std::path::PathBuf;

use anyhow::Result;
use cavalcade::Crowd;
use cavalcade::draw::Film;
use clap::Parser;

use agents::Fair;
use cast::Cast;
use observer::Observer;
use stopwatch::Stopwatch;

const TICKS_A_SECOND: u32 = 25;
const TICK: f32 = 1.0 / TICKS_A_SECOND as f32;
const FILMED_TICKS: u32 = 4 * TICKS_A_SECOND;

#[derive(Parser)]
struct Options {
    /// How many people and horses
    #[arg(long, default_value_t = 5000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    agents: u32,
    /// How long to simulate
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=3600))]
    seconds: u32,
    /// Film the last four seconds
    #[arg(long, value_name = "FILE")]
    gif: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let mut film = options.gif.as_deref().map(Film::create).transpose()?;
    let cast = Cast::load()?;
    let mut crowd = Crowd::new();
    let mut fair = Fair::new(&cast, &mut crowd, options.agents)?;
    let mut observer = Observer::new()?;
    let mut watch = Stopwatch::default();

    let ticks = options.seconds * TICKS_A_SECOND;
    for remaining in (0..ticks).rev() {
        watch.time("decide", || fair.decide(&mut crowd))?;
        watch.time("steer", || steering::steer(&mut fair.bodies));
        watch.time("walk", || fair.show(&mut crowd))?;
        watch.time("glances", || fair.glance(&mut crowd))?;
        watch.time("advance", || crowd.advance(TICK.into()))?;
        watch.time("feet", || meadow::plant_feet(&mut crowd))?;
        watch.time("footsteps", || observer.listen(&crowd))?;
        watch.time("cull and pose", || observer.pose(&crowd))?;
        if let Some(film) = film.as_mut().filter(|_| remaining < FILMED_TICKS) {
            film.add(&observer.paint(&crowd)?, TICK.into())?;
        }
    }
    film.map(Film::finish).transpose()?;

    println!("{} agents, {} instances, {ticks} ticks", fair.bodies.len(), crowd.len());
    println!("{} mounts, {} dismounts", fair.tally.mounts, fair.tally.dismounts);
    observer.report();
    watch.report(ticks);
    Ok(())
}
