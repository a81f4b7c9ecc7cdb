//! VRM's node constraints: bones such as sleeves and twist bones, which turn as another bone does.

use glam::{DAffine3, DQuat, DVec3};

use crate::character::Bone;
use crate::support::math::{Basis, Trs, slerp, swing};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Constraint {
    /// The bone that is turned, and the one that it watches. Until they are
    /// [resolved](Self::resolved) these are the file's nodes, since pruning renumbers bones.
    pub bone: usize,
    pub source: usize,
    pub weight: f64,
    pub kind: ConstraintKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "gltf"), allow(dead_code, reason = "only VRM has constraints"))]
pub(crate) enum ConstraintKind {
    /// The bone rotates from rest as the source does.
    Rotation,
    /// Like `Rotation`, but only about this local axis.
    Roll(DVec3),
    /// The bone points this local axis at the source.
    Aim(DVec3),
}

impl Constraint {
    /// The constraints whose nodes are among `bones`, with bone indices in place of nodes.
    pub fn resolved(all: &[Self], bones: &[Bone]) -> Vec<Self> {
        let by_node =
            bones.iter().enumerate().filter_map(|(index, bone)| Some((bone.node?, index)));
        let by_node = std::collections::BTreeMap::from_iter(by_node);
        let resolve = |it: &Self| {
            Some(Self { bone: *by_node.get(&it.bone)?, source: *by_node.get(&it.source)?, ..*it })
        };
        all.iter().filter_map(resolve).collect()
    }

    /// Its bone's local rotation, in a pose that is given in both local and model space.
    pub fn rotation(&self, bones: &[Bone], locals: &[Trs], model: &[DAffine3]) -> DQuat {
        let [rest, source_rest] =
            [self.bone, self.source].map(|it| Trs::from(bones[it].rest).rotation);
        let source = locals[self.source].rotation;
        let full = match self.kind {
            ConstraintKind::Rotation => rest * source_rest.conjugate() * source,
            ConstraintKind::Roll(axis) => {
                let change = rest.conjugate() * source * source_rest.conjugate() * rest;
                rest * swing(axis, change * axis).conjugate() * change
            }
            ConstraintKind::Aim(axis) => {
                let above = bones[self.bone].parent.map_or(DAffine3::IDENTITY, |it| model[it]);
                let line = model[self.source].translation - model[self.bone].translation;
                swing(rest * axis, Basis::of(above.matrix3).inverse().turn(line)) * rest
            }
        };
        slerp(rest, full, self.weight)
    }
}
