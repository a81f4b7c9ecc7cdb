//! The compiled part of Cavalcade's Python package. It converts arguments and calls the library.
//!
//! Doc comments on classes and methods are Python's docstrings. Their types are in `_native.pyi`.

mod armature;
mod arrays;
mod character;
mod crowd;
mod draw;
mod error;
mod export;
mod instances;
mod loading;
mod memory;
mod mesh;
mod names;
mod output;
mod parts;
mod replay;
mod reports;
mod threads;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        armature::{Armature, child_factors, random_factors},
        character::Character,
        crowd::Crowd,
        draw::{Film, Studio},
        export::{OutputFile, Recording},
        loading::{load, sample},
        mesh::Mesh,
        parts::{Gait, Gaze, Legs, Limb, Mask, StateMachine},
        replay::Replay,
        reports::{LoopReport, RetargetReport},
    };
}
