//! What came of the last step. `advance` notes only who may have events, and they are worked out
//! as they are read.

use super::{Crowd, Instance};
use crate::playback::LayerEvent;
use crate::support::store::Index;
use crate::{ClipId, EventKind, Result};

/// Something that a clip reached in the last step. See [`Crowd::events`].
#[derive(Clone, Copy, Debug, PartialEq)]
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
    /// Who was playing the clip.
    pub fn instance(&self) -> Instance {
        self.instance
    }

    /// The number of the layer that it was on.
    pub fn layer(&self) -> u8 {
        self.layer
    }

    /// The clip. In a gait only one clip fires: the heavier, once it can take over without
    /// missing or doubling a marker.
    pub fn clip(&self) -> ClipId {
        self.clip
    }

    /// What was reached.
    pub fn kind(&self) -> EventKind {
        self.kind
    }

    /// When, in seconds from the start of the step.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The weight of the clip or gait in its layer, at the end of the step. Both sides of a fade
    /// fire, so a host may want to ignore the footsteps of the lighter. A clip's own
    /// [`fade_out`](crate::Play::fade_out) counts as it was at the event.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// Its weight as it was seen, which is 0 if nobody could see it. That is its
    /// [`weight`](Self::weight) times its layer's, less what overriding layers and a
    /// [ragdoll](Crowd::set_ragdoll) cover, on the bone where most is left.
    pub fn visible_weight(&self) -> f64 {
        self.visible_weight
    }
}

impl Crowd {
    /// The events of the last step: by instance index, then layer, then clip from oldest to
    /// newest, then time. Nothing is stored or allocated for them.
    ///
    /// An event fires when playback arrives at it, or starts exactly on it. Read events before
    /// changing what plays: a clip that is replaced or moved takes its events with it.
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
        let eventful = self.slots.iter().enumerate().filter(|(_, slot)| slot.eventful);
        eventful.flat_map(|(position, _)| self.events_at(Index::new(position)))
    }

    /// The [`events`](Self::events) of one instance.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn events_of(&self, instance: Instance) -> Result<impl Iterator<Item = Event>> {
        self.resolve(instance).map(|index| self.events_at(index))
    }

    fn events_at(&self, index: Index) -> impl Iterator<Item = Event> {
        let (instance, context) = (self.instance(index), self.context(index));
        self.decks(index).flat_map(move |(layer, playback)| {
            playback.events(context, self.last_step).map(move |it| {
                let LayerEvent { clip, kind, time, weight } = it;
                let clip = context.character.clip_id(clip);
                let visible_weight = weight * self.visibility(index, layer);
                Event { instance, layer, clip, kind, time, weight, visible_weight }
            })
        })
    }
}
