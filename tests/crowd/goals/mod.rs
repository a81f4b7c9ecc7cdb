//! Reaching, looking, planted feet, walking to positions, and seating.

mod corpus;
mod feet;
mod gaze;
mod grips;
mod reach;
mod seating;
mod stairs;
mod walking;

use std::sync::LazyLock;

use cavalcade::{
    Affine, Armature, Character, Crowd, ErrorKind, Evaluator, Gait, Instance, Play, Poses, Result,
    View,
};
use glam::{Affine3A, Vec3};

const TICK: f64 = 1.0 / 60.0;

/// The sample rider, whose idle, walk and run make a gait.
static KNIGHT: LazyLock<Character> =
    LazyLock::new(|| with_gait("data/rider.glb", &["Idle", "Walk", "Run"]).bake().unwrap());
static HORSE: LazyLock<Character> =
    LazyLock::new(|| with_gait("data/horse.glb", &["Idle", "Walk", "Gallop"]).bake().unwrap());

fn with_gait(file: &str, clips: &[&str]) -> Armature {
    let mut armature = cavalcade::load(file).unwrap();
    armature.make_gait(clips).unwrap();
    armature
}

/// A crowd of one.
#[derive(Clone)]
struct Solo {
    crowd: Crowd,
    who: Instance,
}

impl Solo {
    fn new(character: &Character, placement: impl Into<Affine>) -> Self {
        let mut crowd = Crowd::new();
        let who = crowd.spawn(character, placement).unwrap();
        Self { crowd, who }
    }

    /// It follows the root motion of a gait of `clips`.
    fn going(character: &Character, clips: &[&str], pace: f64) -> Self {
        let mut solo = Self::new(character, Affine::IDENTITY);
        let gait =
            Gait::new(character, clips.iter().map(|clip| character.clip(clip).unwrap())).unwrap();
        solo.crowd.play(solo.who, Play::gait(&gait, pace)).unwrap();
        solo.crowd.set_follows_root_motion(solo.who, true).unwrap();
        solo
    }

    fn bone(&self, name: &str) -> Affine3A {
        bone(&self.crowd, self.who, name)
    }

    fn at(&self, name: &str) -> Vec3 {
        self.bone(name).translation.into()
    }

    /// A call fails, says why, and changes nothing.
    #[track_caller]
    fn assert_refuses(
        &self,
        kind: ErrorKind,
        cause: &str,
        call: impl FnOnce(&mut Crowd) -> Result<()>,
    ) {
        let mut crowd = self.crowd.clone();
        assert_error(call(&mut crowd), kind, cause);
        assert_eq!(format!("{crowd:?}"), format!("{:?}", self.crowd));
    }
}

/// A bone from the kernel, which a query must agree with.
#[track_caller]
fn bone(crowd: &Crowd, who: Instance, name: &str) -> Affine3A {
    let id = crowd.character(who).unwrap().bone(name).unwrap();
    let mut poses = Poses::new();
    Evaluator::new().plan(crowd, View::all()).unwrap().write_poses(&mut poses);
    let posed = Affine3A::from(poses.bones(who).unwrap().nth(id.index()).unwrap());
    let queried = Affine3A::from(crowd.bone(who, id).unwrap());
    let tolerance = 2e-3 * posed.x_axis.length().max(1.0);
    assert!(
        posed.abs_diff_eq(queried, tolerance),
        "{name} is posed as {posed}, and queried as {queried}"
    );
    posed
}

#[track_caller]
fn assert_at(got: impl Into<Vec3>, want: impl Into<Vec3>, tolerance: f32) {
    let (got, want) = (got.into(), want.into());
    assert!(got.distance(want) <= tolerance, "got {got}, not {want}");
}

#[track_caller]
fn assert_near(got: f32, want: f32, tolerance: f32) {
    assert!((got - want).abs() <= tolerance, "got {got}, not {want}");
}

#[track_caller]
fn assert_error<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(cause), "{error} does not say {cause:?}");
}

fn median(mut values: Vec<f32>) -> f32 {
    values.sort_by(f32::total_cmp);
    values[values.len() / 2]
}
