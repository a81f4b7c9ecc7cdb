//! Spheres to cull with, found without posing.

use super::Crowd;
use crate::Result;
use crate::character::{BakedClip, Slack};
use crate::pose::rig::Seat;
use crate::support::error::ensure;
use crate::support::math::{Ball, most_stretch};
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
    pub(super) fn round(Ball { center, radius }: Ball, margin: f32) -> Self {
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
    pub(super) fn loose_ball(&self, index: Index) -> Ball {
        let radius = self.group(index).map(|member| self.furthest_bone(member)).fold(0.0, f64::max);
        let center = self.placements[self.down_from(index).last().unwrap_or(index)].translation;
        Ball { center, radius: radius + self.lowering(index) }
    }

    /// How far planted feet move the body at the bottom of an instance's mounts, in the world.
    pub(super) fn lowering(&self, index: Index) -> f64 {
        let stance = self.down_from(index).last().and_then(|bottom| self.stance(bottom));
        stance.map_or(0.0, |stance| stance.most_shift())
    }

    /// How far a member's bones can be from the placement at the bottom of its mounts.
    fn furthest_bone(&self, member: Index) -> f64 {
        let mut reach = self.slack(member).on(self.baked(member).extent.radius);
        for index in self.down_from(member) {
            reach *= most_stretch(self.placements[index].matrix3);
            let Some(host) = self.host_of(index) else { break };
            let seat = self.seat_of(index);
            let from_bone = self.placements[index].translation.length() + reach;
            let bone_reach = self.baked(host).extent.reach(seat.bone as usize);
            reach = self.slack(host).on(bone_reach) + from_bone * self.seat_scale(host, seat);
        }
        reach
    }

    /// The most that a seat scales its rider.
    pub(super) fn seat_scale(&self, host: Index, Seat { bone, inherit_scale }: Seat) -> f64 {
        let inherited = || self.baked(host).extent.scale_at(Some(bone as usize));
        if inherit_scale { inherited() * self.slack(host).growth } else { 1.0 }
    }

    /// What an instance's playback can add to its character's reach, until the next request.
    #[inline(always)]
    pub(super) fn slack(&self, index: Index) -> Slack {
        self.slack_by(index, |clip| clip.slack)
    }

    #[inline(always)]
    pub(super) fn slack_by(&self, index: Index, of_clip: fn(&BakedClip) -> Slack) -> Slack {
        let repertoire = self.repertoire(index);
        let mut slack = self.base_deck(index).slack(repertoire, of_clip);
        for layer in self.overlays(index) {
            slack = slack.and(layer.deck.slack(repertoire, of_clip));
        }
        for (bone, change) in self.overrides_of(index) {
            slack = slack.and(change.slack(repertoire.character, bone as usize));
        }
        slack
    }
}

pub(super) fn check_margin(margin: f32) -> Result<()> {
    ensure!(margin >= 0.0 && margin.is_finite(), InvalidArgument, "the margin is {margin}");
    Ok(())
}
