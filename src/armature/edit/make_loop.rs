//! Making a clean travelling loop of any clip.

use std::f64::consts::FRAC_PI_4;
use std::fmt;
use std::ops::Range;

use glam::DVec2;

use crate::armature::anatomy::Anatomy;
use crate::armature::study::{Seam, Study};
use crate::armature::{Motion, Side};
use crate::error::ensure;
use crate::math::{Basis, Planar, twist};
use crate::{Armature, Clip, ClipTravel, Result, RootMotion};

/// A loop that turns by fewer radians than this, which is 10°, was meant to go straight.
const DRIFT: f64 = 0.1745;

/// Travel of fewer legs than this is only the error of a loop that stays where it is.
const STAYS: f64 = 0.01;

/// A clip that is slower than so many legs a second does not travel.
const STILL: f64 = 1e-3;

/// What [`Armature::make_loop`] found and did. It prints as a sentence.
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
    travel: ClipTravel,
}

impl LoopReport {
    /// The seconds of the original clip that became the loop.
    pub fn kept(&self) -> Range<f64> {
        self.kept.clone()
    }

    /// Whether the clip lacked its repeated last frame, and was given one.
    pub fn added_frame(&self) -> bool {
        self.added_frame
    }

    /// The radians of turn that were taken for an error, and straightened out.
    pub fn drift(&self) -> f64 {
        self.drift
    }

    /// The loop's root motion.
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
        write!(f, "; it goes at {:.3} units/s", self.travel.speed())?;
        if self.travel.is_from_feet {
            write!(f, ", as measured from its feet")?;
        }
        if self.travel.turn != 0.0 {
            write!(f, ", and turns {:.1}° a loop", self.travel.turn.to_degrees())?;
        }
        Ok(())
    }
}

/// Which way a loop that was made as one is left facing. A part of a take always faces ahead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Facing {
    AsMade,
    /// So that it can be blended with others.
    Ahead,
}

impl Armature {
    /// Makes a clip a clean loop with root motion, whatever it is, and says what it found.
    ///
    /// | It finds | It does | The edit alone |
    /// |---|---|---|
    /// | Several cycles, or a late start | Keeps one cycle | [`find_cycle`](Self::find_cycle), [`cut`](Self::cut) |
    /// | No repeat of the first frame | Adds it | [`add_closing_frame`](Self::add_closing_frame) |
    /// | A turn of under 10° | Goes straight | [`RootMotion::steady`] |
    /// | A greater turn | Keeps it | [`extract_root_motion`](Self::extract_root_motion) |
    /// | No travel | Goes as its planted feet do | [`survey`](Self::survey), [`set_velocity`](Self::set_velocity) |
    /// | A seam | Eases it out | [`close_loop`](Self::close_loop) |
    /// | A humanoid's steps, in a clip that was not made as a loop | Holds planted feet still | [`remove_foot_slide`](Self::remove_foot_slide) |
    /// | Feet | Keeps their contacts | [`find_contacts`](Self::find_contacts) |
    ///
    /// A cycle from a longer take is turned to face as the rest pose does. A clip that has root
    /// motion keeps it, straightened.
    ///
    /// # Errors
    /// If the clip is unknown, additive or over 5 minutes long, or has
    /// [no cycle](crate::ErrorKind::NoCycle).
    pub fn make_loop(&mut self, clip: &str) -> Result<LoopReport> {
        let index = self.clip_index(clip)?;
        let study = Study::of(self);
        let (clip, report) =
            study.looped(&self.clips[index], study.root_motion(), Facing::AsMade)?;
        self.clips[index] = clip;
        Ok(report)
    }

    /// [`make_loop`](Self::make_loop), with the hips and the up axis that `settings` names. The
    /// loop also climbs, is aligned, is steady or turns by an exact angle if that says so.
    ///
    /// # Errors
    /// As for `make_loop` and [`extract_root_motion`](Self::extract_root_motion).
    pub fn make_loop_with(&mut self, clip: &str, settings: RootMotion<'_>) -> Result<LoopReport> {
        let index = self.clip_index(clip)?;
        self.check_takes_motion(&self.clips[index], settings.up)?;
        let anatomy =
            Anatomy::given(self, Some(self.bone_index(settings.bone)?), Some(settings.up));
        let (clip, report) =
            Study::new(self, anatomy).looped(&self.clips[index], settings, Facing::AsMade)?;
        self.clips[index] = clip;
        Ok(report)
    }

    /// The seconds of a clip that loop best: the shortest stretch whose ends match about as well
    /// as any, in pose and in velocity, wherever the figure is and however it faces.
    ///
    /// # Errors
    /// As for [`make_loop`](Self::make_loop).
    pub fn find_cycle(&self, clip: &str) -> Result<Range<f64>> {
        let clip = self.clip(clip)?;
        clip.check_absolute("find a cycle in")?;
        Ok(Study::of(self).cycle(clip, false)?.span)
    }
}

impl Study<'_> {
    pub(super) fn root_motion(&self) -> RootMotion<'_> {
        RootMotion::of(&self.armature.bones[self.anatomy.hips].name).up(self.anatomy.up)
    }

    pub(super) fn looped(
        &self,
        clip: &Clip,
        mut settings: RootMotion<'_>,
        facing: Facing,
    ) -> Result<(Clip, LoopReport)> {
        clip.check_absolute("make a loop of")?;
        let armature = self.armature;
        let cycle = self.cycle(clip, settings.climbs)?;
        let mut clip = clip.clone();
        clip.cut(cycle.span.start, cycle.span.end);
        let added_frame = cycle.seam == Seam::OneFrameShort;
        if added_frame {
            clip = armature.with_closing_frame(&clip)?;
        }

        let path = match &clip.motion {
            Some(motion) => motion.lap(),
            None => self.hips_path(&clip, 0.0..clip.duration)?,
        };
        settings.is_steady |= settings.turn.map_or(path.yaw.abs() < DRIFT, |turn| turn == 0.0);
        settings.aligned |=
            cycle.is_from_take || facing == Facing::Ahead && self.needs_aligning(&clip, path);
        match &mut clip.motion {
            Some(motion) if settings.is_steady => motion.set_turn(0.0),
            Some(_) => {}
            None => armature.extract(&mut clip, self.anatomy.hips, &settings)?,
        }
        let is_from_feet = self.settle_in_place(&mut clip)?;

        if clip.duration > 0.0 {
            let closed = armature.closing_tracks(&clip, clip.duration)?;
            clip.tracks.extend(closed);
        }
        // An animator's loop keeps the legs that it was given.
        if cycle.seam == Seam::Open && self.travels(&clip)? {
            self.remove_foot_slide(&mut clip)?;
        }
        clip.contacts = self.contacts(&clip)?;
        let travel = ClipTravel { is_from_feet, ..self.travel(&clip)? };
        let drift = if settings.is_steady { path.yaw } else { 0.0 };
        Ok((clip, LoopReport { kept: cycle.span, added_frame, drift, travel }))
    }

    pub(super) fn travels(&self, clip: &Clip) -> Result<bool> {
        Ok(self.travel(clip)?.speed() > self.anatomy.leg_length * STILL)
    }

    pub(super) fn check_travelling_loop(&self, clip: &Clip) -> Result<()> {
        ensure!(
            clip.motion.is_some() && self.is_loop(clip) && self.travels(clip)?,
            InvalidArgument,
            "clip \"{}\" is no loop that travels by root motion; make it one with \
             `Armature::make_loop`",
            clip.name
        );
        Ok(())
    }

    /// A stance with the hips a little turned is left as it is.
    fn needs_aligning(&self, clip: &Clip, path: Planar) -> bool {
        let Anatomy { hips, up, leg_length, .. } = self.anatomy;
        let start = self.armature.pose_at(clip, 0.0, Side::After)[hips];
        let turned = Basis::of(start.matrix3).since(Basis::of(self.anatomy.rest[hips].matrix3));
        let faces_away = twist(turned, up).is_some_and(|yaw| yaw.abs() > FRAC_PI_4);
        faces_away || path.shift.length() > leg_length / 2.0
    }

    /// Gives a loop that goes nowhere the velocity of its feet, or none at all. Returns whether
    /// its feet move it.
    fn settle_in_place(&self, clip: &mut Clip) -> Result<bool> {
        let Some(motion) = &clip.motion else { return Ok(false) };
        let (lap, stays) = (motion.lap(), self.anatomy.leg_length * STAYS);
        if motion.turns() || lap.rise.abs() > stays {
            return Ok(false);
        }
        let velocity = match self.velocity_in_place(clip, lap.shift)? {
            Some(velocity) => velocity,
            None if lap.shift.length() < stays => DVec2::ZERO,
            None => return Ok(false),
        };
        let lap = Planar::shift(velocity * clip.duration);
        clip.motion = Some(Motion::steady(motion.up, motion.pivot, clip.duration, lap));
        Ok(velocity != DVec2::ZERO)
    }
}
