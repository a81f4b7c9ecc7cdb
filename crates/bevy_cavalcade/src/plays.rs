//! What a figure plays, by name.

use std::borrow::Cow;

use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use cavalcade::{Character, ClipId, Crowd, Gait, Instance, LoopMode, Play};

use crate::failures::Failures;
use crate::figure::Member;
use crate::{CharacterAsset, FigureCrowd};

/// The clip or gait that a [`Figure`](crate::Figure) plays on its base layer. This is the component
/// form of [`Play`], with clips given by name, and with a cross-fade time.
///
/// Insert a new `Plays` to cross-fade to it, and remove the component to return to the rest pose.
/// If the new value names the loop or gait that is already playing, playback keeps its time, and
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
#[derive(Component, Clone, Debug, PartialEq)]
#[component(immutable)]
#[must_use]
pub struct Plays {
    source: Source,
    mode: LoopMode,
    speed: f64,
    start: Option<f64>,
    keeps_phase: bool,
    fade: f64,
}

#[derive(Clone, Debug, PartialEq)]
enum Source {
    Clip(Cow<'static, str>),
    Gait { clips: Vec<Cow<'static, str>>, pace: f64 },
}

/// Figures that use the same clips share one gait, so that its bounds are measured only once.
type Gaits = HashMap<Vec<ClipId>, Gait>;

impl Plays {
    /// Plays a clip once from its start, and holds its last pose.
    pub fn clip(name: impl Into<Cow<'static, str>>) -> Self {
        Self::of(Source::Clip(name.into()), LoopMode::Once)
    }

    /// Loops a [`Gait`], which is a blend space, of these clips. `pace` is the speed over the
    /// ground, in the character's units per second.
    pub fn gait(clips: impl IntoIterator<Item = impl Into<Cow<'static, str>>>, pace: f64) -> Self {
        let clips = clips.into_iter().map(Into::into).collect();
        Self::of(Source::Gait { clips, pace }, LoopMode::Loop)
    }

    fn of(source: Source, mode: LoopMode) -> Self {
        Self { source, mode, speed: 1.0, start: None, keeps_phase: false, fade: 0.0 }
    }

    /// Loops the clip. See [`Play::looping`].
    pub fn looping(self) -> Self {
        Self { mode: LoopMode::Loop, ..self }
    }

    /// Plays the clip forwards and backwards repeatedly. A gait cannot do this. See
    /// [`Play::ping_pong`].
    pub fn ping_pong(self) -> Self {
        Self { mode: LoopMode::PingPong, ..self }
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

    /// Sets the seconds over which to cross-fade from the previous animation, or to change to the
    /// new pace. The default is 0. A figure whose instance has just been created starts with no
    /// fade.
    pub fn fade(self, seconds: f64) -> Self {
        Self { fade: seconds, ..self }
    }

    /// The clip's name, or `None` for a gait.
    pub fn get_clip(&self) -> Option<&str> {
        if let Source::Clip(name) = &self.source { Some(name) } else { None }
    }

    fn request<'a>(
        &self,
        character: &Character,
        gaits: &'a mut Gaits,
    ) -> cavalcade::Result<Play<'a>> {
        let mut play = match &self.source {
            Source::Clip(name) => Play::new(character.clip(name)?),
            Source::Gait { clips, pace } => {
                let clips: Vec<_> =
                    clips.iter().map(|name| character.clip(name)).collect::<Result<_, _>>()?;
                if !gaits.contains_key(&clips) {
                    gaits.insert(clips.clone(), Gait::new(character, clips.iter().copied())?);
                }
                Play::gait(&gaits[&clips], *pace)
            }
        };
        play = match self.mode {
            LoopMode::Loop => play.looping(),
            LoopMode::PingPong => play.ping_pong(),
            _ => play,
        };
        if let Some(time) = self.start {
            play = play.start_at(time);
        }
        if self.keeps_phase {
            play = play.in_phase();
        }
        Ok(play.speed(self.speed))
    }
}

pub(crate) fn start(
    mut crowd: ResMut<FigureCrowd>,
    mut removed: RemovedComponents<Plays>,
    without_plays: Query<&Member, Without<Plays>>,
    changed: Query<(Entity, Ref<Member>, &Plays), Or<(Changed<Plays>, Changed<Member>)>>,
    characters: Res<Assets<CharacterAsset>>,
    mut gaits: Local<Gaits>,
) {
    // So that those of a character that has been unloaded do not pile up.
    if characters.is_changed() {
        gaits.clear();
    }
    let mut failures = Failures::to("play");
    for entity in removed.read() {
        if let Ok(instance) = without_plays.get(entity) {
            failures.note(entity, crowd.stop(instance.get(), 0.0));
        }
    }
    for (entity, instance, plays) in &changed {
        let fade = if instance.is_changed() { 0.0 } else { plays.fade };
        let character = crowd.character(instance.get());
        let play = character.and_then(|character| plays.request(character, &mut gaits));
        failures.note(entity, play.and_then(|it| apply_play(&mut crowd, instance.get(), it, fade)));
    }
}

fn apply_play(
    crowd: &mut Crowd,
    instance: Instance,
    play: Play,
    fade: f64,
) -> cavalcade::Result<()> {
    if !is_looping_already(crowd, instance, &play)? {
        return crowd.fade_to(instance, play, fade);
    }
    if let Some((_, pace)) = play.get_gait() {
        crowd.set_pace(instance, pace, fade)?;
    }
    crowd.set_speed(instance, play.get_speed())
}

fn is_looping_already(crowd: &Crowd, instance: Instance, new: &Play) -> cavalcade::Result<bool> {
    let mut latest = crowd.plays(instance)?;
    let (Some((old, _)), None) = (latest.next(), latest.next()) else { return Ok(false) };
    let has_same_clips = match (old.get_gait(), new.get_gait()) {
        (Some((old, _)), Some((new, _))) => old.clip_ids().eq(new.clip_ids()),
        _ => old.get_clip() == new.get_clip(),
    };
    let mode = new.get_loop_mode();
    Ok(has_same_clips && mode == old.get_loop_mode() && mode != LoopMode::Once)
}
