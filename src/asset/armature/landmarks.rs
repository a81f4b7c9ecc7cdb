//! What a file or the program has stated about a body, as opposed to what is inferred from its rig.

use super::{Armature, Clip, Constraint};
use crate::support::error::ensure;
use crate::{Axis, Result};

/// Bones are stored by name, because pruning renumbers them.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::asset) struct Landmarks {
    /// The up axis according to the file or its format. The way the figure stands can overrule it.
    pub file_up: Option<Axis>,
    pub up: Option<Axis>,
    pub hips: Option<String>,
    pub feet: Vec<String>,
    pub constraints: Vec<Constraint>,
}

impl Armature {
    /// The up axis of its clips' root motion, if any has some. They all agree on it.
    pub(in crate::asset) fn motion_up(&self) -> Option<Axis> {
        self.clips.iter().find_map(|clip| Some(clip.motion.as_ref()?.up))
    }

    pub(in crate::asset) fn check_up_axis_of(&self, clip: &Clip) -> Result<()> {
        clip.motion.as_ref().map_or(Ok(()), |motion| self.check_up_axis(motion.up))
    }

    pub(in crate::asset) fn check_up_axis(&self, up: Axis) -> Result<()> {
        let other = self.motion_up().unwrap_or(up);
        ensure!(
            other == up,
            InvalidArgument,
            "{} has root motion with {other:?} up, not {up:?}",
            self.name
        );
        Ok(())
    }
}
