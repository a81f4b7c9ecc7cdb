//! A horse walks round a square by root motion alone, and returns to its start with any step size.

use std::f64::consts::FRAC_PI_2;

use cavalcade::{Affine, Crowd, Play, Result, RootMotion, load};

fn main() -> Result<()> {
    let mut horse = load("data/horse.glb")?;
    horse.extract_root_motion("Walk", RootMotion::of("Hips").turn(FRAC_PI_2))?;
    let horse = horse.bake()?;
    let walk = horse.clip("Walk")?;
    let lap = horse.clip_duration(walk)?;

    let mut start = Crowd::new();
    let steed = start.spawn(&horse, Affine::IDENTITY)?;
    start.play(steed, Play::new(walk).looping())?;
    start.set_follows_root_motion(steed, true)?;

    for steps in [1, 7, 600] {
        let mut crowd = start.clone();
        print!("{steps:3} steps a side:");
        for _side in 0..4 {
            for _ in 0..steps {
                crowd.advance(lap / f64::from(steps))?;
            }
            let [x, _, z] = crowd.placement(steed)?.translation();
            print!("  ({x:6.3}, {z:6.3})");
        }
        println!();
    }
    Ok(())
}
