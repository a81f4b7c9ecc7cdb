//! The instances of a view that has a camera or shares poses: who is drawn, where, and in whose pose.
//!
//! Each distinct pose has a *representative*: the first instance in the view that has it. Only the
//! representatives are planned and posed, in model space, and the others use their palettes.
//!
//! Each thread scans a chunk of the view. The chunks are merged in order, so the result is the same
//! however the view was divided.

mod attachments;
mod chunk;
mod digester;
mod strip;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

use rustc_hash::FxHashMap;

use super::View;
use super::gather::Gatherer;
use super::plan::Plan;
use crate::crowd::GroupBounds;
use crate::support::digest::Digest;
use crate::support::parallel;
use crate::support::store::Index;
use crate::{Crowd, Result};
use attachments::{Rows, multiply};
use chunk::{Chunk, List, Member};
use digester::Digester;
use strip::Scan;

const INSTANCES_PER_JOB: usize = 2048;
/// More would even out the threads' loads, but each chunk finds most of the poses again.
const CHUNKS_PER_THREAD: usize = 4;

#[derive(Debug, Default)]
pub(super) struct DrawList {
    /// The view's instances before culling, in its order.
    listed: Vec<Index>,
    chunks: Vec<Chunk>,
    chunk_count: usize,
    /// In the order of the output.
    segments: Vec<Segment>,
    /// Each segment is of one batch.
    pub is_sorted: bool,
    /// Each distinct pose's representative, and its LOD.
    pub representatives: Vec<(Index, usize)>,
    representative_of: FxHashMap<Digest, Index>,
    /// By instance. Stale ones are detected, not cleared.
    positions: Vec<AtomicU32>,
    /// Few hosts look an instance up, so `positions` is filled only when one does.
    has_positions: OnceLock<()>,
    /// By instance, one more than the LOD that a camera last chose, or else 0.
    lods: Vec<AtomicU8>,
}

/// One list of one chunk, and where it goes in the output.
#[derive(Debug)]
struct Segment {
    chunk: usize,
    list: usize,
    positions: Range<usize>,
}

/// One instance in the list.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    chunk: &'a Chunk,
    member: &'a Member,
}

impl DrawList {
    pub fn make(&mut self, view: &View<'_>, gatherer: &Gatherer<'_>) -> Result<()> {
        self.list(gatherer.crowd, view)?;
        self.is_sorted = view.cameras.is_some();
        if self.is_sorted && self.lods.len() < self.positions.len() {
            self.lods.resize_with(self.positions.len(), AtomicU8::default);
        }
        let jobs = self.listed.len() / INSTANCES_PER_JOB;
        let threads = parallel::threads_for(jobs);
        self.chunk_count = if threads > 1 { jobs.min(threads * CHUNKS_PER_THREAD) } else { 1 };
        if self.chunks.len() < self.chunk_count {
            self.chunks.resize_with(self.chunk_count, Chunk::default);
        }
        let chunk_len = self.listed.len().div_ceil(self.chunk_count).max(1);
        parallel::for_each_task(&mut self.chunks[..self.chunk_count], |number, chunk| {
            let members = self.listed.chunks(chunk_len).nth(number).unwrap_or_default();
            let (bounds, digester) = (GroupBounds::loose(gatherer.crowd), Digester::new(gatherer));
            chunk.scan(members, Scan { view, gatherer, lods: &self.lods, bounds, digester });
        });
        self.choose_representatives();
        self.order_segments();
        Ok(())
    }

    fn list(&mut self, crowd: &Crowd, view: &View<'_>) -> Result<()> {
        self.listed.clear();
        self.has_positions.take();
        if self.positions.len() < crowd.index_bound() {
            self.positions.resize_with(crowd.index_bound(), AtomicU32::default);
        }
        let Some(subset) = view.subset else {
            crowd.registry.list_indices(&mut self.listed);
            return Ok(());
        };
        for &instance in subset {
            let index = crowd.registry.resolve(instance)?;
            let position = self.positions[index].get_mut();
            if self.listed.get(*position as usize) != Some(&index) {
                *position = self.listed.len() as u32;
                self.listed.push(index);
            }
        }
        Ok(())
    }

    fn choose_representatives(&mut self) {
        self.representatives.clear();
        self.representative_of.clear();
        for pose in self.chunks[..self.chunk_count].iter_mut().flat_map(|chunk| &mut chunk.poses) {
            let own = pose.representative;
            if let Some(digest) = pose.digest {
                pose.representative = *self.representative_of.entry(digest).or_insert(own);
            }
            if pose.representative == own {
                self.representatives.push((own, pose.lod));
            }
        }
    }

    fn order_segments(&mut self) {
        self.segments.clear();
        for (chunk, Chunk { lists, .. }) in self.chunks[..self.chunk_count].iter().enumerate() {
            let used = lists.iter().enumerate().filter(|(_, it)| !it.members.is_empty());
            let segment = |(list, it): (usize, &List)| Segment {
                chunk,
                list,
                positions: 0..it.members.len(),
            };
            self.segments.extend(used.map(segment));
        }
        self.segments
            .sort_unstable_by_key(|it| (self.chunks[it.chunk].lists[it.list].key, it.chunk));
        let mut end = 0;
        for Segment { positions, .. } in &mut self.segments {
            *positions = end..end + positions.len();
            end = positions.end;
        }
    }

    /// Records where the representatives' palettes start.
    pub fn record_starts(&mut self, plan: &Plan) {
        for Chunk { poses, palette_starts, .. } in &mut self.chunks[..self.chunk_count] {
            palette_starts.clear();
            palette_starts
                .extend(poses.iter().map(|it| plan.palette_range(it.representative).start));
        }
    }

    pub fn len(&self) -> usize {
        self.segments.last().map_or(0, |it| it.positions.end)
    }

    pub fn find(&self, index: Index) -> Option<Entry<'_>> {
        self.has_positions.get_or_init(|| {
            for (position, entry) in (0..).zip(self.entries_from(0).flatten()) {
                self.positions[entry.index()].store(position, Relaxed);
            }
        });
        self.entry(self.positions[index].load(Relaxed) as usize).filter(|it| it.index() == index)
    }

    pub fn entry(&self, position: usize) -> Option<Entry<'_>> {
        self.entries_from(position).next()?.next()
    }

    /// The entries from `position` on, a segment at a time.
    #[inline(always)]
    pub fn entries_from(
        &self,
        position: usize,
    ) -> impl Iterator<Item = impl ExactSizeIterator<Item = Entry<'_>> + Clone> {
        self.segments[self.segment_of(position)..].iter().map(move |segment| {
            let chunk = &self.chunks[segment.chunk];
            let list = &chunk.lists[segment.list];
            let members = &list.members[position.saturating_sub(segment.positions.start)..];
            members.iter().map(move |member| Entry { chunk, member })
        })
    }

    /// A later position, up to which all are known to be in the batch of `position`.
    pub fn end_of_run(&self, position: usize) -> usize {
        match self.is_sorted {
            true => self.segments[self.segment_of(position)].positions.end,
            false => position + 1,
        }
    }

    fn segment_of(&self, position: usize) -> usize {
        self.segments.partition_point(|it| it.positions.end <= position)
    }
}

impl Entry<'_> {
    #[inline(always)]
    pub fn index(self) -> Index {
        self.member.index
    }

    pub fn representative(self) -> Index {
        self.chunk.poses[self.member.pose as usize].representative
    }

    pub fn lod(self) -> usize {
        self.chunk.poses[self.member.pose as usize].lod
    }

    #[inline(always)]
    pub fn palette_start(self) -> usize {
        self.chunk.palette_starts[self.member.pose as usize]
    }

    pub fn seen_by(self) -> u64 {
        *self.chunk.strip.seen_by.get(self.member.placement as usize).unwrap_or(&1)
    }

    /// The rows of its placement in the world, if the scan had to work that out.
    #[inline(always)]
    pub fn placement(self) -> Option<Rows> {
        let strip = &self.chunk.strip;
        let root = strip.placements.get(self.member.placement as usize)?;
        let attachment = strip.attachments.matrix(self.member.attachment);
        Some(attachment.map_or(*root, |attachment| multiply(root, attachment)))
    }
}
