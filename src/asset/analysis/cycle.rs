//! Finding the range of a clip that repeats.

use std::ops::Range;

use super::search::{PASSABLE, RunningSums, Search, Window, ties};
use super::shape::{Height, NOTHING, SLIGHT, Shape, Shaper};
use super::{ClipAnalysis, Grid};
use crate::support::error::error;
use crate::{Clip, Result};

const LONGEST_TAKE_MINUTES: f64 = 5.0;

/// The highest [seam cost](super::search) of a loop that was authored as one, and of two strides
/// that count as the same.
const CLOSED: f64 = 1e-3;
const STRIDE: f64 = 0.1;

/// A clip that is faster than this many leg lengths per second takes strides.
const WALKS: f64 = 0.1;

/// The minimum fraction of its clip's variance that a cycle must have: as one stride of a loop, and
/// as part of a recording, where much else may happen.
const LIVELY_STRIDE: f64 = 0.7;
const LIVELY_CYCLE: f64 = 0.1;

/// As fractions of a clip: a cycle that is short enough to match by chance, the longest stride of a
/// loop that has several, and the longest cycle worth cutting out if the whole clip loops as well.
const SMALL_PART: f64 = 0.2;
const ONE_OF_SEVERAL: f64 = 0.6;
const NEARLY_ALL: f64 = 0.75;

/// Limits for the step from the last frame to the first to count as a missing frame: its length
/// over the longer neighbouring step, and the cosine of its angle to those steps. Both are loose,
/// since a cycle usually starts where a foot lands and the limbs turn back.
const ONE_STEP: Range<f64> = 0.33..1.6;
const ONWARDS: f64 = 0.4;

/// How a clip's end meets its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seam {
    /// It was made as a loop.
    Closed,
    /// The start is what the next frame would be.
    OneFrameShort,
    Open,
}

pub(crate) struct Cycle {
    pub span: Range<f64>,
    pub seam: Seam,
    /// The cycle was cut from a clip that was not authored as a loop.
    pub is_from_take: bool,
}

impl ClipAnalysis<'_> {
    /// `height` is taken as travel anyway in a clip that is plainly on stairs.
    pub fn cycle(&self, clip: &Clip, height: Height) -> Result<Cycle> {
        let action = self.action(clip);
        let grid = Grid::within_minutes(clip, action.clone(), LONGEST_TAKE_MINUTES, "a cycle")?;
        let height = if self.is_on_stairs(clip)? { Height::IsTravel } else { height };
        let shaper = Shaper::new(self, clip, height);
        let shapes = self.film(clip, grid, |pose| shaper.of(pose))?;
        let last = shapes.len() - 1;
        let variance = RunningSums::of(&shapes).variance(0, last);
        let gap = shapes[0].distance(&shapes[last]);
        let walks = self.travel(clip)?.speed() > WALKS * self.anatomy.leg_length;

        let missing_frame = clip.frame_time().filter(|&it| lacks_a_frame(&shaper, &action, it));
        let is_closed = gap * gap <= CLOSED * variance + NOTHING * NOTHING;
        let is_closed_idle = !walks && gap < SLIGHT / 2.0;
        let seam = if missing_frame.is_some() {
            Seam::OneFrameShort
        } else if is_closed || is_closed_idle {
            Seam::Closed
        } else {
            Seam::Open
        };
        let whole = Cycle { span: action, seam, is_from_take: false };
        if variance < NOTHING * NOTHING {
            return Ok(whole);
        }

        let search = Search::new(self, grid, &shapes, self.hips_yaws(clip, grid)?);
        let span = |steps: Range<usize>| grid.time(steps.start)..grid.time(steps.end);
        if seam != Seam::Open {
            let period = last + grid.steps_in(missing_frame.unwrap_or(0.0));
            let part = part_of_a_loop(&search, &shapes, period, variance, walks)?;
            let closed = |steps: Range<usize>| {
                let is_closed = search.window(steps.start, steps.end).cost < STRIDE;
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
            let is_short = (window.steps() as f64) < SMALL_PART * last as f64;
            let most = if is_short { PASSABLE / 2.0 } else { PASSABLE };
            window.cost.max(search.cost_nearby(*window)) < most
        };
        let is_no_better = |window: Window| {
            window.steps() as f64 > NEARLY_ALL * last as f64 && ties(whole_cost, window.cost)
        };
        let ends_meet = whole_cost < PASSABLE || gap < SLIGHT || gap * gap < STRIDE * variance;
        match search
            .best(last, LIVELY_CYCLE)?
            .filter(repeats)
            .map(|it| search.straightened(it))
            .transpose()?
        {
            Some(window) if is_no_better(window) => Ok(whole),
            Some(Window { from, to, .. }) => {
                Ok(Cycle { span: span(from..to), seam: Seam::Open, is_from_take: true })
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
    shapes: &[Shape],
    period: usize,
    variance: f64,
    walks: bool,
) -> Result<Option<Range<usize>>> {
    if let Some(steps) = search.repeated_copy(shapes, period, variance)? {
        return Ok(Some(0..steps));
    }
    // A gait needs one stride, even where an animator has made several that differ.
    let longest = ((shapes.len() - 1) as f64 * ONE_OF_SEVERAL) as usize;
    let stride = if walks { search.best(longest, LIVELY_STRIDE)? } else { None };
    let repeats = |window: &Window| window.cost.max(search.cost_nearby(*window) / 2.0) < STRIDE;
    let stride = stride.filter(repeats).map(|window| search.straightened(window)).transpose()?;
    Ok(stride.map(|window| window.from..window.to))
}

/// Whether the step from the last frame to the first is like the steps either side of it.
fn lacks_a_frame(shaper: &Shaper<'_>, action: &Range<f64>, frame: f64) -> bool {
    let Range { start, end } = *action;
    if end - start < 2.5 * frame {
        return false;
    }
    let [first, second, before_last, last] =
        [start, start + frame, end - frame, end].map(|time| shaper.at(time));
    let steps = [second.minus(&first), last.minus(&before_last)];
    let (missing, expected) = (first.minus(&last), steps[0].plus(&steps[1], 1.0));
    let (gap, longer) = (missing.length(), steps[0].length().max(steps[1].length()));
    let goes_on = missing.dot(&expected) > ONWARDS * gap * expected.length();
    gap > NOTHING && ONE_STEP.contains(&(gap / longer)) && goes_on
}
