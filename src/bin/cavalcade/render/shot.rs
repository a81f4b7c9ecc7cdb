//! Where the camera and the ground go, to suit what the figures do.

use anyhow::{Result, ensure};
use glam::{DVec3, Quat, UVec2, Vec3};

use super::draw::{Bounds, Camera, Figure, Framing, Ground};

/// In degrees, from the top of the picture to the bottom.
const FIELD_OF_VIEW: f32 = 24.0;
/// The share of the picture that the figures fill.
const FILL: f32 = 0.92;

/// Where to look from.
#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Camera")]
pub struct Angle {
    /// Degrees round from the front (+Z) towards +X [default: 55, or 0 for a 2D armature]
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    azimuth: Option<f32>,
    /// Degrees above the horizon [default: 16, or 0 for a 2D armature]
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    elevation: Option<f32>,
    /// Magnify the middle of the picture. At 1, everything is in it
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    zoom: f32,
}

impl Angle {
    pub fn check(&self) -> Result<()> {
        let within = |angle: Option<f32>, most| angle.is_none_or(|angle| angle.abs() <= most);
        ensure!(within(self.azimuth, 360.0), "--azimuth must be from -360 to 360");
        ensure!(within(self.elevation, 90.0), "--elevation must be from -90 to 90");
        ensure!((0.1..=100.0).contains(&self.zoom), "--zoom must be from 0.1 to 100");
        Ok(())
    }
}

/// A camera that keeps its direction, lens and distance, and moves along with the figures.
pub struct Shot {
    camera: Camera,
    /// How far it has moved in each frame.
    track: Vec<Vec3>,
    pub ground: Ground,
}

/// What is learnt from seeing each frame's figures in turn.
pub struct Survey {
    empty: Framing,
    zoom: f32,
    /// Each frame's needs, and the middle of its figures over the ground.
    frames: Vec<(Framing, Vec3)>,
    lowest: f32,
    /// The longest side of any one figure's bounds.
    stature: f32,
}

impl Shot {
    /// A `flat` scene lies in the XY plane, and is seen side on.
    pub fn survey(angle: &Angle, flat: bool, size: UVec2) -> Survey {
        let (azimuth, elevation) = if flat { (0.0, 0.0) } else { (55.0, 16.0) };
        let turn = Quat::from_rotation_y(angle.azimuth.unwrap_or(azimuth).to_radians());
        let tilt = Quat::from_rotation_x(-angle.elevation.unwrap_or(elevation).to_radians());
        let empty = Framing::new(turn * tilt * Vec3::NEG_Z, FIELD_OF_VIEW, size);
        Survey { empty, zoom: angle.zoom, frames: Vec::new(), lowest: f32::INFINITY, stature: 0.0 }
    }

    pub fn camera(&self, frame: usize) -> Camera {
        Camera { eye: self.camera.eye + self.track[frame], ..self.camera }
    }
}

impl Survey {
    pub fn add(&mut self, figures: &[Figure]) {
        let (mut framing, mut sum, mut count) = (self.empty, DVec3::ZERO, 0.0);
        for point in figures.iter().flat_map(Figure::hull) {
            (framing, sum, count) = (framing.including(point), sum + point.as_dvec3(), count + 1.0);
        }
        self.frames.push((framing, (sum / count).as_vec3().with_y(0.0)));
        for Figure { bounds, .. } in figures {
            self.lowest = self.lowest.min(bounds.low.y);
            self.stature = self.stature.max(bounds.size().max_element());
        }
    }

    /// The shot for frames that are `step` seconds apart.
    pub fn finish(self, step: f64) -> Result<Shot> {
        // Figures that a scale of zero has hidden still get a picture.
        let stature = if self.stature > 0.0 { self.stature } else { 1.0 };
        let middles = Vec::from_iter(self.frames.iter().map(|&(_, middle)| middle));
        let travels = Bounds::of(middles.iter().copied()).size().length() > stature / 4.0;
        let track = if travels {
            smoothed(&middles, (1.0 / step) as usize)
        } else {
            vec![Vec3::ZERO; middles.len()]
        };

        let frames = self.frames.iter().zip(&track);
        let points =
            frames.flat_map(|((needs, _), moved)| needs.points().map(move |at| at - moved));
        let mut camera = points.fold(self.empty, Framing::including).camera();
        camera.focal_length *= FILL * self.zoom;
        let distance = (camera.eye + track[0]).distance(middles[0]).max(stature);
        ensure!(camera.eye.is_finite() && distance.is_finite(), "the scene is too large to draw");

        // Most files stand their figures on zero, and a foot that sinks a little should show it.
        let height = if self.lowest < -0.05 * stature { self.lowest } else { 0.0 };
        let ground = Ground { height, square: square(&track, stature), visibility: 3.0 * distance };
        Ok(Shot { camera, track, ground })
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
fn square(track: &[Vec3], stature: f32) -> f32 {
    let (wanted, frames) = (stature / 3.0, track.len() as f32);
    let travel = (track[track.len() - 1] - track[0]).abs().max_element() * frames / (frames - 1.0);
    let pairs = (travel / (2.0 * wanted)).round();
    if pairs >= 1.0 { travel / (2.0 * pairs) } else { wanted }
}
