//! Knights wheel round a field, and one in ten has a lantern on his lance.
//!
//! ```sh
//! cargo run --release --example cavalry
//! cargo run --release --example cavalry -- --screenshot cavalry.png
//! ```

mod offscreen;

use std::f32::consts::TAU;
use std::path::{Path, PathBuf};

use bevy::asset::RecursiveDependencyLoadState;
use bevy::camera::ShadowLodOrigin;
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use bevy_cavalcade::cavalcade::{Limb, Reach, RootMotion};
use bevy_cavalcade::{CavalcadePlugin, CavalcadeSystems, CharacterAsset};
use bevy_cavalcade::{Figure, FigureCrowd, FigureInstance, FollowsRootMotion, MountedOn, Plays};
use clap::Parser;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../data");

/// A knight's limbs, and the points on the saddle that they hold.
const GRIPS: [(&str, [f32; 3]); 3] =
    [("Foot.L", [0.4, -0.6, 0.14]), ("Foot.R", [-0.4, -0.6, 0.14]), ("Hand.L", [0.06, 0.11, 0.22])];

#[derive(Parser, Resource, Clone)]
struct Options {
    /// How many knights there are.
    #[arg(long, default_value_t = 500)]
    count: usize,
    /// Draws one picture with no window.
    #[arg(long, num_args = 0..=1, default_missing_value = "cavalry.png", value_name = "PNG")]
    screenshot: Option<PathBuf>,
}

/// Marks a knight whose hands and feet are not yet pinned to the saddle.
#[derive(Component)]
struct NeedsPins;

fn main() -> Result<AppExit> {
    let options = Options::parse();
    let plugins = match options.screenshot {
        Some(_) => offscreen::plugins(),
        None => DefaultPlugins.build(),
    };
    let mut app = App::new();
    app.add_plugins(plugins.set(AssetPlugin { file_path: SAMPLES.into(), ..default() }))
        .add_plugins(CavalcadePlugin)
        .insert_resource(options.clone())
        .add_systems(Startup, (lay_out_field, muster))
        .add_systems(Update, wheel)
        .add_systems(PostUpdate, take_stirrups.in_set(CavalcadeSystems::Adjust));
    match options.screenshot {
        Some(path) => photograph(app, &path).map(|()| AppExit::Success),
        None => Ok(app.run()),
    }
}

fn muster(mut commands: Commands, assets: Res<AssetServer>, options: Res<Options>) {
    let horse = CharacterAsset::load_with(&assets, "horse.glb", |mut horse| {
        horse.extract_root_motion("Gallop", RootMotion::of("Hips"))?;
        horse.bake()
    });
    let rings = (0..).map(|ring| 20.0 + 2.5 * ring as f32);
    let places = rings.flat_map(|radius| {
        let horses = (TAU * radius / 7.0) as usize;
        (0..horses).map(move |place| (radius, radius + TAU * place as f32 / horses as f32))
    });
    for (number, (radius, angle)) in places.take(options.count).enumerate() {
        let position = Quat::from_rotation_y(angle) * Vec3::NEG_X * radius;
        let horse = commands.spawn((
            Figure(horse.clone()),
            Plays::clip("Gallop").looping().start_at(number as f64 * 0.137),
            FollowsRootMotion,
            Transform::from_translation(position),
        ));
        let knight = (Figure(assets.load("rider.glb")), Plays::clip("Sit").looping(), NeedsPins);
        let saddle = MountedOn::new(horse.id(), "Saddle");
        let knight = commands.spawn((knight, saddle)).id();
        let lance = (Figure(assets.load("lance.glb")), Plays::clip("Flutter").looping());
        let lance = commands.spawn((lance, MountedOn::new(knight, "Hand.R"))).id();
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
        // The sample horse faces +Z, and Bevy's forward is -Z.
        let behind = horse.translation.cross(Vec3::Y);
        horse.look_to(behind, Vec3::Y);
    }
}

/// Pinning a limb has no component, so this uses the crowd directly.
fn take_stirrups(
    mut commands: Commands,
    mut crowd: ResMut<FigureCrowd>,
    knights: Query<(Entity, &FigureInstance), With<NeedsPins>>,
) -> Result {
    for (entity, knight) in &knights {
        let Some((horse, saddle)) = crowd.host(knight.get())? else { continue };
        let body = crowd.character(knight.get())?.clone();
        for (tip, point) in GRIPS {
            let limb = Limb::ending_in(&body, body.bone(tip)?)?;
            crowd.reach(knight.get(), &limb, Reach::pinned(horse, saddle, point))?;
        }
        commands.entity(entity).remove::<NeedsPins>();
    }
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
