//! From the [`PoseInputs`] of a block's instances to the kernel's input.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::gather_goals::GoalGatherer;
use super::gather_mounts::DeepMounts;
use super::view::{Cutoffs, View};
use crate::character::{Baked, SCREEN_LODS};
use crate::playback::{self, ClipSample, MAX_SAMPLES};
use crate::pose::inputs::{BaseLayer, Overrides, PoseInputs, PoseOptions, UpperLayers};
use crate::pose::kernel::{
    BlockInput, GoalsInput, Kernel, LaneSamples, LayerInput, MAX_LANES, OverrideInput, PerLane,
    PinTargets,
};
use crate::pose::rounding::Rounding;
use crate::support::error::ensure;
use crate::support::store::Index;
use crate::{Affine, Crowd, Override, Result};

/// What palettes are relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    World,
    /// The placement of the instance at the root of each group.
    Root,
    /// Each instance's own placement.
    Model,
}

/// A crowd as one view sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gatherer<'a> {
    pub crowd: &'a Crowd,
    pub kernel: Kernel,
    pub space: Space,
    ahead: f64,
    cutoffs: Cutoffs,
    pub may_change_poses: bool,
    /// By LOD. The last is also for all beyond it.
    roundings: [Rounding; SCREEN_LODS],
}

impl<'a> Gatherer<'a> {
    pub fn new(crowd: &'a Crowd, view: &View<'_>, kernel: Kernel) -> Result<Self> {
        playback::check_time("time ahead", view.ahead)?;
        let rounding = Rounding::new(view.time_step_at(0), view.weight_step)?;
        let (mut roundings, mut cutoffs) = ([rounding; SCREEN_LODS], view.cutoffs());
        let shares_in_slots = view.shares() && view.slots.is_some();
        ensure!(!shares_in_slots, InvalidArgument, "shared palettes cannot be in slots");
        let is_camera_missing = view.lod_camera.is_some() && view.cameras.is_none();
        ensure!(!is_camera_missing, InvalidArgument, "`lods_from` needs a camera to cull with");
        if cutoffs.sharing < usize::MAX {
            for (lod, rounding) in roundings.iter_mut().enumerate() {
                *rounding = Rounding::new(view.time_step_at(lod), view.weight_step)?;
            }
        }
        if crowd.high_water_marks().goals == 0 {
            cutoffs = Cutoffs { goals: 0, fine_goals: 0, ..cutoffs };
        }
        let space = match view.model_space || view.cameras.is_some() || view.shares() {
            true => Space::Model,
            false if view.is_instanced => Space::Root,
            false => Space::World,
        };
        let may_change_poses = crowd.may_change_poses();
        Ok(Self { crowd, kernel, space, ahead: view.ahead, cutoffs, may_change_poses, roundings })
    }

    #[inline(always)]
    pub fn options(&self, lod: usize) -> PoseOptions {
        let Cutoffs { goals, fine_goals, overrides, layers, sharing: _, morphs: _ } = self.cutoffs;
        PoseOptions {
            ahead: self.ahead,
            lod,
            has_layers: lod < layers,
            has_overrides: lod < overrides,
            has_fine_goals: lod < fine_goals,
            has_reaches: lod < goals,
            rounding: None,
        }
    }

    /// How many morph weights an instance has at a LOD.
    #[inline(always)]
    pub fn morph_weight_count(&self, character: &Baked, lod: usize) -> usize {
        let is_shown = lod < self.cutoffs.morphs.unwrap_or(character.floats.hidden_from);
        if is_shown { character.floats.morphs.weights } else { 0 }
    }

    #[inline(always)]
    pub fn rounding(&self, lod: usize) -> Option<Rounding> {
        (lod >= self.cutoffs.sharing).then(|| self.roundings[lod.min(SCREEN_LODS - 1)])
    }

    #[inline(always)]
    pub fn inputs(&self, member: Index, lod: usize) -> PoseInputs<'a> {
        self.crowd.pose_inputs(member, self.options(lod))
    }

    /// In the world, or for a rider from its socket. `lod` is asked for only in a view that looks ahead.
    #[inline(always)]
    pub fn placement(&self, member: Index, lod: impl FnOnce() -> usize) -> Affine {
        match self.ahead != 0.0 {
            true => self.inputs(member, lod()).narrow_placement(),
            false => Affine::narrow(self.crowd.stored_placement(member)),
        }
    }

    /// An instance as it is drawn: rounded if its pose is shared, and otherwise exact.
    #[inline]
    pub fn drawn_inputs(&self, member: Index, lod: usize) -> PoseInputs<'a> {
        let mut inputs = self.inputs(member, lod);
        inputs.options.rounding = self.rounding(lod).filter(|_| !inputs.shows_world_goals());
        inputs
    }

    /// Makes room for any part of up to `bones` bones, whichever thread it falls to.
    pub fn fit(&self, input: &mut BlockInput, bones: usize) {
        let marks = self.crowd.high_water_marks();
        input.clear();
        input.samples.reserve((1 + marks.layers) * MAX_SAMPLES);
        input.layers.reserve(marks.layers);
        input.layer_weights.reserve(marks.layer_weights.min(marks.layers * bones));
        input.overrides.reserve(if marks.has_overrides { 2 * bones } else { 0 });
        input.goals.look_ats.reserve(marks.goals * MAX_LANES);
        input.goals.reaches.reserve(marks.goals * MAX_LANES);
        input.goals.pin_targets.reserve(marks.goals * MAX_LANES);
    }

    /// Fills `input` with a lane for each of `members`, who all have one rig. Each is in the group
    /// of the same lane of `roots`.
    pub fn fill(
        &self,
        [roots, members]: [&[Index]; 2],
        lod: usize,
        pin_targets: &mut PinTargets,
        deep: &mut DeepMounts,
        input: &mut BlockInput,
    ) {
        input.clear();
        input.is_mounted = roots[0] != members[0] && self.space != Space::Model;
        input.is_placed = input.is_mounted || self.space == Space::World;
        if input.is_placed {
            self.find_placements(members, lod, &mut input.placements);
        }
        let (rig, mut mixes) = (self.crowd.registry.rig(members[0]), Mixes::default());
        let mut rounded_lanes = 0;
        for (lane, &member) in (0..MAX_LANES).zip(members) {
            let BaseLayer { playback, context } = self.crowd.base_layer(member, &rig.character.0);
            match self.rounding(lod) {
                None => playback.samples(context, self.ahead, mixes.lane(lane)),
                Some(_) => {
                    let inputs = self.drawn_inputs(member, lod);
                    rounded_lanes |= u16::from(inputs.options.rounding.is_some()) << lane;
                    inputs.base_samples(mixes.lane(lane));
                }
            }
        }
        input.base = mixes.find_frames(&rig.character.0, members.len(), &mut input.samples);
        if self.may_change_poses {
            self.add_layers_and_overrides(members, lod, rounded_lanes, input);
        }
        if lod < self.cutoffs.goals {
            self.add_goals(members, lod, pin_targets, deep, &mut input.goals);
            if !rig.riders.is_empty() && self.space != Space::Model {
                self.ask_for_pin_targets(members, lod, pin_targets, input);
            }
            if self.space == Space::Root && !input.goals.is_empty() {
                self.find_placements(roots, lod, &mut input.goals.placements);
            }
        }
    }

    #[inline(always)]
    fn find_placements(&self, members: &[Index], lod: usize, placements: &mut PerLane<Affine>) {
        for (placement, &member) in placements.iter_mut().zip(members) {
            *placement = self.placement(member, || lod);
        }
    }

    #[inline(never)]
    fn add_layers_and_overrides(
        &self,
        members: &[Index],
        lod: usize,
        rounded_lanes: u16,
        input: &mut BlockInput,
    ) {
        let (rig, mut stacks) =
            (self.crowd.registry.rig(members[0]), ArrayVec::<_, MAX_LANES>::new());
        let options = self.options(lod);
        for (lane, &member) in (0..MAX_LANES).zip(members) {
            let (layers, overrides) =
                self.crowd.layers_and_overrides(member, &rig.character.0, options);
            if !layers.list.is_empty() {
                stacks.push((lane, layers));
            }
            add_overrides(lane, overrides, &mut input.overrides);
        }
        if !stacks.is_empty() {
            self.add_layers(&stacks, members.len(), (self.rounding(lod), rounded_lanes), input);
        }
    }

    #[inline(never)]
    fn add_goals(
        &self,
        members: &[Index],
        lod: usize,
        pin_targets: &PinTargets,
        deep: &mut DeepMounts,
        input: &mut GoalsInput,
    ) {
        input.has_placements = self.space != Space::World;
        let (rig, mut unplaced) =
            (self.crowd.registry.rig(members[0]), ArrayVec::<_, MAX_LANES>::new());
        for (lane, &member) in (0..MAX_LANES).zip(members) {
            let inputs = self.crowd.pose_inputs_on(rig, member, self.options(lod));
            let PoseInputs {
                rig: _,
                options: _,
                placement: _,
                base: _,
                layers: _,
                overrides: _,
                foot_ik,
                look_ats,
                reaches: _,
                floats: _,
            } = inputs;
            let mut goals = GoalGatherer { lane, input };
            if let Some(offsets) = foot_ik {
                goals.add_foot_ik(offsets);
            }
            if !look_ats.list.is_empty() {
                goals.add_look_ats(look_ats);
            }
            if self.space != Space::Model {
                goals.add_reaches(&inputs, |reach, bone| {
                    // The kernel has kept the bone, under the first member of the mount's part.
                    let hosts = self.crowd.mounts.host_of(members[0]);
                    let hosts = hosts.expect("a pin ends when its rider leaves");
                    let host_lod = self.crowd.registry.rig(hosts).lod(lod);
                    let (kept, offset) = host_lod.anchor(bone as usize);
                    reach.target.through(&(pin_targets.read(hosts, kept, lane).widen() * *offset))
                });
            } else if inputs.shows_goals() {
                unplaced.push(lane);
            }
        }
        if !unplaced.is_empty() {
            self.place_and_reach(members, &unplaced, lod, input, deep);
        }
    }

    /// Adds each lane's first layer, then each one's second, and so on.
    fn add_layers(
        &self,
        stacks: &[(usize, UpperLayers<'_>)],
        lanes: usize,
        (rounding, rounded_lanes): (Option<Rounding>, u16),
        input: &mut BlockInput,
    ) {
        let character = stacks[0].1.character;
        let mut stacks =
            ArrayVec::<_, MAX_LANES>::from_iter(stacks.iter().map(|&(lane, it)| (lane, it.iter())));
        loop {
            let mut mixes = Mixes::default();
            let (mut strengths, mut additive, mut model_space) = (Strengths::default(), 0, 0);
            for (lane, stack) in &mut stacks {
                let rounding = rounding.filter(|_| rounded_lanes >> *lane & 1 == 1);
                let options = PoseOptions { rounding, ..self.options(0) };
                // A layer of no strength changes nothing, so the next takes its turn.
                for layer in stack.filter(|layer| layer.weight > 0.0) {
                    let (total_weight, strength) = options.sample_layer(&layer, mixes.lane(*lane));
                    if total_weight > 0.0 {
                        mixes.normalise(*lane, total_weight);
                        strengths.set(*lane, strength as f32, layer.mask);
                        additive |= u16::from(layer.additive) << *lane;
                        model_space |= u16::from(layer.model_space) << *lane;
                        break;
                    }
                }
            }
            let samples = mixes.find_frames(character, lanes, &mut input.samples);
            if samples.is_empty() {
                return;
            }
            input.layers.push(LayerInput { samples, additive, model_space });
            strengths.spread(character.bones.len(), &mut input.layer_weights);
        }
    }

    /// Has the kernel keep each bone of `hosts` that a rider is pinned to.
    fn ask_for_pin_targets(
        &self,
        hosts: &[Index],
        lod: usize,
        pin_targets: &mut PinTargets,
        input: &mut BlockInput,
    ) {
        let riders = hosts.iter().flat_map(|&host| self.crowd.mounts.riders(host));
        let reaches = riders.flat_map(|rider| self.inputs(rider.index, lod).reaches.iter());
        for bone in reaches.filter_map(|it| it.pin.mount_bone()) {
            let rig = self.crowd.registry.rig(hosts[0]);
            let (kept, _) = rig.lod(lod).anchor(bone as usize);
            if let Some(target) = pin_targets.add(hosts[0], kept) {
                input.goals.pin_targets.push((kept.map(|bone| bone as u32), target));
            }
        }
    }
}

/// Merges one lane's overrides with the other lanes' by bone.
#[inline(always)]
fn add_overrides(lane: usize, overrides: Overrides<'_>, inputs: &mut Vec<OverrideInput>) {
    overrides.for_each(
        #[inline(always)]
        |bone, change| {
            // A lane uses a prefix of a bone's inputs.
            let free = inputs.partition_point(|it| {
                it.bone < bone || (it.bone == bone && it.lanes >> lane & 1 == 1)
            });
            if inputs.get(free).is_none_or(|it| it.bone != bone) {
                inputs.insert(free, OverrideInput { bone, ..OverrideInput::default() });
            }
            set_override(&mut inputs[free], lane, change);
        },
    );
}

#[inline]
fn set_override(input: &mut OverrideInput, lane: usize, change: &Override) {
    let (transform, padded) = (change.get_transform(), |[x, y, z]: [f32; 3]| [x, y, z, 0.0]);
    let values = [padded(transform.translation()), transform.rotation(), padded(transform.scale())];
    for (which, (value, weight)) in values.into_iter().zip(change.weights()).enumerate() {
        input.values[which][lane] = value;
        input.weights[which][lane] = weight as f32;
    }
    input.lanes |= 1 << lane;
    input.additive |= u16::from(change.is_offset()) << lane;
}

/// Each lane's first sample, then each one's second, and so on.
#[derive(Default)]
struct Mixes(ArrayVec<PerLane<ClipSample>, MAX_SAMPLES>);

impl Mixes {
    /// Returns a function that takes one lane's samples, in order.
    #[inline(always)]
    fn lane(&mut self, lane: usize) -> impl FnMut(ClipSample) {
        let mut row = 0;
        move |sample| {
            if row == self.0.len() {
                self.add_row();
            }
            self.0[row][lane] = sample;
            row += 1;
        }
    }

    /// Makes one lane's weights, which sum to `total`, sum to 1.
    #[inline]
    fn normalise(&mut self, lane: usize, total: f64) {
        if total != 1.0 {
            self.0.iter_mut().for_each(|samples| samples[lane].weight /= total);
        }
    }

    #[inline(never)]
    fn add_row(&mut self) {
        self.0.push(PerLane::default());
    }

    /// Appends the frames of the first `lanes` lanes to `all`, and returns their range. Each search
    /// is a long chain of loads, and in a loop of their own several run at once.
    fn find_frames(&self, baked: &Baked, lanes: usize, all: &mut Vec<LaneSamples>) -> Range<usize> {
        let first = all.len();
        all.resize(first + self.0.len(), LaneSamples::default());
        for (samples, found) in self.0.iter().zip(&mut all[first..]) {
            for (lane, sample) in samples.iter().enumerate().take(lanes) {
                found.segments[lane] = baked.segment(sample.clip, sample.time);
                found.weights[lane] = sample.weight as f32;
                found.moving.add(baked.clip(sample.clip).timeline.moving);
            }
        }
        first..all.len()
    }
}

/// How strongly each lane applies a layer, with the lanes that have one mask kept together.
#[derive(Default)]
struct Strengths<'a> {
    unmasked: PerLane<f32>,
    masked: ArrayVec<(&'a [f32], PerLane<f32>), MAX_LANES>,
}

impl<'a> Strengths<'a> {
    #[inline]
    fn set(&mut self, lane: usize, strength: f32, mask: Option<&'a [f32]>) {
        let Some(mask) = mask else {
            self.unmasked[lane] = strength;
            return;
        };
        let index = self.masked.iter().position(|&(other, _)| std::ptr::eq(other, mask));
        let index = index.unwrap_or_else(|| {
            self.masked.push((mask, PerLane::default()));
            self.masked.len() - 1
        });
        self.masked[index].1[lane] = strength;
    }

    /// Appends the strengths at each of `bones` bones to `weights`.
    fn spread(&self, bones: usize, weights: &mut Vec<PerLane<f32>>) {
        let first = weights.len();
        weights.resize(first + bones, self.unmasked);
        for &(mask, strengths) in &self.masked {
            for (at_bone, &factor) in weights[first..].iter_mut().zip(mask) {
                *at_bone = std::array::from_fn(|lane| at_bone[lane] + strengths[lane] * factor);
            }
        }
    }
}
