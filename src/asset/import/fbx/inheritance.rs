//! FBX's other ways to inherit scale, restated as a product of matrices.
//!
//! A node may ignore its parent's scale, as Maya's joints do, or take it along its own axes. Either
//! way its position is scaled as usual. Then the scale `Z` of the parent's axes is undone before
//! the node turns, and whatever it does inherit, `K`, is applied after.
//!
//! ```text
//! T(p) · S(1/Z) · R(q) · S(K·s)
//! ```
//!
//! That is one bone while `Z` is uniform. Where it is not, a helper takes the first two terms.

use glam::{DQuat, DVec3};
use ufbx::{InheritMode, Scene};

use super::{bone_of, nodes};
use crate::asset::import::context::Context;
use crate::asset::import::resample;
use crate::support::math::Trs;
use crate::{Armature, Bone, Curve, Result};

/// Exporters leave noise of a few parts in a million in scales that are meant to be 1.
const NEGLIGIBLE: f64 = 3e-5;

/// A scale that is to be undone is kept this far from zero.
const MIN_SCALE: f64 = 1e-3;

/// What a scale does, at rest or in any clip. Each includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Scaling {
    #[default]
    None,
    Uniform,
    Stretch,
}

#[derive(Clone, Copy, Default)]
struct Joint {
    /// The bone whose axes' scale is `K`.
    inherits_from: Option<usize>,
    /// The product of matrices would be wrong here.
    undoes_parent: bool,
    is_undone: bool,
    helper: Option<usize>,
}

struct Plan<'a> {
    source: &'a Armature,
    joints: Vec<Joint>,
    bone_count: usize,
}

/// The armature that, by matrix products, gives the poses that `source` has in FBX.
pub(super) fn convert(source: Armature, scene: &Scene, context: &mut Context) -> Result<Armature> {
    let plan = Plan::new(&source, scene);
    if !plan.joints.iter().any(|joint| joint.undoes_parent) {
        return Ok(source);
    }
    context.budget.bones.spend(plan.bone_count - source.bones().len())?;
    resample::restated(&source, plan.bones(), |local| plan.pose(local), &mut context.budget)
}

impl<'a> Plan<'a> {
    fn new(source: &'a Armature, scene: &Scene) -> Self {
        let bones = source.bones();
        let mut own =
            Vec::from_iter(bones.iter().map(|bone| Scaling::of(Trs::from(bone.rest).scale)));
        for (&bone, track) in source.clips().iter().flat_map(|clip| &clip.tracks) {
            let keys = track.scale.iter().flat_map(Curve::hull);
            own[bone] = keys.map(|key| Scaling::of(key.into())).fold(own[bone], Scaling::max);
        }

        let mut plan =
            Self { source, joints: vec![Joint::default(); bones.len()], bone_count: bones.len() };
        // With what each inherits along its own axes. Nodes come parents first.
        let mut whole = own.clone();
        for (bone, node) in nodes(scene).enumerate() {
            let Some(parent) = bones[bone].parent else { continue };
            if node.inherit_mode == InheritMode::Normal {
                continue;
            }
            let ignores_a_scale =
                node.inherit_mode == InheritMode::IgnoreParentScale && own[parent] > Scaling::None;
            let is_under_stretch = whole[parent] == Scaling::Stretch;
            let undoes_parent = ignores_a_scale || is_under_stretch;
            let inherits_from = node.inherit_scale_node.as_deref().and_then(bone_of);
            whole[bone] = inherits_from.map_or(own[bone], |from| own[bone].max(whole[from]));
            let helper = is_under_stretch.then_some(plan.bone_count);
            plan.bone_count += usize::from(helper.is_some());
            plan.joints[bone] = Joint { inherits_from, undoes_parent, is_undone: false, helper };
            plan.joints[parent].is_undone |= undoes_parent;
        }
        plan
    }

    /// The file's bones, and then the helpers.
    fn bones(&self) -> Vec<Bone> {
        let mut bones = self.source.bones().to_vec();
        for (index, joint) in self.joints.iter().enumerate() {
            if let Some(helper) = joint.helper {
                let parent = bones[index].parent.replace(helper);
                bones
                    .push(Bone { parent, ..Bone::new(format!("{} (unscale)", bones[index].name)) });
            }
        }
        let rest = self.pose(|bone| self.source.bones()[bone].rest.into());
        bones.into_iter().zip(rest).map(|(bone, rest)| bone.with_rest(rest.narrow())).collect()
    }

    /// The local pose of every bone and helper, given those of the file's bones.
    fn pose(&self, local: impl Fn(usize) -> Trs) -> Vec<Trs> {
        let mut pose = vec![Trs::IDENTITY; self.bone_count];
        // The scale of each bone's axes, `K·s`.
        let mut scales = vec![DVec3::ONE; self.joints.len()];
        for (bone, joint) in self.joints.iter().enumerate() {
            let mut local = local(bone);
            if joint.is_undone {
                local.scale = local.scale.abs().max(DVec3::splat(MIN_SCALE)).copysign(local.scale);
            }
            scales[bone] =
                joint.inherits_from.map_or(local.scale, |from| scales[from] * local.scale);
            let parent = self.source.bones()[bone].parent.filter(|_| joint.undoes_parent);
            pose[bone] = match (parent, joint.helper) {
                (None, _) => local,
                (Some(parent), None) => Trs { scale: scales[bone] / scales[parent], ..local },
                (Some(parent), Some(helper)) => {
                    let scale = scales[parent].recip();
                    pose[helper] = Trs { rotation: DQuat::IDENTITY, scale, ..local };
                    Trs { translation: DVec3::ZERO, scale: scales[bone], ..local }
                }
            };
        }
        pose
    }
}

impl Scaling {
    fn of(scale: DVec3) -> Self {
        if scale.max_element() - scale.min_element() > NEGLIGIBLE * scale.abs().max_element() {
            Self::Stretch
        } else if (scale.x - 1.0).abs() > NEGLIGIBLE {
            Self::Uniform
        } else {
            Self::None
        }
    }
}
