//! Posing the target to match a pose of the source.

use glam::{DAffine3, DQuat, DVec3};

use super::alignment::alignments;
use super::calibration::Calibration;
use super::foot_heights::FootHeights;
use super::parent_constraints::{ParentConstraint, in_order, parent_constraints};
use super::quadruped_ik::QuadrupedIk;
use super::{Body, BoneMap};
use crate::Bone;
use crate::asset::anatomy::line;
use crate::asset::armature::{Constraint, Tree};
use crate::support::math::{Basis, Invert, Trs, slerp, swing, unit};

/// A limb whose direction has a cosine over this with the source's follows it already.
const ALIGNED: f64 = 1.0 - 1e-10;

pub(super) struct Retargeter<'a> {
    pub source: &'a Body<'a>,
    pub target: &'a Body<'a>,
    pub bone_map: &'a BoneMap,
    pub calibration: &'a Calibration,
    /// The bones that get curves.
    pub keyed: Vec<usize>,
    foot_heights: Option<[FootHeights; 2]>,
    quadruped_ik: Option<[QuadrupedIk<'a>; 2]>,
    /// For each source bone, its axes in the neutral pose.
    reference: Vec<Basis>,
    /// For each target bone: its local rest pose, its parent's axes at rest, and its turn from
    /// there onto the source's neutral pose.
    rest: Vec<Trs>,
    spaces: Vec<Basis>,
    alignments: Vec<DQuat>,
    /// For each target bone, where it goes if it is moved as well as turned.
    places: Vec<Option<Place>>,
    parent_constraints: Vec<Option<ParentConstraint>>,
    /// The target's bones, each after all that it depends on.
    order: Vec<usize>,
    constraints: Vec<Constraint>,
}

#[derive(Clone, Copy)]
enum Place {
    /// Positioned so that this point in its own space is where this source bone is.
    At(usize, DVec3),
    /// Displaced from rest by as much as this source bone is.
    Like(usize),
    /// Positioned at this point of this target bone, like a foot that is not a child of its shin.
    On(usize, DVec3),
}

impl<'a> Retargeter<'a> {
    pub fn new(
        source: &'a Body<'a>,
        target: &'a Body<'a>,
        bone_map: &'a BoneMap,
        calibration: &'a Calibration,
    ) -> Self {
        let bones = &target.armature.bones;
        let rest = &target.anatomy.rest;
        let space =
            |bone: &Bone| Basis::of(bone.parent.map_or(DAffine3::IDENTITY, |it| rest[it]).matrix3);
        let parent_constraints = parent_constraints(target, bone_map);
        let mut is_keyed = Vec::from_iter(
            (0..bones.len())
                .map(|it| bone_map.link(it).is_some() || parent_constraints[it].is_some()),
        );
        let mut constraints = Constraint::resolved(&target.armature.landmarks.constraints, bones);
        constraints.retain(|it| !bone_map.is_skipped(it.bone));
        constraints.iter().for_each(|it| is_keyed[it.bone] = true);
        Self {
            source,
            target,
            bone_map,
            calibration,
            keyed: (0..bones.len()).filter(|&bone| is_keyed[bone]).collect(),
            foot_heights: FootHeights::of_both(source, target, calibration),
            quadruped_ik: QuadrupedIk::of_both(source, target, calibration.neutrals()),
            reference: calibration.source.pose.iter().map(|bone| Basis::of(bone.matrix3)).collect(),
            rest: bones.iter().map(|bone| bone.rest.into()).collect(),
            spaces: bones.iter().map(space).collect(),
            alignments: alignments(source, target, bone_map, calibration),
            places: places(source, target, bone_map, calibration, &parent_constraints),
            order: in_order(target, &parent_constraints),
            parent_constraints,
            constraints,
        }
    }

    pub fn is_placed(&self, bone: usize) -> bool {
        self.places[bone].is_some()
    }

    /// The target's local pose for one of the source's. It is raised by `lift`, or as its feet
    /// need.
    pub fn pose(&self, source: &[DAffine3], lift: Option<f64>) -> Vec<Trs> {
        let mut turns = self.turns(source);
        let mut locals = self.locals(&turns);
        let lift = lift
            .or_else(|| self.lift(source, &self.place(&mut locals, source, 0.0)))
            .unwrap_or(0.0);
        let mut model = self.place(&mut locals, source, lift);
        if let Some([theirs, ours]) = &self.quadruped_ik {
            ours.reach(
                &mut turns,
                &model,
                theirs,
                source,
                self.calibration.linear(),
                self.calibration.scale,
            );
            locals = self.locals(&turns);
            model = self.place(&mut locals, source, lift);
        }
        // A constraint may depend on another's result, so they are evaluated twice.
        for _ in 0..self.constraints.len().min(2) {
            for constraint in &self.constraints {
                locals[constraint.bone].rotation =
                    constraint.rotation(&self.target.armature.bones, &locals, &model);
            }
            model = self.place(&mut locals, source, lift);
        }
        locals
    }

    /// How far the target must be raised for a pose of the source's, if it has feet to tell.
    pub fn lift_for(&self, source: &[DAffine3]) -> Option<f64> {
        self.lift(source, &self.place(&mut self.locals(&self.turns(source)), source, 0.0))
    }

    /// For each target bone that follows one of the source's, its turn from rest in model space.
    fn turns(&self, source: &[DAffine3]) -> Vec<Option<DQuat>> {
        let change = |bone: usize| Basis::of(source[bone].matrix3).since(self.reference[bone]);
        let turn = |bone: usize| {
            let link = self.bone_map.link(bone)?;
            let mut changed = change(link.from);
            if link.towards > 0.0 {
                changed = slerp(changed, change(link.to), link.towards);
            }
            let turn = self.calibration.turn
                * changed
                * self.calibration.turn.conjugate()
                * self.alignments[bone];
            // A source may stretch or slide its joints, and then its turns alone point elsewhere.
            let Some([ours, theirs]) = self.bone_map.aim(bone) else { return Some(turn) };
            let (ours, theirs) = (
                turn * line(&self.target.anatomy.rest, ours),
                self.calibration.turn * line(source, theirs),
            );
            let is_aligned = ours.dot(theirs) > ALIGNED * ours.length() * theirs.length();
            Some(if is_aligned { turn } else { swing(ours, theirs) * turn })
        };
        (0..self.rest.len()).map(turn).collect()
    }

    /// The local pose with these turns, and no bone moved. Other bones turn with what carries them.
    fn locals(&self, own_turns: &[Option<DQuat>]) -> Vec<Trs> {
        let mut locals = self.rest.clone();
        let mut turns = vec![DQuat::IDENTITY; locals.len()];
        for &bone in &self.order {
            let above =
                self.target.armature.bones[bone].parent.map_or(DQuat::IDENTITY, |it| turns[it]);
            let turn = own_turns[bone].or_else(|| Some(turns[self.parent_constraints[bone]?.bone]));
            turns[bone] = turn.unwrap_or(above);
            if let Some(turn) = turn {
                let own = self.spaces[bone].inverse().carry(above.conjugate() * turn);
                locals[bone].rotation = unit(own * locals[bone].rotation);
            }
        }
        locals
    }

    /// Moves the bones that are placed, with the hips raised by `lift`. Returns the model pose.
    fn place(&self, locals: &mut [Trs], source: &[DAffine3], lift: f64) -> Vec<DAffine3> {
        let linear = self.calibration.linear();
        let lift = self.target.anatomy.up.vector() * lift;
        let mut model = vec![DAffine3::IDENTITY; locals.len()];
        for &bone in &self.order {
            let above = self.parent_of(bone, &model);
            let at = self.places[bone].map(|place| match place {
                Place::At(from, point) => {
                    let reach = (above * locals[bone].matrix()).transform_vector3(point);
                    linear * source[from].translation + lift - reach
                }
                Place::Like(from) => {
                    let moved =
                        source[from].translation - self.calibration.source.pose[from].translation;
                    self.target.anatomy.rest[bone].translation + linear * moved
                }
                Place::On(driver, point) => model[driver].transform_point3(point),
            });
            let local = at.map(|at| above.inverse_or_nan().transform_point3(at));
            locals[bone].translation =
                local.filter(|it| it.is_finite()).unwrap_or(locals[bone].translation);
            model[bone] = above * locals[bone].matrix();
        }
        model
    }

    /// How far to raise the target, so that its feet clear the floor as the source's do.
    fn lift(&self, source: &[DAffine3], target: &[DAffine3]) -> Option<f64> {
        if let Some([theirs, ours]) = &self.quadruped_ik {
            return Some(ours.lift(target, theirs, source, self.calibration.scale));
        }
        let clearance = |foot_heights: FootHeights, body: &Body<'_>, pose| {
            Some(foot_heights.clearance(
                body.anatomy.humanoid.as_ref()?,
                pose,
                body.anatomy.up.vector(),
            ))
        };
        let [theirs, ours] = self.foot_heights?;
        let (their_ankles, their_feet) = clearance(theirs, self.source, source)?;
        let (our_ankles, our_feet) = clearance(ours, self.target, target)?;
        let scale = self.calibration.scale;
        Some(match (their_feet, our_feet) {
            (Some(theirs), Some(ours)) => theirs * scale - ours,
            (_, None) => their_ankles * scale - our_ankles,
            // Toes that the source lacks are at least kept out of the floor.
            (None, Some(ours)) => {
                (their_ankles * scale - our_ankles).max((their_ankles * scale).min(0.0) - ours)
            }
        })
    }

    pub fn parent_of(&self, bone: usize, model: &[DAffine3]) -> DAffine3 {
        self.target.armature.bones[bone].parent.map_or(DAffine3::IDENTITY, |parent| model[parent])
    }
}

fn places(
    source: &Body<'_>,
    target: &Body<'_>,
    bone_map: &BoneMap,
    calibration: &Calibration,
    parent_constraints: &[Option<ParentConstraint>],
) -> Vec<Option<Place>> {
    let tree = Tree::of(target.armature);
    let anatomy = &target.anatomy;
    let point_of = |bone: usize, other: usize| {
        anatomy.rest[bone].inverse_or_nan().transform_point3(anatomy.rest[other].translation)
    };
    let place = |bone: usize| {
        if let Some(ParentConstraint { bone: driver, is_exact }) = parent_constraints[bone] {
            return Some(Place::On(
                driver,
                if is_exact { DVec3::ZERO } else { point_of(driver, bone) },
            ));
        }
        let from = bone_map.link(bone)?.from;
        if bone == anatomy.hips && calibration.has_floor {
            let point =
                anatomy.quadruped.as_ref().map_or(DVec3::ZERO, |it| point_of(bone, it.spine[0]));
            return Some(Place::At(source.anatomy.hips, point));
        }
        // Such as a root that travels, or the hoof of a horse that was rigged for IK.
        let is_beside_the_body =
            anatomy.humanoid.is_none() && !tree.subtree_contains(anatomy.hips, bone);
        (bone == anatomy.hips || is_beside_the_body).then_some(Place::Like(from))
    };
    (0..parent_constraints.len()).map(place).collect()
}
