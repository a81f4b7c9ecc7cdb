//! Giving clips root motion.

use glam::DVec2;

use super::travel::{Source, Travel};
use crate::character::Motion;
use crate::support::error::ensure;
use crate::support::math::Planar;
use crate::{Armature, Axis, Clip, Result, RootMotion};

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
}
