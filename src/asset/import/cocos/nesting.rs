//! Putting a file's armatures on each other's bones.

use std::collections::HashMap;
use std::sync::Arc;

use super::source::Source;
use crate::asset::import::context::Context;
use crate::support::error::{error, warning};
use crate::{Armature, Nested, Result};

/// A bone of an outer armature that shows another armature as a display.
struct Attachment {
    outer: usize,
    bone: usize,
    display: u32,
}

/// An armature that is collecting the armatures nested in it.
struct Outer {
    armature: Armature,
    children: Vec<Nested>,
    /// How many of its attachments are still to be filled.
    unfilled: usize,
    /// Levels of nesting below it.
    depth: usize,
    /// The bones that spawning it will make.
    bones: usize,
}

/// Nests `armatures` as their `sources` say, innermost first, so that each is whole when copied.
pub(super) fn nest(
    armatures: Vec<Armature>,
    sources: &[Source],
    context: &mut Context,
) -> Result<Vec<Armature>> {
    let attachments = attachments(sources, context);
    let outer = |armature: Armature| Outer {
        bones: armature.bones().len(),
        armature,
        children: Vec::new(),
        unfilled: 0,
        depth: 0,
    };
    let mut outers: Vec<_> = armatures.into_iter().map(outer).collect();
    attachments.iter().flatten().for_each(|attachment| outers[attachment.outer].unfilled += 1);

    let mut complete: Vec<_> =
        (0..outers.len()).filter(|&index| outers[index].unfilled == 0).collect();
    while let Some(inner) = complete.pop() {
        let Outer { armature, children, .. } = &mut outers[inner];
        children.sort_by_key(|nested| (nested.bone, nested.display));
        children.drain(..).for_each(|nested| armature.nest(nested));
        if attachments[inner].is_empty() {
            continue;
        }
        let Outer { ref armature, depth, bones, .. } = outers[inner];
        context.budget.depth.covers(depth + 1)?;
        let armature = Arc::new(armature.clone());
        for &Attachment { outer: index, bone, display } in &attachments[inner] {
            context.budget.bones.spend(bones)?;
            let outer = &mut outers[index];
            outer.children.push(Nested { bone, display, armature: armature.clone() });
            outer.depth = outer.depth.max(depth + 1);
            outer.bones += bones;
            outer.unfilled -= 1;
            complete.extend((outer.unfilled == 0).then_some(index));
        }
    }
    match outers.iter().find(|outer| outer.unfilled > 0).map(|outer| outer.armature.name()) {
        None => Ok(outers.into_iter().map(|outer| outer.armature).collect()),
        Some(name) => {
            Err(error!(InvalidHierarchy, "the armatures nested in \"{name}\" form a cycle"))
        }
    }
}

/// For each armature, the places where it is attached.
fn attachments(sources: &[Source], context: &mut Context) -> Vec<Vec<Attachment>> {
    let names = sources.iter().enumerate().rev();
    let indices: HashMap<_, _> =
        names.map(|(index, source)| (source.name.as_str(), index)).collect();
    let mut attachments: Vec<_> = sources.iter().map(|_| Vec::new()).collect();
    for (outer, source) in sources.iter().enumerate() {
        for (bone, displays) in source.bones.iter().map(|bone| &bone.nested).enumerate() {
            for &(display, ref name) in displays {
                match indices.get(name.as_str()) {
                    Some(&inner) => attachments[inner].push(Attachment { outer, bone, display }),
                    None => context.warn(warning!(
                        Unsupported,
                        "nested armature \"{name}\" is not in this file; load it and mount it"
                    )),
                }
            }
        }
    }
    attachments
}
