//! State machines.

use std::ffi::c_char;
use std::ptr;

use cavalcade::{State, StateMachine, Transition};

use super::access::{change_all, check_live, handles, read};
use super::playing::CavalcadePlay;
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::character::{CavalcadeCharacter, baked};
use crate::pointers::{
    array, create, free, object, optional, optional_array, optional_text, outputs, text, texts,
};
use crate::result::{self, CavalcadeResult, Failure, Result, guard};

/// The transition fires when a clip that plays once ends, or a loop or gait completes a cycle.
pub const CAVALCADE_WHEN_END: u32 = 0;
/// It fires when playback reaches the marker called `name`.
pub const CAVALCADE_WHEN_MARKER: u32 = 1;
/// It fires once the trigger called `name` is set, and uses the trigger up.
pub const CAVALCADE_WHEN_TRIGGER: u32 = 2;
/// It fires whenever the number called `name` is more than `threshold`.
pub const CAVALCADE_WHEN_ABOVE: u32 = 3;
/// It fires whenever the number called `name` is less than `threshold`.
pub const CAVALCADE_WHEN_BELOW: u32 = 4;

/// Starts the new state at the phase of the old.
pub const CAVALCADE_TRANSITION_IN_PHASE: u32 = 1;
/// Lets a transition from any state start its own target again.
pub const CAVALCADE_TRANSITION_RESTARTING: u32 = 2;

/// A flat state machine, which any number of instances of one character can share.
pub struct CavalcadeStateMachine(StateMachine);

/// A state of a state machine.
#[repr(C)]
pub struct CavalcadeState {
    name: *const c_char,
    /// What the layer plays meanwhile. With NULL it plays nothing, and the state is at its end at once.
    play: *const CavalcadePlay,
}

/// A transition of a state machine. Initialise it with cavalcade_transition.
#[repr(C)]
pub struct CavalcadeTransition {
    /// The state that it leaves, or NULL for any.
    from: *const c_char,
    /// The state that it enters. With NULL, it picks one of `choices` from the instance's seed.
    to: *const c_char,
    choices: *const *const c_char,
    /// Optional: how likely each of `choices` is, in proportion to the others.
    weights: *const f64,
    choice_count: usize,
    /// The marker, trigger or number that `when` refers to.
    name: *const c_char,
    /// The seconds of its cross-fade. The default is 0.2.
    fade: f64,
    threshold: f32,
    /// A CAVALCADE_WHEN_* value.
    when: u32,
    /// A combination of CAVALCADE_TRANSITION_* values, or 0.
    flags: u32,
}

/// Returns a transition between two states. `name` may be NULL for CAVALCADE_WHEN_END.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_transition(
    from: *const c_char,
    to: *const c_char,
    when: u32,
    name: *const c_char,
) -> CavalcadeTransition {
    let (choices, weights) = (ptr::null(), ptr::null());
    CavalcadeTransition {
        from,
        to,
        choices,
        weights,
        choice_count: 0,
        name,
        fade: 0.2,
        threshold: 0.0,
        when,
        flags: 0,
    }
}

/// Creates a state machine that starts in the first of `states`. Of several transitions that are
/// true at once, the first wins. It fails if transitions can form a cycle that takes no time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_state_machine_new(
    character: *const CavalcadeCharacter,
    states: *const CavalcadeState,
    state_count: usize,
    transitions: *const CavalcadeTransition,
    transition_count: usize,
    out: *mut *mut CavalcadeStateMachine,
) -> CavalcadeResult {
    create(out, || {
        let states = array(states, state_count, "states")?.iter().map(|state| {
            let name = text(state.name, "a state's name")?;
            Ok(match optional(state.play, "play")? {
                Some(play) => State::new(name, play.settings()?),
                None => State::empty(name),
            })
        });
        let transitions = array(transitions, transition_count, "transitions")?.iter().enumerate();
        let transitions =
            transitions.map(|(entry, it)| it.settings().map_err(|it| it.in_entry(entry)));
        let (states, transitions): (Vec<_>, Vec<_>) =
            (states.collect::<Result<_>>()?, transitions.collect::<Result<_>>()?);
        Ok(CavalcadeStateMachine(StateMachine::new(baked(character)?, states, transitions)?))
    })
}

/// Frees a state machine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_state_machine_free(machine: *mut CavalcadeStateMachine) {
    free(machine);
}

/// Cross-fades a layer to the first state of a machine over `fade` seconds. The machine then runs in
/// cavalcade_crowd_advance, until the layer is told to play something else or to stop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_play_machine(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    layer: u8,
    machine: *const CavalcadeStateMachine,
    fade: f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        Ok(crowd.play_machine_bulk(all, layer, &object(machine, "machine")?.0, fade)?)
    })
}

/// Sets a trigger of each instance's machine. It stays set until a transition uses it up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_trigger(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    layer: u8,
    name: *const c_char,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        Ok(crowd.set_parameter_bulk(all, layer, text(name, "name")?, &vec![1.0; count])?)
    })
}

/// Sets a number of each instance's machine, or a trigger, which a value of 0 clears.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_parameter(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    layer: u8,
    name: *const c_char,
    values: *const f32,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        Ok(crowd.set_parameter_bulk(
            all,
            layer,
            text(name, "name")?,
            array(values, count, "values")?,
        )?)
    })
}

/// Gets the index of the state that each instance's layer is in, or -1 if it has no machine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_state(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    layer: u8,
    out: *mut i32,
) -> CavalcadeResult {
    guard(|| {
        let (crowd, all) = (read(crowd)?, handles(instances, count, "instances")?);
        check_live(&crowd, &all)?;
        for (out, instance) in outputs(out, count, "out")?.iter_mut().zip(&*all) {
            *out = crowd.state(instance.layer(layer)).ok().flatten().map_or(-1, |it| it as i32);
        }
        Ok(())
    })
}

impl CavalcadeTransition {
    unsafe fn settings(&self) -> Result<Transition> {
        let has = result::flags(
            self.flags,
            CAVALCADE_TRANSITION_IN_PHASE | CAVALCADE_TRANSITION_RESTARTING,
        )?;
        let name = || text(self.name, "name");
        let mut it = match self.when {
            CAVALCADE_WHEN_END => Transition::at_end(),
            CAVALCADE_WHEN_MARKER => Transition::at_marker(name()?),
            CAVALCADE_WHEN_TRIGGER => Transition::on_trigger(name()?),
            CAVALCADE_WHEN_ABOVE => Transition::above(name()?, self.threshold),
            CAVALCADE_WHEN_BELOW => Transition::below(name()?, self.threshold),
            when => return Err(Failure::invalid(format!("{when} is no CAVALCADE_WHEN"))),
        };
        it = optional_text(self.from, "from")?.into_iter().fold(it, Transition::from);
        if let Some(to) = optional_text(self.to, "to")? {
            it = it.to(to);
        } else {
            let weights = optional_array(self.weights, self.choice_count, "weights")?;
            for (place, to) in
                texts(self.choices, self.choice_count, "choices")?.into_iter().enumerate()
            {
                it = it.to(to).weight(weights.map_or(1.0, |it| it[place]));
            }
        }
        it = if has(CAVALCADE_TRANSITION_IN_PHASE) { it.in_phase() } else { it };
        it = if has(CAVALCADE_TRANSITION_RESTARTING) { it.restarting() } else { it };
        Ok(it.fade(self.fade))
    }
}
