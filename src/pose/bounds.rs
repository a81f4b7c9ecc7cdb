//! Spheres around one instance in its model space, found without posing it.
//!
//! The *hub* is the bone that carries the body and turns it, such as the hips. The hub and its
//! ancestors are the *trunk*. Bones are bounded in the first of three ways that applies.
//!
//! 1. One clip or one gait has [`ClipBounds`], measured from its poses. A branch that an override,
//!    a goal or a layer reaches may point anywhere from its parent.
//! 2. A mix of rotations can go where none of its clips does. So in a blend, a fade or under a layer
//!    on the trunk, any limb may point anywhere from the hub. The hub itself only moves between the
//!    places where the clips put it, so long as they do not turn or scale the bones above it.
//! 3. Otherwise any bone may point anywhere from the origin.

use super::clip_bounds::measure;
use super::inputs::{BaseLayer, PoseInputs};
use super::rig::Socket;
use crate::character::{Baked, BakedClip, BoundsPadding, ClipBounds, self_and_ancestors};
use crate::playback::{Clock, LayerPlayback, PlaybackContext, UpperLayer};
use crate::support::digest::Digest;
use crate::support::math::DSphere;

#[derive(Clone, Copy)]
pub(crate) enum Bounded {
    /// Every bone, and all that is within this margin of one at rest, such as the meshes.
    All(f64),
    /// The origin of one bone.
    Bone(usize),
}

impl Bounded {
    fn margin(self, padding: BoundsPadding) -> f64 {
        match self {
            Self::All(margin) if margin > 0.0 => margin * padding.growth,
            _ => 0.0,
        }
    }
}

/// These hold at any time, pace and LOD, until a call changes the instance.
impl<'a> PoseInputs<'a> {
    /// The sphere of the base layer, if that plays one clip or gait. Most instances have nothing more.
    #[inline(always)]
    pub fn base_sphere(&self, margin: f64) -> Option<DSphere> {
        let clock = self.base.playback.sole_clock(self.base.context)?;
        Some(clip_bounds(clock, self.base.context).whole.grown(margin))
    }

    /// Adds all that its spheres depend on above the base layer. That is too much to be worth
    /// comparing if it has an override or a goal, or if any layer blends or fades.
    #[inline(always)]
    pub fn digest_bounds_above_base(&self, mut digest: Digest) -> Option<Digest> {
        let Self {
            rig: _,
            options: _,
            placement: _,
            base: _,
            layers,
            overrides,
            foot_ik,
            look_ats,
            reaches,
            floats: _,
        } = self;
        let has_goals = foot_ik.is_some() | !look_ats.list.is_empty() | !reaches.list.is_empty();
        if has_goals | !overrides.is_empty() {
            return None;
        }
        for layer in layers.iter() {
            let settings = u64::from(layer.additive) << 41 | u64::from(layer.weight > 0.0) << 40;
            // Equal masks are stored once.
            let mask = layer.mask.map_or(0, |mask| mask.as_ptr().addr() as u64);
            digest = digest.and_pair(settings | played(layer.playback, layer.context)?, mask);
        }
        Some(digest)
    }

    /// A sphere that follows what is playing.
    pub fn tight_sphere(&self, bounded: Bounded, padding: BoundsPadding) -> DSphere {
        match self.measured_sphere(bounded).or_else(|| self.sphere_about_hub(bounded)) {
            Some(sphere) => sphere.grown(self.pitch_distance() + bounded.margin(padding)),
            None => self.loose_sphere(bounded, padding),
        }
    }

    /// A sphere about the origin that allows for any rotation of every bone.
    pub fn loose_sphere(&self, bounded: Bounded, padding: BoundsPadding) -> DSphere {
        let reach = match bounded {
            Bounded::All(_) => self.character().extent.radius,
            Bounded::Bone(bone) => self.character().extent.reach(bone),
        };
        DSphere::ORIGIN.grown(padding.on(reach) + bounded.margin(padding))
    }

    /// The largest scale that one of its sockets gives a rider.
    pub fn socket_scale(
        &self,
        Socket { bone, inherit_scale }: Socket,
        padding: BoundsPadding,
    ) -> f64 {
        let inherited = || self.character().extent.scale_at(Some(bone as usize));
        if inherit_scale { inherited() * padding.growth } else { 1.0 }
    }

    /// How far additive layers and the host's own values can morph a mesh beyond its character's margin.
    #[inline(always)]
    pub fn morph_overshoot(&self) -> f32 {
        let (floats, mut total) = (&self.character().floats, 0.0);
        if floats.additive_reach > 0.0 {
            total = self.layers.list.filter(|(_, it)| it.additive).count() as f32
                * floats.additive_reach;
        }
        if self.floats.may_overshoot {
            let values = self.floats.values.iter().enumerate();
            total += values.map(|(channel, &value)| floats.overshoot(channel, value)).sum::<f32>();
        }
        total
    }

    /// How far foot IK can move the whole body, in the world.
    pub fn foot_ik_shift(&self) -> f64 {
        self.foot_ik.map_or(0.0, |offsets| offsets.max_shift())
    }

    /// What clips, layers and overrides can add to the character's reach.
    pub fn padding(&self) -> BoundsPadding {
        self.padding_by(|clip| clip.padding)
    }

    /// The same, whichever clips are played. It reads no clock.
    pub fn padding_for_any_clips(&self) -> BoundsPadding {
        let any = self.character().max_padding;
        self.with_overrides(self.layers.list.fold(any, |total, _| total.and(any)))
    }

    /// Whether an override or a ragdoll can take a bone further from the origin than clips do.
    #[inline(always)]
    pub fn is_stretched(&self) -> bool {
        let BoundsPadding { shift, growth } = self.with_overrides(BoundsPadding::NONE);
        shift > 0.0 || growth > 1.0
    }

    /// The same as `padding`, without the translation of the trunk.
    fn limb_padding(&self) -> BoundsPadding {
        self.padding_by(|clip| clip.limb_padding)
    }

    #[inline(always)]
    fn padding_by(&self, of_clip: fn(&BakedClip) -> BoundsPadding) -> BoundsPadding {
        let mut total = self.base.playback.padding(self.base.context, of_clip);
        for layer in self.layers.iter() {
            total = total.and(layer.playback.padding(layer.context, of_clip));
        }
        self.with_overrides(total)
    }

    #[inline(always)]
    fn with_overrides(&self, mut total: BoundsPadding) -> BoundsPadding {
        self.overrides
            .for_each(|bone, it| total = total.and(it.padding(self.character(), bone as usize)));
        total
    }

    /// Visits the bones that an override or a goal can point anywhere, with all below them.
    #[inline(always)]
    fn each_corrected_bone(&self, mut each: impl FnMut(usize)) {
        let Self {
            rig: _,
            options: _,
            placement: _,
            base: _,
            layers: _,
            overrides,
            foot_ik,
            look_ats,
            reaches,
            floats: _,
        } = *self;
        overrides.for_each(|bone, _| each(bone as usize));
        look_ats.active_chains().for_each(|chain| each(chain.bones[0] as usize));
        reaches.active().for_each(|it| each(it.limb.upper as usize));
        let legs = foot_ik.map_or(&[][..], |it| &it.legs.shared.bones);
        legs.iter().for_each(|leg| each(leg.upper as usize));
    }

    /// How far pitching a body on its legs moves any bone.
    fn pitch_distance(&self) -> f64 {
        let Some(offsets) = self.foot_ik else { return 0.0 };
        let hips = self.character().extent.bones[offsets.legs.shared.hips as usize];
        let chord = 2.0 * f64::from(offsets.pitch().unwrap_or_default().xyz().length());
        if chord > 0.0 { chord * self.padding().on(hips.furthest - hips.reach) } else { 0.0 }
    }

    /// `None` unless one clip or gait plays, and no override, goal or layer affects the trunk.
    fn measured_sphere(&self, bounded: Bounded) -> Option<DSphere> {
        let clock = self.base.playback.sole_clock(self.base.context)?;
        let bounds = clip_bounds(clock, self.base.context);
        let character = self.character();
        let (extent, mut padding) = (&character.extent, None);
        let mut sphere = match bounded {
            Bounded::All(_) => bounds.whole,
            Bounded::Bone(bone) => bounds.bones[bone],
        };
        let mut free_branch = |top: usize| {
            let tip = match bounded {
                _ if extent.bones[top].on_trunk => return None,
                Bounded::All(_) => extent.bones[top].furthest,
                Bounded::Bone(bone) if character.descends(bone, top) => extent.reach(bone),
                Bounded::Bone(_) => return Some(()),
            };
            let (root, root_reach) = match character.bones[top].parent {
                Some(parent) => (bounds.bones[parent], extent.reach(parent)),
                None => (DSphere::ORIGIN, 0.0),
            };
            let padding = padding.get_or_insert_with(|| self.limb_padding());
            sphere = sphere.with(root.grown(padding.on(tip - root_reach)));
            Some(())
        };
        let mut is_bounded = Some(());
        self.each_corrected_bone(|bone| is_bounded = is_bounded.and_then(|()| free_branch(bone)));
        is_bounded?;
        for layer in self.active_layers() {
            branch_tops(layer.mask?, character).try_for_each(&mut free_branch)?;
        }
        Some(sphere)
    }

    /// `None` if an override or a goal affects the trunk, or the hub cannot be bounded.
    fn sphere_about_hub(&self, bounded: Bounded) -> Option<DSphere> {
        let character = self.character();
        let (extent, hub) = (&character.extent, character.extent.hub?);
        let (tip, beside) = match bounded {
            Bounded::All(_) => (extent.bones[hub].furthest, extent.reach_beside_hub),
            Bounded::Bone(bone) if character.descends(bone, hub) => (extent.reach(bone), None),
            Bounded::Bone(_) => return None,
        };
        let sphere = self.hub_sphere(hub)?.grown(self.limb_padding().on(tip - extent.reach(hub)));
        let beside = beside.map(|reach| DSphere::ORIGIN.grown(self.padding().on(reach)));
        let mut is_trunk_corrected = false;
        self.each_corrected_bone(|bone| is_trunk_corrected |= extent.bones[bone].on_trunk);
        (!is_trunk_corrected).then(|| beside.map_or(sphere, |beside| sphere.with(beside)))
    }

    /// Holds the hub, if the hub is always at a weighted mean of where the clips put it.
    fn hub_sphere(&self, hub: usize) -> Option<DSphere> {
        let BaseLayer { playback, context } = self.base;
        let mut so_far: Option<DSphere> = None;
        let mut include = |clock: Clock, context| {
            let own = clip_bounds(&clock, context).hub?;
            so_far = Some(so_far.map_or(own, |sphere| sphere.with(own)));
            Some(())
        };
        playback.possible_clocks(context).try_for_each(|clock| include(clock, context))?;
        if matches!(playback, LayerPlayback::Full(mixer) if mixer.has_silent_request()) {
            include(Clock::at_rest(context.character), context)?;
        }
        for layer in self.active_layers() {
            if weight_on_trunk(&layer, hub)? > 0.0 {
                if layer.additive {
                    return None;
                }
                let clocks = layer.playback.possible_clocks(layer.context);
                let mut clocks = clocks.filter(|it| !it.is_at_rest(context.character));
                clocks.try_for_each(|clock| include(clock, layer.context))?;
            }
        }
        so_far
    }

    /// The layers that show now, or will before a call changes the instance.
    fn active_layers(&self) -> impl Iterator<Item = UpperLayer<'a>> {
        let poses = |&clip: &u32| self.character().clip(clip).poses_bones;
        let may_play = move |it: &UpperLayer<'_>| {
            let plays = |clock: Clock| clock.reachable_clips(it.context.gaits).iter().any(poses);
            it.playback.possible_clocks(it.context).any(plays)
        };
        self.layers.iter().filter(move |it| it.weight > 0.0 && may_play(it))
    }
}

impl BaseLayer<'_> {
    /// Adds all that bounds depend on, unless it blends or fades.
    #[inline(always)]
    pub fn digest_bounds(self, digest: Digest) -> Option<Digest> {
        // The top bit tells it from a layer above.
        Some(digest.and(1 << 63 | played(self.playback, self.context)?))
    }
}

/// A number for the one clip or gait that a layer plays, or for the machine that all its clips are from.
#[inline(always)]
fn played(playback: LayerPlayback<'_>, context: PlaybackContext<'_>) -> Option<u64> {
    let number = |clock: &Clock| match clock.gait() {
        Some(gait) => 1 << 32 | gait.get() as u64,
        None => clock.reachable_clips(context.gaits)[0].into(),
    };
    let Some((machines, runner)) = context.runner() else {
        return playback.sole_clock(context).map(number);
    };
    let is_a_state =
        |clock| machines.clocks_of(runner).iter().any(|it| number(it) == number(&clock));
    let is_silent = matches!(playback, LayerPlayback::Full(mixer) if mixer.has_silent_request());
    (!is_silent && playback.clocks().all(is_a_state)).then(|| 2 << 32 | runner.machine.get() as u64)
}

/// The bones that a mask reaches, and whose parents it does not.
fn branch_tops(mask: &[f32], character: &Baked) -> impl Iterator<Item = usize> {
    let reaches = |bone: usize| mask[bone] > 0.0;
    (0..mask.len())
        .filter(move |&bone| reaches(bone) && !character.bones[bone].parent.is_some_and(reaches))
}

/// A layer's mask on the hub and the bones above it, if that is the same on all.
fn weight_on_trunk(layer: &UpperLayer<'_>, hub: usize) -> Option<f32> {
    let Some(mask) = layer.mask else { return Some(1.0) };
    let mut trunk = self_and_ancestors(&layer.context.character.bones, hub);
    trunk.all(|bone| mask[bone] == mask[hub]).then_some(mask[hub])
}

#[inline]
fn clip_bounds<'a>(clock: &Clock, context: PlaybackContext<'a>) -> &'a ClipBounds {
    let PlaybackContext { character, gaits, .. } = context;
    let clips = clock.reachable_clips(gaits);
    match clock.gait().map(|gait| &gaits[gait]) {
        Some(gait) => gait.clip_bounds().get_or_init(|| measure(character, clips, &gait.blends())),
        None => {
            let memo = &character.clip(clips[0]).clip_bounds;
            memo.get_or_init(|| measure(character, clips, &[clips.into()].into()))
        }
    }
}
