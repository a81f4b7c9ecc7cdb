use cavalcade::{Armature, ErrorKind, Gait, RootMotion};
use glam::{DAffine3, DVec3};

use super::support::*;

const CLIPS: [&str; 3] = ["Take", "Idle", "Run"];

/// The rider, whose walk is a take that starts so far into its cycle.
fn out_of_step(phase: f64) -> Armature {
    let rider = rider();
    let mut armature = recorded(&rider, 0..=30, |time| walking(&rider, time + phase));
    armature.adopt_clips(&rider).unwrap();
    armature
}

fn worst_slide(armature: &Armature, clips: &[&str], pace: f64) -> f64 {
    let film = Film::of_gait(armature, clips, pace, 4.0);
    armature.feet().into_iter().map(|foot| film.slide(foot) / pace).fold(0.0, f64::max)
}

#[test]
fn one_call_makes_a_gait_whichever_foot_its_clips_start_on() {
    for phase in [0.0, 0.2, 0.5, 0.7] {
        let mut armature = out_of_step(phase);
        let reports = armature.make_gait(&CLIPS).unwrap();
        for (report, speed) in reports.iter().zip([STRIDE, 0.0, 2.6 / 0.7]) {
            assert_near(report.travel().speed(), speed, 0.01);
        }
        for pace in [1.4, 2.0, 2.6, 3.2] {
            let slide = worst_slide(&armature, &CLIPS, pace);
            assert!(slide < 0.15, "{slide} at {pace}, from {phase}");
        }
    }
}

#[test]
fn putting_loops_in_step_stops_their_slide_and_moves_their_markers() {
    let mut armature = out_of_step(0.5);
    for clip in CLIPS {
        armature.make_loop(clip).unwrap();
    }
    armature.mark_footsteps("Run").unwrap();
    assert!(worst_slide(&armature, &CLIPS, 2.6) > 0.3);

    let walk = armature.clip("Take").unwrap().clone();
    armature.put_in_step(&CLIPS).unwrap();
    assert!(worst_slide(&armature, &CLIPS, 2.6) < 0.15);
    assert!(*armature.clip("Take").unwrap() == walk);
    let run = armature.clip("Run").unwrap();
    let is_a_strike = |time: f64| run.contacts().any(|(_, span)| (span.start - time).abs() < 1e-6);
    assert_eq!(run.markers().filter(|&(_, time)| is_a_strike(time)).count(), 2);
}

#[test]
fn a_loop_that_was_made_facing_away_is_turned_ahead_for_a_gait() {
    let (rider, away) = (rider(), DAffine3::from_rotation_y(2.0));
    let mut facing_away = recorded(&rider, 0..=30, |time| moved(away, walking(&rider, time)));
    facing_away.adopt_clips(&rider).unwrap();
    let (mut looped, mut extracted) = (facing_away.clone(), facing_away.clone());
    looped.make_loop("Take").unwrap();
    extracted.extract_root_motion("Take", RootMotion::of("Hips")).unwrap();
    for mut armature in [facing_away, looped, extracted] {
        armature.make_gait(&CLIPS).unwrap();
        let film = Film::of_gait(&armature, &CLIPS, STRIDE, 10.0);
        assert_at(film.travel(armature.hips()), DVec3::Z * 10.0 * STRIDE, 0.01);
        assert_same_places(&film.0[20], &walking(&rider, 20.0 / RATE), 0.03);
    }
}

#[test]
fn a_cycle_takes_the_time_of_its_clips_at_their_own_paces() {
    let mut rider = rider();
    for clip in ["Walk", "Run"] {
        rider.make_loop(clip).unwrap();
    }
    rider.put_in_step(&["Walk", "Run"]).unwrap();
    let rider = rider.bake().unwrap();
    let gait = Gait::new(&rider, ["Walk", "Run"].map(|clip| rider.clip(clip).unwrap())).unwrap();
    for (pace, seconds) in gait.paces().zip([1.0, 0.7]) {
        assert_near(gait.cycle_time(pace), seconds, 1e-6);
    }
    assert_near(gait.cycle_time(STRIDE / 2.0), 2.0, 1e-3);
}

#[test]
fn clips_that_make_no_gait_are_refused_and_none_is_changed() {
    use ErrorKind::{InvalidArgument, UnknownName};
    let rider = rider();
    assert_refused(&rider, UnknownName, "\"Jog\"", |it| it.make_gait(&["Walk", "Jog"]));
    assert_refused(&rider, InvalidArgument, "twice", |it| it.make_gait(&["Walk", "Walk"]));
    assert_refused(&rider, InvalidArgument, "\"Sit\"", |it| it.make_gait(&["Walk", "Idle", "Sit"]));
    assert_refused(&rider, InvalidArgument, "make_loop", |it| it.put_in_step(&["Walk", "Run"]));
}

fn made_clips(armature: &Armature) -> Vec<&str> {
    armature.clips().iter().map(|clip| clip.name()).filter(|name| name.contains('|')).collect()
}

#[test]
fn a_real_clip_is_used_in_place_of_a_made_one() {
    let rider = rider();
    let mut armature = recorded(&rider, 0..=30, |time| walking(&rider, 1.0 - time));
    armature.adopt_clips(&rider).unwrap();
    let heaviest_backwards = |armature: &Armature, clips: &[&str]| {
        let (character, mut crowd) = (armature.bake().unwrap(), cavalcade::Crowd::new());
        let (gait, back) = (Gait::named(&character, clips).unwrap(), [0.0, 0.0, -STRIDE as f32]);
        let walker = crowd.spawn(&character, cavalcade::Affine::IDENTITY).unwrap();
        crowd.play(walker, cavalcade::Play::gait_with_velocity(&gait, back)).unwrap();
        let heaviest = crowd.playing(walker).unwrap().find(|it| it.weight() > 0.99).unwrap();
        character.clip_name(heaviest.clip()).unwrap().to_owned()
    };
    let mut alone = armature.clone();
    alone.make_gait(&["Idle", "Walk", "Take"]).unwrap();
    assert!(
        !made_clips(&alone).contains(&"Walk|back") && made_clips(&alone).contains(&"Walk|left")
    );
    assert_eq!(heaviest_backwards(&alone, &["Idle", "Walk", "Take"]), "Take");

    // Gaits of one character, of which only the last has the real clip.
    armature.make_gait(&["Idle", "Run"]).unwrap();
    armature.make_gait(&["Idle", "Walk"]).unwrap();
    armature.make_gait(&["Idle", "Walk", "Take"]).unwrap();
    assert_eq!(heaviest_backwards(&armature, &["Idle", "Walk", "Run"]), "Walk|back");
    assert_eq!(heaviest_backwards(&armature, &["Idle", "Walk", "Take"]), "Take");
}

#[test]
fn made_clips_stay_and_go_with_their_source() {
    let mut armature = rider();
    armature.make_gait(&["Idle", "Walk", "Run"]).unwrap();
    let mut cut = armature.clone();
    let of_walk = made_clips(&armature).iter().filter(|name| name.starts_with("Walk|")).count();
    armature.retain_clips(|clip| clip.name() == "Walk");
    assert!(of_walk > 8 && armature.clips().len() == 1 + of_walk);

    cut.cut("Walk", 0.25..0.75).unwrap();
    assert_eq!(made_clips(&cut), ["Run|slow"]);
}

#[test]
fn making_a_gait_again_adds_nothing_and_a_stand_is_made_only_without_an_idle() {
    let mut armature = rider();
    armature.make_gait(&["Idle", "Walk", "Run"]).unwrap();
    let first = armature.clone();
    armature.make_gait(&["Idle", "Walk", "Run"]).unwrap();
    assert_eq!(armature.bake().unwrap().fingerprint(), first.bake().unwrap().fingerprint());
    assert!(!made_clips(&first).contains(&"Walk|stand"));
    let mut all = first.clone();
    all.make_gait(&[vec!["Idle", "Walk", "Run"], made_clips(&first)].concat()).unwrap();
    assert_eq!(made_clips(&all), made_clips(&first));
    armature.make_gait(&["Walk", "Run"]).unwrap();
    assert_eq!(made_clips(&armature), [made_clips(&first), vec!["Walk|stand"]].concat());
}

/// The rider with more clips: its walk, so many times as fast, from so far into its cycle.
fn with_walks(walks: &[(&str, f64, f64)]) -> Armature {
    let (rider, mut armature) = (rider(), rider());
    for &(name, speed, phase) in walks {
        let frames = (30.0 / speed).round() as u32;
        let take = recorded(&rider, 0..=frames, |time| walking(&rider, time * speed + phase));
        armature.add_clip(take.clips()[0].clone().with_name(name)).unwrap();
    }
    armature
}

#[test]
fn a_clip_that_two_gaits_share_is_left_alone_and_both_stay_in_step() {
    let mut armature =
        with_walks(&[("Stroll", 0.75, 0.3), ("Creep", 0.5, 0.6), ("Hurry", 1.5, 0.1)]);
    armature.make_gait(&["Walk", "Run"]).unwrap();
    let first = ["Walk", "Run"].map(|clip| armature.clip(clip).unwrap().clone());
    armature.make_gait(&["Stroll", "Run"]).unwrap();
    assert!(first.iter().all(|clip| armature.clip(clip.name()).unwrap() == clip));

    // This joins two gaits that had nothing in common.
    armature.make_gait(&["Creep", "Hurry"]).unwrap();
    armature.make_gait(&["Walk", "Hurry"]).unwrap();
    for (clips, pace) in [
        (["Walk", "Run"], 2.4),
        (["Stroll", "Run"], 2.4),
        (["Creep", "Hurry"], 1.2),
        (["Walk", "Hurry"], 1.7),
    ] {
        let slide = worst_slide(&armature, &clips, pace);
        assert!(slide < 0.15, "{clips:?}: {slide}");
    }
}

#[test]
fn a_gait_of_no_clips_or_of_two_at_one_speed_is_refused() {
    let armature = with_walks(&[("Walk too", 1.0, 0.0)]);
    assert_refused(&armature, ErrorKind::InvalidArgument, "at least one clip", |it| {
        it.make_gait(&[])
    });
    assert_refused(&armature, ErrorKind::InvalidArgument, "both move at 1.400", |it| {
        it.make_gait(&["Walk", "Run", "Walk too"])
    });
}

#[test]
fn a_strafe_keeps_its_direction_though_its_hips_turn_into_it() {
    let rider = rider();
    let turn = |radians| glam::DQuat::from_rotation_y(radians);
    for frames in [30, 100] {
        let mut armature = recorded(&rider, 0..=frames, |time| {
            let legs = moved(DAffine3::from_quat(turn(1.1)), treading(&rider, time));
            let pose = super::person::turned(&rider, legs, "Spine", turn(-1.1));
            moved(DAffine3::from_translation(DVec3::X * STRIDE * time), pose)
        });
        let velocity = armature.make_gait(&["Take"]).unwrap()[0].travel().velocity();
        assert_at(glam::Vec3::from(velocity).into(), DVec3::X * STRIDE, 0.02);
    }
}

#[test]
fn a_straight_cycle_is_preferred_to_a_bend_that_repeats_better() {
    let rider = rider();
    for frames in [240, 250] {
        let mut armature = recorded(&rider, 0..=frames, |time| {
            let (bend, radius) = ((time - 4.0).max(0.0) * 0.45, STRIDE / 0.45);
            let place = DVec3::new(
                radius * (1.0 - bend.cos()),
                0.0,
                STRIDE * time.min(4.0) + radius * bend.sin(),
            );
            let wave = glam::DQuat::from_rotation_x(
                0.3 * (time.min(4.0) * 0.75 * std::f64::consts::PI).sin(),
            );
            let pose = super::person::turned(&rider, treading(&rider, time), "UpperArm.L", wave);
            moved(
                DAffine3::from_rotation_translation(glam::DQuat::from_rotation_y(bend), place),
                pose,
            )
        });
        assert_eq!(armature.make_loop("Take").unwrap().travel().turn(), 0.0);
    }
}

#[test]
fn a_walker_who_aims_aside_still_goes_ahead() {
    let rider = rider();
    for radians in [0.45, -0.7] {
        let aiming = |time| {
            super::person::turned(
                &rider,
                walking(&rider, time),
                "Spine",
                glam::DQuat::from_rotation_y(radians),
            )
        };
        let velocity =
            recorded(&rider, 0..=30, aiming).make_gait(&["Take"]).unwrap()[0].travel().velocity();
        assert_at(glam::Vec3::from(velocity).into(), DVec3::Z * STRIDE, 0.02);
    }
}
