//! Poses whole crowds of skeletal characters every frame.

mod armature;
mod error;
#[cfg(feature = "import")]
mod import;
mod math;
mod names;
pub mod reference;

pub use armature::{Armature, Bone, Clip, Curve, Interpolation, Nested, Skin};
pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "import")]
pub use import::*;
pub use math::{Affine, Axis, Transform};
