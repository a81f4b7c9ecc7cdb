//! The clips that stay on the spot. Their keys are phases, from 0 to 1.

use glam::DVec3;

use super::face::{BLINK, JAW_OPEN, SMILE};
use super::limbs::{Arm, plant, rest_hand};
use crate::motion::{Loop, keyed, ramp, wave};
use crate::pose::{Pose, pitch, roll, yaw};
use crate::skeleton::SIDES;

pub const CLIPS: [Loop; 5] = [
    Loop { name: "Idle", seconds: IDLE_SECONDS, spans: 24, travel: 0.0, pose: idle },
    Loop { name: "Idle2", seconds: LOOK_SECONDS, spans: 64, travel: 0.0, pose: look_around },
    Loop { name: "Talk", seconds: TALK_SECONDS, spans: 72, travel: 0.0, pose: talk },
    Loop { name: "Sit", seconds: SIT_SECONDS, spans: 20, travel: 0.0, pose: sit },
    Loop { name: "Blink", seconds: BLINK_SECONDS, spans: 1, travel: 0.0, pose: only_blink },
];

const IDLE_SECONDS: f64 = 4.0;
const LOOK_SECONDS: f64 = 8.0;
const TALK_SECONDS: f64 = 6.0;
const SIT_SECONDS: f64 = 4.0;
const BLINK_SECONDS: f64 = 4.0;

/// The second at which the jaw is widest in each syllable, and how wide. They make two phrases.
#[rustfmt::skip]
const SYLLABLES: &[(f64, f64)] = &[
    (0.3, 0.5), (0.5, 0.35), (0.733, 0.9), (1.0, 0.4), (1.2, 0.6), (1.5, 0.8), (1.733, 0.3),
    (1.933, 0.55), (2.2, 0.7), (3.0, 0.45), (3.2, 0.6), (3.467, 1.0), (3.733, 0.4), (3.933, 0.5),
    (4.2, 0.85), (4.433, 0.35), (4.667, 0.6),
];

fn idle(pose: &mut Pose, phase: f64) {
    let breath = wave(phase, 0.4);
    stand(pose, 0.25 * wave(phase, 0.25), breath, 0.01);
    pose.orient("Head", yaw(4.0 * wave(phase, 0.1)) * pitch(1.0 - 0.6 * breath));
    for side in SIDES {
        Arm { elbow: 15.0 + 1.5 * breath, ..Arm::RELAXED }.apply(pose, side);
    }
    blink(pose, phase * IDLE_SECONDS, &[2.6]);
}

/// With hands on hips, shifting from one leg to the other.
fn look_around(pose: &mut Pose, phase: f64) {
    let shift = keyed(&[(0.36, 1.0), (0.52, -1.0), (0.84, -1.0), (1.0, 1.0)], phase);
    let turns = [(0.08, 0.0), (0.18, 50.0), (0.35, 44.0), (0.5, -48.0), (0.7, -40.0), (0.82, 0.0)];
    let look = keyed(&turns, phase);
    stand(pose, shift, wave(2.0 * phase, 0.4), 0.04);
    pose.turn("Neck", yaw(0.4 * look));
    pose.orient("Head", yaw(look) * pitch(-2.0));
    for side in SIDES {
        let arm = Arm {
            forwards: -25.0,
            outwards: 40.0,
            inwards: 65.0,
            elbow: 90.0,
            pronation: 20.0,
            wrist: 0.0,
            curl: 16.0,
        };
        arm.apply(pose, side);
        let hip = pose.position(&format!("Thigh.{}", side.0)) * DVec3::new(side.1, 1.0, 1.0);
        let wrist = hip + DVec3::new(0.107, 0.15, -0.005);
        rest_hand(pose, side, wrist, yaw(-22.0) * pitch(-48.0), DVec3::new(1.0, 0.0, -0.55));
    }
    blink(pose, phase * LOOK_SECONDS, &[0.8, 3.2, 6.0]);
}

fn talk(pose: &mut Pose, phase: f64) {
    let time = phase * TALK_SECONDS;
    // The head and the hands mark the stressed syllables, and the head nods at the end.
    let stress = pulses(time, &[(0.75, 1.0), (1.5, 0.7), (2.2, 0.5), (3.5, 1.0), (4.2, 0.8)], 0.35);
    let nod = pulses(time, &[(5.15, 1.0), (5.65, 0.6)], 0.3);
    stand(pose, 0.5 * wave(phase, 0.2), wave(2.0 * phase, 0.0), 0.02);
    let turn = yaw(7.0 * wave(phase, 0.6)) * roll(3.0 * wave(2.0 * phase, 0.3));
    pose.orient("Head", turn * pitch(4.0 * stress + 8.0 * nod - 1.0));

    // The right hand speaks both phrases, and the left joins it for the second.
    let left = ramp(time, 2.5, 3.4) * ramp(time, 5.5, 4.4);
    let right = 0.85 + 0.15 * ramp(time, 0.0, 0.6) * ramp(time, 5.8, 4.6);
    for (side, raised) in SIDES.into_iter().zip([left, right]) {
        let rest = Arm::RELAXED;
        let arm = Arm {
            forwards: rest.forwards + raised * (8.0 + 5.0 * stress),
            outwards: rest.outwards + raised * 4.0,
            inwards: rest.inwards + raised * (10.0 - 28.0 * stress),
            elbow: rest.elbow + raised * (78.0 - 16.0 * stress),
            pronation: rest.pronation - raised * (40.0 + 25.0 * stress),
            wrist: rest.wrist - raised * 16.0 * stress,
            curl: rest.curl - raised * (6.0 + 10.0 * stress),
        };
        arm.apply(pose, side);
    }
    let smile = [
        (0.0, 0.3),
        (0.6, 0.1),
        (2.2, 0.1),
        (2.6, 0.5),
        (3.2, 0.15),
        (4.6, 0.2),
        (5.2, 0.9),
        (6.0, 0.3),
    ];
    pose.weights.insert(JAW_OPEN, pulses(time, SYLLABLES, 0.14));
    pose.weights.insert(SMILE, keyed(&smile, time));
    blink(pose, time, &[2.4, 5.0]);
}

/// On a seat 0.45 m high, with the hips above the origin.
fn sit(pose: &mut Pose, phase: f64) {
    let breath = wave(phase, 0.4);
    pose.root.y = 0.598;
    pose.turn("Pelvis", pitch(-16.0));
    pose.turn("Spine", pitch(2.0));
    pose.turn("Chest", pitch(5.0 - 1.3 * breath));
    pose.orient("Head", yaw(5.0 * wave(phase, 0.15)) * pitch(2.0));
    for side in SIDES {
        plant(pose, side, 0.03, 0.44);
        Arm { forwards: 10.0, elbow: 55.0, pronation: 80.0, curl: 9.0, ..Arm::RELAXED }
            .apply(pose, side);
        let palm_down = pitch(-77.0) * yaw(-80.0);
        rest_hand(
            pose,
            side,
            DVec3::new(0.132, 0.627, 0.19),
            palm_down,
            DVec3::new(0.5, 0.0, -1.0),
        );
    }
    blink(pose, phase * SIT_SECONDS, &[1.4]);
}

fn only_blink(pose: &mut Pose, phase: f64) {
    blink(pose, phase * BLINK_SECONDS, &[0.9, 3.2]);
}

/// Stands with the weight on the left leg if `shift` is 1, and on the right if it is -1.
fn stand(pose: &mut Pose, shift: f64, breath: f64, wider: f64) {
    pose.root.x += 0.04 * shift;
    pose.root.y -= 0.002 + 0.005 * shift * shift;
    pose.turn("Pelvis", roll(3.5 * shift));
    pose.turn("Spine", roll(2.0 * shift));
    pose.turn("Chest", pitch(-1.1 * breath) * roll(-3.0 * shift));
    for side in SIDES {
        plant(pose, side, wider, 0.0);
    }
}

/// Has the eyes shut at each of these seconds. Lids close faster than they open.
fn blink(pose: &mut Pose, time: f64, shut: &[f64]) {
    let closure = |&at: &f64| ramp(time - at, -0.1, -0.01) * ramp(time - at, 0.2, 0.04);
    pose.weights.insert(BLINK, shut.iter().map(closure).sum());
}

/// Rises to each time and height, and is 0 more than `reach` seconds from them all.
fn pulses(time: f64, peaks: &[(f64, f64)], reach: f64) -> f64 {
    peaks.iter().map(|&(at, height)| height * ramp((time - at).abs(), reach, 0.0)).sum()
}
