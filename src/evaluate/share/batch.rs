//! One thread's search of a stretch of the view.

use rustc_hash::FxHashMap;

use super::riders::Riders;
use crate::evaluate::View;
use crate::evaluate::gather::Gatherer;
use crate::evaluate::plan::Plan;
use crate::evaluate::rounding::RoundedMix;
use crate::store::{Index, grow};
use crate::{Affine, Crowd};

/// Equal for two instances only if their palettes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct PoseKey {
    skeleton: u64,
    mix: RoundedMix,
}

/// A pose that is new to its batch.
#[derive(Debug)]
pub(super) struct Found {
    pub example: Index,
    pub level: usize,
    /// There is none if it cannot be shared.
    pub key: Option<PoseKey>,
}

#[derive(Debug, Default)]
pub(super) struct Batch {
    pub found: Vec<Found>,
    /// For each that was found.
    palette_starts: Vec<usize>,
    number_of: FxHashMap<PoseKey, u32>,
    /// For each member, its pose's place in `found`.
    poses: Vec<u32>,
    /// For each member as far as the last rider. Only the riders' mean anything.
    pub rider_placements: Vec<Affine>,
    riders: Riders,
}

impl Batch {
    pub fn search(
        &mut self,
        members: &[Index],
        crowd: &Crowd,
        view: &View<'_>,
        gatherer: Gatherer<'_>,
    ) {
        self.found.clear();
        self.number_of.clear();
        self.riders.forget();
        grow(&mut self.poses, members.len());
        for (place, &member) in members.iter().enumerate() {
            let rig = crowd.rig_of(member);
            let level = view.level_of(crowd, member, || crowd.baked(member).details.len());
            let skeleton = crowd.rigs().skeleton(rig, level);
            let key = gatherer.rounded_mix(member).map(|mix| PoseKey { skeleton, mix });
            let known = key.and_then(|key| self.number_of.get(&key).copied());
            self.poses[place] =
                known.unwrap_or_else(|| self.add(Found { example: member, level, key }));
            if crowd.host_of(member).is_some() && !view.model_space {
                grow(&mut self.rider_placements, place + 1);
                self.rider_placements[place] = self.riders.place(member, crowd, gatherer);
            }
        }
    }

    #[inline(never)]
    fn add(&mut self, found: Found) -> u32 {
        let number = self.found.len() as u32;
        if let Some(key) = found.key {
            self.number_of.insert(key, number);
        }
        self.found.push(found);
        number
    }

    pub fn follow(&mut self, plan: &Plan) {
        self.palette_starts.clear();
        self.palette_starts
            .extend(self.found.iter().map(|it| plan.palette_range(it.example).start));
    }

    pub fn example(&self, member: usize) -> Index {
        self.found[self.poses[member] as usize].example
    }

    #[inline(always)]
    pub fn palette_start(&self, member: usize) -> usize {
        self.palette_starts[self.poses[member] as usize]
    }
}
