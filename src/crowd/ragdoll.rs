//! Taking a whole pose back from a physics engine.

use glam::{DAffine3, DMat3, DVec3};

use super::bulk::{check_lengths, split_evenly};
use super::feature::{Feature, Remap};
use super::placement::checked;
use super::{Crowd, Instance};
use crate::character::Baked;
use crate::playback::check_weight;
use crate::pose::inputs::Ragdoll;
use crate::support::error::ensure;
use crate::support::math::{Trs, orientation, try_invert};
use crate::support::store::{Index, Sparse, clone_reusing_memory};
use crate::support::wire::crowd as record;
use crate::{Affine, Override, Result};

#[derive(Debug, Default)]
pub(super) struct Ragdolls {
    by_instance: Sparse<Option<Ragdoll>>,
}

clone_reusing_memory!(Ragdolls { by_instance });

impl Ragdolls {
    #[inline(always)]
    pub fn of(&self, index: Index) -> Option<&Ragdoll> {
        self.by_instance.get(index)?.as_ref()
    }
}

impl Feature for Ragdolls {
    type Record = Option<record::Ragdoll>;
    type Cache = ();

    fn may_change_poses(&self) -> bool {
        self.by_instance.len() > 0
    }

    fn clear(&mut self, index: Index) {
        self.by_instance.reset(index);
    }

    fn save(&self, index: Index, _: &Baked) -> Self::Record {
        let Ragdoll { weight, pose } = self.of(index)?;
        let pose = pose.iter().map(|&(bone, local)| (bone, bytemuck::cast(local)));
        Some(record::Ragdoll { weight: *weight, pose: pose.collect() })
    }

    /// Bones that the character has lost are dropped, and those that it has gained stay animated.
    fn load(
        &mut self,
        index: Index,
        record: &Self::Record,
        remap: &Remap,
        (): &mut (),
    ) -> Result<()> {
        self.clear(index);
        let Some(record::Ragdoll { weight, pose: saved }) = record else { return Ok(()) };
        check_weight(*weight)?;
        let is_sorted = saved.is_sorted_by(|a, b| a.0 < b.0);
        ensure!(is_sorted, Malformed, "its ragdoll's bones are out of order");
        let mut pose = Vec::with_capacity(saved.len());
        for &(bone, local) in saved {
            let local = Override::pose(bytemuck::cast(local));
            local.check()?;
            let local = local.normalised().get_transform();
            pose.extend(remap.find_bone(bone)?.map(|bone| (bone, local)));
        }
        pose.sort_by_key(|&(bone, _)| bone);
        *self.by_instance.entry(index) = Some(Ragdoll { weight: *weight, pose: pose.into() });
        Ok(())
    }
}

impl Crowd {
    /// Lays a whole pose in world space, such as a ragdoll's, over an instance's animation and
    /// [overrides](Self::set_override). A weight of 0 ends it.
    ///
    /// Each bone moves `weight` of the way to the given pose in its parent's space, so limbs keep
    /// their lengths. Foot IK, look-ats and reaches are weakened by the same weight.
    ///
    /// The pose is stored relative to the placement, and moves with it. So call this after placing
    /// and advancing. The transforms must include the bones' scales, as
    /// [`bone_states`](Self::bone_states) gives them. Any shear beyond a parent's is left out.
    ///
    /// # Errors
    /// `StaleInstance` if the instance has been despawned. `InvalidArgument` if there is not one
    /// transform for each bone, a transform is not finite, or the weight is not from 0 to 1.
    pub fn set_ragdoll(&mut self, instance: Instance, bones: &[Affine], weight: f64) -> Result<()> {
        let (index, world) = self.check_ragdoll(instance, bones, weight)?;
        let ragdoll = (weight > 0.0).then(|| {
            let locals = self.to_local(index, world).into_iter().map(|local| local.narrow());
            Ragdoll { weight, pose: (0..).zip(locals).collect() }
        });
        self.keep_events(index);
        self.features.ragdolls.clear(index);
        if ragdoll.is_some() {
            *self.features.ragdolls.by_instance.entry(index) = ragdoll;
        }
        Ok(())
    }

    /// [`set_ragdoll`](Self::set_ragdoll) as a [bulk call](Self#bulk-calls), for instances with equally
    /// many bones. `bones` has those of each instance in turn.
    pub fn set_ragdoll_bulk(
        &mut self,
        instances: &[Instance],
        bones: &[Affine],
        weights: &[f64],
    ) -> Result<()> {
        check_lengths(instances, weights, "weights")?;
        let bones = split_evenly(instances, bones, "bones")?;
        self.check_then_change(
            instances,
            |crowd, instance, entry| crowd.check_ragdoll(instance, bones(entry), weights[entry]),
            |crowd, instance, entry| crowd.set_ragdoll(instance, bones(entry), weights[entry]),
        )
    }

    /// The weight of an instance's [ragdoll](Self::set_ragdoll), which is 0 if it has none.
    ///
    /// # Errors
    /// `StaleInstance` if the instance has been despawned.
    pub fn ragdoll_weight(&self, instance: Instance) -> Result<f64> {
        Ok(self.features.ragdolls.of(self.registry.resolve(instance)?).map_or(0.0, |it| it.weight))
    }

    fn check_ragdoll(
        &self,
        instance: Instance,
        bones: &[Affine],
        weight: f64,
    ) -> Result<(Index, Vec<DAffine3>)> {
        let index = self.resolve_with_bones(instance, bones.len())?;
        check_weight(weight)?;
        let world = bones.iter().map(|&bone| checked("ragdoll's bone", bone));
        Ok((index, world.collect::<Result<_>>()?))
    }

    fn to_local(&self, index: Index, mut world: Vec<DAffine3>) -> Vec<Trs> {
        let character = self.registry.baked(index);
        let (placement, mut locals) = self.whole_pose(index, 0.0);
        for &bone in &character.parents_first {
            let above = character.bones[bone].parent.map_or(placement, |it| world[it]);
            locals[bone] = nearest_pose(above, world[bone], &locals[bone]);
            // Children make up for whatever their parent could not do.
            world[bone] = above * Trs::from(locals[bone].narrow()).matrix();
        }
        locals
    }
}

/// The local pose that comes nearest to `wanted` under `above`. What cannot be told, such as the
/// rotation of a bone that is scaled to nothing, is as in the `animated` pose.
fn nearest_pose(above: DAffine3, wanted: DAffine3, animated: &Trs) -> Trs {
    let Some(local) = try_invert(above).map(|undo| undo * wanted) else { return *animated };
    let DMat3 { x_axis, y_axis, z_axis } = local.matrix3;
    // A mirror stays on the animation's axis, so that the two poses can be mixed.
    let mut scale =
        DVec3::new(x_axis.length(), y_axis.length(), z_axis.length()).copysign(animated.scale);
    if scale.element_product() * local.matrix3.determinant() < 0.0 {
        scale.x = -scale.x;
    }
    let rotation = match try_invert(local) {
        Some(_) => orientation(local.matrix3 * DMat3::from_diagonal(scale.signum())),
        None => animated.rotation,
    };
    let pose = Trs { translation: local.translation, rotation, scale };
    if pose.narrow().is_finite() { pose } else { *animated }
}
