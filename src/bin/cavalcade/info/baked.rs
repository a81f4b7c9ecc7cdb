//! What `info` says of a baked character. It has an asset's keys, with `null` for what baking
//! leaves out.

use std::collections::HashSet;

use anyhow::Result;
use cavalcade::Character;
use serde_json::{Value, json};

use super::{floats_json, parents, write_floats, write_skeleton};
use crate::output::{self, plain};

const FORMAT: &str = "baked";

pub fn print(character: &Character, as_json: bool) -> Result<()> {
    let characters = with_nested(character);
    let up = format!("{:?}", character.up_axis()).to_lowercase();
    if as_json {
        let armatures = characters.into_iter().map(character_json).collect::<Result<Vec<_>>>()?;
        return output::print_json(&json!({
            "format": FORMAT,
            "up": up,
            "metres_per_unit": null,
            "armatures": armatures,
            "retargeted": [],
            "warnings": [],
        }));
    }
    characters.into_iter().try_for_each(print_table)?;
    output::print(|out| writeln!(out, "up: {up}"))
}

/// The character, and then each that is nested in it, once.
fn with_nested(character: &Character) -> Vec<&Character> {
    let mut all = vec![character];
    let mut seen = HashSet::new();
    let mut next = 0;
    while let Some(&outer) = all.get(next) {
        all.extend(outer.nested().map(|(_, it)| it).filter(|it| seen.insert(it.fingerprint())));
        next += 1;
    }
    all
}

fn character_json(character: &Character) -> Result<Value> {
    let clips = character.clip_ids().map(|clip| {
        let markers = character.clip_markers(clip)?;
        Ok(json!({
            "name": character.clip_name(clip)?,
            "duration": character.clip_duration(clip)?,
            "first_key": null,
            "speed": null,
            "in_place": null,
            "turn": null,
            "markers": Vec::from_iter(markers.map(|(name, time)| json!({ "name": name, "time": time }))),
        }))
    });
    let joints = Vec::from_iter(character.palette_bones().map(|bone| bone.index()));
    let skins = character
        .skin_ranges()
        .iter()
        .map(|it| json!({ "name": null, "joints": joints[it.clone()] }));
    let nested = character.nested().map(|(bone, nested)| {
        json!({ "armature": nested.name(), "bone": bone.index(), "display": null })
    });
    Ok(json!({
        "name": character.name(),
        "fingerprint": format!("{:016x}", character.fingerprint()),
        "humanoid": null,
        "bones": Vec::from_iter(character.bones().iter().map(|bone| bone.name())),
        "parents": parents(character.bones()),
        "clips": clips.collect::<Result<Vec<_>>>()?,
        "floats": floats_json(character.float_channels()),
        "skins": Vec::from_iter(skins),
        "nested": Vec::from_iter(nested),
    }))
}

fn print_table(character: &Character) -> Result<()> {
    let clips = character.clip_ids().map(|clip| {
        Ok(vec![
            character.clip_name(clip)?.into(),
            format!("{:.3} s", character.clip_duration(clip)?),
            format!("{} markers", character.clip_markers(clip)?.len()),
        ])
    });
    let clips = clips.collect::<Result<Vec<_>>>()?;
    output::print(|out| {
        write_skeleton(out, character.name(), FORMAT, character.bones())?;
        writeln!(out, "clips: {}", clips.len())?;
        output::table(out, clips.into_iter())?;
        write_floats(out, character.float_channels())?;
        writeln!(out, "skins: {}", character.skin_ranges().len())?;
        writeln!(out, "meshes: {}", character.meshes().len())?;
        for (bone, nested) in character.nested() {
            let bone = character.bones()[bone.index()].name();
            writeln!(out, "nested: {} on {}", plain(nested.name()), plain(bone))?;
        }
        writeln!(out, "fingerprint: {:016x}", character.fingerprint())
    })
}
