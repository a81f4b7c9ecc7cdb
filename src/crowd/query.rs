//! Asking about one instance without posing it. Scalar and `f64`, so the answers are deterministic.

use glam::{DAffine3, DQuat, DVec3};

use super::{Crowd, Index, Instance, LayerId};
use crate::armature::lineage;
use crate::math::Trs;
use crate::playback::Mix;
use crate::{Affine, BoneId, ClipId, Result};

/// A clip that is part of a layer's pose now. See [`Crowd::playing`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Playing {
    clip: ClipId,
    time: f64,
    weight: f64,
}

impl Playing {
    /// The clip.
    pub fn clip(&self) -> ClipId {
        self.clip
    }

    /// The time in the clip, in seconds.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// Its weight in the layer.
    pub fn weight(&self) -> f64 {
        self.weight
    }
}

impl Crowd {
    /// Where an instance stands in the world. For a rider, that is on its mount bone, now.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn placement(&self, instance: Instance) -> Result<Affine> {
        self.resolve(instance).map(|index| Affine::narrow(&self.world_placement(index)))
    }

    /// One bone in world space, now. It costs only the bone's ancestors and the mounts beneath.
    ///
    /// # Errors
    /// If the handle is stale, or the bone is another character's.
    pub fn bone(&self, instance: Instance, bone: BoneId) -> Result<Affine> {
        let index = self.resolve(instance)?;
        let model = self.model(index, bone.within(self.baked(index))?, true);
        Ok(Affine::narrow(&(self.world_placement(index) * model)))
    }

    /// The clips that make up a layer's pose, oldest first. What their weights lack of 1 goes to
    /// the rest pose in the base layer, and to the pose beneath in any other.
    ///
    /// # Errors
    /// If the handle is stale, or the layer has not been set.
    pub fn playing<L: Into<LayerId>>(
        &self,
        layer: L,
    ) -> Result<impl Iterator<Item = Playing> + use<L>> {
        let (index, place) = self.resolve_layer(layer.into())?;
        let baked = self.baked(index);
        let mut mix = Mix::default();
        match place.zip(self.animator(index)) {
            Some((at, animator)) => animator.layers[at].mixer.mix(baked, 0.0, &mut mix),
            None => self.mix_ahead(index, 0.0, &mut mix),
        }
        let (character, rest) = (baked.serial, baked.rest_clip());
        Ok(mix.0.into_iter().filter(move |sample| sample.clip != rest).map(move |sample| Playing {
            clip: ClipId { character, index: sample.clip },
            time: sample.time,
            weight: sample.weight,
        }))
    }

    /// Which of its displays a Cocos bone shows in the base layer's heaviest clip, or `None` while
    /// it is hidden. A bone of any other format always shows display 0.
    ///
    /// # Errors
    /// If the handle is stale, or the bone is another character's.
    pub fn display(&self, instance: Instance, bone: BoneId) -> Result<Option<u32>> {
        let index = self.resolve(instance)?;
        let character = self.baked(index);
        let bone = bone.within(character)?;
        let heaviest =
            self.base_mix(index).0.into_iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
        let keyed = heaviest.and_then(|sample| {
            let keys = character.clip(sample.clip).displays.get(&bone)?;
            keys.get(keys.partition_point(|&(time, _)| time <= sample.time).saturating_sub(1))
        });
        Ok(keyed.map_or(character.bones[bone].display, |&(_, display)| display))
    }

    /// Fills an empty `mix` with what the base layer samples `seconds` from now.
    #[inline]
    pub(crate) fn mix_ahead(&self, index: Index, seconds: f64, mix: &mut Mix) {
        match self.animator(index) {
            None => mix.0.push(self.playbacks[index].head.sample_ahead(seconds)),
            Some(animator) => animator.base.mix(self.baked(index), seconds, mix),
        }
    }

    fn base_mix(&self, index: Index) -> Mix {
        let mut mix = Mix::default();
        self.mix_ahead(index, 0.0, &mut mix);
        mix
    }

    pub(super) fn world_placement(&self, index: Index) -> DAffine3 {
        let mut placement = self.placements[index];
        for (rider, host) in self.down_from(index).zip(self.down_from(index).skip(1)) {
            let seat = self.slots[rider].seat;
            let mount_bone = self.model(host, seat.bone as usize, seat.inherit_scale);
            placement = self.placements[host] * mount_bone * placement;
        }
        placement
    }

    /// A bone in model space, with its scale or without.
    fn model(&self, index: Index, bone: usize, scaled: bool) -> DAffine3 {
        let (character, animator, mix) =
            (self.baked(index), self.animator(index), self.base_mix(index));
        let base = mix.poser(character);
        let (mut model, mut rotation) = (DAffine3::IDENTITY, DQuat::IDENTITY);
        for bone in lineage(&character.bones, bone) {
            let base = base(bone);
            let local = animator.map_or(base, |animator| animator.finish(character, bone, base));
            model = local.matrix() * model;
            if !scaled {
                rotation = local.rotation * mirrored(rotation, local.scale);
            }
        }
        if scaled {
            return model;
        }
        Trs { translation: model.translation, rotation, scale: DVec3::ONE }.matrix()
    }
}

/// A rotation as it looks through the mirrors in `scale`.
fn mirrored(rotation: DQuat, scale: DVec3) -> DQuat {
    let [x, y, z] = scale.to_array().map(|factor| if factor < 0.0 { -1.0 } else { 1.0 });
    DQuat::from_xyzw(rotation.x * y * z, rotation.y * z * x, rotation.z * x * y, rotation.w)
}
