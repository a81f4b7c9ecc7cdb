//! Playback gives one result at any size of step.

use cavalcade::*;

use crate::stage::*;

/// An idle, a walk of 1 s and 1.4 m, a run of 0.8 s and 3.2 m, and a death of 1 s.
fn person(walk: &[(&str, f64)], run: &[(&str, f64)]) -> (Solo, Gait) {
    let marked = |name, seconds: f64, phases: &[(&str, f64)]| {
        let mark =
            |clip: Clip, &(marker, phase): &(&str, f64)| clip.with_marker(marker, phase * seconds);
        phases.iter().fold(Clip::new(name, seconds), mark)
    };
    let death = marked("death", 1.0, &[("thud", 0.7)]);
    let mut armature = figure([
        marked("idle", 2.0, &[]),
        marked("walk", 1.0, walk),
        marked("run", 0.8, run),
        death,
    ]);
    armature.set_velocity("walk", [0.0, 0.0, 1.4], Axis::Y).unwrap();
    armature.set_velocity("run", [0.0, 0.0, 4.0], Axis::Y).unwrap();
    let solo = Solo::new(&armature);
    let gait = Gait::new(&solo.character, solo.character.clip_ids().take(3)).unwrap();
    (solo, gait)
}

fn in_step() -> (Solo, Gait) {
    person(&[("L", 0.1), ("R", 0.6)], &[("L", 0.05), ("R", 0.55)])
}

/// The events of `seconds` taken in `steps`, as their clips, names and times in microseconds.
fn fired(solo: &mut Solo, seconds: f64, steps: u32) -> Vec<(i64, usize, String)> {
    let (step, mut all) = (seconds / f64::from(steps), Vec::new());
    for taken in 0..steps {
        solo.crowd.advance(step).unwrap();
        all.extend(solo.crowd.events().map(|event| {
            let name = match event.kind() {
                EventKind::Marker(marker) => solo.character.marker_name(marker).unwrap().into(),
                other => format!("{other:?}"),
            };
            let time = f64::from(taken) * step + event.time();
            ((time * 1e6).round() as i64, event.clip().index(), name)
        }));
    }
    all.sort();
    all
}

#[test]
fn a_request_that_waits_starts_in_mid_step() {
    let (mut solo, gait) = in_step();
    solo.crowd.play(solo.it, Play::gait(&gait, 1.4)).unwrap();
    solo.crowd.fade_to(solo.it, Play::gait(&gait, 4.0), 0.3).unwrap();
    solo.run(0.1, 1);
    solo.crowd.fade_to(solo.it, solo.clip("death"), 0.2).unwrap();

    let in_one_step = fired(&mut solo.clone(), 10.0, 1);
    assert_eq!(in_one_step.last().unwrap(), &(1_200_000, 3, "Finished".into()));
    for steps in [1, 10, 600] {
        let mut solo = solo.clone();
        assert_eq!(fired(&mut solo, 10.0, steps), in_one_step);
        // The mean of the two paces for 0.3 s, then half of the run's for 0.2 s.
        assert_at(solo.placement(), [0.0, 0.0, 2.7 * 0.3 + 2.0 * 0.2]);
    }
}

#[test]
fn a_clip_that_ends_during_its_fade_in_stops_adding_travel_there() {
    let mut solo = in_step().0.playing("walk", Play::looping);
    solo.crowd.fade_to(solo.it, solo.clip("run"), 2.0).unwrap();
    for steps in [1, 7, 600] {
        assert_at(solo.clone().run(3.0, steps).placement(), [0.0, 0.0, 2.04]);
    }
}

#[test]
fn a_ramp_of_pace_gives_one_phase_and_the_same_events() {
    let (mut solo, gait) = in_step();
    solo.crowd.play(solo.it, Play::gait(&gait, 0.2)).unwrap();
    solo.crowd.set_pace(solo.it, 6.0, 4.0).unwrap();
    // Cycles a second are linear in the pace from the idle's 0.5 to the walk's 1, on to the run's
    // 1.25, and then in proportion.
    let mean_rates = [(0.5 + 0.5 * 0.8 / 1.4, 1.2), (1.125, 2.6), (5.0 / 3.2, 2.0)];
    let cycles: f64 = mean_rates.iter().map(|(rate, paces)| rate * paces * 4.0 / 5.8).sum();

    let in_one_step = fired(&mut solo.clone(), 4.0, 1);
    // Four loops and ten steps, of which the first falls while the idle is the heavier.
    assert_eq!(in_one_step.len(), 13);
    for steps in [1, 3, 240] {
        let mut solo = solo.clone();
        assert_eq!(fired(&mut solo, 4.0, steps), in_one_step);
        let run = solo.crowd.playing(solo.it).unwrap().next().unwrap();
        assert_close(run.time() / 0.8, cycles.fract(), 1e-6);
        assert_at(solo.placement(), [0.0, 0.0, 3.1 * 4.0]);
    }
}

#[test]
fn feet_alternate_across_the_seam_and_beside_other_markers() {
    let across_the_seam = person(&[("L", 0.02), ("R", 0.52)], &[("R", 0.48), ("L", 0.98)]);
    let breathing = person(&[("L", 0.1), ("R", 0.6)], &[("L", 0.05), ("R", 0.5), ("breath", 0.8)]);
    let named_apart =
        person(&[("walk_L", 0.1), ("walk_R", 0.6)], &[("run_L", 0.05), ("run_R", 0.5)]);
    for (solo, gait) in [across_the_seam, breathing, named_apart] {
        for (moment, [before, after]) in
            (0..120).flat_map(|it| [(it, [1.4, 4.0]), (it, [4.0, 1.4])])
        {
            let mut solo = solo.clone();
            solo.crowd.play(solo.it, Play::gait(&gait, before)).unwrap();
            let mut events = fired(&mut solo, 1.0 + f64::from(moment) / 120.0, 60);
            solo.crowd.set_pace(solo.it, after, 0.0).unwrap();
            events.extend(fired(&mut solo, 2.0, 120));

            let feet = Vec::from_iter(events.iter().filter(|event| event.2.ends_with(['L', 'R'])));
            let is_left = Vec::from_iter(feet.iter().map(|event| event.2.ends_with('L')));
            assert!(is_left.windows(2).all(|pair| pair[0] != pair[1]), "{feet:?}");
            assert!(feet.len() >= 6 && feet[0].1 != feet[feet.len() - 1].1, "{feet:?}");
        }
    }
}

#[test]
fn steps_that_add_up_to_a_fade_end_it() {
    let mut solo = in_step().0.playing("walk", Play::looping);
    for steps in 1..100 {
        solo.crowd.fade_to(solo.it, solo.clip("run").looping(), 0.3).unwrap();
        assert_eq!(solo.run(0.3, steps).weights(), [1.0], "in {steps} steps");
    }
}

#[test]
fn a_steady_blend_of_turning_clips_goes_one_way() {
    let mut armature = figure([
        travelling("left", 1.0, [0.3, 1.0], [0.0, 80.0]),
        travelling("ahead", 0.7, [0.0, 2.0], [0.0; 2]),
    ]);
    for clip in ["left", "ahead"] {
        armature.extract_root_motion(clip, RootMotion::of("hips")).unwrap();
    }
    let mut solo = Solo::new(&armature);
    let plays = ["left", "ahead"].map(|clip| (solo.clip(clip).looping(), 1.0));
    solo.crowd.blend(solo.it, &plays, 0.0).unwrap();
    assert_same(solo.clone().run(10.0, 1).placement(), solo.run(10.0, 6000).placement(), 0.01);
}

#[test]
fn a_clip_finishes_under_a_fade_that_ends_with_it() {
    for (played, fade, clips) in [(0.75, 0.25, 1), (0.7, 0.3, 1), (0.7, 0.3, 2)] {
        let mut solo = in_step().0.playing("death", |play| play);
        solo.run(played, 1);
        let next = vec![(solo.clip("idle").looping(), 1.0); clips];
        solo.crowd.blend(solo.it, &next, fade).unwrap();
        for steps in 1..=240 {
            let finished = ((fade * 1e6).round() as i64, 3, "Finished".into());
            assert_eq!(fired(&mut solo.clone(), 1.0, steps), [finished], "in {steps} steps");
        }
    }
}

#[test]
fn a_step_ends_when_a_change_in_it_is_lost_in_rounding() {
    let walking = in_step().0.playing("walk", Play::looping);
    let run = walking.clip("run");

    let mut solo = walking.clone();
    solo.crowd.fade_to(solo.it, run.looping(), 1e-323).unwrap();
    assert_at(solo.run(0.5, 1).placement(), [0.0, 0.0, 2.0]);

    let mut solo = walking;
    solo.crowd.fade_to(solo.it, run.start_at(0.8_f64.next_down()).speed(1e-15), 1e9).unwrap();
    assert_close(solo.run(1e9, 1).placement().translation.z.into(), 0.7e9, 1e3);
}
