//! Posing a few bones in `f64`, for one instance or for a lane each of several.
//!
//! It follows the kernel's rules, but gives the same bits on every platform and in every lane. So
//! whatever feeds a crowd's state, such as a bone query or a dismount, comes from here.
//!
//! Lanes may differ in their clips, layers and overrides. They must have one character and one
//! [shape of goals](PoseInputs::goal_shape), which is read from the first.

use arrayvec::ArrayVec;
use glam::DQuat;

use super::inputs::{LimbReach, PoseInputs};
use super::kernel::pass;
use super::model::{BoneSet, Local, Locals, ModelPose};
use super::rig::Socket;
use super::sample::{Sampler, blend_channel};
use super::solve::{self, FootGoal, FootIkGoal, LimbBones, LookAtGoal, ReachGoal};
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
    pins: ArrayVec<(u32, Vector<R>), MAX_REACHES>,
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
        let pins = || (0..).zip(riders[0].reaches.iter()).filter_map(|(n, it)| Some((n, it.pin?)));
        let wanted = pins().map(|(_, bone)| bone).chain([socket.bone]).map(|bone| bone as usize);
        let wanted = ArrayVec::<_, { MAX_REACHES + 1 }>::from_iter(wanted);
        WorldPose::with(zero, mounts, beneath, Some(&wanted), |pose| {
            let pins = pins().map(|(number, bone)| {
                // A bone that the mount's LOD drops is drawn at rest on one that it keeps.
                let reaches = nth_reaches(riders, number);
                let anchor = |it: &LimbReach| mounts[0].lod().anchored(bone as usize, it.point);
                let points = Lanes::from_iter(reaches.iter().map(|it| anchor(it).1));
                let point = Vector::from_lanes(zero, |lane| points[lane]);
                (reaches[0].limb.tip, pose.point_on(anchor(&reaches[0]).0, point))
            });
            Self { socket: pose.socket(socket), pins: pins.collect() }
        })
    }

    pub fn pin_of(&self, limb: &LimbBones) -> &Vector<R> {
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
        for LimbReach { limb, pin, .. } in self.reaches.iter() {
            let LimbBones { upper, lower, tip, rank: _, hinge } = limb;
            let ([x, y, z], pin) = (hinge.map(f32::to_bits), pin.unwrap_or(u32::MAX));
            let [a, b, c, d]: [u64; 4] = bytemuck::cast([upper, lower, tip, pin, x, y, z, 0]);
            digest = digest.and_pair(a, b).and_pair(c, d);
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
    /// Gives `read` the pose of `lanes`, which is too large to return cheaply. If it will ask only
    /// for some `wanted` bones and their ancestors, the goals that cannot move those are left out.
    #[inline(always)]
    pub fn with<T>(
        zero: R,
        lanes: &[PoseInputs<'_>],
        mount: Option<&MountPose<R>>,
        wanted: Option<&[usize]>,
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
        } = lanes[0];
        let (character, mut bones) = (lanes[0].character(), BoneSet::default());
        match wanted {
            Some(wanted) => wanted.iter().for_each(|&bone| bones.add(character, bone)),
            None => bones.add_all(character),
        }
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

    /// Where a point is that lies on an aligned bone, or else in model space.
    #[inline(never)]
    fn point_on(&self, bone: Option<usize>, point: Vector<R>) -> Vector<R> {
        let bone = bone.map(|bone| self.chain(None, bone as u32));
        pass!(self.model.zero, {
            self.placement.point(if let Some(bone) = bone { bone.point(point) } else { point })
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
        let target = match reaches[0].pin.and(mount) {
            Some(mount) => *mount.pin_of(&reaches[0].limb),
            None => Vector::from_lanes(zero, |lane| to_dvec3(reaches[lane].point)),
        };
        pass!(zero, {
            let goal = ReachGoal {
                target: target - self.placement.origin,
                pole: Vector::from_lanes(zero, |lane| to_dvec3(reaches[lane].pole)),
                weight: zero.gather(|lane| reaches[lane].weight),
                softness: zero.gather(|lane| reaches[lane].softness),
            };
            solve::reach(self, &reaches[0].limb, &goal);
        });
    }
}

#[inline(always)]
fn nth_reaches(lanes: &[PoseInputs<'_>], number: usize) -> Lanes<LimbReach> {
    let mut reaches = Lanes::new();
    for lane in lanes {
        reaches.push(lane.reaches.nth(number).expect("the lanes have one shape"));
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

impl<R: Doubles> ModelPose<'_, R> {
    /// Applies each lane's first layer, then each one's second, and so on.
    #[inline(never)]
    fn apply_layers(&mut self, lanes: &[PoseInputs<'_>]) {
        let (zero, mut stacks) = (self.zero, Lanes::new());
        stacks.extend(lanes.iter().map(|it| it.layers.iter()));
        loop {
            let mut sampler = Sampler::new(self.character);
            let (mut strength, mut additive, mut masks) = (zero, zero, [None; MAX_DOUBLES]);
            for (lane, stack) in stacks.iter_mut().enumerate() {
                for layer in stack.filter(|layer| layer.weight > 0.0) {
                    let (total_weight, own_strength) =
                        lanes[lane].options.sample_layer(&layer, sampler.lane(zero, lane));
                    if total_weight > 0.0 {
                        sampler.normalise(lane, total_weight);
                        strength.lanes_mut()[lane] = own_strength;
                        additive.lanes_mut()[lane] = layer.additive.into();
                        masks[lane] = layer.mask;
                        break;
                    }
                }
            }
            if sampler.is_empty() {
                return;
            }
            self.apply_layer(&sampler, [strength, additive], &masks);
        }
    }

    #[inline(never)]
    fn apply_layer(
        &mut self,
        sampler: &Sampler<'_, R>,
        [strength, additive]: [R; 2],
        masks: &[Option<&[f32]>; MAX_DOUBLES],
    ) {
        let (zero, channels) = (self.zero, &self.character.channels);
        pass!(zero, {
            for (bone, Local(local)) in self.bones.iter().zip(&mut *self.locals) {
                let mask = |lane: usize| masks[lane].map_or(1.0, |it| it[bone as usize].into());
                let weight = strength * zero.gather(mask);
                for (number, property) in channels.of_bone[bone as usize].each() {
                    if channels.is_keyed(number) && weight.any_gt(zero) {
                        let values = [local[property as usize], sampler.channel(number, property)];
                        local[property as usize] =
                            blend_channel(property, values, weight, additive);
                    }
                }
            }
        });
    }

    /// Few overrides are on the bones that a query needs, so each lane takes its own in turn.
    #[inline(never)]
    fn apply_overrides(&mut self, lane: usize, inputs: &PoseInputs<'_>) {
        inputs.overrides.for_each(|bone, change| {
            if let Some(position) = self.bones.position_of(bone) {
                let alignment = &self.character.channels.alignments[bone as usize];
                let changed =
                    change.apply(alignment.restore(&self.locals[position].lane(lane), false));
                self.locals[position].set_lane(lane, &alignment.align(&changed, false));
            }
        });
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
        let mut matters = |top: u32, tip: u32| {
            bones
                .position_of(top)
                .inspect(|_| bones.add(inputs.character(), tip as usize))
                .is_some()
        };
        let mut goals = Self::default();
        let limbs = ArrayVec::<_, MAX_REACHES>::from_iter(inputs.reaches.iter().map(|it| it.limb));
        let numbers = (0..limbs.len()).rev();
        goals.reaches.extend(numbers.filter(|&it| matters(limbs[it].upper, limbs[it].tip)));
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
