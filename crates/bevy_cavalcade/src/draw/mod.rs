//! Drawing parts with Bevy's own materials, and a vertex shader that reads the palettes.

mod extension;
mod skinning;
mod twins;
mod upload;

use bevy::asset::embedded_asset;
use bevy::prelude::*;
use bevy::render::{ExtractSchedule, RenderApp};
use bevy::shader::load_shader_library;

use extension::Plain;
pub use extension::{FigureExtension, FigureExtensionPlugin};
pub(crate) use upload::max_frame_bytes;

pub(crate) fn register(app: &mut App) {
    let Some(render_app) = app.get_sub_app_mut(RenderApp) else { return };
    render_app
        .init_resource::<upload::PaletteBuffer>()
        .add_systems(ExtractSchedule, upload::upload.run_if(skinning::is_supported));

    load_shader_library!(app, "figure.wgsl");
    load_shader_library!(app, "skinning.wgsl");
    embedded_asset!(app, "vertex.wgsl");
    app.add_plugins(FigureExtensionPlugin::<Plain>::default());
    let mut plains = app.world_mut().resource_mut::<Assets<Plain>>();
    plains.insert(AssetId::default(), Plain {}).expect("the default id is always valid");
}
