//! All that the kernel is told of the instances in a block: plain numbers, lane by lane.

use std::ops::Range;

use super::lanes::{Float4, PerLane};
use crate::Affine;
use crate::character::Segment;

/// One part's input. A lane that is empty, or has less than its neighbours, holds the defaults,
/// which weigh nothing.
#[derive(Debug, Default)]
pub(crate) struct BlockInput {
    /// In the world, or from the seat if `seated`.
    pub placements: PerLane<Affine>,
    pub seated: bool,
    /// Each lane's first tap, then each one's second, and so on: the base's, then each layer's.
    pub taps: Vec<Taps>,
    /// The base's part of `taps`, which is never empty.
    pub base: Range<usize>,
    /// Each lane's first layer, then each one's second, and so on, whatever their kinds.
    pub layers: Vec<LayerInput>,
    /// For each layer, how strongly it applies to each bone.
    pub layer_weights: Vec<PerLane<f32>>,
    /// One for each bone that any lane overrides.
    pub overrides: Vec<OverrideInput>,
}

/// One clip for each lane: where to read it, and its weight in the lane's mix.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Taps {
    pub segments: PerLane<Segment>,
    pub weights: PerLane<f32>,
}

#[derive(Clone, Debug)]
pub(crate) struct LayerInput {
    /// Its part of [`BlockInput::taps`], which is never empty.
    pub taps: Range<usize>,
    /// A bit for each lane that adds to the pose beneath. The others take its place.
    pub additive: u16,
}

/// Values and weights are for the translation, the rotation and the scale.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OverrideInput {
    pub bone: u32,
    pub additive: u16,
    pub values: [PerLane<Float4>; 3],
    pub weights: [PerLane<f32>; 3],
}
