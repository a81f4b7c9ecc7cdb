use std::f64::consts::{FRAC_PI_2, TAU};

use cavalcade::{Armature, Axis, Clip, Curve, ErrorKind, Interpolation, RootMotion};
use glam::{DAffine3, DQuat, DVec3};

use super::person::{PLAIN, Person, turned};
use super::support::*;

/// The rider's walk in frames of 1/30 s, with each pose changed by `change`.
fn take(frames: impl IntoIterator<Item = u32>, change: impl Fn(f64, Pose) -> Pose) -> Armature {
    let rider = rider();
    recorded(&rider, frames, |time| change(time, walking(&rider, time)))
}

/// A walk along +Z whose hips turn by so many degrees a cycle.
fn veering(degrees: f64) -> Armature {
    let rider = rider();
    take(0..=30, |time, pose| {
        turned(&rider, pose, "Hips", DQuat::from_rotation_y(degrees.to_radians() * time))
    })
}

/// The clip lasts `period`, and ten loops of it go ten strides along +Z.
#[track_caller]
fn assert_walks_straight(armature: &Armature, period: f64) {
    assert_near(armature.clip("Take").unwrap().duration(), period, 1e-6);
    let film = Film::of_loop(armature, "Take", 10.0 * period);
    assert_at(film.travel(armature.hips()), DVec3::Z * 10.0 * STRIDE, 0.1);
}

#[test]
fn a_long_take_gives_one_cycle_and_not_two() {
    let rider = rider();
    let heading = DAffine3::from_rotation_translation(DQuat::from_rotation_y(2.0), DVec3::X * 7.0);
    let mut armature =
        recorded(&rider, 0..=120, |time| moved(heading, walking(&rider, time / 1.1 + 0.3)));
    let cycle = armature.find_cycle("Take").unwrap();
    assert_near(cycle.end - cycle.start, 33.0 / 30.0, 1e-6);
    assert_eq!(armature.make_loop("Take").unwrap().kept(), cycle);
    assert_walks_straight(&armature, 1.1);
}

#[test]
fn a_cycle_from_frame_1_gets_its_true_period() {
    let mut armature = take(1..=31, |_, pose| pose);
    assert_near(armature.clip("Take").unwrap().first_key(), 1.0 / 30.0, 1e-9);
    armature.make_loop("Take").unwrap();
    assert_walks_straight(&armature, 1.0);
}

#[test]
fn a_cycle_without_its_last_frame_gets_one_and_keeps_the_others() {
    let rider = rider();
    for start in (0..30).map(|frame| f64::from(frame) / 30.0) {
        let mut armature = recorded(&rider, 0..30, |time| walking(&rider, start + time));
        assert!(armature.make_loop("Take").unwrap().added_frame(), "from {start}");
        assert_walks_straight(&armature, 1.0);
    }

    let original = take(0..30, |_, pose| pose);
    let mut armature = original.clone();
    armature.add_closing_frame("Take").unwrap();
    for time in (0..30).map(|frame| f64::from(frame) / 30.0) {
        let [got, want] = [&armature, &original].map(|it| pose(it, Some("Take"), time));
        assert_same_places(&got, &want, 1e-3);
    }
    let closing = pose(&armature, Some("Take"), 1.0);
    for bone in ["Hips", "Head", "Foot.L", "Hand.R"] {
        assert_at(at(&rider, &closing, bone), at(&rider, &walking(&rider, 1.0), bone), 0.02);
    }
}

#[test]
fn hips_that_drift_by_a_few_degrees_go_straight() {
    for degrees in [0.1, -3.0, 7.0] {
        let mut armature = veering(degrees);
        let report = armature.make_loop("Take").unwrap();
        assert_near(report.drift().to_degrees(), degrees, 0.02);
        assert_eq!(report.travel().turn(), 0.0);
        let travel = Film::of_loop(&armature, "Take", 20.0).travel(armature.hips());
        assert_at(travel, DVec3::Z * 20.0 * STRIDE, 0.01);
    }
}

#[test]
fn a_real_turn_stays_a_turn() {
    let (rider, radius) = (rider(), STRIDE * 8.0 / TAU);
    let mut armature = recorded(&rider, 0..=30, |time| {
        let round = DAffine3::from_rotation_y(time * TAU / 8.0);
        moved(round * DAffine3::from_translation(DVec3::NEG_X * radius), treading(&rider, time))
    });
    assert_near(armature.make_loop("Take").unwrap().travel().turn(), TAU / 8.0, 1e-3);
    let hips = armature.hips();
    assert_near(Film::of_loop(&armature, "Take", 4.0).travel(hips).length(), 2.0 * radius, 0.05);
    assert_at(Film::of_loop(&armature, "Take", 8.0).travel(hips), DVec3::ZERO, 0.01);
}

#[test]
fn a_cycle_in_place_goes_as_its_planted_feet_do() {
    let rider = rider();
    for (cycles_a_second, frames) in [(1.0, 30), (0.5, 60)] {
        let mut armature =
            recorded(&rider, 0..=frames, |time| treading(&rider, time * cycles_a_second));
        let travel = armature.make_loop("Take").unwrap().travel();
        assert!(travel.is_in_place());
        let velocity = DVec3::from(travel.velocity().map(f64::from));
        assert_at(velocity, DVec3::Z * STRIDE * cycles_a_second, 0.02);
    }
}

#[test]
fn an_idle_goes_nowhere() {
    let mut rider = rider();
    assert_eq!(rider.make_loop("Idle").unwrap().travel().speed(), 0.0);
}

#[test]
fn a_loop_is_the_same_when_it_is_made_again() {
    let mut once = take(3..=100, |_, pose| pose);
    once.make_loop("Take").unwrap();
    let mut twice = once.clone();
    twice.make_loop("Take").unwrap();
    let [once, twice] = [once, twice].map(|it| Film::of_loop(&it, "Take", 1.5).0.pop().unwrap());
    assert_same_places(&twice, &once, 1e-3);
}

#[test]
fn root_motion_climbs_only_when_it_is_asked_to() {
    let stairs =
        take(0..=30, |time, pose| moved(DAffine3::from_translation(DVec3::Y * 0.6 * time), pose));
    for (settings, rise) in
        [(RootMotion::of("Hips").climbing(), 1.5), (RootMotion::of("Hips"), 0.3)]
    {
        let mut armature = stairs.clone();
        armature.extract_root_motion("Take", settings).unwrap();
        let bob = walking(&rider(), 2.5)[armature.hips()].translation
            - walking(&rider(), 0.0)[armature.hips()].translation;
        assert_at(
            Film::of_loop(&armature, "Take", 2.5).travel(armature.hips()),
            bob + DVec3::Y * rise,
            5e-3,
        );
    }
}

#[test]
fn planted_feet_that_slide_are_held_still_by_the_legs_alone() {
    let mut armature =
        take(0..=30, |time, pose| moved(DAffine3::from_translation(DVec3::Z * 0.2 * time), pose));
    armature.make_loop("Take").unwrap();
    let before = Film::of_loop(&armature, "Take", 2.0);
    armature.remove_foot_slide("Take").unwrap();
    let after = Film::of_loop(&armature, "Take", 2.0);

    assert_eq!(after.path(armature.hips()), before.path(armature.hips()));
    for foot in armature.feet() {
        assert_near(before.slide(foot), 0.2, 0.02);
        assert_near(after.slide(foot), 0.0, 0.02);
        for (after, before) in after.0.iter().zip(&before.0) {
            assert!(after[foot].matrix3.abs_diff_eq(before[foot].matrix3, 0.01));
        }
    }
}

#[test]
fn a_cycle_in_place_gets_its_speed_after_extraction_or_with_a_turn() {
    let rider = rider();
    let in_place = recorded(&rider, 0..=30, |time| treading(&rider, time));
    let mut extracted = in_place.clone();
    extracted.extract_root_motion("Take", RootMotion::of("Hips")).unwrap();
    assert_near(extracted.make_loop("Take").unwrap().travel().speed(), STRIDE, 0.02);
    assert_walks_straight(&extracted, 1.0);

    let mut turning = in_place;
    let travel = turning.make_loop_with("Take", RootMotion::of("Hips").turn(0.3)).unwrap().travel();
    assert_near(travel.speed(), STRIDE, 0.02);
    assert_near(travel.turn(), 0.3, 1e-9);
}

#[test]
fn a_turn_or_a_velocity_that_was_given_is_kept() {
    let mut rider = rider();
    rider.make_loop_with("Walk", RootMotion::of("Hips").turn(0.1)).unwrap();
    rider.set_velocity("Idle", [0.0, 0.0, 0.02], Axis::Y).unwrap();
    let reports = rider.make_gait(&["Walk", "Idle"]).unwrap();
    assert_near(reports[0].travel().turn(), 0.1, 1e-9);
    assert_near(reports[1].travel().speed(), 0.02, 1e-6);
}

#[test]
fn a_loop_on_stairs_climbs_unless_it_is_to_be_level() {
    for rise in [0.2, 0.34, -0.34] {
        let raised =
            |time: f64, pose| moved(DAffine3::from_translation(DVec3::Y * rise * time), pose);
        let mut armature = take(0..=30, raised);
        let level = armature.clone().make_loop_with("Take", RootMotion::of("Hips").level());
        assert_near(level.unwrap().flattened(), rise, 1e-4);
        let mut extracted = armature.clone();
        extracted.extract_root_motion("Take", RootMotion::of("Hips")).unwrap();

        for armature in [&mut extracted, &mut armature] {
            let report = armature.make_loop("Take").unwrap();
            assert_eq!(report.flattened(), 0.0);
            assert_near(report.rise(), rise, 1e-4);
        }
        armature.make_gait(&["Take"]).unwrap();
        for armature in [extracted, armature] {
            let travel = Film::of_loop(&armature, "Take", 3.0).travel(armature.hips());
            assert_at(travel, [0.0, 3.0 * rise, 3.0 * STRIDE], 0.01);
        }
    }
}

#[test]
fn the_rise_of_a_tilted_floor_is_flattened() {
    let tilted = |time: f64, pose| moved(DAffine3::from_translation(DVec3::Y * 0.06 * time), pose);
    let mut armature = take(0..=30, tilted);
    assert_near(armature.make_loop("Take").unwrap().flattened(), 0.06, 1e-4);
    let travel = Film::of_loop(&armature, "Take", 3.0).travel(armature.hips());
    assert_at(travel, [0.0, 0.0, 3.0 * STRIDE], 0.01);
}

#[test]
fn a_cancelled_edit_changes_nothing() {
    let (rider, token) = (rider(), cavalcade::CancelToken::new());
    token.cancel();
    let cancelled = cavalcade::ErrorKind::Cancelled;
    assert_refused(&rider, cancelled, "cancelled", |it| {
        token.run(|| it.make_gait(&["Walk", "Run"]))
    });
    assert_refused(&rider, cancelled, "cancelled", |it| token.run(|| it.retarget(&rider)));
    assert_refused(&rider, cancelled, "cancelled", |it| token.run(|| it.bake()));
}

#[test]
fn a_marker_on_the_seam_is_kept_once() {
    let markers = |it: &Armature| it.clip("Take").unwrap().markers().count();
    let mut armature = take(0..=90, |_, pose| pose);
    armature.mark_footsteps("Take").unwrap();
    armature.make_loop("Take").unwrap();
    assert_eq!(markers(&armature), 2);

    let mut late = take(3..=33, |_, pose| pose);
    late.add_marker("Take", "go", 0.0).unwrap();
    late.make_loop("Take").unwrap();
    assert_eq!(Vec::from_iter(late.clip("Take").unwrap().markers()), [("go", 0.0)]);
}

#[test]
fn a_loop_with_settings_keeps_the_figures_up_axis() {
    let mut body = Person { space: DQuat::from_rotation_x(FRAC_PI_2), ..PLAIN }.armature();
    body.retarget(&rider()).unwrap();
    let plain = body.clone().make_loop("Walk").unwrap();
    assert_eq!(body.make_loop_with("Walk", RootMotion::of("Hips")).unwrap(), plain);
    assert_eq!(body.up_axis(), Axis::Z);
    assert_refused(&body, ErrorKind::InvalidArgument, "up", |it| it.set_up_axis(Axis::Y));
}

#[test]
fn the_hips_can_be_corrected() {
    let mut rider = rider();
    rider.set_hips("Hand.L").unwrap();
    assert_eq!(rider.hips(), rider.bone_index("Hand.L").unwrap());
    assert_refused(&rider, ErrorKind::UnknownName, "\"Tail\"", |it| it.set_hips("Tail"));
}

#[test]
fn stepped_keys_at_rounded_times_keep_their_first_frame() {
    let times = Vec::from_iter(
        (0..=40).map(|frame| f64::from(frame as f32 / 30.0) + 1e-8 * f64::from(frame % 2)),
    );
    let places = (0..=40).map(|frame| [(f64::from(frame) * TAU / 40.0).sin() as f32, 0.0, 0.0]);
    let swing = Curve::new(Interpolation::Step, times.clone(), Vec::from_iter(places));
    let mut armature = without_clips(rider());
    let hand = armature.bone_index("Hand.L").unwrap();
    armature.add_clip(Clip::new("Take", times[40]).with_translation(hand, swing)).unwrap();
    assert_eq!(armature.find_cycle("Take").unwrap(), 0.0..times[40]);
}

#[test]
fn what_cannot_loop_is_refused_and_changes_nothing() {
    use ErrorKind::{InvalidArgument, LimitExceeded, NoCycle, UnknownName};
    let rider = rider();
    let rest = pose(&rider, None, 0.0);
    let bow = recorded(&rider, 0..=60, |time| {
        turned(&rider, rest.clone(), "Spine", DQuat::from_rotation_x(time * FRAC_PI_2 / 2.0))
    });
    assert_refused(&bow, NoCycle, "`Armature::cut`", |it| it.make_loop("Take"));
    assert_refused(&bow, NoCycle, "no cycle", |it| it.find_cycle("Take"));
    assert_refused(&bow, UnknownName, "\"Walk\"", |it| it.make_loop("Walk"));
    assert_refused(&bow, UnknownName, "\"Tail\"", |it| {
        it.make_loop_with("Take", RootMotion::of("Tail"))
    });
    assert_refused(&take([0, 10_000], |_, pose| pose), LimitExceeded, "5 minutes", |it| {
        it.make_loop("Take")
    });
    assert_refused(&take([0], |_, pose| pose), InvalidArgument, "no frames", |it| {
        it.add_closing_frame("Take")
    });
    assert_refused(&rider, InvalidArgument, "make_loop", |it| it.remove_foot_slide("Walk"));
    let horse = cavalcade::load("data/horse.glb").unwrap();
    assert_refused(&horse, InvalidArgument, "no humanoid", |it| it.remove_foot_slide("Walk"));
}
