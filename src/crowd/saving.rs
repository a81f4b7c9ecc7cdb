//! A crowd to bytes and back, and its checksum.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64;

use super::feature::{CrowdContext, Feature, Remap};
use super::features::{FeatureCaches, FeatureRecords};
use super::{Crowd, Instance, Rider, version_1};
use crate::playback::{check_range, check_time};
use crate::pose::rig::Socket;
use crate::support::error::{ensure, error};
use crate::support::parallel;
use crate::support::store::Index;
use crate::support::wire::crowd::{self as record, Names};
use crate::support::wire::{self, MAX_NESTING, Reader, check_index};
use crate::{Character, Error, ErrorKind, Remedy, Result};

/// This many slots are written at a time, by whichever thread. The checksum depends on it.
const SLOTS_PER_CHUNK: usize = 512;

/// Enough for most instances.
const BYTES_PER_SLOT: usize = 400;

/// A slot that is not listed as free is in use, or has run out of generations.
const MIN_BYTES_PER_SLOT: usize = 6;

impl Crowd {
    /// All of the crowd's state, in a format that every later release will read.
    ///
    /// The bytes do not hold the characters. For each they hold its
    /// [fingerprint](Character::fingerprint), its name, and the names of its bones and clips.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Play};
    ///
    /// let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
    /// crowd.fade_to(steed, Play::new(horse.clip("Gallop")?).looping(), 1.0)?;
    /// crowd.advance(0.5)?;
    ///
    /// let mut joiner = Crowd::from_bytes(&crowd.to_bytes(), &[horse])?;
    /// crowd.advance(2.0)?;
    /// assert_ne!(joiner.checksum(), crowd.checksum());
    /// joiner.advance(2.0)?;
    /// assert_eq!(joiner.checksum(), crowd.checksum());
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    #[doc(alias = "serialize", alias = "save")]
    pub fn to_bytes(&self) -> Vec<u8> {
        let chunks = self.for_each_chunk_of_slots(|records| records);
        let characters =
            BTreeMap::from_iter(self.registry.rigs().characters().map(|it| (it.fingerprint(), it)));
        wire::CROWD.seal(|file| {
            wire::put(&(self.header(), self.origin), file);
            wire::put(&Vec::from_iter(characters.into_values().map(Names::of)), file);
            let machines = self.machine_records();
            wire::put(&Vec::from_iter(machines.iter().map(|(key, it)| (key, &**it))), file);
            file.reserve_exact(chunks.iter().map(Vec::len).sum());
            chunks.iter().for_each(|records| file.extend_from_slice(records));
        })
    }

    /// A hash of all the state that [`to_bytes`](Self::to_bytes) saves, to detect a desync.
    ///
    /// Two crowds that have been given the same calls have the same checksum on any platform,
    /// whether or not either was saved and loaded on the way. Compare it only between programs that
    /// use one version of the crate. Like `to_bytes`, it allocates, and uses the current rayon pool
    /// for a large crowd.
    pub fn checksum(&self) -> u64 {
        wire::checksum(&(
            self.header(),
            self.origin,
            self.for_each_chunk_of_slots(|records| xxh3_64(&records)),
        ))
    }

    /// Loads what [`to_bytes`](Self::to_bytes) made, for the very same characters, as lockstep
    /// needs. On any platform, the crowd goes on as the saved one would have: with the same bits,
    /// events and handles, including the handles that it has yet to give out.
    ///
    /// `characters` must include the character of every instance, in any order. Characters that are
    /// nested in those are found too, and any others are ignored.
    ///
    /// # Errors
    /// `WrongCharacter` if no given character has a fingerprint that the crowd needs. `Malformed` if the
    /// bytes are not a saved crowd, or are cut short or damaged. `Unsupported` if they are of a newer version.
    #[doc(alias = "deserialize", alias = "load")]
    pub fn from_bytes(bytes: &[u8], characters: &[Character]) -> Result<Self> {
        wire::CROWD.open(bytes, |reader| Loading::read(reader, characters, false))
    }

    /// [`from_bytes`](Self::from_bytes) for characters that may have changed since the crowd was
    /// saved, as they do between two versions of a game.
    ///
    /// A saved character whose fingerprint is not among `characters` is matched by its name. Its
    /// instances move to the new character by the rules of [`set_character`](Self::set_character).
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Play};
    ///
    /// let mut armature = cavalcade::load("data/horse.glb")?;
    /// let (horse, mut crowd) = (armature.bake()?, Crowd::new());
    /// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
    /// crowd.play(steed, Play::new(horse.clip("Walk")?).looping())?;
    /// let saved = crowd.to_bytes();
    ///
    /// armature.add_marker("Walk", "hoof", 0.25)?;
    /// let patched = [armature.bake()?];
    /// assert!(Crowd::from_bytes(&saved, &patched).is_err());
    /// let crowd = Crowd::from_bytes_by_name(&saved, &patched)?;
    /// assert_eq!(crowd.playing(steed)?.next().unwrap().clip(), patched[0].clip("Walk")?);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `WrongCharacter` if no given character has a name that the crowd needs, or if several
    /// unmatched characters, saved or given, have that name. A file of format version 1 holds no
    /// names, and so needs its original characters. `UnknownName` if a clip or bone that is in use
    /// has gone, and `WrongCharacter` if a gait, gaze, limb or set of legs cannot be made of the
    /// new character. The other errors are those of `from_bytes`.
    pub fn from_bytes_by_name(bytes: &[u8], characters: &[Character]) -> Result<Self> {
        wire::CROWD.open(bytes, |reader| Loading::read(reader, characters, true))
    }

    /// A placeholder's bones are unknown, so its riders get off at its origin. Mounts must come first.
    fn unload_placeholders(&mut self, placeholders: &[Index]) {
        let mut nested = Vec::new();
        for &index in placeholders {
            let origin = self.world_placement(index);
            while let Some(rider) = self.mounts.first_rider(index) {
                let offset = *self.features.placements.get(rider.index);
                self.unlink_in_place(rider.index);
                self.features.placements.set(rider.index, origin * offset);
                nested.extend(rider.is_nested.then_some(rider.index));
            }
        }
        nested.into_iter().for_each(|index| self.free(index));
    }

    fn header(&self) -> record::Crowd {
        record::Crowd {
            clock: self.clock,
            last_step: self.last_step(),
            seconds_since_planting: self.features.foot_ik.seconds,
            free: self.registry.free().iter().map(|index| index.get() as u32).collect(),
            slots: self.index_bound(),
        }
    }

    /// What `finish` makes of the records of each chunk of slots.
    fn for_each_chunk_of_slots<T: Clone + Default + Send>(
        &self,
        finish: impl Fn(Vec<u8>) -> T + Sync,
    ) -> Vec<T> {
        let mut results = vec![T::default(); self.index_bound().div_ceil(SLOTS_PER_CHUNK)];
        parallel::for_each_chunk(&mut results[..], 1, |first, results| {
            for (number, result) in (first..).zip(results) {
                let indices = (number * SLOTS_PER_CHUNK..self.index_bound()).take(SLOTS_PER_CHUNK);
                let mut records = Vec::with_capacity(indices.len() * BYTES_PER_SLOT);
                for index in indices {
                    wire::put(&self.slot_record(Index::new(index)), &mut records);
                }
                *result = finish(records);
            }
        });
        results
    }

    fn slot_record(&self, index: Index) -> record::Slot<record::Instance<FeatureRecords>> {
        let instance = self.registry.is_alive(index).then(|| {
            let riders = Vec::from_iter(self.mounts.riders(index).map(|it| record::Rider {
                index: it.index.get() as u32,
                bone: it.socket.bone,
                inherits_scale: it.socket.inherit_scale,
                is_nested: it.is_nested,
            }));
            let character = self.registry.baked(index);
            let features = self.features.save(index, character);
            record::Instance { character: character.fingerprint.to_le_bytes(), riders, features }
        });
        record::Slot { generation: self.registry.instance(index).generation, instance }
    }
}

/// A saved character, and what its instances are loaded as.
struct Source {
    remap: Remap,
    caches: FeatureCaches,
    /// Set for a nested character that has no match. Its instances load as placeholders, and the load
    /// fails with this error unless their mounts despawn them all.
    refusal: Option<Error>,
}

struct Loading {
    crowd: Crowd,
    /// By saved fingerprint.
    sources: BTreeMap<u64, Source>,
    /// Each slot's saved fingerprint.
    fingerprints: Vec<u64>,
    // These depend on other instances, and so wait until all have been read.
    riders: Vec<(Index, Vec<record::Rider>)>,
    legs: Vec<(Index, Box<record::FootIk>)>,
}

impl Loading {
    fn read(reader: &mut Reader<'_>, characters: &[Character], by_name: bool) -> Result<Crowd> {
        let record::Crowd { clock, last_step, seconds_since_planting, free, slots } =
            reader.take()?;
        let (origin, names, machines): (_, _, Vec<(u64, record::StateMachine)>) =
            if reader.version > 1 { reader.take()? } else { Default::default() };
        check_range("clock", clock, 0.0, f64::MAX)?;
        check_time("step", last_step)?;
        check_range("time since planting", seconds_since_planting, f64::MIN, f64::MAX)?;
        let max_slots = free.len() + reader.bytes_left() / MIN_BYTES_PER_SLOT;
        let fits = slots <= max_slots && slots < u32::MAX as usize;
        ensure!(fits, Malformed, "it is too short for {slots} instances");
        let mut crowd = Crowd { clock, ..Crowd::with_origin(origin)? };
        crowd.features.base.players.last_step = last_step;
        crowd.features.foot_ik.seconds = seconds_since_planting;
        crowd.reserve(slots);

        let machines = BTreeMap::from_iter(machines.into_iter().map(|(key, it)| (key, it.into())));
        let context = CrowdContext { clock, machines: Rc::new(RefCell::new(machines)) };
        let sources = match_characters(names, characters, by_name, &context)?;
        let mut loading =
            Self { crowd, sources, fingerprints: Vec::new(), riders: Vec::new(), legs: Vec::new() };
        for _ in 0..slots {
            let slot =
                if reader.version > 1 { reader.take() } else { version_1::read_slot(reader) };
            loading.add_slot(slot?)?;
        }
        loading.set_free(&free)?;
        loading.add_legs()?;
        loading.mount_riders()?;
        Ok(loading.crowd)
    }

    fn add_slot(&mut self, slot: record::Slot<record::Instance<FeatureRecords>>) -> Result<()> {
        let Crowd { registry, features, .. } = &mut self.crowd;
        let index = registry.add_slot(slot.generation);
        let fingerprint = slot.instance.as_ref().map_or(0, |it| u64::from_le_bytes(it.character));
        self.fingerprints.push(fingerprint);
        let Some(record::Instance { riders, features: mut records, .. }) = slot.instance else {
            // Columns that everyone has must reach every slot.
            features.clear(index);
            return Ok(());
        };
        let instance = registry.instance(index);
        let Source { remap, caches, refusal } = self.sources.get_mut(&fingerprint).ok_or_else(|| {
            error!(
                WrongCharacter,
                "{instance:?} of the saved crowd is of a character that was not given, whose fingerprint is \
                {fingerprint:016x}; the file holds no name for it"
            )
        })?;
        registry.set_rig(index, &remap.character, std::iter::empty());
        features.spawn(index, &remap.character.0);
        self.riders.extend((!riders.is_empty()).then_some((index, riders)));
        if refusal.is_some() {
            return features.placements.load(index, &records.placements, remap, &mut ());
        }
        self.legs.extend(records.foot_ik.take().map(|legs| (index, legs)));
        features.load(index, &records, remap, caches).map_err(|cause| blame(cause, instance, remap))
    }

    fn set_free(&mut self, free: &[u32]) -> Result<()> {
        let registry = &mut self.crowd.registry;
        let mut is_listed = vec![false; registry.index_bound()];
        let free = free.iter().map(|&index| {
            let free = Index::new(check_index("instance", index as usize, is_listed.len())?);
            let is_taken = std::mem::replace(&mut is_listed[free], true) || registry.is_alive(free);
            ensure!(!is_taken, Malformed, "index {index} is free twice, or also in use");
            Ok(free)
        });
        free.collect::<Result<_>>().map(|free| registry.set_free(free))
    }

    /// Instances get their legs in the saved order, which is the order of their probes.
    fn add_legs(&mut self) -> Result<()> {
        self.legs.sort_by_key(|(_, it)| it.legs.order);
        for (index, legs) in self.legs.drain(..) {
            let Source { remap, caches, .. } =
                self.sources.get_mut(&self.fingerprints[index]).expect("it was loaded");
            let loaded =
                self.crowd.features.foot_ik.load(index, &Some(legs), remap, &mut caches.foot_ik);
            loaded.map_err(|cause| blame(cause, self.crowd.registry.instance(index), remap))?;
        }
        Ok(())
    }

    fn mount_riders(&mut self) -> Result<()> {
        let roots = self.link_riders()?;
        let source = |index: Index| &self.sources[&self.fingerprints[index]];
        let name_of = |index| {
            let remap = &source(index).remap;
            remap.by_name.as_ref().map_or(remap.character.name(), |it| &it.old.character)
        };
        let (crowd, mut plans) = (&mut self.crowd, Vec::new());
        for index in crowd.registry.indices() {
            let is_pinned =
                crowd.features.reaches.of(index).any(|(_, it)| it.pin.mount_bone().is_some());
            let is_on_foot = crowd.mounts.host_of(index).is_none();
            ensure!(!(is_pinned && is_on_foot), Malformed, "an instance on foot has a pin");
            let Source { remap, refusal, .. } = source(index);
            if remap.by_name.is_some() || !crowd.mounts.is_alone(index) {
                let instance = crowd.registry.instance(index);
                let plan = crowd.plan_riders(index, remap, name_of, refusal.is_some());
                plans.push(plan.map_err(|cause| blame(cause, instance, remap))?);
            }
        }
        plans.iter().for_each(|plan| crowd.move_riders(plan));
        roots.iter().for_each(|&root| crowd.refit_group(root));
        Index::first(crowd.index_bound() as u32).for_each(|it| crowd.refresh_grips(it));

        let placeholders = roots.iter().flat_map(|&root| crowd.mounts.group(root));
        let placeholders = Vec::from_iter(placeholders.filter(|&it| source(it).refusal.is_some()));
        let refusals =
            crowd.instances().filter_map(|it| Some((it, source(it.index).refusal.as_ref()?)));
        let refusals = Vec::from_iter(refusals);
        crowd.unload_placeholders(&placeholders);
        plans.iter().for_each(|plan| crowd.renew_nested(plan));
        if let Some((_, refusal)) = refusals.into_iter().find(|&(it, _)| crowd.contains(it)) {
            return Err(refusal.clone());
        }
        for (nested, character) in plans.iter().flat_map(|plan| &plan.nested) {
            if crowd.contains(*nested) {
                crowd.set_character(*nested, character)?;
            }
        }
        Ok(())
    }

    /// Links every rider at its saved bone, and returns the roots of the groups.
    fn link_riders(&mut self) -> Result<Vec<Index>> {
        let Crowd { registry, mounts, .. } = &mut self.crowd;
        let mut is_rider = vec![false; registry.index_bound()];
        for (host, records) in &self.riders {
            let mut riders = Vec::with_capacity(records.len());
            for &record::Rider { index, bone, inherits_scale, is_nested } in records {
                let rider = Index::new(check_index("instance", index as usize, is_rider.len())?);
                let can_ride = registry.is_alive(rider) && !is_rider[rider];
                ensure!(can_ride, Malformed, "index {index} rides twice, or is not in use");
                is_rider[rider] = true;
                let socket = Socket { bone, inherit_scale: inherits_scale };
                riders.push(Rider { index: rider, socket, is_nested });
            }
            mounts.set_riders(*host, riders);
        }

        // Each comes before its riders. Those in a cycle are not reached from a root.
        let roots =
            Vec::from_iter(self.riders.iter().map(|&(host, _)| host).filter(|&it| !is_rider[it]));
        let order = Vec::from_iter(roots.iter().flat_map(|&root| mounts.group(root)));
        let riders = is_rider.iter().filter(|&&it| it).count();
        ensure!(order.len() == roots.len() + riders, Malformed, "its mounts form a cycle");

        let mut nesting = vec![0; is_rider.len()];
        for &index in order.iter().rev() {
            ensure!(nesting[index] <= MAX_NESTING, Malformed, "its riders are nested too deep");
            if let Some(host) = mounts.host_of(index).filter(|_| mounts.rider(index).is_nested) {
                nesting[host] = usize::max(nesting[host], nesting[index] + 1);
            }
        }
        Ok(roots)
    }
}

/// A record that does not suit its own character is damaged. One that does not suit another is not.
fn blame(cause: Error, instance: Instance, remap: &Remap) -> Error {
    let (name, reason) = (remap.character.name(), cause.to_string_with(|_| None));
    let saved = format_args!("{instance:?} of the saved crowd");
    match cause.kind() {
        ErrorKind::LimitExceeded => cause,
        ErrorKind::UnknownName if remap.by_name.is_some() => cause.about(saved),
        kind if kind != ErrorKind::Malformed && remap.by_name.is_some() => {
            error!(WrongCharacter, "{saved} does not suit the new {name}: {reason}")
        }
        _ => error!(Malformed, "{instance:?}: {reason}"),
    }
}

fn match_characters(
    saved: Vec<Names>,
    given: &[Character],
    by_name: bool,
    context: &CrowdContext,
) -> Result<BTreeMap<u64, Source>> {
    let source = |remap, refusal| Source { remap, caches: FeatureCaches::default(), refusal };
    let mut known = BTreeSet::new();
    let given = Vec::from_iter(given.iter().flat_map(|it| it.innermost_first(&mut known)));
    let mut sources = BTreeMap::from_iter(
        given.iter().map(|it| (it.fingerprint(), source(Remap::identity(it, context), None))),
    );

    let fingerprint = |names: &Names| u64::from_le_bytes(names.fingerprint);
    let in_use = BTreeSet::from_iter(saved.iter().map(fingerprint));
    let nested = BTreeSet::from_iter(saved.iter().flat_map(|it| &it.nested).map(|(_, name)| name));
    let unmatched = saved.iter().filter(|it| !known.contains(&fingerprint(it)));
    let mut namesakes = BTreeMap::<_, usize>::new();
    unmatched.clone().for_each(|it| *namesakes.entry(&it.character).or_default() += 1);

    for names in unmatched {
        names.check()?;
        let (name, fingerprint) = (&names.character, fingerprint(names));
        let same_name = given.iter().filter(|it| it.name() == name);
        let candidates = Vec::from_iter(same_name.filter(|it| !in_use.contains(&it.fingerprint())));
        let needed = format!("{name}, with the fingerprint {fingerprint:016x}");
        let refuse = |why| error!(WrongCharacter, "the saved crowd needs {needed}, {why}");
        let found = match candidates[..] {
            [] => Err(refuse("which was not given")),
            _ if !by_name => {
                Err(refuse("and the one that was given differs").with_remedy(Remedy::LoadByName))
            }
            [only] if namesakes[name] == 1 => Ok(only),
            _ => Err(refuse("and several characters have that name")),
        };
        let (character, refusal) = match (found, given.first()) {
            (Ok(character), _) => (character, None),
            (Err(refusal), Some(any)) if by_name && nested.contains(name) => (any, Some(refusal)),
            (Err(refusal), _) => return Err(refusal),
        };
        let remap = Remap::by_name(names.clone(), character, context);
        sources.insert(fingerprint, source(remap, refusal));
    }
    Ok(sources)
}
