//! What is laid over the base layer: upper layers, overrides, ragdolls and float channels.

use cavalcade::{FloatId, Instance, Layer, Override, Transform};
use common::arrays::{affines, numbers, one_character, vectors_or};
use common::error::{Result, invalid};
use wasm_bindgen::prelude::*;

use super::Crowd;
use crate::parts::Mask;

#[wasm_bindgen]
impl Crowd {
    pub fn set_layer(
        &mut self,
        instances: &[u64],
        layer: u8,
        weights: &[f64],
        mask: Option<Mask>,
        additive: bool,
        model_space: bool,
    ) -> Result<()> {
        let kind = if additive { Layer::additive() } else { Layer::overriding() };
        let kind = if model_space { kind.model_space() } else { kind };
        let kind = mask.as_ref().map_or(kind, |mask| kind.mask(&mask.0));
        let weights = numbers("weight", weights, instances.len())?;
        let settings = Vec::from_iter(weights.into_iter().map(|weight| kind.weight(weight)));
        Ok(self.inner.set_layer_bulk(&self.live(instances)?, layer, &settings)?)
    }

    pub fn remove_layer(&mut self, instances: &[u64], layer: u8) -> Result<()> {
        Ok(self.inner.remove_layer_bulk(&self.live(instances)?, layer)?)
    }

    pub fn set_override(
        &mut self,
        instances: &[u64],
        bone: &str,
        translations: Option<Vec<f32>>,
        rotations: Option<Vec<f32>>,
        scales: Option<Vec<f32>>,
        offset: bool,
        weights: &[f64],
    ) -> Result<()> {
        let only_turns = rotations.is_some() && translations.is_none() && scales.is_none();
        let (all, count) = (self.live(instances)?, instances.len());
        let Some(character) = one_character(&self.inner, &all)? else { return Ok(()) };
        let bone = character.bone(bone)?;
        let unset =
            if offset { Transform::IDENTITY } else { character.bones()[bone.index()].rest() };
        let translations = vectors_or("translation", translations, count, unset.translation())?;
        let rotations = vectors_or("rotation", rotations, count, unset.rotation())?;
        let scales = vectors_or("scale", scales, count, unset.scale())?;
        let weights = numbers("weight", weights, count)?;
        let changes = Vec::from_iter((0..count).map(|entry| {
            let moved = Transform::from_translation(translations[entry]);
            let pose = moved.with_rotation(rotations[entry]).with_scale(scales[entry]);
            let change = match (offset, only_turns) {
                (true, _) => Override::offset(pose),
                (false, true) => Override::rotation(rotations[entry]),
                (false, false) => Override::pose(pose),
            };
            change.weight(weights[entry])
        }));
        Ok(self.inner.set_override_bulk(&all, bone, &changes)?)
    }

    pub fn remove_override(&mut self, instances: &[u64], bone: &str) -> Result<()> {
        let all = self.live(instances)?;
        let Some(character) = one_character(&self.inner, &all)? else { return Ok(()) };
        let bone = character.bone(bone)?;
        self.each(&all, |crowd, it| crowd.remove_override(it, bone))
    }

    /// `bones` are measured from the crowd's origin, as the bones that it gives are.
    pub fn set_ragdoll(&mut self, instances: &[u64], bones: &[f64], weights: &[f64]) -> Result<()> {
        let all = self.live(instances)?;
        let Some(character) = one_character(&self.inner, &all)? else { return Ok(()) };
        let (given, count) = (bones.len(), all.len() as u64 * character.bones().len() as u64);
        if given as u64 != 16 * count {
            let wanted = "a matrix for each bone of each instance";
            return Err(invalid(format!(
                "the length of bones is {given}, not {}: {wanted}",
                16 * count
            )));
        }
        let bones = affines("bones", bones, given / 16, [0.0; 3])?;
        Ok(self.inner.set_ragdoll_bulk(&all, &bones, &numbers("weight", weights, all.len())?)?)
    }

    pub fn set_float(&mut self, instances: &[u64], channel: &str, values: &[f32]) -> Result<()> {
        let all = self.live(instances)?;
        let (values, channels) =
            (numbers("values", values, all.len())?, self.channels(&all, channel)?);
        // If the largest value is accepted then so are all, and no entry can fail after another.
        let largest = (0..all.len()).max_by(|&a, &b| values[a].abs().total_cmp(&values[b].abs()));
        for entry in largest.into_iter().chain(0..all.len()) {
            self.inner.set_float(all[entry], channels[entry], values[entry])?;
        }
        Ok(())
    }

    pub fn clear_float(&mut self, instances: &[u64], channel: &str) -> Result<()> {
        let all = self.live(instances)?;
        for (&instance, channel) in all.iter().zip(self.channels(&all, channel)?) {
            self.inner.clear_float(instance, channel)?;
        }
        Ok(())
    }

    pub fn floats(&self, instances: &[u64], channel: &str) -> Result<Vec<f32>> {
        self.ask_each(instances, |crowd, it| crowd.float(it, crowd.character(it)?.float(channel)?))
    }
}

impl Crowd {
    /// The channel of that name in each instance's character.
    fn channels(&self, all: &[Instance], name: &str) -> Result<Vec<FloatId>> {
        all.iter().map(|&it| Ok(self.inner.character(it)?.float(name)?)).collect()
    }
}
