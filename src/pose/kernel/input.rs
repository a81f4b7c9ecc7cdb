//! All that the kernel is told of the instances in a block: plain numbers, lane by lane.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::lanes::{Float4, PerLane};
use crate::Affine;
use crate::character::{MAX_LEGS, MovingChunks, Segment};
use crate::pose::rig::Socket;
use crate::pose::solve::{LimbBones, LookAtChain};
use crate::support::store::Index;

/// One part's input. A lane that is empty, or has less than its neighbours, holds the defaults,
/// which weigh nothing.
#[derive(Debug, Default)]
pub(crate) struct BlockInput {
    /// In the world, or from the socket if `is_mounted`.
    pub placements: PerLane<Affine>,
    /// Otherwise `placements` is stale, and every lane is at the origin.
    pub is_placed: bool,
    pub is_mounted: bool,
    /// Each lane's first sample, then each one's second, and so on: the base's, then each layer's.
    pub samples: Vec<LaneSamples>,
    /// The base's part of `samples`, which is never empty.
    pub base: Range<usize>,
    /// Each lane's first layer, then each one's second, and so on, whatever their kinds.
    pub layers: Vec<LayerInput>,
    /// For each layer, how strongly it applies to each bone.
    pub layer_weights: Vec<PerLane<f32>>,
    /// By bone. A bone has as many as any one lane has for it, in the order in which they apply.
    pub overrides: Vec<OverrideInput>,
    pub goals: GoalsInput,
}

/// One clip for each lane: where to read it, and its weight in the lane's mix.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LaneSamples {
    pub segments: PerLane<Segment>,
    pub weights: PerLane<f32>,
    /// In any lane that has a weight.
    pub moving: MovingChunks,
}

#[derive(Clone, Debug)]
pub(crate) struct LayerInput {
    /// Its part of [`BlockInput::samples`], which is never empty.
    pub samples: Range<usize>,
    /// A bit for each lane that adds to the pose beneath. The others replace it.
    pub additive: u16,
    /// A bit for each lane whose layer is in model space.
    pub model_space: u16,
}

/// Values and weights are for the translation, the rotation and the scale.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OverrideInput {
    pub bone: u32,
    /// A bit for each lane that has this override.
    pub lanes: u16,
    pub additive: u16,
    pub values: [PerLane<Float4>; 3],
    pub weights: [PerLane<f32>; 3],
}

/// Goals are in the world, and apply in the order of these fields.
#[derive(Debug, Default)]
pub(crate) struct GoalsInput {
    pub foot_ik: FootIkInput,
    pub look_ats: Vec<LookAtInput>,
    pub reaches: Vec<ReachInput>,
    /// Each aligned bone that has a pin, or the placement, and its index in `PinTargets`.
    pub pin_targets: Vec<(Option<u32>, usize)>,
    /// What takes the block's own placements to the world, if they are not in it.
    pub placements: PerLane<Affine>,
    pub has_placements: bool,
}

#[derive(Debug, Default)]
pub(crate) struct FootIkInput {
    pub hips: u32,
    /// Empty unless some lane has foot IK.
    pub legs: ArrayVec<LimbBones, MAX_LEGS>,
    /// The fourth number is 1 in the lanes that have foot IK. In the others, all else is stale.
    pub shift: PerLane<Float4>,
    pub pitches: bool,
    pub pitch: PerLane<Float4>,
    /// Each foot's shift and tilt.
    pub feet: [[PerLane<Float4>; 2]; MAX_LEGS],
}

#[derive(Debug)]
pub(crate) struct LookAtInput {
    pub chain: LookAtChain,
    /// Equal chains have equal ids.
    pub chain_id: Index,
    /// The fourth number is the weight.
    pub target: PerLane<Float4>,
}

#[derive(Debug)]
pub(crate) struct ReachInput {
    pub limb: LimbBones,
    pub order: u32,
    /// For a grip, what its targets are relative to.
    pub socket: Option<Socket>,
    /// The fourth number is the weight.
    pub target: PerLane<Float4>,
    /// Some lane has a rotation that is not zero.
    pub turns_tip: bool,
    pub has_pole: bool,
    pub rotation: PerLane<Float4>,
    /// The fourth number is the softness.
    pub pole: PerLane<Float4>,
}

impl BlockInput {
    #[inline]
    pub fn clear(&mut self) {
        self.samples.clear();
        self.layers.clear();
        self.layer_weights.clear();
        self.overrides.clear();
        self.goals.foot_ik.legs.clear();
        self.goals.look_ats.clear();
        self.goals.reaches.clear();
        self.goals.pin_targets.clear();
    }
}

impl GoalsInput {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.foot_ik.legs.is_empty()
            && self.look_ats.is_empty()
            && self.reaches.is_empty()
            && self.pin_targets.is_empty()
    }
}
