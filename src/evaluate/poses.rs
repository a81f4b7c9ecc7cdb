//! The structure-of-arrays pose buffer.

use super::Frame;
use crate::error::{ensure, error};
use crate::kernel::Matrix;
use crate::reuse::grow;
use crate::{Affine, BoneId, Instance, Result};

/// Every bone of the instances in one frame, for hosts that read poses on the CPU. Keep one, and
/// fill it each frame with [`Frame::write_poses`].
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
    matrices: Vec<Matrix>,
    /// By slot. Those of earlier frames have an older stamp.
    places: Vec<Place>,
    stamp: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    stamp: u64,
    generation: u32,
    character: u32,
    first: usize,
    bones: u32,
    lane: u32,
}

impl Poses {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// One bone of an instance.
    ///
    /// # Errors
    /// If the instance was not in the view, or the bone is another character's.
    pub fn bone(&self, instance: Instance, bone: BoneId) -> Result<Affine> {
        let place = self.place(instance)?;
        let own = bone.character == place.character;
        ensure!(own, WrongCharacter, "the bone is not from the character of {instance:?}");
        Ok(self.matrices[place.first + bone.index()].lane(place.lane as usize))
    }

    /// All the bones of an instance, in its character's order.
    ///
    /// # Errors
    /// If the instance was not in the view.
    pub fn bones(&self, instance: Instance) -> Result<impl ExactSizeIterator<Item = Affine>> {
        let Place { first, bones, lane, .. } = *self.place(instance)?;
        Ok(self.matrices[first..][..bones as usize]
            .iter()
            .map(move |bone| bone.lane(lane as usize)))
    }

    fn place(&self, instance: Instance) -> Result<&Place> {
        let place = self.places.get(instance.index());
        let current =
            |place: &&Place| (place.stamp, place.generation) == (self.stamp, instance.generation);
        place
            .filter(current)
            .ok_or_else(|| error!(InvalidArgument, "{instance:?} was not in the view"))
    }

    /// Notes where each of the frame's instances will be, and gives the matrices to fill.
    pub(super) fn prepare(&mut self, Frame { crowd, plan, .. }: &Frame<'_>) -> &mut [Matrix] {
        self.stamp += 1;
        grow(&mut self.places, crowd.index_bound());
        let mut first = 0;
        for row in &plan.rows {
            let Some(character) = row[0].map(|index| crowd.baked(index)) else { continue };
            let bones = character.bones.len();
            for (lane, &index) in
                row.iter().flatten().enumerate().filter(|&(_, &it)| plan.wants(it))
            {
                self.places[index] = Place {
                    stamp: self.stamp,
                    generation: crowd.slots[index].generation,
                    character: character.serial,
                    first,
                    bones: bones as u32,
                    lane: lane as u32,
                };
            }
            first += bones + 1;
        }
        grow(&mut self.matrices, first);
        &mut self.matrices[..first]
    }
}
