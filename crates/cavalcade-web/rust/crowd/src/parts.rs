//! What is made once for a character, from the names of its clips and bones.

use cavalcade::{Play, State, Transition};
use common::error::{Result, invalid};
use wasm_bindgen::prelude::*;

use crate::character::Character;

#[wasm_bindgen]
pub struct Gait(pub(crate) cavalcade::Gait, pub(crate) cavalcade::Character);

#[wasm_bindgen]
impl Gait {
    #[wasm_bindgen(constructor)]
    pub fn new(character: &Character, clips: Vec<String>) -> Result<Self> {
        Ok(Self(cavalcade::Gait::named(&character.0, &clips)?, character.0.clone()))
    }

    pub fn copy(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }

    pub fn paces(&self) -> Vec<f64> {
        self.0.paces().collect()
    }

    pub fn cycle_time(&self, pace: f64) -> f64 {
        self.0.cycle_time(pace)
    }
}

#[wasm_bindgen]
pub struct Mask(pub(crate) cavalcade::Mask);

#[wasm_bindgen]
impl Mask {
    #[wasm_bindgen(constructor)]
    pub fn new(
        Character(character): &Character,
        bones: Vec<String>,
        bone_weights: &[f64],
        floats: Vec<String>,
        float_weights: &[f64],
    ) -> Result<Self> {
        let mut mask = cavalcade::Mask::new(character);
        for (bone, &weight) in bones.iter().zip(bone_weights) {
            mask = mask.with_branch(character.bone(bone)?, weight)?;
        }
        for (channel, &weight) in floats.iter().zip(float_weights) {
            mask = mask.with_float(character.float(channel)?, weight)?;
        }
        Ok(Self(mask))
    }

    pub fn copy(&self) -> Self {
        Self(self.0.clone())
    }
}

#[wasm_bindgen]
pub struct Legs(pub(crate) cavalcade::Legs);

#[wasm_bindgen]
impl Legs {
    #[wasm_bindgen(constructor)]
    pub fn new(character: &Character, locks: bool) -> Result<Self> {
        let legs = cavalcade::Legs::new(&character.0)?;
        Ok(Self(if locks { legs } else { legs.without_locks() }))
    }
}

#[wasm_bindgen]
pub struct Gaze(pub(crate) cavalcade::Gaze);

#[wasm_bindgen]
impl Gaze {
    #[wasm_bindgen(constructor)]
    pub fn new(
        character: &Character,
        head: Option<String>,
        limits: Option<Vec<f64>>,
    ) -> Result<Self> {
        let gaze = match head {
            Some(head) => cavalcade::Gaze::ending_in(&character.0, character.0.bone(&head)?)?,
            None => cavalcade::Gaze::new(&character.0)?,
        };
        match limits.as_deref() {
            None => Ok(Self(gaze)),
            Some(&[yaw, pitch]) => Ok(Self(gaze.limits(yaw, pitch)?)),
            Some(_) => Err(invalid("limits must be two angles")),
        }
    }
}

#[wasm_bindgen]
pub struct Limb(pub(crate) cavalcade::Limb);

#[wasm_bindgen]
impl Limb {
    #[wasm_bindgen(constructor)]
    pub fn new(character: &Character, tip: &str) -> Result<Self> {
        Ok(Self(cavalcade::Limb::ending_in(&character.0, character.0.bone(tip)?)?))
    }
}

/// A name is looked up for each instance, so one call can serve several characters.
enum Source {
    Clip(String),
    Gait(cavalcade::Gait),
}

/// Some clips and gaits, and how to play them. The numbers are for each entry of a call, or for all.
#[wasm_bindgen]
pub struct Plays {
    sources: Vec<Source>,
    loop_mode: String,
    in_phase: bool,
    random_phase: bool,
    fade_out: Option<f64>,
    pub(crate) paces: Option<Vec<f64>>,
    pub(crate) speeds: Vec<f64>,
    pub(crate) starts: Option<Vec<f64>>,
}

#[wasm_bindgen]
impl Plays {
    #[wasm_bindgen(constructor)]
    pub fn new(
        loop_mode: String,
        in_phase: bool,
        random_phase: bool,
        fade_out: Option<f64>,
        paces: Option<Vec<f64>>,
        speeds: Vec<f64>,
        starts: Option<Vec<f64>>,
    ) -> Self {
        Self {
            sources: Vec::new(),
            loop_mode,
            in_phase,
            random_phase,
            fade_out,
            paces,
            speeds,
            starts,
        }
    }

    pub fn add_clip(&mut self, name: String) {
        self.sources.push(Source::Clip(name));
    }

    pub fn add_gait(&mut self, gait: &Gait) {
        self.sources.push(Source::Gait(gait.0.clone()));
    }
}

impl Plays {
    pub(crate) fn len(&self) -> usize {
        self.sources.len()
    }

    pub(crate) fn check(&self) -> Result<()> {
        let has_only_clips = self.sources.iter().all(|it| matches!(it, Source::Clip(_)));
        if self.paces.is_some() && has_only_clips && !self.sources.is_empty() {
            return Err(invalid("pace is for a Gait; a clip takes a speed"));
        }
        Ok(())
    }

    pub(crate) fn play(
        &self,
        source: usize,
        character: &cavalcade::Character,
        (pace, speed, start): (f64, f64, Option<f64>),
    ) -> Result<Play<'_>> {
        let play = match &self.sources[source] {
            Source::Clip(name) => Play::new(character.clip(name)?),
            Source::Gait(gait) => Play::gait(gait, pace),
        };
        let play = match self.loop_mode.as_str() {
            "loop" => play.looping(),
            "pingPong" => play.ping_pong(),
            _ => play,
        };
        let play = start.into_iter().fold(play.speed(speed), Play::start_at);
        let play = if self.in_phase { play.in_phase() } else { play };
        let play = if self.random_phase { play.random_phase() } else { play };
        Ok(self.fade_out.into_iter().fold(play, Play::fade_out))
    }
}

#[wasm_bindgen]
#[derive(Default)]
pub struct MachineParts {
    states: Vec<(String, Plays)>,
    transitions: Vec<Transition>,
}

#[wasm_bindgen]
impl MachineParts {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// `plays` has one clip or gait or none, and single numbers.
    pub fn add_state(&mut self, name: String, plays: Plays) {
        self.states.push((name, plays));
    }

    pub fn add_transition(
        &mut self,
        sources: Vec<String>,
        targets: Vec<String>,
        weights: &[f64],
        condition: &str,
        name: String,
        threshold: f32,
        fade: f64,
        in_phase: bool,
        restart: bool,
    ) {
        let transition = match condition {
            "marker" => Transition::at_marker(name),
            "trigger" => Transition::on_trigger(name),
            "above" => Transition::above(name, threshold),
            "below" => Transition::below(name, threshold),
            _ => Transition::at_end(),
        };
        let transition = sources.into_iter().fold(transition.fade(fade), Transition::from);
        let targets = targets.into_iter().zip(weights);
        let transition = targets.fold(transition, |it, (to, &weight)| it.to(to).weight(weight));
        let transition = if in_phase { transition.in_phase() } else { transition };
        self.transitions.push(if restart { transition.restarting() } else { transition });
    }
}

#[wasm_bindgen]
pub struct StateMachine(pub(crate) cavalcade::StateMachine);

#[wasm_bindgen]
impl StateMachine {
    #[wasm_bindgen(constructor)]
    pub fn new(character: &Character, parts: &MachineParts) -> Result<Self> {
        let states = parts.states.iter().map(|(name, plays)| {
            if plays.len() == 0 {
                return Ok(State::empty(name));
            }
            plays.check()?;
            let only = |numbers: &Option<Vec<f64>>| numbers.as_ref().map(|it| it[0]);
            let numbers = (only(&plays.paces).unwrap_or(0.0), plays.speeds[0], only(&plays.starts));
            Ok(State::new(name, plays.play(0, &character.0, numbers)?))
        });
        let states = states.collect::<Result<Vec<_>>>()?;
        Ok(Self(cavalcade::StateMachine::new(&character.0, states, parts.transitions.clone())?))
    }
}
