//! Goals as plain data in true axes, for the reference.

use super::{Crowd, Instance, LookAtSample};
use crate::Result;
use crate::pose::solve::LimbBones;
use crate::reference::goals::{Foot, Gaze, Goals, Limb, Reach, Stance};
use crate::support::math::wide;

impl Crowd {
    /// An instance's goals as they stand, for the [`reference`](crate::reference) to meet in its own way.
    ///
    /// # Errors
    /// If the handle is stale.
    #[doc(hidden)]
    pub fn goals(&self, instance: Instance) -> Result<Goals> {
        let index = self.resolve(instance)?;
        let alignments = &self.baked(index).channels.alignments;
        let limb = |it: &LimbBones| Limb {
            bones: [it.upper, it.lower, it.tip].map(|bone| bone as usize),
            hinge: alignments[it.upper as usize].own * wide(it.hinge),
        };
        let age = self.age_of_stances(0.0);
        let stance = self.legs_and_stance(index).map(|(legs, stance)| {
            let foot = |(number, bones)| {
                let (shift, tilt) = stance.foot(number, age);
                Foot {
                    limb: limb(bones),
                    shift: shift.truncate().as_dvec3(),
                    tilt: tilt.as_dquat(),
                }
            };
            Stance {
                hips: legs.shared.hips as usize,
                shift: stance.shift(age).truncate().as_dvec3(),
                pitch: stance.pitch(legs).unwrap_or_default().as_dquat(),
                feet: legs.shared.bones.iter().enumerate().map(foot).collect(),
            }
        });
        let gazes = self.glances(index, 0.0).map(|LookAtSample { neck, target, weight }| {
            let neck = self.neck(neck);
            let torso = alignments[neck.bones[0] as usize].parent;
            let links = neck.bones().iter().zip(neck.shares_so_far);
            Gaze {
                links: links.map(|(&bone, share)| (bone as usize, share.into())).collect(),
                up: torso * wide(neck.up),
                forward: torso * wide(neck.forward),
                sight: alignments[neck.head() as usize].own * wide(neck.sight),
                near: neck.near.into(),
                limits: [neck.max_yaw, neck.max_pitch].map(f64::from),
                target: wide(target),
                weight,
            }
        });
        let reaches = self.reaching(index).map(|(bones, it)| Reach {
            limb: limb(bones),
            point: wide(it.point),
            hosts_bone: it.pin.map(|(_, bone)| bone.index()),
            pole: wide(it.pole),
            weight: it.weight,
            softness: it.softness,
        });
        Ok(Goals { stance, gazes: gazes.collect(), reaches: reaches.collect() })
    }
}
