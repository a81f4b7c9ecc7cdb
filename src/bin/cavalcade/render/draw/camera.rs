//! A pinhole camera, and finding the place for one.

use std::ops::Range;

use glam::{Mat3, UVec2, Vec2, Vec3};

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

    /// How far the view spreads from its axis at depth 1.
    fn slopes(&self) -> Vec2 {
        self.middle() / self.focal_length
    }
}

/// What a camera of fixed direction and lens has to take in.
///
/// However many points there are, only four matter: those that the four sides of the view would
/// touch first as they closed in.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    camera: Camera,
    /// The outward normals of the right, left, bottom and top sides.
    normals: [Vec3; 4],
    outermost: Option<[Vec3; 4]>,
}

impl Framing {
    pub fn new(ahead: Vec3, field_of_view: f32, size: UVec2) -> Self {
        let camera = Camera::new(Vec3::ZERO, ahead, field_of_view, size);
        let normals = [Vec2::X, Vec2::NEG_X, Vec2::Y, Vec2::NEG_Y]
            .map(|out| camera.view.transpose() * out.extend(-out.abs().dot(camera.slopes())));
        Self { camera, normals, outermost: None }
    }

    pub fn including(mut self, point: Vec3) -> Self {
        let outermost = self.outermost.get_or_insert([point; 4]);
        for (outermost, normal) in outermost.iter_mut().zip(self.normals) {
            if normal.dot(point - *outermost) > 0.0 {
                *outermost = point;
            }
        }
        self
    }

    /// The points that decide it.
    pub fn points(self) -> impl Iterator<Item = Vec3> {
        self.outermost.into_iter().flatten()
    }

    /// The nearest camera that sees it all, with equal margins on opposite sides.
    pub fn camera(&self) -> Camera {
        let (view, slopes) = (self.camera.view, self.camera.slopes());
        let [right, left, bottom, top] = self.outermost.unwrap_or_default().map(|at| view * at);
        let pairs = [(0, right, left), (1, bottom, top)];
        let clear = pairs.map(|(i, a, b)| (a.z + b.z - (a[i] - b[i]) / slopes[i]) / 2.0);
        let z = clear[0].min(clear[1]);
        let [x, y] = pairs.map(|(i, a, b)| {
            let depths = Vec2::new(b.z, a.z) - z + f32::MIN_POSITIVE;
            Vec2::new(a[i], b[i]).dot(depths / depths.element_sum())
        });
        Camera { eye: view.transpose() * Vec3::new(x, y, z), ..self.camera }
    }
}
