//! The order of bones.

use super::Bone;
use crate::Result;
use crate::error::{ensure, error};

/// Every bone's index, depth first: a parent, then each of its branches whole.
pub(super) fn parents_first(bones: &[Bone]) -> Result<Vec<usize>> {
    let count = bones.len();
    let mut children = vec![Vec::new(); count];
    let mut pending = Vec::new();
    for (index, Bone { name, parent, .. }) in bones.iter().enumerate().rev() {
        match *parent {
            None => pending.push(index),
            Some(parent) => {
                ensure!(
                    parent < count,
                    InvalidHierarchy,
                    "the parent of bone \"{name}\" is {parent}, but there are {count} bones"
                );
                children[parent].push(index);
            }
        }
    }
    let mut order = Vec::with_capacity(count);
    while let Some(bone) = pending.pop() {
        order.push(bone);
        pending.append(&mut children[bone]);
    }
    // Only a bone that no root leads to still has its children, and enough steps up from one end
    // inside the cycle that cut it off.
    let cut_off = children.iter().position(|children| !children.is_empty());
    match cut_off.and_then(|bone| lineage(bones, bone).nth(count)) {
        None => Ok(order),
        Some(bone) => {
            let name = &bones[bone].name;
            Err(error!(
                InvalidHierarchy,
                "bone \"{name}\" is its own ancestor: the bones form a cycle"
            ))
        }
    }
}

/// `bone`, its parent, and so on up to a root.
pub(crate) fn lineage(bones: &[Bone], bone: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(bone), |&bone| bones[bone].parent)
}
