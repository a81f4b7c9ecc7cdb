//! Poses whole crowds of skeletal characters every frame.

mod armature;
mod bake;
mod crowd;
mod error;
mod evaluate;
#[cfg(feature = "import")]
mod import;
mod kernel;
mod math;
mod names;
mod playback;
pub mod reference;
mod reuse;
mod rig;

pub use armature::{Armature, Bone, Clip, Curve, Interpolation, Nested, RootMotion, Skin};
pub use bake::{BakeOptions, BoneId, Character, ClipId, MarkerId};
pub use crowd::{Crowd, Event, Instance, LayerId, Mount, Playing, Sphere};
pub use error::{Error, ErrorKind, Result};
pub use evaluate::{Evaluator, Frame, Job, PaletteMatrix, Poses, View};
#[cfg(feature = "import")]
pub use import::*;
pub use math::{Affine, Axis, Transform};
pub use playback::{EventKind, Gait, Layer, Mask, Override, Play};
