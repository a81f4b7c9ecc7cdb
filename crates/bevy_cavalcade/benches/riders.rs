//! A whole frame's time on the CPU, rendering included, for knights with lances on galloping horses.
//!
//! Only the main thread and one compute thread are timed, which leaves out a software GPU's own threads.

#[path = "../examples/cavalry/offscreen.rs"]
#[expect(dead_code, reason = "no picture is read back")]
mod offscreen;

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::log::LogPlugin;
use bevy::prelude::*;
use bevy::tasks::{ComputeTaskPool, TaskPoolBuilder, block_on};
use bevy_cavalcade::cavalcade::BakeOptions;
use bevy_cavalcade::*;
use cpu_time::ThreadTime;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../data");

fn muster(app: &mut App, count: usize) {
    let assets = app.world().resource::<AssetServer>().clone();
    let horse = CharacterAsset::load_with(&assets, "horse.glb", |mut horse| {
        horse.make_loop("Gallop")?;
        horse.bake_with(&BakeOptions::new().with_lods())
    });
    let (world, side) = (app.world_mut(), count.isqrt());
    let looping = |clip| Plays::clip(clip).looping().random_phase();
    for number in 0..count {
        let [file, rank] = [number % side, number / side].map(|it| it as f32);
        let place = Transform::from_xyz(2.0 * file - side as f32, 0.0, 4.0 * rank);
        let horse =
            world.spawn((Figure(horse.clone()), looping("Gallop"), FollowsRootMotion, place));
        let saddle = MountedOn::new(horse.id(), "Saddle");
        let knight = world.spawn((Figure(assets.load("rider.glb")), looping("Sit"), saddle));
        let hand = MountedOn::new(knight.id(), "Hand.R");
        world.spawn((Figure(assets.load("lance.glb")), looping("Flutter"), hand));
    }
    let sun = DirectionalLight { shadow_maps_enabled: true, ..default() };
    world.spawn((sun, Transform::from_xyz(-1.0, 1.0, 1.5).looking_at(Vec3::ZERO, Vec3::Y)));
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2] * 1e3
}

fn cpu_seconds() -> f64 {
    let own = || ThreadTime::now().as_duration().as_secs_f64();
    own() + block_on(ComputeTaskPool::get().spawn(async move { own() }))
}

fn timed<T>(times: &mut Vec<f64>, work: impl FnOnce() -> T) -> T {
    let start = cpu_seconds();
    let result = work();
    times.push(cpu_seconds() - start);
    result
}

fn main() -> Result {
    // `cargo test` passes no flag, and only checks that this runs.
    let has_flag = |flag| std::env::args().any(|argument| argument == flag);
    let (count, frames, size) =
        if has_flag("--bench") { (10_000, 7, [1920, 1080]) } else { (4, 1, [64, 36]) };
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(1).build());
    let mut app = App::new();
    let assets = AssetPlugin { file_path: SAMPLES.into(), ..default() };
    app.add_plugins(offscreen::plugins().set(assets).disable::<LogPlugin>());
    if has_flag("--fixed") {
        app.add_plugins(CavalcadePlugin::fixed_step())
            .insert_resource(Time::<Fixed>::from_hz(60.0));
    } else {
        app.add_plugins(CavalcadePlugin);
    }
    app.finish();
    app.cleanup();
    offscreen::set_step(&mut app, 1.0 / 60.0);
    muster(&mut app, count);
    while app.world().resource::<FigureCrowd>().len() < 3 * count {
        app.update();
    }
    let eye = Transform::from_xyz(0.0, 12.0, -15.0).looking_to(Vec3::new(0.0, -0.25, 1.0), Vec3::Y);
    let camera =
        app.world_mut().spawn((Camera3d::default(), Tonemapping::None, Msaa::Off, eye)).id();
    offscreen::retarget(&mut app, camera, size);
    offscreen::settle(&mut app)?;

    let [mut updates, mut takes, mut restores] = default();
    for _ in 0..frames {
        timed(&mut updates, || app.update());
    }
    let (crowd, palettes) =
        (app.world().resource::<FigureCrowd>(), app.world().resource::<FigurePalettes>());
    let posed = crowd.instances().filter(|&it| palettes.of(it).is_some()).count();
    println!("{count} riders, with {posed} of {} figures in view or in a shadow map", crowd.len());
    println!("a frame takes {:.1} ms of CPU time", median(updates));

    for _ in 0..frames {
        let snapshot = timed(&mut takes, || FigureSnapshot::take(app.world_mut()));
        app.world_mut().run_schedule(bevy::app::FixedMain);
        app.world_mut().run_schedule(PostUpdate);
        timed(&mut restores, || snapshot.restore(app.world_mut(), &mut default()));
    }
    println!(
        "a snapshot takes {:.1} ms, and restoring it {:.1} ms",
        median(takes),
        median(restores)
    );
    Ok(())
}
