//! Choosing the bones that each LOD keeps.

use glam::DAffine3;

use super::Palette;
use super::channels::max_deviations;
use crate::asset::anatomy::Anatomy;
use crate::asset::armature::Tree;
use crate::character::{Extent, SCREEN_LODS, figure_length, lod_pixels, strays};
use crate::{Armature, Result};

/// A branch is dropped once all that it moves lies within this many pixels of its joint.
const MAX_DROPPED_PIXELS: f64 = 1.5;
/// A bone with no mesh can still end a limb. It counts as its own length, up to this much of the figure's.
const MAX_BARE_FRACTION: f64 = 0.1;

/// Stands for a bone that every LOD keeps.
pub(super) const ALWAYS: usize = usize::MAX;

/// For each bone, the coarsest LOD that keeps it, if each of `dropped` names what one more drops.
pub(super) fn named(armature: &Armature, dropped: &[Vec<String>]) -> Result<Vec<usize>> {
    let mut last = vec![ALWAYS; armature.bones().len()];
    for (level, names) in dropped.iter().enumerate() {
        for name in names {
            let bone = armature.bone_index(name)?;
            last[bone] = last[bone].min(level);
        }
    }
    for &bone in armature.parents_first() {
        if let Some(parent) = armature.bones()[bone].parent {
            last[bone] = last[bone].min(last[parent]);
        }
    }
    Ok(last)
}

/// The length of the figure that a camera will go by, or near enough.
pub(super) fn length(
    armature: &Armature,
    palette: &Palette,
    rest: &[DAffine3],
    mesh_margin: f32,
) -> f64 {
    let skinned =
        palette.skins.iter().flat_map(|skin| &palette.joints[skin.clone()]).map(|it| it.0);
    let moving = armature.clips().iter().flat_map(|clip| clip.tracks.keys().copied());
    figure_length(
        rest,
        &strays(armature.bones(), armature.parents_first(), skinned, moving),
        mesh_margin,
    )
}

/// For each bone, the coarsest LOD at which its motion can be seen, in a figure of this `length`.
/// `levers` starts as how far each bone's own vertices lie from it.
pub(super) fn visible(
    armature: &Armature,
    extent: &Extent,
    mut levers: Vec<f64>,
    length: f64,
) -> Vec<usize> {
    if armature.meshes().is_empty() {
        levers = bare_levers(armature, length);
    }
    let (deviations, mut last) = (max_deviations(armature), vec![0; levers.len()]);
    for &bone in armature.parents_first().iter().rev() {
        let parent = armature.bones()[bone].parent;
        let [shift, link] = [deviations[bone][0], extent.bones[bone].own_shift]
            .map(|it| it * extent.scale_at(parent));
        let moves = (levers[bone] + shift).max(link.min(MAX_BARE_FRACTION * length));
        let is_hidden =
            |&lod: &usize| moves * f64::from(lod_pixels(lod)) < MAX_DROPPED_PIXELS * length;
        let own = (1..SCREEN_LODS).find(is_hidden).map_or(ALWAYS, |lod| lod - 1);
        last[bone] = last[bone].max(own);
        if let Some(parent) = parent {
            levers[parent] = levers[parent].max(link + levers[bone]);
            last[parent] = last[parent].max(last[bone]);
        }
    }
    last
}

/// With no meshes, the host may draw anything on a bone. Only fingers are known to be small.
fn bare_levers(armature: &Armature, length: f64) -> Vec<f64> {
    let (tree, mut levers) =
        (Tree::of(armature), vec![MAX_BARE_FRACTION * length; armature.bones().len()]);
    let arms = Anatomy::of(armature).humanoid.into_iter().flat_map(|it| it.arms);
    for knuckle in arms.flat_map(|arm| arm.fingers).filter_map(|finger| finger.first().copied()) {
        tree.descendants(knuckle).chain([knuckle]).for_each(|bone| levers[bone] = 0.0);
    }
    levers
}
