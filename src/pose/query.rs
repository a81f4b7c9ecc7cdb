//! Posing one bone at a time, in scalar `f64`.
//!
//! It follows the kernel's rules, but gives the same bits on every platform. So whatever feeds a
//! crowd's state, such as a bone query or a dismount, comes from here.

use arrayvec::ArrayVec;
use glam::{DAffine3, DQuat, DVec3, Vec4};
use smallvec::SmallVec;

use super::inputs::{LimbReach, LookAtSample, Overrides, PoseInputs};
use super::rig::Socket;
use super::sample::{Chain, Sampler, mirrored};
use super::solve::{
    self, FootGoal, FootIkGoal, LookAtGoal, MAX_LOOK_AT_BONES, Matrix, Pose, Quat, ReachGoal,
    Vector,
};
use crate::character::{Baked, MAX_LEGS, self_and_ancestors};
use crate::playback::{ClipSample, Mix, UpperLayer};
use crate::support::math::{Trs, to_dvec3};

/// In one instance: a head and two eyes.
pub(crate) const MAX_LOOK_ATS: usize = 3;
/// In one instance: the legs of a spider.
pub(crate) const MAX_REACHES: usize = 8;
/// Up to this many bones are posed together with no allocation.
const INLINE_BONES: usize = 64;

/// Bones that goals have corrected, each with the aligned local pose that replaces its animation.
type Corrections =
    ArrayVec<(u32, Trs), { 1 + 3 * MAX_LEGS + MAX_LOOK_ATS * MAX_LOOK_AT_BONES + 3 * MAX_REACHES }>;

/// An instance's bones in model space, worked out as they are asked for.
#[derive(Clone, Copy)]
pub(crate) struct ModelPose<'a> {
    character: &'a Baked,
    base: &'a [ClipSample],
    /// `None` if there are no layers and no overrides.
    inputs: Option<&'a PoseInputs<'a>>,
    corrections: &'a [(u32, Trs)],
}

impl<'a> ModelPose<'a> {
    /// The pose of `inputs` before any IK goal, with `base` as the samples of the base layer.
    #[inline(always)]
    pub fn before_goals(inputs: &'a PoseInputs<'a>, base: &'a [ClipSample]) -> Self {
        let has_more = !(inputs.layers.list.is_empty() & inputs.overrides.is_empty());
        Self { inputs: has_more.then_some(inputs), ..Self::of_mix(inputs.character(), base) }
    }

    /// A mix of clips with nothing over it.
    #[inline(always)]
    pub fn of_mix(character: &'a Baked, base: &'a [ClipSample]) -> Self {
        Self { character, base, inputs: None, corrections: &[] }
    }

    pub fn bone(&self, bone: usize) -> DAffine3 {
        self.chain_from(bone, Chain::to(&self.character.channels.alignments[bone]))
    }

    /// What a rider's offset starts from.
    pub fn socket(&self, Socket { bone, inherit_scale }: Socket) -> DAffine3 {
        if inherit_scale { self.bone(bone as usize) } else { self.unscaled_bone(bone as usize) }
    }

    /// Every bone's local pose, in its true axes.
    pub fn local_pose(&self) -> Vec<Trs> {
        let alignments = &self.character.channels.alignments;
        let mut pose = Vec::with_capacity(alignments.len());
        self.each_local(0..alignments.len(), |bone, local| {
            pose.push(alignments[bone].restore(&local.normalised(), false));
        });
        pose
    }

    #[inline(always)]
    fn chain_from(&self, bone: usize, mut chain: Chain) -> DAffine3 {
        let alignments = &self.character.channels.alignments;
        self.each_local(
            self_and_ancestors(&self.character.bones, bone),
            #[inline(always)]
            |bone, local| chain.prepend(local, &alignments[bone]),
        );
        chain.matrix()
    }

    /// A bone without its own scale or that of its ancestors.
    fn unscaled_bone(&self, bone: usize) -> DAffine3 {
        let alignments = &self.character.channels.alignments;
        let (mut chain, mut unscaled) = (Chain::to(&alignments[bone]), Trs::IDENTITY);
        self.each_local(self_and_ancestors(&self.character.bones, bone), |bone, local| {
            chain.prepend(local, &alignments[bone]);
            let local = alignments[bone].restore(&local.normalised(), false);
            unscaled.rotation = local.rotation * mirrored(unscaled.rotation, local.scale);
        });
        Trs { translation: chain.matrix().translation, ..unscaled }.matrix()
    }

    /// Gives `each` every one of `bones` with its aligned local pose, whose rotation may have any length.
    #[inline(always)]
    fn each_local(&self, bones: impl Iterator<Item = usize>, mut each: impl FnMut(usize, &Trs)) {
        if self.inputs.is_none() && self.corrections.is_empty() {
            return Sampler::with(
                self.character,
                self.base,
                #[inline(always)]
                |it| it.each_pose(bones, each),
            );
        }
        // Posing the bones together reads each layer once.
        let mut locals = SmallVec::<[(usize, Trs); INLINE_BONES]>::new();
        Sampler::with(self.character, self.base, |it| {
            bones.for_each(|bone| locals.push((bone, it.pose(bone))))
        });
        if let Some(inputs) = self.inputs {
            let ahead = inputs.options.ahead;
            inputs.layers.iter().for_each(|layer| self.apply_layer(&layer, ahead, &mut locals));
            self.apply_overrides(inputs.overrides, &mut locals);
        }
        for (bone, local) in &locals {
            let corrected = self.corrections.iter().find(|it| it.0 as usize == *bone);
            each(*bone, corrected.map_or(local, |(_, corrected)| corrected));
        }
    }

    fn apply_layer(&self, layer: &UpperLayer<'_>, ahead: f64, locals: &mut [(usize, Trs)]) {
        let mut mix = Mix::new();
        let total_weight = layer.samples(ahead, |sample| mix.push(sample));
        mix.iter_mut().for_each(|sample| sample.weight /= total_weight);
        Sampler::with(self.character, &mix, |sampler| {
            for (bone, local) in locals {
                let weight = layer.strength(total_weight)
                    * layer.mask.map_or(1.0, |mask| mask[*bone].into());
                if weight > 0.0 {
                    let over = sampler.pose(*bone);
                    *local = match layer.additive {
                        true => local.plus(&Trs::IDENTITY.mixed(&over, weight)),
                        false => local.mixed(&over, weight),
                    };
                }
            }
        });
    }

    fn apply_overrides(&self, overrides: Overrides<'_>, locals: &mut [(usize, Trs)]) {
        // Searching many bones for each of a ragdoll's overrides would take quadratic time.
        let by_bone = (locals.len() > INLINE_BONES).then(|| {
            let mut positions = vec![None; self.character.bones.len()];
            locals.iter().enumerate().for_each(|(position, it)| positions[it.0] = Some(position));
            positions
        });
        overrides.for_each(|bone, change| {
            let bone = bone as usize;
            let search = || locals.iter().position(|it| it.0 == bone);
            if let Some(position) = by_bone.as_ref().map_or_else(search, |it| it[bone]) {
                let alignment = &self.character.channels.alignments[bone];
                let local = &mut locals[position].1;
                *local = alignment.align(&change.apply(alignment.restore(local, false)), false);
            }
        });
    }
}

/// An instance in the world, with its IK goals solved.
pub(crate) struct WorldPose<'a> {
    inputs: PoseInputs<'a>,
    base: Mix,
    pub placement: DAffine3,
    corrections: Corrections,
}

impl<'a> WorldPose<'a> {
    /// Goals are in the world, so a rider needs the pose of its mount, and its socket on that.
    pub fn new(inputs: PoseInputs<'a>, base: Mix, mount: Option<(&Self, Socket)>) -> Self {
        let placement = match mount {
            Some((mount, socket)) => mount.socket(socket) * inputs.local_placement(),
            None => inputs.local_placement(),
        };
        let mut pose = Self { inputs, base, placement, corrections: Corrections::new() };
        pose.solve_goals(mount.map(|(mount, _)| mount));
        pose
    }

    pub fn model(&self) -> ModelPose<'_> {
        let animated = ModelPose::before_goals(&self.inputs, &self.base);
        ModelPose { corrections: &self.corrections, ..animated }
    }

    pub fn socket(&self, socket: Socket) -> DAffine3 {
        self.placement * self.model().socket(socket)
    }

    /// Where a point of one of its bones is drawn at its LOD.
    pub fn point_on(&self, bone: u32, point: [f32; 3]) -> DVec3 {
        let (kept, point) = self.inputs.lod().anchored(bone as usize, point);
        let kept =
            kept.map_or(DAffine3::IDENTITY, |bone| self.model().chain_from(bone, Chain::aligned()));
        (self.placement * kept).transform_point3(point)
    }

    fn solve_goals(&mut self, mount: Option<&Self>) {
        let PoseInputs {
            rig: _,
            options: _,
            placement: _,
            base: _,
            layers: _,
            overrides: _,
            foot_ik,
            look_ats,
            reaches,
        } = self.inputs;
        if !self.inputs.shows_goals() {
            return;
        }
        // Posing all that the solvers will ask for in one pass finds each clip's frames only once.
        let character = self.inputs.character();
        let mut bones = SmallVec::<[usize; INLINE_BONES]>::new();
        let feet = foot_ik.iter().flat_map(|it| &it.legs.shared.bones).map(|leg| leg.tip);
        let heads = look_ats.iter().map(|it| it.chain.head());
        for tip in feet.chain(heads).chain(reaches.iter().map(|it| it.limb.tip)) {
            let known = bones.len();
            for bone in self_and_ancestors(&character.bones, tip as usize) {
                if bones[..known].binary_search(&bone).is_ok() {
                    break;
                }
                bones.push(bone);
            }
            bones.sort_unstable();
        }
        let mut animated = SmallVec::<[_; INLINE_BONES]>::new();
        let keep = |bone, local: &Trs| animated.push((bone, local.normalised()));
        ModelPose::before_goals(&self.inputs, &self.base).each_local(bones.iter().copied(), keep);
        let pose = &mut SolverPose {
            character,
            animated: &animated,
            placement: self.placement,
            corrections: &mut self.corrections,
        };
        let from_origin = |point: DVec3| Vector::from(point - self.placement.translation);

        if let Some(offsets) = foot_ik {
            let pitch = offsets.pitch().map(quat);
            let goal = FootIkGoal { applies: 1.0, shift: vector(offsets.shift()), pitch };
            let legs = &offsets.legs.shared;
            solve::plant_feet(pose, legs.hips, &legs.bones, &goal, |foot| {
                let (shift, tilt) = offsets.foot(foot);
                FootGoal { shift: vector(shift), tilt: quat(tilt) }
            });
        }
        for LookAtSample { chain, target, weight, .. } in look_ats.iter() {
            let target = from_origin(to_dvec3(target));
            solve::look_at(pose, chain, &LookAtGoal { target, weight });
        }
        for LimbReach { limb, point, pin, pole, weight, softness } in reaches.iter() {
            let pinned = pin.zip(mount).map(|(bone, mount)| mount.point_on(bone, point));
            let target = from_origin(pinned.unwrap_or(to_dvec3(point)));
            let pole = to_dvec3(pole).into();
            solve::reach(pose, &limb, &ReachGoal { target, pole, weight, softness });
        }
    }
}

/// A pose as the solvers see it.
struct SolverPose<'a> {
    character: &'a Baked,
    /// Every goal's bones and their ancestors, in ascending order, with their aligned local poses.
    animated: &'a [(usize, Trs)],
    placement: DAffine3,
    corrections: &'a mut Corrections,
}

impl SolverPose<'_> {
    fn animated(&self, bone: u32) -> Trs {
        self.animated[self.animated.partition_point(|it| it.0 < bone as usize)].1
    }

    fn position_of(&self, bone: u32) -> Option<usize> {
        self.corrections.iter().position(|&(corrected, _)| corrected == bone)
    }

    fn correction(&mut self, bone: u32) -> &mut Trs {
        let position = self.position_of(bone).unwrap_or_else(|| {
            self.corrections.push((bone, self.animated(bone)));
            self.corrections.len() - 1
        });
        &mut self.corrections[position].1
    }
}

impl Pose for SolverPose<'_> {
    type Number = f64;

    fn parent(&self, bone: u32) -> Option<u32> {
        self.character.bones[bone as usize].parent.map(|parent| parent as u32)
    }

    fn placement(&self) -> Matrix<f64> {
        DAffine3::from_mat3(self.placement.matrix3).into()
    }

    fn local(&self, bone: u32) -> Matrix<f64> {
        let corrected = self.position_of(bone).map(|position| self.corrections[position].1);
        let local = corrected.unwrap_or_else(|| self.animated(bone));
        let mut chain = Chain::aligned();
        chain.prepend(&local, &self.character.channels.alignments[bone as usize]);
        chain.matrix().into()
    }

    fn joint(&self, bone: u32) -> Vector<f64> {
        self.local(bone).origin
    }

    fn chain(&self, top: Option<u32>, bone: u32) -> Matrix<f64> {
        solve::multiply_down(self, top, bone)
    }

    fn turn(&mut self, bone: u32, turn: Quat<f64>, applies: f64) {
        if applies > 0.0 {
            let Quat { axis, w } = turn.unit();
            let local = self.correction(bone);
            local.rotation = DQuat::from_xyzw(axis.x, axis.y, axis.z, w) * local.rotation;
        }
    }

    fn shift(&mut self, bone: u32, Vector { x, y, z }: Vector<f64>, applies: f64) {
        if applies > 0.0 {
            self.correction(bone).translation += DVec3::new(x, y, z);
        }
    }
}

fn vector(narrow: Vec4) -> Vector<f64> {
    narrow.truncate().as_dvec3().into()
}

fn quat(narrow: glam::Quat) -> Quat<f64> {
    Quat { axis: vector(narrow.into()), w: narrow.w.into() }
}
