//! Where in its cycle a gait can change which clip's markers fire.
//!
//! Say that the left foot lands at phase 0.02 of a walk and 0.98 of a run. Changing clips between
//! those two phases would fire that step twice, or not at all. So the arc between them is closed,
//! and a change that is due there waits for its end.

use std::collections::BTreeMap;

use crate::character::Marker;

/// Keeps a switch clear of the markers that bound an arc, whatever the rounding.
const MARGIN: f64 = 1e-9;

/// A range of phases that starts within a cycle, and may end in the next.
#[derive(Clone, Copy, Debug)]
struct Arc {
    start: f64,
    end: f64,
}

#[derive(Debug)]
pub(super) struct MarkerSourceSwitches {
    /// Disjoint, and not the whole cycle.
    closed: Vec<Arc>,
}

impl MarkerSourceSwitches {
    /// Closes the arc from each marker to the nearest of its name in the next clip that has one,
    /// slower or faster, and the arcs between neighbouring clips' markers that pair up by order.
    pub fn new<'a>(clips: impl Iterator<Item = &'a [Marker]>) -> Self {
        let clips = Vec::from_iter(clips.filter(|markers| !markers.is_empty()));
        let mut by_name = arcs_by_name(&clips);
        let mut by_order =
            Vec::from_iter(clips.windows(2).flat_map(|it| arcs_by_order(it[0], it[1])));
        // Some phase must stay open. So the shortest arcs, such as those of footsteps, are closed
        // first, and the longest are dropped.
        for arcs in [&mut by_name, &mut by_order] {
            arcs.sort_by(|a, b| a.length().total_cmp(&b.length()));
        }
        let arcs = [by_name, by_order].concat();
        let counts = Vec::from_iter(1..=arcs.len());
        let leave_a_gap =
            |&count: &usize| union(&arcs[..count]).iter().all(|arc| arc.length() < 1.0);
        Self { closed: union(&arcs[..counts.partition_point(leave_a_gap)]) }
    }

    /// How many cycles it is from `phase` to where clips can change, which is negative backwards.
    pub fn wait(&self, phase: f64, forwards: bool) -> f64 {
        let within = |arc: &Arc| {
            let phase = if phase < arc.start { phase + 1.0 } else { phase };
            let way_out = if forwards { arc.end } else { arc.start };
            (phase < arc.end).then_some(way_out - phase)
        };
        self.closed.iter().find_map(within).unwrap_or(0.0)
    }
}

impl Arc {
    /// The arc up from `low` to `high`, unless they are one phase.
    fn between(low: f64, high: f64) -> Option<Self> {
        let start = (low - MARGIN).rem_euclid(1.0);
        (low < high).then_some(Self { start, end: start + (high - low) + 2.0 * MARGIN })
    }

    fn length(&self) -> f64 {
        self.end - self.start
    }
}

fn arcs_by_name(clips: &[&[Marker]]) -> Vec<Arc> {
    let (mut arcs, mut in_slower_clip) = (Vec::new(), BTreeMap::<u32, Vec<f64>>::new());
    for (name, phases) in clips.iter().flat_map(|markers| phases_by_name(markers)) {
        if let Some(slower) = in_slower_clip.get(&name) {
            arcs.extend(phases.iter().filter_map(|&phase| to_nearest(phase, slower)));
            arcs.extend(slower.iter().filter_map(|&phase| to_nearest(phase, &phases)));
        }
        in_slower_clip.insert(name, phases);
    }
    arcs
}

/// Clips may each have their own names for a step, such as `walk_L` and `run_L`. So where two have
/// equally many markers whose names the other lacks, those are paired in order.
fn arcs_by_order(slower: &[Marker], faster: &[Marker]) -> Vec<Arc> {
    let only_in = |own: &[Marker], other: &[Marker]| {
        let shared = phases_by_name(other);
        let unshared = own.iter().filter(|marker| !shared.contains_key(&marker.name));
        Vec::from_iter(unshared.map(|marker| marker.position))
    };
    let (slower, faster) = (only_in(slower, faster), only_in(faster, slower));
    if slower.len() != faster.len() {
        return Vec::new();
    }
    slower.into_iter().zip(faster).filter_map(|(a, b)| Arc::between(a.min(b), a.max(b))).collect()
}

fn phases_by_name(markers: &[Marker]) -> BTreeMap<u32, Vec<f64>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for marker in markers {
        by_name.entry(marker.name).or_default().push(marker.position);
    }
    by_name
}

/// The arc from `phase` to the nearest of `others`, which are in order, unless it is on one.
fn to_nearest(phase: f64, others: &[f64]) -> Option<Arc> {
    let next = others.partition_point(|&other| other < phase);
    let ahead = others.get(next).copied().unwrap_or(others[0] + 1.0);
    let behind = others[..next].last().copied().unwrap_or(others[others.len() - 1] - 1.0);
    let (low, high) =
        if ahead - phase <= phase - behind { (phase, ahead) } else { (behind, phase) };
    Arc::between(low, high)
}

fn union(arcs: &[Arc]) -> Vec<Arc> {
    let mut sorted = arcs.to_vec();
    sorted.sort_by(|a, b| a.start.total_cmp(&b.start));
    let mut joined = Vec::<Arc>::new();
    for arc in sorted {
        match joined.last_mut() {
            Some(last) if arc.start <= last.end => last.end = last.end.max(arc.end),
            _ => joined.push(arc),
        }
    }
    // The last may run on over the first few.
    let Some((last, earlier)) = joined.split_last_mut() else { return joined };
    let mut covered = 0;
    while let Some(arc) = earlier.get(covered).filter(|arc| arc.start + 1.0 <= last.end) {
        last.end = last.end.max(arc.end + 1.0);
        covered += 1;
    }
    joined.split_off(covered)
}
