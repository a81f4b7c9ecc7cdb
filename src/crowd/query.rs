//! Asking about one instance without posing it. Scalar and `f64`, so the answers are deterministic.

use glam::DAffine3;

use super::{Crowd, DeckId, Instance, LayerId, Posed, Viewpoint};
use crate::playback::{ClipSample, Mix, UpperLayer};
use crate::pose::scalar::Animation;
use crate::support::error::ensure;
use crate::support::store::Index;
use crate::{Affine, BoneId, ClipId, Override, Result, Transform};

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

    /// One bone in world space, now. It costs only the bone's ancestors, the mounts beneath, and any
    /// goals that those instances have.
    ///
    /// # Errors
    /// If the handle is stale, or the bone is another character's.
    pub fn bone(&self, instance: Instance, bone: BoneId) -> Result<Affine> {
        let index = self.resolve(instance)?;
        Ok(self.bone_at(index, bone.index_in(self.baked(index))?))
    }

    pub(super) fn bone_at(&self, index: Index, bone: usize) -> Affine {
        if self.rests_on_goals(index) {
            return self.bone_with_goals(index, bone);
        }
        let base = self.mix(DeckId { instance: index, layer: None });
        let model = self.animation(index, &base, 0.0).bone(bone);
        Affine::narrow(&(self.world_placement(index) * model))
    }

    #[inline(never)]
    fn bone_with_goals(&self, index: Index, bone: usize) -> Affine {
        let posed = self.posed_now(index);
        Affine::narrow(&(posed.placement * self.posed_animation(&posed).bone(bone)))
    }

    pub(super) fn posed_now(&self, index: Index) -> Posed {
        self.posed_ahead(index, 0.0)
    }

    pub(super) fn posed_ahead(&self, index: Index, ahead: f64) -> Posed {
        let base = |member| {
            let mut mix = Mix::new();
            self.base_deck(member).samples(self.context(member), ahead, |sample| mix.push(sample));
            mix
        };
        self.posed(index, Viewpoint { ahead, level: Some(0), base: &base })
    }

    /// Fills `output` with each bone's pose in its parent's space, now, after all layers, overrides and goals.
    ///
    /// # Errors
    /// If the handle is stale, or there is not one place for each bone.
    pub fn local_pose(&self, instance: Instance, output: &mut [Transform]) -> Result<()> {
        let index = self.with_bones(instance, output.len())?;
        let pose = self.posed_animation(&self.posed_now(index)).local_pose();
        output.iter_mut().zip(pose).for_each(|(place, local)| *place = local.narrow());
        Ok(())
    }

    /// An instance that has so many bones.
    pub(super) fn with_bones(&self, instance: Instance, count: usize) -> Result<Index> {
        let index = self.resolve(instance)?;
        let (name, bones) = (&self.baked(index).name, self.baked(index).bones.len());
        ensure!(count == bones, InvalidArgument, "{name} has {bones} bones, not {count}");
        Ok(index)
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
        let playback = self.resolve_layer(layer.into())?;
        let baked = self.baked(playback.instance);
        let (character, rest) = (baked.fingerprint, baked.rest_clip());
        let shows = move |sample: &ClipSample| sample.clip != rest && sample.weight > 0.0;
        Ok(self.mix(playback).into_iter().filter(shows).map(move |sample| Playing {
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
        let bone = bone.index_in(character)?;
        let mix = self.mix(DeckId { instance: index, layer: None });
        let heaviest = mix.iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
        let keyed = heaviest.and_then(|sample| {
            let keys = character.clip(sample.clip).displays.get(&bone)?;
            keys.get(keys.partition_point(|&(time, _)| time <= sample.time).saturating_sub(1))
        });
        Ok(keyed.map_or(character.bones[bone].display, |&(_, display)| display))
    }

    #[inline(always)]
    fn mix(&self, playback: DeckId) -> Mix {
        let mut mix = Mix::new();
        self.playback(playback)
            .samples(self.context(playback.instance), 0.0, |sample| mix.push(sample));
        mix
    }

    pub(super) fn world_placement(&self, index: Index) -> DAffine3 {
        if let Some(host) = self.host_of(index).filter(|&host| self.rests_on_goals(host)) {
            return self.placement_with_goals(index, host);
        }
        let (mut placement, mut rider) = (self.placements[index], index);
        while let Some(host) = self.host_of(rider) {
            let base = self.mix(DeckId { instance: host, layer: None });
            let mount_bone = self.animation(host, &base, 0.0).socket(self.socket_of(rider));
            placement = self.placements[host] * mount_bone * placement;
            rider = host;
        }
        placement
    }

    #[inline(never)]
    fn placement_with_goals(&self, rider: Index, host: Index) -> DAffine3 {
        self.placement_on(&self.posed_now(host), rider)
    }

    /// An instance's layers and overrides over `base`, `ahead` seconds from now.
    #[inline]
    pub(crate) fn animation<'a>(
        &'a self,
        index: Index,
        base: &'a [ClipSample],
        ahead: f64,
    ) -> Animation<
        'a,
        impl Iterator<Item = UpperLayer<'a>> + Clone,
        impl Iterator<Item = (u32, &'a Override)> + Clone,
    > {
        Animation {
            context: self.context(index),
            base,
            ahead,
            layers: self.overlays(index),
            overrides: self.overrides_of(index),
            corrections: &[],
        }
    }
}
