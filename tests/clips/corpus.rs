//! Real captures on real bodies.

use std::path::Path;

use cavalcade::{Armature, Axis, ErrorKind, Retarget};
use glam::{DQuat, DVec3, Vec3Swizzles};

use super::support::*;

const HUMANOID: &str = "gltf/AnimationLibrary_Godot_Standard.gltf";
const WALK: &str = "bvh/cmu_12_01_walk.bvh";
const RUN: &str = "rigs/cmu_02_03_run.bvh";

/// A left upper arm, forearm, hand, thigh, shin and foot. `right` gives the others.
type Joints = [&'static str; 6];

const CMU: Joints = ["LeftArm", "LeftForeArm", "LeftHand", "LeftUpLeg", "LeftLeg", "LeftFoot"];
const POSER: Joints = ["lShldr", "lForeArm", "lHand", "lThigh", "lShin", "lFoot"];
const RIGIFY: Joints =
    ["DEF-upper_arm.L", "DEF-forearm.L", "DEF-hand.L", "DEF-thigh.L", "DEF-shin.L", "DEF-foot.L"];

const BANDAI: Joints = ["UpperArm_L", "LowerArm_L", "Hand_L", "UpperLeg_L", "LowerLeg_L", "Foot_L"];
const MAKEHUMAN: Joints = ["UpArm_L", "LoArm_L", "Hand_L", "UpLeg_L", "LoLeg_L", "Foot_L"];

fn right(left: &str) -> String {
    match left.strip_prefix('l') {
        Some(part) => format!("r{part}"),
        None => left.replace("Left", "Right").replace(".L", ".R").replace("_L", "_R"),
    }
}

fn load(file: &str) -> Armature {
    cavalcade::load(Path::new(&std::env::var_os("CAVALCADE_CORPUS").unwrap()).join(file)).unwrap()
}

/// Each with the turn from facing +Z to facing as it does.
fn bodies() -> Vec<(Armature, DQuat)> {
    let files = [HUMANOID, "gltf/Knight.glb", "rigs/human-male.glb", "rigs/human-bunny.glb"];
    let ahead =
        files.map(load).into_iter().chain([rider()]).map(|it| (without_clips(it), DQuat::IDENTITY));
    let vrm = (load("rigs/Godette_vrm_v4.vrm"), DQuat::from_rotation_y(std::f64::consts::PI));
    ahead.chain([vrm]).collect()
}

/// Those, and rigs that are not one tree or that number their fingers.
fn all_bodies() -> Vec<(Armature, DQuat)> {
    let files = ["wild/rigify_all.glb", "wild/rigify_def.glb", "wild/rocketbox_female.fbx"];
    bodies().into_iter().chain(files.map(|it| (without_clips(load(it)), DQuat::IDENTITY))).collect()
}

/// The ankles, and the bone after each if there is one.
fn soles(body: &Armature) -> Vec<usize> {
    let toes = |foot| body.bones().iter().position(|bone| bone.parent() == Some(foot));
    body.feet().into_iter().flat_map(|foot| [Some(foot), toes(foot)]).flatten().collect()
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn every_capture_fits_every_body() {
    let mut humanoid = load(HUMANOID);
    humanoid.retain_clips(|clip| clip.name() == "Walk_Loop");
    let sources = [
        (load(WALK), CMU),
        (load(RUN), POSER),
        (load("fbx/cmu_91_48.fbx"), POSER),
        (humanoid, RIGIFY),
        (load("wild/bandai_walk.bvh"), BANDAI),
        (load("wild/bandai_walk_back.bvh"), BANDAI),
        (load("wild/bandai_dash.bvh"), BANDAI),
        (load("wild/makehuman_walk.bvh"), MAKEHUMAN),
    ];
    let bodies = all_bodies();
    for (source, left) in &sources {
        let clip = &source.clips()[0];
        let upright = DQuat::from_rotation_x(if source.up_axis() == Axis::Z {
            -std::f64::consts::FRAC_PI_2
        } else {
            0.0
        });
        // A capture's first frame is a rest pose that was put in front of it.
        let times = Vec::from_iter((1..=40).map(|step| clip.duration() * f64::from(step) / 40.0));
        for (body, facing) in &bodies {
            let about = format!("{} on {}", source.name(), body.name());
            let mut body = body.clone();
            let report = body.retarget(source).unwrap();
            let follower = |bone: &str| report.pairs().find(|pair| pair.0 == bone).unwrap().1;
            let (rest, soles) = (pose(&body, None, 0.0), soles(&body));
            let mut clearances = Vec::new();
            for &time in &times {
                let [theirs, ours] = [source, &body].map(|it| pose(it, Some(clip.name()), time));
                for joints in [left.map(String::from), left.map(right)] {
                    for limb in [0, 1, 3, 4].map(|joint| [&*joints[joint], &joints[joint + 1]]) {
                        let got = line(&body, &ours, limb.map(follower));
                        let angle =
                            got.angle_between(facing * upright * line(source, &theirs, limb));
                        let stretch =
                            got.length() / line(&body, &rest, limb.map(follower)).length();
                        assert!(angle.to_degrees() < 0.5, "{about}: {limb:?} is {angle} off");
                        assert!(
                            (stretch - 1.0).abs() < 0.01,
                            "{about}: {limb:?} is {stretch} long"
                        );
                    }
                }
                let over_rest = |&bone: &usize| ours[bone].translation.y - rest[bone].translation.y;
                clearances.push(soles.iter().map(over_rest).fold(f64::INFINITY, f64::min));
            }
            let lowest = clearances.into_iter().fold(f64::INFINITY, f64::min);
            assert!(lowest.abs() < 0.05 * rest[body.hips()].translation.y, "{about}: {lowest}");
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_captured_walk_goes_straight_for_ever_with_no_pop_or_slide() {
    let walk = load(WALK);
    for (mut body, facing) in bodies() {
        body.retarget(&walk).unwrap();
        let speed = body.make_loop("clip0").unwrap().travel().speed();
        let period = body.clip("clip0").unwrap().duration();
        assert!((1.1..1.4).contains(&period), "{period}");

        let film = Film::of_loop(&body, "clip0", 20.0 * period);
        assert_at(film.travel(body.hips()) / (20.0 * period * speed), facing * DVec3::Z, 2e-3);
        for sole in soles(&body) {
            assert!(film.slide(sole) < 0.15 * speed, "{}: {}", body.name(), film.slide(sole));
        }
        let (jolts, seam) = (film.jolts(), (period * RATE) as usize);
        let worst = |jolts: &[f64]| jolts.iter().copied().fold(0.0, f64::max);
        assert!(worst(&jolts[seam - 2..seam + 2]) <= worst(&jolts[2..seam - 2]), "{}", body.name());
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_gait_of_two_captures_keeps_its_feet_planted_at_any_pace() {
    let (sources, clips) =
        ([("walk", load(WALK)), ("run", load(RUN))], ["walk|clip0", "run|clip0"]);
    for (mut body, facing) in all_bodies() {
        for (name, source) in &sources {
            body.retarget_with(source, &Retarget::new().prefix(*name)).unwrap();
        }
        let reports = body.make_gait(&clips).unwrap();
        let [walk, run] = [0, 1].map(|clip| reports[clip].travel().speed());
        for pace in (0..=8).map(|step| walk + (run - walk) * f64::from(step) / 8.0) {
            let film = Film::of_gait(&body, &clips, pace, 6.0);
            let velocity = (facing * film.travel(body.hips())).xz() / (6.0 * pace);
            assert!(velocity.distance(glam::DVec2::Y) < 0.03, "{}: {velocity}", body.name());
            for sole in soles(&body) {
                let slide = film.slide(sole) / pace;
                assert!(slide < 0.15, "{} at {pace}: {slide}", body.name());
            }
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_horses_walk_and_gallop_are_put_in_step() {
    let (mut horse, clips) =
        (load("gltf/Horse.glb"), ["AnimalArmature|Walk", "AnimalArmature|Gallop"]);
    horse.retain_clips(|clip| clips.contains(&clip.name()));
    for clip in clips {
        assert!(horse.make_loop(clip).unwrap().travel().is_in_place());
    }
    // The animator's own hooves slide, so the most to ask is that blending adds nothing.
    let alone = clips.map(|clip| Film::of_loop(&horse, clip, 6.0));
    let slides_more = |horse: &Armature| {
        let blended = Film::of_gait(horse, &clips, 6.44, 6.0);
        let own = |hoof| f64::midpoint(alone[0].slide(hoof), alone[1].slide(hoof));
        Vec::from_iter(horse.feet().into_iter().map(|hoof| blended.slide(hoof) > own(hoof)))
    };
    assert_eq!(slides_more(&horse), [false, true, true, true]);
    horse.put_in_step(&clips).unwrap();
    assert_eq!(slides_more(&horse), [false; 4]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_vrm_animation_drives_the_arm_that_its_map_names() {
    let (source, mut body) = (load("rigs/test.vrma"), load("rigs/human-male.glb"));
    body.retarget(&source).unwrap();
    let swing = |arm| {
        let at = |time| line(&body, &pose(&body, Some("clip0"), time), arm);
        (0..30).map(|step| at(f64::from(step) / 10.0).angle_between(at(0.0))).fold(0.0, f64::max)
    };
    assert!(swing(["upperarm_r", "hand_r"]) > 1.0 && swing(["upperarm_l", "hand_l"]) < 1e-3);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn clips_in_place_go_as_their_feet_do_on_every_body() {
    let mut source = load(HUMANOID);
    source.retain_clips(|clip| ["Walk_Loop", "Sprint_Loop", "Dance_Loop"].contains(&clip.name()));
    for (mut body, _) in all_bodies() {
        let scale = body.retarget(&source).unwrap().scale();
        let [walk, sprint, dance] = ["Walk_Loop", "Sprint_Loop", "Dance_Loop"]
            .map(|clip| body.make_loop(clip).unwrap().travel().speed());
        let film = Film::of_loop(&body, "Walk_Loop", 4.0);
        let slides = soles(&body).into_iter().map(|sole| film.slide(sole) / walk);
        assert!(slides.fold(f64::INFINITY, f64::min) < 0.15, "{}", body.name());
        // The source's planted toes pass at 8.5 to 9.3, and each body's feet have their own length.
        assert!((7.0..11.0).contains(&(sprint / scale)), "{}: {}", body.name(), sprint / scale);
        assert_eq!(dance, 0.0, "{}", body.name());
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn what_was_made_as_one_loop_is_kept_whole_and_a_gesture_has_no_cycle() {
    let humanoid = load(HUMANOID);
    assert_eq!(humanoid.find_cycle("Idle_Loop").unwrap(), 0.0..2.5);
    assert_refused(&humanoid, ErrorKind::NoCycle, "no cycle", |it| it.make_loop("Roll_RM"));
    let mut body = load("rigs/human-male.glb");
    body.retarget(&load("bvh/fair_dab.bvh")).unwrap();
    assert_refused(&body, ErrorKind::NoCycle, "no cycle", |it| it.make_loop("clip0"));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_captures_jitter_at_the_foot_does_not_shake_the_body() {
    let (source, mut body) = (load(RUN), load("rigs/human-bunny.glb"));
    let scale = body.retarget(&source).unwrap().scale();
    let height = |it: &Armature, frame: u32| {
        pose(it, Some("clip0"), f64::from(frame) / 120.0)[it.hips()].translation.y
    };
    let lifts = Vec::from_iter((10..165).map(|it| height(&body, it) - height(&source, it) * scale));
    let jolts = lifts.windows(3).map(|it| (it[0] - 2.0 * it[1] + it[2]).abs());
    assert!(jolts.fold(0.0, f64::max) < 0.003);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn hooves_that_hang_beside_the_legs_follow_them() {
    let (fox, mut horse) = (load("gltf/Fox.glb"), load("gltf/Horse.glb"));
    let map = Retarget::only([
        ("b_Hip_01", "Back"),
        ("b_LeftUpperArm_09", "FrontUpperLeg.L"),
        ("b_LeftForeArm_010", "FrontLowerLeg.L"),
    ]);
    horse.retarget_with(&fox, &map).unwrap();
    let cannon = |pose: &Pose| line(&horse, pose, ["FrontLowerLeg.L", "FF.L"]);
    let (rest, running) = (pose(&horse, None, 0.0), pose(&horse, Some("Run"), 0.3));
    assert!(cannon(&running).angle_between(cannon(&rest)) > 0.2);
    assert_near(cannon(&running).length(), cannon(&rest).length(), 0.01);

    let person = load("gltf/PlatformerCharacter.glb");
    assert_refused(&horse, ErrorKind::UnknownName, "too little", |it| it.retarget(&person));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_library_that_rests_in_a_frame_of_a_roll_and_has_no_skin_still_walks() {
    let mut source = load(HUMANOID);
    let frame = pose(&source, Some("Roll"), 0.5);
    source.retain_clips(|clip| clip.name() == "Walk_Loop");
    let spoiled = recorded(&rigged(hierarchy(&source), &frame), 0..=40, |time| {
        pose(&source, Some("Walk_Loop"), time)
    });
    let mut body = load("rigs/human-male.glb");
    body.retarget(&source).unwrap();
    body.retarget(&spoiled).unwrap();
    for time in [0.2, 0.5, 1.0] {
        assert_same_places(
            &pose(&body, Some("Take"), time),
            &pose(&body, Some("Walk_Loop"), time),
            0.08,
        );
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_foxs_walk_fits_two_horses_with_no_map() {
    let fox = load("gltf/Fox.glb");
    for file in ["gltf/Horse.glb", "wild/mesh2motion_horse.glb"] {
        let mut horse = load(file);
        horse.retarget_with(&fox, &Retarget::new().prefix("fox")).unwrap();
        let rest = pose(&horse, None, 0.0);
        let stature =
            horse.feet().iter().map(|&it| rest[it].translation.z.abs()).sum::<f64>() / 2.0;
        for hoof in horse.feet() {
            let path = Vec::from_iter((0..20).map(|it| {
                pose(&horse, Some("fox|Walk"), f64::from(it) * 0.035)[hoof].translation
                    - rest[hoof].translation
            }));
            let least =
                |of: fn(&DVec3) -> f64| path.iter().map(of).fold(f64::INFINITY, f64::min) / stature;
            assert!(least(|it| it.y).abs() < 0.06, "{file}: {}", least(|it| it.y));
            assert!(-least(|it| -it.z) - least(|it| it.z) > 0.3, "{file}: a hoof takes no stride");
        }
    }
}
