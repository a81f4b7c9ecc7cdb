//! Posing a few bones in `f64`, for one instance or for a lane each of several.
//!
//! It follows the kernel's rules, but gives the same bits on every platform and in every lane. So
//! whatever feeds a crowd's state, such as a bone query or a dismount, comes from here.
//!
//! Lanes may differ in their clips, layers and overrides. They must have one character and one
//! [shape of goals](PoseInputs::goal_shape), which is read from the first.

use arrayvec::ArrayVec;
use glam::{DAffine3, DQuat};

use super::inputs::PoseInputs;
use super::kernel::pass;
use super::model::{BoneSet, Local, Locals, ModelPose, Wanted};
use super::reaches::{LimbReach, Pin, Target};
use super::rig::Socket;
use super::sample::Sampler;
use super::solve::{self, FootGoal, FootIkGoal, LimbBones, LookAtGoal, ReachGoal, TipGoal};
use super::solve::{Matrix, Pose, Quat, Vector};
use crate::character::MAX_LEGS;
use crate::support::digest::Digest;
use crate::support::math::{Doubles, MAX_DOUBLES, to_dvec3};

/// In one instance: a head and two eyes.
pub(crate) const MAX_LOOK_ATS: usize = 3;
/// In one instance: the legs of a spider.
pub(crate) const MAX_REACHES: usize = 8;

pub(crate) type Lanes<T> = ArrayVec<T, MAX_DOUBLES>;

/// Instances in the world, with their IK goals solved.
pub(crate) struct WorldPose<'a, R> {
    pub model: ModelPose<'a, R>,
    pub placement: &'a Matrix<R>,
}

/// All that riders need to know of their mounts, in the world.
#[derive(Clone)]
pub(crate) struct MountPose<R> {
    pub socket: Matrix<R>,
    /// The tip of each pinned limb, and its target.
    pins: ArrayVec<(u32, TipGoal<R>), MAX_REACHES>,
}

impl<R: Doubles> MountPose<R> {
    /// `beneath` is what the `mounts` are mounted on in turn.
    #[inline(never)]
    pub fn new(
        zero: R,
        [mounts, riders]: [&[PoseInputs<'_>]; 2],
        socket: Socket,
        beneath: Option<&Self>,
    ) -> Self {
        let pins = || {
            (0..)
                .zip(riders[0].reaches.iter())
                .filter_map(|(n, it)| Some((n, it.pin.mount_bone()?)))
        };
        let wanted = pins().map(|(_, bone)| bone).chain([socket.bone]).map(|bone| bone as usize);
        let wanted = ArrayVec::<_, { MAX_REACHES + 1 }>::from_iter(wanted);
        WorldPose::with(zero, mounts, beneath, Wanted::Bones(&wanted), |pose| {
            let pins = pins().map(|(number, bone)| {
                // A bone that the mount's LOD drops is drawn at rest on one that it keeps.
                let reaches = nth_reaches(riders, number);
                let (kept, offset) = mounts[0].lod().anchor(bone as usize);
                let targets = Lanes::from_iter(reaches.iter().map(|it| it.target));
                (reaches[0].limb.tip, pose.tip_on(kept, offset, &targets))
            });
            Self { socket: pose.socket(socket), pins: pins.collect() }
        })
    }

    pub fn pin_of(&self, limb: &LimbBones) -> &TipGoal<R> {
        &self.pins.iter().find(|it| it.0 == limb.tip).expect("it is this rider's").1
    }
}

impl PoseInputs<'_> {
    /// Adds to `digest` which goals apply, though not their targets or weights.
    #[inline(always)]
    pub fn goal_shape(&self, digest: Digest) -> Digest {
        let mut digest = digest.and(self.foot_ik.is_some().into());
        for look_at in self.look_ats.iter() {
            digest = digest.and(1 << 62 | look_at.chain_id.get() as u64);
        }
        for reach in self.reaches.iter() {
            let LimbBones { upper, lower, tip, rank: _, hinge } = reach.limb;
            let [x, y, z] = hinge.map(f32::to_bits);
            let [a, b, c]: [u64; 3] = bytemuck::cast([upper, lower, tip, x, y, z]);
            digest = digest.and_pair(a, b).and_pair(c, reach.pin.to_bits());
        }
        digest
    }

    /// Whether an IK goal can move a bone, which then depends on where the instance is.
    pub fn goals_move(&self, bone: usize) -> bool {
        let mut bones = BoneSet::default();
        bones.add(self.character(), bone);
        let Goals { hips, look_ats, reaches, .. } = Goals::moving(&mut bones, self);
        hips.is_some() || !look_ats.is_empty() || !reaches.is_empty()
    }
}

impl<R: Doubles> WorldPose<'_, R> {
    /// Gives `read` the pose of `lanes`, which is too large to return cheaply. The goals that
    /// cannot move the `wanted` bones are left out.
    #[inline(always)]
    pub fn with<T>(
        zero: R,
        lanes: &[PoseInputs<'_>],
        mount: Option<&MountPose<R>>,
        wanted: Wanted<'_>,
        read: impl FnOnce(&WorldPose<'_, R>) -> T,
    ) -> T {
        let PoseInputs {
            rig: _,
            options: _,
            placement: _,
            base: _,
            layers: _,
            overrides: _,
            foot_ik: _,
            look_ats: _,
            reaches: _,
            floats: _,
        } = lanes[0];
        let (character, mut bones) = (lanes[0].character(), BoneSet::default());
        bones.fill(character, wanted);
        let goals = lanes[0].shows_goals().then(|| Goals::moving(&mut bones, &lanes[0]));

        let (mut sampler, mut locals) = (Sampler::new(character), Locals::new());
        find_base_samples(zero, lanes, &mut sampler);
        let mut model = ModelPose::sample(zero, character, &sampler, &bones, &mut locals);
        if lanes.iter().any(|it| !it.layers.list.is_empty()) {
            model.apply_layers(lanes);
        }
        for (lane, inputs) in lanes.iter().enumerate().filter(|it| !it.1.overrides.is_empty()) {
            model.apply_overrides(lane, inputs);
        }
        let mut pose = WorldPose { model, placement: &placements(zero, lanes, mount) };
        if let Some(goals) = goals {
            pose.plant_feet(lanes, &goals);
            goals.look_ats.iter().rev().for_each(|&number| pose.look_at(lanes, number));
            goals.reaches.iter().rev().for_each(|&number| pose.reach(lanes, number, mount));
        }
        read(&pose)
    }

    #[inline(never)]
    pub fn bone(&self, bone: usize) -> Matrix<R> {
        pass!(self.model.zero, *self.placement * self.model.bone(bone))
    }

    #[inline(never)]
    pub fn socket(&self, socket: Socket) -> Matrix<R> {
        pass!(self.model.zero, *self.placement * self.model.socket(socket))
    }

    /// Targets in the world, given their space's `offset` from an aligned bone, or else from model space.
    #[inline(never)]
    fn tip_on(&self, bone: Option<usize>, offset: &DAffine3, targets: &[Target]) -> TipGoal<R> {
        let (zero, bone) = (self.model.zero, bone.map(|bone| self.model.aligned_bone(bone)));
        pass!(zero, {
            let tip = tip_goal(zero, targets).through(&Matrix::from_lanes(zero, |_| *offset));
            if let Some(bone) = bone { tip.through(&bone) } else { tip }.through(self.placement)
        })
    }

    #[inline(never)]
    fn plant_feet(&mut self, lanes: &[PoseInputs<'_>], goals: &Goals) {
        let Some(hips) = goals.hips else { return };
        let (zero, offsets) =
            (self.model.zero, Lanes::from_iter(lanes.iter().flat_map(|it| it.foot_ik)));
        let wide = |turn: glam::Quat| turn.as_dquat().into();
        let shift = Vector::from_lanes(zero, |lane| offsets[lane].shift().truncate().as_dvec3());
        let pitch = |lane: usize| wide(offsets[lane].pitch().unwrap_or_default());
        let pitch = offsets[0].pitch().map(|_| Quat::from_lanes(zero, pitch));
        let foot_goal = |leg: usize| {
            let foot = |lane: usize| offsets[lane].foot(goals.feet[leg]);
            let shift = Vector::from_lanes(zero, |lane| foot(lane).0.truncate().as_dvec3());
            FootGoal { shift, tilt: Quat::from_lanes(zero, |lane| wide(foot(lane).1)) }
        };
        pass!(zero, {
            let goal = FootIkGoal { applies: zero.constant(1.0), shift, pitch };
            solve::plant_feet(self, hips, &goals.legs, &goal, foot_goal);
        });
    }

    #[inline(never)]
    fn look_at(&mut self, lanes: &[PoseInputs<'_>], number: usize) {
        let samples = Lanes::from_iter(lanes.iter().flat_map(|it| it.look_ats.iter().nth(number)));
        let zero = self.model.zero;
        let target = Vector::from_lanes(zero, |lane| to_dvec3(samples[lane].target));
        pass!(zero, {
            let weight = zero.gather(|lane| samples[lane].weight);
            let goal = LookAtGoal { target: target - self.placement.origin, weight };
            solve::look_at(self, samples[0].chain, &goal);
        });
    }

    #[inline(never)]
    fn reach(&mut self, lanes: &[PoseInputs<'_>], number: usize, mount: Option<&MountPose<R>>) {
        let (zero, reaches) = (self.model.zero, nth_reaches(lanes, number));
        let targets =
            Lanes::from_iter(lanes.iter().zip(&reaches).map(|(it, own)| it.target_of(own)));
        let (&LimbReach { ref limb, pin, .. }, character) = (reaches[0], self.model.character);
        let has_pole = reaches.iter().any(|it| it.pole != [0.0; 3]);
        let tip_axes =
            targets.iter().any(Target::turns_tip).then(|| LimbReach::tip_axes(limb, character));
        pass!(zero, {
            let mut tip = match (pin, mount) {
                (Pin::Mount(_), Some(mount)) => *mount.pin_of(limb),
                _ => tip_goal(zero, &targets),
            };
            match pin.socket() {
                Some(socket) => {
                    tip = tip.through(&self.model.socket(socket)).through(&self.placement())
                }
                None => tip.point = tip.point - self.placement.origin,
            }
            let goal = ReachGoal {
                tip,
                tip_axes,
                pole: has_pole
                    .then_some(Vector::from_lanes(zero, |lane| to_dvec3(reaches[lane].pole))),
                weight: zero.gather(|lane| lanes[lane].reaches.weight_of(reaches[lane])),
                softness: zero.gather(|lane| reaches[lane].softness),
            };
            solve::reach(self, limb, &goal);
        });
    }
}

#[inline(always)]
fn tip_goal<R: Doubles>(zero: R, targets: &[Target]) -> TipGoal<R> {
    let rotation = Quat::from_lanes(zero, |lane| targets[lane].rotation.map(f64::from).into());
    TipGoal::new(Vector::from_lanes(zero, |lane| to_dvec3(targets[lane].point)), rotation)
}

#[inline(always)]
fn nth_reaches<'a>(lanes: &[PoseInputs<'a>], number: usize) -> Lanes<&'a LimbReach> {
    let mut reaches = Lanes::new();
    for lane in lanes {
        reaches.push(lane.reaches.iter().nth(number).expect("the lanes have one shape"));
    }
    reaches
}

#[inline(never)]
fn placements<R: Doubles>(
    zero: R,
    lanes: &[PoseInputs<'_>],
    mount: Option<&MountPose<R>>,
) -> Matrix<R> {
    pass!(zero, {
        let local = Matrix::from_lanes(zero, |lane| lanes[lane].local_placement());
        if let Some(mount) = mount { mount.socket * local } else { local }
    })
}

#[inline(never)]
fn find_base_samples<R: Doubles>(zero: R, lanes: &[PoseInputs<'_>], sampler: &mut Sampler<'_, R>) {
    for (lane, inputs) in lanes.iter().enumerate() {
        inputs.base_samples(sampler.lane(zero, lane));
    }
}

/// The goals that can move some bones. Look-ats and reaches are given by number, the last first.
#[derive(Default)]
struct Goals {
    hips: Option<u32>,
    legs: ArrayVec<LimbBones, MAX_LEGS>,
    /// The number of each leg's foot.
    feet: ArrayVec<usize, MAX_LEGS>,
    look_ats: ArrayVec<usize, MAX_LOOK_ATS>,
    reaches: ArrayVec<usize, MAX_REACHES>,
}

impl Goals {
    /// Adds their own bones to `bones`. A goal depends on those that apply before it, so they are
    /// chosen from the last.
    fn moving(bones: &mut BoneSet, inputs: &PoseInputs<'_>) -> Self {
        let (character, mut goals) = (inputs.character(), Self::default());
        let reaches = ArrayVec::<_, MAX_REACHES>::from_iter(inputs.reaches.iter());
        for (number, LimbReach { limb, pin, .. }) in reaches.into_iter().enumerate().rev() {
            if bones.position_of(limb.upper).is_some() {
                bones.add(character, limb.tip as usize);
                pin.socket().inspect(|it| bones.add(character, it.bone as usize));
                goals.reaches.push(number);
            }
        }
        let mut matters = |top: u32, tip: u32| {
            bones.position_of(top).inspect(|_| bones.add(character, tip as usize)).is_some()
        };
        let chains =
            ArrayVec::<_, MAX_LOOK_ATS>::from_iter(inputs.look_ats.iter().map(|it| it.chain));
        let numbers = (0..chains.len()).rev();
        goals
            .look_ats
            .extend(numbers.filter(|&it| matters(chains[it].bones[0], chains[it].head())));
        if let Some(legs) = inputs.foot_ik.map(|it| &it.legs.shared) {
            for (foot, leg) in legs.bones.iter().enumerate().rev() {
                if matters(leg.upper, leg.tip) {
                    goals.legs.insert(0, *leg);
                    goals.feet.insert(0, foot);
                }
            }
            goals.hips = matters(legs.hips, legs.hips).then_some(legs.hips);
        }
        goals
    }
}

impl<R: Doubles> Pose for WorldPose<'_, R> {
    type Number = R;

    #[inline(always)]
    fn parent(&self, bone: u32) -> Option<u32> {
        self.model.character.bones[bone as usize].parent.map(|parent| parent as u32)
    }

    #[inline(always)]
    fn placement(&self) -> Matrix<R> {
        Matrix { origin: Vector::constant(self.model.zero, [0.0; 3]), ..*self.placement }
    }

    #[inline(always)]
    fn local(&self, bone: u32) -> Matrix<R> {
        self.chain(self.parent(bone), bone)
    }

    #[inline(always)]
    fn joint(&self, bone: u32) -> Vector<R> {
        let Local([translation, ..]) = &self.model.locals[self.model.position_of(bone)];
        translation.axis
    }

    #[inline(always)]
    fn chain(&self, top: Option<u32>, bone: u32) -> Matrix<R> {
        self.model.chain(top, bone, DQuat::IDENTITY)
    }

    #[inline(never)]
    fn turn(&mut self, bone: u32, turn: Quat<R>, applies: R) {
        let Local([_, rotation, _]) = &mut self.model.locals[self.model.position_of(bone)];
        pass!(applies, *rotation = (turn.unit() * *rotation).where_else(applies, *rotation));
    }

    #[inline(always)]
    fn shift(&mut self, bone: u32, shift: Vector<R>, applies: R) {
        let Local([Quat { axis, .. }, ..]) = &mut self.model.locals[self.model.position_of(bone)];
        *axis = (*axis + shift).where_else(applies, *axis);
    }
}
