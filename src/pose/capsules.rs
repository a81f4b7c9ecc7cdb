//! Posing hit shapes, with the same bits on every platform and in every lane.

use glam::DQuat;
use smallvec::SmallVec;

use super::kernel::{each, pass};
use super::model::Local;
use super::query::WorldPose;
use super::solve::{Matrix, Pose, Quat, Vector};
use crate::support::math::Doubles;

/// A placement whose axes differ by less than this fraction in squared length scales evenly.
const MAX_UNEVENNESS: f32 = 1e-6;

/// A bone along the world's axes, from the placement's origin.
#[derive(Clone, Copy)]
struct Placed<R> {
    matrix: Matrix<R>,
    /// Above zero wherever it or a bone above it scales unevenly.
    unevenness: R,
    /// Its scale, wherever that is even.
    scale: R,
}

impl<R: Doubles> WorldPose<'_, R> {
    /// Gives `put` each capsule's number, ends and radius. The ends are along the world's axes, from
    /// the placement's origin. The pose must be of [`Wanted::HitShapes`](super::model::Wanted).
    #[inline(always)]
    pub fn for_each_capsule(&self, mut put: impl FnMut(usize, [Vector<R>; 2], R)) {
        let (zero, shapes) = (self.model.zero, self.model.character.hit_shapes());
        pass!(zero, {
            let (mut chain, mut numbers) = (SmallVec::<[Placed<R>; 24]>::new(), 0..);
            chain.push(Placed::root(self.placement()));
            for (step, local) in shapes.steps.iter().zip(&*self.model.locals) {
                chain.truncate(step.depth + 1);
                let placed = self.child(&chain[step.depth], step.bone, local);
                chain.push(placed);
                if step.capsules == 0 {
                    continue;
                }
                let scale = placed.largest_scale(step.true_axes);
                for number in numbers.by_ref().take(step.capsules) {
                    let ends = each!(end in 0..2 => {
                        let end = shapes.aligned_ends[number][end].extend(0.0);
                        placed.matrix.point(Quat::splat(zero, end).axis)
                    });
                    put(number, ends, scale.times(shapes.capsules[number].1.radius()));
                }
            }
        });
    }

    #[inline(always)]
    fn child(&self, parent: &Placed<R>, bone: u32, local: &Local<R>) -> Placed<R> {
        let Local([translation, rotation, Quat { axis: scale, .. }]) = *local;
        let mut matrix = Matrix::from_parts(translation.axis, rotation, scale);
        let unevenness = (scale.x - scale.y).abs() + (scale.x - scale.z).abs();
        if unevenness.any_gt(self.model.zero) {
            // An uneven scale is along the bone's true axes, and not its aligned ones.
            let unaligned = self.model.chain(self.parent(bone), bone, DQuat::IDENTITY);
            matrix = unaligned.where_else(unevenness, matrix);
        }
        Placed {
            matrix: parent.matrix * matrix,
            unevenness: parent.unevenness + unevenness,
            scale: parent.scale * scale.x.abs(),
        }
    }
}

impl<R: Doubles> Placed<R> {
    #[inline(always)]
    fn root(matrix: Matrix<R>) -> Self {
        let [x, y, z] = matrix.axes;
        let square = x.dot(x);
        let shear = x.dot(y).abs() + y.dot(z).abs() + z.dot(x).abs();
        let excess = (y.dot(y) - square).abs() + (z.dot(z) - square).abs() + shear;
        let unevenness = (excess - square.times(MAX_UNEVENNESS)).max(square.constant(0.0));
        Self { matrix, unevenness, scale: square.sqrt() }
    }

    /// The most that it stretches any of these axes.
    #[inline(always)]
    fn largest_scale(&self, axes: [[f32; 3]; 3]) -> R {
        if !self.unevenness.any_gt(self.scale.constant(0.0)) {
            return self.scale;
        }
        let [x, y, z] = each!(axis in 0..3 => {
            let axis = self.matrix.vector(Vector::constant(self.scale, axes[axis]));
            axis.dot(axis)
        });
        x.max(y).max(z).sqrt().where_else(self.unevenness, self.scale)
    }
}
