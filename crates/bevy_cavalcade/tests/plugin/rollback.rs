//! Snapshots and saved scenes.

use bevy::app::FixedMain;
use bevy::ecs::entity::EntityHashMap;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::Allow;
use bevy::prelude::*;
use bevy::world_serialization::serde::WorldDeserializer;
use bevy_cavalcade::*;
use serde::de::DeserializeSeed;

use crate::support::*;

/// Stands for a game's own way to know its entities again.
#[derive(Component, Reflect, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[reflect(Component)]
enum Role {
    Steed,
    Knight,
    Lance,
    Lantern,
    Walker,
    Sleeper,
    Latecomer,
}

fn steer(
    mut walkers: Query<&mut WalksTo>,
    mut horses: Query<&mut Transform, With<FollowsRootMotion>>,
) {
    walkers.iter_mut().for_each(|mut it| it.position.x += 0.12);
    horses.iter_mut().for_each(|mut it| it.rotate_y(0.1));
}

struct Game {
    app: App,
    figures: [Figure; 3],
}

impl Game {
    fn empty() -> Self {
        let mut app = fixed_server();
        app.register_type::<(Role, Transform, ChildOf, Children, Disabled)>();
        app.add_systems(FixedUpdate, steer);
        add_sentry(&mut app);
        let figures = [horse(&mut app), knight(&mut app), load(&mut app, "lance.glb")].map(Figure);
        Self { app, figures }
    }

    /// It has every component, and has run for a few ticks.
    fn new() -> Self {
        let mut game = Self::empty();
        let (app, [steed, knight, lance]) = (&mut game.app, game.figures.clone());
        let steed =
            spawn(app, (Role::Steed, steed, Plays::clip("Gallop").looping(), FollowsRootMotion));
        let sentry = (Plays::machine("sentry"), MachineInputs::default(), Tint::new(Color::BLACK));
        let rider =
            spawn(app, (Role::Knight, knight.clone(), sentry, MountedOn::new(steed, "Saddle")));
        let lance =
            spawn(app, (Role::Lance, lance, MountedOn::new(rider, "Hand.R"), ChildOf(rider)));
        insert(app, rider, Grips(vec![Grip::on("Hand.L", lance, "Grip", Vec3::Y * 0.2)]));
        spawn(app, (Role::Lantern, MountedOn::new(lance, "Tip")));
        let wave = Layers(
            ["Wave", "Misspelt"]
                .map(|it| FigureLayer::overriding(Plays::clip(it)).branch("Spine", 1.0))
                .into(),
        );
        let goals = (WalksTo::default(), PlantsFeet::default(), LooksAt::entity(steed, Vec3::Y));
        spawn(
            app,
            (Role::Walker, knight.clone(), Plays::gait(GAIT, 0.0), wave, goals, Morphs::default()),
        );
        let sleeper = spawn(app, (Role::Sleeper, knight, Plays::clip("Sit")));
        (0..3).for_each(|_| game.tick());
        insert(&mut game.app, sleeper, Disabled);
        game
    }

    fn find(&mut self, role: Role) -> Entity {
        let mut all = self.app.world_mut().query_filtered::<(Entity, &Role), Allow<Disabled>>();
        all.iter(self.app.world()).find(|it| *it.1 == role).unwrap().0
    }

    fn with(&mut self, role: Role, change: impl FnOnce(&mut EntityWorldMut)) {
        let entity = self.find(role);
        change(&mut self.app.world_mut().entity_mut(entity));
    }

    fn tick(&mut self) {
        self.app.world_mut().run_schedule(FixedMain);
    }

    fn state(&mut self) -> (u64, Vec<(Role, Transform, Option<u64>, bool)>, usize) {
        let world = self.app.world_mut();
        let mut all = world.query::<(&Role, &Transform, Option<&FigureInstance>, Has<MountedOn>)>();
        let all = all.iter(world).map(|it| (*it.0, *it.1, it.2.map(|it| it.get().to_bits()), it.3));
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|it| it.0);
        (crowd(&self.app).checksum(), all, count::<FigurePart>(&mut self.app))
    }

    fn leave_changes_waiting(&mut self) {
        self.with(Role::Steed, |it| {
            it.insert(Plays::clip("Walk").fade(0.3)).get_mut::<Transform>().unwrap().translation.x =
                9.0
        });
        self.with(Role::Knight, |it| _ = it.get_mut::<MachineInputs>().unwrap().set("tired", 1.0));
        let disabled = self.find(Role::Sleeper);
        self.with(Role::Lantern, |it| _ = it.insert(MountedOn::new(disabled, "Head")));
    }

    /// Makes a change of every kind, with a tick after each, and returns the states on the way.
    fn play_on(&mut self) -> Vec<impl PartialEq + std::fmt::Debug + use<>> {
        let changes: [fn(&mut Self); 8] = [
            |_| {},
            |game| {
                game.with(Role::Knight, |it| {
                    _ = it.get_mut::<MachineInputs>().unwrap().trigger("greet")
                })
            },
            |game| {
                game.with(Role::Walker, |it| {
                    it.get_mut::<Layers>().unwrap()[0].play(Plays::clip("Wave"))
                })
            },
            |game| game.with(Role::Sleeper, |it| _ = it.remove::<Disabled>()),
            |game| {
                _ = spawn(
                    &mut game.app,
                    (Role::Latecomer, game.figures[0].clone(), Plays::clip("Walk")),
                )
            },
            |game| {
                game.with(Role::Walker, |it| {
                    _ = it.remove::<(PlantsFeet, LooksAt)>().insert(Disabled)
                })
            },
            |game| game.with(Role::Lantern, |it| _ = it.remove::<MountedOn>()),
            |game| {
                let knight = game.find(Role::Knight);
                game.app.world_mut().despawn(knight);
            },
        ];
        let states = changes.map(|change| {
            change(self);
            self.tick();
            self.state()
        });
        states.into()
    }

    fn save(&mut self) -> String {
        let world = self.app.world_mut();
        let crowd = SavedCrowd::take(world);
        let mut saved = world.query_filtered::<Entity, (With<Role>, Allow<Disabled>)>();
        let registry = world.resource::<AppTypeRegistry>().read();
        let builder = DynamicWorldBuilder::from_world(world, &registry);
        let mut scene = builder.extract_entities(saved.iter(world)).build();
        scene.resources.push(Box::new(crowd));
        scene.serialize(&registry).unwrap()
    }

    fn load(&mut self, text: &str) {
        let world = self.app.world_mut();
        let registry = world.resource::<AppTypeRegistry>().clone();
        let load_from_path = &mut world.resource::<AssetServer>().clone();
        let reader = WorldDeserializer { type_registry: &registry.read(), load_from_path };
        let scene = reader.deserialize(&mut ron::Deserializer::from_str(text).unwrap()).unwrap();
        scene.write_to_world(world, &mut EntityHashMap::new()).unwrap();
    }
}

#[test]
fn a_snapshot_puts_back_the_crowd_and_its_entities_so_that_the_same_ticks_give_the_same_bits() {
    let mut game = Game::new();
    game.leave_changes_waiting();
    let mut roles = game.app.world_mut().query_filtered::<(Entity, &Role), Allow<Disabled>>();
    let mut roles =
        EntityHashMap::from_iter(roles.iter(game.app.world()).map(|(it, role)| (it, *role)));
    let (snapshot, before) = (FigureSnapshot::take(game.app.world_mut()), game.state());
    let first = game.play_on();

    let mut entity_map = EntityHashMap::new();
    for _ in 0..2 {
        let respawned = snapshot.restore(game.app.world_mut(), &mut entity_map);
        assert_eq!(respawned.len(), 2);
        for (old, new) in respawned {
            let role = roles[&old];
            roles.insert(new, role);
            insert(&mut game.app, new, role);
        }
        assert!(snapshot.restore(game.app.world_mut(), &mut entity_map).is_empty());
        assert_eq!(game.state(), before);
        assert_eq!(game.play_on(), first);
    }
}

#[test]
fn changes_that_were_waiting_in_a_snapshot_are_made_again_after_one_tick_is_rolled_back() {
    let mut game = Game::new();
    game.leave_changes_waiting();
    let snapshot = FigureSnapshot::take(game.app.world_mut());
    game.tick();
    let first = game.state();
    snapshot.restore(game.app.world_mut(), &mut default());
    game.tick();
    assert_eq!(game.state(), first);
}

#[test]
fn older_entities_outlive_the_latecomer_that_they_have_joined() {
    let mut game = Game::new();
    let camera = spawn(&mut game.app, Transform::IDENTITY);
    let (snapshot, before) = (FigureSnapshot::take(game.app.world_mut()), game.state());
    let latecomer = spawn(&mut game.app, game.figures[0].clone());
    for rider in [camera, game.find(Role::Walker)] {
        insert(&mut game.app, rider, (MountedOn::new(latecomer, "Saddle"), ChildOf(latecomer)));
    }
    game.tick();
    assert!(snapshot.restore(game.app.world_mut(), &mut default()).is_empty());
    assert_eq!(game.state(), before);
    assert!(!game.app.world().entity(camera).contains::<MountedOn>());
}

#[test]
fn a_figure_comes_back_where_it_was_whether_or_not_its_parent_does() {
    let mut game = Game::empty();
    let moored = Transform::from_xyz(50.0, 0.0, 0.0);
    let ship = spawn(&mut game.app, moored);
    let sailor = spawn(&mut game.app, (game.figures[1].clone(), ChildOf(ship)));
    game.tick();
    let snapshot = FigureSnapshot::take(game.app.world_mut());
    game.app.world_mut().despawn(ship);

    let mut entity_map = EntityHashMap::new();
    for new_ship in [None, Some(spawn(&mut game.app, moored))] {
        entity_map.extend(new_ship.map(|it| (ship, it)));
        snapshot.restore(game.app.world_mut(), &mut entity_map);
        game.tick();
        assert_eq!(placement(&game.app, entity_map[&sailor]), moored.compute_affine());
        assert_eq!(game.app.world().get(entity_map[&sailor]).map(ChildOf::parent), new_ship);
    }
}

#[test]
fn a_saved_scene_goes_on_in_another_app_as_it_would_have() {
    let mut game = Game::new();
    game.leave_changes_waiting();
    let (text, mut other) = (game.save(), Game::empty());
    other.load(&text);
    assert_eq!(other.play_on(), game.play_on());
    assert!(!other.app.world().contains_resource::<SavedCrowd>());
    let steed = other.find(Role::Steed);
    assert_eq!(other.app.world().get::<Children>(steed).unwrap().len(), 1);
}

#[test]
fn a_scene_whose_crowd_is_damaged_is_logged_and_starts_from_its_components() {
    let text = Game::new().save().replace("CAVLCRWD", "CAVLCRUD");
    let mut other = Game::empty();
    other.load(&text);
    other.tick();
    assert_eq!(logged("the saved crowd cannot be loaded").len(), 1);
    let [steed, knight] = [Role::Steed, Role::Knight].map(|it| other.find(it));
    assert_eq!(playing(&other.app, steed), [("Gallop", 0.1, 1.0)]);
    assert_near(placement(&other.app, knight), bone(&other.app, steed, "Saddle"));
    assert_eq!(other.app.world().get::<Tint>(knight), Some(&Tint::new(Color::BLACK)));
}
