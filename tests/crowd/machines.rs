//! State machines.

use cavalcade::ErrorKind::*;
use cavalcade::*;

use crate::stage::*;

fn fighter() -> Solo {
    let mut armature = figure([
        holding("idle", turn(Vec3::Z, 0.0)).with_marker("start", 0.0),
        holding("attack", turn(Vec3::Z, 90.0)).with_marker("blow", 0.4),
        holding("hurt", turn(Vec3::Z, -90.0)),
        travelling("walk", 1.0, [0.0, 1.0], [0.0; 2]).with_marker("step", 0.5),
        Clip::new("still", 0.0),
    ]);
    armature.extract_root_motion("walk", RootMotion::of("hips")).unwrap();
    Solo::new(&armature)
}

impl Solo {
    /// Each state plays the clip of its own name, once.
    fn machine(&self, states: &[&str], transitions: &[Transition]) -> Result<StateMachine> {
        let states = states.iter().map(|&name| State::new(name, self.clip(name)));
        StateMachine::new(&self.character, states, transitions.to_vec())
    }

    fn running(mut self, states: &[&str], transitions: &[Transition]) -> Self {
        let machine = self.machine(states, transitions).unwrap();
        self.crowd.play_machine(self.it, &machine, 0.0).unwrap();
        self
    }

    fn state(&self) -> &str {
        let machine = self.crowd.machine(self.it).unwrap().unwrap();
        machine.state_names().nth(self.crowd.state(self.it).unwrap().unwrap()).unwrap()
    }

    fn times(&self) -> Vec<f64> {
        self.crowd.playing(self.it).unwrap().map(|it| it.time()).collect()
    }

    fn events(&self) -> Vec<(EventKind, f64)> {
        self.crowd.events().map(|it| (it.kind(), (it.time() * 1e6).round() / 1e6)).collect()
    }

    fn set(&mut self, name: &str, value: f32) -> &mut Self {
        self.crowd.set_parameter(self.it, name, value).unwrap();
        self
    }
}

#[test]
fn an_attack_leaves_at_its_end_at_any_size_of_step() {
    for steps in [1, 11, 110] {
        let mut solo = fighter()
            .running(&["attack", "idle"], &[Transition::at_end().from("attack").to("idle")]);
        solo.run(1.1, steps);
        for (got, want) in
            [solo.weights(), solo.times()].concat().into_iter().zip([0.5, 0.5, 1.0, 0.1])
        {
            assert_close(got, want, 1e-9);
        }
        assert_at(solo.bone("hand"), [0.5_f32.sqrt(), 1.0 + 0.5_f32.sqrt(), 0.0]);
    }
}

#[test]
fn events_tell_of_markers_and_states_in_order_with_their_times() {
    use EventKind::*;
    let transitions = [
        Transition::at_marker("blow").to("hurt").fade(0.0),
        Transition::at_end().from("hurt").to("attack").fade(0.0),
    ];
    let mut solo = fighter().running(&["attack", "hurt"], &transitions);
    let blow = Marker(solo.character.marker("blow").unwrap());
    let want = [
        (Entered(0), 0.0),
        (blow, 0.4),
        (Left(0), 0.4),
        (Entered(1), 0.4),
        (Finished, 1.4),
        (Left(1), 1.4),
        (Entered(0), 1.4),
    ];
    assert_eq!(solo.run(1.5, 1).events(), want);
    solo.crowd =
        Crowd::from_bytes(&solo.crowd.to_bytes(), std::slice::from_ref(&solo.character)).unwrap();
    solo.crowd.stop(solo.it, 0.0).unwrap();
    assert_eq!(solo.events(), want);
    assert_eq!(solo.crowd.state(solo.it), Ok(None));
}

#[test]
fn a_trigger_waits_until_it_can_fire_and_is_then_used_up() {
    let transitions = [
        Transition::on_trigger("strike").from("idle").to("attack"),
        Transition::at_end().from("attack").to("idle"),
    ];
    let mut solo = fighter().running(&["attack", "idle"], &transitions);
    solo.crowd.trigger(solo.it, "strike").unwrap();
    solo.run(0.5, 1);
    assert_eq!(solo.crowd.parameter(solo.it, "strike"), Ok(1.0));
    assert_eq!(solo.run(1.0, 1).state(), "attack");
    assert_eq!(solo.crowd.parameter(solo.it, "strike"), Ok(0.0));
    assert_eq!(solo.run(100.0, 3).state(), "idle");
    // Its idle has come to a stop, and `advance` has been leaving it out.
    assert_eq!(solo.set("strike", 1.0).run(0.1, 1).state(), "attack");
}

#[test]
fn a_transition_from_any_state_restarts_its_own_target_only_if_told_to() {
    let any = Transition::on_trigger("hit").to("hurt").fade(0.0);
    for (transition, time) in [(any.clone(), 0.6), (any.restarting(), 0.1)] {
        let mut solo = fighter().running(&["idle", "hurt"], &[transition]);
        solo.set("hit", 1.0).run(0.5, 1).set("hit", 1.0).run(0.1, 1);
        assert_close(solo.times()[0], time, 1e-12);
        assert_eq!(solo.crowd.parameter(solo.it, "hit"), Ok(0.0));
    }
}

#[test]
fn the_first_true_transition_wins() {
    let transitions = [
        Transition::below("health", 0.0).to("hurt"),
        Transition::above("anger", 1.0).from("idle").to("attack"),
    ];
    let start = fighter().running(&["idle", "attack", "hurt"], &transitions);
    assert_eq!(start.clone().set("anger", 1.0).run(0.1, 1).state(), "idle");
    assert_eq!(start.clone().set("anger", 1.5).run(0.1, 1).state(), "attack");
    let mut both = start.clone();
    both.set("anger", 1.5).set("health", -1.0).run(0.1, 1);
    assert!(both.state() == "hurt" && !both.events().contains(&(EventKind::Entered(1), 0.0)));
}

#[test]
fn choices_follow_their_weights_and_each_instances_seed() {
    let Solo { character, mut crowd, .. } = fighter();
    let states = [State::empty("start"), State::empty("often"), State::empty("seldom")];
    let choice = Transition::at_end().from("start").to("often").weight(3.0).to("seldom");
    let machine = StateMachine::new(&character, states, [choice]).unwrap();
    let all = crowd.spawn_bulk(&character, &[Affine::IDENTITY; 4000]).unwrap();
    all[..100].iter().for_each(|&it| crowd.set_seed(it, 7).unwrap());
    crowd.play_machine_bulk(&all, 0, &machine, 0.0).unwrap();
    crowd.advance(0.0).unwrap();
    let states = Vec::from_iter(all.iter().map(|&it| crowd.state(it).unwrap().unwrap()));
    assert!(states[..100].iter().all(|&it| it == states[0]));
    assert_close(states[100..].iter().filter(|&&it| it == 1).count() as f64 / 3900.0, 0.75, 0.03);
}

#[test]
fn a_gait_state_travels_and_hands_on_its_phase() {
    let mut solo = fighter();
    let gait = Gait::named(&solo.character, &["walk"]).unwrap();
    let states =
        [State::new("walk", Play::gait(&gait, 2.0)), State::new("idle", solo.clip("idle"))];
    let halt = Transition::at_marker("step").to("idle").fade(0.0).in_phase();
    let machine = StateMachine::new(&solo.character, states, [halt]).unwrap();
    solo.crowd.play_machine(solo.it, &machine, 0.0).unwrap();
    solo.run(0.45, 1);
    assert_at(solo.placement(), [0.0, 0.0, 0.5]);
    assert_close(solo.times()[0], 0.7, 1e-8);
}

#[test]
fn a_view_ahead_and_bounds_see_the_next_state() {
    let mut solo =
        fighter().running(&["attack", "walk"], &[Transition::at_end().from("attack").to("walk")]);
    let (hand, mut poses) = (solo.character.bone("hand").unwrap(), Poses::new());
    solo.run(0.95, 1);
    Evaluator::new().plan(&solo.crowd, View::all().ahead(0.3)).unwrap().write_poses(&mut poses);
    let sphere = solo.crowd.tight_bounds(solo.it, 0.15).unwrap();
    let later = solo.run(0.3, 1).bone("hand");
    assert_at(later, [1.0, 1.0, 0.15]);
    assert_same(poses.bone(solo.it, hand).unwrap(), later, 1e-5);
    assert!(later.translation.distance(sphere.center().into()) <= sphere.radius());
}

#[test]
fn a_machine_moves_to_a_changed_character_by_name() {
    let mut solo =
        fighter().running(&["attack", "hurt"], &[Transition::at_marker("blow").to("hurt")]);
    let attack = holding("attack", turn(Vec3::Z, 90.0)).with_marker("blow", 0.8);
    let lacking = figure([attack.clone()]).bake().unwrap();
    let before = solo.run(0.2, 1).crowd.checksum();
    assert_refused(solo.crowd.set_character(solo.it, &lacking), UnknownName, "hurt");
    assert_eq!(solo.crowd.checksum(), before);

    solo.crowd
        .set_character(
            solo.it,
            &figure([holding("hurt", turn(Vec3::Z, 0.0)), attack]).bake().unwrap(),
        )
        .unwrap();
    assert_eq!(solo.run(0.5, 1).state(), "attack");
    assert_eq!(solo.run(0.2, 1).state(), "hurt");
}

#[test]
fn a_huge_step_is_bounded_in_time_and_memory() {
    let mut solo = fighter().running(&["idle"], &[Transition::at_end().from("idle").to("idle")]);
    let entries = solo.run(1e12, 1).events().into_iter().filter(|it| it.0 == EventKind::Entered(0));
    assert_eq!(entries.count(), 1 + 16_384);
}

#[test]
fn cycles_that_take_no_time_are_refused() {
    let solo = fighter();
    let there_and_back = |there: Transition, back: Transition| {
        solo.machine(
            &["idle", "still"],
            &[there.from("idle").to("still"), back.from("still").to("idle")],
        )
    };
    let (above, below, end) = (Transition::above, Transition::below, Transition::at_end);
    for (there, back) in [
        (above("x", 1.0), above("x", 0.0)),
        (above("x", 1.0), below("x", 2.0)),
        (above("x", 1.0), below("y", 1.0)),
        (above("x", 1.0), end()),
        (Transition::at_marker("start"), end()),
        (end().in_phase(), end().in_phase()),
    ] {
        assert_refused(
            there_and_back(there, back),
            InvalidArgument,
            r#""idle" to "still" to "idle""#,
        );
    }
    for (there, back) in
        [(above("x", 1.0), below("x", 1.0)), (end(), end()), (Transition::on_trigger("go"), end())]
    {
        there_and_back(there, back).unwrap();
    }
    let restart = above("x", 0.0).to("idle");
    solo.machine(&["idle"], std::slice::from_ref(&restart)).unwrap();
    assert_refused(solo.machine(&["idle"], &[restart.restarting()]), InvalidArgument, "no time");
}

#[test]
fn mistakes_are_named() {
    let (mut solo, end) = (fighter(), Transition::at_end);
    let refused = |transitions: &[Transition], kind, naming| {
        assert_refused(solo.machine(&["idle", "attack"], transitions), kind, naming);
    };
    refused(&[end().to("atack")], UnknownName, "\"attack\"");
    refused(&[end().from("idol").to("idle")], UnknownName, "idol");
    refused(&[end()], InvalidArgument, "no state");
    refused(&[end().to("idle").weight(0.0)], InvalidArgument, "weight");
    refused(&[end().to("idle").fade(f64::NAN)], InvalidArgument, "fade");
    refused(
        &[Transition::at_marker("blow").from("idle").to("attack")],
        UnknownName,
        "\"idle\" has no marker",
    );
    refused(&[Transition::above("x", f32::NAN).to("idle")], InvalidArgument, "threshold");
    refused(
        &[Transition::above("x", 0.0).to("idle"), Transition::on_trigger("x").to("idle")],
        InvalidArgument,
        "both",
    );
    refused(
        &Vec::from_iter((0..9).map(|it| Transition::above(it.to_string(), 0.0).to("idle"))),
        LimitExceeded,
        "8 numbers",
    );
    assert_refused(solo.machine(&[], &[]), InvalidArgument, "at least one");
    assert_refused(solo.machine(&["idle", "idle"], &[]), InvalidArgument, "two states");
    let foreign = [State::new("idle", solo.clip("idle"))];
    assert_refused(StateMachine::new(&body(1), foreign, []), WrongCharacter, "state \"idle\"");

    assert_refused(solo.crowd.trigger(solo.it, "go"), InvalidArgument, "no state machine");
    let machine = solo.machine(&["idle"], &[Transition::on_trigger("go").to("idle")]).unwrap();
    solo.crowd.set_layer(solo.it.layer(1), Layer::additive()).unwrap();
    assert_refused(
        solo.crowd.play_machine(solo.it.layer(1), &machine, 0.0),
        InvalidArgument,
        "additive",
    );
    solo.crowd.play_machine(solo.it, &machine, 0.0).unwrap();
    assert_refused(solo.crowd.trigger(solo.it, "og"), UnknownName, "\"go\"");
    assert_refused(solo.crowd.set_parameter(solo.it, "go", f32::NAN), InvalidArgument, "NaN");
}

#[test]
fn a_clip_that_has_stopped_wakes_for_any_change() {
    let mut ended = fighter().playing("walk", |it| it);
    ended.run(5.0, 5);
    assert_eq!(ended.crowd.root_motion(ended.it).unwrap().translation(), [0.0; 3]);
    assert_at(ended.clone().run(-0.25, 1).placement(), [0.0, 0.0, 0.75]);
    let (mut reversed, mut rewound) = (ended.clone(), ended.clone());
    reversed.crowd.set_speed(ended.it, -1.0).unwrap();
    assert_at(reversed.run(0.5, 1).placement(), [0.0, 0.0, 0.5]);
    rewound.crowd.seek(ended.it, 0.5).unwrap();
    assert_at(rewound.run(2.0, 2).placement(), [0.0, 0.0, 1.5]);
}

#[test]
fn a_random_death_happens_once() {
    for die in [Transition::below("health", -1.0), Transition::on_trigger("health")] {
        let mut solo =
            fighter().running(&["idle", "attack", "hurt"], &[die.to("attack").to("hurt")]);
        solo.set("health", -2.0).run(0.1, 1);
        let first = solo.state().to_owned();
        solo.set("health", -2.0).run(0.1, 1);
        assert!(first != "idle" && solo.state() == first);
    }
}

#[test]
fn a_machine_that_is_away_from_its_gait_can_still_be_steered() -> Result<()> {
    let mut solo = fighter();
    let gait = Gait::named(&solo.character, &["idle", "walk"])?;
    let states =
        [State::new("hurt", solo.clip("hurt")), State::new("walk", Play::gait(&gait, 0.0))];
    let machine = StateMachine::new(&solo.character, states, [Transition::at_end().to("walk")])?;
    solo.crowd.play_machine(solo.it, &machine, 0.0)?;
    for _ in 0..20 {
        solo.crowd.set_pace(solo.it, 0.5, 0.0)?;
        solo.crowd.set_pace_bulk(&[solo.it], &[0.5], 0.0)?;
        solo.run(0.1, 1);
    }
    assert_eq!(solo.crowd.pace(solo.it)?, Some(0.5));
    Ok(())
}

#[test]
fn a_state_in_phase_takes_the_old_states_phase_and_not_that_of_a_clip_that_is_fading_out() {
    let transitions = [
        Transition::on_trigger("a").to("attack").fade(0.9),
        Transition::on_trigger("b").to("hurt").in_phase().fade(0.0),
    ];
    let mut solo = fighter().running(&["idle", "attack", "hurt"], &transitions);
    solo.run(0.5, 1);
    solo.set("a", 1.0).run(0.2, 1);
    solo.set("b", 1.0).run(0.0, 1);
    assert!((solo.times()[0] - 0.2).abs() < 1e-9);
}

#[test]
fn loops_that_swap_in_phase_at_a_marker_each_last_a_cycle() -> Result<()> {
    let clips = [("a", 1.0), ("b", 0.7)].map(|(name, seconds)| {
        Clip::new(name, seconds).with_marker("step", 0.25 * seconds + (1.0 - seconds) * 1e-7)
    });
    let mut solo = Solo::new(&figure(clips));
    let states = ["a", "b"].map(|it| State::new(it, solo.clip(it).looping()));
    let swaps = ["a", "b"].map(|it| Transition::at_marker("step").to(it).in_phase().fade(0.0));
    let machine = StateMachine::new(&solo.character, states, swaps)?;
    solo.crowd.play_machine(solo.it, &machine, 0.0)?;
    solo.run(1.0, 1);
    let entries = solo.crowd.events().filter(|it| matches!(it.kind(), EventKind::Entered(_)));
    assert_eq!(Vec::from_iter(entries.map(|it| (it.time() * 100.0).round())), [0.0, 25.0, 95.0]);
    Ok(())
}

#[test]
fn loops_that_reverse_in_phase_at_their_ends_are_refused() {
    let solo = fighter();
    let states = [("on", 1.0), ("back", -1.0)];
    let turns = states.map(|(name, _)| Transition::at_end().to(name).in_phase());
    let states = states.map(|(name, it)| State::new(name, solo.clip("walk").looping().speed(it)));
    assert_refused(StateMachine::new(&solo.character, states, turns), InvalidArgument, "no time");
}

#[test]
fn a_walker_that_tilts_takes_nearly_one_path_at_any_size_of_step() {
    let [coarse, fine] = [1, 100].map(|steps| {
        let mut solo = fighter();
        solo.crowd.play(solo.it, solo.clip("walk").looping()).unwrap();
        solo.crowd.set_follows_root_motion(solo.it, true).unwrap();
        solo.crowd.tilt_to(solo.it, [0.3, 1.0, 0.3], 1.0).unwrap();
        solo.run(1.5, steps);
        Vec3::from(solo.crowd.placement(solo.it).unwrap().translation())
    });
    assert!(fine.y.abs() > 0.2 && coarse.distance(fine) < 0.02, "{coarse} is not {fine}");
}
