//! Predicting the next tick of foot IK, for drawing between ticks that are far apart.
//!
//! Locks and springs change too much in such a tick to go on at their last rates. So both passes run
//! again, on a copy of the state and on the ground that is known. The offsets then head for that
//! result, and the pose hardly jumps when the real tick comes.

use glam::{Vec3, Vec4};

use super::probe::{FootProbes, Probe};
use super::state::{FootIkState, Tick};
use crate::Crowd;
use crate::pose::ik::{BatchOffsets, ValueAndRate};
use crate::pose::kernel::{BATCH, Kernel};
use crate::support::parallel;
use crate::support::store::{Index, ScratchVec};

/// In a shorter tick than this, the last rates are off by less than can be seen.
const MIN_PREDICTED_TICK: f32 = 1.0 / 45.0;
const FEET_PER_JOB: usize = 1024;

#[derive(Clone, Debug, Default)]
pub(super) struct Prediction {
    answers: ScratchVec<FootProbes>,
    states: ScratchVec<FootIkState>,
    offsets: ScratchVec<BatchOffsets>,
}

impl Crowd {
    /// Sets the rates of the offsets that `tick` has just settled, if the next tick is as long.
    pub(super) fn predict_feet(&mut self, kernel: Kernel, tick: &Tick) {
        if tick.seconds < MIN_PREDICTED_TICK {
            return;
        }
        let mut next = std::mem::take(&mut self.features.foot_ik.prediction);
        std::mem::swap(&mut next.answers.0, &mut self.features.foot_ik.scratch.probes.0);
        self.make_probes(kernel, tick, tick.seconds.into());

        let mut probes = std::mem::take(&mut self.features.foot_ik.scratch.probes.0);
        parallel::for_each_chunk(&mut probes[..], FEET_PER_JOB, |first, feet| {
            for (foot, answers) in feet.iter_mut().zip(&next.answers.0[first..]) {
                let up = self.world_up(Index::new(foot[0].instance_index())).abs().max_position();
                foot.iter_mut().for_each(|probe| answer_from(answers, probe, up));
            }
        });
        let foot_ik = &mut self.features.foot_ik;
        foot_ik.scratch.probes.0 = probes;
        next.states.0.clone_from(&foot_ik.batches);
        next.offsets.0.clone_from(&foot_ik.offsets);
        self.settle_batches(
            kernel,
            tick,
            tick.seconds.into(),
            &mut next.states.0,
            &mut next.offsets.0,
        );

        let foot_ik = &mut self.features.foot_ik;
        for (number, owner) in foot_ik.owners.iter().enumerate() {
            let (batch, lane) = (number / BATCH, number % BATCH);
            let (now, then) = (&mut foot_ik.offsets[batch], &next.offsets.0[batch]);
            if now.is_planted(lane) && then.is_planted(lane) {
                interpolate_towards(&mut now.hips[lane], &then.hips[lane], tick);
                for foot in 0..owner.feet.into() {
                    interpolate_towards(
                        &mut now.feet[foot][lane].shift,
                        &then.feet[foot][lane].shift,
                        tick,
                    );
                }
            }
        }
        foot_ik.prediction = next;
    }
}

/// Takes the ground to be the plane that the nearest answer found. `up` is the index of an axis.
fn answer_from(answers: &FootProbes, probe: &mut Probe, up: usize) {
    let candidates = answers.map(|answer| {
        let mut offset = Vec3::from(probe.position()) - Vec3::from(answer.position());
        offset[up] = 0.0;
        (offset, Vec4::from(answer.ground))
    });
    let nearer = |a: (Vec3, _), b: (Vec3, _)| {
        if b.0.length_squared() < a.0.length_squared() { b } else { a }
    };
    let (offset, ground) = candidates.into_iter().fold(candidates[0], nearer);
    let height = ground.w - ground.truncate().dot(offset) / ground[up];
    if height.is_finite() {
        probe.ground = ground.with_w(height).into();
    }
}

fn interpolate_towards(now: &mut ValueAndRate, then: &ValueAndRate, tick: &Tick) {
    now.rate = ((Vec4::from(then.value) - Vec4::from(now.value)) * tick.per_second).into();
}
