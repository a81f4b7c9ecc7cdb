//! Where each layer's playback is kept, and changing it.

use super::Crowd;
use crate::character::Baked;
use crate::playback::{Clock, LayerPlayback, Mixer, Packed, Pair};
use crate::support::math::Planar;
use crate::support::store::Index;

/// One layer of one instance.
#[derive(Clone, Copy, Debug)]
pub(super) struct DeckId {
    pub instance: Index,
    /// Its place among the crowd's layers, unless it is the base.
    pub layer: Option<Index>,
}

/// What a layer has besides its lead clock.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Partner {
    #[default]
    None,
    Pair(Pair),
    /// The lead is unused, and all the tracks are in the crowd's ensembles.
    Full(Index),
}

/// A layer with more going on than a duet can hold.
#[derive(Clone, Debug)]
pub(super) struct Full {
    pub owner: DeckId,
    /// What came of the last step, for the owner to pick up.
    pub eventful: bool,
    pub travel: Planar,
    pub mixer: Mixer,
}

impl Partner {
    #[inline(always)]
    pub fn playback<'a>(&'a self, primary: &'a Clock, ensembles: &'a [Full]) -> LayerPlayback<'a> {
        match self {
            Self::None => LayerPlayback::Single(primary),
            Self::Pair(pair) => LayerPlayback::Pair(primary, pair),
            Self::Full(place) => LayerPlayback::Full(&ensembles[place.get()].mixer),
        }
    }
}

impl Crowd {
    #[inline(always)]
    pub(crate) fn base_deck(&self, index: Index) -> LayerPlayback<'_> {
        match self.slots[index].partnered {
            true => self.base_partner(index).playback(&self.leads[index], &self.ensembles),
            false => LayerPlayback::Single(&self.leads[index]),
        }
    }

    pub(super) fn playback(&self, id: DeckId) -> LayerPlayback<'_> {
        match id.layer {
            None => self.base_deck(id.instance),
            Some(place) => self.layers[place].playback(&self.ensembles),
        }
    }

    #[inline(always)]
    fn base_partner(&self, index: Index) -> &Partner {
        // Asking the slot first spares a solo a visit to another column.
        let partner = if self.slots[index].partnered { self.partners.get(index) } else { None };
        partner.unwrap_or(&Partner::None)
    }

    /// A layer's lead, and its partner unless it is a base that has none.
    #[inline(always)]
    pub(super) fn storage_mut(&mut self, id: DeckId) -> (&mut Clock, Option<&mut Partner>) {
        if let Some(place) = id.layer {
            let layer = &mut self.layers[place];
            return (&mut layer.primary, Some(&mut layer.partner));
        }
        let partnered = self.slots[id.instance].partnered;
        let partner = partnered.then(|| &mut self.partners.as_mut_slice()[id.instance.get()]);
        (&mut self.leads[id.instance], partner)
    }

    /// Changes what a layer plays.
    pub(super) fn edit(&mut self, id: DeckId, change: impl FnOnce(&mut Mixer, &Baked)) {
        self.keep_travel(id);
        let character = &*self.rigs[self.rig_of(id.instance)].character.0;
        if let Some(place) = self.ensemble_of(id) {
            change(&mut self.ensembles[place].mixer, character);
            match self.ensembles[place].mixer.packed() {
                Some(packed) => self.store_packed(id, packed),
                None => self.count_clips(id),
            }
        } else {
            let mut mixer = Mixer::default();
            self.playback(id).unpack(&mut mixer);
            change(&mut mixer, character);
            self.store_mixer(id, &mixer);
        }
    }

    /// Sets what a layer plays, unless that is an ensemble now.
    pub(super) fn store_mixer(&mut self, id: DeckId, mixer: &Mixer) {
        match mixer.packed() {
            Some(packed) => self.store_packed(id, packed),
            None => self.add_ensemble(id, mixer.clone()),
        }
    }

    /// Changes the clocks of a layer's newest request where they lie, since hosts do this to
    /// everyone on every tick. Each must stay a clip's or a gait's, as it is.
    #[inline(always)]
    pub(super) fn edit_newest(&mut self, id: DeckId, mut change: impl FnMut(&mut Clock)) {
        match self.storage_mut(id) {
            (primary, None | Some(Partner::None)) => change(primary),
            (primary, Some(Partner::Pair(pair))) => pair.edit_newest(primary, change),
            (_, Some(&mut Partner::Full(place))) => {
                self.ensembles[place].mixer.newest().for_each(|(clock, _)| change(clock));
            }
        }
    }

    /// Puts a layer at rest, and so lets go of all that it held.
    pub(super) fn silence(&mut self, id: DeckId) {
        self.store_packed(id, (Clock::at_rest(self.baked(id.instance)), None));
    }

    /// Moves the ensembles that have thinned out back to their owners. It allocates nothing.
    pub(super) fn settle_ensembles(&mut self) {
        for place in (0..self.ensembles.len()).rev() {
            let Full { owner, mixer, .. } = &self.ensembles[place];
            if let Some(packed) = mixer.packed() {
                self.store_packed(*owner, packed);
            }
        }
    }

    fn store_packed(&mut self, id: DeckId, (primary, pair): Packed) {
        if let Some(place) = self.ensemble_of(id) {
            self.ensembles.swap_remove(place.get());
            if let Some(moved) = self.ensembles.get(place.get()) {
                self.set_partner(moved.owner, Partner::Full(place));
            }
        }
        self.store(id, primary, pair.map_or(Partner::None, Partner::Pair));
    }

    fn add_ensemble(&mut self, owner: DeckId, mixer: Mixer) {
        let place = Index::new(self.ensembles.len());
        self.ensembles.push(Full { owner, eventful: false, travel: Planar::IDENTITY, mixer });
        self.store(owner, Clock::at_rest(self.baked(owner.instance)), Partner::Full(place));
    }

    fn store(&mut self, id: DeckId, primary: Clock, partner: Partner) {
        self.set_partner(id, partner);
        *self.storage_mut(id).0 = primary;
        self.count_clips(id);
    }

    fn count_clips(&mut self, DeckId { instance, layer }: DeckId) {
        if layer.is_none() {
            self.slots[instance].clips = self.base_deck(instance).clips();
        }
    }

    fn ensemble_of(&self, id: DeckId) -> Option<Index> {
        match id.layer.map_or(self.base_partner(id.instance), |place| &self.layers[place].partner) {
            Partner::Full(place) => Some(*place),
            Partner::None | Partner::Pair(_) => None,
        }
    }

    fn set_partner(&mut self, id: DeckId, partner: Partner) {
        if let Some(place) = id.layer {
            self.layers[place].partner = partner;
            return;
        }
        let partnered = !matches!(partner, Partner::None);
        if std::mem::replace(&mut self.slots[id.instance].partnered, partnered) || partnered {
            *self.partners.entry(id.instance, self.slots.capacity()) = partner;
        }
    }
}
