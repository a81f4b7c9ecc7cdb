//! Random armatures: any bone order, several roots, mirrored and non-uniform scales, and curves of
//! every kind, with jumps and keys outside the clip.

use cavalcade::*;
use glam::{Quat, Vec3};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

use crate::model::ClipFacts;

/// The clips `clip0` to `clip2`, of which the last two travel. One additive clip follows them.
pub const CLIPS: usize = 3;

/// The branch that level of detail 1 drops.
pub const DROPPED: usize = 0;
/// Of each clip, over z and x.
const VELOCITIES: [[f64; 2]; CLIPS + 1] = [[0.0; 2], [1.0, 0.25], [3.0, 0.0], [0.0; 2]];

/// An armature, baked, and what the model of playback is told of its clips.
#[derive(Clone, Debug)]
pub struct Kind {
    pub armature: Armature,
    pub character: Character,
    pub clips: Vec<ClipFacts>,
}

impl Kind {
    fn new(armature: Armature, path: impl Fn(usize, f64) -> Vec<[f64; 3]>) -> Self {
        let options =
            BakeOptions::new().with_tolerance(1e-5).with_detail_level([format!("bone{DROPPED}")]);
        let clips = armature.clips().iter().enumerate().map(|(index, clip)| ClipFacts {
            duration: clip.duration(),
            markers: clip.markers().map(|(_, time)| time).collect(),
            path: path(index, clip.duration()),
        });
        Self { clips: clips.collect(), character: armature.bake_with(&options).unwrap(), armature }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Turns {
    Any,
    /// Any blend jumps where two rotations are half a turn apart, and there rounding decides which
    /// way it goes. These stay clear of that, and take either sign of quaternion.
    NearRest,
}

fn vector(reach: f32) -> impl Strategy<Value = [f32; 3]> + Clone {
    [-reach..reach, -reach..reach, -reach..reach]
}

fn scale() -> impl Strategy<Value = [f32; 3]> {
    let factor = || prop_oneof![4 => 0.6..1.4_f32, 1 => -1.4..-0.6_f32];
    prop_oneof![3 => Just([1.0; 3]), 1 => factor().prop_map(|it| [it; 3]), 2 => [factor(), factor(), factor()]]
}

pub fn transform(turn: f32) -> impl Strategy<Value = Transform> {
    (vector(1.0), vector(turn), scale()).prop_map(|(translation, turn, scale)| {
        let rotation = Quat::from_scaled_axis(turn.into()).into();
        Transform::from_translation(translation).with_rotation(rotation).with_scale(scale)
    })
}

/// A product of two transforms, so it may have shear.
pub fn affine() -> impl Strategy<Value = Affine> {
    (transform(3.0), transform(3.0)).prop_map(|(a, b)| Affine::from(a) * b.into())
}

/// As most inverse bind matrices are. Baking turns a bone's axes to suit one.
fn rigid() -> impl Strategy<Value = Affine> {
    transform(3.0).prop_map(|it| it.with_scale([1.0; 3]).into())
}

#[derive(Clone, Debug)]
struct Keys {
    interpolation: Interpolation,
    /// Each key's time after the one before, value, in-tangent, out-tangent, and sign.
    keys: Vec<(f64, [[f32; 3]; 3], bool)>,
}

fn keys() -> impl Strategy<Value = Option<Keys>> {
    use Interpolation::{Cubic, Linear, Nlerp, Step};
    let gap = prop_oneof![1 => Just(0.0), 6 => 0.05..0.6];
    let key = (gap, [vector(1.0), vector(1.0), vector(1.0)], any::<bool>());
    let keys =
        (proptest::sample::select(&[Step, Linear, Linear, Nlerp, Cubic][..]), vec(key, 1..5));
    option::weighted(0.4, keys.prop_map(|(interpolation, keys)| Keys { interpolation, keys }))
}

impl Keys {
    fn curve<const N: usize>(&self, value: impl Fn(Vec3, bool) -> [f32; N]) -> Curve<N> {
        let times = self.keys.iter().scan(-0.1, |time, key| {
            *time += key.0;
            Some(*time)
        });
        let values = self.keys.iter().flat_map(|&(_, [at, arriving, leaving], flip)| {
            let tangent = |of: [f32; 3]| std::array::from_fn(|i| of[i % 3] * 0.3);
            match self.interpolation {
                Interpolation::Cubic => {
                    vec![tangent(arriving), value(at.into(), false), tangent(leaving)]
                }
                _ => vec![value(at.into(), flip)],
            }
        });
        Curve::new(self.interpolation, Vec::from_iter(times), Vec::from_iter(values))
    }
}

fn clip(
    name: String,
    duration: f64,
    tracks: &[[Option<Keys>; 3]],
    bones: &[Bone],
    turns: Turns,
) -> Clip {
    let mut clip = Clip::new(name, duration).with_marker("marker", duration / 3.0);
    for (bone, [translation, rotation, scale]) in tracks.iter().enumerate() {
        let rest = bones[bone].rest();
        if let Some(keys) = translation {
            clip = clip.with_translation(bone, keys.curve(|value, _| value.into()));
        }
        if let Some(keys) = rotation {
            let reach = if matches!(turns, Turns::Any) { 3.0 } else { 0.3 };
            clip = clip.with_rotation(
                bone,
                keys.curve(|value, flip| {
                    let turned =
                        Quat::from_array(rest.rotation()) * Quat::from_scaled_axis(value * reach);
                    (if flip { -turned } else { turned }).into()
                }),
            );
        }
        if let Some(keys) = scale {
            clip = clip.with_scale(
                bone,
                keys.curve(|it, _| (Vec3::from(rest.scale()) * (1.0 + it * 0.3)).into()),
            );
        }
    }
    clip
}

pub fn armature(turns: Turns) -> impl Strategy<Value = Armature> {
    prop_oneof![5 => 1..10_usize, 1 => 10..=80_usize].prop_flat_map(move |count| {
        let order = Just(Vec::from_iter(0..count)).prop_shuffle();
        let bones = vec((option::weighted(0.85, any::<usize>()), transform(3.0)), count);
        let duration = prop_oneof![1 => Just(0.0), 8 => 0.2..1.5];
        let clips = vec((duration, vec([keys(), keys(), keys()], count)), CLIPS + 1);
        let bind = prop_oneof![3 => rigid(), 1 => affine()];
        let skin = option::weighted(0.8, vec((0..count, bind), 1..count + 12));
        (order, bones, clips, skin).prop_map(move |(order, links, clips, skin)| {
            // A bone's parent comes before it in `order`, and half the time just before, as in a limb.
            let bones = links.iter().enumerate().map(|(index, &(parent, rest))| {
                let bone = Bone::new(format!("bone{index}")).with_rest(rest);
                let earlier = order.iter().position(|&it| it == index).unwrap();
                match parent.filter(|_| earlier > 0) {
                    Some(pick) if pick % 2 == 0 => bone.with_parent(order[earlier - 1]),
                    Some(pick) => bone.with_parent(order[pick / 2 % earlier]),
                    None => bone,
                }
            });
            let bones: Vec<_> = bones.collect();
            let mut armature = Armature::new("random", bones.clone()).unwrap();
            for (index, (duration, tracks)) in clips.iter().enumerate() {
                armature
                    .add_clip(clip(format!("clip{index}"), *duration, tracks, &bones, turns))
                    .unwrap();
            }
            for (name, [z, x]) in ["clip1", "clip2"].into_iter().zip(&VELOCITIES[1..]) {
                armature.set_velocity(name, [*x as f32, 0.0, *z as f32], Axis::Y).unwrap();
            }
            armature.make_additive("clip3", None).unwrap();
            skin.into_iter()
                .for_each(|joints| armature.add_skin(Skin::new("skin", joints)).unwrap());
            armature
        })
    })
}

/// Any armature, whose clips travel in straight lines at steady speeds.
pub fn kind() -> impl Strategy<Value = Kind> {
    armature(Turns::NearRest).prop_map(|armature| {
        Kind::new(armature, |clip, seconds| {
            let [z, x] = VELOCITIES[clip];
            vec![[0.0; 3], [z * seconds, x * seconds, 0.0]]
        })
    })
}

/// One bone, whose clips surge, swerve and turn as they travel.
pub fn dancer() -> impl Strategy<Value = Kind> {
    let stretch = (0.5..1.5, -0.4..0.4, -1.0..1.0);
    let stretch = stretch.prop_map(|(surge, swerve, turn)| Stretch { surge, swerve, turn });
    vec((0.5..1.5, vec(stretch, 4)), CLIPS + 1).prop_map(|clips| {
        let mut armature = Armature::new("dancer", [Bone::new("bone0")]).unwrap();
        let mut paths = Vec::new();
        for (index, (seconds, stretches)) in clips.into_iter().enumerate() {
            let path = dance_path(VELOCITIES[index][0], seconds, &stretches);
            let name = format!("clip{index}");
            armature.add_clip(dance_clip(&name, seconds, &path)).unwrap();
            match index {
                CLIPS => armature.make_additive(&name, None).unwrap(),
                _ => armature.extract_root_motion(&name, RootMotion::of("bone0")).unwrap(),
            }
            // The model is told of the keys as they are stored.
            paths.push(Vec::from_iter(path.iter().map(|key| key.map(|x| f64::from(x as f32)))));
        }
        Kind::new(armature, |clip, _| paths[clip].clone())
    })
}

/// How a dancer moves from one key to the next, as shares of its pace.
#[derive(Debug)]
struct Stretch {
    surge: f64,
    swerve: f64,
    turn: f64,
}

/// The z, x and yaw of each key.
fn dance_path(pace: f64, seconds: f64, stretches: &[Stretch]) -> Vec<[f64; 3]> {
    let each = seconds / stretches.len() as f64;
    // A lap stays within 10° of straight ahead, since the model's gaits go one way. Clips that are
    // 20° apart make a 2D blend space, which `gaits.rs` tests.
    let drift = 0.8 * stretches.iter().map(|it| it.swerve).sum::<f64>() / stretches.len() as f64;
    let mut path = vec![[0.0; 3]];
    for Stretch { surge, swerve, turn } in stretches {
        let swerve = swerve - drift;
        let [z, x, yaw] = path[path.len() - 1];
        let turning = pace.min(1.0) * turn;
        path.push([z + pace * surge * each, x + pace * swerve * each, yaw + turning * each]);
    }
    path
}

fn dance_clip(name: &str, seconds: f64, path: &[[f64; 3]]) -> Clip {
    let each = seconds / (path.len() - 1) as f64;
    let times = Vec::from_iter((0..path.len()).map(|key| key as f64 * each));
    let places = Vec::from_iter(path.iter().map(|&[z, x, _]| [x as f32, 0.0, z as f32]));
    let turns = path.iter().map(|&[.., yaw]| Quat::from_rotation_y(yaw as f32).into());
    Clip::new(name, seconds)
        .with_marker("marker", seconds / 3.0)
        .with_translation(0, Curve::new(Interpolation::Linear, times.clone(), places))
        .with_rotation(0, Curve::new(Interpolation::Linear, times, Vec::from_iter(turns)))
}

/// Adds a clip of so many frames that the rotations are worth packing into 16 bits.
pub fn with_ballast(mut armature: Armature) -> Armature {
    let times = Vec::from_iter((0..3000).map(f64::from));
    let still = vec![armature.bones()[0].rest().translation(); times.len()];
    let curve = Curve::new(Interpolation::Linear, times, still);
    armature.add_clip(Clip::new("ballast", 3000.0).with_translation(0, curve)).unwrap();
    armature
}
