//! Base-colour textures, from PNG or JPEG.

use std::io::Cursor;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use glam::{UVec2, Vec2, Vec3};
use zune_jpeg::JpegDecoder;

const LONGEST_SIDE: usize = 8192;

static FROM_SRGB: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f32 / 255.0 {
        dark @ ..0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    })
});

pub struct Texture {
    size: UVec2,
    /// Grey or RGB, with or without alpha, which is ignored.
    bytes: Vec<u8>,
    channels: usize,
}

impl Texture {
    pub fn decode(file: &[u8]) -> Result<Self> {
        let (size, bytes) = match file {
            [0x89, b'P', b'N', b'G', ..] => decode_png(file)?,
            [0xff, 0xd8, ..] => decode_jpeg(file)?,
            _ => anyhow::bail!("it is neither PNG nor JPEG"),
        };
        Ok(Self { size, channels: bytes.len() / size.element_product() as usize, bytes })
    }

    /// The linear colour of the nearest texel. The texture repeats.
    pub fn at(&self, uv: Vec2) -> Vec3 {
        let place = (uv.fract_gl() * self.size.as_vec2()).as_uvec2().min(self.size - 1);
        let texel = &self.bytes[(place.y * self.size.x + place.x) as usize * self.channels..];
        let channels = if self.channels < 3 { [0; 3] } else { [0, 1, 2] };
        channels.map(|channel| FROM_SRGB[usize::from(texel[channel])]).into()
    }
}

fn decode_png(file: &[u8]) -> Result<(UVec2, Vec<u8>)> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let size = checked(reader.info().width as usize, reader.info().height as usize)?;
    let mut bytes = vec![0; reader.output_buffer_size().context("it is too large")?];
    reader.next_frame(&mut bytes)?;
    Ok((size, bytes))
}

fn decode_jpeg(file: &[u8]) -> Result<(UVec2, Vec<u8>)> {
    let mut decoder = JpegDecoder::new(Cursor::new(file));
    decoder.decode_headers()?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    Ok((checked(width, height)?, decoder.decode()?))
}

fn checked(width: usize, height: usize) -> Result<UVec2> {
    let fits = [width, height].iter().all(|side| (1..=LONGEST_SIDE).contains(side));
    ensure!(fits, "it is {width}x{height}, and each side must be from 1 to {LONGEST_SIDE}");
    Ok(UVec2::new(width as u32, height as u32))
}
