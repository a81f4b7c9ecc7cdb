//! The deterministic evaluator: one bone at a time, in scalar `f64`, on the baked frames.
//!
//! It follows the kernel's rules, but gives the same bits on every platform. So whatever feeds a
//! crowd's state, such as a bone query or a dismount, comes from here.

mod clip_bounds;
mod sample;
mod solving;

use std::iter::{Empty, empty};

use arrayvec::ArrayVec;
use glam::DAffine3;

use crate::Override;
use crate::character::{Baked, self_and_ancestors};
use crate::playback::{ClipSample, Mix, PlaybackContext, UpperLayer};
use crate::pose::rig::Socket;
use crate::support::math::Trs;
use crate::support::store::Table;
pub(crate) use clip_bounds::measure;
use sample::{Chain, Sampler};
pub(crate) use solving::{Correcting, Corrections, MAX_CORRECTIONS};

/// A chain is posed this many bones at a time, so that each layer is read once for them all.
const BATCH: usize = 16;

/// Everything that goes into one instance's pose.
pub(crate) struct Animation<'a, L, O> {
    pub context: PlaybackContext<'a>,
    pub base: &'a [ClipSample],
    /// The layers are taken this many seconds from now.
    pub ahead: f64,
    /// In the order in which they apply.
    pub layers: L,
    /// With their bones.
    pub overrides: O,
    /// What goals have made of some bones.
    pub corrections: &'a [(u32, Trs)],
}

/// An aligned bone in model space, in a mix of clips with nothing over it.
pub(crate) fn aligned_bone(character: &Baked, base: &[ClipSample], bone: usize) -> DAffine3 {
    alone(character, base, |animation| animation.aligned_bone(bone))
}

/// A seat in model space, in the rest pose.
pub(crate) fn socket_at_rest(character: &Baked, socket: Socket) -> DAffine3 {
    alone(character, &[ClipSample::at_rest(character)], |animation| animation.socket(socket))
}

type Alone<'a> = Animation<'a, Empty<UpperLayer<'a>>, Empty<(u32, &'a Override)>>;

fn alone<T>(character: &Baked, base: &[ClipSample], ask: impl FnOnce(Alone<'_>) -> T) -> T {
    let context = PlaybackContext { character, gaits: &Table::default() };
    ask(Animation {
        context,
        base,
        ahead: 0.0,
        layers: empty(),
        overrides: empty(),
        corrections: &[],
    })
}

impl<'a, L, O> Animation<'a, L, O>
where
    L: Iterator<Item = UpperLayer<'a>> + Clone,
    O: Iterator<Item = (u32, &'a Override)> + Clone,
{
    /// A bone in model space.
    pub fn bone(&self, bone: usize) -> DAffine3 {
        self.chain_from(bone, Chain::to(&self.context.character.channels.alignments[bone]))
    }

    /// The same, with the axes that baking gave it.
    pub fn aligned_bone(&self, bone: usize) -> DAffine3 {
        self.chain_from(bone, Chain::aligned())
    }

    /// Every bone's true local pose.
    pub fn local_pose(&self) -> Vec<Trs> {
        let alignments = &self.context.character.channels.alignments;
        let mut pose = Vec::with_capacity(alignments.len());
        self.each_local(0..alignments.len(), |bone, local| {
            pose.push(alignments[bone].restore(&local.normalised(), false));
        });
        pose
    }

    /// One bone's aligned local pose.
    fn local(&self, bone: usize) -> Trs {
        let mut found = Trs::IDENTITY;
        self.each_local([bone].into_iter(), |_, local| found = local.normalised());
        found
    }

    #[inline(always)]
    fn chain_from(&self, bone: usize, mut chain: Chain) -> DAffine3 {
        let alignments = &self.context.character.channels.alignments;
        self.up_from(
            bone,
            #[inline(always)]
            |bone, local| chain.hang_on(local, &alignments[bone]),
        );
        chain.matrix()
    }

    /// What a rider's offset starts from, in model space.
    pub fn socket(&self, Socket { bone, inherit_scale }: Socket) -> DAffine3 {
        if inherit_scale { self.bone(bone as usize) } else { self.unscaled_bone(bone as usize) }
    }

    /// A bone in model space, without its scale or that of its ancestors.
    fn unscaled_bone(&self, bone: usize) -> DAffine3 {
        let alignments = &self.context.character.channels.alignments;
        let (mut chain, mut alone) = (Chain::to(&alignments[bone]), Trs::IDENTITY);
        self.up_from(bone, |bone, local| {
            chain.hang_on(local, &alignments[bone]);
            let local = alignments[bone].restore(&local.normalised(), false);
            alone.rotation = local.rotation * sample::mirrored(alone.rotation, local.scale);
        });
        Trs { translation: chain.matrix().translation, ..alone }.matrix()
    }

    /// Gives `each` a bone and its aligned local pose, then its parent's, and so on up to a root.
    /// Their rotations may have any length.
    #[inline(always)]
    fn up_from(&self, bone: usize, each: impl FnMut(usize, &Trs)) {
        self.each_local(self_and_ancestors(&self.context.character.bones, bone), each);
    }

    #[inline(always)]
    fn each_local(&self, bones: impl Iterator<Item = usize>, mut each: impl FnMut(usize, &Trs)) {
        let character = self.context.character;
        let mut base = Sampler::new(character);
        self.base.iter().for_each(|&sample| base.add(sample));

        let mut bones = bones.peekable();
        let is_changed = self.overrides.clone().next().is_some() || !self.corrections.is_empty();
        if self.layers.clone().next().is_none() && !is_changed {
            return base.each_pose(bones, each);
        }
        while bones.peek().is_some() {
            let mut batch = ArrayVec::<_, BATCH>::new();
            for bone in bones.by_ref().take(BATCH) {
                batch.push((bone, base.pose(bone)));
            }
            for layer in self.layers.clone() {
                self.lay(&layer, &mut batch);
            }
            for (overridden, change) in self.overrides.clone() {
                if let Some((_, local)) = batch.iter_mut().find(|it| it.0 == overridden as usize) {
                    let alignment = &character.channels.alignments[overridden as usize];
                    *local = alignment.align(&change.apply(alignment.restore(local, false)), false);
                }
            }
            for (bone, local) in &batch {
                let corrected = self.corrections.iter().find(|it| it.0 as usize == *bone);
                each(*bone, corrected.map_or(local, |(_, corrected)| corrected));
            }
        }
    }

    fn lay(&self, layer: &UpperLayer<'_>, locals: &mut [(usize, Trs)]) {
        let mut mix = Mix::new();
        let present = layer.samples(self.context, self.ahead, |sample| mix.push(sample));
        let mut sampler = Sampler::new(self.context.character);
        mix.into_iter().for_each(|sample| {
            sampler.add(ClipSample { weight: sample.weight / present, ..sample })
        });
        for (bone, local) in locals {
            let weight =
                layer.strength(present) * layer.mask.map_or(1.0, |mask| mask[*bone].into());
            if weight > 0.0 {
                let over = sampler.pose(*bone);
                *local = match layer.additive {
                    true => local.plus(&Trs::IDENTITY.mixed(&over, weight)),
                    false => local.mixed(&over, weight),
                };
            }
        }
    }
}
