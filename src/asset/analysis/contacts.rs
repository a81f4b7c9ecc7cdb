//! Finding when feet are on the ground: they are then both low and slow.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::DVec3;

use super::{ClipAnalysis, TimeGrid};
use crate::asset::anatomy::Point;
use crate::{Clip, ClipTravel, Result};

/// Keys that are far apart move a foot slowly, so this many samples between two of them miss
/// nothing. The search then costs no more than a clip's keys warrant, however long it lasts.
const MAX_STEPS_PER_KEY: usize = 256;

/// A planted foot is slower than this many leg lengths per second, plus a fraction of the hips'
/// speed.
const MAX_PLANTED_SPEED: f64 = 0.17;
const BODY_SPEED_FRACTION: f64 = 0.25;

/// A planted foot is within this many leg lengths of its lowest height.
const MAX_PLANTED_HEIGHT: f64 = 0.12;

/// In seconds: no foot leaves the ground for less, or stays on it for less.
const MIN_SWING_TIME: f64 = 0.12;
const MIN_CONTACT_TIME: f64 = 0.03;

impl ClipAnalysis<'_> {
    /// The spans during which each foot is down, by the foot's bone.
    pub fn contacts(&self, clip: &Clip) -> Result<BTreeMap<usize, Vec<Range<f64>>>> {
        self.contacts_with_travel(clip, self.travel(clip)?)
    }

    /// [`contacts`](Self::contacts), for a clip whose travel has already been measured.
    pub fn contacts_with_travel(
        &self,
        clip: &Clip,
        travel: ClipTravel,
    ) -> Result<BTreeMap<usize, Vec<Range<f64>>>> {
        let keys = clip.key_times(clip.tracks.values()).len();
        let grid = TimeGrid::fine(clip, self.active_range(clip))
            .with_max_steps(keys.saturating_mul(MAX_STEPS_PER_KEY));
        let leg_length = self.anatomy.leg_length;
        let in_place_velocity = if travel.is_in_place { travel.velocity } else { DVec3::ZERO };
        let has_floor = !self.is_on_stairs(clip)?;

        let hips_and_feet =
            [Point::of(self.anatomy.hips)].into_iter().chain(self.anatomy.foot_points());
        let mut paths = self.paths(clip, grid, hips_and_feet)?;
        let hips = paths.remove(0);
        let moves = |path: &[DVec3]| {
            Vec::from_iter(
                path.windows(2)
                    .map(|it| (it[1] - it[0] + in_place_velocity * grid.step()).length()),
            )
        };
        let hips_moves = moves(&hips);
        let planted_steps = |path: Vec<DVec3>| {
            let ceiling = if has_floor {
                self.lowest(&path) + leg_length * MAX_PLANTED_HEIGHT
            } else {
                f64::INFINITY
            };
            let steps = moves(&path).into_iter().zip(&hips_moves).zip(&path);
            Vec::from_iter(steps.map(|((moved, body), &point)| {
                let is_slow = moved
                    <= leg_length * MAX_PLANTED_SPEED * grid.step() + body * BODY_SPEED_FRACTION;
                is_slow && self.height(point) < ceiling
            }))
        };

        let mut points = paths.into_iter().map(planted_steps);
        let is_loop = self.is_loop(clip);
        let spans_of_feet = self.anatomy.feet.iter().map(|foot| {
            let points = Vec::from_iter(points.by_ref().take(foot.points().count()));
            let is_down = (0..grid.len() - 1).map(|step| points.iter().any(|it| it[step]));
            (foot.bone, spans(is_down.collect(), grid, is_loop))
        });
        Ok(spans_of_feet.collect())
    }
}

/// The times of the steps of `grid` in which a foot is down, without its flickers.
fn spans(mut is_down: Vec<bool>, grid: TimeGrid, is_loop: bool) -> Vec<Range<f64>> {
    erase_runs(&mut is_down, false, grid.steps_in(MIN_SWING_TIME), is_loop);
    erase_runs(&mut is_down, true, grid.steps_in(MIN_CONTACT_TIME), is_loop);
    // Time before the active range holds the first pose, so a contact at step 0 starts at 0.
    let time = |step| if step == 0 { 0.0 } else { grid.time(step) };
    let down = runs(&is_down).into_iter().filter(|run| is_down[run.start]);
    down.map(|run| time(run.start)..grid.time(run.end)).collect()
}

/// Inverts each run of `value` that is shorter than `min_len` and has a neighbour on both sides.
fn erase_runs(flags: &mut [bool], value: bool, min_len: usize, is_loop: bool) {
    let runs = runs(flags);
    let [first, .., last] = &runs[..] else { return };
    let wraps = flags[first.start] == flags[last.start];
    for run in &runs {
        let is_at_an_end = run == first || run == last;
        let length = if is_at_an_end && wraps { first.len() + last.len() } else { run.len() };
        if flags[run.start] == value && length < min_len && (is_loop || !is_at_an_end) {
            flags[run.clone()].fill(!value);
        }
    }
}

fn runs(flags: &[bool]) -> Vec<Range<usize>> {
    let mut start = 0;
    let place = |run: &[bool]| {
        start += run.len();
        start - run.len()..start
    };
    flags.chunk_by(|a, b| a == b).map(place).collect()
}

/// The times at which a foot lands. A contact at time 0 counts only if a loop ends with the foot
/// up.
pub(in crate::asset) fn foot_strikes(
    spans: &[Range<f64>],
    duration: f64,
    is_loop: bool,
) -> Vec<f64> {
    let lands_at_start = is_loop && spans.last().is_some_and(|span| span.end < duration);
    spans.iter().map(|span| span.start).filter(|&time| time > 0.0 || lands_at_start).collect()
}
