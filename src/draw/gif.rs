//! Pictures to an animated GIF, in a temporary file.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufWriter, Seek};

use color_quant::NeuQuant;
use gif::EncodingError;
use rayon::prelude::*;

use super::Picture;

type Result<T> = std::result::Result<T, EncodingError>;

/// The last place in the palette, which lets the frame before show.
const UNCHANGED: u8 = u8::MAX;

/// One palette serves every frame, and there is no dithering, so that nothing flickers.
pub(super) struct Gif {
    encoder: gif::Encoder<BufWriter<File>>,
    palette: NeuQuant,
    pub size: [u16; 2],
    /// The last picture, as colours and as palette indices.
    last: Vec<[u8; 3]>,
    shown: Vec<u8>,
    seconds: f64,
}

impl Gif {
    pub fn new(first: &Picture) -> Result<Self> {
        // Counting a run of one colour once keeps the ground from crowding out the figures.
        let runs = first.pixels.chunk_by(|a, b| a == b).flat_map(|run| opaque(run[0]));
        // The quantiser learns by example, and a small picture has too few unless it is repeated.
        let runs = Vec::from_iter(runs);
        let palette =
            NeuQuant::new(1, UNCHANGED.into(), &runs.repeat(400_000_usize.div_ceil(runs.len())));

        let size @ [width, height] = first.size().map(|side| side as u16);
        let file = BufWriter::new(tempfile::tempfile()?);
        let mut encoder = gif::Encoder::new(file, width, height, &palette.color_map_rgb())?;
        encoder.set_repeat(gif::Repeat::Infinite)?;
        Ok(Self { encoder, palette, size, last: Vec::new(), shown: Vec::new(), seconds: 0.0 })
    }

    pub fn add(&mut self, picture: &Picture, seconds: f64, as_changes: bool) -> Result<()> {
        // Under a still camera, most pixels need no search.
        let nearest = |(at, pixel): (usize, &[u8; 3])| match self.last.get(at) {
            Some(last) if last == pixel => self.shown[at],
            _ => self.palette.index_of(&opaque(*pixel)) as u8,
        };
        let colours: Vec<u8> = picture.pixels.par_iter().enumerate().map(nearest).collect();
        let changes = as_changes.then(|| self.changes_to(&colours)).flatten();
        // Delays are whole hundredths. Rounding the running time keeps the error from adding up.
        let start = (self.seconds * 100.0).round();
        self.seconds += seconds;
        let delay = ((self.seconds * 100.0).round() - start) as u16;
        let [width, height] = self.size;
        self.encoder.write_frame(&gif::Frame {
            width,
            height,
            delay,
            transparent: changes.is_some().then_some(UNCHANGED),
            dispose: gif::DisposalMethod::Keep,
            buffer: Cow::Borrowed(changes.as_ref().unwrap_or(&colours)),
            ..gif::Frame::default()
        })?;
        self.shown = colours;
        self.last.clone_from(&picture.pixels);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    /// Only the pixels that differ from the last picture's, if they are few, as under a still
    /// camera. Where they are many, the gaps between them would take more room than they save.
    fn changes_to(&self, colours: &[u8]) -> Option<Vec<u8>> {
        let pairs = colours.iter().zip(&self.shown);
        let changes =
            Vec::from_iter(pairs.map(|(&new, &old)| if new == old { UNCHANGED } else { new }));
        let unchanged = changes.iter().filter(|&&colour| colour == UNCHANGED).count();
        (unchanged > colours.len() / 4 * 3).then_some(changes)
    }

    pub fn finish(self) -> Result<File> {
        let mut file = self.encoder.into_inner()?.into_inner().map_err(|it| it.into_error())?;
        file.rewind()?;
        Ok(file)
    }
}

fn opaque([red, green, blue]: [u8; 3]) -> [u8; 4] {
    [red, green, blue, u8::MAX]
}
