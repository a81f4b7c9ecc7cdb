use std::fmt;

use super::{Body, BoneMap};
use crate::Clip;

/// The bones that [`Armature::retarget`](crate::Armature::retarget) matched, and the clips that it
/// added. The `Display` text lists the matches, one to a line.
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
        bone_map: &BoneMap,
        clips: &[Clip],
        scale: f64,
    ) -> Self {
        let name = |body: &Body<'_>, bone: usize| body.armature.bones[bone].name.clone();
        let pairs = bone_map.pairs().map(|(from, to)| [name(source, from), name(target, to)]);
        let left_out =
            bone_map.left_out(source.armature).into_iter().map(|bone| name(source, bone));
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

    /// The matched bones, as `(source, target)` pairs of names. A target spine bone that lies
    /// between two source bones follows both, and is listed with the nearer one.
    pub fn pairs(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.pairs.iter().map(|[source, target]| (&**source, &**target))
    }

    /// The names of the source bones whose motion is lost. Each is animated, but no target bone
    /// follows it or any of its descendants.
    pub fn left_out(&self) -> impl ExactSizeIterator<Item = &str> {
        self.left_out.iter().map(String::as_str)
    }

    /// Whether the two rigs were matched as humanoids.
    pub fn is_humanoid(&self) -> bool {
        self.is_humanoid
    }

    /// The factor by which travel was scaled: target units per source unit.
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
