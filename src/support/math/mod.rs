//! Transforms: small `f32` types for signatures, and the `f64` ones that state is computed in.
//!
//! Trigonometry goes through `libm`, never `std` or glam, whose results differ between platforms.

mod affine;
mod normals;
mod planar;
mod real;
mod sphere;
mod transform;
mod trs;
mod turns;

use glam::{DQuat, DVec3};

pub use affine::Affine;
pub(crate) use affine::{Invert, try_invert};
pub(crate) use normals::{transform_normal, transform_normal_offset};
pub use planar::Axis;
pub(crate) use planar::Planar;
pub(crate) use real::{Doubles, MAX_DOUBLES, Real};
pub(crate) use sphere::{DSphere, max_stretch};
pub use transform::Transform;
pub(crate) use trs::{HALF_TURN_DOT, Trs, angle_between, mix, mixing_sign, nlerp, slerp, unit};
pub(crate) use turns::{
    Basis, mean_rotation, orientation, roll, snapped, swing, twist, vector_angle,
};

/// It does not stop early, so it compiles to a few vector instructions and no branch.
#[inline(always)]
pub(crate) fn all_finite(numbers: &[f32]) -> bool {
    numbers.iter().fold(true, |finite, x| finite & x.is_finite())
}

/// A progress from 0 to 1, made to start and end at rest.
#[inline(always)]
pub(crate) fn eased<R: Real>(progress: R) -> R {
    progress * progress * (progress.constant(3.0) - progress.times(2.0))
}

#[inline(always)]
pub(crate) fn to_dvec3(point: [f32; 3]) -> DVec3 {
    point.map(f64::from).into()
}

/// The value that has this `fraction` of the others below it. A half gives the median.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, fraction: f64) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    let last = values.len().checked_sub(1)?;
    let index = libm::round(last as f64 * fraction) as usize;
    Some(*values.select_nth_unstable_by(index, f64::total_cmp).1)
}

pub(crate) fn rotation_about(unit_axis: DVec3, radians: f64) -> DQuat {
    let (sin, cos) = libm::sincos(radians / 2.0);
    DQuat::from_vec4((unit_axis * sin).extend(cos))
}

#[cfg(any(feature = "draw", feature = "export"))]
pub(crate) fn srgb_to_linear(srgb: f32) -> f32 {
    if srgb < 0.040_45 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) }
}
