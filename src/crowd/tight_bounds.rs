//! Spheres that follow what is playing.
//!
//! An instance's bones are bounded in the first of three ways that applies.
//!
//! 1. One clip or one gait has an [`ClipBounds`], measured from its poses. A branch that an override,
//!    a goal or a layer reaches may point anywhere from its parent.
//! 2. A mix of rotations can go where none of its clips does, so in a blend, a fade or under a layer
//!    on the trunk, any limb may point anywhere from the hub. The hub itself only moves between where
//!    the clips put it, so long as they do not turn or scale the bones above it.
//! 3. Otherwise any bone may point anywhere from the origin, as in [`Crowd::bounds`].

use super::bounds::check_margin;
use super::{Crowd, Instance, Sphere};
use crate::Result;
use crate::character::{Baked, BoundsPadding, ClipBounds, self_and_ancestors};
use crate::playback::{Clock, LayerPlayback, PlaybackContext, UpperLayer};
use crate::pose::scalar::measure;
use crate::support::math::DSphere;
use crate::support::store::Index;

/// Covers the rounding of `f32` between bones that are far from their model's origin.
const ROUNDING: f64 = 1e-5;

/// Which of an instance's bones to bound.
#[derive(Clone, Copy)]
enum Bones {
    All,
    One(usize),
}

impl Crowd {
    /// A small sphere that holds every bone of an instance and of all that rides it, with `margin`
    /// world units to spare for the skin.
    ///
    /// While the placement stays where it is, the sphere holds at any time, pace and level of detail,
    /// and to the end of any fade, until the instance, a mount or a rider is told something new, or
    /// feet are planted again. It
    /// moves and turns with the placement. So when viewing ahead of one that follows root motion, put
    /// in the margin how far the sphere's centre goes meanwhile.
    ///
    /// It is tightest on one clip or one gait. The first
    /// call for each clip or gait measures it, which allocates, and takes time in proportion to its
    /// bones, frames and clips: about a millisecond for a person's walk, and ten or more for a gait.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Play};
    ///
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// let sentry = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.play(sentry, Play::new(knight.clip("Idle")?).looping())?;
    ///
    /// let sphere = crowd.tight_bounds(sentry, 0.0)?;
    /// let [_, height, _] = sphere.center();
    /// assert!(height > 0.8 && sphere.radius() < 1.1);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the handle is stale, or the margin is negative or not finite.
    pub fn tight_bounds(&self, instance: Instance, margin: f32) -> Result<Sphere> {
        let index = self.resolve(instance)?;
        check_margin(margin)?;
        Ok(self.tight_bounds_at(index, margin))
    }

    pub(super) fn tight_bounds_at(&self, index: Index, margin: f32) -> Sphere {
        if let LayerPlayback::Single(clock) = self.base_deck(index)
            && self.is_alone(index)
            && self.turned_bones(index).next().is_none()
            && self.showing_layers(index).next().is_none()
        {
            let whole = clip_bounds(clock, self.context(index)).whole;
            return Sphere::round(self.placed(index, whole), margin);
        }
        let riders = self.group(index).skip(1).map(|rider| self.world_ball(rider));
        let tight = Sphere::round(riders.fold(self.world_ball(index), DSphere::with), margin);
        // Balls that are joined can outgrow one round the placement, as they do on flat rigs.
        let loose = Sphere::round(self.loose_ball(index), margin);
        if tight.radius() < loose.radius() { tight } else { loose }
    }

    /// Holds one instance's own bones. A rider may point anywhere from its seat.
    fn world_ball(&self, member: Index) -> DSphere {
        let mut sphere = self.model_ball(member, Bones::All);
        for index in self.down_from(member) {
            sphere = self.placed(index, sphere);
            let Some(host) = self.host_of(index) else { break };
            let socket = self.socket_of(index);
            let reach = sphere.reach_from(DSphere::ORIGIN.center) * self.seat_scale(host, socket);
            sphere = self.model_ball(host, Bones::One(socket.bone as usize)).grown(reach);
        }
        sphere.grown(self.lowering(member))
    }

    /// Takes a ball from an instance's model space to the world's, or for a rider to its seat's.
    #[inline]
    fn placed(&self, index: Index, sphere: DSphere) -> DSphere {
        sphere.grown(sphere.center.length() * ROUNDING).through(&self.placements[index])
    }

    fn model_ball(&self, index: Index, bones: Bones) -> DSphere {
        let context = self.context(index);
        let character = context.character;
        let is_on_trunk = |bone: usize| character.extent.bones[bone].on_trunk;
        let measured = match self.base_deck(index) {
            LayerPlayback::Single(clock) => {
                self.measured_ball(index, clip_bounds(clock, context), bones)
            }
            _ => None,
        };
        let trunk_is_overridden = || self.turned_bones(index).any(is_on_trunk);
        let sphere = measured
            .or_else(|| self.ball_about_hub(index, bones).filter(|_| !trunk_is_overridden()));
        sphere.map(|sphere| sphere.grown(self.pitching(index))).unwrap_or_else(|| {
            let reach = match bones {
                Bones::All => character.extent.radius,
                Bones::One(bone) => character.extent.reach(bone),
            };
            DSphere::ORIGIN.grown(self.padding(index).on(reach))
        })
    }

    /// The bones that an override or a goal can point anywhere, with all below them.
    fn turned_bones(&self, index: Index) -> impl Iterator<Item = usize> {
        let by_goals =
            self.has_goals(index).then(|| self.turned_by_goals(index)).into_iter().flatten();
        self.overrides_of(index).map(|(bone, _)| bone).chain(by_goals).map(|bone| bone as usize)
    }

    /// How far pitching a body on its legs moves any bone, in model space.
    fn pitching(&self, index: Index) -> f64 {
        let Some((legs, stance)) = self.legs_and_stance(index) else { return 0.0 };
        let hips = self.baked(index).extent.bones[legs.shared.hips as usize];
        let chord = 2.0 * f64::from(stance.pitch(legs).unwrap_or_default().xyz().length());
        if chord > 0.0 { chord * self.padding(index).on(hips.furthest - hips.reach) } else { 0.0 }
    }

    /// There is none if an override, a goal or a layer reaches the trunk.
    fn measured_ball(
        &self,
        index: Index,
        clip_bounds: &ClipBounds,
        bones: Bones,
    ) -> Option<DSphere> {
        let character = self.baked(index);
        let (extent, mut padding) = (&character.extent, None);
        let mut sphere = match bones {
            Bones::All => clip_bounds.whole,
            Bones::One(bone) => clip_bounds.bones[bone],
        };
        let mut loosen = |top: usize| {
            let tip = match bones {
                _ if extent.bones[top].on_trunk => return None,
                Bones::All => extent.bones[top].furthest,
                Bones::One(bone) if character.descends(bone, top) => extent.reach(bone),
                Bones::One(_) => return Some(()),
            };
            let (root, root_reach) = match character.bones[top].parent {
                Some(parent) => (clip_bounds.bones[parent], extent.reach(parent)),
                None => (DSphere::ORIGIN, 0.0),
            };
            let padding = padding.get_or_insert_with(|| self.limb_padding(index));
            sphere = sphere.with(root.grown(padding.on(tip - root_reach)));
            Some(())
        };
        self.turned_bones(index).try_for_each(&mut loosen)?;
        for layer in self.showing_layers(index) {
            branch_tops(layer.mask?, character).try_for_each(&mut loosen)?;
        }
        Some(sphere)
    }

    fn ball_about_hub(&self, index: Index, bones: Bones) -> Option<DSphere> {
        let character = self.baked(index);
        let (extent, hub) = (&character.extent, character.extent.hub?);
        let (tip, beside) = match bones {
            Bones::All => (extent.bones[hub].furthest, extent.reach_beside_hub),
            Bones::One(bone) if character.descends(bone, hub) => (extent.reach(bone), None),
            Bones::One(_) => return None,
        };
        let sphere =
            self.hub_ball(index, hub)?.grown(self.limb_padding(index).on(tip - extent.reach(hub)));
        let beside = beside.map(|reach| DSphere::ORIGIN.grown(self.padding(index).on(reach)));
        Some(beside.map_or(sphere, |beside| sphere.with(beside)))
    }

    /// Holds the hub, if every clip leaves it a weighted mean of where the clips put it.
    fn hub_ball(&self, index: Index, hub: usize) -> Option<DSphere> {
        let context = self.context(index);
        let mut so_far: Option<DSphere> = None;
        let mut include = |clock: Clock| {
            let own = clip_bounds(&clock, context).hub?;
            so_far = Some(so_far.map_or(own, |sphere| sphere.with(own)));
            Some(())
        };
        let base = self.base_deck(index);
        base.clocks().try_for_each(&mut include)?;
        if matches!(base, LayerPlayback::Full(mixer) if mixer.has_silent_request()) {
            include(Clock::at_rest(context.character))?;
        }
        for layer in self.showing_layers(index) {
            let weight = weight_on_trunk(&layer, context.character, hub)?;
            if weight > 0.0 && layer.additive {
                return None;
            }
            if weight > 0.0 {
                let mut clocks =
                    layer.playback.clocks().filter(|it| !it.is_at_rest(context.character));
                clocks.try_for_each(&mut include)?;
            }
        }
        so_far
    }

    /// The layers that show now, or can before the next request.
    fn showing_layers(&self, index: Index) -> impl Iterator<Item = UpperLayer<'_>> {
        let plays = move |clock: Clock| !clock.is_at_rest(self.baked(index));
        self.overlays(index).filter(move |it| it.weight > 0.0 && it.playback.clocks().any(plays))
    }

    fn limb_padding(&self, index: Index) -> BoundsPadding {
        self.slack_by(index, |clip| clip.limb_padding)
    }
}

/// The bones that a mask reaches, and whose parents it does not.
fn branch_tops(mask: &[f32], character: &Baked) -> impl Iterator<Item = usize> {
    let reaches = |bone: usize| mask[bone] > 0.0;
    (0..mask.len())
        .filter(move |&bone| reaches(bone) && !character.bones[bone].parent.is_some_and(reaches))
}

/// A layer's mask on the hub and the bones above it, if that is the same on all.
fn weight_on_trunk(layer: &UpperLayer<'_>, character: &Baked, hub: usize) -> Option<f32> {
    let Some(mask) = layer.mask else { return Some(1.0) };
    let mut trunk = self_and_ancestors(&character.bones, hub);
    trunk.all(|bone| mask[bone] == mask[hub]).then_some(mask[hub])
}

#[inline]
fn clip_bounds<'a>(
    clock: &Clock,
    PlaybackContext { character, gaits }: PlaybackContext<'a>,
) -> &'a ClipBounds {
    let clips = clock.reachable_clips(gaits);
    let kept = match clock.gait() {
        Some(gait) => gaits[gait].clip_bounds(),
        None => &character.clip(clips[0]).clip_bounds,
    };
    kept.get_or_init(|| measure(character, clips))
}
