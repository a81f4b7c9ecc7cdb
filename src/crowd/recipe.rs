//! From the record of a pose to an instance's state, for loading and for changing its character.
//!
//! All that can fail comes first, and changes nothing but the tables of what instances share.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::looking::MAX_GAZES;
use super::reaching::MAX_REACHES;
use super::{Crowd, DeckId, Looking, Reaching};
use crate::playback::{LayerKind, Mixer, check_weight};
use crate::support::error::ensure;
use crate::support::store::Index;
use crate::support::wire::crowd as record;
use crate::{Character, Gaze, Layer, Legs, Limb, Mask, Override, Reach, Result};

/// A pose that has been checked against its character.
pub(super) struct Recipe {
    base: Mixer,
    layers: Vec<LayerRecipe>,
    overrides: Vec<(u32, Override)>,
    ragdoll: f64,
    pub legs: Option<LegsRecipe>,
    /// By rank.
    gazes: Vec<(u32, Looking)>,
    /// Each with the bone of its host that it is pinned to.
    reaches: Vec<(Reaching, Option<u32>)>,
}

struct LayerRecipe {
    number: u8,
    is_additive: bool,
    weight: f64,
    mask: Option<Index>,
    mixer: Mixer,
}

pub(super) struct LegsRecipe {
    legs: Legs,
    pub turn: usize,
    footing: Option<record::FootIkState>,
}

/// The legs and limbs that have been found, by fingerprint. Finding one looks through the clips.
#[derive(Default)]
pub(super) struct Findings {
    legs: BTreeMap<u64, Legs>,
    limbs: BTreeMap<(u64, [u32; 3]), Limb>,
}

impl Crowd {
    pub(super) fn recipe(
        &mut self,
        pose: record::Pose,
        character: &Character,
        findings: &mut Findings,
    ) -> Result<Recipe> {
        let record::Pose { base, layers, overrides, ragdoll, legs, gazes, reaches } = pose;
        check_weight(ragdoll)?;
        let are_in_order =
            is_rising([0].into_iter().chain(layers.iter().map(|it| it.number.into())))
                && is_rising(overrides.iter().map(|it| it.bone));
        ensure!(are_in_order, Malformed, "its layers or its overrides are out of order");
        ensure!(
            gazes.len() <= MAX_GAZES && reaches.len() <= MAX_REACHES,
            Malformed,
            "it has too many gazes or limbs"
        );
        let overrides = overrides.iter().map(|record| {
            character.0.bone_id(record.bone).index_in(&character.0)?;
            Ok((record.bone, Override::from_record(record)?))
        });
        let mut recipe = Recipe {
            base: Mixer::from_record(&base, (character, LayerKind::Base), &mut self.gaits)?,
            layers: layers
                .iter()
                .map(|it| self.layer_recipe(it, character))
                .collect::<Result<_>>()?,
            overrides: overrides.collect::<Result<_>>()?,
            ragdoll,
            legs: legs.map(|legs| self.legs_recipe(*legs, character, findings)).transpose()?,
            gazes: gazes.iter().map(|it| self.gaze_recipe(it, character)).collect::<Result<_>>()?,
            reaches: reaches
                .iter()
                .map(|it| findings.reach_recipe(it, character))
                .collect::<Result<_>>()?,
        };
        recipe.gazes.sort_by_key(|&(rank, _)| rank);
        recipe.reaches.sort_by_key(|(it, _)| it.limb.rank);
        let are_distinct = is_rising(recipe.gazes.iter().map(|&(rank, _)| rank))
            && is_rising(recipe.reaches.iter().map(|(it, _)| it.limb.rank));
        ensure!(are_distinct, Malformed, "two of its gazes or its limbs end in one bone");
        Ok(recipe)
    }

    fn layer_recipe(
        &mut self,
        record: &record::Layer,
        character: &Character,
    ) -> Result<LayerRecipe> {
        let &record::Layer { number, is_additive, weight, .. } = record;
        check_weight(weight)?;
        let mask = record.mask.as_ref().map(|it| Mask::checked(character, it)).transpose()?;
        let layer = Layer { additive: is_additive, weight, mask: mask.as_ref() };
        let kind = LayerKind::above_base(is_additive);
        let mixer = Mixer::from_record(&record.playback, (character, kind), &mut self.gaits)?;
        let mask = layer.mask_in(&mut self.masks, None);
        Ok(LayerRecipe { number, is_additive, weight, mask, mixer })
    }

    /// Feet that do not suit the legs start afresh.
    fn legs_recipe(
        &self,
        record: record::Legs,
        character: &Character,
        findings: &mut Findings,
    ) -> Result<LegsRecipe> {
        let fingerprint = character.fingerprint();
        let known =
            findings.legs.get(&fingerprint).or_else(|| self.footings.find_legs(fingerprint));
        let found = known.cloned().map_or_else(|| Legs::new(character), Ok)?;
        findings.legs.insert(fingerprint, found.clone());
        let legs = Legs { locks: record.have_locks, ..found };
        let suits = |footing: &record::FootIkState| {
            footing.feet.len() == legs.shared.bones.len()
                && footing.pitch.is_some() == legs.can_pitch()
        };
        let footing = record.footing.filter(suits);
        Ok(LegsRecipe { legs, turn: record.turn, footing })
    }

    fn gaze_recipe(
        &mut self,
        record: &record::Gaze,
        character: &Character,
    ) -> Result<(u32, Looking)> {
        let neck = Gaze::from_record(character, record)?.neck;
        Ok((neck.rank, Looking::from_record(record, self.place_of_neck(&neck), self.clock)?))
    }

    /// Gives a pose to an instance that is at rest, with nothing over that. Its pins are left to
    /// [`pin`](Self::pin): it returns each one's place among the reaches, and its bone.
    pub(super) fn follow(&mut self, index: Index, recipe: &Recipe) -> Vec<(Index, u32)> {
        let capacity = self.slots.capacity();
        self.store_mixer(DeckId { instance: index, layer: None }, &recipe.base);
        for &LayerRecipe { number, is_additive, weight, mask, ref mixer } in &recipe.layers {
            let place = self.add_layer(index, number, is_additive);
            self.layers[place].weight = weight;
            self.layers[place].mask = mask;
            self.store_mixer(DeckId { instance: index, layer: Some(place) }, mixer);
        }
        // A list is quickest to add to at its start.
        for &(bone, change) in recipe.overrides.iter().rev() {
            self.overrides.insert(index, bone, change, capacity);
        }
        self.peaks.overrides = self.peaks.overrides.max(recipe.overrides.len());
        self.set_ragdoll_weight(index, recipe.ragdoll);

        recipe.legs.iter().for_each(|legs| self.give_legs(index, legs));
        for &(rank, looking) in &recipe.gazes {
            self.gazes.insert(index, rank, looking, capacity);
        }
        let mut pins = Vec::new();
        for &(reaching, pin) in &recipe.reaches {
            let place = self.reaches.insert(index, reaching.limb.rank, reaching, capacity);
            pins.extend(pin.map(|bone| (place, bone)));
        }
        self.note_goals(index);
        pins
    }

    /// If it had none, its probes come after all others'.
    pub(super) fn give_legs(
        &mut self,
        index: Index,
        LegsRecipe { legs, footing, .. }: &LegsRecipe,
    ) {
        self.footings.insert(index, legs, self.slots.capacity());
        footing.iter().for_each(|footing| self.footings.restore(index, footing));
        self.note_goals(index);
    }

    /// Pins the reach in a `place` to a bone of `host`.
    pub(super) fn pin(&mut self, place: Index, host: Index, bone: u32) {
        self.reaches[place].reach.pin = Some((self.instance(host), self.baked(host).bone_id(bone)));
    }
}

impl Findings {
    fn reach_recipe(
        &mut self,
        record: &record::Reach,
        character: &Character,
    ) -> Result<(Reaching, Option<u32>)> {
        let &record::Reach { limb, point, pin, pole, weight, softness } = record;
        let reach = Reach::to(point).pole(pole).weight(weight).soft(softness);
        reach.check()?;
        let limb = match self.limbs.entry((character.fingerprint(), limb)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(place) => {
                *place.insert(Limb::new(character, limb.map(|bone| character.0.bone_id(bone)))?)
            }
        };
        Ok((Reaching { limb: limb.bones, reach }, pin))
    }
}

fn is_rising(keys: impl Iterator<Item = u32>) -> bool {
    keys.is_sorted_by(|a, b| a < b)
}
