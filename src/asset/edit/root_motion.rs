//! Giving clips root motion.

use glam::DVec2;

use super::travel::{Source, Travel};
use crate::character::Motion;
use crate::support::error::ensure;
use crate::support::math::Planar;
use crate::{Armature, Axis, Clip, Result};

/// Which bone carries a clip's travel. See [`Armature::extract_root_motion`].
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
    /// The ground position and yaw of this bone, which need not be a root.
    pub fn of(bone: &'a str) -> Self {
        Self { bone, up: None, turn: None, aligned: false, climbs: None, is_steady: false }
    }

    /// Sets the up axis, in place of the armature's [own](Armature::up_axis). It must be the same for
    /// all of an armature's clips.
    pub fn up(self, up: Axis) -> Self {
        Self { up: Some(up), ..self }
    }

    /// Turns by exactly `radians` a loop, in place of the measured yaw. The difference is spread
    /// evenly over the clip, and the path over the ground stays as it is.
    pub fn turn(self, radians: f64) -> Self {
        Self { turn: Some(radians), ..self }
    }

    /// Turns the whole clip so that the bone starts out facing as it does at rest. Clips that were
    /// made facing different ways can then be blended.
    pub fn aligned(self) -> Self {
        Self { aligned: true, ..self }
    }

    /// Takes the bone's change of height too, for ladders and stairs.
    /// [`make_loop_with`](Armature::make_loop_with) does so by itself for a clear rise.
    pub fn climbing(self) -> Self {
        Self { climbs: Some(true), ..self }
    }

    /// Has [`make_loop_with`](Armature::make_loop_with) flatten even a clear rise, so that the loop
    /// stays on level ground.
    pub fn level(self) -> Self {
        Self { climbs: Some(false), ..self }
    }

    /// Takes only a straight line at one speed, from where the bone starts to where it ends. Sway
    /// and yaw stay in the pose, so hips that end a few degrees off do not lead round a circle.
    ///
    /// If it is also [`aligned`](Self::aligned), a line that is nearly straight ahead, behind or
    /// sideways is made exactly so.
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
    /// Takes a bone's travel over the ground and its yaw out of a clip, and keeps them as the
    /// clip's root motion. Height and tilt stay in the pose, and the bone is left over its rest
    /// position, so the clip lines up with those that stand still. If the rest pose is well away
    /// from the origin, it is left over the origin.
    ///
    /// Bones outside that one's branch, such as IK targets, keep their places beside it. Those that
    /// the clip leaves behind stay with the figure.
    ///
    /// Edit in this order: [`cut`](Self::cut), extract, [`close_loop`](Self::close_loop).
    /// [`make_loop`](Self::make_loop) does all three, and works out how.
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
    /// If a name is unknown, the turn is not finite, the clip is additive or has root motion
    /// already, or the bone's ancestors have a scale that no local pose can make up for.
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

    /// Gives a clip that is animated in place the root motion of a steady `velocity`, in the
    /// armature's units a second. Its part along `up` is ignored. [`clip_travels`](Self::clip_travels) measures
    /// the velocity from the clip's planted feet.
    ///
    /// # Errors
    /// If the clip is unknown, additive or has root motion already, or the velocity is not finite.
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
