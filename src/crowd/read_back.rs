//! Reading back what was set.

use super::seating::scaled;
use super::{Crowd, Instance, LayerId};
use crate::support::error::error;
use crate::{Affine, BoneId, Gaze, Layer, Legs, Limb, Mount, Override, Play, Reach, Result};

/// These give what was set, in the form that sets it. All of them fail if the handle is stale, or the
/// layer has not been [set](Self::set_layer).
///
/// ```
/// use cavalcade::{Affine, Crowd, LoopMode, Play};
///
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
/// crowd.play(steed, Play::new(horse.clip("Walk")?).looping().speed(0.5))?;
/// crowd.advance(0.5)?;
///
/// let (walk, weight) = crowd.plays(steed)?.next().unwrap();
/// assert_eq!((walk.get_speed(), walk.get_loop_mode()), (0.5, LoopMode::Loop));
/// assert_eq!((walk.get_start(), weight), (Some(0.25), 1.0));
/// # Ok::<(), cavalcade::Error>(())
/// ```
impl Crowd {
    /// What a layer was last told to play, with weights that sum to 1 or 0. Each has its latest speed
    /// and pace, and starts where it now is. [`playing`](Self::playing) has what is in the pose.
    pub fn plays<L: Into<LayerId>>(
        &self,
        layer: L,
    ) -> Result<impl Iterator<Item = (Play<'_>, f64)> + use<'_, L>> {
        let playback = self.resolve_layer(layer.into())?;
        let context = self.context(playback.instance);
        let requests = self.playback(playback).newest();
        Ok(requests.filter_map(move |request| {
            Some((Play::from_request(&request, context)?, request.share))
        }))
    }

    /// The pace that a layer's gait has got to, if it was last told to play one.
    pub fn pace(&self, layer: impl Into<LayerId>) -> Result<Option<f64>> {
        let playback = self.resolve_layer(layer.into())?;
        Ok(self.playback(playback).newest().find_map(|request| request.clock.pace()))
    }

    /// Whether an instance [follows](Self::set_follows_root_motion) its root motion.
    pub fn follows_root_motion(&self, instance: Instance) -> Result<bool> {
        self.resolve(instance).map(|index| self.slots[index].follows_root_motion)
    }

    /// An instance's layers above the base, in order.
    pub fn layers(&self, instance: Instance) -> Result<impl Iterator<Item = LayerId>> {
        let layers = self.layers.of(self.resolve(instance)?);
        Ok(layers.map(move |(number, _)| instance.layer(number as u8)))
    }

    /// The settings of a layer above the base.
    pub fn layer(&self, id: LayerId) -> Result<Layer<'_>> {
        let place = self.resolve_layer(id)?.layer;
        let place =
            place.ok_or_else(|| error!(InvalidArgument, "the base layer has no settings"))?;
        let state = &self.layers[place];
        let mask = state.mask.map(|mask| &self.masks[mask]);
        Ok(Layer { additive: state.additive, weight: state.weight, mask })
    }

    /// An instance's overrides, in the order of their bones.
    pub fn overrides(
        &self,
        instance: Instance,
    ) -> Result<impl Iterator<Item = (BoneId, Override)>> {
        let index = self.resolve(instance)?;
        let character = self.baked(index);
        Ok(self.overrides_of(index).map(|(bone, &change)| (character.bone_id(bone), change)))
    }

    /// How a rider sits on its [`host`](Self::host). The offset has in it whatever
    /// [`Mount::upright`] or [`Mount::in_place`] came to.
    pub fn mount_of(&self, rider: Instance) -> Result<Option<Mount>> {
        let index = self.resolve(rider)?;
        Ok(self.host_of(index).map(|host| {
            let socket = self.socket_of(index);
            let mount = Mount::on(self.baked(host).bone_id(socket.bone));
            let offset = scaled(self.placements[index], socket.unit_scale(self.baked(host)));
            mount.offset(Affine::narrow(&offset)).inherit_scale(socket.inherit_scale)
        }))
    }

    /// An instance's legs, if it was given any.
    pub fn legs(&self, instance: Instance) -> Result<Option<&Legs>> {
        self.resolve(instance).map(|index| self.footings.legs(index))
    }

    /// Each of an instance's gazes, with its point and the weight that it has eased to.
    pub fn gazes(&self, instance: Instance) -> Result<impl Iterator<Item = (Gaze, [f32; 3], f64)>> {
        let index = self.resolve(instance)?;
        let character = self.baked(index).fingerprint;
        let gazes = self.gazes.of(index).filter(|(_, it)| !it.is_over(self.clock));
        Ok(gazes.map(move |(_, it)| {
            (Gaze { character, neck: self.necks[it.neck] }, it.target, it.weight_at(self.clock))
        }))
    }

    /// Each of an instance's limbs that reaches, and what for.
    pub fn reaches(&self, instance: Instance) -> Result<impl Iterator<Item = (Limb, Reach)>> {
        let index = self.resolve(instance)?;
        let character = self.baked(index).fingerprint;
        Ok(self
            .reaches
            .of(index)
            .map(move |(_, it)| (Limb { character, bones: it.limb }, it.reach)))
    }

    /// The weight of an instance's [ragdoll](Self::set_ragdoll), which is 0 if it has none.
    pub fn ragdoll_weight(&self, instance: Instance) -> Result<f64> {
        self.resolve(instance).map(|index| self.ragdolls.value(index))
    }
}
