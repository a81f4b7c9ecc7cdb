//! Limbs, gazes and legs as hosts name them, and what feet and walkers remember between ticks.

mod footing;
mod gaze;
mod legs;
mod limb;
mod lock;
mod probe;
mod reach;
mod spring;
mod stance;
mod support;
mod survey;
mod tracks;
mod walker;

pub(crate) use footing::{Footing, Tick};
pub use gaze::Gaze;
pub use legs::Legs;
pub use limb::Limb;
pub(crate) use probe::PROBES_PER_FOOT;
pub use probe::Probe;
pub use reach::Reach;
pub(crate) use stance::Stance;
pub(crate) use survey::{Subject, Survey};
pub(crate) use walker::Walker;

use crate::Result;
use crate::character::Baked;
use crate::error::ensure;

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
        crate::math::all_finite(&point),
        InvalidArgument,
        "the {what} is not finite: {point:?}"
    );
    Ok(())
}
