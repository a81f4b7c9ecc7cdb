//! Look-at goals: turning heads and eyes towards points.

use arrayvec::ArrayVec;

use super::bulk::check_lengths;
use super::feature::{Feature, Remap, cached};
use super::{Crowd, Instance};
use crate::character::Baked;
use crate::playback::{check_duration, check_point, check_range, check_weight};
use crate::pose::inputs::{Ease, LookAt};
use crate::pose::kernel::prefetch;
use crate::pose::query::MAX_LOOK_ATS;
use crate::pose::solve::LookAtChain;
use crate::support::error::ensure;
use crate::support::store::{Index, List, Lists, Table, clone_reusing_memory};
use crate::support::wire::crowd as record;
use crate::{Gaze, Result};

#[derive(Debug, Default)]
pub(super) struct LookAtGoals {
    /// By the rank of the chain, so that a head is before its eyes.
    goals: Lists<LookAt>,
    pub chains: Table<LookAtChain>,
    /// The most that an instance has had.
    pub max_goals: usize,
}

clone_reusing_memory!(LookAtGoals { goals, chains, max_goals });

impl LookAtGoals {
    #[inline(always)]
    pub fn of(&self, index: Index) -> List<'_, LookAt> {
        self.goals.of(index)
    }

    #[inline(always)]
    pub fn prefetch(&self, index: Index) {
        prefetch(self.goals.first(index));
    }

    /// The node of an instance's goal for this very chain.
    #[inline(always)]
    fn find(&self, index: Index, chain: &LookAtChain) -> Option<Index> {
        let node = self.goals.find(index, chain.rank)?;
        (self.chains[self.goals[node].chain] == *chain).then_some(node)
    }

    #[inline(always)]
    fn look_at(
        &mut self,
        index: Index,
        chain: &LookAtChain,
        target: [f32; 3],
        clock: f64,
        seconds: f64,
    ) {
        if let Some(node) = self.find(index, chain) {
            return aim(&mut self.goals[node], target, clock, seconds);
        }
        // A chain with other limits or shares goes on from the weight of the one that it replaces.
        let former = self.goals.find(index, chain.rank).map(|node| self.goals[node].weight);
        self.retain(index, |rank, it| rank != chain.rank && !it.weight.is_over(clock));
        self.add(index, chain, target, former.unwrap_or_default().towards(1.0, clock, seconds));
    }

    fn add(&mut self, index: Index, chain: &LookAtChain, target: [f32; 3], weight: Ease) {
        let key: &[u32] = bytemuck::cast_slice(std::slice::from_ref(chain));
        let goal = LookAt { chain: self.chains.acquire(key, |_| *chain), target, weight };
        self.goals.set(index, chain.rank, goal);
        self.max_goals = self.max_goals.max(self.of(index).count());
    }

    fn retain(&mut self, index: Index, keep: impl Fn(u32, &LookAt) -> bool) {
        self.goals.retain(index, |rank, goal| {
            let is_kept = keep(rank, goal);
            if !is_kept {
                self.chains.release(goal.chain);
            }
            is_kept
        });
    }
}

#[inline(always)]
fn aim(goal: &mut LookAt, target: [f32; 3], clock: f64, seconds: f64) {
    goal.target = target;
    goal.weight = goal.weight.towards(1.0, clock, seconds);
}

impl Feature for LookAtGoals {
    type Record = Vec<record::Gaze>;
    /// Chains by the bits of their bones, shares and limits. Making one poses its bones.
    type Cache = rustc_hash::FxHashMap<Vec<u32>, LookAtChain>;

    fn may_change_poses(&self) -> bool {
        self.max_goals > 0
    }

    fn clear(&mut self, index: Index) {
        self.retain(index, |_, _| false);
    }

    fn save(&self, index: Index, _: &Baked) -> Self::Record {
        let goals = self.of(index).map(|(_, &LookAt { chain, target, weight })| {
            let Ease { from, to, start, seconds } = weight;
            let chain = &self.chains[chain];
            let limits = [chain.max_yaw, chain.max_pitch];
            let chain = chain.bones().iter().copied().zip(chain.running_weights).collect();
            record::Gaze { chain, limits, target, weights: [from, to], start, seconds }
        });
        goals.collect()
    }

    fn load(
        &mut self,
        index: Index,
        records: &Self::Record,
        remap: &Remap,
        chains: &mut Self::Cache,
    ) -> Result<()> {
        ensure!(records.len() <= MAX_LOOK_ATS, Malformed, "it has too many gazes");
        self.clear(index);
        for record in records {
            let &record::Gaze { ref chain, limits, target, weights: [from, to], start, seconds } =
                record;
            check_point("point to look at", target)?;
            // Easing can round to a little outside its ends.
            check_range("weight", from, -1e-9, 1.0 + 1e-9)?;
            check_weight(to)?;
            check_range("start of a gaze", start, 0.0, remap.crowd.clock)?;
            check_duration("time to ease", seconds)?;
            let weight = Ease { from, to, start, seconds };
            // One that has ended must not keep its instance from a character that lacks its bones.
            if remap.by_name.is_some() && weight.is_over(remap.crowd.clock) {
                continue;
            }
            let links = chain.iter().flat_map(|&(bone, share)| [bone, share.to_bits()]);
            let key = links.chain(limits.map(f32::to_bits));
            let chain = cached(chains.entry(key.collect()), || {
                let links = chain.iter().map(|&(bone, share)| Ok((remap.bone(bone)?, share)));
                Gaze::restore(&remap.character, &links.collect::<Result<Vec<_>>>()?, limits)
            })?;
            let is_new = self.goals.find(index, chain.rank).is_none();
            ensure!(is_new, Malformed, "two of its gazes end in one bone");
            self.add(index, chain, target, weight);
        }
        Ok(())
    }
}

/// # Look-at
///
/// IK goals correct a pose after its layers, overrides and ragdoll. [Foot IK](Self::plant_feet)
/// comes first, then look-ats, and then [reaches](Self::reach). Goals of one kind apply parents
/// first, by their last bones. Child bones and riders follow in the same frame.
///
/// Besides the errors that it lists, each of these fails with `StaleInstance` if the instance has
/// been despawned, and with `WrongCharacter` if the gaze is another character's.
impl Crowd {
    /// Turns an instance's head towards a point in the world, easing in over `seconds`. Call it
    /// again to move the point, which the head then follows at once.
    ///
    /// The head stops at the gaze's [limits](Gaze::limits). It gives up a point that goes behind
    /// the torso, gradually from 120° to 172° of yaw.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Gaze};
    ///
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let gaze = Gaze::new(&knight)?;
    /// let mut crowd = Crowd::new();
    /// let sentry = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.look_at(sentry, &gaze, [5.0, 1.58, 5.0], 0.4)?;
    ///
    /// crowd.advance(0.4)?;
    /// let [_, _, [x, _, z]] = crowd.bone(sentry, knight.bone("Head")?)?.axes();
    /// assert!((x - z).abs() < 1e-3);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidArgument` if the point is not finite, or `seconds` is not from 0 to 10¹².
    /// `LimitExceeded` if the instance already has three gazes that end in other bones.
    #[doc(alias = "aim")]
    pub fn look_at(
        &mut self,
        instance: Instance,
        gaze: &Gaze,
        point: [f32; 3],
        seconds: f64,
    ) -> Result<()> {
        check_duration("time to ease", seconds)?;
        let index = self.check_look_at(instance, gaze, point)?;
        self.features.look_ats.look_at(index, &gaze.chain, point, self.clock, seconds);
        Ok(())
    }

    /// [`look_at`](Self::look_at) for each instance, as a [bulk call](Self#bulk-calls).
    pub fn look_at_bulk(
        &mut self,
        instances: &[Instance],
        gaze: &Gaze,
        points: &[[f32; 3]],
        seconds: f64,
    ) -> Result<()> {
        check_lengths(instances, points, "points")?;
        check_duration("time to ease", seconds)?;
        self.find_targets(instances.len(), |crowd, entry| {
            let index = crowd.check_look_at(instances[entry], gaze, points[entry])?;
            Ok(crowd.features.look_ats.find(index, &gaze.chain))
        })?;
        let look_ats = &mut self.features.look_ats;
        self.targets.change_in(&mut look_ats.goals, |goal, entry| {
            aim(goal, points[entry], self.clock, seconds);
        });
        for entry in self.targets.entries_without() {
            let index = instances[entry].index;
            look_ats.look_at(index, &gaze.chain, points[entry], self.clock, seconds);
        }
        Ok(())
    }

    #[inline(always)]
    fn check_look_at(&self, instance: Instance, gaze: &Gaze, point: [f32; 3]) -> Result<Index> {
        let index = self.registry.resolve(instance)?;
        self.registry.baked(index).check_owns(gaze.character, "gaze")?;
        check_point("point to look at", point)?;
        let goals = self.features.look_ats.of(index);
        let others =
            goals.filter(|&(rank, it)| rank != gaze.chain.rank && !it.weight.is_over(self.clock));
        let has_room = others.count() < MAX_LOOK_ATS;
        ensure!(has_room, LimitExceeded, "an instance has at most {MAX_LOOK_ATS} gazes");
        Ok(index)
    }

    /// Eases a gaze out over `seconds`, if the instance has it.
    ///
    /// # Errors
    /// `InvalidArgument` if `seconds` is not from 0 to 10¹².
    pub fn look_away(&mut self, instance: Instance, gaze: &Gaze, seconds: f64) -> Result<()> {
        check_duration("time to ease", seconds)?;
        let (index, look_ats) = (self.registry.resolve(instance)?, &mut self.features.look_ats);
        self.registry.baked(index).check_owns(gaze.character, "gaze")?;
        let rank = gaze.chain.rank;
        if let Some(node) = look_ats.goals.find(index, rank) {
            let weight = &mut look_ats.goals[node].weight;
            *weight = weight.towards(0.0, self.clock, seconds);
            look_ats.retain(index, |other, it| other != rank || !it.weight.is_over(self.clock));
        }
        Ok(())
    }

    /// Each of an instance's gazes, with its point and the weight that it has eased to. The
    /// iterator does not borrow the crowd.
    pub fn gazes(
        &self,
        instance: Instance,
    ) -> Result<impl Iterator<Item = (Gaze, [f32; 3], f64)> + use<>> {
        let (index, look_ats) = (self.registry.resolve(instance)?, &self.features.look_ats);
        let character = self.registry.baked(index).fingerprint;
        let active = look_ats.of(index).filter(|(_, it)| !it.weight.is_over(self.clock));
        let gazes = active.map(|(_, it)| {
            let gaze = Gaze { character, chain: look_ats.chains[it.chain] };
            (gaze, it.target, it.weight.at(self.clock))
        });
        Ok(ArrayVec::<_, MAX_LOOK_ATS>::from_iter(gazes).into_iter())
    }
}
