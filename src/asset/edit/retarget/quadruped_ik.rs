//! Two-bone IK that puts an animal's feet where the source's are. Two animals' legs have different
//! bones, so copying rotations alone would miss.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::Body;
use super::neutral::NeutralPose;
use crate::asset::anatomy::{Quadruped, length, line, sample_poses};
use crate::support::math::{quantile, rotation_about, swing, vector_angle};

/// Even at a gallop, each foot is down for this fraction of the time.
const GROUNDED: f64 = 0.1;

/// The neutral pose and the clips share a floor if their feet are within this fraction of the legs'
/// height.
const SAME_FLOOR: f64 = 0.15;

/// A leg is never pulled straighter than this fraction of its length, where it would snap.
const MAX_EXTENSION: f64 = 0.995;

/// An animal's legs, and the heights that it stands at.
pub(super) struct QuadrupedIk<'a> {
    quadruped: &'a Quadruped,
    up: DVec3,
    /// The height of each leg's tip when it is down.
    floors: [f64; 4],
    /// From those to the tops of the legs, on average.
    pub height: f64,
}

impl<'a> QuadrupedIk<'a> {
    /// The source's and the target's.
    pub fn of_both(
        source: &'a Body<'_>,
        target: &'a Body<'_>,
        neutrals: [&NeutralPose; 2],
    ) -> Option<[Self; 2]> {
        Some([Self::of(source, neutrals[0])?, Self::of(target, neutrals[1])?])
    }

    fn of(body: &'a Body<'_>, neutral: &NeutralPose) -> Option<Self> {
        let quadruped = body.anatomy.quadruped.as_ref()?;
        let up = body.anatomy.up.vector();
        let heights = |pose: &[DAffine3]| quadruped.tips().map(|tip| pose[tip].translation.dot(up));
        let posed = Self::standing_on(quadruped, up, heights(&neutral.pose), &neutral.pose);
        let observed = Vec::from_iter(sample_poses(body.armature).map(|pose| heights(&pose)));
        let observed = [0, 1, 2, 3].map(|leg| {
            quantile(observed.iter().map(|it| it[leg]), GROUNDED).unwrap_or(posed.floors[leg])
        });
        let is_elsewhere = (observed[0] - posed.floors[0]).abs() > posed.height * SAME_FLOOR;
        // A capture rests with its hips at the origin.
        let is_under_floor =
            body.armature.skins.is_empty() && posed.floors[0] < -posed.height * SAME_FLOOR;
        Some(if neutral.is_inferred {
            Self::standing_on(quadruped, up, observed, &neutral.pose)
        } else if is_elsewhere && is_under_floor {
            Self { floors: observed, ..posed }
        } else {
            posed
        })
    }

    fn standing_on(
        quadruped: &'a Quadruped,
        up: DVec3,
        floors: [f64; 4],
        pose: &[DAffine3],
    ) -> Self {
        let ik = Self { quadruped, up, floors, height: 0.0 };
        Self { height: ik.height_in(pose), ..ik }
    }

    fn height_in(&self, pose: &[DAffine3]) -> f64 {
        let legs = self.quadruped.legs.iter().zip(self.floors);
        legs.map(|(leg, floor)| pose[leg[0]].translation.dot(self.up) - floor).sum::<f64>() / 4.0
    }

    /// How far to raise a `pose` of its own, for its legs to have as much room as those of
    /// `theirs`.
    pub fn lift(&self, pose: &[DAffine3], theirs: &Self, source: &[DAffine3], scale: f64) -> f64 {
        theirs.height_in(source) * scale - self.height_in(pose)
    }

    /// Bends and swings each leg of a `pose`, by changing the `turns` of its bones. `linear` maps
    /// the source's space to the target's, and includes `scale`.
    pub fn reach(
        &self,
        turns: &mut [Option<DQuat>],
        pose: &[DAffine3],
        theirs: &Self,
        source: &[DAffine3],
        linear: DMat3,
        scale: f64,
    ) {
        for (number, leg) in self.quadruped.legs.iter().enumerate() {
            let ends = [theirs.quadruped.legs[number][0], theirs.quadruped.tips()[number]];
            let clearance = source[ends[1]].translation.dot(theirs.up) - theirs.floors[number];
            let drop =
                self.floors[number] + clearance * scale - pose[leg[0]].translation.dot(self.up);
            let wanted =
                (linear * line(source, ends)).reject_from_normalized(self.up) + self.up * drop;

            let knee = knee(leg, pose);
            let (upper, lower) =
                (line(pose, [leg[0], leg[knee]]), line(pose, [leg[knee], leg[leg.len() - 1]]));
            let bend = bend(upper, lower, wanted.length());
            let swung = swing(upper + bend * lower, wanted);
            for (place, &bone) in leg.iter().enumerate() {
                turns[bone] = turns[bone]
                    .map(|turn| if place < knee { swung * turn } else { swung * bend * turn });
            }
        }
    }
}

/// The place in a leg of the joint that is nearest to its middle.
fn knee(leg: &[usize], pose: &[DAffine3]) -> usize {
    let off_middle = |place: usize| (2.0 * length(&leg[..=place], pose) - length(leg, pose)).abs();
    (1..leg.len() - 1)
        .min_by(|&a, &b| off_middle(a).total_cmp(&off_middle(b)))
        .expect("a leg has three bones")
}

/// The turn of `lower` that makes it reach `distance` together with `upper`.
fn bend(upper: DVec3, lower: DVec3, distance: f64) -> DQuat {
    let Some(hinge) = upper.cross(lower).try_normalize() else { return DQuat::IDENTITY };
    let (a, b) = (upper.length(), lower.length());
    let distance = distance.min(((a + b) * MAX_EXTENSION).max((upper + lower).length()));
    let wanted =
        libm::acos(((distance * distance - a * a - b * b) / (2.0 * a * b)).clamp(-1.0, 1.0));
    rotation_about(hinge, wanted - vector_angle(upper, lower))
}
