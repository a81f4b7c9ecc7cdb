//! Textures, decoded.

use std::collections::HashMap;
use std::io::Cursor;
use std::sync::{Arc, LazyLock};

use glam::{Vec2, Vec4};
use image::{
    ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, RgbaImage,
};

use crate::support::cancel;
use crate::support::error::{ensure, warning};
use crate::{Result, Texture, Warning, Wrap};

/// A tiny file can claim to be a vast image, so the memory allowed grows with the file's size.
const BYTES_PER_FILE_BYTE: u64 = 128;

static FROM_SRGB: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f32 / 255.0 {
        dark @ ..0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    })
});

pub(super) struct Texels {
    image: Arc<RgbaImage>,
    wrap: [Wrap; 2],
}

/// Decodes each of a character's images once. `None` is for one that could not be.
pub(super) struct Decoder<'a> {
    /// Most meshes share their image, and this spares hashing it for each.
    by_address: HashMap<*const u8, Option<Arc<RgbaImage>>>,
    by_content: HashMap<&'a [u8], Option<Arc<RgbaImage>>>,
    bytes_left: u64,
    owner: &'a str,
    pub warnings: Vec<Warning>,
}

impl<'a> Decoder<'a> {
    pub fn new(owner: &'a str, free_bytes: usize) -> Self {
        let (by_address, by_content) = (HashMap::new(), HashMap::new());
        Self { by_address, by_content, bytes_left: free_bytes as u64, owner, warnings: Vec::new() }
    }

    pub fn texels(&mut self, texture: &'a Texture) -> Result<Option<Texels>> {
        let (file, address) = (texture.bytes(), texture.bytes().as_ptr());
        if !self.by_address.contains_key(&address) {
            if !self.by_content.contains_key(file) {
                let image = self.decode(texture)?;
                self.by_content.insert(file, image.map(Arc::new));
            }
            self.by_address.insert(address, self.by_content[file].clone());
        }
        Ok(self.by_address[&address].clone().map(|image| Texels { image, wrap: texture.wrap() }))
    }

    fn decode(&mut self, texture: &Texture) -> Result<Option<RgbaImage>> {
        cancel::checkpoint()?;
        let (owner, name) = (self.owner, texture.name());
        let earned = texture.bytes().len() as u64 * BYTES_PER_FILE_BYTE;
        self.bytes_left = self.bytes_left.saturating_add(earned);
        let decoder = open(texture);
        if let Ok(decoder) = &decoder {
            let (width, height) = decoder.dimensions();
            let kept = (u64::from(width) * u64::from(height)).saturating_mul(4);
            let peak = match decoder.color_type() {
                ColorType::Rgba8 => kept,
                _ => kept.saturating_add(decoder.total_bytes()),
            };
            ensure!(
                peak <= self.bytes_left,
                LimitExceeded => RaiseTextureLimit,
                "{owner}: there is no room for the {width}x{height} texels of texture \"{name}\""
            );
            self.bytes_left -= kept;
        }
        let cause = match decoder.and_then(DynamicImage::from_decoder) {
            Ok(image) if image.width() > 0 && image.height() > 0 => {
                return Ok(Some(image.into_rgba8()));
            }
            Ok(_) => "it has no texels".into(),
            Err(cause) => cause.to_string(),
        };
        self.warnings
            .push(warning!(MissingTexture, "{owner}: texture \"{name}\" is not drawn: {cause}"));
        Ok(None)
    }
}

fn open(texture: &Texture) -> ImageResult<impl ImageDecoder> {
    // A TGA is the one image with no magic number.
    let format = image::guess_format(texture.bytes()).unwrap_or(ImageFormat::Tga);
    ImageReader::with_format(Cursor::new(texture.bytes()), format).into_decoder()
}

impl Texels {
    /// The linear colour and the alpha of the nearest texel.
    pub fn at(&self, place: Vec2) -> Vec4 {
        let (width, height) = self.image.dimensions();
        let [x, y] = [(0, width), (1, height)].map(|(axis, size)| {
            let along = match self.wrap[axis] {
                Wrap::Repeat => place[axis].rem_euclid(1.0),
                Wrap::Clamp => place[axis],
                Wrap::Mirror => 1.0 - (place[axis].rem_euclid(2.0) - 1.0).abs(),
            };
            ((along * size as f32) as u32).min(size - 1)
        });
        let [color @ .., alpha] = self.image[(x, y)].0;
        let [red, green, blue] = color.map(|byte| FROM_SRGB[usize::from(byte)]);
        Vec4::new(red, green, blue, f32::from(alpha) / 255.0)
    }
}
