//! A humanoid's bones by their parts, and what can be measured of a pose from them.

use std::f64::consts::FRAC_PI_4;

use glam::{DAffine3, DVec3};

use super::poses::{line, middle, sample_poses};
use crate::Armature;
use crate::asset::armature::Tree;
use crate::support::math::vector_angle;

/// How far from straight a standing body may be, in radians.
pub(super) const MAX_STANDING_BEND: f64 = 0.6;
/// Arms that are this fraction of the legs' length, or more, could be front legs. A person's are
/// 0.65.
const LONG_ARMS: f64 = 0.75;

/// In leg lengths, how far above its ankles the hands of a figure on all fours may be.
const MAX_GROUNDED_HAND_HEIGHT: f64 = 0.4;

/// In radians, how much the left and right sides may differ: in a pose that was modelled, and in
/// one that an actor held.
const MODELLED_ASYMMETRY: f64 = 0.06;
const ACTED_ASYMMETRY: f64 = 0.25;

/// In radians, the most that a T-pose or A-pose is bent at the waist, a knee and an elbow.
const MAX_WAIST_BEND: f64 = 0.3;
const MAX_KNEE_BEND: f64 = 0.6;
const MAX_ELBOW_BEND: f64 = 0.9;

/// Arms that are fewer radians than this from straight down just hang, as in an idle.
const MIN_ARM_SPREAD: f64 = 0.45;

/// Bones by their part in a human body. Each pair is left, then right, as they are seen.
///
/// A part need not descend from the one that it [hangs from](Self::joints): Rigify and rigs that
/// were made for IK leave that to constraints.
pub(in crate::asset) struct Humanoid {
    /// From the hips to the bone that carries the arms.
    pub spine: Vec<usize>,
    /// From that bone to the head, if there is one.
    pub neck: Vec<usize>,
    /// A bone below the hips that carries the legs and not the spine.
    pub pelvis: Option<usize>,
    /// The jaw and the two eyes.
    pub face: [Option<usize>; 3],
    pub arms: [Arm; 2],
    pub legs: [Leg; 2],
}

pub(in crate::asset) struct Arm {
    pub collar: Option<usize>,
    pub upper: usize,
    pub lower: usize,
    pub hand: Option<usize>,
    /// From the thumb to the little finger, each with up to three bones.
    pub fingers: [Vec<usize>; 5],
}

pub(in crate::asset) struct Leg {
    pub upper: usize,
    pub lower: usize,
    pub foot: usize,
    pub toes: Option<usize>,
}

impl Arm {
    pub fn has_fingers(&self) -> bool {
        self.fingers.iter().filter(|finger| !finger.is_empty()).count() >= 3
    }
}

impl Humanoid {
    /// The same parts in another rig, if that has the hips and every limb.
    pub fn renumbered(&self, new: impl Fn(usize) -> Option<usize> + Copy) -> Option<Self> {
        let chain = |bones: &Vec<usize>| Vec::from_iter(bones.iter().copied().filter_map(new));
        let arm = |arm: &Arm| {
            Some(Arm {
                collar: arm.collar.and_then(new),
                upper: new(arm.upper)?,
                lower: new(arm.lower)?,
                hand: arm.hand.and_then(new),
                fingers: arm.fingers.each_ref().map(chain),
            })
        };
        let leg = |leg: &Leg| {
            let toes = leg.toes.and_then(new);
            Some(Leg { upper: new(leg.upper)?, lower: new(leg.lower)?, foot: new(leg.foot)?, toes })
        };
        new(self.hips())?;
        Some(Self {
            spine: chain(&self.spine),
            neck: chain(&self.neck),
            pelvis: self.pelvis.and_then(new),
            face: self.face.map(|bone| bone.and_then(new)),
            arms: [arm(&self.arms[0])?, arm(&self.arms[1])?],
            legs: [leg(&self.legs[0])?, leg(&self.legs[1])?],
        })
    }

    pub fn hips(&self) -> usize {
        self.spine[0]
    }

    pub fn chest(&self) -> usize {
        self.spine[self.spine.len() - 1]
    }

    pub fn roles(&self) -> Vec<(String, usize)> {
        let but_last =
            |chain: &[usize], at: usize| chain.get(at).copied().filter(|_| at + 1 < chain.len());
        let middle = [
            ("hips", Some(self.hips())),
            ("spine", but_last(&self.spine, 1)),
            ("chest", Some(self.chest())),
            ("neck", but_last(&self.neck, 1)),
            ("head", self.neck.last().copied().filter(|&it| it != self.chest())),
            ("jaw", self.face[0]),
        ];
        let sides = ["left", "right"].into_iter().enumerate().flat_map(|(side, name)| {
            let (arm, leg) = (&self.arms[side], &self.legs[side]);
            let parts = [
                ("eye", self.face[1 + side]),
                ("shoulder", arm.collar),
                ("upper_arm", Some(arm.upper)),
                ("lower_arm", Some(arm.lower)),
                ("hand", arm.hand),
                ("upper_leg", Some(leg.upper)),
                ("lower_leg", Some(leg.lower)),
                ("foot", Some(leg.foot)),
                ("toes", leg.toes),
            ];
            parts.map(|(part, bone)| (format!("{name}_{part}"), bone))
        });
        let all = middle.into_iter().map(|(role, bone)| (role.into(), bone)).chain(sides);
        all.filter_map(|(role, bone)| Some((role, bone?))).collect()
    }

    /// Each `[parent, part]` pair of a human body, whatever the rig's hierarchy. Parents come
    /// first.
    pub fn joints(&self) -> Vec<[usize; 2]> {
        let (hips, chest) = (Some(self.hips()), Some(self.chest()));
        let arms =
            self.arms.iter().map(|it| [chest, it.collar, Some(it.upper), Some(it.lower), it.hand]);
        let legs = self.legs.iter().map(|it| {
            [self.pelvis.or(hips), Some(it.upper), Some(it.lower), Some(it.foot), it.toes]
        });
        let limbs = arms.chain(legs).map(|limb| Vec::from_iter(limb.into_iter().flatten()));
        let torso = [
            self.spine.clone(),
            self.neck.clone(),
            Vec::from_iter(hips.into_iter().chain(self.pelvis)),
        ];
        let chains = Vec::from_iter(torso.into_iter().chain(limbs));
        let joints = chains.iter().flat_map(|chain| chain.windows(2)).map(|it| [it[0], it[1]]);
        joints.filter(|[parent, part]| parent != part).collect()
    }

    /// Those of its [`joints`](Self::joints) and knuckles that the hierarchy does not have.
    pub fn loose_joints(&self, tree: &Tree<'_>) -> Vec<[usize; 2]> {
        let knuckles = self.arms.iter().flat_map(|arm| {
            arm.fingers.iter().filter_map(|finger| Some([arm.hand?, *finger.first()?]))
        });
        let joints = self.joints().into_iter().chain(knuckles);
        joints
            .filter(|&[parent, part]| {
                !tree.subtree_contains(parent, part) && !tree.subtree_contains(part, parent)
            })
            .collect()
    }

    /// Each upper arm, forearm, thigh and shin, with the part at its end.
    pub fn limbs(&self) -> impl Iterator<Item = [usize; 2]> {
        let arms = self
            .arms
            .iter()
            .flat_map(|arm| [Some([arm.upper, arm.lower]), arm.hand.map(|hand| [arm.lower, hand])]);
        let legs = self.legs.iter().flat_map(|leg| [[leg.upper, leg.lower], [leg.lower, leg.foot]]);
        arms.flatten().chain(legs)
    }

    /// The upper and lower bone of each arm and leg.
    pub fn limb_bones(&self) -> impl Iterator<Item = usize> {
        let arms = self.arms.iter().flat_map(|arm| [arm.upper, arm.lower]);
        arms.chain(self.legs.iter().flat_map(|leg| [leg.upper, leg.lower]))
    }

    /// The bones that determine the overall shape of a pose.
    pub fn main_bones(&self) -> Vec<usize> {
        let arms = self.arms.iter().flat_map(|arm| [Some(arm.upper), Some(arm.lower), arm.hand]);
        let legs = self.legs.iter().flat_map(|leg| [leg.upper, leg.lower, leg.foot]);
        let torso = [self.hips(), self.chest()].into_iter().chain(self.neck.last().copied());
        torso.chain(arms.flatten()).chain(legs).collect()
    }

    /// From between the thighs to between the shoulders.
    pub fn torso(&self, pose: &[DAffine3]) -> DVec3 {
        middle(pose, self.arms.each_ref().map(|arm| arm.upper)) - self.between_thighs(pose)
    }

    /// From between the ankles to between the thighs.
    pub fn ankles_to_thighs(&self, pose: &[DAffine3]) -> DVec3 {
        self.between_thighs(pose) - self.ankles(pose)
    }

    /// From the right thigh to the left.
    pub fn leftwards(&self, pose: &[DAffine3]) -> DVec3 {
        pose[self.legs[0].upper].translation - pose[self.legs[1].upper].translation
    }

    pub fn between_thighs(&self, pose: &[DAffine3]) -> DVec3 {
        middle(pose, self.legs.each_ref().map(|leg| leg.upper))
    }

    pub fn ankles(&self, pose: &[DAffine3]) -> DVec3 {
        middle(pose, self.legs.each_ref().map(|leg| leg.foot))
    }

    pub fn ankles_apart(&self, pose: &[DAffine3]) -> f64 {
        let [left, right] = self.legs.each_ref().map(|leg| pose[leg.foot].translation);
        left.distance(right)
    }

    /// The mean of a thigh and a shin together.
    pub fn leg_length(&self, pose: &[DAffine3]) -> f64 {
        let apart = |a: usize, b: usize| pose[a].translation.distance(pose[b].translation);
        let length = |leg: &Leg| apart(leg.upper, leg.lower) + apart(leg.lower, leg.foot);
        self.legs.iter().map(length).sum::<f64>() / 2.0
    }

    /// The direction from the feet to the shoulders, if the body is stretched out as it is to
    /// stand.
    pub fn standing_direction(&self, pose: &[DAffine3]) -> Option<DVec3> {
        let (torso, ankles_to_thighs) = (self.torso(pose), self.ankles_to_thighs(pose));
        let is_straight = ankles_to_thighs.length() > 0.7 * self.leg_length(pose);
        (torso + ankles_to_thighs)
            .try_normalize()
            .filter(|_| is_straight && vector_angle(torso, ankles_to_thighs) < MAX_STANDING_BEND)
    }

    /// Whether a pose is a clean T-pose or A-pose, and not a frame of some clip.
    pub fn is_t_or_a(&self, pose: &[DAffine3]) -> bool {
        let Some(up) = self.standing_direction(pose) else { return false };
        let bend = |[a, b, c]: [usize; 3]| vector_angle(line(pose, [a, b]), line(pose, [b, c]));
        let is_straight = vector_angle(self.torso(pose), self.ankles_to_thighs(pose))
            < MAX_WAIST_BEND
            && self.legs.iter().all(|leg| bend([leg.upper, leg.lower, leg.foot]) < MAX_KNEE_BEND)
            && self.arms.iter().all(|arm| {
                arm.hand.is_none_or(|hand| bend([arm.upper, arm.lower, hand]) < MAX_ELBOW_BEND)
            });
        let holds_arms_out = self
            .arms
            .iter()
            .all(|arm| vector_angle(line(pose, [arm.upper, arm.lower]), -up) > MIN_ARM_SPREAD);
        is_straight
            && self.asymmetry(pose)
                < if holds_arms_out { ACTED_ASYMMETRY } else { MODELLED_ASYMMETRY }
    }

    /// Whether a pose's two sides are as alike as a modeller makes them.
    pub fn is_symmetric(&self, pose: &[DAffine3]) -> bool {
        self.asymmetry(pose) < MODELLED_ASYMMETRY
    }

    /// The most radians between a part and the mirror image of its twin.
    fn asymmetry(&self, pose: &[DAffine3]) -> f64 {
        let left = self.leftwards(pose).normalize_or_zero();
        let [ours, theirs] = [0, 1].map(|side| {
            let (arm, leg) = (&self.arms[side], &self.legs[side]);
            [
                Some([self.hips(), arm.upper]),
                Some([arm.upper, arm.lower]),
                arm.hand.map(|hand| [arm.lower, hand]),
                Some([leg.upper, leg.lower]),
                Some([leg.lower, leg.foot]),
                leg.toes.map(|toes| [leg.foot, toes]),
            ]
        });
        let head = self.neck.last().map(|&head| [self.hips(), head]);
        let twins =
            ours.into_iter().zip(theirs).chain([(head, head)]).filter_map(|(a, b)| a.zip(b));
        twins
            .map(|(a, b)| vector_angle(line(pose, a).reflect(left), line(pose, b)))
            .fold(0.0, f64::max)
    }

    /// Whether the limbs that are named left are on the body's right. The toes show which way it
    /// faces.
    pub(super) fn is_mirrored(&self, armature: &Armature, rest: &[DAffine3]) -> bool {
        let by_toes = |pose: &[DAffine3]| {
            let forward =
                self.leftwards(pose).cross(self.standing_direction(pose)?).try_normalize()?;
            let [left, right] = self.legs.each_ref().map(|leg| {
                let ahead = line(pose, [leg.foot, leg.toes?]).try_normalize()?.dot(forward);
                (ahead.abs() > 0.5).then_some(ahead < 0.0)
            });
            left.filter(|_| left == right)
        };
        let in_clips = || {
            let votes = Vec::from_iter(sample_poses(armature).filter_map(|pose| by_toes(&pose)));
            (!votes.is_empty()).then(|| 2 * votes.iter().filter(|&&it| it).count() > votes.len())
        };
        let seen =
            if self.is_t_or_a(rest) { by_toes(rest) } else { in_clips().or_else(|| by_toes(rest)) };
        seen.unwrap_or_else(|| rest[self.hips()].matrix3.determinant() < 0.0)
    }

    /// Animals' bones have the same names. A person may crouch or crawl, but has short arms.
    pub(super) fn is_an_animal(&self, armature: &Armature, rest: &[DAffine3]) -> bool {
        if self.is_t_or_a(rest) {
            return false;
        }
        let mostly = |is: &dyn Fn(&[DAffine3]) -> bool| {
            sample_poses(armature).map(|pose| if is(&pose) { 1 } else { -1 }).sum::<i32>() > 0
        };
        let arm_length = |arm: &Arm| {
            let upper = line(rest, [arm.upper, arm.lower]).length();
            upper + arm.hand.map_or(upper, |hand| line(rest, [arm.lower, hand]).length())
        };
        let has_long_arms = arm_length(&self.arms[0]) > self.leg_length(rest) * LONG_ARMS;
        if self.is_on_all_fours(rest) && (has_long_arms || self.is_symmetric(rest)) {
            return !mostly(&|pose| self.standing_direction(pose).is_some());
        }
        has_long_arms && mostly(&|pose| self.is_on_all_fours(pose))
    }

    /// Whether the back is level and the arms reach down to the floor.
    fn is_on_all_fours(&self, pose: &[DAffine3]) -> bool {
        let [shoulders, hands] = [|arm: &Arm| arm.upper, |arm: &Arm| arm.hand.unwrap_or(arm.lower)]
            .map(|joint| middle(pose, self.arms.each_ref().map(joint)));
        let up = (self.ankles_to_thighs(pose) + shoulders - hands).normalize_or_zero();
        let back_is_level =
            (FRAC_PI_4..3.0 * FRAC_PI_4).contains(&vector_angle(self.torso(pose), up));
        let has_hands = self.arms.iter().all(|arm| arm.hand.is_some());
        let are_down =
            (hands - self.ankles(pose)).dot(up) < self.leg_length(pose) * MAX_GROUNDED_HAND_HEIGHT;
        back_is_level
            && vector_angle(shoulders - hands, self.ankles_to_thighs(pose)) < 1.5 * FRAC_PI_4
            && (are_down || !has_hands)
    }
}
