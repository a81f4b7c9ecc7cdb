use super::Format;
use super::context::Space;
use crate::support::names;
use crate::{Armature, Axis, Result, Warning};

/// Everything that a [`Loader`](crate::Loader) found in one file.
#[derive(Clone, Debug)]
pub struct Asset {
    pub(super) name: String,
    pub(super) format: Format,
    pub(super) armatures: Vec<Armature>,
    pub(super) space: Space,
}

impl Asset {
    /// The file's format, as detected from its content.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The armatures, in file order. There is at least one, and only Cocos files hold more.
    pub fn armatures(&self) -> &[Armature] {
        &self.armatures
    }

    /// The file's up axis. Only glTF and FBX files state one, so this is `None` for other formats.
    /// It is also `None` if the file's up is along a negative axis.
    pub fn up_axis(&self) -> Option<Axis> {
        self.space.up
    }

    /// The length of the file's unit in metres, if the file states one: 1 for glTF, and 0.01 for
    /// most FBX files. The loader does not scale anything by it.
    pub fn metres_per_unit(&self) -> Option<f64> {
        self.space.metres_per_unit
    }

    /// What the loader left out or assumed. [`Armature::warnings`] gives the same list for each of
    /// the asset's armatures.
    pub fn warnings(&self) -> &[Warning] {
        self.armatures[0].warnings()
    }

    /// Returns the armature called `name`, or the first armature if `name` is `None`.
    ///
    /// # Errors
    /// `UnknownName` if no armature has that name. The message suggests similar names.
    pub fn into_armature(mut self, name: Option<&str>) -> Result<Armature> {
        let names = self.armatures.iter().map(Armature::name);
        let index = name.map_or(Ok(0), |name| names::find(&self.name, "armature", name, names))?;
        Ok(self.armatures.swap_remove(index))
    }
}
