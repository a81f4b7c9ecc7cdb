//! What an entry's figure plays over its clip or gait.

use anyhow::{Context, Result, bail};
use cavalcade::{Character, ClipId, Crowd, Instance, Layer, Mask, Play};
use fastrand::Rng;

use super::file::LayerEntry;
use super::states::SceneMachine;

pub struct SceneLayer {
    number: u8,
    content: Content,
    mask: Option<Mask>,
    is_additive: bool,
    is_in_model_space: bool,
    weight: f64,
}

enum Content {
    Clip { clip: ClipId, looping: bool, speed: f64 },
    Machine(SceneMachine),
}

impl SceneLayer {
    pub(super) fn all(entries: &[LayerEntry], character: &Character) -> Result<Vec<Self>> {
        let layer = |(entry, number): (&LayerEntry, usize)| {
            let branch = |top| Mask::new(character).with_branch(character.bone(top)?, 1.0);
            let (looping, speed) = (entry.looping.unwrap_or(true), entry.speed.unwrap_or(1.0));
            let (is_additive, content) = match (
                &entry.clip,
                SceneMachine::of(&entry.state, character, (None, speed))?,
            ) {
                (Some(name), None) => {
                    let clip = character.clip(name)?;
                    (character.clip_is_additive(clip)?, Content::Clip { clip, looping, speed })
                }
                (None, Some(machine)) if entry.looping.is_none() => {
                    (machine.is_additive, Content::Machine(machine))
                }
                _ => bail!(
                    "a layer has either a `clip`, which may `loop`, or a list of [[figure.layer.state]]"
                ),
            };
            Ok(Self {
                number: number.try_into().ok().context("a figure has at most 255 layers")?,
                content,
                mask: entry.mask.as_deref().map(branch).transpose()?,
                is_additive,
                is_in_model_space: entry.model_space,
                weight: entry.weight.unwrap_or(1.0),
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
        let id = instance.layer(self.number);
        let layer = if self.is_additive { Layer::additive() } else { Layer::overriding() }
            .weight(self.weight);
        let layer = if self.is_in_model_space { layer.model_space() } else { layer };
        crowd.set_layer(id, self.mask.as_ref().map_or(layer, |mask| layer.mask(mask)))?;
        match self.content {
            Content::Machine(ref machine) => machine.give(crowd, id, phases),
            Content::Clip { clip, looping, speed } => {
                let phase = phases.filter(|_| speed != 0.0).map_or(0.0, Rng::f64);
                let play = Play::new(clip).speed(speed);
                let play = play.start_at(phase * crowd.character(instance)?.clip_duration(clip)?);
                Ok(crowd.play(id, if looping { play.looping() } else { play })?)
            }
        }
    }
}
