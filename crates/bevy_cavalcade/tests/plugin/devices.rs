//! GPUs that are small, old or lost.

use std::process::Command;

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use bevy::render::error_handler::{RenderErrorHandler, RenderErrorPolicy};
use bevy::render::render_resource::PollType;
use bevy::render::renderer::RenderDevice;
use bevy::render::settings::{WgpuLimits, WgpuSettings, WgpuSettingsPriority};
use bevy_cavalcade::{FarFigures, Figure, FigurePalettes, Plays};

use crate::offscreen;
use crate::studio::*;
use crate::support::*;

#[test]
fn more_figures_than_the_buffer_holds_are_all_drawn_by_sharing_poses() {
    let limits = WgpuLimits { max_storage_buffer_binding_size: 1 << 20, ..default() };
    let gpu = WgpuSettings { priority: WgpuSettingsPriority::WebGPU, limits, ..default() };
    let mut studio = Studio::of(rendering(SAMPLES, gpu), |_, _| {});
    studio.app.world_mut().resource_mut::<FarFigures>().size = 0.0;
    let character = load(&mut studio.app, HORSE.file);
    studio.figure(character.clone(), &HORSE);
    let alone = studio.settled_picture();

    let under_the_floor = Transform::from_xyz(-7.0, -5.0, -6.0);
    let others = Vec::from_iter((0..800).map(|number| {
        let walk = Plays::clip("Walk").start_at(f64::from(number) * 0.001);
        spawn(&mut studio.app, (Figure(character.clone()), walk, under_the_floor))
    }));
    let crowded = studio.next_picture();
    studio.assert_alike("the horse among too many", &crowded, &alone);
    let palettes = studio.app.world().resource::<FigurePalettes>();
    assert!(others.iter().all(|&it| palettes.of(instance(&studio.app, it)).is_some()));
}

#[test]
fn drawing_goes_on_after_the_gpu_is_lost() {
    let mut studio = Studio::new(SAMPLES, |app, _| {
        app.insert_resource(RenderErrorHandler(|_, _, _| RenderErrorPolicy::Recover(default())));
    });
    let character = load(&mut studio.app, HORSE.file);
    studio.figure(character, &HORSE);
    let before = studio.settled_picture();

    let lost = studio.app.world().resource::<RenderDevice>().clone();
    lost.wgpu_device().destroy();
    lost.poll(PollType::wait_indefinitely()).unwrap();
    for _ in 0..8 {
        studio.app.update();
    }
    let after = studio.settled_picture();
    studio.assert_alike("the horse on a new device", &after, &before);
}

#[test]
fn a_gpu_with_no_storage_buffers_is_logged_and_the_rest_is_drawn() {
    // Bevy keeps whether there are any in a static, so this needs a process of its own.
    if std::env::var_os("ALONE").is_none() {
        let mut alone = Command::new(std::env::current_exe().unwrap());
        let run = alone.arg("a_gpu_with_no_storage_buffers").env("ALONE", "").output().unwrap();
        let report = String::from_utf8_lossy(&run.stdout);
        return assert!(report.contains("ok. 1 passed"), "{report}");
    }
    let gpu = WgpuSettings {
        priority: WgpuSettingsPriority::WebGL2,
        limits: WgpuLimits::downlevel_webgl2_defaults(),
        ..default()
    };
    let mut app = started(rendering(SAMPLES, gpu));
    let eye =
        (Camera3d::default(), Tonemapping::None, Msaa::Off, Transform::from_xyz(0.0, 1.0, 9.0));
    let camera = spawn(&mut app, eye);
    let target = offscreen::retarget(&mut app, camera, [32, 32]);
    let figure = Figure(load(&mut app, HORSE.file));
    spawn(&mut app, figure);
    let wall = Mesh3d(app.world_mut().add_asset(Rectangle::new(99.0, 99.0)));
    let white = app.world_mut().add_asset(StandardMaterial { unlit: true, ..default() });
    spawn(&mut app, (wall, MeshMaterial3d::<StandardMaterial>(white)));

    // One of Bevy's own pipelines is never ready on such a device, so the app cannot be left to settle.
    let is_white = |_| offscreen::screenshot(&mut app, &target).unwrap().iter().all(|&it| it > 250);
    assert!((0..100).any(is_white));
    assert_eq!(logged("storage buffers in a shader, and this GPU has 0").len(), 1);
}
