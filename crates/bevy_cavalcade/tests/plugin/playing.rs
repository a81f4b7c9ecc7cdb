use bevy::prelude::*;
use bevy_cavalcade::cavalcade::EventKind;
use bevy_cavalcade::{Figure, FigureEvent, FollowsRootMotion, Plays};

use crate::support::*;

fn horse_that(plays: Plays) -> (App, Entity) {
    let mut app = server();
    let figure = Figure(horse(&mut app));
    let horse = spawn(&mut app, (figure, plays));
    step(&mut app, 0.1);
    (app, horse)
}

#[test]
fn a_newcomer_does_not_fade_in_and_the_next_clip_does() {
    let (mut app, horse) = horse_that(Plays::clip("Idle").looping().start_at(0.2).fade(0.4));
    assert_eq!(playing(&app, horse), [("Idle", 0.3, 1.0)]);

    insert(&mut app, horse, Plays::clip("Walk").speed(2.0).fade(0.4));
    step(&mut app, 0.1);
    assert_eq!(playing(&app, horse), [("Idle", 0.4, 0.75), ("Walk", 0.2, 0.25)]);

    app.world_mut().entity_mut(horse).remove::<Plays>();
    app.update();
    assert_eq!(playing(&app, horse), []);
}

#[test]
fn the_same_loop_keeps_its_time_and_the_same_one_shot_starts_again() {
    let (mut app, horse) = horse_that(Plays::clip("Walk").looping());
    insert(&mut app, horse, Plays::clip("Walk").looping().speed(2.0));
    step(&mut app, 0.1);
    assert_eq!(playing(&app, horse), [("Walk", 0.3, 1.0)]);

    for _ in 0..2 {
        insert(&mut app, horse, Plays::clip("Walk"));
        step(&mut app, 0.1);
        assert_eq!(playing(&app, horse), [("Walk", 0.1, 1.0)]);
    }
}

#[test]
fn a_gait_covers_the_ground_at_whatever_pace_was_last_inserted() {
    let mut app = server();
    let figure = Figure(knight(&mut app));
    let walker = spawn(&mut app, (figure, FollowsRootMotion));
    app.update();
    for pace in [1.0, 2.5] {
        let start = global(&app, walker).translation;
        for _ in 0..10 {
            insert(&mut app, walker, Plays::gait(GAIT, pace));
            step(&mut app, 0.1);
        }
        let distance = f64::from(global(&app, walker).translation.distance(start));
        assert!((distance - pace).abs() < 0.01, "{distance} m in a second at {pace}");
    }
}

#[test]
fn an_unknown_clip_is_logged_once_for_all_and_they_play_on() {
    let mut app = server();
    let figure = Figure(horse(&mut app));
    let horses = [(); 3].map(|()| spawn(&mut app, (figure.clone(), Plays::clip("Walk"))));
    app.update();
    for horse in horses {
        insert(&mut app, horse, Plays::clip("gallop"));
    }
    step(&mut app, 0.1);
    step(&mut app, 0.1);
    assert_eq!(playing(&app, horses[2]), [("Walk", 0.2, 1.0)]);
    let [line] = &logged("\"gallop\"")[..] else { panic!("it was not logged once") };
    let cause = r#"and 2 more cannot play: horse.glb has no clip "gallop"; did you mean "Gallop"?"#;
    assert!(line.ends_with(cause), "{line}");
}

#[test]
fn events_reach_the_entitys_observers_and_message_readers() {
    #[derive(Resource, Default)]
    struct Heard(Vec<(String, Option<String>, bool)>);

    let (mut app, horse) = horse_that(Plays::clip("Walk"));
    app.init_resource::<Heard>();
    let listen = |event: On<FigureEvent>, mut heard: ResMut<Heard>| {
        let has_finished = event.kind() == EventKind::Finished;
        heard.0.push((event.clip().into(), event.marker().map(Into::into), has_finished));
    };
    app.world_mut().entity_mut(horse).observe(listen);
    step(&mut app, 0.2);
    let messages = app.world().resource::<Messages<FigureEvent>>();
    let [message] = &Vec::from_iter(messages.iter_current_update_messages())[..] else { panic!() };
    assert_eq!((message.entity, message.marker()), (horse, Some("hoof")));
    assert!((message.details().time() - 0.15).abs() < 1e-9);

    for _ in 0..20 {
        step(&mut app, 0.2);
    }
    let heard = [("Walk".into(), Some("hoof".into()), false), ("Walk".into(), None, true)];
    assert_eq!(app.world().resource::<Heard>().0, heard);
}
