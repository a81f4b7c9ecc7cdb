//! Finding the range of a clip that repeats.

use std::ops::Range;

use super::features::{
    FeatureExtractor, FeatureVector, HipsHeight, INVISIBLE_DISTANCE, ROUNDING_DISTANCE,
};
use super::search::{MAX_CLOSABLE_COST, RunningSums, Search, Window, is_nearly_as_good};
use super::{ClipAnalysis, TimeGrid};
use crate::support::error::error;
use crate::{Clip, Result};

const MAX_CLIP_MINUTES: f64 = 5.0;

/// The highest [seam cost](super::search) of a loop that was authored as one, and of two strides
/// that count as the same.
const MAX_CLOSED_COST: f64 = 1e-3;
const MAX_STRIDE_COST: f64 = 0.1;

/// A clip that is faster than this many leg lengths per second takes strides.
const MIN_WALK_SPEED: f64 = 0.1;

/// The minimum fraction of its clip's variance that a cycle must have: as one stride of a loop, and
/// as part of a recording, where much else may happen.
const MIN_STRIDE_VARIANCE: f64 = 0.7;
const MIN_CYCLE_VARIANCE: f64 = 0.1;

/// As fractions of a clip: a cycle that is short enough to match by chance, the longest stride of a
/// loop that has several, and the longest cycle worth cutting out if the whole clip loops as well.
const SHORT_CYCLE: f64 = 0.2;
const MAX_STRIDE_LENGTH: f64 = 0.6;
const NEARLY_WHOLE_CLIP: f64 = 0.75;

/// Limits for the step from the last frame to the first to count as a missing frame: its length
/// over the longer neighbouring step, and the cosine of its angle to those steps. Both are loose,
/// since a cycle usually starts where a foot lands and the limbs turn back.
const MISSING_STEP_RATIO: Range<f64> = 0.33..1.6;
const MISSING_STEP_COSINE: f64 = 0.4;

/// How a clip's end meets its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::asset) enum Seam {
    /// It was made as a loop.
    Closed,
    /// The start is what the next frame would be.
    OneFrameShort,
    Open,
}

pub(in crate::asset) struct Cycle {
    pub span: Range<f64>,
    pub seam: Seam,
    /// The cycle was cut from a clip that was not authored as a loop.
    pub is_from_recording: bool,
}

impl ClipAnalysis<'_> {
    /// `height` is taken as travel anyway in a clip that is plainly on stairs.
    pub fn cycle(&self, clip: &Clip, height: HipsHeight) -> Result<Cycle> {
        let active = self.active_range(clip);
        let grid = TimeGrid::within_minutes(clip, active.clone(), MAX_CLIP_MINUTES, "a cycle")?;
        let height = if self.is_on_stairs(clip)? { HipsHeight::PartOfTravel } else { height };
        let extractor = FeatureExtractor::new(self, clip, height);
        let features = self.map_poses(clip, grid, |pose| extractor.of(pose))?;
        let last = features.len() - 1;
        let variance = RunningSums::of(&features).variance(0, last);
        let gap = features[0].distance(&features[last]);
        let walks = self.travel(clip)?.speed() > MIN_WALK_SPEED * self.anatomy.leg_length;

        let missing_frame = clip.frame_time().filter(|&it| lacks_a_frame(&extractor, &active, it));
        let is_closed =
            gap * gap <= MAX_CLOSED_COST * variance + ROUNDING_DISTANCE * ROUNDING_DISTANCE;
        let is_closed_idle = !walks && gap < INVISIBLE_DISTANCE / 2.0;
        let seam = if missing_frame.is_some() {
            Seam::OneFrameShort
        } else if is_closed || is_closed_idle {
            Seam::Closed
        } else {
            Seam::Open
        };
        let whole = Cycle { span: active, seam, is_from_recording: false };
        if variance < ROUNDING_DISTANCE * ROUNDING_DISTANCE {
            return Ok(whole);
        }

        let search = Search::new(self, grid, &features, self.hips_yaws(clip, grid)?);
        let span = |steps: Range<usize>| grid.time(steps.start)..grid.time(steps.end);
        if seam != Seam::Open {
            let period = last + grid.steps_in(missing_frame.unwrap_or(0.0));
            let part = part_of_a_loop(&search, &features, period, variance, walks)?;
            let closed = |steps: Range<usize>| {
                let is_closed = search.window(steps.start, steps.end).cost < MAX_STRIDE_COST;
                Cycle {
                    span: span(steps),
                    seam: if is_closed { Seam::Closed } else { Seam::Open },
                    ..whole
                }
            };
            return Ok(part.map(closed).unwrap_or(whole));
        }

        let whole_cost = search.window(0, last).cost;
        let repeats = |window: &Window| {
            // Among the many short ranges of a long recording, some match by chance.
            let is_short = (window.steps() as f64) < SHORT_CYCLE * last as f64;
            let max_cost = if is_short { MAX_CLOSABLE_COST / 2.0 } else { MAX_CLOSABLE_COST };
            window.cost.max(search.cost_nearby(*window)) < max_cost
        };
        let is_no_better = |window: Window| {
            window.steps() as f64 > NEARLY_WHOLE_CLIP * last as f64
                && is_nearly_as_good(whole_cost, window.cost)
        };
        let ends_meet = whole_cost < MAX_CLOSABLE_COST
            || gap < INVISIBLE_DISTANCE
            || gap * gap < MAX_STRIDE_COST * variance;
        match search
            .best(last, MIN_CYCLE_VARIANCE)?
            .filter(repeats)
            .map(|it| search.straightened(it))
            .transpose()?
        {
            Some(window) if is_no_better(window) => Ok(whole),
            Some(Window { from, to, .. }) => {
                Ok(Cycle { span: span(from..to), seam: Seam::Open, is_from_recording: true })
            }
            None if ends_meet => Ok(whole),
            None => Err(error!(
                NoCycle => CloseLoop,
                "clip \"{}\" has no cycle: with \"{}\" as its hips, it never comes back to a pose \
                 while moving the same way",
                clip.name,
                self.armature.bones[self.anatomy.hips].name
            )),
        }
    }
}

/// The steps of one cycle, in a loop of `period` steps that has several.
fn part_of_a_loop(
    search: &Search<'_>,
    features: &[FeatureVector],
    period: usize,
    variance: f64,
    walks: bool,
) -> Result<Option<Range<usize>>> {
    if let Some(steps) = search.repeated_copy(features, period, variance)? {
        return Ok(Some(0..steps));
    }
    // A gait needs one stride, even where an animator has made several that differ.
    let longest = ((features.len() - 1) as f64 * MAX_STRIDE_LENGTH) as usize;
    let stride = if walks { search.best(longest, MIN_STRIDE_VARIANCE)? } else { None };
    let repeats =
        |window: &Window| window.cost.max(search.cost_nearby(*window) / 2.0) < MAX_STRIDE_COST;
    let stride = stride.filter(repeats).map(|window| search.straightened(window)).transpose()?;
    Ok(stride.map(|window| window.from..window.to))
}

/// Whether the step from the last frame to the first is like the steps either side of it.
fn lacks_a_frame(extractor: &FeatureExtractor<'_>, active: &Range<f64>, frame: f64) -> bool {
    let Range { start, end } = *active;
    if end - start < 2.5 * frame {
        return false;
    }
    let [first, second, before_last, last] =
        [start, start + frame, end - frame, end].map(|time| extractor.at(time));
    let steps = [second.minus(&first), last.minus(&before_last)];
    let missing = first.minus(&last);
    let expected = steps[0].plus(&steps[1], 1.0);
    let gap = missing.length();
    let longer = steps[0].length().max(steps[1].length());
    let goes_on = missing.dot(&expected) > MISSING_STEP_COSINE * gap * expected.length();
    gap > ROUNDING_DISTANCE && MISSING_STEP_RATIO.contains(&(gap / longer)) && goes_on
}
