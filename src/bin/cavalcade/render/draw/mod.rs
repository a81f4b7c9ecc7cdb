//! A software renderer for posed figures, in a world with +Y up.
//!
//! It knows nothing of scenes or the command line, so that the examples can share it.

mod bounds;
mod camera;
mod figure;
mod film;
mod gltf;
mod model;
pub mod paint;
mod raster;
mod shadow;
mod sticks;
mod texture;

pub use bounds::Bounds;
pub use camera::{Camera, Framing};
pub use figure::Figure;
pub use film::{Film, Picture};
pub use gltf::read_model;
pub use model::Model;
pub use paint::{Ground, paint};
