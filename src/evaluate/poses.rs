//! The structure-of-arrays pose buffer.

use super::Plan;
use crate::pose::kernel::{CacheLine, Width};
use crate::support::error::{ensure, error};
use crate::support::store::{Index, grow};
use crate::{Affine, BoneId, Crowd, Instance, Result};

/// Every bone of the instances in one frame, for hosts that read poses on the CPU. Keep one, and
/// fill it each frame with [`Frame::write_poses`](crate::Frame::write_poses).
///
/// ```
/// use cavalcade::{Affine, Crowd, Evaluator, Poses, View};
///
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
///
/// let mut poses = Poses::new();
/// Evaluator::new().plan(&crowd, View::all())?.write_poses(&mut poses);
/// let [_, height, _] = poses.bone(steed, horse.bone("Saddle")?)?.translation();
/// assert!(height > 1.0);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Poses {
    lines: Vec<CacheLine>,
    /// By slot. Those of earlier frames have an older stamp.
    locations: Vec<Location>,
    stamp: u64,
    /// By slot, for those whose poses leave out their placements.
    placements: Vec<Affine>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Location {
    stamp: u64,
    generation: u32,
    character: u64,
    first_line: usize,
    bones: u32,
    lane: u8,
    width: Width,
    is_placed: bool,
}

impl Poses {
    /// Creates an empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// The matrix of one bone of an instance, in world space unless the view is in model space.
    ///
    /// # Errors
    /// `InvalidArgument` if the instance was not in the view. `WrongCharacter` for a foreign bone.
    pub fn bone(&self, instance: Instance, bone: BoneId) -> Result<Affine> {
        let location = self.location(instance)?;
        let own = bone.character == location.character && bone.index < location.bones;
        ensure!(own, WrongCharacter, "the bone is not from the character of {instance:?}");
        Ok(self.read(instance, location, bone.index()))
    }

    /// The matrices of all the bones of an instance, in its character's order.
    ///
    /// # Errors
    /// `InvalidArgument` if the instance was not in the view.
    pub fn bones(&self, instance: Instance) -> Result<impl ExactSizeIterator<Item = Affine>> {
        let location = self.location(instance)?;
        Ok((0..location.bones as usize).map(move |bone| self.read(instance, location, bone)))
    }

    #[inline]
    fn read(&self, instance: Instance, location: &Location, bone: usize) -> Affine {
        let posed =
            location.width.read(&self.lines[location.first_line..], bone, location.lane.into());
        if location.is_placed { self.placements[instance.index] * posed } else { posed }
    }

    fn location(&self, instance: Instance) -> Result<&Location> {
        let is_current =
            |it: &&Location| it.stamp == self.stamp && it.generation == instance.generation;
        let location = self.locations.get(instance.index()).filter(is_current);
        location.ok_or_else(|| error!(InvalidArgument, "{instance:?} was not in the view"))
    }

    /// Notes where each of the frame's instances will be, and gives the matrices to fill.
    pub(super) fn prepare(&mut self, crowd: &Crowd, plan: &Plan) -> &mut [CacheLine] {
        self.stamp += 1;
        grow(&mut self.locations, crowd.index_bound());
        let mut first_line = 0;
        for block in &plan.blocks {
            for (rig, positions) in plan.parts_of(block) {
                let (character, width) = (&crowd.registry.rigs()[rig].character.0, block.width());
                let lanes = plan.members[positions].iter().enumerate();
                for (lane, &index) in lanes.filter(|&(_, &index)| plan.wants(index)) {
                    self.locations[index] = Location {
                        stamp: self.stamp,
                        generation: crowd.registry.instance(index).generation,
                        character: character.fingerprint,
                        first_line,
                        bones: character.bones.len() as u32,
                        lane: lane as u8,
                        width,
                        is_placed: false,
                    };
                }
                first_line += character.bones.len() * width.lines_per_matrix();
            }
        }
        grow(&mut self.lines, first_line);
        &mut self.lines[..first_line]
    }

    /// Gives `instance` the bones that were posed for `representative`, at its own placement.
    pub(super) fn place(&mut self, instance: Instance, representative: Index, placement: Affine) {
        let Instance { index, generation } = instance;
        self.locations[index] =
            Location { generation, is_placed: true, ..self.locations[representative] };
        grow(&mut self.placements, self.locations.len());
        self.placements[index] = placement;
    }
}
