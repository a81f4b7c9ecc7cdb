//! Spheres to cull with, found without posing.

use glam::DMat3;

use super::{Crowd, Instance};
use crate::Result;
use crate::character::Slack;
use crate::error::ensure;
use crate::store::Index;

/// Covers the rounding of `f32` down a long chain of bones.
const ROUNDING: f64 = 1.001;

/// A sphere in world space. See [`Crowd::bounds`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sphere {
    center: [f32; 3],
    radius: f32,
}

impl Sphere {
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
    /// A sphere that holds every bone of an instance and of all that rides it, with `margin` world
    /// units to spare for the skin.
    ///
    /// It holds at any time in the clips being played, in any mix of them, at any level of detail.
    /// It is centred on the placement, and for a rider on that of the mount at the bottom. When
    /// viewing ahead, put the distance travelled meanwhile in the margin.
    ///
    /// # Errors
    /// If the handle is stale, or the margin is negative or not finite.
    pub fn bounds(&self, instance: Instance, margin: f32) -> Result<Sphere> {
        let index = self.resolve(instance)?;
        ensure!(margin >= 0.0 && margin.is_finite(), InvalidArgument, "the margin is {margin}");
        let radius = self.group(index).map(|member| self.reach(member)).fold(0.0, f64::max);
        let center = self.placements[self.down_from(index).last().unwrap_or(index)].translation;
        let rounding = center.abs().max_element() * f64::from(f32::EPSILON) * 8.0;
        let radius = (radius * ROUNDING + rounding) as f32 + margin;
        Ok(Sphere { center: center.as_vec3().into(), radius })
    }

    /// How far a member's bones can be from the placement at the bottom of its mounts.
    fn reach(&self, member: Index) -> f64 {
        let slack = self.slack(member);
        let mut reach = (self.baked(member).extent.radius + slack.shift) * slack.growth;
        for index in self.down_from(member) {
            reach *= most_stretch(self.placements[index].matrix3);
            let links = self.links.value(index);
            let Some(host) = links.host else { break };
            let (extent, slack, bone) =
                (&self.baked(host).extent, self.slack(host), links.seat.bone as usize);
            let scale = if links.seat.inherit_scale {
                extent.scale_at(Some(bone)) * slack.growth
            } else {
                1.0
            };
            let from_bone = (self.placements[index].translation.length() + reach) * scale;
            reach = (extent.reach(bone) + slack.shift) * slack.growth + from_bone;
        }
        reach
    }

    /// What an instance's playback can add to its character's reach, until the next request.
    #[inline(always)]
    fn slack(&self, index: Index) -> Slack {
        let repertoire = self.repertoire(index);
        let mut slack = self.base_deck(index).slack(repertoire);
        for layer in self.overlays(index) {
            slack = slack.and(layer.deck.slack(repertoire));
        }
        for (bone, change) in self.overrides(index) {
            slack = slack.and(change.slack(repertoire.character, bone as usize));
        }
        slack
    }
}

/// A bound on how much `matrix` lengthens a vector, which is exact if its axes are perpendicular.
fn most_stretch(matrix: DMat3) -> f64 {
    let gram = matrix.transpose() * matrix;
    (gram.x_axis.abs() + gram.y_axis.abs() + gram.z_axis.abs()).max_element().sqrt()
}
