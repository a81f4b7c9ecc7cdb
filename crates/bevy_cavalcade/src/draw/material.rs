//! A `StandardMaterial` that skins.

use bevy::mesh::MeshVertexBufferLayoutRef;
use bevy::pbr::{
    ExtendedMaterial, MaterialExtension, MaterialExtensionKey, MaterialExtensionPipeline,
};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::render_resource::{
    AsBindGroup, Buffer, RenderPipelineDescriptor, SpecializedMeshPipelineError,
};
use bevy::shader::ShaderRef;

use super::upload::PaletteBuffer;
use crate::FigurePart;
use crate::asset::{JOINTS, WEIGHTS};

const SHADER: &str = "embedded://bevy_cavalcade/draw/skin.wgsl";

pub(super) type Skinned = ExtendedMaterial<StandardMaterial, Skinning>;

#[derive(Asset, AsBindGroup, TypePath, Clone)]
pub(super) struct Skinning {
    // Those below 100 are left to the `StandardMaterial`.
    #[storage(100, read_only, buffer, visibility(vertex))]
    pub palettes: Buffer,
}

impl MaterialExtension for Skinning {
    fn vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn prepass_vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn deferred_vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn specialize(
        _: &MaterialExtensionPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        layout: &MeshVertexBufferLayoutRef,
        _: MaterialExtensionKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        // Each pass has its own locations for Bevy's attributes, all below 8, so ours are appended.
        let ours = [JOINTS.at_shader_location(8), WEIGHTS.at_shader_location(9)];
        descriptor.vertex.buffers[0].attributes.extend(layout.0.get_layout(&ours)?.attributes);

        let defines = &mut descriptor.vertex.shader_defs;
        let is_defined = |name: &str| defines.contains(&name.into());
        if !is_defined("PREPASS_PIPELINE") || is_defined("NORMAL_PREPASS_OR_DEFERRED_PREPASS") {
            defines.push("SKIN_NORMALS".into());
        }
        Ok(())
    }
}

/// Gives each part the skinning twin of its material. Parts that share a twin are drawn together.
pub(super) fn assign_materials(
    mut commands: Commands,
    parts: Query<(Entity, &FigurePart), Changed<FigurePart>>,
    mut changes: MessageReader<AssetEvent<StandardMaterial>>,
    originals: Res<Assets<StandardMaterial>>,
    mut skinned: ResMut<Assets<Skinned>>,
    buffer: Res<PaletteBuffer>,
    mut twins: Local<HashMap<AssetId<StandardMaterial>, Handle<Skinned>>>,
) -> Result {
    let mut outdated = Vec::new();
    for change in changes.read() {
        match *change {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => outdated.push(id),
            AssetEvent::Unused { id } => drop(twins.remove(&id)),
            _ => {}
        }
    }
    for (entity, part) in &parts {
        let twin = twins.entry(part.material.id()).or_insert_with(|| {
            outdated.push(part.material.id());
            skinned.reserve_handle()
        });
        commands.entity(entity).try_insert(MeshMaterial3d(twin.clone()));
    }
    for id in outdated {
        if let Some((twin, original)) = twins.get(&id).zip(originals.get(id)) {
            let extension = Skinning { palettes: buffer.0.clone() };
            skinned.insert(twin, Skinned { base: original.clone(), extension })?;
        }
    }
    Ok(())
}
