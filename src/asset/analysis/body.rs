//! The facts about a body and its clips that run-time IK needs, as plain data for baking.

use glam::DVec3;

use super::ClipAnalysis;
use crate::asset::anatomy::{Anatomy, Name, OFF_AXIS};
use crate::character::{BodyInfo, FootContacts};
use crate::support::math::snapped;
use crate::{Armature, Axis, Clip, Result};

impl Armature {
    /// The body's description, and the foot contacts of each clip.
    pub(in crate::asset) fn body_info(&self) -> Result<(BodyInfo, Vec<FootContacts>)> {
        let analysis = ClipAnalysis::of(self);
        let anatomy = &analysis.anatomy;
        let humanoid = anatomy.humanoid.as_ref();
        let is_head = |&bone: &usize| Name::read(&self.bones[bone].name).is_part(None, &["head"]);
        let head = (humanoid.and_then(|it| it.neck.last().copied()))
            .or_else(|| self.parents_first.iter().copied().find(is_head));
        let arms = humanoid.iter().flat_map(|it| &it.arms);
        let arms = arms.filter_map(|arm| Some([arm.upper, arm.lower, arm.hand?]));
        let legs = humanoid.iter().flat_map(|it| &it.legs);
        let body_info = BodyInfo {
            up: anatomy.up,
            forward: forward(self, anatomy, head),
            hips: anatomy.hips,
            head,
            leg_length: anatomy.leg_length,
            limbs: arms.chain(legs.map(|leg| [leg.upper, leg.lower, leg.foot])).collect(),
            feet: anatomy.feet.iter().map(|foot| (foot.bone, foot.front().parts())).collect(),
        };
        let foot_contacts = self.clips.iter().map(|clip| {
            let (owner, name) = (&self.name, &clip.name);
            foot_contacts(&analysis, clip)
                .map_err(|e| e.about(format_args!("{owner}, the foot contacts of clip \"{name}\"")))
        });
        Ok((body_info, foot_contacts.collect::<Result<_>>()?))
    }
}

impl ClipAnalysis<'_> {
    /// The direction that a humanoid faces at rest.
    pub fn forward(&self) -> DVec3 {
        forward(self.armature, &self.anatomy, None)
    }
}

/// The forward direction: from a humanoid's hips, else from hips to head, else from root motion.
fn forward(armature: &Armature, anatomy: &Anatomy, head: Option<usize>) -> DVec3 {
    let Anatomy { rest, humanoid, up, hips, leg_length, .. } = anatomy;
    let level = |line: DVec3| snapped(up.point(up.ground(line), 0.0), OFF_AXIS).try_normalize();
    let by_hips = humanoid
        .as_ref()
        .and_then(|it| level(it.leftwards(rest).cross(it.standing_direction(rest)?)));
    let by_head = || {
        let line = rest[head?].translation - rest[*hips].translation;
        level(line).filter(|_| up.ground(line).length() > leg_length / 2.0)
    };
    let by_travel = || {
        let shifts =
            armature.clips.iter().filter_map(|clip| Some(clip.motion.as_ref()?.lap().shift));
        level(up.point(shifts.max_by(|a, b| a.length().total_cmp(&b.length()))?, 0.0))
    };
    let usual = if *up == Axis::Z { DVec3::NEG_Y } else { DVec3::Z };
    by_hips.or_else(by_head).or_else(by_travel).unwrap_or(usual)
}

fn foot_contacts(analysis: &ClipAnalysis<'_>, clip: &Clip) -> Result<FootContacts> {
    if clip.additive || analysis.anatomy.feet.is_empty() {
        return Ok(FootContacts::default());
    }
    let travel = analysis.travel(clip)?;
    let contacts = match clip.contacts.is_empty() {
        true => analysis.contacts_with_travel(clip, travel)?,
        false => clip.contacts.clone(),
    };
    let implied_velocity = if travel.is_in_place { travel.velocity } else { DVec3::ZERO };
    Ok(FootContacts { contacts, implied_velocity })
}
