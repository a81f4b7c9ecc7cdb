//! Puts clips from other files on a body, makes a gait of them, and walks a crowd at many paces.
//!
//! `cargo run --example retarget -- BODY IDLE WALK RUN` takes one clip from each file after the first.

use cavalcade::{Affine, Armature, Crowd, Gait, Play, Result, Retarget, load};

const SECONDS: f64 = 10.0;

fn main() -> Result<()> {
    let files = Vec::from_iter(std::env::args().skip(1));
    let mut body = load(files.first().map_or("data/rider.glb", String::as_str))?;
    let mut clips = Vec::new();
    for (index, source) in sources(files.get(1..).unwrap_or_default())?.iter().enumerate() {
        let report = body.retarget_with(source, &Retarget::new().prefix(index.to_string()))?;
        println!("{}: {} bones follow it", source.name(), report.pairs().len());
        clips.extend(report.clips().next().map(String::from));
    }

    let clips = Vec::from_iter(clips.iter().map(String::as_str));
    for (clip, report) in clips.iter().zip(body.make_gait(&clips)?) {
        println!("{clip}: {report}");
    }

    let body = body.bake()?;
    let gait = Gait::named(&body, &clips)?;
    let fastest = gait.paces().fold(0.0, f64::max);

    let mut crowd = Crowd::new();
    let mut people = Vec::new();
    for pace in [0.25, 0.5, 0.75, 1.0].map(|share| share * fastest) {
        let person = crowd.spawn(&body, Affine::IDENTITY)?;
        crowd.play(person, Play::gait(&gait, pace))?;
        crowd.set_follows_root_motion(person, true)?;
        people.push((person, pace));
    }
    crowd.advance(SECONDS)?;
    for (person, pace) in people {
        let [x, y, z] = crowd.placement(person)?.translation();
        println!("{SECONDS} s at a pace of {pace:.2}: ({x:.2}, {y:.2}, {z:.2})");
    }
    Ok(())
}

/// The armatures in the given files. With no files, three copies of the sample rider, one per clip.
fn sources(files: &[String]) -> Result<Vec<Armature>> {
    if !files.is_empty() {
        return files.iter().map(load).collect();
    }
    let sample = |name| {
        let mut rider = load("data/rider.glb")?;
        rider.retain_clips(|clip| clip.name() == name);
        Ok(rider)
    };
    ["Idle", "Walk", "Run"].into_iter().map(sample).collect()
}
