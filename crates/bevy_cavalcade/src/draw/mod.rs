//! Drawing parts with Bevy's own materials, and a vertex shader that reads the palettes.

mod material;
mod upload;

use bevy::asset::{AssetEventSystems, embedded_asset};
use bevy::prelude::*;
use bevy::render::{ExtractSchedule, RenderApp};

use crate::CavalcadeSystems;

pub(crate) fn register(app: &mut App) {
    let Some(render_app) = app.get_sub_app_mut(RenderApp) else { return };
    render_app.add_systems(ExtractSchedule, upload::upload);

    embedded_asset!(app, "skin.wgsl");
    app.add_plugins(MaterialPlugin::<material::Skinned>::default())
        .add_systems(PreStartup, upload::create_buffer)
        .add_systems(
            PostUpdate,
            (
                material::assign_materials.after(CavalcadeSystems::Read).before(AssetEventSystems),
                upload::make_room.after(CavalcadeSystems::Pose).after(AssetEventSystems),
            ),
        );
}
