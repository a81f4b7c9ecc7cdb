//! Choosing the clips that a humanoid's gait lacks: other directions, other speeds, and a stand.

use std::f64::consts::PI;

use glam::DVec3;

use super::stride_warp::{Cycle, Stride};
use crate::asset::analysis::ClipAnalysis;
use crate::character::leg_metres;
use crate::playback::{MAX_WALK_RATIO, SAME_DIRECTION};
use crate::support::math::{rotation_about, vector_angle};
use crate::{Clip, Result};

const GRAVITY: f64 = 9.81;
/// People start to run where v² / (g · leg length) is this.
const RUNNING_FROUDE_NUMBER: f64 = 0.5;

/// In leg lengths: a slow step, the longest step of a walk, and half of a sidestep's stride.
const SLOW_STEP: f64 = 0.4;
const BRISK_STEP: f64 = 1.02;
const SIDE_STEP: f64 = 0.33;
/// A walk's steps are lengthened by at most this factor.
const MAX_STRETCH: f64 = 1.45;
/// The speed of the slowest run, as a multiple of the fastest walk's.
const JOG_SPEED: f64 = 1.25;
/// A clip is made only if its speed differs from its source's by this factor.
const MIN_SPEED_RATIO: f64 = 1.15;

/// Each with its angle to the left, and the length of its steps and its cycle beside the walk's.
const DIRECTIONS: [(&str, f64, [f64; 2]); 7] = [
    ("forward left", 0.25 * PI, [0.95, 0.95]),
    ("left", 0.5 * PI, [f64::INFINITY, 0.7]),
    ("back left", 0.75 * PI, [0.8, 0.9]),
    ("back", PI, [0.8, 0.9]),
    ("back right", -0.75 * PI, [0.8, 0.9]),
    ("right", -0.5 * PI, [f64::INFINITY, 0.7]),
    ("forward right", -0.25 * PI, [0.95, 0.95]),
];

/// A loop of the gait, with its velocity.
type Given<'a> = (&'a Clip, DVec3);

impl ClipAnalysis<'_> {
    /// The speed at which a person of this size starts to run.
    pub(super) fn running_speed(&self) -> f64 {
        let leg = self.anatomy.leg_length;
        let metres = leg_metres(leg);
        libm::sqrt(RUNNING_FROUDE_NUMBER * GRAVITY * metres) * leg / metres
    }

    /// The clips that these synchronised loops lack, as far as they can be made from them.
    pub(super) fn missing_clips(&self, loops: &[Clip]) -> Result<Vec<Clip>> {
        let mut moving = Vec::<Given<'_>>::new();
        for clip in loops {
            if self.travels(clip)? {
                moving.push((clip, self.travel(clip)?.velocity));
            }
        }
        moving.sort_by(|a, b| a.1.length().total_cmp(&b.1.length()));
        let (leg, run_speed) = (self.anatomy.leg_length, self.running_speed());

        let forward = self.forward();
        let ahead =
            Vec::from_iter(moving.iter().filter(|it| vector_angle(it.1, forward) < SAME_DIRECTION));
        let (walks, runs) =
            ahead.split_at(ahead.partition_point(|it| it.1.length() < run_speed * 1.1));
        let mut maker = Maker { analysis: self, moving: &moving, made: Vec::new() };
        let Some(slowest) = maker.cycle(ahead.first())? else { return Ok(Vec::new()) };
        if moving.len() == loops.len() {
            let seconds = slowest.clip.duration;
            maker.add(&slowest, "stand", Stride { direction: 0.0, length: 0.0, seconds })?;
        }
        if !walks.is_empty() {
            maker.add_slower(&slowest, "slow", slow(&slowest, 0.0, leg))?;
        }

        // Blended with an idle, a real walk in another direction would drag its feet.
        let aside = Vec::from_iter(
            moving.iter().filter(|it| !ahead.iter().any(|own| own.0.name == it.0.name)),
        );
        for (number, given) in aside.iter().enumerate() {
            let is_slowest =
                aside[..number].iter().all(|it| vector_angle(it.1, given.1) >= SAME_DIRECTION);
            let is_walk = given.1.length() < speed_of(&slowest) * MAX_WALK_RATIO;
            if let Some(walk) = maker.cycle(Some(given).filter(|_| is_slowest && is_walk))? {
                maker.add_slower(&walk, "slow", slow(&walk, 0.0, leg))?;
            }
        }

        let top_speed =
            runs.first().map_or(run_speed, |run| run_speed.min(run.1.length() / JOG_SPEED));
        if let Some(walk) = maker.cycle(walks.last())? {
            let brisk = brisk(&walk, top_speed, leg);
            brisk.map_or(Ok(()), |brisk| maker.add(&walk, "brisk", brisk))?;
            maker.add_directions(&walk, brisk)?;
        } else {
            maker.add_directions(&slowest, None)?;
        }
        if let Some(run) = maker.cycle(runs.first())?.filter(|_| !walks.is_empty()) {
            let seconds = run.clip.duration;
            let length = (top_speed * JOG_SPEED * seconds).max(run.shift.length() / 2.5);
            maker.add_slower(&run, "slow", Stride { direction: 0.0, length, seconds })?;
        }
        Ok(maker.made)
    }
}

fn speed_of(cycle: &Cycle<'_>) -> f64 {
    cycle.shift.length() / cycle.clip.duration
}

/// People slow down by taking both shorter and slower steps.
fn slow(walk: &Cycle<'_>, direction: f64, leg: f64) -> Stride {
    let length = (SLOW_STEP * leg * walk.steps as f64).min(0.6 * walk.shift.length());
    Stride { direction, length, seconds: walk.clip.duration * 1.15 }
}

/// The walk at `speed`, unless it is nearly that fast already.
fn brisk(walk: &Cycle<'_>, speed: f64, leg: f64) -> Option<Stride> {
    let (own, ratio) = (walk.shift.length(), speed / speed_of(walk));
    let stretch =
        (BRISK_STEP * leg * walk.steps as f64 / own).min(libm::sqrt(ratio)).clamp(1.0, MAX_STRETCH);
    let length = own * stretch;
    (ratio > MIN_SPEED_RATIO).then_some(Stride { direction: 0.0, length, seconds: length / speed })
}

struct Maker<'a> {
    analysis: &'a ClipAnalysis<'a>,
    /// Slowest first.
    moving: &'a [Given<'a>],
    made: Vec<Clip>,
}

impl<'a> Maker<'a> {
    fn cycle(&self, given: Option<&&Given<'a>>) -> Result<Option<Cycle<'a>>> {
        given
            .filter(|it| it.0.made_from.is_none())
            .map_or(Ok(None), |(clip, _)| Cycle::new(self.analysis, clip))
    }

    fn add(&mut self, source: &Cycle<'_>, name: &str, stride: Stride) -> Result<()> {
        self.made.push(source.warped(format!("{}|{name}", source.clip.name), stride)?);
        Ok(())
    }

    fn add_slower(&mut self, source: &Cycle<'_>, name: &str, stride: Stride) -> Result<()> {
        let is_slower = stride.length / stride.seconds * MIN_SPEED_RATIO < speed_of(source);
        if is_slower { self.add(source, name, stride) } else { Ok(()) }
    }

    fn add_directions(&mut self, walk: &Cycle<'_>, brisk: Option<Stride>) -> Result<()> {
        let (up, leg) = (self.analysis.anatomy.up.vector(), self.analysis.anatomy.leg_length);
        for (name, mut direction, [step, cycle]) in DIRECTIONS {
            // A real clip that goes about this way sets the direction, and a real walk is enough.
            let way = rotation_about(up, direction) * walk.shift;
            if let Some(&(_, real)) =
                self.moving.iter().find(|it| vector_angle(it.1, way) < PI / 8.0)
            {
                if real.length() < speed_of(walk) * MAX_WALK_RATIO {
                    continue;
                }
                direction = libm::atan2(walk.shift.cross(real).dot(up), walk.shift.dot(real));
            }
            let is_sidestep = step.is_infinite();
            let sidestep = (SIDE_STEP * leg * walk.steps as f64).min(walk.shift.length());
            let length = if is_sidestep { sidestep } else { walk.shift.length() * step };
            let usual = Stride { direction, length, seconds: walk.clip.duration * cycle };
            self.add(walk, name, usual)?;

            let slow = slow(walk, direction, leg);
            let slow = if is_sidestep {
                Stride { length: length / 2.0, seconds: walk.clip.duration, ..slow }
            } else {
                slow
            };
            if slow.length / slow.seconds * MIN_SPEED_RATIO < usual.length / usual.seconds {
                self.add(walk, &format!("slow {name}"), slow)?;
            }
            if let Some(brisk) = brisk.filter(|_| direction.abs() < 0.4 * PI) {
                self.add(walk, &format!("brisk {name}"), Stride { direction, ..brisk })?;
            }
        }
        Ok(())
    }
}
