//! Blend channels, and the animated numbers that users add to nodes, as float channels.

use std::collections::{BTreeMap, BTreeSet};

use ufbx::{AnimProp, BlendChannel, BlendKeyframe, Element, PropFlags, PropType, Scene};

use super::names::Names;
use super::{bone_of, nodes};
use crate::asset::import::context::Context;
use crate::asset::import::floats::NodeFloats;
use crate::asset::work::Cost;
use crate::character::{MAX_FLOAT, MIN_SHAPE_GAP};
use crate::{FloatChannel, Result};

const BLEND_WEIGHT: &str = "DeformPercent";
const LOOKUP: Cost = Cost(100);

/// A blend channel's weight is in these units.
const PERCENT: f64 = 100.0;

/// Which properties are channels. By element and property, it has the number of each among the
/// [`NodeFloats`], and what its values are divided by.
#[derive(Default)]
pub(super) struct Properties<'a>(BTreeMap<(u32, &'a str), (usize, f64)>);

impl Properties<'_> {
    pub fn find(&self, element: &Element, property: &str) -> Option<(usize, f64)> {
        self.0.get(&(element.element_id, property)).copied()
    }

    pub fn of_blend_channel(&self, channel: &BlendChannel) -> Option<usize> {
        Some(self.find(&channel.element, BLEND_WEIGHT)?.0)
    }
}

pub(super) fn read<'a>(
    scene: &'a Scene,
    names: &Names,
    context: &mut Context,
) -> Result<(NodeFloats, Properties<'a>)> {
    let (mut floats, mut properties) = (NodeFloats::default(), Properties::default());
    let mut morph_names = BTreeSet::new();
    for (bone, node) in nodes(scene).enumerate() {
        for deformer in node.mesh.iter().flat_map(|mesh| &mesh.blend_deformers) {
            context.budget.work.spend(1 + deformer.channels.len(), LOOKUP)?;
            for channel in &deformer.channels {
                let key = (channel.element.element_id, BLEND_WEIGHT);
                if properties.0.contains_key(&key) || channel.keyframes.is_empty() {
                    continue;
                }
                // Maya puts the deformer's name in front.
                let name = names.of(&channel.element, "morph", channel.element.typed_id as usize);
                let own =
                    name.strip_prefix(&*deformer.element.name).and_then(|it| it.strip_prefix('.'));
                let full_weights =
                    Vec::from_iter(shapes(channel).map(|it| it.target_weight as f32));
                let morph = FloatChannel {
                    name: own.filter(|it| !it.is_empty()).unwrap_or(&name).into(),
                    default: channel.weight as f32,
                    full_weights: if full_weights.is_empty() { vec![1.0] } else { full_weights },
                };
                morph_names.insert(morph.name.clone());
                let number = floats.push(bone, morph, &mut context.budget)?;
                properties.0.insert(key, (number, PERCENT));
                // Before version 7, the keys are on a property of the mesh that drives the weight.
                let drivers = channel.element.connections_dst.iter();
                for driver in
                    drivers.filter(|it| it.dst_prop == BLEND_WEIGHT && !it.src_prop.is_empty())
                {
                    properties
                        .0
                        .insert((driver.src.element_id, &driver.src_prop), (number, PERCENT));
                }
            }
        }
    }

    for animated in scene.anim_layers.iter().flat_map(|layer| &layer.anim_props) {
        let (element, name) = (&animated.element, &*animated.prop_name);
        let Some(bone) = ufbx::as_node(element).and_then(bone_of) else { continue };
        let Some(property) = element.props.find_prop(name) else { continue };
        let is_own =
            property.flags.has_any(PropFlags::USER_DEFINED) && property.type_ == PropType::Number;
        // Before version 7, a blend channel is keyed as a property of its node.
        let is_new =
            !properties.0.contains_key(&(element.element_id, name)) && !morph_names.contains(name);
        if is_own && is_new && changes(animated) {
            let default = property.value_vec4.x as f32;
            let channel = FloatChannel { name: name.into(), default, full_weights: Vec::new() };
            let number = floats.push(bone, channel, &mut context.budget)?;
            properties.0.insert((element.element_id, name), (number, 1.0));
        }
    }
    Ok((floats, properties))
}

/// A channel's shapes in order, without any that is at the weight of another or of the base mesh.
pub(super) fn shapes(channel: &BlendChannel) -> impl Iterator<Item = &BlendKeyframe> {
    let mut last = f32::NEG_INFINITY;
    channel.keyframes.iter().filter(move |key| {
        let weight = key.target_weight as f32;
        let is_apart =
            (MIN_SHAPE_GAP..=MAX_FLOAT).contains(&weight.abs()) && weight - last >= MIN_SHAPE_GAP;
        if is_apart {
            last = weight;
        }
        is_apart
    })
}

/// Whether a property's keys ever take it from its own value.
pub(super) fn changes(property: &AnimProp) -> bool {
    let rest =
        property.element.props.find_prop(&property.prop_name).map_or(0.0, |it| it.value_vec4.x);
    let mut curves = property.anim_value.curves.iter().flatten();
    curves
        .any(|curve| !curve.keyframes.is_empty() && [curve.min_value, curve.max_value] != [rest; 2])
}
