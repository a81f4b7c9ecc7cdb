//! Pictures to a PNG or GIF file, which is written whole or not at all.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use color_quant::NeuQuant;
use glam::UVec2;
use rayon::prelude::*;

pub struct Picture {
    pub size: UVec2,
    /// sRGB, row by row from the top.
    pub pixels: Vec<[u8; 3]>,
}

/// A file in the making. It is encoded in memory, so an interrupted run leaves nothing behind.
pub struct Film {
    path: PathBuf,
    reel: Reel,
}

enum Reel {
    Png(Vec<u8>),
    /// A GIF starts with its first picture, which decides its colours.
    Gif(Option<Box<Gif>>),
}

impl Film {
    /// Chooses the format by the extension, and finds out now whether the file can be written.
    pub fn create(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let reel = match extension.to_str() {
            Some("png") => Reel::Png(Vec::new()),
            Some("gif") => Reel::Gif(None),
            _ => bail!("cannot write {}: its name must end in .png or .gif", path.display()),
        };
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        let read_only = path.metadata().is_ok_and(|file| file.permissions().readonly());
        ensure!(!read_only, "cannot write {}: it is read-only", path.display());
        with_draft(path, |draft| fs::write(draft, []))?;
        Ok(Self { path: path.into(), reel })
    }

    pub fn is_animated(&self) -> bool {
        matches!(self.reel, Reel::Gif(_))
    }

    /// Adds a picture that shows for `seconds`. A PNG keeps only the last.
    pub fn add(&mut self, picture: &Picture, seconds: f64) -> Result<()> {
        match &mut self.reel {
            Reel::Png(bytes) => *bytes = encode_png(picture)?,
            Reel::Gif(Some(gif)) => gif.add(picture, seconds)?,
            Reel::Gif(empty) => empty.insert(Box::new(Gif::new(picture)?)).add(picture, seconds)?,
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let bytes = match self.reel {
            Reel::Png(bytes) => bytes,
            Reel::Gif(gif) => gif.context("a GIF needs a picture")?.encoder.into_inner()?,
        };
        with_draft(&self.path, |draft| {
            fs::write(draft, bytes).and_then(|()| fs::rename(draft, &self.path))
        })
    }
}

/// Lends `work` the name of a file beside `path`, and removes whatever it leaves there.
fn with_draft(path: &Path, work: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
    let draft = path.with_file_name(format!(".cavalcade-{}.tmp", std::process::id()));
    let outcome = work(&draft);
    _ = fs::remove_file(&draft);
    outcome.with_context(|| format!("cannot write {}", path.display()))
}

fn encode_png(picture: &Picture) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, picture.size.x, picture.size.y);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(picture.pixels.as_flattened())?;
    writer.finish()?;
    Ok(bytes)
}

/// One palette serves every frame, and there is no dithering, so that nothing flickers.
struct Gif {
    encoder: gif::Encoder<Vec<u8>>,
    palette: NeuQuant,
    size: [u16; 2],
    seconds: f64,
}

impl Gif {
    fn new(first: &Picture) -> Result<Self> {
        // Counting a run of one colour once keeps the ground from crowding out the figures.
        let runs = first.pixels.chunk_by(|a, b| a == b).flat_map(|run| opaque(run[0]));
        // The quantiser learns by example, and a small picture has too few unless it is repeated.
        let runs = Vec::from_iter(runs);
        let palette = NeuQuant::new(1, 256, &runs.repeat(400_000_usize.div_ceil(runs.len())));

        let size @ [width, height] = [first.size.x.try_into()?, first.size.y.try_into()?];
        let mut encoder = gif::Encoder::new(Vec::new(), width, height, &palette.color_map_rgb())?;
        encoder.set_repeat(gif::Repeat::Infinite)?;
        Ok(Self { encoder, palette, size, seconds: 0.0 })
    }

    fn add(&mut self, picture: &Picture, seconds: f64) -> Result<()> {
        let nearest = |&pixel: &[u8; 3]| self.palette.index_of(&opaque(pixel)) as u8;
        let buffer = Cow::Owned(picture.pixels.par_iter().map(nearest).collect());
        // Delays are whole hundredths. Rounding the running time keeps the error from adding up.
        let start = (self.seconds * 100.0).round();
        self.seconds += seconds;
        let delay = ((self.seconds * 100.0).round() - start) as u16;
        let [width, height] = self.size;
        let frame = gif::Frame { width, height, delay, buffer, ..gif::Frame::default() };
        Ok(self.encoder.write_frame(&frame)?)
    }
}

fn opaque([red, green, blue]: [u8; 3]) -> [u8; 4] {
    [red, green, blue, u8::MAX]
}
