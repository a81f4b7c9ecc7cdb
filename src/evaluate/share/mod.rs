//! Finding who has the same pose, once times and weights are rounded.
//!
//! Each distinct pose has an *example*: the first instance in the view to hold it. The examples go
//! through an ordinary plan, in model space, and everyone else points at an example's palette.
//!
//! Threads each search a batch of the view. The batches are merged in order, so the examples are
//! the same however the view was divided.

mod riders;

use rustc_hash::FxHashMap;

use super::View;
use super::gather::Gatherer;
use super::plan::Plan;
use crate::evaluate::rounding::RoundedMix;
use crate::pose::kernel::LOOK_AHEAD;
use crate::pose::rig::Skeleton;
use crate::support::parallel;
use crate::support::store::{Index, grow};
use crate::{Affine, Crowd, Result};
use riders::Riders;

const INSTANCES_PER_JOB: usize = 2048;
/// More would even out the threads' loads, but each batch finds most of the poses again.
const BATCHES_PER_THREAD: usize = 4;

#[derive(Debug, Default)]
pub(super) struct Sharing {
    /// The instances in the view, in its order.
    pub wanted: Vec<Index>,
    /// They are everyone, and so can be searched.
    is_by_index: bool,
    /// Otherwise each slot's place in `wanted`. It counts only if that agrees, so it is never cleared.
    places: Vec<u32>,
    batches: Vec<ViewChunk>,
    /// A batch has two to this power of the wanted.
    batch_bits: u32,
    /// Each distinct pose's example, and its level of detail.
    pub representatives: Vec<(Index, usize)>,
    representative_of: FxHashMap<PoseKey, Index>,
}

impl Sharing {
    pub fn find(&mut self, view: &View<'_>, gatherer: Gatherer<'_>) -> Result<()> {
        self.list(gatherer.crowd, view)?;
        let jobs = self.wanted.len() / INSTANCES_PER_JOB;
        let threads = parallel::threads_for(jobs);
        let count = if threads > 1 { jobs.min(threads * BATCHES_PER_THREAD) } else { 1 };
        let batch_len = self.wanted.len().div_ceil(count).next_power_of_two();
        self.batch_bits = batch_len.ilog2();

        let count = self.batch_count();
        if self.batches.len() < count {
            self.batches.resize_with(count, ViewChunk::default);
        }
        parallel::for_each_task(&mut self.batches[..count], |number, batch| {
            let members = self.wanted.chunks(batch_len).nth(number).unwrap_or_default();
            batch.search(members, view, gatherer);
        });
        self.merge();
        Ok(())
    }

    fn batch_count(&self) -> usize {
        self.wanted.len().div_ceil(1 << self.batch_bits)
    }

    fn list(&mut self, crowd: &Crowd, view: &View<'_>) -> Result<()> {
        self.wanted.clear();
        self.is_by_index = view.subset.is_none();
        let Some(subset) = view.subset else {
            crowd.registry.list_indices(&mut self.wanted);
            return Ok(());
        };
        grow(&mut self.places, crowd.index_bound());
        for &instance in subset {
            let index = crowd.registry.resolve(instance)?;
            if self.place_of(index).is_none() {
                self.places[index] = self.wanted.len() as u32;
                self.wanted.push(index);
            }
        }
        Ok(())
    }

    fn merge(&mut self) {
        self.representatives.clear();
        self.representative_of.clear();
        let count = self.batch_count();
        for found in self.batches[..count].iter_mut().flat_map(|batch| &mut batch.found) {
            let own = found.representative;
            if found.key.can_be_shared() {
                found.representative = *self.representative_of.entry(found.key).or_insert(own);
            }
            if found.representative == own {
                self.representatives.push((own, found.key.level()));
            }
        }
    }

    /// Notes where the examples' palettes went.
    pub fn follow(&mut self, plan: &Plan) {
        let count = self.batch_count();
        for batch in &mut self.batches[..count] {
            batch.follow(plan);
        }
    }

    /// An instance's place in the view.
    #[inline(always)]
    pub fn place_of(&self, index: Index) -> Option<usize> {
        if self.is_by_index {
            return self.wanted.binary_search(&index).ok();
        }
        let place = self.places[index] as usize;
        (self.wanted.get(place) == Some(&index)).then_some(place)
    }

    #[inline(always)]
    fn batch_of(&self, place: usize) -> (&ViewChunk, usize) {
        (&self.batches[place >> self.batch_bits], place & ((1 << self.batch_bits) - 1))
    }

    /// The example whose pose the instance at `place` has.
    pub fn representative(&self, place: usize) -> Index {
        let (batch, within) = self.batch_of(place);
        batch.representative(within)
    }

    #[inline(always)]
    pub fn palette_start(&self, place: usize) -> usize {
        let (batch, within) = self.batch_of(place);
        batch.palette_start(within)
    }

    pub fn lod(&self, place: usize) -> usize {
        let (batch, within) = self.batch_of(place);
        batch.found[batch.poses[within] as usize].key.level()
    }

    /// Where the rider at `place` is in the world.
    #[inline(always)]
    pub fn rider_placement(&self, place: usize) -> Affine {
        let (batch, within) = self.batch_of(place);
        batch.rider_placements[within]
    }
}

/// Keys are made, and then looked up, this many at a time. Each is a long chain of steps, and in a
/// short loop several run at once.
const STRIP: usize = 64;

/// Equal for two instances only if their palettes are, unless it has no mix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct PoseKey {
    skeleton: Skeleton,
    mix: RoundedMix,
}

impl PoseKey {
    #[inline(always)]
    pub fn can_be_shared(&self) -> bool {
        self.mix.is_some()
    }

    pub fn level(&self) -> usize {
        self.skeleton.level()
    }
}

/// A pose that is new to its batch.
#[derive(Debug)]
pub(super) struct UniquePose {
    pub representative: Index,
    pub key: PoseKey,
}

#[derive(Debug, Default)]
pub(super) struct ViewChunk {
    pub found: Vec<UniquePose>,
    /// For each that was found.
    palette_starts: Vec<usize>,
    number_of: FxHashMap<PoseKey, u32>,
    /// For each member, its pose's place in `found`.
    poses: Vec<u32>,
    /// For each member as far as the last rider. Only the riders' mean anything.
    pub rider_placements: Vec<Affine>,
    riders: Riders,
}

impl ViewChunk {
    pub fn search(&mut self, members: &[Index], view: &View<'_>, gatherer: Gatherer<'_>) {
        self.found.clear();
        self.number_of.clear();
        self.riders.forget();
        self.poses.clear();
        self.poses.reserve(members.len());
        let mut keys = [PoseKey::default(); STRIP];
        for strip in members.chunks(STRIP) {
            make_keys(&members[self.poses.len()..], view, gatherer, &mut keys);
            if !view.model_space {
                self.place_riders(strip, view, gatherer);
            }
            self.look_up(strip, &keys);
        }
    }

    fn place_riders(&mut self, strip: &[Index], view: &View<'_>, gatherer: Gatherer<'_>) {
        for (place, &member) in (self.poses.len()..).zip(strip) {
            if gatherer.crowd.mounts.host_of(member).is_some() {
                grow(&mut self.rider_placements, place + 1);
                self.rider_placements[place] = self.riders.place(member, view, gatherer);
            }
        }
    }

    #[inline(never)]
    fn look_up(&mut self, strip: &[Index], keys: &[PoseKey]) {
        for (&member, key) in strip.iter().zip(keys) {
            let known = self.number_of.get(key).copied();
            let number = known.unwrap_or_else(|| self.add(member, key));
            self.poses.push(number);
        }
    }

    #[inline(never)]
    fn add(&mut self, representative: Index, &key: &PoseKey) -> u32 {
        let number = self.found.len() as u32;
        if key.can_be_shared() {
            self.number_of.insert(key, number);
        }
        self.found.push(UniquePose { representative, key });
        number
    }

    pub fn follow(&mut self, plan: &Plan) {
        self.palette_starts.clear();
        self.palette_starts
            .extend(self.found.iter().map(|it| plan.palette_range(it.representative).start));
    }

    pub fn representative(&self, member: usize) -> Index {
        self.found[self.poses[member] as usize].representative
    }

    #[inline(always)]
    pub fn palette_start(&self, member: usize) -> usize {
        self.palette_starts[self.poses[member] as usize]
    }
}

/// Makes the keys of the first of `members`.
#[inline(never)]
fn make_keys(members: &[Index], view: &View<'_>, gatherer: Gatherer<'_>, keys: &mut [PoseKey]) {
    let crowd = gatherer.crowd;
    for (place, (&member, key)) in members.iter().zip(keys).enumerate() {
        if let Some(&upcoming) = members.get(place + LOOK_AHEAD) {
            crowd.prefetch_playback(upcoming);
        }
        let level = view.level_of(crowd, member, || crowd.registry.baked(member).lods.len());
        let skeleton = crowd.registry.rigs().skeleton(crowd.registry.rig_id(member), level);
        *key = PoseKey { skeleton, mix: gatherer.rounded_mix(member, level) };
    }
}
