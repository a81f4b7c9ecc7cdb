//! Foot IK: planting feet on the host's ground.
//!
//! The instances that have legs are packed into batches of eight, which two SIMD passes run over.
//! The first finds the feet and makes ground probes, and the second settles them on the answers.
//! A third, scalar pass corrects the few that are on stairs.

mod climb;
mod climb_pass;
mod footholds;
mod passes;
mod prediction;
mod probe;
mod probe_pass;
mod saved;
mod scan;
mod settle_pass;
mod state;

use glam::DVec3;
use smallvec::SmallVec;

use super::feature::{Feature, Remap};
use super::{Crowd, Instance, Registry};
use crate::character::Baked;
use crate::playback::check_range;
use crate::pose::ik::{BatchOffsets, FootIkOffsets};
use crate::pose::inputs::GoalFilter;
use crate::pose::kernel::{BATCH, Kernel};
use crate::support::store::{Index, Sparse, Table, clone_reusing_memory, fingerprint_key, grow};
use crate::support::wire::crowd as record;
use crate::{Axis, Legs, Result};
use passes::{FootIkScratch, check_ground};
use prediction::Prediction;
pub use probe::Probe;
use state::{FootIkState, MAX_TICK, Tick};

/// No result depends on an instance's lane. But lanes set the order of probes, so they are saved.
#[derive(Debug, Default)]
pub(super) struct FootIk {
    entries: Sparse<Option<Entry>>,
    /// By lane, counted through all the batches.
    owners: Vec<Owner>,
    /// A lane that has no owner is all zeros.
    batches: Vec<FootIkState>,
    offsets: Vec<BatchOffsets>,
    legs: Table<Legs>,
    /// Some batch has had a climb. Until then, nothing need look for one.
    has_climbs: bool,
    /// Since feet were last planted.
    pub seconds: f64,
    /// The length of the tick that ended then.
    tick: f32,
    scratch: FootIkScratch,
    prediction: Prediction,
}

clone_reusing_memory!(FootIk {
    entries,
    owners,
    batches,
    offsets,
    legs,
    has_climbs,
    seconds,
    tick,
    scratch,
    prediction
});

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// An index into the owners. Removal is a `swap_remove`, so this is the only state whose index can change.
    lane: Index,
    legs: Index,
}

impl Entry {
    #[inline(always)]
    fn batch_and_lane(self) -> (usize, usize) {
        (self.lane.get() / BATCH, self.lane.get() % BATCH)
    }
}

#[derive(Clone, Copy, Debug)]
struct Owner {
    instance: Index,
    legs: Index,
    feet: u8,
}

impl FootIk {
    #[inline(always)]
    pub fn has(&self, index: Index) -> bool {
        self.entries.value(index).is_some()
    }

    /// How an instance's legs correct its pose, once its feet are planted and until it is mounted.
    #[inline(always)]
    pub fn offsets(
        &self,
        index: Index,
        ahead: f64,
        filter: GoalFilter<'_>,
    ) -> Option<FootIkOffsets<'_>> {
        let entry = self.entries.value(index)?;
        let ((batch, lane), legs) = (entry.batch_and_lane(), self.legs.get(entry.legs)?);
        let is_kept =
            filter.lod.is_none() || legs.shared.bones.iter().all(|leg| filter.keeps(leg.tip));
        let offsets = self.offsets.get(batch).filter(|_| is_kept)?;
        offsets.of(lane, legs, filter.strength as f32, self.seconds + ahead, self.tick)
    }

    #[inline(always)]
    pub fn prefetch(&self, index: Index) {
        if let Some((batch, lane)) = self.entries.value(index).map(Entry::batch_and_lane) {
            self.offsets[batch].prefetch(lane);
        }
    }

    /// An instance that had other legs keeps its lane, and its feet start afresh.
    fn insert(&mut self, instance: Index, legs: &Legs) -> Entry {
        let [low, high] = fingerprint_key(legs.shared.character);
        let (feet, former) = (legs.shared.bones.len() as u8, self.entries.value(instance));
        let legs = self.legs.acquire([low, high, legs.locks.into()], |_| legs.clone());
        if former.is_some_and(|it| it.legs != legs) {
            self.restart(instance);
        }
        former.map(|it| self.legs.release(it.legs));
        let entry =
            Entry { lane: former.map_or(Index::new(self.owners.len()), |it| it.lane), legs };
        let owner = Owner { instance, legs, feet };
        match former {
            Some(_) => self.owners[entry.lane] = owner,
            None => self.owners.push(owner),
        }
        *self.entries.entry(instance) = Some(entry);
        self.fit(entry.lane.get());
        entry
    }

    /// Has an instance's feet start afresh.
    fn restart(&mut self, index: Index) {
        if let Some((batch, lane)) = self.entries.value(index).map(Entry::batch_and_lane) {
            self.batches[batch].reset(lane, &mut self.offsets[batch]);
        }
    }

    /// Makes room for the owner of lane `target`.
    fn fit(&mut self, target: usize) {
        let (batch, feet) = (target / BATCH, self.owners[target].feet.into());
        grow(&mut self.batches, batch + 1);
        grow(&mut self.offsets, batch + 1);
        self.batches[batch].feet.fit(feet);
        self.offsets[batch].fit(feet);
    }

    /// Moves the lane past the last owner to `target`, or only clears it if that is the same.
    fn fill_from_end(&mut self, target: usize) {
        let (batch, lane) = (self.owners.len() / BATCH, self.owners.len() % BATCH);
        let state = take_all(self.batches[batch].numbers_of(lane));
        let offsets = take_all(self.offsets[batch].numbers_of(lane));
        let climb = self.batches[batch].take_climb(lane);
        if target < self.owners.len() {
            self.fit(target);
            self.batches[target / BATCH].take_climb(target % BATCH);
            self.batches[target / BATCH].put_climb(target % BATCH, climb);
            put_all(state, self.batches[target / BATCH].numbers_of(target % BATCH));
            put_all(offsets, self.offsets[target / BATCH].numbers_of(target % BATCH));
        }
    }
}

/// Room for a lane with four feet.
type Numbers = SmallVec<[f32; 128]>;

fn take_all<'a>(lane: impl Iterator<Item = &'a mut f32>) -> Numbers {
    lane.map(std::mem::take).collect()
}

/// The two may have room for different numbers of feet.
fn put_all<'a>(numbers: Numbers, lane: impl Iterator<Item = &'a mut f32>) {
    for (target, number) in lane.zip(numbers.into_iter().chain(std::iter::repeat(0.0))) {
        *target = number;
    }
}

impl Feature for FootIk {
    type Record = Option<Box<record::FootIk>>;
    /// Making legs follows each foot through every clip.
    type Cache = Option<Legs>;

    fn may_change_poses(&self) -> bool {
        !self.owners.is_empty()
    }

    fn clear(&mut self, index: Index) {
        let Some(Entry { lane, legs }) = self.entries.value(index) else { return };
        self.owners.swap_remove(lane.get());
        self.entries.reset(index);
        if let Some(moved) = self.owners.get(lane.get()) {
            *self.entries.entry(moved.instance) = Some(Entry { lane, legs: moved.legs });
        }
        self.fill_from_end(lane.get());
        self.batches.truncate(self.owners.len().div_ceil(BATCH));
        self.offsets.truncate(self.batches.len());
        self.legs.release(legs);
    }

    fn save(&self, index: Index, _: &Baked) -> Self::Record {
        let entry = self.entries.value(index)?;
        let ((batch, lane), legs) = (entry.batch_and_lane(), &self.legs[entry.legs]);
        let state =
            self.batches[batch].to_record(&self.offsets[batch], lane, legs.shared.bones.len());
        let rates_before = self.offsets[batch]
            .rates_before(lane, state.as_ref().map_or(0, |it| 1 + it.feet.len()));
        let tick = if state.is_some() { self.tick } else { 0.0 };
        let legs = record::Legs { have_locks: legs.locks, order: entry.lane.get(), state };
        let climb = self.batches[batch].climbs.as_ref().and_then(|climbs| climbs[lane]);
        Some(Box::new(record::FootIk { legs, tick, rates_before, climb }))
    }

    /// Feet that do not suit the new legs start afresh.
    fn load(
        &mut self,
        index: Index,
        record: &Self::Record,
        remap: &Remap,
        known: &mut Self::Cache,
    ) -> Result<()> {
        let Some(record::FootIk { legs: record, tick, rates_before, climb }) = record.as_deref()
        else {
            self.clear(index);
            return Ok(());
        };
        check_range("tick of foot IK", (*tick).into(), 0.0, MAX_TICK)?;
        let character = remap.character.fingerprint();
        let in_use = || self.legs.items().find(|it| it.shared.character == character).cloned();
        let found = known.take().or_else(in_use).map_or_else(|| Legs::new(&remap.character), Ok)?;
        let legs = known.insert(Legs { locks: record.have_locks, ..found });
        let (batch, lane) = self.insert(index, legs).batch_and_lane();
        let suits = |it: &&record::FootIkState| {
            it.feet.len() == legs.shared.bones.len() && it.pitch.is_some() == legs.can_pitch()
        };
        if let Some(state) = record.state.as_ref().filter(suits) {
            self.batches[batch].restore(&mut self.offsets[batch], lane, state, rates_before);
            self.batches[batch].put_climb(lane, *climb);
            self.has_climbs |= climb.is_some();
            self.tick = *tick;
        }
        Ok(())
    }

    fn advance(&mut self, seconds: f64, _: &Registry) {
        self.seconds += seconds;
    }

    fn change_mount(&mut self, index: Index) {
        self.restart(index);
    }
}

/// # Foot IK
///
/// Each of these that takes an instance fails with `StaleInstance` if it has been despawned.
impl Crowd {
    /// Turns foot IK on for an instance. From now on [`plant_feet`](Self::plant_feet) puts its feet
    /// on the ground, whenever it is not mounted.
    ///
    /// # Errors
    /// `WrongCharacter` if the legs are another character's.
    pub fn set_legs(&mut self, instance: Instance, legs: &Legs) -> Result<()> {
        let index = self.registry.resolve(instance)?;
        self.registry.baked(index).check_owns(legs.shared.character, "set of legs")?;
        self.features.foot_ik.insert(index, legs);
        Ok(())
    }

    /// Turns foot IK off for an instance, at once.
    pub fn remove_legs(&mut self, instance: Instance) -> Result<()> {
        let index = self.registry.resolve(instance)?;
        self.features.foot_ik.clear(index);
        // Stairs may have shortened its steps.
        self.apply_stride(index, self.features.traits.stride(index));
        Ok(())
    }

    /// An instance's legs, if it has been given any.
    pub fn legs(&self, instance: Instance) -> Result<Option<&Legs>> {
        let FootIk { entries, legs, .. } = &self.features.foot_ik;
        Ok(entries.value(self.registry.resolve(instance)?).map(|entry| &legs[entry.legs]))
    }

    /// Asks `find_ground` what is under the feet of every instance that has [legs](Self::set_legs),
    /// and fits the feet to that ground. Call it once a tick, after placing and advancing.
    /// `find_ground` must leave the probes in their order.
    ///
    /// Each foot is raised by the height of its ground over the placement, and tilts with the ground by
    /// up to 40°. The hips go down to the lowest foot, and a body on three or four legs pitches. A foot that
    /// is down is locked in the world, and takes a step once the body has left it 0.22 leg lengths behind.
    /// The placement does not move, so keep it roughly on the ground yourself.
    ///
    /// A biped that walks on a gait takes stairs one tread at a time, and has more probes there. Its
    /// stride is shortened until a later call finds level ground, or its legs are removed.
    ///
    /// Feet start afresh after a move of three leg lengths, a rise or fall of one leg length, or a
    /// tick that runs backwards or lasts over half a second.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Legs};
    ///
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// let sentry = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.set_legs(sentry, &Legs::new(&knight)?)?;
    ///
    /// // His left foot is on a kerb.
    /// crowd.plant_feet(|probes| {
    ///     for probe in probes {
    ///         let [x, _, _] = probe.position();
    ///         probe.set_ground(if x > 0.0 { 0.15 } else { 0.0 }, [0.0, 1.0, 0.0]);
    ///     }
    /// })?;
    /// let [_, ankle, _] = crowd.bone(sentry, knight.bone("Foot.L")?)?.translation();
    /// assert!((ankle - 0.24).abs() < 1e-3);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidArgument` if an answer is not finite.
    #[doc(alias = "foot_ik", alias = "foot_placement")]
    pub fn plant_feet(&mut self, find_ground: impl FnOnce(&mut [Probe])) -> Result<()> {
        self.plant_feet_on(Kernel::best(), find_ground)
    }

    /// [`plant_feet`](Self::plant_feet) on level ground at the height of each instance's own
    /// placement. This locks feet on any number of floors, with no ground to ask.
    pub fn plant_feet_level(&mut self) {
        let (kernel, tick) = (Kernel::best(), Tick::new(self.features.foot_ik.seconds));
        self.make_probes(kernel, &tick, 0.0);
        self.add_scan_probes();
        let mut probes = std::mem::take(&mut self.features.foot_ik.scratch.probes.0);
        for own in probes.chunk_by_mut(|a, b| a[0].instance_index() == b[0].instance_index()) {
            let index = Index::new(own[0][0].instance_index());
            let up = self.world_up(index);
            let height = self.features.placements.get(index).translation.dot(up.abs()) as f32;
            own.as_flattened_mut()
                .iter_mut()
                .for_each(|it| it.set_ground(height, up.as_vec3().into()));
        }
        self.features.foot_ik.scratch.probes.0 = probes;
        self.settle_feet(kernel, &tick);
    }

    /// The normal of level ground: the direction along one of the world's axes that is nearest to up
    /// for the first instance whose feet are planted. It is +Y if there is none.
    pub fn ground_normal(&self) -> [f32; 3] {
        let is_planted =
            |&it: &Index| self.features.foot_ik.has(it) && self.mounts.host_of(it).is_none();
        let first = self.registry.indices().find(is_planted);
        first.map_or(DVec3::Y, |index| self.world_up(index)).as_vec3().into()
    }

    /// The direction along one of the world's axes that is nearest to an instance's own up.
    fn world_up(&self, index: Index) -> DVec3 {
        let own = self.features.placements.get(index).matrix3
            * self.registry.baked(index).body_info.up.vector();
        let axis = Axis::nearest(own).vector();
        axis * own.dot(axis).signum()
    }

    pub(crate) fn plant_feet_on(
        &mut self,
        kernel: Kernel,
        find_ground: impl FnOnce(&mut [Probe]),
    ) -> Result<()> {
        let tick = Tick::new(self.features.foot_ik.seconds);
        self.make_probes(kernel, &tick, 0.0);
        self.add_scan_probes();
        let probes = &mut self.features.foot_ik.scratch.probes.0;
        find_ground(probes.as_flattened_mut());
        check_ground(probes)?;
        self.settle_feet(kernel, &tick);
        Ok(())
    }
}
