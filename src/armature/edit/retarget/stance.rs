//! How each of two figures stands, and so how the space of one maps to the other's.

use std::f64::consts::FRAC_PI_2;

use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3};

use super::{Body, Links, Retarget};
use crate::Result;
use crate::armature::Side;
use crate::armature::anatomy::{Humanoid, floor_axis, glimpses, stands};
use crate::armature::anatomy::{OFF_AXIS, SIDEWAYS_OFF_AXIS};
use crate::error::ensure;
use crate::math::{orientation, rotation_about, snapped, swing};

/// Legs are straight if they reach this share of their length.
const STRAIGHT: f64 = 0.97;

/// Strides grow as legs do. Travel that grew by a share more or less would slide feet by that share,
/// so it follows the hips' height only this far.
const MOST_SLIDE: f64 = 0.04;

/// Hips that are lower than this share of a figure's size say nothing of its height.
const LOWEST_HIPS: f64 = 0.1;

pub(super) struct Stance {
    /// The source's pose that corresponds to the target's rest.
    pub reference: Vec<DAffine3>,
    /// From the source's space in that pose to the target's at rest.
    pub rest_turn: DQuat,
    /// The same for clips. It differs where a rest pose lies down and its clips stand up.
    pub turn: DQuat,
    pub scale: f64,
    /// Whether both figures' heights are measured from a floor.
    pub has_floor: bool,
}

impl Stance {
    pub fn new(
        source: &Body<'_>,
        target: &Body<'_>,
        links: &Links,
        settings: &Retarget,
    ) -> Result<Self> {
        let chosen = settings.reference.as_ref().map(|(name, time)| {
            let clip = source.armature.clip(name)?;
            let end = clip.duration;
            ensure!(
                (0.0..=end).contains(time),
                InvalidArgument,
                "the reference pose is at {time} s, but clip \"{name}\" lasts {end} s"
            );
            Ok(source.armature.pose_at(clip, *time, Side::After))
        });
        let chosen = chosen.transpose()?;
        let mut stance =
            match source.anatomy.humanoid.as_ref().zip(target.anatomy.humanoid.as_ref()) {
                Some((theirs, ours)) => Self::of_humanoids(source, theirs, target, ours, chosen),
                None => Self::of_others(source, target, links, chosen),
            };
        if !(stance.scale.is_normal() && stance.scale > 0.0) {
            stance.scale = 1.0;
        }
        Ok(stance)
    }

    /// From a point of the source's clips to one of the target's.
    pub fn linear(&self) -> DMat3 {
        DMat3::from_quat(self.turn) * self.scale
    }

    fn of_humanoids(
        source: &Body<'_>,
        theirs: &Humanoid,
        target: &Body<'_>,
        ours: &Humanoid,
        chosen: Option<Vec<DAffine3>>,
    ) -> Self {
        let rest = &source.anatomy.rest;
        let standing =
            || stands(theirs, rest).is_none().then(|| best_standing_pose(source, theirs))?;
        let reference = chosen.or_else(standing).unwrap_or_else(|| rest.clone());
        let from = Upright::of(source, theirs, &reference);
        let to = Upright::of(target, ours, &target.anatomy.rest);
        let rest_turn = to.frame * from.frame.conjugate();
        let heights = to.hips_height.zip(from.hips_height);
        let legs = ours.leg_length(&target.anatomy.rest) / theirs.leg_length(&reference);
        let hips = heights.map_or(legs, |(ours, theirs)| ours / theirs);
        let scale = hips.max(legs * (1.0 - MOST_SLIDE)).min(legs * (1.0 + MOST_SLIDE));
        let turn = to.laid_down.conjugate() * rest_turn * from.laid_down;
        Self { reference, rest_turn, turn, scale, has_floor: true }
    }

    fn of_others(
        source: &Body<'_>,
        target: &Body<'_>,
        links: &Links,
        chosen: Option<Vec<DAffine3>>,
    ) -> Self {
        let reference = chosen.unwrap_or_else(|| source.anatomy.rest.clone());
        let (theirs, ours) = (&source.anatomy, &target.anatomy);
        let from_hips = |(from, to): (usize, usize)| {
            [
                reference[from].translation - reference[theirs.hips].translation,
                ours.rest[to].translation - ours.rest[ours.hips].translation,
            ]
        };
        let offsets = Vec::from_iter(links.pairs().map(from_hips));

        // The quarter turn that lays the one's plan best over the other's.
        let righted = swing(theirs.up.vector(), ours.up.vector());
        let agreement = |&[from, to]: &[DVec3; 2]| {
            let [from, to] = [righted * from, to].map(|it| ours.up.ground(it));
            DVec2::new(from.dot(to), from.perp_dot(to))
        };
        let agreement: DVec2 = offsets.iter().map(agreement).sum();
        let bulk: f64 = offsets.iter().map(|[from, to]| from.length() * to.length()).sum();
        let yaw = if agreement.length() > 0.05 * bulk {
            libm::atan2(agreement.y, agreement.x)
        } else {
            0.0
        };
        let turn =
            rotation_about(ours.up.vector(), libm::round(yaw / FRAC_PI_2) * FRAC_PI_2) * righted;

        let height = |body: &Body<'_>, pose: &[DAffine3]| {
            let height = pose[body.anatomy.hips].translation.dot(body.anatomy.up.vector());
            (height > body.armature.size() * LOWEST_HIPS).then_some(height)
        };
        let heights = height(target, &ours.rest).zip(height(source, &reference));
        let reach = |side: usize| offsets.iter().map(|pair| pair[side].length()).sum();
        let (ours, theirs) = heights.unwrap_or_else(|| (reach(1), reach(0)));
        Self {
            reference,
            rest_turn: turn,
            turn,
            scale: ours / theirs,
            has_floor: heights.is_some(),
        }
    }
}

/// A humanoid in a standing pose.
pub(super) struct Upright {
    /// From +X for its left and +Y for its head, to the pose.
    frame: DQuat,
    /// From standing along the armature's up axis, to the pose.
    pub laid_down: DQuat,
    /// If it is on the floor with straight legs.
    hips_height: Option<f64>,
}

impl Upright {
    pub fn of(body: &Body<'_>, humanoid: &Humanoid, pose: &[DAffine3]) -> Self {
        let (up, leg) = (body.anatomy.up, humanoid.leg_length(pose));
        let headwards = stands(humanoid, pose).map_or(up.vector(), |it| snapped(it, OFF_AXIS));
        let leftwards = humanoid.leftwards(pose).reject_from(headwards).normalize_or(DVec3::X);
        let leftwards = snapped(leftwards, SIDEWAYS_OFF_AXIS);
        let hips = pose[humanoid.hips()].translation;
        let is_straight = humanoid.stilts(pose).length() > leg * STRAIGHT;
        let is_standing = is_straight && floor_axis(humanoid, pose) == Some(up);
        Self {
            frame: orientation(DMat3::from_cols(leftwards, headwards, DVec3::ZERO)),
            laid_down: swing(up.vector(), headwards),
            hips_height: is_standing.then(|| hips.dot(up.vector())),
        }
    }
}

/// The pose in the source's clips that is tallest, with its feet closest together.
fn best_standing_pose(source: &Body<'_>, humanoid: &Humanoid) -> Option<Vec<DAffine3>> {
    let tallness = |pose: &Vec<DAffine3>| {
        let height = (humanoid.torso(pose) + humanoid.stilts(pose)).dot(source.anatomy.up.vector());
        height - humanoid.ankles_apart(pose) / 2.0
    };
    let standing = glimpses(source.armature).filter(|pose| stands(humanoid, pose).is_some());
    standing.max_by(|a, b| tallness(a).total_cmp(&tallness(b)))
}
