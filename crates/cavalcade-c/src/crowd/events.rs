//! What clips reached in the last step.

use cavalcade::{Crowd, Event, EventKind};

use super::access::read;
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::character::{CavalcadeClip, CavalcadeMarker};
use crate::pointers::{give, room};
use crate::result::{CavalcadeResult, Failure, Result};
use crate::scratch::Scratch;

/// The maximum number of events that can be read from one step. With more, reading them fails with
/// CAVALCADE_RESULT_LIMIT_EXCEEDED. A long step has an event for every loop that it covers.
pub const CAVALCADE_MOST_EVENTS: usize = 4_194_304;

/// Playback reached a marker.
pub const CAVALCADE_EVENT_MARKER: u32 = 1;
/// A looping clip wrapped around.
pub const CAVALCADE_EVENT_LOOPED: u32 = 2;
/// A clip that plays once reached its end.
pub const CAVALCADE_EVENT_FINISHED: u32 = 3;
/// The layer's state machine entered a state.
pub const CAVALCADE_EVENT_ENTERED: u32 = 4;
/// It left a state.
pub const CAVALCADE_EVENT_LEFT: u32 = 5;

/// An animation event from the last cavalcade_crowd_advance.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CavalcadeEvent {
    instance: CavalcadeInstance,
    clip: CavalcadeClip,
    /// The marker that was reached. It is zero unless `kind` is CAVALCADE_EVENT_MARKER.
    marker: CavalcadeMarker,
    /// When the event happened, in seconds from the start of the step.
    time: f64,
    /// The clip's weight in its layer. Both clips of a cross-fade fire events.
    weight: f64,
    /// `weight`, reduced by the layer's own weight and mask and by the layers above it.
    visible_weight: f64,
    /// A CAVALCADE_EVENT_* value. Later releases may add more.
    kind: u32,
    layer: u8,
    /// The index of the state that was entered or left, or else -1.
    state: i16,
}

/// Gets the number of events from the last cavalcade_crowd_advance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_event_count(
    crowd: *const CavalcadeCrowd,
    out: *mut usize,
) -> CavalcadeResult {
    give(out, || count(&*read(crowd)?))
}

/// Writes the events of the last cavalcade_crowd_advance to `events`, and their number to `out`. If
/// you reuse the array, you need cavalcade_crowd_event_count only after
/// CAVALCADE_RESULT_BUFFER_TOO_SHORT.
///
/// Events stay readable until the next advance, even if playback is changed meanwhile. Only
/// despawning an instance or setting its character drops that instance's events.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_events(
    crowd: *const CavalcadeCrowd,
    events: *mut CavalcadeEvent,
    capacity: usize,
    out: *mut usize,
) -> CavalcadeResult {
    give(out, || {
        let (crowd, limit) = (read(crowd)?, capacity.min(CAVALCADE_MOST_EVENTS));
        let found = Scratch::from_iter(crowd.events().take(limit + 1));
        let needed = if found.len() <= limit { found.len() } else { count(&crowd)? };
        for (place, event) in room(events, capacity, needed, "events")?.iter_mut().zip(&*found) {
            *place = event.into();
        }
        Ok(found.len())
    })
}

fn count(crowd: &Crowd) -> Result<usize> {
    match crowd.events().take(CAVALCADE_MOST_EVENTS + 1).count() {
        count @ ..=CAVALCADE_MOST_EVENTS => Ok(count),
        _ => {
            let cause = format!("the last step had over {CAVALCADE_MOST_EVENTS} events");
            Err(Failure::new(CavalcadeResult::LimitExceeded, cause))
        }
    }
}

impl From<&Event> for CavalcadeEvent {
    fn from(event: &Event) -> Self {
        let (kind, marker, state) = match event.kind() {
            EventKind::Marker(marker) => (CAVALCADE_EVENT_MARKER, Some(marker.into()), -1),
            EventKind::Looped => (CAVALCADE_EVENT_LOOPED, None, -1),
            EventKind::Finished => (CAVALCADE_EVENT_FINISHED, None, -1),
            EventKind::Entered(state) => (CAVALCADE_EVENT_ENTERED, None, state as i16),
            EventKind::Left(state) => (CAVALCADE_EVENT_LEFT, None, state as i16),
            _ => (0, None, -1),
        };
        Self {
            instance: event.instance().to_bits(),
            clip: event.clip().into(),
            marker: marker.unwrap_or_default(),
            time: event.time(),
            weight: event.weight(),
            visible_weight: event.visible_weight(),
            kind,
            layer: event.layer(),
            state,
        }
    }
}
