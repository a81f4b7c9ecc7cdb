//! Light and colour: figures, ground and sky to a picture.

use glam::{Mat3, Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::raster::{Band, Fragment, band_height};
use super::shadow::Shadows;
use super::{Camera, Figure, Picture};

/// Each pixel is the mean of this many samples each way.
pub const SAMPLES: u32 = 3;

const TO_SUN: Vec3 = Vec3::new(0.36, 0.8, 0.48);
const SUNLIGHT: Vec3 = Vec3::new(0.95, 0.88, 0.74);
const SKYLIGHT: Vec3 = Vec3::new(0.46, 0.52, 0.62);
const BOUNCE: Vec3 = Vec3::new(0.26, 0.27, 0.20);
pub const HAZE: Vec3 = Vec3::new(0.72, 0.80, 0.86);
const TURF: [Vec3; 2] = [Vec3::new(0.25, 0.34, 0.13), Vec3::new(0.215, 0.305, 0.115)];

/// An endless, level chequerboard. Its pattern shows whether feet slide.
#[derive(Clone, Copy, Debug)]
pub struct Ground {
    pub height: f32,
    /// The side of one square.
    pub square: f32,
    /// The depth in the picture at which it is half lost in haze.
    pub visibility: f32,
}

#[derive(Clone, Copy, Default)]
struct Surface {
    colour: Vec3,
    normal: Vec3,
}

/// Paints `figures`. With no ground they stand against the sky, and cast no shadows.
pub fn paint(figures: &[Figure], camera: &Camera, ground: Option<Ground>) -> Picture {
    let size = camera.size;
    // A figure just outside the picture can still throw its shadow into it.
    let near_view = |f: &&Figure| camera.sees(f.bounds.grown(f.bounds.size().y), 0..size.y);
    let figures = Vec::from_iter(figures.iter().filter(near_view));
    let shadows = || Shadows::cast(&figures, TO_SUN, (2 * size.max_element()).clamp(512, 4096));
    let setting = ground.map(|ground| (ground, shadows()));
    let painter = Painter { camera: camera.finer(SAMPLES), figures, setting };

    let mut pixels = vec![[0; 3]; size.element_product() as usize];
    let height = band_height(size.y);
    let bands = pixels.par_chunks_mut((height * size.x) as usize).enumerate();
    bands.for_each(|(band, pixels)| painter.paint_band(band as u32 * height, pixels));
    Picture { size, pixels }
}

struct Painter<'a> {
    /// Its pixels are the samples.
    camera: Camera,
    figures: Vec<&'a Figure<'a>>,
    setting: Option<(Ground, Shadows)>,
}

impl Painter<'_> {
    /// Finds the nearest surface at every sample first, so that each is lit only once.
    fn paint_band(&self, top: u32, pixels: &mut [[u8; 3]]) {
        let camera = &self.camera;
        let (width, count) = (camera.size.x, pixels.len() as u32 * SAMPLES * SAMPLES);
        let mut nearness = vec![0.0; count as usize];
        let mut surfaces = vec![Surface::default(); count as usize];
        let first = top * SAMPLES;
        let mut band = Band { camera, rows: first..first + count / width, nearness: &mut nearness };
        band.draw(&self.figures, |fragment| surfaces[fragment.pixel] = self.surface(&fragment));

        develop(pixels, width, |x, y| {
            let ray = camera.ray(Vec2::new(x as f32, (first + y) as f32) + 0.5);
            let sample = (y * width + x) as usize;
            self.trace(ray, nearness[sample], surfaces[sample])
        });
    }

    fn surface(&self, &Fragment { mesh, triangle, corners, shares, .. }: &Fragment) -> Surface {
        let mix = |[a, b, c]: [Vec3; 3]| Mat3::from_cols(a, b, c) * shares;
        let vertices = triangle.map(|corner| &mesh.vertices[corner as usize]);
        let mut colour = mix(vertices.map(|vertex| vertex.colour));
        if let Some(texture) = &mesh.texture {
            colour *= texture.at(mix(vertices.map(|vertex| vertex.uv.extend(0.0))).truncate());
        }
        // Winding is not to be trusted: meshes may be open, and mirrored bones reverse it.
        let along = |normal: Vec3, way: Vec3| normal * normal.dot(way).signum();
        let [a, b, c] = corners.map(|corner| corner.position);
        let face = along((b - a).cross(c - a), self.camera.eye - a).normalize_or(Vec3::Y);
        let normal = along(mix(corners.map(|corner| corner.normal)), face).normalize_or(face);
        Surface { colour, normal }
    }

    /// The light that comes back along `ray`, which meets a figure unless `nearness` is zero.
    fn trace(&self, ray: Vec3, nearness: f32, surface: Surface) -> Vec3 {
        let eye = self.camera.eye;
        if let Some((ground, _)) = &self.setting {
            let depth = (ground.height - eye.y) / ray.y;
            if ray.y < 0.0 && depth > 0.0 && depth * nearness < 1.0 {
                let point = eye + ray * depth;
                let square = (point.xz() / ground.square).floor().element_sum();
                let colour = TURF[(square as i64 & 1) as usize];
                let clarity = 1.0 / (1.0 + (depth / ground.visibility).powi(4));
                return HAZE.lerp(self.light(point, Surface { colour, normal: Vec3::Y }), clarity);
            }
        }
        if nearness > 0.0 { self.light(eye + ray / nearness, surface) } else { HAZE }
    }

    fn light(&self, point: Vec3, Surface { colour, normal }: Surface) -> Vec3 {
        let unshadowed = self.setting.as_ref().map_or(1.0, |(_, map)| map.light(point, normal));
        let sun = SUNLIGHT * normal.dot(TO_SUN).max(0.0) * unshadowed;
        colour * (sun + BOUNCE.lerp(SKYLIGHT, normal.y * 0.5 + 0.5))
    }
}

/// Fills `pixels` from the linear `light` at each column and row of a grid of samples that is
/// `width` across.
pub fn develop(pixels: &mut [[u8; 3]], width: u32, light: impl Fn(u32, u32) -> Vec3) {
    for (index, pixel) in (0..).zip(pixels) {
        let (left, top) = (index * SAMPLES % width, index * SAMPLES / width * SAMPLES);
        let samples = (0..SAMPLES * SAMPLES).map(|i| light(left + i % SAMPLES, top + i / SAMPLES));
        let sum: Vec3 = samples.map(|sample| sample.min(Vec3::ONE)).sum();
        *pixel = (sum / (SAMPLES * SAMPLES) as f32).to_array().map(to_srgb);
    }
}

fn to_srgb(linear: f32) -> u8 {
    let curved = 1.055 * linear.powf(1.0 / 2.4) - 0.055;
    (255.0 * if linear < 0.003_130_8 { 12.92 * linear } else { curved } + 0.5) as u8
}
