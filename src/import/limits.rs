//! How much a file may cost, and the account that a load is charged to.

use crate::Result;
use crate::error::ensure;

/// The most that one load may read and build, side files included.
///
/// The defaults are well above real use. Lower them for files from strangers: a file is charged
/// for what it asks for before that is allocated.
///
/// ```
/// use cavalcade::{Limits, Loader};
///
/// let uploads = Limits::default().with_file_bytes(8 << 20).with_bones(256).with_keys(1 << 20);
/// let loader = Loader::new().with_limits(uploads);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    file_bytes: usize,
    bones: usize,
    keys: usize,
    resampled_keys: usize,
    depth: usize,
}

impl Limits {
    /// Sets the bytes that may be read from files or decompressed. The default is 2 GiB.
    #[must_use]
    pub const fn with_file_bytes(self, file_bytes: usize) -> Self {
        Self { file_bytes, ..self }
    }

    /// Sets the bones that there may be. A nested armature counts each time that it is nested.
    /// The default is 65,536.
    #[must_use]
    pub const fn with_bones(self, bones: usize) -> Self {
        Self { bones, ..self }
    }

    /// Sets the keys that there may be, of 12 to 24 bytes each. Keys that several curves share
    /// count for each, and a clip counts one more for each bone. The default is 2²⁷: an hour of
    /// 120 Hz capture on 300 curves.
    #[must_use]
    pub const fn with_keys(self, keys: usize) -> Self {
        Self { keys, ..self }
    }

    /// Sets the keys that may be computed to convert the clips of Cocos armatures, and of OGRE
    /// skeletons with non-uniform scale: one for each bone in each frame. They take far longer than
    /// keys that are only read. The default is 2²⁴.
    #[must_use]
    pub const fn with_resampled_keys(self, resampled_keys: usize) -> Self {
        Self { resampled_keys, ..self }
    }

    /// Sets how deep armatures may nest, and skeletons link. The default is 128.
    #[must_use]
    pub const fn with_depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 2 << 30,
            bones: 1 << 16,
            keys: 1 << 27,
            resampled_keys: 1 << 24,
            depth: 128,
        }
    }
}

/// What is left of the [`Limits`] during one load.
pub(super) struct Budget {
    pub bytes: Allowance,
    pub bones: Allowance,
    pub keys: Allowance,
    pub resampled_keys: Allowance,
    pub depth: Allowance,
}

pub(super) struct Allowance {
    limit: usize,
    left: usize,
    unit: &'static str,
    setter: &'static str,
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        let allow = |limit, unit, setter| Allowance { limit, left: limit, unit, setter };
        Self {
            bytes: allow(limits.file_bytes, "bytes", "with_file_bytes"),
            bones: allow(limits.bones, "bones", "with_bones"),
            keys: allow(limits.keys, "keys", "with_keys"),
            resampled_keys: allow(limits.resampled_keys, "resampled keys", "with_resampled_keys"),
            depth: allow(limits.depth, "levels of nesting or links", "with_depth"),
        }
    }

    /// An empty clip takes a few bytes of a file, but baking it still visits every bone.
    pub fn spend_on_clips(&mut self, clips: usize, bones: usize) -> Result<()> {
        self.keys.spend(clips.saturating_mul(bones))
    }
}

impl Allowance {
    pub fn left(&self) -> usize {
        self.left
    }

    /// Checks that `amount` could be spent.
    pub fn covers(&self, amount: usize) -> Result<()> {
        let Self { limit, left, unit, setter } = *self;
        ensure!(
            amount <= left,
            LimitExceeded,
            "the asset needs more than {limit} {unit}; `Limits::{setter}` raises that limit"
        );
        Ok(())
    }

    pub fn spend(&mut self, amount: usize) -> Result<()> {
        self.covers(amount)?;
        self.left -= amount;
        Ok(())
    }
}
