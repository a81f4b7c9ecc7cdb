//! What a layer samples at one instant.

use arrayvec::ArrayVec;
use glam::{DQuat, DVec3};

use super::Mixer;
use crate::bake::{Baked, Segment};
use crate::math::{Trs, unit};

/// A mix has more than [`Mixer::MOST_CLIPS`] only in a fade between two requests that cannot fit
/// together.
const MOST_SAMPLES: usize = 2 * Mixer::MOST_CLIPS;

/// A clip at a time, with its weight in a mix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub clip: u32,
    pub time: f64,
    pub weight: f64,
}

impl Sample {
    #[inline(always)]
    pub fn segment<'a>(&self, character: &'a Baked) -> Segment<'a> {
        character.clip(self.clip).timeline.segment(self.time)
    }
}

/// Samples with weights above zero that sum to 1, oldest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mix(pub ArrayVec<Sample, MOST_SAMPLES>);

impl Mix {
    /// A function for any bone's pose, in scalar `f64`, by the same rule as the kernel.
    pub fn poser(&self, character: &Baked) -> impl Fn(usize) -> Trs {
        let terms = self.0.iter().map(|sample| {
            (sample.segment(character), character.clip(sample.clip).additive, sample.weight)
        });
        let terms: ArrayVec<_, MOST_SAMPLES> = terms.collect();
        move |bone| {
            if let [(segment, additive, _)] = &terms[..] {
                return character.channels.sample(bone, segment, *additive);
            }
            let (mut translation, mut scale) = (DVec3::ZERO, DVec3::ZERO);
            let mut rotation = DQuat::from_array([0.0; 4]);
            for &(ref segment, additive, weight) in &terms {
                let pose = character.channels.sample(bone, segment, additive);
                translation += pose.translation * weight;
                rotation += pose.rotation
                    * if rotation.dot(pose.rotation) < 0.0 { -weight } else { weight };
                scale += pose.scale * weight;
            }
            Trs { translation, rotation: unit(rotation), scale }
        }
    }
}
