//! Recognising a body on four legs.
//!
//! Animals' rigs share few names, but nearly all say left and right. The legs are the longest
//! branches that do, and a pose shows whether it stands on them.

use std::f64::consts::FRAC_PI_4;

use glam::{DAffine3, DVec3};

use super::name::{Name, Side};
use super::poses::{length, line, middle, sample_poses};
use crate::Armature;
use crate::asset::armature::Tree;
use crate::support::math::vector_angle;

/// Words of bones that have a side and are no part of a leg.
const NOT_LEG_WORDS: &[&str] = &[
    "ik", "fk", "ctrl", "control", "pole", "target", "mch", "org", "wing", "ear", "rein", "reins",
    "tusk", "tail", "nub",
];

/// A leg that bears weight reaches down by at least this fraction of its length.
const MIN_DOWNWARD_REACH: f64 = 0.4;

pub(in crate::asset) struct Quadruped {
    /// From the bone that carries all the legs to the one that carries the front legs.
    pub spine: Vec<usize>,
    /// From that bone to the head, if there is one.
    pub neck: Vec<usize>,
    pub tail: Vec<usize>,
    /// Front left, front right, back left and back right, each from the body to its tip.
    pub legs: [Vec<usize>; 4],
}

impl Quadruped {
    pub fn find(armature: &Armature, rest: &[DAffine3]) -> Option<Self> {
        let tree = Tree::of(armature);
        let names = Name::read_unprefixed(armature.bones.iter().map(|bone| bone.name()));
        let is = |bone: usize, term| names[bone].is_part(None, &[term]);
        let [mut left, mut right] = longest_limbs(armature, &names, rest)?;
        let roots = left.iter().chain(&right).map(|leg| Some(leg[0]));
        let hips = roots.reduce(|a, b| tree.common_ancestor(a?, b?))??;

        let head = tree.descendants(hips).find(|&bone| is(bone, "head"));
        // The front legs leave the spine nearer to the head, or else further from the hips.
        let depth = |bone: usize| tree.ancestors(bone).count();
        let forwardness = |leg: &Vec<usize>| {
            (head.and_then(|head| tree.common_ancestor(leg[0], head)).map(depth), depth(leg[0]))
        };
        for side in [&mut left, &mut right] {
            side.sort_by_key(|leg| std::cmp::Reverse(forwardness(leg)));
        }
        let ([front_left, back_left], [front_right, back_right]) = (left, right);
        let chest = tree.common_ancestor(front_left[0], front_right[0])?;
        let mut tail = tree.descendants(hips).filter(|&bone| is(bone, "tail"));
        let tail = tail.next().map(|first| {
            tree.path(
                first,
                tail.filter(|&it| tree.subtree_contains(first, it)).last().unwrap_or(first),
            )
        });
        let quadruped = Self {
            spine: tree.path(hips, chest),
            neck: head.map_or(Vec::new(), |head| tree.path(chest, head)),
            tail: tail.unwrap_or_default(),
            legs: [front_left, front_right, back_left, back_right],
        };
        quadruped.up(armature, rest).map(|_| quadruped)
    }

    /// The direction from its feet to its back when it stands, at rest or in its clips.
    pub fn up(&self, armature: &Armature, rest: &[DAffine3]) -> Option<DVec3> {
        let in_clips = sample_poses(armature).filter_map(|pose| self.standing_direction(&pose));
        self.standing_direction(rest).or_else(|| in_clips.sum::<DVec3>().try_normalize())
    }

    /// The direction from its feet to its back, if it is on all fours in a pose.
    pub fn standing_direction(&self, pose: &[DAffine3]) -> Option<DVec3> {
        let tips_to_tops = self.legs.each_ref().map(|leg| line(pose, [leg[leg.len() - 1], leg[0]]));
        let up = tips_to_tops.iter().sum::<DVec3>().try_normalize()?;
        let bears_weight = |(leg, tip_to_top): (&Vec<usize>, &DVec3)| {
            tip_to_top.dot(up) > length(leg, pose) * MIN_DOWNWARD_REACH
        };
        let is_level =
            (FRAC_PI_4..3.0 * FRAC_PI_4).contains(&vector_angle(self.forwards(pose), up));
        (is_level && self.legs.iter().zip(&tips_to_tops).all(bears_weight)).then_some(up)
    }

    /// From between the back legs to between the front legs.
    pub fn forwards(&self, pose: &[DAffine3]) -> DVec3 {
        let [a, b, c, d] = self.legs.each_ref().map(|leg| leg[0]);
        middle(pose, [a, b]) - middle(pose, [c, d])
    }

    pub fn tips(&self) -> [usize; 4] {
        self.legs.each_ref().map(|leg| leg[leg.len() - 1])
    }
}

/// For the left and the right, the two longest chains that start on that side of the body.
fn longest_limbs(
    armature: &Armature,
    names: &[Name],
    rest: &[DAffine3],
) -> Option<[[Vec<usize>; 2]; 2]> {
    let count = names.len();
    let (mut reach, mut next) = (vec![0.0; count], vec![None; count]);
    let mut roots = Vec::new();
    for &bone in
        armature.parents_first.iter().rev().filter(|&&bone| !names[bone].has(NOT_LEG_WORDS))
    {
        let Some(parent) = armature.bones[bone].parent else { continue };
        let through = reach[bone] + line(rest, [parent, bone]).length();
        if through > reach[parent] {
            reach[parent] = through;
            next[parent] = Some(bone);
        }
        if names[bone].side.is_some() && names[parent].side.is_none() {
            roots.push(bone);
        }
    }
    roots.sort_by(|&a, &b| reach[b].total_cmp(&reach[a]));
    let limbs_on = |side| {
        let roots = roots.iter().filter(|&&bone| names[bone].side == Some(side));
        let mut limbs =
            roots.map(|&root| Vec::from_iter(std::iter::successors(Some(root), |&it| next[it])));
        Some([limbs.next()?, limbs.next()?]).filter(|limbs| limbs.iter().all(|it| it.len() >= 3))
    };
    Some([limbs_on(Side::Left)?, limbs_on(Side::Right)?])
}
