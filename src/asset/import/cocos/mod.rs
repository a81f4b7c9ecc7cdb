//! Cocos Studio 1.x armatures, and the Flash XML form that the same runtimes read.
//!
//! Both are read into a [`source::Source`]. Cocos interpolates skews and scales, and adds a
//! parent's to its child's, so its poses are worked out by its own rules and then keyed by ours.

mod channels;
mod cycles;
mod easing;
mod json;
mod nesting;
mod rig;
mod source;
mod timeline;
mod xml;

use rig::Rig;
use source::{Movement, Source};
use timeline::Timeline;

use super::context::Context;
use super::resample;
use crate::support::error::{ensure, warning};
use crate::{Armature, Clip, Error, Result};

pub(super) fn import(text: &str, context: &mut Context) -> Result<Vec<Armature>> {
    let mut sources = if text.trim_start().starts_with('<') {
        super::xml::parse(text, |root| xml::read(root, context))?
    } else {
        json::read(text, context)?
    };
    for Source { name, .. } in sources.extract_if(.., |source| source.bones.is_empty()) {
        context.warn(warning!(Malformed, "armature \"{name}\" is left out: it has no bones"));
    }
    ensure!(!sources.is_empty(), InvalidHierarchy, "the file has no armature with bones");

    let armatures = sources.iter().map(|source| {
        convert(source, context).map_err(|e| e.about(format_args!("armature \"{}\"", source.name)))
    });
    nesting::nest(armatures.collect::<Result<_>>()?, &sources, context)
}

fn convert(source: &Source, context: &mut Context) -> Result<Armature> {
    let mut rig = Rig::new(source)?;
    let mut timelines = Vec::new();
    for movement in &source.movements {
        let timeline = Timeline::new(movement, &source.bones, &mut context.budget);
        let timeline = timeline.map_err(about(movement))?;
        rig.analyze_clip(&timeline);
        timelines.push(timeline);
    }

    let mut armature = Armature::new(&source.name, rig.bones(context)?)?;
    for (movement, timeline) in source.movements.iter().zip(timelines) {
        let pose = |time, side| rig.pose(&timeline, time, side);
        let tracks = resample::tracks(&armature, &timeline.breaks, pose, &mut context.budget);
        armature.add_clip(Clip {
            tracks: tracks.map_err(about(movement))?,
            displays: timeline.displays(armature.bones()),
            markers: timeline.markers,
            ..Clip::new(&movement.name, timeline.duration)
        })?;
    }
    Ok(armature)
}

fn about(movement: &Movement) -> impl Fn(Error) -> Error {
    |error| error.about(format_args!("clip \"{}\"", movement.name))
}
