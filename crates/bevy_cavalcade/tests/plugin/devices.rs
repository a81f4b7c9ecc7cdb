//! GPUs that are small, old or lost.

use bevy::prelude::*;
use bevy::render::error_handler::{RenderErrorHandler, RenderErrorPolicy};
use bevy::render::render_resource::PollType;
use bevy::render::renderer::RenderDevice;
use bevy::render::settings::{WgpuLimits, WgpuSettings, WgpuSettingsPriority};
use bevy_cavalcade::{FarFigures, Figure, FigurePalettes, Plays};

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
fn a_gpu_with_no_storage_buffers_is_logged_and_draws_the_rest() {
    let gpu = WgpuSettings {
        priority: WgpuSettingsPriority::WebGL2,
        limits: WgpuLimits::downlevel_webgl2_defaults(),
        ..default()
    };
    let mut studio = Studio::of(rendering(SAMPLES, gpu), |_, _| {});
    let character = load(&mut studio.app, HORSE.file);
    studio.figure(character, &HORSE);
    assert_eq!(differences(&studio.settled_picture(), &studio.empty), 0);
    assert_eq!(studio.app.should_exit(), None);
    assert_eq!(logged("storage buffers in a shader, and this GPU has 0").len(), 1);
}
