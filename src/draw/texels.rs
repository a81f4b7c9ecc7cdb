//! Textures, decoded.

use std::collections::HashMap;
use std::error::Error;
use std::io::Cursor;
use std::sync::{Arc, LazyLock};

use glam::{Vec2, Vec3};
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};

use crate::{Texture, Wrap};

/// A tiny file can claim to be a vast picture, so memory is earned by the size of the files.
const BYTES_PER_FILE_BYTE: u64 = 128;

static FROM_SRGB: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f32 / 255.0 {
        dark @ ..0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    })
});

pub(super) struct Texels {
    image: Arc<RgbImage>,
    wrap: [Wrap; 2],
}

/// Decodes each of a character's images once. `None` is for one that could not be.
pub(super) struct Decoder<'a> {
    /// Most meshes share their image, and this spares hashing it for each.
    by_address: HashMap<*const u8, Option<Arc<RgbImage>>>,
    by_content: HashMap<&'a [u8], Option<Arc<RgbImage>>>,
    bytes_left: u64,
    /// Each texture that is left out, and why.
    pub failures: Vec<String>,
}

impl<'a> Decoder<'a> {
    pub fn new(free_bytes: usize) -> Self {
        let (by_address, by_content) = (HashMap::new(), HashMap::new());
        Self { by_address, by_content, bytes_left: free_bytes as u64, failures: Vec::new() }
    }

    pub fn texels(&mut self, texture: &'a Texture) -> Option<Texels> {
        let (file, address) = (texture.bytes(), texture.bytes().as_ptr());
        if !self.by_address.contains_key(&address) {
            if !self.by_content.contains_key(file) {
                let image = self.decode(texture).map(Arc::new).inspect_err(|cause| {
                    self.failures
                        .push(format!("texture \"{}\" is not drawn: {cause}", texture.name()));
                });
                self.by_content.insert(file, image.ok());
            }
            self.by_address.insert(address, self.by_content[file].clone());
        }
        Some(Texels { image: self.by_address[&address].clone()?, wrap: texture.wrap() })
    }

    fn decode(&mut self, texture: &Texture) -> Result<RgbImage, Box<dyn Error>> {
        let file = texture.bytes();
        self.bytes_left = self.bytes_left.saturating_add(file.len() as u64 * BYTES_PER_FILE_BYTE);
        // A TGA has no magic number.
        let format = image::guess_format(file)
            .or_else(|e| ImageFormat::from_path(texture.name()).or(Err(e)))?;
        let decoder = ImageReader::with_format(Cursor::new(file), format).into_decoder()?;
        let (width, height) = decoder.dimensions();
        let kept = (u64::from(width) * u64::from(height)).saturating_mul(3);
        let peak = match decoder.color_type() {
            ColorType::Rgb8 => kept,
            _ => kept.saturating_add(decoder.total_bytes()),
        };
        if kept == 0 {
            return Err("it has no texels".into());
        }
        if peak > self.bytes_left {
            let way_out = "`Stage::with_texture_bytes` raises that limit";
            return Err(format!("there is no room for {width}x{height} texels; {way_out}").into());
        }
        self.bytes_left -= kept;
        Ok(DynamicImage::from_decoder(decoder)?.into_rgb8())
    }
}

impl Texels {
    /// The linear colour of the nearest texel.
    pub fn at(&self, place: Vec2) -> Vec3 {
        let (width, height) = self.image.dimensions();
        let [x, y] = [(0, width), (1, height)].map(|(axis, size)| {
            let along = match self.wrap[axis] {
                Wrap::Repeat => place[axis].rem_euclid(1.0),
                Wrap::Clamp => place[axis],
                Wrap::Mirror => 1.0 - (place[axis].rem_euclid(2.0) - 1.0).abs(),
            };
            ((along * size as f32) as u32).min(size - 1)
        });
        self.image[(x, y)].0.map(|byte| FROM_SRGB[usize::from(byte)]).into()
    }
}
