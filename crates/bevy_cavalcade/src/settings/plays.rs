//! What a figure plays, by name.

use bevy::prelude::*;
use cavalcade::{Crowd, Gait, LayerId, LoopMode, Play};

use super::{Applied, Context, Outcome, Setting, Target, cached, reinserted};
use crate::Label;

/// The clip, gait or state machine that a [`Figure`](crate::Figure) plays on its base layer. This is
/// the component form of [`Play`], with clips given by name, and with a cross-fade time.
///
/// Insert a new `Plays` to cross-fade to it, and remove the component to return to the rest pose.
/// If the new value names the loop, gait or machine that is already playing, playback keeps its time, and
/// only the speed and pace change. An unknown clip is logged, and the figure keeps its previous
/// animation.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{Figure, Plays};
/// fn charge(mut commands: Commands, horses: Query<Entity, With<Figure>>) {
///     for horse in &horses {
///         commands.entity(horse).insert(Plays::clip("Gallop").looping().speed(1.1).fade(0.3));
///     }
/// }
/// # App::new().add_systems(Update, charge);
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[component(on_insert = reinserted::<Plays>)]
#[reflect(Component, Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Plays {
    source: Source,
    mode: Mode,
    speed: f64,
    start: Option<f64>,
    keeps_phase: bool,
    has_random_phase: bool,
    fade: f64,
    fade_out: Option<f64>,
}

#[derive(Reflect, Clone, Debug, PartialEq)]
enum Source {
    Nothing,
    Clip(Label),
    Gait { clips: Vec<Label>, pace: f64 },
    Machine(Label),
}

#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
enum Mode {
    Once,
    Loop,
    PingPong,
}

impl Default for Plays {
    fn default() -> Self {
        Self::nothing()
    }
}

impl Plays {
    /// Plays a clip once from its start, and holds its last pose.
    pub fn clip(name: impl Into<Label>) -> Self {
        Self::of(Source::Clip(name.into()), Mode::Once)
    }

    /// Loops a [`Gait`], which is a blend space, of these clips. `pace` is the speed over the
    /// ground, in the character's units per second.
    pub fn gait(clips: impl IntoIterator<Item = impl Into<Label>>, pace: f64) -> Self {
        let clips = clips.into_iter().map(Into::into).collect();
        Self::of(Source::Gait { clips, pace }, Mode::Loop)
    }

    /// Runs the state machine that has this name in [`Machines`](crate::Machines). Of the options
    /// below, only the [`fade`](Self::fade) applies to it.
    pub fn machine(name: impl Into<Label>) -> Self {
        Self::of(Source::Machine(name.into()), Mode::Once)
    }

    /// Goes back to the rest pose, or on an upper layer to the pose beneath.
    pub fn nothing() -> Self {
        Self::of(Source::Nothing, Mode::Once)
    }

    fn of(source: Source, mode: Mode) -> Self {
        Self {
            source,
            mode,
            speed: 1.0,
            start: None,
            keeps_phase: false,
            has_random_phase: false,
            fade: 0.0,
            fade_out: None,
        }
    }

    /// Loops the clip. See [`Play::looping`].
    pub fn looping(self) -> Self {
        Self { mode: Mode::Loop, ..self }
    }

    /// Plays the clip forwards and backwards repeatedly. A gait cannot do this. See
    /// [`Play::ping_pong`].
    pub fn ping_pong(self) -> Self {
        Self { mode: Mode::PingPong, ..self }
    }

    /// Sets the playback rate. The default is 1, and a negative rate plays backwards. See
    /// [`Play::speed`].
    pub fn speed(self, speed: f64) -> Self {
        Self { speed, ..self }
    }

    /// Starts this far in: seconds for a clip, and cycles for a gait. See [`Play::start_at`].
    pub fn start_at(self, time: f64) -> Self {
        Self { start: Some(time), ..self }
    }

    /// Starts at the phase of the heaviest clip or gait that is playing, so that a walker stays in
    /// step. See [`Play::in_phase`].
    pub fn in_phase(self) -> Self {
        Self { keeps_phase: true, ..self }
    }

    /// Starts at a phase of the figure's own, so that a crowd does not move as one. See
    /// [`Play::random_phase`].
    pub fn random_phase(self) -> Self {
        Self { has_random_phase: true, ..self }
    }

    /// On an upper layer, fades to the pose beneath over the clip's last `seconds`. See
    /// [`Play::fade_out`].
    pub fn fade_out(self, seconds: f64) -> Self {
        Self { fade_out: Some(seconds), ..self }
    }

    /// Sets the seconds over which to cross-fade from the previous animation, or to change to the
    /// new pace. The default is 0. A figure whose instance has just been created starts with no
    /// fade.
    pub fn fade(self, seconds: f64) -> Self {
        Self { fade: seconds, ..self }
    }

    /// The clip's name, or `None` for anything but a clip.
    pub fn get_clip(&self) -> Option<&str> {
        if let Source::Clip(name) = &self.source { Some(name) } else { None }
    }

    /// `old` is what the layer was last told to play.
    pub(super) fn start(
        &self,
        (layer, old): (LayerId, Option<&Self>),
        on: &Target,
        Context { crowd, cache, machines, .. }: &mut Context,
    ) -> Outcome {
        let (character, fade) = (&on.character, on.fade(self.fade));
        let has_machine = crowd.machine(layer)?.is_some();
        let play = match &self.source {
            Source::Nothing => return Ok(crowd.stop(layer, fade)?),
            Source::Machine(_) if has_machine && old.is_some_and(|it| it.source == self.source) => {
                return Ok(());
            }
            Source::Machine(name) => {
                return Ok(crowd.play_machine(layer, machines.get(name, character)?, fade)?);
            }
            Source::Clip(name) => Play::new(character.clip(name)?),
            Source::Gait { clips, pace } => {
                let clips: Vec<_> =
                    clips.iter().map(|name| character.clip(name)).collect::<Result<_, _>>()?;
                let entry = cache.gaits.entry(clips.clone());
                Play::gait(cached(entry, || Gait::new(character, clips))?, *pace)
            }
        };
        let play = self.with_options(play);
        if has_machine || !is_looping_already(crowd, layer, &play)? {
            return Ok(crowd.fade_to(layer, play, fade)?);
        }
        if let Some((_, pace)) = play.get_gait() {
            crowd.set_pace(layer, pace, fade)?;
        }
        Ok(crowd.set_speed(layer, self.speed)?)
    }

    fn with_options<'a>(&self, play: Play<'a>) -> Play<'a> {
        let mut play = match self.mode {
            Mode::Once => play,
            Mode::Loop => play.looping(),
            Mode::PingPong => play.ping_pong(),
        };
        if let Some(time) = self.start {
            play = play.start_at(time);
        }
        if let Some(seconds) = self.fade_out {
            play = play.fade_out(seconds);
        }
        if self.keeps_phase {
            play = play.in_phase();
        }
        if self.has_random_phase {
            play = play.random_phase();
        }
        play.speed(self.speed)
    }
}

impl Setting for Plays {
    const ACTION: &str = "play";

    fn apply(&self, old: Option<&Applied<Self>>, on: &Target, context: &mut Context) -> Outcome {
        let old = old.filter(|it| !it.has_failed).map(|it| &it.value);
        self.start((on.instance.into(), old), on, context)
    }

    fn undo(&self, on: &Target, context: &mut Context) -> Outcome {
        Ok(context.crowd.stop(on.instance, 0.0)?)
    }
}

fn is_looping_already(crowd: &Crowd, layer: LayerId, new: &Play) -> cavalcade::Result<bool> {
    let mut latest = crowd.plays(layer)?;
    let (Some((old, _)), None) = (latest.next(), latest.next()) else { return Ok(false) };
    let has_same_clips = match (old.get_gait(), new.get_gait()) {
        (Some((old, _)), Some((new, _))) => old.clip_ids().eq(new.clip_ids()),
        _ => old.get_clip() == new.get_clip(),
    };
    let mode = new.get_loop_mode();
    Ok(has_same_clips && mode == old.get_loop_mode() && mode != LoopMode::Once)
}
