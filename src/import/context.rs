//! What an importer works with, besides its file's content.

use std::fmt::Display;

use super::Limits;
use super::budget::Budget;
use super::side_files::SideFiles;
use crate::error::Plain;
use crate::{Bone, Result};

/// A file could otherwise earn a warning with every few bytes.
const MOST_WARNINGS: usize = 32;

/// One load in progress.
pub(super) struct Context<'a> {
    /// The file's name without its folder, which names an armature whose format does not.
    pub name: String,
    pub budget: Budget,
    pub side_files: SideFiles<'a>,
    pub warnings: Vec<String>,
    /// The encoding that some text was taken to be in, if it was not Unicode.
    pub guessed_encoding: Option<&'static str>,
}

impl<'a> Context<'a> {
    pub fn new(path: &str, limits: &Limits, side_files: SideFiles<'a>) -> Self {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path).into();
        let budget = Budget::new(limits);
        Self { name, budget, side_files, warnings: Vec::new(), guessed_encoding: None }
    }

    pub fn read_side_file(&mut self, name: &str) -> Result<Vec<u8>> {
        let bytes = self.side_files.read(name, &self.budget.bytes)?;
        self.budget.admit_file(&bytes)?;
        Ok(bytes)
    }

    /// Makes a root of a bone whose parent's matrix is at some time flat while its own is not,
    /// which no product of matrices can give.
    pub fn detach(&mut self, bone: &mut Bone) {
        bone.parent = None;
        let name = &bone.name;
        self.warn(format_args!("bone \"{name}\" is keyed as a root, as its parent is scaled flat"));
    }

    /// Records a warning, unless it has been given already.
    pub fn warn(&mut self, message: impl Display) {
        if self.warnings.len() == MOST_WARNINGS {
            self.warnings.push("there are more warnings than these".into());
        } else if self.warnings.len() < MOST_WARNINGS {
            let message = Plain(&message.to_string()).to_string();
            if !self.warnings.contains(&message) {
                self.warnings.push(message);
            }
        }
    }
}
