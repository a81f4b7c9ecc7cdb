//! Planting everyone's feet on the host's ground.
//!
//! One pass surveys the feet and one settles them. Each writes only its own batches' records, so
//! any number of threads gives the same bits. Nothing is kept from the first until all is checked.

use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::Simd;
use glam::Vec4;

use super::footings::{Footings, Owner};
use super::{Crowd, Instance};
use crate::pose::ik::{
    Age, BatchInput, BatchOffsets, FootCounts, FootIkOffsets, FootIkState, FootProbes, LaneInput,
    PAUSES, ProbePass, ProbeResults, Tick,
};
use crate::pose::kernel::{BATCH, ExactPass, Kernel, prefetch, prefetch_share};
use crate::support::error::error;
use crate::support::math::all_finite;
use crate::support::parallel::{self, Divisible, take_first};
use crate::support::store::{Index, ScratchVec, clone_reusing_memory};
use crate::{Axis, Legs, Probe, Result};

const BATCHES_PER_JOB: usize = 64;
const FEET_CHECKED_PER_JOB: usize = 16_384;

/// What the two passes hand on to each other.
#[derive(Debug, Default)]
pub(super) struct Fieldwork {
    /// For each batch, and one more that says where the last one's probes end.
    shares: ScratchVec<Share>,
    surveys: ScratchVec<ProbePass>,
    probes: ScratchVec<FootProbes>,
}

clone_reusing_memory!(Fieldwork { shares, surveys, probes });

/// One batch's part of the probes.
#[derive(Clone, Copy, Default)]
struct Share {
    start: usize,
    counts: FootCounts,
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
    /// and fits them to it. Call it once a tick, after placing and advancing, and leave the probes
    /// in their order.
    ///
    /// Each foot is raised by its ground's height over the placement, and tilts with it. The hips
    /// go down to the lowest foot, and a body on four legs pitches. A foot that is down stays where it
    /// is in the world, and steps when the body has left it behind. The placement does not move: keep
    /// it on the ground yourself, however roughly.
    ///
    /// Feet start afresh after a move of three legs' lengths, a rise or a fall of one, or a tick that
    /// runs backwards or for over half a second.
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
        self.plant_feet_on(Kernel::best(), find_ground)
    }

    /// [`plant_feet`](Self::plant_feet) on level ground, at the height of each instance's own placement.
    /// That locks feet on any number of floors, with no ground to ask.
    pub fn plant_feet_level(&mut self) {
        let (kernel, tick) = (Kernel::best(), Tick::new(self.footings.seconds));
        self.survey_feet(kernel, &tick);
        let mut probes = std::mem::take(&mut self.fieldwork.probes.0);
        for own in probes.chunk_by_mut(|a, b| a[0].instance_index() == b[0].instance_index()) {
            let index = Index::new(own[0][0].instance_index());
            let placement = &self.placements[index];
            let own_up = placement.matrix3 * self.baked(index).body_info.up.vector();
            let axis = Axis::nearest(own_up).vector();
            let normal = (axis * own_up.dot(axis).signum()).as_vec3().into();
            let height = placement.translation.dot(axis) as f32;
            own.as_flattened_mut().iter_mut().for_each(|probe| probe.set_ground(height, normal));
        }
        self.fieldwork.probes.0 = probes;
        self.settle_feet(kernel, &tick);
    }

    pub(crate) fn plant_feet_on(
        &mut self,
        kernel: Kernel,
        find_ground: impl FnOnce(&mut [Probe]),
    ) -> Result<()> {
        let tick = Tick::new(self.footings.seconds);
        self.survey_feet(kernel, &tick);
        find_ground(self.fieldwork.probes.0.as_flattened_mut());
        check_ground(&self.fieldwork.probes.0)?;
        self.settle_feet(kernel, &tick);
        Ok(())
    }

    fn survey_feet(&mut self, kernel: Kernel, tick: &Tick) {
        let mut fieldwork = std::mem::take(&mut self.fieldwork);
        let Fieldwork {
            shares: ScratchVec(shares),
            surveys: ScratchVec(surveys),
            probes: ScratchVec(probes),
        } = &mut fieldwork;
        let feet = self.share_out_probes(shares);
        probes.resize(feet, FootProbes::default());
        surveys.resize_with(self.footings.batches.len(), ProbePass::default);
        let jobs = surveys.len() / BATCHES_PER_JOB;
        parallel::run(
            Surveying { crowd: self, kernel, tick, shares, first: 0, surveys, probes },
            jobs,
        );
        self.fieldwork = fieldwork;
    }

    /// Returns how many feet there are to plant.
    fn share_out_probes(&self, shares: &mut Vec<Share>) -> usize {
        let mut start = 0;
        shares.clear();
        for owners in self.footings.owners.chunks(BATCH) {
            let mut counts = FootCounts::default();
            for (count, owner) in counts.0.iter_mut().zip(owners) {
                *count = if self.host_of(owner.instance).is_none() { owner.feet } else { 0 };
            }
            shares.push(Share { start, counts });
            start += counts.total();
        }
        shares.push(Share { start, counts: FootCounts::default() });
        start
    }

    #[inline(always)]
    fn subject(&self, owner: &Owner) -> LaneInput<'_> {
        let index = owner.instance;
        LaneInput {
            index: index.get() as u32,
            placement: &self.placements[index],
            legs: self.footings.legs_of(owner),
            playback: self.base_deck(index),
            context: self.context(index),
        }
    }

    fn settle_feet(&mut self, kernel: Kernel, tick: &Tick) {
        let Footings { batches, stances, seconds, .. } = &mut self.footings;
        let (fieldwork, jobs) = (&self.fieldwork, batches.len() / BATCHES_PER_JOB);
        parallel::run(Settling { fieldwork, kernel, tick, first: 0, batches, stances }, jobs);
        *seconds = 0.0;
    }

    /// How an instance's legs correct its pose, once its feet are planted and until it is mounted.
    #[inline(always)]
    pub(crate) fn stance(&self, index: Index) -> Option<FootIkOffsets<'_>> {
        let stance = self.footings.stance(index)?.with_strength(self.goal_strength(index) as f32);
        stance.applies().then_some(stance)
    }

    /// The same, with the legs.
    #[inline(always)]
    pub(crate) fn legs_and_stance(&self, index: Index) -> Option<(&Legs, FootIkOffsets<'_>)> {
        self.footings.legs(index).zip(self.stance(index))
    }

    /// How old every stance is, `ahead` seconds from now.
    #[inline(always)]
    pub(crate) fn age_of_stances(&self, ahead: f64) -> Age {
        self.footings.age(ahead)
    }
}

fn check_ground(feet: &[FootProbes]) -> Result<()> {
    let is_suspect = AtomicBool::new(false);
    parallel::for_each_range(feet.len(), FEET_CHECKED_PER_JOB, |range| {
        // Only what is not finite gives anything but 0 times 0. The last answers are still in cache.
        let probes = feet[range].as_flattened().iter().rev();
        let sum: Vec4 = probes.map(|probe| Vec4::from(probe.ground) * 0.0).sum();
        is_suspect.fetch_or(sum.is_nan(), Ordering::Relaxed);
    });
    let suspects = if is_suspect.into_inner() { feet.as_flattened() } else { &[] };
    let Some(probe) = suspects.iter().find(|probe| !all_finite(&probe.ground)) else {
        return Ok(());
    };
    let [normal @ .., height] = probe.ground;
    Err(error!(
        InvalidArgument,
        "the ground under {:?}, for instance {}, is not finite: its height is {height} and its \
         normal {normal:?}",
        probe.position(),
        probe.instance_index()
    ))
}

/// A run of batches, from the `first`.
struct Surveying<'a> {
    crowd: &'a Crowd,
    kernel: Kernel,
    tick: &'a Tick,
    shares: &'a [Share],
    first: usize,
    surveys: &'a mut [ProbePass],
    probes: &'a mut [FootProbes],
}

impl Divisible for Surveying<'_> {
    fn split_off(&mut self, shares: usize, of: usize) -> Self {
        let (first, count) = (self.first, self.surveys.len() / of * shares);
        self.first += count;
        let feet = self.shares[first + count].start - self.shares[first].start;
        Self {
            first,
            surveys: take_first(&mut self.surveys, count),
            probes: take_first(&mut self.probes, feet),
            ..*self
        }
    }

    fn run(self) {
        self.kernel.run(self);
    }
}

impl ExactPass for Surveying<'_> {
    #[inline(always)]
    fn run_on<S: Simd>(mut self, simd: S) {
        let (crowd, footings) = (self.crowd, &self.crowd.footings);
        let (mut input, mut number) = (BatchInput::new(), self.first);
        while let Some(survey) = self.surveys.split_off_first_mut() {
            let counts = self.shares[number].counts;
            let probes = take_first(&mut self.probes, counts.total());
            input.start(counts);
            for (lane, owner) in footings.owners[number * BATCH..].iter().take(BATCH).enumerate() {
                self.prefetch(number + 1, lane);
                if counts.0[lane] > 0 {
                    input.set(simd, lane, crowd.subject(owner));
                }
            }
            survey.make(simd, &input, &footings.batches[number], self.tick, probes);
            number += 1;
        }
    }
}

impl Surveying<'_> {
    /// Asks for a lane's share of the next batch, which has this `number`.
    #[inline(always)]
    fn prefetch(&self, number: usize, lane: usize) {
        let footings = &self.crowd.footings;
        prefetch_share::<BATCH, _>(footings.batches.get(number), lane);
        prefetch_share::<BATCH, _>(self.surveys.first(), lane);
        prefetch(self.probes.as_chunks::<2>().0.get(lane));
        if let Some(owner) = footings.owners.get(number * BATCH + lane + BATCH) {
            self.crowd.prefetch_lead(owner.instance);
            self.crowd.prefetch_placement(owner.instance);
        }
    }
}

/// A run of batches, from the `first`.
struct Settling<'a> {
    fieldwork: &'a Fieldwork,
    kernel: Kernel,
    tick: &'a Tick,
    first: usize,
    batches: &'a mut [FootIkState],
    stances: &'a mut [BatchOffsets],
}

impl Divisible for Settling<'_> {
    fn split_off(&mut self, shares: usize, of: usize) -> Self {
        let (first, count) = (self.first, self.batches.len() / of * shares);
        self.first += count;
        Self {
            first,
            batches: take_first(&mut self.batches, count),
            stances: take_first(&mut self.stances, count),
            ..*self
        }
    }

    fn run(self) {
        self.kernel.run(self);
    }
}

impl ExactPass for Settling<'_> {
    #[inline(always)]
    fn run_on<S: Simd>(mut self, simd: S) {
        let mut number = self.first;
        while let Some(footing) = self.batches.split_off_first_mut()
            && let Some(stances) = self.stances.split_off_first_mut()
        {
            let batch = self.fieldwork.answered(number);
            if batch.counts.total() > 0 {
                footing.settle(
                    simd,
                    batch,
                    self.tick,
                    stances,
                    #[inline(always)]
                    |share| self.prefetch(number + 1, share),
                );
            }
            number += 1;
        }
    }
}

impl Settling<'_> {
    /// Asks for a share of the next batch, which has this `number`.
    #[inline(always)]
    fn prefetch(&self, number: usize, share: usize) {
        let Fieldwork { shares, surveys, probes } = self.fieldwork;
        let probes = probes.0[shares.0[number].start..].first_chunk::<{ 2 * BATCH }>();
        prefetch_share::<PAUSES, _>(probes, share);
        prefetch_share::<PAUSES, _>(surveys.0.get(number), share);
        prefetch_share::<PAUSES, _>(self.batches.first(), share);
        prefetch_share::<PAUSES, _>(self.stances.first(), share);
    }
}

impl Fieldwork {
    #[inline(always)]
    fn answered(&self, batch: usize) -> ProbeResults<'_> {
        let Share { start, counts } = self.shares.0[batch];
        ProbeResults { counts, survey: &self.surveys.0[batch], probes: &self.probes.0[start..] }
    }
}
