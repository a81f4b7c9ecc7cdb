use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use glam::UVec2;

use crate::Result;
use crate::support::error::ensure;

/// An image of 8-bit sRGB pixels, stored row by row from the top.
///
/// ```
/// use cavalcade::draw::Picture;
///
/// let flag = Picture::new([3, 1], vec![[0, 0, 255], [255; 3], [255, 0, 0]])?;
/// assert_eq!((flag.size(), flag.pixels()[2]), ([3, 1], [255, 0, 0]));
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias = "image")]
#[derive(Clone)]
pub struct Picture {
    pub(super) size: UVec2,
    pub(super) pixels: Vec<[u8; 3]>,
    /// The files of the characters in it, which a film must not replace.
    pub(super) source_files: Arc<Vec<PathBuf>>,
}

impl PartialEq for Picture {
    fn eq(&self, other: &Self) -> bool {
        self.size == other.size && self.pixels == other.pixels
    }
}

impl Eq for Picture {}

impl Picture {
    /// The maximum width or height, in pixels.
    pub const LONGEST_SIDE: u32 = 4096;

    /// Creates a picture from pixels that were drawn elsewhere, to add to a [`Film`](super::Film).
    /// `size` is the width and height.
    ///
    /// # Errors
    /// `InvalidArgument` if the width or height is not from 1 to 4,096, or the number of pixels is
    /// not their product.
    pub fn new(size: [u32; 2], pixels: Vec<[u8; 3]>) -> Result<Self> {
        let size = checked_size(size)?;
        let (given, needed) = (pixels.len(), size.element_product() as usize);
        ensure!(
            given == needed,
            InvalidArgument,
            "a picture of {size} has {needed} pixels, not {given}"
        );
        Ok(Self { size, pixels, source_files: Arc::default() })
    }

    /// The width and the height, in pixels.
    pub fn size(&self) -> [u32; 2] {
        self.size.into()
    }

    /// The red, green and blue of each pixel, row by row from the top.
    pub fn pixels(&self) -> &[[u8; 3]] {
        &self.pixels
    }
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Picture").field("size", &self.size()).finish_non_exhaustive()
    }
}

pub(super) fn checked_size(size @ [width, height]: [u32; 2]) -> Result<UVec2> {
    let longest = Picture::LONGEST_SIDE;
    ensure!(
        size.iter().all(|side| (1..=longest).contains(side)),
        InvalidArgument,
        "the size is {width}x{height}, but each side must be from 1 to {longest}"
    );
    Ok(size.into())
}
