//! What clips reached in the last step.

use cavalcade::{Crowd, Event, EventKind};

use super::access::read;
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::character::{CavalcadeClip, CavalcadeMarker};
use crate::pointers::{give, room};
use crate::result::{CavalcadeResult, Failure, Result};
use crate::scratch::Scratch;

/// The most events that can be read from one step. A long step has one for every loop in it.
pub const CAVALCADE_MOST_EVENTS: usize = 4_194_304;

/// Playback reached a marker.
pub const CAVALCADE_EVENT_MARKER: u32 = 1;
/// A loop came round.
pub const CAVALCADE_EVENT_LOOPED: u32 = 2;
/// A clip that plays once reached its end.
pub const CAVALCADE_EVENT_FINISHED: u32 = 3;

/// Something that a clip reached in the last step.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CavalcadeEvent {
    instance: CavalcadeInstance,
    clip: CavalcadeClip,
    /// It is zero unless `kind` says that there is one.
    marker: CavalcadeMarker,
    /// The seconds from the start of the step.
    time: f64,
    /// The clip's weight in its layer. Both sides of a fade fire.
    weight: f64,
    /// That, less what the layer's weight and the layers above hide.
    visible_weight: f64,
    /// A CAVALCADE_EVENT. Later releases may add others.
    kind: u32,
    layer: u8,
}

/// How many events the last step had.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_event_count(
    crowd: *const CavalcadeCrowd,
    out: *mut usize,
) -> CavalcadeResult {
    give(out, || count(&*read(crowd)?))
}

/// Writes the last step's events to `events`, and how many there are to `out`. Read them before
/// changing what plays. A host that keeps its array need only count them when it is too short.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_events(
    crowd: *const CavalcadeCrowd,
    events: *mut CavalcadeEvent,
    capacity: usize,
    out: *mut usize,
) -> CavalcadeResult {
    give(out, || {
        let (crowd, most) = (read(crowd)?, capacity.min(CAVALCADE_MOST_EVENTS));
        let found = Scratch::from_iter(crowd.events().take(most + 1));
        let needed = if found.len() <= most { found.len() } else { count(&crowd)? };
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
        let (kind, marker) = match event.kind() {
            EventKind::Marker(marker) => (CAVALCADE_EVENT_MARKER, Some(marker.into())),
            EventKind::Looped => (CAVALCADE_EVENT_LOOPED, None),
            EventKind::Finished => (CAVALCADE_EVENT_FINISHED, None),
            _ => (0, None),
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
        }
    }
}
