//! Asking where one instance and its bones are.

use glam::{DAffine3, DMat3, DVec3};

use super::{Crowd, Instance};
use crate::pose::inputs::PoseOptions;
use crate::pose::model::Wanted;
use crate::pose::query::WorldPose;
use crate::support::error::ensure;
use crate::support::math::{Trs, try_invert};
use crate::support::store::Index;
use crate::{Affine, BoneId, Result, Transform};

/// The seconds over which a velocity is measured.
const VELOCITY_STEP: f64 = 1e-3;

/// Where a bone is in the world, and how it moves. See [`Crowd::bone_states`].
///
/// ```
/// use cavalcade::{Affine, BoneState, Crowd, Play};
///
/// let knight = cavalcade::load("data/rider.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// let victim = crowd.spawn(&knight, Affine::IDENTITY)?;
/// crowd.play(victim, Play::new(knight.clip("Run")?).looping())?;
///
/// let mut bones = vec![BoneState::default(); knight.bones().len()];
/// crowd.bone_states(victim, &mut bones)?;
/// let flown = Vec::from_iter(bones.iter().map(|bone| {
///     Affine::from_translation(bone.velocity().map(|speed| speed * 0.02)) * bone.transform()
/// }));
/// crowd.set_ragdoll(victim, &flown, 1.0)?;
///
/// let head = knight.bone("Head")?;
/// let [_, _, z] = crowd.bone(victim, head)?.translation();
/// assert!((z - flown[head.index()].translation()[2]).abs() < 1e-5);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BoneState {
    transform: Affine,
    velocity: [f32; 3],
    angular_velocity: [f32; 3],
}

impl BoneState {
    /// The bone's transform in world space. It equals [`Crowd::bone`] to within rounding.
    pub fn transform(&self) -> Affine {
        self.transform
    }

    /// The velocity of the bone's origin, in world units a second.
    pub fn velocity(&self) -> [f32; 3] {
        self.velocity
    }

    /// A vector along the axis that the bone turns about, whose length is in radians a second.
    pub fn angular_velocity(&self) -> [f32; 3] {
        self.angular_velocity
    }
}

/// # Bone queries
///
/// These compute bones in `f64`, with no [`Evaluator`](crate::Evaluator), and
/// give the same bits on every platform. Besides the errors that it lists, each fails with
/// `StaleInstance` if the instance has been despawned.
impl Crowd {
    /// Where an instance is in the world now. For a rider, that is its socket times its offset.
    #[doc(alias = "transform")]
    pub fn placement(&self, instance: Instance) -> Result<Affine> {
        self.registry.resolve(instance).map(|index| Affine::narrow(&self.world_placement(index)))
    }

    /// [`placement`](Self::placement) in `f64`: three axes, and then a translation.
    pub fn placement_f64(&self, instance: Instance) -> Result<[f64; 12]> {
        self.registry.resolve(instance).map(|index| self.world_placement(index).to_cols_array())
    }

    /// One bone's transform in world space now. It computes only the bone's ancestors, the sockets
    /// beneath the instance, and the IK goals that can move those.
    ///
    /// # Errors
    /// `WrongCharacter` if the bone is another character's.
    pub fn bone(&self, instance: Instance, bone: BoneId) -> Result<Affine> {
        let (index, wanted) = (self.registry.resolve_with(instance, bone)?, [bone.index()]);
        let read = |it: &WorldPose<'_, f64>| Affine::narrow(&it.bone(wanted[0]).lane(0));
        Ok(self.with_world_pose(index, 0.0, Wanted::Bones(&wanted), read))
    }

    /// Fills `output` with each bone's pose in its parent's space now, after all layers, overrides
    /// and IK goals.
    ///
    /// # Errors
    /// `InvalidArgument` if `output` does not have one entry for each bone.
    pub fn local_pose(&self, instance: Instance, output: &mut [Transform]) -> Result<()> {
        let index = self.resolve_with_bones(instance, output.len())?;
        let (_, pose) = self.whole_pose(index, 0.0);
        output.iter_mut().zip(pose).for_each(|(entry, local)| *entry = local.narrow());
        Ok(())
    }

    /// Fills `output` with each bone's transform in world space now, and its velocities. A physics
    /// engine needs these to start a [ragdoll](Self::set_ragdoll).
    ///
    /// The velocities come from clips, cross-fades, IK goals, mounts, root motion that is followed,
    /// and [`walk_to`](Self::walk_to) until it misses a tick. If you place the instance yourself,
    /// add the velocity that you give it. A jump, such as at the seam of a loop, adds no velocity.
    ///
    /// # Errors
    /// `InvalidArgument` if `output` does not have one entry for each bone.
    pub fn bone_states(&self, instance: Instance, output: &mut [BoneState]) -> Result<()> {
        let index = self.resolve_with_bones(instance, output.len())?;
        let poses = [0.0, 1.0, 2.0].map(|steps| self.world_bones(index, steps * VELOCITY_STEP));
        for (bone, state) in output.iter_mut().enumerate() {
            let [now, next, last] = poses.each_ref().map(|pose| pose[bone]);
            // Of two steps, only one is likely to have a jump.
            let slower = |rate: fn(DAffine3, DAffine3) -> DVec3| {
                let (first, second) = (rate(now, next), rate(next, last));
                if first.length() <= 2.0 * second.length() { first } else { second }
            };
            let velocity = slower(linear_velocity).as_vec3().into();
            let angular_velocity = slower(angular_velocity).as_vec3().into();
            *state = BoneState { transform: Affine::narrow(&now), velocity, angular_velocity };
        }
        Ok(())
    }

    pub(super) fn resolve_with_bones(&self, instance: Instance, count: usize) -> Result<Index> {
        let index = self.registry.resolve(instance)?;
        let character = self.registry.baked(index);
        let (name, bones) = (&character.name, character.bones.len());
        ensure!(count == bones, InvalidArgument, "{name} has {bones} bones, not {count}");
        Ok(index)
    }

    pub(super) fn world_placement(&self, index: Index) -> DAffine3 {
        if self.mounts.host_of(index).is_none() {
            return *self.features.placements.get(index);
        }
        self.with_world_pose(index, 0.0, Wanted::Bones(&[]), |it| it.placement.lane(0))
    }

    /// See [`WorldPose::with`].
    pub(super) fn with_world_pose<T>(
        &self,
        index: Index,
        ahead: f64,
        wanted: Wanted<'_>,
        read: impl FnOnce(&WorldPose<'_, f64>) -> T,
    ) -> T {
        let inputs_of =
            |member| self.pose_inputs(member, PoseOptions { ahead, ..PoseOptions::NOW });
        let mount = self.mount_pose_of(0.0, &[index], &inputs_of, None);
        WorldPose::with(0.0, &[inputs_of(index)], mount.as_ref(), wanted, read)
    }

    /// An instance's placement in the world, and every bone's local pose.
    pub(super) fn whole_pose(&self, index: Index, ahead: f64) -> (DAffine3, Vec<Trs>) {
        self.with_world_pose(index, ahead, Wanted::All, |it| {
            (it.placement.lane(0), it.model.local_pose())
        })
    }

    fn world_bones(&self, index: Index, ahead: f64) -> Vec<DAffine3> {
        let character = self.registry.baked(index);
        let (placement, locals) = self.whole_pose(index, ahead);
        let mut world = vec![DAffine3::IDENTITY; locals.len()];
        for &bone in &character.parents_first {
            let above = character.bones[bone].parent.map_or(placement, |it| world[it]);
            world[bone] = above * locals[bone].matrix();
        }
        world
    }
}

fn linear_velocity(from: DAffine3, to: DAffine3) -> DVec3 {
    (to.translation - from.translation) / VELOCITY_STEP
}

/// A bone that is scaled to nothing has none.
fn angular_velocity(from: DAffine3, to: DAffine3) -> DVec3 {
    let Some(undo) = try_invert(from) else { return DVec3::ZERO };
    let DMat3 { x_axis, y_axis, z_axis } = to.matrix3 * undo.matrix3;
    DVec3::new(y_axis.z - z_axis.y, z_axis.x - x_axis.z, x_axis.y - y_axis.x)
        / (2.0 * VELOCITY_STEP)
}
