//! `cavalcade info`

mod baked;
mod reports;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use cavalcade::{Armature, Bone, Clip, ClipTravel, FloatChannel};
use reports::{Loop, Retargeted};
use serde::Serialize;
use serde_json::{Value, json};

use crate::output::{self, plain};
use crate::scene::{self, Figure, Library, LoadOptions, Looks, Scene, Source};

#[derive(clap::Args)]
pub struct Options {
    /// An asset or a scene
    input: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    load: LoadOptions,
}

pub fn run(options: &Options) -> Result<()> {
    if scene::is_scene(&options.input) {
        return scene(options);
    }
    // Asking for more clips of a baked character is refused as it is by any other command.
    let is_plain = options.load.clips_from.is_empty() && options.load.retarget.is_empty();
    match Source::File(options.input.clone()).baked()? {
        Some(character) if is_plain => baked::print(&character, options.json),
        Some(_) => scene(options),
        None => asset(options),
    }
}

fn asset(options: &Options) -> Result<()> {
    let mut library = Library::new(&options.load, Looks::Bones);
    let asset = library.asset(&Source::File(options.input.clone()), Looks::Bones)?.clone();
    let format = asset.format().to_string();
    let mut armatures = asset.armatures().to_vec();
    for path in &options.load.clips_from {
        library.adopt_clips(&mut armatures[0], &Source::File(path.clone()))?;
    }
    let mut retargeted = Vec::new();
    for path in &options.load.retarget {
        let source = Source::File(path.clone());
        let report = library.retarget(&mut armatures[0], &source, &BTreeMap::new())?;
        retargeted.push((source, report));
    }
    let up = asset.up_axis().map(|axis| format!("{axis:?}").to_lowercase());
    if options.json {
        return output::print_json(&json!({
            "format": format,
            "up": up,
            "metres_per_unit": asset.metres_per_unit(),
            "armatures": Vec::from_iter(armatures.iter().map(armature_json)),
            "retargeted": Vec::from_iter(retargeted.iter().map(Retargeted::new)),
            "warnings": Vec::from_iter(asset.warnings().iter().map(|it| it.to_string_with(output::advice))),
        }));
    }
    output::print(|out| {
        armatures.iter().try_for_each(|it| write_armature(out, &format, it))?;
        retargeted.iter().try_for_each(|it| Retargeted::new(it).write(out, 0))?;
        up.iter().try_for_each(|up| writeln!(out, "up: {up}"))?;
        asset.metres_per_unit().iter().try_for_each(|unit| writeln!(out, "unit: {unit} m"))
    })
}

fn armature_json(armature: &Armature) -> Value {
    let bones = armature.bones();
    let clips = armature.clips().iter().zip(travels(armature)).map(|(clip, travel)| {
        let markers = clip.markers().map(|(name, time)| json!({ "name": name, "time": time }));
        json!({
            "name": clip.name(),
            "duration": clip.duration(),
            "first_key": clip.first_key(),
            "speed": travel.map(|it| it.speed()),
            "in_place": travel.map(|it| it.is_in_place()),
            "turn": travel.map(|it| it.turn().to_degrees()),
            "markers": Vec::from_iter(markers),
        })
    });
    let skins = armature.skins().iter().map(|skin| {
        let joints = skin.joints().iter().map(|&(bone, _)| bone);
        json!({ "name": skin.name(), "joints": Vec::from_iter(joints) })
    });
    let nested = armature.nested().iter().map(|nested| {
        json!({ "armature": nested.armature().name(), "bone": nested.bone(), "display": nested.display() })
    });
    json!({
        "name": armature.name(),
        "humanoid": armature.is_humanoid(),
        "bones": Vec::from_iter(bones.iter().map(|bone| bone.name())),
        "parents": parents(bones),
        "clips": Vec::from_iter(clips),
        "floats": floats_json(armature.float_channels()),
        "skins": Vec::from_iter(skins),
        "nested": Vec::from_iter(nested),
    })
}

fn floats_json(channels: &[FloatChannel]) -> Value {
    let each = |it: &FloatChannel| json!({ "name": it.name(), "default": it.default_value(), "morph": it.is_morph() });
    channels.iter().map(each).collect()
}

fn write_floats(out: &mut dyn Write, channels: &[FloatChannel]) -> io::Result<()> {
    if channels.is_empty() {
        return Ok(());
    }
    writeln!(out, "float channels: {}", channels.len())?;
    let row = |it: &FloatChannel| {
        let kind = if it.is_morph() { "morph" } else { "number" };
        vec![it.name().into(), kind.into(), format!("default {}", it.default_value())]
    };
    output::table(out, channels.iter().map(row))
}

/// For each clip. A file that is too costly to measure can still be listed.
fn travels(armature: &Armature) -> Vec<Option<ClipTravel>> {
    match armature.clip_travels() {
        Ok(travels) => travels.into_iter().map(Some).collect(),
        Err(error) => {
            let cause = error.to_string_with(output::advice);
            output::report("warning", format_args!("speeds and turns are left out: {cause}"));
            vec![None; armature.clips().len()]
        }
    }
}

/// Each bone's parent, or -1 for a root.
pub fn parents(bones: &[Bone]) -> Vec<i64> {
    bones.iter().map(|bone| bone.parent().map_or(-1, |parent| parent as i64)).collect()
}

fn write_skeleton(out: &mut dyn Write, name: &str, format: &str, bones: &[Bone]) -> io::Result<()> {
    writeln!(out, "{} ({format})\nbones: {}", plain(name), bones.len())?;
    let mut children = vec![Vec::new(); bones.len() + 1];
    for (index, bone) in bones.iter().enumerate().rev() {
        children[bone.parent().unwrap_or(bones.len())].push(index);
    }
    let mut pending: Vec<_> = children[bones.len()].iter().map(|&root| (root, 1)).collect();
    while let Some((bone, depth)) = pending.pop() {
        writeln!(out, "{}{}", "  ".repeat(depth.min(40)), plain(bones[bone].name()))?;
        pending.extend(children[bone].iter().map(|&child| (child, depth + 1)));
    }
    Ok(())
}

fn write_armature(out: &mut dyn Write, format: &str, armature: &Armature) -> io::Result<()> {
    let (bones, clips, skins) = (armature.bones(), armature.clips(), armature.skins());
    write_skeleton(out, armature.name(), format, bones)?;
    writeln!(out, "humanoid: {}", if armature.is_humanoid() { "yes" } else { "no" })?;
    writeln!(out, "clips: {}", clips.len())?;
    output::table(
        out,
        clips.iter().zip(travels(armature)).map(|(clip, travel)| clip_row(clip, travel)),
    )?;
    write_floats(out, armature.float_channels())?;
    writeln!(out, "skins: {}", skins.len())?;
    output::table(
        out,
        skins.iter().map(|it| vec![it.name().into(), format!("{} joints", it.joints().len())]),
    )?;
    armature.nested().iter().try_for_each(|nested| {
        let inner = nested.armature().name();
        let bone = bones[nested.bone()].name();
        writeln!(out, "nested: {} on {}", plain(inner), plain(bone))
    })
}

fn clip_row(clip: &Clip, travel: Option<ClipTravel>) -> Vec<String> {
    let speed = |it: ClipTravel| {
        format!("{}speed {:.3}", if it.is_in_place() { "in place, " } else { "" }, it.speed())
    };
    // Adding zero drops the sign of a turn that rounds to nothing.
    let turn = |it: ClipTravel| {
        format!("turn {:.1}°", (it.turn().to_degrees() * 10.0).round() / 10.0 + 0.0)
    };
    vec![
        clip.name().into(),
        format!("{:.3} s", clip.duration()),
        format!("first key {:.3} s", clip.first_key()),
        travel.map_or(String::new(), speed),
        travel.map_or(String::new(), turn),
        format!("{} markers", clip.markers().len()),
    ]
}

#[derive(Serialize)]
struct FigureSummary<'a> {
    armature: &'a str,
    bones: usize,
    clip: Option<&'a str>,
    count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    bone: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pace: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    retargeted: Vec<Retargeted<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    loops: Vec<Loop<'a>>,
    mounts: Vec<FigureSummary<'a>>,
}

impl<'a> FigureSummary<'a> {
    fn new(figure: &'a Figure, count: usize, bone: Option<&'a str>) -> Self {
        let character = &figure.model.character;
        let mounts = figure.mounts.iter().map(|mount| {
            Self::new(&mount.figure, count, Some(character.bones()[mount.bone.index()].name()))
        });
        let clip = figure.clips.first().and_then(|&clip| character.clip_name(clip).ok());
        Self {
            armature: character.name(),
            bones: character.bones().len(),
            clip,
            count,
            bone,
            pace: figure.gait.as_ref().map(|gait| gait.pace),
            retargeted: figure.model.retargeted.iter().map(Retargeted::new).collect(),
            loops: figure.model.edit_report.loops.iter().map(Loop::new).collect(),
            mounts: mounts.collect(),
        }
    }

    fn write(&self, out: &mut dyn Write, depth: usize) -> io::Result<()> {
        let Self { armature, bones, clip, count, bone, pace, retargeted, loops, mounts } = self;
        let prefix = bone.map_or(format!("{count} ×"), |bone| format!("on {bone}:"));
        let playing =
            pace.map_or(clip.unwrap_or("nothing").into(), |pace| format!("a gait at {pace:.3}"));
        let indent = "  ".repeat(depth);
        writeln!(
            out,
            "{indent}{}",
            plain(&format!("{prefix} {armature}, {bones} bones, playing {playing}"))
        )?;
        retargeted.iter().try_for_each(|it| it.write(out, depth + 1))?;
        loops.iter().try_for_each(|it| it.write(out, depth + 1))?;
        mounts.iter().try_for_each(|mount| mount.write(out, depth + 1))
    }
}

fn scene(options: &Options) -> Result<()> {
    let scene = Scene::open(Some(&options.input), None, &options.load, Looks::Bones)?;
    scene.warn_of_faulty_loops();
    let figures =
        Vec::from_iter(scene.figures.iter().map(|it| FigureSummary::new(it, it.count, None)));
    if options.json {
        return output::print_json(&json!({ "format": "scene", "figures": figures }));
    }
    output::print(|out| figures.iter().try_for_each(|figure| figure.write(out, 0)))
}
