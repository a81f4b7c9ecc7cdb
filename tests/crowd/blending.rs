use cavalcade::*;

use crate::stage::*;

fn blended(clips: [Clip; 2], weights: [f64; 2]) -> Solo {
    let mut solo = Solo::new(&figure(clips));
    let plays = Vec::from_iter(solo.character.clip_ids().map(Play::new).zip(weights));
    solo.crowd.blend(solo.it, &plays, 0.0).unwrap();
    solo
}

fn hips_turned(rotation: Quat) -> Affine3A {
    Affine3A::from_rotation_translation(rotation, Vec3::Y)
}

fn near_opposites() -> [Clip; 2] {
    [holding("plus", turn(Vec3::Z, 170.0)), holding("minus", turn(Vec3::Z, -170.0))]
}

#[test]
fn rotations_blend_the_short_way() {
    assert_at(blended(near_opposites(), [1.0, 1.0]).bone("hand"), [-1.0, 1.0, 0.0]);
}

#[test]
fn all_weights_zero_is_the_rest_pose_and_weights_can_change_later() {
    let mut solo = blended(near_opposites(), [0.0, 0.0]);
    assert_at(solo.bone("hand"), [1.0, 1.0, 0.0]);
    solo.crowd.set_weights(solo.it, &[2.0, 6.0]).unwrap();
    assert_eq!(solo.weights(), [0.25, 0.75]);
}

#[test]
fn a_fade_from_the_rest_pose_starts_there() {
    for weights in [None, Some([0.0, 0.0])] {
        let clips = [holding("up", turn(Vec3::Z, 90.0)), swing()];
        let mut solo = weights.map_or(Solo::new(&figure(clips.clone())), |it| blended(clips, it));
        solo.crowd.fade_to(solo.it, solo.clip("up"), 1.0).unwrap();
        assert_at(solo.bone("hand"), [1.0, 1.0, 0.0]);
        assert_same(
            solo.run(0.5, 1).bone("hips"),
            hips_turned(Quat::from_rotation_z(45_f32.to_radians())),
            1e-5,
        );
    }
}

#[test]
fn a_fade_interrupted_on_every_frame_never_jumps_and_stays_bounded() {
    let clips = [0, 1, 2, 3, 4].map(|x| {
        Clip::new(x.to_string(), 1.0).with_translation(0, linear(&[0.0], [[x as f32, 0.0, 0.0]]))
    });
    let mut solo = Solo::new(&figure(clips)).playing("0", |it| it);
    let (mut previous, mut most_state) = (0.0, 0);
    for frame in 0..2000 {
        for request in 0..=frame % 3 {
            let fade = [0.25, 3.0, 0.4][(frame / 50 + request) % 3];
            solo.crowd
                .fade_to(solo.it, solo.clip(&((frame * 7 + request) % 5).to_string()), fade)
                .unwrap();
        }
        assert_close(solo.bone("hips").translation.x.into(), previous, 1e-5);

        let now = f64::from(solo.run(1.0 / 60.0, 1).bone("hips").translation.x);
        // At worst the whole distance between two clips, over the shortest fade.
        assert_close(now, previous, 4.0 / 0.25 / 60.0 + 1e-5);
        assert!(solo.weights().len() <= 4);
        (previous, most_state) =
            (now, format!("{:?}", solo.crowd).matches("Track {").count().max(most_state));
    }
    assert!((5..=8).contains(&most_state), "{most_state} tracks were kept");

    solo.crowd.fade_to(solo.it, solo.clip("3"), 0.25).unwrap();
    assert_at(solo.run(4.0, 240).bone("hips"), [3.0, 0.0, 0.0]);
}

#[test]
fn a_full_blend_can_still_be_faded_away() {
    let mut solo = Solo::new(&figure([swing(), holding("up", turn(Vec3::Z, 90.0))]));
    solo.crowd.blend(solo.it, &[(solo.clip("swing").looping(), 1.0); 4], 0.0).unwrap();
    solo.crowd.blend(solo.it, &[(solo.clip("up"), 1.0); 4], 1.0).unwrap();
    assert_eq!(solo.run(0.5, 1).weights(), [0.125; 8]);
    assert_same(solo.bone("hips"), hips_turned(Quat::from_rotation_z(75_f32.to_radians())), 1e-5);
    assert_at(solo.run(0.5, 1).bone("hand"), [0.0, 2.0, 0.0]);
}

#[test]
fn an_additive_layer_acts_in_the_bones_own_space() {
    let mut armature =
        figure([holding("base", turn(Vec3::X, 40.0)), holding("nod", turn(Vec3::Y, 70.0))]);
    armature.make_additive("nod", None).unwrap();
    let mut solo = Solo::new(&armature).playing("base", |it| it);
    for (weight, degrees) in [(1.0, 70.0_f32), (0.5, 35.0), (0.0, 0.0)] {
        solo.crowd.set_layer(solo.it.layer(1), Layer::additive().weight(weight)).unwrap();
        solo.crowd.play(solo.it.layer(1), solo.clip("nod")).unwrap();
        let want = Quat::from_rotation_x(40_f32.to_radians())
            * Quat::from_rotation_y(degrees.to_radians());
        assert_same(solo.bone("hips"), hips_turned(want), 1e-5);
    }
}

#[test]
fn an_overrides_quaternion_may_have_any_length() {
    let mut solo = Solo::new(&figure([]));
    let hips = solo.character.bone("hips").unwrap();
    for length in [1.0, 1e-30, 1e30, 1e-42] {
        solo.crowd
            .set_override(solo.it, hips, Override::rotation([0.0, 0.0, length, length]))
            .unwrap();
        assert_at(solo.bone("hand"), [0.0, 2.0, 0.0]);
    }
}

#[test]
fn a_masked_layer_fades_in_and_out_on_its_own_clock() {
    let reach = holding("reach", turn(Vec3::Z, 90.0))
        .with_translation(1, linear(&[0.0, 1.0], [[1.0, 0.0, 0.0], [5.0, 0.0, 0.0]]));
    let mut solo = Solo::new(&figure([reach]));
    let (arm, layer) = (solo.character.bone("hand").unwrap(), solo.it.layer(3));
    let mask = Mask::new(&solo.character).with_branch(arm, 1.0).unwrap();
    solo.crowd.set_layer(layer, Layer::overriding().mask(&mask)).unwrap();
    solo.crowd.fade_to(layer, solo.clip("reach"), 1.0).unwrap();
    assert_at(solo.run(0.5, 1).bone("hand"), [2.0, 1.0, 0.0]);
    assert_at(solo.run(0.5, 1).bone("hand"), [5.0, 1.0, 0.0]);

    solo.crowd.stop(layer, 1.0).unwrap();
    assert_at(solo.run(0.25, 1).bone("hand"), [4.0, 1.0, 0.0]);
    solo.crowd.remove_layer(layer).unwrap();
    assert_at(solo.bone("hand"), [1.0, 1.0, 0.0]);
}

#[test]
fn a_view_half_a_tick_ahead_is_the_advanced_pose_and_changes_nothing() {
    let mut armature = figure([
        travelling("walk", 1.0, [0.0, 1.0], [0.0, 40.0]).with_marker("step", 0.99),
        swing(),
    ]);
    armature.extract_root_motion("walk", RootMotion::of("hips")).unwrap();
    let mut solo = Solo::new(&armature).playing("swing", Play::looping);
    solo.crowd.fade_to(solo.it, solo.clip("walk").looping(), 2.0).unwrap();
    let state = format!("{:?}", solo.run(0.98, 2).crowd);

    let ahead = palettes(&solo.crowd, View::all().ahead(0.05));
    assert_eq!(format!("{:?}", solo.crowd), state);
    assert_eq!(solo.crowd.events().count(), 0);
    assert_ne!(ahead, palettes(&solo.crowd, View::all()));
    assert_eq!(ahead, palettes(&solo.run(0.05, 1).crowd, View::all()));
}

#[test]
fn a_fade_takes_its_own_time_whatever_it_interrupts() {
    let mut solo = Solo::new(&figure([swing()])).playing("swing", Play::looping);
    let swing = solo.clip("swing").looping();
    for seconds in [0.05, 0.06, 0.07, 0.08, 2.0] {
        solo.crowd.fade_to(solo.it, swing, seconds).unwrap();
    }
    assert_eq!(solo.run(0.5, 1).weights(), [0.75, 0.25]);
}

#[test]
fn an_urgent_request_does_not_wait_out_slow_fades() {
    let mut solo = Solo::new(&figure([swing(), holding("fall", turn(Vec3::Z, -90.0))]));
    for _ in 0..3 {
        solo.crowd.fade_to(solo.it, solo.clip("swing").looping(), 3.0).unwrap();
        solo.run(0.1, 6);
    }
    solo.crowd.fade_to(solo.it, solo.clip("fall"), 0.1).unwrap();
    assert_at(solo.run(0.25, 15).bone("hand"), [0.0; 3]);
}

#[test]
fn every_layer_can_add_half_of_a_wide_turn() {
    let mut armature =
        figure([holding("rest", turn(Vec3::Y, 0.0)), holding("wide", turn(Vec3::Y, 170.0))]);
    armature.make_additive("wide", Some(("rest", 0.0))).unwrap();
    let mut solo = Solo::new(&armature);
    for layer in (1..=255).map(|number| solo.it.layer(number)) {
        solo.crowd.set_layer(layer, Layer::additive().weight(0.5)).unwrap();
        solo.crowd.play(layer, solo.clip("wide")).unwrap();
    }
    // 255 turns of 85° come to 75°.
    let (sin, cos) = 75_f32.to_radians().sin_cos();
    assert_at(posed(&solo.crowd, solo.it, "hand"), [cos, 1.0, -sin]);
}
