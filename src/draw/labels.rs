//! What is at each pixel, for training data.

use glam::Vec2;
use rayon::prelude::*;

use super::figure::Figure;
use super::raster::{Strip, strip_height};
use super::{Camera, Ground, Stage, paint};
use crate::{Affine, Instance, Result};

/// What a camera sees at the centre of each pixel, row by row from the top.
///
/// ```
/// use cavalcade::draw::{Camera, Stage};
/// use cavalcade::{Affine, Crowd, Evaluator, Loader, View};
///
/// let horse = Loader::new().with_meshes(true).load("data/horse.glb")?.into_armature(None)?.bake()?;
/// let mut crowd = Crowd::new();
/// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
/// let mut stage = Stage::new();
/// stage.set(&[Evaluator::new().plan(&crowd, View::all())?])?;
///
/// let labels = stage.label(&Camera::new([6.0, 1.2, 0.0], [-1.0, 0.0, 0.0], 0.6, [65, 65])?, None)?;
/// let [x, y, depth] = labels.pixel_from_world().transform_point([0.0, 1.2, 0.0]);
/// let pixel = 65 * (y / depth) as usize + (x / depth) as usize;
/// assert_eq!(labels.instances()[pixel], Some(steed));
/// assert!((5.5..6.0).contains(&labels.depths()[pixel]));
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("depth map", "segmentation", "ground truth"))]
#[derive(Clone, Debug, PartialEq)]
pub struct Labels {
    depths: Vec<f32>,
    instances: Vec<Option<Instance>>,
    pixel_from_world: Affine,
}

impl Labels {
    /// Distances along the camera's axis, to a figure or the ground. The sky's is infinite.
    pub fn depths(&self) -> &[f32] {
        &self.depths
    }

    /// Each pixel's instance, or `None` for the ground and the sky.
    pub fn instances(&self) -> &[Option<Instance>] {
        &self.instances
    }

    /// The camera's matrix. It takes a point in the figures' own axes to its column and its row, each
    /// times its depth, and its depth. The top left pixel reaches from (0, 0) to (1, 1).
    pub fn pixel_from_world(&self) -> Affine {
        self.pixel_from_world
    }
}

impl Stage {
    /// Finds the depth and the instance at each pixel of what [`paint`](Self::paint) draws.
    ///
    /// # Errors
    /// Those of `paint`.
    pub fn label(&self, camera: &Camera, ground: Option<&Ground>) -> Result<Labels> {
        let (size, figures) = (camera.size, Vec::<&Figure>::from_iter(&self.figures));
        let (height, budget) = (strip_height(size, 1), paint::budget(camera, self.overdraw));
        let mut pixels = vec![(f32::INFINITY, None); size.element_product() as usize];
        let strips = pixels.par_chunks_mut((height * size.x) as usize).enumerate();
        strips.try_for_each(|(strip, pixels)| {
            let top = strip as u32 * height;
            let strip =
                Strip::draw(camera, top..size.y.min(top + height), &figures, true, &budget)?;
            for (at, pixel) in pixels.iter_mut().enumerate() {
                let centre =
                    Vec2::new((at as u32 % size.x) as f32, (top + at as u32 / size.x) as f32) + 0.5;
                let floor = ground.and_then(|it| it.hit(camera.eye, camera.ray(centre)));
                let (floor, depth) =
                    (floor.map_or(f32::INFINITY, |it| it.0), strip.inverse_depth[at].recip());
                let owner = || self.owners[strip.parts[strip.hits[at].part as usize].0].1;
                *pixel = (depth.min(floor), (depth < floor).then(owner));
            }
            Result::Ok(())
        })?;
        let (depths, instances) = pixels.into_iter().unzip();
        Ok(Labels {
            depths,
            instances,
            pixel_from_world: camera.pixel_from(self.upright().into()).into(),
        })
    }
}
