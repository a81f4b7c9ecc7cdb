//! Posing a skeleton, by angles and by inverse kinematics.

use std::collections::BTreeMap;

use glam::{DQuat, DVec3};

use crate::skeleton::Skeleton;

pub struct Pose<'a> {
    pub skeleton: &'a Skeleton,
    /// Where the root is. The other bones only rotate.
    pub root: DVec3,
    /// Each bone's rotation in its parent's space.
    pub rotations: Vec<DQuat>,
    /// Morph weights by name. A morph that is not here has weight 0.
    pub weights: BTreeMap<&'static str, f64>,
}

impl<'a> Pose<'a> {
    pub fn rest(skeleton: &'a Skeleton) -> Self {
        let rotations = vec![DQuat::IDENTITY; skeleton.bones.len()];
        Self { skeleton, root: skeleton.offset(0), rotations, weights: BTreeMap::new() }
    }

    pub fn bones_are_at_rest(&self) -> bool {
        let rest = Self::rest(self.skeleton);
        self.root == rest.root && self.rotations == rest.rotations
    }

    pub fn weight(&self, morph: &str) -> f64 {
        self.weights.get(morph).copied().unwrap_or(0.0)
    }

    /// Sets a bone's rotation in its parent's space.
    pub fn turn(&mut self, bone: &str, rotation: DQuat) {
        self.rotations[self.skeleton.index(bone)] = rotation;
    }

    /// Sets a bone's rotation in model space.
    pub fn orient(&mut self, bone: &str, rotation: DQuat) {
        let parent = self.skeleton.bones[self.skeleton.index(bone)].parent;
        let above = parent.map_or(DQuat::IDENTITY, |parent| self.model(parent).1);
        self.turn(bone, above.inverse() * rotation);
    }

    /// Where a bone is in model space.
    pub fn position(&self, bone: &str) -> DVec3 {
        self.model(self.skeleton.index(bone)).0
    }

    /// Turns `upper` and `joint` to put `end` on `target`, with the joint pointing towards `pole`.
    /// Bones between them keep their bend. Returns how far a limb that is too short falls short.
    pub fn reach(&mut self, [upper, joint, end]: [&str; 3], target: DVec3, pole: DVec3) -> f64 {
        let base = self.position(upper);
        let first = base.distance(self.position(joint));
        let second = self.position(joint).distance(self.position(end));
        let direction = (target - base).normalize();
        let span = base.distance(target).min(first + second);

        let along = (span * span + first * first - second * second) / (2.0 * span);
        let across = (first * first - along * along).max(0.0).sqrt();
        let outwards = pole.reject_from_normalized(direction).normalize();
        self.aim(upper, joint, base + direction * along + outwards * across);
        self.aim(joint, end, target);
        self.position(end).distance(target)
    }

    /// Swings `bone` the shortest way that puts its descendant `end` in line with `target`.
    fn aim(&mut self, bone: &str, end: &str, target: DVec3) {
        let (origin, rotation) = self.model(self.skeleton.index(bone));
        let [from, to] = [self.position(end), target].map(|point| (point - origin).normalize());
        self.orient(bone, DQuat::from_rotation_arc(from, to) * rotation);
    }

    fn model(&self, bone: usize) -> (DVec3, DQuat) {
        let Some(parent) = self.skeleton.bones[bone].parent else {
            return (self.root, self.rotations[bone]);
        };
        let (origin, rotation) = self.model(parent);
        (origin + rotation * self.skeleton.offset(bone), rotation * self.rotations[bone])
    }
}

/// Degrees about +X: the nose dips, and a hanging limb swings back.
pub fn pitch(degrees: f64) -> DQuat {
    about(DVec3::X, degrees)
}

/// Degrees about +Y: the nose turns left.
pub fn yaw(degrees: f64) -> DQuat {
    about(DVec3::Y, degrees)
}

/// Degrees about +Z: the left side rises.
pub fn roll(degrees: f64) -> DQuat {
    about(DVec3::Z, degrees)
}

fn about(axis: DVec3, degrees: f64) -> DQuat {
    let (sin, cos) = libm::sincos(degrees.to_radians() / 2.0);
    DQuat::from_vec4((axis * sin).extend(cos))
}
