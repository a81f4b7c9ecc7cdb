//! The records of float channels.

use std::collections::BTreeSet;

use super::clips::check_times;
use crate::Result;
use crate::character::{Baked, BakedClip, FloatChannel, Floats, MAX_FLOAT, MIN_SHAPE_GAP};
use crate::support::error::ensure;
use crate::support::wire::character::{self as record, Extension};
use crate::support::wire::check_index;

pub(super) fn to_records(character: &Baked) -> impl Iterator<Item = Extension<'_>> {
    // The last clip is the rest pose.
    let own = 0..character.clips.len() - 1;
    let boneless = Vec::from_iter(own.filter(|&clip| !character.clips[clip].poses_bones));
    let boneless = (!boneless.is_empty()).then_some(Extension::BonelessClips(boneless));
    channels_to_record(character).into_iter().chain(boneless)
}

fn channels_to_record(character: &Baked) -> Option<Extension<'_>> {
    let floats = Some(&character.floats).filter(|it| !it.channels.is_empty())?;
    let channels = floats.channels.iter().map(|it| record::FloatChannel {
        name: &it.name,
        default: it.default,
        full_weights: (&it.full_weights).into(),
    });
    let clips = floats.clips.iter().enumerate().filter_map(|(index, clip)| {
        let (times, values) = floats.of(clip.as_ref()?);
        Some(record::FloatClip {
            clip: index,
            keyed: clip.as_ref()?.keyed.iter().map(|&it| it > 0.0).collect(),
            times: times.into(),
            values: values.into(),
        })
    });
    Some(Extension::Floats(record::Floats {
        channels: channels.collect(),
        reaches: (&floats.reaches).into(),
        clips: clips.collect(),
    }))
}

/// Also marks those of `clips` that have only float curves.
pub(super) fn from_records(
    extensions: &[Extension<'_>],
    clips: &mut [BakedClip],
) -> Result<Floats> {
    for extension in extensions {
        let Extension::BonelessClips(boneless) = extension else { continue };
        for &clip in boneless {
            clips[check_index("clip", clip, clips.len() - 1)?].poses_bones = false;
        }
    }
    let record = extensions.iter().find_map(|it| match it {
        Extension::Floats(record) => Some(record),
        _ => None,
    });
    let Some(record) = record else { return Ok(Floats::new(Vec::new())) };
    let channels: Vec<_> = record.channels.iter().map(channel).collect::<Result<_>>()?;
    let names = BTreeSet::from_iter(channels.iter().map(FloatChannel::name));
    ensure!(
        !names.is_empty() && names.len() == channels.len(),
        Malformed,
        "its float channels are missing, or share a name"
    );
    let is_in_order = channels.is_sorted_by_key(|it| !it.is_morph())
        && record.clips.is_sorted_by(|a, b| a.clip < b.clip);
    ensure!(is_in_order, Malformed, "its float channels or their clips are out of order");

    let mut floats = Floats::new(channels);
    let has_reaches = record.reaches.len() == floats.reaches.len()
        && record.reaches.iter().all(|it| (0.0..=f32::MAX).contains(it));
    ensure!(has_reaches, Malformed, "its morphs have no valid bounds");
    floats.reaches = record.reaches.to_vec();
    for record::FloatClip { clip: index, keyed, times, values } in &record.clips {
        let clip = &clips[check_index("clip", *index, clips.len() - 1)?];
        let is_whole = keyed.len() == floats.channels.len()
            && times.len() > 1
            && times[0] == 0.0
            && times.len().checked_mul(floats.frame_len()) == Some(values.len());
        let name = &clip.name;
        ensure!(is_whole, Malformed, "the float keys of clip \"{name}\" do not match its frames");
        ensure!(are_in_range(values), Malformed, "a float key of clip \"{name}\" is out of range");
        check_times("float frames", times.iter().copied(), clip.duration)?;
        floats.push((*index, clip.additive), keyed.iter().copied(), times.to_vec(), values);
    }
    Ok(floats)
}

fn channel(record: &record::FloatChannel<'_>) -> Result<FloatChannel> {
    let &record::FloatChannel { name, default, ref full_weights } = record;
    let channel = FloatChannel { name: name.into(), default, full_weights: full_weights.to_vec() };
    ensure!(
        are_in_range(&[default])
            && are_in_range(full_weights)
            && channel.min_shape_gap() >= MIN_SHAPE_GAP,
        Malformed,
        "float channel \"{name}\" has a number that is out of range or out of order"
    );
    Ok(channel)
}

fn are_in_range(values: &[f32]) -> bool {
    values.iter().all(|it| it.abs() <= MAX_FLOAT)
}
