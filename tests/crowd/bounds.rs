use cavalcade::*;

use crate::stage::*;

/// Every bone of an instance at each of many small steps.
fn bones_over(crowd: &Crowd, instance: Instance, seconds: f64) -> Vec<Vec3> {
    let (mut crowd, mut places) = (crowd.clone(), Vec::new());
    for _ in 0..400 {
        let bones = crowd.character(instance).unwrap().bone_ids();
        places.extend(
            bones.map(|bone| Vec3::from(crowd.bone(instance, bone).unwrap().translation())),
        );
        crowd.advance(seconds / 400.0).unwrap();
    }
    places
}

/// The radius of an instance's sphere, having checked that it holds for so many seconds.
#[track_caller]
fn radius_that_holds(crowd: &Crowd, instance: Instance, seconds: f64) -> f32 {
    let sphere = crowd.tight_bounds(instance, 0.0).unwrap();
    for place in bones_over(crowd, instance, seconds) {
        assert!(
            place.distance(sphere.center().into()) <= sphere.radius(),
            "{place} is outside {sphere:?}"
        );
    }
    sphere.radius()
}

/// No sphere round `points` is smaller: it is half the distance between two of them.
#[cfg(feature = "gltf")]
fn least_radius(points: &[Vec3]) -> f32 {
    let furthest_from = |from: Vec3| {
        points.iter().copied().max_by(|a, b| a.distance(from).total_cmp(&b.distance(from))).unwrap()
    };
    let ends = points.iter().step_by(499).map(|&start| furthest_from(start));
    ends.map(|end| end.distance(furthest_from(end)) / 2.0).fold(0.0, f32::max)
}

/// The radius that allows for any rotation of every bone, as an override on a root makes it.
#[cfg(feature = "gltf")]
fn loosest_radius(crowd: &Crowd, it: Instance) -> f32 {
    let (mut loose, character) = (crowd.clone(), crowd.character(it).unwrap());
    for (id, _) in character.bone_ids().zip(character.bones()).filter(|it| it.1.parent().is_none())
    {
        loose.set_override(it, id, Override::rotation(turn(Vec3::X, 90.0))).unwrap();
    }
    loose.tight_bounds(it, 0.0).unwrap().radius()
}

/// The clips are an idle, a walk and faster ones.
#[cfg(feature = "gltf")]
fn check_walking(armature: &Armature, clips: &[&str], head: &str) {
    let Solo { character, mut crowd, it } = Solo::new(armature);
    let clips = Vec::from_iter(clips.iter().map(|name| character.clip(name).unwrap()));
    let gait = Gait::new(&character, clips.iter().copied()).unwrap();
    let (walk, pace) = (Play::new(clips[1]).looping(), gait.paces().nth(1).unwrap());
    crowd.set_follows_root_motion(it, false).and(crowd.play(it, walk)).unwrap();
    let seconds = character.clip_duration(clips[1]).unwrap();
    let least = least_radius(&bones_over(&crowd, it, seconds));
    let ratio = |what: &str, crowd: &Crowd| {
        let tight = radius_that_holds(crowd, it, seconds);
        println!("{what}: {:.2} times the least", tight / least);
        tight / least
    };
    assert!(ratio("one clip", &crowd) <= 1.5);
    crowd.play(it, Play::gait(&gait, pace)).unwrap();
    assert!(ratio("a gait", &crowd) <= 1.5);
    let glance = Override::offset(Transform::IDENTITY.with_rotation(turn(Vec3::Y, 60.0)));
    crowd.set_override(it, character.bone(head).unwrap(), glance).unwrap();
    assert!(ratio("glancing", &crowd) <= 1.5);

    let mask = Mask::new(&character).with_branch(character.bone(head).unwrap(), 1.0).unwrap();
    crowd.set_layer(it.layer(1), Layer::overriding().mask(&mask)).unwrap();
    crowd.play(it.layer(1), Play::new(clips[0]).looping()).unwrap();
    assert!(ratio("under a layer on the head", &crowd) <= 1.5);

    let mut hurried = crowd.clone();
    hurried.set_pace(it, 9.0, 8.0).unwrap();
    assert_eq!(radius_that_holds(&hurried, it, 8.0), radius_that_holds(&crowd, it, 0.0));
    crowd.fade_to(it, Play::new(clips[0]).looping(), seconds).unwrap();
    assert!(ratio("fading", &crowd) * least < 0.75 * loosest_radius(&crowd, it));
}

#[test]
#[cfg(feature = "gltf")]
fn the_sample_riders_walking_sphere_is_near_the_least() {
    let mut rider = load("data/rider.glb").unwrap();
    for clip in ["Walk", "Run"] {
        rider.extract_root_motion(clip, RootMotion::of("Hips")).unwrap();
    }
    check_walking(&rider, &["Idle", "Walk", "Run"], "Head");
}

#[test]
#[cfg(feature = "gltf")]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn the_humanoids_walking_sphere_is_near_the_least() {
    let mut humanoid = load(corpus("gltf/AnimationLibrary_Godot_Standard.gltf")).unwrap();
    let clips = ["Idle_Loop", "Walk_Loop", "Jog_Fwd_Loop", "Sprint_Loop"];
    for (clip, pace) in clips.into_iter().zip([0.0, 1.0, 3.5, 6.0]) {
        humanoid.set_velocity(clip, [0.0, 0.0, pace], Axis::Y).unwrap();
    }
    check_walking(&humanoid, &clips, "DEF-head");
}

#[test]
#[cfg(feature = "gltf")]
fn levels_of_detail_loosen_a_sphere_only_as_far_as_their_bones_go() {
    let mut rider = load("data/rider.glb").unwrap();
    rider.extract_root_motion("Walk", RootMotion::of("Hips")).unwrap();
    let radius = |dropped: &[&str]| {
        let options = BakeOptions::new().with_detail_level(dropped.iter().copied());
        let (rider, mut crowd) = (rider.bake_with(&options).unwrap(), Crowd::new());
        let walker = crowd.spawn(&rider, Affine::IDENTITY).unwrap();
        crowd.play(walker, Play::new(rider.clip("Walk").unwrap())).unwrap();
        crowd.tight_bounds(walker, 0.0).unwrap().radius()
    };
    assert!(radius(&["Shin.L", "Shin.R", "Forearm.L", "Forearm.R"]) < 1.15 * radius(&[]));
}

#[test]
#[cfg(all(feature = "gltf", feature = "bvh"))]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_fade_hangs_on_the_hips_of_real_rigs() {
    for (file, clip, hips, most) in [
        ("bvh/cmu_12_01_walk.bvh", "clip0", "Hips", 0.6),
        ("gltf/Knight.glb", "Walking_A", "hips", 0.9),
    ] {
        let mut armature = load(corpus(file)).unwrap();
        armature.extract_root_motion(clip, RootMotion::of(hips)).unwrap();
        let mut solo = Solo::new(&armature).playing(clip, |it| it);
        solo.crowd.set_follows_root_motion(solo.it, false).unwrap();
        solo.crowd.fade_to(solo.it, solo.clip(clip).start_at(0.4), 1.0).unwrap();
        let loose = loosest_radius(&solo.crowd, solo.it);
        assert!(radius_that_holds(&solo.crowd, solo.it, 1.0) < most * loose, "{file}");
    }
}

#[test]
fn a_sphere_moves_and_turns_with_the_placement() {
    let mut armature = figure([travelling("turn", 0.5, [0.0, 1.0], [0.0, 90.0])]);
    armature.extract_root_motion("turn", RootMotion::of("hips")).unwrap();
    let mut solo = Solo::new(&armature).playing("turn", |it| it);
    let before = solo.crowd.tight_bounds(solo.it, 0.0).unwrap();
    solo.run(0.5, 1);
    let after = solo.crowd.tight_bounds(solo.it, 0.0).unwrap();
    let carried = solo.placement().transform_point3(before.center().into());
    assert!(carried.abs_diff_eq(after.center().into(), 1e-5));
    assert!(solo.bone("hand").translation.distance(carried.into()) <= before.radius());
}

#[test]
fn a_sphere_holds_a_flick_that_is_over_between_any_two_samples() {
    let spike = [1.0, 9.0, 1.0].map(|x| [x, 0.0, 0.0]);
    let flick =
        Clip::new("flick", 100.0).with_translation(1, linear(&[3.3, 3.3001, 3.3002], spike));
    let solo = Solo::new(&figure([flick])).playing("flick", |it| it.start_at(3.3001).speed(0.0));
    assert!(radius_that_holds(&solo.crowd, solo.it, 0.0) > 4.5);
}

#[test]
fn a_sphere_holds_a_fade_and_a_gait_that_pass_where_neither_clip_goes() {
    let mut armature = figure(
        [("left", 80.0), ("right", -80.0)]
            .map(|(name, degrees)| holding(name, turn(Vec3::Y, degrees))),
    );
    armature.set_velocity("right", [0.0, 0.0, 1.0], Axis::Y).unwrap();
    let mut solo = Solo::new(&armature).playing("left", |it| it);
    solo.crowd.set_follows_root_motion(solo.it, false).unwrap();
    assert_close(radius_that_holds(&solo.crowd, solo.it, 1.0).into(), 0.5, 0.01);

    solo.crowd.fade_to(solo.it, solo.clip("right"), 1.0).unwrap();
    assert_close(radius_that_holds(&solo.crowd, solo.it, 1.0).into(), 1.0, 0.01);

    let gait = Gait::new(&solo.character, solo.character.clip_ids()).unwrap();
    solo.crowd.play(solo.it, Play::gait(&gait, 0.0)).unwrap();
    solo.crowd.set_pace(solo.it, 1.0, 1.0).unwrap();
    assert!(radius_that_holds(&solo.crowd, solo.it, 1.0) < 1.5);
}

#[test]
fn a_sphere_holds_the_rest_pose_that_a_silent_blend_stands_for() {
    let aloft = Clip::new("aloft", 1.0).with_translation(0, linear(&[0.0], [[0.0, 50.0, 0.0]]));
    let mut solo = Solo::new(&figure([aloft])).playing("aloft", |it| it);
    solo.crowd.blend(solo.it, &[(solo.clip("aloft"), 1.0); 2], 0.0).unwrap();
    assert!(radius_that_holds(&solo.crowd, solo.it, 1.0) < 1.1);
    solo.crowd.blend(solo.it, &[(solo.clip("aloft"), 0.0)], 0.5).unwrap();
    assert!(radius_that_holds(&solo.crowd, solo.it, 1.0) > 24.0);
}

#[test]
fn a_riders_sphere_is_round_the_rider_and_its_hosts_holds_both() {
    let (tower, mut crowd) = (post(at(0.0, 30.0, 0.0)), Crowd::new());
    let host = crowd.spawn(&tower, at(100.0, 0.0, 0.0)).unwrap();
    let rider = crowd.spawn(&figure([]).bake().unwrap(), Affine::IDENTITY).unwrap();
    crowd.mount(rider, host, Mount::on(tower.bone("bone").unwrap())).unwrap();
    assert!(radius_that_holds(&crowd, rider, 0.0) < 2.0);
    let [below, above] = [host, rider].map(|it| crowd.tight_bounds(it, 0.25).unwrap());
    assert_eq!((below, above.center()), (above, [100.0, 30.0, 0.0]));
}

#[cfg(feature = "gltf")]
fn corpus(file: &str) -> std::path::PathBuf {
    std::path::Path::new(&std::env::var_os("CAVALCADE_CORPUS").unwrap()).join(file)
}
