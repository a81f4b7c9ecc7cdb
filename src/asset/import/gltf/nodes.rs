//! Nodes to bones.

use std::collections::BTreeSet;

use super::document::{Document, Node};
use super::{name_or_number, narrow};
use crate::asset::import::context::Context;
use crate::asset::import::shear;
use crate::support::error::{ensure, error};
use crate::{Affine, Bone, Result, Transform};

/// A bone for each node, and then a helper for each that shears.
pub(super) fn bones(document: &Document, context: &mut Context) -> Result<Vec<Bone>> {
    let nodes = &document.nodes;
    let count = document.nodes.len();
    context.budget.bones.spend(count)?;
    let bone = |(index, node): (usize, &Node)| Bone {
        node: Some(index),
        ..Bone::new(name_or_number(&node.name, "node", index))
    };
    let mut bones: Vec<_> = nodes.iter().enumerate().map(bone).collect();
    for (parent, node) in nodes.iter().enumerate() {
        for child in node.children.iter().map(|child| child.0) {
            ensure!(child < count, InvalidHierarchy, "node {parent} has child {child} of {count}");
            if let Some(other) = bones[child].parent.replace(parent).filter(|&p| p != parent) {
                return Err(error!(
                    InvalidHierarchy,
                    "node {child} has two parents, nodes {other} and {parent}"
                ));
            }
        }
    }

    let channels = document.animations.iter().flat_map(|animation| &animation.channels);
    let animated = BTreeSet::from_iter(channels.filter_map(|channel| channel.target.moved_node()));
    for (index, node) in nodes.iter().enumerate() {
        let negligible = if animated.contains(&index) { shear::INVISIBLE } else { shear::ROUNDING };
        let poses = node
            .matrix
            .map(|matrix| shear::poses(&Affine::from(narrow(matrix)).widen(), negligible));
        let (outer, inner) = poses.unwrap_or((Transform::IDENTITY, None));
        let rest =
            Transform::from_translation(node.translation.map_or(outer.translation(), narrow))
                .with_rotation(node.rotation.map_or(outer.rotation(), narrow))
                .with_scale(node.scale.map_or(outer.scale(), narrow));
        bones[index].rest = inner.unwrap_or(rest);
        if inner.is_some() {
            let name = bones[index].name.clone();
            ensure!(
                !animated.contains(&index),
                Malformed,
                "node \"{name}\" is animated and has a matrix that shears, which glTF does not allow"
            );
            context.budget.bones.spend(1)?;
            let helper = bones.len();
            let parent = bones[index].parent.replace(helper);
            bones.push(Bone { parent, rest, ..Bone::new(format!("{name} (shear)")) });
        }
    }
    Ok(bones)
}
