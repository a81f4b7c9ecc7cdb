//! The ground query that foot IK asks the host to answer.

use std::fmt;

use bytemuck::{Pod, Zeroable};

/// Under the ankle, under the toes, and where the toes are about to be.
pub(super) type FootProbes = [Probe; 3];

/// A query for the ground under one point, which the host answers. See
/// [`Crowd::plant_feet`](crate::Crowd::plant_feet).
///
/// For a host that answers in another language, a probe is 32 bytes of plain data: three `f32`s of
/// position, the instance's index as a `u32`, three `f32`s of normal, and the height as an `f32`.
///
/// ```
/// /// Stairs that go up along z, and end at a drop.
/// fn answer(probe: &mut cavalcade::Probe) {
///     let [_, _, z] = probe.position();
///     if z < 6.0 {
///         probe.set_ground(0.17 * (z / 0.3).floor(), [0.0, 1.0, 0.0]);
///     }
/// }
///
/// let knight = cavalcade::load("data/rider.glb")?.bake()?;
/// let mut crowd = cavalcade::Crowd::new();
/// let climber = crowd.spawn(&knight, cavalcade::Affine::from_translation([0.0, 0.0, 0.4]))?;
/// let foot = knight.bone("Foot.L")?;
/// let [_, level, _] = crowd.bone(climber, foot)?.translation();
///
/// crowd.set_legs(climber, &cavalcade::Legs::new(&knight)?)?;
/// crowd.plant_feet(|probes| probes.iter_mut().for_each(answer))?;
/// let [_, raised, _] = crowd.bone(climber, foot)?.translation();
/// assert!((raised - level - 0.17).abs() < 0.01);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Probe {
    /// A position, and then the bits of an instance's index.
    pub(super) query: [f32; 4],
    /// A normal, and then a height.
    pub(crate) ground: [f32; 4],
}

impl Probe {
    #[inline(always)]
    pub(super) fn new(query: [f32; 4]) -> Self {
        Self { query, ground: [0.0; 4] }
    }

    /// The point to test, in world space. Ground counts if it is within one leg length above or
    /// below the instance's placement, or two for the probe ahead of a foot.
    #[inline]
    pub fn position(&self) -> [f32; 3] {
        let [x, y, z, _] = self.query;
        [x, y, z]
    }

    /// The [index](crate::Instance::index) of the instance whose foot this is.
    #[inline]
    pub fn instance_index(&self) -> usize {
        self.query[3].to_bits() as usize
    }

    /// Answers with the ground's coordinate along the world's up axis, and its normal, of any
    /// length. A probe has no ground if it is unanswered, or its normal does not point upwards.
    #[inline]
    pub fn set_ground(&mut self, height: f32, [x, y, z]: [f32; 3]) {
        self.ground = [x, y, z, height];
    }
}

impl fmt::Debug for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Probe").field("position", &self.position()).finish_non_exhaustive()
    }
}
