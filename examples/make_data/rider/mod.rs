//! A knight, 1.8 m tall, with a shield on his left arm.
//!
//! At rest his forearms point forwards, and each hand's origin is inside its fist. Whatever is
//! mounted on a hand is thus gripped at its origin, along its Y axis.

mod body;
mod fighting;
mod gaits;

use crate::mesh::Colour;
use crate::skeleton::Skeleton;

pub const LIVERY: Colour = 0xb8242c;
pub const GOLD: Colour = 0xe8b93e;
pub const LEATHER: Colour = 0x4e3222;
pub const STEEL: Colour = 0xc4ccd6;
pub const LINEN: Colour = 0xf2eee4;

pub use fighting::FALL;

pub fn glb() -> Vec<u8> {
    let skeleton = skeleton();
    let mut mesh = body::mesh(&skeleton);
    body::shield(&mut mesh);
    crate::glb::encode("rider", &mesh, &gaits::CLIPS)
}

/// The same man on foot, with no shield, and with clips for fighting.
pub fn pikeman_glb() -> Vec<u8> {
    let clips = Vec::from_iter(gaits::CLIPS.into_iter().take(3).chain(fighting::CLIPS));
    crate::glb::encode("pikeman", &body::mesh(&skeleton()), &clips)
}

fn skeleton() -> Skeleton {
    Skeleton::new(&[
        ("Hips", "", [0.0, 0.98, 0.0]),
        ("Pelvis", "Hips", [0.0, 0.96, 0.0]),
        ("Thigh.L", "Pelvis", [0.10, 0.93, 0.0]),
        ("Shin.L", "Thigh.L", [0.10, 0.51, 0.025]),
        ("Foot.L", "Shin.L", [0.10, 0.09, 0.0]),
        ("Spine", "Hips", [0.0, 1.06, 0.0]),
        ("Chest", "Spine", [0.0, 1.26, 0.0]),
        ("Neck", "Chest", [0.0, 1.50, 0.0]),
        ("Head", "Neck", [0.0, 1.58, 0.0]),
        ("Plume1", "Head", [0.0, 1.82, 0.0]),
        ("Plume2", "Plume1", [0.0, 1.93, -0.12]),
        ("UpperArm.L", "Chest", [0.23, 1.44, 0.0]),
        ("Forearm.L", "UpperArm.L", [0.25, 1.15, 0.0]),
        ("Hand.L", "Forearm.L", [0.25, 1.15, 0.32]),
        ("Thumb.L", "Hand.L", [0.23, 1.18, 0.28]),
        ("Fingers.L", "Hand.L", [0.28, 1.15, 0.35]),
        ("Fingertips.L", "Fingers.L", [0.235, 1.15, 0.37]),
    ])
}
