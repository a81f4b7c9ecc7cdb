//! Drawing with no window.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bevy::app::PluginGroupBuilder;
use bevy::camera::RenderTarget;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_resource::{PollType, TextureFormat};
use bevy::render::renderer::RenderDevice;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::time::TimeUpdateStrategy;
use bevy::window::ExitCondition;
use bevy::winit::WinitPlugin;

/// With these, each `App::update` draws all that there is, before it returns.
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

/// What the next update draws. It takes a few more to come back from the GPU.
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
