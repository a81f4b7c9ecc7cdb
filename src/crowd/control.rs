//! Telling instances what to play.

use arrayvec::ArrayVec;

use super::{Crowd, Effort, Index, Instance, LayerId};
use crate::bake::Baked;
use crate::error::{ensure, error};
use crate::playback::{self, Animator, LayerState, Mixer, Playhead, Track};
use crate::{BoneId, Layer, Override, Play, Result};

/// Methods that take a layer also take an [`Instance`], for its base layer. All of them fail if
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
        let (index, place) = self.resolve_layer(layer.into())?;
        playback::check_duration("fade", seconds)?;
        let clips: usize = plays.iter().map(|(play, _)| play.clips()).sum();
        let most = Mixer::MOST_CLIPS;
        ensure!(clips <= most, InvalidArgument, "a layer mixes at most {most} clips, not {clips}");
        let additive =
            place.zip(self.animator(index)).is_some_and(|(at, it)| it.layers[at].additive);
        let mut tracks = ArrayVec::<(Track, f64), { Mixer::MOST_CLIPS }>::new();
        for &(play, weight) in plays {
            playback::check_share(weight)?;
            tracks.push((play.track(self.baked(index), additive)?, weight));
        }
        if tracks.is_empty() {
            tracks.push((Playhead::at_rest(self.baked(index)).into(), 1.0));
        }
        self.edit_mixer(index, place, |mixer, character| {
            mixer.request(character, tracks.into_iter(), seconds);
        });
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
        let (index, place) = self.resolve_layer(layer.into())?;
        weights.iter().try_for_each(|&weight| playback::check_share(weight))?;
        self.edit_mixer(index, place, |mixer, _| {
            let (given, needed) = (weights.len(), mixer.newest().count());
            ensure!(given == needed, InvalidArgument, "{given} weights for a blend of {needed}");
            mixer.newest().zip(weights).for_each(|((_, share), &weight)| *share = weight);
            mixer.normalise_newest();
            Ok(())
        })
    }

    /// Changes the rate of what the layer was last told to play. Zero pauses, and negative
    /// reverses.
    ///
    /// # Errors
    /// If `speed` is not finite, or beyond ±10⁶.
    pub fn set_speed(&mut self, layer: impl Into<LayerId>, speed: f64) -> Result<()> {
        playback::check_speed(speed)?;
        self.edit_newest(layer.into(), |track| track.head.clock.speed = speed)
    }

    /// Jumps to `time` in what the layer was last told to play: seconds for a clip, and cycles for
    /// a gait. The jump fires no event and makes no root motion.
    ///
    /// # Errors
    /// If `time` is not finite, or beyond ±10¹².
    pub fn seek(&mut self, layer: impl Into<LayerId>, time: f64) -> Result<()> {
        playback::check_time("time", time)?;
        self.edit_newest(layer.into(), |track| track.head.clock.set(time))
    }

    /// Takes the layer's [`Gait`](crate::Gait) to a new speed over the ground, evenly over
    /// `seconds`. A host whose speeds are already smooth can give zero.
    ///
    /// # Errors
    /// If the layer is not playing a gait, or a number is negative or not finite.
    pub fn set_pace(&mut self, layer: impl Into<LayerId>, pace: f64, seconds: f64) -> Result<()> {
        let layer = layer.into();
        let (index, place) = self.resolve_layer(layer)?;
        playback::check_pace(pace)?;
        playback::check_duration("time to change pace", seconds)?;
        self.edit_mixer(index, place, |mixer, _| {
            let has_gait = mixer.newest().any(|(track, _)| track.has_gait());
            ensure!(has_gait, InvalidArgument, "{:?} is not playing a gait", layer.instance);
            mixer.newest().for_each(|(track, _)| track.set_pace(pace, seconds));
            Ok(())
        })
    }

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
        let (index, number) = (self.resolve(id.instance)?, id.number);
        ensure!(number > 0, InvalidArgument, "layer 0 is the base, which has no settings");
        layer.check(self.baked(index))?;
        self.edit(index, |animator, character| {
            let at = animator.find_layer(number).unwrap_or_else(|at| {
                let mut new = LayerState { number, additive: layer.additive, ..Default::default() };
                new.mixer.start(Playhead::at_rest(character));
                animator.layers.insert(at, new);
                at
            });
            ensure!(
                animator.layers[at].additive == layer.additive,
                InvalidArgument,
                "layer {number} cannot change between overriding and additive; remove it first"
            );
            animator.layers[at].configure(layer);
            Ok(())
        })
    }

    /// Removes a layer at once. To avoid a pop, [`stop`](Self::stop) it and let it fade first.
    ///
    /// # Errors
    /// If the number is 0.
    pub fn remove_layer(&mut self, layer: LayerId) -> Result<()> {
        let (index, place) = self.resolve_layer(layer)?;
        let at =
            place.ok_or_else(|| error!(InvalidArgument, "the base layer cannot be removed"))?;
        self.edit(index, |animator, _| drop(animator.layers.remove(at)));
        Ok(())
    }

    /// Overrides a bone, in place of any override that it had.
    ///
    /// # Errors
    /// If the bone is another character's, the transform is not finite, or the weight is not from
    /// 0 to 1.
    pub fn set_override(
        &mut self,
        instance: Instance,
        bone: BoneId,
        change: Override,
    ) -> Result<()> {
        let index = self.resolve(instance)?;
        bone.within(self.baked(index))?;
        change.check()?;
        self.edit(index, |animator, _| match animator.find_override(bone.index) {
            Ok(at) => animator.overrides[at].1 = change,
            Err(at) => animator.overrides.insert(at, (bone.index, change)),
        });
        Ok(())
    }

    /// Removes a bone's override, if it has one.
    ///
    /// # Errors
    /// If the bone is another character's.
    pub fn remove_override(&mut self, instance: Instance, bone: BoneId) -> Result<()> {
        let index = self.resolve(instance)?;
        bone.within(self.baked(index))?;
        self.edit(index, |animator, _| animator.overrides.retain(|&(it, _)| it != bone.index));
        Ok(())
    }

    /// The instance's slot, and the layer's place in its animator unless it is the base.
    pub(super) fn resolve_layer(&self, layer: LayerId) -> Result<(Index, Option<usize>)> {
        let (LayerId { instance, number }, index) = (layer, self.resolve(layer.instance)?);
        let place = self.animator(index).and_then(|animator| animator.find_layer(number).ok());
        ensure!(
            number == 0 || place.is_some(),
            InvalidArgument,
            "{instance:?} has no layer {number}; add it with `set_layer`"
        );
        Ok((index, place))
    }

    fn edit_newest(&mut self, layer: LayerId, mut change: impl FnMut(&mut Track)) -> Result<()> {
        let (index, place) = self.resolve_layer(layer)?;
        self.edit_mixer(index, place, |mixer, _| {
            mixer.newest().for_each(|(track, _)| change(track))
        });
        Ok(())
    }

    fn edit_mixer<T>(
        &mut self,
        index: Index,
        place: Option<usize>,
        change: impl FnOnce(&mut Mixer, &Baked) -> T,
    ) -> T {
        self.edit(index, |animator, character| match place {
            Some(at) => change(&mut animator.layers[at].mixer, character),
            None => change(&mut animator.base, character),
        })
    }

    /// Changes an instance's playback. It has an animator meanwhile, and keeps it if it needs it.
    fn edit<T>(&mut self, index: Index, change: impl FnOnce(&mut Animator, &Baked) -> T) -> T {
        let playback = &mut self.playbacks[index];
        let pooled = *playback.animator.get_or_insert_with(|| {
            let pooled = self.animators.take();
            self.animators[pooled].base.start(playback.head);
            pooled
        });
        let result =
            change(&mut self.animators[pooled], &self.rigs.character(self.slots[index].rig).0);
        self.settle(index, pooled);
        result
    }

    /// Notes how much work an animator is, and takes it away if a playhead will do.
    #[inline]
    pub(super) fn settle(&mut self, index: Index, pooled: Index) {
        match self.animators[pooled].as_plain() {
            Some(head) => self.make_plain(index, head),
            None => self.slots[index].effort = Effort::of(&self.animators[pooled]),
        }
    }

    pub(super) fn make_plain(&mut self, index: Index, head: Playhead) {
        let travels = self.baked(index).clip(head.clip).motion.is_some();
        let playback = &mut self.playbacks[index];
        (playback.head, playback.travels) = (head, travels);
        self.slots[index].effort = Effort::OneClip;
        if let Some(pooled) = playback.animator.take() {
            self.animators[pooled].clear();
            self.animators.give_back(pooled);
        }
    }
}
