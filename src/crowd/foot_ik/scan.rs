//! Finding the risers along a foot's way, with a few rounds of ground probes.
//!
//! The first round spreads its probes along the line. Each later one narrows down the risers found.

use glam::Vec2;

use crate::support::wire::crowd::{Edge, GroundScan};

/// In each round. It is a multiple of the three that a foot has.
pub(super) const SCAN_PROBES: usize = 15;
const ROUNDS: u8 = 3;
/// In leg lengths: the least rise that counts as a step, and the most. A scan ends at a wall or a drop.
pub(super) const MIN_RISER: f32 = 0.06;
const MAX_RISER: f32 = 0.4;

/// Level ground between two risers. An end that has none is at infinity.
#[derive(Clone, Copy)]
pub(super) struct Tread {
    pub ends: [f32; 2],
    pub height: f32,
    /// Whether the ground beyond each end is higher.
    pub is_walled: [bool; 2],
}

impl Edge {
    pub(super) fn place(&self) -> f32 {
        self.places[0].midpoint(self.places[1])
    }

    pub(super) fn rise(&self) -> f32 {
        self.heights[1] - self.heights[0]
    }
}

impl GroundScan {
    pub(super) fn new(origin: Vec2, direction: Vec2, length: f32) -> Self {
        Self { origin: origin.into(), direction: direction.into(), length, ..Self::default() }
    }

    pub(super) fn place_of(&self, point: Vec2) -> f32 {
        (point - Vec2::from(self.origin)).dot(self.direction.into())
    }

    pub(super) fn point_at(&self, place: f32) -> Vec2 {
        Vec2::from(self.origin) + Vec2::from(self.direction) * place
    }

    pub(super) fn edges(&self) -> impl Iterator<Item = &Edge> + Clone {
        self.edges.iter().flatten()
    }

    pub(super) fn has_edges(&self) -> bool {
        self.edges().next().is_some()
    }

    /// The places to probe next, if any.
    pub(super) fn probes(&self) -> Option<[f32; SCAN_PROBES]> {
        // A damaged file must not put its numbers to the host.
        let places = self.edges().flat_map(|edge| edge.places).chain([self.length]);
        if !places.chain(self.origin).chain(self.direction).all(|it| it.abs() < 1e18) {
            return None;
        }
        if self.rounds == 0 {
            let spacing = self.length / (SCAN_PROBES - 1) as f32;
            return (self.length > 0.0)
                .then(|| std::array::from_fn(|number| number as f32 * spacing));
        }
        let each =
            SCAN_PROBES.checked_div(self.edges().count()).filter(|_| self.rounds < ROUNDS)?;
        let mut places = [0.0; SCAN_PROBES];
        for (places, Edge { places: [from, to], .. }) in places.chunks_mut(each).zip(self.edges()) {
            for (place, number) in places.iter_mut().zip(1..) {
                *place = from + (to - from) * (number as f32 / (each + 1) as f32);
            }
        }
        Some(places)
    }

    /// Takes the heights at the [`probes`](Self::probes), each of which may have no ground.
    pub(super) fn answer(&mut self, heights: [Option<f32>; SCAN_PROBES], leg_length: f32) {
        let Some(places) = self.probes() else { return };
        let found = places.into_iter().zip(heights);
        let mut edges = self.edges.map(|_| None);
        let mut slots = edges.iter_mut();
        let mut keep = |edge: Edge| {
            let is_riser = edge.rise().abs() > MIN_RISER * leg_length;
            !is_riser || slots.next().map(|slot| *slot = Some(edge)).is_some()
        };
        if self.rounds == 0 {
            let ground = found.map_while(|(place, height)| Some((place, height?)));
            let (first, mut last) = (ground.clone().next().unwrap_or_default(), None);
            for edge in between(ground)
                .take_while(|&edge| edge.rise().abs() < MAX_RISER * leg_length && keep(edge))
            {
                last = Some((edge.places[1], edge.heights[1]));
            }
            (self.length, self.slope) =
                last.map_or((0.0, 0.0), |(place, height)| (place, (height - first.1) / place));
        } else {
            let each = SCAN_PROBES / self.edges().count();
            for (number, Edge { places, heights }) in self.edges().enumerate() {
                let within = found.clone().skip(number * each).take(each);
                let within = within.filter_map(|(place, height)| Some((place, height?)));
                let all = [(places[0], heights[0])]
                    .into_iter()
                    .chain(within)
                    .chain([(places[1], heights[1])]);
                between(all)
                    .max_by(|a, b| a.rise().abs().total_cmp(&b.rise().abs()))
                    .map(&mut keep);
            }
        }
        self.edges = edges;
        self.rounds += 1;
    }

    /// In order. With no edges there are none.
    pub(super) fn treads(&self) -> impl Iterator<Item = Tread> + Clone {
        let (befores, afters) = (
            [None].into_iter().chain(self.edges().map(Some)),
            self.edges().map(Some).chain([None]),
        );
        befores.zip(afters).filter_map(|(before, after): (Option<&Edge>, _)| {
            Some(Tread {
                ends: [
                    before.map_or(f32::NEG_INFINITY, Edge::place),
                    after.map_or(f32::INFINITY, Edge::place),
                ],
                height: before.map(|it| it.heights[1]).or(after.map(|it| it.heights[0]))?,
                is_walled: [
                    before.is_some_and(|it| it.rise() < 0.0),
                    after.is_some_and(|it| it.rise() > 0.0),
                ],
            })
        })
    }

    /// The height that a point must have at `place` to be out of the steps. It starts to rise for a
    /// riser from `ramp` away.
    pub(super) fn clearance_at(&self, place: f32, ramp: f32) -> f32 {
        let over = |tread: Tread| {
            let outside = (tread.ends[0] - place).max(place - tread.ends[1]).max(0.0);
            (tread.height, 1.0 - outside / ramp)
        };
        let own =
            self.treads().map(over).find(|it| it.1 >= 1.0).map_or(f32::NEG_INFINITY, |it| it.0);
        let near = self.treads().map(over).filter(|it| it.1 > 0.0);
        near.fold(own, |most, (height, nearness)| most.max(own + (height - own) * nearness))
    }
}

/// What lies between each point of the ground and the next.
fn between(points: impl Iterator<Item = (f32, f32)> + Clone) -> impl Iterator<Item = Edge> {
    points
        .clone()
        .zip(points.skip(1))
        .map(|(a, b)| Edge { places: [a.0, b.0], heights: [a.1, b.1] })
}
