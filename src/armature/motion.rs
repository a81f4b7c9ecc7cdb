//! The travel that was taken out of a clip.

use super::Side;
use crate::math::{Axis, Planar};

/// M(t): where the figure stands and faces through one pass of a clip.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Motion {
    pub up: Axis,
    /// At least one, in time order, from the clip's start to its end.
    pub keys: Vec<(f64, Planar)>,
}

impl Motion {
    pub fn at(&self, time: f64) -> Planar {
        self.sided(time, Side::After)
    }

    #[inline]
    pub fn sided(&self, time: f64, side: Side) -> Planar {
        let passed = |&(key, _): &(f64, _)| key < time || key == time && side == Side::After;
        let next = self.keys.partition_point(passed).max(1);
        let (start, from) = self.keys[next - 1];
        match self.keys.get(next) {
            Some(&(end, to)) if time > start => {
                from.add_scaled(to.add_scaled(from, -1.0), (time - start) / (end - start))
            }
            _ => from,
        }
    }

    /// The move over one whole pass.
    pub fn lap(&self) -> Planar {
        self.keys[0].1.until(self.keys[self.keys.len() - 1].1)
    }

    /// The move from time `from`, across `wraps` ends of the loop (negative going backwards), to
    /// time `to`: `M(from)⁻¹ · (M(end) · M(0)⁻¹)ⁿ · M(to)`.
    pub fn between(&self, from: f64, wraps: f64, to: f64) -> Planar {
        let (from, to) = (self.at(from), self.at(to));
        if wraps == 0.0 {
            return from.until(to);
        }
        let start = self.keys[0].1;
        from.until(start) * self.lap().repeated(wraps) * start.until(to)
    }
}
