//! Reaches that hold the instance's own bones or its props: where their targets are, and the order
//! in which limbs must be solved.

use arrayvec::ArrayVec;
use glam::DAffine3;

use super::Crowd;
use crate::character::{Baked, self_and_ancestors};
use crate::playback::ClipSample;
use crate::pose::inputs::PoseOptions;
use crate::pose::model::ModelPose;
use crate::pose::model::Wanted;
use crate::pose::query::{MAX_REACHES, WorldPose};
use crate::pose::reaches::{LimbReach, Pin, PropKind, Props, Target};
use crate::pose::rig::Socket;
use crate::support::store::Index;

/// How many mounts may lie between a holder and its prop, the prop's own included.
pub(super) const MAX_GRIP_DEPTH: usize = 8;

pub(super) type ReachList = ArrayVec<LimbReach, MAX_REACHES>;

/// A grip on a prop, as the host gave it.
#[derive(Clone, Copy, Debug)]
pub(super) struct PropGrip {
    pub prop: Index,
    pub bone: u32,
    pub target: Target,
}

/// Gives each reach its stage, and returns `false` if some limbs each depend on the other.
pub(super) fn assign_stages(reaches: &mut [LimbReach], character: &Baked) -> bool {
    reaches.iter_mut().for_each(|it| it.stage = 0);
    if reaches.iter().all(|it| it.pin.socket().is_none()) {
        return true;
    }
    let moves =
        |it: &LimbReach, bone: u32| character.descends(bone as usize, it.limb.upper as usize);
    // Each is a reach, one that it must follow, and by how many stages.
    let mut rules = ArrayVec::<_, { MAX_REACHES * MAX_REACHES }>::new();
    for (later, own) in reaches.iter().enumerate() {
        for (earlier, other) in reaches.iter().enumerate() {
            let overlaps = moves(other, own.limb.tip) || moves(own, other.limb.tip);
            if own.pin.socket().is_some_and(|it| moves(other, it.bone)) {
                rules.push((later, earlier, 1));
            } else if overlaps && other.limb.rank < own.limb.rank {
                rules.push((later, earlier, 0));
            }
        }
    }
    while let Some(&(later, earlier, gap)) = rules
        .iter()
        .find(|&&(later, earlier, gap)| reaches[later].stage < reaches[earlier].stage + gap)
    {
        reaches[later].stage = reaches[earlier].stage + gap;
        if usize::from(reaches[later].stage) >= reaches.len() {
            return false;
        }
    }
    true
}

impl Crowd {
    /// Puts a reach on the socket that carries a prop, or gives `None` if the holder does not carry it.
    pub(super) fn on_prop(
        &self,
        holder: Index,
        grip: &PropGrip,
        reach: LimbReach,
    ) -> Option<LimbReach> {
        let lowest = self
            .carried(holder, grip.prop)
            .last()
            .filter(|&it| self.mounts.host_of(it) == Some(holder))?;
        self.registry.baked(grip.prop).bones.get(grip.bone as usize)?;
        let mut is_rigid = true;
        let space = self.prop_space(holder, grip, |index, socket| {
            let (character, bone) = (self.registry.baked(index), socket.bone as usize);
            let channels = &character.channels;
            let mut numbers = self_and_ancestors(&character.bones, bone)
                .flat_map(|it| channels.of_bone[it].each());
            is_rigid &= !numbers.any(|(number, _)| channels.is_keyed(number));
            let rest = [ClipSample::at_rest(character)];
            ModelPose::of_mix(character, &rest, bone, |it| it.socket(socket).lane(0))
        });
        Some(LimbReach {
            pin: Pin::Own(self.mounts.socket_of(lowest)),
            target: grip.target.through(&space),
            prop: Some(if is_rigid { PropKind::Rigid } else { PropKind::Animated }),
            ..reach
        })
    }

    /// A prop, and the riders beneath it as far as the holder.
    fn carried(&self, holder: Index, prop: Index) -> impl Iterator<Item = Index> {
        self.mounts.down_from(prop).take_while(move |&it| it != holder).take(MAX_GRIP_DEPTH)
    }

    /// The bones of a prop that its carriers grip.
    pub(super) fn gripped_bones(&self, prop: Index) -> impl Iterator<Item = u32> {
        let holders = self.mounts.down_from(prop).skip(1).take(MAX_GRIP_DEPTH);
        let grips = holders.flat_map(|holder| self.features.reaches.props_of(holder));
        grips.filter(move |(_, it)| it.prop == prop).map(|(_, it)| it.bone)
    }

    /// The held bone, in the space of the holder's socket. `socket_of` poses one bone of an instance.
    fn prop_space(
        &self,
        holder: Index,
        grip: &PropGrip,
        mut socket_of: impl FnMut(Index, Socket) -> DAffine3,
    ) -> DAffine3 {
        let (mut space, mut socket) =
            (DAffine3::IDENTITY, Socket { bone: grip.bone, inherit_scale: true });
        for index in self.carried(holder, grip.prop) {
            space = *self.stored_placement(index) * socket_of(index, socket) * space;
            socket = self.mounts.socket_of(index);
        }
        space
    }

    /// Call this after a change to what an instance carries. Each grip of it, or of those that it
    /// rides, follows its prop. A grip ends if the prop has left, or is now moved by the limb itself.
    pub(super) fn refresh_grips_down_from(&mut self, mut next: Option<Index>) {
        for _ in 0..MAX_GRIP_DEPTH {
            let Some(holder) = next else { return };
            self.refresh_grips(holder);
            next = self.mounts.host_of(holder);
        }
    }

    pub(super) fn refresh_grips(&mut self, holder: Index) {
        let store = &self.features.reaches;
        if store.props_of(holder).is_empty() {
            return;
        }
        let (present, character) = (store.present(holder), self.registry.baked(holder));
        let mut reaches =
            ReachList::from_iter(present.clone().filter(|it| it.prop.is_none()).copied());
        for &reach in present.filter(|it| it.prop.is_some()) {
            let grip = store.prop_grip(holder, &reach.limb);
            if let Some(moved) = grip.and_then(|grip| self.on_prop(holder, grip, reach)) {
                reaches.push(moved);
                if !assign_stages(&mut reaches, character) {
                    reaches.pop();
                }
            }
        }
        assign_stages(&mut reaches, character);
        self.features.reaches.replace(holder, &reaches);
    }
}

impl Props for Crowd {
    fn posed_target(&self, holder: Index, reach: &LimbReach, at: PoseOptions) -> Option<Target> {
        let grip = self.features.reaches.prop_grip(holder, &reach.limb)?;
        // A prop's own goals could depend on the limb that holds it.
        let options =
            PoseOptions { has_fine_goals: false, has_reaches: false, rounding: None, ..at };
        let is_plain = |index| self.pose_inputs(index, options).overrides.is_empty();
        if reach.prop == Some(PropKind::Rigid) && self.carried(holder, grip.prop).all(is_plain) {
            return None;
        }
        let space = self.prop_space(holder, grip, |index, socket| {
            let inputs = self.pose_inputs(index, options);
            let (kept, offset) = inputs.lod().anchor(socket.bone as usize);
            WorldPose::with(0.0, &[inputs], None, Wanted::Bones(kept.as_slice()), |it| match kept {
                Some(bone) if bone == socket.bone as usize => it.model.socket(socket).lane(0),
                Some(bone) => it.model.aligned_bone(bone).lane(0) * *offset,
                None => *offset,
            })
        });
        Some(grip.target.through(&space))
    }
}
