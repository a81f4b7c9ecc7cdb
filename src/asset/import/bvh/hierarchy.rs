//! The `HIERARCHY` section.

use super::cursor::Cursor;
use crate::asset::import::context::Context;
use crate::support::error::ensure;
use crate::{Bone, Result, Transform};

pub(super) struct Hierarchy {
    pub joints: Vec<Joint>,
    /// The tips of the last bones, each as its joint and its offset from that.
    pub end_sites: Vec<(usize, Transform)>,
}

pub(super) struct Joint {
    pub bone: Bone,
    /// In the order of their columns.
    pub channels: Vec<Channel>,
}

#[derive(Clone, Copy)]
pub(super) struct Channel {
    pub kind: Kind,
    pub axis: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Position,
    Rotation,
    Scale,
}

/// Reads the joints, and the `MOTION` that ends them.
pub(super) fn read(cursor: &mut Cursor, context: &mut Context) -> Result<Hierarchy> {
    // Some exporters put a banner first.
    while !cursor.accept("HIERARCHY") && cursor.row().is_some() {}

    let mut joints: Vec<Joint> = Vec::new();
    let mut end_sites = Vec::new();
    // The innermost joint whose brace is open.
    let mut open = None;
    loop {
        if cursor.accept("JOINT") || cursor.accept("ROOT") {
            context.budget.bones.spend(1)?;
            joints.push(joint(cursor, joints.len(), open)?);
            open = Some(joints.len() - 1);
        } else if let Some(index) = open {
            if cursor.accept("End") {
                end_sites.push((index, end_site(cursor)?));
            } else if cursor.accept("}") {
                open = joints[index].bone.parent;
            } else {
                return Err(cursor.unexpected("JOINT, End Site or }"));
            }
        } else if cursor.accept("MOTION") {
            return Ok(Hierarchy { joints, end_sites });
        } else {
            return Err(cursor.unexpected("ROOT or MOTION"));
        }
    }
}

/// Reads a joint up to its children.
fn joint(cursor: &mut Cursor, index: usize, parent: Option<usize>) -> Result<Joint> {
    let name = match cursor.name() {
        "" => format!("joint{index}"),
        name => name.into(),
    };
    cursor.expect("{")?;
    let mut joint =
        Joint { bone: Bone { parent, node: Some(index), ..Bone::new(name) }, channels: Vec::new() };
    loop {
        if cursor.accept("OFFSET") {
            let offset = [cursor.number()?, cursor.number()?, cursor.number()?];
            joint.bone.rest = Transform::from_translation(offset.map(|x| x as f32));
        } else if cursor.accept("CHANNELS") {
            for _ in 0..cursor.count()? {
                joint.channels.push(cursor.word("a channel like Xrotation", Channel::named)?);
            }
        } else {
            return Ok(joint);
        }
    }
}

fn end_site(cursor: &mut Cursor) -> Result<Transform> {
    let site = joint(cursor, 0, None)?;
    ensure!(site.channels.is_empty(), Malformed, "an End Site has channels; make it a JOINT");
    cursor.expect("}")?;
    Ok(site.bone.rest)
}

impl Channel {
    fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let (axis, kind) = name.split_at_checked(1)?;
        let kind = match kind {
            "position" => Kind::Position,
            "rotation" => Kind::Rotation,
            "scale" => Kind::Scale,
            _ => return None,
        };
        Some(Self { kind, axis: "xyz".find(axis)? })
    }
}
