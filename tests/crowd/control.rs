//! What a host can tell of events, one-shots that end by themselves, and fades that keep their step.

use cavalcade::*;

use crate::stage::*;

/// An idle, and over it an attack that holds the hips turned by 90° and hits at 0.5 s.
fn fighter(layer: Layer<'_>) -> (Solo, LayerId) {
    let attack = holding("attack", turn(Vec3::Z, 90.0)).with_marker("hit", 0.5);
    let mut solo = Solo::new(&figure([Clip::new("idle", 1.0).with_marker("breath", 0.5), attack]))
        .playing("idle", Play::looping);
    let upper = solo.it.layer(1);
    solo.crowd.set_layer(upper, layer).unwrap();
    (solo, upper)
}

#[test]
fn an_event_has_the_weight_that_it_was_seen_with() {
    let hand =
        |solo: &Solo| Mask::new(&solo.character).with_branch(solo.character.bone("hand")?, 0.5);
    let mask = hand(&fighter(Layer::overriding()).0).unwrap();
    for (layer, seen) in [
        (Layer::overriding().weight(0.0), [1.0, 0.0]),
        (Layer::overriding().weight(0.25), [0.75, 0.25]),
        (Layer::overriding(), [0.0, 1.0]),
        (Layer::overriding().weight(0.5).mask(&mask), [1.0, 0.25]),
    ] {
        let (mut solo, upper) = fighter(layer);
        solo.crowd.play(upper, solo.clip("attack")).unwrap();
        let events = solo.run(0.6, 1).crowd.events().map(|it| [it.weight(), it.visible_weight()]);
        assert_eq!(Vec::from_iter(events), seen.map(|it| [1.0, it]));
    }
}

#[test]
fn a_one_shot_fades_out_by_itself_at_any_size_of_step() {
    for (speed, steps) in [(1.0, 1), (1.0, 60), (2.0, 7), (-1.0, 3)] {
        let (mut solo, upper) = fighter(Layer::overriding());
        solo.crowd.play(upper, solo.clip("attack").speed(speed).fade_out(0.4)).unwrap();
        let weight = |solo: &Solo| solo.crowd.playing(upper).unwrap().map(|it| it.weight()).sum();
        let tenth = 0.1 / f64::abs(speed);

        assert_at(solo.run(5.0 * tenth, steps).bone("hand"), [0.0, 2.0, 0.0]);
        assert_at(
            solo.run(3.0 * tenth, steps).bone("hand"),
            [0.5_f32.sqrt(), 1.0 + 0.5_f32.sqrt(), 0.0],
        );
        assert_close(weight(&solo), 0.5, 1e-9);
        assert_at(solo.run(3.0 * tenth, 1).bone("hand"), [1.0, 1.0, 0.0]);
        assert!(solo.crowd.events().any(|it| it.kind() == EventKind::Finished));
        assert_eq!(solo.crowd.playing(upper).unwrap().count(), 0);
    }
}

#[test]
fn a_hit_before_a_fade_out_is_seen_in_full_at_any_size_of_step() {
    for (fade_out, seen) in [(0.1, 1.0), (1.0, 0.5)] {
        let (mut solo, upper) = fighter(Layer::overriding());
        solo.crowd.play(upper, solo.clip("attack").fade_out(fade_out)).unwrap();
        let hit = solo.run(2.0, 1).crowd.events().find(|it| it.layer() == 1).unwrap();
        assert_close(hit.visible_weight(), seen, 1e-12);
    }
}

#[test]
fn only_a_one_shot_above_the_base_can_fade_out() {
    let (mut solo, upper) = fighter(Layer::overriding());
    let (attack, refusal) = (solo.clip("attack"), ErrorKind::InvalidArgument);
    assert_refused(solo.crowd.play(solo.it, attack.fade_out(0.2)), refusal, "base layer");
    assert_refused(solo.crowd.play(upper, attack.looping().fade_out(0.2)), refusal, "plays once");
    assert_refused(solo.crowd.play(upper, attack.fade_out(f64::NAN)), refusal, "NaN");
    solo.crowd.play(upper, attack.fade_out(0.0)).unwrap();
    assert_at(solo.run(0.99, 1).bone("hand"), [0.0, 2.0, 0.0]);
    assert_at(solo.run(0.02, 1).bone("hand"), [1.0, 1.0, 0.0]);
}

fn walker() -> (Solo, Gait) {
    let mut armature = figure([Clip::new("walk", 1.0), Clip::new("run", 0.8)]);
    armature.set_velocity("walk", [0.0, 0.0, 1.4], Axis::Y).unwrap();
    armature.set_velocity("run", [0.0, 0.0, 4.0], Axis::Y).unwrap();
    let solo = Solo::new(&armature);
    let gait = Gait::new(&solo.character, solo.character.clip_ids()).unwrap();
    (solo, gait)
}

fn newest_time(solo: &Solo) -> f64 {
    solo.crowd.plays(solo.it).unwrap().next().unwrap().0.get_start().unwrap()
}

#[test]
fn walkers_who_are_out_of_step_keep_their_phases() {
    for (time, fade) in [(0.1, 0.3), (0.6, 0.3), (0.6, 0.0)] {
        let (solo, gait) = walker();
        let mut solo = solo.playing("run", |it| it.looping().start_at(time));
        solo.crowd.fade_to(solo.it, Play::gait(&gait, 2.0).in_phase(), fade).unwrap();
        assert_close(newest_time(&solo), time / 0.8, 1e-12);
        solo.crowd.play(solo.it, solo.clip("walk").in_phase().start_at(0.05)).unwrap();
        assert_close(newest_time(&solo), time / 0.8 + 0.05, 1e-12);
    }
}

#[test]
fn ping_pong_keeps_its_direction_and_a_loop_takes_its_time() {
    let solo = walker().0.playing("walk", |it| it.ping_pong().start_at(1.25));
    for (play, time) in [(solo.clip("run").ping_pong(), 1.0), (solo.clip("run").looping(), 0.6)] {
        let mut solo = solo.clone();
        solo.crowd.fade_to(solo.it, play.in_phase(), 0.3).unwrap();
        assert_close(newest_time(&solo), time, 1e-12);
    }
}

#[test]
fn a_request_that_waits_takes_the_phase_of_when_it_starts() {
    for steps in [1, 10, 600] {
        let (mut solo, gait) = walker();
        solo.crowd.play(solo.it, Play::gait(&gait, 4.0)).unwrap();
        solo.crowd.fade_to(solo.it, Play::gait(&gait, 1.4).start_at(0.2), 0.3).unwrap();
        solo.run(0.1, 1);
        solo.crowd.fade_to(solo.it, solo.clip("run").looping().in_phase(), 0.5).unwrap();
        // It starts 0.2 s on, at phase 0.5, and runs for 0.1 s.
        assert_close(newest_time(solo.run(0.3, steps)), 0.5, 1e-9);
    }
}
