use cavalcade::*;

use crate::stage::*;

fn marked(markers: &[(&str, f64)]) -> Solo {
    Solo::new(&figure([markers
        .iter()
        .fold(swing(), |clip, &(name, time)| clip.with_marker(name, time))]))
}

/// Each event over these steps, with its time since the first began.
fn fired(solo: &mut Solo, steps: &[f64]) -> Vec<(String, f64)> {
    let (mut all, mut now) = (Vec::new(), 0.0);
    for &step in steps {
        solo.crowd.advance(step).unwrap();
        all.extend(solo.crowd.events().map(|event| {
            let name = match event.kind() {
                EventKind::Marker(marker) => solo.character.marker_name(marker).unwrap().into(),
                other => format!("{other:?}"),
            };
            (name, ((now + event.time()) * 1e6).round() / 1e6)
        }));
        now += step;
    }
    all
}

#[track_caller]
fn assert_fires(solo: &mut Solo, steps: &[f64], want: &[(&str, f64)]) {
    let got = fired(solo, steps);
    assert_eq!(
        Vec::from_iter(got.iter().map(|(name, time)| (name.as_str(), *time))),
        want,
        "in steps of {steps:?}"
    );
}

#[test]
fn each_marker_fires_once_a_loop_in_time_order_however_time_is_divided() {
    let partitions = [
        vec![3.0],
        vec![0.25; 12],
        vec![0.1; 30],
        vec![1.0 / 60.0; 180],
        vec![0.75, 0.0, 2.0, 0.25],
    ];
    for steps in partitions {
        let mut solo =
            marked(&[("a", 0.0), ("b", 0.5)]).playing("swing", |it| it.looping().start_at(0.25));
        let forwards = [0.0, 1.0, 2.0]
            .map(|lap| [("b", lap + 0.25), ("Looped", lap + 0.75), ("a", lap + 0.75)]);
        assert_fires(&mut solo, &steps, forwards.as_flattened());

        let backwards = [0.0, 1.0, 2.0]
            .map(|lap| [("a", lap + 0.25), ("Looped", lap + 0.25), ("b", lap + 0.75)]);
        let mut reversed = solo.clone();
        reversed.crowd.set_speed(solo.it, -1.0).unwrap();
        assert_fires(&mut reversed, &steps, backwards.as_flattened());
        let rewound =
            Vec::from_iter(backwards.as_flattened().iter().map(|&(name, time)| (name, -time)));
        assert_fires(&mut solo, &Vec::from_iter(steps.iter().map(|step| -step)), &rewound);
    }
}

#[test]
fn only_advancing_past_a_marker_fires_it() {
    let mut solo = marked(&[("b", 0.5)]).playing("swing", Play::looping);
    assert_fires(&mut solo.clone(), &[0.75], &[("b", 0.5)]);
    solo.crowd.seek(solo.it, 0.75).unwrap();
    assert_eq!(solo.crowd.events().count(), 0);
    assert_fires(&mut solo, &[0.1], &[]);
}

#[test]
fn a_clip_played_once_fires_both_its_ends_and_finishes_once() {
    let solo = marked(&[("start", 0.0), ("end", 1.0)]);
    let want = [("start", 0.0), ("end", 1.0), ("Finished", 1.0)];
    assert_fires(&mut solo.clone().playing("swing", |it| it), &[0.0, 0.5, 0.5, 1.0], &want);
    assert_fires(&mut solo.clone().playing("swing", |it| it), &[7.0, 1.0], &want);
    let want = [("end", 0.0), ("start", 0.5), ("Finished", 0.5)];
    assert_fires(&mut solo.playing("swing", |it| it.speed(-2.0)), &[0.3, 0.3, 0.3], &want);
}

#[test]
fn a_clip_of_no_length_finishes_at_once() {
    let mut solo = Solo::new(&figure([Clip::new("pose", 0.0).with_marker("now", 0.0)]))
        .playing("pose", |it| it);
    assert_fires(&mut solo, &[0.1, 0.1], &[("now", 0.0), ("Finished", 0.0)]);
}

#[test]
fn ping_pong_fires_inner_markers_both_ways_and_end_markers_once() {
    let mut solo =
        marked(&[("start", 0.0), ("in", 0.25), ("end", 1.0)]).playing("swing", Play::ping_pong);
    let want =
        [("start", 0.0), ("in", 0.25), ("end", 1.0), ("in", 1.75), ("Looped", 2.0), ("start", 2.0)];
    assert_fires(&mut solo, &[0.7; 3], &want);
}

#[test]
fn a_clip_that_fades_out_fires_until_its_weight_is_gone() {
    let mut solo = marked(&[("early", 0.2), ("late", 0.6)]).playing("swing", Play::looping);
    solo.crowd.stop(solo.it, 0.4).unwrap();
    assert_fires(&mut solo, &[0.9, 0.9], &[("early", 0.2)]);
}

#[test]
fn a_gait_fires_each_footstep_once() {
    let clip = |name, seconds| Clip::new(name, seconds).with_marker("step", seconds / 2.0);
    let mut armature = figure([clip("walk", 1.0), clip("run", 0.8)]);
    armature.set_velocity("walk", [0.0, 0.0, 1.4], Axis::Y).unwrap();
    armature.set_velocity("run", [0.0, 0.0, 4.0], Axis::Y).unwrap();
    let mut solo = Solo::new(&armature);
    let gait = Gait::new(&solo.character, solo.character.clip_ids()).unwrap();
    solo.crowd.play(solo.it, Play::gait(&gait, 2.3 / 0.9)).unwrap();
    assert_fires(&mut solo, &[0.7; 2], &[("step", 0.45), ("Looped", 0.9), ("step", 1.35)]);
}

#[test]
fn events_come_by_instance_then_layer_and_a_huge_step_is_read_lazily() {
    let mut solo = marked(&[]).playing("swing", |it| it);
    let (swing, other) =
        (solo.clip("swing"), solo.crowd.spawn(&solo.character, Affine::IDENTITY).unwrap());
    solo.crowd.play(other, swing.looping()).unwrap();
    solo.crowd.set_layer(solo.it.layer(2), Layer::overriding()).unwrap();
    solo.crowd.play(solo.it.layer(2), swing.speed(2.0)).unwrap();
    solo.crowd.advance(1e9).unwrap();

    let first = Vec::from_iter(
        solo.crowd.events().take(4).map(|it| (it.instance(), it.layer(), it.kind())),
    );
    let (finished, looped) = (EventKind::Finished, EventKind::Looped);
    assert_eq!(
        first,
        [(solo.it, 0, finished), (solo.it, 2, finished), (other, 0, looped), (other, 0, looped)]
    );
    assert_eq!(solo.crowd.events_of(solo.it).unwrap().count(), 2);
}

#[test]
fn a_change_of_pace_between_two_clips_footsteps_fires_one_of_them() {
    let clip = |name, seconds, phase| Clip::new(name, seconds).with_marker("step", seconds * phase);
    let mut armature = figure([clip("walk", 1.0, 0.5), clip("run", 0.8, 0.4)]);
    armature.set_velocity("walk", [0.0, 0.0, 1.4], Axis::Y).unwrap();
    armature.set_velocity("run", [0.0, 0.0, 4.0], Axis::Y).unwrap();
    for (before, after) in [(2.5, 2.6), (2.6, 2.5)] {
        let mut solo = Solo::new(&armature);
        let gait = Gait::new(&solo.character, solo.character.clip_ids()).unwrap();
        solo.crowd.play(solo.it, Play::gait(&gait, before)).unwrap();
        let early = fired(&mut solo, &[0.02; 20]);
        solo.crowd.set_pace(solo.it, after, 0.0).unwrap();
        assert_eq!(early.len() + fired(&mut solo, &[0.02; 20]).len(), 1);
    }
}

#[test]
fn a_loop_started_backwards_has_not_yet_looped() {
    let mut solo = marked(&[]).playing("swing", |it| it.looping().speed(-1.0));
    assert_fires(&mut solo, &[2.5], &[("Looped", 1.0), ("Looped", 2.0)]);
}
