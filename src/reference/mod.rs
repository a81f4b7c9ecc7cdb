//! The reference evaluator, which poses the unbaked curves in scalar `f64`.
//!
//! It is slow and simple, and exists to check the fast path against. It takes plain data, and
//! shares no code with baking, playback or the SIMD kernel.
//!
//! ```
//! use cavalcade::reference::Figure;
//! use cavalcade::{Affine, Armature, Bone, Transform};
//!
//! let high = Transform::from_translation([0.0, 1.5, 0.0]);
//! let horse = Armature::new("horse", [Bone::new("saddle").with_rest(high)])?;
//! let knight = Armature::new("knight", [Bone::new("hips")])?;
//!
//! let rider = Figure::new(&knight, Affine::from_translation([0.0, 0.25, 0.0]));
//! let parts = Figure::new(&horse, Affine::IDENTITY).with_rider(0, true, rider).pose()?;
//! assert_eq!(parts[1][0][9..], [0.0, 1.75, 0.0]);
//! # Ok::<(), cavalcade::Error>(())
//! ```

mod adapter;
mod floats;
mod goals;

pub use floats::floats;
use glam::{DAffine3, DMat3, DQuat, DVec3};
use goals::{Body, Goals, Held, Space};

use crate::character::{KeySide, self_and_ancestors};
use crate::support::error::ensure;
use crate::support::math::{Trs, mix, mixing_sign, unit};
use crate::{Affine, Armature, Result, Transform};

/// An armature at one instant, with its riders. Bones and clips are given by index.
#[derive(Clone, Debug)]
pub struct Figure<'a> {
    armature: &'a Armature,
    placement: Affine,
    base: Vec<Sample>,
    layers: Vec<Layer>,
    goals: Goals,
    riders: Vec<(usize, bool, Figure<'a>)>,
}

/// A clip at a time, with its weight in a mix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    clip: Option<usize>,
    time: f64,
    weight: f64,
}

#[derive(Clone, Debug)]
enum Layer {
    Clips { samples: Vec<Sample>, bone_weights: Vec<f64>, model_space: bool },
    Override { bone: usize, pose: Transform, weights: [f64; 3] },
    Offset { bone: usize, delta: Transform, weight: f64 },
}

impl Sample {
    /// Samples the clip with this index at `time` seconds, or the rest pose for `None`.
    pub fn new(clip: Option<usize>, time: f64, weight: f64) -> Self {
        Self { clip, time, weight }
    }
}

impl<'a> Figure<'a> {
    /// Creates a figure in its rest pose. For a rider, `placement` is its offset from the socket.
    pub fn new(armature: &'a Armature, placement: Affine) -> Self {
        Self {
            armature,
            placement,
            base: vec![],
            layers: vec![],
            goals: Goals::default(),
            riders: vec![],
        }
    }

    /// Sets the base pose to the weighted mean of `samples`.
    #[must_use]
    pub fn with_mix(self, samples: impl IntoIterator<Item = Sample>) -> Self {
        Self { base: samples.into_iter().collect(), ..self }
    }

    /// Blends the weighted mean of `samples` over the pose so far, with one weight for each bone.
    /// Additive clips add to the pose, and other clips replace it.
    #[must_use]
    pub fn with_layer(
        mut self,
        samples: impl IntoIterator<Item = Sample>,
        bone_weights: impl IntoIterator<Item = f64>,
    ) -> Self {
        let (samples, bone_weights) = (Vec::from_iter(samples), Vec::from_iter(bone_weights));
        self.layers.push(Layer::Clips { samples, bone_weights, model_space: false });
        self
    }

    /// Puts the last layer [in model space](crate::Layer::model_space), if it is one of clips.
    #[must_use]
    pub fn in_model_space(mut self) -> Self {
        if let Some(Layer::Clips { model_space, .. }) = self.layers.last_mut() {
            *model_space = true;
        }
        self
    }

    /// Moves a bone's translation, rotation and scale towards `pose`, each by its weight.
    #[must_use]
    pub fn with_override(mut self, bone: usize, pose: Transform, weights: [f64; 3]) -> Self {
        self.layers.push(Layer::Override { bone, pose, weights });
        self
    }

    /// Adds `delta` to a bone's pose, as an additive layer would.
    #[must_use]
    pub fn with_offset(mut self, bone: usize, delta: Transform, weight: f64) -> Self {
        self.layers.push(Layer::Offset { bone, delta, weight });
        self
    }

    /// Attaches `rider` to a bone, whose scale it takes on if `inherit_scale` is true.
    #[must_use]
    pub fn with_rider(mut self, bone: usize, inherit_scale: bool, rider: Self) -> Self {
        self.riders.push((bone, inherit_scale, rider));
        self
    }

    /// Poses the figure and then its riders, depth first. Returns each one's bones in world space,
    /// as an x axis, a y axis, a z axis and a translation.
    ///
    /// # Errors
    /// `InvalidArgument` if an index is out of range, a number is not finite, a weight is negative,
    /// a quaternion is zero, or a layer does not have one weight for each bone.
    pub fn pose(&self) -> Result<Vec<Vec<[f64; 12]>>> {
        self.pose_on(DAffine3::IDENTITY, &[])
    }

    fn pose_on(&self, socket: DAffine3, mount: &[DAffine3]) -> Result<Vec<Vec<[f64; 12]>>> {
        let (armature, placement) = (self.armature, socket * self.placement.widen());
        let mut locals = self.locals()?;
        let held = self.goals.reaches.iter().map(|it| match &it.space {
            Space::Prop(path, bone) => self.held(path, *bone),
            _ => Ok((0, true, DAffine3::IDENTITY)),
        });
        let held: Vec<_> = held.collect::<Result<_>>()?;
        Body { armature, placement, locals: &mut locals }.solve(&self.goals, mount, &held);

        let bones = 0..armature.bones().len();
        let world = Vec::from_iter(bones.map(|bone| placement * model(armature, &locals, bone)));
        let mut parts = vec![world.iter().map(DAffine3::to_cols_array).collect()];
        for &(bone, inherit_scale, ref rider) in &self.riders {
            let socket = placement * self::socket(armature, &locals, bone, inherit_scale);
            parts.extend(rider.pose_on(socket, &world)?);
        }
        Ok(parts)
    }

    /// The socket of the first rider on a `path`, and a bone of the last in that socket's space.
    fn held(&self, path: &[usize], bone: usize) -> Result<Held> {
        let (socket_bone, inherit_scale, rider) = &self.riders[path[0]];
        let (armature, locals) = (rider.armature, rider.locals()?);
        let space = match &path[1..] {
            [] => model(armature, &locals, bone),
            rest => {
                let (next, inherit_scale, space) = rider.held(rest, bone)?;
                socket(armature, &locals, next, inherit_scale) * space
            }
        };
        Ok((*socket_bone, *inherit_scale, rider.placement.widen() * space))
    }

    /// Every bone's local pose, before any IK goal.
    fn locals(&self) -> Result<Vec<Trs>> {
        self.check()?;
        let bones = self.armature.bones();
        let base = |bone: usize| self.mean(&self.base, bone).unwrap_or(bones[bone].rest.into());
        let mut locals = Vec::from_iter((0..bones.len()).map(base));
        for layer in &self.layers {
            match *layer {
                Layer::Clips { ref samples, ref bone_weights, model_space } => {
                    self.apply_clips(samples, bone_weights, model_space, &mut locals);
                }
                Layer::Override { bone, pose, weights } => {
                    locals[bone] = replace(locals[bone], pose.into(), weights);
                }
                Layer::Offset { bone, delta, weight } => {
                    locals[bone] = add(locals[bone], delta.into(), weight);
                }
            }
        }
        Ok(locals)
    }

    fn apply_clips(
        &self,
        samples: &[Sample],
        weights: &[f64],
        model_space: bool,
        locals: &mut [Trs],
    ) {
        let means = (0..locals.len()).map(|bone| self.mean(samples, bone));
        let Some(means) = means.collect::<Option<Vec<_>>>() else { return };
        let (bones, beneath) = (self.armature.bones(), locals.to_vec());
        let additive =
            samples.iter().flat_map(|it| it.clip).any(|it| self.armature.clips()[it].additive);
        let axes = |pose: &[Trs], bone| {
            let turn = |it: usize| DMat3::from_quat(pose[it].rotation) * mirror(beneath[it]);
            self_and_ancestors(bones, bone).fold(DMat3::IDENTITY, |below, up| turn(up) * below)
        };
        for &bone in self.armature.parents_first() {
            let (mut mean, weight) = (means[bone], weights[bone]);
            if let Some(parent) =
                bones[bone].parent.filter(|&it| model_space && weight > weights[it])
            {
                let difference = axes(locals, parent).transpose() * axes(&means, parent);
                mean.rotation = unit(DQuat::from_mat3(&difference)) * mean.rotation;
            }
            let pose = locals[bone];
            locals[bone] =
                if additive { add(pose, mean, weight) } else { replace(pose, mean, [weight; 3]) };
        }
    }

    fn mean(&self, samples: &[Sample], bone: usize) -> Option<Trs> {
        let (bones, clips) = (self.armature.bones(), self.armature.clips());
        let total: f64 = samples.iter().map(|sample| sample.weight).sum();
        let (mut translation, mut scale) = (DVec3::ZERO, DVec3::ZERO);
        let mut rotation = DQuat::from_array([0.0; 4]);
        for &Sample { clip, time, weight } in samples {
            let pose = clip.map(|clip| &clips[clip]).map_or(bones[bone].rest.into(), |clip| {
                clip.sample(bones, bone, time.clamp(0.0, clip.duration), KeySide::After)
            });
            let sign = mixing_sign(rotation, pose.rotation);
            translation += pose.translation * (weight / total);
            rotation += pose.rotation * (sign * weight / total);
            scale += pose.scale * (weight / total);
        }
        (total > 0.0).then(|| Trs { translation, rotation: unit(rotation), scale })
    }

    fn check(&self) -> Result<()> {
        let name = self.armature.name();
        let (bones, clips) = (self.armature.bones().len(), self.armature.clips().len());
        let check_bone = |bone: usize| {
            ensure!(bone < bones, InvalidArgument, "{name} has no bone {bone}, only {bones}");
            Ok(())
        };
        let check_weight = |&weight: &f64| {
            ensure!(weight.is_finite() && weight >= 0.0, InvalidArgument, "a weight is {weight}");
            Ok(())
        };
        let check_sample = |sample: &Sample| {
            let Sample { clip, time, weight } = *sample;
            let exists = clip.is_none_or(|clip| clip < clips);
            ensure!(exists, InvalidArgument, "{name} has only {clips} clips, not {clip:?}");
            ensure!(time.is_finite(), InvalidArgument, "a time is {time}");
            check_weight(&weight)
        };
        let check_edit = |bone, pose: &Transform, weights: &[f64]| {
            ensure!(pose.is_valid(), InvalidArgument, "{pose:?} is not a valid pose");
            check_bone(bone).and(weights.iter().try_for_each(check_weight))
        };
        ensure!(self.placement.is_finite(), InvalidArgument, "a placement is not finite");
        self.base.iter().try_for_each(check_sample)?;
        self.riders.iter().try_for_each(|&(bone, ..)| check_bone(bone))?;
        self.layers.iter().try_for_each(|layer| match layer {
            Layer::Clips { samples, bone_weights, .. } => {
                let given = bone_weights.len();
                ensure!(given == bones, InvalidArgument, "{given} weights for {bones} bones");
                bone_weights.iter().try_for_each(check_weight)?;
                samples.iter().try_for_each(check_sample)
            }
            Layer::Override { bone, pose, weights } => check_edit(*bone, pose, weights),
            Layer::Offset { bone, delta, weight } => check_edit(*bone, delta, &[*weight]),
        })
    }
}

fn replace(pose: Trs, with: Trs, [translation, rotation, scale]: [f64; 3]) -> Trs {
    Trs {
        translation: pose.translation.lerp(with.translation, translation),
        rotation: mix(pose.rotation, with.rotation, rotation),
        scale: pose.scale.lerp(with.scale, scale),
    }
}

fn add(pose: Trs, delta: Trs, weight: f64) -> Trs {
    let delta = replace(Trs::IDENTITY, delta, [weight; 3]);
    Trs {
        translation: pose.translation + delta.translation,
        rotation: pose.rotation * delta.rotation,
        scale: pose.scale * delta.scale,
    }
}

fn model(armature: &Armature, locals: &[Trs], bone: usize) -> DAffine3 {
    let chain = self_and_ancestors(armature.bones(), bone);
    chain.fold(DAffine3::IDENTITY, |below, up| locals[up].matrix() * below)
}

/// What a rider's offset starts from, in model space. Without its scale, a bone's scales count by
/// their signs alone, since a mirror reverses the turns below it. The mirrors are then taken out.
fn socket(armature: &Armature, locals: &[Trs], bone: usize, inherit_scale: bool) -> DAffine3 {
    let whole = model(armature, locals, bone);
    let chain = self_and_ancestors(armature.bones(), bone).map(|it| locals[it]);
    let matrix3 = match inherit_scale {
        true => whole.matrix3 / armature.unit_scales()[bone],
        false => chain.fold(DMat3::IDENTITY, |below, up| {
            DMat3::from_quat(up.rotation) * mirror(up) * below * mirror(up)
        }),
    };
    DAffine3 { matrix3, ..whole }
}

fn mirror(pose: Trs) -> DMat3 {
    DMat3::from_diagonal(pose.scale.map(|x| if x < 0.0 { -1.0 } else { 1.0 }))
}
