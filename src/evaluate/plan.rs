//! A counting sort of mounted groups into blocks, by rig, level of detail and effort.
//!
//! That one sort serves mounts, subsets, levels and fades, and no instance's state ever moves.

use std::ops::Range;

use super::View;
use crate::crowd::{Effort, Index};
use crate::error::error;
use crate::kernel::{LANES, Layout};
use crate::reuse::grow;
use crate::rig::RigId;
use crate::{Crowd, Result, playback};

/// Up to eight groups of one shape. It has a row of lanes for each part of its rig.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub rig: RigId,
    pub level: usize,
    pub first_row: usize,
    /// How many matrices the blocks before it compute, which also measures their cost.
    pub first_matrix: usize,
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// Ends with an empty block, which says where the last real one stops.
    pub blocks: Vec<Block>,
    /// Who is in each lane. Only the last lanes of a shape's last block are empty.
    pub rows: Vec<[Option<Index>; LANES]>,
    pub layout: Layout,
    pub output_len: usize,
    /// The instances asked for, in the order of their palettes.
    pub wanted: Vec<Index>,

    /// By slot. Stamping with the plan's number saves clearing them, which would cost the crowd's
    /// size and not the view's.
    marks: Vec<Mark>,
    stamp: u32,
    groups: Vec<Group>,
    buckets: Vec<Bucket>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    wanted: u32,
    /// For the root of a group: the stamp, and its place in `groups`.
    grouped: u32,
    group: u32,
    /// The row times `LANES`, plus the lane.
    position: u32,
}

#[derive(Clone, Copy, Debug)]
struct Group {
    root: Index,
    rig: RigId,
    level: u32,
    effort: Effort,
}

/// The groups of one rig at one level.
#[derive(Clone, Copy, Debug, Default)]
struct Bucket {
    /// For each effort, how many groups have it, and later the rank of the next one.
    ranks: [u32; Effort::COUNT],
    first_row: u32,
    parts: u32,
}

impl Plan {
    pub fn make(&mut self, crowd: &Crowd, view: &View<'_>) -> Result<()> {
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
        self.sort(crowd);
        self.lay_out(crowd, view.slot_len)
    }

    #[inline]
    pub fn wants(&self, index: Index) -> bool {
        self.marks[index].wanted == self.stamp
    }

    #[inline]
    pub fn palette_range(&self, index: Index) -> Option<Range<usize>> {
        let position = self.marks[index].position as usize;
        let span =
            self.wants(index).then(|| self.layout.row(position / LANES)[position % LANES])?;
        Some(span.start..span.start + span.len)
    }

    fn start(&mut self, crowd: &Crowd) {
        if self.stamp == u32::MAX {
            (self.marks, self.stamp) = (Vec::new(), 0);
        }
        self.stamp += 1;
        grow(&mut self.marks, crowd.index_bound());
        self.wanted.clear();
        self.groups.clear();
    }

    #[inline(always)]
    fn want(&mut self, crowd: &Crowd, view: &View<'_>, index: Index) {
        if std::mem::replace(&mut self.marks[index].wanted, self.stamp) == self.stamp {
            return;
        }
        self.wanted.push(index);
        let root = crowd.root(index);
        let (rig, effort) = (crowd.slots[root].rig, crowd.slots[index].effort);
        let level = view
            .detail
            .map_or(0, |level| level(crowd.instance(index)).min(crowd.rigs[rig].levels - 1) as u32);
        let mark = &mut self.marks[root];
        if mark.grouped == self.stamp {
            let group = &mut self.groups[mark.group as usize];
            (group.level, group.effort) = (group.level.min(level), group.effort.max(effort));
        } else {
            (mark.grouped, mark.group) = (self.stamp, self.groups.len() as u32);
            self.groups.push(Group { root, rig, level, effort });
        }
    }

    fn sort(&mut self, crowd: &Crowd) {
        let levels = crowd.rigs.iter().map(|rig| rig.levels).fold(1, usize::max);
        let bucket_of = |group: &Group| group.rig as usize * levels + group.level as usize;
        self.buckets.clear();
        self.buckets.resize(crowd.rigs.id_bound() * levels, Bucket::default());
        for group in &self.groups {
            self.buckets[bucket_of(group)].ranks[group.effort as usize] += 1;
        }

        self.blocks.clear();
        let (mut first_row, mut first_matrix) = (0, 0);
        for (key, bucket) in self.buckets.iter_mut().enumerate() {
            let mut count = 0;
            bucket.ranks.iter_mut().for_each(|rank| count += std::mem::replace(rank, count));
            bucket.first_row = first_row as u32;
            let (rig, level) = ((key / levels) as RigId, key % levels);
            for _ in 0..(count as usize).div_ceil(LANES) {
                self.blocks.push(Block { rig, level, first_row, first_matrix });
                bucket.parts = crowd.rigs[rig].parts.len() as u32;
                first_row += crowd.rigs[rig].parts.len();
                first_matrix += crowd.rigs[rig].matrices;
            }
        }
        self.blocks.push(Block { rig: 0, level: 0, first_row, first_matrix });

        self.rows.clear();
        self.rows.resize(first_row, [None; LANES]);
        let lanes = self.rows.as_flattened_mut();
        for group in &self.groups {
            let bucket = &mut self.buckets[bucket_of(group)];
            let rank = bucket.ranks[group.effort as usize] as usize;
            bucket.ranks[group.effort as usize] += 1;
            let row = bucket.first_row as usize + rank / LANES * bucket.parts as usize;
            let mut seat = |part: usize, member: Index| {
                let position = (row + part) * LANES + rank % LANES;
                lanes[position] = Some(member);
                self.marks[member].position = position as u32;
            };
            match bucket.parts {
                1 => seat(0, group.root),
                _ => crowd.group(group.root).enumerate().for_each(|(part, it)| seat(part, it)),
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
        self.layout.reset(self.rows.len());
        for &index in &self.wanted {
            let len = crowd.slots[index].palette_len as usize;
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
