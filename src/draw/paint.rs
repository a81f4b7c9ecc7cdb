//! Light and colour: figures, ground and sky to a picture.
//!
//! Edges are smoothed as a GPU's multisampling does it. Depth is tested at several samples in each
//! pixel, but each triangle that shows there is coloured and lit only once.

use std::sync::LazyLock;

use glam::{Vec2, Vec3A, Vec3Swizzles};
use rayon::prelude::*;

use super::figure::Figure;
use super::raster::{Hit, Strip, WorkBudget, strip_height};
use super::shadow::Shadows;
use super::{Camera, Ground};
use crate::Result;

/// Each pixel has this many samples each way.
const SAMPLES: u32 = 3;
/// The columns and rows of a pixel's samples, with the middle first so that surfaces are lit there.
const PLACES: [[u32; 2]; 9] =
    [[1, 1], [1, 0], [0, 1], [2, 1], [1, 2], [0, 0], [2, 0], [0, 2], [2, 2]];

/// A smaller picture gets the overdraw allowance of one with this many pixels.
const MIN_BUDGET_PIXELS: u32 = 800 * 450;

const TO_SUN: Vec3A = Vec3A::new(0.36, 0.8, 0.48);
const SUNLIGHT: Vec3A = Vec3A::new(0.95, 0.88, 0.74);
const SKYLIGHT: Vec3A = Vec3A::new(0.46, 0.52, 0.62);
const BOUNCE: Vec3A = Vec3A::new(0.26, 0.27, 0.20);
const HAZE: Vec3A = Vec3A::new(0.72, 0.80, 0.86);

pub(super) fn budget(camera: &Camera, overdraw: usize) -> WorkBudget {
    let samples =
        u64::from(camera.size.element_product().max(MIN_BUDGET_PIXELS) * SAMPLES * SAMPLES);
    WorkBudget::new(samples.saturating_mul(overdraw as u64))
}

pub(super) fn paint(
    figures: &[Figure],
    camera: &Camera,
    ground: Option<&Ground>,
    overdraw: usize,
) -> Result<Vec<[u8; 3]>> {
    let (size, budget) = (camera.size, budget(camera, overdraw));
    // A figure just outside the picture can still throw its shadow into it.
    let near_view = |f: &&Figure| camera.sees_in_rows(f.bounds.grown(f.bounds.size().y), 0..size.y);
    let figures = Vec::from_iter(figures.iter().filter(near_view));
    let shadows =
        ground.map(|_| Shadows::cast(&figures, TO_SUN.into(), camera, &budget)).transpose()?;
    let painter = Painter { camera: camera.supersampled(SAMPLES), figures, ground, shadows };

    let mut pixels = vec![[0; 3]; size.element_product() as usize];
    let height = strip_height(size, SAMPLES * SAMPLES);
    let strips = pixels.par_chunks_mut((height * size.x) as usize).enumerate();
    strips.try_for_each(|(strip, pixels)| {
        let top = strip as u32 * height;
        let rows = SAMPLES * top..SAMPLES * (top + pixels.len() as u32 / size.x);
        let strip = Strip::draw(&painter.camera, rows, &painter.figures, true, &budget)?;
        let rows = (0..).zip(pixels.chunks_mut(size.x as usize));
        rows.for_each(|(row, pixels)| painter.paint_row(&strip, row * SAMPLES, pixels));
        Result::Ok(())
    })?;
    Ok(pixels)
}

struct Painter<'a> {
    /// Its pixels are the samples.
    camera: Camera,
    figures: Vec<&'a Figure>,
    ground: Option<&'a Ground>,
    shadows: Option<Shadows>,
}

/// The rays through a row of pixels, each from the eye to depth 1.
struct Rays {
    first: Vec3A,
    /// From one sample to the next.
    right: Vec3A,
    down: Vec3A,
}

impl Rays {
    #[inline(always)]
    fn at(&self, x: u32, y: u32) -> Vec3A {
        self.first + self.right * x as f32 + self.down * y as f32
    }
}

impl Painter<'_> {
    /// `top` is the first of the row's rows of samples in the strip.
    fn paint_row(&self, strip: &Strip, top: u32, pixels: &mut [[u8; 3]]) {
        let first = self.camera.ray(Vec2::new(0.5, (strip.rows.start + top) as f32 + 0.5)).into();
        let [right, down] =
            [0, 1].map(|it| Vec3A::from(self.camera.view.row(it)) / self.camera.focal_length);
        let rays = Rays { first, right, down };
        let spans =
            strip.spans[top as usize..][..SAMPLES as usize].iter().filter(|it| it.start < it.end);
        let figures = spans
            .cloned()
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .unwrap_or_default();
        let to_srgb = &*TO_SRGB;
        for (pixel, left) in pixels.iter_mut().zip((0..).step_by(SAMPLES as usize)) {
            let mut light = (Vec3A::ZERO, PLACES.len());
            if left + SAMPLES > figures.start && left < figures.end {
                light = self.figures_at(strip, &rays, left, top);
            }
            let (mut sum, uncovered) = light;
            if uncovered > 0 {
                sum += self.background(&rays, left) * uncovered as f32;
            }
            // Adding 2²³ leaves a whole number in the low bits.
            let steps =
                (sum * ((SRGB_STEPS - 1) as f32 / PLACES.len() as f32) + 8_388_608.0).to_array();
            *pixel = steps.map(|it| to_srgb[it.to_bits() as usize % SRGB_STEPS]);
        }
    }

    /// The sum of the light from the samples of a pixel that show figures, and how many others there are.
    #[inline(always)]
    fn figures_at(&self, strip: &Strip, rays: &Rays, left: u32, top: u32) -> (Vec3A, usize) {
        let sample = |x: u32, y: u32| ((top + y) * self.camera.size.x + left + x) as usize;
        let row = |y| {
            strip.inverse_depth[sample(0, y)..][..3].iter().fold(0, |bits, it| bits | it.to_bits())
        };
        if row(0) | row(1) | row(2) == 0 {
            return (Vec3A::ZERO, PLACES.len());
        }
        let mut lit = arrayvec::ArrayVec::<(Hit, Vec3A), 9>::new();
        let (mut sum, mut uncovered) = (Vec3A::ZERO, 0);
        for [x, y] in PLACES {
            let (inverse_depth, ray) = (strip.inverse_depth[sample(x, y)], rays.at(left + x, y));
            if inverse_depth == 0.0
                || self
                    .ground
                    .is_some_and(|it| it.hides(self.camera.eye, ray.into(), inverse_depth))
            {
                uncovered += 1;
                continue;
            }
            let hit = strip.hits[sample(x, y)];
            sum += lit.iter().find(|it| it.0 == hit).map(|it| it.1).unwrap_or_else(|| {
                let light = self.surface(strip, hit, ray, inverse_depth);
                lit.push((hit, light));
                light
            });
        }
        (sum, uncovered)
    }

    /// The light from a figure along `ray`.
    fn surface(&self, strip: &Strip, hit: Hit, ray: Vec3A, inverse_depth: f32) -> Vec3A {
        let (figure, index) = strip.parts[hit.part as usize];
        let (figure, eye) = (self.figures[figure], Vec3A::from(self.camera.eye));
        let part = &figure.model.parts[index];
        let triangle = part.mesh.lod_indices(figure.lod).as_chunks::<3>().0[hit.triangle as usize];
        let [a, normal_a] = figure.vertex(part, triangle[0]);
        let [b, normal_b] = figure.vertex(part, triangle[1]);
        let [c, normal_c] = figure.vertex(part, triangle[2]);

        let (along_b, along_c, to_eye) = (b - a, c - a, eye - a);
        let face = along_b.cross(along_c);
        let sweep = to_eye.cross(ray) / -face.dot(ray);
        let (u, v) = (along_c.dot(sweep), -along_b.dot(sweep));
        // Rounding can put a sample outside a sliver.
        let barycentric = Vec3A::new(1.0 - u - v, u, v).max(Vec3A::splat(1e-9)).min(Vec3A::ONE);
        let barycentric = barycentric / barycentric.element_sum();

        // Winding is not to be trusted: meshes may be open, and mirrored bones reverse it.
        let along = |normal: Vec3A, way: Vec3A| normal * 1_f32.copysign(normal.dot(way));
        let face = along(face, to_eye);
        let smooth = normal_a * barycentric.x + normal_b * barycentric.y + normal_c * barycentric.z;
        let normal = if smooth == Vec3A::ZERO { face } else { along(smooth, face) };

        let own = part.color(triangle, barycentric.into());
        let color = figure.colors.get(index).map_or(own, |it| own.lerp(*it, it.w));
        self.lit(
            eye + ray / inverse_depth,
            Vec3A::from_vec4(color),
            normal.normalize_or(Vec3A::Y),
            [Vec3A::ZERO; 2],
        )
    }

    /// The light from the ground or the sky in a pixel. Only uneven ground has edges to smooth.
    #[inline(always)]
    fn background(&self, rays: &Rays, left: u32) -> Vec3A {
        let Some(ground) = self.ground else { return HAZE };
        match ground.profile {
            None => self.ground(ground, rays, rays.at(left + 1, 1), SAMPLES as f32),
            Some(_) => {
                let samples = PLACES
                    .iter()
                    .map(|&[x, y]| self.ground(ground, rays, rays.at(left + x, y), 1.0));
                samples.sum::<Vec3A>() / PLACES.len() as f32
            }
        }
    }

    /// The light along `ray`, with the squares blurred over so many `samples` each way.
    #[inline(always)]
    fn ground(&self, ground: &Ground, rays: &Rays, ray: Vec3A, samples: f32) -> Vec3A {
        let Some((depth, normal)) = ground.hit(self.camera.eye, ray.into()) else { return HAZE };
        let (point, normal) = (Vec3A::from(self.camera.eye) + ray * depth, Vec3A::from(normal));
        // How far the point moves over the ground from one side of the samples to the other.
        let slant = normal.dot(ray).recip();
        let sides = [rays.right, rays.down]
            .map(|step| (step - ray * (normal.dot(step) * slant)) * (depth * samples));
        let footprint = sides[0].abs().max(sides[1].abs());
        let far = depth / ground.visibility;
        let light = self.lit(point, ground.color(point.xz(), footprint.xz()), normal, sides);
        HAZE.lerp(light, (1.0 + far * far * far * far).recip())
    }

    /// It is from 0 to 1, even for a colour that is not a number.
    #[inline(always)]
    fn lit(&self, point: Vec3A, color: Vec3A, normal: Vec3A, sides: [Vec3A; 2]) -> Vec3A {
        let facing = normal.dot(TO_SUN).max(0.0);
        let sun = match &self.shadows {
            Some(shadows) if facing > 0.0 => facing * shadows.light(point, normal, sides),
            _ => facing,
        };
        let light = color * (SUNLIGHT * sun + BOUNCE.lerp(SKYLIGHT, normal.y * 0.5 + 0.5));
        Vec3A::select(light.cmpgt(Vec3A::ZERO), light.min(Vec3A::ONE), Vec3A::ZERO)
    }
}

/// Enough that every one of the 256 results is met.
const SRGB_STEPS: usize = 4096;

static TO_SRGB: LazyLock<[u8; SRGB_STEPS]> = LazyLock::new(|| {
    std::array::from_fn(|step| {
        let linear = step as f32 / (SRGB_STEPS - 1) as f32;
        let curved = 1.055 * linear.powf(1.0 / 2.4) - 0.055;
        (255.0 * if linear < 0.003_130_8 { 12.92 * linear } else { curved } + 0.5) as u8
    })
});
