//! Values at evenly spaced times.

use std::ops::{Add, Mul};

use crate::asset::analysis::TimeGrid;

/// Interpolates linearly among `values`, which are one for each time of `grid`.
pub(super) fn sample<T>(values: &[T], grid: TimeGrid, time: f64) -> T
where
    T: Copy + Add<Output = T> + Mul<f64, Output = T>,
{
    let place = ((time - grid.time(0)) / grid.step()).max(0.0);
    let index = (place as usize).min(values.len() - 2);
    let u = (place - index as f64).min(1.0);
    values[index] * (1.0 - u) + values[index + 1] * u
}

/// A moving window over at least two values.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub radius: usize,
    /// The last value repeats the first, as in a loop. Otherwise the ends hold.
    pub wraps: bool,
}

impl Window {
    /// The mean about each value, with triangular weights.
    pub fn mean(self, values: &[f64]) -> Vec<f64> {
        let width = (self.radius + 1) as f64;
        let weighted =
            |(away, value): (usize, f64)| value * (width - away as f64) / (width * width);
        (0..values.len()).map(|index| self.about(values, index).map(weighted).sum()).collect()
    }

    /// A smooth curve that is nowhere below `values`, or below zero.
    pub fn envelope(self, values: &[f64]) -> Vec<f64> {
        let max = |index| self.about(values, index).map(|(_, value)| value).fold(0.0, f64::max);
        self.mean(&Vec::from_iter((0..values.len()).map(max)))
    }

    /// The values in the window, each with its distance from the middle.
    fn about(self, values: &[f64], index: usize) -> impl Iterator<Item = (usize, f64)> {
        let (radius, last) = (self.radius as isize, values.len() as isize - 1);
        (-radius..=radius).map(move |away| {
            let other = index as isize + away;
            let other = if self.wraps { other.rem_euclid(last) } else { other.clamp(0, last) };
            (away.unsigned_abs(), values[other as usize])
        })
    }
}
