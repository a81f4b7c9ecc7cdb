//! Finding the instances that have the same pose, once times and weights are rounded.
//!
//! Each distinct pose has a *representative*: the first instance in the view that has it. Only the
//! representatives are planned and posed, in model space, and the others use their palettes.
//!
//! Each thread searches a chunk of the view. The chunks are merged in order, so the representatives
//! are the same however the view was divided.

mod riders;

use rustc_hash::FxHashMap;

use super::View;
use super::gather::Gatherer;
use super::plan::Plan;
use crate::pose::kernel::LOOK_AHEAD;
use crate::pose::rig::Skeleton;
use crate::pose::rounding::RoundedPose;
use crate::support::parallel;
use crate::support::store::{Index, grow};
use crate::{Affine, Crowd, Result};
use riders::Riders;

const INSTANCES_PER_JOB: usize = 2048;
/// More would even out the threads' loads, but each chunk finds most of the poses again.
const CHUNKS_PER_THREAD: usize = 4;
/// Keys are made, and then looked up, this many at a time. Each is a long chain of steps, and in a
/// short loop several run at once.
const STRIP: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Sharing {
    /// The instances in the view, in its order.
    pub wanted: Vec<Index>,
    /// `wanted` is every instance in index order, and so can be searched.
    is_by_index: bool,
    /// Otherwise, each instance's position in `wanted`. Stale ones are detected, not cleared.
    positions: Vec<u32>,
    view_chunks: Vec<ViewChunk>,
    /// The base-2 logarithm of a chunk's length.
    chunk_bits: u32,
    /// Each distinct pose's representative, and its LOD.
    pub representatives: Vec<(Index, usize)>,
    representative_of: FxHashMap<PoseKey, Index>,
}

impl Sharing {
    pub fn find(&mut self, view: &View<'_>, gatherer: Gatherer<'_>) -> Result<()> {
        self.list(gatherer.crowd, view)?;
        let jobs = self.wanted.len() / INSTANCES_PER_JOB;
        let threads = parallel::threads_for(jobs);
        let count = if threads > 1 { jobs.min(threads * CHUNKS_PER_THREAD) } else { 1 };
        let chunk_len = self.wanted.len().div_ceil(count).next_power_of_two();
        self.chunk_bits = chunk_len.ilog2();

        let count = self.chunk_count();
        if self.view_chunks.len() < count {
            self.view_chunks.resize_with(count, ViewChunk::default);
        }
        parallel::for_each_task(&mut self.view_chunks[..count], |number, chunk| {
            let members = self.wanted.chunks(chunk_len).nth(number).unwrap_or_default();
            chunk.search(members, view, gatherer);
        });
        self.merge();
        Ok(())
    }

    fn chunk_count(&self) -> usize {
        self.wanted.len().div_ceil(1 << self.chunk_bits)
    }

    fn list(&mut self, crowd: &Crowd, view: &View<'_>) -> Result<()> {
        self.wanted.clear();
        self.is_by_index = view.subset.is_none();
        let Some(subset) = view.subset else {
            crowd.registry.list_indices(&mut self.wanted);
            return Ok(());
        };
        grow(&mut self.positions, crowd.index_bound());
        for &instance in subset {
            let index = crowd.registry.resolve(instance)?;
            if self.position_of(index).is_none() {
                self.positions[index] = self.wanted.len() as u32;
                self.wanted.push(index);
            }
        }
        Ok(())
    }

    fn merge(&mut self) {
        self.representatives.clear();
        self.representative_of.clear();
        let count = self.chunk_count();
        let chunks = self.view_chunks[..count].iter_mut();
        for unique in chunks.flat_map(|chunk| &mut chunk.unique_poses) {
            let own = unique.representative;
            if unique.key.pose.can_be_shared() {
                unique.representative = *self.representative_of.entry(unique.key).or_insert(own);
            }
            if unique.representative == own {
                self.representatives.push((own, unique.key.skeleton.lod()));
            }
        }
    }

    /// Records where the representatives' palettes start.
    pub fn record_starts(&mut self, plan: &Plan) {
        let count = self.chunk_count();
        let start_of = |pose: &UniquePose| plan.palette_range(pose.representative).start;
        for chunk in &mut self.view_chunks[..count] {
            chunk.palette_starts.clear();
            chunk.palette_starts.extend(chunk.unique_poses.iter().map(start_of));
        }
    }

    #[inline(always)]
    pub fn position_of(&self, index: Index) -> Option<usize> {
        if self.is_by_index {
            return self.wanted.binary_search(&index).ok();
        }
        let position = self.positions[index] as usize;
        (self.wanted.get(position) == Some(&index)).then_some(position)
    }

    #[inline(always)]
    fn chunk_of(&self, position: usize) -> (&ViewChunk, usize) {
        (&self.view_chunks[position >> self.chunk_bits], position & ((1 << self.chunk_bits) - 1))
    }

    pub fn representative(&self, position: usize) -> Index {
        let (chunk, within) = self.chunk_of(position);
        chunk.unique_poses[chunk.poses[within] as usize].representative
    }

    #[inline(always)]
    pub fn palette_start(&self, position: usize) -> usize {
        let (chunk, within) = self.chunk_of(position);
        chunk.palette_starts[chunk.poses[within] as usize]
    }

    pub fn lod(&self, position: usize) -> usize {
        let (chunk, within) = self.chunk_of(position);
        chunk.unique_poses[chunk.poses[within] as usize].key.skeleton.lod()
    }

    /// Where the rider at `position` is in the world.
    #[inline(always)]
    pub fn rider_placement(&self, position: usize) -> Affine {
        let (chunk, within) = self.chunk_of(position);
        chunk.rider_placements[within]
    }
}

/// If its pose can be shared, it is equal for two instances only if their palettes are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct PoseKey {
    skeleton: Skeleton,
    pose: RoundedPose,
}

/// A pose that is new to its chunk.
#[derive(Debug)]
struct UniquePose {
    representative: Index,
    key: PoseKey,
}

#[derive(Debug, Default)]
struct ViewChunk {
    unique_poses: Vec<UniquePose>,
    /// One for each of `unique_poses`.
    palette_starts: Vec<usize>,
    number_of: FxHashMap<PoseKey, u32>,
    /// For each member, its pose's index in `unique_poses`.
    poses: Vec<u32>,
    /// For each member up to the last rider. Only the riders' entries are valid.
    rider_placements: Vec<Affine>,
    riders: Riders,
}

impl ViewChunk {
    pub fn search(&mut self, members: &[Index], view: &View<'_>, gatherer: Gatherer<'_>) {
        self.unique_poses.clear();
        self.number_of.clear();
        self.riders.clear();
        self.poses.clear();
        self.poses.reserve(members.len());
        let mut keys = [PoseKey::default(); STRIP];
        for strip in members.chunks(STRIP) {
            make_keys(&members[self.poses.len()..], view, gatherer, &mut keys);
            if !view.model_space {
                self.place_riders(strip, &keys, view, gatherer);
            }
            self.look_up(strip, &keys);
        }
    }

    fn place_riders(
        &mut self,
        strip: &[Index],
        keys: &[PoseKey],
        view: &View<'_>,
        gatherer: Gatherer<'_>,
    ) {
        for (within, &member) in strip.iter().enumerate() {
            if let Some(host) = gatherer.crowd.mounts.host_of(member) {
                // Groups that are spawned together lie together.
                for index in [host, member] {
                    gatherer.crowd.prefetch_placement(Index::new(index.get() + LOOK_AHEAD));
                }
                // A mount is often listed just before its rider, and then its pose is known.
                let before = within.checked_sub(1).map(|it| (strip[it], &keys[it].pose));
                let position = self.poses.len() + within;
                grow(&mut self.rider_placements, position + 1);
                self.rider_placements[position] =
                    self.riders.locate(member, before, view, gatherer);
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
        let number = self.unique_poses.len() as u32;
        if key.pose.can_be_shared() {
            self.number_of.insert(key, number);
        }
        self.unique_poses.push(UniquePose { representative, key });
        number
    }
}

/// Makes the keys of the first of `members`.
#[inline(never)]
fn make_keys(members: &[Index], view: &View<'_>, gatherer: Gatherer<'_>, keys: &mut [PoseKey]) {
    let crowd = gatherer.crowd;
    for (position, (&member, key)) in members.iter().zip(keys).enumerate() {
        if let Some(&upcoming) = members.get(position + LOOK_AHEAD) {
            crowd.prefetch_playback(upcoming);
        }
        let lod = view.lod_of(crowd, member, || crowd.registry.baked(member).lods.len());
        let skeleton = crowd.registry.rigs().skeleton(crowd.registry.rig_id(member), lod);
        *key = PoseKey { skeleton, pose: gatherer.rounded_pose(member, lod) };
    }
}
