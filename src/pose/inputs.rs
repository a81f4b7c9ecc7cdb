//! The one description of an instance's pose.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3};

use super::ik::FootIkOffsets;
use super::reaches::Reaches;
use super::rig::Rig;
use super::rounding::Rounding;
use super::solve::LookAtChain;
use crate::character::{Baked, Lod};
use crate::playback::{ClipSample, LayerPlayback, Mix, PlaybackContext, Players, UpperLayer};
use crate::support::math::{eased, rotation_about};
use crate::support::store::{Index, List, Table};
use crate::{Affine, Axis, Mask, Override};

/// When a crowd is posed, and in how much detail.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PoseOptions {
    /// In seconds from now.
    pub ahead: f64,
    pub lod: usize,
    pub has_layers: bool,
    /// A ragdoll applies either way.
    pub has_overrides: bool,
    /// Foot IK and look-ats, which move bones less than reaches do.
    pub has_fine_goals: bool,
    pub has_reaches: bool,
    /// Only for a pose that can be shared.
    pub rounding: Option<Rounding>,
}

impl PoseOptions {
    pub const NOW: Self = Self {
        ahead: 0.0,
        lod: 0,
        has_layers: true,
        has_overrides: true,
        has_fine_goals: true,
        has_reaches: true,
        rounding: None,
    };

    /// Emits a layer's samples, and returns their total weight and the layer's strength.
    #[inline(always)]
    pub fn sample_layer(
        &self,
        layer: &UpperLayer<'_>,
        mut emit: impl FnMut(ClipSample),
    ) -> (f64, f64) {
        let Some(rounding) = self.rounding else {
            let total_weight = layer.samples(self.ahead, emit);
            return (total_weight, layer.strength(total_weight));
        };
        // Passing `emit` on would keep whatever it borrows out of registers, on both paths.
        let mut mix = Mix::new();
        let weights = rounding.layer_samples(layer, self.ahead, |sample| mix.push(sample));
        mix.iter().for_each(|&sample| emit(sample));
        weights
    }
}

/// All that goes into one instance's pose, in the order in which it applies.
///
/// It is a borrowed view of the crowd, and once it is inlined a field that is not read costs
/// nothing. The kernel's gather, bone queries, pose sharing, bounds and the reference each
/// destructure it in full, so that a new field is a compile error in all of them.
#[derive(Clone, Copy)]
pub(crate) struct PoseInputs<'a> {
    pub rig: &'a Rig,
    pub options: PoseOptions,
    pub placement: Placement<'a>,
    pub base: BaseLayer<'a>,
    pub layers: UpperLayers<'a>,
    pub overrides: Overrides<'a>,
    pub foot_ik: Option<FootIkOffsets<'a>>,
    pub look_ats: LookAts<'a>,
    pub reaches: Reaches<'a>,
    /// These move no bone.
    pub floats: SetFloats<'a>,
}

impl<'a> PoseInputs<'a> {
    #[inline(always)]
    pub fn character(&self) -> &'a Baked {
        self.base.context.character
    }

    #[inline(always)]
    pub fn lod(&self) -> &'a Lod {
        self.rig.lod(self.options.lod)
    }

    /// A quick test that the instance has nothing over its base layer. A layer or a goal counts
    /// even if its weight is 0.
    #[inline(always)]
    pub fn is_base_only(&self) -> bool {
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
        layers.list.is_empty()
            & overrides.is_empty()
            & foot_ik.is_none()
            & look_ats.list.is_empty()
            & reaches.list.is_empty()
    }

    /// Whether any IK goal corrects the pose.
    #[inline(always)]
    pub fn shows_goals(&self) -> bool {
        self.foot_ik.is_some()
            || self.look_ats.iter().next().is_some()
            || self.reaches.iter().next().is_some()
    }

    /// Whether any does so in a way that depends on where the instance is, as a grip does not.
    #[inline(always)]
    pub fn shows_world_goals(&self) -> bool {
        self.foot_ik.is_some()
            || self.look_ats.iter().next().is_some()
            || self.reaches.iter().any(|it| it.pin.socket().is_none())
    }

    /// Emits what the base layer samples.
    #[inline(always)]
    pub fn base_samples(&self, emit: impl FnMut(ClipSample)) {
        let BaseLayer { playback, context } = self.base;
        match self.options.rounding {
            None => playback.samples(context, self.options.ahead, emit),
            Some(rounding) => {
                let mut mix = Mix::new();
                rounding.base_samples(self.base, self.options.ahead, |sample| mix.push(sample));
                mix.into_iter().for_each(emit);
            }
        }
    }

    /// Where the instance is: in the world, or for a rider from its socket.
    #[inline(always)]
    pub fn local_placement(&self) -> DAffine3 {
        self.read_placement(|placement| *placement)
    }

    /// The same, for the kernel.
    #[inline(always)]
    pub fn narrow_placement(&self) -> Affine {
        self.read_placement(Affine::narrow)
    }

    #[inline(always)]
    fn read_placement<T>(&self, read: impl FnOnce(&DAffine3) -> T) -> T {
        // Choosing between references lets the result stay in registers.
        let moved;
        read(if self.options.ahead == 0.0 {
            self.placement.now
        } else {
            moved = self.placement.after(self.options.ahead, self.base, self.foot_ik.is_some());
            &moved
        })
    }
}

/// Where an instance is now, and how it moves between ticks.
#[derive(Clone, Copy)]
pub(crate) struct Placement<'a> {
    pub now: &'a DAffine3,
    pub follows_root_motion: bool,
    /// Its motion, and for how many more seconds that may be extrapolated.
    pub walk: Option<(&'a WalkMotion, f64)>,
    /// With the crowd's clock.
    pub tilt: Option<(&'a Tilt, f64)>,
}

/// A turn of a placement that is in progress, about an axis in the world.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tilt {
    pub axis: DVec3,
    pub angle: Ease,
}

impl Tilt {
    /// The part of it between two times on the crowd's clock, split at its mean angle. Root motion
    /// goes between the two, so that a long step follows nearly the path of many short ones.
    pub fn around_travel(&self, start: f64, end: f64) -> [DMat3; 2] {
        let Ease { to, start: began, seconds, .. } = self.angle;
        let [first, last] = [start, end].map(|it| self.angle.at(it));
        let [a, b] = [start, end].map(|it| (it - began).min(seconds));
        // Simpson's rule is exact for the cubic of an ease.
        let easing = (first + 4.0 * self.angle.at(began + (a + b) / 2.0) + last) / 6.0;
        let share = if end > start { ((b - a) / (end - start)).min(1.0) } else { 1.0 };
        let mean = to + (easing - to) * share;
        [mean - first, last - mean].map(|it| DMat3::from_quat(rotation_about(self.axis, it)))
    }
}

/// The linear and angular velocity that `walk_to` gave an instance in its last tick.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct WalkMotion {
    pub velocity: [f32; 3],
    /// The part of its vertical speed that belongs to a slope, and not to one stair.
    pub climb_rate: f32,
    pub turn_rate: f32,
    /// That tick's length in seconds.
    pub tick: f32,
}

impl Placement<'_> {
    fn after(self, seconds: f64, base: BaseLayer<'_>, has_foot_ik: bool) -> DAffine3 {
        let BaseLayer { playback, context } = base;
        let mut placement = *self.now;
        let turns = self.tilt.map(|(it, clock)| it.around_travel(clock, clock + seconds.max(0.0)));
        if let Some([before, _]) = turns {
            placement.matrix3 = before * placement.matrix3;
        }
        if self.follows_root_motion {
            if let Some(up) = context.character.up {
                playback.travel(context, seconds).carry(&mut placement, up);
            }
        } else if let Some((motion, seconds_left)) = self.walk {
            let &WalkMotion { velocity, climb_rate, turn_rate, tick } = motion;
            let seconds = seconds.clamp((-tick).into(), seconds_left);
            let up = Axis::nearest(placement.matrix3 * context.character.body_info.up.vector());
            let velocity = DVec3::from(velocity.map(f64::from));
            // Foot IK's own offsets already follow the ground upwards.
            let climb_rate = match (has_foot_ik, seconds < 0.0) {
                (true, _) => 0.0,
                (false, true) => velocity.dot(up.vector()),
                (false, false) => climb_rate.into(),
            };
            placement.translation += up.point(up.ground(velocity), climb_rate) * seconds;
            let turn = rotation_about(up.vector(), f64::from(turn_rate) * seconds);
            placement.matrix3 = DMat3::from_quat(turn) * placement.matrix3;
        }
        if let Some([_, after]) = turns {
            placement.matrix3 = after * placement.matrix3;
        }
        placement
    }
}

#[derive(Clone, Copy)]
pub(crate) struct BaseLayer<'a> {
    pub playback: LayerPlayback<'a>,
    pub context: PlaybackContext<'a>,
}

/// The settings of a layer above the base.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LayerSettings {
    pub owner: Index,
    pub additive: bool,
    pub model_space: bool,
    pub weight: f64,
    pub mask: Option<Index>,
}

/// An instance's layers above the base. Each one's player has the index of its node in the list.
#[derive(Clone, Copy)]
pub(crate) struct UpperLayers<'a> {
    pub list: List<'a, LayerSettings>,
    pub players: &'a Players,
    pub masks: &'a Table<Mask>,
    pub character: &'a Baked,
}

impl<'a> UpperLayers<'a> {
    /// Those whose masks reach any bone, from the lowest to the highest.
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = UpperLayer<'a>> + Clone {
        self.with_masks().filter_map(
            #[inline(always)]
            |(layer, mask)| mask.is_none_or(Mask::has_bones).then_some(layer),
        )
    }

    /// All of them, in that order.
    #[inline(always)]
    pub fn with_masks(self) -> impl Iterator<Item = (UpperLayer<'a>, Option<&'a Mask>)> + Clone {
        self.list.with_nodes().map(
            #[inline(always)]
            move |(player, number, settings)| {
                let mask = settings.mask.map(|mask| &self.masks[mask]);
                let layer = UpperLayer {
                    number: number as u8,
                    playback: self.players.get(player),
                    context: self.players.context(player, self.character),
                    additive: settings.additive,
                    model_space: settings.model_space,
                    weight: settings.weight,
                    mask: mask.map(Mask::by_bone),
                };
                (layer, mask)
            },
        )
    }
}

/// The values that the host has given an instance's float channels.
#[derive(Clone, Copy)]
pub(crate) struct SetFloats<'a> {
    /// One for each channel, with NaN where none is set. It is empty if none is.
    pub values: &'a [f32],
    /// False if no instance has had a morph set outside the range that its mesh margin allows for.
    pub may_overshoot: bool,
}

/// A whole pose from a physics engine.
#[derive(Clone, Debug)]
pub(crate) struct Ragdoll {
    pub weight: f64,
    /// Bones in ascending order, with their local poses. Snapshots of the crowd share it.
    pub pose: Arc<[(u32, crate::Transform)]>,
}

/// Every change to the local pose of a single bone. A feature that can be put in these terms needs
/// only a field here, and no code in the kernel, queries, bounds or reference.
#[derive(Clone, Copy)]
pub(crate) struct Overrides<'a> {
    /// Those of `set_override`.
    pub list: List<'a, Override>,
    pub ragdoll: Option<&'a Ragdoll>,
}

impl Overrides<'_> {
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        let Self { list, ragdoll } = self;
        list.is_empty() & ragdoll.is_none()
    }

    /// Visits each override with its bone, in the order in which they apply. A bone may have several.
    #[inline(always)]
    pub fn for_each(self, mut each: impl FnMut(u32, &Override)) {
        let Self { list, ragdoll } = self;
        list.for_each(
            #[inline(always)]
            |(bone, change)| each(bone, change),
        );
        if let Some(Ragdoll { weight, pose }) = ragdoll {
            pose.iter()
                .for_each(|&(bone, local)| each(bone, &Override::pose(local).weight(*weight)));
        }
    }
}

/// What scales down or leaves out an instance's IK goals.
#[derive(Clone, Copy)]
pub(crate) struct GoalFilter<'a> {
    /// It is 1, except under a ragdoll.
    pub strength: f64,
    /// `None` at full detail, which keeps every bone.
    pub lod: Option<&'a Lod>,
}

impl GoalFilter<'_> {
    #[inline(always)]
    pub fn keeps(self, bone: u32) -> bool {
        self.lod.is_none_or(|lod| lod.keeps(bone))
    }
}

/// A number on its way to another. It is read from the crowd's clock, so `advance` need not visit it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ease {
    pub from: f64,
    pub to: f64,
    pub start: f64,
    pub seconds: f64,
}

impl Ease {
    #[inline(always)]
    pub fn at(&self, clock: f64) -> f64 {
        if clock - self.start >= self.seconds {
            return self.to;
        }
        self.from + (self.to - self.from) * eased((clock - self.start) / self.seconds)
    }

    /// One that is already on its way to `to` goes on as it was, unless it is to get there at once.
    #[inline(always)]
    pub fn towards(self, to: f64, clock: f64, seconds: f64) -> Self {
        if self.to == to && seconds > 0.0 {
            return self;
        }
        Self { from: self.at(clock), to, start: clock, seconds }
    }

    /// Whether it has come down to 0, and stays there.
    #[inline(always)]
    pub fn is_over(&self, clock: f64) -> bool {
        self.to == 0.0 && self.at(clock) == 0.0
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LookAt {
    /// An index into the table of chains.
    pub chain: Index,
    pub target: [f32; 3],
    pub weight: Ease,
}

/// A look-at as it shows at one time.
#[derive(Clone, Copy)]
pub(crate) struct LookAtSample<'a> {
    /// Equal chains have equal ids.
    pub chain_id: Index,
    pub chain: &'a LookAtChain,
    pub target: [f32; 3],
    pub weight: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct LookAts<'a> {
    pub list: List<'a, LookAt>,
    pub chains: &'a Table<LookAtChain>,
    pub clock: f64,
    pub filter: GoalFilter<'a>,
}

impl<'a> LookAts<'a> {
    /// Each look-at that has an effect, parents first.
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = LookAtSample<'a>> {
        let all = self.list.map(move |(_, it)| LookAtSample {
            chain_id: it.chain,
            chain: &self.chains[it.chain],
            target: it.target,
            weight: it.weight.at(self.clock) * self.filter.strength,
        });
        all.filter(move |it| it.weight > 0.0 && self.filter.keeps(it.chain.head()))
    }

    /// Each chain that turns now, or will before a call changes the instance.
    pub fn active_chains(self) -> impl Iterator<Item = &'a LookAtChain> {
        let active = self.list.filter(move |(_, it)| !it.weight.is_over(self.clock));
        active.map(move |(_, it)| &self.chains[it.chain])
    }
}
