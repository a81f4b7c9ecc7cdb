//! One channel's keys, and their exact value at any time.

use std::sync::Arc;

use glam::{DQuat, DVec3};

use crate::Result;
use crate::character::KeySide;
use crate::support::error::ensure;
use crate::support::math::{nlerp, slerp, unit};

/// How a [`Curve`] interpolates from one key to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// Holds each key's value, and jumps to the next value exactly at the next key's time.
    Step,
    /// Linear interpolation. Rotations use slerp along the shortest arc.
    Linear,
    /// Linear interpolation. Rotations use a normalised lerp along the shortest arc, as in OGRE.
    Nlerp,
    /// glTF's cubic Hermite spline. Each key has three values, in this order: in-tangent, value and
    /// out-tangent. Tangents are rates of change per second.
    Cubic,
}

/// The keyframes of one channel: `Curve<3>` for a translation or scale, `Curve<4>` for a rotation,
/// and `Curve<1>` for a [float channel](crate::FloatChannel).
///
/// Key times are in seconds and must not decrease. Two keys at the same time make a jump. A curve
/// holds its first value before its first key, and its last value after its last key. A curve is
/// validated when its clip is added to an armature.
#[doc(alias("keyframes", "track"))]
#[derive(Clone, Debug, PartialEq)]
pub struct Curve<const N: usize> {
    pub(crate) interpolation: Interpolation,
    pub(crate) times: Arc<[f64]>,
    pub(crate) values: Vec<[f32; N]>,
}

/// Where a time falls among a curve's keys.
enum Place {
    At(usize),
    Between { from: usize, u: f64 },
}

impl<const N: usize> Curve<N> {
    /// Creates a curve from its key times and values. Several curves can share one `Arc` of times.
    pub fn new(
        interpolation: Interpolation,
        times: impl Into<Arc<[f64]>>,
        values: impl Into<Vec<[f32; N]>>,
    ) -> Self {
        Self { interpolation, times: times.into(), values: values.into() }
    }

    /// How the curve interpolates between keys.
    pub fn interpolation(&self) -> Interpolation {
        self.interpolation
    }

    /// The time of each key, in seconds.
    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// The value of each key. A [cubic](Interpolation::Cubic) curve has three values for each key:
    /// in-tangent, value and out-tangent.
    pub fn values(&self) -> &[[f32; N]] {
        &self.values
    }

    /// A curve with a value for each time, or with one key if they are all the same. Exporters key
    /// every channel, and a channel that stands still should add no frames to its clip.
    pub(crate) fn shortest(
        interpolation: Interpolation,
        times: &Arc<[f64]>,
        values: Vec<[f32; N]>,
    ) -> Self {
        let still =
            interpolation != Interpolation::Cubic && values.windows(2).all(|v| v[0] == v[1]);
        match values.first() {
            Some(&value) if still => Self::constant(value),
            _ => Self::new(interpolation, times.clone(), values),
        }
    }

    pub(crate) fn constant(value: [f32; N]) -> Self {
        Self::new(Interpolation::Step, [0.0], [value])
    }

    pub(crate) fn values_per_key(&self) -> usize {
        if self.interpolation == Interpolation::Cubic { 3 } else { 1 }
    }

    pub(crate) fn key(&self, index: usize) -> [f64; N] {
        let per_key = self.values_per_key();
        self.values[index * per_key + per_key / 2].map(f64::from)
    }

    /// The curve with `change(value, is_tangent)` in place of each value.
    pub(in crate::asset) fn mapped(mut self, change: impl Fn([f64; N], bool) -> [f64; N]) -> Self {
        let per_key = self.values_per_key();
        for (index, value) in self.values.iter_mut().enumerate() {
            let tangent = index % per_key != per_key / 2;
            *value = change(value.map(f64::from), tangent).map(|x| x as f32);
        }
        self
    }

    pub(in crate::asset) fn check(&self) -> Result<()> {
        let (keys, values) = (self.times.len(), self.values.len());
        let needed = keys * self.values_per_key();
        ensure!(keys > 0, InvalidKeys, "it has no keys");
        ensure!(values == needed, InvalidKeys, "{keys} keys need {needed} values, not {values}");
        let mut previous = f64::NEG_INFINITY;
        let values = self.values.chunks(self.values_per_key());
        for (key, (&time, values)) in self.times.iter().zip(values).enumerate() {
            ensure!((time as f32).is_finite(), InvalidKeys, "the time of key {key} is {time:e}");
            ensure!(time >= previous, InvalidKeys, "key {key} is at {time} s, before {previous} s");
            let finite = values.as_flattened().iter().all(|x| x.is_finite());
            ensure!(finite, InvalidKeys, "key {key} is not finite: {values:?}");
            let zero_rotation = N == 4 && self.key(key) == [0.0; N];
            ensure!(!zero_rotation, InvalidKeys, "key {key} is a zero quaternion");
            previous = time;
        }
        Ok(())
    }

    /// The keys, and the Bézier control points of cubic segments: the curve stays in their hull.
    pub(crate) fn hull(&self) -> impl Iterator<Item = [f64; N]> {
        let cubic = self.interpolation == Interpolation::Cubic;
        let segments = if cubic { self.times.len() - 1 } else { 0 };
        let keys = (0..self.times.len()).map(|key| self.key(key));
        keys.chain((0..segments).flat_map(|from| self.controls(from)))
    }

    fn controls(&self, from: usize) -> [[f64; N]; 2] {
        let third = (self.times[from + 1] - self.times[from]) / 3.0;
        let (start, leaving) = (self.key(from), self.values[3 * from + 2]);
        let (arriving, end) = (self.values[3 * from + 3], self.key(from + 1));
        [
            std::array::from_fn(|i| start[i] + f64::from(leaving[i]) * third),
            std::array::from_fn(|i| end[i] - f64::from(arriving[i]) * third),
        ]
    }

    fn cubic(&self, from: usize, u: f64) -> [f64; N] {
        let a = self.key(from);
        let [b, c] = self.controls(from);
        let d = self.key(from + 1);
        let v = 1.0 - u;
        std::array::from_fn(|i| {
            v * v * (v * a[i] + 3.0 * u * b[i]) + u * u * (3.0 * v * c[i] + u * d[i])
        })
    }

    fn place(&self, time: f64, side: KeySide) -> Place {
        let next = match side {
            KeySide::Before => self.times.partition_point(|&key| key < time),
            KeySide::After => self.times.partition_point(|&key| key <= time),
        };
        let Some(from) = next.checked_sub(1) else { return Place::At(0) };
        let start = self.times[from];
        match self.times.get(next) {
            None => Place::At(from),
            Some(_) if self.interpolation == Interpolation::Step || time == start => {
                Place::At(from)
            }
            Some(&end) if time == end => Place::At(next),
            Some(&end) => Place::Between { from, u: (time - start) / (end - start) },
        }
    }
}

impl Curve<1> {
    pub(crate) fn sample(&self, time: f64, side: KeySide) -> f64 {
        let key = |index| self.key(index)[0];
        match (self.place(time, side), self.interpolation) {
            (Place::At(index), _) => key(index),
            (Place::Between { from, u }, Interpolation::Cubic) => self.cubic(from, u)[0],
            (Place::Between { from, u }, _) => key(from) + (key(from + 1) - key(from)) * u,
        }
    }

    /// A bound on the size of its values.
    pub(crate) fn magnitude(&self) -> f64 {
        self.hull().map(|[value]| value.abs()).fold(0.0, f64::max)
    }
}

impl Curve<3> {
    pub(crate) fn sample(&self, time: f64, side: KeySide) -> DVec3 {
        let key = |index| DVec3::from(self.key(index));
        match (self.place(time, side), self.interpolation) {
            (Place::At(index), _) => key(index),
            (Place::Between { from, u }, Interpolation::Cubic) => self.cubic(from, u).into(),
            (Place::Between { from, u }, _) => key(from) + (key(from + 1) - key(from)) * u,
        }
    }
}

impl Curve<4> {
    pub(crate) fn sample(&self, time: f64, side: KeySide) -> DQuat {
        let rotation = |xyzw| unit(DQuat::from_array(xyzw));
        let key = |index| rotation(self.key(index));
        match (self.place(time, side), self.interpolation) {
            (Place::At(index), _) => key(index),
            (Place::Between { from, u }, Interpolation::Cubic) => rotation(self.cubic(from, u)),
            (Place::Between { from, u }, Interpolation::Nlerp) => {
                nlerp(key(from), key(from + 1), u)
            }
            (Place::Between { from, u }, _) => slerp(key(from), key(from + 1), u),
        }
    }
}
