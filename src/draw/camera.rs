use std::f32::consts::PI;
use std::ops::Range;

use glam::{Affine3A, Mat3, Mat4, UVec2, Vec2, Vec3, Vec3A, Vec4};

use super::bounds::Bounds;
use super::picture::checked_size;
use crate::support::error::ensure;
use crate::{Frustum, Result, Sphere};

/// The renderer has no near plane, so one for culling is as near as makes no difference.
const NEAR: f32 = 1e-6;

/// A perspective camera with no roll, in a world with +Y up.
///
/// ```
/// use cavalcade::draw::Camera;
/// use cavalcade::{Affine, Armature, Bone, Crowd};
///
/// let post = Armature::new("post", [Bone::new("foot")])?.bake()?;
/// let mut crowd = Crowd::new();
/// let ahead = crowd.spawn(&post, Affine::from_translation([0.0, 0.0, -9.0]))?;
/// let behind = crowd.spawn(&post, Affine::from_translation([0.0, 0.0, 9.0]))?;
///
/// let camera = Camera::new([0.0, 1.7, 0.0], [0.0, 0.0, -1.0], 0.8, [640, 360])?;
/// assert!(camera.sees(crowd.tight_bounds(ahead, 0.5)?));
/// assert!(!camera.sees(crowd.tight_bounds(behind, 0.5)?));
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    pub(super) eye: Vec3,
    /// From world axes to the picture's: right, down and ahead.
    pub(super) view: Mat3,
    /// In pixels.
    pub(super) focal_length: f32,
    pub(super) size: UVec2,
}

impl Camera {
    /// Creates a camera at `eye` that looks in the direction `ahead`. `field_of_view` is the
    /// vertical field of view in radians, and `size` is the picture's width and height in pixels.
    ///
    /// # Errors
    /// `InvalidArgument` if `eye` is not finite, `ahead` is zero or not finite, the field of view
    /// is not between 0 and π, or the width or height is not from 1 to 4,096.
    pub fn new(eye: [f32; 3], ahead: [f32; 3], field_of_view: f32, size: [u32; 2]) -> Result<Self> {
        let (eye, ahead) = (Vec3::from(eye), Vec3::from(ahead));
        ensure!(eye.is_finite(), InvalidArgument, "a camera cannot be at {eye}");
        ensure!(
            ahead.try_normalize().is_some(),
            InvalidArgument,
            "a camera cannot look along {ahead}"
        );
        ensure!(
            0.0 < field_of_view && field_of_view < PI,
            InvalidArgument,
            "the field of view is {field_of_view}; it must be between 0 and π radians"
        );
        Ok(Self::aimed(eye, ahead, field_of_view, checked_size(size)?))
    }

    /// Whether any part of a bounding sphere may be in view. The test is conservative: it can
    /// return `true` for a sphere that is just outside the picture.
    #[doc(alias = "frustum culling")]
    pub fn sees(&self, sphere: Sphere) -> bool {
        self.frustum().map_or(true, |frustum| frustum.sees(sphere))
    }

    /// The camera for a [view](crate::View::camera) of a crowd that has +Y up. Otherwise use
    /// [`Stage::frustum`](super::Stage::frustum).
    ///
    /// # Errors
    /// `InvalidArgument` if the camera is so far away that its matrix overflows.
    pub fn frustum(&self) -> Result<Frustum> {
        self.frustum_after(Affine3A::IDENTITY)
    }

    pub(super) fn frustum_after(&self, upright: Affine3A) -> Result<Frustum> {
        let matrix = Mat4::from_cols_array_2d(&self.clip_from_world(NEAR)) * upright;
        Frustum::new(matrix.to_cols_array_2d(), self.size.y)
    }

    /// The four columns of the camera's matrix for a GPU. Its depth is reversed, and runs from 1 at
    /// the distance `near` to 0 at infinity.
    pub fn clip_from_world(&self, near: f32) -> [[f32; 4]; 4] {
        let ([right, down, ahead], slopes) =
            ([0, 1, 2].map(|row| self.view.row(row).extend(0.0)), self.slopes());
        let rows = Mat4::from_cols(right / slopes.x, -down / slopes.y, Vec4::W * near, ahead);
        (rows.transpose() * Mat4::from_translation(-self.eye)).to_cols_array_2d()
    }

    pub(super) fn aimed(eye: Vec3, ahead: Vec3, field_of_view: f32, size: UVec2) -> Self {
        let ahead = ahead.normalize();
        let right = ahead.cross(Vec3::Y).normalize_or(Vec3::X);
        let view = Mat3::from_cols(right, ahead.cross(right), ahead).transpose();
        let focal_length = size.y as f32 / 2.0 / (field_of_view / 2.0).tan();
        Self { eye, view, focal_length, size }
    }

    /// The same view, with `factor` times as many pixels each way.
    pub(super) fn supersampled(self, factor: u32) -> Self {
        Self { focal_length: self.focal_length * factor as f32, size: self.size * factor, ..self }
    }

    /// Where a point is in the picture, and its inverse depth, which unlike depth is linear across
    /// a projected triangle. The inverse depth is negative behind the camera.
    pub(super) fn project(&self, point: Vec3) -> Vec3 {
        let seen = self.view * (point - self.eye);
        let inverse_depth = seen.z.recip();
        (seen.truncate() * self.focal_length * inverse_depth + self.middle()).extend(inverse_depth)
    }

    /// The matrix from some space to homogeneous pixels: a column and a row times the depth, and the depth.
    pub(super) fn pixel_from(&self, world_from_space: Affine3A) -> Affine3A {
        let lens =
            Mat3::from_scale_angle_translation(Vec2::splat(self.focal_length), 0.0, self.middle());
        let from_eye = Affine3A {
            translation: world_from_space.translation - Vec3A::from(self.eye),
            ..world_from_space
        };
        Affine3A::from_mat3(lens * self.view) * from_eye
    }

    /// From the eye to the point at depth 1 that is seen at `pixel`.
    pub(super) fn ray(&self, pixel: Vec2) -> Vec3 {
        self.view.transpose() * ((pixel - self.middle()) / self.focal_length).extend(1.0)
    }

    /// Whether any of the box may show in these rows of the picture.
    pub(super) fn sees_in_rows(&self, bounds: Bounds, rows: Range<u32>) -> bool {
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
    pub(super) fn slopes(&self) -> Vec2 {
        self.middle() / self.focal_length
    }
}
