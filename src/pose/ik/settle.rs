//! The second half of a tick: settling a batch's feet and hips on the ground that was found.

use fearless_simd::Simd;

use super::hips::HipConstraints;
use super::support::GroundContact;
use super::{BatchOffsets, FootCounts, FootIkState, FootProbes, ProbePass, Tick};
use crate::pose::kernel::{LaneMask, Lanes, Vectors, each};
use crate::pose::solve::Quat;
use crate::support::math::Real;

/// In legs, the most that a foot or the hips lag under their ground, however fast it rises.
pub(super) const LONGEST_LAG: f32 = 0.22;

/// How many times a batch of people pauses to ask for the next batch's memory.
pub(crate) const PAUSES: usize = 4;

/// A batch, with the host's answers.
pub(crate) struct ProbeResults<'a> {
    pub counts: FootCounts,
    pub survey: &'a ProbePass,
    pub probes: &'a [FootProbes],
}

/// What the survey found of a batch's placements.
pub(super) struct Bodies<S: Simd> {
    pub up: Vectors<S>,
    /// The origin's coordinate along `up`, in two parts.
    pub altitude: [Lanes<S>; 2],
    pub leg_length: Lanes<S>,
    pub is_fresh: LaneMask<S>,
    pub moved: Vectors<S>,
    pub rise: Lanes<S>,
    pub speed: Lanes<S>,
}

impl FootIkState {
    /// Takes the host's answers, and says how each pose is to be corrected.
    #[inline(always)]
    pub fn settle<S: Simd>(
        &mut self,
        simd: S,
        ProbeResults { counts, survey, probes }: ProbeResults<'_>,
        tick: &Tick,
        stances: &mut BatchOffsets,
        pause: impl Fn(usize),
    ) {
        let (bodies, zero) = (Bodies::load(simd, survey, tick), Lanes::splat(simd, 0.0));
        let unanswered = FootProbes::default();
        let mut constraints = HipConstraints::new(simd, counts);
        for number in 0..counts.most() {
            let (probed, places) = (&survey.feet[number], counts.places(number));
            let probes = each!(lane in 0..BATCH => match places[lane] {
                Some(place) => &probes[place],
                None => &unanswered,
            });
            pause(2 * number % PAUSES);
            let ground =
                GroundContact::under(simd, probes, Lanes::load(simd, &probed.heel_lift), &bodies);
            pause(2 * number % PAUSES + 1);
            let adjustment = self.feet[number].follow(simd, probed, &ground, &bodies, tick);
            constraints.set(number, &adjustment, &ground, &bodies);

            let (stances, Quat { axis, w }) = (&mut stances.feet[number], adjustment.tilt);
            adjustment.shift.scatter(zero, |lane, it| stances[lane].shift.value = it);
            adjustment.rate.scatter(zero, |lane, it| stances[lane].shift.rate = it);
            axis.scatter(w, |lane, it| stances[lane].tilt = it);
        }

        if let Some(trunk) = survey.trunk.as_deref().filter(|_| super::can_pitch(counts.most())) {
            let Quat { axis, w } = self.body.pitch(simd, trunk, &mut constraints, &bodies, tick);
            axis.scatter(w, |lane, it| stances.pitches[lane] = it);
        }
        let (height, rate) = self.body.lower_hips(simd, survey, &constraints, &bodies, tick);

        // A placement can be too large for `f32`, and must not spoil the ticks after it.
        let is_settled = (height + rate).is_finite() & counts.have(simd, 0);
        self.body.is_settled = is_settled.row();
        self.body.origin = survey.origin;
        (bodies.up * height).scatter(is_settled.number(), |lane, it| stances.hips[lane].value = it);
        (bodies.up * rate).scatter(zero, |lane, it| stances.hips[lane].rate = it);
        for lane in (!is_settled).lanes() {
            self.forget(lane, stances);
        }
    }

    /// Has a lane start afresh.
    pub fn forget(&mut self, lane: usize, stances: &mut BatchOffsets) {
        self.numbers_of(lane).chain(stances.numbers_of(lane)).for_each(|number| *number = 0.0);
    }
}

impl<S: Simd> Bodies<S> {
    #[inline(always)]
    fn load(simd: S, survey: &ProbePass, tick: &Tick) -> Self {
        let (up, leg_length) =
            (Vectors::load(simd, &survey.up), Lanes::load(simd, &survey.leg_length));
        let moved = Vectors::load(simd, &survey.moved);
        Self {
            up,
            altitude: each!(i in 0..2 => Vectors::load(simd, &survey.origin[i]).dot(up)),
            leg_length,
            is_fresh: LaneMask::load(simd, &survey.is_fresh),
            rise: moved.dot(up),
            moved,
            speed: moved.length().times(tick.per_second),
        }
    }
}
