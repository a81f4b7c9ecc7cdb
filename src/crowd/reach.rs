use crate::playback::check_weight;
use crate::pose::ik::check_point;
use crate::{BoneId, Instance, Result};

/// What a [`Limb`](crate::Limb) reaches for, and how. See [`Crowd::reach`](crate::Crowd::reach).
///
/// ```
/// use cavalcade::Reach;
///
/// let elbow_out = Reach::to([0.4, 1.5, 0.3]).pole([1.0, 0.0, 0.0]).soft(0.05).weight(0.8);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Reach {
    /// In the world, or in the space of the bone that it is pinned to.
    pub(crate) point: [f32; 3],
    pub(crate) pin: Option<(Instance, BoneId)>,
    pub(crate) pole: [f32; 3],
    pub(crate) weight: f64,
    pub(crate) softness: f64,
}

impl Reach {
    /// For a point in the world.
    pub fn to(point: [f32; 3]) -> Self {
        Self { point, pin: None, pole: [0.0; 3], weight: 1.0, softness: 0.0 }
    }

    /// For a point in the space of a bone of `host`, which the instance must be mounted on. The pin
    /// holds in the same frame, after the host's own feet and gaze, and ends when the rider leaves.
    pub fn pinned(host: Instance, bone: BoneId, point: [f32; 3]) -> Self {
        Self { pin: Some((host, bone)), ..Self::to(point) }
    }

    /// Sets the strength, from 0 to 1. The default is 1.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// Over this last share of its length, from 0 to 1, the limb lags its target more and more, so
    /// that it never snaps straight. The default is 0, which meets any target that is in reach.
    pub fn soft(self, share: f64) -> Self {
        Self { softness: share, ..self }
    }

    /// Points the elbow or knee along `direction`, in the instance's own space. By default it points
    /// as the animation has it, and so it does while the direction is zero or along the limb.
    pub fn pole(self, direction: [f32; 3]) -> Self {
        Self { pole: direction, ..self }
    }

    /// Its point: in the world, or in the space of the bone that it is pinned to.
    pub fn get_point(&self) -> [f32; 3] {
        self.point
    }

    /// What it is [`pinned`](Self::pinned) to.
    pub fn get_pin(&self) -> Option<(Instance, BoneId)> {
        self.pin
    }

    /// Its [`weight`](Self::weight).
    pub fn get_weight(&self) -> f64 {
        self.weight
    }

    /// The share of its length over which it is [`soft`](Self::soft).
    pub fn get_soft(&self) -> f64 {
        self.softness
    }

    /// Its [`pole`](Self::pole), which is zero if it has none.
    pub fn get_pole(&self) -> [f32; 3] {
        self.pole
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        check_point("target", self.point)?;
        check_point("pole", self.pole)?;
        check_weight(self.weight)?;
        crate::playback::check_range("softness", self.softness, 0.0, 1.0)
    }
}
