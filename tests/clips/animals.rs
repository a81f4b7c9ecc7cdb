//! Clips on bodies with four legs.

use cavalcade::{Armature, Crowd, Legs, Play};
use glam::{DAffine3, DQuat, DVec3};

use super::support::*;

const LEGS: [(&str, f64, f64); 4] =
    [("front_l", 0.1, 1.0), ("front_r", -0.1, 1.0), ("back_l", 0.1, 0.0), ("back_r", -0.1, 0.0)];

/// An animal `size` high whose legs have a joint at each of these shares of that, zigzagging.
fn animal(size: f64, joints: &[f64]) -> Armature {
    let mut bones =
        vec![("hips".to_owned(), None), ("chest".into(), Some(0)), ("head".into(), Some(1))];
    let mut places = vec![DVec3::Y, DVec3::new(0.0, 1.0, 1.0), DVec3::new(0.0, 1.3, 1.3)];
    for (leg, x, z) in LEGS {
        for (number, &height) in joints.iter().enumerate() {
            let parent = if number == 0 { usize::from(z > 0.0) } else { bones.len() - 1 };
            bones.push((format!("{}{number}_{leg}", joints.len()), Some(parent)));
            places.push(DVec3::new(x, height, z + if number == 1 { 0.12 } else { 0.0 }));
        }
    }
    rigged(bones, &places.into_iter().map(|it| DAffine3::from_translation(it * size)).collect())
}

/// A dog of three joints a leg, which shuffles along in diagonal pairs.
fn trotting(dog: &Armature, time: f64) -> Pose {
    let mut pose = pose(dog, None, 0.0);
    for (leg, x, z) in LEGS {
        let swing =
            DQuat::from_rotation_x(x * (z - 0.5) * 5.0 * (time * std::f64::consts::TAU).sin());
        pose = super::person::turned(dog, pose, &format!("30_{leg}"), swing);
    }
    moved(DAffine3::from_translation(DVec3::Z * 50.0 * time), pose)
}

#[test]
fn a_dogs_capture_puts_a_horses_hooves_where_its_paws_are_from_any_rest_pose() {
    let dog = animal(50.0, &[0.95, 0.5, 0.0]);
    let rest = pose(&dog, None, 0.0);
    let at_origin = moved(DAffine3::from_translation(DVec3::Y * -50.0), rest.clone());
    let heap = LEGS.iter().fold(at_origin.clone(), |pose, (leg, ..)| {
        super::person::turned(&dog, pose, &format!("30_{leg}"), DQuat::from_rotation_x(-1.57))
    });
    for rest in [rest, at_origin, heap] {
        let source = recorded(&rigged(hierarchy(&dog), &rest), 0..=60, |time| trotting(&dog, time));
        let mut horse = animal(1.5, &[0.95, 0.55, 0.15, 0.07, 0.0]);
        horse.retarget(&source).unwrap();
        for time in [0.0, 0.3, 1.6] {
            let [theirs, ours] = [&source, &horse].map(|it| pose(it, Some("Take"), time));
            for (leg, ..) in LEGS {
                let paw = at(&source, &theirs, &format!("32_{leg}"));
                assert_at(at(&horse, &ours, &format!("54_{leg}")), paw * 0.03, 0.05);
            }
        }
    }
}

#[test]
fn on_a_slope_a_leg_bends_and_its_hoof_keeps_its_shape() {
    let horse = animal(1.0, &[0.95, 0.55, 0.15, 0.07, 0.0]);
    let horse = recorded(&horse, 0..=30, |_| pose(&horse, None, 0.0)).bake().unwrap();
    let mut crowd = Crowd::new();
    let steed = crowd.spawn(&horse, cavalcade::Affine::IDENTITY).unwrap();
    crowd.play(steed, Play::new(horse.clip("Take").unwrap()).looping()).unwrap();
    crowd.set_legs(steed, &Legs::new(&horse).unwrap()).unwrap();
    let ground = |[x, _, z]: [f32; 3]| if x > 0.0 && z > 0.5 { 0.2 } else { 0.0 };
    for _ in 0..60 {
        crowd.advance(1.0 / 60.0).unwrap();
        let answer = |probe: &mut cavalcade::Probe| {
            probe.set_ground(ground(probe.position()), [0.0, 1.0, 0.0])
        };
        crowd.plant_feet(|probes| probes.iter_mut().for_each(answer)).unwrap();
    }
    let [ankle, hoof, tip] = ["52_front_l", "53_front_l", "54_front_l"].map(|bone| {
        glam::Vec3::from(crowd.bone(steed, horse.bone(bone).unwrap()).unwrap().translation())
    });
    assert_near(tip.y.into(), 0.2, 0.02);
    assert_near((hoof - ankle).angle_between(tip - hoof).into(), 0.0, 1e-3);
}
