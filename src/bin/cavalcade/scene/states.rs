//! A state machine from an entry's or a layer's list of states.

use anyhow::{Context, Result, bail};
use cavalcade::{Character, Crowd, LayerId, Play, State, StateMachine, Transition};
use fastrand::Rng;

use super::file::StateEntry;
use super::gait::SceneGait;

pub struct SceneMachine {
    machine: StateMachine,
    /// Where a copy may start in its first state: seconds in a clip, or a phase in a gait.
    starts: [f64; 2],
    pub is_additive: bool,
}

impl SceneMachine {
    /// A state with a `pace` plays the figure's `gait`. The figure's `speed` multiplies each state's.
    pub(super) fn of(
        entries: &[StateEntry],
        character: &Character,
        (gait, speed): (Option<&SceneGait>, f64),
    ) -> Result<Option<Self>> {
        let plays = entries.iter().map(|entry| {
            let play = play_of(entry, character, gait)
                .with_context(|| format!("state {:?}", entry.name))?;
            Ok(play.map(|it| it.speed(speed * entry.speed.unwrap_or(1.0))))
        });
        let plays: Vec<_> = plays.collect::<Result<_>>()?;
        let Some(first) = plays.first() else { return Ok(None) };
        let starts = first.map_or(Ok([0.0; 2]), |it| starts(&entries[0], &it, character))?;
        let mut clips = plays.iter().flatten().filter_map(Play::get_clip);
        let is_additive = clips.any(|it| character.clip_is_additive(it) == Ok(true));

        let states = entries.iter().zip(plays).map(|(StateEntry { name, .. }, play)| {
            play.map_or_else(|| State::empty(name), |play| State::new(name, play))
        });
        let transitions = entries.iter().filter(|it| !it.next.is_empty()).map(|entry| {
            let when = entry.at.as_ref().map_or_else(Transition::at_end, Transition::at_marker);
            let transition = entry.next.iter().fold(when.from(&entry.name), Transition::to);
            entry.fade.into_iter().fold(transition, Transition::fade)
        });
        let machine = StateMachine::new(character, states, transitions)?;
        Ok(Some(Self { machine, starts, is_additive }))
    }

    /// With `phases`, it starts at a random time in its first state.
    pub(super) fn give(
        &self,
        crowd: &mut Crowd,
        layer: LayerId,
        phases: Option<&mut Rng>,
    ) -> Result<()> {
        crowd.play_machine(layer, &self.machine, 0.0)?;
        let [from, to] = self.starts;
        Ok(phases.map_or(Ok(()), |it| crowd.seek(layer, from + it.f64() * (to - from)))?)
    }
}

/// A clip that plays once must start before the marker at which it is left, or it never would be.
fn starts(entry: &StateEntry, play: &Play<'_>, character: &Character) -> Result<[f64; 2]> {
    let Some(clip) = play.get_clip() else { return Ok([0.0, 1.0]) };
    let is_exit = |name: &str| !entry.looping && entry.at.as_deref() == Some(name);
    let exits = character.clip_markers(clip)?.filter(|it| is_exit(it.0)).map(|it| it.1);
    let length = character.clip_duration(clip)?;
    Ok(match play.get_speed() < 0.0 {
        true => [exits.fold(0.0, f64::max), length],
        false => [0.0, exits.fold(length, f64::min)],
    })
}

fn play_of<'a>(
    entry: &StateEntry,
    character: &Character,
    gait: Option<&'a SceneGait>,
) -> Result<Option<Play<'a>>> {
    if entry.next.is_empty() && (entry.at.is_some() || entry.fade.is_some()) {
        bail!("`at` and `fade` are for leaving it, so they need `next`");
    }
    Ok(match (&entry.clip, entry.pace) {
        (Some(_), Some(_)) => bail!("it has a `clip` or a `pace`, not both"),
        (Some(clip), None) => {
            let play = Play::new(character.clip(clip)?);
            Some(if entry.looping { play.looping() } else { play })
        }
        (None, Some(pace)) => {
            Some(Play::gait(&gait.context("`pace` needs the figure's `gait`")?.gait, pace))
        }
        (None, None) => None,
    })
}
