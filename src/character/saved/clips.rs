//! The records of clips.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use bytemuck::{cast, cast_slice, cast_slice_mut};

use crate::Result;
use crate::character::{
    Baked, BakedClip, BoundsPadding, Channels, Chunk, FootContacts, Frames, Marker, Motion,
};
use crate::support::error::ensure;
use crate::support::math::all_finite;
use crate::support::store::Memo;
use crate::support::wire::character::{self as record, Bytes};
use crate::support::wire::{check_index, check_numbers};

pub(super) fn to_record<'a>(character: &'a Baked, clip: &'a BakedClip) -> record::Clip<'a> {
    let (times, keys) = character.frames.of(&clip.timeline);
    let mut keys = Cow::Borrowed(cast_slice(keys));
    if cfg!(target_endian = "big") {
        swap_bytes(keys.to_mut(), &character.channels);
    }
    let markers = character.markers[clip.markers.clone()].iter();
    let ends = |span: &Range<f64>| (span.start, span.end);
    let contacts = clip.foot_contacts.contacts.iter();
    record::Clip {
        name: &clip.name,
        is_additive: clip.additive,
        times: times.into(),
        keys: Bytes(keys),
        markers: markers.map(|marker| (marker.position, marker.name)).collect(),
        displays: clip.displays.iter().map(|(&bone, keys)| (bone, keys.clone())).collect(),
        root_motion: clip.motion.as_ref().map(|motion| record::RootMotion {
            up: motion.up.into(),
            pivot: motion.pivot.into(),
            path: motion.keys().iter().map(|&(time, key)| (time, key.into())).collect(),
        }),
        contacts: contacts.map(|(&foot, spans)| (foot, spans.iter().map(ends).collect())).collect(),
        implied_velocity: clip.foot_contacts.implied_velocity.into(),
        padding: [clip.padding, clip.limb_padding].map(|padding| [padding.shift, padding.growth]),
    }
}

/// The clips, with the frames and the markers of them all.
pub(super) fn from_records(
    character: &record::Character<'_>,
    channels: &Channels,
) -> Result<(Vec<BakedClip>, Frames, Vec<Marker>)> {
    let is_rest = |clip: &record::Clip<'_>| {
        clip.times.last() == Some(&0.0)
            && !clip.is_additive
            && clip.markers.is_empty()
            && clip.root_motion.is_none()
    };
    ensure!(character.clips.last().is_some_and(is_rest), Malformed, "it has no rest pose");
    let mut frames = Frames::new(channels.frame_chunks());
    let mut markers = Vec::new();
    let clips = character.clips.iter().map(|clip| {
        let baked = from_record(character, clip, channels, &mut frames, &mut markers);
        baked.map_err(|e| e.about(format_args!("clip \"{}\"", clip.name)))
    });
    let mut clips: Vec<_> = clips.collect::<Result<_>>()?;
    clips.iter_mut().rev().take(1).for_each(|rest| rest.poses_bones = false);
    frames.shrink_to_fit();
    Ok((clips, frames, markers))
}

fn from_record(
    character: &record::Character<'_>,
    clip: &record::Clip<'_>,
    channels: &Channels,
    frames: &mut Frames,
    markers: &mut Vec<Marker>,
) -> Result<BakedClip> {
    let duration = clip.times.last().copied().unwrap_or_default();
    ensure!(
        clip.times.len() > 1 && clip.times[0] == 0.0 && (duration as f32).is_finite(),
        Malformed,
        "it has under two frames, does not start at 0, or never ends"
    );
    check_times("frames", clip.times.iter().copied(), duration)?;
    check_times("markers", clip.markers.iter().map(|&(time, _)| time), duration)?;
    let first_marker = markers.len();
    for &(position, name) in &clip.markers {
        check_index("marker", name as usize, character.marker_names.len())?;
        markers.push(Marker { position, name });
    }

    let bone = |index: usize| check_index("bone", index, character.bones.len());
    let mut displays = BTreeMap::new();
    for (index, keys) in &clip.displays {
        displays.insert(bone(*index)?, keys.clone());
    }
    let mut contacts = BTreeMap::new();
    for (index, spans) in &clip.contacts {
        contacts.insert(bone(*index)?, spans.iter().map(|&(start, end)| start..end).collect());
    }
    check_numbers("its bounds", clip.padding.into_iter().flatten())?;
    check_numbers("its velocity", clip.implied_velocity)?;
    let [padding, limb_padding] =
        clip.padding.map(|[shift, growth]| BoundsPadding { shift, growth });

    Ok(BakedClip {
        timeline: frames.push(clip.times.to_vec(), keys(clip, channels)?),
        name: clip.name.into(),
        duration,
        additive: clip.is_additive,
        poses_bones: true,
        motion: clip.root_motion.as_ref().map(motion).transpose()?,
        foot_contacts: FootContacts { contacts, implied_velocity: clip.implied_velocity.into() },
        markers: first_marker..markers.len(),
        displays,
        padding,
        limb_padding,
        made_from: None,
        clip_bounds: Memo::default(),
    })
}

pub(super) fn check_times(what: &str, times: impl Iterator<Item = f64>, end: f64) -> Result<()> {
    let is_sorted = [0.0].into_iter().chain(times).chain([end]).is_sorted();
    ensure!(is_sorted, Malformed, "its {what} are out of order, or outside it");
    Ok(())
}

fn motion(record: &record::RootMotion) -> Result<Motion> {
    let numbers = record.path.iter().flat_map(|&(time, key)| key.into_iter().chain([time]));
    check_numbers("its root motion", numbers.chain(record.pivot))?;
    let is_in_order = record.path.is_sorted_by_key(|&(time, _)| time);
    ensure!(is_in_order && !record.path.is_empty(), Malformed, "its root motion is out of order");
    let keys = record.path.iter().map(|&(time, key)| (time, key.into())).collect();
    Ok(Motion::from_keys(record.up.into(), record.pivot.into(), keys))
}

fn keys(clip: &record::Clip<'_>, channels: &Channels) -> Result<Vec<Chunk>> {
    let (bytes, frame_chunks) = (&*clip.keys.0, channels.frame_chunks());
    let needed = clip.times.len().checked_mul(frame_chunks * size_of::<Chunk>());
    ensure!(needed == Some(bytes.len()), Malformed, "its keys do not match its frames");
    let mut keys = vec![Chunk([0; 8]); clip.times.len() * frame_chunks];
    cast_slice_mut(&mut keys).copy_from_slice(bytes);
    if cfg!(target_endian = "big") {
        swap_bytes(cast_slice_mut(&mut keys), channels);
    }
    for pair in channels.pairs.iter().filter(|pair| !pair.narrow) {
        let both = |frame: &[Chunk]| [0, 1].map(|which| frame[pair.first_chunk as usize + which]);
        let is_finite = |frame| all_finite(&cast::<_, [f32; 8]>(both(frame)));
        ensure!(keys.chunks(frame_chunks).all(is_finite), Malformed, "a key is not finite");
    }
    Ok(keys)
}

/// Reverses the bytes of each number in some whole frames.
fn swap_bytes(keys: &mut [u8], channels: &Channels) {
    let widths = channels.pairs.iter().flat_map(|it| if it.narrow { &[2][..] } else { &[4, 4] });
    for (chunk, &width) in keys.chunks_mut(size_of::<Chunk>()).zip(widths.cycle()) {
        chunk.chunks_mut(width).for_each(<[u8]>::reverse);
    }
}

pub(super) fn made_clips<'a>(clips: &[BakedClip]) -> Option<record::Extension<'a>> {
    let links = (0..).zip(clips).filter_map(|(made, clip)| Some([made, clip.made_from?]));
    Some(Vec::from_iter(links)).filter(|it| !it.is_empty()).map(record::Extension::MadeClips)
}

pub(super) fn link_made_clips(
    clips: &mut [BakedClip],
    extensions: &[record::Extension<'_>],
) -> Result<()> {
    for extension in extensions {
        let record::Extension::MadeClips(links) = extension else { continue };
        // The last clip is the rest pose.
        let checked =
            |clip: u32, clips: &[BakedClip]| check_index("clip", clip as usize, clips.len() - 1);
        for &[made, source] in links {
            checked(source, clips)?;
            let made = &mut clips[checked(made, clips)?];
            ensure!(!made.additive, Malformed, "an additive clip is made for a gait");
            made.made_from = Some(source);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::character::Pair;

    #[test]
    fn keys_change_their_byte_order_number_by_number() {
        let pairs =
            vec![Pair { first_chunk: 0, narrow: true }, Pair { first_chunk: 1, narrow: false }];
        let (keyed, of_bone, rest, alignments) = Default::default();
        let channels = Channels { keyed, pairs, of_bone, rest, alignments };
        let mut keys = Vec::from_iter(0..96);
        swap_bytes(&mut keys, &channels);
        let starts = Vec::from_iter(keys.chunks(16).map(|chunk| chunk[0]));
        assert_eq!(starts, [1, 19, 35, 49, 67, 83]);
    }
}
