//! What a document says that its reader must know.

use super::document::Document;
use crate::Result;
use crate::support::error::error;

/// How the names start of the extensions that are read, or that cannot change a pose or a vertex.
/// A mesh that needs Draco is left out with a warning, since the bones and clips can do without it.
const KNOWN: [&str; 21] = [
    "EXT_lights_",
    "EXT_materials_",
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_",
    "KHR_animation_pointer",
    "KHR_audio",
    "KHR_draco_mesh_compression",
    "KHR_lights_",
    "KHR_materials_",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_hoverability",
    "KHR_node_selectability",
    "KHR_node_visibility",
    "KHR_techniques_webgl",
    "KHR_texture_",
    "KHR_xmp",
    "MSFT_packing_",
    "MSFT_texture_",
    "VRM",
];

/// An extension can change what any number means, so glTF says to refuse a file that needs one.
pub(super) fn check(document: &Document) -> Result<()> {
    let is_unknown = |name: &&String| !KNOWN.iter().any(|start| name.starts_with(start));
    let extension = document.extensions_required.iter().find(is_unknown);
    let version = document.asset.needed().map(|version| format!("glTF {version}"));
    match version.or(extension.map(|name| format!("the extension {name}"))) {
        None => Ok(()),
        Some(need) => Err(error!(
            Unsupported,
            "the file needs {need}, which is not read; export it as plain glTF 2.0"
        )),
    }
}
