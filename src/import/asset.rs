use super::Format;
use crate::{Armature, Result, names};

/// Everything that a [`Loader`](crate::Loader) found in one file.
#[derive(Clone, Debug)]
pub struct Asset {
    pub(super) name: String,
    pub(super) format: Format,
    pub(super) armatures: Vec<Armature>,
    pub(super) warnings: Vec<String>,
}

impl Asset {
    /// The format that the file turned out to be in.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The armatures, in file order. There is at least one, and only Cocos files hold more.
    pub fn armatures(&self) -> &[Armature] {
        &self.armatures
    }

    /// What was passed over or assumed, in plain text that is safe to print.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Takes the armature called `name`, or the first one for `None`.
    ///
    /// # Errors
    /// If none has that name. The message lists the near matches.
    pub fn into_armature(mut self, name: Option<&str>) -> Result<Armature> {
        let names = self.armatures.iter().map(Armature::name);
        let index = name.map_or(Ok(0), |name| names::find(&self.name, "armature", name, names))?;
        Ok(self.armatures.swap_remove(index))
    }
}
