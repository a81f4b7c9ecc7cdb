//! The crowd's events, as Bevy's.

use bevy::prelude::*;
use cavalcade::{Character, EventKind, StateMachine};

use crate::FigureCrowd;

/// An animation event: a figure's clip has reached a marker, looped or finished, or its state machine
/// has entered or left a state.
///
/// The event is triggered on the figure's entity for observers, and is also written as a message
/// for a `MessageReader`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{FigureEvent, Plays};
/// # use bevy_cavalcade::cavalcade::EventKind;
/// App::new().add_observer(|event: On<FigureEvent>, mut commands: Commands| {
///     if event.kind() == EventKind::Finished && event.clip() == "Strike" {
///         commands.entity(event.entity).insert(Plays::clip("Idle").looping().fade(0.2));
///     }
/// });
/// ```
#[derive(EntityEvent, Message, Clone, Debug)]
pub struct FigureEvent {
    /// The figure that played the clip.
    pub entity: Entity,
    event: cavalcade::Event,
    character: Character,
    machine: Option<StateMachine>,
}

impl FigureEvent {
    /// What happened.
    pub fn kind(&self) -> EventKind {
        self.event.kind()
    }

    /// The clip's name, which is empty for a machine's state that plays nothing.
    pub fn clip(&self) -> &str {
        self.character.clip_name(self.event.clip()).unwrap_or_default()
    }

    /// The marker's name, or `None` if this is not a marker event.
    pub fn marker(&self) -> Option<&str> {
        let EventKind::Marker(marker) = self.kind() else { return None };
        self.character.marker_name(marker).ok()
    }

    /// The name of the state that was entered or left, or `None` for any other event.
    pub fn state(&self) -> Option<&str> {
        let (EventKind::Entered(state) | EventKind::Left(state)) = self.kind() else { return None };
        self.machine.as_ref()?.state_names().nth(state)
    }

    /// The underlying crowd event, which has the layer, the time within the step, and the weights.
    pub fn details(&self) -> cavalcade::Event {
        self.event
    }
}

pub(crate) fn send(
    mut commands: Commands,
    mut messages: MessageWriter<FigureEvent>,
    crowd: Res<FigureCrowd>,
) {
    for event in crowd.events() {
        let Some(entity) = crowd.entity(event.instance()) else { continue };
        let Ok(character) = crowd.character(event.instance()).cloned() else { continue };
        let machine = crowd.machine(event.instance().layer(event.layer())).ok().flatten().cloned();
        let event = FigureEvent { entity, event, character, machine };
        messages.write(event.clone());
        commands.trigger(event);
    }
}
