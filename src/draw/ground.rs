use glam::Vec3;

use super::Profile;
use crate::Result;
use crate::support::error::ensure;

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
        Ok(Self { height, square, visibility, profile: None })
    }

    /// Makes the ground uneven. The profile's heights replace the ground's own height, and the
    /// squares stay the same.
    #[must_use]
    pub fn with_profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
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
