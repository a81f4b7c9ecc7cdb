//! Biovision hierarchy files: a tree of joints, then one row of numbers for each frame.

mod cursor;
mod hierarchy;
mod motion;

use cursor::Cursor;

use super::BvhPositions;
use super::context::Context;
use crate::{Armature, Result};

pub(super) fn import(
    text: &str,
    positions: BvhPositions,
    context: &mut Context,
) -> Result<Armature> {
    // DOS tools end a file with Ctrl-Z, and some others with a string's terminator.
    let mut cursor = Cursor::new(text.trim_end_matches(['\x1a', '\0']));
    let joints = hierarchy::read(&mut cursor, context).map_err(|e| e.at_line(cursor.line()))?;
    let mut armature = Armature::new(&context.name, joints.iter().map(|j| j.bone.clone()))?;
    let clip = motion::read(&mut cursor, &joints, positions, context);
    if let Some(clip) = clip.map_err(|e| e.at_line(cursor.line()))? {
        armature.add_clip(clip)?;
    }
    Ok(armature)
}
