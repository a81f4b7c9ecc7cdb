//! Telling instances what to play.

use std::ptr;

use cavalcade::Play;

use super::access::change_all;
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::character::CavalcadeClip;
use crate::parts::CavalcadeGait;
use crate::pointers::{array, optional};
use crate::result::{self, CavalcadeResult, Failure, Result};

/// Repeat for ever, as a gait always does.
pub const CAVALCADE_PLAY_LOOP: u32 = 1;
/// Go there and back for ever.
pub const CAVALCADE_PLAY_PING_PONG: u32 = 2;
/// Start at the phase that the layer has, so that a walker keeps its step.
pub const CAVALCADE_PLAY_IN_PHASE: u32 = 4;

/// What to play, and how. Start from cavalcade_play_clip or cavalcade_play_gait.
#[repr(C)]
pub struct CavalcadePlay {
    /// What to play if `gait` is NULL.
    clip: CavalcadeClip,
    gait: *const CavalcadeGait,
    /// A gait's speed over the ground, in the character's units a second.
    pace: f64,
    /// The rate of playback. At a negative one, a clip that plays once starts from its end.
    speed: f64,
    /// If it is not 0, how far in to start: seconds for a clip, and cycles for a gait.
    start: f64,
    /// If it is not 0, the last seconds to fade out in, for a clip that plays once on an upper layer.
    fade_out: f64,
    /// Its share of a blend.
    weight: f64,
    /// CAVALCADE_PLAY ones.
    flags: u32,
}

/// Settings to play a clip from its start. With no flags, it plays once and holds its last pose.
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

/// Settings to loop a gait at a pace.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_play_gait(gait: *const CavalcadeGait, pace: f64) -> CavalcadePlay {
    CavalcadePlay { gait, pace, ..cavalcade_play_clip(CavalcadeClip::default(), 0) }
}

/// Has each instance cross-fade over `fade` seconds, which may be 0, to its own of `plays`. Layer 0 is
/// the base, and others come from cavalcade_crowd_set_layer.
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

/// The same, to a weighted mix of up to four clips, each on its own clock. A gait counts as two.
/// `plays` has `per_instance` for the first instance, then as many for the second, and so on.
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

/// Fades out over `fade` seconds: the base layer to the rest pose, and any other to nothing.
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

/// Changes the weights of the latest blend, and leaves its clocks. They are laid out as its plays were.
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

/// Changes the rate of what was last played. Zero pauses, and negative reverses.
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

/// Jumps to a time in what was last played: seconds for a clip, and cycles for a gait.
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

/// Takes the base layer's gait to a new speed over the ground, evenly over `seconds`.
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
    unsafe fn settings<'a>(&self) -> Result<Play<'a>> {
        let known = CAVALCADE_PLAY_LOOP | CAVALCADE_PLAY_PING_PONG | CAVALCADE_PLAY_IN_PHASE;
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
        let play = if self.start == 0.0 { play } else { play.start_at(self.start) };
        let play = if self.fade_out == 0.0 { play } else { play.fade_out(self.fade_out) };
        Ok(play.speed(self.speed))
    }
}
