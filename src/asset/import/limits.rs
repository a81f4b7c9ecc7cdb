//! How much a file may cost.

/// Limits on what one load may read and build, including side files such as buffers and images.
///
/// The defaults are well above what real assets need, and keep the load of a small file to a few
/// seconds. Lower them to refuse large files from untrusted sources. Each cost is checked against
/// its limit before the work is done, and a load that would exceed a limit fails with
/// `LimitExceeded`.
///
/// ```
/// use cavalcade::{Limits, Loader};
///
/// let uploads = Limits::default().with_file_bytes(8 << 20).with_bones(256).with_keys(1 << 20);
/// let loader = Loader::new().with_limits(uploads);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub(super) file_bytes: usize,
    pub(super) bones: usize,
    pub(super) keys: usize,
    pub(super) resampled_keys: usize,
    pub(super) depth: usize,
    pub(super) work_per_byte: u64,
}

impl Limits {
    /// Returns limits for trusted files. All are removed except the depth limit, which stays at 128
    /// because it guards the stack.
    pub fn lifted() -> Self {
        Self {
            file_bytes: usize::MAX,
            bones: usize::MAX,
            keys: usize::MAX,
            resampled_keys: usize::MAX,
            work_per_byte: u64::MAX,
            ..Self::default()
        }
    }

    /// Sets the maximum number of bytes that may be read from files, decompressed, or built into
    /// meshes. The default is 2 GiB.
    #[must_use]
    pub const fn with_file_bytes(self, file_bytes: usize) -> Self {
        Self { file_bytes, ..self }
    }

    /// Sets the maximum number of bones. A nested armature's bones count once for each place where
    /// it is nested. The default is 65,536.
    #[must_use]
    pub const fn with_bones(self, bones: usize) -> Self {
        Self { bones, ..self }
    }

    /// Sets the maximum number of keys, which take 12 to 24 bytes each. Keys that several curves
    /// share count once for each curve, and each clip counts as one more key for each bone. The
    /// default is 2²⁷, which is an hour of 120 Hz capture on 300 curves.
    #[must_use]
    pub const fn with_keys(self, keys: usize) -> Self {
        Self { keys, ..self }
    }

    /// Sets the maximum number of keys that may be computed by resampling. The default is 2²⁴.
    ///
    /// The clips of Cocos armatures are resampled, as are those of OGRE and FBX skeletons whose
    /// bones inherit scale in a non-standard way. Each frame counts as one key for each bone. These
    /// keys take far longer than keys that are only read.
    #[must_use]
    pub const fn with_resampled_keys(self, resampled_keys: usize) -> Self {
        Self { resampled_keys, ..self }
    }

    /// Sets the maximum depth of nested Cocos armatures, and of links between OGRE skeletons. The
    /// default is 128.
    #[must_use]
    pub const fn with_depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// Sets how many steps of work are allowed for each byte of a file and its side files. The
    /// default is 1,024, and `u64::MAX` removes the limit.
    ///
    /// Every load also gets the allowance of 1 MiB, whatever its size. Loading, baking and the size
    /// of meshes all draw on this allowance, so a small file cannot demand much time or memory. The
    /// edits that analyse or retarget clips are limited to what is left of it.
    ///
    /// Steps are counted and not timed, so every machine accepts the same files. A step stands for
    /// about a nanosecond, or an eighth of a byte of memory.
    #[must_use]
    pub const fn with_work_per_byte(self, work_per_byte: u64) -> Self {
        Self { work_per_byte, ..self }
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
            work_per_byte: 1024,
        }
    }
}
