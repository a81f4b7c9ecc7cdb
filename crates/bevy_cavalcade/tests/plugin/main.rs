//! The plugin, as an app sees it. There is one test program, since each takes long to link.

mod assets;
mod drawing;
mod lifetimes;
mod mounts;
mod moving;
#[path = "../../examples/cavalry/offscreen.rs"]
mod offscreen;
mod playing;
#[path = "../../benches/foxes/scenes.rs"]
mod scenes;
mod support;
mod views;
