//! Searching all ranges of a clip for one whose ends match.
//!
//! A seam's cost is the squared distance between the feature vectors that meet there, divided by
//! the variance of those between them. Unrelated poses cost about 2, and standing still gains
//! nothing.

use std::ops::RangeInclusive;

use super::features::FeatureVector;
use super::{ClipAnalysis, TimeGrid};
use crate::Result;
use crate::asset::work::Cost;
use crate::support::math::quantile;

/// How long a cycle within a recording may be, in seconds.
const PERIODS: RangeInclusive<f64> = 0.25..=8.0;

/// A long recording is searched from at most this many start times.
const MAX_STARTS: usize = 600;

/// Comparing one coordinate of two feature vectors, and finding its variance.
const COORDINATE: Cost = Cost(2);

/// Velocities count as the distance that they cover in this many seconds.
const VELOCITY_WEIGHT: f64 = 0.1;

/// Velocities are measured this many seconds each way, which smooths the jitter of capture.
const VELOCITY_RADIUS: f64 = 1.0 / 30.0;

/// The highest seam cost that closing the loop can hide.
pub(super) const MAX_CLOSABLE_COST: f64 = 0.5;
/// The most that a seam costs between two copies of one cycle.
const MAX_COPY_COST: f64 = 0.01;

/// A cycle that turns by fewer radians than this, which is 10°, was meant to go straight.
pub(in crate::asset) const MAX_DRIFT: f64 = 0.1745;

/// A cycle with this fraction of another's variance is the same kind of motion, and no pause.
const SIMILAR_VARIANCE: f64 = 0.7;

/// Whether a seam is about as good as the best.
pub(super) fn is_nearly_as_good(cost: f64, best: f64) -> bool {
    cost <= 2.0 * best + 0.03
}

/// Running sums, which give the variance of any range of feature vectors.
pub(super) struct RunningSums {
    sums: Vec<(FeatureVector, f64)>,
}

impl RunningSums {
    pub fn of(features: &[FeatureVector]) -> Self {
        let mut sums = vec![(features[0].times(0.0), 0.0)];
        for vector in features {
            let (sum, squares) = &sums[sums.len() - 1];
            let offset = vector.minus(&features[0]);
            sums.push((sum.plus(&offset, 1.0), squares + offset.dot(&offset)));
        }
        Self { sums }
    }

    pub fn variance(&self, from: usize, to: usize) -> f64 {
        let (before, through) = (&self.sums[from], &self.sums[to + 1]);
        let count = (to + 1 - from) as f64;
        (through.1 - before.1) / count - through.0.distance_squared(&before.0) / (count * count)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Window {
    pub from: usize,
    pub to: usize,
    pub cost: f64,
    variance: f64,
}

impl Window {
    pub fn steps(&self) -> usize {
        self.to - self.from
    }
}

pub(super) struct Search<'a> {
    analysis: &'a ClipAnalysis<'a>,
    grid: TimeGrid,
    /// Each feature vector, followed by its weighted velocity.
    states: Vec<FeatureVector>,
    sums: RunningSums,
    /// How far the hips have turned at each step.
    yaws: Vec<f64>,
}

impl<'a> Search<'a> {
    pub fn new(
        analysis: &'a ClipAnalysis<'a>,
        grid: TimeGrid,
        features: &[FeatureVector],
        yaws: Vec<f64>,
    ) -> Self {
        let radius = grid.steps_in(VELOCITY_RADIUS).max(1);
        let state = |index: usize| {
            let (from, to) =
                (index.saturating_sub(radius), (index + radius).min(features.len() - 1));
            let seconds = (to - from) as f64 * grid.step();
            let velocity = features[to].minus(&features[from]).times(VELOCITY_WEIGHT / seconds);
            FeatureVector([&*features[index].0, &*velocity.0].concat())
        };
        let states = Vec::from_iter((0..features.len()).map(state));
        Self { analysis, grid, sums: RunningSums::of(&states), states, yaws }
    }

    fn shortest(&self) -> usize {
        self.grid.steps_in(*PERIODS.start()).max(2)
    }

    fn spend_on_comparisons(&self, comparisons: usize) -> Result<()> {
        self.analysis.spend(comparisons.saturating_mul(self.states[0].0.len()), COORDINATE)
    }

    pub fn window(&self, from: usize, to: usize) -> Window {
        let variance = self.sums.variance(from, to);
        let cost = self.states[from].distance_squared(&self.states[to]) / variance;
        Window { from, to, cost, variance }
    }

    /// The median cost of a window's seam as it is slid a quarter of its length each way. A gesture
    /// that passes through one pose twice matches there and nowhere else.
    pub fn cost_nearby(&self, window: Window) -> f64 {
        let steps = window.steps();
        let last = self.states.len() - 1;
        let froms =
            window.from.saturating_sub(steps / 4)..(window.from + steps / 4).min(last - steps) + 1;
        let seam = |from: usize| self.states[from].distance_squared(&self.states[from + steps]);
        quantile(froms.map(seam), 0.5).map_or(window.cost, |seam| seam / window.variance)
    }

    /// If a loop of `period` steps is several copies of one cycle, the steps in the shortest such
    /// cycle.
    pub fn repeated_copy(
        &self,
        features: &[FeatureVector],
        period: usize,
        variance: f64,
    ) -> Result<Option<usize>> {
        let stride = features.len().div_ceil(MAX_STARTS);
        for copies in (2..=period / self.shortest()).rev() {
            self.spend_on_comparisons(features.len() / stride)?;
            let steps = (period + copies / 2) / copies;
            let mut pairs =
                features.iter().zip(&features[steps.min(features.len() - 1)..]).step_by(stride);
            if pairs.all(|(a, b)| a.distance_squared(b) < MAX_COPY_COST * variance) {
                return Ok(Some(steps));
            }
        }
        Ok(None)
    }

    /// Replaces a cycle that turns with a straight one, if the clip has one that closes well. A
    /// curve repeats as well as a straight path does, but would make a loop that goes in circles.
    pub fn straightened(&self, cycle: Window) -> Result<Window> {
        let is_straight = |it: &Window| (self.yaws[it.to] - self.yaws[it.from]).abs() < MAX_DRIFT;
        if is_straight(&cycle) {
            return Ok(cycle);
        }
        // The turning cycle gives the length, so a straight one cannot match by chance.
        let last = self.states.len() - 1;
        let lengths = cycle.steps() * 4 / 5..cycle.steps() * 5 / 4 + 1;
        let stride = last.div_ceil(MAX_STARTS);
        self.spend_on_comparisons(lengths.len() * (last / stride))?;
        let spans = lengths.filter(|&steps| steps <= last).flat_map(|steps| {
            (0..=last - steps).step_by(stride).map(move |from| (from, from + steps))
        });
        let windows = spans.map(|(from, to)| self.window(from, to));
        let fit = windows.filter(|it| {
            is_straight(it)
                && it.variance > cycle.variance * SIMILAR_VARIANCE
                && it.cost < MAX_CLOSABLE_COST
        });
        Ok(fit.min_by(|a, b| a.cost.total_cmp(&b.cost)).unwrap_or(cycle))
    }

    /// The shortest cycle that is about as good as any, of those that have at least the fraction
    /// `variance_fraction` of the whole clip's variance.
    pub fn best(&self, longest: usize, variance_fraction: f64) -> Result<Option<Window>> {
        let last = self.states.len() - 1;
        let min_variance = self.sums.variance(0, last) * variance_fraction;
        let stride = last.div_ceil(MAX_STARTS);
        let lengths = self.shortest()..longest.min(self.grid.steps_in(*PERIODS.end())) + 1;
        self.spend_on_comparisons(lengths.len() * (last / stride))?;

        let by_cost = |a: &Window, b: &Window| a.cost.total_cmp(&b.cost);
        let best_of_length = |steps: usize| {
            let windows =
                (0..=last - steps).step_by(stride).map(|from| self.window(from, from + steps));
            windows.filter(|window| window.variance > min_variance).min_by(by_cost)
        };
        let windows = Vec::from_iter(lengths.filter_map(best_of_length));
        let Some(best) = windows.iter().copied().min_by(by_cost) else { return Ok(None) };
        // Costs fall as lengths near the true period, so look a little past the first that ties.
        let first = windows
            .iter()
            .find(|window| is_nearly_as_good(window.cost, best.cost))
            .unwrap_or(&best);
        let near_first = windows.iter().filter(|window| 4 * window.steps() <= 5 * first.steps());
        Ok(near_first.copied().min_by(by_cost))
    }
}
