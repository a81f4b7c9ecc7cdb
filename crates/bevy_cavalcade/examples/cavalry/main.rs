//! Two teams of knights wheel round a field, and one in ten has a lantern on his lance. The knight
//! under the pointer lights up, and waves if he is clicked.
//!
//! ```sh
//! cargo run --release --example cavalry
//! cargo run --release --example cavalry -- --fixed-hz 10 --screenshot cavalry.png
//! ```

mod offscreen;

use std::f32::consts::TAU;
use std::fmt::Debug;
use std::path::{Path, PathBuf};

use bevy::asset::RecursiveDependencyLoadState;
use bevy::camera::{RenderTarget, ShadowLodOrigin};
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::picking::pointer::{Location, PointerId, PointerLocation};
use bevy::prelude::*;
use bevy::window::PrimaryWindow;
use bevy_cavalcade::cavalcade::BakeOptions;
use bevy_cavalcade::{CavalcadePlugin, CharacterAsset, Figure, FigureLayer, FollowsRootMotion};
use bevy_cavalcade::{Grip, Grips, Layers, MountedOn, Plays, Tint};
use clap::Parser;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../data");

/// A knight's limbs, and the points on the saddle that they hold.
const GRIPS: [(&str, [f32; 3]); 3] =
    [("Foot.L", [0.4, -0.6, 0.14]), ("Foot.R", [-0.4, -0.6, 0.14]), ("Hand.L", [0.06, 0.11, 0.22])];

const TEAMS: [LinearRgba; 2] = [LinearRgba::rgb(1.6, 0.25, 0.2), LinearRgba::rgb(0.25, 0.55, 2.0)];
const PICKED: LinearRgba = LinearRgba::rgb(5.0, 4.0, 0.5);

#[derive(Parser, Resource, Clone)]
struct Options {
    /// How many knights there are.
    #[arg(long, default_value_t = 500)]
    count: usize,
    /// Simulates this many ticks a second, and draws between them. By default each frame is a tick.
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    fixed_hz: Option<u16>,
    /// Draws one picture with no window.
    #[arg(long, num_args = 0..=1, default_missing_value = "cavalry.png", value_name = "PNG")]
    screenshot: Option<PathBuf>,
}

fn main() -> Result<AppExit> {
    let options = Options::parse();
    let plugins = match options.screenshot {
        Some(_) => offscreen::plugins(),
        None => DefaultPlugins.build(),
    };
    let mut app = App::new();
    app.add_plugins(plugins.set(AssetPlugin { file_path: SAMPLES.into(), ..default() }))
        .insert_resource(options.clone())
        .add_systems(Startup, (lay_out_field, muster));
    match options.fixed_hz {
        Some(rate) => app
            .add_plugins(CavalcadePlugin::fixed_step())
            .insert_resource(Time::<Fixed>::from_hz(rate.into()))
            .add_systems(FixedUpdate, wheel),
        None => app.add_plugins(CavalcadePlugin).add_systems(Update, wheel),
    };
    match options.screenshot {
        Some(path) => photograph(app, &path).map(|()| AppExit::Success),
        None => Ok(app.run()),
    }
}

fn muster(mut commands: Commands, assets: Res<AssetServer>, options: Res<Options>) {
    let horse = CharacterAsset::load_with(&assets, "horse.glb", |mut horse| {
        horse.make_loop("Gallop")?;
        horse.bake_with(&BakeOptions::new().with_lods())
    });
    let rings = (0..).map(|ring| 20.0 + 2.5 * ring as f32);
    let places = rings.flat_map(|radius| {
        let horses = (TAU * radius / 7.0) as usize;
        (0..horses).map(move |place| (radius, radius + TAU * place as f32 / horses as f32))
    });
    for (number, (radius, angle)) in places.take(options.count).enumerate() {
        let position = Quat::from_rotation_y(angle) * Vec3::NEG_X * radius;
        let gallop = (Plays::clip("Gallop").looping().random_phase(), FollowsRootMotion);
        let place = Transform::from_translation(position).looking_to(behind(position), Vec3::Y);
        let horse = commands.spawn((Figure(horse.clone()), gallop, place)).id();

        let team = TEAMS[(radius / 7.5) as usize % 2];
        let grips = GRIPS.map(|(tip, point)| Grip::on(tip, horse, "Saddle", point.into()));
        let arm = FigureLayer::overriding(Plays::nothing()).branch("UpperArm.R", 1.0);
        let knight = commands
            .spawn((
                Figure(assets.load("rider.glb")),
                Plays::clip("Sit").looping(),
                Tint::new(team),
            ))
            .insert((MountedOn::new(horse, "Saddle"), Grips(grips.into()), Layers(vec![arm])))
            .observe(tint_on::<Over>(PICKED))
            .observe(tint_on::<Out>(team))
            .observe(wave)
            .id();
        let lance = (Figure(assets.load("lance.glb")), Plays::clip("Flutter").looping());
        let lance = commands.spawn((lance, MountedOn::new(knight, "Hand.R"), Tint::new(team))).id();
        if number % 10 == 0 {
            let color = Color::srgb(1.0, 0.6, 0.25);
            let lantern = PointLight { color, intensity: 600_000.0, range: 8.0, ..default() };
            commands.spawn((lantern, MountedOn::new(lance, "Tip")));
        }
    }
}

/// Root motion carries each horse forward, so turning it is enough to keep it on its ring.
fn wheel(mut horses: Query<&mut Transform, With<FollowsRootMotion>>) {
    for mut horse in &mut horses {
        let behind = behind(horse.translation);
        horse.look_to(behind, Vec3::Y);
    }
}

/// The sample horse faces +Z, and Bevy's forward is -Z.
fn behind(position: Vec3) -> Vec3 {
    position.cross(Vec3::Y)
}

fn tint_on<E: Debug + Clone + Reflect>(color: LinearRgba) -> impl Fn(On<Pointer<E>>, Commands) {
    move |event, mut commands| {
        commands.entity(event.entity).insert(Tint::new(color));
    }
}

fn wave(click: On<Pointer<Click>>, mut knights: Query<&mut Layers>) -> Result {
    knights.get_mut(click.entity)?[0].play(Plays::clip("Wave").fade(0.2).fade_out(0.3));
    Ok(())
}

fn lay_out_field(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let base_color = Color::srgb(0.35, 0.45, 0.25);
    let grass =
        materials.add(StandardMaterial { base_color, perceptual_roughness: 1.0, ..default() });
    let field = meshes.add(Plane3d::new(Vec3::Y, Vec2::splat(2000.0)));
    commands.spawn((Mesh3d(field), MeshMaterial3d(grass)));
    commands.insert_resource(ClearColor(Color::srgb(0.6, 0.7, 0.85)));
    commands.spawn((
        DirectionalLight { illuminance: 6000.0, shadow_maps_enabled: true, ..default() },
        Transform::from_xyz(-1.0, 1.0, 1.5).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    commands.spawn((
        (Camera3d::default(), ShadowLodOrigin),
        // Bevy's default needs tables, which this crate's few features leave out.
        Tonemapping::AcesFitted,
        AmbientLight { brightness: 500.0, ..default() },
        Transform::from_xyz(-52.0, 6.0, 14.0).looking_at(Vec3::new(-30.0, 0.0, 0.0), Vec3::Y),
    ));
}

fn photograph(mut app: App, path: &Path) -> Result {
    app.finish();
    app.cleanup();
    offscreen::set_step(&mut app, 0.0);
    app.update();
    while !have_loaded(app.world_mut())? {
        app.update();
    }
    offscreen::set_step(&mut app, 1.0 / 30.0);
    let camera = app.world_mut().query_filtered::<Entity, With<Camera3d>>().single(app.world())?;
    let target = offscreen::retarget(&mut app, camera, [1280, 720]);
    // Bevy casts no pointer's ray unless something is the primary window.
    app.world_mut().spawn((PointerId::Touch(0), PrimaryWindow));
    app.add_systems(First, point_at_nearest);
    // With a fixed step, nothing appears before the first tick.
    while app.world().resource::<Time<Fixed>>().elapsed().is_zero() {
        app.update();
    }
    offscreen::settle(&mut app)?;
    Ok(offscreen::screenshot(&mut app, &target)?.save(path)?)
}

fn have_loaded(world: &mut World) -> Result<bool> {
    for figure in world.query::<&Figure>().iter(world) {
        match world.resource::<AssetServer>().recursive_dependency_load_state(&figure.0) {
            RecursiveDependencyLoadState::Loaded => {}
            RecursiveDependencyLoadState::Failed(cause) => return Err(cause.into()),
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// A picture has no mouse, so a finger is kept on the nearest knight in the middle of the view.
fn point_at_nearest(
    camera: Single<(&Camera, &GlobalTransform, &RenderTarget)>,
    knights: Query<&GlobalTransform, With<Grips>>,
    mut pointers: Query<&mut PointerLocation>,
) {
    let (camera, eye, target) = *camera;
    let chests = knights.iter().map(|knight| knight.transform_point(Vec3::Y * 0.3));
    let on_screen = chests.flat_map(|chest| camera.world_to_viewport_with_depth(eye, chest));
    let nearest =
        on_screen.filter(|it| (300.0..980.0).contains(&it.x)).min_by(|a, b| a.z.total_cmp(&b.z));
    let location = nearest.zip(target.normalize(None));
    for mut pointer in &mut pointers {
        pointer.location =
            location.clone().map(|(it, target)| Location { target, position: it.xy() });
    }
}
