use bevy::prelude::*;
use bevy_cavalcade::cavalcade::Affine;
use bevy_cavalcade::{Figure, FigureCrowd, FigureEvent, FollowsRootMotion, Plays};

use crate::support::*;

fn galloper(app: &mut App, place: Transform) -> Entity {
    let figure = Figure(horse(app));
    spawn(app, (figure, Plays::clip("Gallop").looping(), FollowsRootMotion, place))
}

fn odd_place() -> Transform {
    let turned = Transform::from_xyz(4.0, 1.0, -2.0).with_rotation(Quat::from_rotation_y(0.7));
    turned.with_scale(Vec3::new(0.3, -0.3, 0.3))
}

#[test]
fn a_transform_places_a_figure_in_the_same_frame_under_any_parent() {
    let mut app = server();
    let figure = Figure(horse(&mut app));
    let grandparent = spawn(&mut app, odd_place());
    let parent = spawn(&mut app, (Transform::from_xyz(0.0, 0.0, 9.0), ChildOf(grandparent)));
    let horse = spawn(&mut app, (figure, Transform::from_xyz(1.0, 2.0, 3.0), ChildOf(parent)));
    let changes: [&dyn Fn(&mut World); 4] = [
        &|_| {},
        &|world| world.get_mut::<Transform>(horse).unwrap().rotate_x(1.0),
        &|world| world.get_mut::<Transform>(grandparent).unwrap().translation.x += 5.0,
        &|world| {
            world.entity_mut(horse).remove::<ChildOf>();
        },
    ];
    for change in changes {
        change(app.world_mut());
        app.update();
        assert_near(placement(&app, horse), global(&app, horse));
    }
    assert_eq!(placement(&app, horse).translation.to_array(), [1.0, 2.0, 3.0]);
}

#[test]
fn root_motion_moves_the_transform_and_keeps_its_scale_while_it_is_steered() {
    let mut app = server();
    let horse = galloper(&mut app, odd_place());
    for _ in 0..200 {
        let mut transform = app.world_mut().get_mut::<Transform>(horse).unwrap();
        transform.rotate_y(0.03);
        let steered = transform.compute_affine();
        step(&mut app, 0.02);
        let travel = crowd(&app).root_motion(instance(&app, horse)).unwrap();
        assert!(travel.translation()[2] > 0.05);
        let travel = bevy::math::Affine3A::from_cols_array(&travel.into());
        assert_near(global(&app, horse), steered * travel);
    }
    assert_eq!(app.world().get::<Transform>(horse).unwrap().scale, odd_place().scale);

    app.world_mut().entity_mut(horse).remove::<FollowsRootMotion>();
    let halted = global(&app, horse);
    step(&mut app, 0.1);
    assert_eq!(global(&app, horse), halted);
}

#[test]
fn a_figure_on_a_moving_figure_does_not_lag() {
    let mut app = server();
    let [top, middle, bottom] = [(); 3].map(|()| galloper(&mut app, Transform::IDENTITY));
    insert(&mut app, top, ChildOf(middle));
    insert(&mut app, middle, ChildOf(bottom));
    for _ in 0..3 {
        step(&mut app, 0.1);
        let travel = global(&app, bottom);
        assert!(travel.translation.z > 0.5);
        assert_near(global(&app, top), travel * travel * travel);
        assert_near(placement(&app, top), global(&app, top));
    }
}

#[test]
fn what_moves_an_instance_in_the_crowd_moves_its_transform() {
    let mut app = server();
    let figure = Figure(horse(&mut app));
    let horse = spawn(&mut app, figure);
    app.update();
    let instance = instance(&app, horse);
    for scale in [2.0, 0.0] {
        let place = Transform::from_xyz(7.0, 0.0, scale).with_scale(Vec3::splat(scale));
        let mut crowd = app.world_mut().resource_mut::<FigureCrowd>();
        crowd.set_placement(instance, Affine::from(place.to_matrix().to_cols_array())).unwrap();
        app.update();
        assert_eq!(app.world().get::<Transform>(horse), Some(&place));
    }
}

#[test]
fn a_figure_that_stands_still_is_not_marked_as_moved() {
    let mut app = server();
    let figure = Figure(horse(&mut app));
    let horse = spawn(&mut app, (figure, Plays::clip("Gallop").looping(), odd_place()));
    let moved_at =
        |app: &App| app.world().entity(horse).get_ref::<Transform>().unwrap().last_changed();
    let spawned_at = moved_at(&app);
    step(&mut app, 0.1);
    step(&mut app, 0.1);
    assert_eq!(moved_at(&app), spawned_at);
}

#[test]
fn a_transform_that_is_not_finite_is_logged_once_and_moves_nothing() {
    let mut app = server();
    let figure = Figure(horse(&mut app));
    let horse = spawn(&mut app, (figure, odd_place()));
    app.update();
    insert(&mut app, horse, Transform::from_xyz(f32::NAN, 0.0, 0.0));
    app.update();
    app.update();
    assert_eq!(placement(&app, horse), odd_place().compute_affine());
    assert_eq!(logged("cannot be placed: the placement").len(), 1);

    let parent = spawn(&mut app, Transform::from_xyz(f32::NAN, 0.0, 0.0));
    insert(&mut app, horse, (odd_place(), ChildOf(parent)));
    app.update();
    app.update();
    assert_eq!(logged("cannot be placed: the placement").len(), 2);
}

#[test]
fn an_observer_of_an_event_can_move_a_figure_that_follows_root_motion() {
    let mut app = server();
    let horse = galloper(&mut app, Transform::IDENTITY);
    app.add_observer(|lap: On<FigureEvent>, mut transforms: Query<&mut Transform>| {
        transforms.get_mut(lap.entity).unwrap().translation.x = 100.0;
    });
    for _ in 0..10 {
        step(&mut app, 0.1);
        assert_near(placement(&app, horse), global(&app, horse));
    }
    assert!((global(&app, horse).translation.x - 100.0).abs() < 1e-3);
}
