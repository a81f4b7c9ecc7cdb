//! Planting everyone's feet on the host's ground.
//!
//! One pass surveys the feet and one settles them. Each writes only its own instances' records, so
//! any number of threads gives the same bits. Nothing is kept from the first until all is checked.

use super::{Crowd, Instance};
use crate::error::error;
use crate::ik::{Footing, PROBES_PER_FOOT, Stance, Subject, Survey, Tick};
use crate::kernel::{LOOK_AHEAD, prefetch};
use crate::math::all_finite;
use crate::parallel::{self, Divisible, take_first};
use crate::store::{Index, Spare, Sparse, Table, clone_reusing_memory, grow};
use crate::{Legs, Probe, Result};

const INSTANCES_PER_JOB: usize = 512;

/// The instances that have legs, in no order.
#[derive(Debug, Default)]
pub(super) struct Footings {
    /// Each instance's place among them.
    places: Sparse<Option<Index>>,
    owners: Vec<Owner>,
    planted: Vec<Planted>,
    /// With how many use each.
    legs: Table<(Legs, u32)>,
    /// Since feet were last planted.
    pub seconds: f64,

    /// Where each one's probes start, and where the last one's end.
    starts: Spare<usize>,
    surveys: Spare<Survey>,
    probes: Spare<Probe>,
}

clone_reusing_memory!(Footings { places, owners, planted, legs, seconds, starts, surveys, probes });

#[derive(Clone, Copy, Debug)]
struct Owner {
    instance: Index,
    legs: Index,
}

#[derive(Clone, Copy, Debug, Default)]
struct Planted {
    stance: Stance,
    footing: Footing,
}

impl Footings {
    pub fn has(&self, index: Index) -> bool {
        self.places.value(index).is_some()
    }

    /// Has an instance's feet start afresh.
    pub fn forget(&mut self, index: Index) {
        if let Some(place) = self.places.value(index) {
            self.planted[place] = Planted::default();
        }
    }

    fn insert(&mut self, instance: Index, legs: &Legs, capacity: usize) {
        let spelling = [legs.shared.character, legs.locks.into()];
        let known = self.legs.find(&spelling);
        if known.is_some()
            && known == self.places.value(instance).map(|place| self.owners[place].legs)
        {
            return;
        }
        let legs = known.unwrap_or_else(|| self.legs.insert(spelling.into(), (legs.clone(), 0)));
        self.legs[legs].1 += 1;
        self.remove(instance);
        *self.places.entry(instance, capacity) = Some(Index::new(self.owners.len()));
        self.owners.push(Owner { instance, legs });
        self.planted.push(Planted::default());
    }

    pub fn remove(&mut self, index: Index) {
        let Some(place) = self.places.value(index) else { return };
        let Owner { legs, .. } = self.owners.swap_remove(place.get());
        self.planted.swap_remove(place.get());
        *self.places.entry(index, 0) = None;
        if let Some(moved) = self.owners.get(place.get()) {
            *self.places.entry(moved.instance, 0) = Some(place);
        }
        self.legs[legs].1 -= 1;
        if self.legs[legs].1 == 0 {
            self.legs.remove(legs);
        }
    }
}

impl Crowd {
    /// Has [`plant_feet`](Self::plant_feet) put an instance's feet on the ground from now on,
    /// whenever it is not mounted.
    ///
    /// # Errors
    /// If the handle is stale, or the legs are another character's.
    pub fn set_legs(&mut self, instance: Instance, legs: &Legs) -> Result<()> {
        let index = self.resolve(instance)?;
        self.baked(index).check_owns(legs.shared.character, "set of legs")?;
        self.footings.insert(index, legs, self.slots.capacity());
        self.note_goals(index);
        Ok(())
    }

    /// Gives an instance's feet back to its animation, at once.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn remove_legs(&mut self, instance: Instance) -> Result<()> {
        let index = self.resolve(instance)?;
        self.footings.remove(index);
        self.note_goals(index);
        Ok(())
    }

    /// Asks `find_ground` what is under the feet of every instance that has [legs](Self::set_legs),
    /// and fits them to it. Call it once a tick, after placing and advancing.
    ///
    /// Each foot is raised by its ground's height over the placement, and tilts with it. The hips
    /// go down to the lowest foot, and a body on four legs pitches. A foot that is down stays where it
    /// is in the world, and steps when the body has left it behind. The placement does not move: keep
    /// it on the ground yourself, however roughly.
    ///
    /// Feet start afresh after a move of three legs' lengths, or a tick that runs backwards or for
    /// over half a second.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Legs};
    ///
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// let sentry = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.set_legs(sentry, &Legs::new(&knight)?)?;
    ///
    /// // His left foot is on a kerb.
    /// crowd.plant_feet(|probes| {
    ///     for probe in probes {
    ///         let [x, _, _] = probe.position();
    ///         probe.set_ground(if x > 0.0 { 0.15 } else { 0.0 }, [0.0, 1.0, 0.0]);
    ///     }
    /// })?;
    /// let [_, ankle, _] = crowd.bone(sentry, knight.bone("Foot.L")?)?.translation();
    /// assert!((ankle - 0.24).abs() < 1e-3);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an answer is not finite.
    pub fn plant_feet(&mut self, find_ground: impl FnOnce(&mut [Probe])) -> Result<()> {
        let tick = Tick::new(self.footings.seconds);
        self.survey_feet(&tick);
        find_ground(&mut self.footings.probes.0);
        self.check_ground()?;
        self.settle_feet(&tick);
        Ok(())
    }

    fn survey_feet(&mut self, tick: &Tick) {
        let mut starts = std::mem::take(&mut self.footings.starts.0);
        let mut surveys = std::mem::take(&mut self.footings.surveys.0);
        let mut probes = std::mem::take(&mut self.footings.probes.0);
        let Footings { owners, legs, .. } = &self.footings;

        let mut total = 0;
        starts.clear();
        starts.push(total);
        starts.extend(owners.iter().map(|owner| {
            if self.host_of(owner.instance).is_none() {
                total += legs[owner.legs].0.shared.bones.len() * PROBES_PER_FOOT;
            }
            total
        }));
        probes.resize(total, Probe::default());
        grow(&mut surveys, owners.len());
        let work = Surveying {
            crowd: self,
            tick,
            starts: &starts,
            first: 0,
            surveys: &mut surveys[..owners.len()],
            probes: &mut probes,
        };
        parallel::run(work, owners.len() / INSTANCES_PER_JOB);

        self.footings.starts.0 = starts;
        self.footings.surveys.0 = surveys;
        self.footings.probes.0 = probes;
    }

    fn check_ground(&self) -> Result<()> {
        let Some(probe) = self.footings.probes.0.iter().find(|probe| !all_finite(&probe.ground))
        else {
            return Ok(());
        };
        let [normal @ .., height] = probe.ground;
        Err(error!(
            InvalidArgument,
            "the ground under {:?} is not finite: its height is {height} and its normal {normal:?}",
            probe.position()
        ))
    }

    fn settle_feet(&mut self, tick: &Tick) {
        let Footings { owners, planted, legs, starts, surveys, probes, seconds, .. } =
            &mut self.footings;
        parallel::for_each_stretch(planted, INSTANCES_PER_JOB, |first, stretch| {
            for (place, Planted { footing, stance }) in (first..).zip(stretch) {
                let probes = &probes.0[starts.0[place]..starts.0[place + 1]];
                if !probes.is_empty() {
                    let legs = &legs[owners[place].legs].0.shared;
                    footing.settle(legs, &surveys.0[place], probes, tick, stance);
                }
            }
        });
        *seconds = 0.0;
    }

    /// An instance's legs and how they correct its pose, unless it is mounted.
    #[inline(always)]
    pub(crate) fn stance(&self, index: Index) -> Option<(&Legs, &Stance)> {
        let Footings { places, owners, planted, legs, .. } = &self.footings;
        let place = places.value(index).filter(|_| self.host_of(index).is_none())?;
        Some((&legs[owners[place].legs].0, &planted[place].stance))
    }

    /// How old every stance is, `ahead` seconds from now.
    #[inline(always)]
    pub(crate) fn age_of_stances(&self, ahead: f64) -> f64 {
        self.footings.seconds + ahead
    }
}

/// A run of the instances that have legs.
struct Surveying<'a> {
    crowd: &'a Crowd,
    tick: &'a Tick,
    starts: &'a [usize],
    first: usize,
    surveys: &'a mut [Survey],
    probes: &'a mut [Probe],
}

impl Divisible for Surveying<'_> {
    fn split_off(&mut self, shares: usize, of: usize) -> Self {
        let (first, count) = (self.first, self.surveys.len() / of * shares);
        self.first += count;
        Self {
            first,
            surveys: take_first(&mut self.surveys, count),
            probes: take_first(&mut self.probes, self.starts[first + count] - self.starts[first]),
            ..*self
        }
    }

    fn run(mut self) {
        let (crowd, Footings { owners, planted, legs, .. }) = (self.crowd, &self.crowd.footings);
        for (place, survey) in (self.first..).zip(self.surveys) {
            let probes = take_first(&mut self.probes, self.starts[place + 1] - self.starts[place]);
            let Owner { instance, legs: own } = owners[place];
            prefetch(planted.get(place + LOOK_AHEAD).map(|it| &it.footing));
            if !probes.is_empty() {
                let subject = Subject {
                    index: instance.get() as u32,
                    placement: &crowd.placements[instance],
                    legs: &legs[own].0,
                    deck: crowd.base_deck(instance),
                    repertoire: crowd.repertoire(instance),
                };
                survey.make(&subject, &planted[place].footing, self.tick, probes);
            }
        }
    }
}
