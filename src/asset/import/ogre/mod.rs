//! OGRE skeletons. A bone's index is its handle.

mod binary;
mod clips;
mod inheritance;
mod skeleton;
mod xml;

use std::collections::HashSet;

use skeleton::{Link, Skeleton};

use super::context::Context;
use super::format::{Content, Format, identify};
use crate::support::error::{ensure, warning};
use crate::support::math::Invert;
use crate::{Affine, Armature, Result, Skin};

pub(super) fn import(content: &Content, context: &mut Context) -> Result<Armature> {
    let skeleton = read(content, context)?;
    let mut armature = Armature::new(&context.name, skeleton.bones.clone())?;
    for clip in clips::absolute(&skeleton.animations, 1.0, &armature, context)? {
        armature.add_clip(clip)?;
    }
    add_linked_clips(&mut armature, skeleton.links, context)?;

    let mut armature = inheritance::convert(armature, context)?;
    armature.add_skin(skin(&armature, context))?;
    Ok(armature)
}

fn read(content: &Content, context: &mut Context) -> Result<Skeleton> {
    let mut skeleton = match content {
        Content::Binary(bytes) => binary::read(bytes, context)?,
        Content::Text(text) => super::xml::parse(text, |root| xml::read(root, context))?,
    };
    for keys in skeleton.animations.iter_mut().flat_map(|each| each.tracks.values_mut()) {
        keys.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    }
    Ok(skeleton)
}

/// Follows links depth first, as OGRE does to look a clip up: the first of a name hides the rest.
fn add_linked_clips(
    armature: &mut Armature,
    links: Vec<Link>,
    context: &mut Context,
) -> Result<()> {
    let mut names: HashSet<_> = armature.clips().iter().map(|clip| clip.name.clone()).collect();
    let mut visited = HashSet::from([context.name.clone()]);
    let mut pending: Vec<_> = links.into_iter().rev().map(|link| (link, 1)).collect();
    while let Some((Link { file, scale }, depth)) = pending.pop() {
        if !visited.insert(file.clone()) {
            continue;
        }
        context.budget.depth.covers(depth)?;
        let bytes = context.read_side_file(&file)?;
        let mut add_clips = || {
            let (format, content) = identify(&bytes, context)?;
            ensure!(format == Format::Ogre, Malformed, "a linked skeleton is in {format} format");
            let linked = read(&content, context)?;
            for clip in clips::absolute(&linked.animations, scale, armature, context)? {
                if names.insert(clip.name.clone()) {
                    armature.add_clip(clip)?;
                }
            }
            Ok(linked.links)
        };
        let links = add_clips().map_err(|e| e.in_file(&file))?;
        // Only the first link on the way to a clip scales it.
        pending.extend(links.into_iter().rev().map(|link| (Link { scale, ..link }, depth + 1)));
    }
    Ok(())
}

/// Meshes name bones by handle, and are modelled in the bind pose.
fn skin(armature: &Armature, context: &mut Context) -> Skin {
    let bones = armature.bones().iter().zip(armature.rest_pose());
    let joints = bones.filter_map(|(bone, bind)| {
        let handle = bone.node?;
        let inverse = Some(Affine::narrow(&bind.inverse_or_nan())).filter(Affine::is_finite);
        if inverse.is_none() {
            context.warn(warning!(Malformed, "bone \"{}\" is bound at a scale of zero", bone.name));
        }
        Some((handle, inverse.unwrap_or_default()))
    });
    Skin::new("skin0", joints)
}
