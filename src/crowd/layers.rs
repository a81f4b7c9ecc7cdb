//! The layers that lie over the base pose.

use smallvec::SmallVec;

use super::bulk::check_lengths;
use super::feature::{Feature, Remap};
use super::{Crowd, Instance, LayerId, Registry};
use crate::character::Baked;
use crate::playback::{Clock, Happening, LayerKind, Players};
use crate::pose::inputs::{LayerSettings, UpperLayers};
use crate::pose::kernel::prefetch;
use crate::support::error::{ensure, error};
use crate::support::store::{Index, List, Lists, Table, clone_reusing_memory};
use crate::support::wire::crowd as record;
use crate::{Layer, Mask, Result};

#[derive(Debug, Default)]
pub(super) struct Layers {
    /// By number.
    settings: Lists<LayerSettings>,
    /// Each has the index of its layer's node.
    pub players: Players,
    masks: Table<Mask>,
    /// The most layers that an instance has had, and the most layers times bones.
    pub max_layers: usize,
    pub max_weights: usize,
}

clone_reusing_memory!(Layers { settings, players, masks, max_layers, max_weights });

impl Layers {
    #[inline(always)]
    pub fn of<'a>(&'a self, index: Option<Index>, character: &'a Baked) -> UpperLayers<'a> {
        let Self { settings, players, masks, .. } = self;
        UpperLayers {
            list: index.map_or(List::EMPTY, |index| settings.of(index)),
            players,
            masks,
            character,
        }
    }

    #[inline(always)]
    pub fn has(&self, index: Index) -> bool {
        !self.settings.of(index).is_empty()
    }

    #[inline(always)]
    pub fn may_have_events(&self, index: Index) -> bool {
        let mut layers = self.settings.of(index).with_nodes();
        layers.any(|(player, ..)| self.players.may_have_events(player))
    }

    pub fn kind(&self, player: Index) -> LayerKind {
        LayerKind::above_base(self.settings[player].additive)
    }

    pub fn owner(&self, player: Index) -> Index {
        self.settings[player].owner
    }

    /// [`Players::run_machine`] for each of an instance's layers, whose numbers `report` is given.
    pub fn run_machines(
        &mut self,
        index: Index,
        character: &Baked,
        mut report: impl FnMut(u8, Happening),
    ) {
        for (player, number, _) in self.settings.of(index).with_nodes() {
            self.players.run_machine::<false>(player, character, |it| report(number as u8, it));
        }
    }

    /// The player of a live instance's layer.
    pub fn resolve(&self, LayerId { instance, number }: LayerId) -> Result<Index> {
        let player = self.settings.find(instance.index, number.into());
        player.ok_or_else(|| {
            error!(InvalidArgument, "{instance:?} has no layer {number}; set the layer first")
        })
    }

    #[inline(always)]
    pub fn prefetch(&self, index: Index) {
        if let Some(first) = self.settings.first_node(index) {
            let (primary, secondary) = self.players.memory(first);
            prefetch(self.settings.first(index));
            prefetch(primary);
            prefetch(secondary);
        }
    }

    /// Adds or changes a layer that has been checked, and returns its player.
    fn set(&mut self, owner: Index, number: u8, layer: Layer<'_>, character: &Baked) -> Index {
        let former = self.settings.find(owner, number.into());
        let former_mask = former.and_then(|player| self.settings[player].mask);
        // A host that changes a layer's weight on every tick passes the mask that it has already.
        let mut mask = former_mask;
        if former_mask.map(|it| self.masks[it].key()) != layer.mask.map(Mask::key) {
            mask = layer.mask.map(|it| self.masks.acquire(it.key().clone(), |_| it.clone()));
            former_mask.map(|it| self.masks.release(it));
        }
        let Layer { additive, model_space, weight, mask: _ } = layer;
        let settings = LayerSettings { owner, additive, model_space, weight, mask };
        let player = self.settings.set(owner, number.into(), settings);
        if former.is_none() {
            self.players.reset(player, Clock::at_rest(character));
            let count = self.settings.of(owner).count();
            self.max_layers = self.max_layers.max(count);
            self.max_weights = self.max_weights.max(count * character.bones.len());
        }
        player
    }

    fn remove(&mut self, owner: Index, number: u32) {
        if let Some(player) = self.settings.find(owner, number) {
            self.players.reset(player, Clock::UNUSED);
            self.settings[player].mask.map(|mask| self.masks.release(mask));
            self.settings.remove(owner, number);
        }
    }
}

impl Feature for Layers {
    type Record = Vec<record::Layer>;
    /// The last mask, as it was saved and as it was loaded. Most of a crowd has the same.
    type Cache = Option<(Vec<f32>, Mask)>;

    fn may_change_poses(&self) -> bool {
        self.max_layers > 0
    }

    fn clear(&mut self, index: Index) {
        while let Some((number, _)) = self.settings.of(index).next() {
            self.remove(index, number);
        }
    }

    fn save(&self, index: Index, character: &Baked) -> Self::Record {
        let layers = self.settings.of(index).with_nodes();
        Vec::from_iter(layers.map(|(player, number, it)| record::Layer {
            number: number as u8,
            is_additive: it.additive,
            is_in_model_space: it.model_space,
            weight: it.weight,
            mask: it.mask.map(|mask| self.masks[mask].all_weights().into()),
            player: self.players.save(player, character),
        }))
    }

    fn load(
        &mut self,
        index: Index,
        records: &Self::Record,
        remap: &Remap,
        last_mask: &mut Self::Cache,
    ) -> Result<()> {
        let numbers = [0].into_iter().chain(records.iter().map(|it| it.number));
        ensure!(numbers.is_sorted_by(|a, b| a < b), Malformed, "its layers are out of order");
        self.clear(index);
        for record in records {
            let &record::Layer {
                number,
                is_additive,
                is_in_model_space,
                weight,
                ref mask,
                ref player,
            } = record;
            let bits = bytemuck::cast_slice::<f32, u32>;
            if let Some(mask) = mask
                && last_mask.as_ref().is_none_or(|(last, _)| bits(last) != bits(mask))
            {
                *last_mask = Some((mask.clone(), remap.mask(mask)?));
            }
            let mask = mask.as_ref().and(last_mask.as_ref()).map(|(_, mask)| mask);
            let layer =
                Layer { additive: is_additive, model_space: is_in_model_space, weight, mask };
            layer.check(&remap.character.0)?;
            let node = self.set(index, number, layer, &remap.character.0);
            let kind = self.kind(node);
            remap.load_player(&mut self.players, node, player, kind)?;
        }
        Ok(())
    }

    fn advance(&mut self, seconds: f64, registry: &Registry) {
        let character_of = |player: Index| registry.baked(self.settings[player].owner);
        self.players.advance::<false>(seconds, character_of, |_| ());
    }
}

/// # Layers
///
/// Besides the errors that it lists, each of these fails with `StaleInstance` if the instance has
/// been despawned.
impl Crowd {
    /// Adds a layer, which plays nothing yet, or changes the weight and bone mask of an existing layer.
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
    /// `WrongCharacter` if the mask is another character's. `InvalidArgument` if the layer's number is
    /// 0, the weight is not from 0 to 1, an additive layer is in model space, or an
    /// existing layer would change between overriding and additive.
    pub fn set_layer(&mut self, id: LayerId, layer: Layer<'_>) -> Result<()> {
        let index = self.check_layer(id, layer)?;
        self.keep_events(index);
        self.features.layers.set(index, id.number, layer, self.registry.baked(index));
        Ok(())
    }

    /// [`set_layer`](Self::set_layer) for the same layer of each instance, as a [bulk call](Self#bulk-calls).
    ///
    /// # Errors
    /// Those of a bulk call. An instance cannot be listed with both kinds of layer.
    pub fn set_layer_bulk(
        &mut self,
        instances: &[Instance],
        layer: u8,
        settings: &[Layer<'_>],
    ) -> Result<()> {
        check_lengths(instances, settings, "layers")?;
        let set = |crowd: &mut Self, it: Instance, entry: usize| {
            crowd.set_layer(it.layer(layer), settings[entry])
        };
        if settings.iter().any(|it| it.is_additive() != settings[0].is_additive()) {
            return self.change_a_copy(instances, set);
        }
        let check = |crowd: &Self, it: Instance, entry: usize| {
            crowd.check_layer(it.layer(layer), settings[entry])
        };
        self.check_then_change(instances, check, set)
    }

    fn check_layer(&self, LayerId { instance, number }: LayerId, new: Layer<'_>) -> Result<Index> {
        let index = self.registry.resolve(instance)?;
        ensure!(number > 0, InvalidArgument, "layer 0 is the base, which has no settings");
        new.check(self.registry.baked(index))?;
        let settings = &self.features.layers.settings;
        let former = settings.find(index, number.into());
        ensure!(
            former.is_none_or(|it| settings[it].additive == new.additive),
            InvalidArgument,
            "layer {number} cannot change between overriding and additive; remove it first"
        );
        Ok(index)
    }

    /// Removes a layer at once. To avoid a pop, first [`stop`](Self::stop) it and let it fade out.
    ///
    /// # Errors
    /// `InvalidArgument` if the layer's number is 0, or the layer has not been set.
    pub fn remove_layer(&mut self, layer: LayerId) -> Result<()> {
        let index = self.registry.resolve(layer.instance)?;
        ensure!(layer.number > 0, InvalidArgument, "the base layer cannot be removed");
        self.features.layers.resolve(layer)?;
        self.keep_events(index);
        self.features.layers.remove(index, layer.number.into());
        Ok(())
    }

    /// [`remove_layer`](Self::remove_layer) for each instance that has the layer, as a
    /// [bulk call](Self#bulk-calls).
    ///
    /// # Errors
    /// `InvalidArgument` if the layer's number is 0.
    pub fn remove_layer_bulk(&mut self, instances: &[Instance], layer: u8) -> Result<()> {
        let check = |crowd: &Self, instance, _| crowd.registry.resolve(instance);
        self.check_then_change(instances, check, |crowd, it, _| {
            let is_set = crowd.features.layers.settings.find(it.index, layer.into()).is_some();
            // The base layer is refused at the first entry, before anything has changed.
            if is_set || layer == 0 { crowd.remove_layer(it.layer(layer)) } else { Ok(()) }
        })
    }

    /// An instance's layers above the base, in order. The iterator does not borrow the crowd.
    pub fn layers(&self, instance: Instance) -> Result<impl Iterator<Item = LayerId> + use<>> {
        let layers = self.features.layers.settings.of(self.registry.resolve(instance)?);
        let ids = layers.map(|(number, _)| instance.layer(number as u8));
        Ok(SmallVec::<[_; 8]>::from_iter(ids).into_iter())
    }

    /// The settings of a layer above the base, in the form that [`set_layer`](Self::set_layer) takes.
    ///
    /// # Errors
    /// `InvalidArgument` if the layer's number is 0, or the layer has not been set.
    pub fn layer(&self, id: LayerId) -> Result<Layer<'_>> {
        self.registry.resolve(id.instance)?;
        ensure!(id.number > 0, InvalidArgument, "the base layer has no settings");
        let layers = &self.features.layers;
        let LayerSettings { additive, model_space, weight, mask, .. } =
            layers.settings[layers.resolve(id)?];
        Ok(Layer { additive, model_space, weight, mask: mask.map(|mask| &layers.masks[mask]) })
    }
}
