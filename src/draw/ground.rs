use glam::{Vec2, Vec3, Vec3A, Vec4, Vec4Swizzles};

use super::Profile;
use crate::Result;
use crate::support::error::ensure;
use crate::support::math::srgb_to_linear;

pub(super) const TURF: [Vec3A; 2] = [Vec3A::new(0.25, 0.34, 0.13), Vec3A::new(0.215, 0.305, 0.115)];

/// An infinite chequerboard floor, which is level unless it has a [`Profile`]. The pattern makes
/// foot sliding easy to see.
///
/// ```
/// use cavalcade::draw::{Camera, Ground, Stage};
///
/// let lawn = Ground::new(0.0, 2.0, 200.0)?;
/// let camera = Camera::new([0.0, 1.7, 0.0], [0.0, 0.0, -1.0], 0.8, [1, 2])?;
/// let picture = Stage::new().paint(&camera, Some(&lawn))?;
/// let (sky, grass) = (picture.pixels()[0], picture.pixels()[1]);
/// assert!(sky[2] > sky[1] && grass[1] > grass[2]);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Ground {
    pub(super) height: f32,
    pub(super) square: f32,
    pub(super) visibility: f32,
    pub(super) profile: Option<Profile>,
    /// The colours of the light and dark squares, in linear RGB.
    pub(super) colors: [Vec3A; 2],
}

impl Ground {
    /// Creates level ground at y = `height`, whose squares have sides of length `square`. Haze half
    /// hides the ground at a distance of `visibility` from the camera.
    ///
    /// # Errors
    /// `InvalidArgument` if `height` is not finite, or `square` or `visibility` is not positive.
    pub fn new(height: f32, square: f32, visibility: f32) -> Result<Self> {
        ensure!(height.is_finite(), InvalidArgument, "the ground's height is {height}");
        ensure!(square > 0.0, InvalidArgument, "a square's side is {square}; it must be positive");
        ensure!(
            visibility > 0.0,
            InvalidArgument,
            "the visibility is {visibility}; it must be positive"
        );
        Ok(Self { height, square, visibility, profile: None, colors: TURF })
    }

    /// Makes the ground uneven. The profile's heights replace the ground's own height, and the
    /// squares stay the same.
    #[must_use]
    pub fn with_profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Gives the lighter squares a colour in sRGB, in place of green.
    #[must_use]
    pub fn with_color(self, color: [u8; 3]) -> Self {
        let lighter = Vec3A::from(color.map(|it| srgb_to_linear(f32::from(it) / 255.0)));
        Self { colors: [lighter, lighter * 0.88], ..self }
    }

    /// The mean colour in a rectangle of some `size` around a point.
    #[inline(always)]
    pub(super) fn color(&self, point: Vec2, size: Vec2) -> Vec3A {
        let size = (size / self.square).max(Vec2::splat(1e-3));
        let middle = point / self.square;
        // A square wave's integral is a triangle wave. Adding and subtracting 3·2²² rounds a number.
        let pairs = Vec4::from((middle - size * 0.5, middle + size * 0.5)) * 0.5;
        let integrals = (pairs - ((pairs + 12_582_912.0) - 12_582_912.0)).abs();
        let waves =
            ((integrals.zw() - integrals.xy()) * 2.0 / size).max(Vec2::NEG_ONE).min(Vec2::ONE);
        self.colors[0].lerp(self.colors[1], 0.5 - 0.5 * waves.x * waves.y)
    }

    /// Whether the ground occludes the surface at `inverse_depth` along `ray`.
    #[inline(always)]
    pub(super) fn hides(&self, eye: Vec3, ray: Vec3, inverse_depth: f32) -> bool {
        match &self.profile {
            Some(profile) => profile.hit(eye, ray).is_some_and(|it| it.0 * inverse_depth < 1.0),
            None => eye.y > self.height && (eye.y - self.height) * inverse_depth < -ray.y,
        }
    }

    /// How far along `ray` from `eye` it is seen from above, and its normal there.
    #[inline]
    pub(super) fn hit(&self, eye: Vec3, ray: Vec3) -> Option<(f32, Vec3)> {
        let depth = (self.height - eye.y) / ray.y;
        match &self.profile {
            Some(profile) => profile.hit(eye, ray),
            None => (ray.y < 0.0 && depth > 0.0).then_some((depth, Vec3::Y)),
        }
    }
}
