//! From a crowd's state to a block's input. Nothing else in a frame reads what instances play.

use std::ops::Range;

use arrayvec::ArrayVec;
use glam::DAffine3;

use super::View;
use super::rounding::{RoundedMix, Rounding};
use crate::character::Baked;
use crate::crowd::{HighWaterMarks, Viewpoint};
use crate::playback::{self, ClipSample, MAX_SAMPLES, Mix, PlaybackContext};
use crate::pose::kernel::{
    BlockInput, LaneSamples, LayerInput, MAX_LANES, OverrideInput, PerLane, PinTargets,
};
use crate::pose::rig::Socket;
use crate::pose::scalar::MAX_CORRECTIONS;
use crate::support::store::Index;
use crate::{Affine, Crowd, Override, Result};

/// A crowd as one view sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gatherer<'a> {
    crowd: &'a Crowd,
    pub(super) ahead: f64,
    /// Palettes leave out placements.
    pub(super) model_space: bool,
    /// Goals are met at the levels of detail below this.
    goal_levels: usize,
    rounding: Option<Rounding>,
}

impl<'a> Gatherer<'a> {
    pub fn new(crowd: &'a Crowd, view: &View<'_>) -> Result<Self> {
        playback::check_time("time ahead", view.ahead)?;
        let rounding = Rounding::of(view)?;
        let model_space = view.model_space || rounding.is_some();
        let goal_levels = if crowd.peaks().goals > 0 { view.goal_levels } else { 0 };
        Ok(Self { crowd, ahead: view.ahead, model_space, goal_levels, rounding })
    }

    #[inline(always)]
    pub fn crowd(&self) -> &'a Crowd {
        self.crowd
    }

    /// In the world, or for a rider from its seat.
    #[inline(always)]
    pub fn placement(&self, member: Index) -> Affine {
        self.crowd.placement_ahead(member, self.ahead)
    }

    /// All that goes into an instance's pose, if the view shares poses and this one can be shared.
    #[inline(always)]
    pub fn rounded_mix(&self, member: Index, level: usize) -> RoundedMix {
        let Self { crowd, ahead, .. } = *self;
        let context = crowd.context(member);
        let rounding = self.rounding.filter(|_| {
            crowd.shows_only_its_base(member, ahead) && !self.shows_goals(member, level)
        });
        let Some(rounding) = rounding else { return RoundedMix::NONE };
        let mut rounder = rounding.start(context.character);
        crowd.base_deck(member).samples(
            context,
            ahead,
            #[inline(always)]
            |sample| rounder.add(sample),
        );
        rounder.finish()
    }

    #[inline(always)]
    fn shows_goals(&self, member: Index, level: usize) -> bool {
        level < self.goal_levels && self.crowd.shows_goals(member, self.ahead)
    }

    /// What the base layer samples: rounded if the pose is shared, and otherwise exact.
    #[inline(never)]
    pub(super) fn base_mix(&self, member: Index, level: usize) -> Mix {
        let (context, mut mix) = (self.crowd.context(member), Mix::new());
        let rounded = self.rounded_mix(member, level);
        match self.rounding.filter(|_| rounded.is_some()) {
            Some(rounding) => mix.extend(rounding.samples(rounded, context.character)),
            None => {
                self.crowd.base_deck(member).samples(context, self.ahead, |sample| mix.push(sample))
            }
        }
        mix
    }

    /// One of a host's seats in its model space.
    pub fn socket(&self, host: Index, socket: Socket, level: usize) -> DAffine3 {
        let base = |member| self.base_mix(member, level);
        if !self.shows_goals(host, level) {
            return self.crowd.animation(host, &base(host), self.ahead).socket(socket);
        }
        let viewpoint = Viewpoint { ahead: self.ahead, level: Some(level), base: &base };
        self.crowd.posed_animation(&self.crowd.posed(host, viewpoint)).socket(socket)
    }

    /// Makes room for any part of up to so many `bones`, whichever thread it falls to.
    pub fn fit(&self, input: &mut BlockInput, bones: usize) {
        let HighWaterMarks { layers, layer_weights, .. } = self.crowd.peaks();
        clear(input);
        input.samples.reserve((1 + layers) * MAX_SAMPLES);
        input.layers.reserve(layers);
        input.layer_weights.reserve(layer_weights.min(layers * bones));
        input.overrides.reserve(bones.min(self.crowd.peaks().overrides * MAX_LANES));
        input.goals.gazes.reserve(self.max_goals());
        input.goals.reaches.reserve(self.max_goals());
        input.goals.pin_targets.reserve(self.max_goals());
    }

    /// How many different goals the lanes of one part can have between them.
    pub fn max_goals(&self) -> usize {
        self.crowd.peaks().goals * MAX_LANES
    }

    /// How many of so many `bones` a block's lanes can override or correct between them.
    pub fn most_amended(&self, bones: usize) -> usize {
        let HighWaterMarks { overrides, goals, .. } = self.crowd.peaks();
        bones.min((overrides + if goals > 0 { MAX_CORRECTIONS } else { 0 }) * MAX_LANES)
    }

    /// Asks for the state of members to come. After the sort, they may be anywhere.
    #[inline]
    pub fn prefetch(&self, members: &[Index]) {
        for &member in members {
            self.crowd.prefetch_state(member);
        }
    }

    /// Fills `input` with a lane for each of `members`, who are all of one character.
    pub fn fill(
        &self,
        members: &[Index],
        are_riders: bool,
        level: usize,
        pin_targets: &mut PinTargets,
        input: &mut BlockInput,
    ) {
        clear(input);
        let context = self.crowd.context(members[0]);
        self.place(members, are_riders, input);
        self.base(members, level, context, input);
        if self.crowd.peaks().layers > 0 {
            self.layers(members, context, input);
        }
        if self.crowd.peaks().overrides > 0 {
            self.overrides(members, &mut input.overrides);
        }
        if level < self.goal_levels {
            self.goals(members, level, pin_targets, &mut input.goals);
        }
    }

    fn place(&self, members: &[Index], are_riders: bool, input: &mut BlockInput) {
        input.is_mounted = are_riders && !self.model_space;
        if self.model_space {
            input.placements.fill(Affine::IDENTITY);
            return;
        }
        for (placement, &member) in input.placements.iter_mut().zip(members) {
            *placement = self.placement(member);
        }
    }

    fn base(
        &self,
        members: &[Index],
        level: usize,
        context: PlaybackContext<'_>,
        input: &mut BlockInput,
    ) {
        let mut mixes = Mixes::default();
        for (lane, &member) in members.iter().enumerate() {
            match self.rounding {
                None => self.crowd.base_deck(member).samples(context, self.ahead, mixes.lane(lane)),
                Some(_) => self.base_mix(member, level).into_iter().for_each(mixes.lane(lane)),
            }
        }
        input.base = mixes.find_frames(context.character, members.len(), &mut input.samples);
    }

    fn layers(&self, members: &[Index], context: PlaybackContext<'_>, input: &mut BlockInput) {
        let mut stacks = ArrayVec::<_, MAX_LANES>::new();
        stacks.extend(members.iter().map(|&member| self.crowd.overlays(member)));
        for _ in 0..self.crowd.peaks().layers {
            let mut mixes = Mixes::default();
            let (mut strengths, mut additive) = (Strengths::default(), 0);
            for (lane, stack) in stacks.iter_mut().enumerate() {
                // A layer of no strength changes nothing, so the next takes its turn.
                for layer in stack.filter(|layer| layer.weight > 0.0) {
                    let present = layer.samples(context, self.ahead, mixes.lane(lane));
                    if present > 0.0 {
                        mixes.normalise(lane, present);
                        strengths.set(lane, layer.strength(present) as f32, layer.mask);
                        additive |= u16::from(layer.additive) << lane;
                        break;
                    }
                }
            }
            let samples = mixes.find_frames(context.character, members.len(), &mut input.samples);
            if samples.is_empty() {
                return;
            }
            input.layers.push(LayerInput { samples, additive });
            strengths.spread(context.character.bones.len(), &mut input.layer_weights);
        }
    }

    /// Merges the members' overrides by bone.
    fn overrides(&self, members: &[Index], inputs: &mut Vec<OverrideInput>) {
        for (lane, &member) in members.iter().enumerate() {
            for (bone, change) in self.crowd.overrides_of(member) {
                let place = inputs.binary_search_by_key(&bone, |input| input.bone).unwrap_or_else(
                    |place| {
                        inputs.insert(place, OverrideInput { bone, ..OverrideInput::default() });
                        place
                    },
                );
                set_override(&mut inputs[place], lane, change);
            }
        }
    }
}

fn clear(input: &mut BlockInput) {
    input.samples.clear();
    input.layers.clear();
    input.layer_weights.clear();
    input.overrides.clear();
    input.goals.clear();
}

#[inline]
fn set_override(input: &mut OverrideInput, lane: usize, change: &Override) {
    let (transform, padded) = (change.get_transform(), |[x, y, z]: [f32; 3]| [x, y, z, 0.0]);
    let values = [padded(transform.translation()), transform.rotation(), padded(transform.scale())];
    for (which, (value, weight)) in values.into_iter().zip(change.weights()).enumerate() {
        input.values[which][lane] = value;
        input.weights[which][lane] = weight as f32;
    }
    input.additive |= u16::from(change.is_offset()) << lane;
}

/// Each lane's first tap, then each one's second, and so on.
#[derive(Default)]
struct Mixes(ArrayVec<PerLane<ClipSample>, MAX_SAMPLES>);

impl Mixes {
    /// Takes one lane's taps, in order.
    #[inline(always)]
    fn lane(&mut self, lane: usize) -> impl FnMut(ClipSample) {
        let mut turn = 0;
        move |sample| {
            if turn == self.0.len() {
                self.add_turn();
            }
            self.0[turn][lane] = sample;
            turn += 1;
        }
    }

    /// Makes one lane's weights, which sum to `total`, sum to 1.
    #[inline]
    fn normalise(&mut self, lane: usize, total: f64) {
        if total != 1.0 {
            self.0.iter_mut().for_each(|samples| samples[lane].weight /= total);
        }
    }

    #[inline(never)]
    fn add_turn(&mut self) {
        self.0.push(PerLane::default());
    }

    /// Adds the frames of so many `lanes` to `all`, and says where. Each search is a long chain of
    /// loads, and in a loop of their own several run at once.
    fn find_frames(
        &self,
        character: &Baked,
        lanes: usize,
        all: &mut Vec<LaneSamples>,
    ) -> Range<usize> {
        let first = all.len();
        all.resize(first + self.0.len(), LaneSamples::default());
        for (samples, found) in self.0.iter().zip(&mut all[first..]) {
            for (lane, sample) in samples.iter().enumerate().take(lanes) {
                found.segments[lane] = character.segment(sample.clip, sample.time);
                found.weights[lane] = sample.weight as f32;
            }
        }
        first..all.len()
    }
}

/// How strongly each lane applies a layer, with the lanes that have one mask kept together.
#[derive(Default)]
struct Strengths<'a> {
    unmasked: PerLane<f32>,
    masked: ArrayVec<(&'a [f32], PerLane<f32>), MAX_LANES>,
}

impl<'a> Strengths<'a> {
    #[inline]
    fn set(&mut self, lane: usize, strength: f32, mask: Option<&'a [f32]>) {
        let Some(mask) = mask else {
            self.unmasked[lane] = strength;
            return;
        };
        let place = self.masked.iter().position(|&(other, _)| std::ptr::eq(other, mask));
        let place = place.unwrap_or_else(|| {
            self.masked.push((mask, PerLane::default()));
            self.masked.len() - 1
        });
        self.masked[place].1[lane] = strength;
    }

    /// Adds the strengths at each of so many `bones` to `weights`.
    fn spread(&self, bones: usize, weights: &mut Vec<PerLane<f32>>) {
        let first = weights.len();
        weights.resize(first + bones, self.unmasked);
        for &(mask, strengths) in &self.masked {
            for (at_bone, &factor) in weights[first..].iter_mut().zip(mask) {
                *at_bone = std::array::from_fn(|lane| at_bone[lane] + strengths[lane] * factor);
            }
        }
    }
}
