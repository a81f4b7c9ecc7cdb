//! Moving time on, and what came of it: root motion and events.

use glam::DAffine3;

use super::{Crowd, Index, Instance};
use crate::math::Planar;
use crate::playback::{self, Crossings, Playhead};
use crate::{Affine, ClipId, EventKind, Result};

/// Something that a clip reached in the last step. See [`Crowd::events`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    instance: Instance,
    layer: u8,
    clip: ClipId,
    kind: EventKind,
    time: f64,
    weight: f64,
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

    /// The clip. In a gait, only the heavier clip fires.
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
    /// fire, so a host may want to ignore the footsteps of the lighter.
    pub fn weight(&self) -> f64 {
        self.weight
    }
}

impl Crowd {
    /// Moves every clock and fade on by `seconds`. It poses nothing and allocates nothing, and a
    /// huge step costs no more than a small one.
    ///
    /// A negative step runs clocks and root motion backwards, while fades stand still.
    ///
    /// # Errors
    /// If `seconds` is not finite, or beyond ±10¹².
    pub fn advance(&mut self, seconds: f64) -> Result<()> {
        playback::check_time("step", seconds)?;
        self.steps += 1;
        // A free slot holds a stopped clock, so it needs no test.
        for position in 0..self.playbacks.len() {
            let playback = &mut self.playbacks[position];
            if playback.animator.is_none() && !playback.travels {
                playback.head.clock.run(seconds, 1.0);
            } else {
                self.advance_in_full(Index::new(position), seconds);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn advance_in_full(&mut self, index: Index, seconds: f64) {
        if self.baked(index).up.is_some() {
            let travel = self.travel_ahead(index, seconds);
            self.travels[index] = (travel, self.steps);
            if self.follows_root_motion(index) {
                let step = self.travel_matrix(index, travel);
                self.placements[index] *= step;
            }
        }
        let playback = &mut self.playbacks[index];
        match playback.animator {
            None => playback.head.clock.run(seconds, 1.0),
            Some(pooled) => {
                self.animators[pooled]
                    .advance(&self.rigs.character(self.slots[index].rig).0, seconds);
                self.settle(index, pooled);
            }
        }
    }

    #[inline]
    fn travel_ahead(&self, index: Index, seconds: f64) -> Planar {
        match self.animator(index) {
            None => self.playbacks[index].head.after(seconds).travel(self.baked(index)),
            Some(animator) => animator.base.travel(self.baked(index), seconds),
        }
    }

    #[inline]
    fn travel_matrix(&self, index: Index, travel: Planar) -> DAffine3 {
        travel.matrix(self.baked(index).up.unwrap_or_default())
    }

    #[inline]
    fn follows_root_motion(&self, index: Index) -> bool {
        self.playbacks[index].follows_root_motion && self.slots[index].host.is_none()
    }

    /// The placement or offset as advancing by `seconds` would leave it.
    #[inline]
    pub(crate) fn placement_ahead(&self, index: Index, seconds: f64) -> DAffine3 {
        if seconds == 0.0 || !self.follows_root_motion(index) {
            return self.placements[index];
        }
        self.placements[index] * self.travel_matrix(index, self.travel_ahead(index, seconds))
    }

    /// How far the base layer's clips carried an instance in the last step, in its own space:
    /// `placement * root_motion` is where they would have it stand.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn root_motion(&self, instance: Instance) -> Result<Affine> {
        let index = self.resolve(instance)?;
        let (travel, step) = self.travels[index];
        let travel = if step == self.steps { travel } else { Planar::IDENTITY };
        Ok(Affine::narrow(&self.travel_matrix(index, travel)))
    }

    /// Sets whether [`advance`](Self::advance) moves the instance by its root motion. At first it
    /// does not. A mounted instance stays on its bone either way.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn set_follows_root_motion(&mut self, instance: Instance, follow: bool) -> Result<()> {
        self.resolve(instance).map(|index| self.playbacks[index].follows_root_motion = follow)
    }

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
        self.indices().flat_map(|index| self.events_at(index))
    }

    /// The [`events`](Self::events) of one instance.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn events_of(&self, instance: Instance) -> Result<impl Iterator<Item = Event>> {
        self.resolve(instance).map(|index| self.events_at(index))
    }

    fn events_at(&self, index: Index) -> impl Iterator<Item = Event> {
        let (instance, character) = (self.instance(index), self.baked(index));
        self.playheads(index).flat_map(move |(layer, head, weight)| {
            let clip = ClipId { character: character.serial, index: head.clip };
            let event = move |(kind, time)| Event { instance, layer, clip, kind, time, weight };
            Crossings::new(head, character).map(event)
        })
    }

    /// Every running playhead, with its layer's number and its weight there.
    fn playheads(&self, index: Index) -> impl Iterator<Item = (u8, &Playhead, f64)> {
        let animator = self.animator(index);
        let plain = animator.is_none().then_some((0, &self.playbacks[index].head, 1.0));
        let mixed = animator.into_iter().flat_map(|it| it.mixers()).flat_map(|(layer, mixer)| {
            mixer.weighted(0.0).map(move |(track, weight)| (layer, &track.head, weight))
        });
        plain.into_iter().chain(mixed)
    }
}
