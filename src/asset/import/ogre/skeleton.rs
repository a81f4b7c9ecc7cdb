//! What both forms of the file hold.

use std::collections::BTreeMap;

use crate::support::error::ensure;
use crate::{Bone, Result, Transform};

#[derive(Default)]
pub(super) struct Skeleton {
    /// By handle.
    pub bones: Vec<Bone>,
    pub animations: Vec<Animation>,
    pub links: Vec<Link>,
}

pub(super) struct Animation {
    pub name: String,
    pub length: f64,
    pub base: Option<Base>,
    /// By handle: each key's time, and its difference from the bind pose. No track is empty.
    pub tracks: BTreeMap<usize, Vec<(f64, Transform)>>,
}

/// A pose that is taken away from every key of an animation.
pub(super) struct Base {
    /// Empty for the animation itself.
    pub animation: String,
    pub time: f64,
}

/// Another skeleton, whose animations this one plays with their translations and scales scaled.
pub(super) struct Link {
    pub file: String,
    pub scale: f64,
}

impl Animation {
    pub fn new(name: impl Into<String>, length: f64) -> Self {
        Self { name: name.into(), length, base: None, tracks: BTreeMap::new() }
    }
}

/// Puts bones in the order of their handles, which must number them from zero.
pub(super) fn sort_by_handle(bones: &mut [Bone]) -> Result<()> {
    bones.sort_by_key(|bone| bone.node);
    for (handle, Bone { name, node, .. }) in bones.iter().enumerate() {
        ensure!(
            *node == Some(handle),
            InvalidHierarchy,
            "the handles repeat or skip a number at bone \"{name}\", which should have {handle}"
        );
    }
    Ok(())
}

pub(super) fn set_parent(bones: &mut [Bone], child: usize, parent: usize) -> Result<()> {
    let count = bones.len();
    ensure!(child < count, InvalidHierarchy, "a parent is given for bone {child} of {count}");
    let Bone { name, parent: known, .. } = &mut bones[child];
    ensure!(*known.get_or_insert(parent) == parent, InvalidHierarchy, "\"{name}\" has two parents");
    Ok(())
}
