//! Posing one bone at a time, in scalar `f64`.
//!
//! It follows the kernel's rules, but gives the same bits on every platform. So whatever feeds a
//! crowd's state, such as a bone query or a dismount, comes from here.

use arrayvec::ArrayVec;
use glam::{DAffine3, DQuat, DVec3, Vec4};
use smallvec::SmallVec;

use super::inputs::{LimbReach, LookAtSample, Overrides, PoseInputs, PoseOptions};
use super::rig::Socket;
use super::sample::{Chain, Sampler, mirrored};
use super::solve::{self, FootGoal, FootIkGoal, LookAtGoal, Matrix, Pose, Quat, ReachGoal, Vector};
use crate::character::{Baked, MAX_LEGS, self_and_ancestors};
use crate::playback::{ClipSample, Mix, UpperLayer};
use crate::support::math::{Trs, to_dvec3};

/// In one instance: a head and two eyes.
pub(crate) const MAX_LOOK_ATS: usize = 3;
/// In one instance: the legs of a spider.
pub(crate) const MAX_REACHES: usize = 8;
/// Up to this many bones are posed together with no allocation.
const INLINE_BONES: usize = 64;

/// Bones with their aligned local poses, whose rotations may have any length.
type Locals = SmallVec<[(usize, Trs); INLINE_BONES]>;

/// An instance's bones in model space, worked out as they are asked for.
#[derive(Clone, Copy)]
pub(crate) struct ModelPose<'a> {
    character: &'a Baked,
    base: &'a [ClipSample],
    /// `None` if there are no layers and no overrides.
    inputs: Option<&'a PoseInputs<'a>>,
    /// Local poses after IK goals, in ascending order of bone.
    solved: &'a [(usize, Trs)],
    /// `solved` has every bone that will be asked for, so nothing need be sampled.
    is_all_solved: bool,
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
        Self { character, base, inputs: None, solved: &[], is_all_solved: false }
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
        let find = |bone| {
            self.solved.binary_search_by_key(&bone, |it| it.0).ok().map(|it| &self.solved[it].1)
        };
        if self.is_all_solved {
            for bone in bones {
                each(bone, find(bone).expect("it was wanted"));
            }
            return;
        }
        if self.inputs.is_none() && self.solved.is_empty() {
            return Sampler::with(
                self.character,
                self.base,
                #[inline(always)]
                |it| it.each_pose(bones, each),
            );
        }
        let mut locals = Locals::new();
        self.animate(bones, &mut locals);
        locals.iter().for_each(|(bone, local)| each(*bone, find(*bone).unwrap_or(local)));
    }

    /// Appends `bones` as they are before any goal. Posing them together reads each layer once.
    #[inline(always)]
    fn animate(&self, bones: impl Iterator<Item = usize>, locals: &mut Locals) {
        Sampler::with(
            self.character,
            self.base,
            #[inline(always)]
            |it| {
                for bone in bones {
                    locals.push((bone, it.raw_pose(bone)));
                }
            },
        );
        if let Some(inputs) = self.inputs {
            inputs
                .layers
                .iter()
                .for_each(|layer| self.apply_layer(&layer, &inputs.options, locals));
            self.apply_overrides(inputs.overrides, locals);
        }
    }

    fn apply_layer(
        &self,
        layer: &UpperLayer<'_>,
        options: &PoseOptions,
        locals: &mut [(usize, Trs)],
    ) {
        let mut mix = Mix::new();
        let (total_weight, strength) = options.sample_layer(layer, |sample| mix.push(sample));
        mix.iter_mut().for_each(|sample| sample.weight /= total_weight);
        Sampler::with(self.character, &mix, |sampler| {
            for (bone, local) in locals {
                let weight = strength * layer.mask.map_or(1.0, |mask| mask[*bone].into());
                if weight == 1.0 && !layer.additive {
                    *local = sampler.raw_pose(*bone);
                } else if weight > 0.0 {
                    let (under, over) = (local.normalised(), sampler.raw_pose(*bone).normalised());
                    *local = match layer.additive {
                        true => under.plus(&Trs::IDENTITY.mixed(&over, weight)),
                        false => under.mixed(&over, weight),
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
                *local = alignment
                    .align(&change.apply(alignment.restore(&local.normalised(), false)), false);
            }
        });
    }
}

/// An instance in the world, with its IK goals solved.
pub(crate) struct WorldPose<'a> {
    inputs: &'a PoseInputs<'a>,
    pub model: ModelPose<'a>,
    pub placement: DAffine3,
}

/// All that a rider needs to know of its mount, in the world.
pub(crate) struct MountPose {
    socket: DAffine3,
    /// For each of the rider's pins: its bone and local point, and that point in world space.
    pins: ArrayVec<((u32, [f32; 3]), DVec3), MAX_REACHES>,
}

impl MountPose {
    pub fn pin(&self, bone: u32, point: [f32; 3]) -> DVec3 {
        self.pins.iter().find(|it| it.0 == (bone, point)).expect("it is this rider's").1
    }
}

impl PoseInputs<'_> {
    /// Where the instance is in the world.
    pub fn placement_on(&self, mount: Option<&MountPose>) -> DAffine3 {
        let local = self.local_placement();
        mount.map_or(local, |it| it.socket * local)
    }

    /// The socket and pin targets that this instance gives a `rider`. `own` is this instance's own mount.
    pub fn as_mount_of(
        &self,
        own: Option<&MountPose>,
        rider: &PoseInputs<'_>,
        socket: Socket,
    ) -> MountPose {
        let pins = rider.reaches.iter().filter_map(|it| Some((it.pin?, it.point)));
        let pins = ArrayVec::<_, MAX_REACHES>::from_iter(pins);
        let wanted = pins.iter().map(|it| it.0).chain([socket.bone]).map(|bone| bone as usize);
        let wanted = ArrayVec::<_, { MAX_REACHES + 1 }>::from_iter(wanted);
        WorldPose::with(self, own, Some(&wanted), |pose| MountPose {
            socket: pose.placement * pose.model.socket(socket),
            pins: pins.iter().map(|&pin| (pin, pose.point_on(pin.0, pin.1))).collect(),
        })
    }
}

impl WorldPose<'_> {
    /// Gives `read` the pose, which is too large to return cheaply. If it will ask only for some
    /// `wanted` bones and their ancestors, the goals that cannot move those are left out.
    #[inline(never)]
    pub fn with<T>(
        inputs: &PoseInputs<'_>,
        mount: Option<&MountPose>,
        wanted: Option<&[usize]>,
        read: impl FnOnce(&WorldPose<'_>) -> T,
    ) -> T {
        let (base, placement) = (inputs.base_mix(), inputs.placement_on(mount));
        let (mut model, mut solved) = (ModelPose::before_goals(inputs, &base), Locals::new());
        if inputs.shows_goals() {
            solve_goals(inputs, &model, &placement, mount, wanted, &mut solved);
            model = ModelPose { solved: &solved, is_all_solved: wanted.is_some(), ..model };
        }
        read(&WorldPose { inputs, model, placement })
    }

    /// Where a point of one of its bones is drawn at its LOD.
    fn point_on(&self, bone: u32, point: [f32; 3]) -> DVec3 {
        let (kept, point) = self.inputs.lod().anchored(bone as usize, point);
        let kept =
            kept.map_or(DAffine3::IDENTITY, |it| self.model.chain_from(it, Chain::aligned()));
        (self.placement * kept).transform_point3(point)
    }
}

/// Fills `solved` with the `wanted` bones, those of each goal that can move them, and all their ancestors.
fn solve_goals(
    inputs: &PoseInputs<'_>,
    animated: &ModelPose<'_>,
    placement: &DAffine3,
    mount: Option<&MountPose>,
    wanted: Option<&[usize]>,
    solved: &mut Locals,
) {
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
    } = inputs;
    let character = inputs.character();
    let mut needed = NeededBones { character, sorted: SmallVec::new(), is_every: wanted.is_none() };
    wanted.unwrap_or_default().iter().for_each(|&bone| needed.add(bone));

    // A goal depends on those that apply before it, so they are chosen from the last.
    let mut chosen_reaches = ArrayVec::<_, MAX_REACHES>::new();
    reaches.iter().for_each(|it| chosen_reaches.insert(0, it));
    chosen_reaches.retain(|it| needed.choose(it.limb.upper, it.limb.tip));
    let mut chosen_look_ats = ArrayVec::<_, MAX_LOOK_ATS>::new();
    look_ats.iter().for_each(|it| chosen_look_ats.insert(0, it));
    chosen_look_ats.retain(|it| needed.choose(it.chain.bones[0], it.chain.head()));
    let (mut legs, mut feet) = (ArrayVec::<_, MAX_LEGS>::new(), ArrayVec::<_, MAX_LEGS>::new());
    let foot_ik = foot_ik.filter(|it| {
        for (foot, leg) in it.legs.shared.bones.iter().enumerate().rev() {
            if needed.choose(leg.upper, leg.tip) {
                legs.insert(0, *leg);
                feet.insert(0, foot);
            }
        }
        needed.choose(it.legs.shared.hips, it.legs.shared.hips)
    });

    animated.animate(needed.sorted.iter().copied(), solved);
    let pose = &mut SolverPose { character, locals: solved, placement };
    let from_origin = |point: DVec3| Vector::from(point - placement.translation);
    if let Some(offsets) = foot_ik {
        let pitch = offsets.pitch().map(quat);
        let goal = FootIkGoal { applies: 1.0, shift: vector(offsets.shift()), pitch };
        solve::plant_feet(pose, offsets.legs.shared.hips, &legs, &goal, |leg| {
            let (shift, tilt) = offsets.foot(feet[leg]);
            FootGoal { shift: vector(shift), tilt: quat(tilt) }
        });
    }
    for &LookAtSample { chain, target, weight, .. } in chosen_look_ats.iter().rev() {
        let target = from_origin(to_dvec3(target));
        solve::look_at(pose, chain, &LookAtGoal { target, weight });
    }
    for &LimbReach { limb, point, pin, pole, weight, softness } in chosen_reaches.iter().rev() {
        let pinned = pin.zip(mount).map(|(bone, mount)| mount.pin(bone, point));
        let target = from_origin(pinned.unwrap_or(to_dvec3(point)));
        let pole = to_dvec3(pole).into();
        solve::reach(pose, &limb, &ReachGoal { target, pole, weight, softness });
    }
}

/// A set of bones that has the ancestors of each.
struct NeededBones<'a> {
    character: &'a Baked,
    sorted: SmallVec<[usize; INLINE_BONES]>,
    /// The caller wants the whole pose, so every goal is needed.
    is_every: bool,
}

impl NeededBones<'_> {
    fn add(&mut self, tip: usize) {
        let known = self.sorted.len();
        for bone in self_and_ancestors(&self.character.bones, tip) {
            if self.sorted[..known].binary_search(&bone).is_ok() {
                break;
            }
            self.sorted.push(bone);
        }
        self.sorted.sort_unstable();
    }

    /// Whether a goal on the bones from `top` down to `tip` moves any that is needed. If it does,
    /// they are all needed.
    fn choose(&mut self, top: u32, tip: u32) -> bool {
        let matters = self.is_every || self.sorted.binary_search(&(top as usize)).is_ok();
        if matters {
            self.add(tip as usize);
        }
        matters
    }
}

/// A pose as the solvers see it.
struct SolverPose<'a> {
    character: &'a Baked,
    /// Every goal's bones and their ancestors, in ascending order.
    locals: &'a mut [(usize, Trs)],
    placement: &'a DAffine3,
}

impl SolverPose<'_> {
    fn position_of(&self, bone: u32) -> usize {
        self.locals.partition_point(|it| it.0 < bone as usize)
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
        self.chain(self.parent(bone), bone)
    }

    fn joint(&self, bone: u32) -> Vector<f64> {
        self.locals[self.position_of(bone)].1.translation.into()
    }

    fn chain(&self, top: Option<u32>, bone: u32) -> Matrix<f64> {
        let (alignments, mut chain) = (&self.character.channels.alignments, Chain::aligned());
        let bones = self_and_ancestors(&self.character.bones, bone as usize);
        for bone in bones.take_while(|&it| Some(it as u32) != top) {
            chain.prepend(&self.locals[self.position_of(bone as u32)].1, &alignments[bone]);
        }
        chain.matrix().into()
    }

    fn turn(&mut self, bone: u32, turn: Quat<f64>, applies: f64) {
        if applies > 0.0 {
            let Quat { axis, w } = turn.unit();
            let local = &mut self.locals[self.position_of(bone)].1;
            local.rotation = DQuat::from_xyzw(axis.x, axis.y, axis.z, w) * local.rotation;
        }
    }

    fn shift(&mut self, bone: u32, Vector { x, y, z }: Vector<f64>, applies: f64) {
        if applies > 0.0 {
            self.locals[self.position_of(bone)].1.translation += DVec3::new(x, y, z);
        }
    }
}

fn vector(narrow: Vec4) -> Vector<f64> {
    narrow.truncate().as_dvec3().into()
}

fn quat(narrow: glam::Quat) -> Quat<f64> {
    Quat { axis: vector(narrow.into()), w: narrow.w.into() }
}
