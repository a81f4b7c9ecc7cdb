//! The list of per-instance features, and what each contributes to a pose.

use serde::{Deserialize, Serialize};

use super::events::Events;
use super::feature::{Feature, Remap};
use super::floats::FloatOverrides;
use super::foot_ik::FootIk;
use super::layers::Layers;
use super::look_at::LookAtGoals;
use super::overrides::BoneOverrides;
use super::placement::Placements;
use super::playback::BasePlayback;
use super::ragdoll::Ragdolls;
use super::reach::ReachGoals;
use super::steering::Steering;
use super::tilt::Tilts;
use super::traits::Traits;
use super::{Crowd, Registry};
use crate::Result;
use crate::character::Baked;
use crate::pose::inputs::{
    BaseLayer, GoalFilter, LookAts, Overrides, Placement, PoseInputs, PoseOptions, UpperLayers,
};
use crate::pose::reaches::Reaches;
use crate::pose::rig::Rig;
use crate::support::store::{Index, List, clone_reusing_memory};

/// Declares [`Features`], whose methods each call the [`Feature`] method of that name on every field.
macro_rules! features {
    ($($name:ident: $type:ty,)+) => {
        #[derive(Debug, Default)]
        pub(super) struct Features {
            $(pub $name: $type,)+
        }

        #[derive(Default, Serialize, Deserialize)]
        pub(super) struct FeatureRecords {
            $(pub $name: <$type as Feature>::Record,)+
        }

        #[derive(Default)]
        pub(super) struct FeatureCaches {
            $(pub $name: <$type as Feature>::Cache,)+
        }

        clone_reusing_memory!(Features { $($name),+ });

        impl Features {
            pub fn clear(&mut self, index: Index) {
                $(self.$name.clear(index);)+
            }

            pub fn save(&self, index: Index, character: &Baked) -> FeatureRecords {
                FeatureRecords { $($name: self.$name.save(index, character),)+ }
            }

            pub fn load(
                &mut self,
                index: Index,
                records: &FeatureRecords,
                remap: &Remap,
                caches: &mut FeatureCaches,
            ) -> Result<()> {
                $(self.$name.load(index, &records.$name, remap, &mut caches.$name)?;)+
                Ok(())
            }

            pub fn spawn(&mut self, index: Index, character: &Baked) {
                $(self.$name.spawn(index, character);)+
            }

            pub fn try_reserve(&mut self, additional: usize) -> bool {
                $(self.$name.try_reserve(additional))&&+
            }

            pub fn advance(&mut self, seconds: f64, registry: &Registry) {
                $(self.$name.advance(seconds, registry);)+
            }

            #[inline]
            pub fn may_change_poses(&self) -> bool {
                $(self.$name.may_change_poses())||+
            }

            pub fn change_mount(&mut self, index: Index) {
                $(self.$name.change_mount(index);)+
            }
        }
    };
}

// This is also the order of the records in a saved crowd, so any change to it is a change of format.
features! {
    placements: Placements,
    steering: Steering,
    base: BasePlayback,
    layers: Layers,
    events: Events,
    overrides: BoneOverrides,
    ragdolls: Ragdolls,
    foot_ik: FootIk,
    look_ats: LookAtGoals,
    reaches: ReachGoals,
    traits: Traits,
    tilts: Tilts,
    floats: FloatOverrides,
}

/// How much work an instance's pose takes. A block does as much as its hardest lane, so a frame's
/// plan sorts like with like. Only speed depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CostClass(u8);

impl CostClass {
    /// One clip, two, or more; each with layers or without, and with goals or without.
    pub const COUNT: usize = 12;

    #[inline(always)]
    pub fn get(self) -> usize {
        self.0.into()
    }
}

/// The most that any one instance has had. An evaluator reserves by these, so that it need not
/// allocate in whichever later frame a thread first meets that instance.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HighWaterMarks {
    pub layers: usize,
    /// Layers times bones.
    pub layer_weights: usize,
    pub has_overrides: bool,
    /// While it is 0, frames look for no goals.
    pub goals: usize,
}

impl Crowd {
    #[inline(always)]
    pub(crate) fn pose_inputs(&self, index: Index, options: PoseOptions) -> PoseInputs<'_> {
        self.pose_inputs_on(self.registry.rig(index), index, options)
    }

    /// The same, for a caller that already has the instance's rig.
    #[deny(unused_variables, reason = "a feature that is not used here is not posed")]
    #[inline(always)]
    pub(crate) fn pose_inputs_on<'a>(
        &'a self,
        rig: &'a Rig,
        index: Index,
        options: PoseOptions,
    ) -> PoseInputs<'a> {
        let Features {
            placements,
            steering,
            base,
            layers,
            events: _,
            overrides,
            ragdolls,
            foot_ik,
            look_ats,
            reaches,
            traits: _,
            tilts,
            floats,
        } = &self.features;
        let character = &*rig.character.0;
        let ragdoll = ragdolls.of(index);
        let filter = GoalFilter {
            strength: 1.0 - ragdoll.map_or(0.0, |it| it.weight),
            lod: (options.lod > 0).then(|| rig.lod(options.lod)),
        };
        let PoseOptions { ahead, has_layers, has_overrides, has_fine_goals, has_reaches, .. } =
            options;
        PoseInputs {
            rig,
            options,
            placement: Placement {
                now: placements.get(index),
                follows_root_motion: ahead != 0.0
                    && placements.follows_root_motion(index)
                    && self.mounts.host_of(index).is_none(),
                walk: if ahead == 0.0 {
                    None
                } else {
                    steering.motion(index, placements.get(index), &character.body_info, self.clock)
                },
                tilt: if ahead > 0.0 { tilts.of(index).map(|it| (it, self.clock)) } else { None },
            },
            base: base.of(index, character),
            layers: layers.of(has_layers.then_some(index), character),
            overrides: Overrides {
                list: if has_overrides { overrides.of(index) } else { List::EMPTY },
                ragdoll,
            },
            foot_ik: if has_fine_goals { foot_ik.offsets(index, ahead, filter) } else { None },
            look_ats: LookAts {
                list: if has_fine_goals { look_ats.of(index) } else { List::EMPTY },
                chains: &look_ats.chains,
                clock: self.clock + ahead.max(0.0),
                filter,
            },
            reaches: Reaches {
                list: if has_reaches { reaches.of(index) } else { List::EMPTY },
                filter,
                clock: self.clock + ahead.max(0.0),
                props: self,
                holder: index,
                may_override: overrides.may_change_poses() || ragdolls.may_change_poses(),
            },
            floats: floats.of(index),
        }
    }
}

/// These only make frames faster. A feature that is left out of them is still posed correctly,
/// unless it is a new kind of goal, which the high-water marks must count.
impl Crowd {
    /// That field of [`pose_inputs`](Self::pose_inputs) alone.
    #[inline(always)]
    pub(crate) fn base_layer<'a>(&'a self, index: Index, character: &'a Baked) -> BaseLayer<'a> {
        self.features.base.of(index, character)
    }

    /// Those two fields of it alone.
    #[inline(always)]
    pub(crate) fn layers_and_overrides<'a>(
        &'a self,
        index: Index,
        character: &'a Baked,
        options: PoseOptions,
    ) -> (UpperLayers<'a>, Overrides<'a>) {
        let Features { layers, overrides, ragdolls, .. } = &self.features;
        let list = if options.has_overrides { overrides.of(index) } else { List::EMPTY };
        let layers = layers.of(options.has_layers.then_some(index), character);
        (layers, Overrides { list, ragdoll: ragdolls.of(index) })
    }

    #[inline]
    pub(crate) fn may_change_poses(&self) -> bool {
        self.features.may_change_poses()
    }

    #[inline(always)]
    pub(crate) fn cost_class(&self, index: Index, marks: HighWaterMarks) -> CostClass {
        let Features { base, layers, foot_ik, look_ats, reaches, .. } = &self.features;
        let has_goals = marks.goals > 0
            && foot_ik.has(index) | !look_ats.of(index).is_empty() | !reaches.of(index).is_empty();
        let clips = base.players.clips(index).clamp(1, 3);
        CostClass(
            clips - 1
                + 3 * u8::from(marks.layers > 0 && layers.has(index))
                + 6 * u8::from(has_goals),
        )
    }

    pub(crate) fn high_water_marks(&self) -> HighWaterMarks {
        let Features { layers, overrides, ragdolls, foot_ik, look_ats, reaches, .. } =
            &self.features;
        HighWaterMarks {
            layers: layers.max_layers,
            layer_weights: layers.max_weights,
            has_overrides: overrides.may_change_poses() || ragdolls.may_change_poses(),
            goals: usize::from(foot_ik.may_change_poses()) + look_ats.max_goals + reaches.max_goals,
        }
    }

    /// Asks for the memory that posing instances starts from. After the sort, it may be anywhere.
    #[inline(always)]
    pub(crate) fn prefetch_state(&self, members: &[Index]) {
        let Features { placements, base, layers, overrides, foot_ik, look_ats, reaches, .. } =
            &self.features;
        members.iter().for_each(|&index| base.prefetch(index));
        members.iter().for_each(|&index| placements.prefetch(index));
        if layers.may_change_poses() {
            members.iter().for_each(|&index| layers.prefetch(index));
        }
        if overrides.may_change_poses() {
            members.iter().for_each(|&index| overrides.prefetch(index));
        }
        if look_ats.may_change_poses() {
            members.iter().for_each(|&index| look_ats.prefetch(index));
        }
        if reaches.may_change_poses() {
            members.iter().for_each(|&index| reaches.prefetch(index));
        }
        if foot_ik.may_change_poses() {
            members.iter().for_each(|&index| foot_ik.prefetch(index));
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch_playback(&self, index: Index) {
        self.features.base.prefetch(index);
    }

    #[inline(always)]
    pub(crate) fn prefetch_placement(&self, index: Index) {
        self.features.placements.prefetch(index);
    }
}
