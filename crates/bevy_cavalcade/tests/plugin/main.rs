//! The plugin, as an app sees it. There is one test program, since each takes long to link.

mod assets;
mod devices;
mod drawing;
mod extensions;
mod fixed;
mod lifetimes;
mod mounts;
mod moving;
#[path = "../../examples/cavalry/offscreen.rs"]
mod offscreen;
mod picking;
mod playing;
mod rollback;
#[path = "../../benches/foxes/scenes.rs"]
mod scenes;
mod settings;
mod studio;
mod support;
mod views;
