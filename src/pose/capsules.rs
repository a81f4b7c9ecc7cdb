//! Posing hit shapes, with the same bits on every platform and in every lane.

use glam::DQuat;
use smallvec::SmallVec;

use super::kernel::{each, pass};
use super::model::Local;
use super::query::WorldPose;
use super::solve::{Matrix, Pose, Quat, Vector};
use crate::character::{HitShapes, ShapeStep};
use crate::support::math::Doubles;

impl<R: Doubles> WorldPose<'_, R> {
    /// Gives `put` each capsule's number, ends and radius. The ends are along the world's axes, from
    /// the placement's origin. The pose must have the `tips` of the shapes.
    #[inline(always)]
    pub fn for_each_capsule(
        &self,
        shapes: &HitShapes,
        mut put: impl FnMut(usize, [Vector<R>; 2], R),
    ) {
        let zero = self.model.zero;
        pass!(zero, {
            let (mut chain, mut numbers) = (SmallVec::<[Matrix<R>; 24]>::new(), 0..);
            chain.push(self.placement());
            for &ShapeStep { bone, depth, capsules, true_axes } in &shapes.steps {
                chain.truncate(depth + 1);
                let matrix = chain[depth] * self.aligned_local(bone);
                chain.push(matrix);
                if capsules == 0 {
                    continue;
                }
                let [x, y, z] = each!(axis in 0..3 => {
                    let axis = matrix.vector(Vector::constant(zero, true_axes[axis]));
                    axis.dot(axis)
                });
                let scale = x.max(y).max(z).sqrt();
                for number in numbers.by_ref().take(capsules) {
                    let ends = each!(end in 0..2 => {
                        matrix.point(Quat::splat(zero, shapes.aligned_ends[number][end].extend(0.0)).axis)
                    });
                    put(number, ends, scale.times(shapes.capsules[number].1.radius()));
                }
            }
        });
    }

    /// The same as [`local`](Pose::local) but for rounding, and quicker wherever the scale is even.
    #[inline(always)]
    fn aligned_local(&self, bone: u32) -> Matrix<R> {
        let Local([translation, rotation, Quat { axis: scale, .. }]) =
            self.model.locals[self.model.position_of(bone)];
        let even = Matrix::from_parts(translation.axis, rotation, scale);
        let unevenness = (scale.x - scale.y).abs() + (scale.x - scale.z).abs();
        if !unevenness.any_gt(self.model.zero) {
            return even;
        }
        self.model.chain(self.parent(bone), bone, DQuat::IDENTITY).where_else(unevenness, even)
    }
}
