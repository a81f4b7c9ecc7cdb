#![doc = include_str!("../README.md")]

mod asset;
mod bounds;
mod crowd;
mod draw;
mod events;
mod failures;
mod figure;
mod mounts;
mod placing;
mod plays;
mod plugin;
mod pose;

pub use asset::CharacterAsset;
pub use bounds::FarFigures;
/// The `cavalcade` crate, at the version that this plugin uses.
pub use cavalcade;
pub use crowd::FigureCrowd;
pub use events::FigureEvent;
pub use figure::{Figure, FigureInstance, FigurePart};
pub use mounts::{MountedOn, Riders};
pub use placing::FollowsRootMotion;
pub use plays::Plays;
pub use plugin::{CavalcadePlugin, CavalcadeSystems};
pub use pose::FigurePalettes;
