//! A block's local pose: each lane's clips, then its layers, then its overrides.

use glam::DVec4;

use super::Frame;
use crate::bake::Baked;
use crate::crowd::Index;
use crate::kernel::{LANES, Quad, Strength, Taps, Term};
use crate::playback::{Animator, Mix};

type Animators<'a> = [Option<&'a Animator>; LANES];

impl Frame<'_> {
    /// Fills the first channels of `pose`: the `keyed` ones, or all if there are overrides. Says
    /// how many that is.
    pub(super) fn sample(
        &self,
        character: &Baked,
        keyed: usize,
        members: &[Index; LANES],
        pose: &mut [Quad],
        scratch: &mut [Quad],
    ) -> usize {
        if members.iter().all(|&member| self.crowd.animator(member).is_none()) {
            let mut taps = Taps::default();
            for (segment, &member) in taps.segments.iter_mut().zip(members) {
                *segment =
                    self.crowd.playbacks[member].head.sample_ahead(self.ahead).segment(character);
            }
            self.kernel.sample(Term::Only, &taps, &character.channels, &mut pose[..keyed]);
            return keyed;
        }
        let (mut mixes, mut animators) = (<[Mix; LANES]>::default(), Animators::default());
        for (lane, &member) in members.iter().enumerate() {
            self.crowd.mix_ahead(member, self.ahead, &mut mixes[lane]);
            animators[lane] = self.crowd.animator(member);
        }
        self.mix(character, &mixes, &mut pose[..keyed]);
        self.lay_layers(character, &animators, &mut scratch[..keyed], &mut pose[..keyed]);
        apply_overrides(character, &animators, keyed, pose)
    }

    /// Each lane's first clip, then each one's second, and so on. An empty mix is the rest pose.
    fn mix(&self, character: &Baked, mixes: &[Mix; LANES], pose: &mut [Quad]) {
        let terms = mixes.iter().map(|mix| mix.0.len()).fold(1, usize::max);
        let rest = character.clip(character.rest_clip()).timeline.segment(0.0);
        let mut taps = Taps::default();
        for term in 0..terms {
            for (lane, Mix(samples)) in mixes.iter().enumerate() {
                let sample = samples.get(term).or(samples.first());
                taps.segments[lane] = sample.map_or(rest, |sample| sample.segment(character));
                taps.weights.0[lane] = match samples.get(term) {
                    _ if term == 0 && samples.len() <= 1 => 1.0,
                    Some(sample) => sample.weight as f32,
                    None => 0.0,
                };
            }
            let term = match term {
                0 if terms == 1 => Term::Only,
                0 => Term::First,
                _ => Term::Further,
            };
            self.kernel.sample(term, &taps, &character.channels, pose);
        }
    }

    /// Each lane's first layer, then each one's second, and so on, whatever their kinds.
    fn lay_layers(
        &self,
        character: &Baked,
        animators: &Animators<'_>,
        scratch: &mut [Quad],
        pose: &mut [Quad],
    ) {
        let most = animators.iter().flatten().map(|animator| animator.layers.len()).max();
        for depth in 0..most.unwrap_or(0) {
            let mut mixes = <[Mix; LANES]>::default();
            let mut strengths = [Strength::default(); LANES];
            for (lane, animator) in animators.iter().enumerate() {
                let Some(layer) = animator.and_then(|it| it.layers.get(depth)) else { continue };
                let weight = layer.mix(character, self.ahead, &mut mixes[lane]) as f32;
                strengths[lane] =
                    Strength { weight, mask: layer.mask.as_deref(), additive: layer.additive };
            }
            if strengths.iter().any(|strength| strength.weight > 0.0) {
                self.mix(character, &mixes, scratch);
                self.kernel.overlay(scratch, &strengths, &character.channels.keyed, pose);
            }
        }
    }
}

/// Overrides are few and may touch any channel, so they are scalar, and make every channel vary.
fn apply_overrides(
    character: &Baked,
    animators: &Animators<'_>,
    keyed: usize,
    pose: &mut [Quad],
) -> usize {
    if animators.iter().flatten().all(|animator| animator.overrides.is_empty()) {
        return keyed;
    }
    let rest = &character.channels.rest;
    for (quad, &value) in pose.iter_mut().zip(rest).skip(keyed) {
        *quad = Quad::splat(value);
    }
    for (lane, animator) in animators.iter().enumerate() {
        for (bone, change) in animator.iter().flat_map(|animator| &animator.overrides) {
            let channels = character.channels.of_bone[*bone as usize];
            let read =
                |number: u32, _| DVec4::from(pose[number as usize].lane(lane).map(f64::from));
            let changed = change.apply(channels.pose(read));
            for (number, property) in channels.each() {
                pose[number as usize].set_lane(lane, property.of(&changed).as_vec4().into());
            }
        }
    }
    rest.len()
}
