//! The fixed step, and drawing between its ticks.

use bevy::math::Affine3A;
use bevy::prelude::*;
use bevy_cavalcade::*;

use crate::support::*;

#[test]
fn the_crowd_is_the_same_at_any_frame_rate_and_advances_only_in_ticks() {
    let run = |frames: &[u64]| {
        let mut app = fixed_server();
        let figure = Figure(horse(&mut app));
        let horse = spawn(&mut app, (figure, Plays::clip("Gallop").looping(), FollowsRootMotion));
        app.add_systems(FixedUpdate, |mut it: Single<&mut Transform, With<Figure>>| {
            it.rotate_y(0.1)
        });
        app.add_observer(|lap: On<FigureEvent>, mut commands: Commands| {
            commands.entity(lap.entity).insert(Plays::clip("Gallop").looping().speed(1.5));
        });
        frames.iter().for_each(|&ms| step(&mut app, ms as f64 / 1000.0));
        (crowd(&app).checksum(), *app.world().get::<Transform>(horse).unwrap())
    };
    let even = run(&[100; 20]);
    assert!(even.1.translation.length() > 5.0);
    assert_eq!(run(&[7; 290]), even);
    assert_eq!(run(&[[230, 20].repeat(8), vec![60]].concat()), even);
}

/// The least and the most that a point on each entity moves in a frame, at ten frames a tick.
fn strides<const N: usize>(app: &mut App, entities: [Entity; N]) -> [[f32; 2]; N] {
    (0..10).for_each(|_| step(app, 0.1));
    let point = |app: &App, entity| global(app, entity).transform_point3(Vec3::Z);
    let mut ranges = [[f32::MAX, 0.0]; N];
    for _ in 0..40 {
        let before = entities.map(|it| point(app, it));
        step(app, 0.01);
        for (([least, most], entity), before) in ranges.iter_mut().zip(entities).zip(before) {
            let stride = point(app, entity).distance(before);
            *least = least.min(stride);
            *most = most.max(stride);
        }
    }
    ranges
}

#[test]
fn figures_their_riders_and_their_children_move_smoothly_between_ticks() {
    let mut app = watched_by(CavalcadePlugin::fixed_step());
    app.insert_resource(Time::<Fixed>::from_hz(10.0));
    let (steed, knight) = (Figure(horse(&mut app)), Figure(knight(&mut app)));
    let ahead = Transform::from_xyz(0.0, 0.0, -30.0);
    let steered =
        spawn(&mut app, (steed.clone(), Plays::clip("Gallop").looping(), FollowsRootMotion, ahead));
    let walker =
        spawn(&mut app, (knight.clone(), Plays::gait(GAIT, 0.0), WalksTo::new(ahead.translation)));
    let pushed = spawn(&mut app, (steed, ahead));
    let acrobat = spawn(&mut app, (knight.clone(), ChildOf(steered)));
    let hat = spawn(&mut app, MountedOn::new(acrobat, "Head"));
    let rider = spawn(&mut app, (knight, MountedOn::new(pushed, "Saddle"), ChildOf(pushed)));
    let flag = spawn(&mut app, (Transform::from_xyz(0.0, 2.0, 0.0), ChildOf(steered)));
    app.add_systems(
        FixedUpdate,
        move |mut places: Query<&mut Transform>, mut goal: Single<&mut WalksTo>| {
            places.get_mut(steered).unwrap().rotate_y(0.1);
            places.get_mut(pushed).unwrap().translation.x += 0.2;
            goal.position.x += 0.14;
        },
    );
    for [least, most] in strides(&mut app, [steered, walker, pushed, rider, flag, acrobat, hat]) {
        assert!(least > 0.01 && most < 1.3 * least, "{least} to {most}");
    }

    step(&mut app, 0.05);
    let simulated = app.world().get::<Transform>(pushed).unwrap().compute_affine();
    assert_eq!(simulated, placement(&app, pushed));
    assert_near(global(&app, pushed), Affine3A::from_translation(Vec3::X * -0.1) * simulated);
    assert_near(global(&app, acrobat), global(&app, steered));
    for at_rest in [pushed, rider, acrobat] {
        let root = drawn(&app, at_rest).unwrap()[0];
        assert!(root.abs_diff_eq(global(&app, at_rest), 2e-3), "{root}");
    }
}

#[test]
fn a_teleport_and_a_newcomer_are_drawn_at_once_and_a_move_ends_where_it_should() {
    let mut app = fixed_server();
    let figure = Figure(horse(&mut app));
    let horse = spawn(&mut app, (figure, Transform::from_xyz(1.0, 0.0, 0.0)));
    let drawn_x = |app: &mut App, seconds| {
        step(app, seconds);
        global(app, horse).translation.x
    };
    assert_eq!(drawn_x(&mut app, 0.125), 1.0);
    get_mut::<Transform>(&mut app, horse).translation.x = 50.0;
    assert_eq!(drawn_x(&mut app, 0.1), 50.0);
    get_mut::<Transform>(&mut app, horse).translation.x = 54.0;
    assert_eq!([0.05, 0.05, 0.05, 0.05].map(|it| drawn_x(&mut app, it)), [50.0, 51.0, 53.0, 54.0]);
}
