//! `ufbx`'s numbers as ours.

use glam::{DAffine3, DVec3};
use ufbx::CoordinateAxis;

use crate::asset::import::context::Space;
use crate::{Affine, Axis, Transform};

pub(super) fn wide(vector: ufbx::Vec3) -> DVec3 {
    DVec3::new(vector.x, vector.y, vector.z)
}

pub(super) fn vector(vector: ufbx::Vec3) -> [f32; 3] {
    wide(vector).as_vec3().into()
}

pub(super) fn rotation(ufbx::Quat { x, y, z, w }: ufbx::Quat) -> [f32; 4] {
    [x, y, z, w].map(|it| it as f32)
}

pub(super) fn color(ufbx::Vec4 { x, y, z, w }: ufbx::Vec4) -> [f32; 4] {
    [x, y, z, w].map(|it| it as f32)
}

pub(super) fn transform(transform: &ufbx::Transform) -> Transform {
    Transform::from_translation(vector(transform.translation))
        .with_rotation(rotation(transform.rotation))
        .with_scale(vector(transform.scale))
}

pub(super) fn matrix(m: &ufbx::Matrix) -> DAffine3 {
    DAffine3::from_cols_array_2d(&[
        [m.m00, m.m10, m.m20],
        [m.m01, m.m11, m.m21],
        [m.m02, m.m12, m.m22],
        [m.m03, m.m13, m.m23],
    ])
}

pub(super) fn affine(m: &ufbx::Matrix) -> Affine {
    Affine::narrow(&matrix(m))
}

pub(super) fn space(settings: &ufbx::SceneSettings) -> Space {
    let up = match settings.axes.up {
        CoordinateAxis::PositiveX => Some(Axis::X),
        CoordinateAxis::PositiveY => Some(Axis::Y),
        CoordinateAxis::PositiveZ => Some(Axis::Z),
        _ => None,
    };
    // An inch would otherwise be 0.025400000000000002.
    let unit = (settings.unit_meters * 1e12).round() / 1e12;
    Space { up, metres_per_unit: (unit > 0.0 && unit.is_finite()).then_some(unit) }
}
