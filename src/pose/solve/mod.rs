//! Inverse kinematics, written once for any kind of number.
//!
//! The kernel runs it on a block's lanes, and bone queries on `f64`s. So nothing here
//! branches on a number, and everything is `#[inline(always)]`.
//!
//! Points are measured from the placement's origin, along the world's axes. Each solver works in the
//! space of its first bone's parent, which makes it exact under any ancestors that have an inverse.

mod algebra;
mod look_at;
mod two_bone;

pub(crate) use algebra::{Matrix, Quat, Vector};
pub(crate) use look_at::{LookAtChain, LookAtGoal, MAX_LOOK_AT_BONES, look_at};
pub(crate) use two_bone::{FootGoal, FootIkGoal, LimbBones, ReachGoal, TipGoal, plant_feet, reach};

use crate::support::math::Real;

/// A local pose that can be corrected. The solvers call these from many places, so the kernel makes
/// the long ones functions of their own.
pub(crate) trait Pose {
    type Number: Real;

    fn parent(&self, bone: u32) -> Option<u32>;

    /// The placement, without its translation.
    fn placement(&self) -> Matrix<Self::Number>;

    fn local(&self, bone: u32) -> Matrix<Self::Number>;

    /// The origin of [`local`](Self::local).
    fn joint(&self, bone: u32) -> Vector<Self::Number>;

    /// The product that [`multiply_down`] gives, to within rounding.
    fn chain(&self, top: Option<u32>, bone: u32) -> Matrix<Self::Number>;

    /// Turns a bone within its parent by a quaternion of any length, wherever `applies` is above zero.
    fn turn(&mut self, bone: u32, turn: Quat<Self::Number>, applies: Self::Number);

    /// Moves a bone within its parent, wherever `applies` is above zero.
    fn shift(&mut self, bone: u32, shift: Vector<Self::Number>, applies: Self::Number);
}

/// The matrix of a bone, in the space of the placement's axes.
#[inline(always)]
pub(crate) fn placed<P: Pose>(pose: &P, bone: Option<u32>) -> Matrix<P::Number> {
    descend(pose, pose.placement(), None, bone)
}

/// The matrix of `bone`, given that of `top`, which is it or an ancestor. `None` is above a root.
#[inline(always)]
fn descend<P: Pose>(
    pose: &P,
    matrix_of_top: Matrix<P::Number>,
    top: Option<u32>,
    bone: Option<u32>,
) -> Matrix<P::Number> {
    match bone.filter(|_| bone != top) {
        Some(bone) => matrix_of_top * pose.chain(top, bone),
        None => matrix_of_top,
    }
}

/// The matrix of `bone` in the space of `top`, which is an ancestor or `None`.
#[inline(always)]
pub(crate) fn multiply_down<P: Pose>(pose: &P, top: Option<u32>, bone: u32) -> Matrix<P::Number> {
    let mut product = pose.local(bone);
    let mut child = bone;
    while let Some(parent) = pose.parent(child).filter(|&parent| Some(parent) != top) {
        product = pose.local(parent) * product;
        child = parent;
    }
    product
}

/// Turns a bone. A singular parent gives no rotation at all, and is left alone.
#[inline(always)]
fn turn<P: Pose>(pose: &mut P, bone: u32, turn: Quat<P::Number>, weight: P::Number) {
    let size = turn.dot(turn);
    // This is NaN unless the size is finite.
    pose.turn(bone, turn, size.mul_add(size.constant(0.0), weight * size));
}
