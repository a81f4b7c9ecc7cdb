//! Telling instances what to play.

use arrayvec::ArrayVec;

use super::{Crowd, DeckId, LayerId, Partner};
use crate::playback::{self, Clock, LayerKind, Mixer, TrackRequest};
use crate::support::error::ensure;
use crate::{Play, Result};

/// Methods that take a layer also take an [`Instance`](crate::Instance), for its base layer. All of them fail if
/// the handle is stale or the layer has not been [set](Self::set_layer).
impl Crowd {
    /// Plays `play` at once, in place of whatever the layer was playing.
    ///
    /// # Errors
    /// If the clip is another character's or does not suit the layer, or a number is out of range.
    pub fn play(&mut self, layer: impl Into<LayerId>, play: Play<'_>) -> Result<()> {
        self.fade_to(layer, play, 0.0)
    }

    /// Cross-fades to `play` over `seconds`.
    ///
    /// It may interrupt another fade at any moment: what was fading out goes on fading out. A
    /// layer mixes at most four clips, of which a gait is two. While it is full the newest request
    /// waits for the fade in progress, which is hurried to end within `seconds`.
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
    /// As for [`play`](Self::play).
    pub fn fade_to(
        &mut self,
        layer: impl Into<LayerId>,
        play: Play<'_>,
        seconds: f64,
    ) -> Result<()> {
        self.blend(layer, &[(play, 1.0)], seconds)
    }

    /// Cross-fades over `seconds`, which may be zero, to a weighted mix of up to four clips, each
    /// on its own clock. Weights count in proportion, and all zero is the rest pose.
    ///
    /// # Errors
    /// As for [`play`](Self::play), or if there are too many clips.
    pub fn blend(
        &mut self,
        layer: impl Into<LayerId>,
        plays: &[(Play<'_>, f64)],
        seconds: f64,
    ) -> Result<()> {
        let playback = self.check_blend(layer.into(), plays)?;
        playback::check_duration("fade", seconds)?;

        let character = &*self.rigs[self.rig_of(playback.instance)].character.0;
        let mut requests = ArrayVec::<_, { Mixer::MAX_CLIPS }>::new();
        requests.extend(
            plays.iter().map(|(play, share)| play.request(*share, character, &mut self.gaits)),
        );
        if requests.is_empty() {
            requests.push(TrackRequest {
                clock: Clock::at_rest(character),
                share: 1.0,
                keeps_phase: false,
            });
        }
        self.edit(playback, |mixer, character| mixer.request(character, &requests, seconds));
        self.tidy_tables();
        Ok(())
    }

    /// Fades out over `seconds`: the base layer to the rest pose, and any other to nothing.
    ///
    /// # Errors
    /// If `seconds` is negative or not finite.
    pub fn stop(&mut self, layer: impl Into<LayerId>, seconds: f64) -> Result<()> {
        self.blend(layer, &[], seconds)
    }

    /// Changes the weights of the layer's latest [`blend`](Self::blend), and leaves its clocks.
    ///
    /// # Errors
    /// If there is not one weight for each thing played, or one is negative or not finite.
    pub fn set_weights(&mut self, layer: impl Into<LayerId>, weights: &[f64]) -> Result<()> {
        let playback = self.check_weights(layer.into(), weights)?;
        if let Some(Partner::Pair(pair)) = self.storage_mut(playback).1
            && pair.try_set_weights(weights)
        {
            return Ok(());
        }
        self.edit(playback, |mixer, _| {
            mixer.newest().zip(weights).for_each(|((_, share), &weight)| *share = weight);
            mixer.normalise_newest();
        });
        Ok(())
    }

    /// Changes the rate of what the layer was last told to play. Zero pauses, and negative
    /// reverses.
    ///
    /// # Errors
    /// If `speed` is not finite, or beyond ±10⁶.
    pub fn set_speed(&mut self, layer: impl Into<LayerId>, speed: f64) -> Result<()> {
        let playback = self.check_speed(layer.into(), speed)?;
        self.edit_newest(playback, |clock| clock.set_speed(speed));
        Ok(())
    }

    /// Jumps to `time` in what the layer was last told to play: seconds for a clip, and cycles for
    /// a gait. The jump fires no event and makes no root motion.
    ///
    /// # Errors
    /// If `time` is not finite, or beyond ±10¹².
    pub fn seek(&mut self, layer: impl Into<LayerId>, time: f64) -> Result<()> {
        let playback = self.check_seek(layer.into(), time)?;
        self.keep_travel(playback);
        self.edit_newest(playback, |clock| clock.seek(time));
        Ok(())
    }

    /// Takes the layer's [`Gait`](crate::Gait) to a new speed over the ground, evenly over
    /// `seconds`. A host whose speeds are already smooth can give zero.
    ///
    /// # Errors
    /// If the layer is not playing a gait, or a number is negative or not finite.
    #[inline]
    pub fn set_pace(&mut self, layer: impl Into<LayerId>, pace: f64, seconds: f64) -> Result<()> {
        let layer = layer.into();
        let playback = self.resolve_layer(layer)?;
        playback::check_pace(pace)?;
        playback::check_duration("time to change pace", seconds)?;
        let mut has_gait = false;
        self.edit_newest(playback, |clock| has_gait |= clock.set_pace(pace, seconds));
        ensure!(has_gait, InvalidArgument, "{:?} is not playing a gait", layer.instance);
        Ok(())
    }

    pub(super) fn check_blend(&self, layer: LayerId, plays: &[(Play<'_>, f64)]) -> Result<DeckId> {
        let playback = self.resolve_layer(layer)?;
        let clips: usize = plays.iter().map(|(play, _)| play.clips()).sum();
        let most = Mixer::MAX_CLIPS;
        ensure!(clips <= most, InvalidArgument, "a layer mixes at most {most} clips, not {clips}");
        let kind = playback.layer.map(|place| LayerKind::above_base(self.layers[place].additive));
        for (play, weight) in plays {
            playback::check_share(*weight)?;
            play.check(self.baked(playback.instance), kind.unwrap_or(LayerKind::Base))?;
        }
        Ok(playback)
    }

    pub(super) fn check_weights(&self, layer: LayerId, weights: &[f64]) -> Result<DeckId> {
        let playback = self.resolve_layer(layer)?;
        weights.iter().try_for_each(|&weight| playback::check_share(weight))?;
        let (given, needed) = (weights.len(), self.playback(playback).newest().count());
        ensure!(given == needed, InvalidArgument, "{given} weights for a blend of {needed}");
        Ok(playback)
    }

    pub(super) fn check_speed(&self, layer: LayerId, speed: f64) -> Result<DeckId> {
        playback::check_speed(speed)?;
        self.resolve_layer(layer)
    }

    pub(super) fn check_seek(&self, layer: LayerId, time: f64) -> Result<DeckId> {
        playback::check_time("time", time)?;
        self.resolve_layer(layer)
    }
}
