//! What the kernel does for one character at one level of detail.

use glam::DAffine3;

use super::{Baked, BoneChannels};
use crate::armature::lineage;
use crate::math::Trs;
use crate::{Affine, Armature, Result};

/// Bones are numbered as in the armature, and one past the last stands for the placement.
#[derive(Debug)]
pub(crate) struct Detail {
    /// How many of a frame's pairs of channels the kept bones need.
    pub pairs: usize,
    /// The kept bones, parents first.
    pub steps: Vec<Step>,
    /// Those of them that lead to a joint or a rider.
    pub palette_steps: Vec<Step>,
    /// The dropped bones, each at rest on the nearest kept one.
    pub dropped: Vec<Attachment>,
    /// The palette, in the order in which the sweep reaches each matrix's bone.
    pub joints: Vec<Attachment>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub bone: u32,
    pub parent: u32,
    pub channels: BoneChannels,
    /// False if the scale is 1 in every clip.
    pub scales: bool,
}

/// An output that is a bone times a fixed matrix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attachment {
    pub output: u32,
    pub bone: u32,
    pub rows: [[f32; 4]; 3],
}

impl Attachment {
    fn new(output: usize, bone: usize, matrix: DAffine3) -> Self {
        Self { output: output as u32, bone: bone as u32, rows: Affine::narrow(&matrix).rows() }
    }
}

impl Detail {
    /// Keeps the bones of `level`, and those that lead to any of `pinned`.
    pub fn new(character: &Baked, level: usize, pinned: &[usize]) -> Self {
        let Baked { bones, channels, .. } = character;
        let mut kept: Vec<_> = character.last_level.iter().map(|&last| last >= level).collect();
        pinned.iter().flat_map(|&bone| lineage(bones, bone)).for_each(|bone| kept[bone] = true);

        let mut anchors: Vec<_> =
            (0..=bones.len()).map(|bone| (bone, DAffine3::IDENTITY)).collect();
        let (mut steps, mut dropped) = (Vec::new(), Vec::new());
        for &bone in &character.parents_first {
            let parent = bones[bone].parent.unwrap_or(bones.len());
            if kept[bone] {
                let numbers = channels.of_bone[bone];
                let scales = channels.is_keyed(numbers.scale)
                    || channels.rest[numbers.scale as usize][..3] != [1.0; 3];
                steps.push(Step {
                    bone: bone as u32,
                    parent: parent as u32,
                    channels: numbers,
                    scales,
                });
            } else {
                let (anchor, above) = anchors[parent];
                anchors[bone] = (anchor, above * Trs::from(bones[bone].rest).matrix());
                dropped.push(Attachment::new(bone, anchor, anchors[bone].1));
            }
        }
        let joints = character.joints.iter().enumerate().map(|(joint, &(bone, inverse_bind))| {
            let (anchor, in_anchor) = anchors[bone];
            Attachment::new(joint, anchor, in_anchor * inverse_bind.widen())
        });
        let mut joints: Vec<_> = joints.collect();
        let mut reached = vec![0; bones.len() + 1];
        steps.iter().zip(1..).for_each(|(step, turn)| reached[step.bone as usize] = turn);
        joints.sort_by_key(|joint| reached[joint.bone as usize]);
        let mut needed = vec![false; bones.len() + 1];
        let ends = joints.iter().map(|joint| joint.bone as usize).chain(pinned.iter().copied());
        ends.for_each(|bone| needed[bone] = true);
        for step in steps.iter().rev() {
            needed[step.parent as usize] |= needed[step.bone as usize];
        }
        let palette_steps =
            steps.iter().copied().filter(|step| needed[step.bone as usize]).collect();
        let last_needed = channels.keyed.iter().rposition(|channel| kept[channel.bone as usize]);
        let pairs = last_needed.map_or(0, |number| number / 2 + 1);
        Self { pairs, steps, palette_steps, dropped, joints }
    }

    /// Whether every sweep reaches `bone`, so that a rider can sit on it.
    pub fn always_poses(&self, bone: usize) -> bool {
        self.palette_steps.iter().any(|step| step.bone as usize == bone)
    }
}

/// For each bone, the coarsest level that keeps it.
pub(super) fn last_levels(armature: &Armature, dropped: &[Vec<String>]) -> Result<Vec<usize>> {
    let mut last = vec![dropped.len(); armature.bones().len()];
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
