//! The rigs that IK works on, as hosts name them, and each instance's goals for them.

mod foot_tracks;
mod gaze;
mod legs;
mod limb;
mod offsets;

pub(crate) use foot_tracks::{FootSample, TOE_MARGIN};
pub use gaze::Gaze;
pub(crate) use legs::LegMetrics;
pub use legs::Legs;
pub use limb::Limb;
pub(crate) use offsets::{BatchOffsets, FootIkOffsets, FootOffset, PerFoot, ValueAndRate};

use crate::Result;
use crate::character::Baked;
use crate::support::error::ensure;

/// A body on two feet stays upright on a slope.
#[inline(always)]
pub(crate) fn can_pitch(feet: usize) -> bool {
    feet > 2
}

/// Each of `bones` must be below the one before.
fn check_chain(character: &Baked, bones: &[usize], what: &str) -> Result<()> {
    for pair in bones.windows(2) {
        let [above, below] = [0, 1].map(|which| character.bones[pair[which]].name());
        ensure!(
            pair[0] != pair[1] && character.descends(pair[1], pair[0]),
            InvalidHierarchy,
            "\"{below}\" is not below \"{above}\" in {}, so they make no {what}",
            character.name
        );
    }
    Ok(())
}

/// A bone's index in parents-first order, which is the order in which goals are solved.
fn rank(character: &Baked, bone: usize) -> u32 {
    character.parents_first.iter().position(|&it| it == bone).expect("it is a bone") as u32
}
