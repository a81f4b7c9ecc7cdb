//! Edits to an armature and its clips. Each checks and computes first, and changes last.

mod additive;
mod adopt;
mod attach;
mod close_loop;
mod closing_frame;
mod contacts;
mod cut;
mod foot_slide;
mod gait;
mod gait_clips;
mod leg_pose;
mod make_loop;
mod mirror;
mod prune;
mod retarget;
mod retime;
mod root_motion;
mod root_motion_settings;
mod shape;
mod stride_warp;
mod travel;

pub use make_loop::LoopReport;
pub use retarget::{Retarget, RetargetReport};
pub use root_motion_settings::RootMotion;
pub use shape::BodyShape;

use crate::Result;
use crate::asset::armature::{Armature, Clip, Fit, Interpolation};

impl Armature {
    /// Adds a marker to a clip. The marker fires an animation event each time playback reaches
    /// `time` seconds.
    ///
    /// # Errors
    /// - `UnknownName` if no clip has that name.
    /// - `InvalidArgument` if `time` is not from 0 to the clip's duration.
    #[doc(alias("animation event", "notify"))]
    pub fn add_marker(&mut self, clip: &str, marker: impl Into<String>, time: f64) -> Result<()> {
        let index = self.clip_index(clip)?;
        let marker = marker.into();
        self.clips[index].check_marker(&marker, time)?;
        self.clips[index].insert_marker(marker, time);
        Ok(())
    }

    /// For each bone, how closely an edit's curves follow it: a small part of the default error
    /// of baking.
    fn fits(&self, clip: &Clip) -> impl Fn(usize) -> Fit + use<> {
        let size = self.size();
        let rest = self.rest_pose();
        let fits = self.bones.iter().enumerate().map(|(index, bone)| {
            let above = bone.parent.map_or(1.0, |parent| rest[parent].matrix3.x_axis.length());
            let source = clip.tracks.get(&index).and_then(|track| track.rotation.as_ref());
            let nlerps = source.is_some_and(|curve| curve.interpolation == Interpolation::Nlerp);
            Fit {
                distance: size * 3e-5 / if above > 0.0 { above } else { 1.0 },
                angle: 5e-5,
                rotation: if nlerps { Interpolation::Nlerp } else { Interpolation::Linear },
                max_added_keys: 1 << 22,
            }
        });
        let fits: Vec<_> = fits.collect();
        move |bone| fits[bone]
    }
}
