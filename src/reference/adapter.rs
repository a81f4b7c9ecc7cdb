//! From a crowd's [`PoseInputs`] to a figure, in plain data and true axes.

use glam::DQuat;

use super::goals::{Foot, FootIk, Gaze, Goals, Limb, Reach, Space};
use super::{Figure, Sample};
use crate::playback::ClipSample;
use crate::pose::inputs::{LookAtSample, PoseInputs, PoseOptions};
use crate::pose::solve::LimbBones;
use crate::support::error::ensure;
use crate::support::math::{to_dvec3, unit};
use crate::{Armature, Crowd, Instance, Result};

impl<'a> Figure<'a> {
    /// An instance and its riders as a view would pose them, `ahead` seconds from now at a LOD.
    /// `armature_of` gives the armature that each one's character was baked from.
    ///
    /// A rider is placed at its offset, as if its socket were the origin. [`pose`](Self::pose)
    /// lists the riders in the order of [`Crowd::riders`].
    ///
    /// ```
    /// use cavalcade::reference::Figure;
    /// use cavalcade::{Affine, Crowd, Limb, Reach};
    ///
    /// let armature = cavalcade::load("data/rider.glb")?;
    /// let knight = armature.bake()?;
    /// let hand = knight.bone("Hand.L")?;
    /// let mut crowd = Crowd::new();
    /// let sentry = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.reach(sentry, &Limb::ending_in(&knight, hand)?, Reach::to([0.3, 1.5, 0.4]))?;
    ///
    /// let parts = Figure::of(&crowd, sentry, 0.0, 0, &|_| &armature)?.pose()?;
    /// assert!((parts[0][hand.index()][10] - 1.5).abs() < 1e-6);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `StaleInstance` if the instance has been despawned, and `InvalidArgument` if `ahead` is out
    /// of range or an armature has other bones than its instance.
    #[doc(hidden)]
    pub fn of(
        crowd: &Crowd,
        instance: Instance,
        ahead: f64,
        lod: usize,
        armature_of: &dyn Fn(Instance) -> &'a Armature,
    ) -> Result<Self> {
        crate::playback::check_time("time ahead", ahead)?;
        let inputs = crowd.pose_inputs(
            crowd.registry.resolve(instance)?,
            PoseOptions { ahead, lod, ..PoseOptions::NOW },
        );
        let PoseInputs {
            rig: _,
            options: _,
            placement: _,
            base: _,
            layers,
            overrides,
            foot_ik: _,
            look_ats: _,
            reaches: _,
            floats: _,
        } = inputs;
        let (character, armature) = (inputs.character(), armature_of(instance));
        ensure!(
            armature.bones() == character.bones,
            InvalidArgument,
            "{instance:?} is not of {}",
            armature.name()
        );

        let sample = |it: ClipSample| {
            Sample::new(
                (it.clip != character.rest_clip()).then_some(it.clip as usize),
                it.time,
                it.weight,
            )
        };
        let placement =
            crowd.mount_of(instance)?.map_or(inputs.narrow_placement(), |it| it.get_offset());
        let mut mix = Vec::new();
        inputs.base_samples(|it| mix.push(sample(it)));
        let mut figure = Self::new(armature, placement).with_mix(mix);
        for layer in layers.iter() {
            let mut samples = Vec::new();
            let strength = layer.strength(layer.samples(ahead, |it| samples.push(sample(it))));
            let weight = |bone: usize| strength * layer.mask.map_or(1.0, |mask| mask[bone].into());
            figure = figure.with_layer(samples, (0..character.bones.len()).map(weight));
            figure = if layer.model_space { figure.in_model_space() } else { figure };
        }
        let mut changes = Vec::new();
        overrides.for_each(|bone, &change| changes.push((bone, change)));
        for (bone, change) in changes {
            figure = match change.is_offset() {
                true => {
                    figure.with_offset(bone as usize, change.get_transform(), change.get_weight())
                }
                false => {
                    figure.with_override(bone as usize, change.get_transform(), change.weights())
                }
            };
        }
        for (index, bone) in character
            .bones
            .iter()
            .enumerate()
            .filter(|&(index, _)| !inputs.lod().keeps(index as u32))
        {
            figure = figure.with_override(index, bone.rest, [1.0; 3]);
        }
        figure.goals = goals(crowd, instance, &inputs)?;
        for rider in crowd.mounts.riders(instance.index) {
            let own =
                Self::of(crowd, crowd.registry.instance(rider.index), ahead, lod, armature_of)?;
            figure = figure.with_rider(rider.socket.bone as usize, rider.socket.inherit_scale, own);
        }
        Ok(figure)
    }
}

fn goals(crowd: &Crowd, instance: Instance, inputs: &PoseInputs<'_>) -> Result<Goals> {
    let alignments = &inputs.character().channels.alignments;
    let limb = |it: &LimbBones| Limb {
        bones: [it.upper, it.lower, it.tip].map(|bone| bone as usize),
        hinge: alignments[it.upper as usize].own * to_dvec3(it.hinge),
    };
    let foot_ik = inputs.foot_ik.map(|offsets| {
        let foot = |(number, bones)| {
            let (shift, tilt) = offsets.foot(number);
            Foot { limb: limb(bones), shift: shift.truncate().as_dvec3(), tilt: tilt.as_dquat() }
        };
        FootIk {
            hips: offsets.legs.shared.hips as usize,
            shift: offsets.shift().truncate().as_dvec3(),
            pitch: offsets.pitch().unwrap_or_default().as_dquat(),
            feet: offsets.legs.shared.bones.iter().enumerate().map(foot).collect(),
        }
    });
    let look_ats = inputs.look_ats.iter().map(|LookAtSample { chain, target, weight, .. }| {
        let torso = alignments[chain.bones[0] as usize].parent;
        let links = chain.bones().iter().zip(chain.running_weights);
        Gaze {
            links: links.map(|(&bone, fraction)| (bone as usize, fraction.into())).collect(),
            up: torso * to_dvec3(chain.up),
            forward: torso * to_dvec3(chain.forward),
            sight: alignments[chain.head() as usize].own * to_dvec3(chain.sight),
            near: chain.near.into(),
            limits: [chain.max_yaw, chain.max_pitch].map(f64::from),
            target: to_dvec3(target),
            weight,
        }
    });
    // Targets are taken as the host gave them, so that the reference finds props for itself.
    let given = Vec::from_iter(crowd.reaches(instance)?);
    let reaches = inputs.reaches.iter().flat_map(|it| {
        let (_, reach) = given.iter().find(|(limb, _)| limb.bones == it.limb)?;
        let space = match reach.get_pin() {
            None => Space::World,
            Some((host, bone)) if host == instance => Space::Own(bone.index()),
            Some((_, bone)) if it.prop.is_none() => Space::Mount(bone.index()),
            Some((prop, bone)) => Space::Prop(path_to(crowd, instance, prop), bone.index()),
        };
        Some(Reach {
            limb: limb(&it.limb),
            point: to_dvec3(reach.get_point()),
            rotation: reach.get_rotation().map(|it| unit(DQuat::from_array(it.map(f64::from)))),
            space,
            pole: to_dvec3(it.pole),
            weight: inputs.reaches.weight_of(it),
            softness: it.softness,
        })
    });
    Ok(Goals { foot_ik, look_ats: look_ats.collect(), reaches: reaches.collect() })
}

fn path_to(crowd: &Crowd, holder: Instance, prop: Instance) -> Vec<usize> {
    let carried = crowd.mounts.down_from(prop.index).take_while(|&it| it != holder.index);
    let number =
        |rider| crowd.mounts.riders(crowd.mounts.host_of(rider)?).position(|it| it.index == rider);
    Vec::from_iter(carried.flat_map(number)).into_iter().rev().collect()
}
