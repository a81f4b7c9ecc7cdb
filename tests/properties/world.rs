//! A crowd, beside a naive record of what was done to it that the reference can pose.

use std::collections::BTreeMap;

use cavalcade::reference::{Figure, Sample};
use cavalcade::*;
use glam::{DAffine3, Quat};

use crate::armatures::{DROPPED, Kind};
use crate::checks::{assert_near, widen};
use crate::history::{Action, Order};
use crate::playback::{ADDITIVE_LAYER, Playback};

/// What an instance plays once it is rounded. Each layer has the factor on its weights.
#[derive(Clone)]
pub struct StandIn {
    pub base: Vec<Sample>,
    pub layers: BTreeMap<u8, (Vec<Sample>, f64)>,
}

pub struct World {
    pub kinds: Vec<Kind>,
    pub crowd: Crowd,
    pub members: BTreeMap<Instance, Member>,
    /// What the reference takes for some base layers, in place of what they play.
    pub stand_ins: BTreeMap<Instance, StandIn>,
}

#[derive(Default)]
pub struct Member {
    pub kind: usize,
    pub seat: Option<Seat>,
    playback: Playback,
    follows_root_motion: bool,
    /// Each layer's weight for each bone.
    pub layers: BTreeMap<u8, Vec<f64>>,
    overrides: BTreeMap<usize, (usize, Transform, f64)>,
}

#[derive(Clone, Copy)]
pub struct Seat {
    host: Instance,
    bone: usize,
    offset: Affine,
    inherit_scale: bool,
}

impl World {
    pub fn new(kinds: Vec<Kind>) -> Self {
        Self { kinds, crowd: Crowd::new(), members: BTreeMap::new(), stand_ins: BTreeMap::new() }
    }

    pub fn pick(&self, number: usize) -> Option<Instance> {
        self.members.keys().nth(number.checked_rem(self.members.len())?).copied()
    }

    /// Acts, and checks everyone's playback against the model. So the times, weights and placements
    /// that the reference takes from the crowd are known to be right.
    pub fn act(&mut self, action: &Action) {
        match *action {
            Action::Spawn { character, placement, count } => {
                let kind = character % self.kinds.len();
                for _ in 0..count {
                    let instance =
                        self.crowd.spawn(&self.kinds[kind].character, placement).unwrap();
                    assert_eq!(self.crowd.placement(instance).unwrap(), placement);
                    let member = Member { kind, ..Member::default() };
                    assert!(self.members.insert(instance, member).is_none());
                }
            }
            Action::Advance(seconds) => self.advance(seconds),
            Action::To(who, ref order) => {
                self.pick(who).into_iter().for_each(|it| self.obey(it, order))
            }
        }
        assert_eq!(self.crowd.len(), self.members.len());
        for (&who, member) in &self.members {
            member.playback.check(&self.kinds[member.kind], &self.crowd, who);
        }
    }

    fn advance(&mut self, seconds: f64) {
        let before = self.crowd.clone();
        self.crowd.advance(seconds).unwrap();
        for (&who, member) in &mut self.members {
            member.playback.advance(&self.kinds[member.kind], &self.crowd, who, seconds);
            if member.seat.is_none() {
                let moved = if member.follows_root_motion {
                    self.crowd.root_motion(who).unwrap()
                } else {
                    Affine::IDENTITY
                };
                let want = widen(before.placement(who).unwrap()) * widen(moved);
                assert_near(&[widen(self.crowd.placement(who).unwrap())], &[want], "placement");
            }
        }
    }

    fn obey(&mut self, who: Instance, order: &Order) {
        let character = self.kinds[self.members[&who].kind].character.clone();
        let bone_of =
            |of: &Character, pick: usize| of.bone_ids().nth(pick % of.bones().len()).unwrap();
        let root_motion = self.crowd.root_motion(who).unwrap();
        match *order {
            Order::Despawn => self.without_moving_anyone(|world| {
                world.crowd.despawn(who).unwrap();
                world.members.remove(&who);
                world
                    .members
                    .values_mut()
                    .for_each(|it| it.seat = it.seat.filter(|on| on.host != who));
            }),
            Order::Dismount => self.without_moving_anyone(|world| {
                world.crowd.dismount(who).unwrap();
                world.member(who).seat = None;
            }),
            Order::Mount { host, bone, offset, inherit_scale } => {
                let host = self.pick(host).unwrap();
                let bone = bone_of(&self.kinds[self.members[&host].kind].character, bone);
                let result = self.crowd.mount(
                    who,
                    host,
                    Mount::on(bone).offset(offset).inherit_scale(inherit_scale),
                );
                let mut beneath =
                    std::iter::successors(Some(host), |it| Some(self.members[it].seat?.host));
                if beneath.any(|it| it == who) {
                    assert_eq!(result.unwrap_err().kind(), ErrorKind::MountCycle);
                } else {
                    result.unwrap();
                    self.member(who).seat =
                        Some(Seat { host, bone: bone.index(), offset, inherit_scale });
                }
            }
            Order::FollowRootMotion => {
                self.crowd.set_follows_root_motion(who, true).unwrap();
                self.member(who).follows_root_motion = true;
            }
            Order::Control { layer, ref control } => {
                let member = self.members.get_mut(&who).unwrap();
                member.playback.obey(
                    &self.kinds[member.kind],
                    &mut self.crowd,
                    who,
                    layer,
                    control,
                );
            }
            Order::RemoveLayer(number) => {
                let had_it = self.member(who).layers.remove(&number).is_some();
                self.member(who).playback.layers.remove(&number);
                assert_eq!(self.crowd.remove_layer(who.layer(number)).is_ok(), had_it);
            }
            Order::RemoveOverride(pick) => {
                let overridden = self.member(who).overrides.keys().next().copied();
                let bone = bone_of(&character, overridden.unwrap_or(pick));
                self.crowd.remove_override(who, bone).unwrap();
                self.member(who).overrides.remove(&bone.index());
            }
            Order::SetLayer { layer: number, weight, mask, ref first } => {
                let additive = number == ADDITIVE_LAYER;
                let layer =
                    if additive { Layer::additive() } else { Layer::overriding() }.weight(weight);
                let branch = mask.map(|(top, weight)| (bone_of(&character, top), weight));
                let mask =
                    branch.map(|(top, it)| Mask::new(&character).with_branch(top, it).unwrap());
                self.crowd
                    .set_layer(who.layer(number), mask.as_ref().map_or(layer, |it| layer.mask(it)))
                    .unwrap();
                self.member(who).playback.layers.entry(number).or_default();
                self.obey(who, &Order::Control { layer: number, control: first.clone() });
                let weights = (0..character.bones().len()).map(|bone| match branch {
                    Some((top, it)) if descends(character.bones(), bone, top.index()) => {
                        weight * it
                    }
                    Some(_) => 0.0,
                    None => weight,
                });
                self.member(who).layers.insert(number, weights.collect());
            }
            Order::Override { kind, bone, change, weight } => {
                let bone = bone_of(&character, bone);
                let rest = Quat::from_array(character.bones()[bone.index()].rest().rotation());
                let pose =
                    change.with_rotation((rest * Quat::from_array(change.rotation())).into());
                let (made, given) = match kind {
                    0 => (Override::pose(pose), pose),
                    1 => (Override::rotation(pose.rotation()), pose),
                    _ => (Override::offset(change), change),
                };
                self.crowd.set_override(who, bone, made.weight(weight)).unwrap();
                self.member(who).overrides.insert(bone.index(), (kind, given, weight));
            }
        }
        if let Ok(after) = self.crowd.root_motion(who) {
            assert_eq!(after, root_motion, "an order leaves the last step's root motion");
        }
    }

    fn member(&mut self, who: Instance) -> &mut Member {
        self.members.get_mut(&who).unwrap()
    }

    fn without_moving_anyone(&mut self, change: impl FnOnce(&mut Self)) {
        let before = self.reference(0);
        change(self);
        self.reference(0)
            .iter()
            .for_each(|(who, after)| assert_near(after, &before[who], "stays put"));
    }

    /// Everyone's bones, by the reference.
    pub fn reference(&self, level: usize) -> BTreeMap<Instance, Vec<DAffine3>> {
        let roots = self.members.iter().filter(|(_, member)| member.seat.is_none());
        let groups = roots.flat_map(|(&root, _)| {
            let mut order = Vec::new();
            let parts = self.figure(root, level, &mut order).pose().unwrap();
            let parts = parts.into_iter().map(|bones| bones.into_iter().map(widen).collect());
            order.into_iter().zip(parts)
        });
        groups.collect()
    }

    /// An instance with no riders, at full detail.
    pub fn own_figure(
        &self,
        who: Instance,
        placement: Affine,
        stand_in: Option<&StandIn>,
    ) -> Figure<'_> {
        let (member, crowd) = (&self.members[&who], &self.crowd);
        let armature = &self.kinds[member.kind].armature;
        let samples = |layer| {
            let playing = Vec::from_iter(crowd.playing(who.layer(layer)).unwrap());
            let total: f64 = playing.iter().map(Playing::weight).sum();
            assert!(total < 1.0 + 1e-9, "the weights sum to {total}");
            let sample =
                |it: &Playing| Sample::new(Some(it.clip().index()), it.time(), it.weight());
            (Vec::from_iter(playing.iter().map(sample)), total.min(1.0))
        };

        let (base, total) = samples(0);
        let played = || base.into_iter().chain([Sample::new(None, 0.0, 1.0 - total)]).collect();
        let base = stand_in.map_or_else(played, |it| it.base.clone());
        let mut figure = Figure::new(armature, placement).with_mix(base);
        for (&number, weights) in &member.layers {
            let (samples, total) =
                stand_in.map_or_else(|| samples(number), |it| it.layers[&number].clone());
            figure = figure.with_layer(samples, weights.iter().map(|weight| weight * total));
        }
        for (&bone, &(kind, given, weight)) in &member.overrides {
            figure = match kind {
                0 => figure.with_override(bone, given, [weight; 3]),
                1 => figure.with_override(bone, given, [0.0, weight, 0.0]),
                _ => figure.with_offset(bone, given, weight),
            };
        }
        figure
    }

    fn figure(&self, who: Instance, level: usize, order: &mut Vec<Instance>) -> Figure<'_> {
        order.push(who);
        let member = &self.members[&who];
        let armature = &self.kinds[member.kind].armature;
        let placement = member.seat.map_or(self.crowd.placement(who).unwrap(), |seat| seat.offset);
        let mut figure = self.own_figure(who, placement, self.stand_ins.get(&who));
        let riders = self.members.iter().filter_map(|(&it, member)| Some((it, member.seat?)));
        let riders = Vec::from_iter(riders.filter(|(_, seat)| seat.host == who));
        let bones = armature.bones();
        for (index, bone) in bones.iter().enumerate() {
            let carries = riders.iter().any(|(_, seat)| descends(bones, seat.bone, index));
            if level > 0 && descends(bones, index, DROPPED) && !carries {
                figure = figure.with_override(index, bone.rest(), [1.0; 3]);
            }
        }
        riders.into_iter().fold(figure, |figure, (rider, seat)| {
            figure.with_rider(seat.bone, seat.inherit_scale, self.figure(rider, level, order))
        })
    }

    /// The palette that goes with an instance's `bones`.
    pub fn skinned(&self, who: Instance, bones: &[DAffine3]) -> Vec<DAffine3> {
        match self.kinds[self.members[&who].kind].armature.skins() {
            [skin] => skin.joints().iter().map(|&(bone, bind)| bones[bone] * widen(bind)).collect(),
            _ => bones.to_vec(),
        }
    }

    /// `who` and all that rides it.
    pub fn carried_by(&self, who: Instance) -> impl Iterator<Item = Instance> {
        let down = |from| std::iter::successors(Some(from), |it| Some(self.members[it].seat?.host));
        self.members.keys().copied().filter(move |&rider| down(rider).any(|it| it == who))
    }
}

fn descends(bones: &[Bone], bone: usize, from: usize) -> bool {
    bone == from || bones[bone].parent().is_some_and(|parent| descends(bones, parent, from))
}
