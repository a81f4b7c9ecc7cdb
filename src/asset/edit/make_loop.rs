//! Making a clean travelling loop of any clip.

use std::collections::BTreeSet;
use std::f64::consts::FRAC_PI_4;
use std::fmt;
use std::ops::Range;

use glam::DVec2;

use crate::asset::analysis::{ClipAnalysis, HipsHeight, MAX_DRIFT, Seam, TimeGrid};
use crate::asset::anatomy::Anatomy;
use crate::character::KeySide;
use crate::support::math::{Basis, Planar, twist};
use crate::{Armature, Clip, ClipTravel, Result, RootMotion};

/// Travel of fewer leg lengths than this is only error, in a loop that stays where it is.
const MIN_TRAVEL: f64 = 0.01;

/// A rise of fewer leg lengths than this is only error, in a loop on level ground.
const MIN_RISE: f64 = 0.05;

/// A rise with a gentler gradient than this comes from a tilted motion capture floor.
const MIN_GRADIENT: f64 = 0.05;

/// Markers that are within this many seconds of a loop's seam are on it.
const SEAM_TOLERANCE: f64 = 0.05;

/// What [`Armature::make_loop`] found in a clip, and what it changed. The `Display` text is a
/// one-sentence summary.
///
/// ```
/// let mut rider = cavalcade::load("data/rider.glb")?;
/// let report = rider.make_loop("Walk")?;
/// println!("{report}");
/// assert_eq!(report.kept(), 0.0..1.0);
/// assert!((report.travel().speed() - 1.4).abs() < 0.01);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct LoopReport {
    kept: Range<f64>,
    added_frame: bool,
    drift: f64,
    flattened: f64,
    rise: f64,
    travel: ClipTravel,
}

impl LoopReport {
    /// The range of the original clip that became the loop, in seconds.
    pub fn kept(&self) -> Range<f64> {
        self.kept.clone()
    }

    /// Whether the clip lacked a last frame that repeats its first, so that one was added.
    pub fn added_frame(&self) -> bool {
        self.added_frame
    }

    /// The turn per cycle that was treated as an error and removed, in radians.
    pub fn drift(&self) -> f64 {
        self.drift
    }

    /// The height that the hips gained per cycle and that was eased out, in the armature's units. A
    /// rise is removed if it is only drift, or if the loop was to be [level](RootMotion::level).
    /// This is 0 on level ground, and for any change of up to 0.05 leg lengths.
    pub fn flattened(&self) -> f64 {
        self.flattened
    }

    /// The height that the loop's root motion gains per cycle, as on stairs or a ladder, in the
    /// armature's units.
    pub fn rise(&self) -> f64 {
        self.rise
    }

    /// The velocity and turn of the loop's root motion.
    pub fn travel(&self) -> ClipTravel {
        self.travel
    }
}

impl fmt::Display for LoopReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kept {:.3} to {:.3} s", self.kept.start, self.kept.end)?;
        if self.added_frame {
            write!(f, ", added a closing frame")?;
        }
        if self.drift.to_degrees().abs() >= 0.05 {
            write!(f, ", straightened {:.1}°", self.drift.to_degrees().abs())?;
        }
        if self.flattened != 0.0 {
            write!(f, ", flattened a rise of {:.3}", self.flattened)?;
        }
        write!(f, "; it goes at {:.3} units/s", self.travel.speed())?;
        if self.travel.is_in_place {
            write!(f, ", as measured from its feet")?;
        }
        if self.rise != 0.0 {
            write!(f, ", and rises {:.3} a loop", self.rise)?;
        }
        if self.travel.turn != 0.0 {
            write!(f, ", and turns {:.1}° a loop", self.travel.turn.to_degrees())?;
        }
        Ok(())
    }
}

/// Which way an authored loop is left facing. A cycle from a recording always faces ahead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Facing {
    AsAuthored,
    /// So that it can be blended with others.
    Ahead,
}

impl Armature {
    /// Turns a clip into a seamless loop with root motion, and reports what was found.
    ///
    /// The clip may be an authored cycle, a clip that is animated in place, or a long motion
    /// capture recording. Each step is also available as a separate edit:
    ///
    /// | If the clip has | This call | Separate edit |
    /// |---|---|---|
    /// | Several cycles, or a late start | Keeps one cycle | [`find_cycle`], [`cut`] |
    /// | No repeat of its first frame | Adds that frame | [`add_closing_frame`] |
    /// | A turn of under 10° | Makes the loop go straight | [`RootMotion::steady`] |
    /// | A larger turn | Keeps it as root motion | [`extract_root_motion`] |
    /// | Hips and feet that rise, as on stairs | Keeps the rise | [`RootMotion::climbing`] |
    /// | No travel | Takes the velocity from planted feet | [`clip_travels`], [`set_velocity`] |
    /// | Different first and last poses | Eases out the difference | [`close_loop`] |
    /// | Humanoid steps, and was not made as a loop | Pins planted feet | [`remove_foot_slide`] |
    /// | Feet | Stores their contacts | [`find_contacts`] |
    ///
    /// A cycle that is cut from a recording which was not made as a loop is rotated to face as the
    /// rest pose does. A clip that already has root motion keeps it. That motion is corrected as
    /// above, unless the program gave its velocity or its turn.
    ///
    /// # Errors
    /// - `UnknownName` if no clip has that name.
    /// - `InvalidArgument` if the clip is additive, or root motion cannot be extracted because the
    ///   hips are under a zero or non-uniform scale.
    /// - `NoCycle` if the clip has no part that repeats.
    /// - `LimitExceeded` if a clip is over 5 minutes long, the edit needs more work than the
    ///   loader's limit has left, or resampling a curve would add more than 2²² keys.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    ///
    /// [`find_cycle`]: Self::find_cycle
    /// [`cut`]: Self::cut
    /// [`add_closing_frame`]: Self::add_closing_frame
    /// [`extract_root_motion`]: Self::extract_root_motion
    /// [`clip_travels`]: Self::clip_travels
    /// [`set_velocity`]: Self::set_velocity
    /// [`close_loop`]: Self::close_loop
    /// [`remove_foot_slide`]: Self::remove_foot_slide
    /// [`find_contacts`]: Self::find_contacts
    pub fn make_loop(&mut self, clip: &str) -> Result<LoopReport> {
        let index = self.clip_index(clip)?;
        let analysis = ClipAnalysis::of(self);
        let (clip, report) =
            analysis.looped(&self.clips[index], analysis.root_motion(), Facing::AsAuthored)?;
        self.clips[index] = clip;
        Ok(report)
    }

    /// Does what [`make_loop`](Self::make_loop) does, but treats the bone that `settings` names as
    /// the hips, and uses the up axis of `settings` if it has one. The other [`RootMotion`]
    /// settings can make the loop climb, stay level, face forwards, go straight, or turn by an
    /// exact angle.
    ///
    /// # Errors
    /// - `UnknownName` if the clip or the bone does not exist.
    /// - `InvalidArgument` if the clip is additive, the turn is not finite or is 1e6 radians or
    ///   more, the up axis differs from that of existing root motion, or the bone is under a zero
    ///   or non-uniform scale.
    /// - `NoCycle` if the clip has no part that repeats.
    /// - `LimitExceeded` if a clip is over 5 minutes long, the edit needs more work than the
    ///   loader's limit has left, or resampling a curve would add more than 2²² keys.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    pub fn make_loop_with(&mut self, clip: &str, settings: RootMotion<'_>) -> Result<LoopReport> {
        let index = self.clip_index(clip)?;
        settings.up.map_or(Ok(()), |up| self.check_up_axis(up))?;
        let anatomy = Anatomy::given(self, Some(self.bone_index(settings.bone)?), settings.up);
        let settings = settings.up(anatomy.up);
        let (clip, report) = ClipAnalysis::new(self, anatomy).looped(
            &self.clips[index],
            settings,
            Facing::AsAuthored,
        )?;
        self.clips[index] = clip;
        Ok(report)
    }

    /// Finds the range of a clip that loops best, in seconds, without changing the clip.
    ///
    /// The result is the shortest range whose two ends match, in pose and in velocity, about as
    /// well as those of any other range. The figure's position and facing are ignored. The search
    /// tries cycles from 0.25 to 8 seconds long, and returns the whole motion if that loops as
    /// well.
    ///
    /// # Errors
    /// - `UnknownName` if no clip has that name.
    /// - `InvalidArgument` if the clip is additive.
    /// - `NoCycle` if the clip has no part that repeats.
    /// - `LimitExceeded` if the clip is over 5 minutes long, or the search needs more work than the
    ///   loader's limit has left.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    pub fn find_cycle(&self, clip: &str) -> Result<Range<f64>> {
        let clip = self.clip(clip)?;
        clip.check_not_additive("find a cycle in")?;
        Ok(ClipAnalysis::of(self).cycle(clip, HipsHeight::PartOfPose)?.span)
    }
}

impl ClipAnalysis<'_> {
    pub(super) fn root_motion(&self) -> RootMotion<'_> {
        RootMotion::of(&self.armature.bones[self.anatomy.hips].name).up(self.anatomy.up)
    }

    pub(super) fn looped(
        &self,
        clip: &Clip,
        settings: RootMotion<'_>,
        facing: Facing,
    ) -> Result<(Clip, LoopReport)> {
        clip.check_not_additive("make a loop of")?;
        let armature = self.armature;
        if !clip.poses_bones() {
            let window = Some(clip.duration).filter(|&it| it > 0.0);
            let clip = window.map_or(Ok(clip.clone()), |it| armature.closed(clip, it))?;
            return self.report_of_loop(&clip).map(|report| (clip, report));
        }
        let height = if settings.climbs == Some(true) {
            HipsHeight::PartOfTravel
        } else {
            HipsHeight::PartOfPose
        };
        let cycle = self.cycle(clip, height)?;
        let recording = clip;
        let mut clip = self.cut_to_cycle(clip, &cycle.span);
        let added_frame = cycle.seam == Seam::OneFrameShort;
        if added_frame {
            clip = armature.with_closing_frame(&clip)?;
        }

        let path = self.hips_path(&clip, 0.0..clip.duration)?;
        let faces_ahead = facing == Facing::Ahead && self.needs_aligning(&clip, path);
        let aligned = settings.aligned || cycle.is_from_recording || faces_ahead;
        let climbs =
            Some(settings.climbs.map_or_else(|| self.rises_clearly(&clip, path, recording), Ok)?);
        let drift = self.extract_or_correct_motion(
            &mut clip,
            RootMotion { aligned, climbs, ..settings },
            path,
        )?;
        let is_in_place = self.take_velocity_from_feet(&mut clip)?;
        let motion = clip.motion.as_mut().expect("it has just been given");
        if let Some(turn) = settings.turn {
            motion.set_turn(turn);
            clip.motion_was_given = true;
        }
        let rise = motion.lap().rise;
        let lost = path.rise - rise;
        let flattened = if lost.abs() > self.anatomy.leg_length * MIN_RISE { lost } else { 0.0 };

        if clip.duration > 0.0 {
            clip = armature.closed(&clip, clip.duration)?;
        }
        // An animator's loop keeps the legs that it was given.
        if cycle.seam == Seam::Open && self.travels(&clip)? {
            self.remove_foot_slide(&mut clip)?;
        }
        clip.contacts = self.contacts(&clip)?;
        let travel = ClipTravel { is_in_place, ..self.travel(&clip)? };
        Ok((clip, LoopReport { kept: cycle.span, added_frame, drift, flattened, rise, travel }))
    }

    /// The report for a clip that is already a loop, and was not changed.
    pub(super) fn report_of_loop(&self, clip: &Clip) -> Result<LoopReport> {
        let rise = clip.motion.as_ref().map_or(0.0, |motion| motion.lap().rise);
        Ok(LoopReport {
            kept: 0.0..clip.duration,
            added_frame: false,
            drift: 0.0,
            flattened: 0.0,
            rise,
            travel: self.travel(clip)?,
        })
    }

    /// The clip's seconds in `span`, with just one of each marker that is on the seam.
    fn cut_to_cycle(&self, clip: &Clip, span: &Range<f64>) -> Clip {
        let is_after_a_wait = span.start == self.active_range(clip).start;
        let earliest = if is_after_a_wait { 0.0 } else { span.start - SEAM_TOLERANCE };
        let mut clip = clip.clone();
        for marker in &mut clip.markers {
            if (earliest..=span.end + SEAM_TOLERANCE).contains(&marker.time) {
                marker.time = marker.time.clamp(span.start, span.end);
            }
        }
        clip.cut(span.start, span.end);

        let opening = clip.markers.iter().take_while(|marker| marker.time <= SEAM_TOLERANCE);
        let opening = BTreeSet::from_iter(opening.map(|marker| marker.name.clone()));
        let closes_after = (clip.duration - SEAM_TOLERANCE).max(SEAM_TOLERANCE);
        clip.markers
            .retain(|marker| marker.time <= closes_after || !opening.contains(&marker.name));
        clip
    }

    /// Extracts root motion, or mends what there is. Returns the turn that was taken for drift.
    fn extract_or_correct_motion(
        &self,
        clip: &mut Clip,
        settings: RootMotion<'_>,
        path: Planar,
    ) -> Result<f64> {
        settings.check()?;
        let yaw = clip.motion.as_ref().map_or(path.yaw, |motion| motion.lap().yaw);
        let only_drifts = yaw.abs() < MAX_DRIFT && !clip.motion_was_given;
        let is_steady = only_drifts || settings.is_steady || settings.turn == Some(0.0);
        let hips = self.anatomy.hips;
        if let Some(motion) = &mut clip.motion {
            if is_steady {
                motion.set_turn(0.0);
            }
            let rise_in_pose = path.rise - motion.lap().rise;
            if settings.aligned {
                self.armature.face_ahead(clip, hips)?;
            }
            if settings.climbs == Some(true)
                && rise_in_pose.abs() > self.anatomy.leg_length * MIN_TRAVEL
            {
                self.armature.extract_rise(clip, hips, rise_in_pose)?;
            }
        } else {
            self.armature.extract(clip, hips, &RootMotion { is_steady, turn: None, ..settings })?;
        }
        Ok(if is_steady { yaw } else { 0.0 })
    }

    /// Whether the whole body gains or loses height along `path`. In a crouch, only the hips do.
    /// With no feet to tell, the whole `recording` that `clip` was cut from must rise about as far.
    fn rises_clearly(&self, clip: &Clip, path: Planar, recording: &Clip) -> Result<bool> {
        let feet = self.foot_paths(clip, TimeGrid::even(0.0..clip.duration, 1))?;
        let is_steep = path.rise.abs()
            > (self.anatomy.leg_length * MIN_RISE).max(path.shift.length() * MIN_GRADIENT);
        let is_sustained = !feet.is_empty()
            || self.hips_path(recording, self.active_range(recording))?.rise / path.rise > 0.9;
        Ok(is_steep
            && is_sustained
            && feet.iter().all(|ends| self.height(ends[1] - ends[0]) / path.rise > 0.5))
    }

    /// An idle with its hips slightly turned needs no aligning, nor does a strafe with only its
    /// hips turned.
    fn needs_aligning(&self, clip: &Clip, path: Planar) -> bool {
        let Anatomy { hips, up, leg_length, ref rest, ref humanoid, .. } = self.anatomy;
        let start = self.armature.pose_at(clip, 0.0, KeySide::After);
        let faces_away = |bone: usize| {
            let turned = Basis::of(start[bone].matrix3).since(Basis::of(rest[bone].matrix3));
            twist(turned, up).is_some_and(|yaw| yaw.abs() > FRAC_PI_4)
        };
        faces_away(hips) && humanoid.as_ref().is_none_or(|it| faces_away(it.chest()))
            || path.shift.length() > leg_length / 2.0
    }

    /// Gives a loop that goes nowhere the velocity of its feet, or none at all. Returns whether
    /// its feet move it.
    fn take_velocity_from_feet(&self, clip: &mut Clip) -> Result<bool> {
        let Some(motion) = &clip.motion else { return Ok(false) };
        let lap = motion.lap();
        let min_travel = self.anatomy.leg_length * MIN_TRAVEL;
        if clip.motion_was_given || lap.yaw != 0.0 || lap.rise.abs() > min_travel {
            return Ok(false);
        }
        let velocity = match self.velocity_in_place(clip, lap.shift)? {
            Some(velocity) => velocity,
            None if lap.shift.length() < min_travel => DVec2::ZERO,
            None => return Ok(false),
        };
        let shift = velocity * clip.duration;
        clip.motion.iter_mut().for_each(|motion| motion.set_shift(shift));
        Ok(velocity != DVec2::ZERO)
    }
}
