//! Spheres to cull with, found without posing.

use super::Crowd;
use crate::Result;
use crate::character::{BakedClip, BoundsPadding};
use crate::pose::rig::Socket;
use crate::support::error::ensure;
use crate::support::math::{DSphere, max_stretch};
use crate::support::store::Index;

/// Covers the rounding of `f32` down a long chain of bones.
const ROUNDING: f64 = 1.001;

/// A sphere in world space. See [`Crowd::tight_bounds`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sphere {
    center: [f32; 3],
    radius: f32,
}

impl Sphere {
    /// It allows for poses being in `f32`.
    #[inline]
    pub(super) fn round(DSphere { center, radius }: DSphere, margin: f32) -> Self {
        let rounding = center.abs().max_element() * f64::from(f32::EPSILON) * 8.0;
        let radius = (radius * ROUNDING + rounding) as f32 + margin;
        Self { center: center.as_vec3().into(), radius }
    }

    /// The centre.
    pub fn center(&self) -> [f32; 3] {
        self.center
    }

    /// The radius.
    pub fn radius(&self) -> f32 {
        self.radius
    }
}

impl Crowd {
    /// A sphere about the placement at the bottom of the mounts, which allows for any rotation of every bone.
    pub(super) fn loose_ball(&self, index: Index) -> DSphere {
        let radius = self.group(index).map(|member| self.furthest_bone(member)).fold(0.0, f64::max);
        let center = self.placements[self.down_from(index).last().unwrap_or(index)].translation;
        DSphere { center, radius: radius + self.lowering(index) }
    }

    /// How far planted feet move the body at the bottom of an instance's mounts, in the world.
    pub(super) fn lowering(&self, index: Index) -> f64 {
        let stance = self.down_from(index).last().and_then(|bottom| self.stance(bottom));
        stance.map_or(0.0, |stance| stance.max_shift())
    }

    /// How far a member's bones can be from the placement at the bottom of its mounts.
    fn furthest_bone(&self, member: Index) -> f64 {
        let mut reach = self.padding(member).on(self.baked(member).extent.radius);
        for index in self.down_from(member) {
            reach *= max_stretch(self.placements[index].matrix3);
            let Some(host) = self.host_of(index) else { break };
            let socket = self.socket_of(index);
            let from_bone = self.placements[index].translation.length() + reach;
            let bone_reach = self.baked(host).extent.reach(socket.bone as usize);
            reach = self.padding(host).on(bone_reach) + from_bone * self.seat_scale(host, socket);
        }
        reach
    }

    /// The most that a seat scales its rider.
    pub(super) fn seat_scale(&self, host: Index, Socket { bone, inherit_scale }: Socket) -> f64 {
        let inherited = || self.baked(host).extent.scale_at(Some(bone as usize));
        if inherit_scale { inherited() * self.padding(host).growth } else { 1.0 }
    }

    /// What an instance's playback can add to its character's reach, until the next request.
    #[inline(always)]
    pub(super) fn padding(&self, index: Index) -> BoundsPadding {
        self.slack_by(index, |clip| clip.padding)
    }

    #[inline(always)]
    pub(super) fn slack_by(
        &self,
        index: Index,
        of_clip: fn(&BakedClip) -> BoundsPadding,
    ) -> BoundsPadding {
        let context = self.context(index);
        let mut padding = self.base_deck(index).padding(context, of_clip);
        for layer in self.overlays(index) {
            padding = padding.and(layer.playback.padding(context, of_clip));
        }
        for (bone, change) in self.overrides_of(index) {
            padding = padding.and(change.padding(context.character, bone as usize));
        }
        padding
    }
}

pub(super) fn check_margin(margin: f32) -> Result<()> {
    ensure!(margin >= 0.0 && margin.is_finite(), InvalidArgument, "the margin is {margin}");
    Ok(())
}
