//! OGRE's rule for inheriting scale, restated as a product of matrices.
//!
//! In OGRE a parent's scale stretches a child along the child's own axes, so nothing ever shears.
//! That is the matrix product until a bone turns under a non-uniform scale `Z`. Such a bone is
//! split in two: a helper that undoes the stretch, and the bone, which redoes it after turning.
//!
//! ```text
//! [T(p) · S(1/Z)] · [R(q) · S(Z·s)]
//! ```

use glam::{DQuat, DVec3};

use crate::asset::import::context::Context;
use crate::asset::import::resample;
use crate::support::math::Trs;
use crate::{Armature, Bone, Curve, Result};

/// Exporters leave noise of a few parts in a million in scales that are meant to be uniform.
const NEGLIGIBLE: f64 = 3e-5;

/// A stretch is not undone if it makes one axis this much shorter than another.
const MIN_ASPECT: f64 = 1e-3;

/// What a scale does, at rest or in any clip.
#[derive(Clone, Copy, Default)]
struct ScaleTraits {
    /// It is not uniform.
    stretches: bool,
    /// It has no inverse.
    flattens: bool,
}

/// How a bone hangs from its parent.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Joint {
    Direct,
    Through {
        helper: usize,
    },
    /// Nothing under a flat parent can have depth, so the bone is keyed as a root.
    Detached,
}

struct Plan<'a> {
    source: &'a Armature,
    scale_traits: Vec<ScaleTraits>,
    joints: Vec<Joint>,
    bone_count: usize,
}

/// The armature that, by matrix products, gives the poses that `source` has in OGRE.
pub(super) fn convert(source: Armature, context: &mut Context) -> Result<Armature> {
    let plan = Plan::new(&source);
    if plan.joints.iter().all(|&joint| joint == Joint::Direct) {
        return Ok(source);
    }
    context.budget.bones.spend(plan.bone_count - source.bones().len())?;
    resample::restated(&source, plan.bones(context), |local| plan.pose(local), &mut context.budget)
}

impl<'a> Plan<'a> {
    fn new(source: &'a Armature) -> Self {
        let bones = source.bones();
        let rests = || bones.iter().map(|bone| Trs::from(bone.rest));
        let mut scale_traits: Vec<_> = rests().map(|rest| ScaleTraits::of(&[rest.scale])).collect();
        let mut turns: Vec<_> = rests().map(|rest| is_turn(rest.rotation)).collect();
        for (&bone, track) in source.clips().iter().flat_map(|clip| &clip.tracks) {
            let scales: Vec<_> =
                track.scale.iter().flat_map(Curve::hull).map(DVec3::from).collect();
            scale_traits[bone] = scale_traits[bone].and(ScaleTraits::of(&scales));
            let rotations = track.rotation.iter().flat_map(Curve::hull);
            turns[bone] |= rotations.map(DQuat::from_array).any(is_turn);
        }

        let mut inherited = vec![ScaleTraits::default(); bones.len()];
        let mut bone_count = bones.len();
        let mut joints = vec![Joint::Direct; bones.len()];
        for &bone in source.parents_first() {
            let Some(parent) = bones[bone].parent else { continue };
            // A uniform scale commutes with turns, so it is never undone, and may be zero.
            let added = if scale_traits[parent].stretches {
                scale_traits[parent]
            } else {
                ScaleTraits::default()
            };
            inherited[bone] = inherited[parent].and(added);
            joints[bone] = match inherited[bone] {
                ScaleTraits { flattens: true, .. } if turns[bone] => Joint::Detached,
                ScaleTraits { stretches: true, .. } if turns[bone] => {
                    bone_count += 1;
                    Joint::Through { helper: bone_count - 1 }
                }
                _ => Joint::Direct,
            };
        }
        Self { source, scale_traits, joints, bone_count }
    }

    /// The file's bones, and then the helpers.
    fn bones(&self, context: &mut Context) -> Vec<Bone> {
        let mut bones = self.source.bones().to_vec();
        for &index in self.source.parents_first() {
            let bone = &mut bones[index];
            match self.joints[index] {
                Joint::Direct => {}
                Joint::Through { helper } => {
                    let parent = bone.parent.replace(helper);
                    let helper = Bone { parent, ..Bone::new(format!("{} (unscale)", bone.name)) };
                    bones.push(helper);
                }
                Joint::Detached => context.detach(bone),
            }
        }
        let rest = self.pose(|bone| self.source.bones()[bone].rest.into());
        bones.into_iter().zip(rest).map(|(bone, rest)| bone.with_rest(rest.narrow())).collect()
    }

    /// The local pose of every bone and helper, given those of the file's bones.
    fn pose(&self, local: impl Fn(usize) -> Trs) -> Vec<Trs> {
        let bones = self.source.bones();
        let mut pose = vec![Trs::IDENTITY; self.bone_count];
        // Each bone in model space, and the part of its scale that is not uniform.
        let mut model = vec![(Trs::IDENTITY, DVec3::ONE); bones.len()];
        for &bone in self.source.parents_first() {
            let local = local(bone);
            let (above, stretch) =
                bones[bone].parent.map_or((Trs::IDENTITY, DVec3::ONE), |p| model[p]);
            let translation = above.rotation * (above.scale * local.translation);
            let own = if self.scale_traits[bone].stretches { local.scale } else { DVec3::ONE };
            model[bone] = (above.plus(&Trs { translation, ..local }), stretch * own);

            pose[bone] = match self.joints[bone] {
                Joint::Direct => local,
                Joint::Through { helper } => {
                    pose[helper] =
                        Trs { rotation: DQuat::IDENTITY, scale: stretch.recip(), ..local };
                    Trs { translation: DVec3::ZERO, scale: stretch * local.scale, ..local }
                }
                Joint::Detached => model[bone].0,
            };
        }
        pose
    }
}

impl ScaleTraits {
    /// The traits of a scale that goes through `keys` in straight lines.
    fn of(keys: &[DVec3]) -> Self {
        let longest = |key: &DVec3| key.abs().max_element();
        let uneven =
            |key: &DVec3| key.max_element() - key.min_element() > NEGLIGIBLE * longest(key);
        let flat = |key: &DVec3| key.abs().min_element() <= MIN_ASPECT * longest(key);
        let flips = keys.windows(2).any(|pair| (pair[0] * pair[1]).min_element() < 0.0);
        Self { stretches: keys.iter().any(uneven), flattens: flips || keys.iter().any(flat) }
    }

    fn and(self, other: Self) -> Self {
        Self {
            stretches: self.stretches || other.stretches,
            flattens: self.flattens || other.flattens,
        }
    }
}

fn is_turn(rotation: DQuat) -> bool {
    rotation.xyz().length() > NEGLIGIBLE / 2.0
}
