//! Float channels, from the unbaked curves.

use crate::character::KeySide;
use crate::playback::{ClipSample, check_time};
use crate::pose::inputs::PoseOptions;
use crate::support::error::ensure;
use crate::{Armature, Crowd, Instance, Result};

/// Each of an instance's float channels, `ahead` seconds from now. `armature` is the one that its
/// character was baked from.
///
/// # Errors
/// `StaleInstance` if the instance has been despawned, and `InvalidArgument` if `ahead` is out of
/// range or the armature has other channels than the instance.
#[doc(hidden)]
pub fn floats(
    crowd: &Crowd,
    instance: Instance,
    ahead: f64,
    armature: &Armature,
) -> Result<Vec<f64>> {
    check_time("time ahead", ahead)?;
    let inputs = crowd
        .pose_inputs(crowd.registry.resolve(instance)?, PoseOptions { ahead, ..PoseOptions::NOW });
    let (name, channels) = (armature.name(), armature.float_channels());
    ensure!(
        channels == inputs.character().floats.channels,
        InvalidArgument,
        "{instance:?} is not of {name}"
    );

    let value = |channel: usize| {
        let keyed = |it: ClipSample| {
            let curve = armature.clips().get(it.clip as usize)?.float(channel)?;
            Some(curve.sample(it.time, KeySide::After))
        };
        let mut value = 0.0;
        inputs.base_samples(|it| {
            value += it.weight * keyed(it).unwrap_or(channels[channel].default.into())
        });
        for (layer, mask) in inputs.layers.with_masks() {
            let strength = layer.weight * mask.map_or(1.0, |it| it.by_float()[channel].into());
            let replaced = if layer.additive { 0.0 } else { value };
            layer.playback.samples(layer.context, ahead, |it| {
                value += keyed(it).map_or(0.0, |key| (key - replaced) * it.weight * strength);
            });
        }
        inputs.floats.values.get(channel).filter(|it| !it.is_nan()).map_or(value, |&set| set.into())
    };
    Ok((0..channels.len()).map(value).collect())
}
