//! Cavalcade against Bevy's own animation, from clocks to matrices that are ready for upload.
//!
//! Two apps with no renderer take turns, each with the same crowd, and must reach the same matrices.

mod scenes;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bevy::animation::AnimationPlugin;
use bevy::gltf::GltfPlugin;
use bevy::mesh::MeshPlugin;
use bevy::mesh::skinning::{SkinnedMesh, SkinnedMeshInverseBindposes};
use bevy::prelude::*;
use bevy::tasks::{ComputeTaskPool, TaskPool};
use bevy::time::TimeUpdateStrategy;
use bevy::world_serialization::WorldSerializationPlugin;
use bevy_cavalcade::{CavalcadePlugin, Figure, FigureInstance, FigurePalettes, FigurePart, Plays};
use cpu_time::ProcessTime;

const FRAMES_A_TURN: u32 = 10;

/// The file that everyone is, and the clip that they loop.
struct Cast {
    file: PathBuf,
    clip: &'static str,
}

impl Cast {
    fn find() -> Self {
        match std::env::var_os("CAVALCADE_CORPUS").filter(|folder| !folder.is_empty()) {
            Some(corpus) => Self { file: Path::new(&corpus).join("gltf/Fox.glb"), clip: "Run" },
            None => {
                let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../data/horse.glb");
                Self { file, clip: "Gallop" }
            }
        }
    }

    fn name(&self) -> String {
        self.file.file_name().unwrap().to_string_lossy().into()
    }
}

/// One's place in the crowd.
#[derive(Component, Clone, Copy)]
struct Number(usize);

impl Number {
    fn start(self) -> f32 {
        (self.0 as f32 * 0.137) % 0.5
    }

    fn bundle(self) -> impl Bundle {
        (self, Transform::from_xyz((self.0 % 100) as f32, 0.0, (self.0 / 100) as f32))
    }
}

/// What Bevy's renderer would upload.
#[derive(Resource, Default)]
struct JointMatrices(Vec<Mat4>);

fn bare_app(cast: &Cast) -> App {
    let file_path = cast.file.parent().unwrap().to_string_lossy().into();
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, AssetPlugin { file_path, ..default() }))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
    app
}

fn update_until(app: &mut App, mut is_done: impl FnMut(&mut World) -> bool) {
    let start = Instant::now();
    while !is_done(app.world_mut()) {
        assert!(start.elapsed() < Duration::from_secs(600), "the crowd never appeared");
        app.update();
    }
}

fn count<C: Component>(world: &mut World) -> usize {
    world.query::<&C>().iter(world).count()
}

fn with_cavalcade(cast: &Cast, size: usize) -> App {
    let mut app = bare_app(cast);
    app.add_plugins(CavalcadePlugin).finish();
    let character = app.world().load_asset(cast.name());
    for number in (0..size).map(Number) {
        let plays = Plays::clip(cast.clip).looping().start_at(number.start().into());
        app.world_mut().spawn((Figure(character.clone()), plays, number.bundle()));
    }
    update_until(&mut app, |world| count::<FigureInstance>(world) == size);
    let world = app.world_mut();
    for mut it in world.query_filtered::<&mut ViewVisibility, With<FigurePart>>().iter_mut(world) {
        *it = ViewVisibility::VISIBLE;
    }
    app
}

fn with_bevy(cast: &Cast, size: usize) -> App {
    let mut app = bare_app(cast);
    app.add_plugins((WorldSerializationPlugin, ImagePlugin::default(), MeshPlugin))
        .add_plugins((GltfPlugin::default(), AnimationPlugin, scenes::plugin))
        .init_resource::<JointMatrices>()
        .add_systems(PostUpdate, gather_joints.after(TransformSystems::Propagate))
        .finish();
    let handle: Handle<Gltf> = app.world().load_asset(cast.name());
    update_until(&mut app, |world| world.resource::<Assets<Gltf>>().contains(&handle));
    let file = app.world().resource::<Assets<Gltf>>().get(&handle).unwrap();
    let scene = file.scenes[0].clone();
    let (graph, clip) = AnimationGraph::from_clip(file.named_animations[cast.clip].clone());
    let graph = app.world_mut().add_asset(graph);
    for number in (0..size).map(Number) {
        app.world_mut().spawn((WorldAssetRoot(scene.clone()), number.bundle()));
    }
    update_until(&mut app, |world| count::<AnimationPlayer>(world) == size);

    let world = app.world_mut();
    let players: Vec<_> =
        world.query_filtered::<Entity, With<AnimationPlayer>>().iter(world).collect();
    for entity in players {
        let start = number_above(world, entity).start();
        let mut entity = world.entity_mut(entity);
        entity.insert(AnimationGraphHandle(graph.clone()));
        entity.get_mut::<AnimationPlayer>().unwrap().play(clip).repeat().seek_to(start);
    }
    app
}

fn number_above(world: &World, entity: Entity) -> Number {
    let mut lineage = std::iter::successors(Some(entity), |&it| Some(world.get::<ChildOf>(it)?.0));
    *lineage.find_map(|it| world.get(it)).unwrap()
}

/// The products that Bevy's renderer takes as it extracts a frame, without its bookkeeping.
fn gather_joints(
    skins: Query<&SkinnedMesh>,
    joints: Query<&GlobalTransform>,
    inverse_binds: Res<Assets<SkinnedMeshInverseBindposes>>,
    mut matrices: ResMut<JointMatrices>,
) {
    matrices.0.clear();
    for skin in &skins {
        let inverse_binds = inverse_binds.get(&skin.inverse_bindposes).unwrap();
        let pairs = joints.iter_many(&skin.joints).zip(inverse_binds.iter());
        matrices.0.extend(pairs.map(|(joint, inverse_bind)| joint.affine() * *inverse_bind));
    }
}

/// The seconds of a frame: on all CPUs together, and on the clock.
fn turn(app: &mut App, moves: bool) -> [f64; 2] {
    let world = app.world_mut();
    let mut places = world.query_filtered::<&mut Transform, With<Number>>();
    let mut total = [Duration::ZERO; 2];
    for _ in 0..FRAMES_A_TURN {
        world.run_schedule(First);
        for mut place in places.iter_mut(world).filter(|_| moves) {
            place.translation.z += 0.01;
        }
        let (cpu, clock) = (ProcessTime::now(), Instant::now());
        world.run_schedule(PostUpdate);
        total = [total[0] + cpu.elapsed(), total[1] + clock.elapsed()];
        world.clear_trackers();
    }
    total.map(|time| (time / FRAMES_A_TURN).as_secs_f64())
}

fn check_that_they_agree(ours: &mut World, theirs: &mut World) {
    let mut figures: Vec<_> = ours.query::<(&Number, &FigureInstance)>().iter(ours).collect();
    figures.sort_by_key(|(number, _)| number.0);
    let mut skins = theirs.query::<(Entity, &SkinnedMesh)>();
    let mut matrices = theirs.resource::<JointMatrices>().0.iter();
    for (entity, skin) in skins.iter(theirs) {
        let (_, figure) = figures[number_above(theirs, entity).0];
        let palette = ours.resource::<FigurePalettes>().of(figure.get()).unwrap();
        assert_eq!(palette.len(), skin.joints.len());
        for (ours, theirs) in palette.zip(matrices.by_ref()) {
            // Bevy's clocks are `f32`, and drift.
            let axes_agree = Mat3::from(ours.matrix3).abs_diff_eq(Mat3::from_mat4(*theirs), 0.01);
            let places_agree = ours.translation.abs_diff_eq(theirs.w_axis.xyz().into(), 0.5);
            assert!(axes_agree && places_agree, "{ours} is not {theirs}");
        }
    }
    assert!(!figures.is_empty() && matrices.next().is_none());
}

fn quartiles(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| values[(values.len() - 1) * quarter / 4])
}

fn main() {
    // `cargo test` passes no flag, and only checks that this runs.
    let is_timed = std::env::args().any(|argument| argument == "--bench");
    let (sizes, turns) = if is_timed { (&[1000, 10_000][..], 21) } else { (&[20][..], 2) };
    // Bevy keeps some cores for loading, and so on two cores computes on one.
    if std::env::args().any(|argument| argument == "--all-cores") {
        ComputeTaskPool::get_or_init(TaskPool::new);
    }
    let cast = Cast::find();
    println!("{}, in ms a frame and times as fast: medians, with quartiles", cast.name());
    for &size in sizes {
        let mut apps = [with_bevy(&cast, size), with_cavalcade(&cast, size)];
        for app in &mut apps {
            app.update();
            app.update();
            app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 60));
        }
        for (moves, what) in [(false, "on the spot"), (true, "moved each frame")] {
            let times: Vec<_> =
                (0..turns).map(|_| apps.each_mut().map(|it| turn(it, moves))).collect();
            for (kind, name) in ["CPU", "clock"].into_iter().enumerate() {
                let [bevy, ours] =
                    [0, 1].map(|app| quartiles(times.iter().map(|it| it[app][kind]))[1]);
                let [low, median, high] =
                    quartiles(times.iter().map(|it| it[0][kind] / it[1][kind]));
                println!(
                    "{size:6} {what:16} {name:5}  Bevy {:7.3}  Cavalcade {:6.3}  {median:.1} ({low:.1} to {high:.1})",
                    bevy * 1e3,
                    ours * 1e3,
                );
            }
        }
        let [theirs, ours] = &mut apps;
        check_that_they_agree(ours.world_mut(), theirs.world_mut());
    }
}
