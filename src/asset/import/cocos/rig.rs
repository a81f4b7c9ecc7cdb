//! The bones that give Cocos's poses by a product of matrices.
//!
//! Each bone keeps its parent, and its local pose is rebased to suit. One that then shears, at
//! rest or in any clip, gets a helper above it to hold the shear.

use super::channels::Channels;
use super::source::Source;
use super::timeline::Timeline;
use crate::asset::import::context::Context;
use crate::character::KeySide;
use crate::support::math::Trs;
use crate::{Armature, Bone, Result};

/// In radians. Files round their skews, so that a plain turn shears by a few parts in a million.
const NEGLIGIBLE_SHEAR: f64 = 3e-5;

/// How many times a segment is sampled. An easing can overshoot between its ends.
const SAMPLES_PER_SEGMENT: u32 = 7;

pub(super) struct Rig {
    /// The file's hierarchy.
    skeleton: Armature,
    rest: Vec<Channels>,
    traits: Vec<BoneTraits>,
}

/// What the clips have been found to do to one bone.
#[derive(Clone, Copy, Default)]
struct BoneTraits {
    shears_in_parent: bool,
    shears_in_model: bool,
    /// Its matrix loses its inverse, so its children have to be keyed as roots.
    flattens: bool,
}

/// One bone at one time.
#[derive(Clone, Copy)]
struct Placed {
    rebased: Channels,
    model: Channels,
}

impl Rig {
    pub fn new(source: &Source) -> Result<Self> {
        let skeleton = Armature::new(&source.name, source.plain_bones())?;
        let rest: Vec<_> = (0..source.bones.len()).map(|bone| source.rest(bone)).collect();
        let mut rig = Self { skeleton, traits: vec![BoneTraits::default(); rest.len()], rest };
        let rest = rig.place(|_| None);
        rig.note(&rest, &rest);
        Ok(rig)
    }

    /// Records which bones a clip shears or flattens. Every clip is analysed before any is posed.
    pub fn analyze_clip(&mut self, timeline: &Timeline) {
        let at = |rig: &Self, time, side| rig.place(|bone| timeline.sample(bone, time, side));
        let ends = timeline.breaks.iter().skip(1).map(Some).chain([None]);
        for (&start, end) in timeline.breaks.iter().zip(ends) {
            let mut earlier = at(self, start, KeySide::After);
            self.note(&earlier, &earlier);
            let Some(end) = end else { break };
            for step in 1..=SAMPLES_PER_SEGMENT {
                let time = start + (end - start) * f64::from(step) / f64::from(SAMPLES_PER_SEGMENT);
                let pose = at(self, time.min(*end), KeySide::Before);
                self.note(&earlier, &pose);
                earlier = pose;
            }
        }
    }

    /// Takes note of `pose`, which the bones have reached from `earlier` without a jump.
    fn note(&mut self, earlier: &[Placed], pose: &[Placed]) {
        let shears = |pose: &Channels| libm::sin(pose.shear()).abs() > NEGLIGIBLE_SHEAR;
        for &bone in self.skeleton.parents_first() {
            // Scales multiply, so what is under a flat bone is flat too.
            let inherited = self.is_detached(bone);
            let traits = &mut self.traits[bone];
            let Placed { rebased, model } = &pose[bone];
            traits.shears_in_parent |= shears(rebased);
            traits.shears_in_model |= shears(model);
            traits.flattens |= inherited || model.flattened_since(&earlier[bone].model);
        }
    }

    /// The file's bones, and then the helpers.
    pub fn bones(&self, context: &mut Context) -> Result<Vec<Bone>> {
        let mut bones = self.skeleton.bones().to_vec();
        for index in 0..bones.len() {
            if self.is_detached(index) {
                context.detach(&mut bones[index]);
            }
            if self.has_helper(index) {
                context.budget.bones.spend(1)?;
                let helper = bones.len();
                let name = format!("{} (shear)", bones[index].name);
                let parent = bones[index].parent.replace(helper);
                bones.push(Bone { parent, display: None, ..Bone::new(name) });
            }
        }
        let rest = self.joints(&self.place(|_| None));
        Ok(bones.into_iter().zip(rest).map(|(bone, rest)| bone.with_rest(rest.narrow())).collect())
    }

    /// The local pose of each of [`bones`](Self::bones).
    pub fn pose(&self, timeline: &Timeline, time: f64, side: KeySide) -> Vec<Trs> {
        self.joints(&self.place(|bone| timeline.sample(bone, time, side)))
    }

    fn joints(&self, placed: &[Placed]) -> Vec<Trs> {
        let (mut joints, mut helpers) = (Vec::with_capacity(2 * placed.len()), Vec::new());
        for (bone, Placed { rebased, model }) in placed.iter().enumerate() {
            let local = if self.is_detached(bone) { model } else { rebased };
            if self.has_helper(bone) {
                let [helper, joint] = local.two_joints();
                helpers.push(helper);
                joints.push(joint);
            } else {
                joints.push(local.one_joint());
            }
        }
        joints.append(&mut helpers);
        joints
    }

    /// Composes the bones by Cocos's rule. One that `keyed` has no pose for is at rest.
    fn place(&self, keyed: impl Fn(usize) -> Option<Channels>) -> Vec<Placed> {
        let locals = self.rest.iter().enumerate().map(|(bone, &rest)| keyed(bone).unwrap_or(rest));
        let mut placed: Vec<_> =
            locals.map(|local| Placed { rebased: local, model: local }).collect();
        for &bone in self.skeleton.parents_first() {
            if let Some(parent) = self.skeleton.bones()[bone].parent {
                let (local, parent) = (placed[bone].model, &placed[parent].model);
                placed[bone] =
                    Placed { rebased: local.rebased(parent), model: local.under(parent) };
            }
        }
        placed
    }

    fn is_detached(&self, bone: usize) -> bool {
        self.skeleton.bones()[bone].parent.is_some_and(|parent| self.traits[parent].flattens)
    }

    fn has_helper(&self, bone: usize) -> bool {
        let BoneTraits { shears_in_parent, shears_in_model, .. } = self.traits[bone];
        if self.is_detached(bone) { shears_in_model } else { shears_in_parent }
    }
}
