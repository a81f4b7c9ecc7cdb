//! Splitting a clip that travels into an in-place clip and a motion curve.

use std::cell::Cell;
use std::f64::consts::TAU;

use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3};

use crate::armature::{Motion, Side, Track, lineage};
use crate::error::ensure;
use crate::math::{Planar, Trs, unit};
use crate::{Armature, Axis, Clip, Result};

/// Which bone carries a clip's travel. See [`Armature::extract_root_motion`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct RootMotion<'a> {
    bone: &'a str,
    up: Axis,
    turn: Option<f64>,
    aligned: bool,
}

impl<'a> RootMotion<'a> {
    /// The ground position and yaw of this bone, which need not be a root. Y is up.
    pub fn of(bone: &'a str) -> Self {
        Self { bone, up: Axis::Y, turn: None, aligned: false }
    }

    /// Sets the up axis, which must be the same for all of an armature's clips.
    pub fn up(self, up: Axis) -> Self {
        Self { up, ..self }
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
}

impl Armature {
    /// Takes a bone's travel over the ground and its yaw out of a clip, and keeps them as the clip's
    /// root motion. Height and tilt stay in the pose, which is left over the origin.
    ///
    /// Bones outside that one's branch stay with the figure. Those that travel along by their own
    /// keys, as IK targets do, have the travel taken out too.
    ///
    /// Edit in this order: [`cut`](Self::cut), extract, [`close_loop`](Self::close_loop).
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
    /// crowd.follow_root_motion(steed, true)?;
    /// crowd.advance(60.0)?;
    /// assert!(crowd.placement(steed)?.translation()[2] > 100.0);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a name is unknown, the turn is not finite, the clip is additive or has root motion
    /// already, or the bone's ancestors have a scale that no local pose can make up for.
    pub fn extract_root_motion(&mut self, clip: &str, settings: RootMotion<'_>) -> Result<()> {
        let (index, bone) =
            (self.clip_without_motion(clip, settings.up)?, self.bone_index(settings.bone)?);
        let turn = settings.turn.unwrap_or(0.0);
        ensure!(turn.abs() < 1e6, InvalidArgument, "the turn is {turn} radians");
        let source = Source { armature: self, clip: &self.clips[index] };
        let mut motion = source.measure(bone, settings)?;
        let in_place = source.carried_by(bone, &motion).into_iter();
        let in_place = in_place.map(|bone| Ok((bone, source.in_place(bone, &motion)?)));
        let in_place: Vec<_> = in_place.collect::<Result<_>>()?;

        let clip = &mut self.clips[index];
        if let Some(turn) = settings.turn.filter(|_| clip.duration > 0.0) {
            let extra = turn - motion.lap().yaw;
            motion.keys.iter_mut().for_each(|(time, key)| key.yaw += extra * *time / clip.duration);
        }
        clip.tracks.extend(in_place);
        clip.motion = Some(motion);
        Ok(())
    }

    /// Gives a clip that is animated in place the root motion of a steady `velocity`, in the
    /// armature's units a second. Its part along `up` is ignored.
    ///
    /// # Errors
    /// If the clip is unknown, additive or has root motion already, or the velocity is not finite.
    pub fn set_velocity(&mut self, clip: &str, velocity: [f32; 3], up: Axis) -> Result<()> {
        let index = self.clip_without_motion(clip, up)?;
        let ground = up.ground(velocity.map(f64::from).into());
        ensure!(ground.is_finite(), InvalidArgument, "the velocity is {velocity:?}");
        let clip = &mut self.clips[index];
        let end = Planar { shift: ground * clip.duration, yaw: 0.0 };
        clip.motion =
            Some(Motion { up, keys: vec![(0.0, Planar::IDENTITY), (clip.duration, end)] });
        Ok(())
    }

    fn clip_without_motion(&self, name: &str, up: Axis) -> Result<usize> {
        let index = self.clip_index(name)?;
        let clip = &self.clips[index];
        ensure!(!clip.additive, InvalidArgument, "additive clip {name:?} cannot have root motion");
        ensure!(clip.motion.is_none(), InvalidArgument, "clip {name:?} has root motion already");
        self.check_up_axis(up).map(|()| index)
    }

    pub(in crate::armature) fn check_up_axis_of(&self, clip: &Clip) -> Result<()> {
        clip.motion.as_ref().map_or(Ok(()), |motion| self.check_up_axis(motion.up))
    }

    fn check_up_axis(&self, up: Axis) -> Result<()> {
        let other = self.clips.iter().find_map(|clip| Some(clip.motion.as_ref()?.up)).unwrap_or(up);
        ensure!(
            other == up,
            InvalidArgument,
            "{} has root motion with {other:?} up, not {up:?}",
            self.name
        );
        Ok(())
    }
}

/// The clip as it was made.
struct Source<'a> {
    armature: &'a Armature,
    clip: &'a Clip,
}

impl Source<'_> {
    fn local(&self, bone: usize, time: f64, side: Side) -> Trs {
        self.clip.sample(&self.armature.bones, bone, time, side)
    }

    fn model(&self, bone: Option<usize>, time: f64, side: Side) -> DAffine3 {
        let chain = bone.into_iter().flat_map(|bone| lineage(&self.armature.bones, bone));
        chain.fold(DAffine3::IDENTITY, |below, up| self.local(up, time, side).matrix() * below)
    }

    fn key_times(&self, bone: usize) -> Vec<f64> {
        let chain = lineage(&self.armature.bones, bone);
        self.clip.key_times(chain.filter_map(|bone| self.clip.tracks.get(&bone)))
    }

    fn measure(&self, bone: usize, settings: RootMotion<'_>) -> Result<Motion> {
        let up = settings.up;
        let rigid = |time, side| {
            let model = self.model(Some(bone), time, side);
            Trs {
                translation: model.translation,
                rotation: orientation(model.matrix3),
                scale: DVec3::ONE,
            }
        };
        // This curve need not be tight: the pose keeps whatever it misses.
        let fit = self.armature.fits(self.clip)(bone);
        let fit =
            crate::armature::Fit { distance: self.armature.size() * 1e-3, angle: 1e-2, ..fit };
        let keys = fit.keys(&self.key_times(bone), rigid)?;

        let start = keys[0].1.rotation;
        let rest = orientation(self.armature.rest_pose()[bone].matrix3);
        let heading =
            twist(start * rest.conjugate(), up).filter(|_| settings.aligned).unwrap_or(0.0);
        let mut yaw = 0.0;
        let keys = keys.iter().map(|&(time, pose)| {
            let measured = twist(pose.rotation * start.conjugate(), up).unwrap_or(yaw);
            yaw += libm::remainder(measured - yaw, TAU);
            (time, Planar { shift: up.ground(pose.translation), yaw: heading + yaw })
        });
        Ok(Motion { up, keys: keys.collect() })
    }

    /// `bone`, and the top of each other branch that ends nearer its start without the motion.
    fn carried_by(&self, bone: usize, motion: &Motion) -> Vec<usize> {
        let bones = &self.armature.bones;
        let ends = [0.0, self.clip.duration].map(|time| {
            let pose = self.armature.model_pose(|bone| self.local(bone, time, Side::After));
            (pose, motion.at(time).matrix(motion.up).inverse())
        });
        let mut above = vec![false; bones.len()];
        lineage(bones, bone).for_each(|ancestor| above[ancestor] = true);
        let (mut moved, mut carried) = (vec![false; bones.len()], Vec::new());
        for &other in &self.armature.parents_first {
            let [(a, back_a), (b, back_b)] =
                ends.each_ref().map(|(pose, back)| (pose[other].translation, back));
            let gap = back_a.transform_point3(a).distance(back_b.transform_point3(b));
            if bones[other].parent.is_some_and(|parent| moved[parent]) {
                moved[other] = true;
            } else if other == bone || !above[other] && gap < a.distance(b) / 2.0 {
                moved[other] = true;
                carried.push(other);
            }
        }
        carried
    }

    /// The curves that put `bone` at M(t)⁻¹ times where it was.
    fn in_place(&self, bone: usize, motion: &Motion) -> Result<Track> {
        let parent = self.armature.bones[bone].parent;
        let representable = Cell::new(true);
        let pose = |time, side| {
            let above = self.model(parent, time, side);
            let back =
                above.inverse() * motion.sided(time, side).matrix(motion.up).inverse() * above;
            let rigid =
                (back.matrix3.transpose() * back.matrix3).abs_diff_eq(DMat3::IDENTITY, 1e-3);
            let local = self.local(bone, time, side);
            if !rigid {
                representable.set(false);
                return local;
            }
            Trs {
                translation: back.transform_point3(local.translation),
                rotation: unit(DQuat::from_mat3(&back.matrix3) * local.rotation),
                ..local
            }
        };
        let mut breaks = self.key_times(bone);
        breaks.extend(motion.keys.iter().map(|&(time, _)| time));
        breaks.sort_by(f64::total_cmp);
        breaks.dedup();
        let track = self.armature.fits(self.clip)(bone).track(&breaks, pose);
        ensure!(
            representable.get(),
            InvalidArgument,
            "root motion cannot be taken out of bone {:?}, which is under a zero or non-uniform \
             scale; name a bone above that scale",
            self.armature.bones[bone].name
        );
        track
    }
}

/// The rotation nearest to a bone's axes, whatever their lengths.
fn orientation(axes: DMat3) -> DQuat {
    let x = axes.x_axis.normalize_or(DVec3::X);
    let y = axes.y_axis.reject_from_normalized(x).normalize_or(x.any_orthonormal_vector());
    unit(DQuat::from_mat3(&DMat3::from_cols(x, y, x.cross(y))))
}

/// How far `rotation` turns about `up`. Nearly upside down, as in a roll, that has no meaning.
fn twist(rotation: DQuat, up: Axis) -> Option<f64> {
    let half = DVec2::new(rotation.w, rotation.xyz().dot(up.basis()[2]));
    (half.length() > 0.5).then(|| libm::remainder(2.0 * libm::atan2(half.y, half.x), TAU))
}
