use std::fmt;

use super::{Body, Links};
use crate::Clip;

/// What [`Armature::retarget`](crate::Armature::retarget) matched with what. It prints as a list.
///
/// ```
/// let source = cavalcade::load("data/rider.glb")?;
/// let mut body = source.clone();
/// body.retain_clips(|_| false);
/// let report = body.retarget(&source)?;
/// println!("{report}");
/// assert!(report.is_humanoid() && report.clips().any(|clip| clip == "Walk"));
/// assert!(report.pairs().any(|pair| pair == ("Hips", "Hips")));
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct RetargetReport {
    clips: Vec<String>,
    pairs: Vec<[String; 2]>,
    left_out: Vec<String>,
    is_humanoid: bool,
    scale: f64,
}

impl RetargetReport {
    pub(super) fn new(
        source: &Body<'_>,
        target: &Body<'_>,
        links: &Links,
        clips: &[Clip],
        scale: f64,
    ) -> Self {
        let name = |body: &Body<'_>, bone: usize| body.armature.bones[bone].name.clone();
        let pairs = links.pairs().map(|(from, to)| [name(source, from), name(target, to)]);
        let left_out = links.left_out(source.armature).into_iter().map(|bone| name(source, bone));
        Self {
            clips: clips.iter().map(|clip| clip.name.clone()).collect(),
            pairs: pairs.collect(),
            left_out: left_out.collect(),
            is_humanoid: target.anatomy.humanoid.is_some(),
            scale,
        }
    }

    /// The names of the new clips, in the source's order.
    pub fn clips(&self) -> impl ExactSizeIterator<Item = &str> {
        self.clips.iter().map(String::as_str)
    }

    /// Each target bone that was matched, after the source bone that it follows. A bone of a spine
    /// that lies between two of the source's follows both, and is listed with the nearer.
    pub fn pairs(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.pairs.iter().map(|[source, target]| (&**source, &**target))
    }

    /// The source's bones whose motion is lost: they move, and nothing follows them or any bone
    /// below them.
    pub fn left_out(&self) -> impl ExactSizeIterator<Item = &str> {
        self.left_out.iter().map(String::as_str)
    }

    /// Whether the two were fitted as humanoids.
    pub fn is_humanoid(&self) -> bool {
        self.is_humanoid
    }

    /// The target's units of travel for each of the source's.
    pub fn scale(&self) -> f64 {
        self.scale
    }
}

impl fmt::Display for RetargetReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = if self.is_humanoid { "as humanoids" } else { "bone by bone" };
        write!(f, "fitted {how}, with travel scaled by {:.4}", self.scale)?;
        for (source, target) in self.pairs() {
            write!(f, "\n  {target:?} follows {source:?}")?;
        }
        self.left_out().try_for_each(|bone| write!(f, "\n  nothing follows {bone:?}"))
    }
}
