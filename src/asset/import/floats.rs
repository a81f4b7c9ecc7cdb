//! Naming a file's morphs and other animated numbers, and merging those that are one channel.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::budget::Budget;
use crate::asset::armature::QUALIFIER;
use crate::character::{FloatChannel, MorphLayout, MorphSlot};
use crate::support::error::error;
use crate::{Armature, Clip, Curve, Result};

/// The memory that one takes, with a short name, in an armature and a character.
const CHANNEL_BYTES: usize = 256;

/// The float channels as a file has them: each on one node. Morphs come first.
#[derive(Default)]
pub(super) struct NodeFloats {
    channels: Vec<(usize, FloatChannel)>,
}

/// For each of the file's channels, the weight of each of its shapes.
pub(super) type Slots = Vec<Vec<MorphSlot>>;

impl NodeFloats {
    /// Returns the number by which clips key the channel, until [`add_to`](Self::add_to).
    pub fn push(
        &mut self,
        bone: usize,
        channel: FloatChannel,
        budget: &mut Budget,
    ) -> Result<usize> {
        budget
            .spend_bytes(CHANNEL_BYTES * channel.full_weights.len().max(1) + channel.name.len())?;
        channel.check_value(channel.default).map_err(|e| error!(InvalidKeys, "{e}"))?;
        self.channels.push((bone, channel));
        Ok(self.channels.len() - 1)
    }

    /// Gives an armature that has neither yet its channels and its clips.
    ///
    /// A face, its teeth and its lashes often have morphs of one name. Those become one channel if they
    /// always have one value, and otherwise each gets its node's name in front.
    pub fn add_to(
        self,
        armature: &mut Armature,
        mut clips: Vec<Clip>,
        budget: &mut Budget,
    ) -> Result<Slots> {
        // glTF keys all of a node's morphs or none. A blink on a layer is not meant to shut the mouth.
        for clip in &mut clips {
            let moves = |number: usize, curve: &Curve<1>| {
                curve.hull().any(|[value]| value != f64::from(self.channels[number].1.default))
            };
            // A clip that keys nothing else is a neutral face, and is meant to reset them all.
            if !clip.tracks.is_empty() || clip.floats.iter().any(|(&it, curve)| moves(it, curve)) {
                clip.floats.retain(|&number, curve| moves(number, curve));
            }
        }
        let is_shared = self.shared_names(&clips);
        let (mut index_of_name, mut indices) = (BTreeMap::<Arc<str>, usize>::new(), Vec::new());
        let mut repeats = BTreeMap::<String, usize>::new();
        for (bone, channel) in &self.channels {
            let mut name = channel.name.clone();
            if !is_shared.contains(&*name) {
                let qualified = format!("{}{QUALIFIER}{name}", armature.bones[*bone].name);
                budget.spend_bytes(2 * qualified.len())?;
                name = (&*qualified).into();
                let count = repeats.entry(qualified.clone()).or_insert(1);
                while index_of_name.contains_key(&name) || is_shared.contains(&*name) {
                    *count += 1;
                    name = format!("{qualified} ({count})").into();
                }
            }
            indices.push(*index_of_name.entry(name.clone()).or_insert_with(|| {
                armature.floats.push(FloatChannel { name, ..channel.clone() });
                armature.floats.len() - 1
            }));
        }
        for mut clip in clips {
            clip.floats = clip.floats.into_iter().map(|(it, curve)| (indices[it], curve)).collect();
            armature.add_clip(clip)?;
        }

        let layout = MorphLayout::of(&armature.floats);
        let slots = layout.slots(&armature.floats);
        let morphs = indices.into_iter().take_while(|&index| index < layout.channels);
        Ok(morphs
            .map(|index| layout.indices(index).map(|it| slots[it].clone()).collect())
            .collect())
    }

    /// The names for which one channel is enough.
    fn shared_names(&self, clips: &[Clip]) -> BTreeSet<&str> {
        let mut curves = vec![Vec::new(); self.channels.len()];
        for (index, clip) in clips.iter().enumerate() {
            clip.floats.iter().for_each(|(&number, curve)| curves[number].push((index, curve)));
        }
        let mut namesakes = BTreeMap::<&str, Vec<_>>::new();
        for ((bone, channel), curves) in self.channels.iter().zip(curves) {
            namesakes.entry(channel.name()).or_default().push((bone, (channel, curves)));
        }
        namesakes.retain(|_, all| {
            let bones = BTreeSet::from_iter(all.iter().map(|it| it.0));
            bones.len() == all.len() && all.windows(2).all(|pair| pair[0].1 == pair[1].1)
        });
        namesakes.into_keys().collect()
    }
}
