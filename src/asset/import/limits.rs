//! How much a file may cost.

/// The most that one load may read and build, side files included.
///
/// The defaults are well above real use, and hold a small file to a few seconds. Lower them to
/// refuse large files from strangers: a file is charged for what it asks for before that is done.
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
    /// No limits, for files that are trusted, except that on depth, which guards the stack.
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

    /// Sets the bytes that may be read from files, decompressed, or made into meshes. The default
    /// is 2 GiB.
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
    /// and FBX bones that inherit scale in their own way: one for each bone in each frame. They take
    /// far longer than keys that are only read. The default is 2²⁴.
    #[must_use]
    pub const fn with_resampled_keys(self, resampled_keys: usize) -> Self {
        Self { resampled_keys, ..self }
    }

    /// Sets how deep armatures may nest, and skeletons link. The default is 128.
    #[must_use]
    pub const fn with_depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// Sets the steps of work that each byte of a file and its side files earns. Every load starts
    /// with what 1 MiB would. Loading, baking and the size of meshes all draw on them, so a small
    /// file cannot ask for much. The default is 1,024, and `u64::MAX` lifts the limit.
    ///
    /// A step is counted, not timed. It stands for about a nanosecond, or an eighth of a byte of
    /// memory.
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
