//! Keeping `Transform`s and the crowd's placements in step, whichever of them moves.

use bevy::ecs::system::SystemParam;
use bevy::math::Affine3A;
use bevy::prelude::*;
use cavalcade::{Affine, Instance};

use crate::FigureCrowd;
use crate::failures::Failures;
use crate::figure::Member;

/// How far a matrix's numbers may be from a rotation's, for it to be taken as one.
const ROUNDING: f32 = 1e-4;

/// The limit on passes that propagate movement through parents and mounts. Only a mount that is the
/// child of its own rider would need more, and that would never converge.
const MAX_PASSES: usize = 8;

/// Applies a figure's root motion to its `Transform`. The clips must have root motion, which you
/// can extract in [`CharacterAsset::load_with`](crate::CharacterAsset::load_with).
///
/// You can still change the `Transform` yourself, for example to steer:
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::FollowsRootMotion;
/// fn wheel(mut horses: Query<&mut Transform, With<FollowsRootMotion>>, time: Res<Time>) {
///     for mut horse in &mut horses {
///         horse.rotate_y(0.2 * time.delta_secs());
///     }
/// }
/// # App::new().add_systems(Update, wheel);
/// ```
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct FollowsRootMotion;

/// The placement and the `Transform` when they were last synchronised. Whichever differs from this
/// record has been moved since.
#[derive(Component, Default)]
pub(crate) struct LastSynced {
    placement: Affine,
    transform: Transform,
    /// Where the entity's parent was in the world.
    parent: Option<Affine3A>,
}

impl LastSynced {
    fn is_under(&self, parent: Option<Affine3A>) -> bool {
        let bits = |matrix: Affine3A| matrix.to_cols_array().map(f32::to_bits);
        self.parent.map(bits) == parent.map(bits)
    }

    /// Sets the crowd's placement from the entity's `Transform`.
    fn push(&mut self, crowd: &mut FigureCrowd, instance: Instance) -> cavalcade::Result<()> {
        let local = self.transform.compute_affine();
        let placement = self.parent.map_or(local, |parent| parent * local).to_cols_array().into();
        crowd.set_placement(instance, placement)?;
        self.placement = placement;
        Ok(())
    }

    /// Sets the entity's `Transform` from the crowd's placement.
    fn pull(&mut self, placement: Affine, transform: &mut Mut<Transform>) {
        let world = Affine3A::from_cols_array(&placement.into());
        let local = match self.parent {
            // No transform under such a parent leads anywhere else.
            Some(parent) if !parent.matrix3.determinant().is_normal() => return,
            Some(parent) => parent.inverse() * world,
            None => world,
        };
        self.placement = placement;
        self.transform = split(local, transform);
        transform.set_if_neq(self.transform);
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
        let scale = column_lengths(axes).into();
        Transform { translation, rotation: old.rotation, scale }
    }
}

pub(crate) fn column_lengths(matrix: Mat3) -> Vec3A {
    Vec3A::new(matrix.x_axis.length(), matrix.y_axis.length(), matrix.z_axis.length())
}

/// Where an entity is in the world now. Its `GlobalTransform` is still last frame's.
fn world_of(
    entity: Entity,
    parents: &Query<&ChildOf>,
    transform_of: impl Fn(Entity) -> Option<Transform>,
) -> Affine3A {
    let lineage = std::iter::once(entity).chain(parents.iter_ancestors(entity));
    let transforms = lineage.map_while(transform_of);
    transforms.fold(Affine3A::IDENTITY, |below, above| above.compute_affine() * below)
}

/// Tells the crowd of the entities that have been moved.
pub(crate) fn place(
    mut crowd: ResMut<FigureCrowd>,
    mut figures: Query<(Entity, &Member, &Transform, Option<&ChildOf>, &mut LastSynced)>,
    parents: Query<&ChildOf>,
    transforms: Query<&Transform>,
) {
    let mut failures = Failures::to("be placed");
    let transform_of = |entity| transforms.get(entity).ok().copied();
    for (entity, instance, &transform, child_of, mut synced) in &mut figures {
        let parent = child_of.map(|it| world_of(it.parent(), &parents, transform_of));
        let is_unmoved = same_bits(&transform, &synced.transform) && synced.is_under(parent);
        if is_unmoved || crowd.is_mounted(instance.get()) {
            continue;
        }
        synced.transform = transform;
        synced.parent = parent;
        failures.note(entity, synced.push(&mut crowd, instance.get()));
    }
}

/// Unlike `==`, it does not find a NaN to have moved in every frame.
fn same_bits(a: &Transform, b: &Transform) -> bool {
    let bits = |it: &Transform| {
        let parts = [it.translation.extend(0.0), it.rotation.into(), it.scale.extend(0.0)];
        parts.map(|part| part.to_array().map(f32::to_bits))
    };
    bits(a) == bits(b)
}

pub(crate) fn choose_who_follows(
    mut crowd: ResMut<FigureCrowd>,
    mut removed: RemovedComponents<FollowsRootMotion>,
    added: Query<
        Entity,
        (With<FollowsRootMotion>, Or<(Added<FollowsRootMotion>, Changed<Member>)>),
    >,
    figures: Query<(&Member, Has<FollowsRootMotion>)>,
) {
    let mut failures = Failures::to("follow root motion");
    for entity in removed.read().chain(&added) {
        if let Ok((instance, follows)) = figures.get(entity) {
            failures.note(entity, crowd.set_follows_root_motion(instance.get(), follows));
        }
    }
}

type Roots<'w, 's> = Query<
    'w,
    's,
    (&'static Member, &'static mut Transform, &'static mut LastSynced),
    Without<ChildOf>,
>;

#[derive(SystemParam)]
pub(crate) struct Descendants<'w, 's> {
    members: Query<'w, 's, (Entity, &'static Member, &'static ChildOf, &'static mut LastSynced)>,
    parents: Query<'w, 's, &'static ChildOf>,
    transforms: Query<'w, 's, &'static mut Transform>,
    by_depth: Local<'s, Vec<(usize, Entity)>>,
}

/// Moves entities to where the crowd has taken them.
pub(crate) fn follow(mut crowd: ResMut<FigureCrowd>, mut entities: ParamSet<(Roots, Descendants)>) {
    // A figure that its parent has carried off takes its riders along, and they their children.
    for _ in 0..MAX_PASSES {
        follow_roots(&crowd, entities.p0());
        let any_was_carried = entities.p1().follow(&mut crowd);
        if !any_was_carried {
            break;
        }
    }
}

fn follow_roots(crowd: &FigureCrowd, mut roots: Roots) {
    roots.par_iter_mut().for_each(|(member, mut transform, mut synced)| {
        let Ok(placement) = crowd.placement(member.get()) else { return };
        if placement != synced.placement || crowd.is_mounted(member.get()) {
            synced.parent = None;
            synced.pull(placement, &mut transform);
        }
    });
}

impl Descendants<'_, '_> {
    /// Goes from the top down, and says whether anyone had to be placed anew under a parent that moved.
    fn follow(&mut self, crowd: &mut FigureCrowd) -> bool {
        let Self { members, parents, transforms, by_depth } = self;
        let mut failures = Failures::to("be placed");
        let mut any_was_carried = false;
        by_depth.extend(members.iter().map(|(it, ..)| (parents.iter_ancestors(it).count(), it)));
        by_depth.sort_unstable_by_key(|&(depth, _)| depth);
        for (_, entity) in by_depth.drain(..) {
            let Ok((_, &Member(instance), child_of, mut synced)) = members.get_mut(entity) else {
                continue;
            };
            let transform_of = |entity| transforms.get(entity).ok().copied();
            let parent = Some(world_of(child_of.parent(), parents, transform_of));
            let Ok(mut transform) = transforms.get_mut(entity) else { continue };
            let Ok(placement) = crowd.placement(instance) else { continue };

            if crowd.is_mounted(instance) {
                synced.parent = parent;
                synced.pull(placement, &mut transform);
                continue;
            }
            if placement != synced.placement {
                synced.pull(placement, &mut transform);
            }
            if !synced.is_under(parent) {
                synced.parent = parent;
                failures.note(entity, synced.push(crowd, instance));
                any_was_carried = true;
            }
        }
        any_was_carried
    }
}
