//! Finding a humanoid's parts among a rig's names.
//!
//! Names alone mislead: `Leg` is a shin in one rig and a thigh in another, and `Shoulder` a collar
//! bone or an upper arm. So each limb is found from its middle bone, and the torso from where the
//! limbs meet.

use glam::DAffine3;

use super::humanoid::{Arm, Humanoid, Leg};
use super::name::{Name, Side};
use super::poses::middle;
use crate::Armature;
use crate::asset::armature::Tree;

pub(super) const HIPS: &[&str] = &["hips", "hip", "pelvis"];
pub(in crate::asset) const DEFORMING: &[&str] = &["def"];
const COLLAR: &[&str] = &["clavicle", "collar", "collarbone", "shoulder"];
const UPPER_ARM: &[&str] =
    &["upperarm", "uparm", "armupper", "arm", "shldr", "humerus", "bicep", "bicept"];
const FOREARM: &[&str] =
    &["forearm", "lowerarm", "lowarm", "loarm", "armlower", "elbow", "ulna", "radius"];
const THIGH: &[&str] = &["upleg", "upperleg", "legupper", "thigh", "femur"];
const SHIN: &[&str] = &["shin", "calf", "knee", "lowerleg", "lowleg", "loleg", "leglower", "tibia"];
const FOOT: &[&str] = &["foot", "ankle"];
const TOES: &[&str] = &["toe", "toes", "toebase", "ball"];
const FINGERS: [&[&str]; 5] =
    [&["thumb"], &["index"], &["middle", "mid"], &["ring"], &["little", "pinky", "pinkie"]];

/// How far above a bone its limb's next part may be, with segments and twist bones between.
const MAX_BONES_BETWEEN_PARTS: usize = 4;

impl Humanoid {
    pub fn find(armature: &Armature, rest: &[DAffine3]) -> Option<Self> {
        let bones = armature.bones();
        let by_role = || {
            let roles = bones.iter().map(|bone| Name::read(bone.role.as_deref().unwrap_or("")));
            search(armature, roles.collect(), rest)
        };
        let by_name = || {
            let names = Name::read_unprefixed(bones.iter().map(|bone| bone.name()));
            search(armature, names, rest).filter(|it| !it.is_an_animal(armature, rest))
        };
        let has_roles = bones.iter().any(|bone| bone.role.is_some());
        let mut humanoid = has_roles.then(by_role).flatten().or_else(by_name)?;
        if humanoid.is_mirrored(armature, rest) {
            humanoid.arms.reverse();
            humanoid.legs.reverse();
            humanoid.face.swap(1, 2);
        }
        Some(humanoid)
    }
}

/// `names` and `rest` are by bone.
fn search(armature: &Armature, mut names: Vec<Name>, rest: &[DAffine3]) -> Option<Humanoid> {
    // Where a rig marks the bones that deform it, the others are controls with the same names.
    let is_rigify = armature.marks_deforming_bones();
    if is_rigify && names.iter().any(|name| name.has(DEFORMING)) {
        names.iter_mut().filter(|name| !name.has(DEFORMING)).for_each(|it| *it = Name::default());
    }
    let mut is_joint = vec![false; names.len()];
    let keyed = armature.clips.iter().flat_map(|clip| clip.tracks.keys().copied());
    armature.joints().chain(keyed).for_each(|bone| is_joint[bone] = true);
    let mut joints_first = armature.parents_first.clone();
    joints_first.sort_by_key(|&bone| !is_joint[bone]);
    Search { tree: Tree::of(armature), names, rest, is_joint, joints_first, is_rigify }.humanoid()
}

impl Armature {
    /// Whether its legs have names such as Rigify's `DEF-shin.L`.
    pub(in crate::asset) fn marks_deforming_bones(&self) -> bool {
        let mut names = self.bones.iter().map(|bone| Name::read(&bone.name));
        names.any(|name| name.has(DEFORMING) && name.has(SHIN))
    }
}

struct Search<'a> {
    tree: Tree<'a>,
    names: Vec<Name>,
    rest: &'a [DAffine3],
    /// Whether a skin or a clip uses each bone. The node of a rigid mesh may be named like a limb.
    is_joint: Vec<bool>,
    joints_first: Vec<usize>,
    /// In a Rigify rig, the collar bones and fingers may be anywhere in the hierarchy.
    is_rigify: bool,
}

impl Search<'_> {
    fn humanoid(&self) -> Option<Humanoid> {
        let tree = &self.tree;
        let arms = [self.arm(Side::Left)?, self.arm(Side::Right)?];
        let legs = [self.leg(Side::Left)?, self.leg(Side::Right)?];
        let limbs = [arms[0].upper, arms[1].upper, legs[0].upper, legs[1].upper];
        let is_in_another = |a| limbs.iter().filter(|&&b| tree.subtree_contains(b, a)).count() > 1;
        let foot_holds_a_limb =
            |leg: &Leg| limbs.iter().any(|&limb| tree.subtree_contains(leg.foot, limb));
        if limbs.into_iter().any(is_in_another) || legs.iter().any(foot_holds_a_limb) {
            return None;
        }
        let (shoulders, thighs) = ([limbs[0], limbs[1]], [limbs[2], limbs[3]]);
        let spine = self.loose_spine(shoulders).or_else(|| self.spine(shoulders, thighs))?;
        let (hips, chest) = (spine[0], spine[spine.len() - 1]);
        let pelvis = tree
            .common_ancestor(thighs[0], thighs[1])
            .filter(|&it| tree.subtree_contains(hips, it) && !tree.subtree_contains(it, chest));
        let head = self.head(chest);
        let neck = head.map_or(Vec::new(), |head| tree.path(chest, head));
        let face = [(None, "jaw"), (Some(Side::Left), "eye"), (Some(Side::Right), "eye")]
            .map(|(side, term)| self.plainest_below(head?, side, term));
        Some(Humanoid { spine, neck, pelvis, face, arms, legs })
    }

    /// From where the legs leave the body to where the arms do.
    fn spine(&self, shoulders: [usize; 2], thighs: [usize; 2]) -> Option<Vec<usize>> {
        let tree = &self.tree;
        let chest = tree.common_ancestor(shoulders[0], shoulders[1])?;
        let fork = tree.common_ancestor(chest, tree.common_ancestor(thighs[0], thighs[1])?)?;
        // 3ds Max hangs the thighs from the first bone of the spine.
        let mut near_fork = [fork].into_iter().chain(tree.ancestors(fork).take(1));
        let hips = near_fork.find(|&bone| self.names[bone].has(HIPS)).unwrap_or(fork);
        Some(tree.path(hips, chest))
    }

    /// A spine that does not carry the arms. It is then known by its names, up to the shoulders'
    /// height.
    fn loose_spine(&self, shoulders: [usize; 2]) -> Option<Vec<usize>> {
        let is = |bone: usize, terms| self.is(bone, None, terms);
        let hips = self.tree.all().find(|&bone| is(bone, HIPS) || is(bone, &["spine"]))?;
        let head = self.head(hips).filter(|_| !self.tree.subtree_contains(hips, shoulders[0]))?;
        let mut spine = self.tree.path(hips, head);
        let up = self.rest[head].translation - self.rest[hips].translation;
        let top = middle(self.rest, shoulders).dot(up);
        spine.truncate(spine.iter().rposition(|&it| self.rest[it].translation.dot(up) < top)? + 1);
        Some(spine)
    }

    fn head(&self, chest: usize) -> Option<usize> {
        let named =
            |terms| self.tree.descendants(chest).filter(move |&bone| self.is(bone, None, terms));
        let end_of_neck = || {
            let neck = named(&["neck", "lowerneck", "upperneck"]).last()?;
            let next = self.tree.descendants(neck).next();
            let is_head = |name: &Name| {
                name.side.is_none() && !name.is_helper() && !name.has(&["jaw", "mouth"])
            };
            next.filter(|&it| is_head(&self.names[it])).or(Some(neck))
        };
        // Rigify numbers its spine all the way up.
        (named(&["head", "skull"]).next()).or_else(end_of_neck).or_else(|| named(&["spine"]).last())
    }

    /// Of the bones with `term` in their names, the one with the fewest words, and the last of any
    /// that tie.
    fn plainest_below(&self, top: usize, side: Option<Side>, term: &str) -> Option<usize> {
        let is_near_it =
            |bone: usize| self.names[bone].has(&["upper", "lid", "brow", "lash", "corner"]);
        let named = self
            .tree
            .descendants(top)
            .filter(|&bone| self.is(bone, side, &[term]) && !is_near_it(bone));
        named.max_by_key(|&bone| std::cmp::Reverse(self.names[bone].words.len()))
    }

    fn arm(&self, side: Side) -> Option<Arm> {
        let side = Some(side);
        let (upper, lower) = self.joints_first.iter().find_map(|&lower| {
            if !self.is(lower, side, FOREARM) {
                return None;
            }
            let upper = self.highest_above(lower, side, UPPER_ARM);
            Some((upper.or_else(|| self.nearest_above(lower, side, &["shoulder"]))?, lower))
        })?;
        let hand = [&["hand"], &["wrist"], &["fist"], &["palm"]]
            .into_iter()
            .find_map(|terms| self.first_below(lower, side, terms));
        let loose = |terms| {
            self.tree.all().find(|&it| {
                self.is_joint[it]
                    && self.is(it, side, terms)
                    && !self.tree.subtree_contains(upper, it)
            })
        };
        let hand =
            hand.or_else(|| loose(&["hand"]).filter(|&it| !self.tree.subtree_contains(it, upper)));
        let collar = self.highest_above(upper, side, COLLAR).or_else(|| {
            loose(COLLAR).filter(|&it| self.is_rigify && !self.tree.subtree_contains(it, upper))
        });
        let fingers = hand.map(|hand| self.fingers(hand)).unwrap_or_default();
        Some(Arm { collar, upper, lower, hand, fingers })
    }

    fn fingers(&self, hand: usize) -> [Vec<usize>; 5] {
        let mut fingers = FINGERS.map(|terms| self.finger(hand, |name| name.has(terms)));
        if fingers[1..].iter().all(Vec::is_empty) {
            // Biped's `Finger12` is the third bone of its finger 1. The lowest number is the
            // thumb's.
            let number = |name: &Name| {
                let mut after = name.words.iter().skip_while(|word| *word != "finger");
                after.nth(1)?.chars().next()?.to_digit(10)
            };
            let first =
                self.tree.descendants(hand).filter_map(|bone| number(&self.names[bone])).min();
            let unnamed = fingers.iter_mut().skip_while(|thumb| !thumb.is_empty());
            for (finger, own) in unnamed.zip(first.into_iter().flat_map(|first| first..)) {
                *finger = self.finger(hand, |name| number(name) == Some(own));
            }
        }
        fingers
    }

    fn finger(&self, hand: usize, is_in_it: impl Fn(&Name) -> bool) -> Vec<usize> {
        let in_palm =
            |name: &Name| !name.has(&["thumb"]) && name.has(&["metacarpal", "carpal", "inhand"]);
        let mut bones: Vec<usize> = Vec::new();
        let is_loose = |&bone: &usize| {
            let name = &self.names[bone];
            self.is_rigify
                && name.side == self.names[hand].side
                && !self.tree.subtree_contains(hand, bone)
                && !name.has(TOES)
        };
        for bone in self.tree.descendants(hand).chain(self.tree.all().filter(is_loose)) {
            let name = &self.names[bone];
            // Some exporters make two bones of each, and the second is the one that turns.
            bones.pop_if(|last| {
                self.names[*last] == *name && self.tree.subtree_contains(*last, bone)
            });
            let continues = bones.last().is_none_or(|&last| self.tree.subtree_contains(last, bone));
            if bones.len() < 3 && continues && is_in_it(name) && !name.is_helper() && !in_palm(name)
            {
                bones.push(bone);
            }
        }
        bones
    }

    fn leg(&self, side: Side) -> Option<Leg> {
        let side = Some(side);
        let (upper, lower) = self.joints_first.iter().find_map(|&lower| {
            let upper = if self.is(lower, side, SHIN) {
                let thigh = self.highest_above(lower, side, THIGH);
                thigh.or_else(|| self.nearest_above(lower, side, &["leg", "hip"]))
            } else if self.is(lower, side, &["leg"]) && !self.is(lower, side, THIGH) {
                self.highest_above(lower, side, THIGH)
            } else {
                None
            };
            Some((upper?, lower))
        })?;
        let detached = || self.joints_first.iter().copied().find(|&bone| self.is(bone, side, FOOT));
        let foot = self.first_below(lower, side, FOOT).or_else(detached)?;
        let below_ankle =
            || self.first_below(foot, side, &["foot"]).filter(|_| self.is(foot, side, &["ankle"]));
        let toes = self.first_below(foot, side, TOES).or_else(below_ankle);
        Some(Leg { upper, lower, foot, toes })
    }

    fn is(&self, bone: usize, side: Option<Side>, terms: &[&str]) -> bool {
        self.names[bone].is_part(side, terms)
    }

    fn first_below(&self, top: usize, side: Option<Side>, terms: &[&str]) -> Option<usize> {
        self.tree.descendants(top).find(|&bone| self.is(bone, side, terms))
    }

    fn nearest_above(&self, bone: usize, side: Option<Side>, terms: &[&str]) -> Option<usize> {
        self.tree.ancestors(bone).take(MAX_BONES_BETWEEN_PARTS).find(|&it| self.is(it, side, terms))
    }

    /// The first segment of a part that comes in several.
    fn highest_above(&self, bone: usize, side: Option<Side>, terms: &[&str]) -> Option<usize> {
        let highest = self
            .tree
            .ancestors(bone)
            .take(MAX_BONES_BETWEEN_PARTS)
            .filter(|&it| self.is(it, side, terms))
            .last()?;
        // Some exporters make two bones of each, and the second is the one that turns.
        self.tree.ancestors(bone).find(|&it| self.names[it] == self.names[highest])
    }
}
