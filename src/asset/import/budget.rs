//! Counting what a load uses against its limits.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Limits;
use crate::asset::work::{Cost, Work};
use crate::support::error::error;
use crate::{Remedy, Result};

/// A load starts with the work that this many bytes earn.
const FREE_BYTES: usize = 1 << 20;

/// A byte of memory.
pub(super) const BYTE: Cost = Cost(8);
/// A byte of a side file that is parsed again.
pub(super) const REPARSED_BYTE: Cost = Cost(256);
/// The memory of a time and a quaternion.
const KEY: Cost = Cost(24 * BYTE.0);
/// One bone, posed as often as it takes to choose a frame.
const RESAMPLED_KEY: Cost = Cost(1500);

/// What is left of the [`Limits`] during one load.
pub(super) struct Budget {
    pub bytes: Allowance,
    pub bones: Allowance,
    pub depth: Allowance,
    pub work: Work,
    keys: Allowance,
    resampled_keys: Allowance,
    earned_by_byte: Cost,
    /// A hash of each file's content. One file can have any number of names.
    files: FxHashSet<u64>,
}

pub(super) struct Allowance {
    limit: usize,
    left: usize,
    unit: &'static str,
    remedy: Remedy,
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        let allow = |limit, unit, remedy| Allowance { limit, left: limit, unit, remedy };
        let earned_by_byte = Cost(limits.work_per_byte);
        Self {
            bytes: allow(limits.file_bytes, "bytes", Remedy::RaiseByteLimit),
            bones: allow(limits.bones, "bones", Remedy::RaiseBoneLimit),
            depth: allow(limits.depth, "levels of nesting or links", Remedy::RaiseDepthLimit),
            work: Work::of(FREE_BYTES, earned_by_byte),
            keys: allow(limits.keys, "keys", Remedy::RaiseKeyLimit),
            resampled_keys: allow(
                limits.resampled_keys,
                "resampled keys",
                Remedy::RaiseResampledKeyLimit,
            ),
            earned_by_byte,
            files: FxHashSet::default(),
        }
    }

    /// Counts a file's bytes. They add to the work allowance when first read, and cost work if read
    /// again.
    pub fn admit_file(&mut self, content: &[u8], repeated_byte: Cost) -> Result<()> {
        self.bytes.spend(content.len())?;
        if !self.files.insert(FxBuildHasher.hash_one(content)) {
            return self.work.spend(content.len(), repeated_byte);
        }
        self.work = self.work.plus(Work::of(content.len(), self.earned_by_byte));
        Ok(())
    }

    /// For memory that is filled from a file, but need not be in proportion to it.
    pub fn spend_bytes(&mut self, count: usize) -> Result<()> {
        self.bytes.spend(count)?;
        self.work.spend(count, BYTE)
    }

    pub fn spend_keys(&mut self, count: usize) -> Result<()> {
        self.keys.spend(count)?;
        self.work.spend(count, KEY)
    }

    pub fn spend_resampled_keys(&mut self, count: usize) -> Result<()> {
        self.resampled_keys.spend(count)?;
        self.work.spend(count, RESAMPLED_KEY)
    }

    pub fn covers_resampled_keys(&self, count: usize) -> Result<()> {
        self.resampled_keys.covers(count)?;
        self.work.covers(count, RESAMPLED_KEY)
    }

    /// An empty clip takes a few bytes of a file, but baking it still visits every bone.
    pub fn spend_on_clips(&mut self, clips: usize, bones: usize) -> Result<()> {
        self.spend_keys(clips.saturating_mul(bones))
    }
}

impl Allowance {
    pub fn left(&self) -> usize {
        self.left
    }

    /// Checks that `amount` could be spent.
    pub fn covers(&self, amount: usize) -> Result<()> {
        let Self { limit, left, unit, remedy } = *self;
        if amount > left {
            let error = error!(LimitExceeded, "the asset needs more than {limit} {unit}");
            return Err(error.with_remedy(remedy));
        }
        Ok(())
    }

    pub fn spend(&mut self, amount: usize) -> Result<()> {
        self.covers(amount)?;
        self.left -= amount;
        Ok(())
    }
}
