//! Normals under a linear map.

use glam::{DMat3, DVec3};

/// A normal after a transform, of unit length. It stays on the outside under a mirror.
pub(crate) fn transform_normal(matrix: DMat3, normal: DVec3) -> [f32; 3] {
    on_normal(matrix, normal).normalize_or_zero().as_vec3().into()
}

/// A morph target's offset to that normal, scaled as the normal is.
pub(crate) fn transform_normal_offset(matrix: DMat3, normal: DVec3, offset: DVec3) -> [f32; 3] {
    let offset = on_normal(matrix, offset) / on_normal(matrix, normal).length();
    if offset.is_finite() { offset.as_vec3().into() } else { [0.0; 3] }
}

fn on_normal(matrix: DMat3, normal: DVec3) -> DVec3 {
    // The cofactors are the inverse transpose, but for a factor, and exist even if that does not.
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = matrix;
    DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * normal * matrix.determinant().signum()
}
