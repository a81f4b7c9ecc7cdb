//! Creating and removing an entity's instance and mesh children.

use bevy::camera::primitives::Aabb;
use bevy::camera::visibility::NoAutoAabb;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::mesh::MeshTag;
use bevy::prelude::*;
use cavalcade::Instance;

use crate::bounds::Bounds;
use crate::placing::LastSynced;
use crate::{CharacterAsset, FigureCrowd};

/// An animated character in the crowd, placed by the entity's `Transform`.
///
/// Once the asset has loaded, the entity gets a [`FigureInstance`], and a child with a
/// [`FigurePart`] for each mesh. If the asset is reloaded, this component is replaced, or the
/// entity is enabled after being `Disabled`, the instance and the parts are created again from the
/// entity's components. Anything that was set directly on the [`FigureCrowd`] is then lost.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{Figure, Plays};
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn((
///         Figure(assets.load("horse.glb")),
///         Plays::clip("Idle").looping(),
///         Transform::from_xyz(2.0, 0.0, 0.0),
///     ));
/// }
/// # App::new().add_systems(Startup, spawn);
/// ```
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = drop_instance, on_remove = drop_instance)]
#[require(Transform, Visibility)]
pub struct Figure(pub Handle<CharacterAsset>);

/// A [`Figure`]'s instance in the [`FigureCrowd`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{FigureCrowd, FigureInstance};
/// fn find_heads(crowd: Res<FigureCrowd>, figures: Query<&FigureInstance>) -> Result {
///     for figure in &figures {
///         let head = crowd.character(figure.get())?.bone("Head")?;
///         info!("{:?}", crowd.bone(figure.get(), head)?.translation());
///     }
///     Ok(())
/// }
/// # App::new().add_systems(Update, find_heads);
/// ```
#[derive(Component, Debug)]
#[component(immutable)]
pub struct FigureInstance(Instance);

/// The instance of a figure, or the one that stands in for an ordinary entity while it is mounted.
#[derive(Component)]
#[component(immutable, on_discard = leave_crowd)]
#[require(LastSynced)]
pub(crate) struct Member(pub Instance);

/// Marks a part. Unlike a [`FigurePart`] it is cloned with its entity, so that the clone can be found.
#[derive(Component, Clone)]
pub(crate) struct Spawned;

/// One mesh of a [`Figure`]. It is on a child entity of the figure, together with the mesh's
/// `Name`. If you despawn a part, the plugin does not respawn it.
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
    pub(crate) instance: Instance,
}

impl FigureInstance {
    /// The handle to pass to [`FigureCrowd`]'s methods.
    pub fn get(&self) -> Instance {
        self.0
    }
}

impl Member {
    pub fn get(&self) -> Instance {
        self.0
    }
}

fn drop_instance(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if world.entity(entity).contains::<Member>() {
        world.commands().entity(entity).try_remove::<Member>();
    }
}

fn leave_crowd(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let instance = world.get::<Member>(entity).map(Member::get);
    if let Some((instance, mut crowd)) = instance.zip(world.get_resource_mut::<FigureCrowd>()) {
        crowd.leave(instance);
    }
    let (entities, mut commands) = world.entities_and_commands();
    let children = entities.get(entity).ok().and_then(|figure| figure.get::<Children>());
    for &child in children.into_iter().flatten() {
        if entities.get(child).is_ok_and(|child| child.contains::<Spawned>()) {
            commands.entity(child).try_despawn();
        }
    }
    commands.entity(entity).try_remove::<(FigureInstance, LastSynced, Bounds)>();
}

/// No system sees changes to a disabled entity, so its instance is removed, and is created again
/// when the entity is enabled.
pub(crate) fn forget_disabled(disabled: On<Add, Disabled>, mut commands: Commands) {
    commands.entity(disabled.entity).try_remove::<Member>();
}

pub(crate) fn forget_reloaded(
    mut commands: Commands,
    mut changes: MessageReader<AssetEvent<CharacterAsset>>,
    figures: Query<(Entity, &Figure), With<Member>>,
) {
    for change in changes.read() {
        let &AssetEvent::Modified { id } = change else { continue };
        for (entity, _) in figures.iter().filter(|(_, figure)| figure.0.id() == id) {
            commands.entity(entity).remove::<Member>();
        }
    }
}

pub(crate) fn spawn(
    mut commands: Commands,
    mut crowd: ResMut<FigureCrowd>,
    characters: Res<Assets<CharacterAsset>>,
    waiting: Query<(Entity, &Figure, Option<&Children>), Without<Member>>,
    cloned_parts: Query<Entity, With<Spawned>>,
) {
    for (entity, figure, children) in &waiting {
        for stray in cloned_parts.iter_many(children.into_iter().flatten()) {
            commands.entity(stray).despawn();
        }
        let Some(asset) = characters.get(&figure.0) else { continue };
        let instance = crowd.enter(entity, asset.character());
        commands.entity(entity).insert((
            Member(instance),
            FigureInstance(instance),
            Bounds::default(),
        ));
        for part in asset.parts() {
            commands.spawn((
                FigurePart { material: part.material.clone(), instance },
                part.name.clone(),
                Mesh3d(part.mesh.clone()),
                // The shader finds the instance's palette by this.
                MeshTag(instance.index() as u32),
                (Visibility::default(), Aabb::default(), NoAutoAabb, Spawned),
                ChildOf(entity),
            ));
        }
    }
}
