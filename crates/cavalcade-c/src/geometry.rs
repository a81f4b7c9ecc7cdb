//! Points, transforms and axes.

use bytemuck::{Pod, Zeroable};
use cavalcade::{Affine, Axis};

use crate::result::{Failure, Result};

/// The x axis.
pub const CAVALCADE_AXIS_X: u32 = 0;
/// The y axis, which is up in glTF.
pub const CAVALCADE_AXIS_Y: u32 = 1;
/// The z axis.
pub const CAVALCADE_AXIS_Z: u32 = 2;

/// A point or a direction.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct CavalcadeVec3 {
    x: f32,
    y: f32,
    z: f32,
}

/// An affine transform, stored as the four columns of a 3x4 matrix. It may scale, mirror and shear.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct CavalcadeAffine {
    x_axis: CavalcadeVec3,
    y_axis: CavalcadeVec3,
    z_axis: CavalcadeVec3,
    translation: CavalcadeVec3,
}

/// Returns a transform that only translates.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_affine_from_translation(x: f32, y: f32, z: f32) -> CavalcadeAffine {
    Affine::from_translation([x, y, z]).into()
}

impl From<CavalcadeVec3> for [f32; 3] {
    fn from(vector: CavalcadeVec3) -> Self {
        bytemuck::cast(vector)
    }
}

impl From<[f32; 3]> for CavalcadeVec3 {
    fn from(vector: [f32; 3]) -> Self {
        bytemuck::cast(vector)
    }
}

impl From<CavalcadeAffine> for Affine {
    fn from(affine: CavalcadeAffine) -> Self {
        bytemuck::cast(affine)
    }
}

impl From<Affine> for CavalcadeAffine {
    fn from(affine: Affine) -> Self {
        bytemuck::cast(affine)
    }
}

pub fn axis(number: u32) -> Result<Axis> {
    match number {
        CAVALCADE_AXIS_X => Ok(Axis::X),
        CAVALCADE_AXIS_Y => Ok(Axis::Y),
        CAVALCADE_AXIS_Z => Ok(Axis::Z),
        _ => Err(Failure::invalid(format!("{number} is no CAVALCADE_AXIS"))),
    }
}
