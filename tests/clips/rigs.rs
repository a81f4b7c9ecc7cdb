//! Bodies that are not one plain tree, and fits that must be refused.

use cavalcade::{Armature, Bone, ErrorKind, Legs, Transform};
use glam::{DAffine3, DQuat, DVec3};

use super::person::*;
use super::support::*;

fn stroll() -> Armature {
    let plain = PLAIN.armature();
    recorded(&plain, 0..=30, |time| strolling(&plain, time))
}

/// The same bones in the same places, and more, each at a place in the model.
fn with(armature: &Armature, more: &[(&str, Option<&str>, [f64; 3])]) -> Armature {
    let (mut bones, mut rest) = (hierarchy(armature), pose(armature, None, 0.0));
    for &(name, parent, place) in more {
        let parent = parent.map(|parent| bones.iter().position(|it| it.0 == parent).unwrap());
        bones.push((name.into(), parent));
        rest.push(DAffine3::from_translation(place.into()));
    }
    rigged(bones, &rest)
}

/// The same bones in the same places, some of them with other parents.
fn rehung(armature: &Armature, changes: &[(&str, &str)]) -> Armature {
    let mut bones = hierarchy(armature);
    for (bone, parent) in changes {
        bones[armature.bone_index(bone).unwrap()].1 = armature.bone_index(parent).ok();
    }
    rigged(bones, &pose(armature, None, 0.0))
}

fn skinned(armature: Armature) -> Armature {
    let rest = pose(&armature, None, 0.0);
    bound(armature, &rest)
}

fn fitted(mut body: Armature, source: &Armature) -> Armature {
    body.retarget(source).unwrap();
    body
}

/// A Rigify body in one tree, and the same with its limbs, a foot and a breast hanging from its root.
fn rigify() -> [Armature; 2] {
    let body = Person { names: RIGIFY, prefix: "DEF-", ..PLAIN }.armature();
    let whole = with(
        &body,
        &[("DEF-breast.L", Some("DEF-spine.002"), [0.1, 1.35, 0.08]), ("root", None, [0.0; 3])],
    );
    let loose = ["upper_arm.L", "upper_arm.R", "thigh.L", "thigh.R", "foot.L", "breast.L", "spine"]
        .map(|it| format!("DEF-{it}"));
    let loose = rehung(&whole, &loose.each_ref().map(|bone| (&**bone, "root")));
    [whole, loose].map(skinned)
}

#[test]
fn bones_that_are_not_one_tree_move_as_if_they_were() {
    let [whole, loose] = rigify().map(|body| fitted(body, &stroll()));
    for time in [0.0, 0.3, 0.7] {
        assert_same_places(
            &pose(&loose, Some("Take"), time),
            &pose(&whole, Some("Take"), time),
            1e-4,
        );
    }
    let [from_whole, from_loose] = [whole, loose].map(|it| fitted(PLAIN.armature(), &it));
    assert_same_places(
        &pose(&from_loose, Some("Take"), 0.3),
        &pose(&from_whole, Some("Take"), 0.3),
        1e-4,
    );
}

#[test]
fn attaching_loose_limbs_changes_no_pose_and_gives_a_body_legs() {
    let [_, loose] = rigify().map(|body| fitted(body, &stroll()));
    let refusal = Legs::new(&loose.bake().unwrap()).unwrap_err();
    assert_eq!(refusal.remedy(), Some(cavalcade::Remedy::AttachLimbs));

    let mut attached = loose.clone();
    assert_eq!(attached.attach_limbs().unwrap().len(), 5);
    for (clip, time) in [(None, 0.0), (Some("Take"), 0.31), (Some("Take"), 0.75)] {
        assert_same_places(&pose(&attached, clip, time), &pose(&loose, clip, time), 2e-4);
    }
    assert!(
        Legs::new(&attached.bake().unwrap()).is_ok() && attached.attach_limbs().unwrap().is_empty()
    );
}

#[test]
fn unreals_ik_bones_follow_the_hands_and_feet() {
    let helpers = [
        ("ik_foot_root", None, [0.0; 3]),
        ("ik_foot_l", Some("ik_foot_root"), [0.1, 0.08, 0.0]),
        ("ik_hand_root", None, [0.0; 3]),
        ("ik_hand_gun", Some("ik_hand_root"), [-0.75, 1.45, 0.0]),
        ("ik_hand_l", Some("ik_hand_gun"), [0.5, 1.0, 0.1]),
    ];
    let body =
        fitted(skinned(with(&Person { names: UNREAL, ..PLAIN }.armature(), &helpers)), &stroll());
    let posed = pose(&body, Some("Take"), 0.3);
    for pair in [["ik_foot_l", "foot_l"], ["ik_hand_l", "hand_l"], ["ik_hand_gun", "hand_r"]] {
        assert_at(line(&body, &posed, pair), DVec3::ZERO, 1e-4);
    }
    assert_at(at(&body, &posed, "ik_foot_root"), DVec3::ZERO, 1e-6);
}

#[test]
fn a_pelvis_apart_from_the_hips_turns_the_legs_and_not_the_spine() {
    let source = with(&PLAIN.armature(), &[("Pelvis", Some("Hips"), [0.0, 1.02, 0.0])]);
    let source = rehung(&source, &[("LeftUpLeg", "Pelvis"), ("RightUpLeg", "Pelvis")]);
    let turn = DQuat::from_rotation_y(0.5);
    let source =
        recorded(&source, 0..=1, |_| turned(&source, pose(&source, None, 0.0), "Pelvis", turn));
    let body = fitted(Person { names: UNREAL, ..PLAIN }.armature(), &source);
    let posed = pose(&body, Some("Take"), 0.0);
    assert_at(line(&body, &posed, ["thigh_r", "thigh_l"]), turn * DVec3::X * 0.2, 1e-4);
    assert_at(line(&body, &posed, ["upperarm_r", "upperarm_l"]), DVec3::X * 0.4, 1e-4);
}

#[test]
fn fingers_heads_and_jaws_are_found_by_other_names() {
    let dressed = |names: Names, hand: &str, head: &str, fingers: [&str; 4]| {
        let mut more = vec![("Jaw", Some(head), [0.0, 1.6, 0.05])];
        more.extend(
            (0..)
                .zip(fingers)
                .map(|(place, it)| (it, Some(hand), [0.8, 1.45, 0.03 - 0.02 * f64::from(place)])),
        );
        with(&Person { names, ..PLAIN }.armature(), &more)
    };
    let named = dressed(
        MIXAMO,
        "LeftHand",
        "Head",
        ["LeftThumb1", "LeftIndex1", "LeftMiddle1", "LeftRing1"],
    );
    let source = recorded(&named, 0..=1, |_| pose(&named, None, 0.0));
    for (names, head, fingers) in [
        (
            "Root Spine# Skull UpArm_% LoArm_% Hand_% UpLeg_% LoLeg_% Foot_%",
            "Skull",
            ["L Finger0", "L Finger1", "L Finger2", "L Finger3"],
        ),
        (
            "Root Spine# upperneck UpArm_% LoArm_% Hand_% UpLeg_% LoLeg_% Foot_%",
            "upperneck",
            ["finger1-1.L", "finger2-1.L", "finger3-1.L", "finger4-1.L"],
        ),
    ] {
        let report = dressed(names, "Hand_L", head, fingers).retarget(&source).unwrap();
        for pair in
            [("Head", head), ("Jaw", "Jaw"), ("LeftThumb1", fingers[0]), ("LeftRing1", fingers[3])]
        {
            assert!(report.pairs().any(|it| it == pair), "{pair:?} is not in {report}");
        }
    }
}

#[test]
fn a_fit_that_would_leave_a_limb_still_is_refused() {
    let body = Person { names: "Hips Spine# Head @Arm @ForeArm @Hand @Pin @Peg @Foot", ..PLAIN }
        .armature();
    assert_refused(&body, ErrorKind::UnknownName, "nothing matches its \"LeftPin\"", |it| {
        it.retarget(&stroll())
    });
    let one_pair = cavalcade::Retarget::new().pair("Hips", "Hips");
    assert_refused(&body, ErrorKind::UnknownName, "not every limb", |it| {
        it.retarget_with(&stroll(), &one_pair)
    });
}

#[test]
fn a_limb_that_cannot_point_as_the_sources_does_is_refused() {
    let mut bones = PLAIN.armature().bones().to_vec();
    bones[0] = Bone::new("Hips")
        .with_rest(Transform::from_translation([0.0, 1.0, 0.0]).with_scale([1.0, 1.0, 0.05]));
    let body = Armature::new("flat", bones).unwrap();
    assert_refused(&body, ErrorKind::InvalidArgument, "which it was to follow", |it| {
        it.retarget(&stroll())
    });
}

#[test]
fn legs_that_hang_whole_beside_the_hips_need_no_attaching() {
    let [whole, _] = rigify();
    let body =
        rehung(&whole, &[("DEF-spine", "root"), ("DEF-thigh.L", "root"), ("DEF-thigh.R", "root")]);
    assert!(Legs::new(&body.bake().unwrap()).is_ok());
}

#[test]
fn fingers_that_hang_beside_the_hand_are_fingers() {
    let [whole, _] = rigify();
    let names = ["DEF-f_index.01.L", "DEF-f_middle.01.L", "DEF-f_ring.01.L"];
    let [source, body] = [Some("DEF-hand.L"), Some("root")].map(|parent| {
        with(&whole, &[0, 1, 2].map(|it| (names[it], parent, [0.8, 1.45, 0.02 * it as f64])))
    });
    let curled = turned(&source, pose(&source, None, 0.0), names[0], DQuat::from_rotation_z(-1.0));
    let lowered = turned(&source, curled, "DEF-upper_arm.L", DQuat::from_rotation_z(-1.0));
    let body = fitted(body, &recorded(&source, 0..=1, |_| lowered.clone()));
    let finger = body.bone_index(names[0]).unwrap();
    assert!(pose(&body, Some("Take"), 0.0)[finger].abs_diff_eq(lowered[finger], 1e-4));
}

#[test]
fn a_fit_that_would_sink_a_body_is_refused() {
    let bones = || {
        [("hips", None), ("strut", Some(0)), ("pad", Some(1))]
            .map(|(name, parent)| (name.to_owned(), parent))
    };
    let at_heights =
        |heights: [f64; 3]| Vec::from(heights.map(|it| DAffine3::from_translation(DVec3::Y * it)));
    let mut pogo = rigged(bones(), &at_heights([1.0, 0.9, 0.0]));
    // The source squats by shortening its strut, and a body keeps its bones' lengths.
    let source = recorded(&pogo, 0..=30, |_| at_heights([0.4, 0.3, 0.0]));
    pogo.set_feet(&["pad"]).unwrap();
    assert_refused(&pogo, ErrorKind::InvalidArgument, "0.60 below the floor", |it| {
        it.retarget(&source)
    });
}
