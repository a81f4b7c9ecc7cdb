use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

use bevy::camera::{CameraPlugin, CameraProjection};
use bevy::ecs::component::Mutable;
use bevy::log::{Level, tracing_subscriber};
use bevy::math::Affine3A;
use bevy::mesh::MeshPlugin;
use bevy::prelude::*;
use bevy::tasks::{ComputeTaskPool, TaskPoolBuilder};
use bevy_cavalcade::cavalcade::{
    Affine, Error, Instance, Play, RootMotion, State, StateMachine, Transition,
};
use bevy_cavalcade::{
    CavalcadePlugin, CharacterAsset, FigureCrowd, FigureInstance, FigurePalettes, Machines,
};

use crate::offscreen::set_step;

pub const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../data");

pub fn corpus(folder: &str) -> PathBuf {
    Path::new(&std::env::var_os("CAVALCADE_CORPUS").unwrap()).join(folder)
}

pub fn assets_in(folder: impl AsRef<Path>) -> AssetPlugin {
    // Every app starts here. On a small machine, Bevy's own pool would have one thread.
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(3).build());
    AssetPlugin { file_path: folder.as_ref().to_string_lossy().into(), ..default() }
}

/// An app with no renderer, whose time stands still between calls of `step`.
pub fn server_in(folder: impl AsRef<Path>) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, assets_in(folder), CavalcadePlugin));
    started(app)
}

pub fn server() -> App {
    server_in(SAMPLES)
}

/// A server whose crowd advances ten times a second.
pub fn fixed_server() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, assets_in(SAMPLES)))
        .add_plugins(CavalcadePlugin::fixed_step())
        .insert_resource(Time::<Fixed>::from_hz(10.0));
    started(app)
}

/// Gives an app with no renderer a camera at the origin, which looks along -Z.
pub fn watched_by(plugin: impl Plugin) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, assets_in(SAMPLES)));
    app.add_plugins((MeshPlugin, CameraPlugin, plugin));
    spawn(&mut app, camera());
    started(app)
}

pub fn camera() -> impl Bundle {
    let mut camera = Camera::default();
    camera.computed.clip_from_view = PerspectiveProjection::default().get_clip_from_view();
    (Camera3d::default(), camera)
}

pub fn drawn(app: &App, entity: Entity) -> Option<Vec<Affine3A>> {
    Some(app.world().resource::<FigurePalettes>().of(instance(app, entity))?.collect())
}

pub fn started(mut app: App) -> App {
    static LOGGER: Once = Once::new();
    LOGGER.call_once(|| {
        let logger = tracing_subscriber::fmt().with_max_level(Level::WARN).with_ansi(false);
        logger.with_writer(|| Log).init();
    });
    app.finish();
    app.cleanup();
    set_step(&mut app, 0.0);
    app.update();
    app
}

/// What all the tests have logged.
static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Log;

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        eprint!("{}", String::from_utf8_lossy(bytes));
        LOG.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// The lines of the log that have this in them. Tests share it, so each looks for words of its own.
pub fn logged(words: &str) -> Vec<String> {
    let log = String::from_utf8_lossy(&LOG.lock().unwrap()).into_owned();
    log.lines().filter(|line| line.contains(words)).map(Into::into).collect()
}

/// `seconds` must be under Bevy's longest step, of a quarter.
pub fn step(app: &mut App, seconds: f64) {
    set_step(app, seconds);
    app.update();
    set_step(app, 0.0);
}

pub fn update_until(app: &mut App, mut is_done: impl FnMut(&mut World) -> bool) {
    let start = Instant::now();
    while !is_done(app.world_mut()) {
        assert!(start.elapsed() < Duration::from_secs(120), "it never came to pass");
        app.update();
    }
}

pub fn loaded<A: Asset>(app: &mut App, handle: Handle<A>) -> Handle<A> {
    update_until(app, |world| {
        let state = world.resource::<AssetServer>().recursive_dependency_load_state(&handle);
        assert!(!state.is_failed(), "{state:?}");
        state.is_loaded()
    });
    handle
}

pub fn load(app: &mut App, path: &str) -> Handle<CharacterAsset> {
    let handle = app.world().load_asset(path.to_owned());
    loaded(app, handle)
}

/// The sample horse, with root motion in its gallop and a marker in its walk.
pub fn horse(app: &mut App) -> Handle<CharacterAsset> {
    if let Some(loaded) = app.world().resource::<AssetServer>().get_handle("horse.glb") {
        return loaded;
    }
    let handle = CharacterAsset::load_with(app.world().resource(), "horse.glb", |mut horse| {
        horse.extract_root_motion("Gallop", RootMotion::of("Hips"))?;
        horse.add_marker("Walk", "hoof", 0.25)?;
        horse.bake()
    });
    loaded(app, handle)
}

pub const GAIT: [&str; 3] = ["Idle", "Walk", "Run"];

/// The sample knight, with a gait.
pub fn knight(app: &mut App) -> Handle<CharacterAsset> {
    if let Some(loaded) = app.world().resource::<AssetServer>().get_handle("rider.glb") {
        return loaded;
    }
    let handle = CharacterAsset::load_with(app.world().resource(), "rider.glb", |mut knight| {
        knight.make_gait(&GAIT)?;
        knight.bake()
    });
    loaded(app, handle)
}

/// Adds a machine that waves when it is greeted, and sits while it is tired.
pub fn add_sentry(app: &mut App) {
    app.world_mut().resource_mut::<Machines>().add("sentry", |knight| {
        let state =
            |name: &str, clip| Ok::<_, Error>(State::new(name, Play::new(knight.clip(clip)?)));
        let transitions = [
            Transition::on_trigger("greet").from("idle").to("wave"),
            Transition::at_end().from("wave").to("idle"),
            Transition::above("tired", 0.5).to("sit"),
        ];
        StateMachine::new(
            knight,
            [state("idle", "Idle")?, state("wave", "Wave")?, state("sit", "Sit")?],
            transitions,
        )
    });
}

pub fn get_mut<C: Component<Mutability = Mutable>>(app: &mut App, entity: Entity) -> Mut<'_, C> {
    app.world_mut().get_mut(entity).unwrap()
}

pub fn spawn(app: &mut App, bundle: impl Bundle) -> Entity {
    app.world_mut().spawn(bundle).id()
}

pub fn insert(app: &mut App, entity: Entity, bundle: impl Bundle) {
    app.world_mut().entity_mut(entity).insert(bundle);
}

pub fn count<C: Component>(app: &mut App) -> usize {
    app.world_mut().query::<&C>().iter(app.world()).count()
}

pub fn crowd(app: &App) -> &FigureCrowd {
    app.world().resource()
}

pub fn instance(app: &App, entity: Entity) -> Instance {
    app.world().get::<FigureInstance>(entity).unwrap().get()
}

fn bevys(affine: Affine) -> Affine3A {
    Affine3A::from_cols_array(&affine.into())
}

pub fn placement(app: &App, entity: Entity) -> Affine3A {
    bevys(crowd(app).placement(instance(app, entity)).unwrap())
}

pub fn bone(app: &App, entity: Entity, name: &str) -> Affine3A {
    let instance = instance(app, entity);
    let bone = crowd(app).character(instance).unwrap().bone(name).unwrap();
    bevys(crowd(app).bone(instance, bone).unwrap())
}

pub fn global(app: &App, entity: Entity) -> Affine3A {
    app.world().get::<GlobalTransform>(entity).unwrap().affine()
}

/// Each clip in a figure's pose, with its time and weight to three places.
pub fn playing(app: &App, entity: Entity) -> Vec<(&str, f64, f64)> {
    let instance = instance(app, entity);
    let character = crowd(app).character(instance).unwrap();
    let round = |number: f64| (number * 1000.0).round() / 1000.0;
    let clips = crowd(app).playing(instance).unwrap();
    clips
        .map(|it| (character.clip_name(it.clip()).unwrap(), round(it.time()), round(it.weight())))
        .collect()
}

#[track_caller]
pub fn assert_near(actual: Affine3A, expected: Affine3A) {
    assert!(actual.abs_diff_eq(expected, 1e-4), "{actual} is not {expected}");
}
