//! Two-bone IK goals: limbs that reach for points, or are pinned to their mounts.

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

use super::bulk::check_lengths;
use super::feature::{Feature, Remap, cached};
use super::{Crowd, Instance};
use crate::character::Baked;
use crate::playback::{check_point, check_range, check_weight};
use crate::pose::inputs::LimbReach;
use crate::pose::query::MAX_REACHES;
use crate::support::error::ensure;
use crate::support::store::{Index, List, Lists, clone_reusing_memory};
use crate::support::wire::crowd as record;
use crate::{BoneId, Limb, Result};

/// The goal of a [`Limb`]: a target, a weight, a pole vector and a softness. See [`Crowd::reach`].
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
    pin: Option<(Instance, BoneId)>,
    pole: [f32; 3],
    weight: f64,
    softness: f64,
}

impl Reach {
    /// Reaches for a point in the world.
    pub fn to(point: [f32; 3]) -> Self {
        Self { point, pin: None, pole: [0.0; 3], weight: 1.0, softness: 0.0 }
    }

    /// Reaches for a point in the space of a bone of `host`, which the instance must be mounted on. The
    /// pin holds in the same frame, after the mount's own IK, and ends when the rider leaves the mount.
    pub fn pinned(host: Instance, bone: BoneId, point: [f32; 3]) -> Self {
        Self { pin: Some((host, bone)), ..Self::to(point) }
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

    /// The [`weight`](Self::weight).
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

    #[inline(always)]
    fn of(&self, limb: &Limb) -> LimbReach {
        let Self { point, pin, pole, weight, softness } = *self;
        let pin = pin.map(|(_, bone)| bone.index);
        LimbReach { limb: limb.bones, point, pin, pole, weight, softness }
    }

    #[inline]
    fn check(&self) -> Result<()> {
        check_point("target", self.point)?;
        check_point("pole", self.pole)?;
        check_weight(self.weight)?;
        check_range("softness", self.softness, 0.0, 1.0)
    }
}

#[derive(Debug, Default)]
pub(super) struct ReachGoals {
    /// By the rank of the limb, so that an arm is before its fingers.
    goals: Lists<LimbReach>,
    /// The most that an instance has had.
    pub max_goals: usize,
}

clone_reusing_memory!(ReachGoals { goals, max_goals });

impl ReachGoals {
    #[inline(always)]
    pub fn of(&self, index: Index) -> List<'_, LimbReach> {
        self.goals.of(index)
    }

    /// Changes each bone of its mount that a rider is pinned to. `None` ends the pin.
    pub fn move_pins(&mut self, rider: Index, new_bone: impl Fn(u32) -> Option<u32>) {
        self.goals.retain(rider, |_, goal| {
            let was_pinned = goal.pin.is_some();
            goal.pin = goal.pin.and_then(&new_bone);
            goal.pin.is_some() == was_pinned
        });
    }

    #[inline(always)]
    fn set(&mut self, index: Index, goal: LimbReach) {
        self.goals.set(index, goal.limb.rank, goal);
        self.max_goals = self.max_goals.max(self.of(index).count());
    }
}

impl Feature for ReachGoals {
    type Record = Vec<record::Reach>;
    /// Making a limb looks through the character's clips.
    type Cache = FxHashMap<[u32; 3], Limb>;

    fn may_change_poses(&self) -> bool {
        self.max_goals > 0
    }

    fn clear(&mut self, index: Index) {
        self.goals.clear(index);
    }

    fn save(&self, index: Index, _: &Baked) -> Self::Record {
        let goals = self.of(index).map(|(_, goal)| {
            let LimbReach { limb, point, pin, pole, weight, softness } = *goal;
            let limb = [limb.upper, limb.lower, limb.tip];
            record::Reach { limb, point, pin, pole, weight, softness }
        });
        goals.collect()
    }

    /// A pin is a bone of the mount, and so is checked and remapped with that.
    fn load(
        &mut self,
        index: Index,
        records: &Self::Record,
        remap: &Remap,
        limbs: &mut Self::Cache,
    ) -> Result<()> {
        ensure!(records.len() <= MAX_REACHES, Malformed, "it has too many limbs");
        self.clear(index);
        for &record::Reach { limb, point, pin, pole, weight, softness } in records {
            let reach = Reach::to(point).pole(pole).weight(weight).soft(softness);
            reach.check()?;
            let limb = cached(limbs.entry(limb), || {
                let [upper, lower, tip] =
                    limb.map(|bone| remap.bone(bone).map(|it| remap.character.0.bone_id(it)));
                Limb::new(&remap.character, [upper?, lower?, tip?])
            })?;
            let is_new = self.goals.find(index, limb.bones.rank).is_none();
            ensure!(is_new, Malformed, "two of its limbs end in one bone");
            self.set(index, LimbReach { pin, ..reach.of(limb) });
        }
        Ok(())
    }

    fn change_mount(&mut self, index: Index) {
        self.move_pins(index, |_| None);
    }
}

/// # Two-bone IK
///
/// Limbs reach after [foot IK](Self::plant_feet) and [look-ats](Self::look_at) have been applied.
///
/// Besides the errors that it lists, each of these fails with `StaleInstance` if an instance has
/// been despawned, and with `WrongCharacter` if the limb is another character's.
impl Crowd {
    /// Has a limb reach for a point, in place of whatever its tip reached for before. Only the
    /// rotations of its upper and lower bones change. If the target is too far away, the limb points at it.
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
    /// other limbs of the instance are reaching. For a pin: `MountCycle` if it is to the instance
    /// itself or to something that the instance carries, `InvalidArgument` if it is to anything
    /// else but the instance's mount, and `WrongCharacter` if the mount lacks the bone.
    #[doc(alias = "two_bone_ik")]
    pub fn reach(&mut self, instance: Instance, limb: &Limb, reach: Reach) -> Result<()> {
        let index = self.check_reach(instance, limb, &reach)?;
        self.features.reaches.set(index, reach.of(limb));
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
            let index = crowd.check_reach(instances[entry], limb, &reaches[entry])?;
            Ok(crowd.features.reaches.goals.find(index, limb.bones.rank))
        })?;
        let store = &mut self.features.reaches;
        self.targets.change_in(&mut store.goals, |goal, entry| *goal = reaches[entry].of(limb));
        for entry in self.targets.entries_without() {
            store.set(instances[entry].index, reaches[entry].of(limb));
        }
        Ok(())
    }

    #[inline(always)]
    fn check_reach(&self, instance: Instance, limb: &Limb, reach: &Reach) -> Result<Index> {
        let index = self.registry.resolve(instance)?;
        self.registry.baked(index).check_owns(limb.character, "limb")?;
        reach.check()?;
        let others = self.features.reaches.of(index).filter(|&(rank, _)| rank != limb.bones.rank);
        let has_room = others.count() < MAX_REACHES;
        ensure!(has_room, LimitExceeded, "an instance has at most {MAX_REACHES} limbs reaching");
        let Some((host, bone)) = reach.pin else { return Ok(index) };
        let mount = self.registry.resolve(host)?;
        ensure!(
            self.mounts.down_from(mount).all(|below| below != index),
            MountCycle,
            "pinning {instance:?} to {host:?} would form a cycle, since that moves with it"
        );
        ensure!(
            self.mounts.host_of(index) == Some(mount),
            InvalidArgument => ReachToPoint,
            "{instance:?} is not mounted on {host:?}, so it cannot be pinned to it"
        );
        bone.index_in(self.registry.baked(mount)).map(|_| index)
    }

    /// Ends a limb's reach at once. To avoid a pop, first bring the reach's weight down to 0.
    pub fn let_go(&mut self, instance: Instance, limb: &Limb) -> Result<()> {
        let index = self.registry.resolve(instance)?;
        self.registry.baked(index).check_owns(limb.character, "limb")?;
        self.features.reaches.goals.remove(index, limb.bones.rank);
        Ok(())
    }

    /// Each of an instance's limbs that reaches, with its goal. The iterator does not borrow the crowd.
    pub fn reaches(
        &self,
        instance: Instance,
    ) -> Result<impl Iterator<Item = (Limb, Reach)> + use<>> {
        let index = self.registry.resolve(instance)?;
        let character = self.registry.baked(index).fingerprint;
        let goals = self.features.reaches.of(index).map(|(_, goal)| {
            let LimbReach { limb, point, pin, pole, weight, softness } = *goal;
            let pin = pin.and_then(|bone| self.bone_of_host(index, bone));
            (Limb { character, bones: limb }, Reach { point, pin, pole, weight, softness })
        });
        Ok(ArrayVec::<_, MAX_REACHES>::from_iter(goals).into_iter())
    }
}
