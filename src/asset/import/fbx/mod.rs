//! FBX, binary and ASCII, which `ufbx` parses. Every node becomes a bone, parents first.

mod ascii;
mod convert;
mod floats;
mod inheritance;
mod material;
mod meshes;
mod moved_skins;
mod names;
mod takes;

use names::Names;
use ufbx::{
    AllocatorOpts, ErrorType, LoadOpts, ProgressCb, ProgressResult, Scene, SceneRoot, WarningType,
};

use super::budget::BYTE;
use super::context::Context;
use super::format::Content;
use crate::asset::work::Work;
use crate::support::cancel;
use crate::support::error::{error, warning};
use crate::{Armature, Bone, Error, Result, Skin};

pub(super) fn import(content: &Content, meshes: bool, context: &mut Context) -> Result<Armature> {
    let mut scene = parse(content, meshes, false, context)?;
    let mut names = Names::default();
    if matches!(content, Content::Binary(_)) && Names::are_garbled(&scene) {
        scene = parse(content, meshes, true, context)?;
        names = Names::decode(&scene, context);
    }
    let scene = &scene;
    context.space = convert::space(&scene.settings);
    for file in &scene.texture_files {
        context.side_files.note(material::path(&file.relative_filename, &file.absolute_filename));
    }
    if scene.constraints.iter().any(|it| it.active && it.weight != 0.0) {
        context.warn(warning!(
            Unsupported,
            "constraints are left out, so bones follow only their keys; bake the animation on export"
        ));
    }
    let bones = bones(scene, &names, context)?;
    let mut armature = Armature::new(&context.name, bones)?;
    let (floats, properties) = floats::read(scene, &names, context)?;
    let clips = takes::clips(scene, &names, &properties, context)?;
    let slots = floats.add_to(&mut armature, clips, &mut context.budget)?;
    let mut armature = inheritance::convert(armature, scene, context)?;

    let mut skins = skins(scene, &names);
    let skin_of_node = moved_skins::bind(scene, &mut armature, &mut skins, context)?;
    let meshes = match meshes {
        true => {
            let morphs = (&properties, &slots);
            meshes::read(scene, &armature, &mut skins, &skin_of_node, morphs, context)?
        }
        false => Vec::new(),
    };
    for skin in skins {
        armature.add_skin(skin)?;
    }
    armature.give_shared_names_to_joints();
    armature.set_meshes(meshes);
    Ok(armature)
}

fn parse(
    content: &Content,
    meshes: bool,
    retain_dom: bool,
    context: &mut Context,
) -> Result<SceneRoot> {
    // Half is for scratch and half for the result.
    let memory = context.budget.work.affordable_count(BYTE) / 2;
    let progress = |_: &ufbx::Progress| match cancel::checkpoint() {
        Ok(()) => ProgressResult::Continue,
        Err(_) => ProgressResult::Cancel,
    };
    let options = LoadOpts {
        progress_cb: ProgressCb::Ref(&progress),
        temp_allocator: limited_allocator(memory),
        result_allocator: limited_allocator(memory),
        file_format: ufbx::FileFormat::Fbx,
        ignore_geometry: !meshes,
        ignore_embedded: !meshes,
        retain_dom,
        ..Default::default()
    };
    let bytes = match content {
        Content::Binary(bytes) => bytes,
        Content::Text(text) => text.as_bytes(),
    };
    let scene = ufbx::load_memory(bytes, options);
    cancel::checkpoint()?;
    let scene = scene.map_err(to_error)?;
    if let Content::Text(text) = content {
        ascii::check_is_whole(text, scene.metadata.version)?;
    }
    context.budget.work.spend(scene.metadata.result_memory_used, BYTE)?;
    for warning in scene.metadata.warnings.iter().filter(|it| it.type_ != WarningType::BadUnicode) {
        context.warn(warning!(Malformed, "a flaw was passed over: {}", warning.description));
    }
    Ok(scene)
}

/// The options of an allocator that gives no more than `bytes`. To `ufbx`, 0 means no limit.
fn limited_allocator(bytes: usize) -> AllocatorOpts {
    AllocatorOpts { memory_limit: bytes.max(1), ..Default::default() }
}

fn to_error(cause: ufbx::Error) -> Error {
    let (description, detail) = (&cause.description, cause.info());
    match cause.type_ {
        ErrorType::MemoryLimit => Work::exceeded(),
        ErrorType::TruncatedFile => error!(Malformed, "the file is truncated"),
        ErrorType::UnsupportedVersion => {
            error!(Unsupported, "FBX version {detail} is not read; export it as 7.x")
        }
        _ => error!(
            Malformed,
            "the FBX is damaged or truncated ({})",
            [description, detail].join(" ").trim_end()
        ),
    }
}

/// The nodes of the file. `ufbx` puts a root of its own first.
fn nodes(scene: &Scene) -> impl Iterator<Item = &ufbx::Node> {
    scene.nodes.iter().skip(1).map(|node| &**node)
}

/// The index of a node's bone. `None` for the root.
fn bone_of(node: &ufbx::Node) -> Option<usize> {
    (node.element.typed_id as usize).checked_sub(1)
}

/// The skin that moves a node's mesh.
fn skin_deformer(node: &ufbx::Node) -> Option<&ufbx::SkinDeformer> {
    let skins = &node.mesh.as_deref()?.skin_deformers;
    skins.iter().find(|skin| !skin.clusters.is_empty()).map(|skin| &**skin)
}

fn bones(scene: &Scene, names: &Names, context: &mut Context) -> Result<Vec<Bone>> {
    context.budget.bones.spend(nodes(scene).count())?;
    let bone = |(index, node): (usize, &ufbx::Node)| Bone {
        parent: node.parent.as_deref().and_then(bone_of),
        node: Some(index),
        // Pivots, offsets, and rotations before and after are all in this already.
        rest: convert::transform(&node.local_transform),
        ..Bone::new(names.of(&node.element, "node", index))
    };
    Ok(nodes(scene).enumerate().map(bone).collect())
}

/// One for each skin deformer, with a joint for each of its clusters.
fn skins(scene: &Scene, names: &Names) -> Vec<Skin> {
    let joint = |cluster: &ufbx::Ref<ufbx::SkinCluster>| {
        let bone = cluster.bone_node.as_deref().and_then(bone_of);
        // No armature has that index, so a cluster with no bone is refused.
        (bone.unwrap_or(usize::MAX), convert::affine(&cluster.geometry_to_bone))
    };
    let skins = scene.skin_deformers.iter().enumerate().map(|(index, skin)| {
        Skin::new(names.of(&skin.element, "skin", index), skin.clusters.iter().map(joint))
    });
    skins.collect()
}
