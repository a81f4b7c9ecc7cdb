//! `cavalcade pose`

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use cavalcade::reference::Figure;
use cavalcade::{Affine, Armature, Crowd, Evaluator, Hit, Poses, Ray, View};
use serde::Serialize;

use crate::info;
use crate::output::{self, plain};
use crate::scene::{self, Actor, Cast, Grounding, LoadOptions, Looks, Scene};

const MAX_STEPS: f64 = 1e8;

#[derive(clap::Args)]
pub struct Options {
    /// An asset, or a scene, whose first figure is posed
    input: PathBuf,
    /// The armature, in a file with several [default: the first]
    #[arg(long, value_name = "NAME")]
    armature: Option<String>,
    /// The clip [default: an asset's first]
    #[arg(long, value_name = "NAME")]
    clip: Option<String>,
    /// Loop the clip. An asset otherwise plays it once and holds the last pose
    #[arg(long = "loop")]
    looping: bool,
    /// Seconds after the start, which may be negative
    #[arg(
        long,
        value_name = "T",
        required = true,
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    time: Vec<f64>,
    /// Reach each time in steps of this many seconds, not in one
    #[arg(long, value_name = "DT", allow_hyphen_values = true)]
    step: Option<f64>,
    /// Use the scalar reference, not the SIMD path
    #[arg(long)]
    reference: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    load: LoadOptions,
}

/// Each bone's x axis, y axis, z axis and translation.
type Pose = Vec<[f64; 12]>;

#[derive(Serialize)]
struct Report<'a> {
    parts: Vec<Part<'a>>,
    /// For each time, what each of the scene's rays hits.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hits: Vec<Vec<Option<RayHit<'a>>>>,
}

#[derive(Serialize)]
struct RayHit<'a> {
    part: usize,
    bone: &'a str,
    distance: f32,
}

#[derive(Serialize)]
struct Part<'a> {
    name: &'a str,
    bones: Vec<&'a str>,
    parents: Vec<i64>,
    poses: Vec<Pose>,
    /// Each float channel's value at each time, by its name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    floats: BTreeMap<&'a str, Vec<f32>>,
}

pub fn run(options: &Options) -> Result<()> {
    let mut scene = Scene::open(
        Some(&options.input),
        options.armature.as_deref(),
        &options.load,
        Looks::Bones,
    )?;
    scene.figures.truncate(1);
    scene.choose_clips(options.clip.as_slice())?;
    let figure = &mut scene.figures[0];
    figure.looping = options.looping || figure.looping && scene::is_scene(&options.input);
    scene.warn_of_faulty_loops();
    let Cast { crowd: start, actors, grounding, .. } = Cast::one(&scene.figures[0], scene.ground)?;

    let part = |&Actor { character, .. }| Part {
        name: character.name(),
        bones: character.bones().iter().map(|bone| bone.name()).collect(),
        parents: info::parents(character.bones()),
        poses: Vec::new(),
        floats: BTreeMap::new(),
    };
    let mut parts: Vec<_> = actors.iter().map(part).collect();
    let has_curves = actors.iter().all(|actor| actor.armature.is_some());
    if options.reference && !has_curves {
        let warning =
            "a baked character has no curves, so --reference reads its frames in scalar code";
        output::report("warning", warning);
    }
    let mut hits = Vec::new();
    for &time in &options.time {
        let mut crowd = start.clone();
        advance(&mut crowd, &grounding, time, options.step)?;
        let poses = match (options.reference, has_curves) {
            (true, true) => reference(&crowd, &actors)?,
            (true, false) => queried(&crowd, &actors)?,
            (false, _) => simd(&crowd, &actors)?,
        };
        if !poses.iter().flatten().flatten().all(|x| x.is_finite()) {
            bail!("the pose at {time} s overflows; the scales or translations are too large");
        }
        parts.iter_mut().zip(poses).for_each(|(part, pose)| part.poses.push(pose));
        for (part, &Actor { character, instance, .. }) in parts.iter_mut().zip(&actors) {
            for (channel, id) in character.float_channels().iter().zip(character.float_ids()) {
                part.floats.entry(channel.name()).or_default().push(crowd.float(instance, id)?);
            }
        }
        if !scene.rays.is_empty() {
            hits.push(cast_rays(&crowd, &actors, &scene.rays)?);
        }
    }
    let report = Report { parts, hits };
    match options.json {
        true => output::print_json(&report),
        false => output::print(|out| report.write(out, &options.time)),
    }
}

fn cast_rays<'a>(
    crowd: &Crowd,
    actors: &[Actor<'a>],
    rays: &[Ray],
) -> Result<Vec<Option<RayHit<'a>>>> {
    let mut hits = vec![None; rays.len()];
    Evaluator::new().ray_caster(crowd, 0.0)?.cast_bulk(rays, &mut hits).context("[[ray]]")?;
    let named = |hit: Hit| {
        let part = actors.iter().position(|it| it.instance == hit.instance())?;
        let bone = actors[part].character.bones()[hit.bone().index()].name();
        Some(RayHit { part, bone, distance: hit.distance() })
    };
    Ok(hits.into_iter().map(|hit| hit.and_then(named)).collect())
}

fn advance(crowd: &mut Crowd, grounding: &Grounding, time: f64, step: Option<f64>) -> Result<()> {
    let Some(step) = step.filter(|_| time.is_finite()) else {
        return grounding.advance(crowd, time);
    };
    if !(step.is_finite() && step > 0.0) {
        bail!("the step is {step}; it must be a number above 0");
    }
    let whole = (time.abs() / step).floor();
    if whole > MAX_STEPS {
        bail!("{time} s in steps of {step} s is more than {MAX_STEPS} steps");
    }
    (0..whole as u64).try_for_each(|_| grounding.advance(crowd, step.copysign(time)))?;
    grounding.advance(crowd, time - whole * step.copysign(time))
}

fn simd(crowd: &Crowd, actors: &[Actor<'_>]) -> Result<Vec<Pose>> {
    let mut poses = Poses::new();
    Evaluator::new().plan(crowd, View::all())?.write_poses(&mut poses);
    actors.iter().map(|actor| Ok(poses.bones(actor.instance)?.map(widen).collect())).collect()
}

fn queried(crowd: &Crowd, actors: &[Actor<'_>]) -> Result<Vec<Pose>> {
    let pose = |actor: &Actor<'_>| {
        actor
            .character
            .bone_ids()
            .map(|bone| Ok(widen(crowd.bone(actor.instance, bone)?)))
            .collect()
    };
    actors.iter().map(pose).collect()
}

fn widen(bone: Affine) -> [f64; 12] {
    <[f32; 12]>::from(bone).map(f64::from)
}

fn curves_of<'a>(actor: &Actor<'a>) -> Result<&'a Armature> {
    actor.armature.context("a baked character has no curves")
}

/// The reference's pose of each actor, in the order of `actors`.
fn reference(crowd: &Crowd, actors: &[Actor<'_>]) -> Result<Vec<Pose>> {
    let armatures = actors.iter().map(|it| Ok((it.instance, curves_of(it)?)));
    let armatures: BTreeMap<_, _> = armatures.collect::<Result<_>>()?;
    let parts = Figure::of(crowd, actors[0].instance, 0.0, 0, &|it| armatures[&it])?.pose()?;

    let (mut poses, mut pending) = (BTreeMap::new(), vec![actors[0].instance]);
    for part in parts {
        let instance = pending.pop().context("a part has an instance")?;
        pending.extend(Vec::from_iter(crowd.riders(instance)?).into_iter().rev());
        poses.insert(instance, part);
    }
    Ok(actors.iter().filter_map(|it| poses.remove(&it.instance)).collect())
}

impl Report<'_> {
    fn write(&self, out: &mut dyn Write, times: &[f64]) -> io::Result<()> {
        self.parts.iter().try_for_each(|it| it.write(out, times))?;
        for (time, hits) in times.iter().zip(&self.hits) {
            writeln!(out, "rays at {time} s")?;
            let rows = hits.iter().enumerate().map(|(number, hit)| {
                let found = hit.as_ref().map(|it| {
                    [self.parts[it.part].name.into(), it.bone.into(), format!("{:.4}", it.distance)]
                });
                let found = found.unwrap_or(["-"; 3].map(String::from));
                [number.to_string()].into_iter().chain(found).collect()
            });
            let heading = ["ray", "part", "bone", "distance"].map(String::from);
            output::table(out, [heading.into()].into_iter().chain(rows))?;
        }
        Ok(())
    }
}

impl Part<'_> {
    fn write(&self, out: &mut dyn Write, times: &[f64]) -> io::Result<()> {
        for (number, (time, pose)) in times.iter().zip(&self.poses).enumerate() {
            writeln!(out, "{} at {time} s", plain(self.name))?;
            let heading = ["bone", "translation", "x axis", "y axis", "z axis"].map(String::from);
            let rows = self.bones.iter().zip(pose).map(|(&name, matrix)| {
                let vector = |at: usize| {
                    format!("{:8.4} {:8.4} {:8.4}", matrix[at], matrix[at + 1], matrix[at + 2])
                };
                vec![name.into(), vector(9), vector(0), vector(3), vector(6)]
            });
            output::table(out, [heading.into()].into_iter().chain(rows))?;
            let floats = self.floats.iter();
            output::table(
                out,
                floats.map(|(&name, it)| vec![name.into(), format!("{:8.4}", it[number])]),
            )?;
        }
        Ok(())
    }
}
