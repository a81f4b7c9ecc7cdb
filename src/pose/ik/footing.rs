//! What feet remember from tick to tick, for a batch of instances.
//!
//! Vectors are along the world's axes, and heights are from the placement's origin.

use bytemuck::{Pod, Zeroable, cast_slice_mut};

use super::lock::Lock;
use super::per_foot::PerFoot;
use crate::pose::kernel::Row;
use crate::support::store::clone_reusing_memory;

/// A lane that is all zeros starts afresh. What is there for feet that a lane lacks means nothing.
#[derive(Debug, Default)]
pub(crate) struct FootIkState {
    pub(super) body: Body,
    pub(super) feet: PerFoot<Foot>,
}

clone_reusing_memory!(FootIkState { body, feet });

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(32))]
pub(super) struct Body {
    /// There has been a tick.
    pub is_settled: Row,
    /// Where the placement was then: the nearest in `f32`, and what that leaves over.
    pub origin: [[Row; 3]; 2],
    pub hips: [Row; 2],
    /// That of a body that pitches.
    pub slope: [Row; 2],
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(32))]
pub(super) struct Foot {
    pub lock: Lock,
    /// How far it was moved in the last tick, the ground's height aside.
    pub shift: [Row; 3],
    /// Where it was probed, in the world.
    pub position: [Row; 3],
    pub has_ground: Row,
    /// That of the ground that it is on or is being lifted for.
    pub height: [Row; 2],
    /// How far it is pressed down to the floor.
    pub press: Row,
    /// Uphill, and as long as the tangent of its tilt.
    pub slope: [Row; 3],
}

impl FootIkState {
    /// Makes room for a body with so many feet.
    pub fn fit(&mut self, feet: usize) {
        self.feet.fit(feet);
    }

    /// All that belongs to one lane, with its feet last.
    pub fn numbers_of(&mut self, lane: usize) -> impl Iterator<Item = &mut f32> {
        let rows = rows(&mut self.body).iter_mut().chain(self.feet.iter_mut().flat_map(rows));
        rows.map(move |row| &mut row[lane])
    }
}

fn rows<T: Pod>(nothing_but_rows: &mut T) -> &mut [Row] {
    cast_slice_mut(std::slice::from_mut(nothing_but_rows))
}
