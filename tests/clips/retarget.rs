use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use cavalcade::{Armature, Axis, Bone, Clip, Curve, ErrorKind, Interpolation, Retarget, Transform};
use glam::{DAffine3, DQuat, DVec3};

use super::person::*;
use super::support::*;

const A_POSED: Person = Person { names: UNREAL, arms_down: FRAC_PI_4, has_odd_axes: true, ..PLAIN };

/// A person who turns one bone from rest over a second.
fn turning(person: Person, bone: &str, turn: DQuat) -> Armature {
    let armature = person.armature();
    let rest = pose(&armature, None, 0.0);
    recorded(&armature, 0..=30, |time| {
        turned(&armature, rest.clone(), bone, DQuat::IDENTITY.slerp(turn, time))
    })
}

fn lowering_an_arm() -> Armature {
    turning(PLAIN, "LeftArm", DQuat::from_rotation_z(-FRAC_PI_2))
}

fn fitted(source: &Armature, body: Person) -> Armature {
    let mut body = body.armature();
    body.retarget(source).unwrap();
    body
}

fn direction(body: &Armature, time: f64, bones: [&str; 2]) -> DVec3 {
    line(body, &pose(body, Some("Take"), time), bones).normalize()
}

#[test]
fn an_a_posed_arm_points_as_a_t_posed_one_does() {
    let body = fitted(&lowering_an_arm(), A_POSED);
    assert_at(direction(&body, 0.0, ["upperarm_l", "hand_l"]), DVec3::X, 1e-4);
    assert_at(direction(&body, 1.0, ["upperarm_l", "hand_l"]), DVec3::NEG_Y, 1e-4);
}

#[test]
fn travel_is_turned_and_scaled_into_the_bodys_space() {
    let z_up = Person { hips_height: 100.0, space: DQuat::from_rotation_x(FRAC_PI_2), ..PLAIN };
    let source = z_up.armature();
    let rest = pose(&source, None, 0.0);
    let source = recorded(&source, 0..=30, |time| {
        moved(DAffine3::from_translation(DVec3::new(0.0, -140.0, -5.0) * time), rest.clone())
    });
    assert_eq!(source.up_axis(), Axis::Z);

    let body = fitted(&source, Person { hips_height: 0.8, ..A_POSED });
    assert_at(at(&body, &pose(&body, Some("Take"), 1.0), "pelvis"), [0.0, 0.76, 1.12], 1e-4);
}

#[test]
fn a_walk_fits_every_naming_and_keeps_each_bones_length() {
    let source = rider();
    let limbs = [
        ["UpperArm.L", "Forearm.L"],
        ["Forearm.R", "Hand.R"],
        ["Thigh.R", "Shin.R"],
        ["Shin.L", "Foot.L"],
    ];
    let rigs = [
        (MIXAMO, "mixamorig:"),
        (MIXAMO, "mixamorig7"),
        (MIXAMO, "Character1_"),
        (UNREAL, ""),
        (RIGIFY, "DEF-"),
        (POSER, ""),
        (KAYKIT, ""),
        (JOINTS, ""),
    ];
    for (spine_bones, (names, prefix)) in (1..=4).cycle().zip(rigs) {
        let space = DQuat::from_rotation_y(PI);
        let mut body =
            Person { names, prefix, spine_bones, space, hips_height: 60.0, ..A_POSED }.armature();
        assert!(body.is_humanoid(), "{prefix}{names}");
        let report = body.retarget(&source).unwrap();
        let follower = |bone| report.pairs().find(|pair| pair.0 == bone).unwrap().1;

        let rest = pose(&body, None, 0.0);
        for time in [0.1, 0.4, 0.8] {
            let [theirs, ours] = [&source, &body].map(|it| pose(it, Some("Walk"), time));
            for limb in limbs {
                let (want, got) =
                    (line(&source, &theirs, limb), line(&body, &ours, limb.map(follower)));
                assert_at(got.normalize(), space * want.normalize(), 5e-3);
                assert_near(got.length(), line(&body, &rest, limb.map(follower)).length(), 1e-3);
            }
        }
    }
}

#[test]
fn names_that_the_hierarchy_belies_make_no_humanoid() {
    let loose =
        PLAIN.armature().bones().iter().map(|bone| Bone::new(bone.name())).collect::<Vec<_>>();
    assert!(!Armature::new("heap", loose).unwrap().is_humanoid());
    assert!(!cavalcade::load("data/horse.glb").unwrap().is_humanoid());
}

#[test]
fn a_bend_is_shared_along_a_longer_spine() {
    let source = turning(Person { spine_bones: 1, ..PLAIN }, "Spine1", DQuat::from_rotation_x(0.8));
    let body = fitted(&source, Person { spine_bones: 4, ..A_POSED });
    let chain = ["spine_01", "spine_02", "spine_03", "spine_04", "head"];
    for (pair, bend) in chain.windows(2).zip([0.2, 0.4, 0.6, 0.8]) {
        assert_near(direction(&body, 1.0, [pair[0], pair[1]]).angle_between(DVec3::Y), bend, 1e-3);
    }
}

#[test]
fn a_pose_that_the_source_holds_without_keys_comes_along() {
    let mut body = without_clips(rider());
    let finger = body.bone_index("Fingers.L").unwrap();
    let mut bones = body.bones().to_vec();
    bones[finger] =
        bones[finger].clone().with_rest(bones[finger].rest().with_axis_angle([0.0, 0.0, 1.0], 0.5));
    let mut source = Armature::new("clips", bones).unwrap();
    let still = Curve::new(Interpolation::Linear, [0.0], [[0.0, 0.0, 0.0, 1.0]]);
    source
        .add_clip(Clip::new("Take", 1.0).with_rotation(source.bone_index("Head").unwrap(), still))
        .unwrap();

    body.retarget(&source).unwrap();
    let bones = ["Fingers.L", "Fingertips.L"];
    assert_at(direction(&body, 0.5, bones), direction(&source, 0.5, bones), 1e-4);
    let straight = line(&body, &pose(&body, None, 0.0), bones);
    assert!(direction(&body, 0.5, bones).angle_between(straight) > 0.3);
}

#[test]
fn markers_contacts_and_root_motion_come_along() {
    let mut source = rider();
    source.make_loop("Walk").unwrap();
    source.add_marker("Walk", "creak", 0.25).unwrap();
    let mut body = Person { hips_height: 0.5, ..A_POSED }.armature();
    let scale = body.retarget(&source).unwrap().scale();
    assert!((0.45..0.6).contains(&scale), "{scale}");

    let walk = body.clip("Walk").unwrap();
    assert!(walk.markers().any(|marker| marker == ("creak", 0.25)));
    assert_eq!(walk.contacts().count(), source.clip("Walk").unwrap().contacts().count());
    assert!(walk.contacts().all(|(foot, _)| body.feet().contains(&foot)));
    assert_at(Film::of_loop(&body, "Walk", 3.0).travel(0), DVec3::Z * 3.0 * STRIDE * scale, 1e-3);
}

#[test]
fn other_rigs_match_by_name_whatever_the_prefix() {
    let horse = cavalcade::load("data/horse.glb").unwrap();
    let half_size = horse.bones().iter().map(|bone| {
        let offset = bone.rest().translation().map(|x| x / 2.0);
        let rest = Transform::from_translation(offset).with_rotation(bone.rest().rotation());
        let pony = Bone::new(format!("pony:{}", bone.name())).with_rest(rest);
        bone.parent().map_or(pony.clone(), |parent| pony.with_parent(parent))
    });
    let mut pony = Armature::new("pony", half_size).unwrap();
    assert!(!pony.retarget(&horse).unwrap().is_humanoid());

    let halved = moved(DAffine3::from_scale(DVec3::splat(0.5)), pose(&horse, Some("Gallop"), 0.2));
    assert_same_places(&pose(&pony, Some("Gallop"), 0.2), &halved, 5e-3);
}

#[test]
fn a_whole_map_fits_a_rig_whose_names_say_nothing() {
    let (source, mut body) = (lowering_an_arm(), Person { names: NUMBERS, ..A_POSED }.armature());
    let names =
        |it: &Armature| Vec::from_iter(it.bones().iter().map(|bone| bone.name().to_owned()));
    let map = Retarget::only(names(&source).into_iter().zip(names(&body)));
    assert!(body.retarget_with(&source, &map).unwrap().is_humanoid());
    assert_at(direction(&body, 1.0, ["b3Left", "b5Left"]), DVec3::NEG_Y, 1e-4);
}

#[test]
fn a_skipped_bone_stays_at_rest_and_its_source_is_reported() {
    let source = turning(PLAIN, "Head", DQuat::from_rotation_y(1.0));
    let mut body = A_POSED.armature();
    let report = body.retarget_with(&source, &Retarget::new().skip("head")).unwrap();
    assert_eq!(Vec::from_iter(report.left_out()), ["Head"]);
    let head = body.bone_index("head").unwrap();
    assert!(pose(&body, Some("Take"), 1.0)[head].abs_diff_eq(pose(&body, None, 0.0)[head], 1e-5));
}

#[test]
fn a_reference_frame_stands_in_for_a_rest_pose_that_misleads() {
    // The source's head is level only once it has turned.
    let source = turning(PLAIN, "Head", DQuat::from_rotation_x(0.5));
    let mut body = A_POSED.armature();
    body.retarget_with(&source, &Retarget::new().reference("Take", 1.0)).unwrap();
    let head = body.bone_index("head").unwrap();
    assert!(pose(&body, Some("Take"), 1.0)[head].abs_diff_eq(pose(&body, None, 0.0)[head], 1e-5));
}

/// The armature and its clips under one more bone, which comes last.
fn under(armature: &Armature, top: Transform) -> Armature {
    let last = armature.bones().len();
    let hung = |bone: &Bone| bone.clone().with_parent(bone.parent().unwrap_or(last));
    let bones = armature.bones().iter().map(hung).chain([Bone::new("Top").with_rest(top)]);
    let mut hung = Armature::new("hung", bones).unwrap();
    for skin in armature.skins() {
        hung.add_skin(skin.clone()).unwrap();
    }
    hung.adopt_clips(armature).unwrap();
    hung
}

#[test]
fn a_mirrored_body_or_source_still_walks_forwards() {
    let rider = rider();
    let mirrored = under(&rider, Transform::IDENTITY.with_scale([-1.0, 1.0, 1.0]));
    for (source, body) in [(&rider, &mirrored), (&mirrored, &rider)] {
        let mut body = without_clips(body.clone());
        body.retarget(source).unwrap();
        let [got, want] = [&body, source].map(|it| pose(it, Some("Walk"), 0.3));
        for (ours, theirs) in [("Hips", "Hips"), ("Shin.L", "Shin.R"), ("Hand.R", "Hand.L")] {
            assert_at(at(&body, &got, ours), at(source, &want, theirs), 2e-3);
        }
    }
}

#[test]
fn a_figure_whose_origin_is_at_its_hips_has_its_floor_under_its_feet() {
    let rider = rider();
    let sunk = under(&rider, Transform::from_translation([0.0, -0.95, 0.0]));
    for (source, own) in [(&sunk, &rider), (&rider, &sunk)] {
        let mut body = own.clone();
        body.retarget_with(source, &Retarget::new().prefix("new")).unwrap();
        let [got, want] = ["new|Walk", "Walk"].map(|clip| pose(&body, Some(clip), 0.3));
        assert_near(at(&body, &got, "Foot.L").y, at(&body, &want, "Foot.L").y, 0.02);
    }
}

#[test]
fn rigs_are_told_apart_from_one_rig_saved_twice() {
    let source = lowering_an_arm();
    assert!(PLAIN.armature().shares_rig_with(&source));
    let lying = Person { space: DQuat::from_rotation_x(FRAC_PI_2), ..PLAIN };
    for other in [
        Person { hips_height: 100.0, ..PLAIN },
        Person { has_odd_axes: true, ..PLAIN },
        lying,
        A_POSED,
    ] {
        assert!(!other.armature().shares_rig_with(&source));
    }
}

#[test]
fn what_cannot_be_fitted_is_refused_and_changes_nothing() {
    use ErrorKind::{InvalidArgument, UnknownName};
    let (source, body) = (lowering_an_arm(), A_POSED.armature());
    let nameless = Person { names: NUMBERS, ..PLAIN }.armature();
    assert_refused(&nameless, UnknownName, "too little in common", |it| it.retarget(&source));
    assert_refused(&body, InvalidArgument, "no clips", |it| it.retarget(&nameless));
    for (settings, kind, cause) in [
        (Retarget::new().pair("Tail", "head"), UnknownName, "\"Tail\""),
        (Retarget::new().pair("Head", "tail"), UnknownName, "\"tail\""),
        (Retarget::new().skip("tail"), UnknownName, "\"tail\""),
        (Retarget::new().reference("Nap", 0.0), UnknownName, "\"Nap\""),
        (Retarget::new().reference("Take", f64::NAN), InvalidArgument, "reference pose"),
        (Retarget::only(Vec::<(&str, &str)>::new()), UnknownName, "the map is empty"),
    ] {
        assert_refused(&body, kind, cause, |it| it.retarget_with(&source, &settings));
    }

    let mut twice = fitted(&source, A_POSED);
    twice.retarget(&source).unwrap();
    assert_refused(&twice, InvalidArgument, "already", |it| it.retarget(&source));

    // The fault is in the last clip, after the others have been fitted.
    let mut source = rider();
    source.make_additive("Wave", None).unwrap();
    assert_refused(&body, InvalidArgument, "additive", |it| it.retarget(&source));
}
