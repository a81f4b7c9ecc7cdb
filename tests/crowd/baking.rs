use cavalcade::*;

use crate::stage::*;

#[test]
fn a_step_takes_its_new_value_exactly_at_the_key() {
    let keys = Curve::new(
        Interpolation::Step,
        [0.0, 0.3, 1.0],
        [[0.0; 3], [1.0, 0.0, 0.0], [2.0, 0.0, 0.0]],
    );
    let solo = Solo::new(&figure([Clip::new("steps", 1.0).with_translation(0, keys)]));
    for (time, x) in [(0.3_f64.next_down(), 0.0), (0.3, 1.0), (1_f64.next_down(), 1.0), (1.0, 2.0)]
    {
        assert_at(
            solo.clone().playing("steps", |it| it.start_at(time)).bone("hips"),
            [x, 0.0, 0.0],
        );
    }
}

#[test]
fn wide_keys_are_slerped_the_short_way() {
    let keys = linear(&[0.0, 1.0], [turn(Vec3::Z, 0.0), turn(Vec3::Z, 160.0).map(|x| -x)]);
    let mut solo = Solo::new(&figure([Clip::new("wide", 1.0).with_rotation(0, keys)]))
        .playing("wide", |it| it);
    let (sin, cos) = 33.6_f32.to_radians().sin_cos();
    assert_at(solo.run(0.21, 1).bone("hand"), [cos, 1.0 + sin, 0.0]);
}

#[test]
fn cubic_tangents_are_per_second() {
    let keys = Curve::new(
        Interpolation::Cubic,
        [0.0, 2.0],
        [[0.0; 3], [0.0; 3], [4.0, 0.0, 0.0], [0.0; 3], [0.0; 3], [0.0; 3]],
    );
    let mut solo = Solo::new(&figure([Clip::new("arc", 2.0).with_translation(0, keys)]))
        .playing("arc", |it| it);
    assert_at(solo.run(1.0, 1).bone("hips"), [1.0, 0.0, 0.0]);
}

#[test]
fn an_exporters_noise_takes_no_room_in_the_frames() {
    let bytes = |noise: f32| {
        let keys = |rest: [f32; 3]| linear(&[0.0, 0.5, 1.0], [rest, rest.map(|x| x + noise), rest]);
        let clip = swing()
            .with_scale(0, keys([1.0; 3]))
            .with_scale(1, keys([1.0; 3]))
            .with_translation(1, keys([1.0, 0.0, 0.0]));
        figure([clip]).bake_with(&BakeOptions::new().with_tolerance(1e-2)).unwrap().baked_bytes()
    };
    assert_eq!(bytes(3e-6), bytes(0.0));
    assert!(bytes(0.1) > bytes(0.0));
}

#[test]
fn a_wild_curve_runs_into_the_budget() {
    let values = [[0.0; 3], [0.0; 3], [1e5; 3], [1e5; 3], [0.0; 3], [0.0; 3]];
    let wild = figure([Clip::new("wild", 1.0)
        .with_translation(0, Curve::new(Interpolation::Cubic, [0.0, 1.0], values))]);
    let small = |bytes| BakeOptions::new().with_memory_budget(bytes);
    assert_refused(
        wild.bake_with(&small(1 << 20)),
        ErrorKind::LimitExceeded,
        r#"clip "wild": its curves are too wild"#,
    );
    assert_refused(
        figure([swing()]).bake_with(&small(100)),
        ErrorKind::LimitExceeded,
        "budget of 100 bytes",
    );
}

#[test]
fn a_pose_that_could_overflow_is_refused() {
    let giant = Transform::IDENTITY.with_scale([1e15; 3]);
    let bones = [Bone::new("a").with_rest(giant), Bone::new("b").with_parent(0).with_rest(giant)];
    assert_refused(armature(bones, []).bake(), ErrorKind::LimitExceeded, "can reach 1.0e30");
}

#[test]
fn a_chain_of_4096_bones_listed_children_first_poses() {
    let link = |index: usize| Bone::new(index.to_string()).with_rest(at(0.25, 0.0, 0.0));
    let bones = (0..4095).map(|index| link(index).with_parent(index + 1)).chain([link(4095)]);
    let lift = Clip::new("lift", 1.0)
        .with_rotation(4095, linear(&[0.0, 1.0], [turn(Vec3::Z, 0.0), turn(Vec3::Z, 90.0)]));
    let mut solo = Solo::new(&armature(bones, [lift])).playing("lift", |it| it);
    assert!(solo.run(1.0, 1).bone("0").translation.distance([0.25, 1023.75, 0.0].into()) < 0.1);
}

#[test]
fn the_palette_holds_each_different_skin_once() {
    let mut armature = figure([]);
    let (body, sword) =
        ([(1, at(0.0, 0.0, 5.0).into()), (0, Affine::IDENTITY)], [(1, Affine::IDENTITY)]);
    for joints in [&body[..], &sword, &body] {
        armature.add_skin(Skin::new("skin", joints.iter().copied())).unwrap();
    }
    let solo = Solo::new(&armature);
    assert_eq!(solo.character.skin_ranges(), [0..2, 2..3, 0..2]);
    let translations = palettes(&solo.crowd, View::all())
        .into_iter()
        .map(|rows| [3, 7, 11].map(|at| f32::from_bits(rows[at])));
    assert_eq!(Vec::from_iter(translations), [[1.0, 1.0, 5.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]]);
}

#[test]
fn a_tiny_turn_that_a_stretch_magnifies_is_keyed() {
    let stretched =
        |name, y| Bone::new(name).with_rest(Transform::IDENTITY.with_scale([1.0, y, 1.0]));
    let twitch = linear(&[0.0, 1.0], [0.0, 0.023].map(|degrees| turn(Vec3::Z, degrees)));
    let bones = [stretched("parent", 10.0), stretched("child", 0.1).with_parent(0)];
    let mut solo = Solo::new(&armature(bones, [Clip::new("twitch", 1.0).with_rotation(1, twitch)]))
        .playing("twitch", |it| it);
    assert_close(
        solo.run(1.0, 1).bone("child").x_axis.y.into(),
        10.0 * 0.023_f64.to_radians(),
        1e-6,
    );
}

#[test]
fn a_large_characters_rotations_take_16_bits_where_the_tolerance_allows_and_blend_as_ever() {
    let times = Vec::from_iter((0..90).map(f64::from));
    let keys = |axis| linear(&times, Vec::from_iter(times.iter().map(|it| turn(axis, *it as f32))));
    let long =
        Clip::new("long", 88.0).with_rotation(0, keys(Vec3::ONE)).with_rotation(1, keys(Vec3::X));
    let mut armature =
        figure(vec![long; 40].into_iter().chain([swing(), swing().with_name("nod")]));
    armature.make_additive("nod", None).unwrap();

    let [narrow, wide] = [1e-4, 1e-6].map(|tolerance| {
        let character = armature.bake_with(&BakeOptions::new().with_tolerance(tolerance)).unwrap();
        let [long, swing, nod] = ["long", "swing", "nod"].map(|it| character.clip(it).unwrap());
        let frames =
            character.clip_ids().flat_map(|it| character.baked_frames(it).unwrap()).count();
        let mut crowd = Crowd::new();
        let it = crowd.spawn(&character, Affine::IDENTITY).unwrap();
        crowd
            .blend(it, &[(Play::new(long).start_at(40.0), 0.6), (Play::new(swing), 0.4)], 0.0)
            .unwrap();
        crowd.set_layer(it.layer(1), Layer::additive().weight(0.7)).unwrap();
        crowd.play(it.layer(1), Play::new(nod)).unwrap();
        crowd
            .set_override(
                it,
                character.bone("hand").unwrap(),
                Override::rotation(turn(Vec3::Y, 9.0)).weight(0.5),
            )
            .unwrap();
        crowd.advance(0.3).unwrap();
        (character.baked_bytes() / frames, posed(&crowd, it, "hand"))
    });
    assert_eq!([narrow.0, wide.0], [16 + 16, 16 + 32], "a time and its index, and two rotations");
    assert_same(narrow.1, wide.1, 2e-4);
}
