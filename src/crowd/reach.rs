//! Two-bone IK goals: limbs that reach for points, or are pinned to bones.

use arrayvec::ArrayVec;
use glam::DVec4;
use rustc_hash::FxHashMap;

use super::bulk::check_lengths;
use super::feature::{Feature, Remap, cached};
use super::grips::{MAX_GRIP_DEPTH, PropGrip, ReachList, assign_stages};
use super::{Crowd, Instance};
use crate::character::Baked;
use crate::playback::{check_duration, check_point, check_range, check_weight};
use crate::pose::inputs::Ease;
use crate::pose::kernel::prefetch;
use crate::pose::query::MAX_REACHES;
use crate::pose::reaches::{LimbReach, Pin, PropKind, Target};
use crate::pose::rig::Socket;
use crate::pose::solve::LimbBones;
use crate::support::error::{ensure, error};
use crate::support::store::{Index, List, Lists, clone_reusing_memory};
use crate::support::wire::crowd as record;
use crate::{BoneId, Limb, Result};

/// The goal of a [`Limb`]: a target, and how the limb goes to it. See [`Crowd::reach`].
///
/// ```
/// use cavalcade::Reach;
///
/// let elbow_out = Reach::to([0.4, 1.5, 0.3]).pole([1.0, 0.0, 0.0]).soft(0.05).weight(0.8);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
#[doc(alias = "IkGoal", alias = "IkTarget")]
pub struct Reach {
    /// In the world, or in the space of the bone that it is pinned to.
    point: [f32; 3],
    rotation: Option<[f32; 4]>,
    pin: Option<(Instance, BoneId)>,
    pole: [f32; 3],
    weight: f64,
    softness: f64,
    fade: f64,
}

impl Reach {
    /// Reaches for a point in the world.
    pub fn to(point: [f32; 3]) -> Self {
        Self {
            point,
            rotation: None,
            pin: None,
            pole: [0.0; 3],
            weight: 1.0,
            softness: 0.0,
            fade: 0.0,
        }
    }

    /// Reaches for a point in the space of a bone of `host`, and holds it in the same frame. The host is
    /// one of these:
    ///
    /// - The instance's mount, after the mount's own IK. The pin ends when the rider leaves the mount.
    /// - The instance itself, which makes a *grip*. Any limb that moves the bone is solved first.
    /// - A prop that the instance carries, through at most eight mounts, which also makes a grip. The
    ///   prop's bone is taken as it is animated and overridden, before any IK of the prop's own. The
    ///   grip ends when the prop leaves, or is moved onto the limb itself.
    #[doc(alias("grip", "two-handed"))]
    pub fn pinned(host: Instance, bone: BoneId, point: [f32; 3]) -> Self {
        Self { pin: Some((host, bone)), ..Self::to(point) }
    }

    /// Also turns the limb's tip to this rotation, which is in the same space as the point. By default
    /// the tip keeps its animated rotation in its parent. The quaternion need not be normalised.
    pub fn rotation(self, rotation: [f32; 4]) -> Self {
        Self { rotation: Some(rotation), ..self }
    }

    /// Eases the limb's weight to this reach's over `seconds`, from what it is now, or from 0 for a limb
    /// that was not reaching. The target itself changes at once. Giving the same weight again, as you do
    /// to move the target, does not start the fade again.
    pub fn fade(self, seconds: f64) -> Self {
        Self { fade: seconds, ..self }
    }

    /// Sets the weight, from 0 to 1. The default is 1.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// Sets the softness, as a share of the limb's length from 0 to 1. Over that last part of its
    /// reach the limb lags behind its target more and more, so that it never snaps straight. The
    /// default is 0, which meets any target that is in reach.
    pub fn soft(self, share: f64) -> Self {
        Self { softness: share, ..self }
    }

    /// Sets the pole vector: the direction in which the elbow or knee points, in the instance's own
    /// space. By default the joint points as it is animated. It also does so while the direction is
    /// zero or lies along the limb, and the pole has its full effect from 6° away.
    pub fn pole(self, direction: [f32; 3]) -> Self {
        Self { pole: direction, ..self }
    }

    /// The target: in the world, or in the space of the bone that it is pinned to.
    pub fn get_point(&self) -> [f32; 3] {
        self.point
    }

    /// The instance and the bone that the limb is [`pinned`](Self::pinned) to.
    pub fn get_pin(&self) -> Option<(Instance, BoneId)> {
        self.pin
    }

    /// The tip's [`rotation`](Self::rotation), if it has one.
    pub fn get_rotation(&self) -> Option<[f32; 4]> {
        self.rotation
    }

    /// The [`weight`](Self::weight), which a [`fade`](Self::fade) may still be on its way to.
    pub fn get_weight(&self) -> f64 {
        self.weight
    }

    /// The [softness](Self::soft).
    pub fn get_soft(&self) -> f64 {
        self.softness
    }

    /// The [`pole`](Self::pole) vector, which is zero if there is none.
    pub fn get_pole(&self) -> [f32; 3] {
        self.pole
    }

    /// In the space of its pin's bone.
    #[inline(always)]
    fn target(&self) -> Target {
        let rotation = self.rotation.map(|it| DVec4::from(it.map(f64::from)));
        // One that is saved has been normalised already, and must keep its bits.
        let length = rotation.map_or(1.0, DVec4::length);
        let factor = if (length - 1.0).abs() < 1e-6 { 1.0 } else { length.recip() };
        Target {
            point: self.point,
            rotation: (rotation.unwrap_or_default() * factor).as_vec4().into(),
        }
    }

    /// The goal that takes the place of `former`.
    #[inline(always)]
    fn goal(&self, limb: &Limb, pin: Pin, former: Option<&LimbReach>, clock: f64) -> LimbReach {
        let weight = match self.fade > 0.0 {
            true => former.map(|it| it.weight).unwrap_or_default().towards(
                self.weight,
                clock,
                self.fade,
            ),
            false => Ease { to: self.weight, ..Ease::default() },
        };
        let (target, Self { pole, softness, .. }) = (self.target(), *self);
        LimbReach {
            limb: limb.bones,
            pin,
            target,
            pole,
            softness,
            weight,
            stage: 0,
            prop: None,
            is_leaving: false,
        }
    }

    /// The same for a goal that is no grip, and so keeps its place in the order.
    #[inline(always)]
    fn in_place_of(&self, former: &LimbReach, limb: &Limb, clock: f64) -> LimbReach {
        let pin = self.pin.map_or(Pin::World, |(_, bone)| Pin::Mount(bone.index));
        LimbReach { stage: former.stage, ..self.goal(limb, pin, Some(former), clock) }
    }

    #[inline]
    fn check(&self) -> Result<()> {
        check_point("target", self.point)?;
        check_point("pole", self.pole)?;
        if let Some(rotation) = self.rotation {
            let is_valid = rotation.iter().all(|it| it.is_finite()) && rotation != [0.0; 4];
            ensure!(is_valid, InvalidArgument, "the quaternion {rotation:?} is no rotation");
        }
        check_weight(self.weight)?;
        check_duration("fade", self.fade)?;
        check_range("softness", self.softness, 0.0, 1.0)
    }
}

#[derive(Debug, Default)]
pub(super) struct ReachGoals {
    /// In the order in which they are solved.
    goals: Lists<LimbReach>,
    /// By the rank of the limb.
    props: Lists<PropGrip>,
    /// Those that are fading out, for `advance` to remove when they have.
    leaving: Vec<Index>,
    /// The most that an instance has had.
    pub max_goals: usize,
}

clone_reusing_memory!(ReachGoals { goals, props, leaving, max_goals });

impl ReachGoals {
    #[inline(always)]
    pub fn of(&self, index: Index) -> List<'_, LimbReach> {
        self.goals.of(index)
    }

    #[inline(always)]
    pub fn prefetch(&self, index: Index) {
        prefetch(self.goals.first(index));
    }

    pub fn present(&self, index: Index) -> impl Iterator<Item = &LimbReach> + Clone {
        self.of(index).map(|(_, it)| it)
    }

    pub fn props_of(&self, holder: Index) -> List<'_, PropGrip> {
        self.props.of(holder)
    }

    pub fn prop_grip(&self, holder: Index, limb: &LimbBones) -> Option<&PropGrip> {
        self.props.find(holder, limb.rank).map(|node| &self.props[node])
    }

    /// Changes each bone of its mount that a rider is pinned to. `None` ends the pin.
    pub fn move_pins(&mut self, rider: Index, new_bone: impl Fn(u32) -> Option<u32>) {
        self.goals.retain(rider, |_, goal| match goal.pin {
            Pin::Mount(bone) => new_bone(bone).map(|new| goal.pin = Pin::Mount(new)).is_some(),
            _ => true,
        });
    }

    /// The same for the bones of a prop. The holder's grips are then out of date.
    pub fn move_grips(
        &mut self,
        holder: Index,
        prop: Index,
        new_bone: impl Fn(u32) -> Option<u32>,
    ) {
        self.props.retain(holder, |_, grip| {
            // No character has such a bone, so refreshing the grip ends it.
            grip.bone =
                if grip.prop == prop { new_bone(grip.bone).unwrap_or(u32::MAX) } else { grip.bone };
            true
        });
    }

    /// Gives an instance just these goals, which have their stages.
    pub fn replace(&mut self, index: Index, goals: &[LimbReach]) {
        self.goals.clear(index);
        for goal in goals {
            self.goals.set(index, goal.order(), *goal);
        }
        self.props.retain(index, |rank, _| {
            goals.iter().any(|it| it.limb.rank == rank && it.prop.is_some())
        });
        self.max_goals = self.max_goals.max(goals.len());
    }

    #[inline(always)]
    fn find(&self, index: Index, limb: &Limb) -> Option<Index> {
        let mut nodes = self.of(index).with_nodes();
        nodes.find(|(.., it)| it.limb.rank == limb.bones.rank).map(|(node, ..)| node)
    }

    /// The goals of an instance's other limbs.
    fn besides(&self, index: Index, limb: &Limb) -> ReachList {
        self.present(index).filter(|it| it.limb.rank != limb.bones.rank).copied().collect()
    }

    /// The stages of those that are left still order them rightly.
    fn retain(&mut self, index: Index, keep: impl Fn(&LimbReach) -> bool) {
        self.replace(
            index,
            &ReachList::from_iter(self.present(index).filter(|it| keep(it)).copied()),
        );
    }

    /// Removes the goals that have faded out.
    pub fn remove_faded(&mut self, clock: f64) {
        let mut leaving = std::mem::take(&mut self.leaving);
        leaving.retain(|&index| {
            if self.present(index).any(|it| it.has_left(clock)) {
                self.retain(index, |it| !it.has_left(clock));
            }
            self.present(index).any(|it| it.is_leaving)
        });
        self.leaving = leaving;
    }
}

impl Feature for ReachGoals {
    type Record = Vec<record::ReachGoal>;
    /// Making a limb looks through the character's clips.
    type Cache = FxHashMap<[u32; 3], Limb>;

    fn may_change_poses(&self) -> bool {
        self.max_goals > 0
    }

    fn clear(&mut self, index: Index) {
        self.replace(index, &[]);
    }

    fn save(&self, index: Index, _: &Baked) -> Self::Record {
        let mut goals = ArrayVec::<_, MAX_REACHES>::from_iter(self.present(index));
        goals.sort_unstable_by_key(|it| it.limb.rank);
        Vec::from_iter(goals.into_iter().map(|goal| {
            let &LimbReach { limb, pole, softness, weight, is_leaving, .. } = goal;
            let (target, pin, grip) = match (self.prop_grip(index, &limb), goal.pin) {
                (Some(it), _) => {
                    (it.target, Some(it.bone), Some(record::Grip::Prop(it.prop.get() as u32)))
                }
                (None, Pin::Own(socket)) => {
                    (goal.target, Some(socket.bone), Some(record::Grip::Own))
                }
                (None, pin) => (goal.target, pin.mount_bone(), None),
            };
            let (limb, point) = ([limb.upper, limb.lower, limb.tip], target.point);
            record::ReachGoal {
                reach: record::Reach { limb, point, pin, pole, weight: weight.to, softness },
                grip,
                rotation: target.turns_tip().then_some(target.rotation),
                fade: (weight.seconds > 0.0).then_some([weight.from, weight.start, weight.seconds]),
                is_leaving,
            }
        }))
    }

    /// A bone of a mount or a prop is checked and remapped with that. Grips on props are then out of date.
    fn load(
        &mut self,
        index: Index,
        records: &Self::Record,
        remap: &Remap,
        limbs: &mut Self::Cache,
    ) -> Result<()> {
        ensure!(records.len() <= MAX_REACHES, Malformed, "it has too many limbs");
        self.clear(index);
        let mut goals = ReachList::new();
        for &record::ReachGoal { reach, grip, rotation, fade, is_leaving } in records {
            let record::Reach { limb, point, pin, pole, weight, softness } = reach;
            let [from, start, seconds] = fade.unwrap_or_default();
            let reach =
                Reach { rotation, ..Reach::to(point) }.pole(pole).weight(weight).soft(softness);
            reach.fade(seconds).check().and(check_weight(from))?;
            check_range("start of a fade", start, 0.0, remap.crowd.clock)?;
            let limb = cached(limbs.entry(limb), || {
                let [upper, lower, tip] =
                    limb.map(|bone| remap.bone(bone).map(|it| remap.character.0.bone_id(it)));
                Limb::new(&remap.character, [upper?, lower?, tip?])
            })?;
            let is_new = goals.iter().all(|it| it.limb.rank != limb.bones.rank);
            ensure!(is_new, Malformed, "two of its limbs end in one bone");
            let weight = Ease { from, to: weight, start, seconds };
            let mut goal =
                LimbReach { weight, is_leaving, ..reach.goal(limb, Pin::World, None, 0.0) };
            match (pin, grip) {
                (None, _) => {}
                (Some(bone), None) => goal.pin = Pin::Mount(bone),
                (Some(bone), Some(record::Grip::Own)) => goal.pin = own_pin(remap.bone(bone)?),
                (Some(bone), Some(record::Grip::Prop(prop))) => {
                    let prop = Index::new(prop.min(u32::MAX - 1) as usize);
                    self.props.set(
                        index,
                        limb.bones.rank,
                        PropGrip { prop, bone, target: goal.target },
                    );
                    goal.prop = Some(PropKind::Rigid);
                }
            }
            goals.push(goal);
            self.leaving.extend(is_leaving.then_some(index));
        }
        ensure!(
            assign_stages(&mut goals, &remap.character.0),
            MountCycle,
            "its grips form a cycle"
        );
        self.replace(index, &goals);
        Ok(())
    }

    fn change_mount(&mut self, index: Index) {
        self.move_pins(index, |_| None);
    }
}

fn own_pin(bone: u32) -> Pin {
    Pin::Own(Socket { bone, inherit_scale: true })
}

/// # Two-bone IK
///
/// Limbs reach after [foot IK](Self::plant_feet) and [look-ats](Self::look_at) have been applied.
///
/// Besides the errors that it lists, each of these fails with `StaleInstance` if an instance has
/// been despawned, and with `WrongCharacter` if the limb is another character's.
impl Crowd {
    /// Has a limb reach for a point, in place of whatever its tip reached for before. Only the
    /// rotations of its three bones change. If the target is too far away, the limb points at it.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Limb, Mount, Reach};
    ///
    /// let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let (saddle, foot) = (horse.bone("Saddle")?, knight.bone("Foot.L")?);
    /// let mut crowd = Crowd::new();
    /// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
    /// let rider = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.mount(rider, steed, Mount::on(saddle).offset(Affine::from_translation([0.0, -0.86, 0.0])))?;
    ///
    /// let stirrup = [0.4, -0.6, 0.14];
    /// crowd.reach(rider, &Limb::ending_in(&knight, foot)?, Reach::pinned(steed, saddle, stirrup))?;
    /// let [x, y, _] = crowd.bone(rider, foot)?.translation();
    /// assert!((x - 0.4).abs() < 1e-4 && (y - 1.02).abs() < 1e-4);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidArgument` if a number is not finite or is out of range. `LimitExceeded` if eight
    /// other limbs of the instance are reaching. For a pin: `MountCycle` if the limb moves the bone, or
    /// two limbs each move what the other holds; `InvalidArgument` if the host is not one that
    /// [`Reach::pinned`] allows; and `WrongCharacter` if the host lacks the bone.
    #[doc(alias = "two_bone_ik")]
    pub fn reach(&mut self, instance: Instance, limb: &Limb, reach: Reach) -> Result<()> {
        if let Some(node) = self.check_reach(instance, limb, &reach)? {
            let goal = &mut self.features.reaches.goals[node];
            *goal = reach.in_place_of(goal, limb, self.clock);
            return Ok(());
        }
        let (goals, grip) = self.goals_with(instance, limb, &reach)?;
        let store = &mut self.features.reaches;
        grip.map(|grip| store.props.set(instance.index, limb.bones.rank, grip));
        store.replace(instance.index, &goals);
        Ok(())
    }

    /// [`reach`](Self::reach) for each instance, as a [bulk call](Self#bulk-calls).
    pub fn reach_bulk(
        &mut self,
        instances: &[Instance],
        limb: &Limb,
        reaches: &[Reach],
    ) -> Result<()> {
        check_lengths(instances, reaches, "reaches")?;
        self.find_targets(instances.len(), |crowd, entry| {
            let (instance, reach) = (instances[entry], &reaches[entry]);
            let node = crowd.check_reach(instance, limb, reach)?;
            node.map_or_else(
                || crowd.goals_with(instance, limb, reach).map(|_| None),
                |it| Ok(Some(it)),
            )
        })?;
        // An instance that is listed with a grip may also be listed without, and order then matters.
        if self.targets.entries_without().any(|entry| reaches[entry].pin.is_some()) {
            self.targets.0.fill(None);
        }
        self.targets.change_in(&mut self.features.reaches.goals, |goal, entry| {
            *goal = reaches[entry].in_place_of(goal, limb, self.clock);
        });
        for (entry, (&instance, &reach)) in instances.iter().zip(reaches).enumerate() {
            if self.targets.0[entry].is_none() {
                self.reach(instance, limb, reach)?;
            }
        }
        Ok(())
    }

    /// Checks all but a grip. Returns the limb's goal if that can change in place, with no grip before or after.
    #[inline(always)]
    fn check_reach(&self, instance: Instance, limb: &Limb, reach: &Reach) -> Result<Option<Index>> {
        let (index, store) = (self.registry.resolve(instance)?, &self.features.reaches);
        self.registry.baked(index).check_owns(limb.character, "limb")?;
        reach.check()?;
        if let Some((host, bone)) = reach.pin
            && self.mounts.host_of(index) != Some(self.registry.resolve_with(host, bone)?)
        {
            return Ok(None);
        }
        let is_plain = |it: &LimbReach| it.pin.socket().is_none() && it.limb == limb.bones;
        Ok(store.find(index, limb).filter(|&node| is_plain(&store.goals[node])))
    }

    /// All of an instance's goals once it has this one, and the grip if that is on a prop.
    fn goals_with(
        &self,
        instance: Instance,
        limb: &Limb,
        reach: &Reach,
    ) -> Result<(ReachList, Option<PropGrip>)> {
        let (index, store) = (instance.index, &self.features.reaches);
        let former = store.find(index, limb).map(|node| &store.goals[node]);
        let (mut goal, mut grip) = (reach.goal(limb, Pin::World, former, self.clock), None);
        match reach.pin {
            None => {}
            Some((host, bone)) if host == instance => goal.pin = own_pin(bone.index),
            Some((host, bone)) if self.mounts.host_of(index) == Some(host.index) => {
                goal.pin = Pin::Mount(bone.index);
            }
            Some((host, bone)) => {
                let held = grip.insert(PropGrip {
                    prop: host.index,
                    bone: bone.index,
                    target: goal.target,
                });
                goal = self.on_prop(index, held, goal).ok_or_else(|| {
                    error!(
                        InvalidArgument => ReachToPoint,
                        "{instance:?} is not mounted on {host:?}, and does not carry it through at most \
                         {MAX_GRIP_DEPTH} mounts, so it cannot be pinned to it"
                    )
                })?;
            }
        }
        let (mut goals, character) = (store.besides(index, limb), self.registry.baked(index));
        let has_room = goals.try_push(goal).is_ok();
        ensure!(has_room, LimitExceeded, "an instance has at most {MAX_REACHES} limbs reaching");
        ensure!(
            assign_stages(&mut goals, character),
            MountCycle,
            "the limb that ends in \"{}\" would form a cycle, since it moves what it holds, by itself or \
             through another limb",
            character.bones[limb.bones.tip as usize].name()
        );
        Ok((goals, grip))
    }

    /// Ends a limb's reach at once.
    pub fn let_go(&mut self, instance: Instance, limb: &Limb) -> Result<()> {
        self.let_go_over(instance, limb, 0.0)
    }

    /// Fades a limb's reach out over `seconds`, and then ends it.
    ///
    /// # Errors
    /// `InvalidArgument` if `seconds` is not from 0 to 10¹².
    pub fn let_go_over(&mut self, instance: Instance, limb: &Limb, seconds: f64) -> Result<()> {
        let (index, store) = (self.registry.resolve(instance)?, &mut self.features.reaches);
        self.registry.baked(index).check_owns(limb.character, "limb")?;
        check_duration("fade", seconds)?;
        let Some(node) = store.find(index, limb) else { return Ok(()) };
        let goal = &mut store.goals[node];
        store.leaving.extend((!goal.is_leaving && seconds > 0.0).then_some(index));
        goal.weight = goal.weight.towards(0.0, self.clock, seconds);
        goal.is_leaving = true;
        store.retain(index, |it| !it.has_left(self.clock));
        Ok(())
    }

    /// Each of an instance's limbs that reaches or is fading out, with its goal. The iterator does not
    /// borrow the crowd.
    pub fn reaches(
        &self,
        instance: Instance,
    ) -> Result<impl Iterator<Item = (Limb, Reach)> + use<>> {
        let (index, store) = (self.registry.resolve(instance)?, &self.features.reaches);
        let bone_of = |host: Index, bone| {
            (self.registry.instance(host), self.registry.baked(host).bone_id(bone))
        };
        let goals = store.present(index).map(|goal| {
            let (target, pin) = match (store.prop_grip(index, &goal.limb), goal.pin) {
                (Some(grip), _) => (grip.target, Some(bone_of(grip.prop, grip.bone))),
                (None, Pin::World) => (goal.target, None),
                (None, Pin::Mount(bone)) => (goal.target, self.bone_of_host(index, bone)),
                (None, Pin::Own(socket)) => (goal.target, Some(bone_of(index, socket.bone))),
            };
            let rotation = target.turns_tip().then_some(target.rotation);
            let reach = Reach { pin, rotation, ..Reach::to(target.point) };
            let limb = Limb { character: self.registry.baked(index).fingerprint, bones: goal.limb };
            (limb, reach.pole(goal.pole).weight(goal.weight.to).soft(goal.softness))
        });
        let mut goals = ArrayVec::<_, MAX_REACHES>::from_iter(goals);
        goals.sort_unstable_by_key(|(limb, _)| limb.bones.rank);
        Ok(goals.into_iter())
    }
}
