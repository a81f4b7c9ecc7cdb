//! Finding the feet of any figure.

use glam::{DAffine3, DVec3};

use super::{Humanoid, Leg, MAX_FEET, Name};
use crate::asset::armature::Tree;
use crate::support::math::Invert;
use crate::{Armature, Axis};

/// As fractions of the hips' height: how low a foot is at rest, and how near two bones of one foot.
const NEAR_THE_FLOOR: f64 = 0.2;
const SAME_FOOT: f64 = 0.1;

/// In leg lengths, how far the ball of a person's foot is ahead of the ankle, and below it.
const BALL_AHEAD: f64 = 0.15;
const BALL_BELOW: f64 = 0.06;

#[derive(Clone, Copy)]
pub(in crate::asset) struct Foot {
    pub bone: usize,
    pub toes: Option<Point>,
}

/// A point that is fixed in a bone's space.
#[derive(Clone, Copy)]
pub(in crate::asset) struct Point {
    bone: usize,
    offset: DVec3,
}

impl Foot {
    /// The points at which the foot can bear weight.
    pub fn points(self) -> impl Iterator<Item = Point> {
        [Point::of(self.bone)].into_iter().chain(self.toes)
    }

    /// The toes, or the foot's own origin if it has none.
    pub fn front(self) -> Point {
        self.toes.unwrap_or(Point::of(self.bone))
    }
}

impl Point {
    pub fn of(bone: usize) -> Self {
        Self { bone, offset: DVec3::ZERO }
    }

    /// The point of `bone` that is at `place` in a pose, unless the bone is scaled to nothing.
    pub fn at(bone: usize, place: DVec3, pose: &[DAffine3]) -> Option<Self> {
        let offset = pose[bone].inverse_or_nan().transform_point3(place);
        offset.is_finite().then_some(Self { bone, offset })
    }

    pub fn parts(self) -> (usize, DVec3) {
        (self.bone, self.offset)
    }

    pub fn in_pose(self, pose: &[DAffine3]) -> DVec3 {
        pose[self.bone].transform_point3(self.offset)
    }
}

pub(super) fn find(
    armature: &Armature,
    humanoid: Option<&Humanoid>,
    rest: &[DAffine3],
    hips: usize,
    up: Axis,
) -> Vec<Foot> {
    let legs = humanoid.map_or(&[][..], |it| &it.legs);
    let with_toes = |bone| {
        let leg = legs.iter().find(|leg| leg.foot == bone);
        Foot { bone, toes: humanoid.zip(leg).and_then(|(humanoid, leg)| toes(humanoid, leg, rest)) }
    };
    let named = armature.landmarks.feet.iter().filter_map(|name| armature.bone_index(name).ok());
    let mut bones = Vec::from_iter(named);
    if bones.is_empty() {
        bones = legs.iter().map(|leg| leg.foot).collect();
    }
    if bones.is_empty() {
        bones = lowest_bones(armature, rest, hips, up);
    }
    bones.into_iter().map(with_toes).collect()
}

/// A runner stands on the ball of the foot, whether or not the rig has a bone there.
fn toes(humanoid: &Humanoid, leg: &Leg, rest: &[DAffine3]) -> Option<Point> {
    leg.toes.map(Point::of).or_else(|| {
        let up = humanoid.standing_direction(rest)?;
        let forward = humanoid.leftwards(rest).cross(up).try_normalize()?;
        let ball_of_foot = (forward * BALL_AHEAD - up * BALL_BELOW) * humanoid.leg_length(rest);
        let offset = rest[leg.foot].matrix3.inverse_or_nan() * ball_of_foot;
        offset.is_finite().then_some(Point { bone: leg.foot, offset })
    })
}

/// Animals' rigs have no names in common, but all of them stand on the floor.
fn lowest_bones(armature: &Armature, rest: &[DAffine3], hips: usize, up: Axis) -> Vec<usize> {
    let height = |bone: usize| rest[bone].translation.dot(up.vector());
    let tree = Tree::of(armature);
    let mut candidates = animated_limb_bones(armature, &tree, hips);
    candidates.sort_by(|&a, &b| height(a).total_cmp(&height(b)));
    let Some(floor) = candidates.first().map(|&bone| height(bone)) else { return Vec::new() };
    let hips_height = height(hips) - floor;

    let mut feet: Vec<usize> = Vec::new();
    for bone in candidates {
        if height(bone) - floor >= hips_height * NEAR_THE_FLOOR || feet.len() == MAX_FEET {
            break;
        }
        let is_part_of = |&foot: &usize| {
            let apart = rest[foot].translation.distance(rest[bone].translation);
            let limb =
                tree.common_ancestor(foot, bone).filter(|&fork| !tree.subtree_contains(fork, hips));
            let forks_low = limb.is_some_and(|fork| height(fork) - floor < hips_height / 2.0);
            apart < hips_height * SAME_FOOT || forks_low
        };
        if !feet.iter().any(is_part_of) {
            feet.push(bone);
        }
    }
    feet.sort_unstable();
    feet
}

/// The joints that clips move by themselves, and not only with the whole body.
fn animated_limb_bones(armature: &Armature, tree: &Tree<'_>, hips: usize) -> Vec<usize> {
    let count = armature.bones.len();
    let mut is_joint = vec![armature.skins.is_empty(); count];
    for &(bone, _) in armature.skins.iter().flat_map(|skin| &skin.joints) {
        is_joint[bone] = true;
    }
    let mut moves = vec![false; count];
    for (&bone, track) in armature.clips.iter().flat_map(|clip| &clip.tracks) {
        moves[bone] |= track.moves() && !tree.subtree_contains(bone, hips);
    }
    for bone in tree.all() {
        moves[bone] |= armature.bones[bone].parent.is_some_and(|parent| moves[parent]);
    }
    let is_no_leg = |bone: usize| Name::read(&armature.bones[bone].name).has(&["tail", "pole"]);
    tree.all().filter(|&bone| is_joint[bone] && moves[bone] && !is_no_leg(bone)).collect()
}
