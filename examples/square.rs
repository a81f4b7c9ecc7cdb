//! A town square of 200 people, all made from one sample body.
//!
//! `cargo run --release --example square [FILE]` draws `square.png`, or films a FILE that is a GIF.

use std::f32::consts::TAU;

use cavalcade::draw::{Camera, Film, Ground, Stage};
use cavalcade::{Affine, Armature, BodyShape, Character, Crowd, Evaluator, Gait, Instance};
use cavalcade::{Layer, Loader, Play, Result, View};
use fastrand::Rng;
use glam::Vec2;

const PEOPLE: usize = 200;
const TICK: f64 = 1.0 / 25.0;

/// The sRGB colours that each mesh may have.
const WARDROBE: [(&str, &[u32]); 5] = [
    ("Skin", &[0xf1cfb4, 0xe3b594, 0xc8956c, 0xa06d48, 0x7a4e32, 0x573624]),
    ("Hair", &[0x1b1613, 0x1b1613, 0x3b2a1e, 0x694628, 0xb8935a, 0x8c3f1e, 0xb5b2ad]),
    (
        "Shirt",
        &[0xe9e6df, 0xb23a34, 0x2f5d9b, 0x3e7d55, 0xe0b040, 0x2b2d33, 0xd78a9b, 0x86b6d6, 0xd9732f],
    ),
    ("Trousers", &[0x27364f, 0x45618a, 0x1f2023, 0x5c5f66, 0xb09a72, 0x4a5237]),
    ("Shoes", &[0x1c1a19, 0x4d3322, 0xdedbd4]),
];

/// Every eighth person is a child.
fn bodies(adult: &Armature) -> Result<Vec<Character>> {
    let mut people = adult.variations(0..PEOPLE as u64)?;
    for child in people.iter_mut().skip(5).step_by(8) {
        child.reshape(&BodyShape::child())?;
    }
    people.iter().map(Armature::bake).collect()
}

/// Adds someone who blinks, whatever else they do.
fn spawn(crowd: &mut Crowd, body: &Character, place: Vec2, facing: Vec2) -> Result<Instance> {
    let placement = Affine::from_translation([place.x, 0.0, place.y])
        * Affine::from_axis_angle([0.0, 1.0, 0.0], facing.x.atan2(facing.y));
    let person = crowd.spawn(body, placement)?;
    crowd.set_layer(person.layer(1), Layer::overriding())?;
    crowd.play(person.layer(1), Play::new(body.clip("Blink")?).looping().random_phase())?;
    Ok(person)
}

/// Rows of people who stand about in threes, between lanes of walkers.
fn populate(bodies: &[Character], random: &mut Rng) -> Result<Crowd> {
    let mut crowd = Crowd::new();
    for (number, body) in bodies.iter().enumerate() {
        let (row, seat) = (number / 20, number % 20);
        let (back, width) = (-2.6 * row as f32, 11.0 + 2.4 * row as f32);
        let across = |fraction: f32| (fraction - 0.5) * width;
        if seat < 12 {
            let group = (seat / 3) as f32 + 0.15 + 0.7 * (row as f32 * 0.618).fract();
            let turns = (seat % 3) as f32 / 3.0 + 0.37 * group + 0.1 * random.f32();
            let outwards = Vec2::from_angle(turns * TAU);
            let place = Vec2::new(across(group / 4.0), back) + 0.55 * outwards;
            let person = spawn(&mut crowd, body, place, -outwards)?;
            let clip = body.clip(["Talk", "Idle", "Idle2"][seat % 3])?;
            crowd.play(person, Play::new(clip).looping().random_phase())?;
            crowd.set_float(person, body.float("Smile")?, random.f32())?;
        } else {
            let way = if seat % 2 == 0 { 1.0 } else { -1.0 };
            let along = across(((seat - 12) as f32 + 0.7 * random.f32()) / 8.0);
            let place = Vec2::new(along, back - 1.3 + 0.25 * way);
            let person = spawn(&mut crowd, body, place, Vec2::X * way)?;
            let gait = Gait::named(body, &["Idle", "Walk", "Run"])?;
            crowd.play(person, Play::gait(&gait, 1.1 + 0.2 * random.f64()).random_phase())?;
            crowd.set_follows_root_motion(person, true)?;
        }
    }
    Ok(crowd)
}

fn main() -> Result<()> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/data/pedestrian.glb");
    let mut adult = Loader::new().with_meshes(true).load(path)?.into_armature(None)?;
    adult.make_gait(&["Idle", "Walk", "Run"])?;
    let mut random = Rng::with_seed(3);
    let mut crowd = populate(&bodies(&adult)?, &mut random)?;
    let mut outfit = |_| WARDROBE.map(|(_, colors)| colors[random.usize(..colors.len())]);
    let outfits = Vec::from_iter((0..PEOPLE).map(&mut outfit));

    let file = std::env::args().nth(1).unwrap_or("square.png".into());
    let camera = Camera::new([0.0, 4.2, 8.5], [0.0, -3.45, -12.5], 0.46, [1280, 520])?;
    let ground = Ground::new(0.0, 1.0, 200.0)?;
    let (mut evaluator, mut stage, mut film) =
        (Evaluator::new(), Stage::new(), Film::create(&file)?);
    for _ in 0..if file.ends_with(".gif") { 75 } else { 1 } {
        crowd.advance(TICK)?;
        stage.set(&[evaluator.plan(&crowd, View::all())?])?;
        stage.recolor(0, |person, mesh| {
            let Some(part) = WARDROBE.iter().position(|it| it.0 == mesh) else { return [0.0; 4] };
            (outfits[person.index()][part] << 8 | 0xff)
                .to_be_bytes()
                .map(|it| f32::from(it) / 255.0)
        })?;
        film.add(&stage.paint(&camera, Some(&ground))?, TICK)?;
    }
    film.finish()
}
