//! Cocos's versions, its rule for composing bones, and nesting.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use cavalcade::ErrorKind::*;
use cavalcade::{Asset, Format};
use fastrand::Rng;
use serde_json::{Value, json};

use super::support::*;
use super::write::{cocos, cocos_bone, cocos_nest};

#[test]
fn a_file_holds_several_armatures_by_name() {
    let asset = try_load(COCOS_JSON).unwrap();
    assert_eq!((asset.format(), asset.armatures().len()), (Format::Cocos, 2));
    let error = asset.clone().into_armature(Some("Torch")).unwrap_err();
    assert_eq!(error.to_string(), r#"sample has no armature "Torch"; did you mean "torch"?"#);
    assert_eq!(bone_names(&asset.into_armature(Some("torch")).unwrap()), ["flame"]);
}

#[test]
fn only_a_bone_that_shears_gets_a_helper() {
    let arm = load(COCOS_JSON);
    assert_eq!(bone_names(&arm), ["hand", "upper", "hand (shear)"]);
    let links: Vec<_> = arm.bones().iter().map(|bone| (bone.node(), bone.parent())).collect();
    assert_eq!(links, [(Some(0), Some(2)), (Some(1), None), (None, Some(1))]);
}

#[test]
fn the_rest_pose_is_the_first_key_on_top_of_the_setup_pose() {
    // Scales add: 2 + 1.5 − 1.
    let want = [2.5, 0., 0., 0., 1., 0., 0., 0., 1., 30., 100., 0.];
    assert_near(&pose(&load(COCOS_JSON), None, 0.0)[0], &want, 1e-5);
}

#[test]
fn old_keys_are_whole_poses_with_lengths() {
    let keys = [json!([{"dr": 5, "x": 0}, {"dr": 6, "x": 10}])];
    let bones = json!([{"name": "bone", "x": 100}]);
    assert_at(&load(cocos(0.1, bones, json!({}), &keys)), "bone", 0.25, [5.0, 0.0, 0.0]);
}

#[test]
fn version_point_three_is_already_relative_to_the_setup_pose() {
    let keys = [json!([{"fi": 0, "x": 0}, {"fi": 5, "x": 10}])];
    let file = cocos(0.3, json!([{"name": "bone", "x": 100}]), json!({}), &keys);
    assert_at(&load(&file), "bone", 0.25, [105.0, 0.0, 0.0]);
    let doubled = edit(&file, "{", r#"{"content_scale": 2,"#);
    assert_at(&load(doubled), "bone", 0.25, [210.0, 0.0, 0.0]);
}

#[test]
fn old_versions_turn_the_short_way_and_new_ones_spin() {
    let keys = json!([{"fi": 0, "kX": -3, "kY": 3}, {"fi": 10, "kX": 3, "kY": -3}]);
    for (version, x) in [(0.4, -1.0), (1.0, 1.0)] {
        let armature = load(cocos_bone(version, json!({}), keys.clone()));
        assert_near(&matrix(&armature, "bone", 0.5)[..2], &[x, 0.0], 1e-3);
    }
    let spin = json!([{"fi": 0}, {"fi": 10, "kX": -2.0 * TAU, "kY": 2.0 * TAU}]);
    let armature = load(cocos_bone(1.0, json!({}), spin));
    assert_near(&matrix(&armature, "bone", 0.625)[..2], &[0.0, 1.0], 1e-3);
}

#[test]
fn xml_keys_are_in_the_armatures_space_with_y_down() {
    let arm = load(COCOS_XML);
    let diagonal = 30.25 * FRAC_1_SQRT_2;
    assert_at(&arm, "hand", 0.5, [diagonal, 100.0 + diagonal, 0.0]);
    assert_at(&arm, "hand", 1.0, [0.0, 130.5, 0.0]);
    let old = COCOS_XML.replace("cocos2d_", "").replace("2.1", "1.4");
    assert_eq!(load(old), arm);
}

#[test]
fn extra_turns_in_xml_are_clockwise() {
    let arm = load(edit(COCOS_XML, r#"cY="1" dr="1""#, r#"cY="1" dr="1" twR="1""#));
    let angle = (PI / 2.0 - TAU) / 2.0;
    assert_near(&matrix(&arm, "upper", 0.5)[..2], &[angle.cos(), angle.sin()], 1e-3);
}

/// Checks a chain of bones, each keyed from its first x, y, kX, kY, cX and cY to its second,
/// against Cocos's rule.
fn assert_follows_cocos(poses: &[[[f64; 6]; 2]]) -> Asset {
    let key = |frame, [x, y, kx, ky, cx, cy]: [f64; 6]| json!({"fi": frame, "x": x, "y": y, "kX": kx, "kY": ky, "cX": cx, "cY": cy});
    let tracks: Vec<_> =
        poses.iter().map(|&[from, to]| json!([key(0, from), key(10, to)])).collect();
    let bone = |i: usize| json!({"name": i.to_string(), "parent": i.checked_sub(1).map(|p| p.to_string())});
    let bones: Value = (0..poses.len()).map(bone).collect();
    let asset = try_load(cocos(1.0, bones, json!({}), &tracks)).unwrap();
    for time in (0..=40).map(|step| f64::from(step) / 40.0) {
        let (mut kx, mut ky, mut cx, mut cy) = (0.0, 0.0, 1.0, 1.0);
        let mut want = [1., 0., 0., 0., 1., 0., 0., 0., 1., 0., 0., 0.];
        for ([from, to], got) in poses.iter().zip(pose(&asset.armatures()[0], Some(0), time)) {
            let local: [f64; 6] = std::array::from_fn(|i| from[i] + (to[i] - from[i]) * time);
            want[9] += want[0] * local[0] + want[3] * local[1];
            want[10] += want[1] * local[0] + want[4] * local[1];
            (kx, ky, cx, cy) = (kx + local[2], ky + local[3], cx * local[4], cy * local[5]);
            [want[0], want[1], want[3], want[4]] =
                [cx * ky.cos(), cx * ky.sin(), cy * kx.sin(), cy * kx.cos()];
            assert_near(&got, &want, 1e-3 * cx.abs().max(cy.abs()).max(1.0));
        }
    }
    asset
}

#[test]
fn any_skews_and_scales_compose_as_in_cocos() {
    let scales = [[1.5, 1.5], [0.0, 0.0], [1.5, 0.5], [-1.0, 1.0], [1.0, 0.0]];
    let mut rng = Rng::with_seed(1);
    for _ in 0..100 {
        let mut key = || {
            let [x, y, turn, shear] =
                [1.0, 1.0, 5.0, 2.0].map(|most| (rng.f64() * 2.0 - 1.0) * most);
            let shear = rng.choice([0.0, 0.0, shear / 4.0, shear]).unwrap();
            let [cx, cy] = rng.choice(scales).filter(|_| rng.bool()).unwrap_or([1.0; 2]);
            [x, y, shear - turn, turn, cx, cy]
        };
        assert_follows_cocos(&[(); 4].map(|()| [key(), key()]));
    }
}

#[test]
fn a_parent_may_mirror_or_shrink_to_a_point_and_keep_its_children() {
    let child = [[1.0, 0.0, 0.0, 0.0, 1.0, 1.0], [1.0, 0.0, -4.0, 4.0, 1.0, 1.0]];
    let mirrored = [[0.0, 0.0, 0.0, 0.0, -1.0, 1.0]; 2];
    let flipped = [[0.0, 0.0, 0.0, PI, 1.0, 1.0]; 2];
    let growing = [[0.0; 6], [0.0, 0.0, 0.0, 0.0, 2.0, 2.0]];
    for parent in [mirrored, flipped, growing] {
        let asset = assert_follows_cocos(&[parent, child]);
        let parents: Vec<_> = asset.armatures()[0].bones().iter().map(|b| b.parent()).collect();
        assert_eq!(parents, [None, Some(0)]);
    }
}

#[test]
fn the_child_of_a_parent_that_turns_over_is_keyed_as_a_root() {
    let parent = [[0.0, 0.0, 0.0, 0.0, 1.0, 1.0], [0.0, 0.0, 0.0, 0.0, -1.0, 1.0]];
    let asset = assert_follows_cocos(&[parent, [[1.0, 1.0, -1.0, 1.0, 1.0, 1.0]; 2]]);
    assert_warns(&asset, "\"1\" is keyed as a root");
}

#[test]
fn an_armature_that_is_a_display_is_nested() {
    for (file, bone, display) in [(COCOS_JSON, 0, 1), (COCOS_XML, 1, 0)] {
        let arm = load(file);
        let [torch] = arm.nested() else { panic!("{:?}", arm.nested()) };
        assert_eq!(
            (torch.bone(), torch.display(), torch.armature().name()),
            (bone, display, "torch")
        );
    }
}

#[test]
fn nesting_must_not_be_a_cycle_but_may_name_another_file() {
    assert_refused(try_load(cocos_nest(1, |_| vec![0])), InvalidHierarchy, "cycle");
    assert_refused(try_load(cocos_nest(3, |i| vec![i % 2 + 1])), InvalidHierarchy, "cycle");
    assert_warns(&try_load(cocos_nest(1, |_| vec![7])).unwrap(), "\"7\" is not in this file");
}

#[test]
fn damage_is_named() {
    let cases = [
        (r#""parent": "upper""#, r#""parent": "lower""#, InvalidHierarchy, "\"lower\""),
        (r#""parent": "upper""#, r#""parent": "hand""#, InvalidHierarchy, "cycle"),
        (r#""name": "upper""#, r#""name": "hand""#, InvalidHierarchy, "two bones are called"),
        (r#""fi": 8"#, r#""fi": 2"#, InvalidKeys, "out of order"),
        (r#""lp": false"#, r#""sc": 0"#, InvalidKeys, "a speed of 0"),
        (r#""x": 10"#, r#""x": 1e39"#, InvalidKeys, "not finite"),
        (r#""x": 10"#, r#""x": "ten""#, Malformed, "sample:21: bad JSON"),
    ];
    for (from, to, kind, cause) in cases {
        assert_refused(try_load(edit(COCOS_JSON, from, to)), kind, cause);
    }
    assert_refused(try_load(r#"{"armature_data": []}"#), InvalidHierarchy, "no armature");
}

#[test]
fn an_unknown_easing_is_a_sine_with_a_warning() {
    let easing = |code: u32| edit(COCOS_JSON, r#""twE": 4"#, &format!(r#""twE": {code}"#));
    assert_warns(&try_load(easing(31)).unwrap(), "no easing 31");
    assert_eq!(load(easing(31)), load(easing(3)));
}

#[test]
fn clips_never_vanish_in_silence() {
    let json = edit(COCOS_JSON, r#""arm", "mov_data""#, r#""Arm", "mov_data""#);
    let xml = edit(COCOS_XML, r#"<animation name="arm""#, r#"<animation name="Arm""#);
    for file in [json, xml] {
        assert_warns(&try_load(file).unwrap(), "the clips of animation \"Arm\" are left out");
    }
    let twice = edit(COCOS_XML, "</animations>", r#"<animation name="arm"/></animations>"#);
    assert_warns(&try_load(twice).unwrap(), "two animations are called \"arm\"");
    let second_track = edit(COCOS_XML, "</mov>", r#"<b name="hand"><f dr="11"/></b></mov>"#);
    assert_warns(&try_load(&second_track).unwrap(), "two tracks for bone \"hand\"");
    assert_eq!(load(second_track), load(COCOS_XML));
}

#[test]
fn a_flag_may_be_a_word_or_a_number_and_a_field_may_be_null() {
    for flag in ["0", r#""false""#, r#"false, "sc": null"#] {
        let file = edit(COCOS_JSON, r#""lp": false"#, &format!(r#""lp": {flag}"#));
        assert_eq!(load(file), load(COCOS_JSON));
    }
    assert_eq!(load(edit(COCOS_XML, r#"isArmature="1""#, r#"isArmature="true""#)), load(COCOS_XML));
}

#[test]
fn a_key_that_does_not_tween_holds_in_xml_too() {
    let file = edit(COCOS_XML, r#"dr="10" evt"#, r#"tweenFrame="false" dr="10" evt"#);
    let file = edit(&file, r#"cY="1" dr="10""#, r#"cY="1" tweenFrame="false" dr="10""#);
    assert_at(&load(file), "hand", 0.5, [30.0, 100.0, 0.0]);
}
