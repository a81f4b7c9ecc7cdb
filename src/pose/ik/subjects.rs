//! All that a survey is told of a batch of instances: plain numbers, lane by lane.

use bytemuck::Zeroable;
use fearless_simd::Simd;
use glam::DAffine3;

use super::Legs;
use super::legs::LegMetrics;
use super::sample::FootSample;
use crate::Affine;
use crate::character::MAX_LEGS;
use crate::playback::{LayerPlayback, PlaybackContext};
use crate::pose::kernel::{BATCH, Float4, LaneMask, Lanes, Row, each};

/// How many feet each lane of a batch plants. Their probes lie in that order.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FootCounts(pub [u8; BATCH]);

/// A lane that plants no feet holds whatever it last did.
pub(crate) struct BatchInput<'a> {
    pub(super) counts: FootCounts,
    pub(super) instances: [u32; BATCH],
    pub(super) placements: [Affine; BATCH],
    /// What `f32` leaves over of each origin, and then a 1 if feet lock.
    pub(super) leftovers: [Float4; BATCH],
    pub(super) metrics: [&'a LegMetrics; BATCH],
    pub(super) samples: [[FootSample; MAX_LEGS]; BATCH],
    pub(super) blend_errors: [[Float4; MAX_LEGS]; BATCH],
}

impl FootCounts {
    #[inline(always)]
    pub fn total(self) -> usize {
        self.0.iter().map(|&count| usize::from(count)).sum()
    }

    #[inline(always)]
    pub(super) fn most(self) -> usize {
        self.0.into_iter().fold(0, u8::max).into()
    }

    /// Which lanes have a `foot` of that number.
    #[inline(always)]
    pub(super) fn have<S: Simd>(self, simd: S, foot: usize) -> LaneMask<S> {
        let counts: Row = each!(lane in 0..BATCH => self.0[lane].into());
        Lanes::load(simd, &counts).gt(foot as f32)
    }

    /// For each lane that has a `foot` of that number, its place among all the feet of the batch.
    #[inline(always)]
    pub(super) fn places(self, foot: usize) -> [Option<usize>; BATCH] {
        let (mut places, mut first) = ([None; BATCH], 0);
        for (place, count) in places.iter_mut().zip(self.0) {
            *place = (foot < count.into()).then_some(first + foot);
            first += usize::from(count);
        }
        places
    }
}

impl<'a> BatchInput<'a> {
    pub fn new() -> Self {
        Self {
            counts: FootCounts::default(),
            instances: [0; BATCH],
            placements: Zeroable::zeroed(),
            leftovers: Zeroable::zeroed(),
            metrics: [&LegMetrics::NONE; BATCH],
            samples: Zeroable::zeroed(),
            blend_errors: Zeroable::zeroed(),
        }
    }

    /// Starts a batch. Each lane that has feet is then to be [`set`](Self::set).
    #[inline(always)]
    pub fn start(&mut self, counts: FootCounts) {
        self.counts = counts;
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, simd: S, lane: usize, subject: LaneInput<'a>) {
        let LaneInput { index, placement, legs, playback, context } = subject;
        self.instances[lane] = index;
        self.metrics[lane] = &legs.shared.metrics;
        self.placements[lane] = Affine::narrow(placement);
        let leftover = placement.translation - placement.translation.as_vec3().as_dvec3();
        self.leftovers[lane] = leftover.as_vec3().extend(legs.locks.into()).into();
        legs.shared.tracks.mix(
            simd,
            (playback, context),
            &mut self.samples[lane],
            &mut self.blend_errors[lane],
        );
    }
}

/// An instance that stands on its own feet.
pub(crate) struct LaneInput<'a> {
    pub index: u32,
    pub placement: &'a DAffine3,
    pub legs: &'a Legs,
    pub playback: LayerPlayback<'a>,
    pub context: PlaybackContext<'a>,
}
