//! Warnings about what a document asks of its reader.

use super::buffers::Uri;
use super::document::Document;
use crate::import::context::Context;

const DRACO: &str = "KHR_draco_mesh_compression";

/// How the names start of the extensions that are read, or that cannot change a pose.
const HARMLESS: [&str; 14] = [
    "EXT_lights_",
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_",
    "KHR_animation_pointer",
    DRACO,
    "KHR_lights_",
    "KHR_materials_",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_",
    "MSFT_texture_",
    "VRM",
];

/// glTF says to refuse such a file. But what it needs is seldom for its bones, so it is tried.
pub(super) fn warn_of_unknown_needs(document: &Document, context: &mut Context) {
    let is_unknown = |name: &&String| !HARMLESS.iter().any(|start| name.starts_with(start));
    let extensions = document.extensions_required.iter().filter(is_unknown).cloned();
    let version = document.asset.needed().map(|version| format!("glTF {version}"));
    for need in version.into_iter().chain(extensions) {
        context
            .warn(format_args!("the file needs {need}, which is not known, so it may be misread"));
    }
}

/// None of this changes the skeleton, but a host that goes on to draw the file will meet it.
pub(super) fn warn_of_what_drawing_would_meet(document: &Document, context: &mut Context) {
    if document.extensions_used.iter().any(|name| name == DRACO) {
        context.warn("the meshes use Draco, which is not decoded; poses do not need it");
    }
    for uri in document.images.iter().filter_map(|image| image.uri.as_deref()) {
        if let Ok(Uri::File(name)) = Uri::parse(uri)
            && context.side_files.is_missing(&name)
        {
            context.warn(format_args!("texture \"{name}\" is missing; poses do not need it"));
        }
    }
}
