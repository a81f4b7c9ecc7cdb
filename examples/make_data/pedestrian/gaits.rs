//! Walking and running. In both the left foot lands at phase 0, and the right at 0.5.

use super::limbs::{Arm, stride};
use crate::motion::{Loop, wave};
use crate::pose::{Pose, pitch, roll, yaw};
use crate::skeleton::SIDES;
use crate::stride::Stride;

pub const CLIPS: [Loop; 2] = [
    Loop { name: "Walk", seconds: 1.08, spans: 60, travel: WALK.length, pose: walk },
    Loop { name: "Run", seconds: 0.72, spans: 60, travel: RUN.length, pose: run },
];

/// 1.35 m/s.
const WALK: Stride = Stride {
    length: 1.458,
    duty: 0.55,
    lands_ahead: 0.33,
    lift: &[(1.0, 0.0), (1.17, 0.09), (1.6, 0.018), (2.0, 0.0)],
    tilt: &[(0.0, -20.0), (0.2, 0.0), (0.57, 0.0), (1.12, 63.0), (1.86, -20.0), (2.0, -20.0)],
};

/// 3.3 m/s.
const RUN: Stride = Stride {
    length: 2.376,
    duty: 0.26,
    lands_ahead: 0.225,
    lift: &[(1.0, 0.0), (1.45, 0.18), (1.82, 0.078), (2.0, 0.0)],
    tilt: &[(0.0, -10.0), (0.2, 0.0), (0.42, 0.0), (1.32, 77.0), (2.0, -10.0)],
};

fn walk(pose: &mut Pose, phase: f64) {
    let left_forward = wave(phase, 0.0);
    let on_left = wave(phase, 0.28);
    pose.root.x += 0.016 * on_left;
    pose.root.y -= 0.029 + 0.019 * wave(2.0 * phase, 0.98);
    pose.turn("Pelvis", yaw(-6.0 * left_forward) * roll(2.5 * wave(phase, 0.17)));
    pose.turn("Spine", pitch(3.0) * yaw(1.0 * left_forward));
    pose.turn("Chest", yaw(4.0 * left_forward) * roll(-0.8 * on_left));
    pose.orient("Head", pitch(1.0 + 0.8 * wave(2.0 * phase, 0.2)));
    for side in SIDES {
        // The forearm trails the upper arm.
        let [swing, trailing] = [0.51, 0.56].map(|peak| side.1 * wave(phase, peak));
        let arm =
            Arm { forwards: -4.0 + 16.0 * swing, elbow: 23.0 + 11.0 * trailing, ..Arm::RELAXED };
        arm.apply(pose, side);
    }
    stride(pose, &WALK, phase, 0.018);
}

fn run(pose: &mut Pose, phase: f64) {
    let left_forward = wave(phase, 0.9);
    pose.root.x += 0.008 * wave(phase, 0.17);
    pose.root.y -= 0.034 + 0.027 * wave(2.0 * phase, 0.21);
    pose.turn("Pelvis", pitch(6.0) * yaw(-7.0 * left_forward) * roll(3.0 * wave(phase, 0.13)));
    pose.turn("Spine", pitch(9.0) * yaw(3.0 * left_forward));
    pose.turn("Chest", yaw(8.0 * left_forward));
    pose.orient("Head", pitch(3.0 + wave(2.0 * phase, 0.4)));
    for side in SIDES {
        let swing = -side.1 * left_forward;
        let arm = Arm {
            forwards: -12.0 + 30.0 * swing,
            outwards: 13.0,
            inwards: 18.0 + 6.0 * swing,
            elbow: 94.0 + 10.0 * swing,
            curl: 62.0,
            ..Arm::RELAXED
        };
        arm.apply(pose, side);
    }
    stride(pose, &RUN, phase, 0.03);
}
