use crate::support::error::ensure;
use crate::{Axis, Result};

/// Settings for [`Armature::extract_root_motion`](crate::Armature::extract_root_motion) and
/// [`Armature::make_loop_with`](crate::Armature::make_loop_with): which bone carries a clip's
/// travel, and which parts of its movement become root motion.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct RootMotion<'a> {
    pub(super) bone: &'a str,
    pub(super) up: Option<Axis>,
    pub(super) turn: Option<f64>,
    pub(super) aligned: bool,
    /// `None` leaves it to the edit.
    pub(super) climbs: Option<bool>,
    pub(super) is_steady: bool,
}

impl<'a> RootMotion<'a> {
    /// Takes root motion from the ground position and yaw of `bone`, which need not be a root.
    pub fn of(bone: &'a str) -> Self {
        Self { bone, up: None, turn: None, aligned: false, climbs: None, is_steady: false }
    }

    /// Sets the up axis, in place of [`Armature::up_axis`](crate::Armature::up_axis). All the root
    /// motion in one armature must have the same up axis.
    pub fn up(self, up: Axis) -> Self {
        Self { up: Some(up), ..self }
    }

    /// Makes the root motion turn by exactly `radians` per loop, in place of the measured yaw. The
    /// difference is spread evenly over the clip, and the path over the ground does not change.
    pub fn turn(self, radians: f64) -> Self {
        Self { turn: Some(radians), ..self }
    }

    /// Rotates the whole clip so that the bone starts out facing as it does in the rest pose. Clips
    /// that were authored facing different ways can then be blended.
    pub fn aligned(self) -> Self {
        Self { aligned: true, ..self }
    }

    /// Also extracts the bone's change of height, for ladders and stairs.
    ///
    /// [`make_loop_with`](crate::Armature::make_loop_with) does this unasked if the hips and feet
    /// clearly rise or fall: by more than 0.05 leg lengths per cycle, at a gradient of more than
    /// 5%.
    pub fn climbing(self) -> Self {
        Self { climbs: Some(true), ..self }
    }

    /// Makes [`make_loop_with`](crate::Armature::make_loop_with) flatten even a clear rise, so that
    /// the loop stays on level ground.
    pub fn level(self) -> Self {
        Self { climbs: Some(false), ..self }
    }

    /// Extracts only a straight line at constant speed, from where the bone starts to where it
    /// ends. Sway and yaw stay in the pose, so hips that end a few degrees off do not lead the
    /// figure round a circle.
    ///
    /// With [`aligned`](Self::aligned), a line that is within 0.3 radians of straight ahead,
    /// straight back or sideways is snapped to that direction.
    pub fn steady(self) -> Self {
        Self { is_steady: true, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let turn = self.turn.unwrap_or(0.0);
        ensure!(turn.abs() < 1e6, InvalidArgument, "the turn is {turn} radians");
        Ok(())
    }
}
