//! The sample characters in `data/` keep the promises that docs and examples rely on.

use cavalcade::reference::{Figure, Sample};
use cavalcade::{Affine, Armature};
use glam::{DAffine3, DVec3};

const HOOVES: [&str; 4] = ["HindHoof.L", "ForeHoof.L", "HindHoof.R", "ForeHoof.R"];
const FEET: [&str; 2] = ["Foot.L", "Foot.R"];
const TOES: [&str; 2] = ["Toe.L", "Toe.R"];
/// The front edge of a sole, in its bone's space. A foot rolls over it to leave the ground.
const HOOF_TOE: DVec3 = DVec3::new(0.0, -0.17, 0.113);
const BOOT_TOE: DVec3 = DVec3::new(0.0, -0.09, 0.19);
/// The pedestrian's toes bend, so the sole under their joint stays down as the heel rises.
const SHOE_BALL: DVec3 = DVec3::new(0.0, -0.02, 0.0);

fn sample(name: &str) -> Armature {
    cavalcade::load(format!("{}/data/{name}.glb", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn pose(armature: &Armature, clip: &str, phase: f64) -> Vec<DAffine3> {
    let clip = armature.clips().iter().position(|it| it.name() == clip).unwrap();
    let sample = Sample::new(Some(clip), phase * armature.clips()[clip].duration(), 1.0);
    let parts = Figure::new(armature, Affine::IDENTITY).with_mix([sample]).pose().unwrap();
    parts[0].iter().map(DAffine3::from_cols_array).collect()
}

fn toe(armature: &Armature, clip: &str, foot: &str, phase: f64) -> DVec3 {
    let toe = match foot {
        "Foot.L" | "Foot.R" => BOOT_TOE,
        "Toe.L" | "Toe.R" => SHOE_BALL,
        _ => HOOF_TOE,
    };
    pose(armature, clip, phase)[armature.bone_index(foot).unwrap()].transform_point3(toe)
}

#[test]
fn every_clip_ends_as_it_starts_but_for_its_travel() {
    for armature in ["horse", "rider", "lance", "pedestrian"].map(sample) {
        for clip in armature.clips().iter().map(|clip| clip.name()) {
            let [first, last] = [0.0, 1.0].map(|phase| pose(&armature, clip, phase));
            let travel = last[0].translation.z - first[0].translation.z;
            assert_eq!(travel > 1.0, ["Walk", "Run", "Gallop"].contains(&clip), "{clip}");
            let bones = armature.skins()[0].joints().iter().map(|&(bone, _)| bone);
            for bone in bones {
                let moved = DAffine3::from_translation(DVec3::Z * travel) * first[bone];
                assert!(moved.abs_diff_eq(last[bone], 1e-6), "{clip}, bone {bone}");
            }
        }
    }
}

#[test]
fn planted_feet_stay_within_three_millimetres() {
    let [horse, rider, pedestrian] = ["horse", "rider", "pedestrian"].map(sample);
    // The phases at which the feet land, and the part of the cycle after that with the toe down.
    let gaits: [(_, _, &[&str], &[f64], _); 6] = [
        (&horse, "Walk", &HOOVES, &[0.0, 0.25, 0.5, 0.75], 0.0..0.625),
        (&horse, "Gallop", &HOOVES, &[0.0, 0.35, 0.15, 0.5], 0.0..0.2),
        (&rider, "Walk", &FEET, &[0.0, 0.5], 0.125..0.6),
        (&rider, "Run", &FEET, &[0.0, 0.5], 0.075..0.3),
        (&pedestrian, "Walk", &TOES, &[0.0, 0.5], 0.12..0.55),
        (&pedestrian, "Run", &TOES, &[0.0, 0.5], 0.06..0.25),
    ];
    for (armature, clip, feet, landings, down) in gaits {
        let lap =
            pose(armature, clip, 1.0)[0].translation - pose(armature, clip, 0.0)[0].translation;
        for (foot, landing) in feet.iter().zip(landings) {
            let at = |phase: f64| toe(armature, clip, foot, phase.fract()) + lap * phase.floor();
            let footprint = at(landing + down.start).with_y(0.0);
            for step in 0..=97 {
                let phase = landing + down.start + (down.end - down.start) * f64::from(step) / 97.0;
                let slip = at(phase).distance(footprint);
                assert!(slip < 0.003, "{foot} is {slip} m off in {clip} at {phase}");
            }
        }
    }
}

#[test]
fn the_gallop_has_a_moment_of_suspension() {
    let horse = sample("horse");
    for hoof in HOOVES {
        assert!(toe(&horse, "Gallop", hoof, 0.85).y > 0.05, "{hoof}");
    }
}

#[test]
fn the_pedestrian_is_a_humanoid_whose_gait_has_everyday_speeds() {
    let mut pedestrian = sample("pedestrian");
    assert!(pedestrian.is_humanoid());
    let reports = pedestrian.make_gait(&["Idle", "Walk", "Run"]).unwrap();
    for (report, expected) in reports.iter().zip([0.0, 1.35, 3.3]) {
        let speed = report.travel().speed();
        assert!((speed - expected).abs() < 0.01, "{speed} m/s, not {expected}");
    }
}

#[test]
fn the_pedestrian_runs_with_a_moment_of_flight() {
    let pedestrian = sample("pedestrian");
    for foot in TOES {
        assert!(toe(&pedestrian, "Run", foot, 0.41).y > 0.03, "{foot}");
    }
}

#[test]
fn the_pedestrian_keeps_both_feet_planted_at_rest() {
    let pedestrian = sample("pedestrian");
    for clip in ["Idle", "Idle2", "Talk", "Sit", "Blink"] {
        for foot in TOES {
            let footprint = toe(&pedestrian, clip, foot, 0.0).with_y(0.0);
            for step in 0..=97 {
                let slip = toe(&pedestrian, clip, foot, f64::from(step) / 97.0).distance(footprint);
                assert!(slip < 0.003, "{foot} is {slip} m off in {clip} at step {step}");
            }
        }
    }
}

#[test]
fn roles_name_the_samples_bones() {
    let person = cavalcade::load("data/pedestrian.glb").unwrap();
    let roles = person.roles();
    let bone = |role| roles.iter().find(|it| it.0 == role).map(|it| person.bones()[it.1].name());
    let asked = [
        "hips",
        "spine",
        "chest",
        "neck",
        "head",
        "left_lower_arm",
        "right_upper_leg",
        "right_toes",
    ];
    let wanted = ["Hips", "Spine", "Chest", "Neck", "Head", "Forearm.L", "Thigh.R", "Toe.R"];
    assert_eq!(asked.map(bone), wanted.map(Some));
    assert_eq!(cavalcade::load("data/horse.glb").unwrap().roles(), []);
}
