//! Questions about the ancestors and descendants of bones.

use std::ops::Range;

use super::Armature;
use crate::character::{Bone, self_and_ancestors};

/// Answers questions of descent in constant time.
pub(in crate::asset) struct Tree<'a> {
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
    pub fn descendants(&self, bone: usize) -> impl ExactSizeIterator<Item = usize> + use<'a> {
        self.parents_first[self.branches[bone].clone()][1..].iter().copied()
    }

    /// The ancestors of `bone`, nearest first.
    pub fn ancestors(&self, bone: usize) -> impl Iterator<Item = usize> + use<'a> {
        self_and_ancestors(self.bones, bone).skip(1)
    }

    /// Whether `bone` is `top` or one of its descendants.
    pub fn subtree_contains(&self, top: usize, bone: usize) -> bool {
        self.branches[top].contains(&self.branches[bone].start)
    }

    /// The deepest bone whose subtree contains both.
    pub fn common_ancestor(&self, a: usize, b: usize) -> Option<usize> {
        self_and_ancestors(self.bones, a).find(|&top| self.subtree_contains(top, b))
    }

    /// The bones from `top` down to `bone`, with both.
    pub fn path(&self, top: usize, bone: usize) -> Vec<usize> {
        let upwards =
            self_and_ancestors(self.bones, bone).take_while(|&it| self.subtree_contains(top, it));
        let mut path = Vec::from_iter(upwards);
        path.reverse();
        path
    }
}
