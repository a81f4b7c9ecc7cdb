//! How much work a file may ask for, from its first byte to its last baked frame.
//!
//! Work is counted, never timed, so that every machine accepts the same files. A step stands for
//! about a nanosecond, and memory is priced so that it runs out no sooner than time does.

use crate::support::cancel;
use crate::support::error::error;
use crate::{Error, Result};

/// The steps that one of something takes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost(pub u64);

/// The steps that are left.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work(u64);

impl Work {
    /// For armatures that the program builds, where there is no untrusted file to guard against.
    pub const UNLIMITED: Self = Self(u64::MAX);

    #[cfg(feature = "import")]
    pub fn of(count: usize, each: Cost) -> Self {
        Self(steps(count, each))
    }

    #[must_use]
    pub fn plus(self, more: Self) -> Self {
        Self(self.0.saturating_add(more.0))
    }

    #[must_use]
    pub fn times(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor) as u64)
    }

    /// How many could be paid for.
    pub fn affordable_count(self, each: Cost) -> usize {
        (self.0 / each.0.max(1)).try_into().unwrap_or(usize::MAX)
    }

    pub fn covers(self, count: usize, each: Cost) -> Result<()> {
        if count <= self.affordable_count(each) { Ok(()) } else { Err(Self::exceeded()) }
    }

    pub fn exceeded() -> Error {
        error!(LimitExceeded => RaiseWorkLimit, "the asset asks for more work than a file of its size may")
    }

    /// Whatever is slow enough to be counted can be cancelled here too.
    pub fn spend(&mut self, count: usize, each: Cost) -> Result<()> {
        cancel::checkpoint()?;
        self.covers(count, each)?;
        self.0 -= steps(count, each);
        Ok(())
    }
}

/// The work that is left is not part of an armature's content, so it is left out of comparisons.
impl PartialEq for Work {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

fn steps(count: usize, each: Cost) -> u64 {
    (count as u64).saturating_mul(each.0)
}
