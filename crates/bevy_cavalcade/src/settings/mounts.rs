//! Entities that ride the bones of figures.

use bevy::prelude::*;
use cavalcade::Mount;

use super::{Applied, Context, Grips, MayHaveChanged, Outcome, Setting, Target, apply_again};
use crate::members::{Member, in_order};
use crate::{FigureCrowd, Label};

/// A limb can hold a prop through this many mounts.
const MAX_GRIP_DEPTH: usize = 8;

/// Attaches an entity to a socket, which is a named bone of a [`Figure`](crate::Figure). This is the component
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
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Clone, Debug, PartialEq)]
#[relationship(relationship_target = Riders)]
#[require(Transform)]
#[must_use]
pub struct MountedOn {
    #[relationship]
    #[entities]
    host: Entity,
    bone: Label,
    offset: Transform,
    drops_scale: bool,
    fit: Option<Fit>,
}

#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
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
#[derive(Component, Reflect, Debug)]
#[reflect(Component, Debug)]
#[relationship_target(relationship = MountedOn)]
pub struct Riders(Vec<Entity>);

impl MountedOn {
    /// Attaches the entity to the named bone of `host`, with no offset. If `host` has no such bone,
    /// an error is logged.
    pub fn new(host: Entity, bone: impl Into<Label>) -> Self {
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
    /// If the rider or its mount gets a new instance, as when it is enabled again, the rider is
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
}

impl Setting for MountedOn {
    const ACTION: &str = "mount";

    fn apply(&self, _: Option<&Applied<Self>>, on: &Target, context: &mut Context) -> Outcome {
        let Some(host) = context.instance_of(self.host)? else { return Ok(()) };
        let crowd = &mut *context.crowd;
        let mount = Mount::on(crowd.character(host)?.bone(&self.bone)?)
            .offset(self.offset.compute_affine().to_cols_array())
            .inherit_scale(!self.drops_scale);
        let mount = match self.fit {
            None => mount,
            Some(Fit::Upright) => mount.upright(),
            Some(Fit::InPlace) => mount.in_place(),
        };
        let was_on_host = crowd.host(on.instance)?.is_some();
        crowd.mount(on.instance, host, mount)?;

        let holders =
            crowd.down_from(on.instance).take(1 + MAX_GRIP_DEPTH).filter(|_| !was_on_host);
        for holder in holders.filter_map(|it| crowd.entity(it)) {
            context.commands.queue(move |world: &mut World| apply_again::<Grips>(world, holder));
        }
        Ok(())
    }

    fn undo(&self, on: &Target, context: &mut Context) -> Outcome {
        if !context.figures.contains(on.entity) {
            context.commands.entity(on.entity).remove::<Member>();
        }
        Ok(context.crowd.dismount(on.instance)?)
    }
}

/// All get off before any gets on, so that two can change places. One that stays on its mount does not
/// get off, so that it keeps its pinned limbs.
pub(super) fn leave_former_hosts(
    mut crowd: ResMut<FigureCrowd>,
    riders: Query<(Entity, &Member, &MountedOn, &Applied<MountedOn>), MayHaveChanged<MountedOn>>,
) {
    let leaving = riders.iter().filter(|(.., new, old)| new.host != old.value.host);
    for (rider, _) in in_order(leaving.map(|(entity, member, ..)| (entity, member))) {
        // It fails only if the instance has gone, which mounting it logs.
        let _ = crowd.dismount(rider);
    }
}
