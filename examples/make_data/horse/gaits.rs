//! The horse's clips. In both gaits the left hind hoof lands at phase 0, so they blend in step.

use glam::DVec3;

use crate::motion::{Loop, keyed, wave};
use crate::pose::{Pose, pitch, roll, yaw};
use crate::stride::{Sole, Stride};

pub const CLIPS: [Loop; 3] = [
    Loop { name: "Idle", seconds: 4.8, spans: 48, travel: 0.0, pose: idle },
    Loop { name: "Walk", seconds: 1.2, spans: 48, travel: WALK.hind.length, pose: walk },
    Loop { name: "Gallop", seconds: 0.6, spans: 80, travel: GALLOP.hind.length, pose: gallop },
];

const HOOF: Sole = Sole { heel: -0.043, toe: 0.113, toe_height: 0.0 };

struct Gait {
    fore: Stride,
    hind: Stride,
    /// The phase at which each hoof lands, left then right.
    fore_landings: [f64; 2],
    hind_landings: [f64; 2],
    /// How many degrees the knees fold in the air. The hocks fold half as far.
    fold: f64,
}

const STAND: Gait = Gait {
    fore: Stride::STANDING,
    hind: Stride::STANDING,
    fore_landings: [0.0; 2],
    hind_landings: [0.0; 2],
    fold: 0.0,
};

/// Four even beats, each fore hoof following the hind hoof on its own side.
const WALK: Gait = {
    let hind = Stride {
        length: 1.6,
        duty: 0.625,
        lands_ahead: 0.52,
        lift: &[(1.0, 0.0), (1.4, 0.07), (2.0, 0.0)],
        tilt: &[(0.75, 0.0), (1.25, 70.0), (1.95, 0.0)],
    };
    Gait {
        fore: Stride { lands_ahead: 0.44, ..hind },
        hind,
        fore_landings: [0.25, 0.75],
        hind_landings: [0.0, 0.5],
        fold: 55.0,
    }
};

/// A transverse gallop on the right lead: hind, hind, fore, fore, and from 0.7 all four in the air.
const GALLOP: Gait = {
    let hind = Stride {
        length: 4.8,
        duty: 0.2,
        lands_ahead: 0.52,
        lift: &[(1.0, 0.0), (1.25, 0.30), (1.7, 0.26), (2.0, 0.0)],
        tilt: &[(0.5, 0.0), (1.0, 50.0), (1.2, 115.0), (1.55, 85.0), (1.95, 0.0)],
    };
    let lift = &[(1.0, 0.0), (1.25, 0.36), (1.75, 0.40), (2.0, 0.0)];
    let tilt = &[(0.5, 0.0), (1.0, 50.0), (1.22, 140.0), (1.55, 90.0), (1.88, -25.0), (2.0, 0.0)];
    Gait {
        fore: Stride { lands_ahead: 0.44, lift, tilt, ..hind },
        hind,
        fore_landings: [0.35, 0.5],
        hind_landings: [0.0, 0.15],
        fold: 105.0,
    }
};

fn idle(pose: &mut Pose, phase: f64) {
    pose.root.y += 0.004 * wave(2.0 * phase, 0.0) - 0.004;
    pose.turn("Neck1", pitch(6.0 + 5.0 * wave(phase, 0.5)) * yaw(5.0 * wave(phase, 0.25)));
    pose.turn("Head", pitch(3.0 * wave(2.0 * phase, 0.2)) * yaw(6.0 * wave(phase, 0.35)));
    for (ear, when) in [("Ear.L", 0.2), ("Ear.R", 0.65)] {
        let flick = keyed(&[(when, 0.0), (when + 0.04, -40.0), (when + 0.2, 0.0)], phase);
        pose.turn(ear, pitch(flick));
    }
    swish(pose, 2.0 * phase, 9.0);
    legs(pose, &STAND, phase);
}

fn walk(pose: &mut Pose, phase: f64) {
    // The hips dip as each hind hoof lands, and the withers and head as each fore hoof does.
    let beat = 2.0 * phase;
    pose.root.y -= 0.04;
    pose.turn("Hips", pitch(-1.6 * wave(beat, 0.1)));
    pose.turn("Croup", roll(2.0 * wave(phase, 0.3)));
    pose.turn("Neck1", pitch(12.0 + 3.5 * wave(beat, 0.75)));
    pose.turn("Head", pitch(-6.0 + 2.0 * wave(beat, 0.9)));
    swish(pose, phase, 6.0);
    legs(pose, &WALK, phase);
}

fn gallop(pose: &mut Pose, phase: f64) {
    // The body rocks from the hind legs onto the fore, and the back rounds to gather them in the
    // air.
    pose.root.y += 0.055 * wave(phase, 0.85) - 0.055;
    pose.turn("Hips", pitch(4.5 * wave(phase, 0.62)));
    pose.turn("Croup", pitch(-2.0 - 9.0 * wave(phase, 0.88)));
    pose.turn("Neck1", pitch(20.0 + 6.0 * wave(phase, 0.6)));
    pose.turn("Neck2", pitch(2.0 + 3.0 * wave(phase, 0.7)));
    pose.turn("Head", pitch(-24.0 - 5.0 * wave(phase, 0.65)));
    for ear in ["Ear.L", "Ear.R"] {
        pose.turn(ear, pitch(-30.0));
    }
    for (tuft, peak) in [("Mane1", 0.3), ("Mane2", 0.0)] {
        pose.turn(tuft, pitch(12.0 * wave(2.0 * phase, peak)) * roll(25.0 * wave(phase, peak)));
    }
    for (bone, lift, peak) in [("Tail1", 32.0, 0.1), ("Tail2", 28.0, 0.3), ("Tail3", 12.0, 0.5)] {
        pose.turn(bone, pitch(lift + 14.0 * wave(phase, peak)));
    }
    legs(pose, &GALLOP, phase);
}

/// Sends a wave down the tail, from side to side.
fn swish(pose: &mut Pose, phase: f64, degrees: f64) {
    for (bone, peak) in [("Tail1", 0.0), ("Tail2", 0.12), ("Tail3", 0.25)] {
        pose.turn(bone, roll(degrees * wave(phase, peak)));
    }
}

/// The angles of the knees and hocks are set directly, so that they lock under load. IK turns only
/// the joints above them.
fn legs(pose: &mut Pose, gait: &Gait, phase: f64) {
    let fold = |progress| gait.fold * keyed(&[(0.92, 0.0), (1.45, 1.0), (1.92, 0.0)], progress);
    for (index, side) in ["L", "R"].into_iter().enumerate() {
        let on_side = |bone| format!("{bone}.{side}");

        let [shoulder, arm, forearm, cannon, hoof] =
            ["Shoulder", "UpperArm", "Forearm", "ForeCannon", "ForeHoof"].map(on_side);
        let rest = pose.skeleton.origin(&hoof);
        let step = gait.fore.step(rest, &HOOF, phase - gait.fore_landings[index]);
        // A horse has no collarbone, and its shoulder blade swings with the leg.
        pose.turn(&shoulder, pitch(-30.0 * (step.ankle.z - rest.z)));
        pose.turn(&cannon, pitch(fold(step.progress)));
        step.take(pose, [&arm, &forearm, &hoof], DVec3::NEG_Z);

        let [thigh, gaskin, cannon, hoof] =
            ["Thigh", "Gaskin", "HindCannon", "HindHoof"].map(on_side);
        let rest = pose.skeleton.origin(&hoof);
        let step = gait.hind.step(rest, &HOOF, phase - gait.hind_landings[index]);
        // The hock opens at both ends of the leg's sweep.
        let sweep = step.ankle.z - rest.z;
        pose.turn(&cannon, pitch(40.0 * sweep * sweep - 0.5 * fold(step.progress)));
        step.take(pose, [&thigh, &gaskin, &hoof], DVec3::Z);
    }
}
