//! glTF 2.0. Every node becomes a bone, so a bone's index is its node's.

mod accessors;
mod animation;
mod buffers;
mod document;
mod glb;
mod meshopt;
mod nodes;

use accessors::Accessors;
use document::Document;

use super::context::Context;
use super::format::Content;
use super::text;
use crate::{Affine, Armature, Result, Skin};

pub(super) fn import(content: &Content, context: &mut Context) -> Result<Armature> {
    let (document, binary_chunk) = match content {
        Content::Text(json) => (Document::parse(json)?, None),
        Content::Binary(bytes) => {
            let (json, binary_chunk) = glb::chunks(bytes)?;
            // Some writers pad the chunk with zeros in place of spaces.
            (Document::parse(text::decode(json, context).trim_end_matches('\0'))?, binary_chunk)
        }
    };
    warn_of_what_is_left_out(&document, context);

    let bones = nodes::bones(&document.nodes, context)?;
    context.budget.spend_on_clips(document.animations.len(), bones.len())?;
    let mut armature = Armature::new(&context.name, bones)?;
    let mut accessors = Accessors::new(&document, binary_chunk, context);
    for (index, source) in document.skins.iter().enumerate() {
        let name = name_or_number(source.name.as_deref(), "skin", index);
        let skin = skin(&name, source, &mut accessors);
        armature.add_skin(skin.map_err(|e| e.about(format_args!("skin {name:?}")))?)?;
    }
    for (index, source) in document.animations.iter().enumerate() {
        let name = name_or_number(source.name.as_deref(), "clip", index);
        let clip = animation::clip(&name, source, &mut accessors);
        armature.add_clip(clip.map_err(|e| e.about(format_args!("clip {name:?}")))?)?;
    }
    Ok(armature)
}

fn skin(name: &str, skin: &gltf_json::Skin, accessors: &mut Accessors) -> Result<Skin> {
    let joints = skin.joints.iter().map(|joint| joint.value());
    Ok(match skin.inverse_bind_matrices {
        None => Skin::new(name, joints.map(|joint| (joint, Affine::IDENTITY))),
        Some(accessor) => {
            let matrices = accessors.read::<16>(accessor.value(), joints.len())?;
            Skin::new(name, joints.zip(matrices.into_iter().map(Affine::from)))
        }
    })
}

fn name_or_number(name: Option<&str>, noun: &str, index: usize) -> String {
    name.filter(|name| !name.is_empty()).map_or_else(|| format!("{noun}{index}"), Into::into)
}

/// None of this changes the skeleton, but a host that goes on to draw the file will meet it.
fn warn_of_what_is_left_out(document: &Document, context: &mut Context) {
    for extension in &document.extensions_used {
        match extension.as_str() {
            "KHR_draco_mesh_compression" => {
                context.warn("the meshes use Draco, which is not decoded; poses do not need it");
            }
            "KHR_animation_pointer" => {
                context.warn("channels that use KHR_animation_pointer are left out");
            }
            _ => {}
        }
    }
    for uri in document.images.iter().filter_map(|image| image.uri.as_deref()) {
        if let Ok(buffers::Uri::File(name)) = buffers::Uri::parse(uri)
            && context.side_files.is_missing(&name)
        {
            context.warn(format_args!("texture {name:?} is missing; poses do not need it"));
        }
    }
}
