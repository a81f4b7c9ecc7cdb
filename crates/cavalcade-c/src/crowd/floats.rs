//! Morphs and other float channels.

use cavalcade::FloatId;

use super::access::{change_all, each_of_one_character, handles, read};
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::character::CavalcadeFloat;
use crate::pointers::{array, outputs};
use crate::result::{CavalcadeResult, Result, guard};
use crate::scratch::Scratch;

/// Holds morphs or other float channels at given values, whatever the instances play. `values` has
/// `channel_count` numbers for the first instance, then as many for the second, and so on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_floats(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    channels: *const CavalcadeFloat,
    channel_count: usize,
    values: *const f32,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let values = array(values, count.saturating_mul(channel_count), "values")?;
        Ok(crowd.set_floats_bulk(all, &ids(channels, channel_count)?, values)?)
    })
}

/// Gives a channel that cavalcade_crowd_set_floats holds back to the instances' clips.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_clear_float(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    channel: CavalcadeFloat,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        each_of_one_character(crowd, all, |crowd, instance| {
            crowd.clear_float(instance, channel.into())
        })
    })
}

/// Gets the values of float channels after all fades and layers: `channel_count` numbers for the first
/// instance, then as many for the second, and so on. They have the same bits on every platform.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_floats(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    channels: *const CavalcadeFloat,
    channel_count: usize,
    out: *mut f32,
) -> CavalcadeResult {
    guard(|| {
        let (crowd, all) = (read(crowd)?, handles(instances, count, "instances")?);
        let out = outputs(out, count.saturating_mul(channel_count), "out")?;
        Ok(crowd.floats_bulk(&all, &ids(channels, channel_count)?, out)?)
    })
}

unsafe fn ids(channels: *const CavalcadeFloat, count: usize) -> Result<Scratch<FloatId>> {
    Ok(array(channels, count, "channels")?.iter().map(|&channel| channel.into()).collect())
}
