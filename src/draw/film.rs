use std::error::Error as StdError;
use std::fmt::{self, Display};
use std::io::{Cursor, Read};
use std::path::Path;

use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

use super::Picture;
use super::gif::Gif;
use crate::support::error::{ensure, error};
use crate::{Error, ErrorKind, OutputFile, Result};

/// A GIF counts a frame's time in 16 bits of hundredths.
const MAX_SECONDS: f64 = 600.0;

/// Collects pictures, and writes them as a PNG or an animated GIF.
///
/// The film writes through an [`OutputFile`], so the file is written whole or not at all, and never
/// replaces a [source file](crate::Character::source_files) of a character in its pictures.
///
/// ```
/// use cavalcade::draw::{Film, Picture};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = &folder.path().join("blink.gif");
/// let mut film = Film::create(path)?;
/// for grey in [0, 255] {
///     film.add(&Picture::new([1, 1], vec![[grey; 3]])?, 0.5)?;
/// }
/// assert!(!path.exists());
/// film.finish()?;
/// assert!(path.exists());
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("GIF", "PNG", "recorder"))]
pub struct Film {
    file: OutputFile,
    is_animated: bool,
    stores_changes: bool,
    /// It starts with the first picture, which decides a GIF's colours.
    content: Option<Content>,
}

enum Content {
    Still(Picture),
    Gif(Box<Gif>),
}

impl Content {
    fn gif_like(picture: &Picture) -> Result<Self> {
        Ok(Self::Gif(Box::new(Gif::new(picture).map_err(encoding_failed)?)))
    }

    fn encode(self) -> Result<Box<dyn Read>, Box<dyn StdError>> {
        match self {
            Self::Gif(gif) => Ok(Box::new(gif.finish()?)),
            Self::Still(Picture { size, pixels, .. }) => {
                let mut bytes = Vec::new();
                let encoder = PngEncoder::new(&mut bytes);
                encoder.write_image(
                    pixels.as_flattened(),
                    size.x,
                    size.y,
                    ExtendedColorType::Rgb8,
                )?;
                Ok(Box::new(Cursor::new(bytes)))
            }
        }
    }

    fn has_picture(&self) -> bool {
        !matches!(self, Self::Gif(gif) if gif.is_empty())
    }
}

fn encoding_failed(cause: impl Display) -> Error {
    error!(Io, "cannot encode the GIF: {cause}")
}

impl Film {
    /// Starts a film in the format that the extension of `path` names, and checks now that the file
    /// can be written. Nothing is written until [`finish`](Self::finish).
    ///
    /// # Errors
    /// - `InvalidArgument` if the name does not end in `.png` or `.gif`.
    /// - `Io` if no file can be written at `path`.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let has =
            |extension| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
        ensure!(
            has("png") || has("gif"),
            InvalidArgument,
            "cannot write {}: its name must end in .png or .gif",
            path.display()
        );
        let file = OutputFile::new(path, &[])?;
        Ok(Self { file, is_animated: has("gif"), stores_changes: false, content: None })
    }

    /// Makes a GIF take its palette of 255 colours and its size from `picture`. By default they
    /// come from the first picture that is added, which may lack a figure that appears later.
    ///
    /// Any pictures that were added before are dropped. This has no effect on a PNG.
    ///
    /// # Errors
    /// `Io` if the GIF cannot be encoded.
    pub fn with_colors_of(mut self, picture: &Picture) -> Result<Self> {
        if self.is_animated {
            self.content = Some(Content::gif_like(picture)?);
        }
        Ok(self)
    }

    /// Makes a GIF store only the pixels that change, in each frame where more than three quarters
    /// of them do not, as with a still camera. The file is then much smaller, but a program that
    /// reads it must draw each frame over the previous one, as viewers do.
    #[must_use]
    pub fn storing_changes(self) -> Self {
        Self { stores_changes: true, ..self }
    }

    /// Whether the film is a GIF, and not a PNG.
    pub fn is_animated(&self) -> bool {
        self.is_animated
    }

    /// Adds a picture that is shown for `seconds`. A PNG keeps only the last picture.
    ///
    /// # Errors
    /// - `InvalidArgument` if `seconds` is not from 0 to 600, the picture's size differs from the
    ///   GIF's, or the film would replace a file that the picture was made from.
    /// - `Io` if the GIF cannot be encoded.
    pub fn add(&mut self, picture: &Picture, seconds: f64) -> Result<()> {
        ensure!(
            (0.0..=MAX_SECONDS).contains(&seconds),
            InvalidArgument,
            "a picture cannot show for {seconds} s; it must be from 0 to {MAX_SECONDS}"
        );
        self.file.check_is_none_of(&picture.source_files)?;
        if !self.is_animated {
            self.content = Some(Content::Still(picture.clone()));
        } else if self.content.is_none() {
            self.content = Some(Content::gif_like(picture)?);
        }
        let Some(Content::Gif(gif)) = &mut self.content else { return Ok(()) };
        let (own, given) = (gif.size.map(u32::from), picture.size());
        ensure!(
            own == given,
            InvalidArgument,
            "a GIF of {own:?} cannot take a picture of {given:?}"
        );
        gif.add(picture, seconds, self.stores_changes).map_err(encoding_failed)
    }

    /// Writes the file, replacing any file that is at its path.
    ///
    /// # Errors
    /// - `InvalidArgument` if no picture was added.
    /// - `Io` if encoding or writing fails. An existing file is then unchanged.
    pub fn finish(mut self) -> Result<()> {
        let Some(content) = self.content.take().filter(Content::has_picture) else {
            return Err(self.file.refusal(ErrorKind::InvalidArgument, "it has no picture"));
        };
        self.file
            .copy_from(content.encode().map_err(|cause| self.file.refusal(ErrorKind::Io, cause))?)
    }
}

impl fmt::Debug for Film {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Film").field("file", &self.file).finish_non_exhaustive()
    }
}
