use super::Format;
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

/// What a file, or its format, says of its axes and units.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Space {
    pub up: Option<Axis>,
    pub metres_per_unit: Option<f64>,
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

    /// The axis that points up. glTF and FBX say, and the other formats do not. It is also `None`
    /// if up is along a negative axis.
    pub fn up_axis(&self) -> Option<Axis> {
        self.space.up
    }

    /// The length of the file's unit, where it says: 1 for glTF, and 0.01 for most FBX. Nothing has
    /// been scaled by it.
    pub fn metres_per_unit(&self) -> Option<f64> {
        self.space.metres_per_unit
    }

    /// What was left out or assumed. Each of its armatures [has them too](Armature::warnings).
    pub fn warnings(&self) -> &[Warning] {
        self.armatures[0].warnings()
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
