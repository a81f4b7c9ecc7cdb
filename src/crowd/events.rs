//! The events of the last step.
//!
//! A step can pass any number of markers, so events are never stored. They are worked out from the
//! clocks as they are read. Before a call changes an instance's layers, the tracks that had events
//! are copied aside, and the instance's events come from those until the next step. So are those of a
//! step in which a state machine changed what a layer plays.

use smallvec::SmallVec;

use super::feature::{Feature, Remap};
use super::{Crowd, Instance, Registry};
use crate::character::Baked;
use crate::playback::{Happening, LayerEvent, LayerPlayback, PlaybackContext, check_range};
use crate::pose::inputs::{PoseInputs, PoseOptions};
use crate::support::store::{Index, Lists, Table, clone_reusing_memory};
use crate::support::wire::crowd as record;
use crate::{ClipId, EventKind, Gait, Result};

#[derive(Debug, Default)]
pub(super) struct Events {
    kept: Lists<Kept>,
    /// Every instance that has had runs kept since the last step.
    owners: Vec<Index>,
    gaits: Table<Gait>,
}

clone_reusing_memory!(Events { kept, owners, gaits });

#[derive(Clone, Copy, Debug)]
struct Kept {
    layer: u8,
    visibility: f64,
    happening: Happening,
}

impl Events {
    fn push(&mut self, index: Index, key: u32, run: Kept) {
        self.owners.extend((key == 0).then_some(index));
        self.kept.set(index, key, run);
    }
}

impl Feature for Events {
    type Record = Vec<record::Kept>;
    type Cache = ();

    fn may_change_poses(&self) -> bool {
        false
    }

    fn clear(&mut self, index: Index) {
        self.kept.clear(index);
    }

    fn save(&self, index: Index, character: &Baked) -> Self::Record {
        let context = PlaybackContext::new(character, &self.gaits);
        let runs = self.kept.of(index).map(|(_, &Kept { layer, visibility, happening })| {
            record::Kept { layer, visibility, happening: happening.to_record(context) }
        });
        runs.collect()
    }

    fn load(&mut self, index: Index, runs: &Self::Record, remap: &Remap, _: &mut ()) -> Result<()> {
        self.clear(index);
        // A changed character has other markers, so it has no events until its first step.
        let runs = runs.iter().filter(|_| remap.by_name.is_none());
        for (&record::Kept { layer, visibility, ref happening }, key) in runs.zip(0..) {
            check_range("visibility", visibility, 0.0, 1.0)?;
            let happening = Happening::from_record(happening, &remap.character, &mut self.gaits)?;
            self.push(index, key, Kept { layer, visibility, happening });
        }
        Ok(())
    }

    fn advance(&mut self, _: f64, _: &Registry) {
        self.owners.drain(..).for_each(|owner| self.kept.clear(owner));
        self.gaits.keep_only(std::iter::empty());
    }
}

/// Something that a clip reached in the last step, such as a marker or its end. See [`Crowd::events`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(alias = "notify", alias = "AnimationEvent")]
pub struct Event {
    instance: Instance,
    layer: u8,
    clip: ClipId,
    kind: EventKind,
    time: f64,
    weight: f64,
    visible_weight: f64,
}

impl Event {
    /// The instance that was playing the clip.
    pub fn instance(&self) -> Instance {
        self.instance
    }

    /// The number of the layer that the clip was on.
    pub fn layer(&self) -> u8 {
        self.layer
    }

    /// The clip. In a gait only the heavier clip fires events. It takes over from the other at a
    /// phase where no marker would be missed or fired twice.
    ///
    /// For a state that is entered or left, it is the state's clip, or its gait's slowest. An
    /// [empty](crate::State::empty) state gives a handle that is none of the character's clips.
    pub fn clip(&self) -> ClipId {
        self.clip
    }

    /// What was reached.
    pub fn kind(&self) -> EventKind {
        self.kind
    }

    /// When it was reached, in seconds from the start of the step.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The weight of the clip or gait in its layer at the end of the step. Both sides of a
    /// cross-fade fire events, so a host may want to ignore the footsteps of the lighter side. A
    /// clip's own [`fade_out`](crate::Play::fade_out) counts as it was at the time of the event.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// How much of the clip was visible, from 0 to 1. This is its [`weight`](Self::weight) times
    /// its layer's weight, less what higher overriding layers and a [ragdoll](Crowd::set_ragdoll)
    /// cover. It is taken on the bone where most of the clip shows.
    pub fn visible_weight(&self) -> f64 {
        self.visible_weight
    }
}

impl Crowd {
    /// The events of the last step. They are ordered by instance index, then by layer, then by clip
    /// from oldest to newest, and then by time. Each transition of a state machine comes after the
    /// events that led up to it, and starts that order again. Reading them allocates nothing.
    ///
    /// An event fires when playback arrives at it, or starts exactly on it. Events stay as they are
    /// until the next [`advance`](Self::advance), whatever is played meanwhile. Only
    /// [`despawn`](Self::despawn) and [`set_character`](Self::set_character) drop an instance's events.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, EventKind, Play};
    ///
    /// let mut horse = cavalcade::load("data/horse.glb")?;
    /// horse.add_marker("Walk", "hoof", 0.25)?;
    /// let horse = horse.bake()?;
    ///
    /// let mut crowd = Crowd::new();
    /// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
    /// crowd.play(steed, Play::new(horse.clip("Walk")?).looping())?;
    /// crowd.advance(0.5)?;
    ///
    /// let events: Vec<_> = crowd.events().map(|event| (event.kind(), event.time())).collect();
    /// assert_eq!(events, [(EventKind::Marker(horse.marker("hoof")?), 0.25)]);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    pub fn events(&self) -> impl Iterator<Item = Event> {
        let is_eventful = |&index: &Index| self.may_have_events(index) || self.has_kept_runs(index);
        self.registry.indices().filter(is_eventful).flat_map(|index| self.events_at(index))
    }

    /// The [`events`](Self::events) of one instance.
    ///
    /// # Errors
    /// `StaleInstance` if the instance has been despawned.
    pub fn events_of(&self, instance: Instance) -> Result<impl Iterator<Item = Event>> {
        self.registry.resolve(instance).map(|index| self.events_at(index))
    }

    fn events_at(&self, index: Index) -> impl Iterator<Item = Event> {
        let (instance, character) = (self.registry.instance(index), self.registry.baked(index));
        let Events { kept, gaits, .. } = &self.features.events;
        let context = PlaybackContext::new(character, gaits);
        let kept = kept
            .of(index)
            .map(move |(_, it)| (it.layer, it.happening, context, Some(it.visibility)));
        let has_kept = self.has_kept_runs(index);
        let layers = self.players_of(index).take_while(move |_| !has_kept);
        let live = layers.flat_map(|(layer, playback, context)| {
            playback
                .runs(self.last_step())
                .map(move |it| (layer, Happening::Run(it), context, None))
        });
        kept.chain(live).flat_map(move |(layer, happening, context, mut known)| {
            let events = happening.events(context, self.last_step());
            events.map(move |LayerEvent { clip, kind, time, weight }| {
                let clip = character.clip_id(clip);
                let visibility = *known.get_or_insert_with(|| self.visibility(index, layer));
                let visible_weight = weight * visibility;
                Event { instance, layer, clip, kind, time, weight, visible_weight }
            })
        })
    }

    /// Call this before changing anything that an instance's events or their weights come from.
    #[inline(always)]
    pub(super) fn keep_events(&mut self, index: Index) {
        if self.may_have_events(index) && !self.has_kept_runs(index) {
            self.keep_happenings(index, &[]);
        }
    }

    /// Keeps all that an instance's events come from. For a layer whose machine acted in the last
    /// step, that is among `of_machines`, in order.
    #[inline(never)]
    pub(super) fn keep_happenings(&mut self, index: Index, of_machines: &[(u8, Happening)]) {
        let (mut events, step) = (std::mem::take(&mut self.features.events), self.last_step());
        let mut keys = 0..;
        for (layer, playback, context) in self.players_of(index) {
            let mut given = of_machines.iter().filter(|it| it.0 == layer).map(|it| it.1).peekable();
            let is_live = given.peek().is_none();
            let live = playback.runs(step).take_while(|_| is_live);
            let eventful = live.filter(|run| run.events(context, step).next().is_some());
            let mut known = None;
            for (mut happening, key) in given.chain(eventful.map(Happening::Run)).zip(&mut keys) {
                if let Happening::Run(run) = &mut happening {
                    run.clock = run.clock.moved(context.gaits, &mut events.gaits);
                }
                let visibility = *known.get_or_insert_with(|| self.visibility(index, layer));
                events.push(index, key, Kept { layer, visibility, happening });
            }
        }
        self.features.events = events;
    }

    #[inline(always)]
    fn may_have_events(&self, index: Index) -> bool {
        self.features.base.players.may_have_events(index)
            || self.features.layers.may_have_events(index)
    }

    #[inline(always)]
    fn has_kept_runs(&self, index: Index) -> bool {
        !self.features.events.kept.of(index).is_empty()
    }

    pub(super) fn last_step(&self) -> f64 {
        self.features.base.players.last_step
    }

    /// Every layer, with its number.
    pub(super) fn players_of(
        &self,
        index: Index,
    ) -> impl Iterator<Item = (u8, LayerPlayback<'_>, PlaybackContext<'_>)> {
        let PoseInputs { base, layers, .. } = self.pose_inputs(index, PoseOptions::NOW);
        let upper = layers.with_masks().map(|(it, _)| (it.number, it.playback, it.context));
        std::iter::once((0, base.playback, base.context)).chain(upper)
    }

    /// The fraction of a layer's pose that is seen, on the bone where that is greatest. For a layer
    /// whose mask has no bones, it is the greatest weight on a float channel.
    fn visibility(&self, index: Index, number: u8) -> f64 {
        let PoseInputs { layers, overrides, .. } = self.pose_inputs(index, PoseOptions::NOW);
        let uncovered = 1.0 - overrides.ragdoll.map_or(0.0, |it| it.weight);
        if layers.list.is_empty() {
            return uncovered;
        }
        let mut covers = SmallVec::<[(f64, Option<&[f32]>); 4]>::new();
        let mut own = (1.0, None);
        for (layer, mask) in layers.with_masks() {
            if layer.number == number {
                if let Some(mask) = mask.filter(|it| !it.has_bones()) {
                    return layer.weight
                        * f64::from(mask.by_float().iter().copied().fold(0.0, f32::max));
                }
                own = (layer.weight, layer.mask);
            } else if layer.number > number && !layer.additive {
                covers.push((layer.strength(layer.samples(0.0, drop)), layer.mask));
            }
        }
        let on = |bone: usize, (weight, mask): (f64, Option<&[f32]>)| {
            weight * mask.map_or(1.0, |mask| mask[bone].into())
        };
        let seen =
            |bone| covers.iter().fold(on(bone, own), |seen, &it| seen * (1.0 - on(bone, it)));
        uncovered * (0..layers.character.bones.len()).map(seen).fold(0.0, f64::max)
    }
}
