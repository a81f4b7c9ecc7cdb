//! The root motion that was extracted from a clip.

use glam::{DAffine3, DMat3, DVec2};

use crate::support::math::{Axis, Planar};

/// Which value to take at the exact time of a jump between two keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KeySide {
    Before,
    After,
}

/// M(t): how the figure has moved and turned since the start of a clip.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Motion {
    pub up: Axis,
    /// The point of the ground, in model space, whose path the keys give.
    pub pivot: DVec2,
    /// In time order, from the identity at the clip's start to its end.
    keys: Vec<(f64, Planar)>,
}

impl Motion {
    /// `path` has at least one key, and may start anywhere.
    pub fn new(up: Axis, pivot: DVec2, mut path: Vec<(f64, Planar)>) -> Self {
        let start = path[0].1;
        path.iter_mut().for_each(|(_, key)| *key = start.until(*key));
        Self { up, pivot, keys: path }
    }

    /// `keys` must already start at the identity, as [`keys`](Self::keys) gives them.
    pub fn from_keys(up: Axis, pivot: DVec2, keys: Vec<(f64, Planar)>) -> Self {
        Self { up, pivot, keys }
    }

    /// One `lap` in a straight line, at one speed.
    pub fn steady(up: Axis, pivot: DVec2, duration: f64, lap: Planar) -> Self {
        Self::new(up, pivot, vec![(0.0, Planar::IDENTITY), (duration, lap)])
    }

    /// The same travel in another space. `linear` is a similarity that takes this one's up to `up`.
    pub fn transformed(&self, linear: DMat3, up: Axis) -> Self {
        let handedness = linear.determinant().signum();
        let moved = |ground, height| linear * self.up.point(ground, height);
        let keys = self.keys.iter().map(|&(time, key)| {
            let point = moved(key.shift, key.rise);
            let rise = moved(DVec2::ZERO, key.rise).dot(up.vector());
            (time, Planar { shift: up.ground(point), yaw: key.yaw * handedness, rise })
        });
        Self { up, pivot: up.ground(moved(self.pivot, 0.0)), keys: keys.collect() }
    }

    /// The figure's model space at `time`, relative to the start of the clip.
    pub fn placement(&self, time: f64, side: KeySide) -> DAffine3 {
        self.sided(time, side).about(self.pivot).matrix(self.up)
    }

    pub fn keys(&self) -> &[(f64, Planar)] {
        &self.keys
    }

    #[inline]
    pub fn at(&self, time: f64) -> Planar {
        self.sided(time, KeySide::After)
    }

    #[inline]
    pub fn sided(&self, time: f64, side: KeySide) -> Planar {
        let passed = |&(key, _): &(f64, _)| key < time || key == time && side == KeySide::After;
        let next = self.keys.partition_point(passed).max(1);
        let (start, from) = self.keys[next - 1];
        match self.keys.get(next) {
            Some(&(end, to)) if time > start => {
                from.add_scaled(to.add_scaled(from, -1.0), (time - start) / (end - start))
            }
            _ => from,
        }
    }

    /// Whether the figure ever faces another way than it began.
    pub fn turns(&self) -> bool {
        self.keys.iter().any(|(_, key)| key.yaw != 0.0)
    }

    /// The shift of a pass, if the figure makes it in a straight line at one speed.
    pub fn steady_shift(&self) -> Option<DVec2> {
        match self.keys[..] {
            [(0.0, _), (_, Planar { shift, yaw: 0.0, rise: 0.0 })] => Some(shift),
            _ => None,
        }
    }

    /// The move over one whole pass.
    #[inline]
    pub fn lap(&self) -> Planar {
        self.keys[self.keys.len() - 1].1
    }

    /// Changes the shift of a pass, evenly over its time, and leaves any sway about its line.
    pub fn set_shift(&mut self, shift: DVec2) {
        let old = self.lap().shift;
        self.spread(|key, fraction| key.shift = key.shift - old * fraction + shift * fraction);
    }

    /// Adds to the rise of a pass, evenly over its time.
    pub fn add_rise(&mut self, rise: f64) {
        self.spread(|key, fraction| key.rise += rise * fraction);
    }

    /// Changes the yaw of a pass, evenly over its time, and leaves the path over the ground.
    pub fn set_turn(&mut self, radians: f64) {
        let old = self.lap().yaw;
        self.spread(|key, fraction| key.yaw += (radians - old) * fraction);
    }

    /// Gives `change` each key and how far through the pass it is, unless the pass takes no time.
    fn spread(&mut self, change: impl Fn(&mut Planar, f64)) {
        let (duration, _) = self.keys[self.keys.len() - 1];
        if duration > 0.0 {
            self.keys.iter_mut().for_each(|(time, key)| change(key, *time / duration));
        }
    }
}
