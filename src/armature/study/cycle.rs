//! Finding the stretch of a clip that repeats.
//!
//! A seam's cost is the squared distance between the shapes that meet there, over the variance of
//! the shapes between them. Unrelated poses cost about 2, and standing still gains nothing.

use std::ops::{Range, RangeInclusive};

use super::shape::{Shape, Shaper};
use super::{Grid, Study};
use crate::error::error;
use crate::work::Cost;
use crate::{Clip, Result};

const LONGEST_TAKE_MINUTES: f64 = 5.0;

/// How long a cycle within a take may be, in seconds.
const PERIODS: RangeInclusive<f64> = 0.25..=8.0;

/// A long take is tried from only so many starts.
const MOST_STARTS: usize = 600;

/// Comparing one coordinate of two shapes, and finding its variance.
const COORDINATE: Cost = Cost(2);

/// Velocities count as the distance that they cover in this many seconds.
const VELOCITY_WEIGHT: f64 = 0.1;

/// Velocities are measured this many seconds each way, which smooths the jitter of capture.
const VELOCITY_REACH: f64 = 1.0 / 30.0;

/// The most that a seam costs: in a loop that was made as one, between its copies of one cycle,
/// between two strides, and in anything that can be closed unseen.
const CLOSED: f64 = 1e-3;
const COPY: f64 = 0.01;
const STRIDE: f64 = 0.1;
const PASSABLE: f64 = 0.5;

/// Distances between shapes, in legs: one that is only rounding, and one that nobody would see.
const NOTHING: f64 = 1e-4;
const SLIGHT: f64 = 0.02;

/// Keys that are further apart than this many seconds are poses, and not frames.
const LONGEST_FRAME: f64 = 0.11;

/// A frame's step over the longer of its neighbours, and the cosine of its angle to them. Both are
/// loose, since a cycle usually starts where a foot strikes and the limbs turn back.
const ONE_STEP: Range<f64> = 0.33..1.6;
const ONWARDS: f64 = 0.4;

/// How a clip's end meets its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::armature) enum Seam {
    /// It was made as a loop.
    Closed,
    /// The start is what the next frame would be.
    OneFrameShort,
    Open,
}

pub(in crate::armature) struct Cycle {
    pub span: Range<f64>,
    pub seam: Seam,
    /// It is a part of a clip that was not made as a loop.
    pub is_from_take: bool,
}

impl Study<'_> {
    /// The seconds in which a clip really plays. Before them may come a wait for its first key, a
    /// first frame that is only held, or a T-pose that a converter put in front of a capture.
    pub fn action(&self, clip: &Clip) -> Range<f64> {
        let (start, end) = (clip.first_key(), clip.duration);
        let frame = clip.frame_time().filter(|&it| it < LONGEST_FRAME && start + 4.0 * it < end);
        let Some(frame) = frame else { return start..end };
        let times = [0.0, 1.0, 2.0, 3.0].map(|frames| start + frames * frame);

        let poses = times.map(|time| self.pose(clip, time));
        let is_still = |from: usize, tolerance: f64| {
            let mut pairs = poses[from].iter().zip(&poses[from + 1]);
            pairs.all(|(a, &b)| a.abs_diff_eq(b, tolerance * self.anatomy.leg_length))
        };
        let is_held = is_still(0, NOTHING / 10.0) && !is_still(1, NOTHING * 10.0);

        let shaper = Shaper::new(self, clip, false);
        let [first, second, third, fourth] = poses.each_ref().map(|pose| shaper.of(pose));
        let leap = first.distance(&second);
        let usual = second.distance(&third).max(third.distance(&fourth));
        let is_added =
            leap > SLIGHT.max(6.0 * usual) && first.distance(&shaper.at(end)) > leap / 2.0;
        if is_held || is_added { times[1]..end } else { start..end }
    }

    /// Whether the clip ends in the pose that it starts in.
    pub fn is_loop(&self, clip: &Clip) -> bool {
        let shaper = Shaper::new(self, clip, true);
        shaper.at(0.0).distance(&shaper.at(clip.duration)) < SLIGHT
    }

    pub fn cycle(&self, clip: &Clip, climbs: bool) -> Result<Cycle> {
        let action = self.action(clip);
        let grid = Grid::within_minutes(clip, action.clone(), LONGEST_TAKE_MINUTES, "a cycle")?;
        let travel = self.travel(clip)?;
        let rise = self.hips_path(clip, action.clone())?.rise;
        let shaper = Shaper::new(self, clip, climbs || rise.abs() > self.anatomy.leg_length / 2.0);
        let shapes = self.film(clip, grid, |pose| shaper.of(pose))?;
        let last = shapes.len() - 1;
        let variance = Spread::of(&shapes).variance(0, last);

        let gap = shapes[0].distance(&shapes[last]);
        let is_short =
            clip.frame_time().is_some_and(|frame| lacks_a_frame(&shaper, &action, frame));
        let seam = match gap * gap <= CLOSED * variance + NOTHING * NOTHING {
            _ if is_short => Seam::OneFrameShort,
            true => Seam::Closed,
            false => Seam::Open,
        };
        let whole = Cycle { span: action.clone(), seam, is_from_take: false };
        if variance < NOTHING * NOTHING {
            return Ok(whole);
        }
        let part = |from, to, is_from_take| Cycle {
            span: grid.time(from)..grid.time(to),
            seam: if is_from_take { Seam::Open } else { Seam::Closed },
            is_from_take,
        };
        let search = Search::new(self, grid, &shapes);
        if seam != Seam::Open {
            let missing = clip.frame_time().filter(|_| is_short).unwrap_or(0.0);
            let period = last + grid.steps_in(missing);
            if let Some(steps) = search.repeated_copy(&shapes, period, variance)? {
                return Ok(part(0, steps, false));
            }
            // A gait needs one stride, even where an animator has made several that differ.
            let walks = travel.speed() > 0.1 * self.anatomy.leg_length;
            let stride = if walks { search.best(last * 3 / 5, 0.7)? } else { None };
            let stride = stride.filter(|window| window.cost < STRIDE);
            return Ok(stride.map_or(whole, |window| part(window.from, window.to, false)));
        }

        let whole_cost = search.window(0, last).cost;
        let ends_meet = gap < SLIGHT || gap * gap < STRIDE * variance;
        match search.best(last, 0.1)?.filter(|window| window.cost < PASSABLE) {
            Some(window) if 4 * window.steps() > 3 * last && ties(whole_cost, window.cost) => {
                Ok(whole)
            }
            Some(window) => Ok(part(window.from, window.to, true)),
            None if whole_cost < PASSABLE || ends_meet => Ok(whole),
            None => Err(error!(
                NoCycle,
                "clip \"{}\" has no cycle: it never comes back to a pose while moving the same \
                 way; to loop it all the same, choose a part with `cut` and mend its seam with \
                 `close_loop`",
                clip.name
            )),
        }
    }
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

fn ties(cost: f64, best: f64) -> bool {
    cost <= 2.0 * best + 0.03
}

/// Running sums, which give the variance of any stretch of shapes.
struct Spread {
    sums: Vec<(Shape, f64)>,
}

impl Spread {
    fn of(shapes: &[Shape]) -> Self {
        let mut sums = vec![(shapes[0].times(0.0), 0.0)];
        for shape in shapes {
            let (sum, squares) = &sums[sums.len() - 1];
            let offset = shape.minus(&shapes[0]);
            sums.push((sum.plus(&offset, 1.0), squares + offset.dot(&offset)));
        }
        Self { sums }
    }

    fn variance(&self, from: usize, to: usize) -> f64 {
        let (before, through) = (&self.sums[from], &self.sums[to + 1]);
        let count = (to + 1 - from) as f64;
        (through.1 - before.1) / count - through.0.distance_squared(&before.0) / (count * count)
    }
}

#[derive(Clone, Copy)]
struct Window {
    from: usize,
    to: usize,
    cost: f64,
    variance: f64,
}

impl Window {
    fn steps(&self) -> usize {
        self.to - self.from
    }
}

struct Search<'a> {
    study: &'a Study<'a>,
    grid: Grid,
    /// Each shape, followed by its weighted velocity.
    states: Vec<Shape>,
    spread: Spread,
}

impl<'a> Search<'a> {
    fn new(study: &'a Study<'a>, grid: Grid, shapes: &[Shape]) -> Self {
        let reach = grid.steps_in(VELOCITY_REACH).max(1);
        let state = |index: usize| {
            let (from, to) = (index.saturating_sub(reach), (index + reach).min(shapes.len() - 1));
            let seconds = (to - from) as f64 * grid.step();
            let velocity = shapes[to].minus(&shapes[from]).times(VELOCITY_WEIGHT / seconds);
            Shape([&*shapes[index].0, &*velocity.0].concat())
        };
        let states = Vec::from_iter((0..shapes.len()).map(state));
        Self { study, grid, spread: Spread::of(&states), states }
    }

    fn shortest(&self) -> usize {
        self.grid.steps_in(*PERIODS.start()).max(2)
    }

    fn pay_for(&self, comparisons: usize) -> Result<()> {
        self.study.spend(comparisons.saturating_mul(self.states[0].0.len()), COORDINATE)
    }

    fn window(&self, from: usize, to: usize) -> Window {
        let variance = self.spread.variance(from, to);
        let cost = self.states[from].distance_squared(&self.states[to]) / variance;
        Window { from, to, cost, variance }
    }

    /// The steps in the shortest stretch that a loop of `period` steps is only copies of.
    fn repeated_copy(
        &self,
        shapes: &[Shape],
        period: usize,
        variance: f64,
    ) -> Result<Option<usize>> {
        let stride = shapes.len().div_ceil(MOST_STARTS);
        for copies in (2..=period / self.shortest()).rev() {
            self.pay_for(shapes.len() / stride)?;
            let steps = (period + copies / 2) / copies;
            let mut pairs =
                shapes.iter().zip(&shapes[steps.min(shapes.len() - 1)..]).step_by(stride);
            if pairs.all(|(a, b)| a.distance_squared(b) < COPY * variance) {
                return Ok(Some(steps));
            }
        }
        Ok(None)
    }

    /// The shortest cycle that is about as good as any, of those that have at least the share
    /// `liveliness` of the whole clip's variance.
    fn best(&self, longest: usize, liveliness: f64) -> Result<Option<Window>> {
        let last = self.states.len() - 1;
        let least_variance = self.spread.variance(0, last) * liveliness;
        let stride = last.div_ceil(MOST_STARTS);
        let lengths = self.shortest()..longest.min(self.grid.steps_in(*PERIODS.end())) + 1;
        self.pay_for(lengths.len() * (last / stride))?;

        let by_cost = |a: &Window, b: &Window| a.cost.total_cmp(&b.cost);
        let best_of_length = |steps: usize| {
            let windows =
                (0..=last - steps).step_by(stride).map(|from| self.window(from, from + steps));
            windows.filter(|window| window.variance > least_variance).min_by(by_cost)
        };
        let windows = Vec::from_iter(lengths.filter_map(best_of_length));
        let Some(best) = windows.iter().copied().min_by(by_cost) else { return Ok(None) };
        // The first to tie is on the way down to the true length of its cycle.
        let first = windows.iter().find(|window| ties(window.cost, best.cost)).unwrap_or(&best);
        let near_first = windows.iter().filter(|window| 4 * window.steps() <= 5 * first.steps());
        Ok(near_first.copied().min_by(by_cost))
    }
}
