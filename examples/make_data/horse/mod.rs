//! A saddled bay horse, 1.6 m at the withers.

mod body;
mod gaits;

use crate::skeleton::Skeleton;

pub fn glb() -> Vec<u8> {
    let skeleton = Skeleton::new(&[
        ("Hips", "", [0.0, 1.30, 0.0]),
        ("Saddle", "Hips", [0.0, 1.62, 0.06]),
        ("Chest", "Hips", [0.0, 1.30, 0.30]),
        ("Neck1", "Chest", [0.0, 1.36, 0.62]),
        ("Neck2", "Neck1", [0.0, 1.68, 0.90]),
        ("Head", "Neck2", [0.0, 1.93, 1.13]),
        ("Ear.L", "Head", [0.065, 2.01, 1.15]),
        ("Mane1", "Neck1", [0.0, 1.70, 0.60]),
        ("Mane2", "Neck2", [0.0, 1.92, 0.90]),
        ("Shoulder.L", "Chest", [0.16, 1.52, 0.44]),
        ("UpperArm.L", "Shoulder.L", [0.16, 1.18, 0.68]),
        ("Forearm.L", "UpperArm.L", [0.16, 0.95, 0.46]),
        ("ForeCannon.L", "Forearm.L", [0.16, 0.51, 0.48]),
        ("ForeHoof.L", "ForeCannon.L", [0.16, 0.17, 0.47]),
        ("Croup", "Hips", [0.0, 1.38, -0.28]),
        ("Thigh.L", "Croup", [0.17, 1.32, -0.60]),
        ("Gaskin.L", "Thigh.L", [0.17, 0.96, -0.42]),
        ("HindCannon.L", "Gaskin.L", [0.17, 0.57, -0.72]),
        ("HindHoof.L", "HindCannon.L", [0.17, 0.17, -0.69]),
        ("Tail1", "Croup", [0.0, 1.48, -0.82]),
        ("Tail2", "Tail1", [0.0, 1.36, -1.02]),
        ("Tail3", "Tail2", [0.0, 1.04, -1.09]),
    ]);
    crate::glb::encode("horse", &body::mesh(&skeleton), &gaits::CLIPS)
}
