//! The `MOTION` section, read a row at a time.

use std::sync::Arc;

use glam::DVec3;

use super::cursor::Cursor;
use super::hierarchy::{Channel, Joint, Kind};
use super::rows::Rows;
use crate::asset::armature::Track;
use crate::asset::import::BvhPositions;
use crate::asset::import::context::Context;
use crate::support::error::{ensure, warning};
use crate::support::math::{Trs, rotation_about};
use crate::{Clip, Curve, Interpolation, Result};

/// The file's one clip, unless it has no frames.
pub(super) fn read(
    cursor: &mut Cursor,
    joints: &[Joint],
    mut positions: BvhPositions,
    context: &mut Context,
) -> Result<Option<Clip>> {
    let (frames, frame_time) = header(cursor)?;
    let width: usize = joints.iter().map(|joint| joint.channels.len()).sum();
    let Some(mut rows) = Rows::new(cursor, frames, width) else {
        warn_of_spare_lines(cursor, context);
        return Ok(None);
    };
    let capacity = rows.capacity(cursor);
    let moving = joints.iter().enumerate().filter(|(_, joint)| !joint.channels.is_empty());
    let recorders = moving.map(|(index, joint)| Recorder::new(index, joint, capacity, context));
    let mut recorders = recorders.collect::<Result<Vec<_>>>()?;

    while let Some(row) = rows.next(cursor, context)? {
        if positions == BvhPositions::Detect {
            positions = detect_positions(joints, row, context);
        }
        let mut values = row.iter().copied();
        recorders.iter_mut().for_each(|recorder| recorder.record(&mut values, positions));
    }
    warn_of_spare_lines(cursor, context);

    let frames = rows.count();
    let times: Arc<[f64]> = (0..frames).map(|frame| frame as f64 * frame_time).collect();
    let tracks = recorders.into_iter().map(|recorder| recorder.finish(&times)).collect();
    Ok(Some(Clip { tracks, ..Clip::new("clip0", times[frames - 1]) }))
}

/// The number of frames, and the seconds between them.
fn header(cursor: &mut Cursor) -> Result<(usize, f64)> {
    cursor.accept(":");
    cursor.expect("Frames")?;
    cursor.accept(":");
    let frames = cursor.count()?;
    cursor.expect("Frame")?;
    cursor.expect("Time")?;
    cursor.accept(":");
    let seconds = cursor.number()?;
    ensure!(seconds > 0.0 || frames <= 1, InvalidKeys, "the frame time is {seconds}, not positive");
    Ok((frames, seconds.abs()))
}

fn warn_of_spare_lines(cursor: &mut Cursor, context: &mut Context) {
    if cursor.row().is_some() {
        let line = cursor.line();
        context.warn(warning!(Malformed, "line {line} on is left out, as it is no whole frame"));
    }
}

/// Bones keep their lengths, so below a root, positions that replace an offset stay near it, and
/// those that add to it stay near zero.
fn detect_positions(joints: &[Joint], row: &[f64], context: &mut Context) -> BvhPositions {
    let columns = joints.iter().flat_map(|joint| joint.channels.iter().map(move |c| (joint, c)));
    let mut from_zero = 0.0;
    let mut from_offset = 0.0;
    let mut root_has_offset = false;
    for ((Joint { bone, .. }, channel), value) in columns.zip(row) {
        let offset = f64::from(bone.rest.translation()[channel.axis]);
        match (channel.kind, bone.parent) {
            (Kind::Position, None) => root_has_offset |= offset != 0.0,
            (Kind::Position, Some(_)) => {
                from_zero += value.abs();
                from_offset += (value - offset).abs();
            }
            _ => {}
        }
    }
    if from_zero == from_offset && root_has_offset {
        context.warn(warning!(
            Ambiguous => AddBvhPositions,
            "the root's positions are taken to replace its OFFSET"
        ));
    }
    if from_zero < from_offset { BvhPositions::Add } else { BvhPositions::Replace }
}

/// Gathers one joint's keys, for the kinds of channel that it has.
struct Recorder<'a> {
    index: usize,
    joint: &'a Joint,
    translations: Option<Vec<[f32; 3]>>,
    rotations: Option<Vec<[f32; 4]>>,
    scales: Option<Vec<[f32; 3]>>,
}

impl<'a> Recorder<'a> {
    fn new(index: usize, joint: &'a Joint, frames: usize, context: &mut Context) -> Result<Self> {
        let has = |kind| joint.channels.iter().any(|channel| channel.kind == kind);
        let kinds = [Kind::Position, Kind::Rotation, Kind::Scale].map(has);
        context.budget.spend_keys(frames * kinds.iter().filter(|&&keyed| keyed).count())?;
        Ok(Self {
            index,
            joint,
            translations: kinds[0].then(|| Vec::with_capacity(frames)),
            rotations: kinds[1].then(|| Vec::with_capacity(frames)),
            scales: kinds[2].then(|| Vec::with_capacity(frames)),
        })
    }

    /// Takes this joint's values from the front of a row.
    fn record(&mut self, row: impl Iterator<Item = f64>, positions: BvhPositions) {
        let offset = DVec3::from(self.joint.bone.rest.translation().map(f64::from));
        let mut pose = Trs { translation: offset, ..Trs::IDENTITY };
        for (&Channel { kind, axis }, value) in self.joint.channels.iter().zip(row) {
            match kind {
                Kind::Position if positions == BvhPositions::Add => pose.translation[axis] += value,
                Kind::Position => pose.translation[axis] = value,
                Kind::Rotation => {
                    pose.rotation *= rotation_about(DVec3::AXES[axis], value.to_radians());
                }
                Kind::Scale => pose.scale[axis] = value,
            }
        }
        let pose = pose.narrow();
        self.translations.iter_mut().for_each(|keys| keys.push(pose.translation()));
        self.rotations.iter_mut().for_each(|keys| keys.push(pose.rotation()));
        self.scales.iter_mut().for_each(|keys| keys.push(pose.scale()));
    }

    fn finish(self, times: &Arc<[f64]>) -> (usize, Track) {
        let linear = Interpolation::Linear;
        let track = Track {
            translation: self.translations.map(|values| Curve::shortest(linear, times, values)),
            rotation: self.rotations.map(|values| Curve::shortest(linear, times, values)),
            scale: self.scales.map(|values| Curve::shortest(linear, times, values)),
        };
        (self.index, track)
    }
}
