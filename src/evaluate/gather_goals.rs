//! From one lane's IK goals to the kernel's input.

use glam::Vec3;

use crate::pose::ik::FootIkOffsets;
use crate::pose::inputs::{LookAtSample, LookAts, PoseInputs};
use crate::pose::kernel::{GoalsInput, LookAtInput, ReachInput};
use crate::pose::reaches::{LimbReach, Target};

pub(super) struct GoalGatherer<'a> {
    pub lane: usize,
    pub input: &'a mut GoalsInput,
}

impl GoalGatherer<'_> {
    #[inline(always)]
    pub fn add_foot_ik(&mut self, offsets: FootIkOffsets<'_>) {
        let (input, legs) = (&mut self.input.foot_ik, offsets.legs);
        if input.legs.is_empty() {
            input.hips = legs.shared.hips;
            input.legs.extend(legs.shared.bones.iter().copied());
            input.pitches = legs.can_pitch();
            input.shift = Default::default();
        }
        input.shift[self.lane] = offsets.shift().into();
        if let Some(pitch) = offsets.pitch() {
            input.pitch[self.lane] = pitch.into();
        }
        let feet = &mut input.feet[..legs.shared.bones.len()];
        for (foot, [shifts, tilts]) in feet.iter_mut().enumerate() {
            let (shift, tilt) = offsets.foot(foot);
            shifts[self.lane] = shift.into();
            tilts[self.lane] = tilt.into();
        }
    }

    #[inline(always)]
    pub fn add_look_ats(&mut self, look_ats: LookAts<'_>) {
        for LookAtSample { chain_id, chain, target: [x, y, z], weight } in look_ats.iter() {
            let new = || LookAtInput { chain: *chain, chain_id, target: Default::default() };
            let inputs = &mut self.input.look_ats;
            let input = entry(inputs, |it| it.chain_id == chain_id, new, |it| it.chain.rank);
            input.target[self.lane] = [x, y, z, weight as f32];
        }
    }

    /// `pinned` finds a reach's target on a bone of the lane's mount, in the world.
    #[inline(always)]
    pub fn add_reaches(
        &mut self,
        inputs: &PoseInputs<'_>,
        pinned: impl Fn(&LimbReach, u32) -> Target,
    ) {
        for reach @ &LimbReach { limb, pin, pole, softness, .. } in inputs.reaches.iter() {
            let target =
                pin.mount_bone().map_or_else(|| inputs.target_of(reach), |it| pinned(reach, it));
            let (order, socket, zeros) = (reach.order(), pin.socket(), Default::default());
            let new = || ReachInput {
                limb,
                order,
                socket,
                target: zeros,
                turns_tip: false,
                has_pole: false,
                rotation: zeros,
                pole: zeros,
            };
            let is_wanted =
                |it: &ReachInput| (it.order, it.socket, it.limb) == (order, socket, limb);
            let input = entry(&mut self.input.reaches, is_wanted, new, |it| it.order);
            let weight = inputs.reaches.weight_of(reach) as f32;
            input.target[self.lane] = Vec3::from(target.point).extend(weight).into();
            input.turns_tip |= target.turns_tip();
            input.has_pole |= pole != [0.0; 3];
            input.rotation[self.lane] = target.rotation;
            input.pole[self.lane] = Vec3::from(pole).extend(softness as f32).into();
        }
    }
}

/// The input that `is_wanted`, which is added if need be. They stay in order of `rank`, so each
/// lane's goals apply in its own order whatever its neighbours have.
#[inline(always)]
fn entry<T>(
    inputs: &mut Vec<T>,
    is_wanted: impl Fn(&T) -> bool,
    new: impl FnOnce() -> T,
    rank: impl Fn(&T) -> u32,
) -> &mut T {
    let index = inputs.iter().position(is_wanted).unwrap_or_else(|| {
        let new = new();
        let index = inputs.partition_point(|it| rank(it) <= rank(&new));
        inputs.insert(index, new);
        index
    });
    &mut inputs[index]
}
