//! What an entry's figure plays over its clip or gait.

use anyhow::{Context, Result};
use cavalcade::{Character, ClipId, Crowd, Instance, Layer, Mask, Play};
use fastrand::Rng;

use super::file::LayerEntry;

pub struct SceneLayer {
    number: u8,
    clip: ClipId,
    mask: Option<Mask>,
    weight: f64,
    looping: bool,
    speed: f64,
}

impl SceneLayer {
    pub(super) fn all(entries: &[LayerEntry], character: &Character) -> Result<Vec<Self>> {
        let layer = |(entry, number): (&LayerEntry, usize)| {
            let branch = |top| Mask::new(character).with_branch(character.bone(top)?, 1.0);
            Ok(Self {
                number: number.try_into().ok().context("a figure has at most 255 layers")?,
                clip: character.clip(&entry.clip)?,
                mask: entry.mask.as_deref().map(branch).transpose()?,
                weight: entry.weight.unwrap_or(1.0),
                looping: entry.looping.unwrap_or(true),
                speed: entry.speed.unwrap_or(1.0),
            })
        };
        entries.iter().zip(1..).map(layer).collect()
    }

    /// With `phases`, it starts at a random time, unless it holds one pose.
    pub(super) fn give(
        &self,
        crowd: &mut Crowd,
        instance: Instance,
        phases: Option<&mut Rng>,
    ) -> Result<()> {
        let (id, character) = (instance.layer(self.number), crowd.character(instance)?);
        let phase = phases.filter(|_| self.speed != 0.0).map_or(0.0, Rng::f64);
        let play = Play::new(self.clip).speed(self.speed);
        let play = play.start_at(phase * character.clip_duration(self.clip)?);
        let is_additive = character.clip_is_additive(self.clip)?;
        let layer =
            if is_additive { Layer::additive() } else { Layer::overriding() }.weight(self.weight);
        crowd.set_layer(id, self.mask.as_ref().map_or(layer, |mask| layer.mask(mask)))?;
        Ok(crowd.play(id, if self.looping { play.looping() } else { play })?)
    }
}
