//! Posing the pedestrian's arms and legs, in terms that are the same for both sides.

use glam::{DQuat, DVec3};

use super::arms::spread;
use crate::motion::ramp;
use crate::pose::{Pose, pitch, roll, yaw};
use crate::skeleton::SIDES;
use crate::stride::{Sole, Stride};

/// The suffix of a side's bones, and which way along X it lies.
pub type Side = (&'static str, f64);

const SHOE: Sole = Sole { heel: -0.05, toe: 0.125, toe_height: 0.02 };

/// An arm's angles in degrees, from hanging straight with the palm inwards.
#[derive(Clone, Copy)]
pub struct Arm {
    pub forwards: f64,
    pub outwards: f64,
    /// About the upper arm, which brings a bent forearm across the body.
    pub inwards: f64,
    pub elbow: f64,
    /// About the forearm, which turns the palm of a bent arm down.
    pub pronation: f64,
    /// Towards the palm.
    pub wrist: f64,
    /// At each joint of the fingers.
    pub curl: f64,
}

impl Arm {
    pub const RELAXED: Self = Self {
        forwards: -3.0,
        outwards: 9.0,
        inwards: 12.0,
        elbow: 15.0,
        pronation: 10.0,
        wrist: 4.0,
        curl: 24.0,
    };

    pub fn apply(self, pose: &mut Pose, side: Side) {
        let shoulder = pitch(-self.forwards) * roll(self.outwards) * yaw(-self.inwards);
        // The elbow and the wrist share the twist, so that the skin of neither collapses.
        let twist = yaw(-self.pronation / 2.0);
        let joints = [
            ("UpperArm", spread().inverse() * shoulder),
            ("Forearm", pitch(-self.elbow) * twist),
            ("Hand", twist * roll(-self.wrist)),
            ("Thumb", yaw(-0.6 * self.curl) * pitch(0.2 * self.curl)),
            ("Fingers", roll(-self.curl)),
            ("Fingertips", roll(-1.2 * self.curl)),
        ];
        for (bone, rotation) in joints {
            pose.turn(&format!("{bone}.{}", side.0), from_hanging(spread() * rotation, side));
        }
    }
}

/// Rests a hand on the body. The wrist's place and the hand's rotation from hanging are in model
/// space, and they and the elbow's `pole` are those of the left arm.
pub fn rest_hand(pose: &mut Pose, side: Side, wrist: DVec3, rotation: DQuat, pole: DVec3) {
    let [upper, forearm, hand] =
        ["UpperArm", "Forearm", "Hand"].map(|bone| format!("{bone}.{}", side.0));
    let flip = DVec3::new(side.1, 1.0, 1.0);
    pose.reach([&upper, &forearm, &hand], wrist * flip, pole * flip);
    pose.orient(&hand, from_hanging(rotation, side));
}

/// Turns a rotation of the hanging left arm into one of either arm at rest.
fn from_hanging(rotation: DQuat, (_, out): Side) -> DQuat {
    let left = rotation * spread().inverse();
    DQuat::from_xyzw(left.x, left.y * out, left.z * out, left.w)
}

/// The left foot lands at phase 0, and the right at 0.5, each `narrowing` metres nearer the middle.
pub fn stride(pose: &mut Pose, stride: &Stride, phase: f64, narrowing: f64) {
    for ((side, out), landing) in SIDES.into_iter().zip([0.0, 0.5]) {
        let [thigh, shin, foot, toe] =
            ["Thigh", "Shin", "Foot", "Toe"].map(|bone| format!("{bone}.{side}"));
        let rest = pose.skeleton.origin(&foot) - DVec3::X * out * narrowing;
        let step = stride.step(rest, &SHOE, phase - landing);
        step.take(pose, [&thigh, &shin, &foot], DVec3::Z);
        // The toes lie flat as the heel rises, and straighten in the air.
        pose.turn(&toe, pitch(-step.tilt.max(0.0) * ramp(step.progress, 1.5, 1.0)));
    }
}

/// Puts a foot flat on the floor, `wider` and `ahead` of its rest position and turned out a little.
pub fn plant(pose: &mut Pose, (side, out): Side, wider: f64, ahead: f64) {
    let [thigh, shin, foot] = ["Thigh", "Shin", "Foot"].map(|bone| format!("{bone}.{side}"));
    let ankle = pose.skeleton.origin(&foot) + DVec3::new(out * wider, 0.0, ahead);
    let short = pose.reach([&thigh, &shin, &foot], ankle, DVec3::new(0.12 * out, 0.0, 1.0));
    assert!(short < 1e-6, "{foot} is {short} m off the floor");
    pose.orient(&foot, yaw(8.0 * out));
}
