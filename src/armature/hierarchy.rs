//! The order of bones.

use std::ops::Range;

use super::{Armature, Bone};
use crate::Result;
use crate::error::{ensure, error};

/// Every bone's index, depth first: a parent, then each of its branches whole.
pub(crate) fn parents_first(bones: &[Bone]) -> Result<Vec<usize>> {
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

/// Answers questions of descent in constant time.
pub(super) struct Tree<'a> {
    bones: &'a [Bone],
    parents_first: &'a [usize],
    /// For each bone, where it and its descendants are in `parents_first`.
    branches: Vec<Range<usize>>,
}

impl<'a> Tree<'a> {
    pub fn of(armature: &'a Armature) -> Self {
        let (bones, parents_first) = (armature.bones(), armature.parents_first());
        let mut branches = vec![0..0; bones.len()];
        for (place, &bone) in parents_first.iter().enumerate().rev() {
            let end = branches[bone].end.max(place + 1);
            branches[bone] = place..end;
            if let Some(parent) = bones[bone].parent {
                branches[parent].end = branches[parent].end.max(end);
            }
        }
        Self { bones, parents_first, branches }
    }

    /// Every bone, parents first.
    pub fn all(&self) -> impl Iterator<Item = usize> + use<'a> {
        self.parents_first.iter().copied()
    }

    /// The descendants of `bone`, parents first.
    pub fn below(&self, bone: usize) -> impl ExactSizeIterator<Item = usize> + use<'a> {
        self.parents_first[self.branches[bone].clone()][1..].iter().copied()
    }

    /// The ancestors of `bone`, nearest first.
    pub fn above(&self, bone: usize) -> impl Iterator<Item = usize> + use<'a> {
        lineage(self.bones, bone).skip(1)
    }

    /// Whether `bone` is `top` or one of its descendants.
    pub fn holds(&self, top: usize, bone: usize) -> bool {
        self.branches[top].contains(&self.branches[bone].start)
    }

    /// The lowest bone that holds both.
    pub fn fork(&self, a: usize, b: usize) -> Option<usize> {
        lineage(self.bones, a).find(|&top| self.holds(top, b))
    }

    /// The bones from `top` down to `bone`, with both.
    pub fn path(&self, top: usize, bone: usize) -> Vec<usize> {
        let upwards = lineage(self.bones, bone).take_while(|&it| self.holds(top, it));
        let mut path = Vec::from_iter(upwards);
        path.reverse();
        path
    }
}
