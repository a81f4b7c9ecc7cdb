//! A camera, as culling and the choice of LODs see it.

use glam::{Affine3A, DMat4, DVec4, Mat4, Vec3A, Vec4};

use crate::character::{SCREEN_LODS, Size, lod_pixels};
use crate::support::error::{ensure, error};
use crate::{Result, Sphere};

/// A LOD is kept until the size on screen is this factor beyond its range.
const HYSTERESIS: f32 = 1.1;
/// A GPU's own arithmetic can move a plane by this fraction of the numbers that went into it.
const ROUNDING: f64 = 4.0 * f32::EPSILON as f64;

/// What a camera sees, and how large things are in its picture. See [`View::camera`](crate::View::camera).
///
/// ```
/// use cavalcade::{Affine, Crowd, Frustum};
///
/// // From the origin along −Z, with a field of view of 90°, and reversed depth from 10 cm.
/// let columns = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 0.0, -1.0], [0.0, 0.0, 0.1, 0.0]];
/// let frustum = Frustum::new(columns, 1080)?;
///
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// let ahead = crowd.spawn(&horse, Affine::from_translation([0.0, 0.0, -9.0]))?;
/// let behind = crowd.spawn(&horse, Affine::from_translation([0.0, 0.0, 9.0]))?;
/// assert!(frustum.sees(crowd.tight_bounds(ahead, 0.0)?));
/// assert!(!frustum.sees(crowd.tight_bounds(behind, 0.0)?));
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("camera", "frustum culling"))]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frustum {
    /// Eight planes, a lane each, whose unit normals point inwards.
    planes: [Mat4; 2],
    /// An orthographic camera has none.
    eye: Option<Vec3A>,
    /// The height in pixels of one unit, at a distance of one unit.
    focal_length: f32,
    margin: f32,
}

impl Frustum {
    /// Creates a frustum from the four columns of the matrix that takes world space to clip space,
    /// which is the projection times the view, and from the picture's `height` in pixels.
    ///
    /// The camera may be perspective or orthographic, and of either handedness. Depth may run from
    /// −1 or from 0, be reversed, or have no far plane. Only a perspective camera whose depth is not
    /// reversed culls at its far plane. An orthographic one does not cull by depth at all, so that a
    /// shadow map gets the casters that lie before its near plane.
    ///
    /// LODs follow the height, so pass a smaller one for coarser LODs, or a larger one for finer.
    ///
    /// # Errors
    /// `InvalidArgument` if the matrix is not finite or has no inverse, or the height is 0.
    pub fn new(clip_from_world: [[f32; 4]; 4], height: u32) -> Result<Self> {
        let matrix = Mat4::from_cols_array_2d(&clip_from_world).as_dmat4();
        ensure!(
            matrix.is_finite(),
            InvalidArgument,
            "the camera is not finite: {clip_from_world:?}"
        );
        ensure!(height > 0, InvalidArgument, "the camera's picture is 0 pixels high");
        // Rounding can leave a singular matrix with a determinant, but not with a true inverse.
        let inverse =
            matrix.try_inverse().filter(|&it| (matrix * it).abs_diff_eq(DMat4::IDENTITY, 1e-3));
        let inverse = inverse.ok_or_else(|| {
            error!(InvalidArgument, "the camera has no inverse: {clip_from_world:?}")
        })?;

        let [x, y, z, w] = [0, 1, 2, 3].map(|row| matrix.row(row));
        let eye = (inverse.z_axis.truncate() / inverse.z_axis.w).as_vec3a();
        let (eye, depth, zoom) = match w.truncate().try_normalize().filter(|_| eye.is_finite()) {
            Some(ahead) => {
                let up = y.truncate().reject_from_normalized(ahead);
                (Some(eye), z, up.length() / w.truncate().length())
            }
            None => (None, x, y.truncate().length() / w.w.abs()),
        };
        let planes = [[x, -x, y, -y], [depth, -depth, x, x]].map(|rows| {
            Mat4::from_cols_array_2d(&rows.map(|row| plane(row, w).to_array())).transpose()
        });
        let focal_length = (zoom * f64::from(height) / 2.0) as f32;
        Ok(Self { planes, eye, focal_length, margin: 0.0 })
    }

    /// Also counts as in view whatever is within `margin` world units of it. Use this for meshes
    /// that the characters were not baked with. The default is 0.
    ///
    /// # Errors
    /// `InvalidArgument` if the margin is negative or not finite.
    pub fn with_margin(self, margin: f32) -> Result<Self> {
        ensure!(margin >= 0.0 && margin.is_finite(), InvalidArgument, "the margin is {margin}");
        Ok(Self { margin, ..self })
    }

    /// Whether any part of a bounding sphere may be in view. It can be `true` for a sphere that is
    /// just outside a corner.
    #[inline]
    pub fn sees(&self, sphere: Sphere) -> bool {
        self.sees_within(sphere.center().into(), sphere.radius())
    }

    #[inline(always)]
    pub(crate) fn sees_within(&self, center: Vec3A, radius: f32) -> bool {
        let [sides, ends] = self.planes.map(|planes| planes * center.extend(1.0));
        !sides.min(ends).cmplt(Vec4::splat(-radius - self.margin)).any()
    }

    /// The LOD for a figure of this size, given the one that it had `before`.
    #[inline(always)]
    pub(super) fn lod(&self, placement: &Affine3A, size: Size, before: u8) -> u8 {
        let axes = placement.matrix3.transpose();
        let squares =
            axes.x_axis * axes.x_axis + axes.y_axis * axes.y_axis + axes.z_axis * axes.z_axis;
        let scale = squares.max_element().sqrt();
        // Turning the camera changes depths, but not distances.
        let distance =
            |eye: Vec3A| (eye.distance(placement.translation) - size.reach * scale).max(0.0);
        let pixels_at_unit_distance = size.length * scale * self.focal_length;
        let shrinkage = lod_pixels(1) * self.eye.map_or(1.0, distance) / pixels_at_unit_distance;
        let [finest, coarsest] =
            [shrinkage * HYSTERESIS.recip(), shrinkage * HYSTERESIS].map(|it| {
                // The exponent of a float is its logarithm, and 127 stands for 0.
                ((it.to_bits() >> 23) as u8).saturating_sub(126).min(SCREEN_LODS as u8 - 1)
            });
        before.max(finest).min(coarsest)
    }
}

/// The plane on whose inner side `row` is at most `w`. One at infinity has everything inside.
fn plane(row: DVec4, w: DVec4) -> Vec4 {
    let plane = w - row + DVec4::W * (ROUNDING * (row.w.abs() + w.w.abs()));
    Some((plane / plane.truncate().length()).as_vec4())
        .filter(|it| it.is_finite())
        .unwrap_or(Vec4::W)
}
