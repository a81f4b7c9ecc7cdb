//! A counting sort of mounted groups into blocks, by rig, LOD and cost class.
//!
//! That one sort serves mounts, subsets, LODs and fades, and no instance's state ever moves. It
//! visits only the instances and the rigs that are in the view.

use std::ops::Range;

use super::View;
use crate::character::SCREEN_LODS;
use crate::crowd::{CostClass, HighWaterMarks};
use crate::evaluate::slots::Slots;
use crate::evaluate::upload::Piece;
use crate::pose::kernel::{Layout, Width};
use crate::pose::rig::{PartSize, RigId};
use crate::support::error::error;
use crate::support::store::{Index, grow};
use crate::{Crowd, Error, Result};

/// A group of one shape in each of its lanes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Block {
    pub lanes: usize,
    pub parts: usize,
    pub lod: usize,
    /// An index into [`Plan::part_rigs`].
    first_part: usize,
    /// Its members lie part after part, and within a part lane after lane.
    pub first_member: usize,
    /// The memory of all the bones of the blocks before it, which measures their cost.
    pub first_line: usize,
    /// How many palette matrices the blocks before it have, wanted or not.
    pub first_matrix: usize,
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// Ends with an empty block, which says where the last real one stops.
    pub blocks: Vec<Block>,
    /// Everyone who is posed, by position.
    pub members: Vec<Index>,
    /// Where the palette at each position goes.
    pub layout: Layout,
    pub output_len: usize,
    /// The instances asked for, in the view's order.
    pub wanted: Vec<Index>,
    /// If they are in slots, the same in the order of their palettes, with where each starts.
    by_slot: Vec<(usize, Index)>,
    /// A gap between two slots is nobody's if the first starts no further back than this.
    max_free_gap: usize,
    /// Each instance is a group of its own, whatever it rides or carries.
    apart: bool,
    pub largest_part: PartSize,
    pub max_parts: usize,
    high_water_marks: HighWaterMarks,
    /// The rig of each part of each bucket.
    part_rigs: Vec<RigId>,

    /// Marks with an older stamp count as blank. Clearing them would visit the whole crowd.
    stamp: u32,
    marks: Vec<Mark>,
    rig_marks: Vec<RigMark>,
    groups: Vec<Group>,
    buckets: Vec<Bucket>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    wanted_stamp: u32,
    position: u32,
    /// For an instance that rides or carries, its group's index in `groups`.
    group: u32,
    group_stamp: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct RigMark {
    stamp: u32,
    /// The rig has a bucket for each LOD, starting here.
    first_bucket: u32,
}

#[derive(Clone, Copy, Debug)]
struct Group {
    root: Index,
    bucket: u32,
    cost_class: CostClass,
}

/// The groups of one rig at one LOD.
#[derive(Clone, Copy, Debug)]
struct Bucket {
    /// A group of its rig, from which to tell the rigs of the parts.
    first_group: Index,
    lod: usize,
    parts: usize,
    /// For each cost class, how many groups have it, and later the rank of the next one.
    ranks: [u32; CostClass::COUNT],
    len: usize,
    first_member: usize,
}

impl Block {
    #[inline]
    pub fn width(&self) -> Width {
        Width::holding(self.lanes)
    }
}

impl Plan {
    pub fn make(&mut self, crowd: &Crowd, view: &View<'_>, widest: Width) -> Result<()> {
        self.start(crowd, false);
        match view.subset {
            None => crowd.registry.indices().for_each(|index| self.want(crowd, view, index)),
            Some(subset) => {
                for &instance in subset {
                    self.want(crowd, view, crowd.registry.resolve(instance)?);
                }
            }
        }
        self.cut_into_blocks(crowd, widest);
        self.fill_lanes(crowd, widest);
        self.lay_out(crowd, view.slots)
    }

    /// Plans distinct instances, each at its LOD, as if none rode another. Without slots, their
    /// palettes lie in the order in which they are posed.
    pub fn make_apart(
        &mut self,
        crowd: &Crowd,
        members: &[(Index, usize)],
        slots: Option<Slots<'_>>,
        widest: Width,
    ) -> Result<()> {
        self.start(crowd, true);
        for &(root, lod) in members {
            self.marks[root].wanted_stamp = self.stamp;
            let bucket = self.first_bucket(crowd, root) + lod as u32;
            self.groups.push(Group {
                root,
                bucket,
                cost_class: crowd.cost_class(root, self.high_water_marks),
            });
        }
        self.cut_into_blocks(crowd, widest);
        self.fill_lanes(crowd, widest);
        self.wanted.extend(&self.members);
        self.lay_out(crowd, slots)
    }

    fn lay_out(&mut self, crowd: &Crowd, slots: Option<Slots<'_>>) -> Result<()> {
        match slots {
            None => self.pack(crowd),
            Some(slots) => self.put_in_slots(crowd, slots),
        }
    }

    /// The root of the group of an instance in the view.
    #[inline(always)]
    pub fn root_of(&self, crowd: &Crowd, index: Index) -> Index {
        match crowd.mounts.host_of(index) {
            Some(_) => self.groups[self.marks[index].group as usize].root,
            None => index,
        }
    }

    /// The LOD of an instance that is posed.
    pub fn lod_of(&self, index: Index) -> usize {
        let position = self.marks[index].position as usize;
        self.blocks[self.blocks.partition_point(|block| block.first_member <= position) - 1].lod
    }

    /// The rig of each kind of part that is posed.
    pub fn rigs(&self) -> &[RigId] {
        &self.part_rigs
    }

    #[inline]
    pub fn wants(&self, index: Index) -> bool {
        self.marks[index].wanted_stamp == self.stamp
    }

    /// Each part of a block: its rig, and the positions of its members.
    #[inline]
    pub fn parts_of(&self, block: &Block) -> impl Iterator<Item = (RigId, Range<usize>)> {
        let Block { lanes, parts, first_part, first_member, .. } = *block;
        self.part_rigs[first_part..][..parts].iter().enumerate().map(move |(part, &rig)| {
            let first = first_member + part * lanes;
            (rig, first..first + lanes)
        })
    }

    fn start(&mut self, crowd: &Crowd, apart: bool) {
        if self.stamp == u32::MAX {
            *self = Self::default();
        }
        self.stamp += 1;
        grow(&mut self.marks, crowd.index_bound());
        grow(&mut self.rig_marks, crowd.registry.rigs().id_bound());
        self.apart = apart;
        self.high_water_marks = crowd.high_water_marks();
        self.wanted.clear();
        self.by_slot.clear();
        self.groups.clear();
        self.buckets.clear();
        self.largest_part = PartSize::default();
        self.max_parts = 0;
    }

    #[inline(always)]
    fn want(&mut self, crowd: &Crowd, view: &View<'_>, index: Index) {
        if std::mem::replace(&mut self.marks[index].wanted_stamp, self.stamp) == self.stamp {
            return;
        }
        self.wanted.push(index);
        let cost_class = crowd.cost_class(index, self.high_water_marks);
        if crowd.mounts.is_alone(index) {
            let bucket = self.bucket_for(crowd, view, index, index);
            self.groups.push(Group { root: index, bucket, cost_class });
        } else {
            let position = self.group_of(crowd, index);
            let bucket = self.bucket_for(crowd, view, self.groups[position].root, index);
            let group = &mut self.groups[position];
            // A rig's buckets go from its finest LOD to its coarsest.
            group.bucket = group.bucket.min(bucket);
            group.cost_class = group.cost_class.max(cost_class);
        }
    }

    /// The index in `groups` of a mounted group. The mounts on the way down to its root are marked
    /// too, so that a deep chain is walked only once.
    fn group_of(&mut self, crowd: &Crowd, member: Index) -> usize {
        let (mut root, mut known) = (member, None);
        for below in crowd.mounts.down_from(member) {
            if self.marks[below].group_stamp == self.stamp {
                known = Some(self.marks[below].group);
                break;
            }
            root = below;
        }
        let group = known.unwrap_or_else(|| {
            self.groups.push(Group { root, bucket: u32::MAX, cost_class: CostClass::default() });
            self.groups.len() as u32 - 1
        });
        for below in crowd.mounts.down_from(member) {
            let mark = &mut self.marks[below];
            if std::mem::replace(&mut mark.group_stamp, self.stamp) == self.stamp {
                break;
            }
            mark.group = group;
        }
        group as usize
    }

    /// The bucket for the group of `root`, at the LOD that the view asks for `member`.
    #[inline(always)]
    fn bucket_for(&mut self, crowd: &Crowd, view: &View<'_>, root: Index, member: Index) -> u32 {
        let lod_count =
            || crowd.registry.rigs()[crowd.registry.rig_id(root)].size.largest.lod_count;
        self.first_bucket(crowd, root) + view.lod_of(crowd, member, lod_count) as u32
    }

    #[inline(always)]
    fn first_bucket(&mut self, crowd: &Crowd, root: Index) -> u32 {
        let rig = crowd.registry.rig_id(root);
        if self.rig_marks[rig].stamp != self.stamp {
            self.add_buckets(crowd, root);
        }
        self.rig_marks[rig].first_bucket
    }

    #[cold]
    fn add_buckets(&mut self, crowd: &Crowd, first_group: Index) {
        let rig = crowd.registry.rig_id(first_group);
        let size = crowd.registry.rigs()[rig].size;
        self.rig_marks[rig] =
            RigMark { stamp: self.stamp, first_bucket: self.buckets.len() as u32 };
        let parts = if self.apart { 1 } else { size.parts };
        let ranks = [0; CostClass::COUNT];
        let bucket = |lod| Bucket { first_group, lod, parts, ranks, len: 0, first_member: 0 };
        // A camera's LODs leave out goals and layers, even past a character's last.
        let lods = size.largest.lod_count.max(if self.apart { SCREEN_LODS } else { 0 });
        self.buckets.extend((0..lods).map(bucket));
        self.largest_part = self.largest_part.max(size.largest);
        self.max_parts = self.max_parts.max(parts);
    }

    /// Makes full blocks of each bucket's groups, and one more of any that are left.
    fn cut_into_blocks(&mut self, crowd: &Crowd, widest: Width) {
        for group in &self.groups {
            self.buckets[group.bucket as usize].ranks[group.cost_class.get()] += 1;
        }
        self.blocks.clear();
        self.part_rigs.clear();
        let mut next = Block::default();
        for bucket in &mut self.buckets {
            bucket.len = exclusive_prefix_sum(&mut bucket.ranks) as usize;
            bucket.first_member = next.first_member;
            if bucket.len == 0 {
                continue;
            }
            let Bucket { first_group, lod, parts, len, .. } = *bucket;
            let first_part = self.part_rigs.len();
            let (mut bones, mut joints) = (0, 0);
            for member in crowd.mounts.group(first_group).take(parts) {
                self.part_rigs.push(crowd.registry.rig_id(member));
                bones += crowd.registry.baked(member).bones.len();
                joints += crowd.registry.palette_len(member);
            }
            for first_rank in (0..len).step_by(widest.lanes()) {
                let lanes = widest.lanes().min(len - first_rank);
                let block = Block { lanes, parts, lod, first_part, ..next };
                self.blocks.push(block);
                next.first_member += parts * lanes;
                next.first_line += bones * block.width().lines_per_matrix();
                next.first_matrix += joints * lanes;
            }
        }
        self.blocks.push(next);
        self.members.resize(next.first_member, Index::FIRST);
    }

    fn fill_lanes(&mut self, crowd: &Crowd, widest: Width) {
        for group in &self.groups {
            let bucket = &mut self.buckets[group.bucket as usize];
            let rank = bucket.ranks[group.cost_class.get()] as usize;
            bucket.ranks[group.cost_class.get()] += 1;
            let mut put = |member: Index, position: usize| {
                self.members[position] = member;
                self.marks[member].position = position as u32;
            };
            if bucket.parts == 1 {
                put(group.root, bucket.first_member + rank);
                continue;
            }
            let lane = rank % widest.lanes();
            let lanes = widest.lanes().min(bucket.len - (rank - lane));
            let first = bucket.first_member + (rank - lane) * bucket.parts + lane;
            for (part, member) in crowd.mounts.group(group.root).enumerate() {
                put(member, first + part * lanes);
            }
        }
    }

    /// The instance must be in the view.
    #[inline]
    pub fn palette_range(&self, index: Index) -> Range<usize> {
        let run = self.layout.runs()[self.marks[index].position as usize];
        run.start..run.start + run.len
    }

    /// The instance in the view whose palette has `rank` others before it.
    #[inline]
    pub fn in_output_order(&self, rank: usize) -> Index {
        self.by_slot.get(rank).map_or(self.wanted[rank], |&(_, index)| index)
    }

    /// The palettes in order, if they are in slots.
    pub fn slotted_palettes(&self) -> Option<impl Iterator<Item = Piece>> {
        let mut last = 0..0;
        let piece = move |&(_, index): &(usize, Index)| {
            let range = self.palette_range(index);
            let gap_is_free =
                range.start == last.end || range.start - last.start <= self.max_free_gap;
            last = range.clone();
            Piece { range, gap_is_free }
        };
        (!self.by_slot.is_empty()).then(|| self.by_slot.iter().map(piece))
    }

    /// Lays the palettes end to end.
    fn pack(&mut self, crowd: &Crowd) -> Result<()> {
        self.layout.reset(self.members.len());
        for rank in 0..self.wanted.len() {
            self.assign_run(crowd, self.wanted[rank], self.layout.end())?;
        }
        self.output_len = self.layout.end();
        Ok(())
    }

    fn put_in_slots(&mut self, crowd: &Crowd, slots: Slots<'_>) -> Result<()> {
        self.output_len = slots.output_len(crowd).ok_or_else(too_long)?;
        self.max_free_gap = match slots {
            _ if self.wanted.len() == crowd.len() => usize::MAX,
            Slots::Equal(len) => len,
            Slots::Packed(_) => 0,
        };
        for &index in &self.wanted {
            self.by_slot.push((slots.start_of(crowd, index)?, index));
        }
        // An empty palette can start where another does.
        self.by_slot
            .sort_unstable_by_key(|&(start, index)| (start, crowd.registry.palette_len(index)));
        self.layout.reset(self.members.len());
        for rank in 0..self.by_slot.len() {
            let (start, index) = self.by_slot[rank];
            self.assign_run(crowd, index, start)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn assign_run(&mut self, crowd: &Crowd, index: Index, start: usize) -> Result<()> {
        let len = crowd.registry.palette_len(index);
        start.checked_add(len).ok_or_else(too_long)?;
        self.layout.assign(self.marks[index].position as usize, start, len);
        Ok(())
    }
}

/// Replaces each count with the sum of those before it, and gives the sum of all.
fn exclusive_prefix_sum(counts: &mut [u32]) -> u32 {
    counts.iter_mut().fold(0, |sum, count| sum + std::mem::replace(count, sum))
}

fn too_long() -> Error {
    error!(LimitExceeded, "the palettes are too long to address")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Affine, Armature, Bone};

    #[test]
    fn a_view_of_one_takes_no_account_of_the_other_rigs() {
        let (mut crowd, mut plan) = (Crowd::new(), Plan::default());
        let members = Vec::from_iter((1..=100).rev().map(|bones| {
            let armature = Armature::new("figure", vec![Bone::new("bone"); bones]).unwrap();
            crowd.spawn(&armature.bake().unwrap(), Affine::IDENTITY).unwrap()
        }));
        plan.make(&crowd, &View::all(), Width::Eight).unwrap();
        plan.make(&crowd, &View::of(&members[97..98]), Width::Eight).unwrap();
        assert_eq!((plan.buckets.len(), plan.largest_part.bones), (1, 3));
    }
}
