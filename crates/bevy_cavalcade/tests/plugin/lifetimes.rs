use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_cavalcade::cavalcade::{Gaze, Layer, Legs, Play};
use bevy_cavalcade::{Figure, FigureCrowd, FigureInstance, FigurePart, MountedOn, Plays};

use crate::support::*;

#[test]
fn a_figure_appears_once_its_file_has_loaded_with_no_entity_for_a_bone() {
    let mut app = server();
    let entities_before = app.world().entities().count_spawned();
    let figure = Figure(app.world().load_asset("horse.glb"));
    let horse = spawn(&mut app, (figure, Plays::clip("Walk"), Transform::from_xyz(3.0, 0.0, 1.0)));
    update_until(&mut app, |world| world.get::<FigureInstance>(horse).is_some());

    assert_eq!(playing(&app, horse), [("Walk", 0.0, 1.0)]);
    assert_eq!(placement(&app, horse).translation.to_array(), [3.0, 0.0, 1.0]);
    assert_eq!(crowd(&app).entity(instance(&app, horse)), Some(horse));
    assert_eq!(app.world().entities().count_spawned() - entities_before, 2);
    let part = app.world().get::<Children>(horse).unwrap()[0];
    assert_eq!(app.world().get::<Name>(part).unwrap().as_str(), "horse");
}

#[test]
fn despawning_or_removing_the_figure_leaves_nothing_of_it() {
    let mut app = server();
    let figure = Figure(horse(&mut app));
    let [despawned, unmade] = [(); 2].map(|()| spawn(&mut app, figure.clone()));
    let own_child = spawn(&mut app, ChildOf(unmade));
    app.update();
    let stale = instance(&app, despawned);
    assert_eq!((crowd(&app).len(), count::<FigurePart>(&mut app)), (2, 2));

    app.world_mut().despawn(despawned);
    app.world_mut().entity_mut(unmade).remove::<Figure>();
    app.update();
    assert_eq!((crowd(&app).len(), count::<FigurePart>(&mut app)), (0, 0));
    assert_eq!(crowd(&app).entity(stale), None);
    assert_eq!(app.world().get::<Children>(unmade).unwrap()[..], [own_child]);
}

#[test]
fn another_character_takes_the_old_ones_place_and_riders() {
    let mut app = server();
    let (horse, knight) = (horse(&mut app), load(&mut app, "rider.glb"));
    let place = Transform::from_xyz(5.0, 0.0, 0.0);
    let changeling = spawn(&mut app, (Figure(horse), Plays::clip("Idle"), place));
    let halo = spawn(&mut app, MountedOn::new(changeling, "Head"));
    step(&mut app, 0.1);

    insert(&mut app, changeling, Figure(knight));
    step(&mut app, 0.2);
    assert_eq!(crowd(&app).character(instance(&app, changeling)).unwrap().name(), "rider.glb");
    assert_eq!(playing(&app, changeling), [("Idle", 0.2, 1.0)]);
    assert_eq!(placement(&app, changeling), place.compute_affine());
    assert_near(global(&app, halo), bone(&app, changeling, "Head"));
    assert_eq!((crowd(&app).len(), count::<FigurePart>(&mut app)), (2, 1));
}

#[test]
fn an_instance_despawned_behind_its_entity_harms_no_other() {
    let mut app = server();
    let figure = Figure(horse(&mut app));
    let robbed = spawn(&mut app, figure.clone());
    app.update();
    let stale = instance(&app, robbed);
    app.world_mut().resource_mut::<FigureCrowd>().despawn(stale).unwrap();
    let heir = spawn(&mut app, figure);
    insert(&mut app, robbed, (Plays::clip("Walk"), Transform::from_xyz(1.0, 0.0, 0.0)));
    app.update();
    assert_eq!(instance(&app, heir).index(), stale.index());

    app.world_mut().despawn(robbed);
    app.update();
    assert_eq!(crowd(&app).entity(instance(&app, heir)), Some(heir));
    assert_eq!(playing(&app, heir), []);
    assert_eq!(placement(&app, heir).translation.x, 0.0);
}

#[test]
fn a_disabled_figure_leaves_the_crowd_and_comes_back_as_it_then_is() {
    let mut app = server();
    let figure = Figure(horse(&mut app));
    let host = spawn(&mut app, figure.clone());
    let pooled = spawn(&mut app, (figure, Plays::clip("Gallop"), MountedOn::new(host, "Saddle")));
    app.update();
    insert(&mut app, pooled, Disabled);
    step(&mut app, 0.1);
    assert_eq!((crowd(&app).len(), count::<FigurePart>(&mut app)), (1, 1));

    let place = Transform::from_xyz(9.0, 0.0, 0.0);
    app.world_mut().entity_mut(pooled).remove::<MountedOn>().insert((Plays::clip("Idle"), place));
    step(&mut app, 0.1);
    app.world_mut().entity_mut(pooled).remove::<Disabled>();
    step(&mut app, 0.1);
    assert_eq!(playing(&app, pooled), [("Idle", 0.1, 1.0)]);
    assert_eq!(placement(&app, pooled), place.compute_affine());
}

#[test]
fn a_figure_cloned_with_its_children_gets_only_parts_of_its_own() {
    let mut app = server();
    let figure = Figure(horse(&mut app));
    let original = spawn(&mut app, figure);
    app.update();
    let twin = app.world_mut().entity_mut(original).clone_and_spawn_with_opt_out(|cloner| {
        cloner.linked_cloning(true);
    });
    app.update();
    assert_ne!(instance(&app, twin), instance(&app, original));
    assert_eq!((count::<Mesh3d>(&mut app), count::<FigurePart>(&mut app)), (2, 2));
}

#[test]
fn layers_gazes_and_legs_outlast_a_reload_and_being_disabled() {
    let mut app = server();
    let figure = Figure(load(&mut app, "rider.glb"));
    let knight = spawn(&mut app, (figure, Plays::clip("Walk").looping()));
    app.update();
    let it = instance(&app, knight);
    let mut raw = app.world_mut().resource_mut::<FigureCrowd>();
    let body = raw.character(it).unwrap().clone();
    raw.set_layer(it.layer(1), Layer::overriding()).unwrap();
    raw.play(it.layer(1), Play::new(body.clip("Wave").unwrap())).unwrap();
    raw.look_at(it, &Gaze::new(&body).unwrap(), [3.0, 1.5, 3.0], 0.1).unwrap();
    raw.set_legs(it, &Legs::new(&body).unwrap()).unwrap();
    step(&mut app, 0.2);
    let state = |app: &App| {
        let has_legs = crowd(app).legs(instance(app, knight)).unwrap().is_some();
        (has_legs, playing(app, knight)[0].1, ["Head", "Hand.R"].map(|it| bone(app, knight, it)))
    };
    let before = state(&app);

    let part = app.world().get::<Children>(knight).unwrap()[0];
    app.world().resource::<AssetServer>().reload("rider.glb");
    update_until(&mut app, |world| world.get_entity(part).is_err());
    assert_eq!(state(&app), before);

    insert(&mut app, knight, Disabled);
    step(&mut app, 0.2);
    app.world_mut().entity_mut(knight).remove::<Disabled>();
    app.update();
    assert_eq!(state(&app), before);
}
