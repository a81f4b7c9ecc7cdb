//! A pinhole camera, and finding the place for one.

use std::ops::Range;

use glam::{Mat3, UVec2, Vec2, Vec3, Vec4};

use super::Bounds;

#[derive(Clone, Copy, Debug)]
pub struct Camera {
    pub eye: Vec3,
    /// From world axes to the picture's: right, down and ahead.
    pub view: Mat3,
    /// In pixels.
    pub focal_length: f32,
    pub size: UVec2,
}

impl Camera {
    /// A camera at `eye` that looks along `ahead`, with a vertical field of view in degrees.
    pub fn new(eye: Vec3, ahead: Vec3, field_of_view: f32, size: UVec2) -> Self {
        let ahead = ahead.normalize();
        let right = ahead.cross(Vec3::Y).normalize_or(Vec3::X);
        let view = Mat3::from_cols(right, ahead.cross(right), ahead).transpose();
        let focal_length = size.y as f32 / 2.0 / (field_of_view.to_radians() / 2.0).tan();
        Self { eye, view, focal_length, size }
    }

    /// The same view, with `factor` times as many pixels each way.
    pub fn finer(self, factor: u32) -> Self {
        Self { focal_length: self.focal_length * factor as f32, size: self.size * factor, ..self }
    }

    /// Where a point is in the picture, and its *nearness*: one over its depth, which unlike depth
    /// is linear across a projected triangle. It is negative behind the camera.
    pub fn project(&self, point: Vec3) -> Vec3 {
        let seen = self.view * (point - self.eye);
        let nearness = seen.z.recip();
        (seen.truncate() * self.focal_length * nearness + self.middle()).extend(nearness)
    }

    /// From the eye to the point at depth 1 that is seen at `pixel`.
    pub fn ray(&self, pixel: Vec2) -> Vec3 {
        self.view.transpose() * ((pixel - self.middle()) / self.focal_length).extend(1.0)
    }

    /// Whether any of the box may show in these rows of the picture.
    pub fn sees(&self, bounds: Bounds, rows: Range<u32>) -> bool {
        let Bounds { low, high } = Bounds::of(bounds.corners().map(|corner| self.project(corner)));
        let across = high.x >= 0.0 && low.x <= self.size.x as f32;
        let down = high.y >= rows.start as f32 && low.y <= rows.end as f32;
        // A box that reaches behind the camera has no bounded projection.
        high.z > 0.0 && (low.z < 0.0 || across && down)
    }

    fn middle(&self) -> Vec2 {
        self.size.as_vec2() / 2.0
    }
}

/// What a camera of fixed direction and lens has to take in.
///
/// Each of the four planes that bound its view is pushed out until it clears every point, so any
/// number of points takes four numbers.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    camera: Camera,
    /// How far out the right, left, bottom and top planes are.
    planes: Vec4,
}

impl Framing {
    pub fn new(ahead: Vec3, field_of_view: f32, size: UVec2) -> Self {
        let camera = Camera::new(Vec3::ZERO, ahead, field_of_view, size);
        Self { camera, planes: Vec4::NEG_INFINITY }
    }

    pub fn including(self, point: Vec3) -> Self {
        Self { planes: self.planes.max(self.planes_through(point)), ..self }
    }

    /// Also takes in all that `other` does, moved by `offset`.
    pub fn merged(self, other: Self, offset: Vec3) -> Self {
        Self { planes: self.planes.max(other.planes + self.planes_through(offset)), ..self }
    }

    /// The nearest camera that sees it all.
    pub fn camera(&self) -> Camera {
        let [right, left, bottom, top] = self.planes.to_array();
        let middle = Vec2::new(right - left, bottom - top) / 2.0;
        let back = (Vec2::new(right + left, bottom + top) / 2.0 / self.slopes()).max_element();
        Camera { eye: self.camera.view.transpose() * middle.extend(-back), ..self.camera }
    }

    fn planes_through(&self, point: Vec3) -> Vec4 {
        let Vec3 { x, y, z } = self.camera.view * point;
        let spread = self.slopes() * z;
        Vec4::new(x - spread.x, -x - spread.x, y - spread.y, -y - spread.y)
    }

    fn slopes(&self) -> Vec2 {
        self.camera.middle() / self.camera.focal_length
    }
}
