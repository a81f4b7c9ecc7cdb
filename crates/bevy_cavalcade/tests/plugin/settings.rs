//! The components for layers, machines, walking, feet, gazes, grips and morphs.

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_cavalcade::cavalcade::Probe;
use bevy_cavalcade::*;

use crate::support::*;

fn knight_with(bundle: impl Bundle) -> (App, Entity) {
    let mut app = server();
    add_sentry(&mut app);
    let figure = Figure(knight(&mut app));
    let knight = spawn(&mut app, (figure, bundle));
    app.update();
    (app, knight)
}

fn remove<C: Component>(app: &mut App, entity: Entity) {
    app.world_mut().entity_mut(entity).remove::<C>();
}

fn layer_times(app: &App, entity: Entity) -> Vec<f64> {
    let layers = crowd(app).layers(instance(app, entity)).unwrap();
    let times = layers.flat_map(|it| crowd(app).playing(it).unwrap().last());
    times.map(|it| (it.time() * 1000.0).round() / 1000.0).collect()
}

#[test]
fn a_layer_moves_only_its_branch_and_starts_again_only_when_told() {
    let wave = FigureLayer::overriding(Plays::clip("Wave")).branch("UpperArm.R", 1.0);
    let (mut app, knight) = knight_with(());
    let hands = |app: &App| ["Hand.L", "Hand.R"].map(|it| bone(app, knight, it));
    let at_rest = hands(&app);
    insert(&mut app, knight, Layers(vec![wave.clone()]));
    step(&mut app, 0.2);
    assert!(hands(&app)[0] == at_rest[0] && !hands(&app)[1].abs_diff_eq(at_rest[1], 0.05));

    get_mut::<Layers>(&mut app, knight)[0].weight = 0.0;
    get_mut::<Layers>(&mut app, knight).push(wave.clone().weight(0.0));
    step(&mut app, 0.1);
    assert_eq!((layer_times(&app, knight), hands(&app)), (vec![0.3, 0.1], at_rest));

    get_mut::<Layers>(&mut app, knight)[0].play(Plays::clip("Wave"));
    step(&mut app, 0.1);
    assert_eq!(layer_times(&app, knight), [0.1, 0.2]);

    insert(&mut app, knight, Layers(vec![wave]));
    step(&mut app, 0.05);
    assert_eq!(layer_times(&app, knight), [0.05]);

    remove::<Layers>(&mut app, knight);
    app.update();
    assert_eq!(hands(&app), at_rest);
}

#[test]
fn inputs_drive_the_machines_of_every_layer_and_events_name_the_states() {
    #[derive(Resource, Default)]
    struct Heard(Vec<String>);

    let sentry = Plays::machine("sentry");
    let layers = Layers(vec![FigureLayer::overriding(sentry.clone())]);
    let (mut app, knight) = knight_with((sentry.clone(), layers, MachineInputs::default()));
    app.init_resource::<Heard>().add_observer(|it: On<FigureEvent>, mut heard: ResMut<Heard>| {
        heard.0.extend(it.state().map(Into::into));
    });
    let states =
        |app: &App| [0, 1].map(|it| crowd(app).state(instance(app, knight).layer(it)).unwrap());
    step(&mut app, 0.1);
    app.insert_resource(Heard::default());

    get_mut::<MachineInputs>(&mut app, knight).trigger("greet");
    step(&mut app, 0.1);
    insert(&mut app, knight, sentry.clone());
    step(&mut app, 0.1);
    assert_eq!(states(&app), [Some(1); 2]);
    assert_eq!(app.world().resource::<Heard>().0, ["idle", "wave", "idle", "wave"]);

    insert(&mut app, knight, Plays::clip("Walk"));
    get_mut::<MachineInputs>(&mut app, knight).set("tired", 1.0);
    step(&mut app, 0.1);
    assert_eq!(states(&app), [None, Some(2)]);
    insert(&mut app, knight, sentry);
    step(&mut app, 0.1);
    assert_eq!(states(&app), [Some(2); 2]);
}

#[test]
fn a_walker_goes_to_its_positions_on_a_gait_and_plants_its_feet_on_the_ground() {
    let (mut app, knight) = knight_with((Plays::gait(GAIT, 0.0), PlantsFeet::default()));
    let figure = app.world().get::<Figure>(knight).unwrap().clone();
    spawn(&mut app, (figure, WalksTo::new(Vec3::NAN)));
    for tick in 0..30 {
        insert(&mut app, knight, WalksTo::new(Vec3::X * 0.05 * tick as f32));
        step(&mut app, 0.04);
    }
    assert_eq!(global(&app, knight).translation, Vec3A::X * 0.05 * 29.0);
    assert!(global(&app, knight).z_axis.x > 0.99);
    assert!(playing(&app, knight).iter().all(|it| it.0 != "Idle" || it.2 < 0.2));
    assert_eq!(logged("cannot walk: ").len(), 1);

    let settled_foot = |app: &mut App| {
        (0..40).for_each(|_| step(app, 0.05));
        bone(app, knight, "Foot.L").translation.y
    };
    let level = settled_foot(&mut app);
    app.insert_resource(Ground::new(|InMut(probes): InMut<[Probe]>, _: Res<Time>| {
        probes.iter_mut().for_each(|probe| probe.set_ground(0.15, [0.0, 1.0, 0.0]));
    }));
    assert!((settled_foot(&mut app) - level - 0.15).abs() < 0.01);
    remove::<PlantsFeet>(&mut app, knight);
    assert!((settled_foot(&mut app) - level).abs() < 0.01);
}

#[test]
fn root_motion_takes_over_again_when_a_figure_stops_walking_to_positions() {
    let (mut app, knight) =
        knight_with((Plays::clip("Walk").looping(), FollowsRootMotion, WalksTo::default()));
    step(&mut app, 0.2);
    assert_eq!(global(&app, knight).translation, Vec3A::ZERO);
    remove::<WalksTo>(&mut app, knight);
    step(&mut app, 0.2);
    assert!(global(&app, knight).translation.z > 0.1);
}

#[test]
fn a_head_follows_a_point_or_an_entity_and_looks_away_when_that_goes() {
    let (mut app, knight) = knight_with(());
    let at_rest = bone(&app, knight, "Head");
    let sideways = |app: &mut App| {
        (0..2).for_each(|_| step(app, 0.2));
        let turn = bone(app, knight, "Head") * at_rest.inverse();
        (turn.z_axis.x * 10.0).round() / 10.0
    };
    insert(&mut app, knight, LooksAt::point(Vec3::new(30.0, 1.7, 40.0)));
    assert_eq!(sideways(&mut app), 0.6);
    remove::<LooksAt>(&mut app, knight);
    assert_eq!(sideways(&mut app), 0.0);

    let bird = spawn(&mut app, Transform::from_xyz(-30.0, 0.0, 40.0));
    insert(&mut app, knight, LooksAt::entity(bird, Vec3::Y * 1.7));
    assert_eq!(sideways(&mut app), -0.6);
    insert(&mut app, bird, Transform::from_xyz(40.0, 0.0, 30.0));
    assert_eq!(sideways(&mut app), 0.8);
    app.world_mut().despawn(bird);
    assert_eq!(sideways(&mut app), 0.0);
}

#[test]
fn grips_wait_for_their_mounts_and_props_and_come_back_with_them() {
    let (mut app, knight) = knight_with(Plays::clip("Sit").looping());
    let steed = spawn(&mut app, Figure(Handle::default()));
    let lance = spawn(&mut app, (Figure(Handle::default()), MountedOn::new(knight, "Hand.R")));
    let (stirrup, shaft) = (Vec3::new(0.4, -0.6, 0.14), Vec3::Y * 0.2);
    let grips = vec![
        Grip::on("Foot.L", steed, "Saddle", stirrup),
        Grip::on("Hand.L", lance, "Grip", shaft),
    ];
    insert(&mut app, knight, (MountedOn::new(steed, "Saddle"), Grips(grips)));
    let held = |app: &mut App| {
        step(app, 0.1);
        crowd(app).reaches(instance(app, knight)).unwrap().count()
    };
    assert_eq!(held(&mut app), 0);

    let figures = [horse(&mut app), load(&mut app, "lance.glb")].map(Figure);
    for (number, (entity, figure)) in [steed, lance].into_iter().zip(figures).enumerate() {
        insert(&mut app, entity, figure);
        assert_eq!(held(&mut app), number + 1);
    }
    for entity in [steed, lance, knight] {
        insert(&mut app, entity, Disabled);
        app.update();
        remove::<Disabled>(&mut app, entity);
        assert_eq!(held(&mut app), 2);
    }
    let stirrup = bone(&app, steed, "Saddle").transform_point3(stirrup);
    assert!(stirrup.distance(bone(&app, knight, "Foot.L").translation.into()) < 1e-3);

    get_mut::<Grips>(&mut app, knight).pop();
    assert_eq!(held(&mut app), 1);
    remove::<Grips>(&mut app, knight);
    assert_eq!(held(&mut app), 0);
}

#[test]
fn morphs_hold_their_weights_until_they_are_taken_out() {
    let mut app = server();
    let figure = Figure(load(&mut app, "pedestrian.glb"));
    let person = spawn(&mut app, (figure, Morphs::from([("Smile", 0.5), ("Blink", 1.0)])));
    let weights = |app: &mut App| {
        app.update();
        let (it, crowd) = (instance(app, person), crowd(app));
        ["Smile", "Blink"]
            .map(|name| crowd.float(it, crowd.character(it).unwrap().float(name).unwrap()).unwrap())
    };
    assert_eq!(weights(&mut app), [0.5, 1.0]);
    get_mut::<Morphs>(&mut app, person).remove("Blink");
    assert_eq!(weights(&mut app), [0.5, 0.0]);
    remove::<Morphs>(&mut app, person);
    assert_eq!(weights(&mut app), [0.0, 0.0]);
}

#[test]
fn each_unknown_name_is_logged_once_and_the_rest_still_applies() {
    let layers = ["Torso", "Spine"]
        .map(|it| FigureLayer::overriding(Plays::machine("sentry")).branch(it, 1.0));
    let mut inputs = MachineInputs::default();
    inputs.trigger("salute");
    let (mut app, knight) = knight_with((
        (Plays::machine("sentinel"), Layers(layers.into()), inputs),
        (LooksAt::point(Vec3::Z).head("Skull"), Grips(vec![Grip::at("Paw", Vec3::Z)])),
        (Morphs::from([("Frown", 1.0)]), Tint::new(Color::BLACK).on(["Tabard"])),
    ));
    for weight in [0.5, 0.25] {
        get_mut::<Layers>(&mut app, knight)[1].weight = weight;
        get_mut::<Morphs>(&mut app, knight).insert("Frown".into(), weight as f32);
        get_mut::<Tint>(&mut app, knight).color.red = weight as f32;
        step(&mut app, 0.1);
    }
    for name in ["sentinel", "Torso", "salute", "Skull", "Paw", "Frown", "Tabard"] {
        assert_eq!(logged(&format!("{name:?}")).len(), 1, "{name}");
    }
    assert_eq!(layer_times(&app, knight), [0.2]);
}
