//! The `.ExportJson` that Cocos Studio writes.

use std::collections::{BTreeMap, HashMap};

use glam::DVec2;
use serde::Deserialize;

use super::channels::Channels;
use super::easing::Easing;
use super::source::{self, BoneNames, Key, Movement, Source, SourceBone, Track};
use crate::Result;
use crate::import::context::Context;
use crate::import::json;

/// From this version on, keys have frame numbers and are relative to the setup pose.
const COMBINED: f32 = 0.3;
/// From this version on, skews are unbounded.
const UNWRAPPED: f32 = 1.0;

const ARMATURE_DISPLAY: f64 = 1.0;

#[derive(Deserialize)]
struct File {
    armature_data: Vec<ArmatureData>,
    #[serde(default)]
    animation_data: Vec<AnimationData>,
    content_scale: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ArmatureData {
    name: String,
    version: f32,
    bone_data: Vec<BoneData>,
}

#[derive(Deserialize)]
struct BoneData {
    name: String,
    parent: Option<String>,
    #[serde(default)]
    display_data: Vec<DisplayData>,
    #[serde(flatten)]
    pose: Pose,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DisplayData {
    name: Option<String>,
    display_type: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AnimationData {
    name: String,
    mov_data: Vec<MovementData>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MovementData {
    name: String,
    #[serde(rename = "dr")]
    frames: f64,
    #[serde(rename = "drTW")]
    ticks: f64,
    #[serde(rename = "lp")]
    looping: Option<bool>,
    #[serde(rename = "sc")]
    speed: Option<f64>,
    #[serde(rename = "twE")]
    easing: f64,
    mov_bone_data: Vec<TrackData>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TrackData {
    name: String,
    #[serde(rename = "dl")]
    delay: f64,
    frame_data: Vec<KeyData>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct KeyData {
    #[serde(rename = "fi")]
    frame: f64,
    #[serde(rename = "dr")]
    frames: Option<f64>,
    #[serde(rename = "dI")]
    display: f64,
    #[serde(rename = "twE")]
    easing: f64,
    #[serde(rename = "twEP")]
    easing_parameters: Option<Vec<f64>>,
    #[serde(rename = "tweenFrame")]
    tweens: Option<bool>,
    #[serde(rename = "evt")]
    event: Option<String>,
    #[serde(flatten)]
    pose: Pose,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Pose {
    x: f64,
    y: f64,
    k_x: f64,
    k_y: f64,
    c_x: Option<f64>,
    c_y: Option<f64>,
}

pub(super) fn read(text: &str, context: &mut Context) -> Result<Vec<Source>> {
    let file: File = json::parse(text)?;
    let animations = file.animation_data.into_iter().map(|data| (data.name, data.mov_data));
    let mut movements: HashMap<_, _> = animations.collect();
    let armatures = file.armature_data.iter().map(|data| {
        let reader = Reader { version: data.version, unit: file.content_scale.unwrap_or(1.0) };
        let movements = movements.remove(&data.name).unwrap_or_default();
        let armature = reader.armature(data, &movements, context);
        armature.map_err(|e| e.about(format_args!("armature {:?}", data.name)))
    });
    armatures.collect()
}

struct Reader {
    version: f32,
    unit: f64,
}

impl Reader {
    fn armature(
        &self,
        data: &ArmatureData,
        movements: &[MovementData],
        context: &mut Context,
    ) -> Result<Source> {
        let names = BoneNames::new(data.bone_data.iter().map(|bone| bone.name.as_str()), context)?;
        let bones = data.bone_data.iter().map(|bone| self.bone(bone, &names));
        let bones = bones.collect::<Result<Vec<_>>>()?;
        let movements = movements.iter().map(|movement| {
            self.movement(movement, &bones, &names, context)
                .map_err(|e| e.about(format_args!("clip {:?}", movement.name)))
        });
        Ok(Source { name: data.name.clone(), movements: movements.collect::<Result<_>>()?, bones })
    }

    fn bone(&self, data: &BoneData, names: &BoneNames) -> Result<SourceBone> {
        let displays = (0..).zip(&data.display_data);
        let nested = displays.filter(|(_, display)| display.display_type == ARMATURE_DISPLAY);
        let combined = self.version >= COMBINED;
        Ok(SourceBone {
            name: data.name.clone(),
            parent: names.parent(data.parent.as_deref())?,
            setup: if combined { self.channels(&data.pose) } else { Channels::IDENTITY },
            nested: nested.filter_map(|(index, each)| Some((index, each.name.clone()?))).collect(),
        })
    }

    fn movement(
        &self,
        data: &MovementData,
        bones: &[SourceBone],
        names: &BoneNames,
        context: &mut Context,
    ) -> Result<Movement> {
        let ticks = if data.ticks == 0.0 { data.frames } else { data.ticks };
        let mut tracks = BTreeMap::new();
        for track in &data.mov_bone_data {
            let Some(bone) = names.target(&track.name, context) else { continue };
            context.budget.keys.spend(track.frame_data.len())?;
            let keys = self.keys(&track.frame_data, &bones[bone].setup, data.easing as i64)?;
            tracks.extend(Track::new(keys, track.delay, ticks).map(|track| (bone, track)));
        }
        let (speed, looping) = (data.speed.unwrap_or(1.0), data.looping.unwrap_or(true));
        Ok(Movement { name: data.name.clone(), frames: data.frames, ticks, speed, looping, tracks })
    }

    fn keys(&self, data: &[KeyData], setup: &Channels, fallback_easing: i64) -> Result<Vec<Key>> {
        let (mut keys, mut elapsed) = (Vec::new(), 0.0);
        for key in data {
            let own = self.channels(&key.pose);
            let parameters = key.easing_parameters.as_deref().unwrap_or_default();
            keys.push(Key {
                frame: if self.version >= COMBINED { key.frame } else { elapsed },
                channels: Channels {
                    position: own.position + setup.position,
                    skew: own.skew + setup.skew,
                    scale: own.scale + (setup.scale - 1.0),
                },
                display: source::display(key.display),
                easing: match key.tweens {
                    Some(false) => Easing::Hold,
                    _ => Easing::new(key.easing as i64, parameters, fallback_easing)?,
                },
                turns: 0.0,
                event: key.event.clone().unwrap_or_default(),
            });
            elapsed += key.frames.unwrap_or(1.0);
        }
        if self.version < UNWRAPPED {
            source::unwrap_skews(&mut keys);
        }
        if self.version < COMBINED {
            source::close(&mut keys, elapsed);
        }
        Ok(keys)
    }

    fn channels(&self, pose: &Pose) -> Channels {
        Channels {
            position: DVec2::new(pose.x, pose.y) * self.unit,
            skew: DVec2::new(pose.k_x, pose.k_y),
            scale: DVec2::new(pose.c_x.unwrap_or(1.0), pose.c_y.unwrap_or(1.0)),
        }
    }
}
