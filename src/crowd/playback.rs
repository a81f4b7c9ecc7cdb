//! The base layer's playback, and telling any layer what to play.

use super::bulk::{check_lengths, split_evenly};
use super::feature::{Feature, Remap};
use super::{Crowd, Features, Instance, LayerId, Registry};
use crate::character::Baked;
use crate::playback::{
    self, Clock, GaitTarget, LayerKind, LayerPlayback, Mix, Mixer, PlaybackContext, Players,
};
use crate::pose::inputs::BaseLayer;
use crate::pose::kernel::{LOOK_AHEAD, prefetch};
use crate::support::error::ensure;
use crate::support::store::{Index, clone_reusing_memory};
use crate::support::wire::crowd as record;
use crate::{Affine, BoneId, ClipId, Play, Result};

/// Each instance's player has the instance's own index.
#[derive(Debug, Default)]
pub(super) struct BasePlayback {
    pub players: Players,
}

clone_reusing_memory!(BasePlayback { players });

impl BasePlayback {
    #[inline(always)]
    pub fn of<'a>(&'a self, index: Index, character: &'a Baked) -> BaseLayer<'a> {
        BaseLayer {
            playback: self.players.get(index),
            context: self.players.context(index, character),
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, index: Index) {
        let (primary, secondary) = self.players.memory(index);
        prefetch(primary);
        prefetch(secondary);
    }
}

impl Feature for BasePlayback {
    type Record = record::BaseLayer;
    type Cache = ();

    fn may_change_poses(&self) -> bool {
        false
    }

    fn clear(&mut self, index: Index) {
        self.players.reset(index, Clock::UNUSED);
    }

    fn save(&self, index: Index, character: &Baked) -> Self::Record {
        // It is always stored, since a changed character could not work it out again.
        let travel = character.up.map(|_| self.players.last_travel(index, character).into());
        record::BaseLayer { player: self.players.save(index, character), travel }
    }

    fn load(&mut self, index: Index, base: &Self::Record, remap: &Remap, _: &mut ()) -> Result<()> {
        remap.load_player(&mut self.players, index, &base.player, LayerKind::Base)?;
        if let Some(travel) = base.travel.filter(|_| remap.character.0.up.is_some()) {
            let is_finite = travel.iter().all(|it| it.is_finite());
            ensure!(is_finite, Malformed, "its root motion is not finite");
            self.players.store_travel(index, travel.into());
        }
        Ok(())
    }

    fn spawn(&mut self, index: Index, character: &Baked) {
        self.players.reset(index, Clock::at_rest(character));
    }

    fn try_reserve(&mut self, additional: usize) -> bool {
        self.players.try_reserve(additional)
    }

    fn advance(&mut self, seconds: f64, registry: &Registry) {
        let prefetch_ahead = |clocks: &[Clock]| prefetch(clocks.get(LOOK_AHEAD));
        self.players.advance::<true>(seconds, |index| registry.baked(index), prefetch_ahead);
    }
}

/// A layer of an instance that is known to exist.
#[derive(Clone, Copy)]
pub(super) struct PlayerId {
    pub owner: Index,
    /// Its player among those of the upper layers, unless it is the base.
    pub upper: Option<Index>,
}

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

    /// The clip's weight in its layer, from 0 to 1.
    pub fn weight(&self) -> f64 {
        self.weight
    }
}

/// # Playback
///
/// A method that takes a layer also takes an [`Instance`], which means its base layer. Besides the
/// errors that it lists, each fails with `StaleInstance` if the instance has been despawned, and
/// with `InvalidArgument` if the layer has not been [set](Self::set_layer) or a number is out of
/// range.
///
/// Times must be within ±10¹² seconds, and speeds and paces within ±10⁶. Durations, paces and
/// weights cannot be negative.
impl Crowd {
    /// Plays `play` at once, in place of whatever the layer was playing.
    ///
    /// # Errors
    /// `WrongCharacter` if the clip or gait is another character's. `InvalidArgument` if a number
    /// is out of range, or if one of the clip and the layer is additive and the other is not.
    pub fn play(&mut self, layer: impl Into<LayerId>, play: Play<'_>) -> Result<()> {
        self.fade_to(layer, play, 0.0)
    }

    /// Cross-fades to `play` over `seconds`.
    ///
    /// It may interrupt another cross-fade at any moment, and what was fading out goes on fading out.
    /// A layer mixes at most four clips, and a gait counts as two. While the layer is full, the newest
    /// request waits for the cross-fade in progress, which is shortened to end within `seconds`.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Play};
    ///
    /// let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
    /// crowd.play(steed, Play::new(horse.clip("Idle")?).looping())?;
    /// crowd.fade_to(steed, Play::new(horse.clip("Walk")?).looping(), 0.4)?;
    /// crowd.advance(0.1)?;
    /// let weights: Vec<_> = crowd.playing(steed)?.map(|clip| clip.weight()).collect();
    /// assert_eq!(weights, [0.75, 0.25]);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`play`](Self::play).
    #[doc(alias = "cross_fade", alias = "crossfade")]
    pub fn fade_to(
        &mut self,
        layer: impl Into<LayerId>,
        play: Play<'_>,
        seconds: f64,
    ) -> Result<()> {
        self.blend(layer, &[(play, 1.0)], seconds)
    }

    /// Cross-fades over `seconds`, which may be zero, to a weighted mix of up to four clips. Each clip
    /// has its own clock. Weights count in proportion to each other, and all zeros give the rest pose.
    ///
    /// # Errors
    /// Those of [`play`](Self::play), and `InvalidArgument` for more than four clips.
    pub fn blend(
        &mut self,
        layer: impl Into<LayerId>,
        plays: &[(Play<'_>, f64)],
        seconds: f64,
    ) -> Result<()> {
        let id = self.check_blend(layer.into(), plays)?;
        playback::check_duration("fade", seconds)?;
        self.keep_events(id.owner);
        let traits = self.player_traits(id.owner, id.upper.is_none());
        let (players, player, character) = self.player_mut(id);
        players.request(player, character, traits, plays, seconds);
        Ok(())
    }

    /// [`blend`](Self::blend) for the same layer of each instance, as a [bulk
    /// call](Self#bulk-calls). `plays` has equally many entries for each instance, one instance
    /// after another. Give one each to play or cross-fade, and none to stop.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Play};
    ///
    /// let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// let herd = crowd.spawn_bulk(&horse, &[Affine::IDENTITY; 2])?;
    /// let gallop = Play::new(horse.clip("Gallop")?).looping();
    ///
    /// let before = crowd.checksum();
    /// let plays = [(gallop, 1.0), (gallop.speed(f64::NAN), 1.0)];
    /// assert!(crowd.blend_bulk(&herd, 0, &plays, 0.2).is_err());
    /// assert_eq!(crowd.checksum(), before);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of a bulk call, and `InvalidArgument` if `plays` does not divide evenly.
    pub fn blend_bulk(
        &mut self,
        instances: &[Instance],
        layer: u8,
        plays: &[(Play<'_>, f64)],
        seconds: f64,
    ) -> Result<()> {
        let plays_of = split_evenly(instances, plays, "things to play")?;
        playback::check_duration("fade", seconds)?;
        self.check_then_change(
            instances,
            |crowd, instance, entry| crowd.check_blend(instance.layer(layer), plays_of(entry)),
            |crowd, instance, entry| crowd.blend(instance.layer(layer), plays_of(entry), seconds),
        )
    }

    fn check_blend(&self, layer: LayerId, plays: &[(Play<'_>, f64)]) -> Result<PlayerId> {
        let id = self.resolve_player(layer)?;
        let clips: usize = plays.iter().map(|(play, _)| play.clips()).sum();
        let max = Mixer::MAX_CLIPS;
        ensure!(clips <= max, InvalidArgument, "a layer mixes at most {max} clips, not {clips}");
        let kind = self.layer_kind(id);
        for (play, weight) in plays {
            playback::check_blend_weight(*weight)?;
            play.check(self.registry.baked(id.owner), kind)?;
        }
        Ok(id)
    }

    /// Fades a layer out over `seconds`. The base layer goes to the rest pose, and any other to nothing.
    pub fn stop(&mut self, layer: impl Into<LayerId>, seconds: f64) -> Result<()> {
        self.blend(layer, &[], seconds)
    }

    /// Changes the weights of the layer's latest [`blend`](Self::blend). Its clocks run on.
    ///
    /// # Errors
    /// `InvalidArgument` if there is not one weight for each thing played, or a weight is out of range.
    pub fn set_weights(&mut self, layer: impl Into<LayerId>, weights: &[f64]) -> Result<()> {
        let id = self.check_weights(layer.into(), weights)?;
        self.keep_events(id.owner);
        let (players, player, character) = self.player_mut(id);
        players.set_weights(player, character, weights);
        Ok(())
    }

    /// [`set_weights`](Self::set_weights) for the same layer of each instance, as a
    /// [bulk call](Self#bulk-calls). `weights` has equally many for each instance, one instance after another.
    ///
    /// # Errors
    /// Those of a bulk call, and `InvalidArgument` if `weights` does not divide evenly.
    pub fn set_weights_bulk(
        &mut self,
        instances: &[Instance],
        layer: u8,
        weights: &[f64],
    ) -> Result<()> {
        let weights_of = split_evenly(instances, weights, "weights")?;
        self.check_then_change(
            instances,
            |crowd, instance, entry| crowd.check_weights(instance.layer(layer), weights_of(entry)),
            |crowd, instance, entry| crowd.set_weights(instance.layer(layer), weights_of(entry)),
        )
    }

    fn check_weights(&self, layer: LayerId, weights: &[f64]) -> Result<PlayerId> {
        let id = self.resolve_player(layer)?;
        weights.iter().try_for_each(|&weight| playback::check_blend_weight(weight))?;
        let (given, needed) = (weights.len(), self.player(id).0.newest().count());
        ensure!(given == needed, InvalidArgument, "{given} weights for a blend of {needed}");
        Ok(id)
    }

    /// Sets the playback rate of what the layer was last told to play. Zero pauses it, and a
    /// negative speed reverses it.
    ///
    /// A blend is scaled as a whole. Its fastest clip gets `speed`, and the others keep their ratios
    /// to that one, even across a pause. So speeds of 2 and 0.5, set to 1, become 1 and 0.25.
    #[doc(alias = "time_scale", alias = "playback_rate")]
    pub fn set_speed(&mut self, layer: impl Into<LayerId>, speed: f64) -> Result<()> {
        playback::check_speed(speed)?;
        let (players, player, _) = self.player_mut(self.resolve_player(layer.into())?);
        players.set_speed(player, speed);
        Ok(())
    }

    /// [`set_speed`](Self::set_speed) for the same layer of each instance, as a [bulk call](Self#bulk-calls).
    pub fn set_speed_bulk(
        &mut self,
        instances: &[Instance],
        layer: u8,
        speeds: &[f64],
    ) -> Result<()> {
        check_lengths(instances, speeds, "speeds")?;
        let check = |crowd: &Self, it: Instance, entry: usize| {
            playback::check_speed(speeds[entry]).and(crowd.resolve_player(it.layer(layer)))
        };
        self.check_then_change(instances, check, |crowd, it, entry| {
            crowd.set_speed(it.layer(layer), speeds[entry])
        })
    }

    /// Jumps to `time` in what the layer was last told to play. The time is in seconds for a clip,
    /// and in cycles for a gait. The jump fires no event and makes no root motion.
    pub fn seek(&mut self, layer: impl Into<LayerId>, time: f64) -> Result<()> {
        playback::check_time("time", time)?;
        let id = self.resolve_player(layer.into())?;
        self.keep_events(id.owner);
        let (players, player, character) = self.player_mut(id);
        players.seek(player, character, time);
        Ok(())
    }

    /// [`seek`](Self::seek) for the same layer of each instance, as a [bulk call](Self#bulk-calls).
    pub fn seek_bulk(&mut self, instances: &[Instance], layer: u8, times: &[f64]) -> Result<()> {
        check_lengths(instances, times, "times")?;
        let check = |crowd: &Self, it: Instance, entry: usize| {
            playback::check_time("time", times[entry]).and(crowd.resolve_player(it.layer(layer)))
        };
        self.check_then_change(instances, check, |crowd, it, entry| {
            crowd.seek(it.layer(layer), times[entry])
        })
    }

    /// Takes the layer's [`Gait`](crate::Gait) to a new speed straight ahead, at an even rate over
    /// `seconds`. A host whose speeds are already smooth can give zero seconds.
    ///
    /// # Errors
    /// `InvalidArgument` if the layer is not playing a gait, or a number is out of range. It is no
    /// error, and has no effect, while the layer's state machine is away from its gaits.
    #[inline]
    #[doc(alias = "ground_speed")]
    pub fn set_pace(&mut self, layer: impl Into<LayerId>, pace: f64, seconds: f64) -> Result<()> {
        self.set_target(layer.into(), GaitTarget::Pace(pace), seconds)
    }

    /// As [`set_pace`](Self::set_pace), to a velocity in any direction. That is in the instance's
    /// model space, so it turns with the placement, and its upward part is ignored.
    #[inline]
    #[doc(alias = "strafe")]
    pub fn set_velocity(
        &mut self,
        layer: impl Into<LayerId>,
        velocity: [f32; 3],
        seconds: f64,
    ) -> Result<()> {
        self.set_target(layer.into(), GaitTarget::Velocity(velocity), seconds)
    }

    #[inline(always)]
    fn set_target(&mut self, layer: LayerId, target: GaitTarget, seconds: f64) -> Result<()> {
        let id = self.resolve_player(layer)?;
        target.check()?;
        playback::check_duration("time to change pace", seconds)?;
        let has_gait = match id.upper {
            None => self.features.base.players.set_target(id.owner, target, seconds),
            Some(player) => self.features.layers.players.set_target(player, target, seconds),
        };
        ensure!(has_gait, InvalidArgument, "{:?} is not playing a gait", layer.instance);
        Ok(())
    }

    /// [`set_pace`](Self::set_pace) for each instance's base layer, all over the same `seconds`, as
    /// a [bulk call](Self#bulk-calls).
    pub fn set_pace_bulk(
        &mut self,
        instances: &[Instance],
        paces: &[f64],
        seconds: f64,
    ) -> Result<()> {
        check_lengths(instances, paces, "paces")?;
        self.set_targets(instances, |entry| GaitTarget::Pace(paces[entry]), seconds)
    }

    /// The same for [`set_velocity`](Self::set_velocity).
    pub fn set_velocity_bulk(
        &mut self,
        instances: &[Instance],
        velocities: &[[f32; 3]],
        seconds: f64,
    ) -> Result<()> {
        check_lengths(instances, velocities, "velocities")?;
        self.set_targets(instances, |entry| GaitTarget::Velocity(velocities[entry]), seconds)
    }

    fn set_targets(
        &mut self,
        instances: &[Instance],
        target: impl Fn(usize) -> GaitTarget + Sync,
        seconds: f64,
    ) -> Result<()> {
        playback::check_duration("time to change pace", seconds)?;
        self.find_targets(instances.len(), |crowd, entry| {
            let (instance, players) = (instances[entry], &crowd.features.base.players);
            let index = crowd.registry.resolve(instance)?;
            target(entry).check()?;
            ensure!(
                players.get(index).has_pace() || players.machines().has_gait(index),
                InvalidArgument,
                "{instance:?} is not playing a gait"
            );
            Ok(Some(index))
        })?;
        self.features.base.players.set_targets(&self.targets.0, target, seconds);
        Ok(())
    }

    /// Has the gaits of an instance's base layer take steps that are `stride` times their usual length.
    pub(super) fn apply_stride(&mut self, index: Index, stride: f32) {
        let newest = self.features.base.players.get(index).newest();
        if newest.filter_map(|it| it.clock.stride()).any(|former| former != stride) {
            self.keep_events(index);
            self.features.base.players.set_stride(index, self.registry.baked(index), stride);
        }
    }

    /// The clips that make up a layer's pose, oldest first. If their weights sum to less than 1,
    /// the remainder goes to the rest pose in the base layer, and to the pose beneath in any other.
    pub fn playing<L: Into<LayerId>>(
        &self,
        layer: L,
    ) -> Result<impl Iterator<Item = Playing> + use<L>> {
        let (playback, context) = self.player(self.resolve_player(layer.into())?);
        let (character, rest) = (context.character.fingerprint, context.character.rest_clip());
        let shown =
            mix(playback, context).into_iter().filter(move |it| it.clip != rest && it.weight > 0.0);
        Ok(shown.map(move |it| Playing {
            clip: ClipId { character, index: it.clip },
            time: it.time,
            weight: it.weight,
        }))
    }

    /// What a layer was last told to play, in the form that [`blend`](Self::blend) takes. The weights
    /// sum to 1 or 0. Each play has its latest speed and pace, and starts where its clock is now.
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
    pub fn plays<L: Into<LayerId>>(
        &self,
        layer: L,
    ) -> Result<impl Iterator<Item = (Play<'_>, f64)> + use<'_, L>> {
        let (playback, context) = self.player(self.resolve_player(layer.into())?);
        let requests = playback.newest();
        Ok(requests.filter_map(move |it| Some((Play::from_request(&it, context)?, it.share))))
    }

    /// The pace that a layer's gait has reached, if the layer was last told to play a gait. It is the
    /// forward part of its [`velocity`](Self::velocity), and so is negative going backwards.
    #[doc(alias = "ground_speed")]
    pub fn pace(&self, layer: impl Into<LayerId>) -> Result<Option<f64>> {
        let (playback, _) = self.player(self.resolve_player(layer.into())?);
        Ok(playback.newest().find_map(|request| request.clock.pace()))
    }

    /// The velocity that a layer's gait has reached, in model space, if it was last told to play one.
    pub fn velocity(&self, layer: impl Into<LayerId>) -> Result<Option<[f32; 3]>> {
        let (playback, context) = self.player(self.resolve_player(layer.into())?);
        Ok(playback.newest().find_map(|request| request.clock.velocity(context.gaits)))
    }

    /// How far the base layer's clips carried an instance in the last step, in the instance's own
    /// space. `placement * root_motion` is where they would have it stand.
    pub fn root_motion(&self, instance: Instance) -> Result<Affine> {
        let index = self.registry.resolve(instance)?;
        let character = self.registry.baked(index);
        let travel = self.features.base.players.last_travel(index, character);
        Ok(Affine::narrow(&travel.matrix(character.up.unwrap_or_default())))
    }

    /// Which of its displays a Cocos bone shows in the base layer's heaviest clip, or `None` while
    /// the bone is hidden. A bone from any other format always shows display 0.
    ///
    /// # Errors
    /// `WrongCharacter` if the bone is another character's.
    pub fn display(&self, instance: Instance, bone: BoneId) -> Result<Option<u32>> {
        let owner = self.registry.resolve_with(instance, bone)?;
        let (playback, context) = self.player(PlayerId { owner, upper: None });
        let heaviest =
            mix(playback, context).into_iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
        let keyed = heaviest.and_then(|sample| {
            let keys = context.character.clip(sample.clip).displays.get(&bone.index())?;
            keys.get(keys.partition_point(|&(time, _)| time <= sample.time).saturating_sub(1))
        });
        Ok(keyed.map_or(context.character.bones[bone.index()].display, |&(_, display)| display))
    }

    pub(super) fn layer_kind(&self, id: PlayerId) -> LayerKind {
        id.upper.map_or(LayerKind::Base, |player| self.features.layers.kind(player))
    }

    #[inline(always)]
    pub(super) fn resolve_player(&self, layer: LayerId) -> Result<PlayerId> {
        let owner = self.registry.resolve(layer.instance)?;
        let upper = (layer.number > 0).then(|| self.features.layers.resolve(layer)).transpose()?;
        Ok(PlayerId { owner, upper })
    }

    #[inline]
    pub(super) fn player(&self, id: PlayerId) -> (LayerPlayback<'_>, PlaybackContext<'_>) {
        let Features { base, layers, .. } = &self.features;
        let players = if id.upper.is_some() { &layers.players } else { &base.players };
        let player = id.upper.unwrap_or(id.owner);
        (players.get(player), players.context(player, self.registry.baked(id.owner)))
    }

    #[inline(always)]
    pub(super) fn player_mut(&mut self, id: PlayerId) -> (&mut Players, Index, &Baked) {
        let Features { base, layers, .. } = &mut self.features;
        let players = if id.upper.is_some() { &mut layers.players } else { &mut base.players };
        (players, id.upper.unwrap_or(id.owner), self.registry.baked(id.owner))
    }
}

fn mix(playback: LayerPlayback<'_>, context: PlaybackContext<'_>) -> Mix {
    let mut mix = Mix::new();
    playback.samples(context, 0.0, |sample| mix.push(sample));
    mix
}
