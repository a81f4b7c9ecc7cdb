//! Recognising a humanoid.
//!
//! Names alone mislead: `Leg` is a shin in one rig and a thigh in another, and `Shoulder` a collar
//! bone or an upper arm. So each limb is found from its middle bone, and the torso from where the
//! limbs meet.

use std::f64::consts::FRAC_PI_4;

use glam::{DAffine3, DVec3};

use super::name::{Flank, Name};
use super::stands;
use crate::Armature;
use crate::armature::hierarchy::Tree;
use crate::math::spread;

pub(super) const HIPS: &[&str] = &["hips", "hip", "pelvis"];
const COLLAR: &[&str] = &["clavicle", "collar", "collarbone", "shoulder"];
const UPPER_ARM: &[&str] = &["upperarm", "uparm", "arm", "shldr", "humerus", "bicep", "bicept"];
const FOREARM: &[&str] = &["forearm", "lowerarm", "lowarm", "armlower", "elbow", "ulna", "radius"];
const THIGH: &[&str] = &["upleg", "upperleg", "legupper", "thigh", "femur"];
const SHIN: &[&str] = &["shin", "calf", "knee", "lowerleg", "lowleg", "leglower", "tibia"];
const FOOT: &[&str] = &["foot", "ankle"];
const TOES: &[&str] = &["toe", "toes", "toebase", "ball"];
const FINGERS: [&[&str]; 5] =
    [&["thumb"], &["index"], &["middle", "mid"], &["ring"], &["little", "pinky", "pinkie"]];

/// How far above a bone its limb's next part may be, with segments and twist bones between.
const LONGEST_GAP: usize = 4;

/// Bones by their part in a human body. Each pair is left, then right, as they are seen.
pub(in crate::armature) struct Humanoid {
    /// From the hips to the bone that carries the arms.
    pub spine: Vec<usize>,
    /// From that bone to the head, if there is one.
    pub neck: Vec<usize>,
    pub arms: [Arm; 2],
    pub legs: [Leg; 2],
}

pub(in crate::armature) struct Arm {
    pub collar: Option<usize>,
    pub upper: usize,
    pub lower: usize,
    pub hand: Option<usize>,
    /// From the thumb to the little finger, each with up to three bones.
    pub fingers: [Vec<usize>; 5],
}

pub(in crate::armature) struct Leg {
    pub upper: usize,
    pub lower: usize,
    /// It need not be below the shin: rigs that were made for IK hang it from their root.
    pub foot: usize,
    pub toes: Option<usize>,
}

impl Arm {
    pub fn has_fingers(&self) -> bool {
        self.fingers.iter().filter(|finger| !finger.is_empty()).count() >= 3
    }
}

impl Humanoid {
    pub fn find(armature: &Armature) -> Option<Self> {
        let bones = armature.bones();
        let by_role = || {
            let roles = bones.iter().map(|bone| Name::read(bone.role.as_deref().unwrap_or("")));
            Search { tree: Tree::of(armature), names: roles.collect() }.humanoid()
        };
        let by_name = || {
            let names = Name::read_unprefixed(bones.iter().map(|bone| bone.name()));
            let found = Search { tree: Tree::of(armature), names }.humanoid();
            found.filter(|it| !it.is_on_all_fours(&armature.rest_pose()))
        };
        let mut humanoid = by_role().or_else(by_name)?;
        if humanoid.is_mirrored(&armature.rest_pose()) {
            humanoid.arms.reverse();
            humanoid.legs.reverse();
        }
        Some(humanoid)
    }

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

    /// The upper and lower bone of each arm and leg.
    pub fn limb_bones(&self) -> impl Iterator<Item = usize> {
        let arms = self.arms.iter().flat_map(|arm| [arm.upper, arm.lower]);
        arms.chain(self.legs.iter().flat_map(|leg| [leg.upper, leg.lower]))
    }

    /// The bones that give a pose its shape.
    pub fn main_bones(&self) -> Vec<usize> {
        let arms = self.arms.iter().flat_map(|arm| [Some(arm.upper), Some(arm.lower), arm.hand]);
        let legs = self.legs.iter().flat_map(|leg| [leg.upper, leg.lower, leg.foot]);
        let torso = [self.hips(), self.chest()].into_iter().chain(self.neck.last().copied());
        torso.chain(arms.flatten()).chain(legs).collect()
    }

    /// From between the thighs to between the shoulders.
    pub fn torso(&self, pose: &[DAffine3]) -> DVec3 {
        middle(pose, self.arms.each_ref().map(|arm| arm.upper)) - self.crotch(pose)
    }

    /// From between the ankles to between the thighs.
    pub fn stilts(&self, pose: &[DAffine3]) -> DVec3 {
        self.crotch(pose) - self.ankles(pose)
    }

    /// From the right thigh to the left.
    pub fn leftwards(&self, pose: &[DAffine3]) -> DVec3 {
        pose[self.legs[0].upper].translation - pose[self.legs[1].upper].translation
    }

    pub fn crotch(&self, pose: &[DAffine3]) -> DVec3 {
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

    /// Whether the limbs that are named left are on its right. Toes show which way it faces.
    fn is_mirrored(&self, rest: &[DAffine3]) -> bool {
        let by_toes = |leg: &Leg| {
            let forward = self.leftwards(rest).cross(stands(self, rest)?).try_normalize()?;
            let foot =
                (rest[leg.toes?].translation - rest[leg.foot].translation).try_normalize()?;
            (foot.dot(forward).abs() > 0.5).then(|| foot.dot(forward) < 0.0)
        };
        match self.legs.each_ref().map(by_toes) {
            [Some(left), Some(right)] if left == right => left,
            _ => rest[self.hips()].matrix3.determinant() < 0.0,
        }
    }

    /// Animals' bones have the same names. Their backs are level, and their arms reach down.
    fn is_on_all_fours(&self, rest: &[DAffine3]) -> bool {
        let [shoulders, elbows] = [|arm: &Arm| arm.upper, |arm: &Arm| arm.lower]
            .map(|joint| middle(rest, self.arms.each_ref().map(joint)));
        let stilts = self.stilts(rest);
        let back_is_level =
            (FRAC_PI_4..3.0 * FRAC_PI_4).contains(&spread(self.torso(rest), stilts));
        back_is_level && spread(shoulders - elbows, stilts) < 1.5 * FRAC_PI_4
    }
}

fn middle(pose: &[DAffine3], [a, b]: [usize; 2]) -> DVec3 {
    pose[a].translation.midpoint(pose[b].translation)
}

struct Search<'a> {
    tree: Tree<'a>,
    names: Vec<Name>,
}

impl Search<'_> {
    fn humanoid(&self) -> Option<Humanoid> {
        let tree = &self.tree;
        let arms = [self.arm(Flank::Left)?, self.arm(Flank::Right)?];
        let legs = [self.leg(Flank::Left)?, self.leg(Flank::Right)?];
        let chest = tree.fork(arms[0].upper, arms[1].upper)?;
        let fork = tree.fork(chest, tree.fork(legs[0].upper, legs[1].upper)?)?;
        // 3ds Max hangs the thighs from the first bone of the spine.
        let mut near_fork = [fork].into_iter().chain(tree.above(fork).take(1));
        let hips = near_fork.find(|&bone| self.names[bone].has(HIPS)).unwrap_or(fork);

        let limbs = [arms[0].upper, arms[1].upper, legs[0].upper, legs[1].upper];
        let is_in_another = |a| limbs.iter().filter(|&&b| tree.holds(b, a)).count() > 1;
        let foot_holds_a_limb = |leg: &Leg| limbs.iter().any(|&limb| tree.holds(leg.foot, limb));
        if limbs.into_iter().any(is_in_another) || legs.iter().any(foot_holds_a_limb) {
            return None;
        }
        let neck = self.head(chest).map_or(Vec::new(), |head| tree.path(chest, head));
        Some(Humanoid { spine: tree.path(hips, chest), neck, arms, legs })
    }

    fn head(&self, chest: usize) -> Option<usize> {
        let is = |bone: usize, terms| self.is(bone, None, terms);
        let named = self.tree.below(chest).find(|&bone| is(bone, &["head"]));
        // Rigify numbers its spine all the way up.
        named.or_else(|| self.tree.below(chest).filter(|&bone| is(bone, &["spine"])).last())
    }

    fn arm(&self, flank: Flank) -> Option<Arm> {
        let flank = Some(flank);
        let (upper, lower) = self.tree.all().find_map(|lower| {
            if !self.is(lower, flank, FOREARM) {
                return None;
            }
            let upper = self.highest_above(lower, flank, UPPER_ARM);
            Some((upper.or_else(|| self.nearest_above(lower, flank, &["shoulder"]))?, lower))
        })?;
        let hand = [&["hand"], &["wrist"], &["fist"], &["palm"]]
            .into_iter()
            .find_map(|terms| self.first_below(lower, flank, terms));
        let finger = |terms| hand.map_or(Vec::new(), |hand| self.finger(hand, terms));
        let collar = self.highest_above(upper, flank, COLLAR);
        Some(Arm { collar, upper, lower, hand, fingers: FINGERS.map(finger) })
    }

    fn finger(&self, hand: usize, terms: &[&str]) -> Vec<usize> {
        let in_palm = |name: &Name| !name.has(&["thumb"]) && name.has(&["metacarpal", "carpal"]);
        let mut bones: Vec<usize> = Vec::new();
        for bone in self.tree.below(hand) {
            let name = &self.names[bone];
            let continues = bones.last().is_none_or(|&last| self.tree.holds(last, bone));
            if bones.len() < 3
                && continues
                && name.has(terms)
                && !name.is_helper()
                && !in_palm(name)
            {
                bones.push(bone);
            }
        }
        bones
    }

    fn leg(&self, flank: Flank) -> Option<Leg> {
        let flank = Some(flank);
        let (upper, lower) = self.tree.all().find_map(|lower| {
            let upper = if self.is(lower, flank, SHIN) {
                let thigh = self.highest_above(lower, flank, THIGH);
                thigh.or_else(|| self.nearest_above(lower, flank, &["leg", "hip"]))
            } else if self.is(lower, flank, &["leg"]) && !self.is(lower, flank, THIGH) {
                self.highest_above(lower, flank, THIGH)
            } else {
                None
            };
            Some((upper?, lower))
        })?;
        let detached = || self.tree.all().find(|&bone| self.is(bone, flank, FOOT));
        let foot = self.first_below(lower, flank, FOOT).or_else(detached)?;
        let below_ankle = || {
            self.first_below(foot, flank, &["foot"]).filter(|_| self.is(foot, flank, &["ankle"]))
        };
        let toes = self.first_below(foot, flank, TOES).or_else(below_ankle);
        Some(Leg { upper, lower, foot, toes })
    }

    fn is(&self, bone: usize, flank: Option<Flank>, terms: &[&str]) -> bool {
        let name = &self.names[bone];
        name.flank == flank && name.has(terms) && !name.is_helper()
    }

    fn first_below(&self, top: usize, flank: Option<Flank>, terms: &[&str]) -> Option<usize> {
        self.tree.below(top).find(|&bone| self.is(bone, flank, terms))
    }

    fn nearest_above(&self, bone: usize, flank: Option<Flank>, terms: &[&str]) -> Option<usize> {
        self.tree.above(bone).take(LONGEST_GAP).find(|&it| self.is(it, flank, terms))
    }

    /// The first segment of a part that comes in several.
    fn highest_above(&self, bone: usize, flank: Option<Flank>, terms: &[&str]) -> Option<usize> {
        self.tree.above(bone).take(LONGEST_GAP).filter(|&it| self.is(it, flank, terms)).last()
    }
}
