#![doc = include_str!("../README.md")]

mod ahead;
mod asset;
mod crowd;
mod draw;
mod events;
mod failures;
mod figure;
mod instance_map;
mod members;
mod parts;
mod picking;
mod placing;
mod plugin;
mod pose;
mod saved;
mod settings;
mod snapshot;
mod task_pool;

pub use asset::CharacterAsset;
/// The `cavalcade` crate, at the version that this plugin uses.
pub use cavalcade;
pub use crowd::FigureCrowd;
pub use draw::{FigureExtension, FigureExtensionPlugin};
pub use events::FigureEvent;
pub use figure::{Figure, FigureInstance};
pub use parts::{FigurePart, Tint};
pub use plugin::{CavalcadePlugin, CavalcadeSystems};
pub use pose::{FarFigures, FigurePalettes};
pub use saved::SavedCrowd;
pub use settings::{
    FigureLayer, FollowsRootMotion, Grip, Grips, Ground, Layers, LooksAt, MachineInputs, Machines,
    Morphs, MountedOn, PlantsFeet, Plays, Riders, WalksTo,
};
pub use snapshot::FigureSnapshot;

/// The name of a clip, a bone or the like, which is mostly a literal.
type Label = std::borrow::Cow<'static, str>;
