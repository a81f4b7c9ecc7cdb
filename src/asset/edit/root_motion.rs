//! Giving clips root motion.

use glam::DVec2;

use super::travel::{Source, Travel};
use crate::character::Motion;
use crate::support::error::ensure;
use crate::support::math::Planar;
use crate::{Armature, Axis, Clip, Result};

/// Settings for [`Armature::extract_root_motion`] and [`Armature::make_loop_with`]: which bone
/// carries a clip's travel, and which parts of its movement become root motion.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct RootMotion<'a> {
    pub(super) bone: &'a str,
    pub(super) up: Option<Axis>,
    pub(super) turn: Option<f64>,
    pub(super) aligned: bool,
    /// `None` leaves it to the edit.
    pub(super) climbs: Option<bool>,
    pub(super) is_steady: bool,
}

impl<'a> RootMotion<'a> {
    /// Takes root motion from the ground position and yaw of `bone`, which need not be a root.
    pub fn of(bone: &'a str) -> Self {
        Self { bone, up: None, turn: None, aligned: false, climbs: None, is_steady: false }
    }

    /// Sets the up axis, in place of [`Armature::up_axis`]. All the root motion in one armature
    /// must have the same up axis.
    pub fn up(self, up: Axis) -> Self {
        Self { up: Some(up), ..self }
    }

    /// Makes the root motion turn by exactly `radians` per loop, in place of the measured yaw. The
    /// difference is spread evenly over the clip, and the path over the ground does not change.
    pub fn turn(self, radians: f64) -> Self {
        Self { turn: Some(radians), ..self }
    }

    /// Rotates the whole clip so that the bone starts out facing as it does in the rest pose. Clips
    /// that were authored facing different ways can then be blended.
    pub fn aligned(self) -> Self {
        Self { aligned: true, ..self }
    }

    /// Also extracts the bone's change of height, for ladders and stairs.
    ///
    /// [`make_loop_with`](Armature::make_loop_with) does this unasked if the hips and feet clearly
    /// rise or fall: by more than 0.05 leg lengths per cycle, at a gradient of more than 5%.
    pub fn climbing(self) -> Self {
        Self { climbs: Some(true), ..self }
    }

    /// Makes [`make_loop_with`](Armature::make_loop_with) flatten even a clear rise, so that the
    /// loop stays on level ground.
    pub fn level(self) -> Self {
        Self { climbs: Some(false), ..self }
    }

    /// Extracts only a straight line at constant speed, from where the bone starts to where it
    /// ends. Sway and yaw stay in the pose, so hips that end a few degrees off do not lead the
    /// figure round a circle.
    ///
    /// With [`aligned`](Self::aligned), a line that is within 0.3 radians of straight ahead,
    /// straight back or sideways is snapped to that direction.
    pub fn steady(self) -> Self {
        Self { is_steady: true, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let turn = self.turn.unwrap_or(0.0);
        ensure!(turn.abs() < 1e6, InvalidArgument, "the turn is {turn} radians");
        Ok(())
    }
}

impl Armature {
    /// Removes a bone's travel over the ground and its yaw from a clip, and stores them as the
    /// clip's root motion.
    ///
    /// Height and tilt stay in the pose. The bone is left above its rest position, so the clip
    /// lines up with clips that stand still. If the rest position is further from the origin than
    /// both the bone's height and the reach of its descendants, the bone is left above the origin
    /// instead.
    ///
    /// Bones that are not descendants of that bone, such as IK targets, keep their positions
    /// relative to it. Any that the original clip leaves behind now stay with the figure.
    ///
    /// To make a loop by hand, call [`cut`](Self::cut), then this, then
    /// [`close_loop`](Self::close_loop). [`make_loop`](Self::make_loop) does all three, and chooses
    /// their settings.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Play, RootMotion};
    ///
    /// let mut horse = cavalcade::load("data/horse.glb")?;
    /// horse.extract_root_motion("Gallop", RootMotion::of("Hips"))?;
    /// let horse = horse.bake()?;
    ///
    /// let mut crowd = Crowd::new();
    /// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
    /// crowd.play(steed, Play::new(horse.clip("Gallop")?).looping())?;
    /// crowd.set_follows_root_motion(steed, true)?;
    /// crowd.advance(60.0)?;
    /// assert!(crowd.placement(steed)?.translation()[2] > 100.0);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// - `UnknownName` if the clip or the bone does not exist.
    /// - `InvalidArgument` if the clip is additive or already has root motion, the up axis differs
    ///   from that of other root motion, the turn is not finite or is 1e6 radians or more, or the
    ///   bone is under a zero or non-uniform scale that no local pose can compensate for.
    /// - `LimitExceeded` if resampling a curve would add more than 2²² keys.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    pub fn extract_root_motion(&mut self, clip: &str, settings: RootMotion<'_>) -> Result<()> {
        let index = self.clip_index(clip)?;
        let mut clip = self.clips[index].clone();
        let up = settings.up.unwrap_or_else(|| self.up_axis());
        self.check_takes_motion(&clip, up)?;
        self.extract(&mut clip, self.bone_index(settings.bone)?, &settings.up(up))?;
        self.clips[index] = clip;
        Ok(())
    }

    pub(super) fn extract(
        &self,
        clip: &mut Clip,
        bone: usize,
        settings: &RootMotion<'_>,
    ) -> Result<()> {
        settings.check()?;
        let source = Source { armature: self, clip };
        let travel = match settings.is_steady {
            true => source.measure_steady(bone, settings)?,
            false => source.measure(bone, settings)?,
        };
        let in_place = source.all_in_place(bone, &travel)?;

        let mut motion = travel.motion;
        settings.turn.into_iter().for_each(|radians| motion.set_turn(radians));
        clip.tracks.extend(in_place);
        clip.motion = Some(motion);
        clip.motion_was_given = settings.turn.is_some();
        Ok(())
    }

    /// Turns a clip that has root motion, and its path with it, to face as the rest pose does.
    pub(super) fn face_ahead(&self, clip: &mut Clip, bone: usize) -> Result<()> {
        let Some(motion) = &clip.motion else { return Ok(()) };
        let source = Source { armature: self, clip };
        let heading = source.measure_heading(bone, motion)?;
        let yaw = heading.start.yaw;
        if yaw.abs() < 1e-6 {
            return Ok(());
        }
        let back = Planar { yaw: -yaw, ..Planar::IDENTITY }.matrix(motion.up).matrix3;
        let mut turned = motion.transformed(back, motion.up);
        turned.pivot = motion.pivot;
        let tracks = source.all_in_place(bone, &heading)?;
        clip.tracks.extend(tracks);
        clip.motion = Some(turned);
        Ok(())
    }

    /// Moves a `rise` of `bone` from the pose of a clip that has root motion into that motion.
    pub(super) fn extract_rise(&self, clip: &mut Clip, bone: usize, rise: f64) -> Result<()> {
        let Some(mut motion) = clip.motion.clone() else { return Ok(()) };
        let lap = Planar { rise, ..Planar::IDENTITY };
        let climb = Travel {
            motion: Motion::steady(motion.up, motion.pivot, clip.duration, lap),
            start: Planar::shift(motion.pivot),
        };
        let tracks = Source { armature: self, clip }.all_in_place(bone, &climb)?;
        motion.add_rise(rise);
        clip.tracks.extend(tracks);
        clip.motion = Some(motion);
        Ok(())
    }

    /// Gives root motion at a constant `velocity` to a clip that is animated in place.
    ///
    /// The velocity is in the armature's units per second, and its component along `up` is ignored.
    /// [`clip_travels`](Self::clip_travels) can measure a suitable velocity from the clip's planted
    /// feet.
    ///
    /// # Errors
    /// - `UnknownName` if no clip has that name.
    /// - `InvalidArgument` if the clip is additive or already has root motion, `up` differs from
    ///   the up axis of other root motion, or the velocity is not finite.
    pub fn set_velocity(&mut self, clip: &str, velocity: [f32; 3], up: Axis) -> Result<()> {
        let index = self.clip_index(clip)?;
        self.check_takes_motion(&self.clips[index], up)?;
        let ground = up.ground(velocity.map(f64::from).into());
        ensure!(ground.is_finite(), InvalidArgument, "the velocity is {velocity:?}");
        let clip = &mut self.clips[index];
        let lap = Planar::shift(ground * clip.duration);
        clip.motion = Some(Motion::steady(up, DVec2::ZERO, clip.duration, lap));
        clip.motion_was_given = true;
        Ok(())
    }

    fn check_takes_motion(&self, clip: &Clip, up: Axis) -> Result<()> {
        let name = &clip.name;
        ensure!(
            !clip.additive,
            InvalidArgument,
            "additive clip \"{name}\" cannot have root motion"
        );
        ensure!(clip.motion.is_none(), InvalidArgument, "clip \"{name}\" has root motion already");
        self.check_up_axis(up)
    }

    /// The up axis of its clips' root motion, if any has some. They all agree on it.
    pub(crate) fn motion_up(&self) -> Option<Axis> {
        self.clips.iter().find_map(|clip| Some(clip.motion.as_ref()?.up))
    }

    pub(crate) fn check_up_axis_of(&self, clip: &Clip) -> Result<()> {
        clip.motion.as_ref().map_or(Ok(()), |motion| self.check_up_axis(motion.up))
    }

    pub(crate) fn check_up_axis(&self, up: Axis) -> Result<()> {
        let other = self.motion_up().unwrap_or(up);
        ensure!(
            other == up,
            InvalidArgument,
            "{} has root motion with {other:?} up, not {up:?}",
            self.name
        );
        Ok(())
    }
}
