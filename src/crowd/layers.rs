//! The layers that lie over the base pose.

use smallvec::SmallVec;

use super::{Crowd, DeckId, Full, LayerId, Partner};
use crate::playback::{Clock, LayerPlayback, UpperLayer};
use crate::support::error::ensure;
use crate::support::store::Index;
use crate::{Layer, Result};

/// A layer above the base.
#[derive(Clone, Copy, Debug)]
pub(super) struct LayerState {
    pub owner: Index,
    pub primary: Clock,
    pub partner: Partner,
    /// It may have had events in the last step.
    pub eventful: bool,
    pub additive: bool,
    pub weight: f64,
    pub mask: Option<Index>,
}

/// The most that any one instance has had, by which an evaluator sizes its scratch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HighWaterMarks {
    /// Above its base.
    pub layers: usize,
    /// Those times its bones.
    pub layer_weights: usize,
    pub overrides: usize,
    /// Gazes and limbs that reach, and one for legs.
    pub goals: usize,
}

impl LayerState {
    #[inline(always)]
    pub fn playback<'a>(&'a self, ensembles: &'a [Full]) -> LayerPlayback<'a> {
        self.partner.playback(&self.primary, ensembles)
    }
}

/// These fail if the handle is stale.
impl Crowd {
    /// Adds a layer, which plays nothing yet, or changes the weight and mask of one.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Layer, Mask, Play};
    ///
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let upper_body = Mask::new(&knight).with_branch(knight.bone("Spine")?, 1.0)?;
    /// let mut crowd = Crowd::new();
    /// let rider = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.play(rider, Play::new(knight.clip("Sit")?).looping())?;
    ///
    /// crowd.set_layer(rider.layer(1), Layer::overriding().mask(&upper_body))?;
    /// crowd.fade_to(rider.layer(1), Play::new(knight.clip("Wave")?), 0.2)?;
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the number is 0, the weight is not from 0 to 1, the mask is another character's, or the
    /// layer exists and would change between overriding and additive.
    pub fn set_layer(&mut self, id: LayerId, layer: Layer<'_>) -> Result<()> {
        let place = self.check_layer(id, layer)?;
        let place =
            place.unwrap_or_else(|| self.add_layer(id.instance.index, id.number, layer.additive));
        let state = &mut self.layers[place];
        state.weight = layer.weight;
        state.mask = layer.mask_in(&mut self.masks, state.mask);
        self.tidy_tables();
        Ok(())
    }

    /// Gives the layer's place, if it is there already.
    pub(super) fn check_layer(&self, id: LayerId, layer: Layer<'_>) -> Result<Option<Index>> {
        let (index, number) = (self.resolve(id.instance)?, id.number);
        ensure!(number > 0, InvalidArgument, "layer 0 is the base, which has no settings");
        layer.check(self.baked(index))?;
        let place = self.layers.find(index, number.into());
        ensure!(
            place.is_none_or(|place| self.layers[place].additive == layer.additive),
            InvalidArgument,
            "layer {number} cannot change between overriding and additive; remove it first"
        );
        Ok(place)
    }

    pub(super) fn add_layer(&mut self, owner: Index, number: u8, additive: bool) -> Index {
        let (primary, partner) = (Clock::at_rest(self.baked(owner)), Partner::None);
        let state = LayerState {
            owner,
            primary,
            partner,
            eventful: false,
            additive,
            weight: 1.0,
            mask: None,
        };
        let place = self.layers.insert(owner, number.into(), state, self.slots.capacity());
        self.slots[owner].layered = true;
        let layers = self.layers.of(owner).count();
        let weights = layers * self.baked(owner).bones.len();
        self.peaks.layers = self.peaks.layers.max(layers);
        self.peaks.layer_weights = self.peaks.layer_weights.max(weights);
        place
    }

    /// Removes a layer at once. To avoid a pop, [`stop`](Self::stop) it and let it fade first.
    ///
    /// # Errors
    /// If the number is 0, or the layer has not been set.
    pub fn remove_layer(&mut self, layer: LayerId) -> Result<()> {
        let playback = self.resolve_layer(layer)?;
        ensure!(playback.layer.is_some(), InvalidArgument, "the base layer cannot be removed");
        self.drop_layer(playback.instance, layer.number.into());
        Ok(())
    }

    #[inline(always)]
    pub(super) fn resolve_layer(&self, LayerId { instance, number }: LayerId) -> Result<DeckId> {
        let index = self.resolve(instance)?;
        if number == 0 {
            return Ok(DeckId { instance: index, layer: None });
        }
        let layer = self.layers.find(index, number.into());
        ensure!(
            layer.is_some(),
            InvalidArgument,
            "{instance:?} has no layer {number}; set the layer first"
        );
        Ok(DeckId { instance: index, layer })
    }

    fn drop_layer(&mut self, index: Index, number: u32) {
        // The record is still advanced while it waits to be used again.
        self.silence(DeckId { instance: index, layer: self.layers.find(index, number) });
        self.layers.remove(index, number);
        self.slots[index].layered = self.layers.first_key(index).is_some();
    }

    pub(super) fn remove_layers(&mut self, index: Index) {
        while let Some(number) = self.layers.first_key(index) {
            self.drop_layer(index, number);
        }
    }

    /// Each layer's number and what it plays, the base first.
    pub(super) fn decks(&self, index: Index) -> impl Iterator<Item = (u8, LayerPlayback<'_>)> {
        let layers =
            self.layers.of(index).map(|(number, it)| (number as u8, it.playback(&self.ensembles)));
        std::iter::once((0, self.base_deck(index))).chain(layers)
    }

    /// The layers above the base, in the order in which they apply.
    #[inline]
    pub(crate) fn overlays(&self, index: Index) -> impl Iterator<Item = UpperLayer<'_>> + Clone {
        self.layers.of(index).map(|(_, layer)| UpperLayer {
            playback: layer.playback(&self.ensembles),
            additive: layer.additive,
            weight: layer.weight,
            mask: layer.mask.map(|mask| self.masks[mask].by_bone()),
        })
    }

    /// Whether an instance's pose, `ahead` seconds from now, is its base layer's alone.
    #[inline(always)]
    pub(crate) fn shows_only_its_base(&self, index: Index, ahead: f64) -> bool {
        let layers_show = self.slots[index].layered && self.any_layer_shows(index, ahead);
        !layers_show && self.overrides.first(index).is_none()
    }

    #[inline(never)]
    fn any_layer_shows(&self, index: Index, ahead: f64) -> bool {
        let context = self.context(index);
        self.overlays(index).any(|it| it.weight > 0.0 && it.samples(context, ahead, drop) > 0.0)
    }

    /// The share of a layer's pose that is seen, on the bone where that is greatest.
    pub(super) fn visibility(&self, index: Index, number: u8) -> f64 {
        let uncovered = 1.0 - self.ragdolls.value(index);
        if !self.slots[index].layered {
            return uncovered;
        }
        let context = self.context(index);
        let mut covers = SmallVec::<[(f64, Option<&[f32]>); 4]>::new();
        let mut own = (1.0, None);
        for ((other, _), layer) in self.layers.of(index).zip(self.overlays(index)) {
            if other == u32::from(number) {
                own = (layer.weight, layer.mask);
            } else if other > u32::from(number) && !layer.additive {
                covers.push((layer.strength(layer.samples(context, 0.0, drop)), layer.mask));
            }
        }
        let on = |bone: usize, (weight, mask): (f64, Option<&[f32]>)| {
            weight * mask.map_or(1.0, |mask| mask[bone].into())
        };
        let seen =
            |bone| covers.iter().fold(on(bone, own), |seen, &it| seen * (1.0 - on(bone, it)));
        uncovered * (0..context.character.bones.len()).map(seen).fold(0.0, f64::max)
    }

    #[inline]
    pub(crate) fn peaks(&self) -> HighWaterMarks {
        self.peaks
    }
}
