//! An adult of 1.72 m in a T-shirt, trousers and shoes.
//!
//! Each surface is modelled as its left half and mirrored. A morph target is the same figure built
//! again with another expression.

mod arms;
mod clothes;
mod face;
mod gaits;
mod head;
mod limbs;
mod resting;
mod section;
mod skinning;

use glam::DVec3;

use crate::mesh::Colour;
use crate::skeleton::Skeleton;
use crate::surface::{Morph, Surface};
use face::{BLINK, Expression, JAW_OPEN, SMILE};

const SKIN: Colour = 0xdba583;
const HAIR: Colour = 0x4a3223;
const SHIRT: Colour = 0x3f8f9b;
const TROUSERS: Colour = 0x3b4660;
const SHOES: Colour = 0x4b3a30;

pub fn glb() -> Vec<u8> {
    let skeleton = skeleton();
    let neutral = Expression::default();
    let morphs = [
        (BLINK, Expression { blink: 1.0, ..neutral }),
        (JAW_OPEN, Expression { jaw_open: 1.0, ..neutral }),
        (SMILE, Expression { smile: 1.0, ..neutral }),
    ]
    .map(|(name, expression)| Morph { name, surfaces: surfaces(&skeleton, expression) });
    let [idle, idle2, talk, sit, blink] = resting::CLIPS;
    let [walk, run] = gaits::CLIPS;
    let clips = [idle, idle2, walk, run, talk, sit, blink];
    crate::glb::encode_smooth("pedestrian", &surfaces(&skeleton, neutral), &morphs, &clips)
}

fn surfaces(skeleton: &Skeleton, expression: Expression) -> Vec<Surface<'_>> {
    let mut skin = Surface::new("Skin", skeleton, SKIN);
    head::skull(&mut skin, expression);
    let face = face::Face::on(&skin, expression);
    let mut hair = Surface::new("Hair", skeleton, HAIR);
    head::hair(&mut hair);
    hair.sheet(face.brow(), skinning::head);
    let (eyes, mouth, lid) = (face.eye(), face.mouth(), face.lid());
    skin.sheet(lid, skinning::head);
    head::ear(&mut skin);
    head::neck(&mut skin);
    arms::arm(&mut skin);
    let shirt = clothes::shirt(Surface::new("Shirt", skeleton, SHIRT));
    let trousers = clothes::trousers(Surface::new("Trousers", skeleton, TROUSERS));
    let shoes = clothes::shoe(Surface::new("Shoes", skeleton, SHOES));
    [skin, hair, eyes, mouth, shirt, trousers, shoes].map(Surface::mirrored).into()
}

fn skeleton() -> Skeleton {
    // Whole millimetres, since the file rounds the bones' offsets.
    let on_arm = |point| ((arms::place(DVec3::from(point)) * 1e3).round() / 1e3).to_array();
    Skeleton::new(&[
        ("Hips", "", [0.0, 0.94, 0.0]),
        ("Pelvis", "Hips", [0.0, 0.92, 0.0]),
        ("Thigh.L", "Pelvis", [0.086, 0.89, 0.0]),
        ("Shin.L", "Thigh.L", [0.09, 0.485, 0.012]),
        ("Foot.L", "Shin.L", [0.09, 0.08, -0.015]),
        ("Toe.L", "Foot.L", [0.09, 0.02, 0.11]),
        ("Spine", "Hips", [0.0, 1.03, -0.01]),
        ("Chest", "Spine", [0.0, 1.20, -0.01]),
        ("Neck", "Chest", [0.0, 1.45, -0.02]),
        ("Head", "Neck", [0.0, 1.54, -0.01]),
        ("UpperArm.L", "Chest", on_arm([0.0; 3])),
        ("Forearm.L", "UpperArm.L", on_arm([0.0, arms::ELBOW, 0.0])),
        ("Hand.L", "Forearm.L", on_arm([0.0, arms::WRIST, 0.0])),
        ("Thumb.L", "Hand.L", on_arm([-0.006, -0.555, 0.02])),
        ("Fingers.L", "Hand.L", on_arm([0.0, arms::KNUCKLES, 0.0])),
        ("Fingertips.L", "Fingers.L", on_arm([0.0, arms::FINGER_JOINTS, 0.0])),
    ])
}
