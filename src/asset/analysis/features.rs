//! Poses as feature vectors, which can be compared whatever the figure's position and facing.

use glam::{DAffine3, DVec3};

use super::ClipAnalysis;
use crate::Clip;
use crate::support::math::{Basis, rotation_about, twist};

/// Distances between feature vectors, in leg lengths: one that is only rounding, and one that
/// nobody would see.
pub(super) const ROUNDING_DISTANCE: f64 = 1e-4;
pub(super) const INVISIBLE_DISTANCE: f64 = 0.02;
/// The most bones that are sampled from a figure that is not a humanoid.
const MAX_BONES: usize = 24;

/// A bone's rotation is represented by points this far along its axes, in leg lengths.
const AXIS_LENGTH: f64 = 0.15;

/// Coordinates in leg lengths, scaled so that a distance is the root mean square over the points.
#[derive(Clone)]
pub(super) struct FeatureVector(pub Vec<f64>);

impl FeatureVector {
    pub fn minus(&self, other: &Self) -> Self {
        self.plus(other, -1.0)
    }

    pub fn plus(&self, other: &Self, weight: f64) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| a + b * weight).collect())
    }

    pub fn times(&self, factor: f64) -> Self {
        Self(self.0.iter().map(|x| x * factor).collect())
    }

    pub fn dot(&self, other: &Self) -> f64 {
        self.0.iter().zip(&other.0).map(|(a, b)| a * b).sum()
    }

    pub fn length(&self) -> f64 {
        libm::sqrt(self.dot(self))
    }

    pub fn distance_squared(&self, other: &Self) -> f64 {
        self.0.iter().zip(&other.0).map(|(a, b)| (a - b) * (a - b)).sum()
    }

    pub fn distance(&self, other: &Self) -> f64 {
        libm::sqrt(self.distance_squared(other))
    }
}

/// Whether the hips' height belongs to the pose, or is travel, as on stairs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::asset) enum HipsHeight {
    PartOfPose,
    PartOfTravel,
}

/// Makes the feature vectors of one clip's poses.
pub(super) struct FeatureExtractor<'a> {
    analysis: &'a ClipAnalysis<'a>,
    clip: &'a Clip,
    bones: Vec<usize>,
    /// The hips in mid-clip. Yaw is measured from there, since a rest pose may lie on its back.
    facing: Basis,
    height: HipsHeight,
}

impl<'a> FeatureExtractor<'a> {
    pub fn new(analysis: &'a ClipAnalysis<'a>, clip: &'a Clip, height: HipsHeight) -> Self {
        let hips = analysis.anatomy.hips;
        let bones = match &analysis.anatomy.humanoid {
            Some(humanoid) => humanoid.main_bones(),
            None => {
                let moving = clip.tracks.iter().filter(|(_, track)| track.moves());
                let moving = Vec::from_iter(moving.map(|(&bone, _)| bone));
                let stride = moving.len().div_ceil(MAX_BONES).max(1);
                moving.into_iter().step_by(stride).chain([hips]).collect()
            }
        };
        let facing = Basis::of(analysis.pose(clip, clip.duration / 2.0)[hips].matrix3);
        Self { analysis, clip, bones, facing, height }
    }

    pub fn at(&self, time: f64) -> FeatureVector {
        self.of(&self.analysis.pose(self.clip, time.min(self.clip.duration)))
    }

    pub fn of(&self, pose: &[DAffine3]) -> FeatureVector {
        let anatomy = &self.analysis.anatomy;
        let hips = pose[anatomy.hips];
        let up = anatomy.up;
        let yaw = twist(Basis::of(hips.matrix3).since(self.facing), up).unwrap_or(0.0);
        let unturn = rotation_about(up.vector(), -yaw);
        let height = match self.height {
            HipsHeight::PartOfPose => 0.0,
            HipsHeight::PartOfTravel => self.analysis.height(hips.translation),
        };
        let origin = up.point(up.ground(hips.translation), height);

        let points = self.bones.iter().flat_map(|&bone| {
            let DAffine3 { matrix3: axes, translation } = pose[bone];
            let at = (translation - origin) / anatomy.leg_length;
            [DVec3::ZERO, axes.x_axis, axes.y_axis]
                .map(|axis| at + axis.normalize_or_zero() * AXIS_LENGTH)
        });
        let weight = libm::sqrt((3 * self.bones.len()) as f64).recip();
        FeatureVector(points.flat_map(|point| (unturn * point * weight).to_array()).collect())
    }
}
