use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_cavalcade::cavalcade::{Limb, Reach};
use bevy_cavalcade::{Figure, FigureCrowd, FigureInstance, FollowsRootMotion, MountedOn, Plays};

use crate::support::*;

/// A knight on a horse at the gallop.
fn mounted() -> (App, Entity, Entity) {
    let mut app = server();
    let (horse, knight) = (horse(&mut app), load(&mut app, "rider.glb"));
    let horse =
        spawn(&mut app, (Figure(horse), Plays::clip("Gallop").looping(), FollowsRootMotion));
    let saddle = MountedOn::new(horse, "Saddle");
    let knight = spawn(&mut app, (Figure(knight), Plays::clip("Wave").looping(), saddle));
    step(&mut app, 0.1);
    (app, horse, knight)
}

#[test]
fn a_rider_and_his_lantern_follow_their_bones_with_no_lag() {
    let (mut app, horse, knight) = mounted();
    let aloft = Transform::from_xyz(0.0, 0.5, 0.0);
    let lantern = spawn(&mut app, MountedOn::new(knight, "Hand.R").offset(aloft));
    for is_also_child in [false, true] {
        if is_also_child {
            insert(&mut app, knight, ChildOf(horse));
            insert(&mut app, lantern, ChildOf(knight));
        }
        step(&mut app, 0.1);
        assert_near(global(&app, knight), bone(&app, horse, "Saddle"));
        assert_near(global(&app, lantern), bone(&app, knight, "Hand.R") * aloft.compute_affine());
    }
    assert_eq!(count::<FigureInstance>(&mut app), 2);
}

#[test]
fn a_rider_waits_for_a_host_that_comes_later() {
    let mut app = server();
    let host = spawn(&mut app, Figure(Handle::default()));
    let lantern = spawn(&mut app, MountedOn::new(host, "Saddle"));
    app.update();
    let figure = Figure(horse(&mut app));
    insert(&mut app, host, figure);
    app.update();
    assert_near(global(&app, lantern), bone(&app, host, "Saddle"));
}

#[test]
fn riders_stay_where_they_were_when_their_host_is_despawned() {
    let (mut app, horse, knight) = mounted();
    let lantern = spawn(&mut app, MountedOn::new(horse, "Head"));
    app.update();
    let before = [knight, lantern].map(|it| global(&app, it));

    app.world_mut().despawn(horse);
    step(&mut app, 0.1);
    assert_near(global(&app, knight), before[0]);
    assert_near(placement(&app, knight), before[0]);
    assert_near(global(&app, lantern), before[1]);
    assert_eq!((crowd(&app).len(), count::<MountedOn>(&mut app)), (1, 0));
}

#[test]
fn a_rider_can_be_set_down_somewhere_else_at_once() {
    let (mut app, _, knight) = mounted();
    let ground = Transform::from_xyz(1.0, 0.0, 0.0);
    app.world_mut().entity_mut(knight).remove::<MountedOn>().insert(ground);
    step(&mut app, 0.1);
    assert_eq!(placement(&app, knight), ground.compute_affine());
    assert_eq!(global(&app, knight), ground.compute_affine());
}

#[test]
fn a_new_offset_keeps_the_riders_pins() {
    let (mut app, horse, knight) = mounted();
    let rider = instance(&app, knight);
    let mut raw = app.world_mut().resource_mut::<FigureCrowd>();
    let (host, saddle) = raw.host(rider).unwrap().unwrap();
    let body = raw.character(rider).unwrap();
    let arm = Limb::ending_in(body, body.bone("Hand.L").unwrap()).unwrap();
    raw.reach(rider, &arm, Reach::pinned(host, saddle, [0.0; 3])).unwrap();

    let rising = Transform::from_xyz(0.0, 0.1, 0.0);
    insert(&mut app, knight, MountedOn::new(horse, "Saddle").offset(rising));
    app.update();
    assert_near(global(&app, knight), bone(&app, horse, "Saddle") * rising.compute_affine());
    assert_eq!(crowd(&app).reaches(rider).unwrap().count(), 1);
}

#[test]
fn mounting_in_place_starts_from_the_riders_transform() {
    let (mut app, horse, _) = mounted();
    let place = Transform::from_xyz(0.3, 2.0, 1.0).with_rotation(Quat::from_rotation_z(0.4));
    let arrow = spawn(&mut app, (place, MountedOn::new(horse, "Croup").in_place()));
    app.update();
    assert_near(global(&app, arrow), place.compute_affine());
    let grip = bone(&app, horse, "Croup").inverse() * place.compute_affine();
    step(&mut app, 0.2);
    assert_near(global(&app, arrow), bone(&app, horse, "Croup") * grip);
}

#[test]
fn a_mount_that_cannot_be_made_is_logged_with_its_cause() {
    let (mut app, horse, knight) = mounted();
    let rock = spawn(&mut app, Transform::IDENTITY);
    spawn(&mut app, MountedOn::new(rock, "Top"));
    spawn(&mut app, MountedOn::new(horse, "Sadle"));
    insert(&mut app, horse, MountedOn::new(knight, "Head"));
    step(&mut app, 0.1);
    step(&mut app, 0.1);
    for cause in ["its host has no `Figure`", "no bone \"Sadle\"", "would make it ride itself"] {
        assert_eq!(logged(cause).len(), 1, "{cause}");
    }
    assert_near(global(&app, knight), bone(&app, horse, "Saddle"));
}

#[test]
fn a_rider_does_not_lag_when_its_host_is_carried_by_a_parent() {
    let (mut app, horse, _) = mounted();
    let figure = Figure(load(&mut app, "rider.glb"));
    let acrobat = spawn(&mut app, (figure, ChildOf(horse)));
    let lantern = spawn(&mut app, MountedOn::new(acrobat, "Head"));
    for _ in 0..2 {
        step(&mut app, 0.1);
        assert_near(placement(&app, acrobat), global(&app, horse));
        assert_near(global(&app, lantern), bone(&app, acrobat, "Head"));
    }
}

#[test]
fn a_rider_stays_where_it_is_when_the_mount_that_is_also_its_parent_is_disabled() {
    let (mut app, horse, knight) = mounted();
    insert(&mut app, knight, ChildOf(horse));
    step(&mut app, 0.2);
    let before = placement(&app, knight);
    insert(&mut app, horse, Disabled);
    step(&mut app, 0.1);
    assert_near(placement(&app, knight), before);
}
