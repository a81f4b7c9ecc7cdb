//! Matrices as poses. One that shears takes two, since any matrix is a rotation, a scale and a
//! rotation.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use crate::Transform;
use crate::support::math::{Trs, rotation_about, unit};

/// Fractions of a matrix that its decomposition may lose: to rounding, and without anyone seeing.
pub(super) const ROUNDING: f64 = 1e-4;
pub(super) const INVISIBLE: f64 = 1e-2;

/// Each sweep squares the error, so this many reach the precision of `f64`.
const JACOBI_SWEEPS: usize = 8;

/// A pose with this matrix. If it shears by more than the fraction `negligible`, the matrix is the
/// first pose times the second.
pub(super) fn poses(matrix: &DAffine3, negligible: f64) -> (Transform, Option<Transform>) {
    let pose = decompose(matrix);
    let tolerance = negligible * pose.scale.abs().max_element();
    if !matrix.is_finite() || pose.matrix().abs_diff_eq(*matrix, tolerance) {
        return (pose.narrow(), None);
    }
    let turn = orthogonalising_turn(matrix.matrix3);
    let outer =
        decompose(&DAffine3 { matrix3: matrix.matrix3 * DMat3::from_quat(turn), ..*matrix });
    (outer.narrow(), Some(Trs { rotation: turn.conjugate(), ..Trs::IDENTITY }.narrow()))
}

/// The rotation V for which the columns of `matrix` · V are at right angles: one-sided Jacobi.
fn orthogonalising_turn(matrix: DMat3) -> DQuat {
    (0..3 * JACOBI_SWEEPS).fold(DQuat::IDENTITY, |turn, axis| {
        let turned = matrix * DMat3::from_quat(turn);
        let [a, b] = [1, 2].map(|next| turned.col((axis + next) % 3));
        let (dot, difference) = (a.dot(b), a.length_squared() - b.length_squared());
        let angle = if dot == 0.0 { 0.0 } else { libm::atan(2.0 * dot / difference) / 2.0 };
        unit(turn * rotation_about(DVec3::AXES[axis % 3], angle))
    })
}

/// The pose with this matrix, which may mirror, and have axes of no length.
fn decompose(matrix: &DAffine3) -> Trs {
    let columns = [0, 1, 2].map(|i| matrix.matrix3.col(i));
    let mut axes = columns.map(DVec3::normalize_or_zero);
    if matrix.matrix3.determinant() < 0.0 {
        // Any axis can take the mirror. The one that points most backwards leaves the least turn.
        axes[DVec3::new(axes[0].x, axes[1].y, axes[2].z).min_position()] *= -1.0;
    }
    // The longer axes decide the rotation, and a missing one is made up.
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| columns[b].length_squared().total_cmp(&columns[a].length_squared()));
    let [first, second, third] = order;
    axes[first] = axes[first].normalize_or(DVec3::AXES[first]);
    let normal = axes[first].cross(axes[second]).normalize_or(axes[first].any_orthonormal_vector());
    axes[second] = normal.cross(axes[first]);
    axes[third] = axes[(third + 1) % 3].cross(axes[(third + 2) % 3]);
    Trs {
        translation: matrix.translation,
        rotation: DQuat::from_mat3(&DMat3::from_cols(axes[0], axes[1], axes[2])),
        scale: DVec3::from([0, 1, 2].map(|i| axes[i].dot(columns[i]))),
    }
}
