//! The bare arm and the hand.
//!
//! They are modelled hanging from a shoulder at the origin, with the palm inwards and the thumb
//! forwards. At rest they are spread, which leaves room to skin the armpit.

use glam::{DQuat, DVec3};

use super::section::{ROUND, Section, moved, ring};
use super::skinning;
use crate::pose::{pitch, roll};
use crate::surface::Surface;

const SHOULDER: DVec3 = DVec3::new(0.172, 1.378, -0.012);
pub const ELBOW: f64 = -0.285;
pub const WRIST: f64 = -0.53;
pub const KNUCKLES: f64 = -0.62;
pub const FINGER_JOINTS: f64 = -0.66;

#[rustfmt::skip]
const ARM: [Section; 12] = [
    [-0.130,  0.000, 0.040, 0.044, -0.044],
    [-0.200,  0.000, 0.039, 0.044, -0.042],
    [-0.250,  0.000, 0.036, 0.037, -0.038],
    [ELBOW,   0.000, 0.036, 0.033, -0.040],
    [-0.320,  0.000, 0.038, 0.038, -0.039],
    [-0.375,  0.000, 0.036, 0.039, -0.038],
    [-0.495,  0.000, 0.021, 0.028, -0.027],
    [WRIST,   0.000, 0.018, 0.026, -0.026],
    [-0.565, -0.001, 0.019, 0.039, -0.037],
    [-0.608,  0.000, 0.014, 0.043, -0.041],
    [-0.632,  0.000, 0.007, 0.036, -0.034],
    [-0.638,  0.000, 0.000, 0.000,  0.000],
];

/// Each finger's Z and its length from the knuckle, starting with the forefinger.
const FINGERS: [(f64, f64); 4] = [(0.030, 0.078), (0.010, 0.085), (-0.010, 0.079), (-0.029, 0.064)];

/// The rotation from hanging to the rest pose.
pub fn spread() -> DQuat {
    roll(22.0)
}

/// Where a point of the hanging arm is at rest.
pub fn place(point: DVec3) -> DVec3 {
    SHOULDER + spread() * point
}

/// The inverse of [`place`].
pub fn hanging(point: DVec3) -> DVec3 {
    spread().inverse() * (point - SHOULDER)
}

pub fn arm(skin: &mut Surface) {
    let exponent = |section: Section| if section[0] < WRIST { 3.0 } else { ROUND };
    skin.sheet(
        ARM.map(|section| moved(ring(section, exponent(section), 10), place)),
        skinning::arm,
    );

    for (z, length) in FINGERS {
        let radii = [(-0.012, 0.0115), (0.04, 0.0102), (length - 0.007, 0.0085), (length, 0.0)];
        let knuckle = DVec3::new(0.0, KNUCKLES, z);
        skin.sheet(radii.map(|ring| digit(ring, knuckle, DQuat::IDENTITY)), skinning::arm);
    }
    let radii = [(0.0, 0.015), (0.035, 0.016), (0.06, 0.012), (0.085, 0.0098), (0.093, 0.0)];
    let (base, slant) = (DVec3::new(-0.002, -0.54, 0.01), roll(-16.0) * pitch(-32.0));
    skin.sheet(radii.map(|ring| digit(ring, base, slant)), skinning::thumb);
}

/// A ring of a finger or a thumb, at a distance along it.
fn digit((distance, radius): (f64, f64), base: DVec3, slant: DQuat) -> Vec<DVec3> {
    let row = ring([-distance, 0.0, radius, radius, -radius], ROUND, 6);
    moved(row, |point| place(base + slant * point))
}
