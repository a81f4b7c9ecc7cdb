//! Body shapes.

use std::ffi::c_char;
use std::ptr;

use cavalcade::BodyShape;

use crate::armature::{CavalcadeArmature, editable};
use crate::pointers::{array, object, text};
use crate::result::{CavalcadeResult, guard};

/// Factors for the length and the girth of one bone.
#[repr(C)]
pub struct CavalcadeBoneShape {
    bone: *const c_char,
    length: f64,
    girth: f64,
}

/// Factors for a body's proportions, of which 1 changes nothing. Initialise it with
/// cavalcade_body_shape, cavalcade_body_shape_child or cavalcade_body_shape_random.
#[repr(C)]
pub struct CavalcadeBodyShape {
    /// Scales the whole body evenly.
    height: f64,
    /// Scales the length of the legs. Feet and all other bones keep their size.
    legs: f64,
    arms: f64,
    head: f64,
    /// Scales the thickness of the trunk and limbs.
    girth: f64,
    /// Further factors for named bones, which work on any armature.
    bones: *const CavalcadeBoneShape,
    bone_count: usize,
}

impl From<BodyShape> for CavalcadeBodyShape {
    fn from(shape: BodyShape) -> Self {
        let [height, legs, arms, head, girth] = shape.factors();
        Self { height, legs, arms, head, girth, bones: ptr::null(), bone_count: 0 }
    }
}

/// Returns the shape that changes nothing.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_body_shape() -> CavalcadeBodyShape {
    BodyShape::new().into()
}

/// Returns the shape that makes a child of about eight years from an adult.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_body_shape_child() -> CavalcadeBodyShape {
    BodyShape::child().into()
}

/// Returns the shape of a plausible adult. A seed gives the same one on every platform.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_body_shape_random(seed: u64) -> CavalcadeBodyShape {
    BodyShape::random(seed).into()
}

/// Gives a body other proportions, and fits its meshes and clips to them. Feet stay on the floor, and
/// gaits keep true speeds. For several people, reshape copies from cavalcade_armature_clone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_reshape(
    armature: *mut CavalcadeArmature,
    shape: *const CavalcadeBodyShape,
) -> CavalcadeResult {
    guard(|| {
        let &CavalcadeBodyShape { height, legs, arms, head, girth, bones, bone_count } =
            object(shape, "shape")?;
        let mut shape =
            BodyShape::new().height(height).legs(legs).arms(arms).head(head).girth(girth);
        for own in array(bones, bone_count, "bones")? {
            shape = shape.bone(text(own.bone, "bone")?, own.length, own.girth);
        }
        Ok(editable(armature)?.reshape(&shape)?)
    })
}
