//! The knight's clips. In both gaits the left foot lands at phase 0, and the right at 0.5.

use glam::DVec3;

use crate::motion::{Loop, wave};
use crate::pose::{Pose, pitch, roll, yaw};
use crate::skeleton::SIDES;
use crate::stride::{Sole, Stride};

pub const CLIPS: [Loop; 5] = [
    Loop { name: "Idle", seconds: 3.6, spans: 24, travel: 0.0, pose: idle },
    Loop { name: "Walk", seconds: 1.0, spans: 40, travel: WALK.length, pose: walk },
    Loop { name: "Run", seconds: 0.7, spans: 40, travel: RUN.length, pose: run },
    Loop { name: "Sit", seconds: 1.2, spans: 16, travel: 0.0, pose: sit },
    Loop { name: "Wave", seconds: 1.2, spans: 24, travel: 0.0, pose: greet },
];

const BOOT: Sole = Sole { heel: -0.07, toe: 0.19, toe_height: 0.0 };

const WALK: Stride = Stride {
    length: 1.4,
    duty: 0.6,
    lands_ahead: 0.33,
    lift: &[(1.0, 0.0), (1.45, 0.05), (2.0, 0.0)],
    tilt: &[(0.0, -18.0), (0.2, 0.0), (0.55, 0.0), (1.12, 55.0), (2.0, -18.0)],
};

const RUN: Stride = Stride {
    length: 2.6,
    duty: 0.3,
    lands_ahead: 0.26,
    lift: &[(1.0, 0.0), (1.3, 0.24), (2.0, 0.0)],
    tilt: &[(0.0, -8.0), (0.2, 0.0), (0.4, 0.0), (1.2, 85.0), (2.0, -8.0)],
};

fn idle(pose: &mut Pose, phase: f64) {
    let breath = wave(phase, 0.0);
    pose.root.y -= 0.008 - 0.003 * breath;
    pose.turn("Chest", pitch(-1.5 * breath));
    pose.turn("Head", yaw(14.0 * wave(phase, 0.25)));
    arms(pose, 0.0, 18.0);
    legs(pose, &Stride::STANDING, phase);
}

fn walk(pose: &mut Pose, phase: f64) {
    let left_forward = wave(phase, 0.0);
    pose.root.y -= 0.025 + 0.019 * wave(2.0 * phase, 0.05);
    pose.turn("Pelvis", yaw(-7.0 * left_forward) * roll(1.0 * wave(phase, 0.2)));
    pose.turn("Spine", pitch(3.0));
    shoulders(pose, 5.0 * left_forward);
    plume(pose, 2.0 * phase, 5.0);
    arms(pose, 14.0 * left_forward, 22.0);
    legs(pose, &WALK, phase);
}

fn run(pose: &mut Pose, phase: f64) {
    let left_forward = wave(phase, 0.92);
    pose.root.y -= 0.05 + 0.035 * wave(2.0 * phase, 0.28);
    pose.turn("Pelvis", pitch(5.0) * yaw(-8.0 * left_forward));
    pose.turn("Spine", pitch(12.0));
    pose.turn("Neck", pitch(-8.0));
    shoulders(pose, 10.0 * left_forward);
    plume(pose, 2.0 * phase, 12.0);
    arms(pose, 30.0 * left_forward, -8.0);
    legs(pose, &RUN, phase);
}

/// Astride a saddle whose seat is at the origin.
fn sit(pose: &mut Pose, phase: f64) {
    // A beat lasts one stride of the gallop, so a film of that stride loops.
    let beat = 2.0 * phase;
    pose.root = DVec3::new(0.0, 0.12, -0.02);
    pose.turn("Spine", pitch(7.0 + wave(beat, 0.0)));
    pose.turn("Neck", pitch(-6.0));
    plume(pose, beat, 10.0);
    for (side, out) in SIDES {
        let [thigh, shin, foot] = ["Thigh", "Shin", "Foot"].map(|bone| format!("{bone}.{side}"));
        let stirrup = DVec3::new(0.40 * out, -0.60, 0.14);
        pose.reach([&thigh, &shin, &foot], stirrup, DVec3::new(0.9 * out, 0.0, 1.0));
        pose.orient(&foot, yaw(15.0 * out) * pitch(-10.0));
    }
    pose.turn("UpperArm.L", pitch(-18.0) * roll(14.0));
    pose.orient("Forearm.L", yaw(-28.0));
    pose.turn("UpperArm.R", pitch(-10.0) * roll(-16.0));
    pose.orient("Forearm.R", yaw(-8.0));
    pose.orient("Hand.R", roll(3.0) * pitch(22.0 + wave(beat, 0.3)));
}

fn greet(pose: &mut Pose, phase: f64) {
    let swing = wave(2.0 * phase, 0.0);
    idle(pose, 0.0);
    pose.turn("Chest", roll(-4.0 - swing));
    pose.turn("UpperArm.R", roll(-112.0 - 5.0 * swing) * yaw(-70.0));
    pose.orient("Forearm.R", roll(8.0 - 22.0 * swing) * pitch(-85.0) * roll(80.0));
    pose.turn("Hand.R", pitch(-12.0 * wave(2.0 * phase, 0.12)));
    pose.turn("Fingers.R", yaw(-65.0));
    pose.turn("Fingertips.R", yaw(-15.0));
    pose.turn("Thumb.R", pitch(-35.0));
}

/// Twists the chest to the left while the head looks ahead.
fn shoulders(pose: &mut Pose, degrees: f64) {
    pose.turn("Chest", yaw(degrees));
    pose.turn("Head", yaw(-degrees));
}

fn plume(pose: &mut Pose, phase: f64, degrees: f64) {
    pose.turn("Plume1", pitch(0.5 * degrees * wave(phase, 0.1)));
    pose.turn("Plume2", pitch(degrees * wave(phase, 0.3)));
}

/// Swings the left arm back and the right forward, with the forearms `droop` degrees below level.
fn arms(pose: &mut Pose, swing: f64, droop: f64) {
    for (side, out) in SIDES {
        pose.turn(&format!("UpperArm.{side}"), pitch(6.0 + swing * out) * roll(6.0 * out));
        pose.turn(&format!("Forearm.{side}"), pitch(droop));
    }
    // The wrist keeps a lance near upright, and its butt off the ground.
    pose.orient("Hand.R", pitch(10.0 - 0.2 * swing));
}

pub fn legs(pose: &mut Pose, stride: &Stride, phase: f64) {
    for (side, landing) in [("L", 0.0), ("R", 0.5)] {
        let [thigh, shin, foot] = ["Thigh", "Shin", "Foot"].map(|bone| format!("{bone}.{side}"));
        let step = stride.step(pose.skeleton.origin(&foot), &BOOT, phase - landing);
        step.take(pose, [&thigh, &shin, &foot], DVec3::Z);
    }
}
