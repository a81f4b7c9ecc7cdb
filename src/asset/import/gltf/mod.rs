//! glTF 2.0. Every node becomes a bone, so a bone's index is its node's.

mod accessors;
mod animation;
mod buffers;
mod component;
mod document;
mod filters;
mod glb;
mod keyword;
mod meshes;
mod meshopt;
mod morphs;
mod nodes;
mod requirements;
mod vrm;

use std::borrow::Cow;

use accessors::Accessors;
use buffers::Uri;
use document::Document;

use super::context::{Context, Space};
use super::format::Content;
use super::text::{self, name_or_number};
use crate::{Affine, Armature, Axis, Result, Skin};

pub(super) fn import(content: &Content, meshes: bool, context: &mut Context) -> Result<Armature> {
    let (json, binary_chunk) = match content {
        Content::Text(json) => (Cow::from(&**json), None),
        Content::Binary(bytes) => {
            let (json, binary_chunk) = glb::chunks(bytes)?;
            (text::decode(json, context), binary_chunk)
        }
    };
    // Some writers pad a GLB's JSON with zeros in place of spaces.
    let json = json.trim_end_matches('\0');
    let document = Document::parse(json)?;
    context.space = Space { up: Some(Axis::Y), metres_per_unit: Some(1.0) };
    requirements::check(&document)?;
    for uri in document.buffers.iter().chain(&document.images).filter_map(|it| it.uri.as_deref()) {
        if let Ok(Uri::File(name)) = Uri::parse(uri) {
            context.side_files.note(&name);
        }
    }

    let mut bones = nodes::bones(&document, context)?;
    let is_vrm = document.extensions_used.iter().any(|name| name.starts_with("VRM"));
    let constraints = is_vrm.then(|| vrm::read(json, &mut bones[..document.nodes.len()]));
    context.budget.spend_on_clips(document.animations.len(), bones.len())?;
    let (floats, morphs) = morphs::read(json, &bones, context)?;
    let mut armature = Armature::new(&context.name, bones)?;
    armature.landmarks.constraints = constraints.unwrap_or_default();
    let mut accessors = Accessors::new(&document, binary_chunk, context);
    for (index, source) in document.skins.iter().enumerate() {
        let name = name_or_number(&source.name, "skin", index);
        let skin = skin(&name, source, &mut accessors);
        armature.add_skin(skin.map_err(|e| e.about(format_args!("skin \"{name}\"")))?)?;
    }
    let mut clips = Vec::new();
    for (index, source) in document.animations.iter().enumerate() {
        let name = name_or_number(&source.name, "clip", index);
        let clip = animation::clip(&name, source, &morphs, &mut accessors);
        clips.push(clip.map_err(|e| e.about(format_args!("clip \"{name}\"")))?);
    }
    let slots = floats.add_to(&mut armature, clips, &mut accessors.context.budget)?;
    armature.give_shared_names_to_joints();
    if meshes {
        let slots_of = |node| morphs.get(&node).map_or(&[][..], |it| &slots[it.clone()]).concat();
        armature.set_meshes(meshes::read(json, &armature, slots_of, accessors)?);
    }
    Ok(armature)
}

fn skin(name: &str, skin: &document::Skin, accessors: &mut Accessors) -> Result<Skin> {
    let joints = skin.joints.iter().map(|joint| joint.0);
    Ok(match skin.inverse_binds.0 {
        None => Skin::new(name, joints.map(|joint| (joint, Affine::IDENTITY))),
        Some(accessor) => {
            let matrices = accessors.keys::<16>(accessor, joints.len())?;
            Skin::new(name, joints.zip(matrices.into_iter().map(Affine::from)))
        }
    })
}

fn narrow<const N: usize>(numbers: [f64; N]) -> [f32; N] {
    numbers.map(|number| number as f32)
}
