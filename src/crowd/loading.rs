//! A crowd from bytes.

use std::collections::{BTreeMap, BTreeSet};

use glam::DAffine3;

use super::Crowd;
use super::recipe::{Findings, LegsRecipe};
use crate::playback::{check_range, check_time};
use crate::pose::ik::Walker;
use crate::pose::rig::Socket;
use crate::support::error::{ensure, error};
use crate::support::math::Planar;
use crate::support::store::Index;
use crate::support::wire::{self, MAX_NESTING, Reader, check_index, crowd as record};
use crate::{Character, ErrorKind, Result};

/// Of one that is not listed as free: it is in use, or has run out of generations.
const MIN_BYTES_OF_A_SLOT: usize = 6;

impl Crowd {
    /// Loads what [`to_bytes`](Self::to_bytes) made, on any platform. The crowd goes on as the saved
    /// one would have: with the same bits and events, and the same handles, old and new.
    ///
    /// `characters` must include those of all its instances, in any order. Any that are nested in
    /// them are found, and others are ignored.
    ///
    /// # Errors
    /// If the bytes are no saved crowd, are cut short or damaged, or are of a newer version; or if
    /// a character was not given.
    pub fn from_bytes(bytes: &[u8], characters: &[Character]) -> Result<Self> {
        let mut known = BTreeSet::new();
        let all = characters.iter().flat_map(|it| it.innermost_first(&mut known));
        let characters = all.map(|it| (it.fingerprint(), it)).collect();
        wire::CROWD.open(bytes, |reader| Loading { characters, ..Loading::default() }.read(reader))
    }
}

#[derive(Default)]
struct Loading<'a> {
    characters: BTreeMap<u64, &'a Character>,
    crowd: Crowd,
    findings: Findings,
    /// These depend on other instances, and so wait until all have been read.
    hosts: Vec<(Index, Vec<record::Rider>)>,
    legs: Vec<(Index, LegsRecipe)>,
    pins: Vec<(Index, Vec<(Index, u32)>)>,
}

impl Loading<'_> {
    fn read(mut self, reader: &mut Reader<'_>) -> Result<Crowd> {
        let record::Crowd { clock, last_step, seconds_since_planting, free, slots } =
            reader.take()?;
        check_range("clock", clock, 0.0, f64::MAX)?;
        check_time("step", last_step)?;
        check_range("time since planting", seconds_since_planting, f64::MIN, f64::MAX)?;
        ensure!(
            slots <= free.len() + reader.bytes_left() / MIN_BYTES_OF_A_SLOT
                && slots < u32::MAX as usize,
            Malformed,
            "it is too short for {slots} instances"
        );
        self.crowd.clock = clock;
        self.crowd.last_step = last_step;
        self.crowd.footings.seconds = seconds_since_planting;
        self.crowd.reserve(slots);

        for _ in 0..slots {
            self.add_slot(reader.take()?)?;
        }
        self.list_as_free(&free)?;
        self.write_sockets()?;
        self.pin_limbs()?;
        self.legs.sort_by_key(|(_, legs)| legs.turn);
        self.legs.iter().for_each(|(index, legs)| self.crowd.give_legs(*index, legs));
        self.crowd.tidied_len = self.crowd.shared_len();
        Ok(self.crowd)
    }

    fn add_slot(&mut self, slot: record::Slot) -> Result<()> {
        let crowd = &mut self.crowd;
        let index = crowd.add_slot();
        crowd.slots[index].generation = slot.generation;
        let Some(instance) = slot.instance else { return Ok(()) };

        let (name, fingerprint) = (crowd.instance(index), u64::from_le_bytes(instance.character));
        let character = *self.characters.get(&fingerprint).ok_or_else(|| {
            error!(
                WrongCharacter,
                "{name:?} of the saved crowd is of a character that was not given, whose \
                 fingerprint is {fingerprint:016x}"
            )
        })?;
        self.add_instance(index, instance, character).map_err(|cause| match cause.kind() {
            ErrorKind::LimitExceeded => cause,
            _ => error!(Malformed, "{name:?}: {cause}"),
        })
    }

    fn add_instance(
        &mut self,
        index: Index,
        record: record::Instance,
        character: &Character,
    ) -> Result<()> {
        let crowd = &mut self.crowd;
        let mut numbers = record.placement.into_iter().chain(record.travel.into_iter().flatten());
        ensure!(numbers.all(f64::is_finite), Malformed, "its placement is not finite");
        let mut recipe = crowd.recipe(record.pose, character, &mut self.findings)?;
        self.legs.extend(recipe.legs.take().map(|legs| (index, legs)));

        crowd.move_in(index, character);
        crowd.placements[index] = DAffine3::from_cols_array(&record.placement);
        crowd.travels[index] = record.travel.map_or(Planar::IDENTITY, Planar::from);
        let slot = &mut crowd.slots[index];
        slot.follows_root_motion = record.follows_root_motion;
        slot.travel_is_kept = record.travel.is_some();
        slot.eventful = true;
        match Walker::from_record(record.walk)? {
            Walker::New => {}
            walker => *crowd.walkers.entry(index, crowd.slots.capacity()) = walker,
        }

        let pins = crowd.follow(index, &recipe);
        self.pins.extend((!pins.is_empty()).then_some((index, pins)));
        self.hosts.extend((!record.riders.is_empty()).then_some((index, record.riders)));
        Ok(())
    }

    fn list_as_free(&mut self, free: &[u32]) -> Result<()> {
        let slots = &self.crowd.slots;
        let mut is_taken = Vec::from_iter(slots.iter().map(|slot| slot.alive));
        for &index in free {
            let index = check_index("instance", index as usize, slots.len())?;
            ensure!(!is_taken[index], Malformed, "index {index} is free twice, or also in use");
            is_taken[index] = true;
            self.crowd.free.push(Index::new(index));
        }
        Ok(())
    }

    fn write_sockets(&mut self) -> Result<()> {
        let crowd = &mut self.crowd;
        let mut is_seated = vec![false; crowd.slots.len()];
        for (host, riders) in &self.hosts {
            let riders = riders.iter().map(|rider| {
                let index = check_index("instance", rider.index as usize, is_seated.len())?;
                let bone =
                    check_index("bone", rider.bone as usize, crowd.baked(*host).bones.len())?;
                let can_ride = crowd.slots[index].alive && !is_seated[index];
                ensure!(can_ride, Malformed, "index {index} rides twice, or is not in use");
                is_seated[index] = true;
                let socket = Socket { bone: bone as u32, inherit_scale: rider.inherits_scale };
                Ok((Index::new(index), socket, rider.is_nested))
            });
            let riders = riders.collect::<Result<_>>()?;
            crowd.seat_all(*host, riders);
        }

        // Each comes before its riders. Those in a cycle are not reached from the ground.
        let on_ground = self.hosts.iter().map(|&(host, _)| host).filter(|&it| !is_seated[it]);
        let order = Vec::from_iter(on_ground.flat_map(|root| crowd.group(root)));
        let riders = is_seated.iter().filter(|&&it| it).count();
        let reached = order.iter().filter(|&&it| is_seated[it]).count();
        ensure!(reached == riders, Malformed, "its mounts form a cycle");

        let mut nesting = vec![0; crowd.slots.len()];
        for &index in order.iter().rev() {
            let links = crowd.links.value(index);
            ensure!(nesting[index] <= MAX_NESTING, Malformed, "its riders are nested too deep");
            if let Some(host) = links.host.filter(|_| links.nested) {
                nesting[host] = usize::max(nesting[host], nesting[index] + 1);
            }
            if links.first_rider.is_some() {
                crowd.refit_rig(index, &crowd.character_at(index).clone());
            }
        }
        Ok(())
    }

    fn pin_limbs(&mut self) -> Result<()> {
        for (rider, pins) in &self.pins {
            let host = self.crowd.host_of(*rider);
            let host = host.ok_or_else(|| error!(Malformed, "an instance on foot has a pin"))?;
            for &(place, bone) in pins {
                check_index("bone", bone as usize, self.crowd.baked(host).bones.len())?;
                self.crowd.pin(place, host, bone);
            }
        }
        Ok(())
    }
}
