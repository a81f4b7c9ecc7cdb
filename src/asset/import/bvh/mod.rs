//! Biovision hierarchy files: a tree of joints, then one row of numbers for each frame.

mod cursor;
mod hierarchy;
mod motion;
mod rows;

use cursor::Cursor;

use super::BvhPositions;
use super::budget::BYTE;
use super::context::Context;
use crate::{Armature, Bone, Result};

pub(super) fn import(
    text: &str,
    positions: BvhPositions,
    end_sites: bool,
    context: &mut Context,
) -> Result<Armature> {
    // DOS tools end a file with Ctrl-Z, and some others with a string's terminator.
    let mut cursor = Cursor::new(text.trim_end_matches(['\x1a', '\0']));
    let hierarchy = hierarchy::read(&mut cursor, context).map_err(|e| e.at_line(cursor.line()))?;
    let joints = hierarchy.joints;
    let mut bones = Vec::from_iter(joints.iter().map(|joint| joint.bone.clone()));
    if end_sites {
        context.budget.bones.spend(hierarchy.end_sites.len())?;
        for (parent, rest) in hierarchy.end_sites {
            let name = format!("{} (end)", bones[parent].name);
            context.budget.work.spend(name.len(), BYTE)?;
            let site = Bone::new(name).with_parent(parent).with_rest(rest);
            bones.push(Bone { node: Some(bones.len()), ..site });
        }
    }
    let mut armature = Armature::new(&context.name, bones)?;
    let clip = motion::read(&mut cursor, &joints, positions, context);
    if let Some(clip) = clip.map_err(|e| e.at_line(cursor.line()))? {
        armature.add_clip(clip)?;
    }
    Ok(armature)
}
