//! Layers and overrides in bone queries, by the kernel's rules.

use glam::DVec4;
use smallvec::SmallVec;

use super::inputs::PoseInputs;
use super::kernel::{each, pass};
use super::model::{Local, ModelPose};
use super::query::Lanes;
use super::sample::{Sampler, blend_channel};
use super::solve::{Quat, Vector};
use crate::character::Property;
use crate::support::math::{Doubles, MAX_DOUBLES};

/// One layer of each lane.
struct LayerLanes<'a, R> {
    sampler: Sampler<'a, R>,
    strength: R,
    /// These two are 1 or 0.
    additive: R,
    model_space: R,
    masks: [Option<&'a [f32]>; MAX_DOUBLES],
}

/// Rotations, each with the position of its bone in the set.
type ByPosition<R> = SmallVec<[(usize, Quat<R>); 8]>;

impl<R: Doubles> LayerLanes<'_, R> {
    #[inline(always)]
    fn weight(&self, bone: u32) -> R {
        let mask = |lane: usize| self.masks[lane].map_or(1.0, |it| it[bone as usize].into());
        self.strength * self.strength.gather(mask)
    }
}

impl<'a, R: Doubles> ModelPose<'a, R> {
    /// Applies each lane's first layer, then each one's second, and so on.
    #[inline(never)]
    pub(super) fn apply_layers(&mut self, lanes: &[PoseInputs<'a>]) {
        let (zero, mut stacks) = (self.zero, Lanes::new());
        stacks.extend(lanes.iter().map(|it| it.layers.iter()));
        let mut was_corrected = false;
        loop {
            let (sampler, masks) = (Sampler::new(self.character), [None; MAX_DOUBLES]);
            let mut all =
                LayerLanes { sampler, strength: zero, additive: zero, model_space: zero, masks };
            for (lane, stack) in stacks.iter_mut().enumerate() {
                for layer in stack.filter(|layer| layer.weight > 0.0) {
                    let (total_weight, strength) =
                        lanes[lane].options.sample_layer(&layer, all.sampler.lane(zero, lane));
                    if total_weight > 0.0 {
                        all.sampler.normalise(lane, total_weight);
                        all.strength.lanes_mut()[lane] = strength;
                        all.additive.lanes_mut()[lane] = layer.additive.into();
                        all.model_space.lanes_mut()[lane] = layer.model_space.into();
                        all.masks[lane] = layer.mask;
                        break;
                    }
                }
            }
            if all.sampler.is_empty() {
                return;
            }
            let mut corrected = ByPosition::new();
            if all.model_space.lanes().contains(&1.0) {
                self.find_corrections(&all, &mut corrected);
            }
            was_corrected |= !corrected.is_empty();
            self.apply_layer(&all, was_corrected);
            corrected.into_iter().for_each(|(position, it)| self.locals[position].0[1] = it);
        }
    }

    #[inline(never)]
    fn apply_layer(&mut self, layer: &LayerLanes<'_, R>, was_corrected: bool) {
        let (zero, channels) = (self.zero, &self.character.channels);
        pass!(zero, {
            for (bone, Local(local)) in self.bones.iter().zip(&mut *self.locals) {
                let weight = layer.weight(bone);
                for (number, property) in channels.of_bone[bone as usize].each() {
                    let value = &mut local[property as usize];
                    if channels.is_keyed(number) && weight.any_gt(zero) {
                        let values = [*value, layer.sampler.channel(number, property)];
                        *value = blend_channel(property, values, weight, layer.additive);
                    } else if was_corrected && property == Property::Rotation {
                        let rest = Quat::splat(zero, channels.rest[number as usize].map(f64::from));
                        *value = blend_unkeyed([*value, rest], weight, layer.additive);
                    }
                }
            }
        });
    }

    /// Finds the rotation, after the layer, of each bone that it corrects in any lane. See
    /// `kernel::model_space`.
    #[inline(never)]
    fn find_corrections(&self, layer: &LayerLanes<'_, R>, corrected: &mut ByPosition<R>) {
        let (zero, character) = (self.zero, self.character);
        let (mut differences, mut pending) = (ByPosition::new(), SmallVec::<[_; 16]>::new());
        let parent_of = |bone: u32| character.bones[bone as usize].parent.map(|it| it as u32);
        pass!(zero, {
            let corrects = {
                #[inline(always)]
                |bone: u32| {
                    let above = layer.weight(parent_of(bone).unwrap_or(bone));
                    (layer.weight(bone) - above) * layer.model_space
                }
            };
            for bone in self.bones.iter() {
                let (mut next, mut difference) = (Some(bone), Quat::splat(zero, DVec4::W));
                if !corrects(bone).any_gt(zero) {
                    continue;
                }
                while let Some(bone) = next {
                    let position = self.position_of(bone);
                    if let Some(known) = differences.iter().rfind(|it| it.0 == position) {
                        difference = known.1;
                        break;
                    }
                    pending.push((bone, position));
                    next = parent_of(bone);
                }
                while let Some((bone, position)) = pending.pop() {
                    let Local([_, beneath, Quat { axis: scale, .. }]) = self.locals[position];
                    let number = character.channels.of_bone[bone as usize].rotation;
                    let is_keyed = character.channels.is_keyed(number);
                    let own = match is_keyed {
                        true => layer.sampler.channel(number, Property::Rotation),
                        false => Quat::splat(
                            zero,
                            character.channels.rest[number as usize].map(f64::from),
                        ),
                    };
                    let (seen, weight) = (difference * own, layer.weight(bone));
                    let values = [beneath, seen.where_else(corrects(bone), own)];
                    let posed = match is_keyed {
                        true => blend_channel(Property::Rotation, values, weight, layer.additive),
                        false => blend_unkeyed(values, weight, layer.additive),
                    };
                    if corrects(bone).any_gt(zero) {
                        corrected.push((position, posed));
                    }
                    let one = zero.constant(1.0);
                    let [x, y, z] =
                        each!(i in 0..3 => (-one).where_else(-[scale.x, scale.y, scale.z][i], one));
                    difference = (posed.conjugate() * seen).unit();
                    difference.axis =
                        difference.axis.times(Vector { x: y * z, y: z * x, z: x * y });
                    differences.push((position, difference));
                }
            }
        });
    }

    /// Few overrides are on the bones that a query needs, so each lane takes its own in turn.
    #[inline(never)]
    pub(super) fn apply_overrides(&mut self, lane: usize, inputs: &PoseInputs<'_>) {
        inputs.overrides.for_each(|bone, change| {
            if let Some(position) = self.bones.position_of(bone) {
                let alignment = &self.character.channels.alignments[bone as usize];
                let changed =
                    change.apply(alignment.restore(&self.locals[position].lane(lane), false));
                self.locals[position].set_lane(lane, &alignment.align(&changed, false));
            }
        });
    }
}

/// A rotation that no clip moves keeps its bits, unless some layer has corrected it.
#[inline(always)]
fn blend_unkeyed<R: Doubles>(
    values @ [beneath, over]: [Quat<R>; 2],
    weight: R,
    additive: R,
) -> Quat<R> {
    let (zero, gap) = (weight.constant(0.0), beneath.add_scaled(over, weight.constant(-1.0)));
    let weight = zero.where_else(additive, weight.where_else(gap.dot(gap), zero));
    blend_channel(Property::Rotation, values, weight, zero)
}
