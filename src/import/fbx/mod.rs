//! FBX, binary and ASCII, which `ufbx` parses. Every node becomes a bone, parents first.

mod ascii;
mod convert;
mod inheritance;
mod looks;
mod material;
mod names;
mod takes;

use names::Names;
use ufbx::{AllocatorOpts, ErrorType, LoadOpts, Scene, SceneRoot, WarningType};

use super::budget::BYTE;
use super::context::Context;
use super::format::Content;
use crate::error::error;
use crate::work::Work;
use crate::{Armature, Bone, Error, Result, Skin};

pub(super) fn import(content: &Content, meshes: bool, context: &mut Context) -> Result<Armature> {
    let wanted =
        || LoadOpts { ignore_geometry: !meshes, ignore_embedded: !meshes, ..Default::default() };
    let mut scene = parse(content, wanted(), context)?;
    let mut names = Names::default();
    if matches!(content, Content::Binary(_)) && Names::are_garbled(&scene) {
        scene = parse(content, LoadOpts { retain_dom: true, ..wanted() }, context)?;
        names = Names::decode(&scene, context);
    }
    let scene = &scene;
    context.space = convert::space(&scene.settings);
    let bones = bones(scene, &names, context)?;
    let mut armature = Armature::new(&context.name, bones)?;
    for clip in takes::clips(scene, &names, context)? {
        armature.add_clip(clip)?;
    }
    let mut armature = inheritance::convert(armature, scene, context)?;

    let mut skins = skins(scene, &names);
    let meshes =
        if meshes { looks::meshes(scene, &armature, &mut skins, context)? } else { Vec::new() };
    for skin in skins {
        armature.add_skin(skin)?;
    }
    armature.give_shared_names_to_joints();
    armature.set_meshes(meshes);
    Ok(armature)
}

fn parse(content: &Content, wanted: LoadOpts, context: &mut Context) -> Result<SceneRoot> {
    // Half is for scratch and half for the result.
    let memory = context.budget.work.affords(BYTE) / 2;
    let options = LoadOpts {
        temp_allocator: at_most(memory),
        result_allocator: at_most(memory),
        file_format: ufbx::FileFormat::Fbx,
        ..wanted
    };
    let bytes = match content {
        Content::Binary(bytes) => bytes,
        Content::Text(text) => text.as_bytes(),
    };
    let scene = ufbx::load_memory(bytes, options).map_err(refusal)?;
    if let Content::Text(text) = content {
        ascii::check_is_whole(text, scene.metadata.version)?;
    }
    context.budget.work.spend(scene.metadata.result_memory_used, BYTE)?;
    for warning in scene.metadata.warnings.iter().filter(|it| it.type_ != WarningType::BadUnicode) {
        context.warn(format_args!("a flaw was passed over: {}", warning.description));
    }
    Ok(scene)
}

/// The options of an allocator that gives no more than `bytes`. To `ufbx`, 0 means no limit.
fn at_most(bytes: usize) -> AllocatorOpts {
    AllocatorOpts { memory_limit: bytes.max(1), ..Default::default() }
}

fn refusal(cause: ufbx::Error) -> Error {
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
