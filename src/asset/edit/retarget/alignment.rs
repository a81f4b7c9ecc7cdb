//! Rotating the target's bones from its neutral pose onto the source's, as from an A-pose to a
//! T-pose.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::calibration::Calibration;
use super::{Body, BoneMap};
use crate::asset::anatomy::{Arm, Humanoid, Leg};
use crate::asset::armature::Tree;
use crate::support::math::{Basis, roll, swing, vector_angle};

/// Bones that sit within this many radians of the same direction from their parents are one rig's.
const SAME_DIRECTION: f64 = 0.03;

/// A limb that is bent by more radians than this shows where its hinge is.
const BENT: f64 = 0.6;

/// Legs that are more radians apart than this at rest were not posed on a floor.
const SPLAYED: f64 = 0.26;

/// For each target bone, its turn in model space from rest.
pub(super) fn alignments(
    source: &Body<'_>,
    target: &Body<'_>,
    bone_map: &BoneMap,
    calibration: &Calibration,
) -> Vec<DQuat> {
    let turned = DAffine3::from_quat(calibration.turn);
    let aligner = Aligner {
        source,
        target,
        bone_map,
        calibration,
        reference: calibration.source.pose.iter().map(|&bone| turned * bone).collect(),
        turns: vec![None; target.armature.bones.len()],
    };
    aligner.run()
}

struct Aligner<'a> {
    source: &'a Body<'a>,
    target: &'a Body<'a>,
    bone_map: &'a BoneMap,
    calibration: &'a Calibration,
    /// The source's neutral pose, facing as the target does.
    reference: Vec<DAffine3>,
    /// A bone with none turns with its parent.
    turns: Vec<Option<DQuat>>,
}

impl Aligner<'_> {
    fn run(mut self) -> Vec<DQuat> {
        match (&self.target.anatomy.humanoid, &self.target.anatomy.quadruped) {
            _ if self.is_one_rig() => self.copy_axes(),
            (Some(humanoid), _) => self.align_limbs(humanoid),
            // Each kind of animal stands in its own way, and keeps to it.
            (_, Some(_)) => {}
            _ => self.align_chains(),
        }
        let mut turns = vec![DQuat::IDENTITY; self.turns.len()];
        for &bone in &self.target.armature.parents_first {
            let above =
                self.target.armature.bones[bone].parent.map_or(DQuat::IDENTITY, |it| turns[it]);
            turns[bone] = self.turns[bone].unwrap_or(above);
        }
        let poses = self.calibration.target.pose.iter().zip(&self.target.anatomy.rest);
        let to_neutral =
            poses.map(|(neutral, rest)| Basis::of(neutral.matrix3).since(Basis::of(rest.matrix3)));
        turns.into_iter().zip(to_neutral).map(|(turn, to_neutral)| turn * to_neutral).collect()
    }

    /// Where a target bone and its source bone are, in their neutral poses.
    fn places(&self, bone: usize) -> Option<[DVec3; 2]> {
        let from = self.bone_map.source(bone)?;
        Some([self.calibration.target.pose[bone].translation, self.reference[from].translation])
    }

    /// The line from one bone to another, in the target and in the source.
    fn lines(&self, start: usize, end: usize) -> Option<[DVec3; 2]> {
        let (start, end) = (self.places(start)?, self.places(end)?);
        Some([end[0] - start[0], end[1] - start[1]])
    }

    /// Whether each linked bone below the hips lies the same way in its parent's own axes. Then the
    /// rest poses differ only as poses do, as when a file of clips is saved in mid-gesture.
    fn is_one_rig(&self) -> bool {
        let (theirs, ours) = (&self.source.armature.bones, &self.target.armature.bones);
        let tree = Tree::of(self.target.armature);
        let hips = self.target.anatomy.hips;
        // A bare spine looks alike in many rigs.
        if self
            .target
            .anatomy
            .humanoid
            .iter()
            .flat_map(Humanoid::limb_bones)
            .any(|it| !tree.subtree_contains(hips, it))
        {
            return false;
        }
        let mut has_direction = false;
        for bone in tree.descendants(hips) {
            let Some(from) = self.bone_map.source(bone) else { continue };
            let offsets = [&theirs[from], &ours[bone]]
                .map(|it| DVec3::from(it.rest.translation().map(f64::from)));
            let has_same_parent =
                ours[bone].parent.and_then(|it| self.bone_map.source(it)) == theirs[from].parent;
            if !has_same_parent || vector_angle(offsets[0], offsets[1]) > SAME_DIRECTION {
                return false;
            }
            has_direction |= !offsets.contains(&DVec3::ZERO);
        }
        has_direction && !self.has_rolled_bones()
    }

    /// Whether any bone is rolled by 45° or more about its own length, and its child rolled back.
    /// That is a different choice of axes, and not a different pose.
    fn has_rolled_bones(&self) -> bool {
        self.target.armature.parents_first.iter().any(|&bone| {
            let parent = self.target.armature.bones[bone].parent;
            let (Some(own), Some(above)) =
                (self.axes_turn(bone), parent.and_then(|it| self.axes_turn(it)))
            else {
                return false;
            };
            let keeps_place = parent
                .and_then(|it| self.lines(it, bone))
                .is_some_and(|[a, b]| vector_angle(a, b) < SAME_DIRECTION);
            keeps_place && above.w.abs() < 0.93 && own.dot(above).abs() < 0.93
        })
    }

    /// From a target bone's axes to its source bone's.
    fn axes_turn(&self, bone: usize) -> Option<DQuat> {
        let theirs = Basis::of(self.reference[self.bone_map.source(bone)?].matrix3);
        Some(theirs.since(Basis::of(self.calibration.target.pose[bone].matrix3)))
    }

    fn copy_axes(&mut self) {
        let hips = self.target.anatomy.hips;
        for bone in Tree::of(self.target.armature).descendants(hips).chain([hips]) {
            self.turns[bone] = self.axes_turn(bone);
        }
        // A leaf has no child whose offset would confirm that its axes match, so trust the neutral
        // poses.
        let Some(humanoid) =
            self.target.anatomy.humanoid.as_ref().filter(|_| !self.calibration.source.is_inferred)
        else {
            return;
        };
        let tree = Tree::of(self.target.armature);
        for [_, part] in humanoid.joints() {
            let is_elsewhere =
                |it: usize| self.lines(part, it).is_some_and(|[ours, _]| ours != DVec3::ZERO);
            if Some(&part) == humanoid.neck.last() || !tree.descendants(part).any(is_elsewhere) {
                self.turns[part] = None;
            }
        }
        for &bone in humanoid.face.iter().flatten() {
            self.turns[bone] = None;
        }
    }

    /// Points each bone that leads to just one linked bone as its source bone points.
    fn align_chains(&mut self) {
        let bones = &self.target.armature.bones;
        let tree = Tree::of(self.target.armature);
        let mut nexts: Vec<Vec<usize>> = vec![Vec::new(); bones.len()];
        let mut linked_above = vec![None; bones.len()];
        for bone in tree.descendants(self.target.anatomy.hips) {
            let parent = bones[bone].parent.expect("it is below the hips");
            linked_above[bone] =
                self.bone_map.source(parent).map(|_| parent).or(linked_above[parent]);
            if let Some(above) = linked_above[bone].filter(|_| self.bone_map.source(bone).is_some())
            {
                nexts[above].push(bone);
            }
        }
        for bone in tree.descendants(self.target.anatomy.hips) {
            let above = linked_above[bone].and_then(|it| self.turns[it]).unwrap_or(DQuat::IDENTITY);
            let next = <[usize; 1]>::try_from(&*nexts[bone]).ok();
            self.aim(bone, next.map(|[next]| next), above);
        }
    }

    /// Gives `bone` the rotation `above`, and then the smallest that points it at `next` as in the
    /// source.
    fn aim(&mut self, bone: usize, next: Option<usize>, above: DQuat) -> DQuat {
        let lines = next.and_then(|next| self.lines(bone, next));
        let turn = lines.map_or(above, |[ours, theirs]| swing(above * ours, theirs) * above);
        self.turns[bone] = Some(turn);
        turn
    }

    /// Rolls `bone` about `along`, so that a direction of the target's meets the source's.
    fn roll(&mut self, bone: usize, along: DVec3, [ours, theirs]: [DVec3; 2]) -> DQuat {
        let aimed = self.turns[bone].unwrap_or(DQuat::IDENTITY);
        let turn = roll(along, aimed * ours, theirs) * aimed;
        self.turns[bone] = Some(turn);
        turn
    }

    /// The torso, collars and feet are left as they are. Where their joints lie is a rigger's
    /// choice, and following that would hunch shoulders and tilt feet.
    fn align_limbs(&mut self, humanoid: &Humanoid) {
        let rest = &self.calibration.target.pose;
        let up = humanoid.standing_direction(rest).unwrap_or(self.target.anatomy.up.vector());
        let left = humanoid.leftwards(rest).normalize_or_zero();
        let forward = left.cross(up);
        for arm in &humanoid.arms {
            let forearm = self.align_limb([Some(arm.upper), Some(arm.lower), arm.hand], forward);
            self.align_hand(arm, forearm);
        }
        for leg in &humanoid.legs {
            self.align_limb([leg.upper, leg.lower, leg.foot].map(Some), -forward);
            self.align_foot(leg, DMat3::from_cols(left, up, forward));
        }
    }

    /// Aligns a limb whose lower half folds towards `fold`, and returns that half's turn.
    fn align_limb(&mut self, bones: [Option<usize>; 3], fold: DVec3) -> DQuat {
        let [Some(upper), Some(lower), end] = bones else { return DQuat::IDENTITY };
        let Some(uppers) = self.lines(upper, lower) else { return DQuat::IDENTITY };
        let lowers = end.and_then(|end| self.lines(lower, end));
        let hinges = [0, 1].map(|side| {
            let bent =
                lowers.map(|it| it[side]).filter(|&lower| vector_angle(uppers[side], lower) > BENT);
            uppers[side].normalize_or_zero().cross(bent.unwrap_or(fold).normalize_or_zero())
        });
        // A straight limb that points the way it folds, like a sleepwalker's arm, shows no hinge.
        let has_hinges = hinges.iter().all(|hinge| hinge.length() > 0.3);

        let mut turn = self.aim(upper, Some(lower), DQuat::IDENTITY);
        if has_hinges {
            turn = self.roll(upper, uppers[1], hinges);
        }
        turn = self.aim(lower, end, turn);
        lowers.filter(|_| has_hinges).map_or(turn, |lowers| self.roll(lower, lowers[1], hinges))
    }

    fn align_hand(&mut self, arm: &Arm, forearm: DQuat) {
        let Some(hand) = arm.hand.filter(|_| arm.has_fingers()) else { return };
        let knuckles = arm.fingers[1..].iter().filter_map(|finger| finger.first().copied());
        let knuckles =
            Vec::from_iter(knuckles.filter(|&bone| self.bone_map.source(bone).is_some()));
        let [first, .., last] = knuckles[..] else { return };
        let palms = knuckles.iter().filter_map(|&knuckle| self.lines(hand, knuckle));
        let [ours, theirs] =
            palms.fold([DVec3::ZERO; 2], |sum, it| [sum[0] + it[0], sum[1] + it[1]]);
        self.turns[hand] = Some(swing(forearm * ours, theirs) * forearm);
        let palm =
            self.lines(first, last).map_or(forearm, |across| self.roll(hand, theirs, across));

        for finger in &arm.fingers {
            let mut above = palm;
            for (place, &bone) in finger.iter().enumerate() {
                above = self.aim(bone, finger.get(place + 1).copied(), above);
            }
        }
    }

    /// A foot is flat at rest. Only in a capture's skeleton does it tilt with a splayed leg.
    fn align_foot(&mut self, leg: &Leg, frame: DMat3) {
        let Some(lines) = self.lines(leg.upper, leg.foot) else { return };
        let [ours, theirs] =
            [(self.target, lines[0]), (self.source, lines[1])].map(|(body, line)| {
                let down = -frame.y_axis;
                let line = line.reject_from(frame.z_axis);
                let tilts = body.armature.skins.is_empty() && vector_angle(down, line) > SPLAYED;
                if tilts { swing(down, line) } else { DQuat::IDENTITY }
            });
        self.turns[leg.foot] = Some(theirs * ours.conjugate());
    }
}
