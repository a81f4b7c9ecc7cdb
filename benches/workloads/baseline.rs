//! The loop that a good engineer would write with glam: one instance at a time, over the same baked
//! keys, into the same output.

use cavalcade::{Armature, Character, ClipId, Result};
use glam::{Affine3A, Mat4, Quat, Vec3A};

#[derive(Clone, Copy)]
struct Key {
    rotation: Quat,
    translation: Vec3A,
    scale: Vec3A,
}

struct Clip {
    times: Vec<f32>,
    /// Frame after frame, with the bones parents first.
    keys: Vec<Key>,
}

pub struct Instance {
    pub placement: Affine3A,
    pub clip: usize,
    pub time: f32,
}

pub struct Baseline {
    parents: Vec<Option<usize>>,
    joints: Vec<(usize, Affine3A)>,
    clips: Vec<Clip>,
    world: Vec<Affine3A>,
}

impl Baseline {
    pub fn new(armature: &Armature, character: &Character, clips: &[ClipId]) -> Result<Self> {
        let bones = armature.bones();
        let mut order = Vec::from_iter(0..bones.len());
        order.sort_by_key(|&bone| {
            std::iter::successors(Some(bone), |&it| bones[it].parent()).count()
        });
        let place = |bone: usize| order.iter().position(|&it| it == bone).expect("it is listed");

        let clips = clips.iter().map(|&clip| {
            let (times, frames): (Vec<_>, Vec<_>) = character.baked_frames(clip)?.unzip();
            let poses = frames.iter().flat_map(|frame| order.iter().map(|&bone| frame[bone]));
            let keys = poses.map(|pose| Key {
                rotation: Quat::from_array(pose.rotation()),
                translation: pose.translation().into(),
                scale: pose.scale().into(),
            });
            Ok(Clip {
                times: times.iter().map(|&time| time as f32).collect(),
                keys: keys.collect(),
            })
        });
        let joints = armature.skins()[0].joints().iter();
        Ok(Self {
            parents: order.iter().map(|&bone| bones[bone].parent().map(place)).collect(),
            joints: joints
                .map(|&(bone, inverse_bind)| (place(bone), inverse_bind.into()))
                .collect(),
            clips: clips.collect::<Result<_>>()?,
            world: vec![Affine3A::IDENTITY; bones.len()],
        })
    }

    pub fn frame(&mut self, instances: &mut [Instance], step: f32, output: &mut [[[f32; 4]; 3]]) {
        let bones = self.parents.len();
        for (instance, palette) in instances.iter_mut().zip(output.chunks_mut(self.joints.len())) {
            let Clip { times, keys } = &self.clips[instance.clip];
            instance.time = (instance.time + step) % times[times.len() - 1];
            let next = times.partition_point(|&time| time <= instance.time);
            let u = (instance.time - times[next - 1]) / (times[next] - times[next - 1]);
            let (from, to) = keys[(next - 1) * bones..][..2 * bones].split_at(bones);

            for (bone, ((a, b), parent)) in from.iter().zip(to).zip(&self.parents).enumerate() {
                // The baked keys agree in sign, so this lerp need not check.
                let rotation = (a.rotation + (b.rotation - a.rotation) * u).normalize();
                let (scale, translation) =
                    (a.scale.lerp(b.scale, u), a.translation.lerp(b.translation, u));
                let local = Affine3A::from_scale_rotation_translation(
                    scale.into(),
                    rotation,
                    translation.into(),
                );
                self.world[bone] = parent.map_or(instance.placement, |it| self.world[it]) * local;
            }
            for (matrix, &(bone, inverse_bind)) in palette.iter_mut().zip(&self.joints) {
                let [x, y, z, _] =
                    Mat4::from(self.world[bone] * inverse_bind).transpose().to_cols_array_2d();
                *matrix = [x, y, z];
            }
        }
    }
}
