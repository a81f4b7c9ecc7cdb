//! Bad input gets an error that names the cause, and changes nothing.

use cavalcade::ErrorKind::*;
use cavalcade::*;

use crate::stage::*;

const NOT_FINITE: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

#[test]
fn a_broken_hierarchy_is_refused() {
    let bone = |name, parent| Bone::new(name).with_parent(parent);
    assert_refused(Armature::new("a", []), InvalidHierarchy, "no bones");
    assert_refused(Armature::new("a", [bone("lost", 5)]), InvalidHierarchy, r#""lost" is 5"#);
    assert_refused(
        Armature::new("a", [bone("self", 0)]),
        InvalidHierarchy,
        r#""self" is its own ancestor"#,
    );
    let hanging = [bone("leaf", 1), bone("twig", 2), bone("loop", 3), bone("loop", 2)];
    assert_refused(Armature::new("a", hanging), InvalidHierarchy, r#""loop" is its own ancestor"#);
    assert_refused(
        Armature::new("a", [Bone::new("nan").with_rest(at(f32::NAN, 0.0, 0.0))]),
        InvalidKeys,
        "nan",
    );
}

#[test]
fn a_broken_clip_or_skin_is_refused() {
    let mut armature = figure([]);
    let moving = |bone, times: &[f64], values: &[[f32; 3]]| {
        Clip::new("bad", 1.0).with_translation(bone, linear(times, values))
    };
    for (clip, kind, cause) in [
        (
            moving(1, &[0.0], &[[f32::NAN; 3]]),
            InvalidKeys,
            r#"bone "hand": translation: key 0 is not finite"#,
        ),
        (moving(0, &[f64::NAN], &[[0.0; 3]]), InvalidKeys, "time of key 0"),
        (moving(0, &[1.0, 0.5], &[[0.0; 3]; 2]), InvalidKeys, "key 1 is at 0.5 s"),
        (moving(0, &[0.0, 1.0], &[[0.0; 3]]), InvalidKeys, "2 keys need 2 values"),
        (moving(0, &[], &[]), InvalidKeys, "no keys"),
        (moving(2, &[0.0], &[[0.0; 3]]), InvalidHierarchy, "bone 2 of 2"),
        (holding("bad", [0.0; 4]), InvalidKeys, "zero quaternion"),
        (Clip::new("bad", -1.0), InvalidKeys, "lasts"),
        (swing().with_marker("late", 1.5), InvalidArgument, r#""late" is at 1.5 s"#),
    ] {
        assert_refused(armature.add_clip(clip), kind, cause);
    }
    assert_refused(
        armature.add_skin(Skin::new("skin", [(9, Affine::IDENTITY)])),
        InvalidHierarchy,
        "bone 9",
    );
    assert_refused(
        armature.add_skin(Skin::new("skin", [(0, [f32::NAN; 12].into())])),
        InvalidKeys,
        "not finite",
    );
    assert_eq!(armature, figure([]));
}

#[test]
fn a_bad_edit_is_refused() {
    let flat = Clip::new("flat", 1.0).with_scale(0, linear(&[0.0], [[1.0, 0.0, 1.0]]));
    let squashed = swing()
        .with_name("squashed")
        .with_scale(0, linear(&[0.0], [[1.0, 1.0, 3.0]]))
        .with_rotation(1, linear(&[0.0, 1.0], [turn(Vec3::Y, 0.0), turn(Vec3::Y, 60.0)]));
    let mut armature = figure([swing(), swing().with_name("moving"), flat, squashed]);
    armature.set_velocity("moving", [1.0; 3], Axis::Y).unwrap();
    let (before, hips) = (armature.clone(), RootMotion::of("hips"));
    for bad in NOT_FINITE.into_iter().chain([-0.1, 1.1]) {
        assert_refused(armature.cut("swing", 0.0..bad), InvalidArgument, "runs from 0 to 1 s");
        assert_refused(armature.cut("swing", bad..1.0), InvalidArgument, "runs from 0 to 1 s");
        assert_refused(armature.close_loop("swing", bad), InvalidArgument, "window");
        assert_refused(armature.add_marker("swing", "step", bad), InvalidArgument, "marker");
        assert_refused(
            armature.make_additive("swing", Some(("flat", bad))),
            InvalidArgument,
            "no pose at",
        );
    }
    assert_refused(armature.close_loop("swing", 0.0), InvalidArgument, "window");
    assert_refused(armature.cut("Swing", 0.0..1.0), UnknownName, r#"did you mean "swing""#);
    assert_refused(
        armature.extract_root_motion("swing", RootMotion::of("hip")),
        UnknownName,
        "hips",
    );
    assert_refused(
        armature.extract_root_motion("swing", hips.turn(f64::NAN)),
        InvalidArgument,
        "turn",
    );
    assert_refused(
        armature.extract_root_motion("swing", hips.up(Axis::Z)),
        InvalidArgument,
        "Y up",
    );
    assert_refused(armature.extract_root_motion("moving", hips), InvalidArgument, "already");
    assert_refused(
        armature.extract_root_motion("squashed", RootMotion::of("hand")),
        InvalidArgument,
        "non-uniform",
    );
    assert_refused(
        armature.set_velocity("swing", [f32::NAN; 3], Axis::Y),
        InvalidArgument,
        "velocity",
    );
    assert_refused(armature.make_additive("swing", Some(("flat", 0.0))), InvalidArgument, "scale");
    assert_refused(armature.prune(&[]), InvalidArgument, "no bones");
    assert_refused(
        armature.bake_with(&BakeOptions::new().with_tolerance(0.0)),
        InvalidArgument,
        "tolerance",
    );
    assert_refused(
        armature.bake_with(&BakeOptions::new().with_detail_level(["toe"])),
        UnknownName,
        "toe",
    );
    assert_eq!(armature, before);
}

#[test]
fn a_number_that_is_not_finite_touches_no_instance() {
    let Solo { character, mut crowd, it } =
        Solo::new(&figure([swing()])).playing("swing", Play::looping);
    let other = crowd.spawn(&character, Affine::IDENTITY).unwrap();
    let (play, hand) =
        (Play::new(character.clip("swing").unwrap()), character.bone("hand").unwrap());
    let gait = Gait::new(&character, character.clip_ids()).unwrap();
    let before = format!("{crowd:?}");
    for bad in NOT_FINITE {
        let place = at(bad as f32, 0.0, 0.0);
        for (result, cause) in [
            (crowd.advance(bad), "step"),
            (crowd.set_speed(it, bad), "speed"),
            (crowd.seek(it, bad), "time"),
            (crowd.play(it, play.speed(bad)), "speed"),
            (crowd.play(it, play.start_at(bad)), "start time"),
            (crowd.play(it, Play::gait(&gait, bad)), "pace"),
            (crowd.fade_to(it, play, bad), "fade"),
            (crowd.blend(it, &[(play, 1.0), (play, bad)], 0.0), "weight"),
            (crowd.set_weights(it, &[bad]), "weight"),
            (crowd.set_pace(it, bad, 0.0), "pace"),
            (crowd.set_layer(it.layer(1), Layer::additive().weight(bad)), "weight"),
            (crowd.set_override(it, hand, Override::offset(place)), "override"),
            (
                crowd.set_override(it, hand, Override::rotation(turn(Vec3::X, 9.0)).weight(bad)),
                "weight",
            ),
            (crowd.set_placement_bulk(&[other, it], &[at(1.0, 0.0, 0.0), place]), "placement"),
            (crowd.mount(it, other, Mount::on(hand).offset(place)), "offset"),
            (crowd.spawn(&character, place).map(drop), "placement"),
            (crowd.tight_bounds(it, bad as f32).map(drop), "margin"),
            (Mask::new(&character).with_branch(hand, bad).map(drop), "weight"),
            (Evaluator::new().plan(&crowd, View::all().ahead(bad)).map(drop), "ahead"),
        ] {
            assert_refused(result, InvalidArgument, cause);
        }
    }
    assert_eq!(format!("{crowd:?}"), before);
}

#[test]
fn another_characters_handles_are_refused() {
    let Solo { mut crowd, it, character } = Solo::new(&figure([swing()]));
    let (twin, other) = (
        figure([swing().with_marker("top", 0.5)]).bake().unwrap(),
        crowd.spawn(&character, Affine::IDENTITY).unwrap(),
    );
    let (clip, bone) = (twin.clip("swing").unwrap(), twin.bone("hand").unwrap());
    assert_refused(crowd.play(it, Play::new(clip)), WrongCharacter, "clip");
    assert_refused(
        crowd.play(it, Play::gait(&Gait::new(&twin, [clip]).unwrap(), 1.0)),
        WrongCharacter,
        "gait",
    );
    assert_refused(
        crowd.set_layer(it.layer(1), Layer::overriding().mask(&Mask::new(&twin))),
        WrongCharacter,
        "mask",
    );
    assert_refused(crowd.mount(other, it, Mount::on(bone)), WrongCharacter, "bone");
    assert_refused(crowd.bone(it, bone), WrongCharacter, "bone");
    assert_refused(Gait::new(&character, [clip]), WrongCharacter, "clip");
}

#[test]
fn a_request_that_does_not_suit_the_instance_is_refused() {
    let mut armature = figure([swing(), swing().with_name("twin"), swing().with_name("delta")]);
    armature.make_additive("delta", None).unwrap();
    let mut solo = Solo::new(&armature).playing("swing", Play::looping);
    let (swing, delta) = (solo.clip("swing"), solo.clip("delta"));
    let Solo { crowd, it, character } = &mut solo;
    let (it, host) = (*it, crowd.spawn(character, Affine::IDENTITY).unwrap());
    crowd.mount(it, host, Mount::on(character.bone("hand").unwrap())).unwrap();
    crowd.set_layer(it.layer(1), Layer::additive()).unwrap();
    let before = format!("{crowd:?}");
    for (result, cause) in [
        (crowd.play(it, delta), "is additive"),
        (crowd.play(it.layer(1), swing), "is not additive"),
        (crowd.play(it.layer(2), swing), "no layer 2"),
        (crowd.set_layer(it.layer(0), Layer::overriding()), "base"),
        (crowd.set_layer(it.layer(1), Layer::overriding()), "remove it first"),
        (crowd.remove_layer(it.layer(0)), "base"),
        (crowd.blend(it, &[(swing, 1.0); 5], 0.0), "at most 4"),
        (crowd.blend(it, &[(swing, -1.0)], 0.0), "weight"),
        (crowd.fade_to(it, swing, -1.0), "fade"),
        (crowd.set_weights(it, &[1.0, 1.0]), "2 weights"),
        (crowd.set_pace(it, 1.0, 0.0), "not playing a gait"),
        (crowd.set_placement(it, Affine::IDENTITY), "is mounted"),
        (Gait::new(character, character.clip_ids().take(2)).map(drop), "both move at 0"),
        (Evaluator::new().plan(crowd, View::all().slots(1)).map(drop), "slots of 2"),
    ] {
        assert_refused(result, InvalidArgument, cause);
    }
    assert_eq!(format!("{crowd:?}"), before);
}

/// CI also runs this with glam's assertions, under which its own inverse would panic.
#[test]
fn what_is_scaled_to_nothing_has_no_inverse() {
    let flat = at(0.0, 1.0, 0.0).with_scale([0.0; 3]);
    assert_eq!(Affine::from(flat).inverse(), None);

    let link = |parent| Bone::new("link").with_parent(parent).with_rest(at(0.0, 1.0, 0.0));
    let bones = [Bone::new("flat").with_rest(flat), link(0), link(1), link(2)];
    let (character, mut crowd) = (armature(bones, []).bake().unwrap(), Crowd::new());
    let [host, rider] = [0; 2].map(|_| crowd.spawn(&character, Affine::IDENTITY).unwrap());
    let tip = character.bone_ids().last().unwrap();
    for mount in [Mount::on(tip).upright(), Mount::on(tip).in_place()] {
        assert_refused(crowd.mount(rider, host, mount), InvalidArgument, "scaled to nothing");
    }
    assert_refused(Limb::ending_in(&character, tip), InvalidHierarchy, "in one place");
    crowd.look_at(host, &Gaze::ending_in(&character, tip).unwrap(), [1.0; 3], 0.0).unwrap();
    assert_eq!(crowd.bone(host, tip).unwrap().translation(), [0.0, 1.0, 0.0]);

    let no_axis = Affine::from_axis_angle([0.0; 3], 1.0);
    assert_refused(crowd.set_placement(host, no_axis), InvalidArgument, "not finite");
}
