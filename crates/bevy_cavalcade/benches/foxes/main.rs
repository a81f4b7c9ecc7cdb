//! Cavalcade against Bevy's own animation, from clocks to culled matrices that are ready for upload.
//!
//! Two apps with no renderer take turns, each with the same crowd and camera, and must reach the same
//! matrices.

mod scenes;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bevy::animation::AnimationPlugin;
use bevy::camera::visibility::VisibilitySystems;
use bevy::camera::{CameraPlugin, CameraProjection};
use bevy::gltf::GltfPlugin;
use bevy::mesh::MeshPlugin;
use bevy::mesh::skinning::{SkinnedMesh, SkinnedMeshInverseBindposes};
use bevy::prelude::*;
use bevy::tasks::{ComputeTaskPool, TaskPool};
use bevy::time::TimeUpdateStrategy;
use bevy::world_serialization::WorldSerializationPlugin;
use bevy_cavalcade::{CavalcadePlugin, FarFigures, Figure, FigureInstance, FigurePalettes, Plays};
use cpu_time::ProcessTime;

const FRAMES_A_TURN: u32 = 10;
const SPACING: f32 = 2.0;

/// The file that everyone is, and the clip that they loop.
struct Cast {
    file: PathBuf,
    clip: &'static str,
    /// What makes it about 1.5 m long.
    scale: f32,
}

impl Cast {
    fn find() -> Self {
        match std::env::var_os("CAVALCADE_CORPUS").filter(|folder| !folder.is_empty()) {
            Some(corpus) => {
                Self { file: Path::new(&corpus).join("gltf/Fox.glb"), clip: "Run", scale: 0.01 }
            }
            None => {
                let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../data/horse.glb");
                Self { file, clip: "Gallop", scale: 0.5 }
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

    fn bundle(self, cast: &Cast, size: usize) -> impl Bundle {
        let side = size.isqrt();
        let [x, z] =
            [self.0 % side, self.0 / side].map(|it| SPACING * (it as f32 - side as f32 / 2.0));
        (self, Transform::from_xyz(x, 0.0, z).with_scale(Vec3::splat(cast.scale)))
    }
}

/// The crowd is a square about the origin. One camera is 10 m above its edge, and one sees it all.
fn cameras(size: usize) -> [(&'static str, Transform); 2] {
    let width = SPACING * size.isqrt() as f32;
    let edge =
        Transform::from_xyz(0.0, 10.0, -width / 2.0).looking_to(Vec3::new(0.0, -0.3, 1.0), Vec3::Y);
    let afar = Transform::from_xyz(0.0, 0.7 * width, -1.2 * width).looking_at(Vec3::ZERO, Vec3::Y);
    [("from the edge", edge), ("from afar", afar)]
}

/// What Bevy's renderer would upload.
#[derive(Resource, Default)]
struct JointMatrices(Vec<Mat4>);

fn bare_app(cast: &Cast) -> App {
    let file_path = cast.file.parent().unwrap().to_string_lossy().into();
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, AssetPlugin { file_path, ..default() }))
        .add_plugins((MeshPlugin, CameraPlugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
    let lens = PerspectiveProjection { aspect_ratio: 16.0 / 9.0, ..default() };
    let mut camera = Camera::default();
    camera.computed.clip_from_view = lens.get_clip_from_view();
    app.world_mut().spawn((Camera3d::default(), camera, Projection::from(lens)));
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

/// What Bevy spends on moving entities that have nothing to draw.
fn with_neither(cast: &Cast, size: usize) -> App {
    let mut app = bare_app(cast);
    app.finish();
    for number in (0..size).map(Number) {
        app.world_mut().spawn((Visibility::default(), number.bundle(cast, size)));
    }
    app
}

fn with_cavalcade(cast: &Cast, size: usize) -> App {
    let mut app = bare_app(cast);
    app.add_plugins(CavalcadePlugin).finish();
    let character = app.world().load_asset(cast.name());
    for number in (0..size).map(Number) {
        let plays = Plays::clip(cast.clip).looping().start_at(number.start().into());
        app.world_mut().spawn((Figure(character.clone()), plays, number.bundle(cast, size)));
    }
    update_until(&mut app, |world| count::<FigureInstance>(world) == size);
    app
}

fn with_bevy(cast: &Cast, size: usize) -> App {
    let mut app = bare_app(cast);
    app.add_plugins((WorldSerializationPlugin, ImagePlugin::default()))
        .add_plugins((GltfPlugin::default(), AnimationPlugin, scenes::plugin))
        .init_resource::<JointMatrices>()
        .add_systems(PostUpdate, gather_joints.after(VisibilitySystems::CheckVisibility))
        .finish();
    let handle: Handle<Gltf> = app.world().load_asset(cast.name());
    update_until(&mut app, |world| world.resource::<Assets<Gltf>>().contains(&handle));
    let file = app.world().resource::<Assets<Gltf>>().get(&handle).unwrap();
    let scene = file.scenes[0].clone();
    let (graph, clip) = AnimationGraph::from_clip(file.named_animations[cast.clip].clone());
    let graph = app.world_mut().add_asset(graph);
    for number in (0..size).map(Number) {
        app.world_mut().spawn((WorldAssetRoot(scene.clone()), number.bundle(cast, size)));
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
    skins: Query<(&SkinnedMesh, &ViewVisibility)>,
    joints: Query<&GlobalTransform>,
    inverse_binds: Res<Assets<SkinnedMeshInverseBindposes>>,
    mut matrices: ResMut<JointMatrices>,
) {
    matrices.0.clear();
    for (skin, _) in skins.iter().filter(|(_, visibility)| visibility.get()) {
        let inverse_binds = inverse_binds.get(&skin.inverse_bindposes).unwrap();
        let pairs = joints.iter_many(&skin.joints).zip(inverse_binds.iter());
        matrices.0.extend(pairs.map(|(joint, inverse_bind)| joint.affine() * *inverse_bind));
    }
}

/// The seconds of a frame: on all CPUs together, and on the clock.
fn turn(app: &mut App) -> [f64; 2] {
    let world = app.world_mut();
    let mut places = world.query_filtered::<&mut Transform, With<Number>>();
    let mut total = [Duration::ZERO; 2];
    for _ in 0..FRAMES_A_TURN {
        world.run_schedule(First);
        for mut place in places.iter_mut(world) {
            place.translation.z += 0.001;
        }
        let (cpu, clock) = (ProcessTime::now(), Instant::now());
        world.run_schedule(PostUpdate);
        total = [total[0] + cpu.elapsed(), total[1] + clock.elapsed()];
        world.clear_trackers();
    }
    total.map(|time| (time / FRAMES_A_TURN).as_secs_f64())
}

/// Whatever Bevy draws must be posed. Returns how many those are.
fn check_that_they_agree(ours: &mut World, theirs: &mut World) -> usize {
    let mut exact = FarFigures::default();
    exact.size = 0.0;
    exact.detail = 1000.0;
    ours.insert_resource(exact);
    for world in [&mut *ours, &mut *theirs] {
        world.run_schedule(First);
        world.run_schedule(PostUpdate);
    }
    ours.insert_resource(FarFigures::default());

    let mut figures: Vec<_> = ours.query::<(&Number, &FigureInstance)>().iter(ours).collect();
    figures.sort_by_key(|(number, _)| number.0);
    let mut skins = theirs.query::<(Entity, &SkinnedMesh, &ViewVisibility)>();
    let skins = Vec::from_iter(skins.iter(theirs).filter(|(.., visibility)| visibility.get()));
    let mut matrices = theirs.resource::<JointMatrices>().0.iter();
    for &(entity, skin, _) in &skins {
        let (_, figure) = figures[number_above(theirs, entity).0];
        let palette = ours.resource::<FigurePalettes>().of(figure.get()).unwrap();
        assert_eq!(palette.len(), skin.joints.len());
        for (ours, theirs) in palette.zip(matrices.by_ref()) {
            // Bevy's clocks are `f32`, and drift.
            let scale = theirs.x_axis.length();
            let axes_agree =
                Mat3::from(ours.matrix3).abs_diff_eq(Mat3::from_mat4(*theirs), 0.01 * scale);
            let places_agree =
                ours.translation.abs_diff_eq(theirs.w_axis.xyz().into(), 0.5 * scale);
            assert!(axes_agree && places_agree, "{ours} is not {theirs}");
        }
    }
    assert!(!skins.is_empty() && matrices.next().is_none());
    skins.len()
}

fn quartiles(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| values[(values.len() - 1) * quarter / 4])
}

fn main() {
    // `cargo test` passes no flag, and only checks that this runs.
    let is_timed = std::env::args().any(|argument| argument == "--bench");
    let (sizes, turns) = if is_timed { (&[1000, 10_000][..], 21) } else { (&[100][..], 2) };
    // Bevy keeps some cores for loading, and so on two cores computes on one.
    if std::env::args().any(|argument| argument == "--all-cores") {
        ComputeTaskPool::get_or_init(TaskPool::new);
    }
    let cast = Cast::find();
    println!("{}, in ms a frame and times as fast: medians, with quartiles", cast.name());
    for &size in sizes {
        let mut apps = [with_bevy, with_cavalcade, with_neither].map(|make| make(&cast, size));
        for app in &mut apps {
            app.update();
            app.update();
            app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 60));
        }
        for (what, eye) in cameras(size) {
            for world in apps.iter_mut().map(App::world_mut) {
                *world
                    .query_filtered::<&mut Transform, With<Camera>>()
                    .single_mut(world)
                    .unwrap() = eye;
            }
            let times: Vec<_> = (0..turns).map(|_| apps.each_mut().map(turn)).collect();
            let [theirs, ours, _] = &mut apps;
            let seen = check_that_they_agree(ours.world_mut(), theirs.world_mut());
            for (kind, name) in ["CPU", "clock"].into_iter().enumerate() {
                let [bevy, ours, neither] =
                    [0, 1, 2].map(|app| quartiles(times.iter().map(|it| it[app][kind]))[1]);
                let [low, median, high] =
                    quartiles(times.iter().map(|it| it[0][kind] / it[1][kind]));
                println!(
                    "{size:6} {what:13} {seen:6} in view  {name:5}  Bevy {:7.3}  Cavalcade {:6.3}  neither {:5.3}  {median:.1} ({low:.1} to {high:.1})",
                    bevy * 1e3,
                    ours * 1e3,
                    neither * 1e3,
                );
            }
        }
    }
}
