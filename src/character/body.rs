//! What inverse kinematics needs to know about a body and its clips.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::DVec3;

use crate::Axis;

pub(crate) const MAX_LEGS: usize = 4;

#[derive(Debug)]
pub(crate) struct BodyInfo {
    pub up: Axis,
    /// A unit vector at right angles to `up`.
    pub forward: DVec3,
    pub hips: usize,
    pub head: Option<usize>,
    /// The length that steps and speeds are judged by.
    pub leg_length: f64,
    /// A humanoid's arms and legs, each as its upper bone, lower bone and tip.
    pub limbs: Vec<[usize; 3]>,
    /// Each foot's bone, and its toes as a bone and a point in that.
    pub feet: Vec<(usize, (usize, DVec3))>,
}

/// When the feet touch the ground in one clip.
#[derive(Debug, Default)]
pub(crate) struct FootContacts {
    /// The contact times of each foot's bone. Empty if they are not known.
    pub contacts: BTreeMap<usize, Vec<Range<f64>>>,
    /// The velocity that an in-place clip implies.
    pub implied_velocity: DVec3,
}
