//! Drawing with no window.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bevy::app::PluginGroupBuilder;
use bevy::camera::RenderTarget;
use bevy::prelude::*;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_resource::{PipelineCache, PollType, TextureFormat};
use bevy::render::renderer::RenderDevice;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::render::{RenderApp, RenderPlugin};
use bevy::time::TimeUpdateStrategy;
use bevy::window::ExitCondition;
use bevy::winit::WinitPlugin;

/// With these, each `App::update` draws its own frame before it returns.
pub fn plugins() -> PluginGroupBuilder {
    let exit_condition = ExitCondition::DontExit;
    DefaultPlugins
        .set(WindowPlugin { primary_window: None, exit_condition, ..default() })
        .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
        .disable::<WinitPlugin>()
        .disable::<PipelinedRenderingPlugin>()
}

/// Sets how far time moves on in each update.
pub fn set_step(app: &mut App, seconds: f64) {
    app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f64(seconds)));
}

/// Has a camera draw to an image.
pub fn retarget(app: &mut App, camera: Entity, [width, height]: [u32; 2]) -> Handle<Image> {
    let image = Image::new_target_texture(width, height, TextureFormat::Rgba8UnormSrgb, None);
    let image = app.world_mut().add_asset(image);
    app.world_mut().entity_mut(camera).insert(RenderTarget::from(image.clone()));
    image
}

/// Updates until all that is in the world can be drawn. Shaders load on other threads, which can take
/// any number of frames, and new meshes and materials then take a few to reach the GPU.
pub fn settle(app: &mut App) -> Result {
    let start = Instant::now();
    let mut quiet_frames = 0;
    while quiet_frames < 4 {
        app.update();
        let pipelines = app.sub_app(RenderApp).world().resource::<PipelineCache>();
        if pipelines.waiting_pipelines().next().is_none() {
            quiet_frames += 1;
        } else if start.elapsed() < Duration::from_secs(120) {
            quiet_frames = 0;
        } else {
            return Err("a shader never loaded".into());
        }
    }
    Ok(())
}

/// Returns the picture that the next update draws. Reading it back from the GPU takes a few more
/// updates.
pub fn screenshot(app: &mut App, target: &Handle<Image>) -> Result<image::RgbImage> {
    let slot = Arc::new(Mutex::new(None));
    let filled = slot.clone();
    let keep =
        move |shot: On<ScreenshotCaptured>| *filled.lock().unwrap() = Some(shot.image.clone());
    app.world_mut().spawn(Screenshot::image(target.clone())).observe(keep);
    for _ in 0..100 {
        app.update();
        app.world().resource::<RenderDevice>().poll(PollType::wait_indefinitely())?;
        if let Some(picture) = slot.lock().unwrap().take() {
            return Ok(picture.try_into_dynamic()?.into_rgb8());
        }
    }
    Err("the screenshot never came".into())
}
