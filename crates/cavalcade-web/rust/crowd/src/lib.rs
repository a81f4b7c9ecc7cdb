//! The module that runs crowds of baked characters.

mod character;
mod crowd;
mod parts;
