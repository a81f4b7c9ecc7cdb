//! Rows of positions, as paths that can be read at any time.

use glam::{DVec2, DVec3, Vec3Swizzles};

use crate::Result;
use crate::support::error::ensure;

/// In metres a second. The fastest sprinters reach a little more.
const MAX_SPEED: f64 = 12.0;
/// A tracker's error can be this many metres from one row to the next, however soon that comes.
const MAX_JITTER: f64 = 1.0;
/// Someone who has no rows for this many seconds, and usual intervals, has left and come back.
const MAX_GAP_SECONDS: f64 = 3.0;
const MAX_GAP_INTERVALS: f64 = 2.5;
/// Times that differ by fewer seconds are one, since frame numbers over a rate are rounded.
pub(super) const SAME_TIME: f64 = 1e-6;
/// Speeds are measured over this many seconds at least, or they would be mostly noise.
const SPEED_SECONDS: f64 = 0.4;
const MAX_NUMBER: f64 = 1e12;

/// Where one person is at one time: a row of a trajectory file. Lengths are in metres.
///
/// The floor's x and y, and its height z, are a crowd's (x, z, −y). See [`Replay`](crate::Replay).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TrajectoryRow {
    /// Who it is.
    pub id: i64,
    /// In seconds, from any start.
    pub time: f64,
    /// On the floor plan. It may be in a map's coordinates.
    pub position: [f64; 2],
    /// Where the person faces, in radians from +x towards +y. With none, they face the way they go.
    pub heading: Option<f64>,
    /// The height of the floor there.
    pub floor_height: f64,
}

/// One unbroken stay of one person.
#[derive(Debug)]
pub(super) struct Visit {
    pub id: i64,
    /// There is at least one, and their times rise.
    keys: Vec<Key>,
}

#[derive(Clone, Copy, Debug)]
struct Key {
    time: f64,
    point: DVec3,
    /// Zero if it is not known.
    heading: DVec2,
}

#[derive(Debug)]
pub(super) struct Trajectories {
    /// In the order of their starts.
    pub visits: Vec<Visit>,
    pub end: f64,
    pub bounds: [DVec3; 2],
    pub brisk_speed: f64,
}

impl Trajectories {
    pub fn new(rows: &[TrajectoryRow]) -> Result<Self> {
        ensure!(!rows.is_empty(), InvalidArgument, "the trajectories have no rows");
        let mut keys = rows.iter().enumerate().map(key).collect::<Result<Vec<_>>>()?;
        keys.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.time.total_cmp(&b.1.time)));
        let is_repeat =
            |a: &(i64, Key), b: &(i64, Key)| a.0 == b.0 && (a.1.time - b.1.time).abs() < SAME_TIME;
        for [a, b] in pairs(&keys).filter(|[a, b]| is_repeat(a, b)) {
            ensure!(
                a.1.point.distance(b.1.point) < 0.01,
                InvalidArgument,
                "person {} is in two places at {} s; were two recordings joined?",
                a.0,
                a.1.time
            );
        }
        keys.dedup_by(|a, b| is_repeat(a, b));

        let brisk_speed = quantile(speeds(&keys), 0.9);
        ensure!(
            brisk_speed <= MAX_SPEED,
            InvalidArgument,
            "people go at {brisk_speed:.0} m/s, which no person can; the unit or the rate is likely wrong"
        );
        let own = pairs(&keys).filter(|[a, b]| a.0 == b.0);
        let interval = quantile(own.map(|[a, b]| b.1.time - a.1.time).collect(), 0.5);
        let max_gap = MAX_GAP_SECONDS.max(MAX_GAP_INTERVALS * interval);
        let goes_on = |(id, from): &(i64, Key), (next_id, to): &(i64, Key)| {
            let (seconds, metres) = (to.time - from.time, to.point.distance(from.point));
            // Some programs write no rows for a person who stands still.
            let could_walk = seconds <= max_gap && metres <= MAX_SPEED * seconds;
            id == next_id && (could_walk || metres <= MAX_JITTER)
        };
        let visit =
            |own: &[(i64, Key)]| Visit { id: own[0].0, keys: own.iter().map(|it| it.1).collect() };
        let mut visits = Vec::from_iter(keys.chunk_by(goes_on).map(visit));
        visits.sort_by(|a, b| a.start().total_cmp(&b.start()));

        let points = keys.iter().map(|it| it.1.point);
        let empty = [DVec3::INFINITY, DVec3::NEG_INFINITY];
        Ok(Self {
            end: visits.iter().map(Visit::end).fold(f64::MIN, f64::max),
            bounds: points.fold(empty, |[low, high], it| [low.min(it), high.max(it)]),
            visits,
            brisk_speed,
        })
    }
}

impl Visit {
    pub fn start(&self) -> f64 {
        self.keys[0].time
    }

    pub fn end(&self) -> f64 {
        self.keys[self.keys.len() - 1].time
    }

    /// The position with its floor's height, and the heading. Outside the visit, those at its ends.
    ///
    /// The curve is a cubic, so the speed is smooth even at one row a second.
    pub fn at(&self, time: f64) -> (DVec3, DVec2) {
        let next = self.keys.partition_point(|it| it.time <= time);
        if next == 0 || next == self.keys.len() {
            let key = self.keys[next.saturating_sub(1)];
            return (key.point, key.heading);
        }
        let (from, to) = (self.keys[next - 1], self.keys[next]);
        let (seconds, moved) = (to.time - from.time, to.point - from.point);
        let [leaving, arriving] = [next - 1, next].map(|it| self.tangent(it) * seconds - moved);
        let u = (time - from.time) / seconds;
        let bulge = (leaving * (1.0 - u) - arriving * u) * u * (1.0 - u);
        (from.point + moved * u + bulge, from.heading.lerp(to.heading, u))
    }

    /// The mean velocity around a time.
    pub fn velocity(&self, time: f64) -> DVec3 {
        let [from, to] =
            [-0.5, 0.5].map(|it| (time + it * SPEED_SECONDS).clamp(self.start(), self.end()));
        (self.at(to).0 - self.at(from).0) / (to - from).max(SAME_TIME)
    }

    fn tangent(&self, key: usize) -> DVec3 {
        let slope = |first: usize| {
            let [from, to] = [self.keys[first], self.keys[first + 1]];
            (to.point - from.point) / (to.time - from.time)
        };
        let [before, after] = [key.saturating_sub(1), key.min(self.keys.len() - 2)].map(slope);
        // Harmonic means keep the curve from passing a place where someone stops, or a landing.
        let harmonic = |a: f64, b: f64| if a * b > 0.0 { 2.0 * a * b / (a + b) } else { 0.0 };
        let way = before.xy().normalize_or_zero().midpoint(after.xy().normalize_or_zero());
        (way * harmonic(before.xy().length(), after.xy().length()))
            .extend(harmonic(before.z, after.z))
    }
}

fn key((number, row): (usize, &TrajectoryRow)) -> Result<(i64, Key)> {
    let &TrajectoryRow { id, time, position: [x, y], heading, floor_height } = row;
    let numbers = [time, x, y, floor_height, heading.unwrap_or(0.0)];
    ensure!(
        numbers.iter().all(|it| it.abs() <= MAX_NUMBER),
        InvalidArgument,
        "row {number}, for person {id}, has a number that is not finite or is over 10¹²"
    );
    let heading = heading.map_or(DVec2::ZERO, |it| DVec2::new(libm::cos(it), libm::sin(it)));
    Ok((id, Key { time, point: DVec3::new(x, y, floor_height), heading }))
}

fn pairs<T>(items: &[T]) -> impl Iterator<Item = [&T; 2]> {
    items.windows(2).map(|pair| [&pair[0], &pair[1]])
}

/// Each person's speeds over the floor, in each stretch of their rows over which they move.
fn speeds(keys: &[(i64, Key)]) -> Vec<f64> {
    let mut speeds = Vec::new();
    for own in keys.chunk_by(|a, b| a.0 == b.0) {
        let mut from = own[0].1;
        for (number, &(_, to)) in own.iter().enumerate().skip(1) {
            let is_only_stretch = number == own.len() - 1 && from.time == own[0].1.time;
            if to.time - from.time >= SPEED_SECONDS || is_only_stretch {
                speeds.push(to.point.xy().distance(from.point.xy()) / (to.time - from.time));
                from = to;
            }
        }
    }
    speeds.retain(|&it| it > 0.0);
    speeds
}

/// It is 0 for no numbers.
fn quantile(mut numbers: Vec<f64>, fraction: f64) -> f64 {
    let Some(last) = numbers.len().checked_sub(1) else { return 0.0 };
    *numbers.select_nth_unstable_by((last as f64 * fraction) as usize, f64::total_cmp).1
}
