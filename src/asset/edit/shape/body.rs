//! Which part of a body each bone is, and which bone carries it.

use glam::{DAffine3, DVec3};

use crate::asset::analysis::ClipAnalysis;
use crate::asset::anatomy::{
    Anatomy, DEFORMING, Humanoid, Name, Point, Quadruped, floor_axis, line,
};
use crate::asset::armature::Tree;
use crate::asset::work::Cost;
use crate::character::parents_first;
use crate::support::math::Invert;
use crate::{Axis, Bone, Result};

/// In leg lengths. A deforming bone that is this near to a body part moves with it.
const IN_THE_BODY: f64 = 0.3;
/// In leg lengths. A bone that is this near to the origin is a root, and no part of a foot.
const AT_THE_ORIGIN: f64 = 0.03;

/// A bone at the top of an animal's leg belongs to the trunk, unless the cosine of its angle to
/// the leg is at least this.
const MIN_ALONG_LEG: f64 = 0.5;

/// How many times longer a person's leg is than the foot, from heel to ball.
const LEG_PER_FOOT: f64 = 6.5;

const MEASURED_DISTANCE: Cost = Cost(10);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Region {
    Trunk,
    Neck,
    Head,
    Arm,
    /// With its index among the legs.
    Leg(usize),
    /// A hand, foot or tail, which only `height` changes.
    Extremity,
}

#[derive(Clone, Copy)]
pub(super) struct Part {
    pub region: Region,
    /// Along the bone, in model space at rest. It is zero if the anatomy does not tell.
    pub direction: DVec3,
}

/// A leg as two segments, however many bones it has.
pub(super) struct Leg {
    pub hip: usize,
    pub knee: usize,
    pub ankle: usize,
    /// The points that the foot rolls over.
    pub heel: Point,
    pub ball: Point,
    /// The way that the knee bends, in the hip bone's space.
    pub pole: DVec3,
}

pub(super) struct Body {
    pub rest: Vec<DAffine3>,
    pub up: Axis,
    pub hips: usize,
    pub leg_length: f64,
    /// The leg length, or more for a cartoon whose large feet need as much room as a taller body's.
    pub step_size: f64,
    /// Along the trunk, in model space at rest.
    pub spine: DVec3,
    /// By bone. Twist bones, fingers and sockets have none, and change with their carrier.
    pub parts: Vec<Option<Part>>,
    /// By bone, the bone that it is fixed to in the body. That is its parent, except where the
    /// authoring tool held the body together with constraints.
    pub carriers: Vec<Option<usize>>,
    pub carriers_first: Vec<usize>,
    pub legs: Vec<Leg>,
}

impl Body {
    pub fn of(analysis: &ClipAnalysis<'_>) -> Result<Self> {
        let ClipAnalysis { armature, anatomy, .. } = analysis;
        let tree = Tree::of(armature);
        let mut body = Self {
            rest: anatomy.rest.clone(),
            up: anatomy.up,
            hips: anatomy.hips,
            leg_length: anatomy.leg_length,
            step_size: anatomy.leg_length,
            spine: DVec3::ZERO,
            parts: vec![None; armature.bones.len()],
            carriers: armature.bones.iter().map(Bone::parent).collect(),
            carriers_first: Vec::new(),
            legs: Vec::new(),
        };
        if let Some(humanoid) = &anatomy.humanoid {
            body.add_humanoid(humanoid, anatomy, &tree);
            body.carry_deforming_bones(&tree, analysis)?;
        } else if let Some(quadruped) = &anatomy.quadruped {
            body.add_quadruped(quadruped, anatomy, &tree);
        } else {
            body.add_other_legs(anatomy, &tree);
        }
        let carried = armature.bones.iter().zip(&body.carriers);
        let carried = carried.map(|(bone, &parent)| Bone { parent, ..bone.clone() });
        body.carriers_first = parents_first(&Vec::from_iter(carried))?;
        Ok(body)
    }

    pub fn has(&self, region: Region) -> bool {
        self.parts.iter().flatten().any(|part| part.region == region)
    }

    /// `bone` and the bones that carry it, nearest first.
    pub fn self_and_carriers(&self, bone: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(bone), |&bone| self.carriers[bone])
    }

    pub fn height(&self, point: DVec3) -> f64 {
        point.dot(self.up.vector())
    }

    /// The part of a vector that is along the floor.
    pub fn level(&self, vector: DVec3) -> DVec3 {
        vector.reject_from_normalized(self.up.vector())
    }

    fn add_humanoid(&mut self, humanoid: &Humanoid, anatomy: &Anatomy, tree: &Tree<'_>) {
        self.hips = humanoid.hips();
        self.spine = humanoid.torso(&self.rest);
        self.add_trunk(&humanoid.spine, &humanoid.neck);
        if let Some(pelvis) = humanoid.pelvis {
            self.add_part(pelvis, Region::Trunk, self.spine);
        }
        for arm in &humanoid.arms {
            let collar = Vec::from_iter(arm.collar.into_iter().chain([arm.upper]));
            self.add_chain(&collar, Region::Trunk, Region::Arm);
            match arm.hand {
                Some(hand) => {
                    self.add_chain(&[arm.upper, arm.lower, hand], Region::Arm, Region::Extremity)
                }
                None => self.add_chain(&[arm.upper, arm.lower], Region::Arm, Region::Arm),
            }
        }
        let is_on_floor = floor_axis(humanoid, &self.rest) == Some(self.up);
        for (index, leg) in humanoid.legs.iter().enumerate() {
            let [hip, knee, ankle] = [leg.upper, leg.lower, leg.foot];
            self.add_chain(&[hip, knee, ankle], Region::Leg(index), Region::Extremity);
            let toes = anatomy.feet.iter().find(|foot| foot.bone == ankle).and_then(|it| it.toes);
            let ball = toes.or(leg.toes.map(Point::of)).unwrap_or(Point::of(ankle));
            let ankle_at = self.rest[ankle].translation;
            self.add_part(ankle, Region::Extremity, ball.in_pose(&self.rest) - ankle_at);

            let below_ankle = self.up.point(self.up.ground(ankle_at), 0.0);
            let heel = Point::at(ankle, below_ankle, &self.rest).filter(|_| is_on_floor);
            let forward = humanoid.leftwards(&self.rest).cross(line(&self.rest, [ankle, hip]));
            let is_mirrored = forward.dot(ball.in_pose(&self.rest) - ankle_at) < 0.0;
            let pole = self.in_space_of(hip, if is_mirrored { -forward } else { forward });
            let heel = heel.unwrap_or(Point::of(ankle));
            let foot_length = ball.in_pose(&self.rest).distance(heel.in_pose(&self.rest));
            self.step_size = self.step_size.max(foot_length * LEG_PER_FOOT);
            self.legs.push(Leg { hip, knee, ankle, heel, ball, pole });
        }
        for [carrier, part] in humanoid.loose_joints(tree) {
            self.carriers[part] = Some(carrier);
        }
    }

    fn add_quadruped(&mut self, quadruped: &Quadruped, anatomy: &Anatomy, tree: &Tree<'_>) {
        self.hips = quadruped.spine[0];
        self.spine = quadruped.forwards(&self.rest);
        self.add_trunk(&quadruped.spine, &quadruped.neck);
        self.add_chain(&quadruped.tail, Region::Extremity, Region::Extremity);
        let loose_feet = anatomy.loose_feet(tree);
        for chain in &quadruped.legs {
            let mut chain = chain.clone();
            let is_its_foot = |&&(foot, nearest): &&(usize, usize)| {
                chain.contains(&nearest) && !tree.subtree_contains(foot, self.hips)
            };
            if let Some(&(foot, nearest)) = loose_feet.iter().find(is_its_foot) {
                self.carriers[foot] = Some(nearest);
                chain.retain(|&bone| tree.subtree_contains(bone, nearest));
                chain.push(foot);
            }
            let along = |bones| line(&self.rest, bones).normalize_or_zero();
            let leg = along([chain[0], chain[chain.len() - 1]]);
            let is_girdle = chain.len() > 3 && along([chain[0], chain[1]]).dot(leg) < MIN_ALONG_LEG;
            let chain = &chain[usize::from(is_girdle)..];
            self.add_chain(chain, Region::Leg(self.legs.len()), Region::Extremity);
            self.legs.extend(self.leg_along(chain));
        }
    }

    /// The legs of a rig whose anatomy is unknown, which named bones may change.
    fn add_other_legs(&mut self, anatomy: &Anatomy, tree: &Tree<'_>) {
        let feet = Vec::from_iter(anatomy.feet.iter().map(|foot| foot.bone));
        let leg_to = |&foot: &usize| {
            let mut chain = tree.path(self.hips, foot);
            chain.retain(|&bone| {
                feet.iter().all(|&other| other == foot || !tree.subtree_contains(bone, other))
            });
            self.leg_along(&chain)
        };
        let legs = Vec::from_iter(feet.iter().filter_map(leg_to));
        if legs.len() >= 2 {
            self.legs = legs;
        }
    }

    /// The knee is the joint that is furthest from the line between the chain's ends.
    fn leg_along(&self, chain: &[usize]) -> Option<Leg> {
        let &[hip, ref between @ .., ankle] = chain else { return None };
        let along = line(&self.rest, [hip, ankle]).try_normalize()?;
        let bend = |joint: usize| line(&self.rest, [hip, joint]).reject_from_normalized(along);
        let further = |&a: &usize, &b: &usize| bend(a).length().total_cmp(&bend(b).length());
        let knee = between.iter().copied().max_by(further)?;
        let (tip, pole) = (Point::of(ankle), self.in_space_of(hip, bend(knee)));
        Some(Leg { hip, knee, ankle, heel: tip, ball: tip, pole })
    }

    /// `neck` starts at a bone of the spine.
    fn add_trunk(&mut self, spine: &[usize], neck: &[usize]) {
        self.add_chain(neck.get(1..).unwrap_or_default(), Region::Neck, Region::Head);
        self.add_chain(spine, Region::Trunk, Region::Trunk);
    }

    /// Each bone points at the next. The last is in the region `end`, and continues the line.
    fn add_chain(&mut self, chain: &[usize], region: Region, end: Region) {
        let mut direction = self.spine;
        for pair in chain.windows(2) {
            direction = line(&self.rest, [pair[0], pair[1]]);
            self.add_part(pair[0], region, direction);
        }
        if let Some(&last) = chain.last() {
            self.add_part(last, end, direction);
        }
    }

    fn add_part(&mut self, bone: usize, region: Region, direction: DVec3) {
        self.parts[bone] = Some(Part { region, direction });
    }

    fn in_space_of(&self, bone: usize, direction: DVec3) -> DVec3 {
        (self.rest[bone].matrix3.inverse_or_nan() * direction).normalize_or_zero()
    }

    /// Fixes each bone that deforms the skin from outside the body's hierarchy, such as Rigify's
    /// breast and pelvis bones, to the nearest part.
    fn carry_deforming_bones(
        &mut self,
        tree: &Tree<'_>,
        analysis: &ClipAnalysis<'_>,
    ) -> Result<()> {
        let armature = analysis.armature;
        let parts = Vec::from_iter(tree.all().filter(|&bone| self.parts[bone].is_some()));
        analysis.spend(parts.len().saturating_mul(armature.bones.len()), MEASURED_DISTANCE)?;
        let mut is_joint = vec![false; armature.bones.len()];
        armature.joints().for_each(|bone| is_joint[bone] = true);
        let marks_deforming = armature.marks_deforming_bones();
        let mut is_carried = vec![false; armature.bones.len()];
        for bone in tree.all() {
            is_carried[bone] = self.parts[bone].is_some()
                || self.carriers[bone].is_some_and(|carrier| is_carried[carrier]);
            if is_carried[bone]
                || !is_joint[bone]
                || parts.iter().any(|&part| tree.subtree_contains(bone, part))
                || self.rest[bone].translation.length() < self.leg_length * AT_THE_ORIGIN
            {
                continue;
            }
            let name = Name::read(&armature.bones[bone].name);
            if name.is_helper() || marks_deforming && !name.has(DEFORMING) {
                continue;
            }
            // Limbs count as twice as far, or a breast bone would follow the arm and not the spine.
            let apart = |part: usize| {
                let region = self.parts[part].map(|it| it.region);
                let is_limb = matches!(region, Some(Region::Arm | Region::Leg(_)));
                line(&self.rest, [part, bone]).length() * if is_limb { 2.0 } else { 1.0 }
            };
            let nearest = parts.iter().copied().min_by(|&a, &b| apart(a).total_cmp(&apart(b)));
            if let Some(part) = nearest.filter(|&it| apart(it) < self.leg_length * IN_THE_BODY) {
                self.carriers[bone] = Some(part);
                is_carried[bone] = true;
            }
        }
        Ok(())
    }
}
