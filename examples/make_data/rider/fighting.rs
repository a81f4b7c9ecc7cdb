//! The pikeman's own clips. His right hand carries a pike, whose point is along the hand's Y axis.

use glam::DVec3;

use super::gaits::legs;
use crate::motion::{Loop, keyed, wave};
use crate::pose::{Pose, pitch, roll, yaw};
use crate::skeleton::SIDES;
use crate::stride::Stride;

pub const CLIPS: [Loop; 4] = [
    Loop { name: "Guard", seconds: 1.6, spans: 12, travel: 0.0, pose: guard },
    Loop { name: "Thrust", seconds: 0.9, spans: 24, travel: 0.0, pose: thrust },
    Loop { name: "Flinch", seconds: 0.5, spans: 12, travel: 0.0, pose: flinch },
    Loop { name: FALL, seconds: 1.3, spans: 26, travel: 0.0, pose: fall },
];

/// The one clip that does not end as it starts.
pub const FALL: &str = "Fall";

fn guard(pose: &mut Pose, phase: f64) {
    stance(pose, 0.05 * wave(phase, 0.25), 0.0);
}

fn thrust(pose: &mut Pose, phase: f64) {
    let reach = keyed(&[(0.0, 0.0), (0.3, -0.4), (0.48, 1.0), (0.58, 1.0), (1.0, 0.0)], phase);
    stance(pose, reach, 0.0);
}

fn flinch(pose: &mut Pose, phase: f64) {
    stance(pose, 0.0, keyed(&[(0.0, 0.0), (0.25, 1.0), (1.0, 0.0)], phase));
}

/// With his left shoulder forward, the pike driven out by `reach`, and his chest thrown back by `recoil`.
fn stance(pose: &mut Pose, reach: f64, recoil: f64) {
    pose.root += DVec3::new(0.0, -0.04, 0.04 * reach);
    pose.turn("Hips", yaw(-24.0 + 8.0 * reach));
    pose.orient("Pelvis", yaw(-8.0));
    pose.turn("Spine", pitch(8.0 + 12.0 * reach - 26.0 * recoil) * yaw(-10.0));
    pose.turn("Chest", yaw(-12.0));
    pose.orient("Head", pitch(-24.0 * recoil));
    legs(pose, &Stride::STANDING, 0.0);

    let fist = DVec3::new(-0.17, 1.07 + 0.1 * reach.max(0.0), -0.06 + 0.4 * reach - 0.12 * recoil);
    let level = pitch(84.0 - 22.0 * recoil);
    pose.reach(["UpperArm.R", "Forearm.R", "Hand.R"], fist, DVec3::new(-1.0, -0.3, -1.0));
    pose.orient("Hand.R", level);
    // Near the shaft, where a grip can put it exactly.
    let other = fist + level * DVec3::new(0.08, 0.34, 0.0);
    pose.reach(["UpperArm.L", "Forearm.L", "Hand.L"], other, DVec3::new(1.0, -1.0, 0.0));
}

/// His knees give, and he goes over on his back.
fn fall(pose: &mut Pose, phase: f64) {
    let over = keyed(&[(0.0, 0.0), (0.3, 0.25), (0.75, 1.0)], phase);
    let height = keyed(&[(0.0, 0.94), (0.62, 0.14), (0.72, 0.17), (0.85, 0.14)], phase);
    pose.root = DVec3::new(0.0, height, keyed(&[(0.0, 0.0), (0.7, -0.6)], phase));
    pose.turn("Hips", pitch(-90.0 * over));
    pose.turn("Spine", pitch(keyed(&[(0.0, -8.0), (0.45, 24.0), (0.85, 0.0)], phase)));
    pose.turn("Head", yaw(40.0 * over * over));
    for (side, out) in SIDES {
        let [thigh, shin, foot, arm, forearm] =
            ["Thigh", "Shin", "Foot", "UpperArm", "Forearm"].map(|bone| format!("{bone}.{side}"));
        let slid = keyed(&[(0.55, 0.0), (1.0, 1.0)], phase);
        let ankle = DVec3::new((0.1 + 0.1 * slid) * out, 0.09, (0.24 + 0.03 * out) * slid);
        pose.reach([&thigh, &shin, &foot], ankle, DVec3::new(0.3 * out, 1.0, 1.0 - over));
        pose.orient(&foot, yaw(20.0 * out * slid) * pitch(-60.0 * slid));
        pose.turn(&arm, roll((10.0 + 40.0 * over) * out) * pitch(6.0 * over));
        pose.turn(&forearm, pitch(20.0 + 70.0 * over));
    }
    pose.orient("Hand.R", yaw(35.0 * over) * pitch(62.0 - 153.0 * over));
}
