//! Light and colour: figures, ground and sky to a picture.

use glam::{Mat3, Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::figure::Figure;
use super::raster::{Fragment, Strip, WorkBudget, strip_height};
use super::shadow::Shadows;
use super::{Camera, Ground};
use crate::Result;

/// Each pixel is the mean of this many samples each way.
const SAMPLES: u32 = 3;

/// A smaller picture gets the overdraw allowance of one with this many pixels.
const MIN_BUDGET_PIXELS: u32 = 800 * 450;

const TO_SUN: Vec3 = Vec3::new(0.36, 0.8, 0.48);
const SUNLIGHT: Vec3 = Vec3::new(0.95, 0.88, 0.74);
const SKYLIGHT: Vec3 = Vec3::new(0.46, 0.52, 0.62);
const BOUNCE: Vec3 = Vec3::new(0.26, 0.27, 0.20);
const HAZE: Vec3 = Vec3::new(0.72, 0.80, 0.86);
const TURF: [Vec3; 2] = [Vec3::new(0.25, 0.34, 0.13), Vec3::new(0.215, 0.305, 0.115)];

/// The nearest triangle at a sample, so far.
#[derive(Clone, Copy)]
struct Hit<'a> {
    figure: &'a Figure,
    part: usize,
    triangle: &'a [u32; 3],
    barycentric: Vec3,
    /// On the side that is seen, and of any length.
    normal: Vec3,
}

#[derive(Clone, Copy)]
struct SurfacePoint {
    colour: Vec3,
    normal: Vec3,
}

pub(super) fn paint(
    figures: &[Figure],
    camera: &Camera,
    ground: Option<&Ground>,
    overdraw: usize,
) -> Result<Vec<[u8; 3]>> {
    let size = camera.size;
    let samples = u64::from(size.element_product().max(MIN_BUDGET_PIXELS) * SAMPLES * SAMPLES);
    let budget = WorkBudget::new(samples.saturating_mul(overdraw as u64));
    // A figure just outside the picture can still throw its shadow into it.
    let near_view = |f: &&Figure| camera.sees_in_rows(f.bounds.grown(f.bounds.size().y), 0..size.y);
    let figures = Vec::from_iter(figures.iter().filter(near_view));
    let side = (2 * size.max_element()).clamp(512, 4096);
    let shadows = ground.map(|_| Shadows::cast(&figures, TO_SUN, side, &budget)).transpose()?;
    let painter = Painter {
        camera: camera.supersampled(SAMPLES),
        figures,
        ground_and_shadows: ground.zip(shadows),
        budget,
    };

    let mut pixels = vec![[0; 3]; size.element_product() as usize];
    let height = strip_height(size.y);
    let strips = pixels.par_chunks_mut((height * size.x) as usize).enumerate();
    strips.try_for_each(|(strip, pixels)| painter.paint_strip(strip as u32 * height, pixels))?;
    Ok(pixels)
}

struct Painter<'a> {
    /// Its pixels are the samples.
    camera: Camera,
    figures: Vec<&'a Figure>,
    ground_and_shadows: Option<(&'a Ground, Shadows)>,
    budget: WorkBudget,
}

impl Painter<'_> {
    /// Finds the nearest surface at every sample first, so that each is coloured and lit only once.
    fn paint_strip(&self, top: u32, pixels: &mut [[u8; 3]]) -> Result<()> {
        let camera = &self.camera;
        let width = camera.size.x;
        let count = pixels.len() as u32 * SAMPLES * SAMPLES;
        let mut inverse_depth = vec![0.0; count as usize];
        let mut hits = vec![None; count as usize];
        let first = top * SAMPLES;
        let rows = first..first + count / width;
        let mut strip =
            Strip { camera, rows, inverse_depth: &mut inverse_depth, budget: &self.budget };
        strip.draw(&self.figures, |it| hits[it.pixel] = Some(Hit::new(&it, camera.eye)))?;

        resolve(pixels, width, |x, y| {
            let ray = camera.ray(Vec2::new(x as f32, (first + y) as f32) + 0.5);
            let sample = (y * width + x) as usize;
            self.trace(ray, inverse_depth[sample], hits[sample])
        });
        Ok(())
    }

    /// The light that comes back along `ray`.
    fn trace(&self, ray: Vec3, inverse_depth: f32, hit: Option<Hit>) -> Vec3 {
        let eye = self.camera.eye;
        if let Some((ground, _)) = &self.ground_and_shadows
            && let Some((depth, normal)) = ground.hit(eye, ray)
            && depth * inverse_depth < 1.0
        {
            let point = eye + ray * depth;
            let square = (point.xz() / ground.square).floor().element_sum();
            let colour = TURF[(square as i64 & 1) as usize];
            let clarity = 1.0 / (1.0 + (depth / ground.visibility).powi(4));
            return HAZE.lerp(self.light(point, SurfacePoint { colour, normal }), clarity);
        }
        hit.map_or(HAZE, |hit| self.light(eye + ray / inverse_depth, hit.surface_point()))
    }

    fn light(&self, point: Vec3, SurfacePoint { colour, normal }: SurfacePoint) -> Vec3 {
        let unshadowed =
            self.ground_and_shadows.as_ref().map_or(1.0, |(_, map)| map.light(point, normal));
        let sun = SUNLIGHT * normal.dot(TO_SUN).max(0.0) * unshadowed;
        colour * (sun + BOUNCE.lerp(SKYLIGHT, normal.y * 0.5 + 0.5))
    }
}

impl<'a> Hit<'a> {
    fn new(
        &Fragment { figure, part, triangle, corners, barycentric, .. }: &Fragment<'a, '_>,
        eye: Vec3,
    ) -> Self {
        // Winding is not to be trusted: meshes may be open, and mirrored bones reverse it.
        let along = |normal: Vec3, way: Vec3| normal * normal.dot(way).signum();
        let [a, b, c] = corners.map(|corner| corner.position);
        let face = along((b - a).cross(c - a), eye - a);
        let smooth = mix(corners.map(|corner| corner.normal), barycentric);
        let normal = if smooth == Vec3::ZERO { face } else { along(smooth, face) };
        Self { figure, part, triangle, barycentric, normal }
    }

    fn surface_point(self) -> SurfacePoint {
        let Self { figure, part, triangle, barycentric, normal } = self;
        let own = figure.model.parts[part].color(*triangle, barycentric).truncate();
        let colour = figure.colors.get(part).map_or(own, |it| own.lerp(it.truncate(), it.w));
        SurfacePoint { colour, normal: normal.normalize_or(Vec3::Y) }
    }
}

fn mix([a, b, c]: [Vec3; 3], barycentric: Vec3) -> Vec3 {
    Mat3::from_cols(a, b, c) * barycentric
}

/// Fills `pixels` from the linear `light` at each column and row of a grid of samples that is
/// `width` across.
fn resolve(pixels: &mut [[u8; 3]], width: u32, light: impl Fn(u32, u32) -> Vec3) {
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

pub(super) fn to_linear(srgb: f32) -> f32 {
    if srgb < 0.040_45 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) }
}
