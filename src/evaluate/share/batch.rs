//! One thread's search of a stretch of the view.

use rustc_hash::FxHashMap;

use super::riders::Riders;
use crate::Affine;
use crate::evaluate::View;
use crate::evaluate::gather::Gatherer;
use crate::evaluate::plan::Plan;
use crate::evaluate::rounding::RoundedMix;
use crate::pose::kernel::LOOK_AHEAD;
use crate::pose::rig::Skeleton;
use crate::support::store::{Index, grow};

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
            if gatherer.crowd().host_of(member).is_some() {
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
    let crowd = gatherer.crowd();
    for (place, (&member, key)) in members.iter().zip(keys).enumerate() {
        if let Some(&upcoming) = members.get(place + LOOK_AHEAD) {
            crowd.prefetch_lead(upcoming);
        }
        let level = view.level_of(crowd, member, || crowd.baked(member).lods.len());
        let skeleton = crowd.rigs().skeleton(crowd.rig_of(member), level);
        *key = PoseKey { skeleton, mix: gatherer.rounded_mix(member, level) };
    }
}
