//! Reparenting loose limbs to the body.

use glam::DAffine3;

use super::travel::Source;
use crate::asset::analysis::POSED_BONE;
use crate::asset::anatomy::Anatomy;
use crate::asset::armature::Tree;
use crate::character::parents_first;
use crate::support::error::ensure;
use crate::support::math::{Basis, Invert, Trs};
use crate::{Armature, Result};

/// How many times a bone's ancestors are posed for one key, with the probes either side of it.
const POSES_PER_KEY: usize = 10;

impl Armature {
    /// Reparents each foot or limb that is outside the body's hierarchy to the body part that it
    /// belongs to, and resamples its curves so that every clip looks as it did. Returns the names
    /// of the reparented bones.
    ///
    /// Rigs that were made for IK often have their feet as children of the root. Bending a leg
    /// would leave such a foot behind, so foot IK ([`Legs`](crate::Legs)) needs this edit first.
    ///
    /// ```
    /// let mut horse = cavalcade::load("data/horse.glb")?;
    /// assert!(horse.attach_limbs()?.is_empty(), "this one is in one piece already");
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if an additive clip animates one of the bones to be reparented.
    /// - `Unsupported` if a new parent has a non-uniform or zero scale in the rest pose.
    /// - `InvalidKeys` if a new curve is not finite, as when a clip scales the new parent to zero.
    /// - `InvalidHierarchy` if the new parents would form a cycle.
    /// - `LimitExceeded` if the edit needs more work than the loader's limit has left, or
    ///   resampling a curve would add more than 2²² keys.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    #[doc(alias = "reparent")]
    pub fn attach_limbs(&mut self) -> Result<Vec<String>> {
        let anatomy = Anatomy::of(self);
        let tree = Tree::of(self);
        let joints = anatomy.humanoid.iter().flat_map(|it| it.loose_joints(&tree));
        let mut loose = anatomy.loose_feet(&tree);
        loose.extend(joints.map(|[parent, part]| (part, parent)));
        if loose.is_empty() {
            return Ok(Vec::new());
        }

        let mut attached = self.clone();
        for &(bone, parent) in &loose {
            let name = &self.bones[bone].name;
            let rest = anatomy.rest[parent].inverse_or_nan() * anatomy.rest[bone];
            ensure!(
                decompose(rest).matrix().abs_diff_eq(rest, 1e-3 * rest.matrix3.x_axis.length()),
                Unsupported,
                "\"{name}\" cannot hang from \"{}\", which is scaled unevenly or to nothing",
                self.bones[parent].name
            );
            attached.bones[bone].parent = Some(parent);
            attached.bones[bone].rest = decompose(rest).narrow();
        }
        attached.parents_first = parents_first(&attached.bones)?;

        let mut work = self.work;
        for (index, clip) in self.clips.iter().enumerate() {
            if clip.additive
                && !loose.iter().any(|(bone, _)| clip.tracks.get(bone).is_some_and(|it| it.moves()))
            {
                continue;
            }
            clip.check_not_additive("attach the limbs of")?;
            let source = Source { armature: self, clip };
            let fits = attached.fits(clip);
            for &(bone, parent) in &loose {
                let mut breaks = [source.key_times(bone), source.key_times(parent)].concat();
                breaks.sort_by(f64::total_cmp);
                breaks.dedup();
                let depth = tree.ancestors(bone).count() + tree.ancestors(parent).count();
                work.spend(breaks.len().saturating_mul(depth * POSES_PER_KEY), POSED_BONE)?;
                let model = |it, time, side| source.model(Some(it), time, side);
                let local = |time, side| {
                    decompose(model(parent, time, side).inverse_or_nan() * model(bone, time, side))
                };
                attached.clips[index].tracks.insert(bone, fits(bone).track(&breaks, local)?);
            }
        }
        let names = loose.iter().map(|&(bone, _)| self.bones[bone].name.clone()).collect();
        *self = attached;
        Ok(names)
    }
}

/// A mirror goes on all three axes, so that it cannot move from one axis to another between keys.
fn decompose(matrix: DAffine3) -> Trs {
    let mirror = if matrix.matrix3.determinant() < 0.0 { -1.0 } else { 1.0 };
    let scale = [0, 1, 2].map(|axis| matrix.matrix3.col(axis).length() * mirror).into();
    Trs { translation: matrix.translation, rotation: Basis::of(matrix.matrix3).rotation(), scale }
}
