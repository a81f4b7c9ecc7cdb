//! A body's neutral pose: the reference pose that retargeting measures rotations from.
//!
//! Any flaw in that pose becomes an error in every frame, so the rest pose is not trusted. A file
//! of clips often rests in a frame of some other clip, and a BVH file may rest with every bone
//! along one axis.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::{Body, FLAT_FOOT_SLOPE, t_pose};
use crate::asset::anatomy::{Humanoid, OFF_AXIS, Quadruped, SIDEWAYS_OFF_AXIS, line, sample_poses};
use crate::asset::armature::Tree;
use crate::support::math::{
    Basis, Invert, Trs, angle_between, mean_rotation, orientation, roll, snapped, swing,
    vector_angle,
};
use crate::{Armature, Axis};

/// Bones that are turned within this many radians of each other are in one pose.
const SAME_POSE: f64 = 0.05;

/// A foot or a whole body that is more radians than this from level was not meant to be.
const TILTED: f64 = 0.15;

/// In a walk or a stand, a foot is within this many radians of flat for this fraction of the time.
const FLAT: f64 = 0.07;
const FLAT_FRACTION: f64 = 0.25;

/// A pair of legs whose slopes differ by more than this is in mid-step.
const MID_STEP: f64 = 0.15;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Source,
    Target,
}

pub(super) struct NeutralPose {
    /// In model space, standing along the up axis.
    pub pose: Vec<DAffine3>,
    /// Rotates the frame with +X left, +Y up and +Z ahead onto that pose.
    pub frame: DQuat,
    /// Whether it was worked out from the clips, and is no pose that the file has.
    pub is_inferred: bool,
}

impl NeutralPose {
    /// `chosen` is the frame that `Retarget::reference` names, if any.
    pub fn of(body: &Body<'_>, role: Role, chosen: Option<Vec<DAffine3>>) -> Self {
        let anatomy = &body.anatomy;
        match (&anatomy.humanoid, &anatomy.quadruped) {
            (Some(humanoid), _) => match chosen {
                Some(pose) => Self::stood_up(humanoid, pose, anatomy.up),
                None => Self::of_humanoid(body, humanoid, role),
            },
            (_, Some(quadruped)) => Self::of_quadruped(body, quadruped, role, chosen),
            _ => Self {
                pose: chosen.unwrap_or_else(|| anatomy.rest.clone()),
                frame: usual_frame(anatomy.up),
                is_inferred: false,
            },
        }
    }

    fn of_humanoid(body: &Body<'_>, humanoid: &Humanoid, role: Role) -> Self {
        let rest = &body.anatomy.rest;
        let up = body.anatomy.up;
        // A body's bind pose is how it is meant to look, however it hunches. A file of clips may
        // have been bound in any frame.
        let is_modelled = |pose: &[DAffine3]| {
            let is_symmetric = humanoid.is_symmetric(pose);
            let stands = humanoid.standing_direction(pose).is_some();
            match role {
                Role::Source => is_symmetric && stands || humanoid.is_t_or_a(pose),
                Role::Target => is_symmetric || stands,
            }
        };
        let bind = bind_pose(body.armature, humanoid, rest).filter(|it| is_modelled(it));
        let is_t_or_a = humanoid.is_t_or_a(rest);
        let at_rest = Self::stood_up(humanoid, rest.clone(), up);
        if bind.as_ref().is_some_and(|bind| are_alike(humanoid, bind, rest)) {
            return at_rest;
        }
        if bind.is_none() && is_t_or_a && is_upright_on_flat_feet(body, humanoid, &at_rest) {
            return at_rest.with_feet_as_planted(body, humanoid);
        }
        // Keep the rest pose's facing, since the body's own clips and loops go by it.
        let says_facing =
            is_t_or_a || role == Role::Target && humanoid.standing_direction(rest).is_some();
        let frame = if says_facing { at_rest.frame } else { usual_frame(up) };
        match bind.map(|bind| Self::stood_up(humanoid, bind, up)) {
            Some(bound) => {
                Self { pose: turned(frame * bound.frame.conjugate(), bound.pose), frame, ..bound }
            }
            None => Self {
                pose: turned(frame, t_pose::infer(body, humanoid)),
                frame,
                is_inferred: true,
            },
        }
    }

    /// A T-pose may be on tiptoe, which only its clips can show.
    fn with_feet_as_planted(mut self, body: &Body<'_>, humanoid: &Humanoid) -> Self {
        let tree = Tree::of(body.armature);
        let poses = Vec::from_iter(sample_poses(body.armature));
        let (left, up) = (self.frame * DVec3::X, body.anatomy.up.vector());
        for leg in &humanoid.legs {
            let local_up = t_pose::local_up(&t_pose::planted(&poses, humanoid, leg, up), leg, up);
            let is_flat = |pose: &&Vec<DAffine3>| {
                vector_angle(Basis::of(pose[leg.foot].matrix3).turn(local_up), up) < FLAT
            };
            // A runner's heel never comes down, so the foot does not dwell at any one angle.
            let dwells =
                poses.iter().filter(is_flat).count() as f64 > poses.len() as f64 * FLAT_FRACTION;
            let pitch = roll(left, Basis::of(self.pose[leg.foot].matrix3).turn(local_up), up);
            if local_up != DVec3::ZERO && dwells && angle_between(pitch, DQuat::IDENTITY) > TILTED {
                let ankle = self.pose[leg.foot].translation;
                let change = DAffine3::from_rotation_translation(pitch, ankle - pitch * ankle);
                for bone in tree.descendants(leg.foot).chain([leg.foot]) {
                    self.pose[bone] = change * self.pose[bone];
                }
            }
        }
        self
    }

    /// Turns a pose upright. A rest pose may lie on its back although the clips stand up.
    fn stood_up(humanoid: &Humanoid, pose: Vec<DAffine3>, up: Axis) -> Self {
        let headwards =
            humanoid.standing_direction(&pose).map_or(up.vector(), |it| snapped(it, OFF_AXIS));
        let leftwards = humanoid.leftwards(&pose).reject_from(headwards).normalize_or(DVec3::X);
        let frame = orientation(DMat3::from_cols(
            snapped(leftwards, SIDEWAYS_OFF_AXIS),
            headwards,
            DVec3::ZERO,
        ));
        let righted = swing(headwards, up.vector());
        Self { pose: turned(righted, pose), frame: righted * frame, is_inferred: false }
    }

    fn of_quadruped(
        body: &Body<'_>,
        quadruped: &Quadruped,
        role: Role,
        chosen: Option<Vec<DAffine3>>,
    ) -> Self {
        let rest = &body.anatomy.rest;
        let up = body.anatomy.up.vector();
        let facing =
            |forwards: DVec3| orientation(DMat3::from_cols(up.cross(forwards), up, DVec3::ZERO));
        let is_upright = |pose: &[DAffine3]| {
            quadruped.standing_direction(pose).is_some_and(|it| vector_angle(it, up) < OFF_AXIS)
        };
        let standing = Vec::from_iter(sample_poses(body.armature).filter(|pose| is_upright(pose)));
        let is_trusted =
            is_upright(rest) && (role == Role::Target || stands_square(quadruped, rest));
        if let Some(pose) =
            chosen.or_else(|| (is_trusted || standing.is_empty()).then(|| rest.clone()))
        {
            let frame = facing(snapped(quadruped.forwards(&pose), OFF_AXIS));
            return Self { pose, frame, is_inferred: false };
        }
        // Animals have no standard pose like the T. Legs swing to both sides of their standing
        // pose, so use the mean.
        let frame = usual_frame(body.anatomy.up);
        let hips = quadruped.spine[0];
        let ahead = |pose: Vec<DAffine3>| {
            let under_hips = DAffine3::from_translation(-pose[hips].translation.reject_from(up));
            let turn = DAffine3::from_quat(frame * facing(quadruped.forwards(&pose)).conjugate());
            Vec::from_iter(pose.into_iter().map(|bone| turn * under_hips * bone))
        };
        let poses = Vec::from_iter(standing.into_iter().map(ahead));
        let mean = |bone: usize| {
            let turns = poses
                .iter()
                .map(|it| Basis::of(it[bone].matrix3).since(Basis::of(rest[bone].matrix3)));
            let places = poses.iter().map(|it| it[bone].translation / poses.len() as f64);
            DAffine3::from_mat3_translation(
                DMat3::from_quat(mean_rotation(turns)) * rest[bone].matrix3,
                places.sum(),
            )
        };
        Self { pose: (0..rest.len()).map(mean).collect(), frame, is_inferred: true }
    }
}

/// How a figure faces where nothing says: along +Z, or along −Y in a world with z up.
fn usual_frame(up: Axis) -> DQuat {
    swing(DVec3::Y, up.vector())
}

fn turned(turn: DQuat, pose: Vec<DAffine3>) -> Vec<DAffine3> {
    pose.into_iter().map(|bone| DAffine3::from_quat(turn) * bone).collect()
}

/// The pose that the skins were bound in, at the size of the rest pose, if they have every main
/// bone.
fn bind_pose(armature: &Armature, humanoid: &Humanoid, rest: &[DAffine3]) -> Option<Vec<DAffine3>> {
    let mut bound = vec![None; rest.len()];
    for &(bone, inverse_bind) in armature.skins.iter().flat_map(|skin| &skin.joints) {
        bound[bone] =
            bound[bone].or(Some(inverse_bind.widen().inverse_or_nan()).filter(DAffine3::is_finite));
    }
    let shin = bound[humanoid.legs[1].lower]
        .filter(|_| humanoid.limb_bones().all(|it| bound[it].is_some()))?;
    let mut pose = rest.to_vec();
    for &bone in &armature.parents_first {
        let below = |parent: usize| pose[parent] * Trs::from(armature.bones[bone].rest).matrix();
        pose[bone] =
            bound[bone].or_else(|| armature.bones[bone].parent.map(below)).unwrap_or(rest[bone]);
    }
    // A skin has its own space, which a node above the skeleton may scale or mirror.
    let mirrors =
        shin.matrix3.determinant() * rest[humanoid.legs[1].lower].matrix3.determinant() < 0.0;
    let scale = humanoid.leg_length(rest) / humanoid.leg_length(&pose);
    let space =
        DAffine3::from_scale(DVec3::new(if mirrors { -scale } else { scale }, scale, scale));
    scale.is_normal().then(|| pose.into_iter().map(|bone| space * bone).collect())
}

/// Whether two poses differ only in where the whole body is, and how it is turned.
fn are_alike(humanoid: &Humanoid, a: &[DAffine3], b: &[DAffine3]) -> bool {
    let change = |bone: usize| Basis::of(a[bone].matrix3).since(Basis::of(b[bone].matrix3));
    let whole = change(humanoid.legs[0].upper);
    humanoid.main_bones().into_iter().all(|bone| angle_between(change(bone), whole) < SAME_POSE)
}

/// Whether a T or an A is also upright, with feet that could be flat.
fn is_upright_on_flat_feet(
    body: &Body<'_>,
    humanoid: &Humanoid,
    NeutralPose { pose, frame, .. }: &NeutralPose,
) -> bool {
    let up = frame * DVec3::Y;
    let feet =
        humanoid.legs.iter().filter_map(|leg| line(pose, [leg.foot, leg.toes?]).try_normalize());
    let has_flat_feet =
        feet.map(|foot| libm::asin(-foot.dot(up))).all(|slope| FLAT_FOOT_SLOPE.contains(&slope));
    let leans = [humanoid.torso(pose), humanoid.ankles_to_thighs(pose)]
        .iter()
        .all(|&it| vector_angle(it, up) > TILTED);

    // VRM requires a T-pose.
    body.armature.bones[humanoid.hips()].role.is_some() || has_flat_feet && !leans
}

/// Whether each pair of legs is side by side.
fn stands_square(quadruped: &Quadruped, pose: &[DAffine3]) -> bool {
    let forwards = quadruped.forwards(pose).normalize_or_zero();
    let slopes = |leg: &Vec<usize>| {
        Vec::from_iter(
            leg.windows(2).map(|it| line(pose, [it[0], it[1]]).normalize_or_zero().dot(forwards)),
        )
    };
    let [a, b, c, d] = quadruped.legs.each_ref().map(slopes);
    a.iter().zip(&b).chain(c.iter().zip(&d)).all(|(left, right)| (left - right).abs() < MID_STEP)
}
