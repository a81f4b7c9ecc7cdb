//! A software renderer, for viewing a crowd without a GPU: in a test, a notebook or a README.
//!
//! The renderer draws base colours and textures, lit by a sun, with shadows and
//! [alpha](crate::AlphaMode). It gives the same picture on any number of threads.
//!
//! ```
//! # #[cfg(feature = "gltf")] {
//! use cavalcade::draw::{Camera, Film, Ground, Stage};
//! use cavalcade::{Affine, Crowd, Evaluator, Loader, View};
//!
//! let asset = Loader::new().with_meshes(true).load("data/horse.glb")?;
//! let mut crowd = Crowd::new();
//! crowd.spawn(&asset.into_armature(None)?.bake()?, Affine::IDENTITY)?;
//!
//! let mut stage = Stage::new();
//! stage.set(&[Evaluator::new().plan(&crowd, View::all())?])?;
//! let camera = Camera::new([6.0, 1.5, 0.0], [-1.0, 0.0, 0.0], 0.6, [160, 120])?;
//! let picture = stage.paint(&camera, Some(&Ground::new(0.0, 1.0, 50.0)?))?;
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("horse.png");
//! let mut film = Film::create(path)?;
//! film.add(&picture, 0.0)?;
//! film.finish()?;
//! # }
//! # Ok::<(), cavalcade::Error>(())
//! ```

mod bounds;
mod camera;
mod figure;
mod film;
mod framing;
mod gif;
mod ground;
mod labels;
mod model;
mod paint;
mod picture;
mod profile;
mod raster;
mod shadow;
mod stage;
mod sticks;
mod survey;
mod texels;

pub use camera::Camera;
pub use film::Film;
pub use ground::Ground;
pub use labels::Labels;
pub use picture::Picture;
pub use profile::Profile;
pub use stage::Stage;
pub use survey::Survey;
