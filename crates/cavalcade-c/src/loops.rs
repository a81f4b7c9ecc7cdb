//! Making loops and gaits.

use std::ffi::c_char;

use cavalcade::RootMotion;

use crate::armature::{CavalcadeArmature, editable};
use crate::geometry::{CavalcadeVec3, axis};
use crate::pointers::{give, optional, optional_text, text, texts};
use crate::result::{self, CavalcadeResult, Failure, guard};

/// Take any change of height as travel. Otherwise only a clear rise is, and drift is flattened.
pub const CAVALCADE_LOOP_CLIMBING: u32 = 1;
/// Flatten even a clear rise.
pub const CAVALCADE_LOOP_LEVEL: u32 = 2;
/// Start out facing as the rest pose does, even if the clip was made as a loop.
pub const CAVALCADE_LOOP_ALIGNED: u32 = 4;
/// Go straight at one speed, even if the clip turns by more than 10 degrees.
pub const CAVALCADE_LOOP_STEADY: u32 = 8;
/// Use the options' `turn`.
pub const CAVALCADE_LOOP_TURN: u32 = 16;
/// Use the options' `up`.
pub const CAVALCADE_LOOP_UP: u32 = 32;

/// How to make a loop. All zeros are the defaults.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CavalcadeLoopOptions {
    /// The bone whose travel is taken, or NULL to find the hips.
    hips: *const c_char,
    /// CAVALCADE_LOOP ones.
    flags: u32,
    /// A CAVALCADE_AXIS, in place of the armature's own up axis.
    up: u32,
    /// The exact radians to turn in each cycle.
    turn: f64,
}

/// What making a loop found and did.
#[repr(C)]
pub struct CavalcadeLoopReport {
    /// The seconds of the original clip at which the loop starts and ends.
    kept: [f64; 2],
    /// Whether the clip lacked its repeated last frame, and was given one.
    added_frame: bool,
    /// Whether it was animated in place, so that its velocity was measured from its feet.
    is_in_place: bool,
    /// In the armature's units a second.
    velocity: CavalcadeVec3,
    /// The radians that it turns to the left in each cycle.
    turn: f64,
    /// The height that it gains in each cycle.
    rise: f64,
    /// The radians of turn that were taken for an error, and straightened out.
    drift: f64,
    /// The height that the hips gained in a cycle, and that was eased out.
    flattened: f64,
}

/// Makes a clip a clean loop with root motion, whether it is raw capture, in place or travelling.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_make_loop(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.make_loop(text(clip, "clip")?).map(drop)?))
}

/// The same, with optional `options`, and a report of what it found.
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

/// Makes loops of clips such as an idle, a walk and a run, and puts them in step, for a gait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_make_gait(
    armature: *mut CavalcadeArmature,
    clips: *const *const c_char,
    count: usize,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.make_gait(&texts(clips, count, "clips")?).map(drop)?))
}
