//! The plane of velocities, cut into cells that each blend up to three clips.
//!
//! Clips lie on *spokes*, which are directions from the origin. The sector between two spokes is
//! cut into a strip of triangles, and ends in a cell where its fastest two clips are sped up.
//!
//! In a cell, each clip's barycentric coordinate over its cycle time is the cycles a second that it
//! contributes. That is linear in the velocity. The sum is the rate of the shared phase, and each
//! clip's part of the sum is its weight. The blend then has exactly that velocity.

use std::collections::BTreeSet;
use std::f64::consts::{PI, TAU};
use std::ops::Range;

use glam::DVec2;

use super::members::{Member, Members, Spoke};
use super::{BlendFootError, Memo};

/// Spokes that are more radians apart than this would blend by cancelling each other out. A velocity
/// between them is projected onto the nearer one.
const MAX_SECTOR: f64 = 0.8 * PI;

/// A linear function of the velocity, which is exactly zero at its anchor.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Plane {
    pub gradient: DVec2,
    anchor: DVec2,
    constant: f64,
}

#[derive(Debug)]
pub(super) struct BlendSpace {
    /// In turn to the left, from the first spoke.
    sectors: Box<[Sector]>,
    /// Sector by sector, and outwards in each.
    pub cells: Box<[Cell]>,
}

#[derive(Debug)]
struct Sector {
    /// It has the first of these directions, and ends just before the second.
    sides: [DVec2; 2],
    cells: Range<usize>,
}

#[derive(Debug)]
pub(super) struct Cell {
    /// Slowest first. One that is not needed repeats another, and contributes nothing.
    pub members: [Member; 3],
    pub contributions: [Plane; 3],
    pub rate: Plane,
    /// How far a velocity is past its inner edge, and short of its outer one.
    edges: [Plane; 2],
    sector: usize,
    /// Two members have one source of markers, so a line can leave that and come back to it.
    pub has_a_split_source: bool,
    /// For each member, the paces straight ahead that are sure to be in the cell with that the heaviest.
    paces: [[f64; 2]; 3],
    /// For the first member with the second, the first with the third, and the second with the third.
    pub blend_errors: [Memo<BlendFootError>; 3],
}

/// A clip at its velocity, or with none the origin.
type Corner = (Option<Member>, DVec2);

impl Plane {
    fn constant(constant: f64) -> Self {
        Self { constant, ..Self::default() }
    }

    fn through(anchor: DVec2, gradient: DVec2) -> Self {
        Self { gradient, anchor, constant: 0.0 }
    }

    #[inline(always)]
    pub fn at(&self, velocity: DVec2) -> f64 {
        self.gradient.dot(velocity - self.anchor) + self.constant
    }

    /// `self + other · factor`
    pub fn add_scaled(&self, other: &Self, factor: f64) -> Self {
        let constant = self.at(DVec2::ZERO) + other.at(DVec2::ZERO) * factor;
        Self { gradient: self.gradient + other.gradient * factor, anchor: DVec2::ZERO, constant }
    }

    pub fn scaled(&self, factor: f64) -> Self {
        Self { gradient: self.gradient * factor, constant: self.constant * factor, ..*self }
    }

    /// The multiple of `velocity` at which it is zero, if it is anywhere.
    fn root_along(&self, velocity: DVec2) -> Option<f64> {
        Some(-self.at(DVec2::ZERO) / self.gradient.dot(velocity)).filter(|it| it.is_finite())
    }
}

impl BlendSpace {
    pub fn new(members: &Members) -> Self {
        let mut builder = Builder { members, sectors: Vec::new(), cells: Vec::new() };
        let spokes = &members.spokes;
        for (spoke, next) in spokes.iter().zip(spokes.iter().cycle().skip(1)) {
            let angle = if next.angle > spoke.angle { next.angle } else { TAU } - spoke.angle;
            match angle <= MAX_SECTOR {
                true => builder.add_strip(spoke, next),
                false => builder.add_gap(spoke, next, angle),
            }
        }
        let mut cells = builder.cells;
        let is_ahead = |cell: &&mut Cell| builder.sectors[cell.sector].has(DVec2::X);
        cells.iter_mut().filter(is_ahead).for_each(Cell::find_paces);
        Self { sectors: builder.sectors.into(), cells: cells.into() }
    }

    /// The index of the cell that has `velocity`.
    #[inline]
    pub fn find(&self, velocity: DVec2) -> usize {
        let sector = self.sectors.iter().find(|it| it.has(velocity)).unwrap_or(&self.sectors[0]);
        let Range { start, end } = sector.cells;
        start + self.cells[start + 1..end].partition_point(|it| it.edges[0].at(velocity) >= 0.0)
    }

    /// Whether [`find`](Self::find) is sure to give this cell, which is quicker to ask.
    #[inline(always)]
    pub fn is_well_inside(&self, cell: &Cell, velocity: DVec2, margin: f64) -> bool {
        let [inner, outer] = &cell.edges;
        (inner.at(velocity) > margin)
            & (outer.at(velocity) > margin)
            & self.sectors[cell.sector].has(velocity)
    }

    /// The planes that are not negative anywhere in a cell.
    pub fn bounds(&self, cell: &Cell) -> [Plane; 4] {
        let [first, last] = self.sectors[cell.sector].sides;
        let [right, left] = [first.perp(), -last.perp()].map(|it| Plane::through(DVec2::ZERO, it));
        [right, left, cell.edges[0], cell.edges[1]]
    }

    /// The rate with strides that are `stride` times as long, and two planes that stay positive for as
    /// long as that holds. No stride grows past the fastest clips', or with no idle shrinks past the
    /// slowest clips'.
    #[inline(never)]
    pub fn strided_rate(&self, cell: &Cell, velocity: DVec2, stride: f64) -> (Plane, [Plane; 2]) {
        let cells = &self.cells[self.sectors[cell.sector].cells.clone()];
        let limit = cells[if stride > 1.0 { cells.len() - 1 } else { 0 }].rate;
        let (wanted, always) = (cell.rate.scaled(stride.recip()), Plane::constant(1.0));
        if limit.constant > 0.0 {
            return (wanted, [always; 2]);
        }
        // The usual stride may itself be past the limit, since a faster clip can have a shorter one.
        let [slack, usual_slack] = [wanted, cell.rate]
            .map(|it| it.add_scaled(&limit, -1.0).scaled((stride - 1.0).signum()));
        match [slack, usual_slack].map(|it| it.at(velocity) >= 0.0) {
            [true, _] => (wanted, [slack, always]),
            [false, true] => (limit, [slack.scaled(-1.0), usual_slack]),
            [false, false] => (cell.rate, [usual_slack.scaled(-1.0), always]),
        }
    }

    /// The cell, and the velocity in it, whose blend has the stride that goes with that rate.
    #[inline(never)]
    pub fn strided(&self, mut number: usize, velocity: DVec2, stride: f64) -> (usize, DVec2) {
        let Range { start, end } = self.sectors[self.cells[number].sector].cells;
        let (rate, _) = self.strided_rate(&self.cells[number], velocity, stride);
        let (rate, is_longer) = (rate.at(velocity), stride > 1.0);
        if rate == self.cells[number].rate.at(velocity) {
            return (number, velocity);
        }
        loop {
            // The blend for `factor` times the velocity is played `factor` times as slowly.
            let Cell { rate: own, edges, .. } = &self.cells[number];
            let [inner, outer] = edges.each_ref().map(|edge| edge.root_along(velocity));
            let is_past = |factor: f64| (own.at(velocity * factor) > rate * factor) == is_longer;
            match is_longer {
                true if number + 1 < end && outer.is_some_and(is_past) => number += 1,
                false if number > start && inner.is_some_and(is_past) => number -= 1,
                _ => {
                    let factor = own.constant / (rate - own.gradient.dot(velocity));
                    let factor = if factor.is_finite() && factor > 0.0 { factor } else { 1.0 };
                    let factor = factor.max(inner.unwrap_or(0.0)).min(outer.unwrap_or(f64::MAX));
                    return (number, velocity * factor);
                }
            }
        }
    }
}

impl Sector {
    #[inline(always)]
    fn has(&self, velocity: DVec2) -> bool {
        (self.sides[0].perp_dot(velocity) >= 0.0) & (self.sides[1].perp_dot(velocity) < 0.0)
    }
}

impl Cell {
    fn find_paces(&mut self) {
        const MARGIN: f64 = 1e-9;
        self.paces = [0, 1, 2].map(|own| {
            let others = (0..3).filter(|&it| it != own).map(|it| &self.contributions[it]);
            let leads = others.map(|other| self.contributions[own].add_scaled(other, -1.0));
            leads.chain(self.edges).fold([0.0, f64::MAX], |[least, most], plane| {
                match plane.root_along(DVec2::X) {
                    Some(root) if plane.gradient.x > 0.0 => [root.max(least), most],
                    Some(root) => [least, root.min(most)],
                    None if plane.at(DVec2::X) > 0.0 => [least, most],
                    None => [least, 0.0],
                }
            })
        });
        let margin = MARGIN * self.members.iter().map(|it| it.pace).fold(0.0, f64::max);
        self.paces = self.paces.map(|[least, most]| [least + margin, most - margin]);
    }

    /// Whether a pace straight ahead is sure to be in the cell, with this source of markers.
    #[inline(always)]
    pub fn has_pace(&self, pace: f64, source: u16) -> bool {
        let each = self.members.iter().zip(self.paces);
        each.fold(false, |any, (member, [least, most])| {
            any | (member.source == source) & (least < pace) & (pace < most)
        })
    }

    /// They sum to 1.
    #[inline(always)]
    pub fn weights(&self, velocity: DVec2) -> [f64; 3] {
        let [first, second, third] = self.contributions.each_ref().map(|it| {
            let part = it.at(velocity);
            if part > 0.0 { part } else { 0.0 }
        });
        let (others, total) = (second + third, first + second + third);
        if others == 0.0 {
            return [1.0, 0.0, 0.0];
        }
        let (others, third) = (others / total, if third > 0.0 { third / total } else { 0.0 });
        [1.0 - others, others - third, third]
    }

    /// The index of its heaviest member, or the fastest of several.
    #[inline(always)]
    pub fn heaviest(&self, velocity: DVec2) -> usize {
        let [first, second, third] = self.contributions.each_ref().map(|it| it.at(velocity));
        let (best, most) = if second >= first && second > 0.0 { (1, second) } else { (0, first) };
        if third >= most && third > 0.0 { 2 } else { best }
    }
}

struct Builder<'a> {
    members: &'a Members,
    sectors: Vec<Sector>,
    cells: Vec<Cell>,
}

impl Builder<'_> {
    fn add_strip(&mut self, right: &Spoke, left: &Spoke) {
        let (origin, mut spokes) =
            ((None, DVec2::ZERO), [right, left].map(|it| corners(it).peekable()));
        let mut rung = spokes.each_mut().map(|it| it.next().expect("a spoke has a clip"));
        let edge = |[right, left]: [Corner; 2]| {
            Plane::through(right.1, (right.1 - left.1).perp().normalize())
        };
        self.open_sector([right.direction, left.direction]);
        self.add_triangle([(self.members.idle, DVec2::ZERO), rung[0], rung[1]], None);
        loop {
            let [a, b] =
                spokes.each_mut().map(|it| it.peek().map_or(f64::INFINITY, |it| it.1.length()));
            let side = usize::from(b < a);
            let Some(corner) = spokes[side].next() else { break };
            self.add_triangle([rung[0], rung[1], corner], Some(edge(rung)));
            rung[side] = corner;
        }
        self.add_triangle([origin, rung[0], rung[1]], Some(edge(rung)));
    }

    /// `angle` is from `right` to `left`.
    fn add_gap(&mut self, right: &Spoke, left: &Spoke, angle: f64) {
        let (sin, cos) = libm::sincos(angle / 2.0);
        let middle = DVec2::new(cos, sin).rotate(right.direction);
        // A velocity that is behind both spokes is projected onto the origin.
        let [after, before] = match angle > PI * (1.0 + 1e-9) {
            true => [right.direction.perp(), -left.direction.perp()],
            false => [middle; 2],
        };
        self.add_line([right.direction, after], right);
        for sides in [[after, middle], [middle, before]].into_iter().filter(|it| it[0] != it[1]) {
            self.open_sector(sides);
            self.add_still();
        }
        self.add_line([before, left.direction], left);
    }

    /// A sector in which only the part of the velocity that is along a spoke counts.
    fn add_line(&mut self, sides: [DVec2; 2], spoke: &Spoke) {
        self.open_sector(sides);
        let (along, origin) = (spoke.direction, (None, DVec2::ZERO));
        let segment = |ends: [Corner; 2]| {
            [[ends[0], ends[1]], [ends[1], ends[0]]].map(|[own, other]| {
                (own.0, Plane::through(other.1, along / along.dot(own.1 - other.1)))
            })
        };
        let (mut slower, mut inner) = ((self.members.idle, DVec2::ZERO), None);
        for corner in corners(spoke) {
            self.add_cell(&segment([slower, corner]), inner);
            slower = corner;
            inner = Some(Plane::through(corner.1, along));
        }
        match inner {
            Some(_) => self.add_cell(&segment([origin, slower]), inner),
            None => self.add_still(),
        }
    }

    /// With no idle, the slowest clip stops.
    fn add_still(&mut self) {
        let member = self.members.idle.or_else(|| self.members.spokes[0].members.first().copied());
        self.add_cell(&[(member, Plane::constant(self.members.idle.is_some().into()))], None);
    }

    fn add_triangle(&mut self, corners: [Corner; 3], inner: Option<Plane>) {
        let coordinate = |own: usize| {
            let [a, b] = [1, 2].map(|offset| corners[(own + offset) % 3].1);
            // Anchored on the first spoke, a clip's weight is exactly 0 at its neighbour's pace.
            let (anchor, normal) = (if b.y == 0.0 { b } else { a }, (b - a).perp());
            (corners[own].0, Plane::through(anchor, normal / normal.dot(corners[own].1 - anchor)))
        };
        self.add_cell(&[0, 1, 2].map(coordinate), inner);
    }

    fn open_sector(&mut self, sides: [DVec2; 2]) {
        self.sectors.push(Sector { sides, cells: self.cells.len()..self.cells.len() });
    }

    /// Takes each corner's barycentric coordinate. Only a sector's first cell has no `inner` edge.
    fn add_cell(&mut self, coordinates: &[(Option<Member>, Plane)], inner: Option<Plane>) {
        let parts = coordinates.iter().filter_map(|&(member, coordinate)| {
            member.map(|it| (it, coordinate.scaled(it.seconds.recip())))
        });
        let mut parts = Vec::from_iter(parts);
        parts.sort_by(|a, b| a.0.pace.total_cmp(&b.0.pace));
        let mut rate = parts.iter().fold(Plane::default(), |sum, it| sum.add_scaled(&it.1, 1.0));
        // Clips that are only sped up or slowed down have no rate at the origin, whatever the rounding.
        if parts.len() < coordinates.len() {
            rate.constant = 0.0;
        }
        let sources = BTreeSet::from_iter(parts.iter().map(|it| it.0.source));
        let has_a_split_source = parts.len() == 3 && sources.len() == 2;
        parts.resize(3, (parts[0].0, Plane::default()));

        let everywhere = Plane::constant(f64::MAX);
        if let Some((inner, before)) = inner.zip(self.cells.last_mut()) {
            before.edges[1] = inner.scaled(-1.0);
        }
        let sector = self.sectors.len() - 1;
        self.sectors[sector].cells.end += 1;
        self.cells.push(Cell {
            members: [0, 1, 2].map(|which| parts[which].0),
            contributions: [0, 1, 2].map(|which| parts[which].1),
            rate,
            edges: [inner.unwrap_or(everywhere), everywhere],
            sector,
            has_a_split_source,
            paces: Default::default(),
            blend_errors: Default::default(),
        });
    }
}

fn corners(spoke: &Spoke) -> impl Iterator<Item = Corner> {
    spoke.members.iter().map(|&member| (Some(member), spoke.direction * member.pace))
}
