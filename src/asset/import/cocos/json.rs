//! The `.ExportJson` that Cocos Studio writes.

use std::collections::BTreeMap;

use glam::DVec2;

use super::channels::Channels;
use super::easing::Easing;
use super::source::{self, BoneNames, Key, Movement, Source, SourceBone, Track};
use crate::Result;
use crate::asset::import::context::Context;
use crate::asset::import::json::{self, Flag, objects};

/// From this version on, keys have frame numbers and are relative to the setup pose.
const COMBINED: f32 = 0.3;
/// From this version on, skews are unbounded.
const UNWRAPPED: f32 = 1.0;

const ARMATURE_DISPLAY: f64 = 1.0;

objects! {
    struct File {
        "armature_data" => armature_data: Vec<ArmatureData>,
        "animation_data" => animation_data: Vec<AnimationData>,
        "content_scale" => content_scale: Option<f64>,
    }

    struct ArmatureData {
        "name" => name: String,
        "version" => version: f32,
        "bone_data" => bone_data: Vec<BoneData>,
    }

    struct BoneData {
        "name" => name: String,
        "parent" => parent: Option<String>,
        "display_data" => display_data: Vec<DisplayData>,
        ; ..pose: Pose
    }

    struct DisplayData {
        "name" => name: Option<String>,
        "displayType" => display_type: f64,
    }

    struct AnimationData {
        "name" => name: String,
        "mov_data" => mov_data: Vec<MovementData>,
    }

    struct MovementData {
        "name" => name: String,
        "dr" => frames: f64,
        "drTW" => ticks: f64,
        "lp" => looping: Option<Flag>,
        "sc" => speed: Option<f64>,
        "twE" => easing: f64,
        "mov_bone_data" => mov_bone_data: Vec<TrackData>,
    }

    struct TrackData {
        "name" => name: String,
        "dl" => delay: f64,
        "frame_data" => frame_data: Vec<KeyData>,
    }

    struct KeyData {
        "fi" => frame: f64,
        "dr" => frames: Option<f64>,
        "dI" => display: f64,
        "twE" => easing: f64,
        "twEP" => easing_parameters: Vec<f64>,
        "tweenFrame" => tweens: Option<Flag>,
        "evt" => event: String,
        "mov" => nested_clip: String,
        ; ..pose: Pose
    }

    struct Pose {
        "x" => x: f64,
        "y" => y: f64,
        "kX" => k_x: f64,
        "kY" => k_y: f64,
        "cX" => c_x: Option<f64>,
        "cY" => c_y: Option<f64>,
    }
}

pub(super) fn read(text: &str, context: &mut Context) -> Result<Vec<Source>> {
    let file: File = json::parse(text)?;
    let animations = file.animation_data.iter().map(|data| (&*data.name, &data.mov_data[..]));
    let names = file.armature_data.iter().map(|data| &*data.name);
    let movements = source::pair_animations(names, animations, context);
    let armatures = file.armature_data.iter().zip(movements).map(|(data, movements)| {
        let reader = Reader { version: data.version, unit: file.content_scale.unwrap_or(1.0) };
        let armature = reader.armature(data, movements.unwrap_or_default(), context);
        armature.map_err(|e| e.about(format_args!("armature \"{}\"", data.name)))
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
                .map_err(|e| e.about(format_args!("clip \"{}\"", movement.name)))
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
            context.budget.spend_keys(track.frame_data.len())?;
            let keys =
                self.keys(&track.frame_data, &bones[bone].setup, data.easing as i64, context);
            let Some(new) = Track::new(keys, track.delay, ticks) else { continue };
            if tracks.insert(bone, new).is_some() {
                source::warn_of_second_track(&track.name, "last", context);
            }
        }
        let speed = data.speed.unwrap_or(1.0);
        let looping = data.looping != Some(Flag(false));
        Ok(Movement { name: data.name.clone(), frames: data.frames, ticks, speed, looping, tracks })
    }

    fn keys(
        &self,
        data: &[KeyData],
        setup: &Channels,
        fallback_easing: i64,
        context: &mut Context,
    ) -> Vec<Key> {
        let mut keys = Vec::new();
        let mut elapsed = 0.0;
        for key in data {
            if !key.nested_clip.is_empty() {
                source::warn_of_nested_clip(context);
            }
            let own = self.channels(&key.pose);
            keys.push(Key {
                frame: if self.version >= COMBINED { key.frame } else { elapsed },
                channels: Channels {
                    position: own.position + setup.position,
                    skew: own.skew + setup.skew,
                    scale: own.scale + (setup.scale - 1.0),
                },
                display: source::display(key.display),
                easing: match key.tweens {
                    Some(Flag(false)) => Easing::Hold,
                    _ => Easing::new(
                        key.easing as i64,
                        &key.easing_parameters,
                        fallback_easing,
                        context,
                    ),
                },
                turns: 0.0,
                event: key.event.clone(),
            });
            elapsed += key.frames.unwrap_or(1.0);
        }
        if self.version < UNWRAPPED {
            source::unwrap_skews(&mut keys);
        }
        if self.version < COMBINED {
            source::close(&mut keys, elapsed);
        }
        keys
    }

    fn channels(&self, pose: &Pose) -> Channels {
        Channels {
            position: DVec2::new(pose.x, pose.y) * self.unit,
            skew: DVec2::new(pose.k_x, pose.k_y),
            scale: DVec2::new(pose.c_x.unwrap_or(1.0), pose.c_y.unwrap_or(1.0)),
        }
    }
}
