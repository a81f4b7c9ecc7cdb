//! What every per-instance feature must do, and what it is given to do that with.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::registry::Registry;
use crate::character::Baked;
use crate::playback::{INSTANT, LayerKind, Players};
use crate::support::error::{ensure, error};
use crate::support::store::Index;
use crate::support::wire::check_index;
use crate::support::wire::crowd::{
    self as record, ClipClock, Clock, FadeState, GaitMoment, Names, Player,
};
use crate::{Character, Error, Mask, Result, StateMachine};

/// One kind of state that any instance can have. It owns its storage, indexed by instance.
///
/// A rollback is `clone_from`, so that must not allocate: see `clone_reusing_memory!`.
pub(super) trait Feature: Clone + Default + std::fmt::Debug {
    /// One instance's state in a saved crowd. The checksum hashes it, so it must not depend on the
    /// history of any table. Its default is what files from before the feature get.
    type Record: Serialize + DeserializeOwned + Default;

    /// What [`load`](Self::load) has worked out for one character, and can use for the next instance.
    type Cache: Default;

    /// Forgets an instance that is being despawned. Loading also calls it for each free slot, in order.
    fn clear(&mut self, index: Index);

    fn save(&self, index: Index, character: &Baked) -> Self::Record;

    /// Replaces an instance's state with a record that has not been checked.
    ///
    /// `set_character` is a `save` and then a `load` for another character. So pass every bone and
    /// clip in the record through `remap`. After an error, the caller loads the former record again.
    fn load(
        &mut self,
        index: Index,
        record: &Self::Record,
        remap: &Remap,
        cache: &mut Self::Cache,
    ) -> Result<()>;

    /// Whether it may change any instance's pose from that of its base layer. While no feature
    /// does, frames skip the search for such changes.
    fn may_change_poses(&self) -> bool {
        true
    }

    /// Starts an instance, for a feature that everyone has.
    fn spawn(&mut self, _index: Index, _character: &Baked) {}

    /// Makes room for more instances in such a feature, and says whether there was memory for them.
    fn try_reserve(&mut self, _additional: usize) -> bool {
        true
    }

    /// Moves time on. Any number of threads must give the same bits.
    fn advance(&mut self, _seconds: f64, _registry: &Registry) {}

    /// The instance has got on a mount, got off one, or moved to another.
    fn change_mount(&mut self, _index: Index) {}
}

/// By fingerprint.
pub(super) type MachineRecords = BTreeMap<u64, Arc<record::StateMachine>>;

/// What the records of all instances refer to.
#[derive(Clone)]
pub(super) struct CrowdContext {
    pub clock: f64,
    pub machines: Rc<RefCell<MachineRecords>>,
}

/// From the bones and clips of a record to those of the character that it is loaded for.
pub(super) struct Remap {
    pub character: Character,
    pub crowd: CrowdContext,
    /// Those that have been made for this character, by their saved fingerprints.
    machines: RefCell<FxHashMap<u64, StateMachine>>,
    /// `None` if the record is of this very character.
    pub by_name: Option<NameMatch>,
}

pub(super) struct NameMatch {
    pub old: Names,
    /// For each index in the old character, the index in the new.
    bones: Vec<Option<u32>>,
    clips: Vec<Option<u32>>,
    floats: Vec<Option<u32>>,
}

impl Names {
    pub fn of(character: &Character) -> Self {
        let baked = &*character.0;
        let bones = baked.bones.iter().map(|it| it.name.clone());
        let clips = &baked.clips[..baked.rest_clip() as usize];
        Self {
            fingerprint: baked.fingerprint.to_le_bytes(),
            character: baked.name.clone(),
            bones: bones.zip(baked.unit_scales.clone()).collect(),
            clips: clips.iter().map(|it| (it.name.clone(), it.duration)).collect(),
            floats: baked
                .floats
                .channels
                .iter()
                .map(|it| (it.name().into(), it.default.into()))
                .collect(),
            nested: baked.nested.iter().map(|(bone, it)| (*bone, it.name().into())).collect(),
        }
    }

    pub fn check(&self) -> Result<()> {
        for &(bone, _) in &self.nested {
            check_index("bone", bone as usize, self.bones.len())?;
        }
        let is_valid = self.bones.iter().chain(&self.clips).all(|it| it.1 >= 0.0);
        ensure!(is_valid, Malformed, "a scale or a duration is negative, or no number");
        Ok(())
    }
}

impl Remap {
    pub fn identity(character: &Character, crowd: &CrowdContext) -> Self {
        let (character, crowd) = (character.clone(), crowd.clone());
        Self { character, crowd, machines: RefCell::default(), by_name: None }
    }

    pub fn by_name(old: Names, character: &Character, crowd: &CrowdContext) -> Self {
        let new = Names::of(character);
        let bones = match_names(&old.bones, &new.bones);
        let clips = match_names(&old.clips, &new.clips);
        let floats = match_names(&old.floats, &new.floats);
        Self {
            by_name: Some(NameMatch { old, bones, clips, floats }),
            ..Self::identity(character, crowd)
        }
    }

    /// The new index of a bone, or `None` if the character no longer has it.
    pub fn find_bone(&self, old: u32) -> Result<Option<u32>> {
        let count = self.by_name.as_ref().map_or(self.character.bones().len(), |it| it.bones.len());
        let index = check_index("bone", old as usize, count)?;
        Ok(self.by_name.as_ref().map_or(Some(old), |it| it.bones[index]))
    }

    /// The new index of a bone that cannot be done without.
    pub fn bone(&self, old: u32) -> Result<u32> {
        self.find_bone(old)?.ok_or_else(|| {
            let name = self.by_name.as_ref().map_or("", |it| &it.old.bones[old as usize].0);
            self.missing("bone", name, self.character.bone(name).err())
        })
    }

    /// The new index of a float channel.
    pub fn float(&self, old: u32) -> Result<usize> {
        let count =
            self.by_name.as_ref().map_or(self.character.float_ids().len(), |it| it.floats.len());
        let old = check_index("float channel", old as usize, count)?;
        let Some(names) = &self.by_name else { return Ok(old) };
        let name = &names.old.floats[old].0;
        let missing = || self.missing("float channel", name, self.character.float(name).err());
        names.floats[old].map(|it| it as usize).ok_or_else(missing)
    }

    /// A lookup's own `refusal` has the near matches. There is none if the name is only repeated less.
    fn missing(&self, noun: &str, name: &str, refusal: Option<Error>) -> Error {
        let owner = self.character.name();
        refusal.unwrap_or_else(|| {
            error!(UnknownName, "{owner} has fewer than before of {noun} \"{name}\"")
        })
    }

    /// A bone that is new gets its parent's weight, and a new float channel gets 1.
    pub fn mask(&self, weights: &[f32]) -> Result<Mask> {
        let Some(names) = &self.by_name else { return Mask::checked(&self.character, weights) };
        let mut known = vec![None; self.character.bones().len()];
        for (bone, &weight) in names.bones.iter().zip(weights) {
            bone.inspect(|&bone| known[bone as usize] = Some(weight));
        }
        let mut of_floats = vec![1.0; self.character.float_ids().len()];
        for (channel, &weight) in names.floats.iter().zip(weights.iter().skip(names.bones.len())) {
            channel.inspect(|&channel| of_floats[channel as usize] = weight);
        }
        let mut weights = vec![0.0; known.len()];
        for &bone in &self.character.0.parents_first {
            let above = self.character.bones()[bone].parent().map_or(0.0, |parent| weights[parent]);
            weights[bone] = known[bone].unwrap_or(above);
        }
        Mask::checked(&self.character, &[weights, of_floats].concat())
    }

    pub fn load_player(
        &self,
        players: &mut Players,
        player: Index,
        record: &Player,
        kind: LayerKind,
    ) -> Result<()> {
        let mut machines = self.machines.borrow_mut();
        let saved = record.runner.map(|it| u64::from_le_bytes(it.machine));
        let machine =
            saved.map(|it| cached(machines.entry(it), || self.machine(it))).transpose()?;
        players.load(player, (&*self.player(record)?, machine.as_deref()), &self.character, kind)
    }

    fn machine(&self, fingerprint: u64) -> Result<StateMachine> {
        let saved = self.crowd.machines.borrow().get(&fingerprint).cloned();
        let mut machine = saved.ok_or_else(|| error!(Malformed, "it lacks a state machine"))?;
        if let Some(names) = &self.by_name {
            let plays = Arc::make_mut(&mut machine).states.iter_mut().flat_map(|it| &mut it.play);
            for clip in plays.flat_map(|it| &mut it.clips) {
                *clip = self.clip(names, *clip)?;
            }
        }
        StateMachine::from_record(&self.character, machine)
    }

    /// Each clip keeps its phase. The last step is forgotten, since the new clips did not take it.
    fn player<'a>(&self, record: &'a Player) -> Result<Cow<'a, Player>> {
        let mut record = Cow::Borrowed(record);
        let Some(names) = &self.by_name else { return Ok(record) };
        let tracks = &mut record.to_mut().playback.tracks;
        tracks.retain(|track| !matches!(track.fade_state, FadeState::Gone { .. }));
        for track in tracks {
            track.began = 0.0;
            match &mut track.clock {
                Clock::Clip(clock) => self.clip_clock(names, clock)?,
                Clock::Gait(clock) | Clock::SteppingGait(clock, _) => {
                    for clip in clock.clips.iter_mut().chain([&mut clock.now.source]) {
                        *clip = self.clip(names, *clip)?;
                    }
                    clock.before = GaitMoment { speed: 0.0, ..clock.now };
                }
            }
        }
        Ok(record)
    }

    fn clip(&self, names: &NameMatch, old: u32) -> Result<u32> {
        let old = check_index("clip", old as usize, names.clips.len())?;
        let name = &names.old.clips[old].0;
        names.clips[old].ok_or_else(|| self.missing("clip", name, self.character.clip(name).err()))
    }

    fn clip_clock(&self, names: &NameMatch, clock: &mut ClipClock) -> Result<()> {
        if let Some(old) = clock.clip {
            let before = names.old.clips[check_index("clip", old as usize, names.clips.len())?].1;
            let end = if clock.fade_out > 0.0 { before } else { 0.0 };
            let has_faded_out = clock.fade_out != 0.0 && clock.position == end;
            if has_faded_out && names.clips[old as usize].is_none() {
                *clock = ClipClock { clip: None, fade_out: 0.0, position: 0.0, ..*clock };
            } else {
                let new = self.clip(names, old)?;
                let now = self.character.0.clip(new).duration;
                if now != before && clock.position > 0.0 {
                    clock.position =
                        if now < INSTANT { 0.0 } else { clock.position / before * now };
                }
                clock.clip = Some(new);
            }
        }
        clock.was_unmoved &= clock.travelled == 0.0;
        clock.from = clock.position;
        clock.travelled = 0.0;
        Ok(())
    }
}

/// For each old name, the index of the same among the new. Names that repeat are matched in order.
fn match_names(old: &[(String, f64)], new: &[(String, f64)]) -> Vec<Option<u32>> {
    let mut indices = BTreeMap::<_, VecDeque<u32>>::new();
    for ((name, _), index) in new.iter().zip(0..) {
        indices.entry(name).or_default().push_back(index);
    }
    old.iter().map(|(name, _)| indices.get_mut(name)?.pop_front()).collect()
}

/// Fills an entry of a [cache](Feature::Cache) by a step that can fail.
pub(super) fn cached<K, V>(entry: Entry<'_, K, V>, make: impl Fn() -> Result<V>) -> Result<&mut V> {
    Ok(match entry {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(entry) => entry.insert(make()?),
    })
}
