//! What an importer works with, besides its file's content.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Limits;
use super::budget::{BYTE, Budget, REPARSED_BYTE};
use super::folder::file_name;
use super::side_files::SideFiles;
use crate::support::error::warning;
use crate::{Axis, Bone, Result, Warning};

/// A file could otherwise earn a warning with every few bytes.
const MAX_WARNINGS: usize = 32;

/// What a file, or its format, says of its axes and units.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Space {
    pub up: Option<Axis>,
    pub metres_per_unit: Option<f64>,
}

/// One load in progress.
pub(super) struct Context<'a> {
    /// The file's name without its folder, which names an armature whose format does not.
    pub name: String,
    pub budget: Budget,
    pub side_files: SideFiles<'a>,
    pub space: Space,
    pub warnings: Vec<Warning>,
    /// The encoding that some text was taken to be in, if it was not Unicode.
    pub guessed_encoding: Option<&'static str>,
    /// By path, since exporters name an atlas again for each material.
    images: BTreeMap<String, Arc<[u8]>>,
}

impl<'a> Context<'a> {
    pub fn new(path: &str, limits: &Limits, side_files: SideFiles<'a>) -> Self {
        let name = file_name(path).into();
        let budget = Budget::new(limits);
        Self {
            name,
            budget,
            side_files,
            space: Space::default(),
            warnings: Vec::new(),
            guessed_encoding: None,
            images: BTreeMap::new(),
        }
    }

    pub fn read_side_file(&mut self, name: &str) -> Result<Vec<u8>> {
        let bytes = self.side_files.read(name, &self.budget.bytes)?;
        self.budget.admit_file(&bytes, REPARSED_BYTE)?;
        Ok(bytes)
    }

    pub fn read_image(&mut self, name: &str) -> Result<Arc<[u8]>> {
        if !self.images.contains_key(name) {
            let (bytes, guess) = self.side_files.read_image(name, &self.budget.bytes)?;
            if let Some(guess) = guess {
                self.warn(warning!(
                    Ambiguous,
                    "\"{guess}\" is taken for the image \"{name}\", which is not there"
                ));
            }
            self.budget.admit_file(&bytes, BYTE)?;
            self.images.insert(name.into(), bytes.into());
        }
        Ok(self.images[name].clone())
    }

    /// Makes a root of a bone whose parent's matrix is at some time flat while its own is not,
    /// which no product of matrices can give.
    pub fn detach(&mut self, bone: &mut Bone) {
        bone.parent = None;
        let name = &bone.name;
        self.warn(warning!(
            Unsupported,
            "bone \"{name}\" is keyed as a root, as its parent is scaled flat"
        ));
    }

    /// Records a warning, unless it has been given already.
    pub fn warn(&mut self, warning: Warning) {
        if self.warnings.len() > MAX_WARNINGS || self.warnings.contains(&warning) {
            return;
        }
        let message = match self.warnings.len() {
            MAX_WARNINGS => "there are more warnings than these".into(),
            _ => warning.message,
        };
        self.warnings.push(Warning { message, ..warning });
    }
}
