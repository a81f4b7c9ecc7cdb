//! Telling instances what to play.

use cavalcade::{Character, LoopMode, Play};
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::{Crowd, Object, State};
use crate::arrays::Array;
use crate::arrays::ArrayLike::{self, Number};
use crate::error::{Result, invalid, wrong_type};
use crate::instances::Instances;
use crate::parts::Gait;
use crate::threads::compute;

#[pymethods]
impl Crowd {
    /// Play a clip or a gait, replacing whatever the layer was playing.
    ///
    /// Args:
    ///     instances: The instances that play it.
    ///     clip: A clip's name or a `Gait`, or a list with one of those per instance.
    ///     loop: True loops a clip, and "ping_pong" plays it forwards and backwards repeatedly. By
    ///         default a clip plays once and holds its last pose. A gait always loops.
    ///     pace: A gait's speed over the ground, in the character's units per second. The default
    ///         is 0.
    ///     speed: The playback rate. A negative rate plays backwards.
    ///     start: How far in to start: seconds for a clip, and cycles for a gait.
    ///     in_phase: Whether to start at the phase of the layer's heaviest clip or gait, so that a
    ///         walker stays in step.
    ///     random_phase: Whether to start at a phase that comes from each instance's seed, so that
    ///         a crowd does not move as one.
    ///     fade: The length of the cross-fade, in seconds.
    ///     fade_out: Fades the clip out over this many seconds at its end. Only a clip that plays
    ///         once on a layer above the base can fade out.
    ///     layer: 0 for the base layer, or the number of a layer that `set_layer` added.
    #[pyo3(
        signature = (
            instances, clip, *, r#loop=None, pace=None, speed=Number(1.0), start=None,
            in_phase=false, random_phase=false, fade=0.0, fade_out=None, layer=0,
        ),
        text_signature = "($self, instances, clip, *, loop=False, pace=None, speed=1.0, \
            start=None, in_phase=False, random_phase=False, fade=0.0, fade_out=None, layer=0)"
    )]
    fn play<'py>(
        &self,
        instances: &Object<'py>,
        clip: &Object<'py>,
        r#loop: Option<&Object<'py>>,
        pace: Option<ArrayLike<'py>>,
        speed: ArrayLike<'py>,
        start: Option<ArrayLike<'py>>,
        in_phase: bool,
        random_phase: bool,
        fade: f64,
        fade_out: Option<f64>,
        layer: u8,
    ) -> Result<()> {
        let sources = Source::array("clip", clip)?;
        let mode = loop_mode(r#loop)?;
        let manner = Manner { mode, in_phase, random_phase, fade_out };
        let settings = PlaySettings { pace, speed, start, weights: Number(1.0), manner };
        self.with_instances(instances, |crowd, all| {
            let plays = settings.plays(crowd, all, &all.shape, ("clip", &sources))?;
            compute(instances.py(), || crowd.blend_bulk(&all.items, layer, &plays, fade))
        })
    }

    /// Play a weighted blend of up to four clips, each on its own clock. A gait counts as two
    /// clips.
    ///
    /// Args:
    ///     instances: The instances that play the blend.
    ///     clips: A list of k clip names or gaits.
    ///     weights: Relative weights of shape (k,) or (n, k). They need not sum to 1.
    ///
    /// The other arguments are as for `play`, but `pace`, `speed` and `start` are broadcast like
    /// `weights`. To give each instance its own value, pass a column: `start=starts[:, None]`.
    #[pyo3(
        signature = (
            instances, clips, weights, *, r#loop=None, pace=None, speed=Number(1.0), start=None,
            in_phase=false, random_phase=false, fade=0.0, layer=0,
        ),
        text_signature = "($self, instances, clips, weights, *, loop=False, pace=None, speed=1.0, \
            start=None, in_phase=False, random_phase=False, fade=0.0, layer=0)"
    )]
    fn blend<'py>(
        &self,
        instances: &Object<'py>,
        clips: &Object<'py>,
        weights: ArrayLike<'py>,
        r#loop: Option<&Object<'py>>,
        pace: Option<ArrayLike<'py>>,
        speed: ArrayLike<'py>,
        start: Option<ArrayLike<'py>>,
        in_phase: bool,
        random_phase: bool,
        fade: f64,
        layer: u8,
    ) -> Result<()> {
        let sources = Source::array("clips", clips)?;
        let mode = loop_mode(r#loop)?;
        let manner = Manner { mode, in_phase, random_phase, fade_out: None };
        let settings = PlaySettings { pace, speed, start, weights, manner };
        self.with_instances(instances, |crowd, all| {
            let shape = all.shape_with(&[sources.items.len()]);
            let plays = settings.plays(crowd, all, &shape, ("clips", &sources))?;
            compute(instances.py(), || crowd.blend_bulk(&all.items, layer, &plays, fade))
        })
    }

    /// Fade a layer out over `fade` seconds.
    ///
    /// The base layer fades to the rest pose, and any other layer to the pose beneath it.
    #[pyo3(signature = (instances, *, fade=0.0, layer=0))]
    fn stop(&self, instances: &Object<'_>, fade: f64, layer: u8) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            compute(instances.py(), || crowd.blend_bulk(&all.items, layer, &[], fade))
        })
    }

    /// Change the weights of the layer's latest `blend`, without changing its clocks.
    ///
    /// `weights` has shape (k,) or (n, k).
    #[pyo3(signature = (instances, weights, *, layer=0))]
    fn set_weights(&self, instances: &Object<'_>, weights: ArrayLike<'_>, layer: u8) -> Result<()> {
        let given = weights.read("weights", || "numbers of shape (k,) or (n, k)".into())?;
        self.with_instances(instances, |crowd, all| {
            let shape = all.shape_with(&[given.shape.last().copied().unwrap_or(1)]);
            let weights = given.broadcast("weights", &shape, &[])?;
            compute(instances.py(), || crowd.set_weights_bulk(&all.items, layer, &weights))
        })
    }

    /// Change the playback rate of what the layer was last told to play.
    ///
    /// Zero pauses, and a negative rate reverses. In a blend, the fastest clip gets `speed` and the
    /// others keep their ratios to it, even across a pause. For example, `speed=1` turns rates of 2
    /// and 0.5 into 1 and 0.25.
    #[pyo3(signature = (instances, speed, *, layer=0))]
    fn set_speed(&self, instances: &Object<'_>, speed: ArrayLike<'_>, layer: u8) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let speeds = speed.numbers("speed", &all.shape)?;
            compute(instances.py(), || crowd.set_speed_bulk(&all.items, layer, &speeds))
        })
    }

    /// Jump to a time in what the layer was last told to play, without firing events.
    ///
    /// `time` is in seconds for a clip, and in cycles for a gait.
    #[pyo3(signature = (instances, time, *, layer=0))]
    fn seek(&self, instances: &Object<'_>, time: ArrayLike<'_>, layer: u8) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let times = time.numbers("time", &all.shape)?;
            compute(instances.py(), || crowd.seek_bulk(&all.items, layer, &times))
        })
    }

    /// Have the base layer's gait go straight ahead at a new pace, changing linearly over `seconds`.
    ///
    /// `pace` is the speed over the ground, in the character's units per second.
    #[pyo3(signature = (instances, pace, *, seconds=0.0))]
    fn set_pace(&self, instances: &Object<'_>, pace: ArrayLike<'_>, seconds: f64) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let paces = pace.numbers("pace", &all.shape)?;
            compute(instances.py(), || crowd.set_pace_bulk(&all.items, &paces, seconds))
        })
    }

    /// Return a `Playing` for each clip on one layer of one instance, oldest first.
    #[pyo3(signature = (instance, *, layer=0))]
    fn playing<'py>(&self, instance: &Object<'py>, layer: u8) -> Result<Vec<Object<'py>>> {
        let playing = instance.py().import("cavalcade")?.getattr("Playing")?;
        self.with(instance.py(), |State { crowd, .. }| {
            let instance = Instances::one(crowd, "instance", instance)?;
            let character = crowd.character(instance)?;
            let clips = crowd.playing(instance.layer(layer))?;
            clips
                .map(|it| {
                    Ok(playing.call1((character.clip_name(it.clip())?, it.time(), it.weight()))?)
                })
                .collect()
        })
    }
}

/// A name is looked up for each instance, so one call can serve several characters.
pub(super) enum Source {
    Clip(String),
    Gait(cavalcade::Gait),
}

impl Source {
    fn array(name: &str, object: &Object<'_>) -> Result<Array<Self>> {
        if object.is_instance_of::<PyString>() || object.try_iter().is_err() {
            return Ok(Array { shape: Vec::new(), items: vec![Self::one(name, object)?] });
        }
        let items = object.try_iter()?.map(|item| Self::one(name, &item?));
        let items = items.collect::<Result<Vec<_>>>()?;
        Ok(Array { shape: vec![items.len()], items })
    }

    pub fn one(name: &str, object: &Object<'_>) -> Result<Self> {
        if let Ok(gait) = object.cast::<Gait>() {
            return Ok(Self::Gait(gait.get().inner.clone()));
        }
        let given = object.get_type().name()?;
        let wanted = "a clip's name, a Gait or a list of those";
        let refusal = |_| wrong_type(format!("{name} must be {wanted}, not {given}"));
        object.extract().map(Self::Clip).map_err(refusal)
    }

    pub fn play(&self, character: &Character, pace: f64) -> Result<Play<'_>> {
        Ok(match self {
            Self::Clip(name) => Play::new(character.clip(name)?),
            Self::Gait(gait) => Play::gait(gait, pace),
        })
    }
}

/// The settings that `play` and `blend` share.
struct PlaySettings<'py> {
    pace: Option<ArrayLike<'py>>,
    speed: ArrayLike<'py>,
    start: Option<ArrayLike<'py>>,
    weights: ArrayLike<'py>,
    manner: Manner,
}

/// Those that are the same for all instances.
pub(super) struct Manner {
    pub mode: LoopMode,
    pub in_phase: bool,
    pub random_phase: bool,
    pub fade_out: Option<f64>,
}

impl PlaySettings<'_> {
    /// A play and a weight for each element of `shape`, which starts with that of `instances`.
    fn plays<'a>(
        &self,
        crowd: &cavalcade::Crowd,
        instances: &Instances,
        shape: &[usize],
        (name, sources): (&str, &'a Array<Source>),
    ) -> Result<Vec<(Play<'a>, f64)>> {
        let has_gait = sources.items.iter().any(|source| matches!(source, Source::Gait(_)));
        if self.pace.is_some() && !has_gait && !sources.items.is_empty() {
            return Err(invalid("pace is for a Gait; a clip takes a speed"));
        }
        let sources = Array { shape: sources.shape.clone(), items: Vec::from_iter(&sources.items) };
        let sources = sources.broadcast(name, shape, &[])?;
        let paces = self.pace.as_ref().unwrap_or(&Number(0.0)).numbers("pace", shape)?;
        let speeds = self.speed.numbers("speed", shape)?;
        let starts = self.start.as_ref().map(|it| it.numbers("start", shape)).transpose()?;
        let weights = self.weights.numbers("weights", shape)?;

        let plays = sources.iter().enumerate().map(|(entry, source)| {
            let per_instance = sources.len() / instances.items.len();
            let character = crowd.character(instances.items[entry / per_instance])?;
            let play = source.play(character, paces[entry])?.speed(speeds[entry]);
            let play = starts.as_ref().map_or(play, |starts| play.start_at(starts[entry]));
            Ok((self.manner.apply(play), weights[entry]))
        });
        plays.collect()
    }
}

impl Manner {
    pub fn apply<'a>(&self, play: Play<'a>) -> Play<'a> {
        let play = match self.mode {
            LoopMode::Loop => play.looping(),
            LoopMode::PingPong => play.ping_pong(),
            _ => play,
        };
        let play = if self.in_phase { play.in_phase() } else { play };
        let play = if self.random_phase { play.random_phase() } else { play };
        self.fade_out.map_or(play, |seconds| play.fade_out(seconds))
    }
}

pub(super) fn loop_mode(given: Option<&Object<'_>>) -> Result<LoopMode> {
    let Some(given) = given else { return Ok(LoopMode::Once) };
    match (given.extract(), given.extract()) {
        (Ok(false), _) => Ok(LoopMode::Once),
        (Ok(true), _) => Ok(LoopMode::Loop),
        (_, Ok("ping_pong")) => Ok(LoopMode::PingPong),
        _ => Err(invalid(format!("loop must be True, False or \"ping_pong\", not {given:?}"))),
    }
}
