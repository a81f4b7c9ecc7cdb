//! The XML that DragonBones 2 exports from Flash: y is down, angles are in degrees, and keys are
//! in the armature's space.

use std::collections::BTreeMap;

use glam::DVec2;

use super::channels::Channels;
use super::easing::Easing;
use super::source::{self, BoneNames, Key, Movement, Source, SourceBone, Track};
use crate::Result;
use crate::asset::import::context::Context;
use crate::asset::import::xml::Element;
use crate::support::math::Invert;

pub(super) fn read(root: Element, context: &mut Context) -> Result<Vec<Source>> {
    // Some versions have three parts, so only the first can be taken for a number.
    let major =
        root.optional_text("version").and_then(|v| v.trim().split('.').next()?.parse().ok());
    let position = if major >= Some(2_u32) { ["cocos2d_x", "cocos2d_y"] } else { ["x", "y"] };
    let animations =
        root.items("animations", "animation").map(|each| Ok((each.text("name")?, each)));
    let animations = animations.collect::<Result<Vec<_>>>()?;
    let armatures = || root.items("armatures", "armature");
    let names = armatures().map(|armature| armature.text("name")).collect::<Result<Vec<_>>>()?;
    let animations = source::pair_animations(names, animations, context);

    let armatures = armatures().zip(animations).map(|(armature, animation)| {
        let name = armature.text("name")?;
        let names = armature.children("b").map(|bone| bone.text("name"));
        let names = BoneNames::new(names.collect::<Result<Vec<_>>>()?, context);
        let names = names.map_err(|e| armature.locate_error(e))?;
        let bones = armature.children("b").map(|element| bone(element, &names));
        let bones = bones.collect::<Result<Vec<_>>>()?;

        let reader = Reader { position, bones: &bones, names };
        let movements = animation.into_iter().flat_map(|each| each.children("mov"));
        let movements = movements.map(|movement| reader.movement(movement, context));
        Ok(Source { name: name.into(), movements: movements.collect::<Result<_>>()?, bones })
    });
    armatures.collect()
}

fn bone(element: Element, names: &BoneNames) -> Result<SourceBone> {
    let mut nested = Vec::new();
    for (index, display) in (0..).zip(element.children("d")) {
        if display.flag_or("isArmature", false)? {
            nested.push((index, display.text("name")?.into()));
        }
    }
    let parent =
        names.parent(element.optional_text("parent")).map_err(|e| element.locate_error(e))?;
    Ok(SourceBone { name: element.text("name")?.into(), parent, setup: Channels::IDENTITY, nested })
}

struct Reader<'a> {
    /// The attributes that hold a key's position.
    position: [&'static str; 2],
    bones: &'a [SourceBone],
    names: BoneNames<'a>,
}

impl Reader<'_> {
    fn movement(&self, element: Element, context: &mut Context) -> Result<Movement> {
        let (frames, ticks) = (element.number_or("dr", 0.0)?, element.number_or("drTW", 0.0)?);
        let ticks = if ticks == 0.0 { frames } else { ticks };
        let fallback_easing = easing_code(element)?;

        let mut written = BTreeMap::new();
        for track in element.children("b") {
            let name = track.text("name")?;
            let Some(bone) = self.names.target(name, context) else { continue };
            if written.contains_key(&bone) {
                source::warn_of_second_track(name, "first", context);
                continue;
            }
            let mut keys = Vec::new();
            let mut end = 0.0;
            for key in track.children("f") {
                context.budget.spend_keys(1)?;
                keys.push(self.key(key, end, fallback_easing, context)?);
                end += key.number_or("dr", 1.0)?;
            }
            written.insert(bone, (track, keys, end));
        }

        let mut tracks = BTreeMap::new();
        for (&bone, (track, keys, end)) in &written {
            let mut keys = keys.clone();
            if let Some((_, parent, _)) = self.bones[bone].parent.and_then(|p| written.get(&p)) {
                keys.iter_mut().for_each(|key| make_local(key, parent));
            }
            source::unwrap_skews(&mut keys);
            source::close(&mut keys, *end);
            // The runtime rounds this product as an `f32`, where 0.7 × 10 is 7.
            let period = (ticks as f32 * track.number_or("sc", 1.0)? as f32).floor().into();
            let track = Track::new(keys, track.number_or("dl", 0.0)?, period);
            tracks.extend(track.map(|track| (bone, track)));
        }
        let name = element.text("name")?.into();
        let looping = element.flag_or("lp", true)?;
        Ok(Movement { name, frames, ticks, speed: 1.0, looping, tracks })
    }

    fn key(
        &self,
        key: Element,
        frame: f64,
        fallback_easing: i64,
        context: &mut Context,
    ) -> Result<Key> {
        let pair = |[x, y]: [&str; 2], default| {
            Result::Ok(DVec2::new(key.number_or(x, default)?, key.number_or(y, default)?))
        };
        let flip = DVec2::new(1.0, -1.0);
        if key.optional_text("mov").is_some() {
            source::warn_of_nested_clip(context);
        }
        Ok(Key {
            frame,
            channels: Channels {
                position: pair(self.position, 0.0)? * flip,
                skew: pair(["kX", "kY"], 0.0)?.map(f64::to_radians) * flip,
                scale: pair(["cX", "cY"], 1.0)?,
            },
            display: source::display(key.number_or("dI", 0.0)?),
            easing: if key.flag_or("tweenFrame", true)? {
                Easing::new(easing_code(key)?, &[], fallback_easing, context)
            } else {
                Easing::Hold
            },
            turns: key.number_or("twR", 0.0)?,
            event: key.optional_text("evt").unwrap_or_default().into(),
        })
    }
}

/// Moves `key` into the space of the parent's key that spans it, leaving out that one's scale.
fn make_local(key: &mut Key, parent: &[Key]) {
    let next = parent.partition_point(|other| other.frame <= key.frame);
    if let Some(above) = parent.get(next.saturating_sub(1)) {
        let above = Channels { scale: DVec2::ONE, ..above.channels };
        key.channels =
            Channels::from_matrix(above.matrix().inverse_or_nan() * key.channels.matrix());
    }
}

/// Flash writes `NaN` for no easing, and 2 for the curve that Cocos numbers 3.
fn easing_code(element: Element) -> Result<i64> {
    if element.optional_text("twE").is_some_and(|text| text.trim().eq_ignore_ascii_case("NaN")) {
        return Ok(0);
    }
    let code = element.number_or("twE", 0.0)? as i64;
    Ok(if code == 2 { 3 } else { code })
}
