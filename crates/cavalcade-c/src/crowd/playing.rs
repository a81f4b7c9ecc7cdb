//! Telling instances what to play.

use std::ptr;

use cavalcade::Play;

use super::access::change_all;
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::character::CavalcadeClip;
use crate::parts::CavalcadeGait;
use crate::pointers::{array, optional};
use crate::result::{self, CavalcadeResult, Failure, Result};

/// Loops the clip. A gait always loops.
pub const CAVALCADE_PLAY_LOOP: u32 = 1;
/// Plays the clip forwards and backwards repeatedly. It cannot be combined with
/// CAVALCADE_PLAY_LOOP, or used for a gait.
pub const CAVALCADE_PLAY_PING_PONG: u32 = 2;
/// Starts at the phase of the layer's heaviest clip or gait, so that a walker stays in step.
pub const CAVALCADE_PLAY_IN_PHASE: u32 = 4;
/// Starts at a phase that comes from each instance's seed, so that a crowd does not move as one.
pub const CAVALCADE_PLAY_RANDOM_PHASE: u32 = 8;

/// A clip or a gait to play, with its settings. Initialise it with cavalcade_play_clip or
/// cavalcade_play_gait.
#[repr(C)]
pub struct CavalcadePlay {
    /// The clip to play if `gait` is NULL.
    clip: CavalcadeClip,
    gait: *const CavalcadeGait,
    /// A gait's speed over the ground, in the character's units per second.
    pace: f64,
    /// The playback rate. The default is 1. At a negative rate, a clip that plays once starts from
    /// its end.
    speed: f64,
    /// If this is not 0, playback starts this far in: seconds for a clip, and cycles for a gait.
    start: f64,
    /// If this is not 0, the clip fades out over this many seconds at its end. Only a clip that
    /// plays once on a layer above the base can fade out.
    fade_out: f64,
    /// The relative weight in a blend. The default is 1.
    weight: f64,
    /// A combination of CAVALCADE_PLAY_* values, or 0.
    flags: u32,
}

/// Returns settings that play a clip from its start. With no flags, the clip plays once and holds
/// its last pose.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_play_clip(clip: CavalcadeClip, flags: u32) -> CavalcadePlay {
    let gait = ptr::null();
    CavalcadePlay {
        clip,
        gait,
        pace: 0.0,
        speed: 1.0,
        start: 0.0,
        fade_out: 0.0,
        weight: 1.0,
        flags,
    }
}

/// Returns settings that loop a gait at `pace`, in the character's units per second.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_play_gait(gait: *const CavalcadeGait, pace: f64) -> CavalcadePlay {
    CavalcadePlay { gait, pace, ..cavalcade_play_clip(CavalcadeClip::default(), 0) }
}

/// Cross-fades each instance to its element of `plays` over `fade` seconds, which may be 0. Layer 0
/// is the base layer. Add any other layer with cavalcade_crowd_set_layer first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_play(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    layer: u8,
    plays: *const CavalcadePlay,
    fade: f64,
) -> CavalcadeResult {
    cavalcade_crowd_blend(crowd, instances, count, layer, plays, 1, fade)
}

/// Like cavalcade_crowd_play, but cross-fades to a weighted blend of up to four clips, each on its
/// own clock. A gait counts as two clips. `plays` holds `per_instance` elements for the first
/// instance, then as many for the second, and so on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_blend(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    layer: u8,
    plays: *const CavalcadePlay,
    per_instance: usize,
    fade: f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let plays = array(plays, count.saturating_mul(per_instance), "plays")?.iter().enumerate();
        let plays = plays.map(|(place, play)| match play.settings() {
            Ok(settings) => Ok((settings, play.weight)),
            Err(failure) => Err(failure.in_entry(place / per_instance)),
        });
        Ok(crowd.blend_bulk(all, layer, &plays.collect::<Result<Vec<_>>>()?, fade)?)
    })
}

/// Fades a layer out over `fade` seconds. The base layer fades to the rest pose, and any other
/// layer to the pose beneath it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_stop(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    layer: u8,
    fade: f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| Ok(crowd.blend_bulk(all, layer, &[], fade)?))
}

/// Changes the weights of the layer's latest blend, without changing its clocks. `weights` has the
/// same layout as the `plays` of cavalcade_crowd_blend.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_weights(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    layer: u8,
    weights: *const f64,
    per_instance: usize,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let weights = array(weights, count.saturating_mul(per_instance), "weights")?;
        Ok(crowd.set_weights_bulk(all, layer, weights)?)
    })
}

/// Changes the playback rate of what the layer was last told to play. Zero pauses, and a negative
/// rate reverses. In a blend, the fastest clip gets the rate and the others keep their ratios to
/// it, even across a pause.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_speed(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    layer: u8,
    speeds: *const f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        Ok(crowd.set_speed_bulk(all, layer, array(speeds, count, "speeds")?)?)
    })
}

/// Jumps to a time in what the layer was last told to play: seconds for a clip, and cycles for a
/// gait. Seeking fires no events.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_seek(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    layer: u8,
    times: *const f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        Ok(crowd.seek_bulk(all, layer, array(times, count, "times")?)?)
    })
}

/// Changes the pace of the base layer's gait, linearly over `seconds`. A pace is a speed over the
/// ground, in the character's units per second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_pace(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    paces: *const f64,
    seconds: f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        Ok(crowd.set_pace_bulk(all, array(paces, count, "paces")?, seconds)?)
    })
}

impl CavalcadePlay {
    pub(super) unsafe fn settings<'a>(&self) -> Result<Play<'a>> {
        let known = CAVALCADE_PLAY_LOOP
            | CAVALCADE_PLAY_PING_PONG
            | CAVALCADE_PLAY_IN_PHASE
            | CAVALCADE_PLAY_RANDOM_PHASE;
        let has = result::flags(self.flags, known)?;
        let play = match optional(self.gait, "gait")? {
            Some(CavalcadeGait(gait)) => Play::gait(gait, self.pace),
            None if self.clip.is_unset() => {
                let cause = "the play has no clip, and its gait is NULL";
                return Err(Failure::new(CavalcadeResult::NullPointer, cause));
            }
            None => Play::new(self.clip.into()),
        };
        let play = match (has(CAVALCADE_PLAY_LOOP), has(CAVALCADE_PLAY_PING_PONG)) {
            (true, true) => return Err(Failure::invalid("a play cannot both loop and ping-pong")),
            (true, false) => play.looping(),
            (false, true) => play.ping_pong(),
            (false, false) => play,
        };
        let play = if has(CAVALCADE_PLAY_IN_PHASE) { play.in_phase() } else { play };
        let play = if has(CAVALCADE_PLAY_RANDOM_PHASE) { play.random_phase() } else { play };
        let play = if self.start == 0.0 { play } else { play.start_at(self.start) };
        let play = if self.fade_out == 0.0 { play } else { play.fade_out(self.fade_out) };
        Ok(play.speed(self.speed))
    }
}
