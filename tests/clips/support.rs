//! Recording clips from poses, and watching them play.

use cavalcade::reference::{Figure, Sample};
use cavalcade::{Affine, Armature, Character, Clip, Crowd, Curve, ErrorKind, Gait, Interpolation};
use cavalcade::{Bone, Evaluator, Play, Poses, Result, Skin, Transform, View};
use glam::{DAffine3, DVec3, Vec3Swizzles};

pub type Pose = Vec<DAffine3>;

/// Frames a second of all that is watched.
pub const RATE: f64 = 60.0;

/// The sample rider walks this far along +Z in its cycle of one second.
pub const STRIDE: f64 = 1.4;

pub fn rider() -> Armature {
    cavalcade::load("data/rider.glb").unwrap()
}

pub fn without_clips(mut armature: Armature) -> Armature {
    armature.retain_clips(|_| false);
    armature
}

/// Every bone in model space, `time` seconds into a clip, or at rest.
pub fn pose(armature: &Armature, clip: Option<&str>, time: f64) -> Pose {
    let index = |name| armature.clips().iter().position(|clip| clip.name() == name).unwrap();
    let sample = Sample::new(clip.map(index), time, 1.0);
    let figure = Figure::new(armature, Affine::IDENTITY).with_mix([sample]);
    figure.pose().unwrap()[0].iter().map(DAffine3::from_cols_array).collect()
}

pub fn at(armature: &Armature, pose: &Pose, bone: &str) -> DVec3 {
    pose[armature.bone_index(bone).unwrap()].translation
}

/// From one bone to another.
pub fn line(armature: &Armature, pose: &Pose, [from, to]: [&str; 2]) -> DVec3 {
    at(armature, pose, to) - at(armature, pose, from)
}

pub fn moved(by: DAffine3, pose: Pose) -> Pose {
    pose.into_iter().map(|bone| by * bone).collect()
}

/// The rider's pose after so many cycles of its walk, on the spot.
pub fn treading(rider: &Armature, cycles: f64) -> Pose {
    let back = DAffine3::from_translation(DVec3::NEG_Z * STRIDE * cycles.fract());
    moved(back, pose(rider, Some("Walk"), cycles.fract()))
}

/// The same, on its way along +Z.
pub fn walking(rider: &Armature, cycles: f64) -> Pose {
    moved(DAffine3::from_translation(DVec3::Z * STRIDE * cycles), treading(rider, cycles))
}

/// The armature with one clip, `Take`, that keys every bone at these frames of 1/30 s.
pub fn recorded(
    armature: &Armature,
    frames: impl IntoIterator<Item = u32>,
    pose: impl Fn(f64) -> Pose,
) -> Armature {
    let times = Vec::from_iter(frames.into_iter().map(|frame| f64::from(frame) / 30.0));
    let poses = Vec::from_iter(times.iter().map(|&time| pose(time)));
    let mut clip = Clip::new("Take", times[times.len() - 1]);
    for (index, bone) in armature.bones().iter().enumerate() {
        let key = |pose: &Pose| {
            let above = bone.parent().map_or(DAffine3::IDENTITY, |parent| pose[parent]);
            let (_, turn, shift) = (above.inverse() * pose[index]).to_scale_rotation_translation();
            (turn.as_quat().to_array(), shift.as_vec3().to_array())
        };
        let (turns, shifts): (Vec<_>, Vec<_>) = poses.iter().map(key).unzip();
        clip = clip.with_rotation(index, Curve::new(Interpolation::Linear, times.clone(), turns));
        let shifts = Curve::new(Interpolation::Linear, times.clone(), shifts);
        clip = clip.with_translation(index, shifts);
    }
    let mut armature = without_clips(armature.clone());
    armature.add_clip(clip).unwrap();
    armature
}

/// The frames of a figure that follows its root motion.
pub struct Film(pub Vec<Pose>);

impl Film {
    pub fn of_loop(armature: &Armature, clip: &str, seconds: f64) -> Self {
        let character = armature.bake().unwrap();
        Self::of(&character, Play::new(character.clip(clip).unwrap()).looping(), seconds)
    }

    pub fn of_gait(armature: &Armature, clips: &[&str], pace: f64, seconds: f64) -> Self {
        let character = armature.bake().unwrap();
        let clips = clips.iter().map(|clip| character.clip(clip).unwrap());
        let gait = Gait::new(&character, clips).unwrap();
        Self::of(&character, Play::gait(&gait, pace), seconds)
    }

    fn of(character: &Character, play: Play, seconds: f64) -> Self {
        let (mut crowd, mut evaluator, mut poses) = (Crowd::new(), Evaluator::new(), Poses::new());
        let figure = crowd.spawn(character, Affine::IDENTITY).unwrap();
        crowd.play(figure, play).unwrap();
        crowd.set_follows_root_motion(figure, true).unwrap();
        let widen =
            |bone: Affine| DAffine3::from_cols_array(&<[f32; 12]>::from(bone).map(f64::from));
        let frames = (0..=(seconds * RATE).round() as usize).map(|_| {
            evaluator.plan(&crowd, View::all()).unwrap().write_poses(&mut poses);
            crowd.advance(RATE.recip()).unwrap();
            poses.bones(figure).unwrap().map(widen).collect()
        });
        Self(frames.collect())
    }

    pub fn path(&self, bone: usize) -> Vec<DVec3> {
        self.0.iter().map(|pose| pose[bone].translation).collect()
    }

    /// From where a bone starts to where it ends.
    pub fn travel(&self, bone: usize) -> DVec3 {
        self.0[self.0.len() - 1][bone].translation - self.0[0][bone].translation
    }

    /// A foot's median speed over the ground, in the fifth of the frames in which it is lowest.
    pub fn slide(&self, foot: usize) -> f64 {
        let path = self.path(foot);
        let mut steps = Vec::from_iter(path.windows(2));
        steps.sort_by(|a, b| (a[0].y + a[1].y).total_cmp(&(b[0].y + b[1].y)));
        let planted = steps[..steps.len() / 5].iter();
        let mut speeds = Vec::from_iter(planted.map(|it| (it[1] - it[0]).xz().length() * RATE));
        speeds.sort_by(f64::total_cmp);
        speeds[speeds.len() / 2]
    }

    /// The most that any bone's step differs from its step before, about each frame.
    pub fn jolts(&self) -> Vec<f64> {
        let jolt = |frames: &[Pose]| {
            let at = |frame: usize, bone: usize| frames[frame][bone].translation;
            let bones = 0..frames[0].len();
            bones.map(|it| (at(0, it) - 2.0 * at(1, it) + at(2, it)).length()).fold(0.0, f64::max)
        };
        self.0.windows(3).map(jolt).collect()
    }
}

#[track_caller]
pub fn assert_near(got: f64, want: f64, tolerance: f64) {
    assert!((got - want).abs() <= tolerance, "got {got}, not {want}");
}

#[track_caller]
pub fn assert_at(got: DVec3, want: impl Into<DVec3>, tolerance: f64) {
    let want = want.into();
    assert!(got.distance(want) <= tolerance, "got {got}, not {want}");
}

#[track_caller]
pub fn assert_same_places(got: &Pose, want: &Pose, tolerance: f64) {
    assert_eq!(got.len(), want.len());
    for (got, want) in got.iter().zip(want) {
        assert_at(got.translation, want.translation, tolerance);
    }
}

/// An edit fails, says why, and leaves the armature as it was.
#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(
    armature: &Armature,
    kind: ErrorKind,
    cause: &str,
    edit: impl FnOnce(&mut Armature) -> Result<T>,
) {
    let mut edited = armature.clone();
    let error = edit(&mut edited).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(cause), "{error} does not say {cause:?}");
    assert!(edited == *armature);
}

/// An armature that rests in `pose`, with a name and a parent for each bone.
pub fn rigged(bones: impl IntoIterator<Item = (String, Option<usize>)>, pose: &Pose) -> Armature {
    let bone = |((name, parent), &place): ((String, Option<usize>), &DAffine3)| {
        let above = parent.map_or(DAffine3::IDENTITY, |parent| pose[parent]);
        let (_, turn, shift) = (above.inverse() * place).to_scale_rotation_translation();
        let rest = Transform::from_translation(shift.as_vec3().into())
            .with_rotation(turn.as_quat().into());
        let bone = Bone::new(name).with_rest(rest);
        parent.map_or(bone.clone(), |parent| bone.with_parent(parent))
    };
    Armature::new("rig", bones.into_iter().zip(pose).map(bone)).unwrap()
}

pub fn hierarchy(armature: &Armature) -> Vec<(String, Option<usize>)> {
    armature.bones().iter().map(|bone| (bone.name().into(), bone.parent())).collect()
}

/// The armature with a skin of all its bones, which was bound in `pose`.
pub fn bound(mut armature: Armature, pose: &Pose) -> Armature {
    let inverse =
        |bone: &DAffine3| Affine::from(bone.inverse().to_cols_array().map(|it| it as f32));
    armature.add_skin(Skin::new("skin", pose.iter().map(inverse).enumerate())).unwrap();
    armature
}
