//! Entities that ride the bones of figures.

use std::borrow::Cow;
use std::sync::LazyLock;

use bevy::prelude::*;
use cavalcade::{Armature, Bone, Character, Crowd, Instance, Mount};

use crate::failures::Failures;
use crate::figure::Member;
use crate::{Figure, FigureCrowd};

/// The one-bone character that represents an entity with no `Figure` in the crowd, so that the
/// entity is attached by the same rules as a figure.
static ANCHOR: LazyLock<Character> = LazyLock::new(|| {
    let armature = Armature::new("an entity that is no Figure", [Bone::new("Anchor")]);
    armature.and_then(|it| it.bake()).expect("one bone at rest always bakes")
});

/// Attaches an entity to a socket, which is a named bone of a [`Figure`]. This is the component
/// form of [`Mount`].
///
/// The attached entity, the rider, may be a figure or anything else with a `Transform`, such as a
/// light. The plugin overwrites the rider's `Transform` to follow the bone, so use
/// [`offset`](Self::offset) to move, rotate or scale the rider. If this component is removed or the
/// mount is despawned, the rider stays where it is. To hide and despawn the rider together with its
/// mount, also make it the mount's child.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{Figure, MountedOn};
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     let horse = commands.spawn(Figure(assets.load("horse.glb"))).id();
///     let rider = (Figure(assets.load("rider.glb")), MountedOn::new(horse, "Saddle"));
///     let rider = commands.spawn(rider).id();
///     let aloft = Transform::from_xyz(0.0, 0.4, 0.0);
///     commands.spawn((PointLight::default(), MountedOn::new(rider, "Hand.R").offset(aloft)));
/// }
/// # App::new().add_systems(Startup, spawn);
/// ```
#[derive(Component, Clone, Debug, PartialEq)]
#[relationship(relationship_target = Riders)]
#[require(Transform)]
#[must_use]
pub struct MountedOn {
    #[relationship]
    #[entities]
    host: Entity,
    bone: Cow<'static, str>,
    offset: Transform,
    drops_scale: bool,
    fit: Option<Fit>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fit {
    Upright,
    InPlace,
}

/// The entities that are [`MountedOn`] this one.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{MountedOn, Riders};
/// let mut world = World::new();
/// let horse = world.spawn_empty().id();
/// let knight = world.spawn(MountedOn::new(horse, "Saddle")).id();
/// assert!(world.get::<Riders>(horse).unwrap().iter().eq([knight]));
/// ```
#[derive(Component, Debug)]
#[relationship_target(relationship = MountedOn)]
pub struct Riders(Vec<Entity>);

impl MountedOn {
    /// Attaches the entity to the named bone of `host`, with no offset. If `host` has no such bone,
    /// an error is logged.
    pub fn new(host: Entity, bone: impl Into<Cow<'static, str>>) -> Self {
        Self { host, bone: bone.into(), offset: Transform::IDENTITY, drops_scale: false, fit: None }
    }

    /// Sets the rider's transform relative to the socket, in the mount's units. The default is the
    /// identity. See [`Mount::offset`].
    pub fn offset(self, offset: Transform) -> Self {
        Self { offset, ..self }
    }

    /// With `false`, the rider inherits the socket's position and rotation, but not its scale. The
    /// default is `true`. See [`Mount::inherit_scale`].
    pub fn inherit_scale(self, inherit_scale: bool) -> Self {
        Self { drops_scale: !inherit_scale, ..self }
    }

    /// Cancels the socket's own axes and scale, so that the rider has its mount's orientation and
    /// size when the mount is in its rest pose. See [`Mount::upright`].
    pub fn upright(self) -> Self {
        Self { fit: Some(Fit::Upright), ..self }
    }

    /// Keeps the rider where it is in the world as it mounts. See [`Mount::in_place`].
    ///
    /// If the rider or its mount gets a new instance, as when its asset is reloaded, the rider is
    /// attached again from wherever it is then.
    pub fn in_place(self) -> Self {
        Self { fit: Some(Fit::InPlace), ..self }
    }

    /// The mount: the entity that this one is attached to.
    pub fn host(&self) -> Entity {
        self.host
    }

    /// The name of the socket bone.
    pub fn bone(&self) -> &str {
        &self.bone
    }

    fn attach(&self, crowd: &mut Crowd, rider: Instance, host: Instance) -> cavalcade::Result<()> {
        let mount = Mount::on(crowd.character(host)?.bone(&self.bone)?)
            .offset(self.offset.compute_affine().to_cols_array())
            .inherit_scale(!self.drops_scale);
        let mount = match self.fit {
            None => mount,
            Some(Fit::Upright) => mount.upright(),
            Some(Fit::InPlace) => mount.in_place(),
        };
        crowd.mount(rider, host, mount)
    }
}

/// Dismounts riders whose `MountedOn` was removed or names another mount. This runs before placing
/// and mounting.
pub(crate) fn dismount(
    mut commands: Commands,
    mut crowd: ResMut<FigureCrowd>,
    mut removed: RemovedComponents<MountedOn>,
    changed: Query<Entity, Changed<MountedOn>>,
    riders: Query<(&Member, Option<&MountedOn>, Has<Figure>)>,
) {
    let mut failures = Failures::to("dismount");
    for entity in removed.read().chain(&changed) {
        let Ok((rider, mounted, is_figure)) = riders.get(entity) else { continue };
        let old_host = crowd.host(rider.get()).ok().flatten();
        // A rider that stays on the same mount is not dismounted, so that it keeps its pinned
        // limbs.
        if old_host.and_then(|(host, _)| crowd.entity(host)) != mounted.map(MountedOn::host) {
            failures.note(entity, crowd.dismount(rider.get()));
        }
        if mounted.is_none() && !is_figure {
            commands.entity(entity).remove::<Member>();
        }
    }
}

pub(crate) fn anchor(
    mut commands: Commands,
    mut crowd: ResMut<FigureCrowd>,
    ordinary: Query<Entity, (With<MountedOn>, Without<Figure>, Without<Member>)>,
) {
    for entity in &ordinary {
        commands.entity(entity).insert(Member(crowd.enter(entity, &ANCHOR)));
    }
}

/// Attaches a rider when its `MountedOn` changes, or when it or its mount gets an instance.
pub(crate) fn mount(
    mut crowd: ResMut<FigureCrowd>,
    changed: Query<Entity, (With<MountedOn>, Or<(Changed<MountedOn>, Changed<Member>)>)>,
    new_hosts: Query<&Riders, Changed<Member>>,
    riders: Query<(&Member, &MountedOn)>,
    hosts: Query<Option<&Member>, With<Figure>>,
) {
    let mut failures = Failures::to("mount");
    let kept_waiting = new_hosts.iter().flat_map(Riders::iter).filter(|&it| !changed.contains(it));
    for entity in changed.iter().chain(kept_waiting) {
        let Ok((rider, mounted)) = riders.get(entity) else { continue };
        match hosts.get(mounted.host) {
            Ok(Some(host)) => {
                failures.note(entity, mounted.attach(&mut crowd, rider.get(), host.get()));
            }
            Ok(None) => {}
            Err(_) => failures.note(entity, Err("its host has no `Figure`")),
        }
    }
}
