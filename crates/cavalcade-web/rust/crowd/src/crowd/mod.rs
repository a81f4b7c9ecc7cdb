//! The crowd: who is in it, its clock, and its bytes.

mod draw_list;
mod goals;
mod layers;
mod placing;
mod playing;
mod queries;
mod replay;

use std::collections::HashSet;

use cavalcade::{Evaluator, Instance};
use common::arrays::{bits, handles};
use common::error::{Result, failure, invalid};
use wasm_bindgen::prelude::*;

use crate::character::Character;

/// With more, a frame could run out of the module's 4 GiB, which would end it.
const MAX_INSTANCES: usize = 2_000_000;

#[wasm_bindgen]
pub struct Crowd {
    inner: cavalcade::Crowd,
    evaluator: Evaluator,
    scratch: draw_list::Scratch,
}

impl From<cavalcade::Crowd> for Crowd {
    fn from(inner: cavalcade::Crowd) -> Self {
        Self { inner, evaluator: Evaluator::new(), scratch: Default::default() }
    }
}

impl Crowd {
    fn live(&self, instances: &[u64]) -> Result<Vec<Instance>> {
        handles(&self.inner, "instances", instances)
    }

    /// For a call whose outcome is the same for all live instances, so that it fails for the first or none.
    fn each(
        &mut self,
        instances: &[Instance],
        mut call: impl FnMut(&mut cavalcade::Crowd, Instance) -> cavalcade::Result<()>,
    ) -> Result<()> {
        Ok(instances.iter().try_for_each(|&it| call(&mut self.inner, it))?)
    }

    fn ask_each<T>(
        &self,
        instances: &[u64],
        ask: impl Fn(&cavalcade::Crowd, Instance) -> cavalcade::Result<T>,
    ) -> Result<Vec<T>> {
        self.live(instances)?.into_iter().map(|it| Ok(ask(&self.inner, it)?)).collect()
    }
}

#[wasm_bindgen]
impl Crowd {
    #[wasm_bindgen(constructor)]
    pub fn new(origin: &[f64]) -> Result<Self> {
        let origin = origin.try_into().map_err(|_| invalid("origin must be three numbers"))?;
        Ok(cavalcade::Crowd::with_origin(origin)?.into())
    }

    pub fn from_bytes(bytes: &[u8], characters: Vec<Character>, by_name: bool) -> Result<Self> {
        let characters = Vec::from_iter(characters.into_iter().map(|it| it.0));
        let load = if by_name {
            cavalcade::Crowd::from_bytes_by_name
        } else {
            cavalcade::Crowd::from_bytes
        };
        Ok(load(bytes, &characters)?.into())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.inner.to_bytes()
    }

    pub fn checksum(&self) -> u64 {
        self.inner.checksum()
    }

    pub fn copy_from(&mut self, source: &Self) {
        self.inner.clone_from(&source.inner);
    }

    pub fn origin(&self) -> Vec<f64> {
        self.inner.origin().into()
    }

    pub fn size(&self) -> usize {
        self.inner.len()
    }

    pub fn has(&self, instance: u64) -> bool {
        self.inner.contains(Instance::from_bits(instance))
    }

    pub fn instances(&self) -> Vec<u64> {
        bits(self.inner.instances())
    }

    /// The first of each character.
    pub fn representatives(&self, instances: &[u64]) -> Result<Vec<u64>> {
        let mut firsts = self.live(instances)?;
        firsts.dedup_by_key(|it| self.inner.character(*it).ok());
        let mut seen = HashSet::new();
        firsts.retain(|&it| seen.insert(self.fingerprint(it.to_bits()).ok()));
        Ok(bits(firsts))
    }

    pub fn fingerprint(&self, instance: u64) -> Result<u64> {
        Ok(self.inner.character(Instance::from_bits(instance))?.fingerprint())
    }

    pub fn character(&self, instance: u64) -> Result<Character> {
        Ok(Character(self.inner.character(Instance::from_bits(instance))?.clone()))
    }

    pub fn spawn(&mut self, character: &Character, at: &placing::Placements) -> Result<Vec<u64>> {
        if self.inner.len() + at.count() > MAX_INSTANCES {
            let message = format!("a crowd on the web holds at most {MAX_INSTANCES} instances");
            return Err(failure("LimitExceeded", message));
        }
        let placements =
            at.affines(at.count(), self.inner.origin(), |_| Ok(character.0.up_axis()))?;
        Ok(bits(self.inner.spawn_bulk(&character.0, &placements)?))
    }

    pub fn despawn(&mut self, instances: &[u64]) -> Result<()> {
        Ok(self.inner.despawn_bulk(&self.live(instances)?)?)
    }

    pub fn set_character(&mut self, instances: &[u64], character: &Character) -> Result<()> {
        Ok(self.inner.set_character_bulk(&self.live(instances)?, &character.0)?)
    }

    pub fn advance(&mut self, seconds: f64) -> Result<()> {
        Ok(self.inner.advance(seconds)?)
    }
}
