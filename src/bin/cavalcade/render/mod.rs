//! `cavalcade render`: a picture or an animation, with no GPU.

mod angle;

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use cavalcade::draw::{Film, Picture, Stage};
use cavalcade::{Axis, Crowd, Evaluator, OutputFile, View};
use glam::UVec2;
use indicatif::{ProgressBar, ProgressFinish, ProgressIterator, ProgressStyle};

use crate::output;
use crate::scene::{Cast, Grounding, LoadOptions, Looks, Scene, Up};
use angle::Angle;

const LONGEST_SIDE: u32 = Picture::LONGEST_SIDE;
const MAX_FIGURES: usize = 100_000;
/// In the whole crowd. Each takes a few hundred bytes.
const MAX_BONES: usize = 10_000_000;
/// An hour's gallop from the origin, single precision is still good to a few millimetres.
const MAX_TIME: f64 = 3600.0;
const MAX_FILM_SECONDS: f64 = 120.0;
/// In all frames together.
const MAX_PIXELS: u64 = 1 << 31;

#[derive(clap::Args)]
pub struct Options {
    /// An asset or a scene [default: the built-in cavalry]
    input: Option<PathBuf>,
    /// The file to write: a .png, or an animated .gif
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The armature, in a file that has several
    #[arg(long, value_name = "NAME")]
    armature: Option<String>,
    /// The clip to loop [default: a scene's own, or an asset's first]
    #[arg(long, value_name = "NAME")]
    clip: Option<String>,
    /// How many figures to draw
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// The moment of a PNG, or the start of a GIF, in seconds
    #[arg(long, value_name = "T", default_value_t = 0.0, allow_negative_numbers = true)]
    time: f64,
    /// The length of a GIF [default: one loop of the first figure's clip, up to 10]
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    seconds: Option<f64>,
    /// A GIF's frames a second
    #[arg(long, value_name = "N", default_value_t = 25, value_parser = clap::value_parser!(u8).range(1..=50))]
    fps: u8,
    /// The size in pixels
    #[arg(long, value_name = "WxH", default_value = "800x450", value_parser = parse_size)]
    size: UVec2,
    /// Draw bones in place of meshes
    #[arg(long)]
    bones: bool,
    /// Leave out the ground and the shadows
    #[arg(long)]
    no_ground: bool,
    /// The axis that points up [default: the first figure's]
    #[arg(long, value_name = "AXIS", value_enum, ignore_case = true)]
    up: Option<Up>,
    #[command(flatten)]
    angle: Angle,
    #[command(flatten)]
    load: LoadOptions,
}

/// The moments to draw: `count` of them, `step` seconds apart.
#[derive(Clone, Copy)]
struct Frames {
    count: u32,
    step: f64,
}

pub fn run(options: &Options) -> Result<()> {
    options.check()?;
    let film = Film::create(&options.output)?;
    let scene = options.scene()?;
    // The film would refuse only the files of what is drawn, and only after the first picture.
    OutputFile::new(&options.output, &scene.files)?;
    record(options, &scene, Cast::all(&scene, false)?, film)
}

fn record(options: &Options, scene: &Scene, cast: Cast, mut film: Film) -> Result<()> {
    let first = &scene.figures[0];
    let frames = options.frames(scene, &film)?;
    let bones = cast.actors.iter().map(|actor| actor.character.bones().len()).sum::<usize>();
    ensure!(bones <= MAX_BONES, "cannot draw {bones} bones; the limit is {MAX_BONES}");
    let shown = cast.actors.iter().filter(|actor| !actor.model.is_hidden);
    let shown = Vec::from_iter(shown.map(|actor| actor.instance));
    let mut start = cast.crowd;
    cast.grounding.advance(&mut start, options.time)?;
    let moving = |crowd| (crowd, &cast.grounding);

    let copies: usize = scene.figures.iter().map(|figure| figure.count).sum();
    // The limit is there for one strange file. Whoever asks for a crowd expects to wait for it.
    let mut stage = Stage::new().with_up(first.up).with_overdraw(Stage::DEFAULT_OVERDRAW * copies);
    if options.load.no_limits {
        stage = stage.with_overdraw(usize::MAX).with_texture_bytes(usize::MAX);
    }
    let mut survey = options.angle.survey(usual_angles(scene), options.size.into())?;
    let (everyone, mut evaluator) = (View::of(&shown), Evaluator::new());
    frames.play("framing", moving(start.clone()), |_, crowd| {
        stage.set(&[evaluator.plan(crowd, everyone)?])?;
        survey.add(&stage);
        Ok(())
    })?;
    stage
        .warnings()
        .iter()
        .for_each(|warning| output::report("warning", warning.to_string_with(output::advice)));

    let (cameras, ground) = survey.finish(frames.step)?;
    let ground = match &scene.ground {
        Some(profile) => ground.with_profile(profile.clone()),
        None => ground,
    };
    let ground = (!options.no_ground).then_some(&ground);
    let view = if options.load.lods { everyone } else { everyone.detail(&|_| 0) };
    frames.play("drawing", moving(start), |frame, crowd| {
        let frustum = stage.frustum(&cameras[frame])?;
        stage.set(&[evaluator.plan(crowd, view.camera(&frustum))?])?;
        Ok(film.add(&stage.paint(&cameras[frame], ground)?, frames.step)?)
    })?;
    Ok(film.finish()?)
}

/// The camera's azimuth and elevation in degrees, unless they are given.
fn usual_angles(scene: &Scene) -> [f32; 2] {
    match scene.ground.as_ref().map(|ground| ground.at(100.0).0) {
        _ if scene.figures[0].model.is_flat => [0.0, 0.0],
        // From in front, the camera would be inside the hill.
        Some(height) if height > 0.0 => [100.0, 16.0],
        _ => [55.0, 16.0],
    }
}

impl Frames {
    /// Gives `see` each frame's number, and `crowd` at that moment.
    fn play(
        self,
        task: &'static str,
        (mut crowd, grounding): (Crowd, &Grounding),
        mut see: impl FnMut(usize, &Crowd) -> Result<()>,
    ) -> Result<()> {
        for frame in progress(task, self.count) {
            see(frame, &crowd)?;
            grounding.advance(&mut crowd, self.step)?;
        }
        Ok(())
    }
}

/// Counts frames, with a bar on standard error if that is a terminal.
fn progress(task: &'static str, frames: u32) -> impl Iterator<Item = usize> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} frames, {eta} left");
    let bar = if frames > 1 { ProgressBar::new(frames.into()) } else { ProgressBar::hidden() };
    let bar = bar.with_style(style.expect("the template is valid")).with_message(task);
    (0..frames as usize).progress_with(bar.with_finish(ProgressFinish::AndClear))
}

impl Options {
    fn check(&self) -> Result<()> {
        let Self { size, time, seconds, .. } = *self;
        ensure!(
            size.min_element() > 0 && size.max_element() <= LONGEST_SIDE,
            "--size is {}x{}, but each side must be from 1 to {LONGEST_SIDE}",
            size.x,
            size.y
        );
        ensure!(time.abs() <= MAX_TIME, "--time must be from -{MAX_TIME} to {MAX_TIME}");
        ensure!(
            seconds.is_none_or(|seconds| seconds > 0.0 && seconds <= MAX_FILM_SECONDS),
            "--seconds must be more than 0 and at most {MAX_FILM_SECONDS}"
        );
        ensure!(self.count != Some(0), "--count must be at least 1");
        self.angle.check()
    }

    fn scene(&self) -> Result<Scene> {
        let looks = if self.bones { Looks::Bones } else { Looks::Meshes };
        let mut scene =
            Scene::open(self.input.as_deref(), self.armature.as_deref(), &self.load, looks)?;
        scene.choose_clips(self.clip.as_slice())?;
        scene.warn_of_faulty_loops();
        self.count.inspect(|&count| scene.set_count(count));
        let count = scene.figures.iter().map(|figure| figure.count).fold(0, usize::saturating_add);
        if count > MAX_FIGURES {
            bail!("cannot draw {count} figures; use --count {MAX_FIGURES} or less");
        }
        for figure in &mut scene.figures {
            figure.up = self.up.map_or(figure.up, Axis::from);
        }
        Ok(scene)
    }

    /// The frames divide the length evenly, so a GIF of whole loops closes.
    fn frames(&self, scene: &Scene, film: &Film) -> Result<Frames> {
        if !film.is_animated() {
            if self.seconds.is_some() {
                output::report("warning", "a PNG shows one moment, so --seconds is ignored");
            }
            return Ok(Frames { count: 1, step: 0.0 });
        }
        let first = &scene.figures[0];
        let duration = first.clips.first().map(|&clip| first.model.character.clip_duration(clip));
        let one_loop = duration.transpose()?.filter(|&duration| duration > 0.0);
        let stride =
            first.gait.as_ref().map(|gait| gait.cycle_time(&first.model.character)).transpose()?;
        let one_loop =
            stride.or(one_loop).map_or(0.0, |duration| (duration / first.speed.abs()).min(10.0));
        let seconds = self.seconds.unwrap_or(one_loop);
        let count = ((seconds * f64::from(self.fps)).round() as u32).max(1);
        ensure!(
            u64::from(count) * u64::from(self.size.element_product()) <= MAX_PIXELS,
            "{count} frames of this size are over {MAX_PIXELS} pixels; lower --size, --seconds or --fps"
        );
        Ok(Frames { count, step: seconds / f64::from(count) })
    }
}

fn parse_size(text: &str) -> Result<UVec2> {
    let (width, height) =
        text.split_once(['x', 'X']).ok_or(anyhow!("expected a size like 800x450"))?;
    Ok(UVec2::new(width.parse()?, height.parse()?))
}
