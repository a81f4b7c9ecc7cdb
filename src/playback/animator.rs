//! The playback state of an instance that does more than play one clip.

use super::{LayerState, Mixer, Override, Playhead};
use crate::bake::{Baked, Slack};
use crate::math::Trs;

#[derive(Debug, Default)]
pub(crate) struct Animator {
    pub base: Mixer,
    /// In the order of their numbers, which is the order in which they apply.
    pub layers: Vec<LayerState>,
    /// By bone, in order.
    pub overrides: Vec<(u32, Override)>,
}

crate::reuse::clone_reusing_memory!(Animator { base, layers, overrides });

impl Animator {
    /// Lets go of every gait and mask, and keeps the memory.
    pub fn clear(&mut self) {
        self.base.clear();
        self.layers.clear();
        self.overrides.clear();
    }

    /// The playhead, if that is all there is.
    #[inline]
    pub fn as_plain(&self) -> Option<Playhead> {
        self.base.as_plain().filter(|_| self.layers.is_empty() && self.overrides.is_empty())
    }

    #[inline]
    pub fn advance(&mut self, character: &Baked, seconds: f64) {
        self.base.advance(character, seconds);
        self.layers.iter_mut().for_each(|layer| layer.mixer.advance(character, seconds));
    }

    /// Each layer's number and mixer, the base first.
    pub fn mixers(&self) -> impl Iterator<Item = (u8, &Mixer)> {
        let layers = self.layers.iter().map(|layer| (layer.number, &layer.mixer));
        [(0, &self.base)].into_iter().chain(layers)
    }

    /// Where the layer with this number is, or would go.
    pub fn find_layer(&self, number: u8) -> Result<usize, usize> {
        self.layers.binary_search_by_key(&number, |layer| layer.number)
    }

    /// Where the override of this bone is, or would go.
    pub fn find_override(&self, bone: u32) -> Result<usize, usize> {
        self.overrides.binary_search_by_key(&bone, |&(bone, _)| bone)
    }

    /// One bone's pose with the layers and its override on top, in scalar `f64`.
    pub fn finish(&self, character: &Baked, bone: usize, base: Trs) -> Trs {
        let pose = self.layers.iter().fold(base, |pose, layer| layer.apply(character, bone, pose));
        self.find_override(bone as u32).map_or(pose, |at| self.overrides[at].1.apply(pose))
    }

    /// What all of this can add to the character's reach, until the next request.
    pub fn slack(&self, character: &Baked) -> Slack {
        let layers = self.mixers().map(|(_, mixer)| {
            mixer
                .reachable_clips()
                .map(|clip| character.clip(clip).slack)
                .fold(Slack::NONE, Slack::or)
        });
        let overrides = self.overrides.iter().map(|(bone, it)| it.slack(character, *bone as usize));
        layers.chain(overrides).fold(Slack::NONE, Slack::and)
    }
}
