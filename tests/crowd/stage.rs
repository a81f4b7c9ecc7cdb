//! Small armatures whose poses can be worked out on paper, and ways to look at them.

use std::fmt::Debug;

use cavalcade::*;
pub use glam::{Affine3A, Quat, Vec3};

pub fn linear<const N: usize>(times: &[f64], values: impl Into<Vec<[f32; N]>>) -> Curve<N> {
    Curve::new(Interpolation::Linear, times, values)
}

pub fn turn(axis: Vec3, degrees: f32) -> [f32; 4] {
    Transform::IDENTITY.with_axis_angle(axis.into(), degrees.to_radians()).rotation()
}

pub fn at(x: f32, y: f32, z: f32) -> Transform {
    Transform::from_translation([x, y, z])
}

pub fn armature(
    bones: impl IntoIterator<Item = Bone>,
    clips: impl IntoIterator<Item = Clip>,
) -> Armature {
    let mut armature = Armature::new("figure", bones).unwrap();
    clips.into_iter().for_each(|clip| armature.add_clip(clip).unwrap());
    armature
}

/// One bone, with no clips.
pub fn post(rest: Transform) -> Character {
    armature([Bone::new("bone").with_rest(rest)], []).bake().unwrap()
}

/// So many bones, side by side.
pub fn body(bones: usize) -> Character {
    armature(vec![Bone::new("bone").with_rest(at(0.0, 1.0, 0.0)); bones], []).bake().unwrap()
}

/// `hips` 1 above the ground, and a `hand` 1 along their x axis.
pub fn figure(clips: impl IntoIterator<Item = Clip>) -> Armature {
    let hand = Bone::new("hand").with_parent(0).with_rest(at(1.0, 0.0, 0.0));
    armature([Bone::new("hips").with_rest(at(0.0, 1.0, 0.0)), hand], clips)
}

/// Holds the hips turned.
pub fn holding(name: &str, rotation: [f32; 4]) -> Clip {
    Clip::new(name, 1.0).with_rotation(0, linear(&[0.0], [rotation]))
}

/// Swings the hips 60° about Z and back, in a second.
pub fn swing() -> Clip {
    Clip::new("swing", 1.0)
        .with_rotation(0, linear(&[0.0, 0.5, 1.0], [0.0, 60.0, 0.0].map(|it| turn(Vec3::Z, it))))
}

/// Takes the hips straight to `x`, `z`, while their yaw goes between these degrees.
pub fn travelling(name: &str, seconds: f64, [x, z]: [f32; 2], yaw: [f32; 2]) -> Clip {
    Clip::new(name, seconds)
        .with_translation(0, linear(&[0.0, seconds], [[0.0, 1.0, 0.0], [x, 1.0, z]]))
        .with_rotation(0, linear(&[0.0, seconds], yaw.map(|degrees| turn(Vec3::Y, degrees))))
}

/// One instance in a crowd of its own, which follows its root motion.
#[derive(Clone)]
pub struct Solo {
    pub character: Character,
    pub crowd: Crowd,
    pub it: Instance,
}

impl Solo {
    pub fn new(armature: &Armature) -> Self {
        let (character, mut crowd) = (armature.bake().unwrap(), Crowd::new());
        let it = crowd.spawn(&character, Affine::IDENTITY).unwrap();
        crowd.set_follows_root_motion(it, true).unwrap();
        Self { character, crowd, it }
    }

    pub fn clip(&self, name: &str) -> Play<'static> {
        Play::new(self.character.clip(name).unwrap())
    }

    pub fn playing(mut self, clip: &str, how: impl Fn(Play<'static>) -> Play<'static>) -> Self {
        self.crowd.play(self.it, how(self.clip(clip))).unwrap();
        self
    }

    pub fn run(&mut self, seconds: f64, steps: usize) -> &mut Self {
        (0..steps).for_each(|_| self.crowd.advance(seconds / steps as f64).unwrap());
        self
    }

    pub fn placement(&self) -> Affine3A {
        self.crowd.placement(self.it).unwrap().into()
    }

    pub fn bone(&self, name: &str) -> Affine3A {
        posed(&self.crowd, self.it, name)
    }

    pub fn weights(&self) -> Vec<f64> {
        self.crowd.playing(self.it).unwrap().map(|it| it.weight()).collect()
    }
}

/// Instances at different phases. Every third blends, and every fifth rides the one before it.
pub fn crowd_of(count: usize) -> (Crowd, Vec<Instance>) {
    let character = figure([swing(), holding("up", turn(Vec3::X, 80.0))]).bake().unwrap();
    let [swing, up] = ["swing", "up"].map(|name| Play::new(character.clip(name).unwrap()));
    let (mut crowd, mut members) = (Crowd::new(), Vec::new());
    for number in 0..count {
        let member = crowd.spawn(&character, at(number as f32, 0.0, 0.0)).unwrap();
        crowd.play(member, swing.looping().start_at(number as f64 * 0.137)).unwrap();
        if number % 3 == 2 {
            crowd.fade_to(member, up, 1.0).unwrap();
        }
        if number % 5 == 4 {
            crowd
                .mount(member, members[number - 1], Mount::on(character.bone("hand").unwrap()))
                .unwrap();
        }
        members.push(member);
    }
    crowd.advance(0.3).unwrap();
    (crowd, members)
}

/// Runs `work` on a pool of so many threads, or without rayon on this one.
pub fn on_threads<T: Send>(_threads: usize, work: impl FnOnce() -> T + Send) -> T {
    #[cfg(feature = "rayon")]
    return rayon::ThreadPoolBuilder::new().num_threads(_threads).build().unwrap().install(work);
    #[cfg(not(feature = "rayon"))]
    work()
}

/// A bone by the one-bone query, having checked that the kernel agrees at every SIMD level.
#[track_caller]
pub fn posed(crowd: &Crowd, instance: Instance, bone: &str) -> Affine3A {
    let bone = crowd.character(instance).unwrap().bone(bone).unwrap();
    let (queried, mut poses) = (Affine3A::from(crowd.bone(instance, bone).unwrap()), Poses::new());
    for mut evaluator in Evaluator::at_every_simd_level() {
        evaluator.plan(crowd, View::of(&[instance])).unwrap().write_poses(&mut poses);
        let rounding = 1e-5 * queried.to_cols_array().iter().fold(1.0, |most, x| x.abs().max(most));
        assert_same(poses.bone(instance, bone).unwrap(), queried, rounding);
    }
    queried
}

/// The bits of a view's palettes.
pub fn palettes(crowd: &Crowd, view: View<'_>) -> Vec<[u32; 12]> {
    let mut evaluator = Evaluator::new();
    let frame = evaluator.plan(crowd, view).unwrap();
    let mut rows = vec![[[0.0; 4]; 3]; frame.output_len()];
    frame.write_palettes(&mut rows).unwrap();
    bytemuck::cast_slice(&rows).to_vec()
}

#[track_caller]
pub fn assert_same(got: impl Into<Affine3A>, want: impl Into<Affine3A>, within: f32) {
    let (got, want) = (got.into(), want.into());
    assert!(got.abs_diff_eq(want, within), "{got} is not {want}");
}

#[track_caller]
pub fn assert_at(got: Affine3A, want: [f32; 3]) {
    assert!(got.translation.abs_diff_eq(want.into(), 2e-4), "{} is not {want:?}", got.translation);
}

#[track_caller]
pub fn assert_close(got: f64, want: f64, within: f64) {
    assert!((got - want).abs() <= within, "{got} is not {want}");
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T>, kind: ErrorKind, naming: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(naming), "{error:?} does not name {naming:?}");
}
