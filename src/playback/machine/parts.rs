//! States and transitions as a host describes them, by name.

use crate::Play;
use crate::support::wire::crowd::{self as record, Condition};

const DEFAULT_FADE: f64 = 0.2;

/// A state of a [`StateMachine`](crate::StateMachine): a name, and what the layer plays meanwhile.
///
/// ```
/// # let knight = cavalcade::load("data/rider.glb")?.bake()?;
/// use cavalcade::{Play, State};
///
/// let states = [State::empty("at ease"), State::new("wave", Play::new(knight.clip("Wave")?))];
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct State<'a> {
    pub(super) name: String,
    pub(super) play: Option<Play<'a>>,
}

impl<'a> State<'a> {
    /// A state that plays a clip or a gait, from its start each time that it is entered.
    pub fn new(name: impl Into<String>, play: Play<'a>) -> Self {
        Self { name: name.into(), play: Some(play) }
    }

    /// A state that plays nothing, so that an upper layer shows the pose beneath. It is at its end
    /// as soon as it is entered, so it can also start a machine with a random choice.
    pub fn empty(name: impl Into<String>) -> Self {
        Self { name: name.into(), play: None }
    }
}

/// When a [`StateMachine`](crate::StateMachine) leaves a state, and for which other.
///
/// ```
/// use cavalcade::Transition;
///
/// let strike = Transition::on_trigger("strike").from("guard").from("march").to("strike").fade(0.1);
/// let settle = Transition::at_end().from("sit down").to("sit").weight(3.0).to("fidget");
/// let die = Transition::below("health", 0.0).to("die"); // From any state.
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Transition(pub(super) record::Transition);

impl Transition {
    /// Fires when a clip that plays once ends, or when a loop or a gait completes a cycle.
    #[doc(alias = "exit time")]
    pub fn at_end() -> Self {
        Self::when(Condition::End)
    }

    /// Fires when the state's clip or gait reaches a marker.
    pub fn at_marker(marker: impl Into<String>) -> Self {
        Self::when(Condition::Marker(marker.into()))
    }

    /// Fires once a [trigger](crate::Crowd::trigger) is set, and uses the trigger up.
    pub fn on_trigger(trigger: impl Into<String>) -> Self {
        Self::when(Condition::Trigger(trigger.into()))
    }

    /// Fires whenever a [number](crate::Crowd::set_parameter) is more than `threshold`.
    pub fn above(number: impl Into<String>, threshold: f32) -> Self {
        Self::when(Condition::Above(number.into(), threshold))
    }

    /// Fires whenever a [number](crate::Crowd::set_parameter) is less than `threshold`.
    pub fn below(number: impl Into<String>, threshold: f32) -> Self {
        Self::when(Condition::Below(number.into(), threshold))
    }

    fn when(condition: Condition) -> Self {
        Self(record::Transition {
            condition,
            from: Vec::new(),
            to: Vec::new(),
            fade: DEFAULT_FADE,
            keeps_phase: false,
            can_restart: false,
        })
    }

    /// Adds a state that it leaves. With none, it leaves any state.
    pub fn from(mut self, state: impl Into<String>) -> Self {
        self.0.from.push(state.into());
        self
    }

    /// Adds a state that it enters. Of several, one is chosen at random from the instance's
    /// [seed](crate::Crowd::set_seed).
    pub fn to(mut self, state: impl Into<String>) -> Self {
        self.0.to.push((state.into(), 1.0));
        self
    }

    /// Sets how likely the state last given to [`to`](Self::to) is, in proportion to the others. It
    /// must be above 0, and the default is 1.
    pub fn weight(mut self, weight: f64) -> Self {
        if let Some((_, own)) = self.0.to.last_mut() {
            *own = weight;
        }
        self
    }

    /// Sets the seconds of its cross-fade, which starts when it fires. The default is 0.2.
    pub fn fade(self, seconds: f64) -> Self {
        Self(record::Transition { fade: seconds, ..self.0 })
    }

    /// Starts the new state [in phase](Play::in_phase) with the old.
    pub fn in_phase(self) -> Self {
        Self(record::Transition { keeps_phase: true, ..self.0 })
    }

    /// Lets a transition from any state start its own targets again. By default it does not fire in
    /// any of those, and its trigger is used up with no effect.
    pub fn restarting(self) -> Self {
        Self(record::Transition { can_restart: true, ..self.0 })
    }
}
