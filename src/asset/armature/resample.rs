//! Turning an exact function of time into keys that are within a tolerance of it.

use std::sync::Arc;

use super::{Curve, Interpolation, Track};
use crate::Result;
use crate::character::KeySide;
use crate::support::cancel;
use crate::support::error::ensure;
use crate::support::math::{Trs, angle_between, slerp};

/// Where a segment is compared with the truth. Nlerp equals slerp at the middle, and is furthest
/// from it near the other two.
const PROBES: [f64; 3] = [0.21, 0.79, 0.5];

/// A segment that still misses after this many halvings holds a jump that is at no key.
const MAX_HALVINGS: u32 = 24;

/// Calls `emit` with keys in time order: one at each of `breaks`, two where `exact` jumps, and
/// more by halving until `fits(from, to, u, truth)` holds at the probes of every segment.
pub(crate) fn subdivide<K: PartialEq>(
    breaks: &[f64],
    exact: impl Fn(f64, KeySide) -> K,
    mut fits: impl FnMut(&K, &K, f64, &K) -> bool,
    mut emit: impl FnMut(f64, &K) -> Result<()>,
) -> Result<()> {
    let Some((&first, breaks)) = breaks.split_first() else { return Ok(()) };
    let (mut start, mut from) = (first, exact(first, KeySide::After));
    emit(start, &from)?;
    let mut pending = Vec::new();
    for &time in breaks {
        cancel::checkpoint()?;
        let (before, after) = (exact(time, KeySide::Before), exact(time, KeySide::After));
        let jumps = before != after && !fits(&before, &before, 0.0, &after);
        pending.push((time, after, 0));
        if jumps {
            pending.push((time, before, 0));
        }
        while let Some((end, to, halvings)) = pending.pop() {
            let at = |u: f64| start + (end - start) * u;
            let splittable = halvings < MAX_HALVINGS && start < at(0.21) && at(0.79) < end;
            if splittable
                && !PROBES.iter().all(|&u| fits(&from, &to, u, &exact(at(u), KeySide::After)))
            {
                pending.push((end, to, halvings + 1));
                pending.push((at(0.5), exact(at(0.5), KeySide::After), halvings + 1));
            } else {
                emit(end, &to)?;
                start = end;
                from = to;
            }
        }
    }
    Ok(())
}

/// How closely one bone's new curves must follow the function that they stand for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit {
    /// The translation's tolerance, in the parent's units.
    pub distance: f64,
    /// The rotation's tolerance in radians, and the scale's as a fraction.
    pub angle: f64,
    /// `Linear` or `Nlerp`: whichever the function is closer to needs fewer keys.
    pub rotation: Interpolation,
    /// How many keys halving may add.
    pub max_added_keys: usize,
}

impl Fit {
    /// The keys of `exact`, which is smooth between `breaks`. Rotations go the short way, so a
    /// spin needs a break at least every half turn.
    pub fn keys(
        &self,
        breaks: &[f64],
        exact: impl Fn(f64, KeySide) -> Trs,
    ) -> Result<Vec<(f64, Trs)>> {
        let max = self.max_added_keys.saturating_add(2 * breaks.len());
        let mut keys = Vec::new();
        let fits = |from: &Trs, to: &Trs, u, truth: &Trs| self.fits(from, to, u, truth);
        subdivide(breaks, exact, fits, |time, &key| {
            ensure!(keys.len() < max, LimitExceeded, "a curve needs more than {max} keys");
            keys.push((time, key));
            Ok(())
        })?;
        Ok(keys)
    }

    /// [`keys`](Self::keys) as curves. A channel that never changes gets one key.
    pub fn track(&self, breaks: &[f64], exact: impl Fn(f64, KeySide) -> Trs) -> Result<Track> {
        let keys = self.keys(breaks, exact)?;
        let times: Arc<[f64]> = keys.iter().map(|&(time, _)| time).collect();
        let poses = || keys.iter().map(|(_, pose)| pose.narrow());
        let linear = Interpolation::Linear;
        let track = Track {
            translation: Some(Curve::shortest(
                linear,
                &times,
                poses().map(|pose| pose.translation()).collect(),
            )),
            rotation: Some(Curve::shortest(
                self.rotation,
                &times,
                poses().map(|pose| pose.rotation()).collect(),
            )),
            scale: Some(Curve::shortest(
                linear,
                &times,
                poses().map(|pose| pose.scale()).collect(),
            )),
        };
        track.check()?;
        Ok(track)
    }

    fn fits(&self, from: &Trs, to: &Trs, u: f64, truth: &Trs) -> bool {
        let mut keyed = from.lerp(to, u);
        if self.rotation == Interpolation::Linear {
            keyed.rotation = slerp(from.rotation, to.rotation, u);
        }
        let size = from.scale.abs().max(to.scale.abs()).max_element();
        keyed.translation.distance(truth.translation) <= self.distance
            && angle_between(keyed.rotation, truth.rotation) <= self.angle
            && (keyed.scale - truth.scale).abs().max_element() <= self.angle * size
    }
}
