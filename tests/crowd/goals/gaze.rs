use cavalcade::{Bone, Gaze, Transform};

use super::*;

fn yaw(solo: &Solo, bone: &str) -> f32 {
    let forward = solo.bone(bone).z_axis;
    forward.x.atan2(forward.z).to_degrees()
}

/// A knight who looks at something far off, so many degrees to his left.
fn looking(gaze: &Gaze, degrees: f32, seconds: f64) -> Solo {
    let mut solo = Solo::new(&KNIGHT, Affine::IDENTITY);
    let (sine, cosine) = degrees.to_radians().sin_cos();
    solo.crowd.look_at(solo.who, gaze, [50.0 * sine, 1.58, 50.0 * cosine], seconds).unwrap();
    solo
}

#[test]
fn a_turn_stops_at_its_limit_and_is_shared_along_the_chain() {
    let chain = [("Chest", 0.2), ("Neck", 0.3), ("Head", 0.5)]
        .map(|(name, share)| (KNIGHT.bone(name).unwrap(), share));
    let gaze = Gaze::of(&KNIGHT, &chain).unwrap().limits(60_f64.to_radians(), 0.5).unwrap();
    let solo = looking(&gaze, 90.0, 0.0);
    for (bone, degrees) in [("Spine", 0.0), ("Chest", 12.0), ("Neck", 30.0), ("Head", 60.0)] {
        assert_near(yaw(&solo, bone), degrees, 0.01);
    }
}

#[test]
fn a_runner_looks_straight_at_a_point_however_he_is_placed() {
    let gaze = Gaze::new(&KNIGHT).unwrap();
    for scale in [[1.0; 3], [100.0; 3], [-1.0, 1.0, 1.0], [1.0, 1.5, 0.8]] {
        let placement = Transform::IDENTITY.with_axis_angle([0.0, 1.0, 0.0], 2.0).with_scale(scale);
        let mut solo = Solo::new(&KNIGHT, placement);
        solo.crowd.play(solo.who, Play::new(KNIGHT.clip("Run").unwrap()).looping()).unwrap();
        for point in [[0.8, 1.9, 0.8], [-3.0, 0.5, 2.0], [0.0, 1.6, 40.0]] {
            let point = Affine::from(placement).transform_point(point);
            solo.crowd.look_at(solo.who, &gaze, point, 0.0).unwrap();
            solo.crowd.advance(0.13).unwrap();
            let (sight, line) =
                (Vec3::from(solo.bone("Head").z_axis), Vec3::from(point) - solo.at("Head"));
            assert_at(sight.normalize(), line.normalize(), 1e-4);
        }
    }
}

#[test]
fn a_gaze_eases_on_and_off_from_wherever_it_is() {
    let gaze = Gaze::new(&KNIGHT).unwrap();
    let mut solo = looking(&gaze, 60.0, 0.4);
    let mut after = |seconds, order: &dyn Fn(&mut Crowd, Instance) -> Result<()>| {
        order(&mut solo.crowd, solo.who).unwrap();
        solo.crowd.advance(seconds).unwrap();
        yaw(&solo, "Head")
    };
    assert_near(after(0.0, &|_, _| Ok(())), 0.0, 0.01);
    assert_near(after(0.1, &|_, _| Ok(())), 60.0 * 5.0 / 32.0, 0.01);
    let again =
        |crowd: &mut Crowd, who| crowd.look_at_bulk(&[who], &gaze, &[[43.301_27, 1.58, 25.0]], 0.4);
    assert_near(after(0.1, &again), 30.0, 0.01);
    assert_near(after(0.5, &|crowd, who| crowd.look_away(who, &gaze, 1.0)), 15.0, 0.01);
    assert_near(after(0.5, &|_, _| Ok(())), 0.0, 0.01);
}

#[test]
fn a_point_that_passes_behind_or_overhead_never_snaps_the_head() {
    let gaze = Gaze::new(&KNIGHT).unwrap();
    let mut solo = Solo::new(&KNIGHT, Affine::IDENTITY);
    for across in [Vec3::X, Vec3::Y] {
        let sights = Vec::from_iter((0..=720).map(|step| {
            let (sine, cosine) = (step as f32 / 2.0).to_radians().sin_cos();
            let point = Vec3::Y * 1.58 + (across * sine + Vec3::Z * cosine) * 5.0;
            solo.crowd.look_at(solo.who, &gaze, point.into(), 0.0).unwrap();
            solo.bone("Head").z_axis
        }));
        assert!(sights.windows(2).all(|pair| pair[0].distance(pair[1]) < 0.12));
        assert_at(sights[360], Vec3::Z, 1e-3);
    }
    solo.crowd.look_at(solo.who, &gaze, [0.0, 1.58, 0.0], 0.0).unwrap();
    assert_at(solo.bone("Head").z_axis, Vec3::Z, 1e-3);
}

#[test]
fn an_eye_looks_after_its_head_has_turned_however_they_are_numbered() {
    let at = |y, z| Transform::from_translation([0.0, y, z]);
    let bones = [
        Bone::new("eye").with_parent(1).with_rest(at(0.1, 0.1)),
        Bone::new("head").with_parent(2).with_rest(at(0.5, 0.0)),
        Bone::new("hips").with_rest(at(1.0, 0.0)),
    ];
    let character = Armature::new("cyclops", bones).unwrap().bake().unwrap();
    let mut solo = Solo::new(&character, Affine::IDENTITY);
    for (bone, point) in [("eye", [1.0, 2.0, 3.0]), ("head", [3.0, 1.5, 3.0])] {
        let gaze = Gaze::of(&character, &[(character.bone(bone).unwrap(), 1.0)]).unwrap();
        solo.crowd.look_at(solo.who, &gaze, point, 0.0).unwrap();
    }
    assert_at(
        solo.bone("eye").z_axis,
        (Vec3::new(1.0, 2.0, 3.0) - solo.at("eye")).normalize(),
        1e-4,
    );
}

#[test]
fn gazes_that_have_eased_off_make_room_for_others() {
    let mut solo = Solo::new(&KNIGHT, Affine::IDENTITY);
    for bone in ["Chest", "Neck", "Plume1", "Plume2", "Head"] {
        let gaze = Gaze::of(&KNIGHT, &[(KNIGHT.bone(bone).unwrap(), 1.0)]).unwrap();
        solo.crowd.look_at(solo.who, &gaze, [50.0, 1.58, 50.0], 0.0).unwrap();
        assert_near(yaw(&solo, bone), 45.0, 0.2);
        solo.crowd.look_away(solo.who, &gaze, 0.3).unwrap();
        solo.crowd.advance(0.3).unwrap();
    }
}

#[test]
fn what_cannot_look_is_refused_and_changes_nothing() {
    use ErrorKind::{
        InvalidArgument, InvalidHierarchy, LimitExceeded, UnknownName, WrongCharacter,
    };
    let gaze = Gaze::new(&KNIGHT).unwrap();
    let mut solo = looking(&gaze, 10.0, 0.0);
    let who = solo.who;
    solo.assert_refuses(InvalidArgument, "not finite", |crowd| {
        crowd.look_at(who, &gaze, [f32::NAN; 3], 0.0)
    });
    solo.assert_refuses(InvalidArgument, "ease", |crowd| crowd.look_away(who, &gaze, -1.0));
    solo.assert_refuses(InvalidArgument, "2 points", |crowd| {
        crowd.look_at_bulk(&[who], &gaze, &[[0.0; 3]; 2], 0.0)
    });
    solo.assert_refuses(WrongCharacter, "gaze", |crowd| {
        crowd.look_at(who, &Gaze::new(&HORSE)?, [0.0; 3], 0.0)
    });
    let of = |chain: &[(&str, f64)]| {
        Gaze::of(
            &KNIGHT,
            &Vec::from_iter(chain.iter().map(|&(name, share)| (KNIGHT.bone(name).unwrap(), share))),
        )
    };
    for eye in ["Plume1", "Plume2"] {
        solo.crowd.look_at(who, &of(&[(eye, 1.0)]).unwrap(), [0.0; 3], 0.0).unwrap();
    }
    solo.assert_refuses(LimitExceeded, "3 gazes", |crowd| {
        crowd.look_at(who, &of(&[("Neck", 1.0)])?, [0.0; 3], 0.0)
    });

    assert_error(of(&[("Head", 1.0), ("Neck", 1.0)]), InvalidHierarchy, "is not below");
    assert_error(of(&[]), InvalidArgument, "not 0");
    assert_error(of(&[("Head", 0.0)]), InvalidArgument, "all zero");
    assert_error(gaze.limits(3.0, 0.5), InvalidArgument, "yaw");
    assert_error(
        Gaze::new(&cavalcade::load("data/lance.glb").unwrap().bake().unwrap()),
        UnknownName,
        "head",
    );
}

#[test]
fn limits_that_change_in_every_tick_do_not_pile_up_or_disturb_others() {
    let (mut solo, gaze) = (Solo::new(&KNIGHT, Affine::IDENTITY), Gaze::new(&KNIGHT).unwrap());
    let fidget = solo.crowd.spawn(&KNIGHT, Affine::IDENTITY).unwrap();
    solo.crowd.look_at(solo.who, &gaze, [5.0, 1.58, 5.0], 0.0).unwrap();
    let head = solo.bone("Head");
    for step in 0..500 {
        let gaze = gaze.limits(f64::from(step) / 1000.0, 0.5).unwrap();
        solo.crowd.look_at(fidget, &gaze, [9.0, 1.58, 0.0], 0.0).unwrap();
    }
    assert_eq!(solo.bone("Head"), head);
    let sight = bone(&solo.crowd, fidget, "Head").z_axis;
    assert_near(sight.x.atan2(sight.z), 0.499, 1e-3);
    assert!(format!("{:?}", solo.crowd).matches("most_yaw").count() < 30);
}
