//! One pose of the old body, and the same pose of the new one.

use glam::{DAffine3, DQuat, DVec3};

use super::body::Body;
use super::proportions::Proportions;
use crate::Armature;
use crate::asset::anatomy::Point;
use crate::character::self_and_ancestors;
use crate::support::math::{Basis, Invert, Trs};

/// Poses some of an armature's bones, and all that those depend on.
pub(super) struct Poser<'a> {
    pub armature: &'a Armature,
    pub body: &'a Body,
    pub proportions: &'a Proportions,
    pub parents_first: Vec<usize>,
    carriers_first: Vec<usize>,
}

/// Every list is by bone, and is in model space unless it says otherwise.
pub(super) struct Pose<'a> {
    poser: &'a Poser<'a>,
    /// The old body's, in each parent's space.
    locals: Vec<Trs>,
    pub old: Vec<DAffine3>,
    /// The new body's joints.
    pub positions: Vec<DVec3>,
    /// How each of the new body's bones has turned from the old body's.
    turns: Vec<DQuat>,
}

impl<'a> Poser<'a> {
    pub fn new(
        armature: &'a Armature,
        body: &'a Body,
        proportions: &'a Proportions,
        mut wanted: Vec<usize>,
    ) -> Self {
        let mut is_needed = vec![false; armature.bones.len()];
        while let Some(bone) = wanted.pop() {
            if !std::mem::replace(&mut is_needed[bone], true) {
                wanted.extend(armature.bones[bone].parent.into_iter().chain(body.carriers[bone]));
            }
        }
        let needed = |all: &[usize]| all.iter().copied().filter(|&bone| is_needed[bone]).collect();
        let parents_first = needed(&armature.parents_first);
        let carriers_first = needed(&body.carriers_first);
        Self { armature, body, proportions, parents_first, carriers_first }
    }

    /// The new body with the old one's rotations.
    pub fn pose(&self, local: impl Fn(usize) -> Trs) -> Pose<'_> {
        let bones = &self.armature.bones;
        let mut locals = vec![Trs::IDENTITY; bones.len()];
        let mut old = vec![DAffine3::IDENTITY; bones.len()];
        for &bone in &self.parents_first {
            locals[bone] = local(bone);
            let matrix = locals[bone].matrix();
            old[bone] = bones[bone].parent.map_or(matrix, |parent| old[parent] * matrix);
        }
        let positions = vec![DVec3::ZERO; bones.len()];
        let turns = vec![DQuat::IDENTITY; bones.len()];
        let mut pose = Pose { poser: self, locals, old, positions, turns };
        pose.adjust(DVec3::ZERO, &[]);
        pose
    }
}

impl Pose<'_> {
    /// Places the new body with its hips moved by `shift`, and some bones turned in model space.
    /// Any other bone turns with its carrier.
    pub fn adjust(&mut self, shift: DVec3, turns: &[(usize, DQuat)]) {
        let Poser { armature, body, proportions, carriers_first, .. } = self.poser;
        for &bone in carriers_first {
            let offset = proportions.offsets[bone] * self.locals[bone].translation;
            let (mut position, mut turn) = (offset, DQuat::IDENTITY);
            if let Some(carrier) = body.carriers[bone] {
                let space = self.old[carrier];
                let offset = if armature.bones[bone].parent == Some(carrier) {
                    offset
                } else {
                    let local = space.inverse_or_nan().transform_point3(self.old[bone].translation);
                    proportions.stretches[carrier] * local
                };
                turn = self.turns[carrier];
                position = self.positions[carrier] + turn * (space.matrix3 * offset);
            }
            self.positions[bone] = if bone == body.hips { position + shift } else { position };
            self.turns[bone] = turns.iter().find(|it| it.0 == bone).map_or(turn, |it| it.1);
        }
    }

    /// Where a point of the old body is on the new one.
    pub fn new_point(&self, point: Point) -> DVec3 {
        let (bone, offset) = point.parts();
        let offset = self.old[bone].matrix3 * (self.poser.proportions.stretches[bone] * offset);
        self.positions[bone] + self.turns[bone] * offset
    }

    /// Where a bone of the new body would be, if `keyed` gave the local poses of some bones.
    pub fn position_with(&self, bone: usize, keyed: impl Fn(usize) -> Option<Trs>) -> DVec3 {
        let local = |bone: usize| keyed(bone).unwrap_or_else(|| self.mapped_local(bone)).matrix();
        let upwards = self_and_ancestors(&self.poser.armature.bones, bone);
        upwards.fold(DVec3::ZERO, |point, bone| local(bone).transform_point3(point))
    }

    fn mapped_local(&self, bone: usize) -> Trs {
        let old = self.locals[bone];
        Trs { translation: self.poser.proportions.offsets[bone] * old.translation, ..old }
    }

    /// A bone of the new body, in its parent's space.
    pub fn new_local(&self, bone: usize) -> Trs {
        let old = self.locals[bone];
        let (space, origin, turned) = match self.poser.armature.bones[bone].parent {
            Some(parent) => (self.old[parent], self.positions[parent], self.turns[parent]),
            None => (DAffine3::IDENTITY, DVec3::ZERO, DQuat::IDENTITY),
        };
        let offset = turned.conjugate() * (self.positions[bone] - origin);
        let translation = space.matrix3.inverse_or_nan() * offset;
        let turn = Basis::of(space.matrix3).inverse().carry(turned.conjugate() * self.turns[bone]);
        if translation.is_finite() && turn.is_finite() {
            Trs { translation, rotation: turn * old.rotation, ..old }
        } else {
            // A clip hides the body by scaling it to nothing, so there is nothing to fit.
            self.mapped_local(bone)
        }
    }
}
