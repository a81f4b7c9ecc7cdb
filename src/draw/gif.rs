//! Pictures to an animated GIF, in memory.

use std::borrow::Cow;

use color_quant::NeuQuant;
use gif::EncodingError;
use rayon::prelude::*;

use super::Picture;

type Result<T> = std::result::Result<T, EncodingError>;

/// The last place in the palette, which lets the frame before show.
const UNCHANGED: u8 = u8::MAX;

/// One palette serves every frame, and there is no dithering, so that nothing flickers.
pub(super) struct Gif {
    encoder: gif::Encoder<Vec<u8>>,
    palette: NeuQuant,
    pub size: [u16; 2],
    /// The last picture, by places in the palette.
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
        let mut encoder = gif::Encoder::new(Vec::new(), width, height, &palette.color_map_rgb())?;
        encoder.set_repeat(gif::Repeat::Infinite)?;
        Ok(Self { encoder, palette, size, shown: Vec::new(), seconds: 0.0 })
    }

    pub fn add(&mut self, picture: &Picture, seconds: f64, as_changes: bool) -> Result<()> {
        let nearest = |&pixel: &[u8; 3]| self.palette.index_of(&opaque(pixel)) as u8;
        let colours: Vec<u8> = picture.pixels.par_iter().map(nearest).collect();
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

    pub fn finish(self) -> Result<Vec<u8>> {
        self.encoder.into_inner()
    }
}

fn opaque([red, green, blue]: [u8; 3]) -> [u8; 4] {
    [red, green, blue, u8::MAX]
}
