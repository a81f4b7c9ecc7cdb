//! Entities that ride the bones of figures.

use std::borrow::Cow;
use std::sync::LazyLock;

use bevy::prelude::*;
use cavalcade::{Armature, Bone, Character, Crowd, Instance, Mount};

use crate::failures::Failures;
use crate::figure::Member;
use crate::{Figure, FigureCrowd};

/// Stands in the crowd for an ordinary entity, so that it is seated by the same rules as a figure.
static ANCHOR: LazyLock<Character> = LazyLock::new(|| {
    let armature = Armature::new("an entity that is no Figure", [Bone::new("Anchor")]);
    armature.and_then(|it| it.bake()).expect("one bone at rest always bakes")
});

/// Has an entity ride a bone of a [`Figure`]: a [`Mount`] by name.
///
/// The rider may be a figure, or anything with a `Transform`, such as a light. Its `Transform` then
/// follows the bone, so move, turn and scale it with [`offset`](Self::offset). If this is removed or the host is
/// despawned, it stays where it was. Make it the host's child too, and it is hidden and despawned
/// with it.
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
    /// On this bone of `host`, with no offset. A bone that it lacks is logged.
    pub fn new(host: Entity, bone: impl Into<Cow<'static, str>>) -> Self {
        Self { host, bone: bone.into(), offset: Transform::IDENTITY, drops_scale: false, fit: None }
    }

    /// As [`Mount::offset`].
    pub fn offset(self, offset: Transform) -> Self {
        Self { offset, ..self }
    }

    /// As [`Mount::inherit_scale`].
    pub fn inherit_scale(self, inherit_scale: bool) -> Self {
        Self { drops_scale: !inherit_scale, ..self }
    }

    /// As [`Mount::upright`].
    pub fn upright(self) -> Self {
        Self { fit: Some(Fit::Upright), ..self }
    }

    /// As [`Mount::in_place`]. If it or its host starts again, it takes a new grip where it then is.
    pub fn in_place(self) -> Self {
        Self { fit: Some(Fit::InPlace), ..self }
    }

    /// The entity that is ridden.
    pub fn host(&self) -> Entity {
        self.host
    }

    /// The name of the bone that is ridden.
    pub fn bone(&self) -> &str {
        &self.bone
    }

    fn seat(&self, crowd: &mut Crowd, rider: Instance, host: Instance) -> cavalcade::Result<()> {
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

/// Sets down those who have left their hosts, before they are placed or anyone else is mounted.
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
        // One who only shifts in the saddle keeps hold of the reins.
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

/// Seats a rider when it is told to, or when it or its host comes by an instance.
pub(crate) fn mount(
    mut crowd: ResMut<FigureCrowd>,
    told: Query<Entity, (With<MountedOn>, Or<(Changed<MountedOn>, Changed<Member>)>)>,
    new_hosts: Query<&Riders, Changed<Member>>,
    riders: Query<(&Member, &MountedOn)>,
    hosts: Query<Option<&Member>, With<Figure>>,
) {
    let mut failures = Failures::to("mount");
    let kept_waiting = new_hosts.iter().flat_map(Riders::iter).filter(|&it| !told.contains(it));
    for entity in told.iter().chain(kept_waiting) {
        let Ok((rider, mounted)) = riders.get(entity) else { continue };
        match hosts.get(mounted.host) {
            Ok(Some(host)) => {
                failures.note(entity, mounted.seat(&mut crowd, rider.get(), host.get()));
            }
            Ok(None) => {}
            Err(_) => failures.note(entity, Err("its host has no `Figure`")),
        }
    }
}
