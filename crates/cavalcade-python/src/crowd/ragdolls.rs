//! Whole poses, to and from a physics engine.

use cavalcade::{BoneState, Instance, Transform};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::{Crowd, Object};
use crate::arrays::ArrayLike::{self, Number};
use crate::error::Result;
use crate::instances::Instances;
use crate::memory::check_room;
use crate::output::{array, rows};
use crate::threads::compute;

#[pymethods]
impl Crowd {
    /// Return a `LocalPose`: every bone in its parent's space, after all layers, overrides and IK.
    ///
    /// The instances must all have the same character.
    fn local_pose<'py>(&self, instances: &Object<'py>) -> Result<Object<'py>> {
        let py = instances.py();
        self.with_instances(instances, |crowd, all| {
            let fill = cavalcade::Crowd::local_pose;
            let (shape, poses) = of_each_bone(py, crowd, all, Transform::IDENTITY, fill)?;
            let columns = (
                column(py, &shape, &[3], &poses, Transform::translation)?,
                column(py, &shape, &[4], &poses, Transform::rotation)?,
                column(py, &shape, &[3], &poses, Transform::scale)?,
            );
            Ok(py.import("cavalcade")?.call_method1("LocalPose", columns)?)
        })
    }

    /// Return `BoneStates`, from which a physics engine can start a ragdoll.
    ///
    /// The instances must all have the same character. If you place them yourself, and not by root
    /// motion or `walk_to`, add the velocity that you give them.
    fn bone_states<'py>(&self, instances: &Object<'py>) -> Result<Object<'py>> {
        let py = instances.py();
        self.with_instances(instances, |crowd, all| {
            let fill = cavalcade::Crowd::bone_states;
            let (shape, states) = of_each_bone(py, crowd, all, BoneState::default(), fill)?;
            let matrix = |it: &BoneState| bytemuck::cast::<_, [f32; 12]>(rows(it.transform()));
            let columns = (
                column(py, &shape, &[3, 4], &states, matrix)?,
                column(py, &shape, &[3], &states, BoneState::velocity)?,
                column(py, &shape, &[3], &states, BoneState::angular_velocity)?,
            );
            Ok(py.import("cavalcade")?.call_method1("BoneStates", columns)?)
        })
    }

    /// Lay whole poses, such as a physics engine's, over the animation of instances of one character.
    ///
    /// A pose moves with its placement, so call this after placing and advancing.
    ///
    /// Args:
    ///     instances: The instances to pose.
    ///     bones: World matrices of shape (n, b, 3, 4), with the bones' scales, as `bones` and
    ///         `bone_states` give them. So they are measured from the crowd's origin.
    ///     weight: How far each bone moves to its pose, from 0 to 1. A weight of 0 ends the ragdoll.
    #[pyo3(
        signature = (instances, bones, *, weight=Number(1.0)),
        text_signature = "($self, instances, bones, *, weight=1.0)"
    )]
    fn set_ragdoll(
        &self,
        instances: &Object<'_>,
        bones: ArrayLike<'_>,
        weight: ArrayLike<'_>,
    ) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let Some(character) = all.character(crowd)? else { return Ok(()) };
            let shape = all.shape_with(&[character.bones().len()]);
            check_room(shape.iter().product(), 3 * size_of::<cavalcade::Affine>())?;
            let bones = bones.affines_for("bones", &shape, [0.0; 3])?;
            let weights = weight.numbers("weight", &all.shape)?;
            compute(instances.py(), || crowd.set_ragdoll_bulk(&all.items, &bones, &weights))
        })
    }
}

/// A value for each bone of each instance, and their shape.
fn of_each_bone<T: Clone + Send>(
    py: Python<'_>,
    crowd: &cavalcade::Crowd,
    all: &Instances,
    blank: T,
    fill: fn(&cavalcade::Crowd, Instance, &mut [T]) -> cavalcade::Result<()>,
) -> Result<(Vec<usize>, Vec<T>)> {
    let bones = all.character(crowd)?.map_or(0, |it| it.bones().len());
    check_room(all.items.len() * bones, 2 * size_of::<T>())?;
    let mut found = vec![blank; all.items.len() * bones];
    compute(py, || {
        let each = found.par_chunks_mut(bones.max(1)).zip(&all.items).with_min_len(64);
        each.try_for_each(|(own, &instance)| fill(crowd, instance, own))
    })?;
    Ok((all.shape_with(&[bones]), found))
}

fn column<'py, T, const N: usize>(
    py: Python<'py>,
    shape: &[usize],
    tail: &[usize],
    items: &[T],
    part: impl Fn(&T) -> [f32; N],
) -> Result<Object<'py>> {
    array(py, &[shape, tail].concat(), items.iter().flat_map(part).collect())
}
