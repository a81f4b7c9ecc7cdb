//! Moving time on.
//!
//! Three passes each write only their own records, so any number of threads gives the same bits:
//! the ensembles, then the layers, then the instances, each reading those before it.

use glam::DAffine3;

use super::decks::{Full, Partner};
use super::layers::LayerState;
use super::mount::Links;
use super::{Crowd, Slot};
use crate::playback::{self, Clock, LayerPlayback, PlaybackContext};
use crate::pose::kernel::{LOOK_AHEAD, prefetch};
use crate::pose::rig::{RigId, Rigs};
use crate::support::math::Planar;
use crate::support::parallel::{self, Divisible, take_first};
use crate::support::store::{Index, Lists, Paged, Table};
use crate::{Gait, Result};

const INSTANCES_PER_JOB: usize = 2048;
const LAYERS_PER_JOB: usize = 2048;
const ENSEMBLES_PER_JOB: usize = 256;

impl Crowd {
    /// Moves every clock and fade on by `seconds`, and poses nothing. Times, weights and events do
    /// not depend on how time is divided into steps, and a step's cost is bounded however long it
    /// is. The root motion of a fade or a turning blend is taken in slices, which grow coarser in a
    /// step of more than about ten seconds.
    ///
    /// A negative step runs clocks and root motion backwards, while fades stand still.
    ///
    /// With the `rayon` feature, a large crowd is advanced on the current rayon pool, with the same
    /// bits on any number of threads. It allocates nothing, but from outside a pool rayon's queue
    /// does now and then.
    ///
    /// # Errors
    /// If `seconds` is not finite, or beyond ±10¹².
    pub fn advance(&mut self, seconds: f64) -> Result<()> {
        playback::check_time("step", seconds)?;
        self.last_step = seconds;
        self.clock += seconds.max(0.0);
        self.footings.seconds += seconds;
        let step = Step { seconds, rigs: &self.rigs, gaits: &self.gaits };
        let rig_of = |index: Index| self.slots[index].rig;

        parallel::for_each(&mut self.ensembles, ENSEMBLES_PER_JOB, |ensemble| {
            step.ensemble(ensemble, rig_of(ensemble.owner.instance));
        });
        parallel::for_each(self.layers.nodes_mut(), LAYERS_PER_JOB, |node| {
            let LayerState { owner, primary, partner, eventful, .. } = &mut node.item;
            *eventful = step.playback(primary, partner, &self.ensembles, || rig_of(*owner));
        });
        let jobs = self.slots.len() / INSTANCES_PER_JOB;
        let instances = Instances {
            step,
            ensembles: &self.ensembles,
            layers: &self.layers,
            links: &self.links,
            first: 0,
            slots: &mut self.slots,
            leads: &mut self.leads,
            partners: self.partners.as_mut_slice(),
            placements: &mut self.placements,
            travels: &mut self.travels,
        };
        parallel::run(instances, jobs);

        self.settle_ensembles();
        Ok(())
    }
}

/// What every pass reads.
#[derive(Clone, Copy)]
struct Step<'a> {
    seconds: f64,
    rigs: &'a Rigs,
    gaits: &'a Table<Gait>,
}

impl<'a> Step<'a> {
    #[inline(always)]
    fn context(&self, rig: RigId) -> PlaybackContext<'a> {
        PlaybackContext { character: &self.rigs[rig].character.0, gaits: self.gaits }
    }

    fn ensemble(&self, ensemble: &mut Full, rig: RigId) {
        let context = self.context(rig);
        if ensemble.owner.layer.is_none() && context.character.up.is_some() {
            ensemble.travel = ensemble.mixer.travel(context, self.seconds);
        }
        ensemble.eventful = ensemble.mixer.advance(context, self.seconds);
    }

    /// Advances one layer, and says whether it may have events. A free slot or an unused layer is
    /// a solo at rest, which never asks for its `rig`, and so needs no test.
    #[inline(always)]
    fn playback(
        &self,
        primary: &mut Clock,
        partner: &mut Partner,
        ensembles: &[Full],
        rig: impl Fn() -> RigId,
    ) -> bool {
        match partner {
            Partner::None => {
                primary.run(self.seconds, self.gaits, || self.context(rig()).character)
            }
            Partner::Pair(pair) => {
                let outcome = pair.advance(primary, self.context(rig()), self.seconds);
                if outcome.over {
                    *partner = Partner::None;
                }
                outcome.eventful
            }
            Partner::Full(place) => ensembles[place.get()].eventful,
        }
    }
}

/// A run of the crowd's columns.
struct Instances<'a> {
    step: Step<'a>,
    ensembles: &'a [Full],
    layers: &'a Lists<LayerState>,
    links: &'a Paged<Links>,
    first: usize,
    slots: &'a mut [Slot],
    leads: &'a mut [Clock],
    /// It may be shorter than the others.
    partners: &'a mut [Partner],
    placements: &'a mut [DAffine3],
    travels: &'a mut [Planar],
}

impl Divisible for Instances<'_> {
    fn split_off(&mut self, shares: usize, of: usize) -> Self {
        let (first, count) = (self.first, self.slots.len() / of * shares);
        self.first += count;
        Self {
            first,
            slots: take_first(&mut self.slots, count),
            leads: take_first(&mut self.leads, count),
            partners: take_first(&mut self.partners, count),
            placements: take_first(&mut self.placements, count),
            travels: take_first(&mut self.travels, count),
            ..*self
        }
    }

    fn run(mut self) {
        for at in 0..self.slots.len() {
            prefetch(self.leads.get(at + LOOK_AHEAD));
            let Slot { rig, partnered, follows_root_motion, layered, .. } = self.slots[at];
            let mut eventful = match partnered {
                true => self.advance_with_partner(at),
                false => self.step.playback(&mut self.leads[at], &mut Partner::None, &[], || rig),
            };
            if layered {
                eventful |= self.layers.of(self.index(at)).any(|(_, layer)| layer.eventful);
            }
            self.slots[at].eventful = eventful;
            self.slots[at].travel_is_kept = partnered;
            if follows_root_motion {
                self.follow_root_motion(at);
            }
        }
    }
}

impl Instances<'_> {
    #[inline(always)]
    fn index(&self, at: usize) -> Index {
        Index::new(self.first + at)
    }

    /// The weights of a step are gone once it is taken, so its root motion is worked out now.
    #[inline(never)]
    fn advance_with_partner(&mut self, at: usize) -> bool {
        let (slot, primary, partner) =
            (&mut self.slots[at], &mut self.leads[at], &mut self.partners[at]);
        let context = self.step.context(slot.rig);
        if context.character.up.is_some() {
            self.travels[at] = match partner {
                Partner::Full(place) => self.ensembles[place.get()].travel,
                _ => partner.playback(primary, &[]).travel(context, self.step.seconds),
            };
        }
        let eventful = self.step.playback(primary, partner, self.ensembles, || slot.rig);
        let playback = partner.playback(primary, self.ensembles);
        slot.partnered = !matches!(playback, LayerPlayback::Single(_));
        slot.clips = playback.clips();
        eventful
    }

    #[inline(never)]
    fn follow_root_motion(&mut self, at: usize) {
        let context = self.step.context(self.slots[at].rig);
        let Some(up) = context.character.up else { return };
        if self.links.value(self.index(at)).host.is_some() {
            return;
        }
        let travel = match self.slots[at].travel_is_kept {
            true => self.travels[at],
            false => self.leads[at].last_travel(context, self.step.seconds),
        };
        travel.carry(&mut self.placements[at], up);
    }
}
