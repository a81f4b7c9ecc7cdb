//! Giving an instance another character, by the names of its clips and bones.

use std::collections::BTreeMap;

use super::recipe::{Findings, Recipe};
use super::renaming::Renaming;
use super::seating::scaled;
use super::{Crowd, DeckId, Instance};
use crate::pose::rig::Socket;
use crate::support::store::Index;
use crate::{Character, Result};

/// All that is to happen to one instance, once it is known that all of it can.
struct Swap {
    index: Index,
    character: Character,
    recipe: Recipe,
    /// Those who stay, with their new seats and whether they are nested.
    riders: Vec<(Index, Socket, bool)>,
    /// The new place of each bone that they are pinned to.
    pinned_bones: BTreeMap<u32, u32>,
    /// What only the old character nests, and what only the new one does.
    leaving: Vec<Index>,
    joining: Vec<(u32, Character)>,
}

impl Crowd {
    /// Gives an instance another character, such as a new bake of an edited file, and keeps its handle
    /// and all its state. Clips and bones are matched by name.
    ///
    /// A clip whose length has changed keeps its phase. In a mask, a new bone gets its parent's weight.
    /// What the character nests is changed too, or spawned, or despawned. The last step's events are
    /// dropped, and handles of the old character's clips and bones no longer suit the instance.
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
    /// If the handle is stale; if the character lacks a clip that is playing, or a bone that has an
    /// override, a goal, a rider or a pin; or if it cannot make the instance's gaits, gazes, limbs or legs.
    pub fn set_character(&mut self, instance: Instance, character: &Character) -> Result<()> {
        let mut pending = vec![(self.resolve(instance)?, character.clone())];
        let (mut swaps, mut findings) = (Vec::new(), Findings::default());
        while let Some((index, character)) = pending.pop() {
            if *self.character_at(index) != character {
                swaps.push(self.plan_swap(index, character, &mut findings, &mut pending)?);
            }
        }
        // Riders go first, so that a host's rig is made of their new ones.
        swaps.into_iter().rev().for_each(|swap| self.swap(swap));
        self.tidy_tables();
        Ok(())
    }

    /// Adds to `pending` each nested rider, with its new character.
    fn plan_swap(
        &mut self,
        index: Index,
        character: Character,
        findings: &mut Findings,
        pending: &mut Vec<(Index, Character)>,
    ) -> Result<Swap> {
        let old = self.character_at(index).clone();
        let renaming = Renaming::new(&old, &character);
        let (nested_before, nested_now) = (nested_by_name(&old), nested_by_name(&character));

        let (mut riders, mut pinned_bones, mut leaving) = (Vec::new(), BTreeMap::new(), Vec::new());
        for rider in self.riders_of(index) {
            let (socket, is_nested) = (self.socket_of(rider), self.links.value(rider).nested);
            let name = name_of(&old, socket.bone, self.character_at(rider));
            match nested_now.get(&name) {
                Some(&nested) if is_nested => pending.push((rider, nested.clone())),
                None if is_nested && nested_before.contains_key(&name) => {
                    leaving.push(rider);
                    continue;
                }
                _ => {}
            }
            riders.push((rider, Socket { bone: renaming.bone(socket.bone)?, ..socket }, is_nested));
            for (_, bone) in self.pins(rider) {
                pinned_bones.insert(bone, renaming.bone(bone)?);
            }
        }
        let is_new = |(bone, nested): &&(u32, Character)| {
            !nested_before.contains_key(&name_of(&character, *bone, nested))
        };
        let joining = character.0.nested.iter().filter(is_new).cloned().collect();

        let recipe = self.recipe(renaming.pose(self.pose_record(index))?, &character, findings)?;
        Ok(Swap { index, character, recipe, riders, pinned_bones, leaving, joining })
    }

    fn swap(&mut self, mut swap: Swap) {
        let Swap { index, ref character, .. } = swap;
        for &rider in &swap.leaving {
            self.set_down(rider);
            self.vacate(rider);
        }
        for &(rider, socket, _) in swap.riders.iter().filter(|(.., is_nested)| !is_nested) {
            let former = self.socket_of(rider).unit_scale(self.baked(index));
            self.placements[rider] =
                scaled(self.placements[rider], former / socket.unit_scale(&character.0));
        }
        self.keep_travel(DeckId { instance: index, layer: None });
        self.clear_pose(index);

        swap.riders.extend(swap.joining.iter().map(|nested| self.spawn_nested(nested)));
        self.links.entry(index).first_rider = None;
        self.seat_all(index, swap.riders);
        self.refit_rig(index, character);
        self.slots[index].palette_len = character.palette_len() as u32;
        let host = self.host_of(index);
        host.into_iter().for_each(|host| self.reshape(host));

        for (place, bone) in self.follow(index, &swap.recipe) {
            self.pin(place, host.expect("a pin ends when its rider leaves"), bone);
        }
        let pins = self.riders_of(index).flat_map(|rider| self.pins(rider));
        for (place, bone) in Vec::from_iter(pins) {
            self.pin(place, index, swap.pinned_bones[&bone]);
        }
    }

    /// Each of an instance's pins, as its place among the reaches and the bone that it holds.
    fn pins(&self, index: Index) -> impl Iterator<Item = (Index, u32)> {
        self.reaches.of(index).filter_map(move |(rank, reaching)| {
            let (_, bone) = reaching.reach.pin?;
            Some((self.reaches.find(index, rank)?, bone.index))
        })
    }
}

/// What tells one nested character from another: the name of its bone, and its own.
fn name_of<'a>(host: &'a Character, bone: u32, nested: &'a Character) -> [&'a str; 2] {
    [host.bones()[bone as usize].name(), nested.name()]
}

fn nested_by_name(host: &Character) -> BTreeMap<[&str; 2], &Character> {
    host.0.nested.iter().map(|(bone, nested)| (name_of(host, *bone, nested), nested)).collect()
}
