use bytemuck::{Pod, Zeroable};

/// Under the ankle, under the toes, and where the toes are about to be.
pub(crate) type FootProbes = [Probe; 3];

/// A question to the host: what ground is under this point? See
/// [`Crowd::plant_feet`](crate::Crowd::plant_feet).
///
/// ```
/// /// Stairs that go up along z, and end at a drop.
/// fn answer(probe: &mut cavalcade::Probe) {
///     let [_, _, z] = probe.position();
///     if z < 6.0 {
///         probe.set_ground(0.17 * (z / 0.3).floor(), [0.0, 1.0, 0.0]);
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Probe {
    position: [f32; 3],
    instance: u32,
    pub(crate) ground: [f32; 4],
}

impl Probe {
    /// From a position, and then the bits of an instance's index.
    #[inline(always)]
    pub(super) fn new(question: [f32; 4]) -> Self {
        bytemuck::cast([question, [0.0; 4]])
    }

    #[inline(always)]
    pub(super) fn question(&self) -> [f32; 4] {
        bytemuck::cast_ref::<_, [[f32; 4]; 2]>(self)[0]
    }

    /// Where to look, in the world. Ground counts if it is within a leg's length of the instance's
    /// placement, above or below.
    #[inline]
    pub fn position(&self) -> [f32; 3] {
        self.position
    }

    /// The [index](crate::Instance::index) of the instance that asks.
    #[inline]
    pub fn instance_index(&self) -> usize {
        self.instance as usize
    }

    /// Answers with the ground's coordinate along the world's up axis, and its normal at any length.
    /// A probe that is left unanswered, or is given a normal of zero, has no ground.
    #[inline]
    pub fn set_ground(&mut self, height: f32, [x, y, z]: [f32; 3]) {
        self.ground = [x, y, z, height];
    }
}
