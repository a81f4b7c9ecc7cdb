//! A counting sort of mounted groups into blocks, by rig, level of detail and effort.
//!
//! That one sort serves mounts, subsets, levels and fades, and no instance's state ever moves. It
//! visits only the instances and the rigs that are in the view.

use std::ops::Range;

use super::View;
use crate::crowd::Effort;
use crate::error::error;
use crate::kernel::{Layout, Width};
use crate::rig::{PartSize, RigId};
use crate::store::{Index, grow};
use crate::{Crowd, Result, playback};

/// A group of one shape in each of its lanes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Block {
    pub lanes: usize,
    pub parts: usize,
    pub level: usize,
    /// Its place in [`Plan::part_rigs`].
    first_part: usize,
    /// Its members lie part after part, and within a part lane after lane.
    pub first_member: usize,
    /// The memory of all the bones of the blocks before it, which measures their cost.
    pub first_line: usize,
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
    /// The instances asked for, in the order of their palettes.
    pub wanted: Vec<Index>,
    pub largest_part: PartSize,
    pub most_parts: usize,
    /// The rig of each part of each bucket.
    part_rigs: Vec<RigId>,

    /// Marks that bear an older stamp count as blank. Clearing them would cost the crowd's size,
    /// and not the view's.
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
    /// For an instance that rides or carries, its group's place in `groups`.
    group: u32,
    group_stamp: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct RigMark {
    stamp: u32,
    /// It has a bucket for each level, from here on.
    first_bucket: u32,
}

#[derive(Clone, Copy, Debug)]
struct Group {
    root: Index,
    bucket: u32,
    effort: Effort,
}

/// The groups of one rig at one level.
#[derive(Clone, Copy, Debug)]
struct Bucket {
    /// A group of its rig, from which to tell the rigs of the parts.
    example: Index,
    level: usize,
    parts: usize,
    /// For each effort, how many groups have it, and later the rank of the next one.
    ranks: [u32; Effort::COUNT],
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
        playback::check_time("time ahead", view.ahead)?;
        self.start(crowd);
        match view.subset {
            None => crowd.indices().for_each(|index| self.want(crowd, view, index)),
            Some(subset) => {
                for &instance in subset {
                    self.want(crowd, view, crowd.resolve(instance)?);
                }
            }
        }
        self.cut_into_blocks(crowd, widest);
        self.fill_lanes(crowd, widest);
        self.lay_out(crowd, view.slot_len)
    }

    #[inline]
    pub fn wants(&self, index: Index) -> bool {
        self.marks[index].wanted_stamp == self.stamp
    }

    #[inline]
    pub fn palette_range(&self, index: Index) -> Option<Range<usize>> {
        let position = self.marks[index].position as usize;
        let run = self.wants(index).then(|| self.layout.runs()[position])?;
        Some(run.start..run.start + run.len)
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

    fn start(&mut self, crowd: &Crowd) {
        if self.stamp == u32::MAX {
            *self = Self::default();
        }
        self.stamp += 1;
        grow(&mut self.marks, crowd.index_bound());
        grow(&mut self.rig_marks, crowd.rigs().id_bound());
        self.wanted.clear();
        self.groups.clear();
        self.buckets.clear();
        self.largest_part = PartSize::default();
        self.most_parts = 0;
    }

    #[inline(always)]
    fn want(&mut self, crowd: &Crowd, view: &View<'_>, index: Index) {
        if std::mem::replace(&mut self.marks[index].wanted_stamp, self.stamp) == self.stamp {
            return;
        }
        self.wanted.push(index);
        let effort = crowd.effort_of(index);
        if crowd.is_alone(index) {
            let bucket = self.bucket_for(crowd, view, index, index);
            self.groups.push(Group { root: index, bucket, effort });
        } else {
            let place = self.group_of(crowd, index);
            let bucket = self.bucket_for(crowd, view, self.groups[place].root, index);
            let group = &mut self.groups[place];
            // A rig's buckets go from its finest level to its coarsest.
            group.bucket = group.bucket.min(bucket);
            group.effort = group.effort.max(effort);
        }
    }

    /// The place in `groups` of a mounted group. Those on the way down to its root are marked with
    /// it too, so that a deep chain is walked only once.
    fn group_of(&mut self, crowd: &Crowd, member: Index) -> usize {
        let (mut root, mut known) = (member, None);
        for below in crowd.down_from(member) {
            if self.marks[below].group_stamp == self.stamp {
                known = Some(self.marks[below].group);
                break;
            }
            root = below;
        }
        let group = known.unwrap_or_else(|| {
            self.groups.push(Group { root, bucket: u32::MAX, effort: Effort::default() });
            self.groups.len() as u32 - 1
        });
        for below in crowd.down_from(member) {
            let mark = &mut self.marks[below];
            if std::mem::replace(&mut mark.group_stamp, self.stamp) == self.stamp {
                break;
            }
            mark.group = group;
        }
        group as usize
    }

    /// The bucket for the group of `root`, at the level that the view asks for `member`.
    #[inline(always)]
    fn bucket_for(&mut self, crowd: &Crowd, view: &View<'_>, root: Index, member: Index) -> u32 {
        let rig = crowd.rig_of(root);
        if self.rig_marks[rig].stamp != self.stamp {
            self.add_buckets(crowd, root);
        }
        let last_level = || crowd.rigs()[rig].size.largest.levels - 1;
        let level = view.detail.map_or(0, |level| level(crowd.instance(member)).min(last_level()));
        self.rig_marks[rig].first_bucket + level as u32
    }

    #[cold]
    fn add_buckets(&mut self, crowd: &Crowd, example: Index) {
        let rig = crowd.rig_of(example);
        let size = crowd.rigs()[rig].size;
        self.rig_marks[rig] =
            RigMark { stamp: self.stamp, first_bucket: self.buckets.len() as u32 };
        let (parts, ranks) = (size.parts, [0; Effort::COUNT]);
        let bucket = |level| Bucket { example, level, parts, ranks, len: 0, first_member: 0 };
        self.buckets.extend((0..size.largest.levels).map(bucket));
        self.largest_part = self.largest_part.max(size.largest);
        self.most_parts = self.most_parts.max(parts);
    }

    /// Makes full blocks of each bucket's groups, and one more of any that are left.
    fn cut_into_blocks(&mut self, crowd: &Crowd, widest: Width) {
        for group in &self.groups {
            self.buckets[group.bucket as usize].ranks[group.effort.get()] += 1;
        }
        self.blocks.clear();
        self.part_rigs.clear();
        let (mut first_member, mut first_line) = (0, 0);
        for bucket in &mut self.buckets {
            bucket.len = exclusive_prefix_sum(&mut bucket.ranks) as usize;
            bucket.first_member = first_member;
            if bucket.len == 0 {
                continue;
            }
            let Bucket { example, level, parts, len, .. } = *bucket;
            let first_part = self.part_rigs.len();
            self.part_rigs.extend(crowd.group(example).map(|member| crowd.rig_of(member)));
            let bones = crowd.rigs()[crowd.rig_of(example)].size.bones;
            for first_rank in (0..len).step_by(widest.lanes()) {
                let lanes = widest.lanes().min(len - first_rank);
                let block = Block { lanes, parts, level, first_part, first_member, first_line };
                self.blocks.push(block);
                first_member += parts * lanes;
                first_line += bones * block.width().lines_per_matrix();
            }
        }
        self.blocks.push(Block { first_member, first_line, ..Block::default() });
        self.members.resize(first_member, Index::FIRST);
    }

    fn fill_lanes(&mut self, crowd: &Crowd, widest: Width) {
        for group in &self.groups {
            let bucket = &mut self.buckets[group.bucket as usize];
            let rank = bucket.ranks[group.effort.get()] as usize;
            bucket.ranks[group.effort.get()] += 1;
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
            for (part, member) in crowd.group(group.root).enumerate() {
                put(member, first + part * lanes);
            }
        }
    }

    fn lay_out(&mut self, crowd: &Crowd, slot_len: Option<usize>) -> Result<()> {
        let too_long = || error!(LimitExceeded, "the palettes are too long to address");
        let slots_len =
            slot_len.map(|len| len.checked_mul(crowd.index_bound()).ok_or_else(too_long));
        let slots_len = slots_len.transpose()?;
        if slot_len.is_some() {
            self.wanted.sort_unstable();
        }
        self.layout.reset(self.members.len());
        for &index in &self.wanted {
            let len = crowd.palette_len_of(index);
            let start = slot_len.map_or(self.layout.end(), |slot| index.get() * slot);
            if let Some(slot) = slot_len.filter(|&slot| slot < len) {
                let name = &crowd.baked(index).name;
                return Err(error!(InvalidArgument, "{name} needs slots of {len}, not {slot}"));
            }
            start.checked_add(len).ok_or_else(too_long)?;
            self.layout.place(self.marks[index].position as usize, start, len);
        }
        self.output_len = slots_len.unwrap_or(self.layout.end());
        Ok(())
    }
}

/// Replaces each count with the sum of those before it, and gives the sum of all.
fn exclusive_prefix_sum(counts: &mut [u32]) -> u32 {
    let mut sum = 0;
    for count in counts {
        let own = std::mem::replace(count, sum);
        sum += own;
    }
    sum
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
