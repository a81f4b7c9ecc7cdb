//! State machines.

use cavalcade::{State, Transition};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyMapping};

use super::playing::{Manner, Source, loop_mode};
use super::{Crowd, Object};
use crate::arrays::ArrayLike::{self, Number};
use crate::character::Character;
use crate::error::{Result, invalid, wrong_type};
use crate::names::Names;
use crate::output::array;
use crate::parts::{Arguments, StateMachine};
use crate::threads::compute;

#[pymethods]
impl StateMachine {
    #[new]
    #[pyo3(signature = (character, states, transitions))]
    fn new(
        character: Character,
        states: Vec<Object<'_>>,
        transitions: Vec<Object<'_>>,
        py: Python<'_>,
    ) -> Result<Self> {
        let clips = states.iter().map(|state| {
            let clip = checked(state, "State")?.getattr("clip")?;
            (!clip.is_none()).then(|| Source::one("a state's clip", &clip)).transpose()
        });
        let clips: Vec<_> = clips.collect::<Result<_>>()?;
        let own_states =
            states.iter().zip(&clips).map(|(it, clip)| state(it, clip.as_ref(), &character));
        let own_transitions = transitions.iter().map(|it| transition(checked(it, "Transition")?));
        let inner = cavalcade::StateMachine::new(
            &character.0,
            own_states.collect::<Result<Vec<_>>>()?,
            own_transitions.collect::<Result<Vec<_>>>()?,
        )?;
        let (states, transitions) = (PyList::new(py, states)?, PyList::new(py, transitions)?);
        Ok(Self { inner, arguments: Arguments::new(py, (character, states, transitions))? })
    }

    /// The names of its states, in order.
    #[getter]
    fn states(&self) -> Vec<&str> {
        self.inner.state_names().collect()
    }

    /// Return the index of a state, to compare with `Crowd.state` or an event's `state`.
    fn state(&self, name: &str) -> Result<usize> {
        Ok(self.inner.state(name)?)
    }
}

fn checked<'a, 'py>(object: &'a Object<'py>, class: &str) -> Result<&'a Object<'py>> {
    if object.is_instance(&object.py().import("cavalcade")?.getattr(class)?)? {
        return Ok(object);
    }
    Err(wrong_type(format!("expected a {class}, not {}", object.get_type().name()?)))
}

fn state<'a>(
    it: &Object<'_>,
    source: Option<&'a Source>,
    character: &Character,
) -> Result<State<'a>> {
    let name: String = it.getattr("name")?.extract()?;
    let Some(source) = source else { return Ok(State::empty(name)) };
    let (pace, start): (Option<f64>, Option<f64>) =
        (it.getattr("pace")?.extract()?, it.getattr("start")?.extract()?);
    if pace.is_some() && matches!(source, Source::Clip(_)) {
        return Err(invalid("pace is for a Gait; a clip takes a speed"));
    }
    let manner = Manner {
        mode: loop_mode(Some(&it.getattr("loop")?))?,
        in_phase: false,
        random_phase: it.getattr("random_phase")?.extract()?,
        fade_out: it.getattr("fade_out")?.extract()?,
    };
    let play =
        source.play(&character.0, pace.unwrap_or(0.0))?.speed(it.getattr("speed")?.extract()?);
    Ok(State::new(name, manner.apply(start.map_or(play, |start| play.start_at(start)))))
}

fn transition(it: &Object<'_>) -> Result<Transition> {
    let name = |field| it.getattr(field)?.extract::<Option<String>>();
    let threshold = |field| it.getattr(field)?.extract::<Option<(String, f32)>>();
    let conditions = [
        name("marker")?.map(Transition::at_marker),
        name("trigger")?.map(Transition::on_trigger),
        threshold("above")?.map(|(number, at)| Transition::above(number, at)),
        threshold("below")?.map(|(number, at)| Transition::below(number, at)),
    ];
    let mut conditions = conditions.into_iter().flatten();
    let mut transition = conditions.next().unwrap_or_else(Transition::at_end);
    if conditions.next().is_some() {
        return Err(invalid("a transition has at most one of marker, trigger, above and below"));
    }
    if let Some(Names(sources)) = it.getattr("source")?.extract()? {
        if sources.is_empty() {
            return Err(invalid("a transition's source is empty; None means any state"));
        }
        transition = sources.into_iter().fold(transition, Transition::from);
    }
    let to = it.getattr("to")?;
    for target in to.extract::<Names>()?.0 {
        let weight =
            if to.cast::<PyMapping>().is_ok() { to.get_item(&target)?.extract()? } else { 1.0 };
        transition = transition.to(target).weight(weight);
    }
    transition =
        if it.getattr("in_phase")?.extract()? { transition.in_phase() } else { transition };
    transition =
        if it.getattr("restart")?.extract()? { transition.restarting() } else { transition };
    Ok(transition.fade(it.getattr("fade")?.extract()?))
}

#[pymethods]
impl Crowd {
    /// Start a `StateMachine` in its first state, with a cross-fade of `fade` seconds.
    ///
    /// The machine then runs inside `advance`, until the layer is told to play something else or to
    /// stop. Its numbers start at 0.
    #[pyo3(signature = (instances, machine, *, fade=0.0, layer=0))]
    fn play_machine(
        &self,
        instances: &Object<'_>,
        machine: &StateMachine,
        fade: f64,
        layer: u8,
    ) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            compute(instances.py(), || {
                crowd.play_machine_bulk(&all.items, layer, &machine.inner, fade)
            })
        })
    }

    /// Set a trigger of each instance's machine. It stays set until a transition uses it up.
    #[pyo3(signature = (instances, name, *, layer=0))]
    fn trigger(&self, instances: &Object<'_>, name: &str, layer: u8) -> Result<()> {
        self.set_parameter(instances, name, Number(1.0), layer)
    }

    /// Set a number of each instance's machine, or a trigger, which a value of 0 clears.
    #[pyo3(signature = (instances, name, values, *, layer=0))]
    fn set_parameter(
        &self,
        instances: &Object<'_>,
        name: &str,
        values: ArrayLike<'_>,
        layer: u8,
    ) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let values = Vec::from_iter(
                values.numbers("values", &all.shape)?.into_iter().map(|it| it as f32),
            );
            compute(instances.py(), || crowd.set_parameter_bulk(&all.items, layer, name, &values))
        })
    }

    /// Return a number or a trigger of each instance's machine.
    #[pyo3(signature = (instances, name, *, layer=0))]
    fn parameter<'py>(
        &self,
        instances: &Object<'py>,
        name: &str,
        layer: u8,
    ) -> Result<Object<'py>> {
        self.with_instances(instances, |crowd, all| {
            let values = all.items.iter().map(|it| crowd.parameter(it.layer(layer), name));
            array(instances.py(), &all.shape, values.collect::<cavalcade::Result<_>>()?)
        })
    }

    /// Return the index of the state that each instance is in, or -1 if the layer has no machine.
    #[pyo3(signature = (instances, *, layer=0))]
    fn state<'py>(&self, instances: &Object<'py>, layer: u8) -> Result<Object<'py>> {
        self.with_instances(instances, |crowd, all| {
            let states = all.items.iter().map(|it| crowd.state(it.layer(layer)).ok().flatten());
            array(
                instances.py(),
                &all.shape,
                states.map(|it| it.map_or(-1, |it| it as i64)).collect(),
            )
        })
    }
}
