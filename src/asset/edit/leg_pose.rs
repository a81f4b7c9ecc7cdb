//! Two-bone IK for edits to a humanoid's clips.

use glam::{DAffine3, DQuat, DVec3};

use crate::asset::analysis::ClipAnalysis;
use crate::asset::anatomy::Leg;
use crate::asset::armature::Tree;
use crate::support::math::{Basis, rotation_about, swing};

/// A leg is straightened to at most this fraction of its length, since the knee pops beyond it.
const MAX_EXTENSION: f64 = 0.98;

/// One leg at one time, in model space.
pub(super) struct LegPose {
    pub hip: DVec3,
    knee: DVec3,
    pub ankle: DVec3,
    /// The axes of the parents of the thigh, the shin and the foot.
    spaces: [Basis; 3],
    thigh: Basis,
}

impl ClipAnalysis<'_> {
    pub(super) fn jointed_legs(&self) -> Vec<&Leg> {
        let tree = Tree::of(self.armature);
        let legs = self.anatomy.humanoid.iter().flat_map(|humanoid| &humanoid.legs);
        legs.filter(|leg| tree.subtree_contains(leg.lower, leg.foot)).collect()
    }

    pub(super) fn leg_pose(&self, leg: &Leg, pose: &[DAffine3]) -> LegPose {
        let joints = [leg.upper, leg.lower, leg.foot];
        let [hip, knee, ankle] = joints.map(|bone| pose[bone].translation);
        let space = |bone: usize| {
            let parent = self.armature.bones[bone].parent.expect("a leg hangs from the hips");
            Basis::of(pose[parent].matrix3)
        };
        let thigh = Basis::of(pose[leg.upper].matrix3);
        LegPose { hip, knee, ankle, spaces: joints.map(space), thigh }
    }
}

impl LegPose {
    /// The axis that the knee folds about, in the thigh's axes. It is longer as the knee is bent.
    pub fn hinge(&self) -> DVec3 {
        self.thigh.inverse().turn((self.knee - self.hip).cross(self.ankle - self.knee))
    }

    /// How far the hip must come down for the ankle to reach `goal`. It is negative if it need not.
    pub fn shortfall(&self, goal: DVec3, up: DVec3) -> f64 {
        let (thigh, shin, line) = (self.knee - self.hip, self.ankle - self.knee, goal - self.hip);
        let reach = (thigh + shin).length().max((thigh.length() + shin.length()) * MAX_EXTENSION);
        let level = line.reject_from_normalized(up).length_squared();
        -line.dot(up) - libm::sqrt((reach * reach - level).max(0.0))
    }

    /// The turns of the thigh, shin and foot within their parents that bring the ankle to `goal`,
    /// or as near over it as the leg reaches, and leave the foot turned as it is.
    pub fn turns_to_reach(&self, goal: DVec3, hinge: DVec3, up: DVec3) -> [DQuat; 3] {
        let (thigh, shin) = (self.knee - self.hip, self.ankle - self.knee);
        let line = goal - self.hip + up * self.shortfall(goal, up).max(0.0);

        // By the law of cosines, in the plane that the knee folds in.
        let hinge = self.thigh.turn(hinge);
        let [flat_thigh, flat_shin] = [thigh, shin].map(|it| it.reject_from_normalized(hinge));
        let fold_for = |line: DVec3| {
            let across = (thigh + shin).dot(hinge);
            let (a, b) = (flat_thigh.length(), flat_shin.length());
            let cosine = (line.length_squared() - across * across - a * a - b * b) / (2.0 * a * b);
            if cosine.is_finite() { libm::acos(cosine.clamp(-1.0, 1.0)) } else { 0.0 }
        };
        let fold = rotation_about(hinge, fold_for(line) - fold_for(thigh + shin));
        let aim = swing(thigh + fold * shin, line);
        let turns = [aim, fold, (aim * fold).conjugate()];
        std::array::from_fn(|joint| self.spaces[joint].inverse().carry(turns[joint]))
    }
}
