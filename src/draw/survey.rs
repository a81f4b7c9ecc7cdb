//! Where the camera and the ground go, to suit what the figures do.

use glam::{DVec3, Quat, UVec2, Vec3};

use super::bounds::Bounds;
use super::figure::Figure;
use super::framing::Framing;
use super::picture::checked_size;
use super::{Camera, Ground, Stage};
use crate::Result;
use crate::support::error::ensure;

/// From the top of the picture to the bottom.
const FIELD_OF_VIEW: f32 = 24.0_f32.to_radians();
/// The fraction of the picture that the figures fill.
const FILL: f32 = 0.92;

/// Frames a shot automatically. Show it every frame of an animation, and it returns a camera for
/// each frame that keeps all the figures in view at a constant scale.
///
/// The camera keeps its direction, its distance and its vertical field of view of 24°, and moves
/// along with the figures.
///
/// ```
/// # #[cfg(feature = "gltf")] {
/// use cavalcade::draw::{Stage, Survey};
/// use cavalcade::{Affine, Crowd, Evaluator, View};
///
/// let mut crowd = Crowd::new();
/// crowd.spawn(&cavalcade::load("data/horse.glb")?.bake()?, Affine::IDENTITY)?;
/// let mut stage = Stage::new();
/// stage.set(&[Evaluator::new().plan(&crowd, View::all())?])?;
///
/// let mut survey = Survey::new([160, 90])?.with_angles(1.0, 0.3)?;
/// survey.add(&stage); // Once for each frame of a film.
/// let (cameras, ground) = survey.finish(0.04)?;
/// assert_eq!(stage.paint(&cameras[0], Some(&ground))?.size(), [160, 90]);
/// # }
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("auto framing", "tracking camera"))]
#[derive(Clone, Debug)]
pub struct Survey {
    size: UVec2,
    empty: Framing,
    zoom: f32,
    /// Each frame's framing, and the centre of its figures.
    frames: Vec<(Framing, Vec3)>,
    lowest: f32,
    /// The longest side of any one figure's bounds.
    figure_size: f32,
    stands_still: bool,
}

impl Survey {
    /// Starts a level shot from +Z, for pictures whose width and height in pixels are `size`.
    ///
    /// # Errors
    /// `InvalidArgument` if the width or height is not from 1 to 4,096.
    pub fn new(size: [u32; 2]) -> Result<Self> {
        let size = checked_size(size)?;
        Ok(Self {
            size,
            empty: Framing::new(Vec3::NEG_Z, FIELD_OF_VIEW, size),
            zoom: 1.0,
            frames: Vec::new(),
            lowest: f32::INFINITY,
            figure_size: 0.0,
            stands_still: false,
        })
    }

    /// Places the camera `azimuth` radians round from +Z towards +X, and `elevation` radians above
    /// the horizon. Both are 0 by default.
    ///
    /// # Errors
    /// `InvalidArgument` if an angle is not finite, or a frame has already been added.
    pub fn with_angles(self, azimuth: f32, elevation: f32) -> Result<Self> {
        ensure!(
            azimuth.is_finite() && elevation.is_finite(),
            InvalidArgument,
            "a shot cannot be from angles of {azimuth} and {elevation}"
        );
        ensure!(self.frames.is_empty(), InvalidArgument, "give the angles before the first frame");
        let ahead =
            Quat::from_rotation_y(azimuth) * Quat::from_rotation_x(-elevation) * Vec3::NEG_Z;
        Ok(Self { empty: Framing::new(ahead, FIELD_OF_VIEW, self.size), ..self })
    }

    /// Magnifies the centre of the picture by the factor `zoom`. At the default of 1, every figure
    /// is in view.
    ///
    /// # Errors
    /// `InvalidArgument` if `zoom` is not positive and finite.
    pub fn with_zoom(self, zoom: f32) -> Result<Self> {
        let magnifies = zoom > 0.0 && zoom.is_finite();
        ensure!(magnifies, InvalidArgument, "the zoom is {zoom}; it must be positive and finite");
        Ok(Self { zoom, ..self })
    }

    /// Keeps the camera still, at a position that takes in every frame. This suits a scene in which
    /// figures come and go.
    #[must_use]
    pub fn standing_still(self) -> Self {
        Self { stands_still: true, ..self }
    }

    /// Records the figures on `stage` as the next frame.
    pub fn add(&mut self, stage: &Stage) {
        let mut framing = self.empty;
        let mut sum = DVec3::ZERO;
        let mut count = 0_u64;
        for point in stage.figures.iter().flat_map(Figure::hull) {
            framing = framing.including(point);
            sum += point.as_dvec3();
            count += 1;
        }
        self.frames.push((framing, (sum / count.max(1) as f64).as_vec3()));
        for Figure { bounds, .. } in &stage.figures {
            self.lowest = self.lowest.min(bounds.low.y);
            self.figure_size = self.figure_size.max(bounds.size().max_element());
        }
    }

    /// Returns a camera for each frame, and a ground that suits the figures' size and height.
    /// `step` is the time between frames, in seconds.
    ///
    /// # Errors
    /// - `InvalidArgument` if no frame was added.
    /// - `LimitExceeded` if the figures are too far apart for `f32`.
    pub fn finish(self, step: f64) -> Result<(Vec<Camera>, Ground)> {
        ensure!(!self.frames.is_empty(), InvalidArgument, "the survey has seen no frame");
        // Figures that a scale of zero has hidden still get a picture.
        let figure_size = if self.figure_size > 0.0 { self.figure_size } else { 1.0 };
        let mut middles = Vec::from_iter(self.frames.iter().map(|&(_, middle)| middle));
        // The camera goes up stairs with the figures, and not up and down with their jumps.
        let climbs = (middles[middles.len() - 1].y - middles[0].y).abs() > figure_size / 4.0;
        for middle in middles.iter_mut().filter(|_| !climbs) {
            middle.y = 0.0;
        }
        let travels = Bounds::of(middles.iter().copied()).size().length() > figure_size / 4.0;
        let camera_path = if travels && !self.stands_still {
            smoothed(&middles, (1.0 / step) as usize)
        } else {
            vec![Vec3::ZERO; middles.len()]
        };

        let frames = self.frames.iter().zip(&camera_path);
        let points =
            frames.flat_map(|((framing, _), moved)| framing.points().map(move |at| at - moved));
        let mut camera = points.fold(self.empty, Framing::including).camera();
        camera.focal_length *= FILL * self.zoom;
        let distance = (camera.eye + camera_path[0]).distance(middles[0]).max(figure_size);
        let fits = camera.eye.is_finite() && distance.is_finite();
        ensure!(fits, LimitExceeded, "the scene is too large to draw");

        // Most files stand their figures on zero, and a foot that sinks a little should show it.
        let height = if self.lowest < -0.05 * figure_size { self.lowest } else { 0.0 };
        let ground = Ground {
            height,
            square: square(&camera_path, figure_size),
            visibility: 3.0 * distance,
            profile: None,
            colors: super::ground::TURF,
        };
        let cameras = camera_path.iter().map(|moved| Camera { eye: camera.eye + moved, ..camera });
        Ok((cameras.collect(), ground))
    }
}

/// A moving average over `radius` points each way, which keeps both ends and any steady motion.
fn smoothed(path: &[Vec3], radius: usize) -> Vec<Vec3> {
    let last = path.len() as isize - 1;
    let radius = radius.min(last as usize) as isize;
    // Beyond each end, the path goes on as its own reflection through that end.
    let at = |index: isize| {
        let end = index.clamp(0, last);
        let point = |index: isize| path[index as usize].as_dvec3();
        if index == end { point(index) } else { 2.0 * point(end) - point(2 * end - index) }
    };
    let window = |index| (index - radius..=index + radius).map(at).sum::<DVec3>();
    (0..=last).map(|index| (window(index) / (2 * radius + 1) as f64).as_vec3()).collect()
}

/// The side of the ground's squares: about a third of a figure, and such that a camera which
/// travels along an axis meets the same pattern when the GIF starts again.
fn square(camera_path: &[Vec3], figure_size: f32) -> f32 {
    let wanted = figure_size / 3.0;
    let frames = camera_path.len() as f32;
    let travel =
        (camera_path[camera_path.len() - 1] - camera_path[0]).with_y(0.0).abs().max_element()
            * frames
            / (frames - 1.0);
    let pairs = (travel / (2.0 * wanted)).round();
    if pairs >= 1.0 { travel / (2.0 * pairs) } else { wanted }
}
