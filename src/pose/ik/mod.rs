//! Limbs, gazes and legs as hosts name them, and what feet and walkers remember between ticks.

mod foot_tracks;
mod gaze;
mod legs;
mod limb;
mod offsets;
mod probe;
mod probe_pass;
mod saved;
mod settle_pass;
mod state;
mod walker;

pub use gaze::Gaze;
pub use legs::Legs;
pub use limb::Limb;
pub(crate) use offsets::{Age, BatchOffsets, FootIkOffsets};
pub(crate) use probe::FootProbes;
pub use probe::Probe;
pub(crate) use probe_pass::{BatchInput, FootCounts, LaneInput, ProbePass};
pub(crate) use settle_pass::{PAUSES, ProbeResults};
pub(crate) use state::{FootIkState, Tick};
pub(crate) use walker::Walker;

use crate::Result;
use crate::character::Baked;
use crate::support::error::ensure;

/// A body on two feet stays upright on a slope.
#[inline(always)]
fn can_pitch(feet: usize) -> bool {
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

/// A bone's place when parents come first, which is the order that goals are met in.
fn rank(character: &Baked, bone: usize) -> u32 {
    character.parents_first.iter().position(|&it| it == bone).expect("it is a bone") as u32
}

#[inline]
pub(crate) fn check_point(what: &str, point: [f32; 3]) -> Result<()> {
    ensure!(
        crate::support::math::all_finite(&point),
        InvalidArgument,
        "the {what} is not finite: {point:?}"
    );
    Ok(())
}
