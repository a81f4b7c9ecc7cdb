//! Making loops and gaits.

use std::ffi::c_char;

use cavalcade::RootMotion;

use crate::armature::{CavalcadeArmature, editable};
use crate::geometry::{CavalcadeVec3, axis};
use crate::pointers::{give, optional, optional_text, text, texts};
use crate::result::{self, CavalcadeResult, Failure, guard};

/// Treats any change of height as root motion, as on stairs. By default only a clear rise is root
/// motion, and a small drift in height is flattened.
pub const CAVALCADE_LOOP_CLIMBING: u32 = 1;
/// Flattens even a clear rise. It cannot be combined with CAVALCADE_LOOP_CLIMBING.
pub const CAVALCADE_LOOP_LEVEL: u32 = 2;
/// Turns the clip to start facing the same way as the rest pose, even if it was authored as a loop.
pub const CAVALCADE_LOOP_ALIGNED: u32 = 4;
/// Makes the root motion straight and constant in speed, even if the clip turns by more than 10
/// degrees.
pub const CAVALCADE_LOOP_STEADY: u32 = 8;
/// Uses the `turn` field of CavalcadeLoopOptions.
pub const CAVALCADE_LOOP_TURN: u32 = 16;
/// Uses the `up` field of CavalcadeLoopOptions.
pub const CAVALCADE_LOOP_UP: u32 = 32;

/// Options for cavalcade_armature_make_loop_with. A zeroed struct gives the defaults.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CavalcadeLoopOptions {
    /// The name of the bone that root motion is extracted from, or NULL to detect the hips.
    hips: *const c_char,
    /// A combination of CAVALCADE_LOOP_* values, or 0.
    flags: u32,
    /// With CAVALCADE_LOOP_UP, the CAVALCADE_AXIS_* value to use in place of the armature's up
    /// axis.
    up: u32,
    /// With CAVALCADE_LOOP_TURN, the exact angle to turn in each cycle, in radians.
    turn: f64,
}

/// What cavalcade_armature_make_loop_with measured and changed.
#[repr(C)]
pub struct CavalcadeLoopReport {
    /// The start and end of the part that was kept, in seconds of the original clip.
    kept: [f64; 2],
    /// Whether a last frame that repeats the first was missing, and was added.
    added_frame: bool,
    /// Whether the clip was animated in place, so that its velocity was measured from its feet.
    is_in_place: bool,
    /// The loop's velocity, in the armature's units per second.
    velocity: CavalcadeVec3,
    /// The angle that the loop turns to the left in each cycle, in radians.
    turn: f64,
    /// The height that the loop gains in each cycle, in the armature's units.
    rise: f64,
    /// The turn that was treated as unintended drift and removed, in radians.
    drift: f64,
    /// The height that the hips gained per cycle and that was removed, in the armature's units.
    flattened: f64,
}

/// Turns a clip into a seamless loop with root motion. The clip may be raw motion capture, animated
/// in place, or already travelling.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_make_loop(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.make_loop(text(clip, "clip")?).map(drop)?))
}

/// Like cavalcade_armature_make_loop, and also gives a report. `options` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_make_loop_with(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
    options: *const CavalcadeLoopOptions,
    out: *mut CavalcadeLoopReport,
) -> CavalcadeResult {
    give(out, || {
        let (armature, clip) = (editable(armature)?, text(clip, "clip")?);
        let options = optional(options, "options")?.copied().unwrap_or_default();
        let has = result::flags(options.flags, 2 * CAVALCADE_LOOP_UP - 1)?;
        let found = || armature.bones()[armature.hips()].name();
        let hips = optional_text(options.hips, "hips")?.unwrap_or_else(found).to_owned();
        let motion = match (has(CAVALCADE_LOOP_CLIMBING), has(CAVALCADE_LOOP_LEVEL)) {
            (true, true) => return Err(Failure::invalid("a loop cannot be climbing and level")),
            (true, false) => RootMotion::of(&hips).climbing(),
            (false, true) => RootMotion::of(&hips).level(),
            (false, false) => RootMotion::of(&hips),
        };
        let motion = if has(CAVALCADE_LOOP_ALIGNED) { motion.aligned() } else { motion };
        let motion = if has(CAVALCADE_LOOP_STEADY) { motion.steady() } else { motion };
        let motion = if has(CAVALCADE_LOOP_TURN) { motion.turn(options.turn) } else { motion };
        let motion = if has(CAVALCADE_LOOP_UP) { motion.up(axis(options.up)?) } else { motion };

        let report = armature.make_loop_with(clip, motion)?;
        Ok(CavalcadeLoopReport {
            kept: [report.kept().start, report.kept().end],
            added_frame: report.added_frame(),
            is_in_place: report.travel().is_in_place(),
            velocity: report.travel().velocity().into(),
            turn: report.travel().turn(),
            rise: report.rise(),
            drift: report.drift(),
            flattened: report.flattened(),
        })
    })
}

/// Prepares clips, such as an idle, a walk and a run, for cavalcade_gait_new. Each clip becomes a
/// loop with root motion, and their footfalls are synchronised.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_make_gait(
    armature: *mut CavalcadeArmature,
    clips: *const *const c_char,
    count: usize,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.make_gait(&texts(clips, count, "clips")?).map(drop)?))
}
