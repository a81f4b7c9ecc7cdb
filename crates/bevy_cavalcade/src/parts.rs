//! A figure's children, which are its meshes, and what they take from it.

use std::sync::Arc;

use bevy::camera::visibility::{NoFrustumCulling, RenderLayers};
use bevy::ecs::schedule::ScheduleConfigs;
use bevy::ecs::system::ScheduleSystem;
use bevy::light::{NotShadowCaster, NotShadowReceiver, TransmittedShadowReceiver};
use bevy::mesh::MeshTag;
use bevy::prelude::*;
use bevy::render::storage::ShaderBuffer;
use cavalcade::Instance;

use crate::failures::{Failures, Logged};
use crate::members::asset_of;
use crate::{FigureInstance, Label};

/// A part's `MeshTag` is its instance's index, with this bit if the figure's tint leaves it out.
const UNTINTED: u32 = 1 << 31;

/// One mesh of a [`Figure`](crate::Figure). It is on a child entity of the figure, together with the
/// mesh's `Name` and a `Visibility`. If you despawn a part, the plugin does not respawn it.
///
/// A figure's `RenderLayers`, `NotShadowCaster`, `NotShadowReceiver` and `TransmittedShadowReceiver`
/// are copied to its parts.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::FigurePart;
/// #[derive(Component)]
/// struct Livery(Handle<StandardMaterial>);
///
/// fn dress(
///     mut parts: Query<(&mut FigurePart, &Name, &ChildOf), Added<FigurePart>>,
///     liveries: Query<&Livery>,
/// ) {
///     for (mut part, name, figure) in &mut parts {
///         if let ("Cloak", Ok(livery)) = (name.as_str(), liveries.get(figure.parent())) {
///             part.material = livery.0.clone();
///         }
///     }
/// }
/// # App::new().add_systems(Update, dress);
/// ```
#[derive(Component, Debug)]
pub struct FigurePart {
    /// The material that the mesh is drawn with. You can replace the handle or edit the material at
    /// any time.
    pub material: Handle<StandardMaterial>,
    pub(crate) morphs: Option<Handle<ShaderBuffer>>,
    /// How many kinds of [`FigureExtension`](crate::FigureExtension) it has.
    pub(crate) extensions: u32,
}

/// All that culling reads of a part.
#[derive(Component)]
pub(crate) struct PartLods {
    pub instance: Instance,
    /// A LOD past the last has no triangles.
    pub meshes: Arc<[Handle<Mesh>]>,
    pub shown: usize,
}

/// Marks a part. Unlike a [`FigurePart`] it is cloned and saved with its entity, so that the copy can
/// be found.
#[derive(Component, Reflect, Clone)]
#[reflect(Component)]
struct Spawned;

/// Multiplies the base colour of a figure's meshes, as for a team. Figures with different tints are
/// still drawn together, and a tint can change in every frame.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{Figure, Tint};
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     let red_shirt = Tint::new(Color::srgb(0.9, 0.2, 0.2)).on(["Shirt"]);
///     commands.spawn((Figure(assets.load("pedestrian.glb")), red_shirt));
/// }
/// # App::new().add_systems(Startup, spawn);
/// ```
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Component, Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Tint {
    /// It may be brighter than white. Its alpha shows only on a material that blends.
    pub color: LinearRgba,
    meshes: Vec<Label>,
}

impl Tint {
    /// Tints all the figure's meshes.
    pub fn new(color: impl Into<LinearRgba>) -> Self {
        Self { color: color.into(), meshes: Vec::new() }
    }

    /// Tints only the meshes that have these names. An unknown name is logged.
    pub fn on(self, meshes: impl IntoIterator<Item = impl Into<Label>>) -> Self {
        Self { meshes: meshes.into_iter().map(Into::into).collect(), ..self }
    }
}

pub(crate) fn register(app: &mut App) {
    app.register_type::<(Tint, Spawned)>()
        .add_observer(disinherit::<RenderLayers>)
        .add_observer(disinherit::<NotShadowCaster>)
        .add_observer(disinherit::<NotShadowReceiver>)
        .add_observer(disinherit::<TransmittedShadowReceiver>);
}

pub(crate) fn update() -> ScheduleConfigs<ScheduleSystem> {
    (
        inherit::<RenderLayers>,
        inherit::<NotShadowCaster>,
        inherit::<NotShadowReceiver>,
        inherit::<TransmittedShadowReceiver>,
        choose_tinted,
        keep_from_bevys_culling,
    )
        .into_configs()
}

pub(crate) fn despawn(world: &mut World, figure: Entity) {
    let children = world.get::<Children>(figure).into_iter().flatten().copied();
    for part in Vec::from_iter(children.filter(|&child| world.get::<Spawned>(child).is_some())) {
        world.despawn(part);
    }
}

pub(crate) fn respawn(world: &mut World, figure: Entity, instance: Instance) {
    despawn(world, figure);
    // A scene lists the parts that its figure had, even if it does not hold them.
    let children = world.get::<Children>(figure).into_iter().flatten().copied();
    let gone = Vec::from_iter(children.filter(|&child| world.get::<ChildOf>(child).is_none()));
    if let Some(mut children) = world.get_mut::<Children>(figure).filter(|_| !gone.is_empty()) {
        children.collection_mut_risky().retain(|child| !gone.contains(child));
    }
    for part in asset_of(world, figure).map(|it| it.parts().to_vec()).unwrap_or_default() {
        let mut child = world.spawn((
            FigurePart { material: part.material, morphs: part.morphs, extensions: 0 },
            part.name,
            Mesh3d(part.lods[0].clone()),
            PartLods { instance, meshes: part.lods, shown: 0 },
            MeshTag(instance.index() as u32),
            (Visibility::default(), NoFrustumCulling, Spawned),
            ChildOf(figure),
        ));
        // The shader places it. If it moved with its figure, Bevy would upload it again in every frame.
        child.remove::<(Transform, TransformTreeChanged, InheritedVisibility)>();
    }
}

/// Bevy's culling visits whatever has an `InheritedVisibility`, which inserting a `Visibility` adds.
fn keep_from_bevys_culling(
    mut commands: Commands,
    parts: Query<Entity, (With<FigurePart>, With<InheritedVisibility>)>,
) {
    for part in &parts {
        commands.entity(part).remove::<InheritedVisibility>();
    }
}

/// A figure's `FigureInstance` is inserted again whenever it gets new parts.
type ChangedOrRespawned<C> = (With<FigureInstance>, Or<(Changed<C>, Changed<FigureInstance>)>);

pub(crate) fn inherit<C: Component + Clone>(
    mut commands: Commands,
    figures: Query<(&C, &Children), ChangedOrRespawned<C>>,
    parts: Query<Entity, With<FigurePart>>,
) {
    for (component, children) in &figures {
        for part in parts.iter_many(children) {
            commands.entity(part).insert(component.clone());
        }
    }
}

pub(crate) fn disinherit<C: Component>(
    removed: On<Remove, C>,
    mut commands: Commands,
    figures: Query<&Children, With<FigureInstance>>,
    parts: Query<Entity, With<FigurePart>>,
) {
    for part in parts.iter_many(figures.get(removed.entity).into_iter().flatten()) {
        commands.entity(part).try_remove::<C>();
    }
}

fn choose_tinted(
    figures: Query<(Entity, &Tint, &Children), ChangedOrRespawned<Tint>>,
    mut parts: Query<(&Name, &mut MeshTag), With<FigurePart>>,
    mut logged: Local<Logged>,
) {
    let mut failures = Failures::to("be tinted").unless_in(&mut logged);
    for (figure, Tint { meshes, .. }, children) in &figures {
        let names = || parts.iter_many(children).map(|(name, _)| name.as_str());
        if let Some(unknown) = meshes.iter().find(|&mesh| names().all(|name| name != mesh)) {
            let known = Vec::from_iter(names());
            failures.note(figure, Err(format!("it has no mesh {unknown:?}, only {known:?}")));
        }
        let mut parts = parts.iter_many_mut(children);
        while let Some((name, mut tag)) = parts.fetch_next() {
            let is_tinted = meshes.is_empty() || meshes.iter().any(|mesh| mesh == name.as_str());
            let bit = if is_tinted { 0 } else { UNTINTED };
            tag.set_if_neq(MeshTag(tag.0 & !UNTINTED | bit));
        }
    }
}
