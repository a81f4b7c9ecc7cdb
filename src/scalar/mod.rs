//! The deterministic evaluator: one bone at a time, in scalar `f64`, on the baked frames.
//!
//! It follows the kernel's rules, but gives the same bits on every platform. So whatever feeds a
//! crowd's state, such as a bone query or a dismount, comes from here.

mod blur;
mod chain;
mod envelope;
mod sample;

use arrayvec::ArrayVec;
use glam::DAffine3;

use crate::Override;
use crate::armature::lineage;
use crate::math::Trs;
use crate::playback::{Mix, Overlay, Repertoire, Tap};
use crate::rig::Seat;
use chain::Chain;
pub(crate) use envelope::measure;
use sample::Sampler;

/// A chain is posed this many bones at a time, so that each layer is read once for them all.
const BATCH: usize = 16;

/// Everything that goes into one instance's pose.
pub(crate) struct Animation<'a, L, O> {
    pub repertoire: Repertoire<'a>,
    pub base: &'a [Tap],
    /// The layers are taken this many seconds from now.
    pub ahead: f64,
    /// In the order in which they apply.
    pub layers: L,
    /// With their bones.
    pub overrides: O,
}

impl<'a, L, O> Animation<'a, L, O>
where
    L: Iterator<Item = Overlay<'a>> + Clone,
    O: Iterator<Item = (u32, &'a Override)> + Clone,
{
    /// A bone in model space.
    pub fn bone(&self, bone: usize) -> DAffine3 {
        let alignments = &self.repertoire.character.channels.alignments;
        let mut chain = Chain::to(&alignments[bone]);
        self.up_from(
            bone,
            #[inline(always)]
            |bone, local| chain.hang_on(local, &alignments[bone]),
        );
        chain.matrix()
    }

    /// What a rider's offset starts from, in model space.
    pub fn seat(&self, Seat { bone, inherit_scale }: Seat) -> DAffine3 {
        if inherit_scale { self.bone(bone as usize) } else { self.unscaled_bone(bone as usize) }
    }

    /// A bone in model space, without its scale or that of its ancestors.
    fn unscaled_bone(&self, bone: usize) -> DAffine3 {
        let alignments = &self.repertoire.character.channels.alignments;
        let (mut chain, mut alone) = (Chain::to(&alignments[bone]), Trs::IDENTITY);
        self.up_from(bone, |bone, local| {
            chain.hang_on(local, &alignments[bone]);
            let local = alignments[bone].restore(&local.normalised(), false);
            alone.rotation = local.rotation * chain::mirrored(alone.rotation, local.scale);
        });
        Trs { translation: chain.matrix().translation, ..alone }.matrix()
    }

    /// Gives `each` a bone and its aligned local pose, then its parent's, and so on up to a root.
    /// Their rotations may have any length.
    #[inline(always)]
    fn up_from(&self, bone: usize, mut each: impl FnMut(usize, &Trs)) {
        let character = self.repertoire.character;
        let mut base = Sampler::new(character);
        self.base.iter().for_each(|&tap| base.add(tap));

        let mut ancestors = lineage(&character.bones, bone).peekable();
        if self.layers.clone().next().is_none() && self.overrides.clone().next().is_none() {
            return base.each_pose(ancestors, each);
        }
        while ancestors.peek().is_some() {
            let mut batch = ArrayVec::<_, BATCH>::new();
            for bone in ancestors.by_ref().take(BATCH) {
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
            batch.iter().for_each(|(bone, local)| each(*bone, local));
        }
    }

    fn lay(&self, layer: &Overlay<'_>, locals: &mut [(usize, Trs)]) {
        let mut mix = Mix::new();
        let present = layer.taps(self.repertoire, self.ahead, |tap| mix.push(tap));
        let mut sampler = Sampler::new(self.repertoire.character);
        mix.into_iter().for_each(|tap| sampler.add(Tap { weight: tap.weight / present, ..tap }));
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
