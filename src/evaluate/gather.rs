//! From a crowd's state to a block's input. Nothing else in a frame reads what instances play.

use std::ops::Range;

use crate::character::Baked;
use crate::kernel::{BlockInput, LayerInput, MOST_LANES, OverrideInput, PerLane, Taps, prefetch};
use crate::playback::{MOST_TAPS, Mix, Repertoire, Tap};
use crate::store::Index;
use crate::{Affine, Crowd, Override};

/// A crowd as one view sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gatherer<'a> {
    crowd: &'a Crowd,
    ahead: f64,
    model_space: bool,
}

impl<'a> Gatherer<'a> {
    pub fn new(crowd: &'a Crowd, ahead: f64, model_space: bool) -> Self {
        Self { crowd, ahead, model_space }
    }

    /// Makes room for any part of up to so many `bones`, whichever thread it falls to.
    pub fn fit(&self, input: &mut BlockInput, bones: usize) {
        let layers = self.crowd.most_layers();
        clear(input);
        input.taps.reserve((1 + layers) * MOST_TAPS);
        input.layers.reserve(layers);
        input.layer_weights.reserve(layers * bones);
        input.overrides.reserve(self.most_overrides(bones));
    }

    /// How many of so many `bones` a block's lanes can override between them.
    pub fn most_overrides(&self, bones: usize) -> usize {
        if self.crowd.may_have_overrides() { bones } else { 0 }
    }

    /// Asks for the state of members to come. After the sort, they may be anywhere.
    #[inline]
    pub fn prefetch(&self, members: &[Index]) {
        for &member in members {
            self.crowd.state_in_memory(member, prefetch);
        }
    }

    /// Fills `input` with a lane for each of `members`, who are all of one character.
    pub fn fill(&self, members: &[Index], are_riders: bool, input: &mut BlockInput) {
        clear(input);
        let repertoire = self.crowd.repertoire(members[0]);
        self.place(members, are_riders, input);
        self.base(members, repertoire, input);
        if self.crowd.most_layers() > 0 {
            self.layers(members, repertoire, input);
        }
        if self.crowd.may_have_overrides() {
            self.overrides(members, &mut input.overrides);
        }
    }

    fn place(&self, members: &[Index], are_riders: bool, input: &mut BlockInput) {
        input.seated = are_riders && !self.model_space;
        if self.model_space {
            input.placements.fill(Affine::IDENTITY);
            return;
        }
        for (placement, &member) in input.placements.iter_mut().zip(members) {
            *placement = self.crowd.placement_ahead(member, self.ahead);
        }
    }

    fn base(&self, members: &[Index], repertoire: Repertoire<'_>, input: &mut BlockInput) {
        let mut mixes = Mixes::new(repertoire.character, &mut input.taps);
        for (lane, &member) in members.iter().enumerate() {
            let mut count = 0;
            self.crowd.base_deck(member).taps(
                repertoire,
                self.ahead,
                #[inline(always)]
                |tap| {
                    mixes.put(lane, count, tap);
                    count += 1;
                },
            );
            mixes.finish(lane, count);
        }
        input.base = mixes.range();
    }

    fn layers(&self, members: &[Index], repertoire: Repertoire<'_>, input: &mut BlockInput) {
        let mut stacks = arrayvec::ArrayVec::<_, MOST_LANES>::new();
        stacks.extend(members.iter().map(|&member| self.crowd.overlays(member)));
        for _ in 0..self.crowd.most_layers() {
            let mut mixes = Mixes::new(repertoire.character, &mut input.taps);
            let (mut strengths, mut additive) = (Strengths::default(), 0);
            for (lane, stack) in stacks.iter_mut().enumerate() {
                // A layer of no strength changes nothing, so the next takes its turn.
                for layer in stack {
                    let mut mix = Mix::new();
                    let strength = layer.mix(repertoire, self.ahead, &mut mix) as f32;
                    if strength > 0.0 {
                        mix.iter().enumerate().for_each(|(turn, &tap)| mixes.put(lane, turn, tap));
                        mixes.finish(lane, mix.len());
                        strengths.set(lane, strength, layer.mask);
                        additive |= u16::from(layer.additive) << lane;
                        break;
                    }
                }
            }
            if mixes.range().is_empty() {
                return;
            }
            input.layers.push(LayerInput { taps: mixes.range(), additive });
            strengths.spread(repertoire.character.bones.len(), &mut input.layer_weights);
        }
    }

    /// Merges the members' overrides by bone.
    fn overrides(&self, members: &[Index], inputs: &mut Vec<OverrideInput>) {
        for (lane, &member) in members.iter().enumerate() {
            for (bone, change) in self.crowd.overrides(member) {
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
    input.taps.clear();
    input.layers.clear();
    input.layer_weights.clear();
    input.overrides.clear();
}

#[inline]
fn set_override(input: &mut OverrideInput, lane: usize, change: &Override) {
    let (transform, padded) = (change.transform(), |[x, y, z]: [f32; 3]| [x, y, z, 0.0]);
    let values = [padded(transform.translation()), transform.rotation(), padded(transform.scale())];
    for (which, (value, weight)) in values.into_iter().zip(change.weights()).enumerate() {
        input.values[which][lane] = value;
        input.weights[which][lane] = weight as f32;
    }
    input.additive |= u16::from(change.is_additive()) << lane;
}

/// A mix for each lane, being added to a block's taps.
struct Mixes<'a> {
    character: &'a Baked,
    taps: &'a mut Vec<Taps>,
    first: usize,
}

impl<'a> Mixes<'a> {
    fn new(character: &'a Baked, taps: &'a mut Vec<Taps>) -> Self {
        Self { character, first: taps.len(), taps }
    }

    /// Sets a lane's tap number `turn`, once it has those before.
    #[inline(always)]
    fn put(&mut self, lane: usize, turn: usize, Tap { clip, time, weight }: Tap) {
        if self.first + turn == self.taps.len() {
            self.taps.push(Taps::default());
        }
        let taps = &mut self.taps[self.first + turn];
        taps.segments[lane] = self.character.segment(clip, time);
        taps.weights[lane] = weight as f32;
    }

    /// A lone tap weighs exactly 1, so that it has the same bits whether or not its neighbours mix.
    #[inline(always)]
    fn finish(&mut self, lane: usize, count: usize) {
        if count == 1 {
            self.taps[self.first].weights[lane] = 1.0;
        }
    }

    fn range(&self) -> Range<usize> {
        self.first..self.taps.len()
    }
}

/// How strongly each lane applies a layer, with the lanes that have one mask kept together.
#[derive(Default)]
struct Strengths<'a> {
    unmasked: PerLane<f32>,
    masked: arrayvec::ArrayVec<(&'a [f32], PerLane<f32>), MOST_LANES>,
}

impl<'a> Strengths<'a> {
    #[inline]
    fn set(&mut self, lane: usize, strength: f32, mask: Option<&'a [f32]>) {
        let Some(mask) = mask else { return self.unmasked[lane] = strength };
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
