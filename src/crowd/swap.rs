//! Hot swapping: giving an instance another character, by the names of its clips and bones.
//!
//! Each feature saves the instance and loads it for the new character. If one fails, all that have
//! been changed load their former records again.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bulk::check_entries;
use super::feature::{CrowdContext, Remap};
use super::features::{FeatureCaches, FeatureRecords};
use super::grips::MAX_GRIP_DEPTH;
use super::mounts::scaled;
use super::{Crowd, Instance, Rider};
use crate::pose::rig::Socket;
use crate::support::store::Index;
use crate::support::wire::crowd::Names;
use crate::{Character, Result};

/// What becomes of the riders of an instance that changes its character.
pub(super) struct RiderPlan {
    host: Instance,
    /// Each on its new socket, with the factor on its offset.
    riders: Vec<(Rider, f64)>,
    /// The old and the new index of each bone that they are pinned to, or that a carrier grips.
    pins: BTreeMap<u32, u32>,
    /// Nested riders that stay, each with the character that is now nested in its place.
    pub nested: Vec<(Instance, Character)>,
    /// What only the old character nests, and what only the new one does.
    leaving: Vec<Instance>,
    joining: Vec<(u32, Character)>,
}

struct Remaps {
    /// It has the machines of the instances that have been saved so far.
    context: CrowdContext,
    /// By the fingerprints of the old character and the new.
    known: FxHashMap<[u64; 2], (Remap, FeatureCaches)>,
}

impl Remaps {
    fn of(crowd: &Crowd) -> Self {
        let context = CrowdContext { clock: crowd.clock, machines: Default::default() };
        Self { context, known: FxHashMap::default() }
    }
}

/// An instance whose features have been loaded for its new character.
struct Swap {
    index: Index,
    character: Character,
    former: FeatureRecords,
    riders: Option<RiderPlan>,
}

impl Crowd {
    /// Gives an instance another character, such as a new bake of an edited file. The instance
    /// keeps its handle and all its state. Clips and bones are matched by name.
    ///
    /// A clip whose length has changed keeps its phase. In a mask, a new bone gets its parent's
    /// weight. Nested characters are changed too, or spawned, or despawned. The last step's events
    /// are dropped, and handles to the old character's clips and bones no longer suit the instance.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Play};
    ///
    /// let mut armature = cavalcade::load("data/horse.glb")?;
    /// let horse = armature.bake()?;
    /// let mut crowd = Crowd::new();
    /// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
    /// crowd.play(steed, Play::new(horse.clip("Gallop")?).looping())?;
    ///
    /// armature.retain_clips(|clip| clip.name() != "Idle");
    /// let reloaded = armature.bake()?;
    /// crowd.set_character(steed, &reloaded)?;
    /// assert_eq!(crowd.playing(steed)?.next().unwrap().clip(), reloaded.clip("Gallop")?);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `StaleInstance` if the instance has been despawned. `UnknownName` if the character lacks a clip
    /// that is playing or in a state machine, or a bone that has an override, an IK goal, a rider, a pin or a grip. If the character
    /// cannot make one of the instance's gaits, gazes, limbs or legs, the error is that of making it.
    #[doc(alias = "hot_reload", alias = "hot_swap")]
    pub fn set_character(&mut self, instance: Instance, character: &Character) -> Result<()> {
        self.registry.resolve(instance)?;
        self.swap_all(&[instance], character, &mut Remaps::of(self)).map_err(|(_, error)| error)
    }

    /// [`set_character`](Self::set_character) for each instance, as a [bulk call](Self#bulk-calls).
    ///
    /// If nested characters are involved, the call works on a copy of the whole crowd. It then
    /// takes at least as long as a clone.
    pub fn set_character_bulk(
        &mut self,
        instances: &[Instance],
        character: &Character,
    ) -> Result<()> {
        check_entries(instances.len(), |entry| self.registry.resolve(instances[entry]))?;
        let remaps = &mut Remaps::of(self);
        let nests = |it: &Instance| !self.registry.baked(it.index).nested.is_empty();
        if instances.len() > 1 && (!character.0.nested.is_empty() || instances.iter().any(nests)) {
            // One entry can then change or despawn another.
            return self.change_a_copy(instances, |crowd, instance, _| {
                crowd.registry.resolve(instance)?;
                crowd.swap_all(&[instance], character, remaps).map_err(|(_, error)| error)
            });
        }
        self.swap_all(instances, character, remaps)
            .map_err(|(entry, error)| error.about_entry(entry))
    }

    /// An error comes with the entry that it is about.
    fn swap_all(
        &mut self,
        instances: &[Instance],
        character: &Character,
        remaps: &mut Remaps,
    ) -> Result<(), (usize, crate::Error)> {
        let (mut swaps, mut pending) = (Vec::new(), Vec::new());
        let mut seen = FxHashSet::default();
        for (entry, &instance) in instances.iter().enumerate() {
            pending.push((instance, character.clone()));
            while let Some((Instance { index, .. }, character)) = pending.pop() {
                if *self.registry.character(index) == character || !seen.insert(index) {
                    continue;
                }
                let former = self.features.save(index, self.registry.baked(index));
                remaps.context.machines.borrow_mut().extend(self.machine_records_of(index));
                let loaded = self.load_for(index, &former, &character, remaps);
                let (riders, failure) =
                    loaded.map_or_else(|error| (None, Some(error)), |plan| (plan, None));
                pending.extend(riders.iter().flat_map(|plan| plan.nested.iter().cloned()));
                swaps.push(Swap { index, character, former, riders });
                if let Some(error) = failure {
                    self.undo(&swaps, remaps);
                    return Err((entry, error));
                }
            }
        }
        self.finish(&swaps);
        Ok(())
    }

    fn load_for(
        &mut self,
        index: Index,
        records: &FeatureRecords,
        new: &Character,
        remaps: &mut Remaps,
    ) -> Result<Option<RiderPlan>> {
        let old = self.registry.character(index);
        let fingerprints = [old, new].map(Character::fingerprint);
        let (remap, caches) = remaps.known.entry(fingerprints).or_insert_with(|| {
            let remap = match old == new {
                true => Remap::identity(new, &remaps.context),
                false => Remap::by_name(Names::of(old), new, &remaps.context),
            };
            (remap, FeatureCaches::default())
        });
        let has_riders = !self.mounts.is_alone(index) || !new.0.nested.is_empty();
        let name_of = |rider| self.registry.character(rider).name();
        let plan =
            has_riders.then(|| self.plan_riders(index, remap, name_of, false)).transpose()?;
        self.features.load(index, records, remap, caches).map(|()| plan)
    }

    fn undo(&mut self, swaps: &[Swap], remaps: &mut Remaps) {
        for Swap { index, former, .. } in swaps {
            let character = self.registry.character(*index).clone();
            self.load_for(*index, former, &character, remaps)
                .expect("an instance's own records suit it");
        }
        swaps.iter().for_each(|it| self.refresh_grips(it.index));
    }

    fn finish(&mut self, swaps: &[Swap]) {
        let (mut seen, mut roots) = (FxHashSet::default(), Vec::new());
        for Swap { index, character, riders, .. } in swaps {
            riders.iter().for_each(|plan| self.move_riders(plan));
            // Its riders are added to its rig below, once they all have their own.
            self.registry.set_rig(*index, character, std::iter::empty());
            if !self.mounts.is_alone(*index) {
                let unseen = self.mounts.down_from(*index).take_while(|&it| seen.insert(it));
                roots.extend(unseen.filter(|&it| self.mounts.host_of(it).is_none()));
            }
        }
        roots.iter().for_each(|&root| self.refit_group(root));
        seen.into_iter().for_each(|holder| self.refresh_grips(holder));
        swaps.iter().rev().flat_map(|swap| &swap.riders).for_each(|plan| self.renew_nested(plan));
    }

    /// `name_of` names a rider's old character. An instance that `is_leaving` needs no bones.
    pub(super) fn plan_riders<'a>(
        &self,
        host: Index,
        remap: &Remap,
        name_of: impl Fn(Index) -> &'a str,
        is_leaving: bool,
    ) -> Result<RiderPlan> {
        let (new, old) = (&*remap.character.0, remap.by_name.as_ref().map(|it| &it.old));
        // A nested character is known by the name of its bone, and its own.
        let key = |(bone, nested): &(u32, Character)| {
            (new.bones[*bone as usize].name.clone(), nested.name().to_owned())
        };
        let nested_now =
            BTreeMap::from_iter(old.iter().flat_map(|_| &new.nested).map(|it| (key(it), &it.1)));
        let mut nested_before = FxHashSet::default();
        if let Some(Names { bones, nested, .. }) = old {
            let key =
                |(bone, name): &(u32, String)| (bones[*bone as usize].0.clone(), name.clone());
            nested_before.extend(nested.iter().map(key));
        }
        let can_join = old.is_some() && !is_leaving;
        let joining = new.nested.iter().filter(|it| can_join && !nested_before.contains(&key(it)));

        let mut plan = RiderPlan {
            host: self.registry.instance(host),
            riders: Vec::new(),
            pins: BTreeMap::new(),
            nested: Vec::new(),
            leaving: Vec::new(),
            joining: joining.cloned().collect(),
        };
        for rider in self.mounts.riders(host) {
            let found = remap.find_bone(rider.socket.bone)?;
            let instance = self.registry.instance(rider.index);
            let old_bone = old.map(|old| &old.bones[rider.socket.bone as usize]);
            let mut is_needed = !is_leaving;
            if let Some((bone, _)) = old_bone.filter(|_| rider.is_nested && !is_leaving) {
                let key = (bone.clone(), name_of(rider.index).to_owned());
                if let Some(&character) = nested_now.get(&key) {
                    plan.nested.push((instance, character.clone()));
                } else if nested_before.contains(&key) {
                    plan.leaving.push(instance);
                    is_needed = false;
                }
            }
            let bone = if is_needed { remap.bone(rider.socket.bone)? } else { found.unwrap_or(0) };
            let socket = Socket { bone, ..rider.socket };
            let rescaled =
                old_bone.filter(|_| is_needed && socket.inherit_scale && !rider.is_nested);
            let factor =
                rescaled.map_or(1.0, |(_, unit_scale)| unit_scale / socket.unit_scale(new));
            plan.riders.push((Rider { socket, ..rider }, factor));
            let pins =
                self.features.reaches.of(rider.index).filter_map(|(_, it)| it.pin.mount_bone());
            for pin in pins.filter(|_| is_needed) {
                plan.pins.insert(pin, remap.bone(pin)?);
            }
        }
        for bone in self.gripped_bones(host).filter(|_| !is_leaving) {
            plan.pins.insert(bone, remap.bone(bone)?);
        }
        Ok(plan)
    }

    /// Moves riders and their pins to the new bones, and leaves the rigs out of date.
    pub(super) fn move_riders(&mut self, plan: &RiderPlan) {
        for &(Rider { index, .. }, factor) in &plan.riders {
            self.set_offset(index, scaled(*self.stored_placement(index), factor));
            self.features.reaches.move_pins(index, |bone| plan.pins.get(&bone).copied());
        }
        let (prop, store) = (plan.host.index, &mut self.features.reaches);
        for holder in self.mounts.down_from(prop).skip(1).take(MAX_GRIP_DEPTH) {
            store.move_grips(holder, prop, |bone| plan.pins.get(&bone).copied());
        }
        let riders = plan.riders.iter().map(|&(rider, _)| rider);
        self.mounts.set_riders(plan.host.index, riders.collect());
    }

    /// Despawns what is no longer nested, and spawns what is newly so.
    pub(super) fn renew_nested(&mut self, plan: &RiderPlan) {
        if !self.contains(plan.host) || (plan.leaving.is_empty() && plan.joining.is_empty()) {
            return;
        }
        for rider in &plan.leaving {
            self.unlink_in_place(rider.index);
            self.free(rider.index);
        }
        let mut riders = Vec::from_iter(self.mounts.riders(plan.host.index));
        riders.extend(plan.joining.iter().map(|nested| self.spawn_nested(nested)));
        self.mounts.set_riders(plan.host.index, riders);
        self.refit_rigs_down_from(Some(plan.host.index));
    }
}
