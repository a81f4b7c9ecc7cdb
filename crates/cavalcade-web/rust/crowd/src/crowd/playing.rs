//! Clips, gaits and state machines, and their events.

use cavalcade::{EventKind, Instance};
use common::arrays::{numbers, spread, vectors};
use common::error::{Result, failure};
use common::object;
use common::object::list;
use js_sys::Array;
use wasm_bindgen::prelude::*;

use super::Crowd;
use crate::parts::{Plays, StateMachine};

/// One long step has an event for every loop in it, which could fill all memory.
const MAX_EVENTS: usize = 1 << 22;

#[wasm_bindgen(raw_module = "../events.js")]
extern "C" {
    /// One call makes a whole object, where `object!` takes one for each field.
    #[wasm_bindgen(js_name = addEvent)]
    fn add_event(
        events: &Array,
        instance: u64,
        layer: u8,
        clip: &str,
        kind: u8,
        marker: Option<&str>,
        state: Option<usize>,
        time: f64,
        weight: f64,
        visible_weight: f64,
    );
}

#[wasm_bindgen]
impl Crowd {
    /// `choices` says which of `plays` each instance gets.
    pub fn play(
        &mut self,
        instances: &[u64],
        plays: &Plays,
        choices: &[u32],
        layer: u8,
        fade: f64,
    ) -> Result<()> {
        let choices = numbers("clip", choices, instances.len())?;
        self.request(instances, plays, 1, |entry| choices[entry] as usize, &[1.0], layer, fade)
    }

    /// Each instance gets all of `plays`. With none, it stops.
    pub fn blend(
        &mut self,
        instances: &[u64],
        plays: &Plays,
        weights: &[f64],
        layer: u8,
        fade: f64,
    ) -> Result<()> {
        self.request(
            instances,
            plays,
            plays.len(),
            |entry| entry % plays.len(),
            weights,
            layer,
            fade,
        )
    }

    pub fn set_weights(&mut self, instances: &[u64], weights: &[f64], layer: u8) -> Result<()> {
        let all = self.live(instances)?;
        let Some(&first) = all.first() else { return Ok(()) };
        let width = self.inner.plays(first.layer(layer))?.count();
        let weights = spread("weights", weights, [all.len(), width], <[_]>::to_vec)?.concat();
        Ok(self.inner.set_weights_bulk(&all, layer, &weights)?)
    }

    pub fn set_speed(&mut self, instances: &[u64], speeds: &[f64], layer: u8) -> Result<()> {
        let speeds = numbers("speed", speeds, instances.len())?;
        Ok(self.inner.set_speed_bulk(&self.live(instances)?, layer, &speeds)?)
    }

    pub fn seek(&mut self, instances: &[u64], times: &[f64], layer: u8) -> Result<()> {
        let times = numbers("time", times, instances.len())?;
        Ok(self.inner.seek_bulk(&self.live(instances)?, layer, &times)?)
    }

    pub fn set_pace(&mut self, instances: &[u64], paces: &[f64], seconds: f64) -> Result<()> {
        let paces = numbers("pace", paces, instances.len())?;
        Ok(self.inner.set_pace_bulk(&self.live(instances)?, &paces, seconds)?)
    }

    pub fn set_velocity(
        &mut self,
        instances: &[u64],
        velocities: &[f32],
        seconds: f64,
    ) -> Result<()> {
        let velocities = vectors("velocity", velocities, instances.len())?;
        Ok(self.inner.set_velocity_bulk(&self.live(instances)?, &velocities, seconds)?)
    }

    pub fn set_seed(&mut self, instances: &[u64], seeds: &[u64]) -> Result<()> {
        let mut seeds = numbers("seed", seeds, instances.len())?.into_iter();
        self.each(&self.live(instances)?, |crowd, it| crowd.set_seed(it, seeds.next().unwrap_or(0)))
    }

    pub fn playing(&self, instance: u64, layer: u8) -> Result<Array> {
        let instance = Instance::from_bits(instance);
        let character = self.inner.character(instance)?;
        let clips = self.inner.playing(instance.layer(layer))?.map(|it| {
            let clip = character.clip_name(it.clip())?;
            Ok(object! { "clip": clip, "time": it.time(), "weight": it.weight() })
        });
        clips.collect::<Result<Vec<_>>>().map(list)
    }

    pub fn play_machine(
        &mut self,
        instances: &[u64],
        machine: &StateMachine,
        layer: u8,
        fade: f64,
    ) -> Result<()> {
        Ok(self.inner.play_machine_bulk(&self.live(instances)?, layer, &machine.0, fade)?)
    }

    pub fn set_parameter(
        &mut self,
        instances: &[u64],
        name: &str,
        values: &[f32],
        layer: u8,
    ) -> Result<()> {
        let values = numbers("values", values, instances.len())?;
        Ok(self.inner.set_parameter_bulk(&self.live(instances)?, layer, name, &values)?)
    }

    pub fn parameter(&self, instances: &[u64], name: &str, layer: u8) -> Result<Vec<f32>> {
        self.ask_each(instances, |crowd, it| crowd.parameter(it.layer(layer), name))
    }

    pub fn state(&self, instances: &[u64], layer: u8) -> Result<Vec<i32>> {
        let state =
            |crowd: &cavalcade::Crowd, it: Instance| crowd.state(it.layer(layer)).ok().flatten();
        self.ask_each(instances, |crowd, it| Ok(state(crowd, it).map_or(-1, |state| state as i32)))
    }

    pub fn events(&self) -> Result<Array> {
        let (found, events) =
            (Vec::from_iter(self.inner.events().take(MAX_EVENTS + 1)), Array::new());
        if found.len() > MAX_EVENTS {
            let cause = "was it given a time, and not the length of a step?";
            let message = format!("the last advance had over {MAX_EVENTS} events; {cause}");
            return Err(failure("LimitExceeded", message));
        }
        for event in found {
            let character = self.inner.character(event.instance())?;
            // The numbers are positions in `KINDS`, in `ts/events.ts`.
            let (kind, marker, state) = match event.kind() {
                EventKind::Marker(marker) => (0, Some(character.marker_name(marker)?), None),
                EventKind::Looped => (1, None, None),
                EventKind::Finished => (2, None, None),
                EventKind::Entered(state) => (3, None, Some(state)),
                EventKind::Left(state) => (4, None, Some(state)),
                _ => continue,
            };
            // An empty state has no clip.
            let clip = character.clip_name(event.clip()).unwrap_or_default();
            let (instance, layer) = (event.instance().to_bits(), event.layer());
            let (time, weight, visible) = (event.time(), event.weight(), event.visible_weight());
            add_event(&events, instance, layer, clip, kind, marker, state, time, weight, visible);
        }
        Ok(events)
    }
}

impl Crowd {
    /// Gives each instance `width` entries. `source` says which of `plays` an entry is.
    fn request(
        &mut self,
        instances: &[u64],
        plays: &Plays,
        width: usize,
        source: impl Fn(usize) -> usize,
        weights: &[f64],
        layer: u8,
        fade: f64,
    ) -> Result<()> {
        plays.check()?;
        let all = self.live(instances)?;
        let of_entries = |name, values: &[f64]| match values.len() {
            1 => numbers(name, values, all.len() * width),
            _ => Ok(spread(name, values, [all.len(), width], <[_]>::to_vec)?.concat()),
        };
        let paces = of_entries("pace", plays.paces.as_deref().unwrap_or(&[0.0]))?;
        let (speeds, weights) =
            (of_entries("speed", &plays.speeds)?, of_entries("weights", weights)?);
        let starts = plays.starts.as_deref().map(|it| of_entries("start", it)).transpose()?;
        let entries = (0..all.len() * width).map(|entry| {
            let numbers = (paces[entry], speeds[entry], starts.as_ref().map(|it| it[entry]));
            let character = self.inner.character(all[entry / width])?;
            Ok((plays.play(source(entry), character, numbers)?, weights[entry]))
        });
        let entries = entries.collect::<Result<Vec<_>>>()?;
        Ok(self.inner.blend_bulk(&all, layer, &entries, fade)?)
    }
}
