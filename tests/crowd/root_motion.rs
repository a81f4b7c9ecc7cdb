use cavalcade::*;

use crate::stage::*;

fn extracted(
    clips: impl IntoIterator<Item = Clip>,
    settings: impl Fn(RootMotion) -> RootMotion,
) -> Solo {
    let mut armature = figure(clips);
    for clip in armature.clips().to_vec() {
        armature.extract_root_motion(clip.name(), settings(RootMotion::of("hips"))).unwrap();
    }
    Solo::new(&armature)
}

fn walker(degrees: f32) -> Solo {
    extracted([travelling("walk", 1.0, [0.0, 1.0], [0.0, degrees])], |it| it)
}

fn walk_and_run() -> (Solo, Gait) {
    let clips = [("idle", 2.0, 0.0), ("walk", 1.0, 1.4), ("run", 0.8, 3.2)];
    let solo = extracted(
        clips.map(|(name, seconds, far)| travelling(name, seconds, [0.0, far], [0.0; 2])),
        |it| it,
    );
    let gait = Gait::new(&solo.character, solo.character.clip_ids()).unwrap();
    (solo, gait)
}

#[test]
fn one_step_crosses_any_number_of_wraps_either_way() {
    for seconds in [3.5, -3.5] {
        let mut solo = walker(0.0).playing("walk", Play::looping);
        assert_at(solo.run(seconds, 1).placement(), [0.0, 0.0, seconds as f32]);
        assert_at(solo.bone("hips"), [0.0, 1.0, seconds as f32]);
    }
}

#[test]
fn four_quarter_turns_come_home_at_any_step_size() {
    for steps in [1, 3, 4, 7, 240, 1001] {
        let mut solo = walker(90.0).playing("walk", Play::looping);
        assert_at(solo.clone().run(2.0, steps).placement(), [1.0, 0.0, 1.0]);
        assert_same(solo.run(4.0, steps).placement(), Affine3A::IDENTITY, 1e-6);
    }
}

#[test]
fn ping_pong_there_and_back_goes_nowhere() {
    for steps in [1, 7, 120] {
        let mut solo = walker(90.0).playing("walk", Play::ping_pong);
        assert_at(solo.clone().run(1.25, steps).placement(), [0.0, 0.0, 0.75]);
        assert_same(solo.run(2.0, steps).placement(), Affine3A::IDENTITY, 1e-6);
    }
}

#[test]
fn a_clip_played_once_stops_travelling_at_its_end() {
    assert_at(walker(0.0).playing("walk", |it| it).run(5.0, 3).placement(), [0.0, 0.0, 1.0]);
}

#[test]
fn a_fade_between_aligned_clips_is_a_straight_line() {
    let clips = [
        travelling("west", 1.0, [-1.0, 0.0], [-90.0; 2]),
        travelling("north", 1.0, [0.0, 1.0], [0.0; 2]),
    ];
    let mut solo = extracted(clips, |it| it.aligned()).playing("west", Play::looping);
    solo.crowd.fade_to(solo.it, solo.clip("north").looping(), 1.3).unwrap();
    for tenth in 1..=20 {
        let travelled = tenth as f32 / 10.0;
        assert_same(solo.run(0.1, 1).bone("hips"), Affine::from(at(0.0, 1.0, travelled)), 1e-5);
    }
}

#[test]
fn blends_mix_velocities_at_each_clips_own_rate() {
    let mut solo = walk_and_run().0;
    let plays = [(solo.clip("walk").looping().speed(2.0), 3.0), (solo.clip("run").looping(), 1.0)];
    solo.crowd.blend(solo.it, &plays, 0.0).unwrap();
    assert_at(solo.run(2.0, 9).placement(), [0.0, 0.0, 2.0 * (0.75 * 2.8 + 0.25 * 4.0)]);
}

#[test]
fn a_turning_fade_converges_as_the_step_shrinks() {
    let clips = [
        travelling("left", 1.0, [0.3, 1.0], [0.0, 80.0]),
        travelling("right", 0.7, [-0.5, 2.0], [0.0, -50.0]),
    ];
    let mut solo = extracted(clips, |it| it).playing("left", Play::looping);
    solo.crowd.fade_to(solo.it, solo.clip("right").looping(), 2.0).unwrap();
    let end = |steps| solo.clone().run(3.0, steps).placement().translation;
    let [coarse, fine, finer] = [30, 300, 3000].map(|steps| end(steps).distance(end(60_000)));
    assert!(fine < coarse / 5.0 && finer < fine / 5.0 && finer < 1e-3, "{coarse} {fine} {finer}");
}

#[test]
fn a_gait_at_equal_weights_has_the_mean_cycle_and_stride() {
    let (mut solo, gait) = walk_and_run();
    solo.crowd.play(solo.it, Play::gait(&gait, 2.556)).unwrap();
    solo.weights().iter().for_each(|&weight| assert_close(weight, 0.5, 1e-3));

    solo.run(0.45, 27);
    let times = Vec::from_iter(solo.crowd.playing(solo.it).unwrap().map(|it| it.time()));
    assert_close(times[0], 0.5, 1e-3);
    assert_close(times[1], 0.4, 1e-3);
    assert_at(solo.run(0.45, 27).placement(), [0.0, 0.0, 2.556 * 0.9]);
}

#[test]
fn a_gait_covers_the_ground_at_any_pace_and_eases_between_them() {
    let (mut solo, gait) = walk_and_run();
    for pace in [0.0, 0.2, 1.4, 1.7, 4.0, 9.0] {
        let mut solo = solo.clone();
        solo.crowd.play(solo.it, Play::gait(&gait, pace)).unwrap();
        assert_at(solo.run(3.0, 50).placement(), [0.0, 0.0, 3.0 * pace as f32]);
    }
    solo.crowd.play(solo.it, Play::gait(&gait, 1.0)).unwrap();
    solo.crowd.set_pace(solo.it, 3.0, 1.0).unwrap();
    assert_at(solo.run(2.0, 7).placement(), [0.0, 0.0, 2.0 + 3.0]);
}

#[test]
fn an_in_place_clip_takes_its_velocity_from_the_user() {
    let mut armature = figure([swing()]);
    armature.set_velocity("swing", [0.0, 0.0, 1.5], Axis::Y).unwrap();
    let mut solo = Solo::new(&armature);
    let gait = Gait::new(&solo.character, solo.character.clip_ids()).unwrap();
    solo.crowd.play(solo.it, Play::gait(&gait, 3.0)).unwrap();
    assert_at(solo.run(0.25, 1).placement(), [0.0, 0.0, 0.75]);
    assert_close(solo.crowd.playing(solo.it).unwrap().next().unwrap().time(), 0.5, 1e-9);
}

#[test]
fn a_day_at_sixty_hertz_neither_drifts_nor_skews() {
    let mut solo = extracted([travelling("walk", 0.7, [0.2, 1.0], [0.0, 37.0])], |it| it)
        .playing("walk", Play::looping);
    let in_one_step = solo.clone().run(86_400.0, 1).placement();
    let placement = solo.run(86_400.0, 86_400 * 60).placement();
    assert_close(solo.crowd.playing(solo.it).unwrap().next().unwrap().time(), 0.4, 1e-3);
    assert!(
        (placement.matrix3 * placement.matrix3.transpose())
            .abs_diff_eq(glam::Mat3A::IDENTITY, 1e-6)
    );
    assert_same(placement, in_one_step, 1e-4);
}

#[test]
fn degenerate_clips_and_steps_give_finite_poses() {
    let (here, there) = ([0.0, 1.0, 0.0], [0.0, 1.0, 2.0]);
    let clips = [
        Clip::new("no length", 0.0)
            .with_translation(0, linear(&[0.0], [there]))
            .with_marker("now", 0.0),
        Clip::new("one key", 1.0).with_translation(0, linear(&[0.4], [there])),
        Clip::new("jump", 1.0).with_translation(0, linear(&[0.5, 0.5], [here, there])),
        Clip::new("instant", 1e-300).with_translation(0, linear(&[0.0, 1e-300], [here, there])),
        travelling("turning", 0.01, [1.0, 1.0], [0.0, 10.0]),
    ];
    let solo = extracted(clips.clone(), |it| it.turn(1.0));
    for (clip, mode) in clips
        .iter()
        .flat_map(|clip| [|it| it, Play::looping, Play::ping_pong].map(|mode| (clip, mode)))
    {
        let mut solo = solo.clone().playing(clip.name(), mode);
        for step in [0.0, 1e9, -1e9, 1e-300, 0.5] {
            assert!(solo.run(step, 1).bone("hand").is_finite(), "{} after {step}", clip.name());
            assert!(solo.crowd.events().take(3).all(|event| event.time().abs() <= step.abs()));
        }
    }
}

#[test]
fn root_motion_is_reported_and_moves_only_those_who_follow_it_unmounted() {
    let mut solo = walker(0.0).playing("walk", Play::looping);
    solo.crowd.set_follows_root_motion(solo.it, false).unwrap();
    assert_eq!(solo.run(0.25, 1).placement(), Affine3A::IDENTITY);
    assert_at(solo.crowd.root_motion(solo.it).unwrap().into(), [0.0, 0.0, 0.25]);

    let horse = post(at(0.0, 2.0, 0.0));
    let host = solo.crowd.spawn(&horse, Affine::IDENTITY).unwrap();
    solo.crowd.set_follows_root_motion(solo.it, true).unwrap();
    solo.crowd.mount(solo.it, host, Mount::on(horse.bone("bone").unwrap())).unwrap();
    assert_at(solo.run(0.5, 1).placement(), [0.0, 2.0, 0.0]);

    solo.crowd.stop(solo.it, 0.0).unwrap();
    solo.run(0.5, 1);
    assert_eq!(solo.crowd.root_motion(solo.it).unwrap(), Affine::IDENTITY);
}

#[test]
fn a_given_turn_leaves_the_path_and_has_no_pop() {
    let mut solo = extracted([travelling("walk", 1.0, [0.0, 1.0], [0.0, 50.0])], |it| {
        it.turn(60_f64.to_radians())
    })
    .playing("walk", Play::looping);
    assert_same(
        solo.run(0.5, 1).bone("hips"),
        Affine::from(at(0.0, 1.0, 0.5).with_rotation(turn(Vec3::Y, 30.0))),
        1e-4,
    );
    let before = solo.run(0.49999, 1).bone("hand");
    assert_same(solo.run(0.00002, 1).bone("hand"), before, 1e-4);
    assert_same(solo.run(4.99999, 11).placement(), Affine3A::IDENTITY, 1e-5);
}

#[test]
fn extraction_keeps_the_world_pose_under_a_scaled_z_up_parent_and_brings_ik_targets_along() {
    let rig = Bone::new("rig").with_rest(
        at(1.0, 0.0, 0.0).with_rotation(turn(Vec3::X, 90.0)).with_scale([-100.0, 100.0, 100.0]),
    );
    let bones = [
        Bone::new("hips").with_parent(1),
        rig,
        Bone::new("target"),
        Bone::new("prop").with_rest(at(0.0, 3.0, 0.0)),
    ];
    let clip = Clip::new("walk", 1.0)
        .with_translation(
            0,
            linear(&[0.0, 0.4, 1.0], [[0.0, 0.01, 0.0], [0.01, 0.012, 0.005], [0.02, 0.01, 0.03]]),
        )
        .with_rotation(
            0,
            linear(&[0.0, 1.0], [turn(Vec3::X, 10.0), turn(Vec3::new(0.2, 1.0, 0.0), 70.0)]),
        )
        .with_translation(2, linear(&[0.0, 1.0], [[1.0, 0.1, 0.0], [-1.0, -2.9, 0.0]]));
    let mut armature = armature(bones, [clip]);
    let mut source = Solo::new(&armature).playing("walk", |it| it);
    armature.extract_root_motion("walk", RootMotion::of("hips").up(Axis::Z)).unwrap();
    let mut split = Solo::new(&armature).playing("walk", |it| it);
    split.crowd.set_placement(split.it, at(1.0, 0.0, 0.0)).unwrap();

    for _ in 0..10 {
        for bone in ["hips", "target"] {
            let (got, want) = (split.bone(bone), source.bone(bone));
            assert!(
                got.translation.distance(want.translation) < 1e-3,
                "{bone}: {got} is not {want}"
            );
            assert_same(got, want, 2e-3 * want.x_axis.length());
        }
        let under_hips = split.bone("hips").translation * glam::Vec3A::new(1.0, 1.0, 0.0);
        assert!(split.placement().translation.distance(under_hips) < 5e-3);
        assert_at(split.placement().inverse() * split.bone("prop"), [0.0, 3.0, 0.0]);
        source.run(0.1, 1);
        split.run(0.1, 1);
    }
}

#[test]
fn a_forward_roll_does_not_spin_the_placement() {
    let tumble =
        [0.0, 90.0, 180.0, 270.0, 360.0].map(|degrees| turn(Vec3::new(1.0, 0.01, 0.0), degrees));
    let roll = travelling("roll", 1.0, [0.0, 2.0], [0.0; 2])
        .with_rotation(0, linear(&[0.0, 0.25, 0.5, 0.75, 1.0], tumble));
    let mut solo = extracted([roll], |it| it).playing("roll", Play::looping);
    for _ in 0..40 {
        assert!(solo.run(0.05, 1).placement().z_axis.z > 0.99);
    }
    assert_at(solo.placement(), [0.0, 0.0, 4.0]);
}

#[test]
fn a_lunge_keeps_its_feet_under_it_and_stands_where_the_rest_pose_does() {
    let out_and_back = |y| linear(&[0.0, 0.5, 1.0], [-0.5, 1.5, -0.5].map(|z| [0.0, y, z]));
    let lunge = Clip::new("lunge", 1.0)
        .with_translation(0, out_and_back(1.0))
        .with_translation(1, out_and_back(0.0));
    let bones =
        [("hips", 1.0), ("foot", 0.0)].map(|(name, y)| Bone::new(name).with_rest(at(0.0, y, -0.5)));
    let mut armature = armature(bones, [lunge]);
    armature.extract_root_motion("lunge", RootMotion::of("hips")).unwrap();
    let mut solo = Solo::new(&armature).playing("lunge", Play::looping);
    assert_at(solo.bone("hips"), [0.0, 1.0, -0.5]);
    assert_at(solo.run(1.5, 4).bone("hips"), [0.0, 1.0, 1.5]);
    assert_at(solo.bone("foot"), [0.0, 0.0, 1.5]);
}

#[test]
fn travel_keyed_above_the_named_bone_does_not_pop_even_in_a_blend() {
    let mut armature = figure([travelling("walk", 1.0, [1.0, 4.0], [0.0, 90.0]), swing()]);
    armature.extract_root_motion("walk", RootMotion::of("hand")).unwrap();
    let mut solo = Solo::new(&armature);
    let plays = ["walk", "swing"].map(|clip| (solo.clip(clip).looping(), 1.0));
    solo.crowd.blend(solo.it, &plays, 0.0).unwrap();
    solo.run(0.99999, 10);
    let before = ["hips", "hand"].map(|bone| solo.bone(bone));
    assert_same(solo.run(0.00002, 1).bone("hips"), before[0], 1e-3);
    assert_same(solo.bone("hand"), before[1], 1e-3);
}

#[test]
fn a_gait_of_curving_clips_goes_one_way_at_any_step_size() {
    let clips = [
        travelling("walk", 1.0, [0.0, 1.4], [0.0, 1.0]),
        travelling("run", 0.8, [0.0, 3.2], [0.0, -3.0]),
    ];
    let mut solo = extracted(clips, |it| it);
    let gait = Gait::new(&solo.character, solo.character.clip_ids()).unwrap();
    solo.crowd.play(solo.it, Play::gait(&gait, 2.5)).unwrap();
    assert_same(solo.clone().run(100.0, 1).placement(), solo.run(100.0, 6000).placement(), 1e-3);
}

#[test]
fn a_figure_that_rests_far_from_the_origin_walks_on_its_placement() {
    let hips = Bone::new("hips").with_rest(at(40.0, 1.0, 0.0));
    let mut armature = armature([hips], [travelling("walk", 1.0, [0.0, 1.0], [0.0, 90.0])]);
    armature.extract_root_motion("walk", RootMotion::of("hips")).unwrap();
    let mut solo = Solo::new(&armature).playing("walk", Play::looping);
    assert_at(solo.run(0.5, 1).placement(), [0.0, 0.0, 0.5]);
    assert_at(solo.bone("hips"), [0.0, 1.0, 0.5]);
}
