//! Poses crowds of skeletal characters every frame, using SIMD and threads.
//!
//! ```
//! use cavalcade::{Affine, Crowd, Evaluator, Mount, Play, View};
//!
//! let horse = cavalcade::load("data/horse.glb")?.bake()?;
//! let knight = cavalcade::load("data/rider.glb")?.bake()?;
//!
//! let mut crowd = Crowd::new();
//! let steed = crowd.spawn(&horse, Affine::from_translation([5.0, 0.0, 0.0]))?;
//! let rider = crowd.spawn(&knight, Affine::IDENTITY)?;
//! crowd.play(steed, Play::new(horse.clip("Gallop")?).looping())?;
//! crowd.play(rider, Play::new(knight.clip("Sit")?).looping())?;
//! crowd.mount(rider, steed, Mount::on(horse.bone("Saddle")?))?;
//!
//! let mut evaluator = Evaluator::new();
//! crowd.advance(1.0 / 60.0)?; // Cheap: clocks, fades and root motion.
//! let frame = evaluator.plan(&crowd, View::all())?; // Who is posed, and where their matrices go.
//! let mut palettes = vec![[[0.0; 4]; 3]; frame.output_len()];
//! frame.write_palettes(&mut palettes)?; // Costly: SIMD, on all cores.
//! # Ok::<(), cavalcade::Error>(())
//! ```
//!
//! # The four main types
//!
//! | Type | What it is | Where it comes from |
//! |---|---|---|
//! | [`Armature`] | An editable skeleton, with its clips and skins | A file, or [`Armature::new`] |
//! | [`Character`] | A baked armature, which is immutable and shared | [`Armature::bake`], or [bytes](Character::from_bytes) |
//! | [`Crowd`] | The state of many instances: placements, clocks and attachments | [`Crowd::new`], then [`spawn`](Crowd::spawn); or [bytes](Crowd::from_bytes) |
//! | [`Evaluator`] | The scratch memory for posing a `&Crowd` | [`Evaluator::new`] |
//!
//! State is kept apart from evaluation. A server can advance a crowd and never pose it, a rollback
//! clones only the crowd, and a renderer can pose any subset at any time between two ticks.
//!
//! # Conventions
//!
//! Matrices act on column vectors, quaternions are x, y, z, w, angles are radians and times are
//! seconds. Axes and units are the asset's own. Geometry is `f32`; times, speeds and weights are
//! `f64`. A call that returns an [`Error`] has changed nothing.
//!
//! # Features
//!
//! All features are on by default. With none, the crate still loads baked characters and crowds.
//!
//! | Feature | What it adds |
//! |---|---|
//! | `rayon` | Large crowds are advanced and posed on the current rayon pool, unless you give a [`ThreadPool`]. |
//! | `gltf`, `fbx`, `bvh`, `ogre`, `cocos` | `load`, `Loader` and that format. `fbx` needs a C compiler. |
//! | `draw` | The `draw` module, for pictures and GIFs with no GPU, and `OutputFile`, which writes them. |
//! | `export` | `Character::to_glb` and `Recording`, which write glTF. |
//! | `cli` | The `cavalcade` command. Turn this off when you use the crate as a library. |

mod asset;
mod character;
mod crowd;
#[cfg(feature = "draw")]
pub mod draw;
mod evaluate;
mod playback;
mod pose;
pub mod reference;
mod replay;
mod support;

pub use asset::analysis::ClipTravel;
pub use asset::armature::{Armature, Clip, Curve, Interpolation, Nested, Skin};
pub use asset::bake::BakeOptions;
pub use asset::edit::{BodyShape, LoopReport, Retarget, RetargetReport, RootMotion};
#[cfg(feature = "export")]
pub use asset::export::Recording;
#[cfg(feature = "import")]
pub use asset::import::{Asset, BvhPositions, Format, Limits, Loader, load};
pub use character::{
    AlphaMode, Bone, BoneId, Capsule, Character, ClipId, FloatChannel, FloatId, MarkerId, Mesh,
    MorphTarget, Texture, Wrap,
};
pub use crowd::{BoneState, Crowd, Event, Instance, LayerId, Mount, Playing, Probe, Reach, Sphere};
pub use evaluate::{
    Batch, CompactMatrix, Evaluator, Frame, Frustum, Hit, InstanceData, Job, PackedSlots,
    PaletteMatrix, Poses, Ray, RayCaster, View,
};
pub use playback::{
    EventKind, Gait, Layer, LoopMode, Mask, Override, Play, State, StateMachine, Transition,
};
pub use pose::ik::{Gaze, Legs, Limb};
pub use replay::{Person, Replay, TrajectoryRow};
pub use support::cancel::CancelToken;
pub use support::error::{Error, ErrorKind, Remedy, Result, Warning, WarningKind};
pub use support::math::{Affine, Axis, Transform};
#[cfg(feature = "draw")]
pub use support::output::OutputFile;
pub use support::parallel::{ThreadPool, set_thread_pool};

/// Makes tests of the manual's examples.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {
            $(#[doc = include_str!(concat!("../", $path))] struct $name;)*
        };
    }

    pages! {
        Readme: "README.md",
        Cameras: "docs/cameras.md",
        Clips: "docs/clips.md",
        Conventions: "docs/conventions.md",
        Goals: "docs/goals.md",
        Machines: "docs/machines.md",
        Meshes: "docs/meshes.md",
        Morphs: "docs/morphs.md",
        Mounts: "docs/mounts.md",
        Playback: "docs/playback.md",
        Rays: "docs/rays.md",
        Replay: "docs/replay.md",
        Saving: "docs/saving.md",
        Shapes: "docs/body-shapes.md",
        Sharing: "docs/sharing.md",
        Tutorial: "docs/tutorial.md",
        Walking: "docs/walking.md",
    }
}
