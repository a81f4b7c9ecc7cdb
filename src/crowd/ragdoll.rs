//! Handing a body to a physics engine, and taking its pose back.

use glam::{DAffine3, DMat3, DVec3};

use super::{Crowd, Instance, checked};
use crate::playback::check_weight;
use crate::support::math::{Invert, Trs, orientation};
use crate::support::store::Index;
use crate::{Affine, Override, Result};

/// The seconds over which a velocity is measured.
const MOMENT: f64 = 1e-3;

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
    /// As [`Crowd::bone`] gives it, but for rounding.
    pub fn transform(&self) -> Affine {
        self.transform
    }

    /// That of its origin, in units a second.
    pub fn velocity(&self) -> [f32; 3] {
        self.velocity
    }

    /// Along the axis that it turns about, and as long as its radians a second.
    pub fn angular_velocity(&self) -> [f32; 3] {
        self.angular_velocity
    }
}

impl Crowd {
    /// Fills `output` with each of an instance's bones in world space, now, and its velocities.
    ///
    /// They come from all that moves it: clips, fades, goals, its mounts, root motion that is followed,
    /// and [walking](Self::walk_to) until it misses a tick. If you place it yourself, add the velocity that you give it. A jump,
    /// as at the seam of a loop, is no velocity.
    ///
    /// # Errors
    /// If the handle is stale, or there is not one place for each bone.
    pub fn bone_states(&self, instance: Instance, output: &mut [BoneState]) -> Result<()> {
        let index = self.with_bones(instance, output.len())?;
        let poses = [0.0, MOMENT, 2.0 * MOMENT].map(|ahead| self.world_pose(index, ahead));
        let walking = self.walking_velocity(index);
        for (bone, state) in output.iter_mut().enumerate() {
            let [now, next, last] = poses.each_ref().map(|pose| pose[bone]);
            // Of two moments, only one is likely to have a jump.
            let slower = |rate: fn(DAffine3, DAffine3) -> DVec3| {
                let (first, second) = (rate(now, next), rate(next, last));
                if first.length() <= 2.0 * second.length() { first } else { second }
            };
            *state = BoneState {
                transform: Affine::narrow(&now),
                velocity: (slower(velocity) + walking).as_vec3().into(),
                angular_velocity: slower(angular_velocity).as_vec3().into(),
            };
        }
        Ok(())
    }

    /// Lays a whole pose in world space, such as a ragdoll's, over an instance's animation. Each bone
    /// moves `weight` of the way to it in its parent's space, so limbs keep their lengths, and feet,
    /// gazes and reaches weaken by as much. A weight of 0 ends it.
    ///
    /// It takes the place of all the instance's [overrides](Self::set_override), and moves with the
    /// placement as they do. So call it after placing and advancing. The bones are to have their scales, as
    /// [`bone_states`](Self::bone_states) gives them. Any shear beyond their parents' is left out.
    ///
    /// # Errors
    /// If the handle is stale, there is not one transform for each bone, one is not finite, or the
    /// weight is not from 0 to 1.
    pub fn set_ragdoll(&mut self, instance: Instance, bones: &[Affine], weight: f64) -> Result<()> {
        let index = self.with_bones(instance, bones.len())?;
        check_weight(weight)?;
        let wanted = bones.iter().map(|&bone| checked("ragdoll's bone", bone));
        let mut world: Vec<_> = wanted.collect::<Result<_>>()?;
        if weight == 0.0 {
            self.end_overrides(index);
            return Ok(());
        }

        let (character, posed) = (self.baked(index), self.posed_now(index));
        let mut locals = self.posed_animation(&posed).local_pose();
        for &bone in &character.parents_first {
            let above = character.bones[bone].parent.map_or(posed.placement, |it| world[it]);
            locals[bone] = nearest_pose(above, world[bone], &locals[bone]);
            // Children make up for whatever their parent could not do.
            world[bone] = above * Trs::from(locals[bone].narrow()).matrix();
        }
        for (local, bone) in locals.iter().zip(0..) {
            self.put_override(index, bone, Override::pose(local.narrow()).weight(weight));
        }
        self.set_ragdoll_weight(index, weight);
        Ok(())
    }

    pub(super) fn set_ragdoll_weight(&mut self, index: Index, weight: f64) {
        if weight != self.ragdolls.value(index) {
            *self.ragdolls.entry(index, self.slots.capacity()) = weight;
        }
    }

    fn world_pose(&self, index: Index, ahead: f64) -> Vec<DAffine3> {
        let (character, posed) = (self.baked(index), self.posed_ahead(index, ahead));
        let locals = self.posed_animation(&posed).local_pose();
        let mut world = vec![DAffine3::IDENTITY; locals.len()];
        for &bone in &character.parents_first {
            let above = character.bones[bone].parent.map_or(posed.placement, |it| world[it]);
            world[bone] = above * locals[bone].matrix();
        }
        world
    }

    /// That of the instance at the bottom of its mounts, if that is moved by `walk_to`.
    fn walking_velocity(&self, index: Index) -> DVec3 {
        let bottom = self.down_from(index).last().unwrap_or(index);
        if self.slots[bottom].follows_root_motion {
            return DVec3::ZERO;
        }
        let (placement, body_info) = (&self.placements[bottom], &self.baked(bottom).body_info);
        self.walkers.value(bottom).velocity(placement, body_info, self.clock)
    }
}

fn velocity(from: DAffine3, to: DAffine3) -> DVec3 {
    (to.translation - from.translation) / MOMENT
}

/// A bone that is scaled to nothing has none.
fn angular_velocity(from: DAffine3, to: DAffine3) -> DVec3 {
    let Some(undo) = inverse(from) else { return DVec3::ZERO };
    let DMat3 { x_axis, y_axis, z_axis } = to.matrix3 * undo.matrix3;
    DVec3::new(y_axis.z - z_axis.y, z_axis.x - x_axis.z, x_axis.y - y_axis.x) / (2.0 * MOMENT)
}

fn inverse(matrix: DAffine3) -> Option<DAffine3> {
    matrix.matrix3.determinant().is_normal().then(|| matrix.inverse_or_nan())
}

/// The local pose that comes nearest to `wanted` under `above`. What cannot be told, such as the
/// rotation of a bone that is scaled to nothing, is as in the `animated` pose.
fn nearest_pose(above: DAffine3, wanted: DAffine3, animated: &Trs) -> Trs {
    let Some(local) = inverse(above).map(|undo| undo * wanted) else { return *animated };
    let DMat3 { x_axis, y_axis, z_axis } = local.matrix3;
    // A mirror stays on the animation's axis, so that the two poses can be mixed.
    let mut scale =
        DVec3::new(x_axis.length(), y_axis.length(), z_axis.length()).copysign(animated.scale);
    if scale.element_product() * local.matrix3.determinant() < 0.0 {
        scale.x = -scale.x;
    }
    let rotation = match inverse(local) {
        Some(_) => orientation(local.matrix3 * DMat3::from_diagonal(scale.signum())),
        None => animated.rotation,
    };
    let pose = Trs { translation: local.translation, rotation, scale };
    if pose.narrow().is_finite() { pose } else { *animated }
}
