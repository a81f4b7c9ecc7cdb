//! Random armatures: any bone order, several roots, mirrored and non-uniform scales, and curves of
//! every kind, with jumps and keys outside the clip.

use cavalcade::{Affine, Armature, Bone, Clip, Curve, Interpolation, Skin, Transform};
use glam::{Quat, Vec3};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

/// The clips `clip0` to `clip2`, of which the last two travel. One additive clip follows them.
pub const CLIPS: usize = 3;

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
    (1..10_usize).prop_flat_map(move |count| {
        let order = Just(Vec::from_iter(0..count)).prop_shuffle();
        let bones = vec((option::weighted(0.85, any::<usize>()), transform(3.0)), count);
        let duration = prop_oneof![1 => Just(0.0), 8 => 0.2..1.5];
        let clips = vec((duration, vec([keys(), keys(), keys()], count)), CLIPS + 1);
        let bind = prop_oneof![3 => rigid(), 1 => affine()];
        let skin = option::weighted(0.8, vec((0..count, bind), 1..count + 12));
        (order, bones, clips, skin).prop_map(move |(order, links, clips, skin)| {
            // A bone's parent is any that comes before it in `order`.
            let bones = links.iter().enumerate().map(|(index, &(parent, rest))| {
                let bone = Bone::new(format!("bone{index}")).with_rest(rest);
                let earlier = order.iter().position(|&it| it == index).unwrap();
                match parent.filter(|_| earlier > 0) {
                    Some(pick) => bone.with_parent(order[pick % earlier]),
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
            armature.set_velocity("clip1", [0.3, 0.0, 1.0], Default::default()).unwrap();
            armature.set_velocity("clip2", [0.0, 0.0, 3.0], Default::default()).unwrap();
            armature.make_additive("clip3", None).unwrap();
            skin.into_iter()
                .for_each(|joints| armature.add_skin(Skin::new("skin", joints)).unwrap());
            armature
        })
    })
}

/// Adds a clip of so many frames that the rotations are worth packing into 16 bits.
pub fn with_ballast(mut armature: Armature) -> Armature {
    let times = Vec::from_iter((0..3000).map(f64::from));
    let still = vec![armature.bones()[0].rest().translation(); times.len()];
    let curve = Curve::new(Interpolation::Linear, times, still);
    armature.add_clip(Clip::new("ballast", 3000.0).with_translation(0, curve)).unwrap();
    armature
}
