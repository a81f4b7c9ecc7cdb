//! Foot IK against geometry alone. The reference is handed the library's own foot offsets, so it
//! cannot say whether those are right.

use std::f32::consts::TAU;

use cavalcade::*;
use fastrand::Rng;
use glam::{Affine3A, Quat, Vec3};

use crate::goals::{creature, vector};

/// A creature stands at rest on a random slope, and then sways over its feet.
pub fn feet_lie_on_a_slope_and_stay_there(seed: u64) -> Result<()> {
    let random = &mut Rng::with_seed(seed);
    let (creature, mut crowd) = (creature(random), Crowd::new());
    let (origin, size) = (vector(random, 5.0), 0.5 + random.f32());
    let normal = (Vec3::Y + vector(random, 0.15).with_y(0.0)).normalize();
    let placement = Transform::from_translation(origin.into())
        .with_axis_angle([0.0, 1.0, 0.0], random.f32() * TAU);
    let placement = Affine::from(placement.with_scale([size; 3]));
    let who = crowd.spawn(&creature.character, placement)?;

    let feet =
        Vec::from_iter((0..4).filter_map(|leg| creature.character.bone(&format!("f{leg}")).ok()));
    let posed = |crowd: &Crowd| {
        let mut poses = Poses::new();
        Evaluator::new().plan(crowd, View::all()).unwrap().write_poses(&mut poses);
        Vec::from_iter(feet.iter().map(|&foot| Affine3A::from(poses.bone(who, foot).unwrap())))
    };
    let on_the_level = posed(&crowd);
    // Only a similarity turns a foot by the very angle that it is asked to.
    let [x, y, z] = creature.armature.bones()[0].rest().scale().map(f32::abs);
    let is_similarity = x == y && y == z;
    crowd.set_legs(who, &creature.legs)?;

    let sway = vector(random, 0.08 * size).with_y(0.0);
    for tick in 0..20 {
        crowd.set_placement(
            who,
            Affine::from_translation((sway * tick as f32 / 20.0).into()) * placement,
        )?;
        crowd.advance(0.02)?;
        crowd.plant_feet(|probes| {
            for probe in probes {
                let point = Vec3::from(probe.position());
                probe.set_ground(point.y - (point - origin).dot(normal) / normal.y, normal.into());
            }
        })?;
        for (foot, level) in posed(&crowd).into_iter().zip(&on_the_level) {
            let (ankle, level_ankle) =
                (Vec3::from(foot.translation), Vec3::from(level.translation));
            let (height, want) = ((ankle - origin).dot(normal), level_ankle.y - origin.y);
            assert!(
                (height - want).abs() < 2e-3 * size,
                "an ankle is {height} over the ground, not {want}"
            );
            let slid = (ankle - level_ankle).with_y(0.0).length();
            assert!(slid < 2e-3 * size, "a foot has slid by {slid} in tick {tick}");
            let sole =
                foot.transform_vector3(level.inverse().transform_vector3(Vec3::Y)).normalize();
            let off = Quat::from_rotation_arc(sole, normal).xyz().length() * 2.0;
            assert!(!is_similarity || off < 2e-3, "a sole is {off} radians off the ground");
        }
    }
    Ok(())
}
