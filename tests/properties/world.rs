//! A crowd, beside a naive record of what was done to it that the reference can pose.

use std::collections::BTreeMap;

use cavalcade::reference::{Figure, Sample};
use cavalcade::*;
use glam::Quat;

use crate::armatures::CLIPS;
use crate::checks::{assert_near, widen};
use crate::history::{Action, Cue, Order};

pub struct World {
    pub kinds: Vec<(Armature, Character)>,
    pub crowd: Crowd,
    pub members: BTreeMap<Instance, Member>,
}

#[derive(Default)]
pub struct Member {
    pub kind: usize,
    pub seat: Option<Seat>,
    /// Each layer's weight for each bone.
    layers: BTreeMap<u8, Vec<f64>>,
    overrides: BTreeMap<usize, (usize, Transform, f64)>,
}

#[derive(Clone, Copy)]
pub struct Seat {
    host: Instance,
    bone: usize,
    offset: Affine,
    inherit_scale: bool,
}

/// The branch that level of detail 1 drops.
const DROPPED: usize = 0;

impl World {
    pub fn new(armatures: Vec<Armature>) -> Self {
        let options =
            BakeOptions::new().with_tolerance(1e-5).with_detail_level([format!("bone{DROPPED}")]);
        let kinds = armatures.into_iter().map(|it| (it.clone(), it.bake_with(&options).unwrap()));
        Self { kinds: kinds.collect(), crowd: Crowd::new(), members: BTreeMap::new() }
    }

    pub fn pick(&self, number: usize) -> Option<Instance> {
        self.members.keys().nth(number.checked_rem(self.members.len())?).copied()
    }

    pub fn act(&mut self, action: &Action) {
        match *action {
            Action::Spawn { character, placement } => {
                let kind = character % self.kinds.len();
                let instance = self.crowd.spawn(&self.kinds[kind].1, placement).unwrap();
                assert_eq!(self.crowd.placement(instance).unwrap(), placement);
                assert!(
                    self.members.insert(instance, Member { kind, ..Member::default() }).is_none()
                );
            }
            Action::Advance(seconds) => self.crowd.advance(seconds).unwrap(),
            Action::To(who, ref order) => {
                self.pick(who).into_iter().for_each(|it| self.obey(it, order))
            }
        }
        assert_eq!(self.crowd.len(), self.members.len());
    }

    fn obey(&mut self, who: Instance, order: &Order) {
        let character = self.kinds[self.members[&who].kind].1.clone();
        let bone_of =
            |of: &Character, pick: usize| of.bone_ids().nth(pick % of.bones().len()).unwrap();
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
                let bone = bone_of(&self.kinds[self.members[&host].kind].1, bone);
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
            Order::FollowRootMotion => self.crowd.set_follows_root_motion(who, true).unwrap(),
            Order::Blend { ref clips, fade } => {
                self.crowd.blend(who, &plays(&character, clips, false), fade).unwrap();
            }
            Order::Gait { pace, fade } => {
                // Two clips of no length have the same pace, which is no gait.
                if let Ok(gait) = Gait::new(&character, character.clip_ids().take(CLIPS)) {
                    self.crowd.fade_to(who, Play::gait(&gait, 1.0), fade).unwrap();
                    self.crowd.set_pace(who, pace, fade).unwrap();
                }
            }
            Order::Layer { additive, weight, mask, ref clips, fade } => {
                let number = 1 + u8::from(additive);
                let layer =
                    if additive { Layer::additive() } else { Layer::overriding() }.weight(weight);
                let branch = mask.map(|(top, weight)| (bone_of(&character, top), weight));
                let mask =
                    branch.map(|(top, it)| Mask::new(&character).with_branch(top, it).unwrap());
                self.crowd
                    .set_layer(who.layer(number), mask.as_ref().map_or(layer, |it| layer.mask(it)))
                    .unwrap();
                self.crowd
                    .blend(who.layer(number), &plays(&character, clips, additive), fade)
                    .unwrap();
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
    pub fn reference(&self, level: usize) -> BTreeMap<Instance, Vec<glam::DAffine3>> {
        let roots = self.members.iter().filter(|(_, member)| member.seat.is_none());
        let groups = roots.flat_map(|(&root, _)| {
            let mut order = Vec::new();
            let parts = self.figure(root, level, &mut order).pose().unwrap();
            let parts = parts.into_iter().map(|bones| bones.into_iter().map(widen).collect());
            order.into_iter().zip(parts)
        });
        groups.collect()
    }

    fn figure(&self, who: Instance, level: usize, order: &mut Vec<Instance>) -> Figure<'_> {
        order.push(who);
        let (member, crowd) = (&self.members[&who], &self.crowd);
        let armature = &self.kinds[member.kind].0;
        let samples = |layer| {
            let playing = Vec::from_iter(crowd.playing(who.layer(layer)).unwrap());
            let total: f64 = playing.iter().map(Playing::weight).sum();
            assert!(total < 1.0 + 1e-9, "the weights sum to {total}");
            let sample =
                |it: &Playing| Sample::new(Some(it.clip().index()), it.time(), it.weight());
            (Vec::from_iter(playing.iter().map(sample)), total.min(1.0))
        };

        let placement = member.seat.map_or(crowd.placement(who).unwrap(), |seat| seat.offset);
        let (base, total) = samples(0);
        let mut figure = Figure::new(armature, placement)
            .with_mix(base.into_iter().chain([Sample::new(None, 0.0, 1.0 - total)]));
        for (&number, weights) in &member.layers {
            let (samples, total) = samples(number);
            figure = figure.with_layer(samples, weights.iter().map(|weight| weight * total));
        }
        for (&bone, &(kind, given, weight)) in &member.overrides {
            figure = match kind {
                0 => figure.with_override(bone, given, [weight; 3]),
                1 => figure.with_override(bone, given, [0.0, weight, 0.0]),
                _ => figure.with_offset(bone, given, weight),
            };
        }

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

    /// `who` and all that rides it.
    pub fn carried_by(&self, who: Instance) -> impl Iterator<Item = Instance> {
        let down = |from| std::iter::successors(Some(from), |it| Some(self.members[it].seat?.host));
        self.members.keys().copied().filter(move |&rider| down(rider).any(|it| it == who))
    }
}

fn descends(bones: &[Bone], bone: usize, from: usize) -> bool {
    bone == from || bones[bone].parent().is_some_and(|parent| descends(bones, parent, from))
}

fn plays(character: &Character, cues: &[Cue], additive: bool) -> Vec<(Play<'static>, f64)> {
    let play = |cue: &Cue| {
        let clip =
            character.clip_ids().nth(if additive { CLIPS } else { cue.clip % CLIPS }).unwrap();
        let once = Play::new(clip).speed(cue.speed).start_at(cue.start);
        ([once, once.looping(), once.ping_pong()][cue.mode], cue.weight)
    };
    cues.iter().map(play).collect()
}
