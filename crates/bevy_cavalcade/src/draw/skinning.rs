//! The extension of a `StandardMaterial` that skins.

use bevy::ecs::system::SystemParamItem;
use bevy::ecs::system::lifetimeless::SRes;
use bevy::mesh::MeshVertexBufferLayoutRef;
use bevy::pbr::{MaterialExtension, MaterialExtensionKey, MaterialExtensionPipeline};
use bevy::prelude::*;
use bevy::render::render_asset::RenderAssets;
use bevy::render::render_resource::binding_types::storage_buffer_read_only_sized;
use bevy::render::render_resource::{
    AsBindGroup, AsBindGroupError, BindGroupLayout, BindGroupLayoutEntry, BindingResources,
    OwnedBindingResource, RenderPipelineDescriptor, ShaderStages, SpecializedMeshPipelineError,
    UnpreparedBindGroup,
};
use bevy::render::renderer::RenderDevice;
use bevy::render::storage::{GpuShaderBuffer, ShaderBuffer};
use bevy::shader::ShaderRef;

use super::upload::PaletteBuffer;
use crate::asset::{JOINTS, MORPHS, WEIGHTS};

const SHADER: &str = "embedded://bevy_cavalcade/draw/vertex.wgsl";

/// Bindings below 100 are the `StandardMaterial`'s, and a game's extension starts at 100.
const BINDINGS: [(u32, ShaderStages); 2] =
    [(200, ShaderStages::VERTEX_FRAGMENT), (201, ShaderStages::VERTEX)];

/// In one shader stage. Every WebGPU device has this many, which is enough for Bevy's and for ours.
const MIN_STORAGE_BUFFERS: u32 = 8;

#[derive(Asset, TypePath, Clone, Debug)]
pub(super) struct Skinning {
    pub morphs: Option<AssetId<ShaderBuffer>>,
}

pub(super) fn is_supported(device: Res<RenderDevice>) -> bool {
    let count = device.limits().max_storage_buffers_per_shader_stage;
    if count < MIN_STORAGE_BUFFERS {
        error_once!(
            "figures are not drawn, as they need {MIN_STORAGE_BUFFERS} storage buffers in a shader, \
             and this GPU has {count}"
        );
    }
    count >= MIN_STORAGE_BUFFERS
}

/// Written out, since a derived one would hold a buffer of the main world's, which outlives a lost GPU.
impl AsBindGroup for Skinning {
    type Data = ();
    type Param = (SRes<PaletteBuffer>, SRes<RenderAssets<GpuShaderBuffer>>);

    fn label() -> &'static str {
        "cavalcade_skinning"
    }

    fn bind_group_data(&self) {}

    fn unprepared_bind_group(
        &self,
        _: &BindGroupLayout,
        _: &RenderDevice,
        (palettes, buffers): &mut SystemParamItem<'_, '_, Self::Param>,
        _: bool,
    ) -> Result<UnpreparedBindGroup, AsBindGroupError> {
        let palettes = palettes.0.as_ref();
        // With no morphs the binding is never read, so any buffer will do.
        let morphs = self.morphs.map_or(palettes, |id| Some(&buffers.get(id)?.buffer));
        let buffers = palettes.zip(morphs).ok_or(AsBindGroupError::RetryNextUpdate)?;
        let bindings = BINDINGS.iter().zip(<[_; 2]>::from(buffers));
        let bindings =
            bindings.map(|(&(number, _), it)| (number, OwnedBindingResource::Buffer(it.clone())));
        Ok(UnpreparedBindGroup { bindings: BindingResources(bindings.collect()) })
    }

    fn bind_group_layout_entries(_: &RenderDevice, _: bool) -> Vec<BindGroupLayoutEntry> {
        BINDINGS
            .map(|(number, stages)| {
                storage_buffer_read_only_sized(false, None).build(number, stages)
            })
            .into()
    }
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
        let defines = &mut descriptor.vertex.shader_defs;
        let is_defined = |name: &str| defines.contains(&name.into());
        if !is_defined("PREPASS_PIPELINE") || is_defined("NORMAL_PREPASS_OR_DEFERRED_PREPASS") {
            defines.push("FIGURE_NORMALS".into());
        }
        // Each pass has its own locations for Bevy's attributes, all below 8, so ours are appended.
        let mut ours = vec![JOINTS.at_shader_location(8), WEIGHTS.at_shader_location(9)];
        if layout.0.contains(MORPHS) {
            ours.push(MORPHS.at_shader_location(10));
            defines.push("FIGURE_MORPHS".into());
        }
        descriptor.vertex.buffers[0].attributes.extend(layout.0.get_layout(&ours)?.attributes);
        Ok(())
    }
}
