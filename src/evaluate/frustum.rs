//! A camera, as culling and the choice of LODs see it.

use fearless_simd::Simd;
use glam::{DMat4, DVec4, Mat4, Vec4};

use crate::character::{SCREEN_LODS, Size, lod_pixels};
use crate::pose::kernel::{BATCH, ExactPass, Kernel, Lanes, Row};
use crate::pose::solve::{Matrix, Vector};
use crate::support::error::{ensure, error};
use crate::support::math::Real;
use crate::{Affine, Result, Sphere};

/// A LOD is kept until the size on screen is this factor beyond its range.
const HYSTERESIS: f32 = 1.1;
/// A GPU's own arithmetic can move a plane by this fraction of the numbers that went into it.
const ROUNDING: f32 = 8.0 * f32::EPSILON;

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
    /// Their unit normals point inwards.
    planes: [[f32; 4]; 6],
    /// An orthographic camera has none.
    eye: Option<[f32; 3]>,
    /// At a distance of one unit, the length below which LOD 1 starts.
    first_lod_length: f32,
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
        let eye = (inverse.z_axis.truncate() / inverse.z_axis.w).as_vec3();
        let (eye, depth, zoom) = match w.truncate().try_normalize().filter(|_| eye.is_finite()) {
            Some(ahead) => {
                let up = y.truncate().reject_from_normalized(ahead);
                (Some(eye.into()), z, up.length() / w.truncate().length())
            }
            None => (None, x, y.truncate().length() / w.w.abs()),
        };
        let planes = [x, -x, y, -y, depth, -depth].map(|row| plane(row, w).into());
        let first_lod_length = lod_pixels(1) / (zoom * f64::from(height) / 2.0) as f32;
        Ok(Self { planes, eye, first_lod_length, margin: 0.0 })
    }

    /// Creates a frustum that only culls, such as a light's, for [`View::cameras`](crate::View::cameras).
    /// A point is inside a plane `[a, b, c, d]` if `a·x + b·y + c·z + d` is not negative. With no
    /// other camera, all that it sees is at the coarsest LOD.
    ///
    /// # Errors
    /// `InvalidArgument` if there are more than six planes, or one is not finite.
    pub fn of_planes(planes: &[[f32; 4]]) -> Result<Self> {
        let (mut all, count) = ([(Vec4::W * f32::MAX).into(); 6], planes.len());
        ensure!(count <= all.len(), InvalidArgument, "a frustum has six planes, not {count}");
        for (stored, &given) in all.iter_mut().zip(planes) {
            let inside = Vec4::from(given).as_dvec4();
            ensure!(inside.is_finite(), InvalidArgument, "a plane is not finite: {given:?}");
            *stored = plane(DVec4::ZERO, inside).into();
        }
        Ok(Self { planes: all, eye: None, first_lod_length: f32::INFINITY, margin: 0.0 })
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
        self.gap(Vector::constant(0.0, sphere.center())) <= sphere.radius().into()
    }

    /// How far a point is outside the view. It is negative inside.
    #[inline(always)]
    fn gap<R: Real>(&self, point: Vector<R>) -> R {
        let mut depth = point.x.constant(f32::MAX);
        for [x, y, z, offset] in self.planes {
            depth = depth
                .min(point.dot(Vector::constant(point.x, [x, y, z])) + point.x.constant(offset));
        }
        let size = point.x.abs() + point.y.abs() + point.z.abs();
        -depth - size.times(ROUNDING) - size.constant(self.margin)
    }

    /// Fills a sighting for each of `cameras`, for each batch of `placements` in turn. The distances
    /// are from `lod_camera`, if there is one.
    pub(super) fn sight(
        kernel: Kernel,
        (cameras, lod_camera): (&[Self], Option<&Self>),
        placements: &[Affine],
        sightings: &mut [Sighting],
    ) {
        kernel.run(SightPass { cameras, lod_camera, placements, sightings });
    }

    /// The length of a figure that would be at the start of LOD 1. It is infinite for planes alone.
    #[inline(always)]
    pub(super) fn lod_length(&self, reach: f32, distance: f32) -> f32 {
        let distance = if self.eye.is_some() { (distance - reach).max(0.0) } else { distance };
        distance * self.first_lod_length
    }

    /// The LOD for a figure, given the one that it had `before`. The distance is to the origin
    /// that its reach is from, and in the same units.
    #[inline(always)]
    pub(super) fn lod(&self, size: Size, distance: f32, before: Option<u8>) -> u8 {
        let shrinkage = self.lod_length(size.reach, distance) * size.inverse_length;
        // The exponent of a float is its logarithm, and 127 stands for 0.
        let lod =
            |it: f32| ((it.to_bits() >> 23) as u8).saturating_sub(126).min(SCREEN_LODS as u8 - 1);
        match before {
            Some(before) => {
                before.max(lod(shrinkage * HYSTERESIS.recip())).min(lod(shrinkage * HYSTERESIS))
            }
            None => lod(shrinkage),
        }
    }
}

/// How a camera sees a batch of placements.
#[derive(Clone, Debug, Default)]
pub(super) struct Sighting {
    /// How far each origin is outside the view.
    pub gaps: Row,
    /// The most that each stretches anything.
    pub scales: Row,
    /// In each placement's own units. Turning a camera would change depths, but not these.
    pub distances: Row,
}

struct SightPass<'a> {
    cameras: &'a [Frustum],
    lod_camera: Option<&'a Frustum>,
    placements: &'a [Affine],
    sightings: &'a mut [Sighting],
}

impl ExactPass for SightPass<'_> {
    #[inline(always)]
    fn run_on<S: Simd>(self, simd: S) {
        let mut sightings = self.sightings.iter_mut();
        for batch in self.placements.as_chunks::<BATCH>().0 {
            let placements @ Matrix { origin, .. } = Matrix::<Lanes<S>>::gather(simd, batch);
            let scale = placements.max_stretch();
            for (camera, sighting) in self.cameras.iter().zip(&mut sightings) {
                let distance = match self.lod_camera.unwrap_or(camera).eye {
                    Some(eye) => (origin - Vector::constant(scale, eye)).length(),
                    None => scale.constant(1.0),
                };
                let (gaps, distances) = (camera.gap(origin).row(), (distance / scale).row());
                *sighting = Sighting { gaps, scales: scale.row(), distances };
            }
        }
    }
}

/// The plane on whose inner side `row` is at most `w`. One at infinity has everything inside.
fn plane(row: DVec4, w: DVec4) -> Vec4 {
    let plane = w - row + DVec4::W * (f64::from(ROUNDING) * (row.w.abs() + w.w.abs()));
    Some((plane / plane.truncate().length()).as_vec4())
        .filter(|it| it.is_finite())
        .unwrap_or(Vec4::W * f32::MAX)
}
