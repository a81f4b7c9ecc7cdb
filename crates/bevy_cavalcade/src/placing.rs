//! Keeping `Transform`s and the crowd's placements in step, whichever of them moves.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::Allow;
use bevy::ecs::system::SystemParam;
use bevy::math::Affine3A;
use bevy::prelude::*;
use cavalcade::{Affine, Instance};

use crate::ahead::Edits;
use crate::failures::Failures;
use crate::instance_map::InstanceMap;
use crate::members::Member;
use crate::{FigureCrowd, MountedOn};

/// How far a matrix's numbers may be from a rotation's, for it to be taken as one.
const ROUNDING: f32 = 1e-4;

/// The limit on passes that propagate movement through parents and mounts. Only a mount that is the
/// child of its own rider would need more, and that would never converge.
pub(crate) const MAX_PASSES: usize = 8;

/// Fewer entities than this are moved in less time than it takes to wake a thread for them.
const MIN_FOR_THREADS: usize = 4096;

/// The placement and the `Transform` when they were last synchronised. Whichever differs from this
/// record has been moved since.
#[derive(Component, Default, PartialEq)]
pub(crate) struct LastSynced {
    placement: Affine,
    transform: Transform,
    is_placed: bool,
    /// Where the entity's parent was in the world.
    parent: Option<Affine3A>,
}

impl LastSynced {
    /// A clone of the entity must start without one, so this is not `Clone`.
    pub fn copy(&self) -> Self {
        Self { ..*self }
    }

    /// The record for an entity whose instance was loaded, so that the instance does not move.
    pub fn loaded(world: &World, entity: Entity, placement: Affine) -> Self {
        let node = |it| Some((*world.get::<Transform>(it)?, world.get(it).map(ChildOf::parent)));
        let (transform, parent) = node(entity).unwrap_or_default();
        let own = world_of(entity, node);
        // A `Transform` that matches the placement is left alone, since rounding it would desync lockstep.
        let is_right =
            own.abs_diff_eq(to_bevy(placement), ROUNDING * (1.0 + own.translation.length()));
        Self {
            placement: if is_right { placement } else { own.to_cols_array().into() },
            transform,
            is_placed: true,
            parent: parent.map(|parent| world_of(parent, node)),
        }
    }

    fn is_under(&self, parent: Option<Affine3A>) -> bool {
        let bits = |matrix: Affine3A| matrix.to_cols_array().map(f32::to_bits);
        self.parent.map(bits) == parent.map(bits)
    }

    /// The world-space offset from the parent's recorded transform to `parent`, if those differ.
    pub fn carry_to(&self, parent: Option<Affine3A>) -> Option<Affine3A> {
        let (before, now) = self.parent.zip(parent).filter(|_| !self.is_under(parent))?;
        Some(now * before.inverse()).filter(Affine3A::is_finite)
    }

    pub fn has_transform(&self, transform: &Transform) -> bool {
        same_bits(transform, &self.transform)
    }

    /// Queues a placement for the crowd, from the entity's `Transform` and its parent.
    #[inline(always)]
    fn push(
        &mut self,
        (transform, parent): (&Transform, Option<Affine3A>),
        placer: &mut Placer,
        (entity, instance): (Entity, Instance),
    ) {
        let local = transform.compute_affine();
        let placement = parent.map_or(local, |parent| parent * local);
        if let Some(edits) = &mut placer.edits {
            let carry = self.carry_to(parent).inspect(|&carry| edits.carry(instance, carry));
            let is_own_move = self.is_placed
                && !self.has_transform(transform)
                && self.parent.is_some() == parent.is_some();
            if is_own_move && let Ok(before) = placer.crowd.placement(instance) {
                edits.note(instance, carry.unwrap_or_default() * to_bevy(before), placement);
            }
        }
        self.transform = *transform;
        self.parent = parent;
        self.is_placed = true;
        let (entities, instances, placements) = &mut *placer.queue;
        entities.push(entity);
        instances.push(instance);
        placements.push(placement.to_cols_array().into());
        // The crowd refuses a placement that is not finite, and keeps its old one.
        if placement.is_finite() {
            self.placement = placement.to_cols_array().into();
        }
    }

    /// Sets the entity's `Transform` from the crowd's placement.
    fn pull(&mut self, placement: Affine, transform: &mut Mut<Transform>) {
        if let Some(local) = local_of(to_bevy(placement), self.parent, transform) {
            self.placement = placement;
            self.transform = local;
            transform.set_if_neq(local);
        }
    }
}

pub(crate) fn to_bevy(placement: Affine) -> Affine3A {
    Affine3A::from_cols_array(&placement.into())
}

/// The `Transform` that leads to `world`. Under a parent that is flat, none does.
pub(crate) fn local_of(
    world: Affine3A,
    parent: Option<Affine3A>,
    old: &Transform,
) -> Option<Transform> {
    match parent {
        Some(parent) if !parent.matrix3.determinant().is_normal() => None,
        Some(parent) => Some(split(parent.inverse() * world, old)),
        None => Some(split(world, old)),
    }
}

/// A matrix as a `Transform`. It keeps the old scale's very numbers if they still fit, since
/// splitting a matrix rounds them, and moves a mirror to the X axis.
fn split(matrix: Affine3A, old: &Transform) -> Transform {
    let translation = matrix.translation.into();
    let axes = Mat3::from(matrix.matrix3);
    let turn = axes * Mat3::from_diagonal(old.scale.recip());
    let is_rigid = (turn.transpose() * turn).abs_diff_eq(Mat3::IDENTITY, ROUNDING);
    if is_rigid && turn.determinant() > 0.0 {
        Transform { translation, rotation: Quat::from_mat3(&turn).normalize(), scale: old.scale }
    } else if axes.determinant().is_normal() {
        let (scale, rotation, _) = matrix.to_scale_rotation_translation();
        Transform { translation, rotation: rotation.normalize(), scale }
    } else {
        let scale = Vec3::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length());
        Transform { translation, rotation: old.rotation, scale }
    }
}

/// An entity's `Transform` and its parent. A disabled parent still places its children.
pub(crate) type Nodes<'w, 's, T = &'static Transform> =
    Query<'w, 's, (T, Option<&'static ChildOf>), Allow<Disabled>>;

/// Where an entity is in the world now. Its `GlobalTransform` is still last frame's.
fn world_of(
    entity: Entity,
    node: impl Fn(Entity) -> Option<(Transform, Option<Entity>)>,
) -> Affine3A {
    let lineage = std::iter::successors(node(entity), |&(_, parent)| node(parent?));
    lineage.fold(Affine3A::IDENTITY, |below, (above, _)| above.compute_affine() * below)
}

pub(crate) fn world_in(nodes: &Nodes<'_, '_, &Transform>, entity: Entity) -> Affine3A {
    world_of(entity, |it| nodes.get(it).ok().map(|(own, up)| (*own, up.map(ChildOf::parent))))
}

#[derive(SystemParam)]
pub(crate) struct Placer<'w, 's> {
    crowd: ResMut<'w, FigureCrowd>,
    edits: Option<ResMut<'w, Edits>>,
    queue: Local<'s, (Vec<Entity>, Vec<Instance>, Vec<Affine>)>,
}

impl Placer<'_, '_> {
    /// Gives the crowd what has been queued, and says whether there was any.
    fn flush(&mut self) -> bool {
        let (entities, instances, placements) = &mut *self.queue;
        // One bad placement must not stop the others.
        if self.crowd.set_placement_bulk(instances, placements).is_err() {
            let mut failures = Failures::to("be placed");
            for ((&entity, &instance), &placement) in
                entities.iter().zip(&*instances).zip(&*placements)
            {
                failures.note(entity, self.crowd.set_placement(instance, placement));
            }
        }
        instances.clear();
        placements.clear();
        entities.drain(..).len() > 0
    }
}

/// Tells the crowd of the entities that have been moved.
pub(crate) fn place(
    mut placer: Placer,
    mut figures: Query<(Entity, &Member, &Transform, Option<Ref<ChildOf>>, &mut LastSynced)>,
    nodes: Nodes,
) {
    for (entity, &Member(instance), transform, child_of, mut synced) in &mut figures {
        let parent = child_of.as_ref().map(|it| world_in(&nodes, it.parent()));
        let is_unmoved =
            synced.is_placed && synced.has_transform(transform) && synced.is_under(parent);
        if is_unmoved || placer.crowd.is_mounted(instance) {
            continue;
        }
        // A move to another parent is not drawn as a move.
        synced.is_placed &= !child_of.is_some_and(|it| it.is_changed());
        synced.push((transform, parent), &mut placer, (entity, instance));
    }
    placer.flush();
}

/// After a rollback, for those whose parents were not brought back.
pub(crate) fn keep_orphans_in_place(world: &mut World) {
    let mut roots = world.query_filtered::<(&mut LastSynced, &mut Transform), Without<ChildOf>>();
    for (mut synced, mut transform) in roots.iter_mut(world).filter(|it| it.0.parent.is_some()) {
        let placement = synced.placement;
        synced.parent = None;
        synced.pull(placement, &mut transform);
    }
}

/// Unlike `==`, it does not find a NaN to have moved in every frame.
#[inline]
fn same_bits(a: &Transform, b: &Transform) -> bool {
    let same = |a: &[f32], b: &[f32]| a.iter().zip(b).all(|(a, b)| a.to_bits() == b.to_bits());
    same(a.translation.as_ref(), b.translation.as_ref())
        && same(a.rotation.as_ref(), b.rotation.as_ref())
        && same(a.scale.as_ref(), b.scale.as_ref())
}

/// The results of one bulk query.
#[derive(Default)]
pub(crate) struct Placements(InstanceMap<Affine>);

impl Placements {
    pub fn find<'a>(
        &mut self,
        crowd: &FigureCrowd,
        members: impl IntoIterator<Item = &'a Member>,
        ahead: f64,
    ) {
        self.0.clear();
        for member in members.into_iter().filter(|it| crowd.contains(it.0)) {
            self.0.push(member.0, Affine::IDENTITY);
        }
        let (instances, placements) = self.0.columns();
        crowd.placement_bulk(instances, ahead, placements).expect("all are in the crowd");
    }

    #[inline]
    pub fn of(&self, instance: Instance) -> Option<&Affine> {
        self.0.get(instance)
    }
}

type Roots<'w, 's> = Query<
    'w,
    's,
    (&'static Member, &'static mut Transform, &'static mut LastSynced, Has<MountedOn>),
    Without<ChildOf>,
>;

/// The members that have parents.
#[derive(SystemParam)]
pub(crate) struct Descendants<'w, 's> {
    members: Query<'w, 's, (Entity, &'static Member, &'static ChildOf, &'static mut LastSynced)>,
    parents: Query<'w, 's, &'static ChildOf, Allow<Disabled>>,
    nodes: Nodes<'w, 's, &'static mut Transform>,
    by_depth: Local<'s, Vec<(usize, Entity)>>,
}

impl Descendants<'_, '_> {
    /// Goes from the top down, so that `visit` is told where each parent is once that has been visited.
    pub fn for_each(
        &mut self,
        mut visit: impl FnMut((Entity, Instance), Affine3A, &mut Mut<Transform>, &mut LastSynced),
    ) {
        let Self { members, parents, nodes, by_depth } = self;
        by_depth.extend(members.iter().map(|(it, ..)| (parents.iter_ancestors(it).count(), it)));
        by_depth.sort_unstable_by_key(|&(depth, _)| depth);
        for (_, entity) in by_depth.drain(..) {
            let Ok((_, member, child_of, mut synced)) = members.get_mut(entity) else { continue };
            let parent = world_in(&nodes.as_readonly(), child_of.parent());
            if let Ok((mut transform, _)) = nodes.get_mut(entity) {
                visit((entity, member.0), parent, &mut transform, &mut synced);
            }
        }
    }
}

/// Moves entities to where the crowd has taken them.
pub(crate) fn follow(
    mut placer: Placer,
    members: Query<&Member>,
    mut entities: ParamSet<(Roots, Descendants)>,
    mut placements: Local<Placements>,
) {
    // A figure that its parent has carried off takes its riders along, and they their children.
    for _ in 0..MAX_PASSES {
        placements.find(&placer.crowd, members, 0.0);
        follow_roots(&placer.crowd, &placements, entities.p0());
        follow_descendants(&mut placer, &placements, entities.p1());
        let any_was_carried = placer.flush();
        if !any_was_carried {
            break;
        }
    }
}

fn follow_roots(crowd: &FigureCrowd, placements: &Placements, mut roots: Roots) {
    let follow = |root: (&Member, Mut<Transform>, Mut<LastSynced>, bool)| {
        let (member, mut transform, mut synced, is_rider) = root;
        let Some(placement) = placements.of(member.0) else { return };
        if *placement != synced.placement || is_rider && crowd.is_mounted(member.0) {
            synced.parent = None;
            synced.pull(*placement, &mut transform);
        }
    };
    match crowd.len() < MIN_FOR_THREADS {
        true => roots.iter_mut().for_each(follow),
        false => roots.par_iter_mut().for_each(follow),
    }
}

fn follow_descendants(placer: &mut Placer, placements: &Placements, mut all: Descendants) {
    all.for_each(|who @ (_, instance), parent, transform, synced| {
        let Some(&placement) = placements.of(instance) else { return };
        if placer.crowd.is_mounted(instance) {
            synced.parent = Some(parent);
            return synced.pull(placement, transform);
        }
        if placement != synced.placement {
            synced.pull(placement, transform);
        }
        if !synced.is_under(Some(parent)) {
            synced.push((&{ synced.transform }, Some(parent)), placer, who);
        }
    });
}
