//! The `.skeleton.xml` that OGRE's converter reads and writes.

use std::collections::HashMap;

use glam::DVec3;

use super::skeleton::{self, Animation, Base, Link, Skeleton};
use crate::asset::import::context::Context;
use crate::asset::import::xml::Element;
use crate::support::error::{ensure, error};
use crate::support::math::{Trs, rotation_about};
use crate::{Bone, Result, Transform};

type Handles<'a> = HashMap<&'a str, usize>;

pub(super) fn read(root: Element, context: &mut Context) -> Result<Skeleton> {
    let mut bones = Vec::new();
    let mut handles = Handles::new();
    for (place, element) in root.items("bones", "bone").enumerate() {
        context.budget.bones.spend(1)?;
        let name = element.text("name")?;
        let handle = element.number_or("id", place as f64)? as usize;
        let unique = handles.insert(name, handle).is_none();
        ensure!(unique, InvalidHierarchy, "two bones are called \"{name}\"; rename one");
        let rest = transform(element, "position", "rotation")?;
        bones.push(Bone { node: Some(handle), ..Bone::new(name).with_rest(rest) });
    }
    skeleton::sort_by_handle(&mut bones)?;
    for element in root.items("bonehierarchy", "boneparent") {
        let child = handle(element, "bone", &handles)?;
        let parent = handle(element, "parent", &handles)?;
        skeleton::set_parent(&mut bones, child, parent).map_err(|e| element.locate_error(e))?;
    }
    let animations = root.items("animations", "animation");
    let animations = animations.map(|element| animation(element, &handles, context));
    let links = root.items("animationlinks", "animationlink").map(link);
    Ok(Skeleton {
        bones,
        animations: animations.collect::<Result<_>>()?,
        links: links.collect::<Result<_>>()?,
    })
}

fn animation(element: Element, handles: &Handles, context: &mut Context) -> Result<Animation> {
    let mut animation = Animation::new(element.text("name")?, element.number("length")?);
    if let Some(base) = element.child("baseinfo") {
        let name = base.optional_text("baseanimationname").unwrap_or_default().into();
        animation.base = Some(Base { animation: name, time: base.number("basekeyframetime")? });
    }
    for track in element.items("tracks", "track") {
        let bone = handle(track, "bone", handles)?;
        for key in track.items("keyframes", "keyframe") {
            context.budget.spend_keys(3)?;
            let key = (key.number("time")?, transform(key, "translate", "rotate")?);
            animation.tracks.entry(bone).or_default().push(key);
        }
    }
    Ok(animation)
}

fn link(element: Element) -> Result<Link> {
    Ok(Link { file: element.text("skeletonName")?.into(), scale: element.number_or("scale", 1.0)? })
}

fn handle(element: Element, attribute: &str, handles: &Handles) -> Result<usize> {
    let name = element.text(attribute)?;
    let unknown = || element.locate_error(error!(InvalidHierarchy, "there is no bone \"{name}\""));
    handles.get(name).copied().ok_or_else(unknown)
}

/// Bones and keys spell the same parts differently.
fn transform(
    element: Element,
    translation: &'static str,
    rotation: &'static str,
) -> Result<Transform> {
    let mut pose = Trs::IDENTITY;
    if let Some(translation) = element.child(translation) {
        pose.translation = vector(translation, 0.0)?;
    }
    if let Some(rotation) = element.child(rotation) {
        let missing = || rotation.locate_error(error!(Malformed, "<axis> is missing"));
        let axis = vector(rotation.child("axis").ok_or_else(missing)?, 0.0)?;
        pose.rotation = rotation_about(axis, rotation.number("angle")?);
    }
    if let Some(scale) = element.child("scale") {
        pose.scale = match scale.optional_text("factor") {
            Some(_) => DVec3::splat(scale.number("factor")?),
            None => vector(scale, 1.0)?,
        };
    }
    Ok(pose.narrow())
}

fn vector(element: Element, default: f64) -> Result<DVec3> {
    let [x, y, z] = ["x", "y", "z"].map(|axis| element.number_or(axis, default));
    Ok(DVec3::new(x?, y?, z?))
}
