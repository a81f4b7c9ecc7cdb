use std::f32::consts::FRAC_PI_2;

use cavalcade::ErrorKind::*;
use cavalcade::{Affine, Armature, Asset, Format, Loader, Result, Transform};
use fastrand::Rng;
use glam::{DAffine3, DQuat, DVec3};

use super::support::*;
use super::write::Ogre;

const STILL: Transform = Transform::IDENTITY;

fn along_x(x: f32) -> Transform {
    Transform::from_translation([x, 0.0, 0.0])
}

fn one_bone() -> Ogre {
    Ogre::new().bone("bone", 0, along_x(1.0))
}

fn load_linked(file: Ogre, others: &[(&str, &dyn AsRef<[u8]>)]) -> Result<Asset> {
    Loader::new().load_bytes("main", file.as_ref(), |name| {
        let (_, other) = others.iter().find(|(other, _)| *other == name).unwrap();
        Ok(other.as_ref().to_vec())
    })
}

#[test]
fn every_form_of_the_file_gives_the_same_poses() {
    let headers = [("1.10", false), ("1.10", true), ("1.80", false), ("1.80", true)];
    let binaries =
        headers.map(|(version, big)| Ogre::with_header(version, big).arm().as_ref().to_vec());
    for file in binaries.into_iter().chain([OGRE_XML.into()]) {
        assert_eq!(try_load(&file).unwrap().format(), Format::Ogre);
        let arm = load(file);
        assert_eq!(bone_names(&arm), ["shoulder", "elbow", "wrist", "elbow (unscale)"]);
        assert_eq!(arm.bones()[3].node(), None);
        // The shoulder's stretch follows the elbow round.
        assert_at(&arm, "wrist", 0.0, [6.0, 15.0, 0.0]);
        assert_at(&arm, "wrist", 1.0, [15.5, 10.0, 0.0]);
    }
}

#[test]
fn the_skin_is_in_handle_order_and_undoes_the_bind_pose() {
    let arm = load(OGRE_XML);
    let joints = arm.skins()[0].joints();
    assert_eq!(joints.iter().map(|&(bone, _)| bone).collect::<Vec<_>>(), [0, 1, 2]);
    for (bind, &(_, inverse)) in pose(&arm, None, 0.0).into_iter().zip(joints) {
        let product = <[f32; 12]>::from(Affine::from(bind.map(|x| x as f32)) * inverse);
        assert_near(&product.map(f64::from), &DAffine3::IDENTITY.to_cols_array(), 1e-5);
    }
}

#[test]
fn keys_move_in_the_parents_space_and_turn_in_the_bones_own() {
    let bind = STILL.with_axis_angle([0.0, 0.0, 1.0], FRAC_PI_2).with_scale([2.0; 3]);
    let key = along_x(5.0).with_axis_angle([1.0, 0.0, 0.0], FRAC_PI_2).with_scale([3.0; 3]);
    let armature = load(Ogre::new().bone("bone", 0, bind).clip("", 0.0).track(0, &[(0.0, key)]));
    let want = [0., 6., 0., 0., 0., 6., 6., 0., 0., 5., 0., 0.];
    assert_near(&matrix(&armature, "bone", 0.0), &want, 1e-5);
}

#[test]
fn keys_are_sorted_and_the_first_at_the_end_is_held() {
    let keys = [(2.0, along_x(4.0)), (0.0, STILL), (2.0, along_x(9.0))];
    let armature = load(one_bone().clip("", 2.0).track(0, &keys));
    assert_at(&armature, "bone", 1.0, [3.0, 0.0, 0.0]);
    assert_at(&armature, "bone", 2.0, [5.0, 0.0, 0.0]);
}

#[test]
fn a_base_key_is_taken_from_every_key() {
    let keys = [(0.0, along_x(2.0)), (1.0, along_x(6.0).with_scale([3.0; 3]))];
    let from_itself = load(one_bone().clip("a", 1.0).base("", 0.5).track(0, &keys));
    let got = matrix(&from_itself, "bone", 1.0);
    assert_near(&[got[0], got[9]], &[1.5, 3.0], 1e-6);

    let file = one_bone().clip("a", 1.0).base("b", 9.0).track(0, &keys);
    let from_another = load(file.clip("b", 0.0).track(0, &[(0.0, along_x(10.0))]));
    assert_at(&from_another, "bone", 1.0, [-3.0, 0.0, 0.0]);
}

#[test]
fn linked_clips_play_by_handle_at_the_first_links_scale() {
    let moving = |file: Ogre, name, x| file.clip(name, 0.0).track(0, &[(0.0, along_x(x))]);
    let other = || Ogre::new().bone("other", 0, along_x(100.0));
    let near = moving(moving(other(), "own", 20.0), "near", 8.0).link("far", 7.0).link("main", 1.0);
    let far = moving(other(), "far", 4.0).track(1, &[(0.0, STILL)]).link("near", 1.0);
    let main = moving(one_bone(), "own", 2.0).link("near", 0.5);
    let asset = load_linked(main, &[("near", &near), ("far", &far)]).unwrap();
    assert_warns(&asset, "bone 1");

    let armature = &asset.armatures()[0];
    let clips = armature.clips().iter().enumerate();
    let got: Vec<_> =
        clips.map(|(i, clip)| (clip.name(), pose(armature, Some(i), 0.0)[0][9])).collect();
    assert_eq!(got, [("own", 3.0), ("near", 5.0), ("far", 3.0)]);
}

#[test]
fn a_bad_linked_file_is_the_one_named() {
    let result = load_linked(one_bone().link("walk", 1.0), &[("walk", &BVH)]);
    assert_eq!(assert_refused(result, Malformed, "BVH").file(), Some("walk"));
    assert_refused(try_load(one_bone().link("absent", 1.0)), Io, "\"absent\"");
}

/// Checks a chain of bones, each keyed from its first pose to its second, against OGRE's rule.
fn assert_follows_ogre(poses: &[[Transform; 2]]) -> Armature {
    let handles = || (0..).zip(poses);
    let file = handles().fold(Ogre::new(), |file, (i, _)| file.bone(&i.to_string(), i, STILL));
    let file = handles().skip(1).fold(file, |file, (i, _)| file.parent(i, i - 1)).clip("", 1.0);
    let armature =
        load(handles().fold(file, |file, (i, &[a, b])| file.track(i, &[(0.0, a), (1.0, b)])));
    for time in (0..=40).map(|step| f64::from(step) / 40.0) {
        let (mut place, mut turn, mut size) = (DVec3::ZERO, DQuat::IDENTITY, DVec3::ONE);
        for ([from, to], got) in poses.iter().zip(pose(&armature, Some(0), time)) {
            let mix = |a: [f32; 3], b: [f32; 3]| {
                DVec3::from(a.map(f64::from)).lerp(b.map(f64::from).into(), time)
            };
            let [a, b] = [from, to].map(|key| DQuat::from_array(key.rotation().map(f64::from)));
            place += turn * (size * mix(from.translation(), to.translation()));
            (turn, size) = (turn * a.lerp(b, time), size * mix(from.scale(), to.scale()));
            let want = DAffine3::from_scale_rotation_translation(size, turn, place).to_cols_array();
            assert_near(&got[..9], &want[..9], 1e-3 * size.abs().max_element() + 1e-6);
            assert_near(&got[9..], &want[9..], 1e-3);
        }
    }
    armature
}

#[test]
fn any_scales_are_inherited_as_in_ogre() {
    let scales = [[1.0; 3], [1.5; 3], [0.0; 3], [1.5, 0.5, 1.0], [-1.0, 1.0, 1.0], [1.0, 0.0, 1.0]];
    let mut rng = Rng::with_seed(1);
    for _ in 0..100 {
        let mut key = || {
            let [place, axis] = [(); 2].map(|()| [(); 3].map(|()| rng.f32() * 2.0 - 1.0));
            let angle = if rng.bool() { rng.f32() * 3.0 } else { 0.0 };
            let scale = rng.choice(scales).filter(|_| rng.bool()).unwrap_or([1.0; 3]);
            Transform::from_translation(place).with_axis_angle(axis, angle).with_scale(scale)
        };
        assert_follows_ogre(&[(); 4].map(|()| [key(), key()]));
    }
}

#[test]
fn uniform_scales_and_bones_that_never_turn_need_no_helper() {
    let turned = along_x(1.0).with_axis_angle([0.0, 1.0, 0.0], 1.0);
    let stretched = turned.with_scale([1.0, 2.0, 3.0]);
    let chain = [[STILL, STILL.with_scale([0.0; 3])], [STILL, stretched], [STILL, along_x(1.0)]];
    let parents: Vec<_> = assert_follows_ogre(&chain).bones().iter().map(|b| b.parent()).collect();
    assert_eq!(parents, [None, Some(0), Some(1)]);
}

#[test]
fn damage_to_a_binary_skeleton_is_named() {
    let two_bones = || one_bone().bone("other", 1, STILL);
    let cases = [
        (Ogre::with_header("1.99", false), Unsupported, "v1.99"),
        (Ogre::new(), InvalidHierarchy, "no bones"),
        (one_bone().chunk(0x7777, 6), Malformed, "0x7777"),
        (one_bone().bone("gap", 2, STILL), InvalidHierarchy, "\"gap\""),
        (one_bone().bone("twin", 0, STILL), InvalidHierarchy, "\"twin\""),
        (one_bone().parent(4, 0), InvalidHierarchy, "bone 4"),
        (one_bone().parent(0, 4), InvalidHierarchy, "is 4"),
        (two_bones().parent(0, 1).parent(1, 0), InvalidHierarchy, "cycle"),
        (two_bones().parent(1, 0).parent(1, 1), InvalidHierarchy, "two parents"),
        (one_bone().track(0, &[(0.0, STILL)]), Malformed, "outside any animation"),
        (one_bone().clip("a", -1.0), InvalidKeys, "lasts"),
        (one_bone().clip("a", 1.0).base("b", 0.0), UnknownName, "\"b\""),
        (one_bone().clip("a", 1.0).track(0, &[(f32::NAN, STILL)]), InvalidKeys, "NaN"),
        (
            one_bone().clip("a", 1.0).track(0, &[(0.0, STILL.with_rotation([0.0; 4]))]),
            InvalidKeys,
            "zero",
        ),
    ];
    for (file, kind, cause) in cases {
        assert_refused(try_load(file), kind, cause);
    }
}

#[test]
fn a_file_cut_between_two_keys_is_truncated() {
    let file = Ogre::new().arm();
    let bytes = file.as_ref();
    assert_refused(try_load(&bytes[..bytes.len() - 50]), Malformed, "truncated");
}

#[test]
fn damage_to_xml_is_reported_with_its_line() {
    let cases = [
        (r#"x="2.5""#, r#"x="2,5""#, Malformed, "\"2,5\"", 14),
        (r#" name="wrist""#, "", Malformed, "\"name\" is missing", 13),
        (r#"parent="elbow""#, r#"parent="knee""#, InvalidHierarchy, "\"knee\"", 20),
        ("</bones>", "</bone>", Malformed, "bad XML", 17),
    ];
    for (from, to, kind, cause, line) in cases {
        let error = assert_refused(try_load(edit(OGRE_XML, from, to)), kind, cause);
        assert_eq!(error.line(), Some(line), "{error}");
    }
}
