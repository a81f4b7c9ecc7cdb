//! Finding the place for a camera.

use glam::{UVec2, Vec2, Vec3};

use super::Camera;

/// What a camera of fixed direction and lens has to take in.
///
/// However many points there are, only four matter: those that the four sides of the view would
/// touch first as they closed in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Framing {
    camera: Camera,
    /// The outward normals of the right, left, bottom and top sides.
    normals: [Vec3; 4],
    outermost: Option<[Vec3; 4]>,
}

impl Framing {
    pub fn new(ahead: Vec3, field_of_view: f32, size: UVec2) -> Self {
        let camera = Camera::aimed(Vec3::ZERO, ahead, field_of_view, size);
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
        let view = self.camera.view;
        let slopes = self.camera.slopes();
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
