//! Writing glTF: a character with its clips, or a recording of a crowd.

mod buffer;
mod document;
mod meshes;
mod recording;
mod take;

use document::{Document, Figure};
pub use recording::Recording;
use serde_json::json;
use take::Take;

use crate::character::KeySide;
use crate::support::cancel;
use crate::{Affine, Axis, Character, ClipId, Crowd, Instance, Layer, Play, Result};

/// glTF's key times must differ, so a jump takes this many seconds.
const JUMP_SECONDS: f64 = 2e-5;
/// Root motion that turns follows an arc, which takes this many keys a second.
const ARC_RATE: f64 = 60.0;

impl Character {
    /// Writes the character as a binary glTF, with its visible meshes, its morph targets and an
    /// animation for each clip. It is turned to have y up, and keeps its units.
    ///
    /// One node is added above the bones, and carries each clip's root motion. An additive clip is
    /// written as it plays over the rest pose. A clip's markers are in its `extras`. Float channels
    /// other than morphs are left out, since glTF has no place for them.
    ///
    /// ```
    /// use cavalcade::Loader;
    ///
    /// let mut horse = Loader::new().with_meshes(true).load("data/horse.glb")?.into_armature(None)?;
    /// horse.make_loop("Gallop")?;
    /// let file = horse.bake()?.to_glb()?;
    /// assert!(file.starts_with(b"glTF"));
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// - `Unsupported` if a texture is no PNG or JPEG, and cannot be converted to one.
    /// - `LimitExceeded` if the file would be over 4 GiB.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    #[doc(alias("export", "glTF"))]
    pub fn to_glb(&self) -> Result<Vec<u8>> {
        let (mut crowd, upright) = (Crowd::new(), self.up_axis().turn_to(Axis::Y));
        let own = crowd.spawn(self, Affine::IDENTITY)?;
        // Nested characters are instances too.
        let all = Vec::from_iter(crowd.instances());
        let mut document = Document::default();
        let mut nodes = Vec::new();
        for &instance in &all {
            let character = crowd.character(instance)?;
            let rest = Take::of(&crowd, instance, upright)?;
            nodes.push(document.add_figure(&Figure::new(character.name(), character), &rest)?);
        }
        for clip in self.clip_ids() {
            let times = self.key_times(clip);
            let mut takes = Vec::from_iter(all.iter().map(|_| Take::default()));
            for (frame, &time) in times.iter().enumerate() {
                cancel::checkpoint()?;
                let posed = self.posed(&crowd, own, clip, time)?;
                for (take, &instance) in takes.iter_mut().zip(&all) {
                    take.add(frame, &posed, instance, upright)?;
                }
            }
            let markers =
                self.clip_markers(clip)?.map(|(name, time)| json!({"name": name, "time": time}));
            let extras = json!({"markers": Vec::from_iter(markers)});
            let times = Vec::from_iter(times.into_iter().map(|it| it as f32));
            document.add_animation(self.clip_name(clip)?, extras, &times, nodes.iter().zip(&takes));
        }
        document.finish(json!({}))
    }

    /// A copy of `crowd`, in which `own` is at a time of a clip.
    fn posed(&self, crowd: &Crowd, own: Instance, clip: ClipId, time: f64) -> Result<Crowd> {
        let (mut crowd, baked) = (crowd.clone(), &self.0.clips[clip.index()]);
        if baked.additive {
            crowd.set_layer(own.layer(1), Layer::additive())?;
        }
        crowd.play(own.layer(baked.additive.into()), Play::new(clip).start_at(time))?;
        if let Some(motion) = &baked.motion {
            crowd.set_placement(own, Affine::narrow(&motion.placement(time, KeySide::After)))?;
        }
        Ok(crowd)
    }

    /// Each time at which anything in a clip has a key. They differ even as `f32`.
    fn key_times(&self, clip: ClipId) -> Vec<f64> {
        let baked = &self.0.clips[clip.index()];
        let floats = self.0.floats.clip(clip.index).map_or(&[][..], |it| self.0.floats.of(it).0);
        let path = baked.motion.as_ref().map_or(&[][..], |it| it.keys());
        let travel = Vec::from_iter(path.iter().map(|it| it.0));
        let mut times = vec![0.0, baked.duration];
        for keys in [self.0.frames.of(&baked.timeline).0, floats, &travel] {
            let jumps = keys.windows(2).filter(|pair| pair[0] == pair[1]);
            times.extend(jumps.map(|pair| pair[0] - JUMP_SECONDS * pair[0].max(1.0)));
            times.extend(keys);
        }
        if path.iter().any(|it| it.1.yaw != 0.0) {
            let count = (baked.duration * ARC_RATE).min(1e5) as u32;
            times.extend((0..count).map(|it| baked.duration * f64::from(it) / f64::from(count)));
        }
        times.retain(|it| (0.0..=baked.duration).contains(it));
        times.sort_by(f64::total_cmp);
        times.dedup_by_key(|it| *it as f32);
        times
    }
}
